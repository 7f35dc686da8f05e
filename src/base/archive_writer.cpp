#include <archive.h>
#include <archive_entry.h>
#include <zstd.h>

#include <thread>

#include "base/archive.h"
#include "base/stream.h"
#include "base/text.h"

namespace cukiln {
namespace {

using namespace stream;

class TarZstWriter {
 public:
  explicit TarZstWriter(const fs::path& path) : path_(path), file_(create(path)) {
    // A long window stores once what many programs share, such as the static CUDA runtime. The
    // output is the same for any number of workers.
    ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_compressionLevel, 3);
    ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_windowLog, 26);
    ZSTD_CCtx_setParameter(zstd_.get(), ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(
        zstd_.get(), ZSTD_c_nbWorkers,
        static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, 16U)));
    const auto write = [](archive*, void* data, const void* bytes, std::size_t size) -> la_ssize_t {
      auto& self = *static_cast<TarZstWriter*>(data);
      try {
        self.compress({static_cast<const char*>(bytes), size}, ZSTD_e_continue);
        return static_cast<la_ssize_t>(size);
      } catch (...) {
        self.failure_ = std::current_exception();
        return ARCHIVE_FATAL;
      }
    };
    archive_write_set_format_gnutar(tar_.get());
    archive_write_set_bytes_per_block(tar_.get(), 0);
    check(archive_write_open(tar_.get(), this, nullptr, write, nullptr));
  }

  void begin(const std::string& name, mode_t mode, std::size_t size, const char* link = nullptr) {
    const std::unique_ptr<archive_entry, Releaser<archive_entry_free>> entry(archive_entry_new());
    archive_entry_copy_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), mode);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    if (link != nullptr) archive_entry_copy_symlink(entry.get(), link);
    check(archive_write_header(tar_.get(), entry.get()));
  }

  void add(std::string_view bytes) {
    check(archive_write_data(tar_.get(), bytes.data(), bytes.size()));
  }

  /// Ends the frame, if one is open, and returns the size of the archive so far.
  std::uint64_t cut() {
    check(archive_write_finish_entry(tar_.get()));
    if (in_frame_) compress({}, ZSTD_e_end);
    return size_;
  }

  /// Only after a cut.
  void copy_frame(const fs::path& archive, Frame frame) {
    const File earlier(platform::open_stream(archive, platform::Access::kRead));
    if (!earlier || fseeko64(earlier.get(), static_cast<off64_t>(frame.offset), SEEK_SET) != 0)
      throw_errno("read " + archive.string());
    while (frame.size > 0) {
      const std::size_t size = std::min<std::uint64_t>(frame.size, buffer_.size());
      if (std::fread(buffer_.data(), 1, size, earlier.get()) != size)
        throw Error(archive.string() + " changed while it was being read");
      emit(size);
      frame.size -= size;
    }
  }

  void close() {
    check(archive_write_close(tar_.get()));
    compress({}, ZSTD_e_end);
    finish(std::move(file_), path_);
  }

 private:
  void emit(std::size_t size) {
    put(file_, path_, {buffer_.data(), size});
    size_ += size;
  }

  void compress(std::string_view bytes, ZSTD_EndDirective directive) {
    if (bytes.empty() && directive == ZSTD_e_continue) return;
    in_frame_ = directive == ZSTD_e_continue;
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    std::size_t pending = 0;
    do {
      ZSTD_outBuffer out{buffer_.data(), buffer_.size(), 0};
      pending = ZSTD_compressStream2(zstd_.get(), &out, &in, directive);
      if (ZSTD_isError(pending) != 0) throw Error(ZSTD_getErrorName(pending));
      emit(out.pos);
    } while (directive == ZSTD_e_end ? pending != 0 : in.pos < in.size);
  }

  void check(la_ssize_t status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status < 0) {
      throw Error(fmt("cannot write {}: {}", path_.string(), archive_error_string(tar_.get())));
    }
  }

  platform::Utf8Locale locale_;
  fs::path path_;
  File file_;
  std::string buffer_ = std::string(1 << 18, '\0');
  std::uint64_t size_ = 0;
  bool in_frame_ = false;
  std::exception_ptr failure_;
  std::unique_ptr<ZSTD_CCtx, Releaser<ZSTD_freeCCtx>> zstd_{ZSTD_createCCtx()};
  std::unique_ptr<archive, Releaser<archive_write_free>> tar_{archive_write_new()};
};

void add_file(TarZstWriter& writer, const std::string& name, const fs::path& path) {
  const fs::file_status status = fs::status(path);
  if (fs::is_directory(status)) return writer.begin(name, AE_IFDIR | 0755, 0);
  const bool executable = (status.permissions() & fs::perms::owner_exec) != fs::perms::none;
  const std::size_t size = fs::file_size(path);
  writer.begin(name, AE_IFREG | (executable ? 0755 : 0644), size);
  std::size_t seen = 0;
  read_in_pieces(path, [&](std::string_view piece) {
    seen += piece.size();
    writer.add(piece);
  });
  if (seen != size) throw Error(path.string() + " changed while it was being packed");
}

}  // namespace

Frames write_tar_zst(const fs::path& archive, const Packing& packing) {
  const TempDir scratch(fs::absolute(archive).parent_path());
  const fs::path part = scratch.path() / "part";
  TarZstWriter writer(part);
  for (const auto& [name, text] : packing.texts) {
    writer.begin(name, AE_IFREG | 0644, text.size());
    writer.add(text);
  }
  Frames frames;
  for (const auto& [name, path] : packing.files) {
    const auto apart = packing.apart.find(name);
    if (apart == packing.apart.end()) {
      add_file(writer, name, path);
      continue;
    }
    const std::uint64_t start = writer.cut();
    if (apart->second.size > 0) {
      writer.copy_frame(archive, apart->second);
    } else {
      add_file(writer, name, path);
    }
    frames[name] = {start, writer.cut() - start};
  }
  for (const auto& [name, target] : packing.links) {
    writer.begin(name, AE_IFLNK | 0777, 0, target.c_str());
  }
  writer.close();
  fs::rename(part, archive);
  return frames;
}

}  // namespace cukiln
