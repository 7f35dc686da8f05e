#include "toolkit/xz.h"

#include <lzma.h>

#include <future>
#include <memory>

#include "base/error.h"
#include "platform/allocation.h"

namespace cukiln::toolkit {
namespace {

class Decoder {
 public:
  Decoder(Source packed, std::string name, std::uint64_t thread_memory)
      : packed_(std::move(packed)), name_(std::move(name)) {
    lzma_mt options{};
    options.flags = LZMA_CONCATENATED | LZMA_IGNORE_CHECK;
    options.threads = std::max(lzma_cputhreads(), 1U);
    options.memlimit_threading = thread_memory;
    options.memlimit_stop = 256 << 20;  // `xz -9` needs a quarter of that.
    // Matches are copied from all over a dictionary of 8 MiB or more.
    static const lzma_allocator allocator{
        .alloc = [](void*, std::size_t count,
                    std::size_t size) { return platform::allocate_on_large_pages(count * size); },
        .free = [](void*, void* memory) { std::free(memory); }};
    stream_.allocator = &allocator;
    check(lzma_stream_decoder_mt(&stream_, &options));
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() {
    if (ahead_.valid()) ahead_.wait();
    lzma_end(&stream_);
  }

  std::string_view next() {
    const std::string_view piece = ahead_.valid() ? ahead_.get() : decode();
    if (!piece.empty()) ahead_ = std::async(std::launch::async, [this] { return decode(); });
    return piece;
  }

 private:
  void check(lzma_ret status) {
    ended_ = status == LZMA_STREAM_END;
    if (status != LZMA_OK && !ended_) throw Error(name_ + " is damaged, or not an xz file");
  }

  /// Fills the buffer that the reader does not hold.
  std::string_view decode() {
    std::string& buffer = buffers_[turn_++ % 2];
    buffer.resize(1 << 21);
    stream_.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
    stream_.avail_out = buffer.size();
    while (!ended_ && stream_.avail_out > 0) {
      if (stream_.avail_in == 0 && !drained_) {
        const std::string_view piece = packed_();
        drained_ = piece.empty();
        stream_.next_in = reinterpret_cast<const std::uint8_t*>(piece.data());
        stream_.avail_in = piece.size();
      }
      check(lzma_code(&stream_, drained_ ? LZMA_FINISH : LZMA_RUN));
    }
    return {buffer.data(), buffer.size() - stream_.avail_out};
  }

  Source packed_;
  std::string name_;
  lzma_stream stream_ = LZMA_STREAM_INIT;
  std::string buffers_[2];
  std::size_t turn_ = 0;
  bool drained_ = false;
  bool ended_ = false;
  std::future<std::string_view> ahead_;
};

}  // namespace

Source unpack_xz(Source packed, std::string name, std::uint64_t thread_memory) {
  return [decoder = std::make_shared<Decoder>(std::move(packed), std::move(name), thread_memory)] {
    return decoder->next();
  };
}

}  // namespace cukiln::toolkit
