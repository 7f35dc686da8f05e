#include "platform/os.h"

#include <unistd.h>

#include <array>
#include <clocale>
#include <csignal>

#include "platform/descriptor.h"

namespace cukiln::platform {

std::FILE* open_stream(const fs::path& path, Access access) {
  return std::fopen(path.c_str(), std::array{"rbe", "wbe", "wbxe"}.at(static_cast<int>(access)));
}

Utf8Locale::Utf8Locale() {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  before_ = uselocale(utf8);
}

Utf8Locale::~Utf8Locale() { uselocale(static_cast<locale_t>(before_)); }

void survive_broken_pipes() { std::signal(SIGPIPE, SIG_IGN); }

void Descriptor::close() {
  if (number_ >= 0) ::close(std::exchange(number_, -1));
}

}  // namespace cukiln::platform
