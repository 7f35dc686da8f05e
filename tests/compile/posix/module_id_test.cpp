// Objects that plain nvcc keeps apart stay apart, and are still reused. differential_test.cpp has
// the seeded version.
#include "compile/twin.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

const std::string kPlugin = R"(extern "C" int printf(const char*, ...);
namespace {
struct Plugin {
  Plugin() {
    static int instance_count;
    printf("%d:%d ", VALUE, ++instance_count);
  }
};
}
static Plugin plugin;
)";
const std::string kAnonymousKernel = "namespace { __global__ void fill(int* p) { *p = 1; } }\n";

class ModuleIds : public ::testing::Test, public Twin {
 protected:
  ModuleIds() : Twin(nvcc()) {
    env["NVCC_APPEND_FLAGS"] = "-std=c++14";
    write("main.cpp", "int main() {}\n");
  }

  /// Makes a repository with `source` as its k.cu, and compiles there from now on.
  void enter_repository(const std::string& name, const std::string& source) {
    write(name + "/k.cu", source);
    folder = dir() / name;
    fs::create_directory(folder / ".git");
  }

  /// Compiles k.cu to k.o, moves that to the next of `objects_`, and returns the verdict.
  std::string add_object(const std::string& flags) {
    std::string verdict = cached("k.cu -o k.o -arch=sm_80 " + flags);
    objects_.push_back(dir() / fmt("{}.o", objects_.size()));
    fs::rename(folder / "k.o", objects_.back());
    return verdict;
  }

  std::string link_and_run(Strings command = {nvcc(), "-arch=sm_80"}) const {
    command.insert(command.end(), {"main.cpp", "-o", "program"});
    command.append_range(objects_);
    const platform::Outcome linked = run(command);
    EXPECT_TRUE(linked.ok()) << linked;
    return linked.ok() ? run({dir() / "program"}).out : "";
  }

  Strings objects_;
};

TEST_F(ModuleIds, HitsOfOneStoredObjectAreNotMerged) {
  for (const std::string mode : {"-c", "-dc"}) {
    SCOPED_TRACE(mode);
    objects_.clear();
    enter_repository("first", kPlugin);
    EXPECT_EQ(add_object(mode + " -DVALUE=1"), "miss");
    EXPECT_EQ(add_object(mode + " -DVALUE=1"), "hit") << reason();
    enter_repository("second", kPlugin);
    EXPECT_EQ(add_object(mode + " -DVALUE=1"), "hit") << reason();
    EXPECT_EQ(link_and_run(), "1:1 1:1 1:1 ");
  }
}

TEST_F(ModuleIds, CompileTimeHashesOfAnonymousTypesDiffer) {
  const std::string source = R"(extern "C" int printf(const char*, ...);
constexpr unsigned hash_text(const char* text) { return *text ? *text + 31 * hash_text(text + 1) : 0; }
template <class T> constexpr unsigned hash_type() { return hash_text(__PRETTY_FUNCTION__); }
namespace { struct Component {}; }
constexpr unsigned kHash = hash_type<Component>();
static int printed = printf("%u ", kHash);
)";
  for (const char* name : {"first", "second"}) {
    enter_repository(name, source);
    add_object("-c -O2");
  }
  const Strings hashes = split(link_and_run(), ' ');
  ASSERT_EQ(hashes.size(), 3U);
  EXPECT_NE(hashes[0], hashes[1]);
}

TEST_F(ModuleIds, SharedLibrariesWithTheSameGlobalNameAreNotMerged) {
  for (const std::string name : {"first", "second"}) {
    enter_repository(name, kAnchor + kPlugin);
    EXPECT_EQ(add_object("-c -Xcompiler -fPIC -DVALUE=1"), name == "first" ? "miss" : "hit");
    const std::string library = dir() / (name + ".so");
    ASSERT_TRUE(run({nvcc(), "-shared", objects_.back(), "-o", library}).ok());
    objects_.back() = library;
  }
  EXPECT_EQ(link_and_run({"g++", "-Wl,--no-as-needed"}), "1:1 1:1 ");
}

TEST_F(ModuleIds, AHeaderUnderTheToolkitPrefixIsNotMerged) {
  write_script("prefix/bin/nvcc", fmt("#!/bin/sh\nexec {} \"$@\"\n", shell_quote(nvcc().native())));
  write("prefix/include/plugin.h", kPlugin);
  write("k.cu", "#include <plugin.h>\nint NAME() { return 0; }\n");
  for (const std::string value : {"1", "2"}) {
    objects_.push_back(value + ".o");
    EXPECT_TRUE(cukiln({dir() / "prefix/bin/nvcc", "-c", "k.cu", "-o", objects_.back(), "-isystem",
                        dir() / "prefix/include", "-DNAME=get_" + value, "-DVALUE=" + value})
                    .ok());
    EXPECT_THAT(reason(), HasSubstr("not compiled before"));
  }
  EXPECT_EQ(link_and_run(), "1:1 2:1 ");
}

TEST_F(ModuleIds, RelocatableDeviceCodeIsReusedUnderAnotherId) {
  const std::string source = kAnchor + kAnonymousKernel;
  for (const std::string arch : {"sm_80", "sm_120"}) {
    const std::string arguments = "-dc k.cu --no-compress -arch=" + arch;
    enter_repository("first", source);
    EXPECT_EQ(cached(arguments), "miss");
    EXPECT_EQ(cached(arguments), "hit");
    enter_repository("second", source);
    EXPECT_EQ(cached(arguments), "device reused");
    // Even the module id is nvcc's, in host and device code.
    const auto get_fatbin = [&](const std::string& object) {
      run({"objcopy", "-O", "binary", "-j", "__nv_relfatbin", object, "fatbin"});
      return read("fatbin");
    };
    ASSERT_TRUE(platform::run({.argv = {nvcc(), "-dc", "k.cu", "--no-compress", "-arch=" + arch,
                                        "-o", "plain.o"},
                               .env = env,
                               .dir = folder})
                    .ok());
    EXPECT_THAT(get_fatbin("second/k.o"), HasSubstr("_4_k_cu_"));
    EXPECT_TRUE(get_fatbin("second/k.o") == get_fatbin("second/plain.o")) << arch;
  }
}

TEST_F(ModuleIds, ObjectsThatCannotBeRenamedGetANewIdEachTime) {
  struct Case {
    std::string flags;
    std::string link_flag;
    std::string second_verdict;
  };
  const Case cases[] = {{"-dc", "-O0", "device reused"},
                        {"-dc -lineinfo", "-O0", "miss"},
                        {"-dc -dlto", "-dlto", "miss"},
                        {"-c -Xcompiler -flto", "-Xcompiler=-flto", "device reused"},
                        // nvcc runs this host compile itself.
                        {"-c -Xcompiler -fno-profile-arcs", "-O0", "miss"}};
  enter_repository("first", kPlugin + kAnonymousKernel);
  for (const auto& [flags, link_flag, second_verdict] : cases) {
    SCOPED_TRACE(flags);
    objects_.clear();
    add_object(flags + " -DVALUE=1");
    EXPECT_EQ(add_object(flags + " -DVALUE=1"), second_verdict) << reason();
    // Under host LTO, two objects define the assembler label of nvcc's fatbin unless partitioned.
    if (flags.ends_with("-flto")) {
      EXPECT_NE(run({"gcc-nm-12", "-j", objects_[0]}).out,
                run({"gcc-nm-12", "-j", objects_[1]}).out);
    } else {
      EXPECT_EQ(link_and_run({nvcc(), "-arch=sm_80", link_flag}), "1:1 1:1 ");
    }
  }
}

TEST_F(ModuleIds, AHeaderEditKeepsTheDeviceCodeOfAnAnonymousKernel) {
  for (const std::string mode : {"-c", "-dc"}) {
    enter_repository("first", "#include \"api.h\"\n" + kAnonymousKernel);
    write("first/api.h", "struct Host { int a; };\n");
    EXPECT_EQ(add_object(mode), "miss");
    edit("first/api.h", "int a;", "int a;\nint b;");
    EXPECT_EQ(add_object(mode), "device reused") << mode;
  }
}

TEST_F(ModuleIds, JobsShareResultsBetweenTheirCopiesOfTheSources) {
  const auto compile_job = [&](const std::string& checkout, const std::string& job) {
    const fs::path copy = dir() / checkout / ".cukiln/sources" / job;
    const fs::path build = dir() / checkout / ".cukiln/build" / job;
    for (const fs::path& root : {dir() / checkout, copy}) {
      write(root / "src/k.cu", kAnchor + "#include <generated.h>\n" + kAnonymousKernel);
      fs::create_directory(root / ".git");
    }
    write(build / "include/generated.h", "int get_version();\n");
    folder = build / "src";
    fs::create_directory(folder);
    env["CUKILN_PROJECT"] = copy;
    return cached(fmt("-c {}/src/k.cu -I{}/include -arch=sm_80", copy.string(), build.string()));
  };
  EXPECT_EQ(compile_job("first", "job-a"), "miss");
  EXPECT_EQ(compile_job("first", "job-b"), "hit") << reason();
  EXPECT_EQ(compile_job("second", "job-c"), "hit") << reason();
  const std::string original = dir() / "second/src/k.cu";
  EXPECT_THAT(cukiln({"cache", "explain", original}).out, HasSubstr(original));
}

}  // namespace
}  // namespace cukiln::testing
