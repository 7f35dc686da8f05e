// Making a root from redist archives and wheels: each is unpacked once, and shared by hard links.
#include <algorithm>
#include <numeric>
#include <thread>

#include "platform/console.h"
#include "toolkit/download.h"
#include "toolkit/layout.h"
#include "toolkit/seal.h"
#include "toolkit/sources.h"
#include "toolkit/store.h"
#include "toolkit/xz.h"

namespace cukiln::toolkit {
namespace {

constexpr std::size_t kAtOnce = 6;
/// For decoding xz on several cores, shared by the archives that are unpacked at once.
constexpr std::uint64_t kThreadMemory = 96 << 20;
/// Of what an archive holds to its size. Headers and static libraries reach about 20.
constexpr std::uint64_t kLargestRatio = 200;

/// An xz block can be decoded by one core only, so an install takes as long as its largest archive
/// does, if that has a core to itself. Archives are numbered from the largest.
class Turns {
 public:
  explicit Turns(std::size_t count) : busy_(count) {}

  /// Gives `bytes` only while the larger archives leave a core free.
  Source pace(std::size_t index, const Source& bytes) {
    // It rests when the source is dropped, whether it was read to its end or not.
    const std::shared_ptr<std::atomic<bool>> busy(&busy_[index], [](auto* flag) { *flag = false; });
    return [this, index, busy, &bytes] {
      *busy = false;
      const std::string_view piece = bytes();
      const auto larger = std::span(busy_).first(index);
      while (std::cmp_greater_equal(std::count(larger.begin(), larger.end(), true), cores_)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
      }
      *busy = true;
      return piece;
    };
  }

 private:
  std::vector<std::atomic<bool>> busy_;
  std::size_t cores_ = platform::core_count();
};

void unpack(const Package& package, const std::string& platform,
            const std::function<Source(const Source&)>& pace, std::uint64_t thread_memory,
            std::atomic<std::uint64_t>& progress, const std::stop_token& stop) {
  const Staging staging(package.sha256);
  if (is_intact(package_dir(package))) return;
  const fs::path file = download_path(package);
  const bool wheel = package.path.empty();
  const std::string name = wheel ? package.name : fs::path(package.path).filename().string();
  // Wheels hold nvidia/cu13/bin, nvidia/cudnn/lib, cmake/data/bin, uv-1.0.data/scripts and so on.
  const Extraction into{
      .folder = staging.path(), .strip = wheel ? 2U : 1U, .on_growth = [&](std::uint64_t size) {
        if (size <= kLargestRatio * progress + (64 << 20)) return;
        throw Error(fmt("{} unpacks to over {} times its size", name, kLargestRatio));
      }};
  if (wheel) {
    download_wheel(package, platform);
    progress = fs::file_size(file);
    extract_archive(file, into);
  } else {
    const auto consume = [&](const Source& arriving) {
      const Source bytes = pace(arriving);
      fs::remove_all(staging.path());
      extract_archive(name.ends_with(".xz") ? unpack_xz(bytes, name, thread_memory) : bytes, name,
                      into);
    };
    download({redist_url(package), package, progress, consume}, stop);
  }
  refuse_outward_links(staging.path());
  seal(staging.path());
  staging.publish(package_dir(package));
  fs::remove(file);
  progress = package.size;
}

void check_room(std::uint64_t download_size) {
  // The archives and what they hold, which is up to three times as much.
  const std::uint64_t needed = download_size * 4;
  const std::uint64_t free = fs::space(store_dir()).available;
  if (free >= needed) return;
  throw Error(
      {.message = fmt("there is not enough room in {}", store_dir().string()),
       .cause = fmt("about {} is needed, and {} is free", format_size(needed), format_size(free)),
       .hint = "free some space, or set CUKILN_HOME to a larger disk"});
}

void unpack_all(Packages packages, const std::string& platform) {
  std::erase_if(packages, [](const Package& package) { return is_intact(package_dir(package)); });
  if (packages.empty()) return;
  // The largest takes longest, so it starts first.
  std::ranges::sort(packages, std::greater{}, &Package::size);
  std::uint64_t total = 0;
  for (const Package& package : packages) total += package.size;
  check_room(total);
  console::status("Downloading",
                  fmt("{} ({})", count_of(packages.size(), "archive"), format_size(total)));
  std::vector<std::atomic<std::uint64_t>> progress(packages.size());
  Turns turns(packages.size());
  int ticks = 0;
  const auto show = [&] {
    const std::string text =
        fmt("{} of {}",
            format_size(std::accumulate(progress.begin(), progress.end(), std::uint64_t{0})),
            format_size(total));
    console::live(" Downloading " + text);
    if (!console::is_terminal() && ++ticks % 100 == 0) console::status("Downloaded", text);
  };
  in_background(
      packages.size(), kAtOnce,
      [&](std::size_t index, const std::stop_token& stop) {
        unpack(packages[index], platform, std::bind_front(&Turns::pace, &turns, index),
               kThreadMemory / std::min(packages.size(), kAtOnce), progress[index], stop);
      },
      show);
  console::live("");
}

}  // namespace

void fill_from_archives(const Pin& pin, const fs::path& folder) {
  unpack_all(pin.packages, pin.spec.platform);
  const fs::path target = target_dir(folder);  // It differs where conda has filled the folder.
  for (const Package& package : pin.packages) {
    // The first has folders that are not the toolkit's. CMake looks for the second in extras/.
    link_tree(package_dir(package), package.name == "nsight_compute" ? target / "nsight-compute"
                                    : package.name == "visual_studio_integration"
                                        ? target / "extras"
                                        : target);
  }
  // Links of different archives may lead through each other.
  refuse_outward_links(folder);
}

}  // namespace cukiln::toolkit
