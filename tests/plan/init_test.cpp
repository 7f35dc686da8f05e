#include "init/init.h"

#include "plan/plan.h"
#include "support/actor.h"
#include "support/sandbox.h"

namespace cukiln::testing {
namespace {

using Files = std::map<std::string, std::string>;

struct Case {
  const char* why;
  Files files;
  Strings says;  ///< In the config or the notes; after "!", in neither.
  init::Machine machine = {.toolkits = {{"/nowhere", {{13, 0, 88}}}}};
};

void check(const Case& c) {
  Sandbox box;
  for (const auto& [name, text] : c.files) box.write(name, text);
  const init::Proposal proposal = init::propose(box.dir(), "", c.machine);
  const std::string all = proposal.text + join(proposal.notes, "\n");
  for (const std::string& part : c.says) {
    const bool wanted = !part.starts_with('!');
    EXPECT_EQ(all.contains(part.substr(wanted ? 0 : 1)), wanted) << c.why << ": " << part << "\n"
                                                                 << all;
  }
  EXPECT_NO_THROW(plan::make_plan(config::parse(proposal.text, box.dir()))) << proposal.text;
}

TEST(Init, ChoosesTheToolkit) {
  const Files plain = {{"CMakeLists.txt", "project(p CUDA)"}};
  const Case cases[] = {
      {"the installed one", plain, {R"(cuda = ["13.0"])", R"(archs = ["80", "90"])", "![toolkit]"}},
      {"none is installed", plain, {R"(cuda = ["12.9"])"}, {}},
      {"this machine's driver and GPU",
       plain,
       {R"(cuda = ["12.9"])", R"(archs = ["86"])"},
       {.toolkits = {{"/nowhere", {{13, 0}}}}, .gpu = cuda::Arch{86}, .driver = cuda::Driver{550}}},
      {"an arch that CUDA 13 dropped",
       {{"CMakeLists.txt", "add_compile_options(-gencode=arch=compute_61,code=sm_61)"}},
       {R"(cuda = ["12.9"])", "names sm_61"}},
      {"a call that CUDA 13 changed",
       {{"CMakeLists.txt", ""}, {"a.cpp", "cuCtxCreate(&c, 0, d);"}},
       {R"(cuda = ["12.9"])", "a.cpp uses cuCtxCreate"}},
      {"such a call in code that knows",
       {{"CMakeLists.txt", ""}, {"a.cpp", "#if CUDA_VERSION < 13000\ncuCtxCreate(&c, 0, d);"}},
       {R"(cuda = ["13.0"])"}},
      {"such an arch behind a condition",
       {{"CMakeLists.txt", "if(OLD)\nadd_compile_options(-arch=sm_61)\nendif()"}},
       {R"(cuda = ["13.0"])"}},
      {"components, less those of other projects and those that are optional",
       {{"CMakeLists.txt",
         "target_link_libraries(a CUDA::cublasLt)\n# "
         "CUDA::cufft\nif(X)\nfind_package(NCCL)\nendif()"},
        {"a.cu", "#  include <curand_kernel.h>\r\n#include \"npp_util.h\""},
        {"npp_util.h", ""},
        {"third_party/b.cu", "#include <cusparse.h>"}},
       {R"(components = ["cublas", "curand"])", R"(add "nccl")"}},
      {"one that the installed toolkit lacks, and the code can do without",
       {{"CMakeLists.txt", ""}, {"a.cu", "#if NVML\n#include <nvml.h>\n#endif"}},
       {"!components =", R"(add "nvml")"}},
  };
  for (const Case& c : cases) check(c);
}

TEST(Init, ReadsCMakeCargoAndPython) {
  const Case cases[] = {
      {"switches that are off, under a linter's pyproject.toml",
       {{"pyproject.toml", "[tool.ruff]"},
        {"CMakeLists.txt",
         "\xEF\xBB\xBFOPTION(P_CUDA \"Use (NVIDIA) GPUs\" OFF)\r\noption(P_BUILD_TESTS "
         "\"\")\noption(P_NO_CUDA \"\" OFF)\n"
         "option(P_ENABLE_TESTING \"\" ON)\nadd_test(NAME t COMMAND t)"}},
       {R"(args = ["-DP_BUILD_TESTS=ON", "-DP_CUDA=ON"])", "[test.unit]\nbuild = \"main\"\n",
        "!Python"}},
      {"tests behind a switch of any name, after text that only looks like syntax",
       {{"CMakeLists.txt",
         "message(\"see\n#1 :(\")\noption(EXTRAS \"\" "
         "OFF)\nif(EXTRAS)\nadd_subdirectory(t)\nendif()"},
        {"t/CMakeLists.txt", "add_test(t t)"}},
       {"-DEXTRAS=ON", "[test.unit]"}},
      {"test programs with no CTest, in an old project below the top",
       {{"cpp/CMakeLists.txt",
         "cmake_minimum_required(VERSION 2.8)\nproject(p CUDA)\nadd_executable(memtest "
         "m.cu)\nif(WITH_TESTS)\n"
         "add_executable(p_tests t.cu)\nelse()\nadd_executable(test_no t.cu)\nendif()"},
        {"docs/Makefile", ""},
        {".gitmodules", "\tpath = cpp"}},
       {R"(dir = "cpp")", "POLICY_VERSION_MINIMUM", "-DWITH_TESTS=ON", "{p_tests}", "!memtest",
        "!test_no", "!submodule"}},
      {"a crate whose CUDA is a feature",
       {{"Cargo.toml", "[features]\ndefault = []\ncuda = []"},
        {"CMakeLists.txt", ""},
        {"src/lib.rs", "#[test]"},
        {"build.rs", R"(println!("cargo:rustc-link-lib=dylib=nvrtc");)"}},
       {R"(kind = "cargo")", R"(["--features", "cuda"])", R"(["nvrtc"])", "[test.unit]",
        "--kind cmake"}},
      {"an extension that declares too little",
       {{"setup.py", "import torch\nfrom Cython.Build import cythonize\nsetup(CUDAExtension())"},
        {"pyproject.toml",
         "build-system.requires = ['Cython>=3']\nproject.optional-dependencies.test = "
         "['pytest>=7']"},
        {"k.cu", ""},
        {"tests/gpu/test_k.py", "import numpy as np, mine"}},
       {R"(kind = "wheel")", R"(requirements = ["torch"])", R"(["pytest>=7", "numpy", "torch"])",
        R"(files = ["tests/**"])"}},
      {"pure Python",
       {{"pyproject.toml", "[project]"}},
       {"cuda = false", "![matrix]", "no tests were found"}},
  };
  for (const Case& c : cases) check(c);
}

TEST(Init, SteersAMakefileAndTakesItsTestTarget) {
  SKIP_ON_WINDOWS("GNU make");
  check(
      {"make",
       {{"Makefile",
         "CUDA_DIR ?= /usr/local/cuda\nNVCC := $(CUDA_DIR)/bin/nvcc\nGENCODE = -gencode "
         "arch=compute_52,code=sm_52\n"
         "all: app\napp bin/unit: a.cu\n\t$(NVCC) $(GENCODE) $< \\\n\t -o $@ -lcublas\n"
         "check: bin/unit\n\t@echo testing\n\t./bin/unit \"data/a.txt\"\n"},
        {"a.cu", ""},
        {"data/a.txt", ""}},
       {R"(run = 'make -j{jobs} CUDA_DIR={cuda_root} GENCODE="$CUKILN_GENCODE" NVCC=nvcc all bin/unit')",
        R"(outputs = { app = "app", bin_unit = "bin/unit" })", R"(run = './bin/unit "data/a.txt"')",
        R"(files = ["data/a.txt"])", R"(cuda = ["13.0"])", R"(["cublas"])"}});
}

TEST(Init, ItsDryRunOfMakeRemakesNoIncludedFile) {
  SKIP_ON_WINDOWS("GNU make");
  const Sandbox box;
  const std::string include = "include config.mk\nconfig.mk:\n\techo '# default' > $@\n";
  box.write("Makefile", "NVCC = nvcc\nall:\n\t$(MAKE) -C sub\n" + include);
  box.write("sub/Makefile", "app:\n\tnvcc a.cu -o app\n" + include);
  for (const char* name : {"config.mk", "sub/config.mk", "sub/app"}) box.write(name, "# mine");
  EXPECT_THAT(init::propose(box.dir(), "", {}).text, HasSubstr(R"(sub_app = "sub/app")"));
  EXPECT_EQ(box.read("config.mk") + box.read("sub/config.mk"), "# mine# mine");
}

TEST(Init, NeverOverwritesAndSaysWhenThereIsNoProject) {
  Sandbox box;
  const platform::Outcome empty = box.cukiln({"init"});
  EXPECT_EQ(empty.status, 2);
  EXPECT_THAT(empty.err, HasSubstr("no CMake, Cargo, Python or Make project"));
  box.write("CMakeLists.txt", "project(p CUDA)");
  EXPECT_THAT(box.cukiln({"init", "--print"}).out, HasSubstr("[build.main]"));
  EXPECT_FALSE(fs::exists(box.dir() / "cukiln.toml"));
  box.write("cukiln.toml", "not even TOML");
  EXPECT_EQ(box.cukiln({"init"}).status, 2);
  EXPECT_EQ(box.read("cukiln.toml"), "not even TOML");
}

}  // namespace
}  // namespace cukiln::testing
