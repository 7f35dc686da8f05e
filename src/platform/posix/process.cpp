#include "platform/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "platform/descriptor.h"
#include "platform/interrupt.h"
#include "platform/posix/child_reaper.h"
#include "platform/posix/supervisor.h"
#include "platform/process_tree.h"

namespace cukiln::platform {
namespace {

using Clock = std::chrono::steady_clock;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("make a pipe");
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }
  Descriptor reader;
  Descriptor writer;
};

/// All that execve needs, made ahead because a child of a threaded process may not allocate.
class Image {
 public:
  explicit Image(const Command& command) : dir_(command.dir) {
    Environment env = command.env ? *command.env : environment();
    if (!dir_.empty()) env["PWD"] = fs::absolute(dir_);
    const std::string& name = command.argv.at(0);
    const auto path = env.find("PATH");
    const auto found = name.contains('/')
                           ? name
                           : find_program(name, path == env.end() ? "/usr/bin:/bin" : path->second);
    if (!found) throw Error(fmt("cannot run `{}`: it is not on PATH", name));
    program_ = *found;
    for (const auto& [key, value] : env) variables_.push_back(key + "=" + value);
    argv_ = pointers(command.argv);
    envp_ = pointers(variables_);
  }

  /// Returns only on failure, with errno set.
  void execute() const {
    std::signal(SIGPIPE, SIG_DFL);
    if (dir_.empty() || chdir(dir_.c_str()) == 0)
      execvpe(program_.c_str(), argv_.data(), envp_.data());
  }

  [[noreturn]] void fail() const {
    throw_errno(fmt("run `{}`{}", program_, dir_.empty() ? "" : " in " + dir_.string()));
  }

 private:
  static std::vector<char*> pointers(const Strings& words) {
    std::vector<char*> list;
    list.reserve(words.size() + 1);
    for (const std::string& word : words) list.push_back(const_cast<char*>(word.c_str()));
    list.push_back(nullptr);
    return list;
  }

  fs::path dir_;
  std::string program_;
  Strings variables_;
  std::vector<char*> argv_;
  std::vector<char*> envp_;
};

/// Returns the id of the command's process or, with `own_group`, of its supervisor, which writes
/// the command's wait status to `status_descriptor`.
pid_t start(const Command& command, int out, int err, int status_descriptor) {
  const Image image(command);
  Pipe failure;
  const pid_t parent = getpid();
  const pid_t pid = create_child(fork);
  if (pid < 0) image.fail();
  if (pid == 0) {
    if (!command.own_group || fork_under_supervisor(parent, status_descriptor)) {
      for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
      prctl(PR_SET_PDEATHSIG, SIGTERM);  // In case the parent is killed outright.
      dup2(command.input >= 0 ? command.input : open("/dev/null", O_RDONLY | O_CLOEXEC),
           STDIN_FILENO);
      dup2(out, STDOUT_FILENO);
      dup2(err, STDERR_FILENO);
      image.execute();
    }
    const int reason = errno;
    _exit(write(failure.writer.get(), &reason, sizeof reason) < 0 ? 126 : 127);
  }
  failure.writer.close();
  if (int reason = 0; read(failure.reader.get(), &reason, sizeof reason) > 0) {
    reap_child(pid);
    errno = reason;
    image.fail();
  }
  return pid;
}

/// A started process. It stays a zombie until reaped, so its id cannot pass to another.
class Child {
 public:
  Child(const Command& command, int out, int err)
      : pid_(start(command, out, err, status_.writer.get())), is_supervised_(command.own_group) {
    fcntl(status_.reader.get(), F_SETFL, O_NONBLOCK);
    // Pipes cannot tell of the exit, since a daemon may inherit them.
    watcher_ = std::jthread([this] {
      siginfo_t info;
      while (waitid(P_PID, pid_, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
      }
      exited_.writer.close();
    });
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (!watcher_.joinable()) return;
    end();
    Outcome ignored;
    reap(ignored);
  }

  [[nodiscard]] int exit_descriptor() const { return exited_.reader.get(); }

  /// Sends SIGTERM to the process tree, and SIGKILL after kTerminationTimeout.
  void end() const {
    if (is_supervised_) {
      request_termination(pid_);
      if (wait_for_exit(2 * kTerminationTimeout)) return;
    } else {
      signal_tree(pid_, SIGTERM);
      wait_for_exit(kTerminationTimeout);
    }
    signal_tree(pid_, SIGKILL);
    wait_for_exit(kTerminationTimeout);
  }

  void reap(Outcome& outcome) {
    watcher_.join();
    rusage usage{};
    int status = reap_child(pid_, &usage);
    if (int reported = 0; read(status_.reader.get(), &reported, sizeof reported) > 0)
      status = reported;
    outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome.status = outcome.signal != 0 ? 128 + outcome.signal : WEXITSTATUS(status);
    outcome.cpu = std::chrono::seconds(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                  std::chrono::microseconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
    outcome.peak_memory = static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
  }

 private:
  bool wait_for_exit(std::chrono::milliseconds timeout) const {  // NOLINT(*-use-nodiscard)
    pollfd watch{.fd = exit_descriptor(), .events = POLLIN};
    return poll(&watch, 1, static_cast<int>(timeout.count())) > 0;
  }

  Pipe status_;
  pid_t pid_;
  bool is_supervised_;
  Pipe exited_;
  std::jthread watcher_;
};

/// Passes on what the pipe holds now, up to a bound that keeps a flood from starving the timeout.
void forward(Descriptor& pipe, const Sink& sink, std::string& kept) {
  std::array<char, 1 << 16> buffer;
  for (int round = 0; pipe && round < 32; ++round) {
    const ssize_t size = read(pipe.get(), buffer.data(), buffer.size());
    if (size == 0) pipe.close();
    if (size <= 0) return;
    const std::string_view piece(buffer.data(), size);
    if (sink) {
      sink(piece);
    } else {
      kept += piece;
    }
  }
}

}  // namespace

Outcome run(const Command& command) {
  throw_if_interrupted();
  const auto started = Clock::now();
  Pipe out;
  Pipe err;
  Child child(command, out.writer.get(), (command.merge_stderr ? out : err).writer.get());
  for (Pipe* pipe : {&out, &err}) {
    pipe->writer.close();
    fcntl(pipe->reader.get(), F_SETFL, O_NONBLOCK);
  }

  Outcome outcome;
  for (bool running = true; running;) {
    std::array<pollfd, 4> watch{{{.fd = child.exit_descriptor(), .events = POLLIN},
                                 {.fd = out.reader.get(), .events = POLLIN},
                                 {.fd = err.reader.get(), .events = POLLIN},
                                 {.fd = interrupt_descriptor(), .events = POLLIN}}};
    poll(watch.data(), watch.size(), command.timeout || command.stop.stop_possible() ? 20 : -1);
    throw_if_interrupted();
    running = watch[0].revents == 0;
    outcome.timed_out = running && command.timeout && Clock::now() - started > *command.timeout;
    if (outcome.timed_out || (running && command.stop.stop_requested())) {
      child.end();
      running = false;
    }
    forward(out.reader, command.on_out, outcome.out);
    forward(err.reader, command.on_err, outcome.err);
  }
  child.reap(outcome);
  outcome.wall = Clock::now() - started;
  return outcome;
}

Strings shell_command(const std::string& script) { return {"/bin/sh", "-c", script}; }

void replace_process(const Command& command) {
  const Image image(command);
  prctl(PR_SET_CHILD_SUBREAPER, 0);  // The program would not reap the orphans that it adopted.
  image.execute();
  image.fail();
}

void start_detached(const Command& command) {
  const Image image(command);
  const pid_t pid = create_child(fork);
  if (pid < 0) image.fail();
  if (pid == 0) {
    setsid();
    if (fork() != 0) _exit(0);
    const int null = open("/dev/null", O_RDWR);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null, stream);
    // A build tool waits for its pipes, the jobserver's among them, to close.
    for (int inherited = 3; inherited < 1024; ++inherited) close(inherited);
    image.execute();
    _exit(127);
  }
  reap_child(pid);
}

}  // namespace cukiln::platform
