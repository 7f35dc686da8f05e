#include "project/input_state.h"

#include <algorithm>
#include <functional>

#include "base/glob.h"
#include "platform/build_host.h"
#include "platform/file_status.h"
#include "platform/system.h"
#include "project/file_kinds.h"
#include "project/git.h"
#include "project/workspace.h"

namespace cukiln::project {
namespace {

/// A link may lead to a data set, whose files are no code anyway.
constexpr std::size_t kMaxCodeEntries = 200'000;

fs::path get_digest_cache_path(const config::Config& config) {
  return Workspace{config.project}.state() / "input-digests";
}

/// Calls `visit` on `path` and on all that is under it, through links. It enters a directory only
/// if `visit` returns true.
void visit_tree(const fs::path& path, std::set<fs::path>& visited_links,
                const std::function<bool(const fs::path&)>& visit) {
  std::error_code error;
  if (path.filename() == ".git" || path.filename() == ".cukiln" || !visit(path) ||
      !fs::is_directory(path, error)) {
    return;
  }
  if (fs::is_symlink(path) && !visited_links.insert(fs::canonical(path, error)).second) return;
  std::set<fs::path> children;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, error))
    children.insert(entry.path());
  for (const fs::path& child : children) visit_tree(child, visited_links, visit);
}

std::string compute_code_state(const fs::path& path) {
  Hasher hasher;
  std::size_t entry_count = 0;
  std::set<fs::path> visited_links;
  visit_tree(path, visited_links, [&](const fs::path& entry) {
    if (is_code_file(entry.native()) || is_library_file(entry.native())) {
      hasher.field(entry.native()).field(platform::change_stamp(entry));
    }
    return ++entry_count < kMaxCodeEntries;
  });
  return hasher.digest();
}

std::string compute_ignored_code_state(const fs::path& project) {
  constexpr std::size_t kMaxEntriesPerDirectory = 2000;
  if (!find_work_tree(project)) return "";
  const std::string listing =
      platform::run(make_git_command(project, {"ls-files", "-z", "--others", "--ignored",
                                               "--exclude-standard", "--directory"}))
          .out;
  std::set<std::string> names;
  for (const std::string& entry : split(listing, '\0')) {
    if (entry.empty() || entry.starts_with('.') || entry.contains("/.")) continue;
    std::size_t entry_count = 0;
    std::set<fs::path> visited_links;
    visit_tree(
        project / entry.substr(0, entry.find_last_not_of('/') + 1), visited_links,
        [&](const fs::path& path) {
          if (path.filename().native().starts_with('.') || ++entry_count > kMaxEntriesPerDirectory)
            return false;
          if (std::error_code error; fs::is_directory(path, error)) {
            return !is_output_directory(path) && !is_environment_directory(path);
          }
          if (is_code_file(path.native()) || path.extension() == ".mk")
            names.insert(path.lexically_relative(project));
          return false;
        });
  }
  return names.empty() ? "" : sha256(join(Strings(names.begin(), names.end()), "\n"));
}

}  // namespace

std::string make_input_key(InputKind kind, const std::string& name) {
  return static_cast<char>(kind) + name;
}

std::string compute_existence_state(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) return "absent";
  if (fs::is_directory(status)) return "directory";
  return (status.permissions() & fs::perms::owner_exec) == fs::perms::none ? "file" : "executable";
}

std::string serialize_inputs(const InputStates& inputs) {
  std::string text;
  for (const auto& [key, state] : inputs) ((text += key) += '\0').append(state) += '\0';
  return text;
}

InputStates parse_inputs(std::string_view text) {
  InputStates inputs;
  const Strings fields = split(text, '\0');
  for (std::size_t i = 0; i + 2 < fields.size(); i += 2) {
    inputs.emplace_hint(inputs.end(), fields[i], fields[i + 1]);
  }
  return inputs;
}

InputReader::~InputReader() try {
  if (has_new_digests_ && fs::exists(Workspace{config_.project}.state())) {
    std::erase_if(*digests_, [](const auto& entry) { return !fs::exists(entry.first); });
    replace_file(get_digest_cache_path(config_), serialize_inputs(*digests_));
  }
} catch (const std::exception&) {
  return;  // The next run reads those files again.
}

std::string InputReader::compute_file_state(const fs::path& file) {
  using enum platform::FileStatus::Kind;
  const platform::FileStatus status = platform::status_of(file);
  if (status.kind != kFile) return status.kind == kMissing ? "absent" : "not a file";
  if (!digests_)
    digests_ = parse_inputs(read_if_present(get_digest_cache_path(config_)).value_or(""));
  const std::string stamp = fmt("{} ", status.stamp);
  std::string& cached = (*digests_)[file];
  if (status.stamp == 0 || !cached.starts_with(stamp)) {
    try {
      const bool executable =
          (fs::status(file).permissions() & fs::perms::owner_exec) != fs::perms::none;
      cached = stamp + sha256_file(file) + (executable ? "x" : "");
    } catch (const Error&) {
      cached = stamp + "unreadable";
    }
    has_new_digests_ = true;
  }
  return cached.substr(stamp.size());
}

std::string InputReader::compute_pattern_state(const std::string& pattern) {
  if (!sources_) sources_ = list_sources(config_);
  const std::vector<fs::path> own_output = platform::own_output_files();
  Hasher hasher;
  std::set<fs::path> visited_links;
  for (const fs::path& match : expand_glob(config_.project, replace_all(pattern, "\\", "/"))) {
    visit_tree(match, visited_links, [&](const fs::path& path) {
      if (std::error_code error; fs::is_directory(path, error)) return true;
      const bool is_own_file = path == config_.project / config::kFileName ||
                               path == config_.project / "cukiln.lock" ||
                               std::ranges::contains(own_output, path);
      // A link among the sources may lead to a file that is not one.
      const bool is_source = sources_->files.contains(path) && !fs::is_symlink(path);
      if (!is_source && !is_own_file && (path == match || !is_temporary_file(path.native()))) {
        hasher.field(path.lexically_relative(config_.project).native())
            .field(compute_file_state(path));
      }
      return false;
    });
  }
  return hasher.digest();
}

const std::string& InputReader::get_state(const std::string& key) {
  if (const auto known = states_.find(key); known != states_.end()) return known->second;
  const std::string name = get_input_name(key);
  const fs::path path = (config_.project / name).lexically_normal();
  std::string state;
  switch (get_input_kind(key)) {
    case InputKind::kFile:
      state = compute_file_state(path);
      break;
    case InputKind::kExistence:
      state = compute_existence_state(path);
      break;
    case InputKind::kCode:
      state = compute_code_state(path);
      break;
    case InputKind::kPattern:
      state = compute_pattern_state(name);
      break;
    case InputKind::kIgnoredCode:
      state = compute_ignored_code_state(config_.project);
      break;
    case InputKind::kVariable:
      if (const std::string value = platform::variable(name.c_str()); !value.empty())
        state = sha256(value);
      break;
  }
  return states_[key] = std::move(state);
}

void InputReader::add_input(InputStates& inputs, InputKind kind, const std::string& name) {
  const std::string key = make_input_key(kind, name);
  inputs.try_emplace(key, get_state(key));
}

std::string InputReader::make_path_key(InputKind kind, const fs::path& path) const {
  const fs::path name = path.lexically_relative(config_.project);
  return make_input_key(kind, (name.empty() ? path : name).generic_string());
}

void InputReader::add_path(InputStates& inputs, InputKind kind, const fs::path& path) {
  const std::string key = make_path_key(kind, path);
  inputs.try_emplace(key, get_state(key));
}

std::optional<std::string> InputReader::find_change(const InputStates& inputs) {
  for (const auto& [key, state] : inputs) {
    if (key.empty() || get_state(key) == state) continue;
    const std::string name = get_input_name(key);
    switch (get_input_kind(key)) {
      case InputKind::kCode:
        return fmt("code in {} changed", name);
      case InputKind::kPattern:
        return fmt("a file of `{}` that git ignores changed", name);
      case InputKind::kIgnoredCode:
        return "a code file that git ignores was added or removed";
      case InputKind::kVariable:
        return fmt("the variable {} changed", name);
      default:
        return name + " changed";
    }
  }
  return std::nullopt;
}

}  // namespace cukiln::project
