// Does what its arguments say, in their order: `actor print text sleep 100 exit 3`. It stands in
// for a shell in tests that must run on every system.
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>
#else
#include <unistd.h>
#endif

namespace {

void put(std::FILE* stream, const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

void sleep_for(int milliseconds) {
  std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

/// Grows the file for as long as this process lives, but at most for a minute.
void beat(const std::string& file) {
  for (int i = 0; i < 3000 && std::ofstream(file, std::ios::app).put('.'); ++i) sleep_for(20);
}

/// Starts `actor beat FILE` as a daemon would, with this process's pipes.
void spawn([[maybe_unused]] const char* self, const std::string& file) {
#ifdef _WIN32
  std::string line = std::string("\"") + self + "\" beat \"" + file + "\"";
  STARTUPINFOA startup{.cb = sizeof startup,
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE)};
  PROCESS_INFORMATION started;
  CreateProcessA(nullptr, line.data(), nullptr, nullptr, TRUE, DETACHED_PROCESS, nullptr, nullptr,
                 &startup, &started);
#else
  if (fork() == 0) {
    setsid();
    beat(file);
    _exit(0);
  }
#endif
  while (!std::filesystem::exists(file)) sleep_for(10);
}

/// Runs the rest of the command line until `file` exists, presses Ctrl-C, and ends as it does.
#ifdef _WIN32
void interrupt(const std::string& file, char** command) {
  std::string line;
  for (; *command != nullptr; ++command) line += std::string("\"") + *command + "\" ";
  // On a console of its own, so that the key reaches no other process.
  FreeConsole();
  STARTUPINFOA startup{.cb = sizeof startup};
  PROCESS_INFORMATION started;
  SetConsoleCtrlHandler(nullptr, FALSE);
  CreateProcessA(nullptr, line.data(), nullptr, nullptr, FALSE, CREATE_NO_WINDOW, nullptr, nullptr,
                 &startup, &started);
  while (!std::filesystem::exists(file) && WaitForSingleObject(started.hProcess, 10) != 0) {
  }
  SetConsoleCtrlHandler(nullptr, TRUE);
  if (AttachConsole(started.dwProcessId) != FALSE) GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
  WaitForSingleObject(started.hProcess, INFINITE);
  DWORD status = 0;
  GetExitCodeProcess(started.hProcess, &status);
  ExitProcess(status);
}
#else
void interrupt(const std::string& file, char** command) {
  const pid_t target = getpid();
  if (fork() != 0) execv(command[0], command);
  while (!std::filesystem::exists(file) && getppid() == target) sleep_for(10);
  if (getppid() == target) kill(target, SIGINT);
  _exit(0);
}
#endif

}  // namespace

int main(int argc, char** argv) {
#ifdef _WIN32
  for (const int stream : {1, 2}) _setmode(stream, _O_BINARY);
#endif
  std::vector<char> memory;
  for (int i = 1; i < argc; i += 2) {
    const std::string verb = argv[i];
    const std::string word = i + 1 < argc ? argv[i + 1] : "";
    if (verb == "print") put(stdout, word);
    if (verb == "complain") put(stderr, word);
    if (verb == "variable")
      put(stdout, getenv(word.c_str()) != nullptr ? getenv(word.c_str()) : "-");
    if (verb == "cat")
      put(stdout, {std::istreambuf_iterator(std::ifstream(word, std::ios::binary).rdbuf()), {}});
    if (verb == "touch") std::ofstream(word).put('x');
    if (verb == "sleep") sleep_for(std::stoi(word));
    if (verb == "allocate") memory.assign(std::stoull(word) << 20, 1);
    if (verb == "beat") beat(word);
    if (verb == "spawn") spawn(argv[0], word);
    if (verb == "interrupt") interrupt(word, argv + i + 2);
    if (verb == "exit") return static_cast<int>(std::stoll(word, nullptr, 0));
    if (verb == "crash") *static_cast<volatile char*>(memory.data()) = 0;
    if (verb == "flood") {
      std::string megabyte(1 << 20, 'x');
      for (std::size_t at = 127; at < megabyte.size(); at += 128) megabyte[at] = '\n';
      for (int left = std::stoi(word); left > 0; --left) put(stdout, megabyte);
    }
    if (verb == "arguments") {
      for (++i; i < argc; ++i) put(stdout, {argv[i], std::strlen(argv[i]) + 1});
    }
    // As a compiler that is given a response file.
    if (verb[0] == '@' || verb == "--options-file") {
      std::ifstream file(verb[0] == '@' ? verb.substr(1) : word, std::ios::binary);
      put(stdout, {std::istreambuf_iterator(file.rdbuf()), {}});
    }
  }
}
