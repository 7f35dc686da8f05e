#include "engines/ssh.h"

#include <future>

#include "base/parallel.h"
#include "engines/batches.h"
#include "engines/ssh_connection.h"
#include "platform/console.h"
#include "report/terminal.h"

namespace cukiln::engines {
namespace {

using runner::JobResult;
using runner::Status;

struct Host {
  config::SshHost address;
  Jobs tests;
  std::shared_future<std::shared_ptr<SshConnection>> connection;

  void connect() {
    connection = std::async(std::launch::async, [address = address] {
      return std::make_shared<SshConnection>(address);
    });
  }
};

config::SshHost host_for(const config::Config& config, const plan::Job& test,
                         const std::string& typed) {
  for (const std::string& name : {test.runner, typed}) {
    const auto runner = std::ranges::find(config.runners, name, &config::Runner::name);
    if (runner != config.runners.end() && runner->ssh) return *runner->ssh;
  }
  if (typed.empty()) {
    config::reject("", fmt("there is no host for {}", test.id),
                   "write `--on ssh://HOST`, or give the test's runner `ssh = \"HOST\"`");
  }
  return config::parse_ssh_host({typed});
}

JobResult test_on(Host& host, const config::Config& config, const plan::Job& job,
                  const JobResult& bundled) {
  JobResult result = result_after(job, bundled);
  if (bundled.status == Status::kPassed && job.platform != platform::host_platform()) {
    result = result_for(job, bundled.fingerprint, Status::kNotRun,
                        fmt("it needs a {} machine", job.platform));
  } else if (bundled.status == Status::kPassed) {
    try {
      if (!host.connection.get()->is_open()) host.connect();
      return host.connection.get()->test(config, job);
    } catch (const Error& error) {
      result = result_for(job, bundled.fingerprint, Status::kBroken, error.what());
      result.output = error.problem().cause;
      result.hint = error.problem().hint;
    }
  }
  report::print_job(result);
  return result;
}

}  // namespace

LocalRun run_over_ssh(const config::Config& config, const plan::Plan& plan,
                      std::span<const plan::Job> jobs, LocalOptions options,
                      const std::string& host) {
  require_linux("SSH");
  const project::Workspace workspace{config.project};
  Jobs here;
  std::vector<Host> hosts;
  for (const plan::Job& job : jobs) {
    if (job.build.empty()) here.push_back(job);
    if (job.kind != plan::Kind::kTest) continue;
    const config::SshHost address = host_for(config, job, host);
    if (!std::ranges::contains(hosts, address, &Host::address)) hosts.push_back({address});
    std::ranges::find(hosts, address, &Host::address)->tests.push_back(job);
  }
  const auto lock = lock_project(workspace);
  for (Host& each : hosts) {
    forget_results(workspace, each.tests);
    // The connection is made during the build, unless a question from ssh could get lost in it.
    each.connect();
    if (console::is_terminal()) each.connection.wait();
  }

  options.tests = false;
  LocalRun run = run_under_lock(config, plan, here, options);
  std::vector<std::vector<JobResult>> tested(hosts.size());
  parallel_for(hosts.size(), hosts.size(), [&](std::size_t index) {
    for (const plan::Job& job : hosts[index].tests) {
      const JobResult& bundled = *std::ranges::find(run.results, bundle_of(job), &JobResult::id);
      tested[index].push_back(test_on(hosts[index], config, job, bundled));
      if (job.platform == platform::host_platform()) {
        runner::write_result(workspace.results(), tested[index].back());
      }
    }
  });
  std::erase_if(run.results, [&](const JobResult& result) {
    return plan.job(result.id).kind == plan::Kind::kTest;
  });
  run.results.append_range(tested | std::views::join);
  return run;
}

}  // namespace cukiln::engines
