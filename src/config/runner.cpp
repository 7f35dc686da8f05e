#include "config/runner.h"

#include <algorithm>

#include "config/engines.h"
#include "config/matrix.h"

namespace cukiln::config {
namespace {

std::optional<Container> read_container(Table& table) {
  constexpr Table::Help kHelp = "The image that its tests run in, with options for `docker run`";
  Container container{.options = {"--gpus", "all"}};
  if (table.is_text("container", kHelp)) {
    container.image = *table.text("container", kHelp);
  } else {
    Table own = table.table("container", kHelp);
    container.image = own.text("image", "The image").value_or("");
    Strings options = own.texts("options", "Options for `docker run`");
    if (table.type("container") == Table::Type::kMissing) return std::nullopt;
    own.require("image", R"(add one, such as `image = "ubuntu:24.04"`)");
    if (own.type("options") == Table::Type::kScalar) options = split(options.at(0), ' ');
    std::erase(options, "");
    const auto selects_gpus = [](const std::string& option) {
      return option.starts_with("--gpus") || option.contains("nvidia.com/gpu=");
    };
    if (std::ranges::any_of(options, selects_gpus)) container.options.clear();
    container.options.append_range(options);
  }
  if (container.image.empty() || container.image.starts_with('-')) {
    table.fail("container", fmt("`{}` is not an image", container.image),
               "put options in `options`");
  }
  return container;
}

}  // namespace

SshHost parse_ssh_host(const Value& value) {
  std::string text(trim(value.text));
  if (lowercase(text).starts_with("ssh://")) text.erase(0, 6);
  if (text.ends_with('/')) text.pop_back();
  SshHost host{text};
  // An IPv6 address needs brackets to have a port.
  const std::size_t colon = text.rfind(':');
  const bool has_port = text.contains("]:") || std::ranges::count(text, ':') == 1;
  if (has_port) host = {text.substr(0, colon), text.substr(colon + 1)};
  std::erase_if(host.destination, [](char letter) { return letter == '[' || letter == ']'; });
  const std::string& name = host.destination;
  if (name.empty() || name.starts_with('-') || name.contains("@-") || name.ends_with('@') ||
      name.find_first_of(" \t\r\n/'\"`$;&|<>(){}") != std::string::npos ||
      (has_port && !parse_number<std::uint16_t>(host.port))) {
    reject(value.place, fmt("`{}` is not an SSH host", value.text),
           "write HOST, USER@HOST or HOST:PORT, and put other options in ~/.ssh/config");
  }
  return host;
}

Runner read_runner(Table& table) {
  Runner runner{.name = table.name(), .place = table.place()};
  const auto platform = table.text("platform", "Its platform, such as \"linux-64\"");
  table.offer("platform", offer_of_axis("platform"));
  runner.platform =
      checked_axis_value("platform", {platform.value_or("linux-64"), table.place("platform")});
  if (const auto gpu = table.text("gpu", "Its GPU's architecture, such as \"sm_90\"")) {
    runner.gpu = cuda::Arch::parse(*gpu);
    if (!runner.gpu) {
      table.fail("gpu", fmt("`{}` is not a GPU architecture", *gpu),
                 "write it like \"sm_90\"; `cukiln doctor` on the runner prints it");
    }
    runner.gpu->suffix = 0;
  }
  if (const auto driver = table.text("driver", "Its NVIDIA driver, such as \"580\"")) {
    runner.driver = cuda::Driver::parse(*driver);
    if (!runner.driver) {
      table.fail("driver", fmt("`{}` is not a driver version", *driver),
                 R"(write it like "580" or "580.65.06", not as the CUDA version that it supports)");
    }
    runner.driver_version = trim(driver->substr(driver->find_first_of("0123456789")));
  }
  runner.container = read_container(table);
  runner.github = table.texts("github", "Its labels in GitHub Actions");
  runner.slurm = read_sbatch_options(table, "slurm", "Options for sbatch that lead to it");
  if (const auto ssh = table.text("ssh", "Its name for ssh")) {
    runner.ssh = parse_ssh_host({*ssh, table.place("ssh")});
  }
  return runner;
}

}  // namespace cukiln::config
