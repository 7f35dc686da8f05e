#include "project/variables.h"

#include <gtest/gtest.h>

namespace cukiln::project {
namespace {

TEST(VariableReferences, FollowEachFilesSyntax) {
  const std::tuple<const char*, const char*, std::set<std::string>> cases[] = {
      {"CMakeLists.txt", "set(A $ENV{ARCH} ${LOCAL})\nif(DEFINED ENV{DEBUG})", {"ARCH", "DEBUG"}},
      {"sub/Makefile", "ifdef FAST\n\t$(CC) ${OPT} $@ -DNAME", {"CC", "FAST", "OPT"}},
      {"setup.py", "os.environ.get('FORCE_CUDA')\nname = 'TITLE'", {"FORCE_CUDA"}},
      {"build.rs", "env::var(\"ARCHS\")", {"ARCHS"}},
      {"build.sh", "echo $HOME $GITHUB_SHA $API_TOKEN $MODE", {"MODE"}}};
  for (const auto& [path, text, expected] : cases) {
    std::set<std::string> actual;
    find_variable_references(path, text, actual);
    EXPECT_EQ(actual, expected) << path;
  }
}

}  // namespace
}  // namespace cukiln::project
