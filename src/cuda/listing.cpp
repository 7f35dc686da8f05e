#include "cuda/listing.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/columns.h"
#include "base/json.h"

namespace cukiln::cuda {
namespace {

std::string_view verdict_name(const Verdict& verdict) {
  constexpr std::string_view kNames[] = {"machine code", "jit", "fails"};
  return verdict.unused ? "unused" : kNames[static_cast<int>(verdict.kind)];
}

Json verdict_json(const Verdict& verdict) {
  return {{"verdict", verdict_name(verdict)}, {"reason", verdict.reason}, {"cure", verdict.cure}};
}

std::string isa_text(const Image& image) {
  return fmt("{}.{}", image.ptx_isa / 10, image.ptx_isa % 10);
}

std::string archs_of(const Fatbin& fatbin, Image::Kind kind) {
  std::set<Arch> archs;
  std::string isa;
  for (const Image& image : fatbin.images) {
    if (image.kind != kind) continue;
    archs.insert(image.arch);
    if (kind == Image::Kind::kPtx) isa = fmt(" (ISA {})", isa_text(image));
  }
  Strings names;
  for (const Arch arch : archs) names.push_back(arch.name());
  return names.empty() ? "-" : join(names, " ") + isa;
}

/// None if there is no machine.
std::vector<Verdict> verdicts_of(std::span<const Fatbin> fatbins,
                                 const std::optional<Machine>& machine) {
  return machine ? judge_each(fatbins, *machine) : std::vector<Verdict>{};
}

Strings row_of(const Fatbin& fatbin, std::string_view verdict) {
  using enum Image::Kind;
  Strings row = {archs_of(fatbin, kCubin), archs_of(fatbin, kPtx), archs_of(fatbin, kLto),
                 std::string(verdict)};
  const std::string note = fatbin.empty ? "(empty)" : fatbin.relocatable ? "(relocatable)" : "";
  row.emplace_back(trim(fatbin.member + " " + note));
  return row;
}

}  // namespace

// Written as text, one image a line: a library such as cuBLAS has thousands.
std::string listing_json(std::span<const Fatbin> fatbins, const std::optional<Machine>& machine) {
  constexpr std::string_view kCompressions[] = {"none", "lz4", "zstd"};
  const auto line = [](const Json& json) {
    return "\n    " + json.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  const std::vector<Verdict> verdicts = verdicts_of(fatbins, machine);
  Strings images;
  Strings groups;
  for (const Fatbin& fatbin : fatbins) {
    for (const Image& image : fatbin.images) {
      images.push_back(fmt(
          "\n    {{\"kind\": \"{}\", \"arch\": \"{}\", \"fatbin\": {}, \"size\": {}, "
          "\"compression\": \"{}\"{}}}",
          kind_name(image.kind), image.arch.name(), groups.size(), image.size,
          kCompressions[static_cast<int>(image.compression)],
          image.kind == Image::Kind::kPtx ? fmt(", \"ptx_isa\": \"{}\"", isa_text(image)) : ""));
    }
    Json group = machine ? verdict_json(verdicts[groups.size()]) : Json::object();
    group["member"] = fatbin.member;
    group["relocatable"] = fatbin.relocatable;
    group["empty"] = fatbin.empty;
    groups.push_back(line(group));
  }
  const std::string whole =
      machine ? ",\n  \"result\":" + line(verdict_json(judge(fatbins, *machine))) : "";
  return fmt("{{\n  \"images\": [{}\n  ],\n  \"fatbins\": [{}\n  ]{}\n}}\n", join(images, ","),
             join(groups, ","), whole);
}

std::string listing_text(std::span<const Fatbin> fatbins, const std::optional<Machine>& machine) {
  if (fatbins.empty()) return "no GPU code\n";
  std::map<Strings, std::size_t> counts;
  std::size_t images = 0;
  const std::vector<Verdict> verdicts = verdicts_of(fatbins, machine);
  for (std::size_t i = 0; i < fatbins.size(); ++i) {
    ++counts[row_of(fatbins[i], machine ? verdict_name(verdicts[i]) : "")];
    images += fatbins[i].images.size();
  }
  std::vector<Strings> rows = {{"FATBINS", "CUBIN", "PTX", "LTO"}};
  if (machine) rows[0].push_back("ON " + machine->gpu.name());
  for (const auto& [row, count] : counts) {
    rows.push_back({std::to_string(count)});
    rows.back().append_range(row | std::views::filter([](auto& cell) { return !cell.empty(); }));
  }
  std::string text = fmt("{}\n{} in {}\n", columns(rows), count_of(images, "image"),
                         count_of(fatbins.size(), "fatbin"));
  if (!machine) return text;
  constexpr std::string_view kOutcomes[] = {"runs as machine code", "will be JIT-compiled",
                                            "will fail"};
  const Verdict verdict = judge(fatbins, *machine);
  text += fmt("on {}{} it {}: {}\n", machine->gpu.name(),
              machine->driver ? fmt(" with driver {}", machine->driver->branch) : "",
              kOutcomes[static_cast<int>(verdict.kind)], verdict.reason);
  return verdict.cure.empty() ? text : text + fmt("hint: {}\n", verdict.cure);
}

}  // namespace cukiln::cuda
