// A project whose toolkits are small stubs, installed by the `command` source.
#pragma once
#include "pipeline/project.h"

namespace cukiln::testing {

/// Writes a toolkit whose nvcc prints its version, and whose NVRTC has a function that returns it.
inline void write_stub_toolkit(const Sandbox& box, const fs::path& root,
                               const std::string& release) {
  box.write_script(root / "bin/nvcc", fmt("#!/bin/sh\necho 'release, V{}.50'\n", release));
  for (const char* name : {"bin/nvcc.profile", "include/cuda_runtime.h", "include/nvrtc.h",
                           "include/crt/host_defines.h", "lib64/libcudart.so.12"}) {
    box.write(root / name, "");
  }
  box.write(root / "nvrtc.c", fmt("const char* get_release(void) {{ return \"{}\"; }}\n", release));
  ASSERT_THAT(
      box.run({"gcc", "-shared", "-fPIC", root / "nvrtc.c", "-o", root / "lib64/libnvrtc.so.12"}),
      Exits(0));
}

/// Returns a `[toolkit]` table that copies the toolkits in the sandbox's `../sdk/RELEASE`.
inline std::string make_toolkit_table(const Sandbox& box) {
  return fmt("[toolkit]\nsource = 'command'\nrun = 'cp -R {}/sdk/{{cuda}}/. {{cuda_root}}'\n",
             box.dir().parent_path().string());
}

inline void commit_all_files(const Sandbox& box) {
  ASSERT_THAT(box.run({"sh", "-ec",
                       "git init -q; git add -A; git -c user.name=t -c "
                       "user.email=t@example.invalid commit -qm c"}),
              Exits(0));
}

}  // namespace cukiln::testing
