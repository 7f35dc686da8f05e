// The entry's parts "0", "1", … are entries themselves, newest first, so that only those that are
// tried get decompressed.
#include "compile/results.h"

#include <algorithm>

#include "compile/manifest.h"
#include "compile/steps.h"

namespace cukiln::compile {
namespace {

using Reach = store::Store::Reach;
constexpr std::size_t kMostResults = 8;

void add_renaming(store::EntryWriter& entry, const SymbolRenaming& renaming) {
  if (renaming.offsets.empty()) return;
  Strings offsets;
  for (const std::size_t offset : renaming.offsets) offsets.push_back(std::to_string(offset));
  entry.add("id offsets", join(offsets, " "));
  if (renaming.salt) entry.add_plain("id salt", *renaming.salt);
}

SymbolRenaming read_renaming(const store::Entry& entry) {
  SymbolRenaming renaming;
  for (const std::string& offset : split(entry.text("id offsets"), ' '))
    renaming.offsets.push_back(std::stoull(offset));
  if (entry.has("id salt")) renaming.salt = entry.text("id salt");
  return renaming;
}

}  // namespace

std::optional<Found> Results::search(const store::Entry& list, bool from_remote) {
  Strings fresh;
  for (std::size_t i = 0; list.has(std::to_string(i)); ++i) {
    if (std::string bytes = list.text(std::to_string(i)); !std::ranges::contains(others_, bytes))
      fresh.push_back(std::move(bytes));
  }
  const std::size_t first = others_.size();
  std::ranges::move(fresh, std::back_inserter(others_));

  for (std::size_t i = first; i < others_.size(); ++i) {
    const auto entry = store::Entry::parse(key_, others_[i]);
    if (!entry) continue;
    Result result{.manifest = entry->text("manifest"), .output = entry->text("output")};
    const Check check = check_manifest(result.manifest, setting_, store_);
    auto output = check.broken.empty() ? find_output(result.output) : std::nullopt;
    if (!output) {
      if (mismatch_.empty())
        mismatch_ = check.broken.empty() ? "its output is no longer stored" : check.broken;
      continue;
    }
    result.messages = read_messages(*entry, setting_.roots);
    result.dependencies = setting_.roots.decode(entry->text("dependencies"));
    result.module_dependencies = setting_.roots.decode(entry->text("module dependencies"));
    result.module_id = entry->text("module id");
    result.renaming = read_renaming(*entry);
    result.milliseconds = parse_number<std::uint64_t>(entry->text("ms")).value_or(0);
    if (check.restamped || i > 0 || from_remote) {
      others_.erase(others_.begin() + static_cast<std::ptrdiff_t>(i));
      add(result, Reach::kLocal);
    }
    from_remote |= output->from_remote;
    return Found{
        .result = std::move(result), .output = std::move(*output), .from_remote = from_remote};
  }
  return std::nullopt;
}

std::optional<Found> Results::find() {
  if (const auto local = store_.find(key_, Reach::kLocal)) {
    if (auto found = search(*local, false)) return found;
  }
  if (!store_.remote()) return std::nullopt;
  // The newest output is usually the one wanted, so asking for it now saves a round trip.
  if (guess_ahead_)
    newest_output_ =
        std::async(std::launch::async, [this] { return store_.download(newest_output_name()); });
  const auto remote = store_.fetch(key_);
  return remote ? search(*remote, true) : std::nullopt;
}

Digest Results::newest_output_name() const { return Hasher().field("newest").field(key_).digest(); }

std::optional<store::Entry> Results::find_output(const Digest& key) {
  auto output = newest_output_.valid() ? store_.adopt(key, newest_output_.get()) : std::nullopt;
  return output ? std::move(output) : store_.find(key);
}

void Results::add(const Result& result, Reach reach) {
  store::EntryWriter entry;
  add_messages(entry, result.messages, setting_.roots);
  add_renaming(entry, result.renaming);
  entry.add("manifest", result.manifest)
      .add("output", result.output)
      .add("dependencies", setting_.roots.encode(result.dependencies))
      .add_plain("module dependencies", setting_.roots.encode(result.module_dependencies))
      .add("module id", result.module_id)
      .add("ms", std::to_string(result.milliseconds));
  store::EntryWriter list;
  list.add_plain("0", std::move(entry).finish(key_));
  for (std::size_t i = 1; i < kMostResults && i <= others_.size(); ++i)
    list.add_plain(std::to_string(i), others_[i - 1]);
  store_.put(key_, list, reach);
  if (reach == Reach::kShared && guess_ahead_) store_.share(result.output, newest_output_name());
}

Digest store_output(const store::Store& store, const fs::path& file) {
  Digest key = Hasher().field("output").field(sha256_file(file)).digest();
  store.put(key, store::EntryWriter().add_file("output", file));
  return key;
}

}  // namespace cukiln::compile
