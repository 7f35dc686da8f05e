// libFuzzer's way in. $CUKILN_PARSER names the parser, whose seeds go to $CUKILN_CORPUS; without
// it, the names are listed.
#include "base/files.h"
#include "base/hash.h"
#include "fuzz/parsers.h"
#include "platform/console.h"
#include "platform/system.h"

namespace {
const cukiln::testing::Parser* chosen = nullptr;
}  // namespace

extern "C" int LLVMFuzzerInitialize(int*, char***) {
  using namespace cukiln;
  platform::Environment env = platform::environment();
  for (const testing::Parser& parser : testing::parsers()) {
    if (parser.name == env["CUKILN_PARSER"]) chosen = &parser;
  }
  if (chosen == nullptr) {
    for (const testing::Parser& parser : testing::parsers())
      console::print(fmt("{}\n", parser.name));
    std::exit(env["CUKILN_PARSER"].empty() ? 0 : 2);
  }
  for (const std::string& seed : chosen->seeds()) {
    replace_file(fs::path(env["CUKILN_CORPUS"]) / sha256(seed), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  cukiln::testing::accepts(*chosen, {data, size});
  return 0;
}
