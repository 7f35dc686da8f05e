// Makes seeded random edits and flag changes to a small CUDA project, and compares every compile
// with plain nvcc's. Most edits are meant to tempt the early cutoff. A second test links several
// objects of one source name, and compares the program's symbols and output.
//
// CUKILN_DIFFERENTIAL_CASES and CUKILN_DIFFERENTIAL_SEED give a longer or another run.
#include <iostream>
#include <random>
#include <regex>

#include "compile/twin.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

// «a¦b¦c» is a choice. Each edit picks another alternative of one choice, or adds or moves lines.
const std::map<std::string, std::string> kProject = {
    {"include/api.h", R"(#pragma once
«¦// The public interface.
¦/* Two
   lines. */
»enum class Op { kAdd, «¦kNew, »kScale, kCount };
struct Tensor {
  float* data;
  «int¦long¦unsigned» size;
  «¦int rank;»
};
«¦int tensor_rank(const Tensor& tensor);¦inline int tensor_bytes(const Tensor& t) { return 4 * t.size; }»
extern "C" {
int tensor_fill(struct Tensor* tensor, float value«¦, int count¦,
                size_t first, size_t last»);
«¦int tensor_copy(struct Tensor* to, struct Tensor* from);¦void tensor_init(void);¦const int tensor_count();»
«¦__attribute__((visibility("default"))) long tensor_size(struct Tensor* tensor,
    bool padded);¦void tensor_free(struct Pool* pool);¦float twice(double x);¦static int tensor_hidden();»
}
#define BLOCK «128¦256¦64 »
#define VERSION «1¦2¦3»
«¦#pragma pack(push, 2)
struct Packed { char a; int b; };
#pragma pack(pop)»
«¦¦¦#pragma nv_diag_suppress 177»
«¦inline const char* help() { return R"x(usage:
# 7 "not a marker"

end)x"; }»
)"},
    {"include/math.cuh", R"(#pragma once
#include "api.h"
«¦¦inline int host_log(int x) { int n = 0; while (x >>= 1) ++n; return n; }»
struct «¦alignas(16) »Pair {
  float a, b;
  __device__ float sum() const { return «a + b¦b + a¦a - b»; }
  «¦float host_sum() const { return a + b; }»
};
__constant__ float kWeights[3] = {«1.f¦2.f», 0.5f, 0.25f};
«__device__¦static __device__¦__managed__» int counter«¦ = 7»;
template <class T>
«__forceinline__¦__noinline__   ¦inline         » __device__ T warp_sum(T value) {
#pragma unroll«¦ 1¦ 2»
  for (int offset = 16; offset > 0; offset /= 2) {
    value += __shfl_down_sync(0xffffffff, value, offset);
  }
  return value;
}
inline __device__ unsigned lane() {
  unsigned id;
  asm «volatile¦        »("mov.u32 %0, %%«laneid¦warpid»;" : "=r"(id));
  return id;
}
«¦¦¦[[deprecated("old")]] »inline __host__ __device__ float twice(float x) { return «2 * x¦x + x¦3 * x»; }
«¦¦¦inline __device__ int unused_helper(int x) { return x + 1; }»
#if __CUDA_ARCH__ >= 900
#define FACTOR «1.5f¦2.5f»
#else
#define FACTOR «1.5f¦3.5f»
#endif
)"},
    {"k.cu", kAnchor + R"(#include <assert.h>
#include "math.cuh"
«namespace {¦namespace detail {¦namespace {»
template <class T, int N>
__global__ void «                       ¦__launch_bounds__(128) ¦__launch_bounds__(64,2)» reduce(const T* «__restrict__¦            » in, T* out) {
  «__shared__¦__shared__ volatile» T partial[«32¦64»];
  «¦¦¦int unused;»
  T sum = warp_sum(in[threadIdx.x + N]);
  if (lane() == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();
  «¦¦assert(out != nullptr);»
  out[blockIdx.x] = partial[«0¦1»] * kWeights[N % 3];
}
}
namespace detail {}
using namespace detail;
«static ¦¦extern "C" »__global__ void apply(Tensor t, Op op, const Pair* pair) {
  «¦¦static __shared__ int seen; seen = t.size;»
  float local[4] = {t.data[0], t.data[1], t.data[2], t.data[3]};
  const auto scale = [&](float x) { return x * FACTOR + local[t.size & 3] / x; };
  «¦¦¦t.data[5] = __LINE__;¦¦¦¦t.data[6] = __builtin_LINE();¦t.data[7] = sizeof(__FILE__);¦t.data[8] = sizeof(__PRETTY_FUNCTION__);»
  t.data[threadIdx.x] = op == Op::«kScale¦kAdd  » ? scale(twice(pair->sum())) : «sqrtf¦__expf¦rsqrtf»(t.data[9]);
  atomicAdd(&counter, «1¦2»);
}
template <class F>
__global__ void each(F f) { f(threadIdx.x); }
int launch(Tensor t, const Pair* pair«¦, int unused_parameter») {
  reduce<«float¦float¦double», «1¦2»><<<1, BLOCK>>>(nullptr, nullptr);
  «¦reduce<int, 0><<<2, BLOCK>>>(nullptr, nullptr);»
  apply<<<«1¦4», BLOCK>>>(t, Op::kAdd, pair);
  «¦¦each<<<1, 1>>>([=] __device__(int i) { t.data[i] = 1; });¦each<<<1, 1>>>([=] __host__ __device__(int i) { t.data[i] = 2; });»
  return VERSION«¦ + sizeof(&tensor_fill)¦ + __LINE__¦ + (t.size < sizeof t)»;
}
«¦¦¦¦¦¦¦¦¦¦¦int broken = ;»
)"},
    {"flags",
     R"(«-c¦-ptx¦-c¦-ptx¦-ptx¦-c¦-dc¦-fatbin» k.cu -o k.o -Iinclude --extended-lambda --no-compress
«-arch=sm_80¦-arch=sm_80¦-arch=sm_90¦-arch=sm_90¦-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]»
«-std=c++14¦-std=c++14¦-std=c++17»
«¦-O2¦-O3 -DNDEBUG» «¦¦--use_fast_math¦-fmad=false¦-prec-div=false¦-ftz=true¦-Xcicc -O1»
«¦¦¦-g¦-lineinfo» «¦-Xptxas -v¦-maxrregcount=32¦-Xcompiler -Wall,-Wextra¦-restrict» «¦-MD¦-MMD -MP»)"},
};

class Project {
 public:
  explicit Project(unsigned seed) : random_(seed) {
    for (const auto& [file, text] : kProject) {
      for (const std::string& piece : cut(text, "«")) {
        const Strings parts = cut(piece, "»");
        if (parts.size() == 2) pieces_.push_back({.file = file, .choices = cut(parts[0], "¦")});
        // Plain text is a choice of one, cut at lines so that others can come between.
        for (const std::string& line : cut(replace_all(parts.back(), ";\n", ";\n\1"), "\1")) {
          pieces_.push_back({.file = file, .choices = {line}});
        }
      }
    }
  }

  /// Flags are few among the choices, so a long run also picks them all anew now and then.
  void shuffle_flags() {
    for (Piece& piece : pieces_) {
      if (piece.file == "flags") piece.chosen = below(piece.choices.size());
    }
  }

  void edit() {
    Piece& piece = pieces_[below(pieces_.size())];
    if (piece.choices.size() > 1) {
      piece.chosen = (piece.chosen + 1 + below(piece.choices.size() - 1)) % piece.choices.size();
    } else if (piece.file != "flags" && piece.choices[0].ends_with(";\n") && below(2) == 0) {
      piece.after = Strings{
          "", "\n", "// A comment.\n", std::string(20, '\n'), "  ", "#line 700\n"}[below(6)];
    } else {
      edit();
    }
  }

  /// Takes back what stops the project from compiling.
  void mend() {
    for (Piece& piece : pieces_) {
      if (piece.choices[piece.chosen].contains("broken")) piece.chosen = 0;
    }
  }

  [[nodiscard]] std::string text_of(const std::string& file) const {
    std::string text;
    for (const Piece& piece : pieces_) {
      if (piece.file == file) text += piece.choices[piece.chosen] + piece.after;
    }
    return text;
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }

 private:
  struct Piece {
    std::string file;
    Strings choices;
    std::size_t chosen = 0;
    std::string after;
  };
  static Strings cut(const std::string& text, std::string_view mark) {
    return text.empty() ? Strings{""} : split(replace_all(text, mark, "\2"), '\2');
  }

  std::mt19937 random_;
  std::vector<Piece> pieces_;
};

class Differential : public ::testing::TestWithParam<std::string> {};

unsigned get_seed() {
  return parse_number<unsigned>(platform::variable("CUKILN_DIFFERENTIAL_SEED")).value_or(1);
}

int get_case_count() {
  return parse_number<int>(platform::variable("CUKILN_DIFFERENTIAL_CASES")).value_or(12);
}

TEST_P(Differential, MatchesPlainNvcc) {
  const unsigned seed = get_seed();
  const int cases = get_case_count();
  Twin twin(nvcc(GetParam()));
  Project project(seed * 1000 + std::stoi(replace_all(GetParam(), ".", "")));
  std::map<std::string, int> verdicts;
  for (int number = 0; number < cases && !HasFailure(); ++number) {
    SCOPED_TRACE(fmt("seed {}, case {}", seed, number));
    if (number % 40 == 39) project.shuffle_flags();
    for (const auto& [file, text] : kProject) twin.write(file, project.text_of(file));
    // One PTX file cannot hold two architectures.
    const std::string flags = project.text_of("flags");
    const std::string verdict =
        twin.compile(flags.contains("-gencode") ? replace_all(flags, "-ptx ", "-c ") : flags);
    ++verdicts[verdict];
    EXPECT_EQ(verdict == "uncached", project.text_of("k.cu").contains("broken"))
        << twin.reason() << twin.last;
    project.mend();
    for (std::size_t edits = 1 + project.below(4) / 3; edits > 0; --edits) project.edit();
  }
  for (const auto& [verdict, count] : verdicts) std::cout << count << " " << verdict << "\n";
  EXPECT_GT(verdicts["device reused"], 0);
}

// Objects that share a module id would share `Plugin`, its type name and its counter.
const std::string kPluginSource = R"(#include <typeinfo>
extern "C" int printf(const char*, ...);
void register_type(const std::type_info& type);
namespace {
struct Plugin {
  Plugin() {
    static int instance_count;
    printf("value %d, instance %d\n", VALUE, ++instance_count);
    register_type(typeid(*this));
  }
  virtual ~Plugin() {}
};
#ifdef WITH_KERNEL
__device__ int device_value = VALUE;
__global__ void read_value(int* output) { *output = device_value; }
#endif
}
static Plugin plugin;
#ifdef GLOBAL_NAME
int GLOBAL_NAME() { return VALUE; }
#endif
)";

const std::string kPluginHost = R"(#include <cstdio>
#include <typeinfo>
void register_type(const std::type_info& type) {
  static const std::type_info* previous;
  if (previous) std::printf("same type: %d\n", *previous == type);
  previous = &type;
}
int main() {}
)";

struct PluginObject {
  std::string repository;
  std::string flags;
};

struct LinkedProgram {
  std::string output;
  Strings symbols;         ///< The type and name of each, with module ids masked.
  Strings global_symbols;  ///< Not masked.
};

Strings list_symbols(const Twin& twin, const std::string& option) {
  const platform::Outcome outcome = twin.run({"nm", "--portability", option, "program"});
  Strings symbols;
  for (const std::string_view line : lines(outcome.out))
    symbols.emplace_back(line.substr(0, line.find(' ') + 2));
  std::ranges::sort(symbols);
  return symbols;
}

/// Compiles every object to the same output path, renames it, and links them all.
LinkedProgram link_plugins(const Twin& twin, const Strings& compiler,
                           const std::vector<PluginObject>& objects) {
  Strings link_command{compiler.back(), "-arch=sm_80", "-o", "program", "main.o"};
  for (const PluginObject& object : objects) {
    Strings command = compiler;
    command.append_range(split("k.cu -o k.o -arch=sm_80 -std=c++14 " + object.flags, ' '));
    const fs::path directory = twin.dir() / object.repository;
    const auto compiled = platform::run({.argv = command, .env = twin.env, .dir = directory});
    EXPECT_TRUE(compiled.ok()) << compiled;
    link_command.push_back(fmt("{}.o", link_command.size()));
    fs::rename(directory / "k.o", twin.dir() / link_command.back());
  }
  fs::remove(twin.dir() / "program");
  const platform::Outcome linked = twin.run(link_command);
  EXPECT_TRUE(linked.ok()) << linked;
  if (!linked.ok()) return {};

  LinkedProgram program{.output = twin.run({twin.dir() / "program"}).out,
                        .symbols = list_symbols(twin, "--defined-only"),
                        .global_symbols = list_symbols(twin, "--extern-only")};
  const std::regex module_id("_[0-9a-f]{8}_4_k_cu_[0-9a-f]{8}(_[0-9]+)?");
  for (std::string& symbol : program.symbols) {
    if (!symbol.contains("_4_k_cu_") && !symbol.contains("tmpxft_")) continue;
    symbol = without_chance(std::regex_replace(symbol, module_id, "ID"));
    // The lengths in a mangled name depend on the id's, and temporary names are numbered.
    std::erase_if(symbol, [](char c) { return c >= '0' && c <= '9'; });
  }
  std::ranges::sort(program.symbols);
  return program;
}

TEST_P(Differential, LinksAsPlainNvcc) {
  constexpr int kObjectCount = 3;
  Twin twin(nvcc(GetParam()));
  std::mt19937 random(get_seed() * 1000 + std::stoi(replace_all(GetParam(), ".", "")));
  const auto choose = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  for (const std::string repository : {"first", "second"}) {
    twin.write(repository + "/k.cu", kPluginSource);
    fs::create_directory(twin.dir() / repository / ".git");
  }
  twin.write("main.cpp", kPluginHost);
  ASSERT_TRUE(twin.run({"g++", "-c", "main.cpp"}).ok());

  for (int number = 0; number < get_case_count() / 6 && !HasFailure(); ++number) {
    const bool has_global_names = number % 2 == 1;
    const std::string common_flags =
        choose({"-c", "-dc"}) + choose({"", " -DWITH_KERNEL", " -DWITH_KERNEL"}) +
        choose({"", "", " -g", " -lineinfo", " -Xcompiler=-fPIC", " -Xcompiler=-fno-profile-arcs"});
    std::vector<PluginObject> objects;
    std::string description = fmt("seed {}, case {}", get_seed(), number);
    for (int index = 0; index < kObjectCount; ++index) {
      const PluginObject& object = objects.emplace_back(
          choose({"first", "second"}),
          common_flags + choose({" -DVALUE=1", " -DVALUE=2"}) +
              (has_global_names ? fmt(" -DGLOBAL_NAME=get_value_{}", index) : ""));
      description += fmt("; {}: {}", object.repository, object.flags);
    }
    SCOPED_TRACE(description);
    const std::string compiler = nvcc(GetParam());
    const LinkedProgram expected = link_plugins(twin, {compiler}, objects);
    const LinkedProgram actual = link_plugins(twin, {executable(), compiler}, objects);
    EXPECT_THAT(expected.output, HasSubstr("same type: 0"));
    EXPECT_EQ(actual.output, expected.output);
    EXPECT_THAT(actual.symbols, ::testing::ContainerEq(expected.symbols));
    // nvcc's ids are then deterministic, and the linker must see the very same.
    if (has_global_names) {
      EXPECT_THAT(actual.global_symbols, ::testing::ContainerEq(expected.global_symbols));
    }
  }
  EXPECT_THAT(twin.cukiln({"cache", "explain", "--last", "1000"}).out, Not(HasSubstr("uncached")));
}

INSTANTIATE_TEST_SUITE_P(Cuda, Differential, ::testing::Values("12.0", "12.8", "13.2"),
                         [](const auto& info) { return replace_all(info.param, ".", "_"); });

}  // namespace
}  // namespace cukiln::testing
