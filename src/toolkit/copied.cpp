// Toolkits copied out of a container image, or by the user's own command.
#include <algorithm>
#include <ranges>

#include "base/glob.h"
#include "base/parallel.h"
#include "base/pattern.h"
#include "config/placeholders.h"
#include "job/environment.h"
#include "job/script.h"
#include "job/step.h"
#include "platform/console.h"
#include "platform/process.h"
#include "toolkit/sources.h"

namespace cukiln::toolkit {
namespace {

constexpr std::chrono::hours kLongest{2};

void copy_from_image(const Spec& spec, const Request& request, const fs::path& folder) {
  cuda::Version update = *cuda::Version::parse(spec.cuda);
  update.parts.resize(3);
  const std::string image = request.image.empty()
                                ? fmt("docker.io/nvidia/cuda:{}-devel-ubuntu22.04", update.text())
                                : config::fill_in(request.image, {{"cuda", spec.cuda}});
  if (!spec.platform.starts_with("linux") || image.starts_with('-')) {
    config::reject("", fmt("cannot take {} from the image `{}`", spec.title(), image),
                   "the `container` source takes the name of a Linux image");
  }
  const auto run = [](Strings argv) {
    return platform::output_of({.argv = std::move(argv), .timeout = kLongest});
  };
  for (const char* name : {"docker", "podman"}) {
    const auto engine = platform::find_program(name);
    if (!engine) continue;
    const std::string created =
        run({*engine, "create", "--platform",
             spec.platform == "linux-64" ? "linux/amd64" : "linux/arm64", image, "true"});
    const std::string container(trim(created).substr(trim(created).rfind('\n') + 1));
    const auto remove = [&] { platform::run({.argv = {*engine, "rm", container}}); };
    try {
      run({*engine, "cp", container + ":/usr/local/cuda/.", folder});
    } catch (const Error&) {
      remove();
      throw;
    }
    return remove();
  }
  const auto apptainer = platform::find_program("apptainer");
  if (!apptainer) {
    throw Error({.message = "the `container` source needs docker, podman or apptainer",
                 .hint = "install one of them, or use the `redist` source"});
  }
  if (spec.platform != platform::host_platform()) {
    throw Error({.message = fmt("apptainer cannot give {}", spec.title()),
                 .cause = "it takes the image for this machine's processor",
                 .hint = "install docker or podman, or use the `redist` source"});
  }
  const bool as_written = image.contains("://") || image.ends_with(".sif");
  run({*apptainer, "exec", "--bind", folder.string() + ":/mnt",
       as_written ? image : "docker://" + image, "cp", "-RP", "/usr/local/cuda/.", "/mnt"});
}

/// The command fetches from a private server, so any variable that could be a credential is masked.
Strings get_command_secrets(Strings names) {
  const Pattern credential_name("(?i)token|secret|password|key");
  for (const auto& [name, value] : platform::environment()) {
    if (credential_name.found_in(name)) names.push_back(name);
  }
  return job::get_secret_values(names);
}

void copy_by_command(const Spec& spec, const Request& request, const fs::path& folder) {
  if (request.command.empty()) {
    config::reject("", fmt("the `command` source has no command for {}", spec.platform),
                   R"(in [toolkit], add `run = "… {cuda_root}"`)");
  }
  const Strings argv = job::make_script_command(
      request.command, {{"cuda_root", folder}, {"cuda", spec.cuda}, {"platform", spec.platform}});
  const auto failure =
      job::run_step({.name = "the toolkit command",
                     .command = {.argv = argv,
                                 .env = job::inherit_environment({}),
                                 .dir = request.project,
                                 .timeout = kLongest},
                     .secrets = get_command_secrets(request.secret_names),
                     .on_line = [](std::string_view line) { console::log(fmt("{}\n", line)); }});
  if (failure) throw Error(*failure);
}

/// Copy tools often keep the last folder of their source.
void hoist_root(const fs::path& folder) {
  for (const char* pattern : {"bin/nvcc*", "*/bin/nvcc*", "*/*/bin/nvcc*"}) {
    const Paths found = expand_glob(folder, pattern);
    if (found.empty()) continue;
    const fs::path root = fs::canonical(found[0].parent_path().parent_path());
    if (root == folder) return;
    const fs::path moved = folder.parent_path() / "inner";
    if (is_within(root, folder)) {
      fs::rename(root, moved);
    } else {
      // The command made a link, and what it leads to must stay as it is.
      fs::copy(root, moved, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    }
    fs::remove_all(folder);
    return fs::rename(moved, folder);
  }
  throw Error({.message = "the copy holds no bin/nvcc",
               .hint = "copy the toolkit into {cuda_root}, or use a `devel` image"});
}

Digest digest_of_tree(const fs::path& folder) {
  Paths files = fs::recursive_directory_iterator(folder) | std::ranges::to<Paths>();
  std::ranges::sort(files);
  Strings digests(files.size());
  parallel_for(files.size(), platform::core_count(), [&](std::size_t index) {
    const fs::path& file = files[index];
    if (fs::is_symlink(file)) {
      digests[index] = fs::read_symlink(file);
    } else if (fs::is_regular_file(file)) {
      digests[index] = sha256_file(file);
    }
  });
  Hasher hasher;
  for (const auto& [file, digest] : std::views::zip(files, digests)) {
    hasher.field(file.lexically_relative(folder).generic_string()).field(digest);
  }
  return hasher.digest();
}

}  // namespace

Packages fill_by_copy(const Spec& spec, const Request& request, const fs::path& folder) {
  fs::create_directories(folder);
  (request.source == "container" ? copy_from_image : copy_by_command)(spec, request, folder);
  hoist_root(folder);
  cuda::Version version = *cuda::Version::parse(spec.cuda);
  if (spec.platform == platform::host_platform()) {
    const auto copy = probe_installed(folder);
    if (!copy) {
      throw Error({.message = "the nvcc that was copied does not run",
                   .hint = "copy in a way that keeps the permission to execute"});
    }
    // nvcc does not know which update it is part of.
    const bool update = version.parts.size() > 2 && !names_nvcc_build(version);
    if (!copy->version.within(update ? version.release() : version)) {
      const cuda::Version found =
          names_nvcc_build(version) ? copy->version : copy->version.release();
      throw Error({.message = fmt("the copy is CUDA {}, not {}", found.text(), spec.cuda),
                   .hint = "use {cuda} in the image's name or the command"});
    }
    version = copy->version;
  }
  return {{"cuda_nvcc", version.text(), request.source, digest_of_tree(folder)}};
}

}  // namespace cukiln::toolkit
