#include "platform/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "platform/system.h"

namespace cukiln::console {

bool is_terminal() { return isatty(STDERR_FILENO) != 0 && platform::variable("TERM") != "dumb"; }

std::size_t terminal_width() {
  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  return window.ws_col;
}

}  // namespace cukiln::console
