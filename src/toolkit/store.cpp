#include "toolkit/store.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/glob.h"
#include "base/json.h"
#include "platform/system.h"
#include "toolkit/seal.h"

namespace cukiln::toolkit {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entry, name, asked, cuda, version, source, platform, components,
                                   quirks, packages)

namespace {

constexpr std::string_view kEntryName = "cukiln-toolkit.json";

fs::path record_path(const Spec& spec, const std::string& source) {
  return store_dir() / ".resolved" / fmt("{}-{}.toml", source, spec.digest().substr(0, 32));
}

}  // namespace

void discard(const fs::path& folder) {
  const Staging staging(folder.filename());
  if (fs::exists(folder)) fs::rename(folder, staging.path());
}

fs::path store_dir() { return fs::weakly_canonical(platform::home() / "toolkits"); }
fs::path package_dir(const Package& package) { return store_dir() / ".packages" / package.sha256; }
fs::path download_path(const Package& package) {
  return store_dir() / ".downloads" / package.sha256;
}

platform::FileLock lock(const std::string& name) {
  return platform::FileLock::acquire(store_dir() / ".locks" / name);
}

Staging::Staging(const std::string& name) : lock_(lock(name)) {
  const fs::path parent = store_dir() / ".staging" / name;
  std::error_code still_in_use;
  fs::remove_all(parent, still_in_use);
  folder_.emplace(parent);
}

void Staging::publish(const fs::path& destination) const {
  fs::create_directories(destination.parent_path());
  if (fs::exists(destination)) fs::rename(destination, folder_->path() / "old");
  fs::rename(path(), destination);
}

void write_entry(const fs::path& folder, const Entry& entry) {
  replace_file(folder / kEntryName, dump_json(entry));
  if (!entry.components.empty() || entry.name == kToolkitName) return seal(folder);
  // Other tools may change themselves, as Python does, but not their programs and libraries.
  seal(folder, [](const fs::directory_entry& file) {
    const std::string name = file.path().filename();
    const std::string parent = file.path().parent_path().filename();
    return name == kEntryName || ((parent == "bin" || (parent == "lib" && name.contains(".so"))) &&
                                  !file.is_symlink() && file.file_size() > 65536);
  });
}

std::optional<Entry> read_entry(const fs::path& root) {
  if (!fs::is_regular_file(root / kEntryName)) return std::nullopt;
  try {
    Entry entry = Json::parse(read_file(root / kEntryName));
    entry.root = root;
    return entry;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::optional<Entry> intact_entry(const fs::path& root) {
  return is_intact(root) ? read_entry(root) : std::nullopt;
}

std::vector<Entry> list_entries() {
  std::vector<Entry> entries;
  std::error_code no_store;
  for (const fs::directory_entry& folder : fs::directory_iterator(store_dir(), no_store)) {
    if (auto entry = read_entry(folder.path())) entries.push_back(std::move(*entry));
  }
  std::ranges::sort(entries, {}, &Entry::root);
  return entries;
}

void remove_entry(const Entry& entry) {
  discard(entry.root);
  // An install holds this lock shared from its first download until its root is there.
  const auto alone = platform::FileLock::try_acquire(store_dir() / ".locks" / "packages");
  if (!alone) return;
  std::set<std::string> used;
  for (const Entry& other : list_entries()) used.insert_range(other.packages);
  std::error_code none;
  for (const fs::path& folder : fs::directory_iterator(store_dir() / ".packages", none) |
                                    std::ranges::to<std::vector<fs::path>>()) {
    if (!used.contains(folder.filename())) discard(folder);
  }
  // Downloads that were given up, and wheels that were fetched only to be pinned.
  for (const fs::path& file : expand_glob(store_dir(), ".downloads/*")) fs::remove(file, none);
}

fs::path folder_of_links(const std::map<std::string, fs::path>& links, const fs::path& project) {
  if (kWindows) return links.begin()->second.parent_path();
  Hasher hasher;
  for (const auto& [name, target] : links) hasher.field(name).field(target.string());
  const auto create_links = [&](const fs::path& parent) {
    fs::path directory = parent / ".links" / hasher.digest().substr(0, 16);
    for (const auto& [name, target] : links) {
      if (fs::is_symlink(directory / name)) continue;
      fs::create_directories(directory);
      const fs::path link = temporary_sibling(directory / name);
      fs::create_symlink(target, link);
      fs::rename(link, directory / name);
    }
    return directory;
  };
  try {
    return create_links(store_dir());
  } catch (const std::exception&) {
    if (project.empty()) throw;
    return create_links(project / ".cukiln");
  }
}

std::optional<Pin> recall_pin(const Spec& spec, const std::string& source) {
  return parse_memo(read_if_present(record_path(spec, source)).value_or(""), spec, source);
}

void remember_pin(const Pin& pin) {
  update_file(record_path(pin.spec, pin.source), format_memo(pin));
}

}  // namespace cukiln::toolkit
