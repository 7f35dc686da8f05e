// Slurm's own commands.
#pragma once
#include <map>
#include <optional>
#include <string>

#include "base/files.h"
#include "base/text.h"

namespace cukiln::engines {

struct SlurmState {
  std::string name;  ///< "PENDING", "COMPLETED" and so on.
  std::string reason;

  [[nodiscard]] bool is_final() const;
};

/// Cancels, when it goes, every job that it submitted and has not seen end.
class SlurmClient {
 public:
  SlurmClient();
  SlurmClient(const SlurmClient&) = delete;
  SlurmClient& operator=(const SlurmClient&) = delete;
  ~SlurmClient();

  /// Returns Slurm's id for the job, and throws if Slurm refuses it.
  std::string submit(const std::string& name, const Strings& options, const Strings& argv,
                     const fs::path& dir);
  /// By id, of the jobs that had not ended at the last look. One that Slurm no longer knows is
  /// "FORGOTTEN". Nothing if Slurm does not answer.
  std::optional<std::map<std::string, SlurmState>> look();
  static void cancel(const Strings& ids);

 private:
  std::string token_;
  std::string being_submitted_;
  Strings open_;
};

/// The cores of a partition's smallest node; empty names the default one. Throws if there is none.
std::size_t cores_in_partition(const std::string& partition);

}  // namespace cukiln::engines
