// What only Windows has: batch files, response files, sharing modes, semaphores and Visual Studio.
#include <thread>

#include "base/error.h"
#include "base/quoting.h"
#include "platform/jobserver.h"
#include "platform/visual_studio.h"
#include "platform/windows/win32.h"
#include "support/actor.h"

// After windows.h.
#include <shellapi.h>

namespace cukiln::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ThrowsMessage;

TEST(Windows, KeepsAllThirtyTwoBitsOfAStatus) {
  EXPECT_THAT([] { platform::output_of({.argv = actor({"exit", "0xC0000409"})}); },
              ThrowsMessage<Error>(HasSubstr("exited with 0xC0000409 (stack buffer overrun")));
}

TEST(Windows, SplitsOurCommandLinesAsWeMeantThem) {
  const Strings words{"program", "", "a b\\", "\\\\\"", "\"\"", "a\\b", "\t"};
  int count = 0;
  wchar_t** split = CommandLineToArgvW(win32::wide(windows_join(words)).c_str(), &count);
  Strings found;
  for (const wchar_t* word : std::span(split, count)) found.push_back(win32::utf8(word));
  EXPECT_EQ(found, words);
}

TEST(Windows, NamesOfVariablesHaveNoCase) {
  Sandbox box;
  box.env["Spelling"] = "old";
  box.env["SPELLING"] = "new";
  EXPECT_EQ(box.run(actor({"variable", "spelling"})).out, "new");
  EXPECT_EQ(platform::environment().find("Path")->first, "PATH");
}

TEST(Windows, ABatchFileIsFoundAndItsArgumentsStayText) {
  Sandbox box;
  box.write("a (b)/tool", "#!/bin/sh");
  box.write("a (b)/tool.CMD", "@\"%ACTOR%\" arguments %*\r\n@exit /b 5\r\n");
  box.env["ACTOR"] = platform::native_text(helper("actor"));
  box.env["PATH"] = "\"" + platform::native_text(box.dir() / "a (b)") + "\";;" + box.env["PATH"];
  Strings words{"tool", "plain", "", "a b", "a&b|c", "x=1,2;3", "!OS!", "dir\\", "a b\\"};
  // Wine's cmd.exe expands variables otherwise.
  if (!under_wine()) words.append_range(Strings{"%OS%", "100%", "\"&echo no", "^"});
  const platform::Outcome outcome = box.run(words);
  EXPECT_EQ(arguments_of(outcome), Strings(words.begin() + 1, words.end()));
  EXPECT_EQ(outcome.status, 5);
  EXPECT_THROW(box.run({"tool", "a\nb"}), Error);
}

TEST(Windows, ALongCommandLineGoesInAResponseFileOrIsRefused) {
  const Sandbox box;
  const std::string filler(40'000, 'x');
  const auto given_to = [&](const std::string& tool) {
    box.write(tool, read_file(helper("actor")));
    return box.run({"./" + tool, R"(C:\a b\ü)", filler}).out;
  };
  EXPECT_EQ(given_to("nvcc.exe"), R"("C:\a b\ü" )" + filler + " ");
  EXPECT_EQ(given_to("x86_64-w64-mingw32-g++.exe"), "\"C:\\\\a b\\\\ü\"\n\"" + filler + "\"\n");
  const std::string utf16 = given_to("CL.EXE");
  EXPECT_EQ(win32::utf8({reinterpret_cast<const wchar_t*>(utf16.data()), utf16.size() / 2}),
            "\uFEFF\"C:\\a b\\ü\" " + filler + " ");
  EXPECT_THAT([&] { given_to("other.exe"); }, ThrowsMessage<Error>(HasSubstr("too long")));
}

/// As a virus scanner or an editor opens a file.
platform::Descriptor hold(const fs::path& file) {
  return win32::own(CreateFileW(win32::wide_path(file).c_str(), GENERIC_READ, 0, nullptr,
                                OPEN_EXISTING, 0, nullptr));
}

TEST(Windows, WaitsForAFileThatIsHeldBriefly) {
  const Sandbox box;
  const std::function<void()> uses[] = {[&] { EXPECT_EQ(box.read("f"), "old"); },
                                        [&] { box.write("f", "new"); },
                                        [&] { fs::rename(box.dir() / "f", box.dir() / "g"); },
                                        [&] { EXPECT_TRUE(fs::remove(box.dir() / "f")); }};
  for (const auto& use : uses) {
    box.write("f", "old");
    const std::jthread scanner(
        [held = hold(box.dir() / "f")] { std::this_thread::sleep_for(150ms); });
    EXPECT_NO_THROW(use());
  }
}

TEST(Windows, NamesAFileThatStaysHeldAndLosesNothing) {
  const Sandbox box;
  box.write("held.txt", "old");
  {
    const auto held = hold(box.dir() / "held.txt");
    EXPECT_THAT([&] { box.write("held.txt", "new"); },
                ThrowsMessage<std::exception>(HasSubstr("held.txt")));
  }
  EXPECT_EQ(box.read("HELD.TXT"), "old");
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(box.dir())), 1);
}

TEST(Windows, RemovingAFolderLeavesWhatAJunctionInItLeadsTo) {
  if (under_wine()) GTEST_SKIP() << "wine has no junctions";
  const Sandbox box;
  box.write("kept/file", "x");
  fs::create_directory(box.dir() / "tree");
  ASSERT_TRUE(box.run({"cmd", "/c", "mklink", "/j", "tree\\link", "kept"}).ok());
  EXPECT_TRUE(fs::is_symlink(box.dir() / "tree/link"));
  EXPECT_EQ(fs::read_symlink(box.dir() / "tree/link"), box.dir() / "kept");
  fs::remove_all(box.dir() / "tree");
  EXPECT_EQ(box.read("kept/file"), "x");
}

TEST(Windows, TakesTokensFromMakesSemaphore) {
  const std::string name = temporary_sibling("gmake_semaphore");
  const auto semaphore = win32::own(CreateSemaphoreA(nullptr, 1, 1, name.c_str()));
  EXPECT_FALSE(platform::Jobserver::connect("-j2 --jobserver-auth=absent"));
  EXPECT_FALSE(platform::Jobserver::connect("-j2"));
  const auto server = platform::Jobserver::connect("-j2 --jobserver-auth=" + name);
  const auto token = server.value().try_take();
  EXPECT_FALSE(server->try_take());
  server->give_back(token.value());
  EXPECT_TRUE(server->try_take());
}

class VisualStudio : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    for (const char* compiler : {"14.9.1/bin/Hostx64/x64", "14.44.35207/bin/Hostx64/x64",
                                 "14.44.35207/bin/Hostx64/arm64"}) {
      write(studio_ / "VC/Tools/MSVC" / compiler / "cl.exe", "");
    }
    // cmd.exe splits -vcvars_ver=VERSION in two.
    write(studio_ / "VC/Auxiliary/Build/vcvarsall.bat",
          "@echo A banner, with=sign\r\n"
          "@if \"%FAILS%\"==\"1\" echo [ERROR:vcvars.bat] no SDK\r\n"
          "@if \"%FAILS%\"==\"1\" exit /b 0\r\n"
          "@set ASKED=%*\r\n@set VCToolsVersion=%3\r\n@set VSCMD_ARG_TGT_ARCH=x64\r\n"
          "@if %1==x64_arm64 set VSCMD_ARG_TGT_ARCH=arm64\r\n"
          "@set VSINSTALLDIR=%STUDIO%\\\r\n@set PATH=%STUDIO%\\%1;%PATH%\r\n");
    write("x86/Microsoft Visual Studio/Installer/vswhere.exe", read_file(helper("vswhere")));
    std::erase_if(env,
                  [](const auto& entry) { return starts_with_any(entry.first, {"VS", "VC"}); });
    env["ProgramFiles(x86)"] = platform::native_text(dir() / "x86");
    env["STUDIO"] = platform::native_text(studio_);
    platform::set_environment(env);
  }
  void TearDown() override { platform::set_environment(before_); }

  const fs::path studio_ = dir() / "Visual Stüdio" / "2022";
  const platform::Environment before_ = platform::environment();
};

TEST_F(VisualStudio, ToolsetsAreFoundAndEntered) {
  const auto x64 = platform::visual_studio_toolsets("win-64");
  const auto arm = platform::visual_studio_toolsets("win-arm64");
  ASSERT_EQ(x64.size(), 2U);
  ASSERT_EQ(arm.size(), 1U);
  EXPECT_EQ(x64[0].version, "14.44.35207");

  env["TITLE"] = "one\nINJECTED=two";
  platform::enter_toolset(env, x64[1]);
  EXPECT_EQ(trim(env["ASKED"]), "x64 -vcvars_ver=14.9.1");
  platform::enter_toolset(env, arm[0]);
  EXPECT_EQ(trim(env["ASKED"]), "x64_arm64 -vcvars_ver=14.44.35207");
  const auto folders = platform::split_path_list(env["PATH"]);
  EXPECT_EQ(folders.at(0), studio_ / "x64_arm64");
  EXPECT_FALSE(std::ranges::contains(folders, studio_ / "x64"));
  EXPECT_EQ(env["TITLE"], "one\nINJECTED=two");
  EXPECT_FALSE(env.contains("INJECTED"));

  env["FAILS"] = "1";
  try {
    platform::enter_toolset(env, x64[0]);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_THAT(describe(error), HasSubstr("no SDK"));
  }
}

}  // namespace
}  // namespace cukiln::testing
