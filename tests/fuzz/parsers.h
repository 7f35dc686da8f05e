// The parsers that cukiln has of its own, for fuzzing.
#pragma once
#include <span>

#include "base/text.h"

namespace cukiln::testing {

struct Parser {
  const char* name;
  /// Whatever the bytes, it must return or refuse them.
  void (*read)(std::string_view bytes);
  /// Real inputs, which it must accept.
  Strings (*seeds)();
};

std::span<const Parser> parsers();

/// False if the parser refused the bytes with a message. Any other exception passes through.
bool accepts(const Parser& parser, std::string_view bytes);

}  // namespace cukiln::testing
