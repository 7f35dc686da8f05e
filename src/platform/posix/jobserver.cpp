#include "platform/jobserver.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "platform/make_flags.h"

namespace cukiln::platform {

std::optional<Jobserver> Jobserver::connect(std::string_view make_flags) {
  const std::string address = jobserver_address(make_flags);
  // Opened anew through /proc, so that O_NONBLOCK does not reach the other clients.
  const std::string path = address.starts_with("fifo:")
                               ? address.substr(5)
                               : "/proc/self/fd/" + address.substr(0, address.find(','));
  if (std::error_code ignored; !fs::is_fifo(path, ignored)) return std::nullopt;
  Descriptor pipe(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!pipe) return std::nullopt;
  return Jobserver(std::move(pipe));
}

std::optional<char> Jobserver::try_take() const {
  char token = 0;
  if (read(pipe_.get(), &token, 1) != 1) return std::nullopt;
  return token;
}

void Jobserver::give_back(char token) const {
  [[maybe_unused]] const ssize_t written = write(pipe_.get(), &token, 1);
}

}  // namespace cukiln::platform
