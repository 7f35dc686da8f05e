#include "job/python_environment.h"

#include "base/glob.h"
#include "base/hash.h"
#include "job/failure.h"
#include "platform/build_host.h"
#include "platform/process.h"

namespace cukiln::job {
namespace {

Digest compute_environment_stamp(const fs::path& interpreter, const fs::path& directory) {
  Hasher hasher;
  hasher.field(interpreter.native()).field(platform::change_stamp(interpreter));
  hasher.field(directory.native());
  for (const char* pattern :
       {"pyvenv.cfg", "bin/*", "Scripts/*", "lib/*/site-packages/*", "Lib/site-packages/*"}) {
    for (const fs::path& path : expand_glob(directory, pattern)) {
      hasher.field(path.native()).field(fs::is_directory(path) ? "" : platform::change_stamp(path));
    }
  }
  return hasher.digest();
}

}  // namespace

void activate_python_environment(const fs::path& directory, platform::Environment& environment) {
  environment["VIRTUAL_ENV"] = platform::native_text(directory);
  platform::prepend_path(environment, "PATH", directory / (kWindows ? "Scripts" : "bin"));
}

void reset_python_environment(const fs::path& interpreter, const fs::path& directory,
                              BasePackages base_packages) {
  const fs::path stamp_file = directory / "cukiln-stamp";
  if (read_if_present(stamp_file) == compute_environment_stamp(interpreter, directory)) return;
  run_infrastructure_work([&] {
    fs::remove_all(directory);
    Strings argv = {interpreter, "-I", "-m", "venv", directory};
    if (base_packages == BasePackages::kVisible) argv.emplace_back("--system-site-packages");
    platform::output_of({.argv = argv});
    write_file(stamp_file, compute_environment_stamp(interpreter, directory));
  });
}

}  // namespace cukiln::job
