// Ties a result to everything that it depends on.
//
// A fingerprint is "SOURCES" or "SOURCES+INPUTS". SOURCES is Sources::fingerprint, which is equal
// in every checkout of a commit. INPUTS is the digest of a list of further inputs and their states:
// ignored files, files outside the project, and environment variables. The checkout that ran the
// job keeps that list under .cukiln/state/inputs, and can therefore tell when one of them changes.
// In another checkout those files and variables are not the ones that the job used, so SOURCES
// decides.
#pragma once
#include <map>
#include <optional>
#include <string>

#include "project/input_state.h"

namespace cukiln::project {

/// Stores the list of `inputs`, and returns the fingerprint. Empty if `source_digest` is.
Digest make_fingerprint(const config::Config& config, const Digest& source_digest,
                        const InputStates& inputs);
/// Returns the SOURCES part.
Digest get_source_digest(const Digest& fingerprint);

class FingerprintValidator {
 public:
  /// Compares only the SOURCES part.
  explicit FingerprintValidator(Digest source_digest) : source_digest_(std::move(source_digest)) {}
  /// Also compares the further inputs with the checkout and the environment.
  FingerprintValidator(Digest source_digest, const config::Config& config);

  /// Returns what changed since `fingerprint` was made, or nothing if it is current.
  [[nodiscard]] std::optional<std::string> find_change(const Digest& fingerprint);

 private:
  Digest source_digest_;
  fs::path list_directory_;
  std::optional<InputReader> reader_;
};

}  // namespace cukiln::project
