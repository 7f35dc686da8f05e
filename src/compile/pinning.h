// Gives each line of the project a number that does not move when lines are added above it.
//
// cicc's IR records the file, line and column of all code, so without this a new comment in a
// header would change the IR of everything below it. A pinned number comes from the line's own text
// and, if that text recurs in its file, from the number before it. No two lines get the same one,
// so the real positions can be put back into diagnostics and stubs, with no second run of the
// compiler.
#pragma once
#include <cstdint>
#include <utility>
#include <vector>

#include "base/hash.h"
#include "compile/prototypes.h"

namespace cukiln::compile {

class PinnedLines {
 public:
  /// Writes the pinned text, with roots as their tokens, and without the prototypes `left_out`.
  PinnedLines(const Preprocessed& text, const std::vector<Prototype>& left_out,
              const Aliases& roots, const Sink& sink);

  /// Output made from the pinned text, with real line numbers.
  [[nodiscard]] std::string restore(std::string_view output) const;

 private:
  struct Line {
    std::uint32_t pinned;
    std::uint32_t real;
    std::uint32_t count;  ///< Of physical lines; a raw string can have several.
  };
  [[nodiscard]] std::string restore_line(std::string_view output) const;

  std::vector<Line> lines_;  ///< Sorted by pinned number.
};

/// Equal for texts that differ only in the project's line numbers, blank lines and roots.
Digest digest_without_positions(const Preprocessed& text, const Aliases& roots);

}  // namespace cukiln::compile
