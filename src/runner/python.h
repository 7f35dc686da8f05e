// The fresh Python environment of a test that has wheels or requirements.
#pragma once
#include <optional>
#include <string>

#include "runner/session.h"

namespace cukiln::runner {

bool needs_python_environment(const Session& session);
/// The tool to install, if the job is for a version of Python that is not on PATH.
std::optional<std::string> missing_python(const Session& session);
/// Makes the environment, if one is needed, and puts it first on the session's PATH.
void make_python_environment(Session& session);
/// The session's Python, and every package that it sees, with its version; empty if there is none.
std::string python_packages(const Session& session);

}  // namespace cukiln::runner
