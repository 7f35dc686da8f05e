#include "compile/wiring.h"

#include "base/hash.h"
#include "base/quoting.h"
#include "compile/launcher.h"
#include "job/failure.h"
#include "platform/file_status.h"
#include "store/store.h"

namespace cukiln::compile {
namespace {

void link(const fs::path& target, const fs::path& name) {
  if (std::error_code no_link; fs::read_symlink(name, no_link) == target) return;
  if (kWindows && fs::exists(name)) return;
  fs::create_directories(name.parent_path());
  const fs::path fresh = temporary_sibling(name);
  fs::create_symlink(target, fresh);
  fs::rename(fresh, name);
}

/// A folder shaped like the toolkit, since build tools look for one around the `nvcc` on PATH.
fs::path make_caching_nvcc(const fs::path& nvcc, const fs::path& parent) {
  const fs::path self = platform::own_executable();
  const fs::path toolkit = nvcc.parent_path().parent_path();
  Hasher name;
  for (const fs::path& file : {nvcc, self}) {
    name.field(file.native());
    // There a link is a hard one, which would keep an older file.
    if (kWindows) name.field(std::to_string(platform::status_of(file).modified));
  }
  const fs::path root = parent / "launchers" / name.digest().substr(0, 16);
  for (const char* part :
       {"include", "lib", "lib64", "targets", "nvvm", "extras", "version.json", "bin/crt"}) {
    if (fs::exists(toolkit / part)) link(toolkit / part, root / part);
  }
  for (const char* tool : {"bin2c", "cuobjdump", "fatbinary", "nvdisasm", "nvlink", "ptxas"}) {
    const fs::path part = fs::path("bin") / platform::exe(tool);
    if (fs::exists(toolkit / part)) link(toolkit / part, root / part);
  }
  fs::path caching = root / "bin" / platform::exe("nvcc");
  update_file(root / "bin" / kRealCompilerFile, nvcc.native());
  link(self, caching);
  return caching;
}

}  // namespace

fs::path wire_cache(platform::Environment& env, const Wiring& wiring) {
  env["CUKILN_HOME"] = platform::home();
  if (!wiring.project.empty()) env["CUKILN_PROJECT"] = fs::absolute(wiring.project);
  if (!wiring.tally.empty()) env["CUKILN_TALLY"] = fs::absolute(wiring.tally);
  if (wiring.size) env.try_emplace("CUKILN_CACHE_SIZE", std::to_string(*wiring.size));
  const std::string remote = store::remote_address(wiring.remote, wiring.project);
  if (!remote.empty()) env["CUKILN_REMOTE"] = remote;
  // A build may start compilers in a container or a sandbox without the CI service's variables.
  if (const std::string scope = store::get_remote_scope(); !scope.empty()) {
    env["CUKILN_REMOTE_SCOPE"] = scope;
  }
  // Bad settings are refused here, since a launcher would only compile uncached.
  const store::Store checked(remote, wiring.size);
  if (wiring.nvcc.empty()) return {};
  fs::path nvcc = job::run_infrastructure_work([&] {
    try {
      return make_caching_nvcc(real_compiler(wiring.nvcc), platform::home());
    } catch (const std::exception&) {
      if (wiring.fallback_directory.empty()) throw;
      return make_caching_nvcc(real_compiler(wiring.nvcc), wiring.fallback_directory);
    }
  });
  platform::prepend_path(env, "PATH", nvcc.parent_path());
  // Kokkos' nvcc_wrapper runs $CUDA_ROOT/bin/nvcc.
  env["CUDA_ROOT"] = platform::native_text(nvcc.parent_path().parent_path());
  // PyTorch's extension builder would run the toolkit's own.
  env["PYTORCH_NVCC"] = kWindows ? windows_join(Strings{nvcc}) : shell_quote(nvcc.native());
  return nvcc;
}

void flush_uploads() { store::wait_for_uploads(); }

}  // namespace cukiln::compile
