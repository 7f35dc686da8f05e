// The cache on a machine where things go wrong. A compile that ends must give nvcc's result, and
// nothing may need cleaning up by hand.
//
// CUKILN_FAULT_CASES and CUKILN_FAULT_SEED give a longer or another run.
#include <random>
#include <thread>

#include "base/parallel.h"
#include "compile/journal.h"
#include "support/toolkits.h"
#include "support/waiting.h"

namespace cukiln::testing {
namespace {

constexpr int kKernels = 3;

unsigned setting(const char* name, unsigned usual) {
  return parse_number<unsigned>(platform::variable(name)).value_or(usual);
}

class Fault : public ::testing::Test, public Sandbox {
 protected:
  Fault() {
    env["TMPDIR"] = dir();
    // Without the real header, a compile takes a tenth of a second.
    write("light/cuda_runtime.h", "#define __global__ __attribute__((global))\n");
    for (int kernel = 0; kernel < kKernels; ++kernel) {
      edit(".", kernel, 0);
      EXPECT_TRUE(run(command(".")).ok());
      right_.push_back(read("k.fatbin"));
    }
  }

  /// `host` changes the text and not the result.
  void edit(const fs::path& folder, int kernel, unsigned host) const {
    write(folder / "k.cu", fmt("struct Host {{ char a[{}]; }};\n"
                               "__global__ void k(int* p) {{ *p = {}; }}\n",
                               host + 1, kernel));
  }

  [[nodiscard]] Strings command(const fs::path& folder) const {
    return {"env",      "-C",
            folder,     nvcc_,
            "-fatbin",  "k.cu",
            "-I",       dir() / "light",
            "-gencode", "arch=compute_80,code=sm_80",
            "-gencode", "arch=compute_90,code=sm_90"};
  }

  [[nodiscard]] platform::Outcome cached(Strings before, const fs::path& folder = ".") const {
    Strings words = command(folder);
    words.insert(std::ranges::find(words, nvcc_), executable());
    before.append_range(words);
    return run(before);
  }

  void expect_right(int kernel, const Strings& before = {}, const fs::path& folder = ".") const {
    fs::remove(dir() / folder / "k.fatbin");
    const platform::Outcome outcome = cached(before, folder);
    EXPECT_TRUE(outcome.ok() && outcome.err.empty()) << outcome;
    EXPECT_TRUE(read_if_present(dir() / folder / "k.fatbin") == right_.at(kernel));
  }

  /// Edits at random, and returns the kernel.
  int edit_at_random() {
    const int kernel = static_cast<int>(below(kKernels));
    edit(".", kernel, below(6));
    return kernel;
  }

  [[nodiscard]] compile::Event last_event() const {
    return compile::read_events(home() / "cache" / "journal").back();
  }

  void expect_recovery() {
    const int kernel = edit_at_random();
    expect_right(kernel);
    expect_right(kernel);
    EXPECT_EQ(last_event().verdict, compile::Verdict::kHit) << last_event().reason;
  }

  unsigned below(std::size_t limit) { return random_() % limit; }

  unsigned cases = setting("CUKILN_FAULT_CASES", 12);

 private:
  std::string nvcc_ = nvcc();
  std::mt19937 random_{setting("CUKILN_FAULT_SEED", 1)};
  Strings right_;
};

TEST_F(Fault, KilledWhileCompilingAndTrimming) {
  env["CUKILN_CACHE_SIZE"] = "60K";  // Trimmed all the time.
  env["CUKILN_REMOTE"] = home() / "remote";
  const platform::Seconds cold = cached({}).wall;
  for (unsigned kills = 0; kills < cases && !HasFailure();) {
    SCOPED_TRACE(kills);
    // Or else every compile would soon be a hit.
    const bool afresh = below(2) == 0;
    for (const char* folder : {"remote", "cache/entries"}) {
      std::error_code not_made_yet;
      if (afresh) fs::rename(home() / folder, temporary_sibling(home() / "gone"), not_made_yet);
    }
    const int kernel = edit_at_random();
    // A probe is over in a tenth of the time, and a hit in a hundredth.
    const double span = cold.count() / (afresh ? 1 : below(2) == 0 ? 10 : 100);
    Strings killer{"timeout", "--signal=KILL", fmt("{:.6f}", span * (1 + below(1000)) / 1000)};
    if (below(2) == 0) killer.insert(killer.begin() + 1, "--foreground");  // Spares its steps.
    if (!cached(killer).ok()) ++kills;
    expect_right(kernel);
  }
  cukiln({"cache", "flush"});
}

TEST_F(Fault, DamagedFilesOfEveryKind) {
  env["CUKILN_REMOTE"] = home() / "remote";
  for (unsigned number = 0; number < cases && !HasFailure(); ++number) {
    SCOPED_TRACE(number);
    expect_right(edit_at_random());
    EXPECT_EQ(cukiln({"cache", "flush"}).status, 0);
    for (const auto& entry : fs::recursive_directory_iterator(home())) {
      std::string bytes = entry.is_regular_file() ? read_if_present(entry).value_or("") : "";
      if (bytes.empty() || below(4) != 0) continue;
      if (below(2) == 0) {
        bytes.resize(below(bytes.size()));
      } else {
        char& byte = bytes[below(bytes.size())];
        byte = static_cast<char>(byte ^ (1 << below(8)));
      }
      write_file(entry, bytes);
    }
    for (const char* command : {"stats", "explain"})
      EXPECT_EQ(cukiln({"cache", command}).status, 0) << command;
  }
  expect_recovery();
}

TEST_F(Fault, ManyProcessesOnOneStoreWhileItIsTrimmed) {
  constexpr std::size_t kProcesses = 32;
  env["CUKILN_CACHE_SIZE"] = "100K";
  const std::jthread trimmer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50)))
      EXPECT_EQ(cukiln({"cache", "trim"}).status, 0);
  });
  parallel_for(kProcesses, kProcesses, [&](std::size_t process) {
    for (std::size_t round = process; round <= process + cases / kProcesses; ++round) {
      const int kernel = static_cast<int>(round % kKernels);
      edit(std::to_string(process), kernel, round % 4);
      expect_right(kernel, {}, std::to_string(process));
    }
  });
}

TEST_F(Fault, AFullOrReadOnlyStore) {
  const auto with_mount = [&](const std::string& script) {
    return Strings{"unshare", "--map-root-user",        "--mount", "sh",
                   "-ec",     script + "; exec \"$@\"", "sh"};
  };
  fs::create_directories(home());
  if (!run(with_mount("exit")).ok()) GTEST_SKIP() << "needs a mount namespace";
  for (const int kilobytes : {4, 16, 32, 64}) {
    expect_right(edit_at_random(),
                 with_mount(fmt("mount -t tmpfs -o size={}k none \"$CUKILN_HOME\"", kilobytes)));
  }
  expect_recovery();
  const Strings read_only = with_mount(R"(mount --bind -o ro "$CUKILN_HOME" "$CUKILN_HOME")");
  for (int kernel = 0; kernel < kKernels; ++kernel) {
    edit(".", kernel, 0);
    expect_right(kernel, read_only);
  }
}

TEST_F(Fault, AClockThatIsSetBack) {
  expect_recovery();
  write("clock.c", R"(#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec* now) {
  int status = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec -= 7200;
  return status;
})");
  ASSERT_TRUE(run({"gcc", "-shared", "-fPIC", "clock.c", "-o", "clock.so"}).ok());
  const auto before = fs::last_write_time(dir() / "k.cu");
  for (int kernel = 0; kernel < kKernels; ++kernel) {
    edit(".", kernel, 0);
    fs::last_write_time(dir() / "k.cu", before);
    expect_right(kernel, {"env", "LD_PRELOAD=" + (dir() / "clock.so").string()});
  }
  expect_recovery();
}

TEST_F(Fault, ARemoteThatResetsOrSendsTheWrongBody) {
  const std::jthread server([&](const std::stop_token& stop) {
    platform::run({.argv = {"python3", source_dir() / "tests/compile/bad_remote.py", "port"},
                   .dir = dir(),
                   .stop = stop});
  });
  ASSERT_TRUE(eventually([&] { return fs::exists(dir() / "port"); }));
  env["CUKILN_REMOTE"] = "http://127.0.0.1:" + read("port");
  env["no_proxy"] = "127.0.0.1";
  int from_remote = 0;
  for (unsigned number = 0; number < cases && !HasFailure(); ++number) {
    expect_right(edit_at_random());
    from_remote += last_event().remote ? 1 : 0;
    cukiln({"cache", "flush"});
    fs::remove_all(home() / "cache");
  }
  EXPECT_GT(from_remote, 0);
}

TEST_F(Fault, StepsKeepToMakesTokensAndToTheMemory) {
  const auto overlap = [&] {
    std::vector<compile::Span> steps = last_event().steps;
    std::ranges::sort(steps, {}, &compile::Span::start);
    return std::ranges::adjacent_find(steps, [](const auto& first, const auto& second) {
             return second.start + 1 < first.start + first.length;
           }) != steps.end();
  };
  // The second job holds make's only token until the compile is done.
  write("Makefile",
        "all: compile other\ncompile:\n\t+$(COMMAND); touch done\n"
        "other:\n\tuntil test -e done; do sleep 0.1; done\n");
  const Strings make{"sh", "-c", R"(make -sj2 COMMAND="$*")", "sh"};
  edit(".", 0, 0);
  expect_right(0, make);
  EXPECT_FALSE(overlap());

  edit(".", 1, 0);
  expect_right(1, {"env", "CUKILN_MEMORY=1M"});
  EXPECT_FALSE(overlap());

  write("Makefile", "all:\n\t+$(COMMAND)\n");
  edit(".", 2, 0);
  expect_right(2, make);
  EXPECT_EQ(overlap(), platform::core_count() > 1);
}

}  // namespace
}  // namespace cukiln::testing
