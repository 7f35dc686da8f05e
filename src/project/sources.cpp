#include "project/sources.h"

#include <algorithm>

#include "base/parallel.h"
#include "platform/build_host.h"
#include "platform/file_status.h"
#include "platform/interrupt.h"
#include "project/file_kinds.h"
#include "project/git.h"
#include "project/source_list.h"
#include "project/workspace.h"

namespace cukiln::project {
namespace {

constexpr auto kLockName = "cukiln.lock";

enum class LineEndings { kKeep, kNormalize };

fs::path get_index_path(const config::Config& config) {
  return Workspace{config.project}.state() / "source-index";
}

/// Assertions and logs pair `__FILE__` with `__LINE__`. Code that locates its data does not.
bool uses_own_path(std::string_view text) {
  constexpr std::size_t kMaxDistance = 160;
  for (const auto& [file_token, line_token] : {std::pair{"__FILE__", "__LINE__"},
                                               {"__builtin_FILE", "__builtin_LINE"},
                                               {".file_name()", ".line()"}}) {
    for (std::size_t at = 0; (at = text.find(file_token, at)) != std::string_view::npos; ++at) {
      const std::size_t start = at - std::min(at, kMaxDistance);
      if (!text.substr(start, at - start + kMaxDistance).contains(line_token)) return true;
    }
  }
  return false;
}

/// Fills in `file`. Returns whether it is text with CRLF line endings.
bool read_content(const fs::path& path, Sources::File& file,
                  LineEndings line_endings = LineEndings::kKeep) {
  platform::throw_if_interrupted();
  Hasher hasher;
  std::string header;
  std::string code;
  const bool is_code = is_code_file(path.native()) && !path.native().ends_with(".rs");
  bool has_crlf = false;
  std::error_code error;
  file.is_link = fs::is_symlink(path, error);
  if (file.is_link) hasher.field(fs::read_symlink(path, error).native());
  if (fs::is_regular_file(path, error)) {
    const bool executable =
        kWindows ? file.tracked.starts_with("100755")
                 : (fs::status(path).permissions() & fs::perms::owner_exec) != fs::perms::none;
    hasher.field(executable ? "x" : "-");
    try {
      read_in_pieces(path, [&](std::string_view chunk) {
        if (header.empty()) header = chunk.substr(0, 512);
        if (is_code) code += chunk;
        has_crlf = has_crlf || (!header.contains('\0') && chunk.contains('\r'));
        hasher.update(line_endings == LineEndings::kNormalize ? replace_all(chunk, "\r", "")
                                                              : chunk);
      });
    } catch (const Error&) {  // No job can read it either.
      hasher.field("unreadable");
    }
  }
  file.digest = hasher.digest().substr(0, 32);
  file.is_native = is_native_binary(header);
  file.uses_own_path = uses_own_path(code);
  file.counts_as = file.tracked.empty() && is_report(header) ? "" : file.digest;
  return has_crlf;
}

/// Returns the files in `names` whose line endings git converted at checkout. They count as they
/// were committed, so that Windows and Linux machines compute the same fingerprint.
std::set<std::string> list_converted_files(const fs::path& project, const Strings& names) {
  Strings argv = {"--literal-pathspecs", "ls-files", "-z", "--eol", "--recurse-submodules"};
  if (names.size() < 50) {
    argv.emplace_back("--");
    argv.append_range(names);
  }
  std::set<std::string> converted;
  // "i/lf    w/crlf  attr/text eol=crlf\tNAME"
  for (const std::string& entry : split(platform::run(make_git_command(project, argv)).out, '\0')) {
    const std::string attributes = entry.substr(0, entry.find('\t'));
    if (attributes.starts_with("i/lf ") && attributes.contains("w/crlf") &&
        (kWindows || attributes.contains("eol=crlf"))) {
      converted.insert(entry.substr(attributes.size() + 1));
    }
  }
  return converted;
}

/// Returns the target of a tracked link into the project. On Windows git writes such a link as a
/// file that contains the target.
std::optional<std::string> read_internal_link(const fs::path& project, const fs::path& path,
                                              const Sources::File& file) {
  if (!file.tracked.starts_with("120000") || (!kWindows && !fs::is_symlink(path))) {
    return std::nullopt;
  }
  std::string target = fs::is_symlink(path) ? fs::read_symlink(path).string() : read_file(path);
  std::error_code error;
  if (!is_within(fs::weakly_canonical(path.parent_path() / target, error), project))
    return std::nullopt;
  return target;
}

void read_contents(const fs::path& project,
                   const std::vector<std::pair<const std::string, Sources::File>*>& files) {
  Strings crlf_names(files.size());
  parallel_for(files.size(), platform::core_count(), [&](std::size_t index) {
    auto& [name, file] = *files[index];
    if (const auto target = read_internal_link(project, project / name, file)) {
      file.counts_as = file.digest = sha256(*target).substr(0, 32);
      file.is_link = !kWindows;
    } else if (read_content(project / name, file) && !file.tracked.empty()) {
      crlf_names[index] = name;
    }
  });
  std::erase(crlf_names, "");
  if (crlf_names.empty()) return;
  const std::set<std::string> converted = list_converted_files(project, crlf_names);
  parallel_for(files.size(), platform::core_count(), [&](std::size_t index) {
    auto& [name, file] = *files[index];
    if (converted.contains(name)) read_content(project / name, file, LineEndings::kNormalize);
  });
}

Strings list_differences(const Sources::Files& before, const Sources::Files& after) {
  const auto get_digest = [](const Sources::Files& files, const std::string& name) {
    const auto found = files.find(name);
    return found == files.end() ? std::string_view() : std::string_view(found->second.counts_as);
  };
  Strings names;
  for (const auto& [name, file] : after) {
    if (get_digest(before, name) != file.counts_as) names.push_back(name);
  }
  for (const auto& [name, file] : before) {
    if (!file.counts_as.empty() && !after.contains(name)) names.push_back(name);
  }
  return names;
}

}  // namespace

// The index has six NUL-terminated fields per file: name, stamp, tracked, digest, counts_as, flags.
Sources::Sources(const config::Config& config) : config_(config) {
  Files known;
  const Strings fields = split(read_if_present(get_index_path(config)).value_or(""), '\0');
  for (std::size_t i = 0; i + 6 <= fields.size(); i += 6) {
    const std::string& flags = fields[i + 5];
    known.emplace_hint(
        known.end(), fields[i],
        File{fields[i + 1], fields[i + 2], fields[i + 3], fields[i + 4], flags.contains('s'),
             flags.contains('n'), flags.contains('l'), flags.contains('p')});
  }
  files_ = scan_files(known);
  if (!known.empty()) changed_ = list_differences(known, files_);
}

void Sources::save() const {
  std::string text;
  for (const auto& [name, file] : files_) {
    const std::string flags = {file.is_link ? 's' : '-', file.is_native ? 'n' : '-',
                               file.is_log ? 'l' : '-', file.uses_own_path ? 'p' : '-'};
    for (const auto* field :
         {&name, &file.stamp, &file.tracked, &file.digest, &file.counts_as, &flags}) {
      (text += *field) += '\0';
    }
  }
  update_file(get_index_path(config_), text);
}

std::string Sources::get_name(const fs::path& file) const {
  const std::string prefix = config_.project.native() + "/";
  return file.native().starts_with(prefix) ? file.native().substr(prefix.size())
                                           : file.lexically_relative(config_.project).string();
}

Sources::Files Sources::scan_files(const Files& known) {
  Files files;
  std::vector<Files::value_type*> unread;
  Listing listing = list_sources(config_);
  submodules_ = std::move(listing.submodules);
  for (const auto& [path, tracked] : listing.files) {
    const platform::FileStatus status = platform::status_of(path);
    std::error_code error;
    if (status.kind == platform::FileStatus::Kind::kMissing && !fs::is_symlink(path, error))
      continue;
    const std::string stamp = std::to_string(status.stamp);
    auto& entry = *files.try_emplace(files.end(), get_name(path), stamp, tracked);
    const auto before = known.find(entry.first);
    // A link's stamp is its target's, and so does not cover the link itself.
    if (status.stamp != 0 && before != known.end() && before->second.stamp == stamp &&
        before->second.tracked == tracked && !before->second.is_link) {
      entry.second = before->second;
    } else {
      unread.push_back(&entry);
    }
    entry.second.change_time = status.changed;
  }
  read_contents(config_.project, unread);
  for (Files::value_type* entry : unread) {
    auto& [name, file] = *entry;
    const auto before = known.find(name);
    if (before == known.end() || before->second.tracked != file.tracked) continue;
    file.is_log = before->second.is_log;
    if (file.is_log || before->second.digest == file.digest)
      file.counts_as = before->second.counts_as;
  }
  for (const fs::path& log : platform::own_output_files()) {
    const auto found = files.find(get_name(log));
    if (found == files.end() || !found->second.tracked.empty()) continue;
    found->second.is_log = true;
    found->second.counts_as.clear();
  }
  return files;
}

Strings Sources::find_changes() {
  Files current = scan_files(files_);
  if (const auto lock = current.find(kLockName);
      lock != current.end() && lock->second.tracked.empty() && !files_.contains(kLockName)) {
    lock->second.counts_as.clear();
  }
  Strings names = list_differences(files_, current);
  files_ = std::move(current);
  return names;
}

Digest Sources::fingerprint() const {
  Hasher hasher;
  hasher.field(config_.digest);
  for (const auto& [name, file] : files_) {
    if (!file.counts_as.empty()) hasher.field(name).field(file.counts_as);
  }
  return hasher.digest();
}

bool Sources::contains(const fs::path& file) const { return files_.contains(get_name(file)); }

bool Sources::counts(const fs::path& file) const {
  const auto found = files_.find(get_name(file));
  return found != files_.end() && !found->second.counts_as.empty();
}

bool Sources::has_any_in(const fs::path& directory) const {
  const std::string prefix = get_name(directory) + "/";
  const auto next = files_.lower_bound(prefix);
  return is_within(config_.project, directory) ||
         (next != files_.end() && next->first.starts_with(prefix));
}

std::string summarize_names(const Strings& names) {
  const std::size_t shown_count = std::min<std::size_t>(names.size(), 5);
  return join(std::span(names).first(shown_count), ", ") +
         (shown_count < names.size() ? fmt(" and {} more", names.size() - shown_count) : "");
}

}  // namespace cukiln::project
