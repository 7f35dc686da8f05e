#include <future>

#include "config/runner.h"
#include "engines/network.h"

namespace cukiln::testing {
namespace {

using runner::Status;

class Ssh : public PrivateNetwork {
 protected:
  void SetUp() override {
    PrivateNetwork::SetUp();
    if (IsSkipped()) return;
    shell(R"sh(mkdir -p $DIR/bin /run/sshd; cd $DIR
      for key in host id; do ssh-keygen -q -t ed25519 -N '' -f $key; done
      printf '%s\n' 'ListenAddress 127.0.0.1:2222' "HostKey $DIR/host" "AuthorizedKeysFile $DIR/id.pub" \
        'PidFile none' 'StrictModes no' 'UsePAM no' 'AuthenticationMethods publickey' \
        'PermitRootLogin prohibit-password' 'AllowTcpForwarding no' \
        "SetEnv \"CUKILN_HOME=$DIR/far home\" DIR=$DIR" > sshd_config
      echo "[127.0.0.1]:2222 $(cat host.pub)" > known_hosts
      printf '%s\n' 'Host *' 'HostName 127.0.0.1' 'Port 2222' "IdentityFile $DIR/id" 'IdentitiesOnly yes' \
        "IdentityAgent $DIR/agent" 'ForwardAgent yes' "UserKnownHostsFile $DIR/known_hosts" \
        'BatchMode yes' > ssh_config
      printf '#!/bin/sh\necho $$ > $DIR/ssh.pid; echo Welcome; exec /usr/bin/ssh -F $DIR/ssh_config "$@"' > bin/ssh
      chmod +x bin/ssh)sh");
    platform::prepend_path(env, "PATH", scratch() / "bin");
    serve("exec /usr/sbin/sshd -D -f $DIR/sshd_config -E $DIR/sshd.log");
    ASSERT_TRUE(eventually([&] { return run({"ssh", "gpubox", "true"}).ok(); }));
    write("cukiln.toml", R"(
      [build.tool]
      kind = "command"
      cuda = false
      run = "cp /bin/sh {build_dir}/tool"
      outputs = { tool = "tool" }
      [test.unit]
      build = "tool"
      gpu = false
      files = ["tests"]
      run = "{tool} -e tests/test.sh"
      [test.alone]
      gpu = false
      files = ["tests/data"]
      run = "test -n \"$SSH_CONNECTION\"")");
    write("tests/data", "one");
    write("tests/twin", "one");
    write_script("tests/program", "#!/bin/sh\n");
    fs::create_symlink("data", dir() / "tests/link");
    fs::create_directory(dir() / "tests/empty");
  }

  const Strings command_ = {"run", "--on", "ssh://gpubox"};
  const std::string unit_ = "test-unit-" + platform::host_platform();
};

TEST_F(Ssh, TestsOnTheHostAndSendsOnlyWhatItLacks) {
  serve("exec ssh-agent -D -a $DIR/agent");
  ASSERT_TRUE(
      eventually([&] { return run({"ssh", "gpubox", "test -n \"$SSH_AUTH_SOCK\""}).ok(); }));
  write("tests/test.sh", R"sh(test -n "$SSH_CONNECTION"; test -z "$SSH_AUTH_SOCK"
    tests/program; test ! -x tests/data
    test -L tests/link; test -d tests/empty; echo more >> tests/twin; test "$(cat tests/link)" = one)sh");
  EXPECT_THAT(cukiln(command_), ExitsSaying(0, "Sending 4 of 5 files"));
  EXPECT_THAT(cukiln({"gate"}), ExitsSaying(0, "3 passed"));

  const auto again = cukiln(command_);
  EXPECT_THAT(again, Exits(0));
  EXPECT_THAT(again.err, Not(HasSubstr("Sending")));

  write("tests/data", "two");
  EXPECT_THAT(cukiln(command_), ExitsSaying(1, "Sending 1 of 5 files"));
  EXPECT_THAT(result(unit_).cases.at(0).reproduce, HasSubstr("test .cukiln/bundles/build-tool"));
  EXPECT_THAT(cukiln({"gate"}), Exits(1));

  write("tests/data", "one");
  shell(R"(for file in "$DIR/far home"/ssh/files/*; do echo damage > "$file"; done)");
  EXPECT_THAT(cukiln(command_), ExitsSaying(0, "Sending 4 of 5 files"));
}

TEST_F(Ssh, KeepsTheProjectLockedWhileTheHostTests) {
  write("tests/test.sh", "touch $DIR/testing; until test -e $DIR/go; do sleep 0.05; done");
  auto first = std::async([&] { return cukiln(command_); });
  EXPECT_TRUE(eventually([&] { return fs::exists(scratch() / "testing"); }));
  auto second =
      std::async([&] { return run({"sh", "-c", "$0 build 2> $DIR/said", executable()}); });
  EXPECT_TRUE(eventually([&] {
    return read_if_present(scratch() / "said").value_or("").contains("for another cukiln");
  }));
  write_file(scratch() / "go", "");
  EXPECT_THAT(first.get(), Exits(0));
  EXPECT_THAT(second.get(), Exits(0));
}

TEST_F(Ssh, LeavesNothingRunningWhenTheRunEnds) {
  write("tests/test.sh", "setsid sleep 600 & echo $! > $DIR/sleeper; wait");
  for (const std::string victim : {"-KILL $(cat $DIR/ssh.pid)", "-INT $(cat $DIR/cukiln.pid)"}) {
    fs::remove(scratch() / "sleeper");
    auto running = std::async([&] {
      return run(
          {"sh", "-c", "echo $$ > $DIR/cukiln.pid; exec $0 run --on ssh://gpubox", executable()});
    });
    ASSERT_TRUE(
        eventually([&] { return read_if_present(scratch() / "sleeper").value_or("").size() > 1; }));
    shell("kill " + victim);
    const auto outcome = running.get();
    EXPECT_THAT(outcome, victim.contains("ssh") ? Exits(3) : Exits(130));
    EXPECT_TRUE(eventually([&] { return !run({"sh", "-c", "kill -0 $(cat $DIR/sleeper)"}).ok(); }));
    EXPECT_TRUE(eventually([&] { return expand_glob(scratch(), "far home/ssh/work/*").empty(); }));
    EXPECT_THAT(cukiln({"gate"}), Exits(3));
  }
}

TEST_F(Ssh, IsIncompleteWithoutAHostOrAGpu) {
  write("tests/test.sh", "true");
  EXPECT_THAT(cukiln(command_), Exits(0));
  EXPECT_THAT(cukiln({"run", "--on", "ssh://gpubox:1"}), ExitsSaying(3, "Connection refused"));
  EXPECT_THAT(cukiln({"gate"}), Exits(3));
  EXPECT_THAT(cukiln({"run", "--on", "ssh://"}), ExitsSaying(2, "there is no host"));

  edit(*this, "cukiln.toml", "gpu = false", "gpu = [\"box\"]");
  write("cukiln.toml", read("cukiln.toml") + "\n[runner.box]\nssh = \"gpubox\"\nplatform = \"" +
                           platform::host_platform() + "\"");
  if (cukiln({"gpus"}).ok()) return;
  EXPECT_THAT(cukiln({"run", "--on", "ssh"}), ExitsSaying(3, "needs a GPU"));
  EXPECT_EQ(result(unit_ + "-box").status, Status::kNotRun);
}

TEST(SshHost, IsReadAsUsersTypeIt) {
  const std::pair<const char*, config::SshHost> cases[] = {
      {"box", {"box"}},
      {"SSH://me@box:22/", {"me@box", "22"}},
      {"[::1]:22", {"::1", "22"}},
      {"me@::1", {"me@::1"}},
  };
  for (const auto& [typed, host] : cases) EXPECT_EQ(config::parse_ssh_host({typed}), host) << typed;
  for (const char* typed : {"", "-v", "box -p 22", "box:x", "me@", "box/folder"}) {
    EXPECT_THROW(config::parse_ssh_host({typed}), Error) << typed;
  }
}

}  // namespace
}  // namespace cukiln::testing
