// A table's keys, the tables in it, and its errors.
#include "config/table.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "config/spelling.h"
#include "config/table_state.h"

namespace cukiln::config {
namespace {

using Form = Declaration::Form;

std::string spell(const Node& node) {
  if (node.kind < Node::Kind::kList) return fmt("{}:{}", node.text.size(), node.text);
  Strings parts;
  for (const Node& child : node.children) {
    parts.push_back(fmt("{}:{}={}", child.key.size(), child.key, spell(child)));
  }
  if (node.kind == Node::Kind::kTable) std::ranges::sort(parts);
  return fmt("{{{}}}", join(parts, ","));
}

}  // namespace

Strings texts_of(const Values& values) {
  Strings texts;
  for (const Value& value : values) texts.push_back(value.text);
  return texts;
}

void reject(const std::string& place, std::string message, std::string hint, std::string cause) {
  throw Error({.message = std::move(message),
               .place = place,
               .cause = std::move(cause),
               .hint = std::move(hint),
               .exit = Exit::kUsage});
}

std::string suggest(std::string_view typed, const Strings& known) {
  if (const auto close = nearest(typed, known)) return fmt("did you mean `{}`?", *close);
  if (known.empty()) return "there is none to choose from";
  const auto shown = std::span(known).first(std::min<std::size_t>(known.size(), 50));
  return "use one of: " + join(shown, ", ") + (shown.size() < known.size() ? ", …" : "");
}

Table::State::State(std::shared_ptr<const Node> root, const Node& node, std::string file,
                    std::string name, std::string path)
    : root(std::move(root)),
      node(node),
      file(std::move(file)),
      name(std::move(name)),
      path(std::move(path)) {
  for (const Node& child : node.children) given.emplace(child.key, &child);
}

const Node* Table::State::find(Key key) const {
  const auto found = given.find(key);
  return found == given.end() ? nullptr : found->second;
}

const Node* Table::State::declare(Key key, Help help, Form form) {
  Declaration& entry = declaration(key);
  if (entry.help.empty()) entry.help = help;
  entry.forms.insert(form);
  return find(key);
}

void Table::State::wrong(const Node& at, Key key, std::string_view wanted) const {
  const std::string found = at.kind == Node::Kind::kList    ? "a list"
                            : at.kind == Node::Kind::kTable ? "a table"
                                                            : fmt("`{}`", at.text);
  const std::string& help = known.find(key)->second.help;
  reject(place(at), fmt("`{}` must be {}, not {}", key, wanted, found),
         fmt("give `{}` {}", key, wanted), help.empty() ? "" : fmt("{}: {}", key, help));
}

Table Table::State::open(const Node* at, Key key) {
  if (at != nullptr && at->kind != Node::Kind::kTable) wrong(*at, key, "a table");
  const auto owner = at != nullptr ? root : std::make_shared<const Node>(Node{.line = node.line});
  return Table(declaration(key).tables.emplace_back(
      std::make_shared<State>(owner, at != nullptr ? *at : *owner, file, std::string(key),
                              fmt("{}{}{}", path, path.empty() ? "" : ".", key))));
}

Table Table::parse(std::string text, std::string file) {
  const auto root = std::make_shared<const Node>(parse_document(std::move(text), file));
  return Table(std::make_shared<State>(root, *root, std::move(file), "", ""));
}

const std::string& Table::name() const { return state_->name; }

std::string Table::title() const {
  return state_->path.empty() ? state_->file : fmt("[{}]", state_->path);
}

std::string Table::place(Key key) const {
  const Node* node = state_->find(key);
  return state_->place(node != nullptr ? *node : state_->node);
}

Table::Type Table::type(Key key) const {
  const Node* node = state_->find(key);
  if (node == nullptr) return Type::kMissing;
  if (node->kind == Node::Kind::kTable) return Type::kTable;
  if (node->kind == Node::Kind::kList) return Type::kList;
  const std::string word = lowercase(node->text);
  return word == "true" || word == "false" ? Type::kBoolean : Type::kScalar;
}

Strings Table::keys() const {
  Strings keys;
  for (const Node& child : state_->node.children) keys.push_back(child.key);
  return keys;
}

std::string Table::canonical() const { return spell(state_->node); }

bool Table::is_flag(Key key, Help help) {
  state_->declare(key, help, Form::kFlag);
  return type(key) == Type::kBoolean;
}

bool Table::is_text(Key key, Help help) {
  return state_->declare(key, help, Form::kText) != nullptr && type(key) != Type::kTable;
}

void Table::offer(Key key, Offer offer) { state_->declaration(key).offer = std::move(offer); }

Table Table::table(Key key, Help help) {
  return state_->open(state_->declare(key, help, Form::kTable), key);
}

std::vector<Table> Table::tables(Key key, Help help) {
  const Node* node = state_->declare(key, help, Form::kTables);
  if (node == nullptr) return {};
  if (node->kind != Node::Kind::kList) return {state_->open(node, key)};
  std::vector<Table> found;
  found.reserve(node->children.size());
  for (const Node& item : node->children) found.push_back(state_->open(&item, key));
  return found;
}

std::vector<Table> Table::named_tables(Key key, Help help) {
  const std::string unnamed = fmt("give the table a name, as in [{}.main]", key);
  if (type(key) == Type::kList) fail(key, fmt("[[{}]] is not a named table", key), unnamed);
  Table group = state_->open(state_->declare(key, help, Form::kNamedTables), key);
  std::vector<Table> found;
  for (const std::string& name : group.keys()) {
    if (group.type(name) != Type::kTable) {
      group.fail(name, fmt("`{}` stands in [{}], which has no name", name, key), unnamed);
    }
    const auto plain = [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '_' || c == '.';
    };
    if (name.empty() || name.size() > 64 || name[0] == '.' || name[0] == '-' ||
        !std::ranges::all_of(name, plain)) {
      group.fail(name, fmt("`{}` cannot be the name of a {}", name, key),
                 "use up to 64 letters, digits, `-`, `_` and `.`", "it becomes part of file names");
    }
    found.push_back(group.table(name, ""));
  }
  return found;
}

void Table::fail(Key key, std::string message, std::string hint, std::string cause) const {
  reject(place(key), std::move(message), std::move(hint), std::move(cause));
}

void Table::missing(Key key, std::string hint) const {
  for (const std::string& typed : keys()) {
    if (!state_->known.contains(typed) && nearest(typed, {std::string(key)})) {
      fail(typed, fmt("unknown key `{}` in {}", typed, title()), fmt("did you mean `{}`?", key));
    }
  }
  fail({}, fmt("{} has no `{}`", title(), key), std::move(hint));
}

void Table::require(Key key, std::string hint) {
  state_->declaration(key).required = true;
  if (type(key) == Type::kMissing) missing(key, std::move(hint));
}

void Table::reject_unknown_keys() const {
  for (const Node& child : state_->node.children) {
    if (state_->known.contains(child.key)) continue;
    fail(child.key, fmt("unknown key `{}` in {}", child.key, title()),
         suggest(child.key, state_->known | std::views::keys | std::ranges::to<Strings>()));
  }
  for (const Node& child : state_->node.children) {
    for (const auto& inner : state_->known.at(child.key).tables) Table(inner).reject_unknown_keys();
  }
}

}  // namespace cukiln::config
