// Removes secrets from everything that a test job reports.
#pragma once
#include "base/masking.h"
#include "runner/results.h"

namespace cukiln::test {

/// Masks the given values and the credentials in URLs, as in a build's output.
class SecretMasker {
 public:
  explicit SecretMasker(const Strings& secrets) : masked_lines_(secrets, nullptr) {}

  [[nodiscard]] std::string mask_text(std::string_view text) const {
    return masked_lines_.mask(text);
  }
  void mask_case(runner::CaseResult& result) const;
  /// Masks the fields of `result` other than its cases.
  void mask_job(runner::JobResult& result) const;

 private:
  MaskedLines masked_lines_;
};

}  // namespace cukiln::test
