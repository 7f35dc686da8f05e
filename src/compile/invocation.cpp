#include "compile/invocation.h"

#include "compile/words.h"

namespace cukiln::compile {
namespace {

constexpr auto kLocal = store::Store::Reach::kLocal;

std::string pack(const Strings& words) { return join(words, std::string_view("\0", 1)); }

/// The names of what only one of the lists has.
std::string differing(const Strings& now, const Strings& before) {
  Strings names;
  for (const auto& [list, other] : {std::pair(&now, &before), std::pair(&before, &now)}) {
    for (const std::string& word : *list) {
      // The text of an options file is also there word by word.
      if (std::ranges::contains(*other, word) ||
          word.substr(0, word.find('=')).find_first_of(" \n") != kNowhere)
        continue;
      if (std::string name = option_name(word); !std::ranges::contains(names, name))
        names.push_back(std::move(name));
    }
  }
  return join(names, ", ");
}

}  // namespace

Invocation Invocation::of(const Request& request, const Setting& setting) {
  Invocation invocation{.argv = request.argv,
                        .key_words = request.key_words,
                        .folder = fs::current_path(),
                        .search_path = platform::variable("PATH"),
                        .project = platform::variable("CUKILN_PROJECT"),
                        .source = sha256_file(request.source)};
  for (const auto& [name, value] : setting.variables)
    invocation.variables.push_back(name + "=" + value);
  return invocation;
}

Digest Invocation::key_for(const Request& request) {
  return Hasher()
      .field("invocation 1")
      .field(fs::current_path().native())
      .field(request.source)
      .field(request.linked_output.empty() ? request.output : request.linked_output)
      .digest();
}

std::optional<Invocation> Invocation::load(const store::Store& store, const Digest& key) {
  const auto entry = key.empty() ? std::nullopt : store.find(key, kLocal);
  if (!entry) return std::nullopt;
  return Invocation{.argv = split(entry->text("argv"), '\0'),
                    .key_words = split(entry->text("words"), '\0'),
                    .variables = split(entry->text("variables"), '\0'),
                    .folder = entry->text("folder"),
                    .search_path = entry->text("path"),
                    .project = entry->text("project"),
                    .source = entry->text("source")};
}

void Invocation::save(const store::Store& store, const Digest& key) const {
  store::EntryWriter entry;
  entry.add_plain("argv", pack(argv))
      .add_plain("words", pack(key_words))
      .add_plain("variables", pack(variables));
  entry.add_plain("folder", folder)
      .add_plain("path", search_path)
      .add_plain("project", project)
      .add_plain("source", source);
  store.put(key, entry, kLocal);
}

std::string Invocation::difference_from(const Invocation& before,
                                        const std::string& source_path) const {
  if (argv.front() != before.argv.front()) return "the compiler changed";
  if (variables != before.variables)
    return "variables changed: " + differing(variables, before.variables);
  if (key_words != before.key_words) {
    const std::string flags = differing(key_words, before.key_words);
    return flags.empty() ? "flags changed order" : "flags changed: " + flags;
  }
  return source != before.source ? source_path + " changed" : "";
}

}  // namespace cukiln::compile
