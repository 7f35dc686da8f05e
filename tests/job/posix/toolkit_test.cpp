// The lock, header patches, and the toolkit and requirements of a test.
#include "job/project.h"

namespace cukiln::testing {
namespace {

TEST(JobLock, NoBuildSeesItChange) {
  Sandbox box;
  offer_cmake(box);
  for (const char* release : {"12.8", "12.9"})
    write_stub_toolkit(box, fs::path("../sdk") / release, release);
  box.write("clean.sh", "git status --porcelain >&2; test -z \"$(git status --porcelain)\"\n");
  box.write(
      "CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\n"
      "add_custom_target(clean_tree ALL sh clean.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})\n");
  box.write("cukiln.toml",
            "[matrix]\ncuda = '12.8'\n" + make_toolkit_table(box) +
                "[build.a]\nkind = 'command'\nrun = 'sh clean.sh'\n[build.b]\nkind = 'cmake'\n");
  commit_all_files(box);
  for (const char* state : {"the lock is missing", "the lock is untracked"}) {
    EXPECT_THAT(box.cukiln({"run"}), Exits(0)) << state;
    EXPECT_THAT(box.cukiln({"gate"}), Exits(0)) << state;
  }
  const std::string lock = box.read("cukiln.lock");
  EXPECT_THAT(lock, HasSubstr("12.8.50"));

  edit(box, "cukiln.toml", "'12.8'", "['12.8', '12.9']");
  commit_all_files(box);
  EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(0, "`cukiln toolkit lock` adds"));
  EXPECT_EQ(box.read("cukiln.lock"), lock);
  EXPECT_THAT(box.cukiln({"run", "--locked"}), ExitsSaying(1, "does not pin CUDA 12.9"));
  fs::remove_all(box.dir() / "../sdk");
  EXPECT_THAT(box.cukiln({"toolkit", "lock"}), Exits(0)) << "it takes the pending pin";
  EXPECT_THAT(box.read("cukiln.lock"), HasSubstr("12.9.50"));
}

TEST(JobLock, OneThatCannotBeReadIsNeverOverwritten) {
  const Sandbox box;
  box.write("cukiln.toml", "[check.c]\nrun = 'true'\n");
  for (const char* text : {"<<<<<<< a merge conflict", "format = 99\n", "[[pin]]\nname = 'uv'\n"}) {
    box.write("cukiln.lock", text);
    EXPECT_THAT(box.cukiln({"toolkit", "lock", "--update"}), Exits(2));
    EXPECT_EQ(box.read("cukiln.lock"), text);
  }
}

TEST(JobLock, PinsImpliedToolsAndReachesTheTestMachine) {
  // A stub of micromamba, whose packages have one program that prints "pinned".
  const std::string micromamba = R"(#!/bin/sh
record='"version": "1", "build": "0", "sha256": "'$(printf %064d 0)'"'
for argument; do
  case $previous in --prefix) prefix=$argument;; --no-pin) name=$argument;; esac
  previous=$argument
done
if [ "$previous" = --json ]; then
  echo '{"actions": {"LINK": [{"name": "'$name'", '$record'}]}}'
else
  name=${previous%%=*}
  mkdir -p $prefix/bin $prefix/conda-meta
  echo "{$record}" > $prefix/conda-meta/$name-1-0.json
  printf '#!/bin/sh\necho pinned\n' > $prefix/bin/$name; chmod +x $prefix/bin/$name
fi
)";
  Sandbox box;
  Sandbox test_machine;
  for (Sandbox* machine : {&box, &test_machine}) {
    machine->write_script("../bin/micromamba", micromamba);
    machine->write_script("../bin/linter", "#!/bin/sh\necho machine\n");
    platform::prepend_path(machine->env, "PATH", machine->dir().parent_path() / "bin");
  }
  box.write(
      "cukiln.toml",
      "[matrix]\ncuda = false\n[build.w]\nkind = 'wheel'\n[build.c]\nkind = 'cmake'\n"
      "[build.b]\nkind = 'command'\nrun = 'true'\n"
      "[test.t]\nbuild = 'b'\ngpu = false\ntools = ['linter']\nrun = 'linter | grep pinned'\n");
  ASSERT_THAT(box.cukiln({"toolkit", "lock"}), Exits(0));
  for (const char* tool : {"uv", "python", "cmake", "ninja", "linter"}) {
    EXPECT_THAT(box.read("cukiln.lock"), HasSubstr(fmt("\nname = \"{}\"", tool)));
  }
  ASSERT_THAT(box.cukiln({"build", "b", "--locked"}), Exits(0));
  ship_bundle(box, test_machine);
  EXPECT_THAT(test_machine.cukiln({"test", "bundle.tar.zst"}), Exits(0));
}

TEST(HeaderPatches, ApplyOnlyWhereTheConfigNamesThem) {
  Sandbox box;
  write_stub_toolkit(box, "../sdk/13.0", "13.0");
  box.write("../sdk/13.0/include/cccl/cuda/std/stub", "");
  box.write("host.c", "#include <cuda/std/stub>\n");
  const std::string build =
      "[build.b]\nkind = 'command'\ncuda = '13.0'\nrun = 'g++ -fsyntax-only -I{cuda_root}/include "
      "host.c'\n";
  const std::string patches = "patches = ['cccl-include']\n";
  for (const std::string& table :
       {std::string("[toolkit]\nsource = 'installed'\n"), make_toolkit_table(box)}) {
    box.env["CUDACXX"] = box.dir().parent_path() / "sdk/13.0/bin/nvcc";
    box.write("cukiln.toml", table + patches + build);
    EXPECT_THAT(box.cukiln({"run"}), Exits(0)) << table;
    box.write("cukiln.toml", table + build);
    EXPECT_THAT(box.cukiln({"run"}), ExitsSaying(1, "[toolkit] patches = [\"cccl-include\"]"))
        << table;
  }

  // A patched root of the store can be on PATH, as after `toolkit env` in another project.
  box.write("cukiln.toml", make_toolkit_table(box) + patches);
  box.env["CUDACXX"] = fs::path(trim(box.cukiln({"toolkit", "install", "13.0"}).out)) / "bin/nvcc";
  box.write("cukiln.toml", "");
  EXPECT_THAT(box.cukiln({"toolkit", "install", "13.0.50", "--source", "installed"}),
              ExitsSaying(3, "has the header patch cccl-include"));
  box.write("cukiln.toml", "[toolkit]\npatches = ['cccl']\n");
  EXPECT_THAT(box.cukiln({"plan"}), ExitsSaying(2, "`cccl` is not a header patch"));
}

class TestToolkit : public ::testing::Test {
 protected:
  /// Bundles a test of CUDA 12.8, and runs it on a machine that has CUDA 12.4.
  static platform::Outcome run_test(std::string_view components, std::string_view test_keys) {
    const Sandbox box;
    write_stub_toolkit(box, "../sdk/12.8", "12.8");
    box.write("open.c", R"(#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char** argv) {
  void* library = dlopen(argc > 1 ? argv[1] : "libnvrtc.so.12", RTLD_NOW);
  return !library || puts(((const char* (*)(void))dlsym(library, "get_release"))()) < 0;
})");
    box.write("cukiln.toml",
              fmt("{}components = [{}]\n[build.b]\nkind = 'command'\ncuda = '12.8'\n"
                  "run = 'gcc open.c -o {{build_dir}}/open -ldl'\noutputs = {{ open = 'open' }}\n"
                  "[test.t]\nbuild = 'b'\ngpu = false\n{}\n",
                  make_toolkit_table(box), components, test_keys));
    EXPECT_THAT(box.cukiln({"build"}), Exits(0));
    Sandbox machine;
    write_stub_toolkit(machine, "cuda", "12.4");
    machine.env["CUDA_HOME"] = machine.dir() / "cuda";
    machine.env["LD_LIBRARY_PATH"] = machine.dir() / "cuda/lib64";
    platform::prepend_path(machine.env, "PATH", machine.dir() / "cuda/bin");
    ship_bundle(box, machine);
    return machine.cukiln({"test", "bundle.tar.zst"});
  }
};

TEST_F(TestToolkit, DlopenAndCudaHomeGiveTheJobsLibraries) {
  EXPECT_THAT(run_test("'nvrtc'", R"(run = '''
{open} | grep -x 12.8
{open} libnvrtc.so | grep -x 12.8
{open} $CUDA_HOME/lib64/libnvrtc.so | grep -x 12.8
''')"),
              Exits(0));
}

TEST_F(TestToolkit, NothingComesFromTheMachinesToolkit) {
  EXPECT_THAT(run_test("", R"(run = '''
test -z "$CUDA_HOME"
if {open}; then exit 1; fi
! nvcc --version | grep V12.4
''')"),
              Exits(0));
}

TEST_F(TestToolkit, TheWholeToolkitComesFromTheProjectsSource) {
  EXPECT_THAT(run_test("",
                       "toolkit = true\nrun = 'nvcc --version | grep V12.8; test -e "
                       "$CUDA_HOME/include/nvrtc.h'"),
              Exits(0));
}

TEST(TestRequirements, HaveTheVersionOfTheirCell) {
  Sandbox box;
  box.write("make_wheels.py", R"py(import zipfile
for version in ("1.0", "2.0"):
    with zipfile.ZipFile(f"../wheels/cukiln_test_abi-{version}-py3-none-any.whl", "w") as wheel:
        info = f"cukiln_test_abi-{version}.dist-info/"
        wheel.writestr("cukiln_test_abi.py", f"print({version})")
        wheel.writestr(info + "METADATA", f"Metadata-Version: 2.1\nName: cukiln_test_abi\nVersion: {version}\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(info + "RECORD", "")
)py");
  fs::create_directories(box.dir() / "../wheels");
  ASSERT_THAT(box.run({"python3", "make_wheels.py"}), Exits(0));
  share_toolkits(box, {});
  box.env["PIP_FIND_LINKS"] += " " + (box.dir().parent_path() / "wheels").string();
  box.write("pyproject.toml",
            "[project]\nname = 'p'\nversion = '1'\n[tool.setuptools]\npy-modules = []\n");
  box.write(
      "cukiln.toml",
      "[matrix]\ncuda = false\naxes = { abi = ['1'] }\n"
      "[build.w]\nkind = 'wheel'\ntwine = false\nrequirements = ['cukiln_test_abi=={abi}.*']\n"
      "[test.t]\nbuild = 'w'\ngpu = false\nrequirements = ['cukiln_test_abi']\n"
      "run = 'python -m cukiln_test_abi | grep -x 1.0'\n");
  EXPECT_THAT(box.cukiln({"run"}), Exits(0));
}

}  // namespace
}  // namespace cukiln::testing
