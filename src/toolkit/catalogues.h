// The texts in which NVIDIA says which packages make up a release.
#pragma once
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "toolkit/pin.h"

namespace cukiln::toolkit {

struct RedistEntry {
  std::string version;
  /// Each `build` is a platform with its variant, if any: "linux-x86_64-cuda12". Each `path` is as
  /// the manifest has it. A field that the manifest lacks is empty.
  std::vector<Package> archives;
};
/// By NVIDIA's name for the component.
using RedistManifest = std::map<std::string, RedistEntry>;

/// Of a redistrib_X.Y.Z.json. Throws if it lists no component; `source` names it in an error.
RedistManifest parse_redist_manifest(std::string_view text, const std::string& source);

/// From the METADATA of the `cuda-toolkit` wheel: the release's own version of each wheel, as pip
/// takes it after `==`.
std::map<std::string, std::string> parse_wheel_versions(std::string_view metadata);

}  // namespace cukiln::toolkit
