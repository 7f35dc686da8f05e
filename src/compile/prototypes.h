// Finds the function declarations that nothing in a preprocessed file uses.
//
// Adding or changing a prototype is the commonest edit to a project's API header. cicc is given the
// text without the unused ones, so such an edit leaves its input as it was, and needs no probe. The
// host compilers still read them all, and so report whatever is wrong with them.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "compile/preprocessed.h"

namespace cukiln::compile {

struct Prototype {
  std::string_view text;  ///< Whole lines of the preprocessed text.
  Strings places;         ///< Of each line, as a diagnostic starts: "file(line)".
};

/// In the order of the text. Each is the project's own, stands at namespace scope, has a name that
/// occurs nowhere else, and spells only types that a declaration before it, not among these, does.
std::vector<Prototype> unused_prototypes(const Preprocessed& text);

}  // namespace cukiln::compile
