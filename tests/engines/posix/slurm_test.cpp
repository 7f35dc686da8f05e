#include <future>

#include "engines/network.h"

namespace cukiln::testing {
namespace {

using runner::Status;

class Slurm : public PrivateNetwork {
 protected:
  void SetUp() override {
    PrivateNetwork::SetUp();
    if (IsSkipped()) return;
    env["SLURM_CONF"] = scratch() / "slurm.conf";
    shell(R"(hostname localhost; ip addr add 127.0.0.2/8 dev lo
      mkdir -p $DIR/{state,spool}; cd $DIR; chmod 755 .; mungekey -c -k munge.key
      mknod gpu0 c 1 3; mknod gpu1 c 1 3
      printf '%s\n' ClusterName=t 'SlurmctldHost=localhost(127.0.0.1)' SlurmUser=root \
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthInfo=socket=$DIR/munge.sock \
        StateSaveLocation=$DIR/state SlurmdSpoolDir=$DIR/spool SlurmctldPidFile=$DIR/ctld.pid \
        SlurmdPidFile=$DIR/d.pid ProctrackType=proctrack/linuxproc TaskPlugin=task/none MpiDefault=none \
        MailProg=/bin/true SelectType=select/cons_tres SelectTypeParameters=CR_CPU GresTypes=gpu \
        SlurmdParameters=config_overrides SchedulerParameters=batch_sched_delay=0,sched_interval=1 \
        ReturnToService=2 PreemptType=preempt/partition_prio PreemptMode=CANCEL \
        'NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:fake:2' \
        'PartitionName=cpu Nodes=ALL Default=YES' 'PartitionName=gpu Nodes=ALL' \
        'PartitionName=urgent Nodes=ALL PriorityTier=9' > slurm.conf
      echo "Name=gpu Type=fake File=$DIR/gpu[0-1]" > gres.conf)");
    serve(
        "exec munged -F -S $DIR/munge.sock --key-file=$DIR/munge.key --pid-file=$DIR/munge.pid "
        "--seed-file=$DIR/munge.rnd");
    ASSERT_TRUE(eventually([&] { return fs::exists(scratch() / "munge.sock"); }));
    serve("exec slurmctld -D");
    serve("exec slurmd -D");
    ASSERT_TRUE(eventually([&] { return run({"sinfo", "-h", "-o", "%T"}).out == "idle\n"; }));
  }

  void TearDown() override {
    if (!IsSkipped()) {
      run({"scancel", "--user", "root"});
      EXPECT_TRUE(eventually([&] { return run({"squeue", "-h"}).out.empty(); }));
    }
    PrivateNetwork::TearDown();
  }

  /// Starts a run, and returns once its one check has begun to wait.
  std::future<platform::Outcome> start_waiting() {
    fs::remove(scratch() / "started");
    auto running = std::async([&] {
      // Each of the user's settings would hide the jobs, or their output.
      return run({"env", "SCANCEL_PARTITION=cpu", "SQUEUE_PARTITION=cpu", "SBATCH_ERROR=/dev/null",
                  "sh", "-c", "echo $$ > $DIR/pid; exec $0 run --on slurm://gpu 2> $DIR/log",
                  executable()});
    });
    EXPECT_TRUE(eventually([&] {
      return fs::exists(scratch() / "started") &&
             read_file(scratch() / "log").contains("| waiting");
    })) << "the log is not live";
    return running;
  }

  const std::string platform_ = platform::host_platform();
};

TEST_F(Slurm, RunsBuildsThenTestsAndJudgesAsLocally) {
  write("cukiln.toml", R"(
    [slurm]
    build = "-p cpu"
    test = ["--gres-flags=disable-binding", "--comment", "two words"]
    [build.base]
    kind = "command"
    cuda = false
    run = "echo $SLURM_JOB_PARTITION ${CUDA_VISIBLE_DEVICES-none} > out"
    outputs = { out = "out" }
    [build.broken]
    kind = "command"
    cuda = false
    needs = "base"
    run = "test ! -e broken"
    [test.host]
    build = "base"
    gpu = false
    run = "grep -x 'cpu none' {out} && test -n \"$SLURM_JOB_ID\""
    [test.after]
    build = "broken"
    gpu = false
    run = "true"
    [test.device]
    run = "true")");
  EXPECT_THAT(cukiln({"run", "--on", "slurm://gpus"}), ExitsSaying(2, "did you mean `gpu`?"));
  write("broken", "");
  EXPECT_THAT(cukiln({"run", "--on", "slurm://gpu"}), Exits(1));
  EXPECT_EQ(result("test-host-" + platform_).status, Status::kPassed);
  EXPECT_THAT(result("test-after-" + platform_).reason, HasSubstr("which failed"));
  EXPECT_THAT(shell("squeue -h -t all -o '%j %P %b' | grep device"), HasSubstr(" gpu gres:gpu:1"));

  fs::remove(dir() / "broken");
  edit(*this, "cukiln.toml", "[test.device]", "[check.lint]");
  EXPECT_THAT(cukiln({"run", "--on", "slurm://gpu"}), ExitsSaying(0, "5 passed"));
  EXPECT_THAT(cukiln({"gate"}), ExitsSaying(0, "5 passed"));

  edit(*this, "cukiln.toml", "-p cpu", "--gres=gpu:9");
  EXPECT_THAT(cukiln({"run", "--on", "slurm://gpu"}), ExitsSaying(3, "Slurm refused it"));
  edit(*this, "cukiln.toml", "--gres=gpu:9", "--array=0-1");
  EXPECT_THAT(cukiln({"run", "--on", "slurm://gpu"}), ExitsSaying(3, "cannot be used"));
}

TEST_F(Slurm, JobsThatSlurmEndsAreNeverGreen) {
  write("cukiln.toml", "[check.slow]\nrun = 'echo waiting; touch $DIR/started; sleep 600'");
  const std::pair<const char*, const char*> cases[] = {
      {"scancel --user root", "cancelled"},
      {"sbatch -p urgent -c 4 -o /dev/null --wrap true", "preempted"},
      {"scontrol update JobId=$(squeue -h -o %i) EndTime=now+1; scontrol reconfigure",
       "time limit"},
      {"scontrol update NodeName=localhost State=DOWN Reason=test", "node was lost"},
  };
  for (const auto& [event, reason] : cases) {
    auto running = start_waiting();
    shell(event);
    EXPECT_THAT(running.get(), Exits(3)) << event << read_file(scratch() / "log");
    EXPECT_THAT(result("check-slow").reason, HasSubstr(reason));
    EXPECT_THAT(cukiln({"gate"}), Exits(3));
  }
}

TEST_F(Slurm, AnInterruptCancelsAllThatWasSubmitted) {
  write("cukiln.toml", R"(
    [build.slow]
    kind = "command"
    cuda = false
    run = 'echo waiting; touch $DIR/started; sleep 600'
    [test.unit]
    build = "slow"
    run = "true")");
  const std::string other = shell("sbatch --parsable --hold -o /dev/null --wrap true");
  auto running = start_waiting();
  shell("kill -INT $(cat $DIR/pid)");
  EXPECT_THAT(running.get(), Exits(130));
  EXPECT_TRUE(eventually([&] { return shell("squeue -h -o %i") == other; }));
  EXPECT_THAT(cukiln({"gate"}), Not(Exits(0)));
}

}  // namespace
}  // namespace cukiln::testing
