#include "toolkit/pin.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "config/config.h"

namespace cukiln::toolkit {
namespace {

constexpr int kFormat = 1;
constexpr const char* kRestoreHint = "restore the file, or delete it and run `cukiln toolkit lock`";

/// What a pin holds goes into file names, addresses, command lines and the lock itself.
bool is_plain(std::string_view text) {
  return !text.starts_with('-') && !text.starts_with('/') && !text.contains("..") &&
         std::ranges::all_of(text, [](char c) {
           return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                  std::string_view("-_.+@!/").contains(c);
         });
}

std::string literal(std::string_view text) {
  if (!is_plain(text)) throw Error(fmt("`{}` cannot be part of a package's name", text));
  return fmt("\"{}\"", text);
}

std::string read_word(config::Table& table, std::string_view key, bool required = false) {
  std::string word = table.text(key, "").value_or("");
  const bool digest = key == "sha256";
  if (digest) word = lowercase(word);
  if (!is_plain(word) || (required && word.empty()) ||
      (digest && (word.size() != 64 || word.find_first_not_of("0123456789abcdef") < 64))) {
    table.fail(key, fmt("`{}` is missing or not valid", key), kRestoreHint);
  }
  return word;
}

Pin read_pin(config::Table& table) {
  Pin pin{.spec = {.name = read_word(table, "name", true),
                   .cuda = read_word(table, "cuda"),
                   .platform = read_word(table, "platform", true),
                   .components = table.texts("components", ""),
                   .recipe = read_word(table, "recipe")},
          .source = config::checked_source({read_word(table, "source"), table.place("source")})};
  for (config::Table& row : table.tables("packages", "")) {
    pin.packages.push_back({read_word(row, "name", true), read_word(row, "version", true),
                            read_word(row, "build"), read_word(row, "sha256", true),
                            read_word(row, "path"),
                            static_cast<std::uint64_t>(row.integer("size", "").value_or(0))});
  }
  if (pin.packages.empty()) table.missing("packages", kRestoreHint);
  return pin;
}

}  // namespace

std::string Spec::title() const {
  if (is_toolkit()) return fmt("CUDA {} for {}", cuda, platform);
  return fmt("{} for {}", name, platform);
}

Digest Spec::digest() const {
  Hasher hasher;
  hasher.field(name).field(cuda).field(platform).field(join(components, " ")).field(recipe);
  return hasher.digest();
}

Digest Pin::digest() const {
  Hasher hasher;
  hasher.field(spec.platform);
  for (const Package& package : packages) hasher.field(package.name).field(package.sha256);
  return hasher.digest();
}

std::vector<Pin> parse_pins(std::string text, const std::string& file) {
  config::Table root = config::Table::parse(std::move(text), file);
  if (const auto format = root.integer("format", "").value_or(kFormat); format > kFormat) {
    root.fail("format",
              fmt("{} has format {}, and this cukiln reads up to {}", file, format, kFormat),
              "use a newer cukiln");
  }
  std::vector<Pin> pins;
  for (config::Table& table : root.tables("pin", "")) pins.push_back(read_pin(table));
  root.reject_unknown_keys();
  return pins;
}

std::string format_pins(std::vector<Pin> pins) {
  std::ranges::sort(pins, {}, get_pin_key);
  std::string text = fmt("# Written by cukiln. Commit it.\nformat = {}\n", kFormat);
  for (const Pin& pin : pins) {
    const Spec& spec = pin.spec;
    text += fmt("\n[[pin]]\nname = {}\n", literal(spec.name));
    if (!spec.cuda.empty()) text += fmt("cuda = {}\n", literal(spec.cuda));
    text += fmt("platform = {}\nsource = {}\n", literal(spec.platform), literal(pin.source));
    if (!spec.recipe.empty()) text += fmt("recipe = {}\n", literal(spec.recipe));
    const auto components = spec.components | std::views::transform(literal);
    text += fmt("components = [{}]\npackages = [\n",
                join(components | std::ranges::to<Strings>(), ", "));
    for (const Package& package : pin.packages) {
      text += fmt("  {{ name = {}, version = {}, build = {}, sha256 = {}", literal(package.name),
                  literal(package.version), literal(package.build), literal(package.sha256));
      if (package.size != 0) text += fmt(", size = {}", package.size);
      if (!package.path.empty()) text += fmt(", path = {}", literal(package.path));
      text += " },\n";
    }
    text += "]\n";
  }
  return text;
}

std::string format_memo(const Pin& pin) {
  const std::string text = format_pins({pin});
  return fmt("# {}\n{}", sha256(text), text);
}

std::optional<Pin> parse_memo(std::string_view text, const Spec& spec, const std::string& source) {
  const std::string body(text.substr(text.find('\n') + 1));
  if (!text.starts_with("# " + sha256(body))) return std::nullopt;
  Pin pin = parse_pins(body, "a remembered pin").at(0);
  if (pin.spec != spec || pin.source != source) return std::nullopt;
  return pin;
}

}  // namespace cukiln::toolkit
