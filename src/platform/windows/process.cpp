#include "platform/process.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>

#include "base/error.h"
#include "platform/interrupt.h"
#include "platform/link.h"
#include "platform/process_tree.h"
#include "platform/windows/command_line.h"
#include "platform/windows/win32.h"

// After windows.h.
#include <psapi.h>

namespace cukiln::platform {
namespace {

using namespace win32;
using Clock = std::chrono::steady_clock;
using Streams = std::array<HANDLE, 3>;

/// A process and all that it starts. They end with this process, unless they were let go. None may
/// leave: the programs of Git for Windows do so wherever they can, and would outlive a timeout.
class Job {
 public:
  Job() : job_(own(CreateJobObjectW(nullptr, nullptr))) {
    set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE);
  }

  [[nodiscard]] HANDLE get() const { return handle(job_); }
  void let_go() const { set_limits(0); }

  /// Waits a little too, since the files of a process stay open until it has gone.
  void end() const {
    TerminateJobObject(get(), 128 + SIGTERM);
    for (int tries = 0; tries < 200 && accounts().ActiveProcesses > 0; ++tries) Sleep(10);
  }

  [[nodiscard]] JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounts() const {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION found{};
    QueryInformationJobObject(get(), JobObjectBasicAccountingInformation, &found, sizeof found,
                              nullptr);
    return found;
  }

  [[nodiscard]] std::uint64_t peak_memory() const {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION found{};
    QueryInformationJobObject(get(), JobObjectExtendedLimitInformation, &found, sizeof found,
                              nullptr);
    return found.PeakProcessMemoryUsed;
  }

 private:
  void set_limits(DWORD flags) const {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = flags;
    SetInformationJobObject(get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
  }

  Descriptor job_;
};

/// The jobs whose first process has ended, and left others running.
std::mutex orphans_mutex;
std::vector<Job> orphans;

/// The process, or nothing with the last error set. A missing stream is NUL.
Descriptor try_start(const Command& command, CommandLine& image, const Streams& streams,
                     DWORD flags, const Job* job) {
  std::array<Descriptor, 3> copies;
  Streams inherited{};
  for (std::size_t i = 0; i < streams.size(); ++i) {
    copies[i] = duplicate(streams[i], true);
    if (!copies[i]) copies[i] = duplicate(handle(open("NUL", GENERIC_READ | GENERIC_WRITE)), true);
    inherited[i] = handle(copies[i]);
  }
  // Without a list, a child would also get the pipes that other threads make for theirs.
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<std::byte> room(size);
  STARTUPINFOEXW startup{
      .StartupInfo = {.cb = sizeof startup,
                      .dwFlags = STARTF_USESTDHANDLES,
                      .hStdInput = inherited[0],
                      .hStdOutput = inherited[1],
                      .hStdError = inherited[2]},
      .lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(room.data())};
  InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
  UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                            static_cast<void*>(inherited.data()), sizeof inherited, nullptr,
                            nullptr);
  const std::wstring dir = wide_path(command.dir);
  PROCESS_INFORMATION started{};
  // With no console to inherit, a child would open a window, or as PowerShell does, run nothing.
  if (GetConsoleCP() == 0) flags |= CREATE_NO_WINDOW;
  // Suspended, so that it starts nothing before it is in the job.
  flags |= CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
  if (CreateProcessW(image.program.c_str(), image.line.data(), nullptr, nullptr, TRUE, flags,
                     image.variables.empty() ? nullptr : image.variables.data(),
                     dir.empty() ? nullptr : dir.c_str(), &startup.StartupInfo,
                     &started) == FALSE) {
    return Descriptor();
  }
  if (job != nullptr) AssignProcessToJobObject(job->get(), started.hProcess);
  ResumeThread(handle(own(started.hThread)));
  return own(started.hProcess);
}

Descriptor start(const Command& command, CommandLine& image, const Streams& streams, DWORD flags,
                 const Job* job = nullptr) {
  Descriptor process = try_start(command, image, streams, flags, job);
  if (!process) {
    const std::string reason = last_error_text();
    throw Error(fmt("cannot run `{}`{}: {}", command.argv[0],
                    command.dir.empty() ? "" : " in " + command.dir.string(), reason));
  }
  return process;
}

int wait_for(const Descriptor& process) {
  WaitForSingleObject(handle(process), INFINITE);
  DWORD status = 255;
  GetExitCodeProcess(handle(process), &status);
  return static_cast<int>(status);
}

/// One output stream of a child. Only a named pipe can be waited for together with other things.
class Output {
 public:
  Output(const Sink& sink, std::string& kept)
      : sink_(sink ? sink : Sink([&kept](std::string_view piece) { kept += piece; })) {
    const std::wstring name = LR"(\\.\pipe\)" + wide(temporary_sibling("cukiln").native());
    pipe_ = own(CreateNamedPipeW(
        name.c_str(), PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
        PIPE_REJECT_REMOTE_CLIENTS, 1, 0, buffer_.size(), 0, nullptr));
    if (pipe_) {
      writer = own(CreateFileW(name.c_str(), GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0, nullptr,
                               OPEN_EXISTING, 0, nullptr));
    }
    if (!writer) throw_last_error("make a pipe");
    ask();
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() {
    if (!pipe_) return;
    CancelIoEx(handle(pipe_), &request_);
    DWORD size = 0;
    GetOverlappedResult(handle(pipe_), &request_, &size, TRUE);
  }

  /// Signalled when there is something to forward.
  [[nodiscard]] HANDLE event() const { return handle(event_); }

  /// Passes on what has come, up to a bound that keeps a flood from starving the timeout.
  void forward() {
    for (int round = 0; pipe_ && round < 32; ++round) {
      DWORD size = 0;
      if (GetOverlappedResult(handle(pipe_), &request_, &size, FALSE) == FALSE) {
        if (GetLastError() != ERROR_IO_INCOMPLETE) close();
        return;
      }
      if (size > 0) sink_({buffer_.data(), size});
      ask();
    }
  }

  Descriptor writer;

 private:
  void ask() {
    request_ = {.hEvent = event()};
    if (ReadFile(handle(pipe_), buffer_.data(), buffer_.size(), nullptr, &request_) == FALSE &&
        GetLastError() != ERROR_IO_PENDING) {
      close();
    }
  }

  void close() {
    pipe_.close();
    ResetEvent(event());
  }

  Sink sink_;
  std::string buffer_ = std::string(1 << 16, '\0');
  Descriptor event_ = own(CreateEventW(nullptr, TRUE, FALSE, nullptr));
  Descriptor pipe_;
  OVERLAPPED request_{};
};

void measure(const Job& job, const Descriptor& process, Outcome& outcome) {
  // Wine keeps no accounts for a job, so those of its first process count too.
  const auto accounts = job.accounts();
  FILETIME unused{}, kernel{}, user{};
  GetProcessTimes(handle(process), &unused, &unused, &kernel, &user);
  outcome.cpu = std::chrono::nanoseconds(
      100 * std::max(accounts.TotalKernelTime.QuadPart + accounts.TotalUserTime.QuadPart,
                     ticks(kernel) + ticks(user)));
  PROCESS_MEMORY_COUNTERS memory{};
  GetProcessMemoryInfo(handle(process), &memory, sizeof memory);
  outcome.peak_memory = std::max<std::uint64_t>(job.peak_memory(), memory.PeakWorkingSetSize);
}

}  // namespace

Outcome run(const Command& command) {
  throw_if_interrupted();
  const auto started = Clock::now();
  Outcome outcome;
  CommandLine image(command);
  Output out(command.on_out, outcome.out);
  Output err(command.on_err, outcome.err);
  Job job;
  const Descriptor process = start(command, image,
                                   {handle(command.input), handle(out.writer),
                                    handle((command.merge_stderr ? out : err).writer)},
                                   command.own_group ? CREATE_NEW_PROCESS_GROUP : 0, &job);
  out.writer.close();
  err.writer.close();

  std::vector<HANDLE> watch{handle(process), out.event(), err.event()};
  if (interrupt_descriptor() >= 0) watch.push_back(handle(interrupt_descriptor()));
  const DWORD tick = command.timeout || command.stop.stop_possible() ? 20 : INFINITE;
  for (bool running = true; running;) {
    // Pipes cannot tell of the exit, since a daemon may inherit them.
    running = WaitForMultipleObjects(watch.size(), watch.data(), FALSE, tick) != WAIT_OBJECT_0;
    outcome.timed_out = running && command.timeout && Clock::now() - started > *command.timeout;
    if (is_interrupted() || outcome.timed_out || (running && command.stop.stop_requested())) {
      job.end();
      TerminateProcess(handle(process), 128 + SIGTERM);
      throw_if_interrupted();
      outcome.signal = SIGTERM;
      running = false;
    }
    out.forward();
    err.forward();
  }
  outcome.status = wait_for(process);
  outcome.wall = Clock::now() - started;
  measure(job, process, outcome);
  job.let_go();
  const std::scoped_lock lock(orphans_mutex);
  orphans.push_back(std::move(job));
  std::erase_if(orphans, [](const Job& each) { return each.accounts().ActiveProcesses == 0; });
  return outcome;
}

void replace_process(const Command& command) {
  const int status = [&] {
    // The child gets Ctrl-C too, and decides.
    SetConsoleCtrlHandler([](DWORD /*kind*/) { return TRUE; }, TRUE);
    CommandLine image(command);
    const Job job;
    const int code =
        wait_for(start(command, image,
                       {GetStdHandle(STD_INPUT_HANDLE), GetStdHandle(STD_OUTPUT_HANDLE),
                        GetStdHandle(STD_ERROR_HANDLE)},
                       0, &job));
    job.let_go();
    return code;
  }();
  std::exit(status);
}

void start_detached(const Command& command) {
  CommandLine image(command);
  constexpr DWORD kFlags = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
  // A job may forbid leaving it.
  if (!try_start(command, image, {}, kFlags | CREATE_BREAKAWAY_FROM_JOB, nullptr))
    start(command, image, {}, kFlags);
}

bool run_to_clean_up(const Strings& argv) {
  const Command command{.argv = argv};
  CommandLine image(command);
  const Descriptor process = try_start(command, image, {}, CREATE_NEW_PROCESS_GROUP, nullptr);
  return process && wait_for(process) == 0;
}

void adopt_orphans() {}  // No process leaves its job.

void kill_descendants() { kill_orphans({}); }

std::vector<int> list_orphans() {
  const std::scoped_lock lock(orphans_mutex);
  std::vector<int> handles;
  handles.reserve(orphans.size());
  for (const Job& job : orphans) handles.push_back(HandleToLong(job.get()));
  return handles;
}

void kill_orphans(const std::vector<int>& excluded) {
  const std::scoped_lock lock(orphans_mutex);
  for (const Job& job : orphans) {
    if (!std::ranges::contains(excluded, HandleToLong(job.get()))) job.end();
  }
}

}  // namespace cukiln::platform
