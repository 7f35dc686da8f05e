// The conditions under which a stored result is right: files with a given content, names that are
// absent, programs that PATH leads to, and facts about the setting.
//
// It is text, one condition a line, so two manifests are joined by concatenation:
//   D STAMP PATH          a folder; the next four kinds of line are about it
//   L PATH                another path that leads to it
//   F STAMP DIGEST NAME   a file
//   A NAME/NAME/…         absent names
//   S NAME                a folder where a header was looked for
//   P NAME<tab>PATH       a program on PATH
//   T PATH<tab>SECONDS    a file's time of modification
//   I PATTERN<tab>PATH<tab>…   which of these paths lead to the same file or directory
//   M PATTERN<tab>PATH<tab>…   which of these files have the same time of modification
//   V FACT<tab>VALUE      a fact
// While a STAMP holds, the file is not read, and the folder's names are not looked up.
#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "compile/setting.h"
#include "platform/file_status.h"
#include "store/store.h"

namespace cukiln::compile {

/// The digest of a file. That of a large one, such as a compiler, is remembered by its stamp.
Digest digest_of(const store::Store& store, const std::string& path,
                 const platform::FileStatus& status);

class ManifestWriter {
 public:
  /// Whatever changed at `started` or later may not be what the compiler saw: see `unsteady`.
  ManifestWriter(const Setting& setting, const store::Store& store, platform::FileTime started)
      : setting_(setting), store_(store), started_(started) {}

  /// Records what is at `path` now. True if that is a file.
  bool observe(const std::string& path);
  /// Records a file, and returns the content that was recorded.
  std::optional<std::string> read(const std::string& path);
  /// Records where `search_path`, which ends with this process's PATH, leads for a program.
  void observe_program(const std::string& name, const std::string& search_path);
  /// Records which of `paths` lead to the same directory. A compiler searches each only once.
  void observe_identities(const Strings& paths);
  /// Records nothing, but notes if the file has changed since the start.
  void check_steady(const std::string& path);
  void require_time(const std::string& path, std::uint64_t seconds);
  void bind(const FactNames& facts);

  /// A file that changed during the compile; empty if none did.
  [[nodiscard]] const std::string& unsteady() const { return unsteady_; }
  [[nodiscard]] std::string text() const;

 private:
  struct Group {
    std::uint64_t stamp = 0;
    std::set<std::string> absent;
    std::set<std::string> lines;
  };
  const platform::FileStatus& status(const std::string& path);
  Group& group(const std::string& folder);
  [[nodiscard]] std::map<std::string, Strings> spellings_by_folder() const;
  [[nodiscard]] std::string format_pattern_line(char kind, const Strings& paths) const;
  [[nodiscard]] std::string format_duplicate_headers() const;
  void add_file(const std::string& path, std::optional<std::string_view> content);

  const Setting& setting_;
  const store::Store& store_;
  platform::FileTime started_;
  std::unordered_map<std::string, platform::FileStatus> statuses_;
  std::map<std::string, Group> groups_;
  std::map<Digest, Strings> files_by_digest_;
  std::set<Digest> include_once_digests_;  ///< Of the files that may have `#pragma once`.
  bool has_import_ = false;                ///< `#import` acts as that pragma, on any file.
  std::set<std::string> recorded_;
  std::set<std::string> other_lines_;
  std::string unsteady_;
};

struct Check {
  std::string broken;      ///< The first condition that does not hold; empty if all do.
  bool restamped = false;  ///< The manifest now has newer stamps, and is worth storing again.
};

Check check_manifest(std::string& manifest, const Setting& setting, const store::Store& store);

}  // namespace cukiln::compile
