#include "platform/process.h"

#include <thread>

#include "base/error.h"
#include "base/parallel.h"
#include "support/actor.h"

namespace cukiln::testing {
namespace {

using namespace std::chrono_literals;
using platform::Outcome;
using platform::run;

TEST(Run, KeepsStreamsAndStatusApartAndBytesAsTheyAre) {
  const Strings argv =
      actor({"print", "a\nb\r\n\x1A", "complain", "err", "print", "c", "exit", "7"});
  const Outcome outcome = run({.argv = argv});
  EXPECT_EQ(outcome.out,
            "a\nb\r\n\x1A"
            "c");
  EXPECT_EQ(outcome.err, "err");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(run({.argv = argv, .merge_stderr = true}).out,
            "a\nb\r\n\x1A"
            "errc");
}

TEST(Run, PassesEveryArgumentAsItIs) {
  const Strings words{"",  "a b",  "\"",     "a\\",  "a b\\", "\\\"",  "\\\\\"x",      "'",
                      "*", "%OS%", "a\"\"b", "a\nb", "a\tb",  "^&|<>", "größe 日本 😀"};
  EXPECT_EQ(arguments_of(run({.argv = actor({"arguments"}, words)})), words);
}

TEST(Run, GivesTheFolderAndEnvironmentAndFindsTheProgramByThem) {
  Sandbox box;
  const fs::path folder = box.dir() / "größe (x86) 日本";
  box.write_script(folder / platform::exe("tool"), read_file(helper("actor")));
  box.write(folder / "here", "here");
  box.env["GREETING"] = "ü=1";
  platform::prepend_path(box.env, "PATH", folder);
  for (const std::string program : {"tool", "./tool"}) {
    const Strings argv{program, "cat", "here", "variable", "GREETING"};
    EXPECT_EQ(platform::output_of({.argv = argv, .env = box.env, .dir = folder}), "hereü=1");
  }
}

TEST(Run, ThrowsWhenTheProgramCannotStart) {
  EXPECT_THROW(run({.argv = {"no-such-program"}}), Error);
  EXPECT_THROW(run({.argv = {"./no-such-program"}}), Error);
  EXPECT_THROW(run({.argv = actor({}), .dir = "/no/such/folder"}), Error);
}

TEST(Run, ReportsACrash) {
  const Outcome outcome = run({.argv = actor({"crash"})});
  EXPECT_EQ(platform::status_text(outcome.status),
            kWindows ? "0xC0000005 (access violation)" : "139");
  EXPECT_EQ(outcome.signal, kWindows ? 0 : 11);
}

TEST(Run, TimeoutAndStopEndEvenADaemon) {
  const Sandbox box;
  const auto daemon = [&](const char* name) {
    return actor({"spawn", box.dir() / name, "print", "up", "sleep", "60000"});
  };
  EXPECT_TRUE(run({.argv = daemon("a"), .timeout = 2s}).timed_out);
  EXPECT_FALSE(still_beats(box.dir() / "a"));

  std::stop_source stop;
  const Outcome outcome =
      run({.argv = daemon("b"), .stop = stop.get_token(), .on_out = [&](std::string_view) {
             stop.request_stop();
           }});
  EXPECT_FALSE(outcome.ok() || outcome.timed_out);
  EXPECT_FALSE(still_beats(box.dir() / "b"));
}

TEST(Run, NeitherWaitsForNorEndsADaemonThatHoldsThePipes) {
  const Sandbox box;
  const Outcome outcome = run({.argv = actor({"spawn", box.dir() / "beat"}), .timeout = 50s});
  EXPECT_TRUE(outcome.ok());
  EXPECT_TRUE(still_beats(box.dir() / "beat"));
}

TEST(Run, LosesNoOutputOnManyThreads) {
  parallel_for(8, 4, [](std::size_t index) {
    const std::string out =
        run({.argv = actor({"flood", "3", "print", std::to_string(index)})}).out;
    EXPECT_EQ(out.size(), (3U << 20) + 1);
    EXPECT_TRUE(out.ends_with(std::to_string(index)));
  });
}

TEST(Run, MeasuresMemory) {
  // Wine forgets the memory of a process at its end.
  if (under_wine()) GTEST_SKIP() << "it needs real Windows";
  EXPECT_GE(run({.argv = actor({"allocate", "200"})}).peak_memory, 200U << 20);
}

}  // namespace
}  // namespace cukiln::testing
