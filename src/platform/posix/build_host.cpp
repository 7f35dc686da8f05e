#include "platform/build_host.h"

#include "platform/process.h"

namespace cukiln::platform {

std::vector<fs::path> own_output_files() {
  std::vector<fs::path> files;
  for (const char* stream : {"/proc/self/fd/1", "/proc/self/fd/2"}) {
    std::error_code error;
    if (fs::is_regular_file(stream, error)) files.push_back(fs::read_symlink(stream, error));
  }
  return files;
}

bool has_gpu_driver() { return fs::exists("/dev/nvidiactl") || fs::exists("/dev/dxg"); }

std::optional<fs::path> find_system_library(const std::string& name) {
  static const std::string listing = [] {
    const auto ldconfig = find_program("ldconfig", "/sbin:/usr/sbin:/usr/bin");
    return ldconfig ? run({.argv = {*ldconfig, "-p"}}).out : "";
  }();
  const std::string start = "\t" + name + " (";
  for (const std::string_view line : lines(listing)) {
    // Such as "\tlibgomp.so.1 (libc6,x86-64) => /lib/x86_64-linux-gnu/libgomp.so.1".
    const std::size_t arrow = line.find(" => ");
    if (line.starts_with(start) && arrow != std::string_view::npos &&
        line.substr(start.size(), arrow - start.size()).contains("64")) {
      return line.substr(arrow + 4);
    }
  }
  return std::nullopt;
}

}  // namespace cukiln::platform
