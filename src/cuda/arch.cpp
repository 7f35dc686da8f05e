#include "cuda/arch.h"

#include <algorithm>

namespace cukiln::cuda {
namespace {

bool strip_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

}  // namespace

std::optional<Arch> Arch::parse(std::string_view text) {
  std::string digits = lowercase(trim(text));
  for (const std::string_view prefix : {"sm_", "sm-", "sm", "compute_"}) {
    if (digits.starts_with(prefix)) digits.erase(0, prefix.size());
  }
  Arch arch;
  if (strip_suffix(digits, "a")) {
    arch.suffix = 'a';
  } else if (strip_suffix(digits, "f")) {
    arch.suffix = 'f';
  }
  if (digits.size() > 2 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  arch.number = parse_number<int>(digits).value_or(0);
  if (arch.number < 20 || arch.number > 999) return std::nullopt;
  return arch;
}

std::string Arch::text() const {
  return std::to_string(number) + (suffix != 0 ? std::string(1, suffix) : "");
}

std::optional<Target> Target::parse(std::string_view text) {
  std::string name = lowercase(trim(text));
  Target target;
  if (strip_suffix(name, "-real")) {
    target.ptx = false;
  } else if (strip_suffix(name, "-virtual") || name.starts_with("compute_")) {
    target.cubin = false;
  } else {
    strip_suffix(name, "+ptx");
  }
  const auto arch = Arch::parse(name);
  if (!arch) return std::nullopt;
  target.arch = *arch;
  return target;
}

std::string Target::text() const {
  return arch.text() + (!ptx ? "-real" : cubin ? "" : "-virtual");
}

std::vector<Target> parse_targets(const Strings& archs) {
  std::vector<Target> targets;
  for (const std::string& arch : archs) {
    if (const auto target = Target::parse(arch)) targets.push_back(*target);
  }
  return targets;
}

Strings gencode_flags(const Strings& archs) {
  Strings flags;
  for (const std::string& arch : archs) {
    const auto target = Target::parse(arch);
    if (!target) {
      flags.push_back("-arch=" + arch);
      continue;
    }
    const std::string text = target->arch.text();
    if (target->cubin) flags.push_back(fmt("-gencode=arch=compute_{0},code=sm_{0}", text));
    if (target->ptx) flags.push_back(fmt("-gencode=arch=compute_{0},code=compute_{0}", text));
  }
  return flags;
}

std::string torch_arch_list(const Strings& archs) {
  Strings entries;
  for (const Target& target : parse_targets(archs)) {
    std::string entry = target.arch.text();
    entry.insert(std::to_string(target.arch.number).size() - 1, ".");
    entries.push_back(entry + (target.ptx ? "+PTX" : ""));
  }
  return join(entries, ";");
}

}  // namespace cukiln::cuda
