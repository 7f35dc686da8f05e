#include "engines/container.h"

#include "base/pattern.h"
#include "platform/build_host.h"
#include "platform/console.h"
#include "platform/process.h"
#include "runner/gpus.h"

namespace cukiln::engines {
namespace {

/// Some distributions install Podman under the name `docker`.
bool is_podman(const fs::path& engine) {
  return engine.filename() == "podman" ||
         lowercase(platform::run({.argv = {engine, "--version"}}).out).starts_with("podman");
}

/// Returns the CDI names of the GPUs that a value of `--gpus` selects, such as "all", "2" or
/// "\"device=0,1\"".
Strings parse_gpu_request(const std::string& request) {
  const std::string value = replace_all(replace_all(request, "\"", ""), "'", "");
  Strings devices;
  bool is_in_device_list = false;
  for (const std::string& field : split(value, ',')) {
    if (field.contains('=')) is_in_device_list = field.starts_with("device=");
    const std::string item = field.substr(field.find('=') + 1);
    if (is_in_device_list) {
      devices.push_back(item);
    } else if (!field.contains('=') || field.starts_with("count=")) {
      for (int index = 0; index < parse_number<std::uint8_t>(item).value_or(0); ++index)
        devices.push_back(std::to_string(index));
    }
  }
  return devices.empty() ? Strings{"all"} : devices;
}

/// Replaces `--gpus`, which Podman before 5.0 accepts and ignores, with CDI devices.
Strings translate_for_podman(const Strings& options) {
  Strings translated;
  for (std::size_t i = 0; i < options.size(); ++i) {
    const bool has_separate_value = options[i] == "--gpus" && i + 1 < options.size();
    if (!has_separate_value && !options[i].starts_with("--gpus=")) {
      translated.push_back(options[i]);
      continue;
    }
    const std::string request =
        has_separate_value ? options[++i] : options[i].substr(options[i].find('=') + 1);
    for (const std::string& device : parse_gpu_request(request))
      translated.append_range(Strings{"--device", "nvidia.com/gpu=" + device});
  }
  return translated;
}

/// Returns CUDA_VISIBLE_DEVICES for the container. Returns nothing if it is not set, or if
/// `options` select some of the GPUs, which the container then numbers differently.
std::optional<std::string> get_visible_devices(const Strings& options) {
  static const Pattern all_gpus(R"((--gpus[ =]|nvidia\.com/gpu=)["']?all\b)");
  const platform::Environment environment = platform::environment();
  const auto visible = environment.find("CUDA_VISIBLE_DEVICES");
  if (visible == environment.end() || !all_gpus.found_in(join(options, " "))) return std::nullopt;
  // Slurm numbers CUDA_VISIBLE_DEVICES within the job's cgroup, which the container may be outside
  // of. nvidia-smi sees that cgroup too, so it can turn those indices into UUIDs.
  const Strings indices = split(visible->second, ',');
  if (indices.empty() || !environment.contains("SLURM_JOB_ID") ||
      !platform::find_program("nvidia-smi")) {
    return visible->second;
  }
  const platform::Outcome listing =
      platform::run({.argv = {"nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"},
                     .timeout = std::chrono::minutes(1)});
  const auto uuids = lines(listing.out);
  Strings devices;
  for (const std::string& device : indices) {
    const std::size_t index = parse_number<std::size_t>(device).value_or(uuids.size());
    devices.emplace_back(listing.ok() && index < uuids.size() ? uuids[index] : device);
  }
  return join(devices, ",");
}

bool has_host_driver() {
  return platform::has_gpu_driver() || runner::probe_gpus().state != runner::Gpus::State::kNone;
}

/// Whether CUDA_VISIBLE_DEVICES hides every GPU on purpose.
bool are_gpus_hidden() {
  const std::string visible = platform::variable("CUDA_VISIBLE_DEVICES");
  return platform::environment().contains("CUDA_VISIBLE_DEVICES") &&
         (visible.empty() || visible.starts_with('-'));
}

}  // namespace

std::optional<fs::path> find_container_engine() {
  return platform::find_program("docker").or_else([] { return platform::find_program("podman"); });
}

runner::JobResult test_in_container(const config::Container& container, const fs::path& archive,
                                    runner::JobResult result) {
  if (kWindows) {
    result.reason = fmt("it needs a Linux machine, for the container {}", container.image);
    return result;
  }
  const auto engine = find_container_engine();
  if (!engine) {
    result.reason = fmt("it needs Docker or Podman, for {}", container.image);
    return result;
  }
  // Made here, so that what the container's root writes in it can be removed. The image's user may
  // be any, and the private parent keeps this machine's other users out.
  const TempDir scratch;
  const fs::path work = scratch.path() / "work";
  const fs::path results = work / ".cukiln" / "results";
  fs::create_directories(results);
  for (const fs::path& directory : {work, results.parent_path(), results})
    fs::permissions(directory, fs::perms(0777));

  const bool has_driver = has_host_driver();
  Strings argv = {*engine, "run", "--rm", "--init"};
  // An image can take many gigabytes, which a machine with no GPU should be spared.
  if (!has_driver) argv.emplace_back("--pull=never");
  if (const auto devices = get_visible_devices(container.options))
    argv.append_range(Strings{"--env", "CUDA_VISIBLE_DEVICES=" + *devices});
  // The image's own entry point may be an application. One in `options` comes later, and wins.
  argv.emplace_back("--entrypoint=");
  argv.append_range(is_podman(*engine) ? translate_for_podman(container.options)
                                       : container.options);
  const std::string inside = "/cukiln/" + archive.filename().string();
  argv.append_range(Strings{"--volume", platform::own_executable().string() + ":/cukiln/cukiln:ro",
                            "--volume", archive.string() + ":" + inside + ":ro", "--volume",
                            work.string() + ":/cukiln/work", "--workdir", "/cukiln/work",
                            container.image, "/cukiln/cukiln", "test", inside, "--job", result.id});
  const platform::Outcome outcome =
      platform::run({.argv = argv, .merge_stderr = true, .on_out = console::log});

  const fs::path file = runner::result_path(results, result.id);
  if (!fs::exists(file)) {
    if (has_driver) result.status = runner::Status::kBroken;
    result.reason = has_driver
                        ? fmt("its container exited with {} and left no result", outcome.status)
                        : "it needs a GPU, and there is no NVIDIA driver";
    return result;
  }
  result = runner::read_result(file);
  if (result.status == runner::Status::kNotRun && result.gpus.devices.empty() && has_driver &&
      !are_gpus_hidden()) {
    result.status = runner::Status::kBroken;
    result.reason =
        fmt("this machine has an NVIDIA driver, but {} found no GPU in a container of {}",
            engine->filename().string(), container.image);
    result.hint =
        "install the NVIDIA Container Toolkit; for Podman, also run `nvidia-ctk cdi generate "
        "--output=/etc/cdi/nvidia.yaml`";
  }
  return result;
}

}  // namespace cukiln::engines
