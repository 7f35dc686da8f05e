// The first level of the cache: under one key, a few results, each with the manifest that says when
// it is the right one.
#pragma once
#include <future>
#include <optional>
#include <string>

#include "compile/recipe.h"
#include "compile/setting.h"
#include "compile/symbol_renaming.h"
#include "store/store.h"

namespace cukiln::compile {

struct Result {
  std::string manifest;
  Digest output;  ///< The key of the entry that holds it, as the part "output".
  Messages messages;
  std::string dependencies;         ///< The dependency file; for nvcc, without its target.
  std::string module_dependencies;  ///< For Request::module_depfile.
  std::string module_id;            ///< As the stored output has it.
  SymbolRenaming renaming;
  std::uint64_t milliseconds = 0;  ///< What making it costs with no cache.
};

struct Found {
  Result result;
  store::Entry output;
  bool from_remote = false;
};

class Results {
 public:
  /// With `guess_ahead`, the remote also keeps the newest output under a name made from the key.
  Results(const store::Store& store, const Setting& setting, Digest key, bool guess_ahead = false)
      : store_(store), setting_(setting), key_(std::move(key)), guess_ahead_(guess_ahead) {}

  /// Looks here, then on the remote.
  std::optional<Found> find();
  /// Why the newest result did not do. Empty if there was none.
  [[nodiscard]] const std::string& mismatch() const { return mismatch_; }
  /// Stores it, with those that `find` saw.
  void add(const Result& result, store::Store::Reach reach = store::Store::Reach::kShared);

 private:
  std::optional<Found> search(const store::Entry& list, bool from_remote);
  std::optional<store::Entry> find_output(const Digest& key);
  [[nodiscard]] Digest newest_output_name() const;

  const store::Store& store_;
  const Setting& setting_;
  Digest key_;
  bool guess_ahead_;
  Strings others_;
  std::string mismatch_;
  std::future<std::string> newest_output_;
};

/// Stores a file as a Result's output, and returns its key.
Digest store_output(const store::Store& store, const fs::path& file);

}  // namespace cukiln::compile
