#include "compile/manifest.h"

#include <charconv>
#include <utility>

#include "compile/words.h"

namespace cukiln::compile {
namespace {

using enum platform::FileStatus::Kind;

constexpr std::uint64_t kWorthRemembering = 512 << 10;
/// For a folder that is too fresh for a stamp, or changed meanwhile. A later check replaces it.
constexpr std::uint64_t kNoFoldersStamp = 2;
constexpr std::size_t kStampSize = 16;
constexpr std::size_t kDigestSize = 64;

std::string stamp_text(std::uint64_t stamp) { return fmt("{:016x}", stamp); }

/// The folder and the last name, by spelling alone: "a/.." is not shortened, as `a` may be a link.
std::pair<std::string, std::string> split_path(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::size_t slash = path.rfind('/');
  if (slash == kNowhere) return {".", std::string(path)};
  return {std::string(path.substr(0, std::max<std::size_t>(slash, 1))),
          std::string(path.substr(slash + 1))};
}

/// Returns the PATTERN of an I or M line. For each path it has a letter for the kind of file, and
/// the index of the first path that is equal to it in the line's sense.
std::string compute_pattern(char line_kind, const Strings& paths) {
  std::vector<platform::FileStatus> statuses;
  const auto are_equal = [&](std::size_t left, std::size_t right) {
    if (line_kind == 'M') return statuses[left].modified == statuses[right].modified;
    // A stamp covers the device and the inode.
    if (statuses[left].stamp != 0 && statuses[right].stamp != 0)
      return statuses[left].stamp == statuses[right].stamp;
    std::error_code ignored;
    return fs::equivalent(paths[left], paths[right], ignored);
  };
  std::string pattern;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    statuses.push_back(platform::status_of(paths[index]));
    std::size_t first = 0;
    while (first < index && !are_equal(first, index)) ++first;
    pattern += static_cast<char>('a' + std::to_underlying(statuses.back().kind));
    pattern += std::to_string(first);
  }
  return pattern;
}

class Checker {
 public:
  Checker(std::string& manifest, const Setting& setting, const store::Store& store)
      : manifest_(manifest), setting_(setting), store_(store) {}

  Check run() {
    for (const std::string_view line : lines(manifest_)) {
      result_.broken = line.size() < 3 ? "the manifest is damaged" : check(line[0], line.substr(2));
      if (!result_.broken.empty()) break;
    }
    return result_;
  }

 private:
  std::string check(char kind, std::string_view rest) {
    switch (kind) {
      case 'D':
        return enter(rest);
      case 'L':
        return check_spelling(setting_.roots.decode(rest));
      case 'F':
        return check_file(rest);
      case 'A':
        for (const std::string& name : names_hold_ ? Strings{} : split(rest, '/')) {
          if (folder_->status_of(name).kind != kMissing) return path_ + "/" + name + " appeared";
        }
        return "";
      case 'S':
        if (folder_->status_of(std::string(rest)).kind == kFolder) return "";
        return fmt("{}/{} changed", path_, rest);
      case 'I':
      case 'M':
        return check_pattern(kind, rest);
      default:
        return check_pair(kind, rest);
    }
  }

  /// Whether the stamp at the start of `rest` is still right. If not, puts the new one there.
  bool keeps_stamp(std::string_view rest, std::uint64_t now) {
    std::uint64_t then = 0;
    const std::string_view digits = rest.substr(0, kStampSize);
    std::from_chars(digits.data(), digits.data() + digits.size(), then, 16);
    if (now != 0 && now != then) {
      stamp_text(now).copy(&manifest_.at(&digits.front() - manifest_.data()), digits.size());
      return false;
    }
    return now != 0;
  }

  std::string enter(std::string_view rest) {
    path_ = setting_.roots.decode(rest.substr(kStampSize + 1));
    folder_.emplace(path_);
    const platform::FileStatus status = folder_->status_of();
    if (status.kind != kFolder) return path_ + " is gone";
    // A stamp of zero stays: it marks a folder with a dangling link, whose target can appear.
    names_hold_ = !rest.starts_with(stamp_text(0)) && keeps_stamp(rest, status.stamp);
    return "";
  }

  [[nodiscard]] std::string check_spelling(const std::string& other) const {
    std::error_code gone;
    return fs::equivalent(other, path_, gone) ? "" : fmt("{} is no longer {}", other, path_);
  }

  [[nodiscard]] std::string check_pattern(char kind, std::string_view rest) const {
    const std::size_t tab = rest.find('\t');
    const Strings paths = split(setting_.roots.decode(rest.substr(tab + 1)), '\t');
    if (compute_pattern(kind, paths) == rest.substr(0, tab)) return "";
    return fmt("the {} of one of these changed: {}", kind == 'I' ? "target" : "modification time",
               join(paths, ", "));
  }

  std::string check_file(std::string_view rest) {
    const std::string name(rest.substr(kStampSize + kDigestSize + 2));
    const platform::FileStatus status = folder_->status_of(name);
    if (status.kind == kFile && keeps_stamp(rest, status.stamp)) return "";
    const std::string path = path_ + "/" + name;
    if (status.kind != kFile) return path + " is gone";
    if (digest_of(store_, path, status) != rest.substr(kStampSize + 1, kDigestSize))
      return path + " changed";
    result_.restamped |= status.stamp != 0;
    return "";
  }

  [[nodiscard]] std::string check_pair(char kind, std::string_view rest) const {
    const std::string name(rest.substr(0, rest.find('\t')));
    const std::string_view value = rest.substr(name.size() + 1);
    if (kind == 'P') {
      return platform::find_program(name) == setting_.roots.decode(value)
                 ? ""
                 : "PATH leads to another " + name;
    }
    if (kind == 'T') {
      const bool same = std::to_string(platform::status_of(name).modified) == value;
      return same ? "" : name + " has a new time, which line information records";
    }
    const auto fact = setting_.facts.find(name);
    return fact != setting_.facts.end() && sha256(fact->second) == value
               ? ""
               : "the result depends on " + name;
  }

  std::string& manifest_;
  const Setting& setting_;
  const store::Store& store_;
  std::string path_;
  std::optional<platform::Folder> folder_;
  bool names_hold_ = false;
  Check result_;
};

}  // namespace

Digest digest_of(const store::Store& store, const std::string& path,
                 const platform::FileStatus& status) {
  if (status.size < kWorthRemembering || status.stamp == 0) return sha256_file(path);
  const Digest key = sha256(fmt("digest {} {}", status.stamp, status.size));
  if (const auto known = store.find(key, store::Store::Reach::kLocal)) return known->text("digest");
  Digest digest = sha256_file(path);
  if (platform::status_of(path).stamp == status.stamp) {
    store.put(key, store::EntryWriter().add("digest", digest), store::Store::Reach::kLocal);
  }
  return digest;
}

const platform::FileStatus& ManifestWriter::status(const std::string& path) {
  if (const auto known = statuses_.find(path); known != statuses_.end()) return known->second;
  // The folder comes first, so that its stamp is older than all that is learned of its names.
  const std::string folder = split_path(path).first;
  const bool reachable = folder == path || status(folder).kind == kFolder;
  return statuses_[path] = reachable ? platform::status_of(path) : platform::FileStatus{};
}

ManifestWriter::Group& ManifestWriter::group(const std::string& folder) {
  const std::uint64_t stamp = status(folder).stamp;
  return groups_.try_emplace(folder, Group{.stamp = stamp == 0 ? kNoFoldersStamp : stamp})
      .first->second;
}

void ManifestWriter::check_steady(const std::string& path) {
  if (platform::status_of(path).changed >= started_) unsteady_ = path;
}

void ManifestWriter::add_file(const std::string& path, std::optional<std::string_view> content) {
  const platform::FileStatus& before = status(path);
  const Digest digest = content ? sha256(*content) : digest_of(store_, path, before);
  check_steady(path);
  files_by_digest_[digest].push_back(path);
  if (content && content->contains("once")) include_once_digests_.insert(digest);
  has_import_ |= content && content->contains("#import");
  const auto [folder, name] = split_path(path);
  group(folder).lines.insert(fmt("F {} {} {}\n", stamp_text(before.stamp), digest, name));
}

bool ManifestWriter::observe(const std::string& path) {
  if (path.find_first_of("\r\n") != kNowhere) throw Uncacheable("a file's name holds a line break");
  const auto kind = status(path).kind;
  if (path.empty() || !recorded_.insert(path).second) return kind == kFile;
  const auto [folder, name] = split_path(path);
  if (kind == kFile) {
    add_file(path, std::nullopt);
  } else if (kind == kOther) {
    throw Uncacheable(path + " is not an ordinary file");
  } else if (status(folder).kind != kFolder) {
    observe(folder);
  } else if (kind == kMissing) {
    group(folder).absent.insert(name);
    if (std::error_code ignored; fs::is_symlink(path, ignored)) group(folder).stamp = 0;
  } else if (!name.empty()) {
    group(folder).lines.insert("S " + name + "\n");
  }
  return kind == kFile;
}

std::optional<std::string> ManifestWriter::read(const std::string& path) {
  if (status(path).kind != kFile) {
    unsteady_ = path;
    return std::nullopt;
  }
  std::string content = read_file(path);
  if (recorded_.insert(path).second) add_file(path, content);
  return content;
}

void ManifestWriter::observe_program(const std::string& name, const std::string& search_path) {
  const auto found = platform::find_program(name, search_path);
  if (!found) throw Uncacheable(name + " was not found");
  observe(name.contains('/') ? name : found->string());
  if (name.contains('/')) return;
  const std::string own = platform::variable("PATH");
  if (!search_path.ends_with(own)) throw Uncacheable("nvcc is run with another PATH");
  for (const std::string& folder :
       split(search_path.substr(0, search_path.size() - own.size()), platform::kPathSeparator)) {
    if (!folder.empty() && observe(folder + "/" + name) && folder + "/" + name == *found) return;
  }
  other_lines_.insert(fmt("P {}\t{}\n", name, setting_.roots.encode(found->native())));
}

std::string ManifestWriter::format_pattern_line(char kind, const Strings& paths) const {
  for (const std::string& path : paths) {
    if (path.find_first_of("\t\r\n") != kNowhere)
      throw Uncacheable(fmt("the path {} has a tab or a line break", path));
  }
  return fmt("{} {}\t{}\n", kind, compute_pattern(kind, paths),
             setting_.roots.encode(join(paths, "\t")));
}

void ManifestWriter::observe_identities(const Strings& paths) {
  if (!paths.empty()) other_lines_.insert(format_pattern_line('I', paths));
}

/// Under `#pragma once`, gcc takes files with equal contents for one if their times of modification
/// are equal, and clang does if they are links to one file.
std::string ManifestWriter::format_duplicate_headers() const {
  std::map<std::string, std::string> first_spellings;
  for (const Strings& spellings : spellings_by_folder() | std::views::values) {
    for (const std::string& spelling : spellings) first_spellings[spelling] = spellings.front();
  }
  std::string text;
  for (const auto& [digest, files] : files_by_digest_) {
    if (files.size() < 2 || !(has_import_ || include_once_digests_.contains(digest))) continue;
    // The L lines already cover the other spellings of a directory.
    std::set<std::string> distinct;
    for (const std::string& file : files) {
      const auto [directory, name] = split_path(file);
      distinct.insert(first_spellings.at(directory) + "/" + name);
    }
    if (distinct.size() < 2) continue;
    for (const char kind : {'I', 'M'})
      text += format_pattern_line(kind, {distinct.begin(), distinct.end()});
  }
  return text;
}

void ManifestWriter::require_time(const std::string& path, std::uint64_t seconds) {
  check_steady(path);
  other_lines_.insert(fmt("T {}\t{}\n", path, seconds));
}

void ManifestWriter::bind(const FactNames& facts) {
  for (const std::string& fact : facts)
    other_lines_.insert(fmt("V {}\t{}\n", fact, sha256(setting_.facts.at(fact))));
}

/// CCCL's headers are reached by three paths, and a hit would look at each of them three times.
std::map<std::string, Strings> ManifestWriter::spellings_by_folder() const {
  std::map<std::string, Strings> spellings;
  for (const std::string& folder : groups_ | std::views::keys) {
    // Where a relative path leads may differ between checkouts that can share the result.
    std::error_code gone;
    const fs::path real = folder.starts_with('/') ? fs::canonical(folder, gone) : "";
    spellings[real.empty() ? folder : real.native()].push_back(folder);
  }
  for (Strings& each : spellings | std::views::values)
    std::ranges::stable_sort(each, {}, &std::string::size);
  return spellings;
}

std::string ManifestWriter::text() const {
  std::string text;
  for (const std::string& line : other_lines_) text += line;
  for (const Strings& spellings : spellings_by_folder() | std::views::values) {
    Group all = groups_.at(spellings.front());
    for (const std::string& folder : spellings | std::views::drop(1)) {
      const Group& group = groups_.at(folder);
      if (group.stamp != all.stamp) all.stamp = std::min({group.stamp, all.stamp, kNoFoldersStamp});
      all.absent.insert_range(group.absent);
      all.lines.insert_range(group.lines);
      all.lines.insert(fmt("L {}\n", setting_.roots.encode(folder)));
    }
    text += fmt("D {} {}\n", stamp_text(all.stamp), setting_.roots.encode(spellings.front()));
    if (!all.absent.empty()) text += fmt("A {}\n", join(Strings(std::from_range, all.absent), "/"));
    for (const std::string& line : all.lines) text += line;
  }
  return text + format_duplicate_headers();
}

Check check_manifest(std::string& manifest, const Setting& setting, const store::Store& store) {
  return Checker(manifest, setting, store).run();
}

}  // namespace cukiln::compile
