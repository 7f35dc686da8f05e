// Reading what tests print, in bounded memory.
#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "runner/test.h"
#include "test/exec/outcome_classifier.h"
#include "test/exec/secret_masker.h"

namespace cukiln::runner {

/// Keeps the start and the end of a text of any length.
class Excerpt {
 public:
  void add(std::string_view text);
  [[nodiscard]] std::string text() const;

 private:
  std::string head_;
  std::string tail_;
  std::size_t dropped_ = 0;
};

/// Cuts a stream into lines that end in LF, as CTest does. A very long line, and the start of one
/// that ends in " ... ", is passed on early, with no LF.
class LineReader {
 public:
  explicit LineReader(Sink on_line) : on_line_(std::move(on_line)) {}
  void add(std::string_view piece);
  void finish();

 private:
  Sink on_line_;
  std::string pending_;
};

/// The output of one test, searched for its CTest expressions however long it is.
class Transcript {
 public:
  using Matches = test::ExpressionMatches;

  /// Expressions are matched against the raw output; `secrets` are masked only in `text`.
  Transcript(const Properties& properties, const Strings& secrets)
      : properties_(&properties), masker_(secrets) {}
  void add(std::string_view line);
  /// Call it once the output is complete.
  [[nodiscard]] Matches matches() const;
  [[nodiscard]] bool has(const Expressions& expressions) const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] const test::SummaryParser& summaries() const { return summaries_; }

 private:
  [[nodiscard]] Matches search(bool at_end) const;

  const Properties* properties_;
  test::SecretMasker masker_;
  std::string unmasked_;  ///< The output that follows `excerpt_`.
  Excerpt excerpt_;
  std::string window_;
  bool window_at_start_ = true;
  Matches earlier_;
  test::SummaryParser summaries_;
};

}  // namespace cukiln::runner
