// The last command that made a given output, kept on this machine alone: to say what changed at a
// miss, and to repeat it in `cache verify`.
#pragma once
#include <optional>
#include <string>

#include "compile/setting.h"
#include "store/store.h"

namespace cukiln::compile {

struct Invocation {
  Strings argv;
  Strings key_words;
  Strings variables;  ///< NAME=VALUE, of those that steer a compiler.
  std::string folder;
  std::string search_path;
  std::string project;
  Digest source;

  bool operator==(const Invocation&) const = default;

  static Invocation of(const Request& request, const Setting& setting);
  static Digest key_for(const Request& request);
  static std::optional<Invocation> load(const store::Store& store, const Digest& key);
  void save(const store::Store& store, const Digest& key) const;

  /// The flag, variable or file that differs from `before`. Values are left out.
  [[nodiscard]] std::string difference_from(const Invocation& before,
                                            const std::string& source_path) const;
};

}  // namespace cukiln::compile
