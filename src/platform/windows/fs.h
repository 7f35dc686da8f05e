// The operations of std::filesystem that cukiln uses, on Windows. MinGW's own stop at 260
// characters, follow junctions while they delete, and give up when a virus scanner holds a file.
//
// A junction counts as a link. Making a link takes a privilege, so the functions that would make
// one give the target a second name instead: hard links, or copies on another volume. The target
// must exist, and is_symlink is false afterwards.
#pragma once
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <system_error>
#include <vector>

#include "platform/windows/path.h"

namespace cukiln::fs {

using std::filesystem::copy_options;
using std::filesystem::directory_options;
using std::filesystem::file_status;
using std::filesystem::file_time_type;
using std::filesystem::file_type;
using std::filesystem::perm_options;
using std::filesystem::perms;
using std::filesystem::space_info;

/// Where a failure goes: into the caller's error code, or without one into an exception.
class Errors {
 public:
  Errors() = default;
  Errors(std::error_code& code) : code_(&code) { code.clear(); }
  /// Reports the thread's last Windows error unless `done`, which it returns.
  bool check(bool done, const char* action, const path& subject) const;
  /// Runs operations that throw.
  template <class Work>
  void guard(const Work& work) const {
    try {
      work();
    } catch (const std::system_error& error) {
      if (code_ == nullptr) throw;
      *code_ = error.code();
    }
  }

 private:
  std::error_code* code_ = nullptr;
};

file_status status(const path& file, Errors errors = {});
file_status symlink_status(const path& file, Errors errors = {});
inline bool exists(const file_status& status) { return std::filesystem::exists(status); }
inline bool is_directory(const file_status& of) { return of.type() == file_type::directory; }
inline bool is_regular_file(const file_status& of) { return of.type() == file_type::regular; }
inline bool is_symlink(const file_status& of) { return of.type() == file_type::symlink; }
bool exists(const path& file, Errors errors = {});
bool is_directory(const path& file, Errors errors = {});
bool is_regular_file(const path& file, Errors errors = {});
bool is_symlink(const path& file, Errors errors = {});
bool is_empty(const path& file, Errors errors = {});
bool equivalent(const path& left, const path& right, Errors errors = {});
std::uintmax_t file_size(const path& file, Errors errors = {});
file_time_type last_write_time(const path& file, Errors errors = {});
space_info space(const path& folder, Errors errors = {});
path read_symlink(const path& link, Errors errors = {});

path current_path(Errors errors = {});
void current_path(const path& folder, Errors errors = {});
path temp_directory_path();
path absolute(const path& file, Errors errors = {});
path canonical(const path& file, Errors errors = {});
path weakly_canonical(const path& file, Errors errors = {});
path proximate(const path& file, const path& base = current_path());

bool create_directory(const path& folder, Errors errors = {});
bool create_directories(const path& folder, Errors errors = {});
void create_hard_link(const path& target, const path& link, Errors errors = {});
void create_symlink(const path& target, const path& link, Errors errors = {});
void create_directory_symlink(const path& target, const path& link, Errors errors = {});
void copy_symlink(const path& from, const path& to, Errors errors = {});
bool copy_file(const path& from, const path& to, copy_options options = {}, Errors errors = {});
void copy(const path& from, const path& to, copy_options options = {}, Errors errors = {});
/// These three wait up to two seconds for another process to let go of a file.
void rename(const path& from, const path& to, Errors errors = {});
bool remove(const path& file, Errors errors = {});
std::uintmax_t remove_all(const path& folder, Errors errors = {});
void resize_file(const path& file, std::uintmax_t size, Errors errors = {});
void last_write_time(const path& file, file_time_type time, Errors errors = {});
/// Only whether a file may be written is kept. It is executable if its extension says so.
void permissions(const path& file, perms bits, perm_options how = perm_options::replace,
                 Errors errors = {});

class directory_entry {
 public:
  directory_entry() = default;
  directory_entry(fs::path name, file_status own) : path_(std::move(name)), own_(own) {}

  [[nodiscard]] const fs::path& path() const { return path_; }
  operator const fs::path&() const { return path_; }
  [[nodiscard]] file_status symlink_status(Errors /*errors*/ = {}) const { return own_; }
  [[nodiscard]] file_status status(Errors errors = {}) const {
    return is_symlink() ? fs::status(path_, errors) : own_;
  }
  [[nodiscard]] bool exists(Errors errors = {}) const { return fs::exists(status(errors)); }
  [[nodiscard]] bool is_symlink(Errors /*errors*/ = {}) const { return fs::is_symlink(own_); }
  [[nodiscard]] bool is_directory(Errors errors = {}) const {
    return fs::is_directory(status(errors));
  }
  [[nodiscard]] bool is_regular_file(Errors errors = {}) const {
    return fs::is_regular_file(status(errors));
  }
  [[nodiscard]] std::uintmax_t file_size(Errors errors = {}) const {
    return fs::file_size(path_, errors);
  }
  [[nodiscard]] file_time_type last_write_time(Errors errors = {}) const {
    return fs::last_write_time(path_, errors);
  }
  bool operator==(const directory_entry& other) const { return path_ == other.path_; }
  auto operator<=>(const directory_entry& other) const { return path_ <=> other.path_; }

 private:
  fs::path path_;
  file_status own_;
};

/// Appends a folder's entries, last first.
void list_folder(const path& folder, std::vector<directory_entry>& into, Errors errors);

template <bool kRecursive>
class Walk {
 public:
  using value_type = directory_entry;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::input_iterator_tag;

  Walk() = default;
  explicit Walk(const path& folder, Errors errors = {}) { list_folder(folder, *left_, errors); }
  Walk(const path& folder, directory_options /*options*/, Errors errors = {})
      : Walk(folder, errors) {}

  const directory_entry& operator*() const { return left_->back(); }
  const directory_entry* operator->() const { return &left_->back(); }
  Walk& increment(Errors errors) {
    const directory_entry done = std::move(left_->back());
    left_->pop_back();
    if (enters_ && fs::is_directory(done.symlink_status())) list_folder(done, *left_, errors);
    enters_ = kRecursive;
    return *this;
  }
  Walk& operator++() { return increment({}); }
  void operator++(int) { increment({}); }
  void disable_recursion_pending() { enters_ = false; }
  bool operator==(const Walk& other) const { return left_->empty() == other.left_->empty(); }
  friend Walk begin(Walk walk) { return walk; }
  friend Walk end(const Walk& /*walk*/) { return {}; }

 private:
  std::shared_ptr<std::vector<directory_entry>> left_ =
      std::make_shared<std::vector<directory_entry>>();
  bool enters_ = kRecursive;
};

using directory_iterator = Walk<false>;
using recursive_directory_iterator = Walk<true>;

}  // namespace cukiln::fs

template <bool kRecursive>
inline constexpr bool std::ranges::enable_borrowed_range<cukiln::fs::Walk<kRecursive>> = true;
