#include "runner/rig.h"

#include <set>

#include "config/test.h"
#include "platform/file_lock.h"

namespace cukiln::testing {

fs::path program(const std::string& source) {
  if (kWindows)
    return helper("cases").replace_filename(source == "driver.cc" ? "driver.dll" : "cases.exe");
  const fs::path file = source_dir() / "tests/runner/programs" / source;
  fs::path made =
      fs::path(CUKILN_BINARY_DIR) / "programs" / (source + sha256_file(file).substr(0, 8));
  const auto lock = platform::FileLock::acquire(made.string() + ".lock");
  if (fs::exists(made)) return made;
  // Under qemu, what loads the driver and cukiln's libraries must be for Arm too.
  const bool arm = platform::host_platform() == "linux-aarch64";
  const std::string compiler = arm ? CUKILN_CXX : "g++";
  const std::map<std::string, Strings> commands{
      {"driver.cc", {compiler, file, "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"}},
      {"cases.cc", {compiler, file, "-lgtest", "-pthread", "-ldl"}},
      {"catch.cc", {"g++", file, "-lCatch2WithMain"}},
      {"doctest_cases.cc", {"g++", file}},
      {"boost_cases.cc", {"g++", file, "-lboost_unit_test_framework"}},
      {"cases.rs", {"rustc", file, "--test"}}};
  Strings argv = commands.at(source);
  if (arm && source == "cases.cc") {
    const fs::path libraries = source_dir() / ".dev/linux-aarch64/libraries";
    argv.append_range(Strings{"-I", libraries / "include", "-L", libraries / "lib"});
  }
  argv.append_range(Strings{"-o", made});
  platform::output_of({.argv = argv});
  return made;
}

Rig::Rig(const std::string& settings) {
  manifest = {.id = "build",
              .platform = platform::host_platform(),
              .fingerprint = "f",
              .jobs = {{.id = "unit", .name = "unit", .mode = "plain"}}};
  fs::create_directories(project());
  env["LOG"] = dir() / "log";
  if (!kWindows) env["PATH"] = "/usr/bin:/bin";
  configure(settings);
}

void Rig::configure(const std::string& settings) {
  config::Table table = config::Table::parse("build = 'build'\n" + settings, "cukiln.toml");
  manifest.jobs[0].test = config::read_test(table);
  table.reject_unknown_keys();
}

void Rig::fit_gpus(int count) {
  has_gpus_ = true;
  env["FAKE_GPUS"] = std::to_string(count);
  env["FAKE_MODEL"] = "Fake H100";
  env["FAKE_BROKEN"] = dir() / "broken";
  env["FAKE_MEMORY"] = dir() / "memory";
  env.erase("CUDA_VISIBLE_DEVICES");
  if (fs::exists(dir() / "driver")) return;
  platform::prepend_path(env, platform::kLibraryPath, dir() / "driver");
  if (kWindows) {
    for (const char* name : {"driver/nvcuda.dll", "driver/nvml.dll"})
      write(name, read_file(program("driver.cc")));
    return;
  }
  write("driver/libcuda.so.580.65.06", read_file(program("driver.cc")));
  fs::create_symlink("libcuda.so.580.65.06", dir() / "driver/libcuda.so.1");
}

void Rig::add_file(const std::string& name, std::string_view content) {
  write_script("bundle/project/" + name, content);
  manifest.files["project/" + name] = sha256(content);
  manifest.executables.insert("project/" + name);
}

void Rig::add_program(const std::string& name, std::string_view content) {
  add_file(name, content);
  manifest.binaries["project/" + name];
}

void Rig::add_test(const std::string& name, const Strings& argv, Json properties) {
  properties["WORKING_DIRECTORY"] = project();
  manifest.tests.push_back({.name = name, .argv = argv, .properties = properties});
}

void Rig::add_cases(const std::string& actions, bool discovered, const std::string& name) {
  const std::string file = platform::exe(name);
  add_program(file, read_file(program("cases.cc")));
  Json properties{{"ENVIRONMENT", {"CASES=" + actions}}};
  if (!discovered) return add_test(name, {project() / file}, properties);
  properties["SKIP_REGULAR_EXPRESSION"] = {R"(\[  SKIPPED \])"};
  int position = 0;
  for (const std::string& action : split(actions, ' ')) {
    const std::string own = fmt("{}{}", action, position++);
    add_test(own, {project() / file, "--gtest_filter=T." + own, "--gtest_also_run_disabled_tests"},
             properties);
  }
}

platform::Outcome Rig::test(const Strings& arguments) {
  manifest.jobs[0].test["gpu"] = has_gpus_;
  write("bundle/manifest.json", bundle::to_json_text(manifest));
  write("log", "");
  Strings argv{"test", "bundle"};
  argv.append_range(arguments);
  platform::Outcome outcome = cukiln(argv);
  std::string name = "unit";
  if (const auto shard = std::ranges::find(arguments, "--shard"); shard != arguments.end()) {
    name += ".shard-" + replace_all(shard[1], "/", "-of-");
  }
  if (std::ranges::contains(arguments, "--only")) name += ".partial";
  const fs::path file = runner::result_path(dir() / ".cukiln/results", name);
  result = fs::exists(file) ? runner::read_result(file) : runner::JobResult{};
  log.clear();
  for (const std::string& line : split(std::string(trim(read("log"))), '\n'))
    log.push_back(split(line, ' '));
  return outcome;
}

std::string Rig::verdicts() const {
  Strings words;
  for (const runner::CaseResult& each : result.cases) {
    words.push_back(fmt("{}:{}{}{}{}{}", each.name, "PFS"[static_cast<int>(each.status)],
                        each.flaky ? "+flaky" : "", each.order_dependent ? "+order" : "",
                        each.forgiven.empty() ? "" : "+forgiven", each.reused ? "+reused" : ""));
  }
  return join(words, " ");
}

std::size_t Rig::process_count() const {
  std::set<std::string> processes;
  for (const Strings& row : log) processes.insert(row.at(0));
  return processes.size();
}

}  // namespace cukiln::testing
