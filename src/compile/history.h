// What the steps of one source file cost before. It only steers: no result depends on it.
#pragma once
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "store/store.h"

namespace cukiln::compile {

struct Cost {
  std::uint64_t milliseconds = 0;  ///< Of CPU time.
  std::uint64_t memory = 0;
};

class History {
 public:
  History(const store::Store& store, const std::string& source_name);

  /// `name` has no white space.
  [[nodiscard]] std::optional<Cost> cost(const std::string& name) const;
  void note(const std::string& name, Cost cost);
  void save() const;

 private:
  const store::Store& store_;
  Digest key_;
  mutable std::mutex mutex_;
  std::map<std::string, Cost> costs_;
  std::map<std::string, Cost> noted_;
};

}  // namespace cukiln::compile
