// Which of a bundle's files each test may read.
#pragma once
#include "runner/session.h"

namespace cukiln::runner {

/// For each test, a digest of its program, the libraries that it loads, all the data in the bundle,
/// and any other test's program or library that one of those or its command line names. A script,
/// or a test with a fixture or a dependency, may read everything. Modes, links and directories
/// count.
std::vector<Digest> digest_inputs(const Session& session, const Tests& tests);
/// Returns those of `names` that are a word in a command or in a file of the project's own.
std::set<std::string> find_mentioned_names(const Session& session, const Strings& names);
/// A test's program as a key of the manifest's `binaries`; empty if it is not among them.
std::string bundled_program(const bundle::Bundle& bundle, const Strings& argv);

}  // namespace cukiln::runner
