#include "platform/link.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/error.h"
#include "platform/interrupt.h"
#include "platform/os.h"
#include "platform/posix/child_reaper.h"

namespace cukiln::platform {
namespace {

bool wait_until_ready(int descriptor, short events, int milliseconds) {
  std::array<pollfd, 2> watch{
      {{.fd = descriptor, .events = events}, {.fd = interrupt_descriptor(), .events = POLLIN}}};
  while (poll(watch.data(), watch.size(), milliseconds) < 0 && errno == EINTR) {
  }
  throw_if_interrupted();
  return watch[0].revents != 0;
}

Link make_link(int reader, int writer) {
  survive_broken_pipes();
  return {Descriptor(reader), Descriptor(writer)};
}

}  // namespace

Link Link::pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make a pipe");
  fcntl(ends[1], F_SETFL, O_NONBLOCK);  // So that a full pipe cannot hold up an interrupt.
  return make_link(ends[0], ends[1]);
}

Link Link::standard() {
  return make_link(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
                   fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
}

bool Link::read(std::string& into, std::optional<std::chrono::milliseconds> patience) const {
  if (!wait_until_ready(reader.get(), POLLIN,
                        patience ? static_cast<int>(patience->count()) : -1)) {
    return false;
  }
  std::array<char, 1 << 16> buffer;
  const ssize_t size = ::read(reader.get(), buffer.data(), buffer.size());
  if (size > 0) into.append(buffer.data(), size);
  return size > 0;
}

bool Link::write(std::string_view bytes) const {
  while (writer && !bytes.empty()) {
    wait_until_ready(writer.get(), POLLOUT, -1);
    const ssize_t size = ::write(writer.get(), bytes.data(), bytes.size());
    if (size < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (size > 0) bytes.remove_prefix(size);
  }
  return bytes.empty();
}

void interrupt_self() { std::raise(SIGTERM); }

bool run_to_clean_up(const Strings& argv) {
  std::vector<char*> words;
  words.reserve(argv.size() + 1);
  for (const std::string& word : argv) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  // In a group of its own, so that a second Ctrl-C does not reach it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const pid_t pid = create_child([&] {
    pid_t spawned = 0;
    const int error = posix_spawnp(&spawned, words[0], nullptr, &attributes, words.data(), environ);
    return error == 0 ? spawned : -1;
  });
  posix_spawnattr_destroy(&attributes);
  return pid > 0 && reap_child(pid) == 0;
}

}  // namespace cukiln::platform
