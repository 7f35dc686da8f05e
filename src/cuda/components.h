// The parts of CUDA, each under one name, and what every source calls them.
#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "cuda/version.h"

namespace cukiln::cuda {

/// Lists of names are separated by spaces.
struct Component {
  std::string_view name;
  std::string_view redist;  ///< Keys in NVIDIA's manifest; the first that is there is taken.
  std::string_view conda;   ///< Packages, all needed.
  std::string_view pypi;    ///< NVIDIA's wheel; "{}" is the CUDA major.
  std::string_view marker;  ///< A file under a toolkit's root that shows that it is there.
  std::string_view needs;   ///< Other components, taken if the release has them.
  int since = 0;            ///< The first release that has it apart: 1204 for CUDA 12.4.
  std::string_view product = "cuda";  ///< Whose manifests list it.

  /// Whether it is versioned apart from CUDA, as cuDNN and Nsight Compute are.
  [[nodiscard]] bool own_version() const { return product != "cuda" || name == "ncu"; }
  [[nodiscard]] bool exists_in(const Version& cuda) const;
};

/// "ncu@2026.2", taken apart. The version is empty if none is given.
struct Wanted {
  std::string name;
  std::string version;
};
Wanted parse_wanted(std::string_view text);

/// By its name or by any source's, as in "libcublas" or "nsight-compute". Null if there is none.
const Component* find_component(std::string_view name);
Strings component_names();

struct Part {
  const Component* component;
  std::string version;    ///< Its own, if one was asked for.
  bool optional = false;  ///< Only another component asked for it.
};

/// The named components of a release, with all that they need, each once and sorted by name.
std::vector<Part> expand_components(const Strings& names, const Version& cuda);

}  // namespace cukiln::cuda
