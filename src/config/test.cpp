#include "config/test.h"

#include <algorithm>

#include "base/pattern.h"
#include "platform/signals.h"

namespace cukiln::config {
namespace {

std::string read_pattern(Table& table, Table::Key key, Table::Help help) {
  std::string text = table.text(key, help).value_or("");
  try {
    const Pattern checked(text);
  } catch (const Error& error) {
    table.fail(key, error.what(), "write `.*` for any text, and `\\` before a special character",
               error.problem().cause);
  }
  return text;
}

Forgiveness read_forgiveness(Table& table) {
  const auto exit = table.integer("exit", "An exit code or Windows status", INT32_MIN, UINT32_MAX);
  const auto signal = table.text("signal", "A signal's name or number");
  const Strings platforms{"linux", "linux-64", "linux-aarch64", "win", "win-64", "win-arm64"};
  Forgiveness entry{
      .exit = static_cast<std::uint32_t>(exit.value_or(0)),
      .platform = table.choice("platform", "Where it applies", platforms).value_or(""),
      .why = table.text("why", "The reason, printed each time").value_or("")};
  if (signal && exit) table.fail("signal", "both `exit` and `signal` are given", "keep one");
  if (signal) {
    const auto number = platform::signal_number(*signal);
    if (!number)
      table.fail("signal", fmt("`{}` is not a signal", *signal), "write it as \"SIGSEGV\"");
    entry.exit = 128 + *number;
  }
  if (entry.exit == 0) table.missing("exit", "give an `exit` other than 0, or a `signal`");
  table.require("why", "add `why`, the reason that it is harmless");
  if (entry.why.empty()) table.fail("why", "`why` is empty", "say why it is harmless");
  return entry;
}

SkipLimit read_skip_limit(Table& table) {
  const auto text =
      table.text("max_skipped", "The count or percentage of tests that may be skipped");
  if (!text) return {};
  const std::string_view value = trim(*text);
  if (const auto count = parse_number<std::uint32_t>(value))
    return {.value = static_cast<double>(*count), .is_percentage = false};
  if (value.ends_with('%')) {
    const auto percentage = parse_number<double>(trim(value.substr(0, value.size() - 1)));
    if (percentage && *percentage >= 0 && *percentage <= 100) return {.value = *percentage};
  }
  table.fail("max_skipped", fmt("`max_skipped` is `{}`, not a count or a percentage", *text),
             R"(write a whole number such as 10, or a percentage from "0%" to "100%")");
}

void read_modes(Table& table, Test& test) {
  test.modes =
      table.choices("modes", "The ways to run the tests",
                    {"plain", "memcheck", "racecheck", "initcheck", "synccheck", "ncu", "cupti"});
  if (test.modes.empty()) test.modes = {"plain"};
  if (!test.gpu && test.modes != Strings{"plain"}) {
    table.fail("modes", "every mode but `plain` needs a GPU", "remove `modes` or `gpu = false`");
  }
  test.sanitizer_args = table.texts("sanitizer_args", "More options for compute-sanitizer");
  test.ncu_args = table.texts("ncu_args", "More options for ncu");
  test.metrics = table.texts("metrics", "The metrics that `ncu` mode keeps, beside the duration");
  test.baseline = table.text("baseline", "A file of kernel metrics to compare with").value_or("");
  test.tolerance =
      table.number("tolerance", "The share by which a metric may differ, beyond its noise")
          .value_or(test.tolerance);
  if (test.tolerance < 0) table.fail("tolerance", "`tolerance` is negative", "write 0.05 for 5%");
  if (test.baseline.empty()) return;
  if (!std::ranges::contains(test.modes, "ncu") && !std::ranges::contains(test.modes, "cupti")) {
    table.fail("baseline", "no mode measures kernels", "add \"cupti\" or \"ncu\" to `modes`");
  }
  test.files.push_back(test.baseline);
}

void read_python(Table& table, Test& test) {
  test.requirements = table.platform_texts("requirements", "Python packages, as pip takes them");
  test.offline =
      table.flag("offline", "Put the requirements' wheels in the bundle").value_or(false);
  test.system_packages =
      table.flag("system_packages", "Let the test see the machine's Python packages")
          .value_or(false);
  for (const auto& [platform, unused] : test.requirements.choices) {
    const Strings words = test.pip_arguments(platform);
    for (std::size_t i = 1; i < words.size(); ++i) {
      if (words[i - 1] != "-r" && words[i - 1] != "-c") continue;
      test.files.push_back((fs::path(test.dir) / words[i]).lexically_normal().generic_string());
    }
  }
}

}  // namespace

Strings Test::pip_arguments(const std::string& platform) const {
  Strings words;
  for (const std::string& entry : requirements.on(platform)) {
    const std::size_t space = entry.find(' ');
    if (entry.starts_with('-') && space != std::string::npos) {
      words.append_range(Strings{entry.substr(0, space), std::string(trim(entry.substr(space)))});
      continue;
    }
    const bool is_value = !words.empty() && (words.back() == "-r" || words.back() == "-c");
    if (entry.ends_with(".txt") && !entry.starts_with('-') && !is_value) words.emplace_back("-r");
    words.push_back(entry);
  }
  return words;
}

Test read_test(Table& table) {
  Test test;
  read_job_table(table, test);
  test.build = {table.text("build", "The build to test").value_or(""), table.place("build")};
  test.run = table.platform_text("run", "A shell command, in place of the build's own tests");
  test.filter = read_pattern(table, "filter", "A regular expression on test names");
  test.labels = read_pattern(table, "labels", "A regular expression on CTest's labels");
  test.files = table.texts("files", "Globs of source files to bundle");
  constexpr Table::Help kGpu = "false for host-only tests, or the names of runners";
  if (table.is_flag("gpu", kGpu)) {
    test.gpu = *table.flag("gpu", kGpu);
  } else {
    test.runners = table.values("gpu", kGpu);
  }
  test.require_gpu_work =
      table.flag("require_gpu_work", "Fail if no test gave the GPU any work").value_or(true);
  test.max_skipped = read_skip_limit(table);
  test.allow_cuda_errors =
      read_pattern(table, "allow_cuda_errors",
                   "A regular expression on the names of tests that may lose their CUDA context");
  test.toolkit =
      table.flag("toolkit", "Give the test its job's whole CUDA toolkit").value_or(false);
  for (Table& entry : table.tables("forgive", "Exit statuses that follow a clean report")) {
    test.forgive.push_back(read_forgiveness(entry));
  }
  if (const auto timeout = table.duration("timeout", "The longest that one test may take")) {
    test.timeout = timeout->count();
  }
  test.retries = static_cast<int>(
      table.integer("retries", "How often a failed test is tried again", 0, 100).value_or(0));
  test.jobs = table.integer("jobs", "The most test processes at once", 1, 1024).value_or(0);
  test.isolate = table.flag("isolate", "Give each case a process of its own").value_or(false);
  test.reuse = table.flag("reuse", "Do not run unchanged tests that passed").value_or(false);
  test.fast_start =
      table.flag("fast_start", "Give single-stream tests one hardware queue").value_or(false);
  read_modes(table, test);
  read_python(table, test);
  if (test.build.text.empty() && test.run.empty()) {
    table.missing("build", "name the build to test with `build`, or give a command with `run`");
  }
  return test;
}

template <class T>
void to_json(Json& json, const PerPlatform<T>& value) {
  json = value.choices;
}
template <class T>
void from_json(const Json& json, PerPlatform<T>& value) {
  json.get_to(value.choices);
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Forgiveness, exit, platform, why)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SkipLimit, value, is_percentage)
// The library's macro would define the two functions inline.
#define CUKILN_TEST_FIELDS(ACTION)                                                            \
  NLOHMANN_JSON_PASTE(ACTION, name, dir, env, setup, tools, run, filter, labels, gpu,         \
                      require_gpu_work, forgive, timeout, retries, jobs, isolate, reuse,      \
                      fast_start, sanitizer_args, ncu_args, metrics, baseline, tolerance,     \
                      requirements, offline, system_packages, max_skipped, allow_cuda_errors, \
                      toolkit)
#define CUKILN_WRITE(field) json[#field] = test.field;
#define CUKILN_READ(field) test.field = json.value(#field, test.field);

void to_json(Json& json, const Test& test) { CUKILN_TEST_FIELDS(CUKILN_WRITE) }
void from_json(const Json& json, Test& test) { CUKILN_TEST_FIELDS(CUKILN_READ) }

}  // namespace cukiln::config
