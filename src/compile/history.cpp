#include "compile/history.h"

#include "base/text.h"

namespace cukiln::compile {
namespace {

constexpr std::size_t kMostNames = 1000;

std::map<std::string, Cost> costs_in(const std::optional<store::Entry>& entry) {
  std::map<std::string, Cost> costs;
  for (const std::string& line : split(entry ? entry->text("costs") : "", '\n')) {
    if (const Strings fields = split(line, ' '); fields.size() == 3) {
      costs[fields[0]] = {parse_number<std::uint64_t>(fields[1]).value_or(0),
                          parse_number<std::uint64_t>(fields[2]).value_or(0)};
    }
  }
  return costs;
}

}  // namespace

History::History(const store::Store& store, const std::string& source_name)
    : store_(store),
      key_(Hasher().field("history 1").field(source_name).digest()),
      costs_(costs_in(store.find(key_))) {}

std::optional<Cost> History::cost(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = costs_.find(name);
  return found == costs_.end() ? std::nullopt : std::optional(found->second);
}

void History::note(const std::string& name, Cost cost) {
  const std::scoped_lock lock(mutex_);
  noted_[name] = costs_[name] = cost;
}

void History::save() const {
  const std::scoped_lock lock(mutex_);
  // Another target may have compiled the same source meanwhile.
  std::map<std::string, Cost> all = noted_;
  all.merge(costs_in(store_.find(key_, store::Store::Reach::kLocal)));
  all.insert_range(costs_);
  std::string text;
  for (const auto& [name, cost] : all.size() > kMostNames ? noted_ : all) {
    text += fmt("{} {} {}\n", name, cost.milliseconds, cost.memory);
  }
  store_.put(key_, store::EntryWriter().add("costs", text));
}

}  // namespace cukiln::compile
