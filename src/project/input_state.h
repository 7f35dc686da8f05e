// The inputs of a job that are not sources, and the state of each.
#pragma once
#include <map>
#include <optional>
#include <string>

#include "base/hash.h"
#include "config/config.h"
#include "project/source_list.h"

namespace cukiln::project {

/// The values are stored, as the first character of a key.
enum class InputKind : char {
  kFile = 'f',       ///< The content and the executable bit of a file.
  kExistence = 'e',  ///< Whether a path exists, and is a directory or executable.
  kCode = 'c',       ///< The sizes and change times of the code and libraries at or under a path.
  kPattern = 'p',    ///< The files that a pattern of a test's `files` bundles, other than sources.
  kIgnoredCode = 'i',  ///< The names of the ignored code and .mk files, which may shadow others.
  kVariable = 'v',     ///< An environment variable of this process.
};

/// Key → state. A key is an InputKind and a name. Paths are relative to the project.
using InputStates = std::map<std::string, std::string>;

std::string make_input_key(InputKind kind, const std::string& name);
inline InputKind get_input_kind(const std::string& key) {
  return static_cast<InputKind>(key.at(0));
}
inline std::string get_input_name(const std::string& key) { return key.substr(1); }

/// Returns the state of InputKind::kExistence.
std::string compute_existence_state(const fs::path& path);

/// Each key and state is followed by NUL.
std::string serialize_inputs(const InputStates& inputs);
InputStates parse_inputs(std::string_view text);

/// Computes the current states. Each is computed once, and file digests are kept between runs.
class InputReader {
 public:
  explicit InputReader(const config::Config& config) : config_(config) {}
  InputReader(const InputReader&) = delete;
  InputReader& operator=(const InputReader&) = delete;
  ~InputReader();

  const std::string& get_state(const std::string& key);
  void add_input(InputStates& inputs, InputKind kind, const std::string& name);
  /// Returns the key for an absolute path.
  [[nodiscard]] std::string make_path_key(InputKind kind, const fs::path& path) const;
  /// As add_input, for an absolute path.
  void add_path(InputStates& inputs, InputKind kind, const fs::path& path);
  /// Returns "NAME changed" for the first of `inputs` that has another state now.
  std::optional<std::string> find_change(const InputStates& inputs);

 private:
  std::string compute_file_state(const fs::path& file);
  std::string compute_pattern_state(const std::string& pattern);

  const config::Config& config_;
  InputStates states_;
  std::optional<Listing> sources_;
  std::optional<InputStates> digests_;  ///< Path → the file's stamp, then its digest.
  bool has_new_digests_ = false;
};

}  // namespace cukiln::project
