#include <random>
#include <set>

#include "base/archive.h"
#include "base/json.h"
#include "cuda/compat.h"
#include "cuda/components.h"
#include "cuda/payload.h"
#include "cuda/releases.h"
#include "support/toolkits.h"
#include "toolkit/toolkit.h"

namespace cukiln::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAreArray;
using enum cuda::Verdict::Kind;

class Inspect : public ::testing::Test {
 protected:
  Inspect() {
    fit_host_compiler(box.env);
    box.write("k.cu", "__global__ void k(int* p) { *p = 1; }\nint main() { k<<<1, 1>>>(0); }\n");
  }
  /// Runs nvcc, with `-o output`.
  fs::path make(const std::string& output, const std::string& arguments,
                const std::string& version = kCuda) const {
    Strings argv = {nvcc(version), "-o", output};
    argv.append_range(split(arguments, ' '));
    const platform::Outcome outcome = box.run(argv);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return box.dir() / output;
  }
  Strings images(const fs::path& file) const {
    Strings found;
    for (const Json& image :
         parse_json(box.cukiln({"inspect", file, "--json"}).out, "")["images"]) {
      found.push_back(image["kind"].get<std::string>() + " " + image["arch"].get<std::string>());
    }
    return found;
  }
  static cuda::Verdict::Kind on_h100(const fs::path& file) {
    return cuda::judge(cuda::read_fatbins(file), {{90}, cuda::Driver{580}}).kind;
  }

  Sandbox box;
};

TEST_F(Inspect, ListsImagesAndKernelsOfEveryKind) {
  struct Case {
    const char* version;
    const char* arguments;
    Strings images;
  };
  const Case cases[] = {
      {"12.0", "-fatbin -arch=compute_80 -code=sm_80 -Xfatbin=-compress-all", {"cubin sm_80"}},
      {"12.0", "-cubin -arch=sm_90a", {"cubin sm_90a"}},
      {"12.8", "-fatbin -arch=compute_90", {"ptx sm_90"}},
      {"12.8", "-dc -gencode=arch=compute_90,code=[sm_90,lto_90]", {"cubin sm_90", "lto sm_90"}},
      {"13.2", "-fatbin -arch=sm_90a", {"cubin sm_90a", "ptx sm_90a", "ptx sm_90"}},
      {"13.2",
       "-fatbin -gencode=arch=compute_100f,code=sm_100f -compress-mode=size",
       {"cubin sm_100f"}},
      {"13.2", "-cubin -arch=sm_120", {"cubin sm_120"}},
      {"13.2", "-cubin -arch=sm_90a", {"cubin sm_90a"}},
  };
  for (const Case& c : cases) {
    const fs::path file = make("out", fmt("k.cu {}", c.arguments), c.version);
    EXPECT_THAT(images(file), UnorderedElementsAreArray(c.images)) << c.arguments;
    EXPECT_THAT(cuda::kernel_names(file), ElementsAre("_Z1kPi")) << c.arguments;
    const auto fatbins = cuda::read_fatbins(file);
    const cuda::Machine of_cuda_11{{fatbins.at(0).images.at(0).arch.number}, cuda::Driver{520}};
    EXPECT_EQ(cuda::judge(fatbins, of_cuda_11).kind, kFails) << c.arguments;
  }
}

// In the shape of libcublasLt_static.a, which is too large to fetch here.
TEST_F(Inspect, AStaticCublasLtMayHoldCodeForOtherGpusAndNothingElseMay) {
  box.write("first.cu",
            "const char* name = \"CUBLASLT_LOG_LEVEL\";\n"
            "namespace cublasLt { __global__ void first() {} }\n");
  box.write("other.cu", "__global__ void ampere_sgemm() {}\n");
  box.write("last.cu", "namespace cask_cublas { __global__ void last() {} }\n");
  make("first.o", "-c first.cu -arch=sm_90");
  make("other.o", "-c other.cu -gencode=arch=compute_80,code=sm_80");
  make("last.o", "-c last.cu -gencode=arch=compute_80,code=sm_80");
  const auto linked = [&](const char* order) {
    EXPECT_EQ(box.run({"sh", "-c", fmt("ld -r -o all.o {}", order)}).status, 0);
    return on_h100(box.dir() / "all.o");
  };
  EXPECT_EQ(linked("first.o other.o last.o"), kMachineCode);
  EXPECT_EQ(linked("other.o first.o last.o"), kFails);
  EXPECT_EQ(linked("first.o last.o other.o"), kFails);
}

// In the shape of libcusparse_static.a and libcusolver_static.a.
TEST_F(Inspect, OtherStaticLibrariesExcuseOnlyTheirOwnKernels) {
  make("mine.o", "-c k.cu -gencode=arch=compute_80,code=sm_80");
  const std::pair<const char*, const char*> libraries[] = {
      {"CUSPARSE",
       "namespace cusparse { template <class> __global__ void getrf_schur() {} }\n"
       "using cusparse::getrf_schur;"},
      {"CUSOLVERDN", "template <class> __global__ void getrf_schur() {}"}};
  for (const auto& [library, kernel] : libraries) {
    box.write("part.cu", fmt("{}\nconst char* NAME(TYPE) {{ getrf_schur<TYPE><<<1, 1>>>();"
                             "return \"{}_LOG_LEVEL\"; }}\n",
                             kernel, library));
    make("fits.o", "-c part.cu -DTYPE=int -arch=sm_90");
    make("other.o", "-c part.cu -DTYPE=long -gencode=arch=compute_80,code=sm_80");
    for (const auto& [order, verdict] :
         {std::pair{"fits.o other.o", kMachineCode}, {"fits.o mine.o other.o", kFails}}) {
      ASSERT_EQ(box.run({"sh", "-c", fmt("ld -r -o all.o {}", order)}).status, 0);
      EXPECT_EQ(on_h100(box.dir() / "all.o"), verdict) << library << ": " << order;
    }
  }
}

TEST_F(Inspect, LooksInsideArchivesWheelsBundlesAndWindowsFiles) {
  make("an_object_with_a_long_name.o", "-c k.cu -arch=sm_80");
  const platform::Outcome packed =
      box.run({"sh", "-ec",
               "ar rc libk.a *.o; ar rcT thin.a *.o; $0 -m zipfile -c k.whl libk.a k.cu; "
               "objcopy -j .nv_fatbin -S -O pei-x86-64 *.o k.dll; objcopy -j .nv_fatbin -S -O "
               "pe-x86-64 *.o k.obj",
               source_dir() / ".dev/env/bin/python"});
  ASSERT_EQ(packed.status, 0) << packed;
  write_tar_zst(box.dir() / "k.tar.zst", {.files = {{"dist/k.whl", box.dir() / "k.whl"}}});
  for (const char* file : {"libk.a", "thin.a", "k.whl", "k.dll", "k.obj", "k.tar.zst"}) {
    EXPECT_THAT(images(file), ElementsAre("cubin sm_80", "ptx sm_80")) << file;
  }
  EXPECT_EQ(cuda::read_fatbins(box.dir() / "k.tar.zst").at(0).member,
            "dist/k.whl/libk.a(an_object_with_a_long_name.o)");
  EXPECT_THAT(images("k.cu"), ElementsAre());

  // Damage gives an error or another answer, never a crash.
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (const char* file : {"libk.a", "k.dll", "k.obj"}) {
    const std::string whole = box.read(file);
    int refused = 0;
    for (int round = 0; round < 300; ++round) {
      std::string bytes = whole.substr(0, round % 4 == 0 ? random() % whole.size() : whole.size());
      for (int i = 0; i < 20 && !bytes.empty(); ++i) {
        bytes[random() % bytes.size()] = static_cast<char>(random());
      }
      box.write("damaged", bytes);
      try {
        cuda::read_fatbins(box.dir() / "damaged");
        cuda::kernel_names(box.dir() / "damaged");
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 0) << file;
  }
}

TEST(Payload, ADamagedSizeIsRefusedBeforeMemoryIsTaken) {
  using enum cuda::Image::Compression;
  for (const auto compression : {kLz4, kZstd}) {
    const cuda::Payload payload{cuda::Image::Kind::kPtx, compression, "short", 4'000'000'000};
    EXPECT_THAT([&] { cuda::kernels_in(payload); },
                ::testing::ThrowsMessage<cuda::Damaged>(HasSubstr("more bytes than it can hold")));
  }
}

TEST_F(Inspect, JudgesEachFatbinThatCanBeLoaded) {
  box.write("other.cu", "__global__ void other(int* p) { *p = 2; }\n");
  make("k.o", "-c k.cu -arch=sm_90");
  make("other.o", "-c other.cu -gencode=arch=compute_80,code=sm_80");
  EXPECT_EQ(on_h100(make("plain", "k.o")), kMachineCode) << "the link adds an empty sm_52 cubin";
  EXPECT_EQ(on_h100(make("mixed", "k.o other.o")), kFails);
  EXPECT_EQ(on_h100(make("rdc", "k.cu -rdc=true -arch=sm_80")), kJit);
  EXPECT_EQ(box.cukiln({"inspect", "plain", "--gpu", "9.0", "--driver", "580.65.06"}).status, 0);
  EXPECT_EQ(box.cukiln({"inspect", "plain", "--gpu", "sm_90", "--driver", "470"}).status, 1);
  EXPECT_EQ(box.cukiln({"inspect", "k.cu", "--gpu", "sm_90"}).status, 1);
  EXPECT_EQ(box.cukiln({"inspect", "plain", "--gpu", "h100"}).status, 2);
  const platform::Outcome mixed = box.cukiln({"inspect", "mixed", "--gpu", "sm_90"});
  EXPECT_EQ(mixed.status, 1);
  EXPECT_THAT(mixed.out, HasSubstr("add sm_90"));

  const std::pair<const char*, bool> names[] = {
      {"libcublas.so", true},          {"libcudnn_ops.so.9", true},
      {"cublasLt64_12.dll", true},     {"libcufft_static_nocallback.a", true},
      {"libcublas_helpers.so", false}, {"cudnn_ext.cpython-312-x86_64-linux-gnu.so", false},
      {"nccl_plugin.dll", false}};
  for (const auto& [name, nvidias] : names) {
    fs::create_hard_link(box.dir() / "mixed", box.dir() / name);
    EXPECT_EQ(on_h100(box.dir() / name), nvidias ? kMachineCode : kFails) << name;
  }

  const config::Config config = config::parse(
      "[build.b]\nkind = 'cmake'\nplatform = 'linux-64'\narchs = 90\n[test.t]\nbuild = 'b'\n"
      "[runner.h100]\ngpu = 90",
      box.dir());
  const plan::Plan plan = plan::make_plan(config);
  fs::copy_file(box.dir() / "mixed", box.dir() / "libcublasLt.so.12");
  const auto check = [&](const toolkit::Paths& files) {
    toolkit::check_built_code(config, plan, plan.jobs[0], [&](const plan::Job&) { return files; });
  };
  check({box.dir() / "plain", box.dir() / "libcublasLt.so.12"});
  EXPECT_THROW(check({box.dir() / "mixed"}), Error);
}

TEST(Compat, FollowsNvidiasRules) {
  struct Case {
    const char* why;
    const char* arch;
    const char* cuda;
    int gpu;
    int driver;
    cuda::Verdict::Kind verdict;
  };
  const Case cases[] = {
      {"a cubin serves higher minors", "80-real", "12.8", 86, 570, kMachineCode},
      {"but not lower ones", "86", "12.8", 80, 570, kFails},
      {"nor another major", "80-real", "12.8", 90, 570, kFails},
      {"PTX serves later GPUs", "80", "12.8", 90, 570, kJit},
      {"if the driver knows its ISA", "80", "12.8", 90, 565, kFails},
      {"12.6 kept the ISA of 12.5", "80", "12.6", 90, 555, kJit},
      {"a cubin needs only its major's driver", "90", "13.2", 90, 580, kMachineCode},
      {"and does need that", "90", "13.0", 90, 575, kFails},
      {"`a` is for one GPU", "90a", "12.8", 100, 570, kFails},
      {"`f` is for a family", "100f", "12.9", 103, 575, kMachineCode},
      {"and no other", "100f", "12.9", 120, 575, kFails},
      {"sm_101 is not of that family", "100f", "12.9", 101, 575, kFails},
      {"a Jetson takes no other GPU's cubin", "80-real", "12.6", 87, 540, kFails},
      {"nor does a newer one", "100-real", "12.8", 101, 570, kFails},
      {"until the driver of CUDA 13.2", "80-real", "13.2", 87, 595, kMachineCode},
      {"but it takes PTX", "80", "12.2", 87, 540, kJit},
      {"and its cubin serves no other GPU", "87-real", "12.8", 89, 570, kFails},
  };
  for (const Case& c : cases) {
    const cuda::Machine machine{{c.gpu}, cuda::Driver{c.driver}};
    EXPECT_EQ(cuda::judge_targets({c.arch}, cuda::Version::parse(c.cuda), machine).kind, c.verdict)
        << c.why;
  }
  const cuda::Fatbin zstd{
      .images = {{.arch = {90}, .compression = cuda::Image::Compression::kZstd}}};
  EXPECT_EQ(cuda::judge(zstd, {{90}, cuda::Driver{535}}).kind, kFails);
}

TEST(Compat, TheDriverLinksPtxAnewButNeverIr) {
  using enum cuda::Image::Kind;
  const auto with_input = [](cuda::Image::Kind kind) {
    const cuda::Fatbin program[] = {
        {.relocatable = true,
         .images = {{.kind = kCubin, .arch = {80}}, {.kind = kind, .arch = {80}}}},
        {.device_linked = true, .images = {{.kind = kCubin, .arch = {80}}}}};
    return cuda::judge(program, {{90}}).kind;
  };
  EXPECT_EQ(with_input(kPtx), kJit);
  EXPECT_EQ(with_input(kLto), kFails);
}

TEST(Components, GdbIsNotNvidias) {
  EXPECT_EQ(cuda::find_component("gdb"), nullptr);
  EXPECT_EQ(cuda::find_component("cuda_gdb")->name, "cuda-gdb");
}

TEST(Releases, AgreeWithEachNvcc) {
  for (const char* version : {"12.0", "12.8", "13.2"}) {
    std::set<std::string> listed;
    const std::string out = platform::output_of({.argv = {nvcc(version), "--list-gpu-code"}});
    for (const std::string_view line : lines(out)) listed.emplace(line);
    for (int number = 30; number < 140; ++number) {
      const cuda::Arch arch{number};
      EXPECT_EQ(cuda::why_cannot_build(*cuda::Version::parse(version), arch).empty(),
                listed.contains(arch.name()))
          << version << " " << arch.name();
    }
  }
}

TEST(Archs, AreSpelledForNvccAndPyTorch) {
  EXPECT_THAT(cuda::gencode_flags({"80-real", "90a-virtual"}),
              ElementsAre("-gencode=arch=compute_80,code=sm_80",
                          "-gencode=arch=compute_90a,code=compute_90a"));
  EXPECT_EQ(cuda::torch_arch_list({"80-real", "100a"}), "8.0;10.0a+PTX");
}

}  // namespace
}  // namespace cukiln::testing
