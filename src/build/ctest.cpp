#include "build/ctest.h"

#include <algorithm>

#include "base/error.h"
#include "build/cmake/tool_translation.h"
#include "platform/system.h"

namespace cukiln::build {
namespace {

bool is_option(const std::string& word) { return word.starts_with('-'); }

void change_folder(Test& test, const std::string& next) {
  Json& folder = test.properties["WORKING_DIRECTORY"];
  folder = (fs::path(folder.get<std::string>()) / next).lexically_normal().string();
}

/// CMake's manual has `env` and `chdir` turn a crash into a failure, which the test may expect.
void convert_crash_to_failure(Strings& argv) {
  argv.insert_range(argv.begin(),
                    Strings{"sh", "-c", R"("$@"; exit $(($? > 128 ? 1 : $?)))", "sh"});
}

/// Takes one `cmake -E` off the front of the command; false if there is none that it knows.
bool unwrap_cmake(Test& test) {
  Strings& argv = test.argv;
  if (argv.size() < 3 || platform::program_name(argv[0]) != "cmake" || argv[1] != "-E")
    return false;
  const std::string tool = argv[2];
  const Strings rest(argv.begin() + 3, argv.end());
  const bool expects_crash =
      test.properties.contains("WILL_FAIL") || test.properties.contains("PASS_REGULAR_EXPRESSION");
  if (expects_crash && kWindows) return false;
  if (tool == "env") {
    auto program = std::ranges::find_if(
        rest, [](const std::string& word) { return is_option(word) || !word.contains('='); });
    const Strings settings(rest.begin(), program);
    if (program != rest.end() && *program == "--") ++program;
    if (program == rest.end() || is_option(*program)) return false;
    for (const std::string& setting : settings) {
      // Modifications come last, as `cmake -E env` does.
      const std::size_t equals = setting.find('=');
      test.properties["ENVIRONMENT_MODIFICATION"].push_back(setting.substr(0, equals) +
                                                            "=set:" + setting.substr(equals + 1));
    }
    argv.assign(program, rest.end());
  } else if (tool == "chdir" && rest.size() > 1 && !test.properties.contains("REQUIRED_FILES")) {
    change_folder(test, rest[0]);
    argv.assign(rest.begin() + 1, rest.end());
  } else {
    const auto equivalent = translate_cmake_tool(tool, rest, test.properties);
    if (equivalent) argv = *equivalent;
    return false;
  }
  // A nested wrapper converts the crash itself.
  if (expects_crash && platform::program_name(argv[0]) != "cmake") convert_crash_to_failure(argv);
  return true;
}

Test read_test(const Json& entry, const fs::path& tree) {
  Test test{.name = entry.at("name"), .argv = entry.value("command", Strings())};
  test.properties["WORKING_DIRECTORY"] = tree.string();
  for (const Json& property : entry.value("properties", Json::array())) {
    const std::string name = property.at("name");
    if (name == "WORKING_DIRECTORY") {
      change_folder(test, property.at("value"));  // A relative one starts where ctest runs.
    } else if (name != "DEF_SOURCE_LINE") {
      test.properties[name] = property.at("value");
    }
  }
  while (unwrap_cmake(test)) {
  }
  return test;
}

}  // namespace

std::vector<Test> parse_ctest_listing(std::string_view text, const fs::path& tree) {
  // Discovery scripts may print before the document, whose other lines are indented.
  const Json listing = parse_json(text.substr(text.rfind("\n{") + 1), "CTest's list of tests");
  std::vector<Test> tests;
  try {
    for (const Json& entry : listing.at("tests").get_ref<const Json::array_t&>()) {
      tests.push_back(read_test(entry, tree));
    }
  } catch (const Json::exception& error) {
    throw Error({.message = "CTest's list of tests is not in the format json-v1",
                 .cause = error.what(),
                 .hint = "name another release of CMake in `tools`, such as \"cmake@4\""});
  }
  return tests;
}

}  // namespace cukiln::build
