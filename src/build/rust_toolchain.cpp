#include "build/rust_toolchain.h"

#include "cuda/version.h"
#include "job/failure.h"
#include "platform/process.h"
#include "toolkit/rust_channel.h"

namespace cukiln::build {
namespace {

void use_rustup(Session& session, const fs::path& rustup, const std::string& named) {
  // An inherited value would overrule the file.
  if (!session.configured_variables.contains("RUSTUP_TOOLCHAIN"))
    session.env.erase("RUSTUP_TOOLCHAIN");
  if (!named.empty()) session.env["RUSTUP_TOOLCHAIN"] = named;
  const Strings which = {rustup, "which", "cargo"};
  platform::Environment asking = session.env;
  asking["RUSTUP_AUTO_INSTALL"] = "0";
  platform::Outcome found = platform::run({.argv = which, .env = asking, .dir = session.dir});
  if (!found.ok()) {
    // With no name it follows the file, with its components and profile.
    Strings argv = {rustup, "toolchain", "install", "--no-self-update"};
    if (!named.empty()) argv.append_range(Strings{"--profile=minimal", "--", named});
    job::run_infrastructure_work([&] { session.run("installing Rust", argv); });
    found.out = session.capture("rustup", which);
  }
  const auto cargo = session.find("cargo");
  if (cargo && fs::equivalent(*cargo, rustup)) return;
  platform::prepend_path(session.env, "PATH", fs::path(trim(found.out)).parent_path());
}

bool has_release(const Session& session, const cuda::Version& wanted) {
  if (!session.find("cargo") || !session.find("rustc")) return false;
  // "rustc 1.85.1 (4eb161250 2025-03-15)"
  const Strings words =
      split(platform::run({.argv = {"rustc", "--version"}, .env = session.env}).out, ' ');
  const auto version = words.size() > 1 ? cuda::Version::parse(words[1]) : std::nullopt;
  return version && version->within(wanted);
}

}  // namespace

void choose_rust(Session& session, const config::Build& table) {
  const auto channel = toolkit::find_rust_channel(table, session.dir);
  if (const auto rustup = session.find("rustup"); rustup && channel) {
    return use_rustup(session, *rustup, table.rust);
  }
  if (channel.value_or("").empty() || channel == "stable") {
    session.provide("cargo", "rust");
  } else if (const auto release = cuda::Version::parse(*channel)) {
    if (!has_release(session, *release)) session.add_tools({"rust@" + *channel});
  } else {
    throw Error({.message = fmt("Rust {} needs rustup, which is not on PATH", *channel),
                 .place = table.place,
                 .hint = "install rustup, or name a release such as `rust = \"1.85\"`"});
  }
}

}  // namespace cukiln::build
