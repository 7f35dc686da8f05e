// What the tests of whole pipelines share.
#pragma once
#include "base/glob.h"
#include "support/toolkits.h"

namespace cukiln::testing {

MATCHER_P(Exits, status, "") { return arg.status == status; }
MATCHER_P2(ExitsSaying, status, text, "") { return arg.status == status && arg.err.contains(text); }

inline std::vector<fs::path> bundles_of(const Sandbox& box) {
  return expand_glob(box.dir(), ".cukiln/bundles/*.tar.zst");
}

inline void copy_example(const std::string& name, const Sandbox& box) {
  const fs::path example = source_dir() / "examples" / name;
  for (const fs::path& file : expand_glob(example, "**")) {
    if (fs::is_regular_file(file)) box.write(file.lexically_relative(example), read_file(file));
  }
}

inline void edit(const Sandbox& box, const fs::path& file, std::string_view from,
                 std::string_view to) {
  ASSERT_THAT(box.read(file), HasSubstr(from));
  box.write(file, replace_all(box.read(file), from, to));
}

/// Moves the only bundle to `other`, and removes the project with its build trees.
inline void ship_bundle(const Sandbox& box, const Sandbox& other) {
  ASSERT_EQ(bundles_of(box).size(), 1U);
  fs::copy_file(bundles_of(box).front(), other.dir() / "bundle.tar.zst");
  fs::remove_all(box.dir());
}

/// Makes the pinned CMake and Ninja the machine's own.
inline void offer_cmake(Sandbox& box) {
  const fs::path folder = box.home() / "bin";
  fs::create_directories(folder);
  for (const char* name : {"cmake", "ninja"}) {
    fs::create_symlink(fs::path(CUKILN_CMAKE).replace_filename(name), folder / name);
  }
  platform::prepend_path(box.env, "PATH", folder);
}

}  // namespace cukiln::testing
