#include "base/pattern.h"

#define BOOST_REGEX_STANDALONE
#include <boost/regex.hpp>

#include "base/error.h"
#include "base/text.h"

namespace cukiln {

struct Pattern::Compiled {
  boost::regex regex;
};

Pattern::Pattern(const std::string& text) {
  try {
    compiled_ = std::make_shared<Compiled>(boost::regex(text));
  } catch (const boost::regex_error& error) {
    throw Error({.message = fmt("`{}` is not a regular expression", text), .cause = error.what()});
  }
}

Pattern Pattern::cmake(std::string_view text) {
  const auto literal = [](unsigned char letter) { return fmt("\\x{:02x}", int{letter}); };
  std::string perl;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '[') {
      const bool negated = text.substr(i).starts_with("[^");
      const std::size_t first = i + (negated ? 2 : 1);
      const std::size_t close = text.find(']', first + 1);
      if (close == std::string_view::npos) throw Error(fmt("`{}` has an unmatched [", text));
      perl += negated ? "[^" : "[";
      for (i = first; i < close; ++i) {
        perl += text[i] == '-' && i != first && i + 1 != close ? "-" : literal(text[i]);
      }
      perl += ']';
    } else if (letter == '\\' && i + 1 < text.size()) {
      perl += literal(text[++i]);
    } else if (letter == '^' || letter == '$') {
      perl += letter == '^' ? "\\A" : "\\z";
    } else {
      perl += letter == '{' || letter == '}' ? literal(letter) : std::string(1, letter);
    }
  }
  return Pattern(perl);
}

bool Pattern::found_in(std::string_view piece, bool at_start, bool at_end) const {
  auto flags = boost::match_any;
  if (!at_start) flags |= boost::match_not_bob;
  if (!at_end) flags |= boost::match_not_eob;
  return boost::regex_search(piece.data(), piece.data() + piece.size(), compiled_->regex, flags);
}

}  // namespace cukiln
