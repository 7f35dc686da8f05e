#include "report/markup.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"

namespace cukiln::report {

std::string escaped(std::string_view bytes) {
  std::string text(bytes);
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte > 0x7F; })) {
    // A trip through JSON repairs what is not UTF-8.
    text = Json::parse(dump_json(text));
    for (const char* forbidden : {"\uFFFE", "\uFFFF"})
      text = replace_all(text, forbidden, "\uFFFD");
  }
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\x1B' && text[at + 1] == '[') {
      at = std::min(text.find_first_not_of("0123456789;?", at + 2), text.size());
    } else if (std::string_view("<>&\"\r").contains(letter)) {
      out += fmt("&#{};", int{letter});
    } else if (static_cast<unsigned char>(letter) >= ' ' || letter == '\n' || letter == '\t') {
      out += letter;
    }
  }
  return out;
}

}  // namespace cukiln::report
