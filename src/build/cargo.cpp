// `kind = "cargo"`. `cargo test` is given a runner that writes down how each test binary would
// have been started, so its folder and environment are Cargo's own, and no test runs.
#include <algorithm>
#include <cctype>

#include "build/build_tree.h"
#include "build/cargo/local_artifacts.h"
#include "build/cmake_hook.h"
#include "build/kinds.h"
#include "build/relay.h"
#include "build/rust_toolchain.h"
#include "cuda/arch.h"

namespace cukiln::build {
namespace {

bool has_option(const Strings& arguments, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(arguments, [&](const std::string& argument) {
    return std::ranges::contains(
        names, argument.substr(0, argument.starts_with("--") ? argument.find('=') : 2));
  });
}

void steer_native_crates(Session& session) {
  if (!session.toolkit) return;
  // The cc crate knows nothing of archs, and would leave them to nvcc's default.
  session.env["NVCC"] =
      write_stand_in(session, session.caching_nvcc, cuda::gencode_flags(session.job.archs),
                     {"-arch", "--gpu-architecture", "-gencode", "--generate-code"});
  if (const auto cmake = session.find("cmake"); cmake && !session.env.contains("CMAKE")) {
    prefer_ninja(session);
    session.env["CMAKE"] = write_stand_in(session, *cmake, cmake_hook_arguments(session),
                                          {"--build", "--install", "--version", "-E", "-P"});
  }
}

/// The variable overrules a runner that the project has for the target, where `--config` would be
/// merged with it. The returned options serve any other target.
Strings set_runner(Session& session, const Strings& arguments, const fs::path& records) {
  const std::string& platform = session.job.platform;
  std::string triple = fmt("{}-{}", platform.ends_with("-64") ? "x86_64" : "aarch64",
                           platform.starts_with("win") ? "pc-windows-msvc" : "unknown-linux-gnu");
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with("--target=")) triple = arguments[i].substr(9);
    if (arguments[i] == "--target" && i + 1 < arguments.size()) triple = arguments[i + 1];
  }
  for (char& letter : triple) {
    const auto code = static_cast<unsigned char>(letter);
    letter = std::isalnum(code) != 0 ? static_cast<char>(std::toupper(code)) : '_';
  }
  const Strings runner = recording_command(session, records);
  session.env[fmt("CARGO_TARGET_{}_RUNNER", triple)] = join(runner, " ");
  return {"--config", "target.'cfg(all())'.runner=" + Json(runner).dump()};
}

/// Returns Cargo's messages.
std::string run_cargo(Session& session, const BuildTree& tree, const Strings& argv) {
  std::string messages;
  try {
    session.run("cargo", argv, [&](std::string_view piece) { messages += piece; });
  } catch (...) {
    record_local_artifacts(session, messages);
    tree.commit();
    throw;
  }
  record_local_artifacts(session, messages);
  tree.commit();
  return messages;
}

/// Such as `debug`, where Cargo leaves outputs. A test is in its `deps`, or deep in its `build`.
fs::path profile_folder(fs::path folder, const fs::path& test) {
  for (const fs::path& part : test.parent_path().lexically_relative(folder)) {
    if (part == "deps" || part == "build" || part == "examples") break;
    folder /= part;
  }
  return folder;
}

bool uses_harness(const Json& artifact) {
  // Few manifests mention it, which spares reading the program.
  return !read_file(artifact.at("manifest_path").get<std::string>()).contains("harness") ||
         read_file(artifact.at("executable").get<std::string>()).contains("RUST_TEST_THREADS");
}

Test describe_test(const Json& artifact, const Start& start, Products& products) {
  Test test{.argv = start.argv, .framework = uses_harness(artifact) ? "rust" : ""};
  test.argv.at(0) = fs::path(artifact.at("executable").get<std::string>());
  test.properties["WORKING_DIRECTORY"] = start.dir.string();
  Strings variables;
  for (const auto& [name, value] : start.changes) {
    if (name == "CARGO_PKG_NAME") test.name = value;
    if (name == platform::kLibraryPath) {
      products.library_dirs.append_range(platform::split_path_list(value));
    }
    const bool of_this_machine =
        starts_with_any(name, {"RUSTUP_", "SSL_CERT_"}) ||
        std::ranges::contains(
            std::array<std::string_view, 6>{"CARGO", "CARGO_HOME", "LD_LIBRARY_PATH", "PATH", "PWD",
                                            "RUST_RECURSION_COUNT"},
            name);
    const bool is_path =
        name.ends_with("_DIR") || name.ends_with("_PATH") || name.starts_with("CARGO_BIN_EXE_");
    if (!of_this_machine)
      variables.push_back(name + "=" + (is_path ? fs::path(value).string() : value));
  }
  test.properties["ENVIRONMENT"] = variables;
  const std::string kind = artifact.at("target").at("kind").at(0);
  if (!kind.ends_with("lib") && kind != "proc-macro") {
    test.name += fmt("::{}{}", kind == "test" ? "" : kind + "/",
                     artifact.at("target").at("name").get<std::string>());
  }
  const std::string inputs =
      read_if_present(fs::path(test.argv[0]).replace_extension(".d")).value_or("");
  if (inputs.contains("env-dep:CARGO_MANIFEST_DIR") || inputs.contains("env-dep:CARGO_BIN_EXE_")) {
    products.checkout_paths.push_back(fmt("`env!` in {}", test.name));
  }
  return test;
}

}  // namespace

void build_cargo(Session& session, const config::Build& table, BuildTree& tree,
                 Products& products) {
  // A new tree for another toolkit or other archs rebuilds native code, whatever build.rs watches.
  const Strings arguments = arguments_of(session, table);
  if (!can_cargo_detect(tree.claim(arguments), tree.get_snapshot())) {
    tree.remove_generated_sources();
    remove_local_artifacts(session);
  }
  session.run_setup();
  choose_rust(session, table);
  steer_native_crates(session);
  session.env["CARGO_TARGET_DIR"] = session.tree;
  // A `build-dir` in the user's settings would be shared by all cells. Braces mark a template
  // there.
  if (session.tree.native().find_first_of("{}") == std::string::npos) {
    session.env["CARGO_BUILD_BUILD_DIR"] = session.tree;
  }
  // Under `cargo xtask` these are set already, and would not show as Cargo's changes.
  std::erase_if(session.env, [](const auto& variable) {
    return starts_with_any(variable.first, {"CARGO_PKG_", "CARGO_MANIFEST_"});
  });

  const fs::path records = session.state("starts");
  Strings argv = {"cargo", "test", "--message-format=json-render-diagnostics"};
  argv.append_range(set_runner(session, arguments, records));
  if (!has_option(arguments, {"-p", "--package", "--workspace", "--all"})) {
    argv.emplace_back("--workspace");
  }
  // This leaves out documentation tests, which need the compiler to run.
  if (!has_option(arguments, {"--lib", "--bin", "--bins", "--test", "--tests", "--example",
                              "--examples", "--bench", "--benches", "--all-targets"})) {
    argv.emplace_back("--tests");
  }
  std::ranges::remove_copy(arguments, std::back_inserter(argv), "--no-run");

  const std::string messages = run_cargo(session, tree, argv);
  std::vector<fs::path> folders;
  for (const std::string_view line : lines(messages)) {
    if (!line.starts_with(R"({"reason":"compiler-artifact")")) continue;
    const Json artifact = parse_json(line, "Cargo's output");
    if (!artifact.at("executable").is_string()) continue;
    const fs::path program = artifact.at("executable").get<std::string>();
    if (const auto start = recorded_start(records, program)) {
      products.tests.push_back(describe_test(artifact, *start, products));
      folders = {profile_folder(session.tree, program)};
    } else if (artifact.at("profile").at("test") == true) {
      throw Error({.message = fmt("Cargo did not hand {} to cukiln", program.filename().string()),
                   .place = table.place,
                   .cause = "the project has a `runner` for a target that `args` do not name",
                   .hint = "name that target with `--target` in `args`"});
    }
  }
  fs::remove_all(records);
  std::ranges::sort(products.tests, {}, &Test::name);
  if (products.tests.empty() && table.outputs.empty()) {
    throw Error({.message = "Cargo built no test binary",
                 .place = table.place,
                 .hint = "check `args`, and that the packages do not set `test = false`"});
  }
  folders.append_range(std::array{session.tree, session.dir});
  find_outputs(session, table, tree, folders, products);
}

}  // namespace cukiln::build
