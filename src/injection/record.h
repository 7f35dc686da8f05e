// How the libraries that are loaded into tests report to cukiln: by appending lines to a file,
// which works from any number of processes and survives their crashes.
#pragma once
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace cukiln::injection {

/// Appends one formatted line to the file that CUKILN_ACTIVITY names. Leaves errno alone.
[[gnu::format(printf, 1, 2)]] inline void record(const char* format, ...) {
  const char* path = std::getenv("CUKILN_ACTIVITY");
  if (path == nullptr) return;
  const int saved = errno;
  va_list arguments;
  va_start(arguments, format);
  char* line = nullptr;
  const int size = vasprintf(&line, format, arguments);
  va_end(arguments);
  if (const int file = size < 0 ? -1 : open(path, O_WRONLY | O_APPEND | O_CLOEXEC); file >= 0) {
    [[maybe_unused]] const ssize_t written = write(file, line, size);
    close(file);
  }
  if (size >= 0) std::free(line);
  errno = saved;
}

}  // namespace cukiln::injection
