// Which jobs passed on one set of sources, and what each of them read.
#pragma once
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/json.h"
#include "project/input_state.h"
#include "store/store.h"

namespace cukiln::changes {

/// All but the long lists. Paths are relative to the project.
struct Facts {
  std::set<std::string> globs;
  project::InputStates loose;  ///< The inputs whose changes git's diff would miss.
  bool any_name = false;       ///< It looked for a file whose name is not known.
  std::string unseen;          ///< Something that may have read other files; empty if nothing.
  double seconds = 0;
  Digest bundle;                   ///< Its key in the store, if it is there.
  bool has_checkout_path = false;  ///< Its tests can read the checkout through a compiled-in path.
  /// The job failed on these sources, or its pass no longer holds. Unlike a missing record, this
  /// overrides a pass in a remote.
  bool failed = false;
  std::int64_t time = 0;  ///< When the job ran, in milliseconds since 1970. The later record wins.
};

struct Record : Facts {
  std::set<std::string> files;
  std::set<std::string> names;  ///< A file that gains or loses such a name may change the build.
};

void to_json(Json& json, const Record& record);
void from_json(const Json& json, Record& record);

/// Jobs share most of their inputs, so each path is kept once and a job holds one bit for it.
class Records {
 public:
  struct Job : Facts {
    std::string bits;

    [[nodiscard]] bool has(std::size_t place) const {
      return place / 8 < bits.size() && (bits[place / 8] >> (place % 8) & 1) != 0;
    }
  };

  /// This machine's and the remote's. Damaged ones are missing ones.
  static Records load(const store::Store& store, const Digest& key);
  void save(const store::Store& store, const Digest& key) const;

  void put(const std::string& id, const Record& record);
  /// Imports the jobs of `other` that `filter` accepts, unless this has a later record of them.
  void import_jobs(const Records& other, const std::function<bool(const std::string&)>& filter);
  /// Returns null unless the job's record is of a pass.
  [[nodiscard]] const Job* find_pass(const std::string& id) const;
  [[nodiscard]] Record get(const std::string& id) const;

  std::map<std::string, Job> jobs;
  Strings paths;  ///< A name stands here after a "/".

 private:
  static Records parse(const store::Entry& entry);
  std::size_t place_of(const std::string& path);

  std::unordered_map<std::string, std::size_t> places_;  ///< Filled on first use.
};

}  // namespace cukiln::changes
