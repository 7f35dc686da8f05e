// Python environments for builds, made with uv.
#pragma once
#include <span>

#include "build/products.h"
#include "build/session.h"

namespace cukiln::build {

class Python {
 public:
  /// Finds or installs uv and the job's interpreter, and gives uv pip's choice of index.
  explicit Python(Session& session);

  /// Replaces `folder` with an empty environment, and returns its interpreter.
  fs::path create_environment(const fs::path& folder) const;
  /// `arguments` are pip's.
  void install(const fs::path& interpreter, const Strings& arguments,
               const std::string& step = "installing Python packages") const;
  /// The command that runs a tool from PATH, or else from the index.
  [[nodiscard]] Strings tool(const std::string& name) const;

 private:
  Session& session_;
  std::string uv_;
  std::string interpreter_;
};

fs::path interpreter_in(const fs::path& environment);
std::string file_url(const fs::path& path);
/// The distribution of a wheel, from its file name.
std::string distribution_of(const fs::path& wheel);
/// A constraints file's text that allows only these very files for their distributions.
std::string pins_for(std::span<const fs::path> wheels);

/// Returns pip constraints for a test: the `requirements` of its builds that select a version by
/// `==` or by a placeholder, except for packages whose version the test names. `cuda` is the
/// test's.
Strings get_test_constraints(const config::Config& config, const plan::Plan& plan,
                             const plan::Job& test, const std::string& cuda);

/// For each `offline` test in the bundle of `job`, downloads its requirements and those of the
/// wheels under test, and records their folder in `products`.
void download_requirements(const config::Config& config, const plan::Plan& plan,
                           const plan::Job& job, const Options& options, Products& products);

}  // namespace cukiln::build
