// Finding out what a build read, from what its tools left in the build tree.
#pragma once
#include "changes/checkout.h"
#include "changes/records.h"
#include "plan/plan.h"

namespace cukiln::changes {

class Learner {
 public:
  explicit Learner(const Checkout& checkout);

  /// Of a build or merge that has just passed in this checkout.
  Record learn(const plan::Job& job);
  [[nodiscard]] bool is_tracked(const std::string& name) const { return tracked_.contains(name); }

 private:
  struct Resolved {
    fs::path real;
    Strings links;  ///< Those of the repository that lie on the way.
  };
  /// What the text of a source file asks for, beyond what the compiler lists.
  struct Asks {
    Strings names;
    bool any_name = false;
    bool embeds = false;
  };

  void learn_cmake(const fs::path& tree, Record& record);
  void learn_cargo(const fs::path& tree, const fs::path& dir, Record& record);
  void learn_bundled(const plan::Job& job, Record& record);
  void add_other_inputs(const plan::Job& job, Record& record);
  void add_compiled(const fs::path& file, bool is_header, Record& record);
  void add_file(const fs::path& file, Record& record);
  void add_glob(const fs::path& glob, Record& record);
  const Resolved& resolve(const fs::path& path, int depth = 0);
  const Asks& asks_of(const fs::path& file);

  const Checkout& checkout_;
  fs::path snapshot_root_;
  std::unordered_set<std::string> tracked_;
  std::unordered_map<std::string, Resolved> resolved_;
  std::unordered_map<std::string, Asks> asks_;
};

}  // namespace cukiln::changes
