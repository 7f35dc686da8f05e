#include "toolkit/download.h"

#include <condition_variable>
#include <fstream>
#include <future>
#include <mutex>

#include "base/http.h"
#include "base/masking.h"
#include "base/parallel.h"
#include "platform/interrupt.h"
#include "toolkit/layout.h"
#include "toolkit/store.h"

namespace cukiln::toolkit {
namespace {

using namespace std::chrono_literals;

constexpr int kAttempts = 5;
constexpr std::size_t kLargestText = 16 << 20;
/// For an archive whose manifest gives no size.
constexpr std::uint64_t kLargestArchive = std::uint64_t{16} << 30;

/// Calls `attempt` until it gives an answer that another try would not change. Tries that made
/// `progress` are not counted.
http::Response with_retries(
    const std::function<http::Response()>& attempt, const std::stop_token& stop,
    const std::function<std::uint64_t()>& progress = [] { return 0; }) {
  for (int failures = 0;;) {
    const std::uint64_t before = progress();
    const bool last = failures + 1 == kAttempts;
    try {
      http::Response response = attempt();
      const int status = response.status;
      if (last || (status < 500 && status != 408 && status != 429)) return response;
    } catch (const http::TransportError&) {
      if (stop.stop_requested() || (last && progress() == before)) throw;
    }
    if (progress() > before) {
      failures = 0;
      continue;
    }
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, 200ms * (1 << failures++),
                                           [] { return false; });
  }
}

Error refused(const std::string& url, int status) {
  return Error({.message = fmt("cannot download {}", mask_url(url)),
                .cause = fmt("the server answered with status {}", status)});
}

/// A file that one thread appends to while another reads it from the start.
class GrowingFile {
 public:
  explicit GrowingFile(const fs::path& path) : path_(path) {
    fs::create_directories(path.parent_path());
    out_.open(path, std::ios::binary | std::ios::app);
    if (!out_) throw_errno("write " + path.string());
    in_.open(path, std::ios::binary);
    read_in_pieces(path, [&](std::string_view piece) { note(piece); });
  }

  void append(std::string_view piece) {
    if (!(out_ << piece).flush()) throw_errno("write " + path_.string());
    note(piece);
  }
  /// Lets the reader reach the end; at once, if what is there is of no use.
  void close(bool usable) {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    abandoned_ = !usable;
    grown_.notify_one();
  }
  std::string_view next() {
    std::unique_lock lock(mutex_);
    grown_.wait(lock, [&] { return closed_ || read_ < size_; });
    if (abandoned_) throw Error("the download failed");
    buffer_.resize(std::min<std::uint64_t>(size_ - read_, 1 << 18));
    read_ += buffer_.size();
    lock.unlock();
    if (!in_.read(buffer_.data(), std::ssize(buffer_))) throw_errno("read " + path_.string());
    return buffer_;
  }

  /// For the writer.
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Digest digest() const { return hasher_.digest(); }

 private:
  void note(std::string_view piece) {
    hasher_.update(piece);
    const std::scoped_lock lock(mutex_);
    size_ += piece.size();
    grown_.notify_one();
  }

  fs::path path_;
  std::ofstream out_;
  std::ifstream in_;
  Hasher hasher_;
  std::string buffer_;
  std::mutex mutex_;
  std::condition_variable grown_;
  std::uint64_t size_ = 0;
  std::uint64_t read_ = 0;
  bool closed_ = false;
  bool abandoned_ = false;
};

/// Appends what the file lacks.
http::Response fetch_rest(const Download& job, GrowingFile& file, const std::stop_token& stop) {
  std::uint64_t skip = 0;
  http::Request request{.url = job.url, .stop = stop};
  if (file.size() > 0) request.headers["Range"] = fmt("bytes={}-", file.size());
  // A server that ignores the range sends the start again.
  request.on_start = [&](const http::Response& head) {
    skip = head.status == 206 ? 0 : file.size();
  };
  request.on_body = [&](std::string_view piece) {
    const std::size_t known = std::min<std::uint64_t>(skip, piece.size());
    skip -= known;
    file.append(piece.substr(known));
    job.progress = file.size();
    if (file.size() >
        (job.package.size != 0 ? 2 * job.package.size + (1 << 20) : kLargestArchive)) {
      throw Error(fmt("{} is far larger than its manifest says", mask_url(job.url)));
    }
  };
  return http::send(request);
}

/// The digest of what came.
Digest download_once(const Download& job, const std::stop_token& stop) {
  GrowingFile file(download_path(job.package));
  job.progress = file.size();
  std::future<void> consumer = std::async(std::launch::async, [&] {
    job.consume([&] {
      if (stop.stop_requested()) throw Error("stopped");
      return file.next();
    });
  });
  try {
    if (file.digest() != job.package.sha256) {
      const http::Response response = with_retries([&] { return fetch_rest(job, file, stop); },
                                                   stop, [&] { return file.size(); });
      // 416: what is there is too long already, and its digest will show that.
      if (!response.ok() && response.status != 416) throw refused(job.url, response.status);
    }
  } catch (...) {
    file.close(false);
    throw;
  }
  Digest digest = file.digest();
  file.close(digest == job.package.sha256);
  if (digest == job.package.sha256) consumer.get();
  return digest;
}

}  // namespace

void in_background(std::size_t count, std::size_t threads,
                   const std::function<void(std::size_t, const std::stop_token&)>& work,
                   const std::function<void()>& tick) {
  std::stop_source stop;
  std::future<void> all = std::async(std::launch::async, [&] {
    parallel_for(count, threads, [&](std::size_t index) {
      try {
        if (!stop.stop_requested()) work(index, stop.get_token());
      } catch (...) {
        // Only the first failure is a cause; the others come from being stopped.
        if (stop.request_stop()) throw;
      }
    });
  });
  try {
    while (all.wait_for(100ms) != std::future_status::ready) {
      platform::throw_if_interrupted();
      if (tick) tick();
    }
  } catch (...) {
    stop.request_stop();
    throw;
  }
  all.get();
}

std::optional<std::string> fetch_text(const std::string& url, const std::stop_token& stop) {
  std::string text;
  const http::Request request{
      .url = url,
      .on_start = [&](const http::Response&) { text.clear(); },
      .on_body =
          [&](std::string_view piece) {
            if (text.append(piece).size() <= kLargestText) return;
            throw Error(fmt("{} is over {}", mask_url(url), format_size(kLargestText)));
          },
      .stop = stop};
  const http::Response response = with_retries([&] { return http::send(request); }, stop);
  // Object stores answer 403 for a missing file unless they may be listed.
  if (response.status == 404 || response.status == 403) return std::nullopt;
  if (!response.ok()) throw refused(url, response.status);
  return text;
}

void download(const Download& job, const std::stop_token& stop) {
  // The second try starts from nothing, in case an earlier run or a cache left bad bytes.
  for (int attempt = 1;; ++attempt) {
    const Digest digest = download_once(job, stop);
    if (digest == job.package.sha256) return;
    fs::remove(download_path(job.package));
    if (attempt == 2) throw wrong_digest(mask_url(job.url), job.package.sha256, digest);
  }
}

}  // namespace cukiln::toolkit
