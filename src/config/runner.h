// [runner.NAME]: a kind of machine that tests run on.
#pragma once
#include <optional>
#include <string>

#include "config/table.h"
#include "cuda/compat.h"

namespace cukiln::config {

struct Container {
  std::string image;
  Strings options;  ///< Words for `docker run`.
};

struct SshHost {
  std::string destination;  ///< [USER@]HOST
  std::string port;

  bool operator==(const SshHost&) const = default;
};

struct Runner {
  std::string name;
  std::string place;
  std::string platform;  ///< "linux-64" unless it is given.
  std::optional<cuda::Arch> gpu;
  std::optional<cuda::Driver> driver;
  std::string driver_version;  ///< `driver` as precisely as it is given: "580" or "580.65.06".
  std::optional<Container> container;
  Strings github;  ///< Its labels.
  Strings slurm;   ///< Options for sbatch.
  std::optional<SshHost> ssh;
};

/// From [ssh://][USER@]HOST[:PORT].
SshHost parse_ssh_host(const Value& value);
Runner read_runner(Table& table);

}  // namespace cukiln::config
