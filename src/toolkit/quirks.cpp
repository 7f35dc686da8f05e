#include "toolkit/quirks.h"

#include <algorithm>

#include "base/glob.h"
#include "cuda/version.h"
#include "platform/c_library.h"
#include "toolkit/driver_stub.h"
#include "toolkit/layout.h"

namespace cukiln::toolkit {
namespace {

// Files are replaced, never written into: their bytes may be shared with a package by a hard link.

bool cccl_is_apart(const fs::path& include) {
  return fs::exists(include / "cccl/cuda") && !fs::exists(include / "cuda");
}

void link_cccl(const fs::path& include) {
  for (const fs::path& folder : fs::directory_iterator(include / "cccl")) {
    const fs::path link = include / folder.filename();
    if (!fs::exists(link)) fs::create_directory_symlink(fs::path("cccl") / folder.filename(), link);
  }
}

constexpr std::string_view kQualified = "struct ::cuda::proclaims_copyable_arguments";

Paths qualified_headers(const fs::path& include) {
  Paths headers = {include / "cccl/cub/device/device_transform.cuh",
                   include / "cccl/cub/device/dispatch/tuning/tuning_transform.cuh"};
  std::erase_if(headers, [](const fs::path& header) {
    return !read_if_present(header).value_or("").contains(kQualified);
  });
  return headers;
}

/// Moves each specialisation into `namespace cuda`, and every line stays where it is.
void unqualify(const fs::path& include) {
  for (const fs::path& header : qualified_headers(include)) {
    std::string text = read_file(header);
    for (std::size_t at = 0; (at = text.find(kQualified, at)) != std::string::npos;) {
      const std::size_t start = text.rfind("template", at);
      const std::size_t end = text.find("};", at);
      if (start == std::string::npos || end == std::string::npos) break;
      text.insert(end + 2, " }");
      text.erase(at + std::string_view("struct ").size(), std::string_view("::cuda::").size());
      text.insert(start, "namespace cuda { ");
    }
    replace_file(header, text);
  }
}

bool glibc_has_c23_math() {
  return cuda::Version::parse(platform::glibc_version()) >= cuda::Version{{2, 41}};
}

/// glibc declares these `noexcept`, from the version given.
constexpr std::pair<std::string_view, int> kC23Functions[] = {
    {"sinpi(double x)", 41}, {"sinpif(float x)", 41}, {"cospi(double x)", 41},
    {"cospif(float x)", 41}, {"rsqrt(double x)", 42}, {"rsqrtf(float x)", 42}};

/// The header decides for itself, so it still works with an older C library, as in a sysroot.
std::string with_noexcept(std::string header) {
  for (const auto& [function, glibc] : kC23Functions) {
    header = replace_all(header, fmt(" {};", function),
                         fmt(" {} noexcept(__GLIBC_MINOR__ >= {});", function, glibc));
  }
  return header;
}

bool math_clashes(const fs::path& include) {
  if (!glibc_has_c23_math()) return false;
  const std::string header = read_if_present(include / "crt/math_functions.h").value_or("");
  return with_noexcept(header) != header;
}

Paths runtimes_beside(const fs::path& include) {
  return expand_glob(include.parent_path(), "lib/libcudart.so.*");
}

bool lacks_driver_stub(const fs::path& include) {
  const fs::path top = include.parent_path();
  // A link may lead to a toolkit that is not cukiln's to change.
  return expand_glob(top, "lib*/stubs").empty() && !fs::is_symlink(top / "lib") &&
         fs::exists(include / "cuda.h") && !runtimes_beside(include).empty();
}

void add_driver_stub(const fs::path& include) {
  const fs::path runtime = runtimes_beside(include).front();
  replace_file(runtime.parent_path() / "stubs/libcuda.so",
               driver_stub(driver_functions(include), runtime));
}

// Headers are mended before they get second names, which on Windows are not links.
constexpr Quirk kQuirks[] = {
    {"cccl-qualified-names",
     "two CUB headers no longer fail with \"global qualification of class name is invalid\"",
     [](const fs::path& include) { return !qualified_headers(include).empty(); }, unqualify},
    {"cccl-include", "host code finds libcu++, CUB and Thrust in include/, as before CUDA 13",
     cccl_is_apart, link_cccl, "cccl"},
    {"driver-stub", "-lcuda links where there is no driver, though NVIDIA's wheels have no stub",
     lacks_driver_stub, add_driver_stub},
    {"glibc-c23-math", "sinpi, cospi and rsqrt are declared as glibc 2.41 and 2.42 declare them",
     math_clashes, mend_c23_math},
};

}  // namespace

void mend_c23_math(const fs::path& include) {
  const fs::path header = include / "crt/math_functions.h";
  replace_file(header, with_noexcept(read_file(header)));
}

std::span<const Quirk> quirks() { return kQuirks; }

std::string quirk_conditions() {
  std::string conditions = kWindows ? "windows" : glibc_has_c23_math() ? "c23" : "";
  for (const Quirk& quirk : kQuirks) conditions += quirk.name;
  return conditions;
}

bool is_unrequested_patch(std::string_view name, const Strings& patches) {
  return std::ranges::contains(config::toolkit_patches(), name) &&
         !std::ranges::contains(patches, name);
}

Strings mend_quirks(const fs::path& root, const Strings& patches) {
  const fs::path include = target_dir(root) / "include";
  Strings names;
  // A copied toolkit may still link to its origin, which is not cukiln's to change.
  for (const char* folder : {"crt", "cccl/cub/device/dispatch/tuning"}) {
    if (!stays_within(include / folder, root)) return names;
  }
  for (const Quirk& quirk : kQuirks) {
    if (is_unrequested_patch(quirk.name, patches) || !quirk.applies(include)) continue;
    quirk.mend(include);
    names.emplace_back(quirk.name);
  }
  return names;
}

}  // namespace cukiln::toolkit
