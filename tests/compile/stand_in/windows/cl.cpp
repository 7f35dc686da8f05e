// Stands in for cl.exe under wine, by handing its command line to the Linux script that
// $CL_STAND_IN names. wine starts such a script but cannot wait for it, so files carry the answer.
#include <windows.h>

#include <array>
#include <fstream>
#include <iterator>
#include <string>

namespace {

std::string variable(const char* name) {
  std::array<char, 4096> value{};
  GetEnvironmentVariableA(name, value.data(), value.size());
  return value.data();
}

void pass_on(const std::string& file, DWORD stream) {
  std::ifstream input(file, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(input), {});
  DWORD written = 0;
  WriteFile(GetStdHandle(stream), text.data(), text.size(), &written, nullptr);
}

}  // namespace

int main() {
  std::array<char, MAX_PATH> buffer{};
  GetTempFileNameA(variable("CL_EXCHANGE").c_str(), "cl", 0, buffer.data());
  const std::string exchange = buffer.data();
  GetCurrentDirectoryA(buffer.size(), buffer.data());
  std::ofstream(exchange, std::ios::binary) << buffer.data() << '\n'
                                            << GetCommandLineA() << '\n'
                                            << variable("INCLUDE");

  std::string line = '"' + variable("CL_STAND_IN") + "\" \"" + exchange + '"';
  STARTUPINFOA startup{};
  startup.cb = sizeof startup;
  PROCESS_INFORMATION process{};
  CreateProcessA(nullptr, line.data(), nullptr, nullptr, FALSE, 0, nullptr, nullptr, &startup,
                 &process);
  for (int waited = 0; waited < 20'000; ++waited) {
    if (int status = 0; std::ifstream(exchange + ".status") >> status) {
      pass_on(exchange + ".out", STD_OUTPUT_HANDLE);
      pass_on(exchange + ".err", STD_ERROR_HANDLE);
      return status;
    }
    Sleep(5);
  }
  return 99;
}
