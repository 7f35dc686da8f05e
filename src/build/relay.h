// `cukiln relay FILE ARGS…`: what a build tool runs in the place of a program, where it has no
// setting for what cukiln needs. FILE says what to do, so that no shell has to; `-` stands for
// $CUKILN_RELAY_FILE.
#pragma once
#include <optional>

#include "build/session.h"

namespace cukiln::build {

/// A script that runs `program` with its own arguments, and with `extra` before them unless one
/// of them starts with one of `unless`.
fs::path write_stand_in(Session& session, const fs::path& program, const Strings& extra,
                        const Strings& unless);

/// How a program would have been started.
struct Start {
  fs::path dir;
  Strings argv;
  config::Variables changes;  ///< To the session's environment, whose secrets are never written.
};

/// A command that starts nothing, and notes in `folder` how its arguments would have been started.
/// Its words hold no space. It is found on the session's PATH, and the folder is emptied.
Strings recording_command(Session& session, const fs::path& folder);
std::optional<Start> recorded_start(const fs::path& folder, const fs::path& program);

/// `arguments` are FILE and the rest.
int relay(std::span<const std::string> arguments);

}  // namespace cukiln::build
