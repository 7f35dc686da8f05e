// Real toolkits: what builds get from them, their quirks, and the sources that copy one.
#include <set>

#include "support/toolkits.h"
#include "toolkit/driver_stub.h"
#include "toolkit/host_compiler.h"
#include "toolkit/layout.h"
#include "toolkit/quirks.h"

namespace cukiln::testing {
namespace {

constexpr std::string_view kProgram = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }\n";
constexpr std::string_view kAmbiguous =
    "#include <cub/device/device_transform.cuh>\n"
    "namespace app { namespace cuda {} }\nusing namespace app;\n";

/// A toolkit in outline, whose nvcc only names its version.
void write_outline(const Sandbox& box, const fs::path& root, std::string_view version) {
  box.write_script(root / "bin/nvcc", fmt("#!/bin/sh\necho 'release, V{}'\n", version));
  box.write(root / "bin/nvcc.profile", "");
  box.write(root / "include/cuda_runtime.h", "");
  box.write(root / "include/crt/host_config.h", "#if __GNUC__ > 99\n");
  box.write(root / "lib64/libcudart.so", "");
}

fs::path root_from(const platform::Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome;
  return trim(outcome.out);
}

TEST(Exec, CMakeFindsTheToolkitAndItsHeadersAreUnpatched) {
  Sandbox box;
  share_toolkits(box, {kCuda, "13.2"});
  box.write("k.cu", kProgram);
  box.write("host.cc", "#include <cuda/std/utility>\n#include <thrust/version.h>\n");
  box.write("CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(p CXX CUDA)\n"
            "find_package(CUDAToolkit 13.2 REQUIRED)\nadd_executable(p k.cu host.cc)\n"
            "target_link_libraries(p CUDA::cudart CUDA::cuda_driver)\n");
  const std::string script =
      "$0 -B b && $0 --build b && "
      "! g++ -std=c++17 -fsyntax-only -I$CUDA_HOME/include host.cc && "
      "g++ -shared -Wl,--no-as-needed,--trace -lcudart -lcuda | grep -c \"^$CUDA_HOME\" | grep -x "
      "2";
  const platform::Outcome outcome =
      box.cukiln({"exec", "--cuda", "13.2", "--", "sh", "-ec", script, CUKILN_CMAKE});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(box.cukiln({"exec", "--", "sh", "-c", "exit 7"}).status, 7);
  EXPECT_THAT(box.cukiln({"exec", "--", "nvcc", "--version"}).out, HasSubstr("release " + kCuda));
}

TEST(Quirks, AnInstalledToolkitIsMendedInAnOverlay) {
  Sandbox box;
  fit_host_compiler(box.env);
  const fs::path installed = box.dir() / "cuda";
  toolkit::mirror_toolkit(toolkit_root("13.2"), installed);
  fs::remove(installed / "cukiln-toolkit.json");  // The copy is not a root of the store.
  const fs::path header =
      toolkit::target_dir(installed) / "include/cccl/cub/device/device_transform.cuh";
  const std::string text = read_file(header);
  box.write("k.cu", kAmbiguous);
  box.env["CUDACXX"] = installed / "bin/nvcc";
  box.write("cukiln.toml",
            "[build.b]\nkind = 'command'\nrun = 'nvcc -c k.cu -o {build_dir}/k.o'\n");
  EXPECT_THAT(box.cukiln({"build"}).err, HasSubstr("patches = [\"cccl-qualified-names\"]"));

  box.write("cukiln.toml", "[toolkit]\npatches = ['cccl-qualified-names']\n");
  const fs::path root = root_from(box.cukiln({"toolkit", "install", "13.2"}));
  const platform::Outcome mended = box.run({root / "bin/nvcc", "-c", "k.cu"});
  EXPECT_EQ(mended.status, 0) << mended;
  EXPECT_EQ(read_file(header), text);
  const auto written = fs::last_write_time(root / header.lexically_relative(installed));
  EXPECT_EQ(root_from(box.cukiln({"toolkit", "install", "13.2"})), root);
  EXPECT_EQ(fs::last_write_time(root / header.lexically_relative(installed)), written);
}

TEST(Quirks, AnInstalledToolkitLendsCcclThroughTheEnvironment) {
  Sandbox box;
  write_outline(box, "cuda", "13.9.1");
  box.write("cuda/include/cccl/cuda/from_toolkit", "");
  box.write("host.cc", "#include <cuda/from_toolkit>\n");
  box.env["CUDACXX"] = box.dir() / "cuda/bin/nvcc";
  box.write("cukiln.toml", "[toolkit]\npatches = ['cccl-include']\n");
  EXPECT_EQ(root_from(box.cukiln({"toolkit", "install", "13.9"})), box.dir() / "cuda");
  EXPECT_EQ(box.cukiln({"exec", "--", "g++", "-fsyntax-only", "host.cc"}).status, 0);
  EXPECT_FALSE(fs::exists(box.dir() / "cuda/include/cuda"));
}

TEST(Quirks, MathFunctionsAgreeWithANewCLibrary) {
  Sandbox box;
  fit_host_compiler(box.env);
  toolkit::mirror_toolkit(toolkit_root(), box.dir() / "cuda");
  const fs::path include = toolkit::target_dir(box.dir() / "cuda") / "include";
  // Stands in for glibc 2.42: its version, and the declarations that it and 2.41 added.
  box.write("libc/features.h",
            "#include_next <features.h>\n#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 42\n");
  std::string math = "#include_next <math.h>\n";
  for (const char* name : {"sinpi", "cospi", "rsqrt"}) {
    math +=
        fmt("extern \"C\" double {0}(double) noexcept(true);\n"
            "extern \"C\" float {0}f(float) noexcept(true);\n",
            name);
  }
  box.write("libc/math.h", math);
  box.write("k.cu", "__global__ void k(double* x) { *x = sinpi(*x) + rsqrt(*x); }\n");
  const auto compile = [&](const char* libc) {
    return box.run({"cuda/bin/nvcc", "-isystem", libc, "-c", "k.cu"});
  };
  EXPECT_THAT(compile("libc").err, HasSubstr("exception specification"));
  toolkit::mend_c23_math(include);
  for (const char* libc : {"libc", "none"}) {
    const platform::Outcome outcome = compile(libc);
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
}

TEST(HostCompiler, AnOlderOneIsPickedOrNamed) {
  Sandbox box;
  write_outline(box, "cuda", "12.0.76");
  box.write("cuda/include/crt/host_config.h", "#if __GNUC__ > 12\n");
  box.write_script("bin/gcc", "#!/bin/sh\necho 14.2.0\n");
  box.env["CUDACXX"] = box.dir() / "cuda/bin/nvcc";
  box.env["PATH"] = box.dir() / "bin";
  EXPECT_THAT(box.cukiln({"exec", "--", "gcc"}).err,
              AllOf(HasSubstr("GCC 14 is too new"), HasSubstr("g++-12, or use CUDA 12.8")));
  for (const char* name : {"bin/g++-11", "bin/gcc-11"}) {
    box.write_script(name, "#!/bin/sh\necho 11.4.0\n");
  }
  box.write_script("bin/g++", "#!/bin/sh\necho 14.2.0\n");
  const platform::Outcome kept =
      box.cukiln({"exec", "--", "/bin/sh", "-c", "g++; $NVCC_CCBIN/gcc; $NVCC_CCBIN/g++"});
  EXPECT_EQ(kept.out, "14.2.0\n11.4.0\n14.2.0\n") << "only nvcc's compiles get the older one";
  EXPECT_THAT(kept.err, HasSubstr("nvcc compiles with " + (box.dir() / "bin/g++-11").string()));

  box.write("Makefile", "a.o:\n\tnvcc -ccbin g++ -c a.cu\n");
  const platform::Outcome replaced = box.cukiln({"exec", "--", "g++"});
  EXPECT_EQ(replaced.out, "11.4.0\n");
  EXPECT_THAT(replaced.err, HasSubstr("including host-only code"));
  EXPECT_THAT(box.cukiln({"toolkit", "env"}).out, HasSubstr("export CUDAHOSTCXX="));
  box.env["CUKILN_REPLACE_GCC"] = "0";
  EXPECT_EQ(box.cukiln({"exec", "--", "g++"}).out, "14.2.0\n");
}

TEST(HostCompiler, HostObjectsOfTheDefaultCompilerLinkWithNvccs) {
  for (const std::string& version : {kCuda, std::string("12.0")}) {
    Sandbox box;
    share_toolkits(box, {version});
    box.write("k.cu",
              "#include <iostream>\nint print_host();\nint main() { return print_host(); }\n");
    box.write("host.cc",
              "#include <iostream>\nint print_host() { return !(std::cout << __GNUC__); }\n");
    const platform::Outcome outcome =
        box.cukiln({"exec", "--", "sh", "-ec", "g++ -c host.cc; nvcc k.cu host.o; ./a.out"});
    EXPECT_EQ(outcome.out, std::to_string(toolkit::gcc_major("g++").value())) << outcome;
  }
}

TEST(HostCompiler, ClangIsHeldToItsOwnLimit) {
  Sandbox box;
  write_outline(box, "cuda", "12.0.76");
  box.write("cuda/include/crt/host_config.h",
            read_file(toolkit_root("12.0") / "include/crt/host_config.h"));
  box.write_script("bin/clang++", "#!/bin/sh\necho 17.0.6\n");
  box.env["CUDACXX"] = box.dir() / "cuda/bin/nvcc";
  box.env["PATH"] = box.dir() / "bin";
  EXPECT_THAT(box.cukiln({"exec", "--", "g++"}).err,
              AllOf(HasSubstr("Clang 17 is too new"), HasSubstr("clang++-14, or use CUDA 12.4")));
  box.write_script("bin/clang++-13", "#!/bin/sh\necho 13.0.1\n");
  EXPECT_EQ(box.cukiln({"exec", "--", "g++"}).out, "13.0.1\n") << "it stands in for a missing GCC";

  box.write_script("bin/gcc", "#!/bin/sh\necho 12.2.0\n");
  EXPECT_EQ(box.cukiln({"exec", "--", "clang++"}).out, "17.0.6\n") << "nvcc does not use it";
  box.env["CUDAHOSTCXX"] = "clang++";
  EXPECT_EQ(box.cukiln({"exec", "--", "clang++"}).out, "13.0.1\n");
  box.env["CUDAHOSTCXX"] = box.dir() / "bin/clang++";
  const platform::Outcome chosen = box.cukiln({"exec", "--", "clang++"});
  EXPECT_EQ(chosen.out, "17.0.6\n");
  EXPECT_THAT(chosen.err, HasSubstr("takes Clang 14 or older"));
}

TEST(HostCompiler, AnMsvcToolsetIsPickedOrNamed) {
  const std::vector<platform::Toolset> toolsets = {
      {.version = "14.51.36014"}, {.version = "14.44.35207"}, {.version = "14.29.30133"}};
  const auto pick = [&](const char* cuda, std::size_t count) {
    try {
      return toolkit::choose_toolset({.root = toolkit_root(cuda), .version = cuda},
                                     std::span(toolsets).first(count))
          .version;
    } catch (const Error& error) {
      return describe(error);
    }
  };
  EXPECT_EQ(pick("13.2", 3), "14.51.36014");
  EXPECT_EQ(pick("12.8", 3), "14.44.35207");
  EXPECT_EQ(pick("12.0", 3), "14.29.30133");
  EXPECT_THAT(pick("12.0", 2), AllOf(HasSubstr("MSVC 14.10 to 14.39"), HasSubstr("CUDA 12.4")));
}

TEST(Quirks, OurDriverStubHasEveryFunctionOfNvidias) {
  const Sandbox box;
  const fs::path theirs = toolkit_root() / "lib64/stubs/libcuda.so";
  box.write("ours.so",
            toolkit::driver_stub(toolkit::driver_functions(toolkit_root() / "include"), theirs));
  const auto functions = [&](const fs::path& file) {
    return split(box.run({"nm", "-Dj", "--defined-only", file}).out, '\n');
  };
  Strings wanted = functions(theirs);
  // No header of a minimal toolkit declares these.
  std::erase_if(wanted, [](const std::string& name) {
    return starts_with_any(name, {"cudbg", "cuProfiler", "cuDriverGetGpuCodeIsaVersion"});
  });
  ASSERT_GT(wanted.size(), 500U);
  EXPECT_TRUE(std::ranges::includes(functions("ours.so") | std::ranges::to<std::set>(),
                                    wanted | std::ranges::to<std::set>()));
}

TEST(Conda, ALibraryThatTheChannelLacksComesFromItsWheel) {
  const Sandbox box;
  const fs::path root = root_from(
      box.cukiln({"toolkit", "install", "13.2", "--source", "conda", "--component", "culibos"}));
  EXPECT_TRUE(fs::exists(root / "lib64/libculibos.a"));
}

TEST(Installed, IsFoundBehindAWrapperAndNamedWhenItDoesNotFit) {
  Sandbox box;
  box.write_script("bin/nvcc", fmt("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(nvcc().string())));
  platform::prepend_path(box.env, "PATH", box.dir() / "bin");
  const auto install = [&](Strings more) {
    more.insert_range(more.begin(), Strings{"toolkit", "install", "--source", "installed"});
    return box.cukiln(more);
  };
  EXPECT_EQ(root_from(install({kCuda})), toolkit_root());
  EXPECT_THAT(install({"11.1"}).err, HasSubstr("is CUDA " + kCuda));
  EXPECT_THAT(install({kCuda, "--component", "nvfatbin", "--component", "visual-studio"}).err,
              HasSubstr("lacks nvfatbin"));
}

TEST(Installed, ServesOnlyTheCudnnAndNcclThatItHas) {
  Sandbox box;
  write_outline(box, "cuda", "12.9.86");
  box.write("cuda/include/cudnn.h", "");
  box.write("cuda/include/cudnn_version.h",
            "#define CUDNN_MAJOR 9\r\n#define CUDNN_MINOR 1\r\n#define CUDNN_PATCHLEVEL 2\r\n");
  box.write("cuda/include/nccl.h",
            "#define NCCL_MAJOR 2\n#define NCCL_MINOR 27\n#define NCCL_PATCH 5\n");
  box.env["CUDACXX"] = box.dir() / "cuda/bin/nvcc";
  const std::pair<const char*, bool> cases[] = {{"cudnn", true},
                                                {"cudnn@9.1.2.70", true},
                                                {"cudnn@9.14", false},
                                                {"nccl@2.27.5", true},
                                                {"nccl@2.28", false}};
  for (const auto& [component, serves] : cases) {
    const platform::Outcome outcome = box.cukiln(
        {"toolkit", "install", "12.9.86", "--source", "installed", "--component", component});
    EXPECT_EQ(outcome.ok(), serves) << component << outcome;
  }
}

TEST(Copied, ACommandShowsNoCredentialAndItsLinksAreNotWrittenThrough) {
  Sandbox box;
  write_outline(box, "share", "12.8.93");
  box.write("share/targets/x86_64-linux/include/cuda.h", "");
  box.write("share/targets/x86_64-linux/lib/libcufile.so.0", "");
  box.env["SDK_TOKEN"] = "swordfish";
  box.write("cukiln.toml",
            "[toolkit]\nsource = 'command'\nrun = '''printf https://me:hun; sleep 0.05; "
            "printf 'ter2@host/sdk %s' $SDK_TOKEN; ln -s \"$PWD\"/share/* {cuda_root}'''\n");
  const platform::Outcome outcome = box.cukiln({"toolkit", "install", "12.8"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("https://***@host/sdk ***"));
  EXPECT_FALSE(fs::exists(box.dir() / "share/targets/x86_64-linux/lib/libcufile.so"));
}

TEST(Copied, ACommandRunsOnceAndItsResultIsPinned) {
  Sandbox box;
  write_outline(box, "share/v12.8", "12.8.93");
  box.write("cukiln.toml",
            "[toolkit]\nsource = 'command'\n"
            "run = 'echo >> calls; cp -R share/v{cuda} {cuda_root}'\n");
  const fs::path root = root_from(box.cukiln({"toolkit", "install", "12.8"}));
  EXPECT_TRUE(fs::exists(root / "bin/nvcc"));
  EXPECT_EQ(root_from(box.cukiln({"toolkit", "install", "12.8", "--locked"})), root);
  EXPECT_EQ(box.read("calls"), "\n");

  box.cukiln({"toolkit", "remove", "12.8"});
  box.write("share/v12.8/include/cuda_runtime.h", "changed");
  EXPECT_THAT(box.cukiln({"toolkit", "install", "12.8"}).err, HasSubstr("wrong SHA-256"));
  write_outline(box, "share/v12.9", "12.8.93");
  EXPECT_THAT(box.cukiln({"toolkit", "install", "12.9"}).err, HasSubstr("is CUDA 12.8, not 12.9"));
  EXPECT_THAT(box.cukiln({"toolkit", "install", "13.0"}).err, HasSubstr("exited with 1"));
}

TEST(Copied, AnImageGivesUpItsToolkit) {
  // Stand-ins: they check nothing but the shape of the calls.
  const config::Variables engines = {
      {"podman", R"(case $1 in create) echo id;; cp) /bin/cp -R image/. "$3";; esac)"},
      {"apptainer", R"(/bin/cp -R image/. "${3%:/mnt}")"}};
  for (const auto& [engine, script] : engines) {
    Sandbox box;
    write_outline(box, "image", "12.8.93");
    box.write_script("bin/" + engine, "#!/bin/sh\necho \"$@\" >> calls\n" + script);
    box.write("cukiln.toml", "[toolkit]\nsource = 'container'\nimage = 'localhost/cuda:{cuda}'\n");
    box.env["PATH"] = box.dir() / "bin";
    EXPECT_TRUE(fs::exists(root_from(box.cukiln({"toolkit", "install", "12.8"})) / "bin/nvcc"));
    EXPECT_THAT(box.read("calls"), HasSubstr("localhost/cuda:12.8"));
    EXPECT_THAT(box.read("cukiln.lock"), Not(HasSubstr("localhost")));
    if (engine == "podman") {
      EXPECT_THAT(box.read("calls"), HasSubstr("rm id"));
    } else {
      EXPECT_THAT(box.cukiln({"toolkit", "install", "12.8", "--platform", "linux-aarch64"}).err,
                  HasSubstr("apptainer cannot give"));
    }
  }
}

TEST(Pypi, WheelsOfCuda13MakeAToolkit) {
  Sandbox box;
  fit_host_compiler(box.env);
  box.write("cukiln.toml", "[toolkit]\npatches = ['cccl-qualified-names']\n");
  box.write("k.cu",
            std::string(kAmbiguous) + "#include <cuda.h>\nint main() { return cuInit(0); }");
  const fs::path root = root_from(box.cukiln({"toolkit", "install", "13.3.0", "--source", "pypi"}));
  const platform::Outcome outcome =
      box.run({root / "bin/nvcc", "-cudart", "shared", "k.cu", "-lcuda"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  fs::copy_file(root / "lib64/stubs/libcuda.so", box.dir() / "libcuda.so.1");
  EXPECT_EQ(box.run({"env", "LD_LIBRARY_PATH=.:" + (root / "lib64").string(), "./a.out"}).status,
            34);
  EXPECT_THAT(box.cukiln({"doctor"}).out, HasSubstr("quirk cccl-qualified-names"));
  EXPECT_EQ(box.cukiln({"toolkit", "install", "12.8", "--source", "pypi"}).status, 2);
}

TEST(Tools, ComeFromTheirMakersWheelsWhereThereIsNoMicromamba) {
  Sandbox box;
  share_toolkits(box);
  box.write_script("bin/micromamba", "#!/bin/sh\nexit 1\n");
  fs::remove(box.home() / "toolkits");
  platform::prepend_path(box.env, "PATH", box.dir() / "bin");
  const platform::Outcome outcome =
      box.cukiln({"exec", "--tool", "ninja@1.11.1.4", "--", "sh", "-c", "command -v ninja"});
  EXPECT_THAT(outcome.out, HasSubstr("/ninja-pypi-")) << outcome;
}

TEST(Tools, AnInstalledOneServesIfItsVersionFits) {
  Sandbox box;
  share_toolkits(box);
  box.write_script("bin/ninja", "#!/bin/sh\necho 0.9.1\n");
  platform::prepend_path(box.env, "PATH", box.dir() / "bin");
  const auto version = [&](const char* tool) {
    return box.cukiln({"exec", "--tool", tool, "--", "ninja", "--version"}).out;
  };
  EXPECT_EQ(version("ninja@0.9"), "0.9.1\n");
  EXPECT_THAT(version("ninja@1.13"), ::testing::StartsWith("1.13"));
  EXPECT_EQ(box.cukiln({"exec", "--tool", "other::ninja", "--", "true"}).status, 2);
}

}  // namespace
}  // namespace cukiln::testing
