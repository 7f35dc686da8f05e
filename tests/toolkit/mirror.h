// A sandbox whose redist source is mirror.py.
#pragma once
#include <future>
#include <thread>

#include "base/glob.h"
#include "base/hash.h"
#include "support/sandbox.h"

namespace cukiln::testing {

class Redist : public ::testing::Test {
 protected:
  void SetUp() override {
    std::promise<std::string> port;
    server_ = std::jthread([&](const std::stop_token& stop) {
      std::string out;
      platform::run({.argv = {source_dir() / ".dev/env/bin/python",
                              source_dir() / "tests/toolkit/mirror.py", folder.path()},
                     .stop = stop,
                     .on_out = [&](std::string_view piece) {
                       out += piece;
                       if (out.ends_with('\n')) port.set_value(std::string(trim(out)));
                     }});
      if (out.empty()) port.set_value("1");
    });
    address = "127.0.0.1:" + port.get_future().get();
    point_at_mirror(box);
  }

  void point_at_mirror(Sandbox& sandbox) const {
    std::erase_if(sandbox.env,
                  [](auto& entry) { return lowercase(entry.first).ends_with("_proxy"); });
    sandbox.env["CUKILN_REDIST_URL"] = fmt("http://{}/cuda/redist", address);
  }
  void fault(std::string_view kinds) const { replace_file(folder.path() / "fault", kinds); }
  /// What was asked for since the last call.
  std::string requests() const {
    std::string log = read_if_present(folder.path() / "log").value_or("");
    fs::remove(folder.path() / "log");
    return log;
  }
  static platform::Outcome try_install(const Sandbox& sandbox, const Strings& arguments) {
    Strings all = {"toolkit", "install", "--source", "redist"};
    all.append_range(arguments);
    return sandbox.cukiln(all);
  }
  static fs::path install(const Sandbox& sandbox, const Strings& arguments) {
    const platform::Outcome outcome = try_install(sandbox, arguments);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return trim(outcome.out);
  }
  [[nodiscard]] bool store_is_empty() const {
    return expand_glob(box.home(), "toolkits/cuda-*").empty();
  }

  TempDir folder;
  Sandbox box;
  std::string address;

 private:
  std::jthread server_;
};

}  // namespace cukiln::testing
