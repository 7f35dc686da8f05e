// The getters of Table that read values.
#include <algorithm>
#include <cmath>

#include "config/spelling.h"
#include "config/table_state.h"
#include "cuda/releases.h"

namespace cukiln::config {
namespace {

using Form = Declaration::Form;

std::string text_of(const Table::State& table, const Node& at, Table::Key key) {
  if (at.kind == Node::Kind::kList && at.children.size() == 1) {
    return text_of(table, at.children[0], key);
  }
  if (at.kind >= Node::Kind::kList) table.wrong(at, key, "one value");
  return at.text;
}

Values values_of(const Table::State& table, const Node& at, Table::Key key) {
  if (at.kind == Node::Kind::kTable) table.wrong(at, key, "a value or a list of values");
  if (at.kind != Node::Kind::kList) return {{at.text, table.place(at)}};
  Values found;
  for (const Node& item : at.children) {
    found.push_back({text_of(table, item, key), table.place(item)});
  }
  return found;
}

/// The nodes of a value that may be given per platform.
std::map<std::string, const Node*> by_platform(const Table::State& table, const Node& at) {
  if (at.kind != Node::Kind::kTable) return {{"default", &at}};
  std::map<std::string, const Node*> found;
  const Strings allowed = platform_keys();
  for (const Node& choice : at.children) {
    std::string key = cuda::parse_platform(choice.key).value_or(lowercase(choice.key));
    if (key == "windows") key = "win";
    if (!std::ranges::contains(allowed, key)) {
      reject(table.place(choice), fmt("`{}` is not a platform", choice.key), suggest(key, allowed),
             fmt("a table in `{}` gives one value for each platform", at.key));
    }
    if (!found.emplace(key, &choice).second) {
      reject(table.place(choice), fmt("`{}` has two values for {}", at.key, key), "keep one");
    }
  }
  return found;
}

std::string checked_choice(const Value& value, Table::Key key, const Strings& allowed) {
  std::string word = lowercase(trim(value.text));
  if (std::ranges::contains(allowed, word)) return word;
  reject(value.place, fmt("`{}` is not a known value of `{}`", value.text, key),
         suggest(word, allowed));
}

}  // namespace

Strings platform_keys() {
  Strings keys = cuda::platforms();
  keys.append_range(Strings{"linux", "win", "default"});
  return keys;
}

std::optional<std::string> Table::text(Key key, Help help) {
  const Node* node = state_->declare(key, help, Form::kText);
  if (node == nullptr) return std::nullopt;
  return text_of(*state_, *node, key);
}

Strings Table::texts(Key key, Help help) { return texts_of(values(key, help)); }

Values Table::values(Key key, Help help) {
  const Node* node = state_->declare(key, help, Form::kTexts);
  return node == nullptr ? Values{} : values_of(*state_, *node, key);
}

std::optional<bool> Table::flag(Key key, Help help) {
  const Node* node = state_->declare(key, help, Form::kFlag);
  if (node == nullptr) return std::nullopt;
  if (type(key) != Type::kBoolean) state_->wrong(*node, key, "true or false");
  return lowercase(node->text) == "true";
}

std::optional<std::int64_t> Table::integer(Key key, Help help, std::int64_t least,
                                           std::int64_t most) {
  const Node* node = state_->declare(key, help, Form::kInteger);
  state_->declaration(key).least = least;
  state_->declaration(key).most = most;
  if (node == nullptr) return std::nullopt;
  auto value = node->integer ? node->integer : parse_number<std::int64_t>(trim(node->text));
  if (const std::string word = lowercase(trim(node->text)); !value && word.starts_with("0x")) {
    std::int64_t hex = 0;
    const auto [end, error] = std::from_chars(word.data() + 2, word.data() + word.size(), hex, 16);
    if (error == std::errc{} && end == word.data() + word.size()) value = hex;
  }
  if (!value || *value < least || *value > most) {
    state_->wrong(*node, key,
                  most == INT64_MAX ? fmt("a whole number of at least {}", least)
                                    : fmt("a whole number from {} to {}", least, most));
  }
  return value;
}

std::optional<double> Table::number(Key key, Help help) {
  const Node* node = state_->declare(key, help, Form::kNumber);
  if (node == nullptr) return std::nullopt;
  const auto value = parse_number<double>(replace_all(trim(node->text), "_", ""));
  if (!value || !std::isfinite(*value)) state_->wrong(*node, key, "a number");
  return value;
}

std::optional<std::chrono::duration<double>> Table::duration(Key key, Help help) {
  const Node* node = state_->declare(key, help, Form::kDuration);
  if (node == nullptr) return std::nullopt;
  const double seconds = parse_seconds(replace_all(node->text, "_", "")).value_or(0);
  if (!std::isfinite(seconds) || seconds <= 0 || seconds > 365 * 86400) {
    state_->wrong(*node, key, R"(a time such as "90s", "10m" or "1h30m")");
  }
  return std::chrono::duration<double>(seconds);
}

std::optional<std::uint64_t> Table::size(Key key, Help help) {
  const Node* node = state_->declare(key, help, Form::kSize);
  if (node == nullptr) return std::nullopt;
  const auto bytes = parse_size(replace_all(node->text, "_", ""));
  if (!bytes) state_->wrong(*node, key, R"(a size such as "500M" or "20G")");
  return bytes;
}

std::optional<std::string> Table::choice(Key key, Help help, const Strings& allowed) {
  const auto typed = text(key, help);
  offer(key, {allowed});
  if (!typed) return std::nullopt;
  return checked_choice({*typed, place(key)}, key, allowed);
}

Strings Table::choices(Key key, Help help, const Strings& allowed) {
  offer(key, {allowed});
  Strings chosen;
  for (const Value& value : values(key, help)) {
    std::string word = checked_choice(value, key, allowed);
    if (!std::ranges::contains(chosen, word)) chosen.push_back(std::move(word));
  }
  return chosen;
}

Variables Table::variables(Key key, Help help) {
  Table inner = state_->open(state_->declare(key, help, Form::kVariables), key);
  Variables found;
  for (const std::string& name : inner.keys()) found[name] = *inner.text(name, "");
  return found;
}

PerPlatform<std::string> Table::platform_text(Key key, Help help) {
  PerPlatform<std::string> found;
  if (const Node* node = state_->declare(key, help, Form::kPlatformText)) {
    for (const auto& [platform, choice] : by_platform(*state_, *node)) {
      found.choices[platform] = text_of(*state_, *choice, key);
    }
  }
  return found;
}

PerPlatform<Strings> Table::platform_texts(Key key, Help help) {
  PerPlatform<Strings> found;
  if (const Node* node = state_->declare(key, help, Form::kPlatformTexts)) {
    for (const auto& [platform, choice] : by_platform(*state_, *node)) {
      found.choices[platform] = texts_of(values_of(*state_, *choice, key));
    }
  }
  return found;
}

PerPlatform<Variables> Table::platform_variables(Key key, Help help) {
  Table inner = state_->open(state_->declare(key, help, Form::kPlatformVariables), key);
  PerPlatform<Variables> found;
  for (const std::string& name : inner.keys()) {
    if (name.empty() || name.contains('=')) {
      inner.fail(name, fmt("`{}` cannot be a name in `{}`", name, key), "write NAME = \"value\"");
    }
    PerPlatform<std::optional<std::string>> value;
    for (const auto& choice : inner.platform_text(name, "").choices) value.choices.insert(choice);
    for (const std::string& platform : cuda::platforms()) {
      if (const auto text = value.on(platform)) found.choices[platform][name] = *text;
    }
    if (const auto text = value.on("default")) found.choices["default"][name] = *text;
  }
  return found;
}

}  // namespace cukiln::config
