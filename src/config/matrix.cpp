#include "config/matrix.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "cuda/releases.h"

namespace cukiln::config {
namespace {

/// Built-in axes, what else a selector may name, and placeholders that an axis would hide.
const Strings kReserved = {"cuda",   "platform", "python", "archs", "mode",
                           "runner", "job",      "kind",   "junit", "cuda_root"};

std::string checked_cuda(const Value& value) {
  const std::string word = lowercase(trim(value.text));
  if (word == "false" || word == kNoCuda) return std::string(kNoCuda);
  if (word == "installed") return "";
  if (const auto version = cuda::parse_cuda_version(word)) return version->text();
  reject(value.place, fmt("`{}` is not a CUDA version", value.text),
         R"(write a version such as "12.8" or "13.0.2", and several as a list)");
}

std::string checked_python(const Value& value) {
  std::string word = lowercase(trim(value.text));
  const bool free_threaded = word.ends_with('t');
  const auto version = cuda::Version::parse(word.substr(0, word.size() - (free_threaded ? 1 : 0)));
  if (!version || version->major() != 3 || version->parts.size() < 2) {
    reject(value.place, fmt("`{}` is not a Python version", value.text),
           R"(write a version such as "3.12", or "3.14t" for the free-threaded build)");
  }
  return word;
}

std::string checked_arch(const Value& value) {
  std::string word = lowercase(value.text);
  if (word == "all" || word == "all-major") return word;
  if (const auto target = cuda::Target::parse(word)) return target->text();
  reject(value.place, fmt("`{}` is not a GPU architecture", value.text),
         R"(write it as for CMake: "90", "90a", "80-real" or "90-virtual")",
         word == "native" ? "the machine that builds need not have the GPU that tests" : "");
}

Values read_axis(Table& table, const std::string& axis, Table::Help help, bool selects = false) {
  Values found;
  std::set<std::string> seen;
  const auto add = [&](Value value) {
    const std::string system = replace_all(lowercase(value.text), "windows", "win");
    const bool whole_system =
        selects && axis == "platform" && (system == "linux" || system == "win");
    value.text = whole_system ? system : checked_axis_value(axis, value);
    if (seen.insert(value.text).second) found.push_back(std::move(value));
  };
  for (const Value& value : table.values(axis, help)) {
    if (axis != "archs") {
      add(value);
      continue;
    }
    // CMake's and PyTorch's lists, pasted whole.
    const Strings words = split(replace_all(replace_all(value.text, ";", " "), ",", " "), ' ');
    for (const std::string& word : words) {
      if (!word.empty()) add({word, value.place});
    }
  }
  if (axis == "archs" && found.size() > 1 &&
      cuda::parse_targets(texts_of(found)).size() != found.size()) {
    table.fail(axis, "`all` and `all-major` cannot be mixed with other archs", "keep one or other");
  }
  return found;
}

std::optional<Selectors> read_if_given(Table& table, Table::Key key, Table::Help help) {
  Selectors selectors = read_selectors(table, key, help);
  if (table.type(key) == Table::Type::kMissing) return std::nullopt;
  return selectors;
}

void read_own_axes(Table& table, Matrix& matrix) {
  Table own = table.table("axes", "Further axes, each a placeholder: { type = [\"Debug\"] }");
  for (const std::string& name : own.keys()) {
    const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
    if (name.empty() || !std::ranges::all_of(name, plain) ||
        std::ranges::contains(kReserved, name)) {
      own.fail(name, fmt("`{}` cannot be the name of an axis", name),
               "use letters, digits, `_` and `-`, and none of: " + join(kReserved, ", "));
    }
    matrix.axes[name] = read_axis(own, name, "");
  }
}

}  // namespace

Table::Offer offer_of_axis(const std::string& axis) {
  if (axis == "platform") return {cuda::platforms(), R"((linux|win|windows)[-_][-_0-9a-z]+)"};
  if (axis == "python") return {{"3.12", "3.13", "3.14", "3.14t"}, R"(3\.[0-9.]+t?)"};
  if (axis == "archs") return {{"75", "80", "86", "89", "90", "100", "120"}, ".*[0-9].*|all.*"};
  Strings versions;
  for (const cuda::Release& release : cuda::releases()) {
    versions.push_back(release.version().text());
  }
  return {versions, "(cuda)?-?v? *[0-9.]+|false|none|installed"};
}

std::string checked_axis_value(const std::string& axis, const Value& value) {
  if (axis == "cuda") return checked_cuda(value);
  if (axis == "python") return checked_python(value);
  if (axis == "archs") return checked_arch(value);
  if (axis == "mode" || axis == "kind") return lowercase(value.text);
  if (axis != "platform") return value.text;
  if (auto platform = cuda::parse_platform(value.text)) return std::move(*platform);
  reject(value.place, fmt("`{}` is not a platform", value.text),
         suggest(value.text, cuda::platforms()));
}

Selectors read_selectors(Table& table, Table::Key key, Table::Help help) {
  Selectors selectors;
  if (table.is_flag(key, help)) {
    if (*table.flag(key, help)) selectors.emplace_back().place = table.place(key);
    return selectors;
  }
  for (Table& row : table.tables(key, help)) {
    Selector& selector = selectors.emplace_back(Selector{.place = row.place()});
    for (const std::string& axis : row.keys()) {
      selector.axes[axis] = read_axis(row, axis, "", key != "include");
      if (selector.axes[axis].empty()) row.fail(axis, fmt("`{}` is empty", axis), "give a value");
    }
  }
  return selectors;
}

Matrix read_matrix(Table& table) {
  Matrix matrix;
  static const Variables built_in = {{"cuda", "CUDA versions, or false for no toolkit"},
                                     {"platform", "Platforms, such as \"linux-64\""},
                                     {"python", "Python versions, such as \"3.14t\""}};
  for (const auto& [axis, help] : built_in) {
    Values values = read_axis(table, axis, help);
    table.offer(axis, offer_of_axis(axis));
    if (table.type(axis) == Table::Type::kMissing) continue;
    if (values.empty() && axis != "python") {
      table.fail(axis, fmt("`{}` is empty", axis), "give a value, or remove the key");
    }
    matrix.axes[axis] = std::move(values);
  }
  read_own_axes(table, matrix);
  matrix.archs = read_axis(table, "archs", "GPU architectures, spelled as for CMake");
  table.offer("archs", offer_of_axis("archs"));
  matrix.include = read_if_given(table, "include", "Further cells, or archs for some cells");
  matrix.exclude = read_if_given(table, "exclude", "Cells to leave out");
  matrix.advisory = read_if_given(table, "advisory", "Cells whose failure does not fail the gate");
  return matrix;
}

}  // namespace cukiln::config
