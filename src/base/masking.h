// Keeps credentials out of messages, and out of what cukiln shows of another program's output.
#pragma once
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/text.h"

namespace cukiln {

/// `url` with `***` for its user, password and query, and for all that could be read as those.
std::string mask_url(std::string_view url);
/// Likewise for every URL in `text`.
std::string mask_urls(std::string text);

/// Cuts a stream into lines, and masks URLs and the values of `secrets` in each.
class MaskedLines {
 public:
  /// `on_line` gets each line without its end.
  MaskedLines(const Strings& secrets, Sink on_line);

  void add(std::string_view piece);
  /// Passes on a last line that has no end.
  void finish();
  [[nodiscard]] std::string mask(std::string_view line) const;

 private:
  Strings secrets_;
  Sink on_line_;
  std::string pending_;
};

}  // namespace cukiln
