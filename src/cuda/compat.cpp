#include "cuda/compat.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "cuda/releases.h"

namespace cukiln::cuda {
namespace {

constexpr int kFirstDriverWithZstd = 550;
/// That of CUDA 13.2, from which Orin (sm_87) also takes the machine code of sm_80 and sm_86.
constexpr int kFirstUnifiedJetsonDriver = 595;

bool is_jetson(Arch arch) {
  return std::ranges::contains(std::array{53, 62, 72, 87, 101}, arch.number);
}

bool fits(const Image& image, const Machine& machine) {
  const Arch arch = image.arch;
  const Arch gpu = machine.gpu;
  if (arch.number == gpu.number) return true;
  if (arch.suffix == 'a' || arch.number > gpu.number) return false;
  if (arch.suffix == 0 && image.kind != Image::Kind::kCubin) return true;
  // A Jetson shares neither machine code nor a family with the other GPUs of its major.
  if (arch.number / 10 != gpu.number / 10 || is_jetson(arch)) return false;
  return !is_jetson(gpu) ||
         (gpu.number == 87 &&
          (!machine.driver || machine.driver->branch >= kFirstUnifiedJetsonDriver));
}

std::string describe(const Image& image) {
  switch (image.kind) {
    case Image::Kind::kCubin:
      return image.arch.name() + " machine code";
    case Image::Kind::kPtx:
      return fmt("compute_{} PTX", image.arch.text());
    case Image::Kind::kLto:
      break;
  }
  return fmt("lto_{} IR", image.arch.text());
}

std::string add_arch(Arch gpu) {
  const Arch plain{gpu.number};
  std::string cure = fmt("add {} to the build: \"{}\" in `archs`", plain.name(), plain.text());
  if (const auto first = first_release_for(plain); first && first->major() >= 12) {
    cure += fmt(", with CUDA {} or newer", first->text());
  }
  return cure;
}

/// For an image that fits the GPU.
Verdict judge_image(const Image& image, const Machine& machine) {
  using enum Verdict::Kind;
  if (const auto driver = machine.driver) {
    if (image.cuda_major != 0) {
      if (Verdict runtime = judge_runtime({{image.cuda_major}}, *driver); !runtime.runs()) {
        return runtime;
      }
    }
    if (image.compression == Image::Compression::kZstd && driver->branch < kFirstDriverWithZstd) {
      return {kFails, fmt("driver {} cannot unpack zstd-compressed GPU code", driver->branch),
              fmt("build with `--compress-mode=speed`, or use driver {} or newer",
                  kFirstDriverWithZstd)};
    }
    const Release& newest = releases().back();
    const int needed = release_of_ptx(image.ptx_isa).driver + (image.ptx_isa > newest.ptx_isa);
    if (image.kind == Image::Kind::kPtx && image.ptx_isa != 0 && driver->branch < needed) {
      return {
          kFails,
          fmt("only its {} fits {}, and driver {} cannot compile PTX ISA {}.{}", describe(image),
              machine.gpu.name(), driver->branch, image.ptx_isa / 10, image.ptx_isa % 10),
          fmt("{}; or use driver {} or newer", add_arch(machine.gpu), needed)};
    }
  }
  if (image.kind == Image::Kind::kPtx) {
    return {kJit, "the driver compiles its " + describe(image), add_arch(machine.gpu)};
  }
  return {kMachineCode, "it has " + describe(image), ""};
}

/// The objects of a static archive are linked together: "libk.a" for "libk.a(k.o)".
std::string_view linked_unit(std::string_view member) {
  return member.ends_with(')') ? member.substr(0, member.rfind('(')) : member;
}

/// What the fatbins of one program, library or static archive come to together.
struct Unit {
  bool has_device_link = false;
  Verdict::Kind best_selectable = Verdict::Kind::kFails;
  /// When a device link made nothing for the GPU, the driver links its inputs anew.
  std::optional<Verdict> worst_input;

  void add(const Fatbin& fatbin, const Verdict& alone, const Machine& machine) {
    has_device_link = has_device_link || fatbin.device_linked;
    if (alone.unused) return;
    if (fatbin.selected_at_run_time) best_selectable = std::min(best_selectable, alone.kind);
    if (!fatbin.relocatable) return;
    // The driver takes their cubins and PTX, as it does of any other fatbin, and not their IR.
    Verdict input = judge(Fatbin{.images = fatbin.images}, machine);
    if (!worst_input || input.kind > worst_input->kind) worst_input = std::move(input);
  }

  [[nodiscard]] Verdict revise(const Fatbin& fatbin, const Verdict& alone, Arch gpu) const {
    if (fatbin.relocatable && has_device_link) {
      return {.reason = "it is an input of the device link", .unused = true};
    }
    if (fatbin.selected_at_run_time && best_selectable < alone.kind) {
      return {.reason = "the library has other code for this GPU", .unused = true};
    }
    if (alone.runs() || !fatbin.device_linked || !worst_input) return alone;
    if (!worst_input->runs()) return *worst_input;
    return {Verdict::Kind::kJit, "the driver links its relocatable code", add_arch(gpu)};
  }
};

}  // namespace

std::optional<Driver> Driver::parse(std::string_view text) {
  std::string digits = lowercase(trim(text));
  if (digits.starts_with('r')) digits.erase(0, 1);
  const auto version = Version::parse(digits);
  if (!version || version->major() < 300) return std::nullopt;
  return Driver{version->major()};
}

Verdict judge(const Fatbin& fatbin, const Machine& machine) {
  if (fatbin.empty) return {.reason = "it holds no functions or variables", .unused = true};
  std::optional<Verdict> best;
  Arch best_arch;
  Strings present;
  for (const Image& image : fatbin.images) {
    if (!std::ranges::contains(present, describe(image))) present.push_back(describe(image));
    // IR becomes machine code at a device link; the driver does not load it.
    if (image.kind == Image::Kind::kLto && !fatbin.relocatable) continue;
    if (!fits(image, machine)) continue;
    Verdict verdict = judge_image(image, machine);
    if (!best || verdict.kind < best->kind ||
        (verdict.kind == best->kind && image.arch > best_arch)) {
      best = std::move(verdict);
      best_arch = image.arch;
    }
  }
  return best.value_or(
      Verdict{Verdict::Kind::kFails,
              fmt("it has no code for {}, only {}", machine.gpu.name(), join(present, ", ")),
              add_arch(machine.gpu)});
}

std::vector<Verdict> judge_each(std::span<const Fatbin> fatbins, const Machine& machine) {
  std::vector<Verdict> verdicts;
  std::map<std::string_view, Unit> units;
  for (const Fatbin& fatbin : fatbins) {
    verdicts.push_back(judge(fatbin, machine));
    units[linked_unit(fatbin.member)].add(fatbin, verdicts.back(), machine);
  }
  for (auto [fatbin, verdict] : std::views::zip(fatbins, verdicts)) {
    verdict = units[linked_unit(fatbin.member)].revise(fatbin, verdict, machine.gpu);
  }
  return verdicts;
}

Verdict judge(std::span<const Fatbin> fatbins, const Machine& machine) {
  std::optional<Verdict> worst;
  std::vector<Verdict> verdicts = judge_each(fatbins, machine);
  for (auto [fatbin, verdict] : std::views::zip(fatbins, verdicts)) {
    if (verdict.unused || (worst && verdict.kind <= worst->kind)) continue;
    if (!fatbin.member.empty()) verdict.reason = fmt("{}: {}", fatbin.member, verdict.reason);
    worst = std::move(verdict);
  }
  return worst.value_or(Verdict{.reason = "it has no GPU code"});
}

Verdict judge_runtime(const Version& cuda, Driver driver) {
  const int needed = minimum_driver(cuda.major());
  if (driver.branch >= needed || cuda < releases().front().version()) return {};
  return {Verdict::Kind::kFails,
          fmt("code from CUDA {} needs driver {} or newer, not {}", cuda.major(), needed,
              driver.branch),
          fmt("use driver {} or newer, or build with an older CUDA", needed)};
}

Verdict judge_targets(const Strings& archs, const std::optional<Version>& cuda,
                      const Machine& machine) {
  if (cuda && machine.driver) {
    if (Verdict runtime = judge_runtime(*cuda, *machine.driver); !runtime.runs()) return runtime;
  }
  Fatbin planned;
  for (const Target& target : parse_targets(archs)) {
    if (target.cubin) planned.images.push_back({.kind = Image::Kind::kCubin, .arch = target.arch});
    if (target.ptx) {
      planned.images.push_back({.kind = Image::Kind::kPtx,
                                .arch = target.arch,
                                .ptx_isa = cuda ? release_like(*cuda).ptx_isa : 0});
    }
  }
  return planned.images.empty() ? Verdict{} : judge(planned, machine);
}

}  // namespace cukiln::cuda
