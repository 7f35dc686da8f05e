#include "base/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <cstdio>
#include <cstring>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/stream.h"
#include "base/text.h"

namespace cukiln {
namespace {

using namespace stream;

constexpr std::uint64_t kMostMembers = 1'000'000;
constexpr std::uint64_t kMostBytes = std::uint64_t{128} << 30;
constexpr std::uint64_t kMostBytesInMemory = std::uint64_t{1} << 30;
constexpr std::size_t kLongestName = 4096;

class Reader {
 public:
  explicit Reader(const fs::path& path) : name_(path.string()) {
    file_.reset(platform::open_stream(path, platform::Access::kRead));
    if (!file_) throw_errno("read " + name_);
    source_ = [this, piece = std::string(1 << 18, '\0')]() mutable {
      const std::size_t size = std::fread(piece.data(), 1, piece.size(), file_.get());
      if (std::ferror(file_.get()) != 0) throw_errno("read " + name_);
      return std::string_view(piece.data(), size);
    };
    archive_read_set_seek_callback(
        handle_.get(), [](archive*, void* data, la_int64_t offset, int whence) -> la_int64_t {
          std::FILE* file = static_cast<Reader*>(data)->file_.get();
          return fseeko64(file, offset, whence) == 0 ? ftello64(file) : ARCHIVE_FATAL;
        });
    open();
  }

  Reader(Source source, std::string name) : name_(std::move(name)), source_(std::move(source)) {
    open();
  }

  /// Null at the end.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      while (!file_ && !drained_) drained_ = source_().empty();
      return nullptr;
    }
    if (status != ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr) check(status);
    if (++members_ > kMostMembers) refuse_size(fmt("more than {} members", kMostMembers));
    if (std::strlen(archive_entry_pathname(entry)) > kLongestName)
      refuse_size(fmt("a name of more than {} bytes", kLongestName));
    declared_ = std::max<la_int64_t>(archive_entry_size(entry), 0);
    return entry;
  }

  /// Passes on the content of the current member, which may have up to `limit` bytes.
  void read(const Sink& sink, std::uint64_t limit = kMostBytes) {
    const std::uint64_t start = bytes_;
    const auto allow = [&](std::uint64_t size) {
      if (size > limit) refuse_size("a member of more than " + format_size(limit));
      if (start + size > kMostBytes) refuse_size("more than " + format_size(kMostBytes));
    };
    allow(declared_);
    buffer_.resize(1 << 18);
    while (const auto size = archive_read_data(handle_.get(), buffer_.data(), buffer_.size())) {
      if (size < 0) check(ARCHIVE_FATAL);
      allow((bytes_ += size) - start);  // A zip need not declare its sizes.
      sink({buffer_.data(), static_cast<std::size_t>(size)});
    }
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void open() {
    const auto pull = [](archive*, void* data, const void** buffer) -> la_ssize_t {
      auto& self = *static_cast<Reader*>(data);
      try {
        const std::string_view piece = self.source_();
        self.drained_ = piece.empty();
        *buffer = piece.data();
        return static_cast<la_ssize_t>(piece.size());
      } catch (...) {
        self.failure_ = std::current_exception();
        return ARCHIVE_FATAL;
      }
    };
    check(archive_read_open(handle_.get(), this, nullptr, pull, nullptr));
  }

  // The `_all` calls would need libraries that are not linked.
  static archive* make() {
    archive* handle = archive_read_new();
    archive_read_support_format_tar(handle);
    archive_read_support_format_zip(handle);
    archive_read_support_filter_gzip(handle);
    archive_read_support_filter_bzip2(handle);
    archive_read_support_filter_xz(handle);
    archive_read_support_filter_zstd(handle);
    return handle;
  }

  [[noreturn]] void refuse_size(const std::string& excess) const {
    throw Error(fmt("{} is past cukiln's limits: it holds {}", name_, excess));
  }

  void check(int status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status == ARCHIVE_OK) return;
    const char* cause = archive_error_string(handle_.get());
    throw Error({.message = name_ + " is damaged, or not an archive",
                 .cause = cause != nullptr ? cause : ""});
  }

  platform::Utf8Locale locale_;  // libarchive drops the names that do not fit the locale.
  std::string name_;
  File file_;
  Source source_;
  std::uint64_t members_ = 0, bytes_ = 0, declared_ = 0;
  bool drained_ = false;
  std::exception_ptr failure_;
  std::string buffer_;
  std::unique_ptr<archive, Releaser<archive_read_free>> handle_{make()};
};

/// Not a drive, a stream of another file, a device, or a name that would lose its last letter.
bool is_windows_name(std::string_view name) {
  const std::string base = lowercase(trim(name.substr(0, name.find('.'))));
  const bool device = base == "con" || base == "prn" || base == "aux" || base == "nul" ||
                      (base.size() == 4 && starts_with_any(base, {"com", "lpt"}) &&
                       parse_number<int>(base.substr(3)));
  return name == "." || (!device && name.find_first_of(":*?\"<>|") == std::string_view::npos &&
                         !name.ends_with('.') && !name.ends_with(' '));
}

// libarchive's own disk writer changes the umask as it goes, which other threads would see.
class Extractor {
 public:
  Extractor(Reader& reader, const Extraction& extraction) : reader_(reader), how_(extraction) {
    fs::create_directories(how_.folder);
    root_ = fs::canonical(how_.folder);
  }

  void run() {
    while (archive_entry* entry = reader_.next()) {
      const fs::path name = stripped(archive_entry_pathname(entry));
      if (!name.empty() && (!how_.wanted || how_.wanted(name))) extract(entry, name);
    }
    copy_link_targets();
  }

 private:
  [[noreturn]] void refuse(const fs::path& name) const {
    throw Error(fmt("{} holds `{}`, which leads out of its folder", reader_.name(), name.string()));
  }

  fs::path stripped(const fs::path& name) const {
    if (name.has_root_path()) refuse(name);
    fs::path rest;
    std::size_t depth = 0;
    for (const fs::path& part : name) {
      if (part == "..") refuse(name);
      if (kWindows && !is_windows_name(part.native())) {
        throw Error(
            fmt("{} holds `{}`, a name that Windows forbids", reader_.name(), name.string()));
      }
      if (!part.empty() && part != "." && ++depth > how_.strip) rest /= part;
    }
    return rest;
  }

  // Each level is checked before anything is made in it.
  void enter(const fs::path& folder) {
    if (folder.empty() || entered_.contains(folder)) return;
    enter(folder.parent_path());
    if (!fs::is_symlink(root_ / folder)) {
      fs::create_directory(root_ / folder);
    } else if (std::error_code error; !is_within(fs::canonical(root_ / folder, error), root_)) {
      refuse(folder);
    }
    entered_.insert(folder);
  }

  void extract(archive_entry* entry, const fs::path& name) {
    const auto type = archive_entry_filetype(entry);
    if (type == AE_IFDIR) return enter(name);
    enter(name.parent_path());
    const fs::path path = root_ / name;
    if (fs::remove(path)) entered_.clear();
    if (const char* original = archive_entry_hardlink(entry)) {
      const fs::path target = stripped(original);
      enter(target.parent_path());
      fs::create_hard_link(root_ / target, path);
    } else if (type == AE_IFLNK) {
      const char* target = archive_entry_symlink(entry);
      if (kWindows) {
        links_.emplace_back(name, target != nullptr ? target : "");
      } else {
        fs::create_symlink(target != nullptr ? target : "", path);
      }
    } else if (type == AE_IFREG) {
      File file = create(path);
      reader_.read([&](std::string_view piece) {
        unpacked_ += piece.size();
        if (how_.on_growth) how_.on_growth(unpacked_);
        put(file, path, piece);
      });
      finish(std::move(file), path);
      fs::permissions(path, static_cast<fs::perms>((archive_entry_perm(entry) & 0755) | 0600));
    }
  }

  /// On Windows a link becomes a second name for its target, so that must be complete first.
  void copy_link_targets() {
    const auto settle = [&](const std::pair<fs::path, fs::path>& link) {
      const fs::path place = root_ / link.first;
      const fs::path target = (place.parent_path() / link.second).lexically_normal();
      if (!is_within(target, root_)) refuse(link.first);
      if (is_within(place, target)) return true;  // No folder can hold a copy of itself.
      const bool waits = std::ranges::any_of(
          links_, [&](const auto& other) { return is_within(root_ / other.first, target); });
      if (waits || !fs::exists(target)) return false;
      fs::create_symlink(target, place);
      return true;
    };
    // What is left in the end leads nowhere, or round in a circle.
    for (bool progress = true; std::exchange(progress, false);) {
      for (auto link = links_.begin(); link != links_.end();) {
        const bool done = settle(*link);
        progress |= done;
        link = done ? links_.erase(link) : std::next(link);
      }
    }
  }

  Reader& reader_;
  const Extraction& how_;
  fs::path root_;
  std::uint64_t unpacked_ = 0;
  std::set<fs::path> entered_;
  std::vector<std::pair<fs::path, fs::path>> links_;  ///< Name and target.
};

}  // namespace

void extract_archive(const fs::path& archive, const Extraction& extraction) {
  Reader reader(archive);
  Extractor(reader, extraction).run();
}

void extract_archive(const Source& source, const std::string& name, const Extraction& extraction) {
  Reader reader(source, name);
  Extractor(reader, extraction).run();
}

void visit_archive(const fs::path& archive, const std::function<bool(const Member&)>& visit) {
  Reader reader(archive);
  const auto read = [&] {
    std::string content;
    reader.read([&](std::string_view piece) { content += piece; }, kMostBytesInMemory);
    return content;
  };
  const auto in_pieces = [&](const Sink& sink) { reader.read(sink); };
  while (archive_entry* entry = reader.next()) {
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    if (!visit({.name = archive_entry_pathname(entry), .read = read, .stream = in_pieces})) return;
  }
}

std::optional<std::string> read_member(const fs::path& archive, std::string_view name) {
  std::optional<std::string> content;
  visit_archive(archive, [&](const Member& member) {
    if (member.name == name) content = member.read();
    return !content;
  });
  return content;
}

}  // namespace cukiln
