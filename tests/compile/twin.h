// Runs a command through the plain compiler and through cukiln, and demands the same outcome.
#pragma once
#include <map>
#include <set>
#include <string>

#include "support/sandbox.h"

namespace cukiln::testing {

/// Starts a source file. nvcc then makes a module id as long as cukiln's, so that objects can be
/// compared byte for byte.
inline const std::string kAnchor = "int first_global_name() { return 0; }\n";

/// With process ids and module ids masked.
std::string without_chance(std::string text);

class Twin : public Sandbox {
 public:
  explicit Twin(std::string compiler);

  /// Compares exit status, stdout, stderr and every file written, but for temporary names and the
  /// module id. `arguments` are split as by a shell. Returns the cache's verdict: "hit",
  /// "device reused", "miss" or "uncached". Leaves cukiln's files in place.
  std::string compile(const std::string& arguments);
  /// Through cukiln alone, which must succeed.
  std::string cached(const std::string& arguments);
  /// Why the last compile was not a hit.
  [[nodiscard]] std::string reason() const;
  void edit(const fs::path& file, std::string_view from, std::string_view to) const;

  /// Where commands run.
  fs::path folder;
  /// Of the last `compile`.
  platform::Outcome last;

 private:
  using Files = std::map<std::string, std::string>;
  struct Effect {
    platform::Outcome outcome;
    Files written;
  };
  [[nodiscard]] Files files() const;
  [[nodiscard]] Strings last_event() const;
  Effect run_once(Strings launcher, const std::string& arguments);

  std::string compiler_;
  std::set<std::string> outputs_;
};

}  // namespace cukiln::testing
