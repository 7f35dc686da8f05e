// Where toolkits come from. Each source has a file of its own.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "cuda/components.h"
#include "toolkit/pin.h"
#include "toolkit/toolkit.h"

namespace cukiln::toolkit {

using Packages = std::vector<Package>;

/// NVIDIA's components of a spec, with all that they need.
std::vector<cuda::Part> parts_of(const Spec& spec);
/// Whether the third number of a version is nvcc's build, as in 12.8.93, and not an update.
bool names_nvcc_build(const cuda::Version& version);

// `resolve_*` asks a source which packages it has for a spec. `fill_*` puts exactly those, checked
// against their digests, in a folder that does not exist yet.

Packages resolve_conda(const Spec& spec);
/// `destination` is where the folder will end up: some packages write it into their files.
void fill_from_conda(const Pin& pin, const fs::path& folder, const fs::path& destination);

Packages resolve_redist(const Spec& spec);
/// The address of a package that has a `path`.
std::string redist_url(const Package& package);

Packages resolve_pypi(const Spec& spec);
/// NVIDIA's wheels of some components, of the spec's release.
Packages resolve_wheels(const Spec& spec, const std::vector<cuda::Part>& parts);
/// One wheel, by a requirement such as "nvidia-nccl-cu12==2.27.*".
Package resolve_wheel(const std::string& requirement, const std::string& platform);
/// NVIDIA's wheel of NCCL; the newest, if `version` is empty.
Package resolve_nccl(int cuda_major, const std::string& version, const std::string& platform);
/// Leaves the wheel at download_path.
void download_wheel(const Package& package, const std::string& platform);

/// For the redist and pypi sources.
void fill_from_archives(const Pin& pin, const fs::path& folder);

/// The `container` and `command` sources, which can say what they have only by copying it. The one
/// package that they return stands for the whole folder.
Packages fill_by_copy(const Spec& spec, const Request& request, const fs::path& folder);

/// A toolkit that cukiln did not put where it is.
struct Installed {
  fs::path root;
  cuda::Version version;  ///< nvcc's own.
};

/// Nothing unless `root`/bin/nvcc runs and names its version.
std::optional<Installed> probe_installed(const fs::path& root);
/// The roots that the environment or the usual places offer, the preferred first.
Paths installed_roots();
/// Whether it is the release, or the update, that `wanted` names. Empty text takes any.
bool is_version(const Installed& installed, const std::string& wanted);
/// Whether the first dotted number that `program --version` prints is within `wanted`, if any.
bool has_version(const fs::path& program, const std::string& wanted);
/// The names of those components that a root lacks, or has in another version.
Strings missing_components(const fs::path& root, const Strings& components,
                           const cuda::Version& cuda);

}  // namespace cukiln::toolkit
