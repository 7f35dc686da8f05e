#include "engines/slurm_client.h"

#include <algorithm>
#include <array>

#include "config/table.h"
#include "platform/console.h"
#include "platform/link.h"
#include "platform/process.h"

namespace cukiln::engines {
namespace {

/// Variables such as SQUEUE_PARTITION and SCANCEL_STATE would hide jobs, and SBATCH_WAIT would hold
/// up the rest.
Strings unsteered(const Strings& argv) {
  Strings command = {"env"};
  for (const auto& [name, value] : platform::environment()) {
    if (starts_with_any(name, {"SQUEUE_", "SINFO_", "SCANCEL_", "SBATCH_WAIT", "SBATCH_ARRAY_INX",
                               "SBATCH_CLUSTERS", "SBATCH_ERROR"})) {
      command.append_range(Strings{"-u", name});
    }
  }
  command.append_range(argv);
  return command;
}

platform::Outcome ask(const Strings& argv) { return platform::run({.argv = unsteered(argv)}); }

Strings scancel(const Strings& arguments) {
  Strings argv = {"scancel", "--quiet"};
  argv.append_range(arguments);
  return unsteered(argv);
}

}  // namespace

bool SlurmState::is_final() const {
  return std::ranges::contains(
      std::to_array<std::string_view>({"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE",
                                       "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "PREEMPTED",
                                       "REVOKED", "FORGOTTEN"}),
      name);
}

SlurmClient::SlurmClient() : token_(temporary_sibling("").string().substr(1, 6)) {}

SlurmClient::~SlurmClient() {
  // An interrupt can come after Slurm took a job and before it told its id.
  if (!being_submitted_.empty()) platform::run_to_clean_up(scancel({"--name", being_submitted_}));
  if (open_.empty()) return;
  console::status(platform::run_to_clean_up(scancel(open_)) ? "Cancelled" : "Not cancelled",
                  "Slurm's jobs " + join(open_, ", "), console::Tone::kWarning);
}

std::string SlurmClient::submit(const std::string& name, const Strings& options,
                                const Strings& argv, const fs::path& dir) {
  being_submitted_ = fmt("{}.{}", name, token_);
  Strings command = {"sbatch"};
  command.append_range(options);
  command.append_range(Strings{"--parsable", "--no-requeue", "--kill-on-invalid-dep=yes",
                               "--job-name=" + being_submitted_, "--chdir=" + dir.string(),
                               "--wrap=exec " + shell_join(argv)});
  const platform::Outcome outcome = ask(command);
  being_submitted_.clear();
  const auto printed = lines(outcome.out);
  const std::string id(printed.empty() ? "" : printed.back().substr(0, printed.back().find(';')));
  if (!outcome.ok() || !parse_number<std::uint64_t>(id)) {
    throw Error({.message = "Slurm refused it",
                 .cause = std::string(trim(outcome.err)),
                 .hint = "give sbatch the options that this cluster needs, in [slurm] or in the "
                         "runner's `slurm`"});
  }
  return open_.emplace_back(id);
}

std::optional<std::map<std::string, SlurmState>> SlurmClient::look() {
  // Given several ids instead of a user, squeue would fetch every job of the cluster.
  const platform::Outcome outcome =
      ask({"squeue", "--noheader", "--me", "--all", "--states=all", "--format=%i|%T|%r"});
  if (!outcome.ok()) return std::nullopt;
  std::map<std::string, SlurmState> states;
  for (const std::string& id : open_) states[id] = {"FORGOTTEN"};
  for (const std::string_view line : lines(outcome.out)) {
    const Strings fields = split(line, '|');
    if (fields.size() >= 3 && states.contains(fields[0]))
      states[fields[0]] = {fields[1], fields[2]};
  }
  std::erase_if(open_, [&](const std::string& id) { return states.at(id).is_final(); });
  return states;
}

void SlurmClient::cancel(const Strings& ids) {
  if (!ids.empty()) platform::run({.argv = scancel(ids)});
}

std::size_t cores_in_partition(const std::string& partition) {
  if (!platform::find_program("sbatch")) {
    config::reject("", "there is no `sbatch` on PATH", "run this on a login node of the cluster");
  }
  const platform::Outcome outcome =
      ask({"sinfo", "--noheader", "--all", "--exact", "--format=%P %c"});
  if (!outcome.ok()) {
    throw Error({.message = "Slurm does not answer",
                 .cause = std::string(trim(outcome.err)),
                 .exit = Exit::kIncomplete});
  }
  Strings known;
  std::vector<std::size_t> cores;
  for (const std::string_view line : lines(outcome.out)) {
    const std::string name(line.substr(0, line.find_first_of("* ")));
    if (!std::ranges::contains(known, name)) known.push_back(name);
    if (partition.empty() ? line.contains('*')
                          : std::ranges::contains(split(partition, ','), name)) {
      cores.push_back(parse_number<std::size_t>(line.substr(line.rfind(' ') + 1)).value_or(1));
    }
  }
  if (!cores.empty()) return std::ranges::min(cores);
  config::reject("",
                 partition.empty() ? "the cluster has no default partition"
                                   : fmt("the cluster has no partition `{}`", partition),
                 config::suggest(partition, known));
}

}  // namespace cukiln::engines
