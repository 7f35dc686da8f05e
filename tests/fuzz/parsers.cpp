#include "fuzz/parsers.h"

#include <sstream>

#include "build/ctest.h"
#include "bundle/linkage.h"
#include "bundle/manifest.h"
#include "compile/depfile.h"
#include "compile/directives.h"
#include "compile/pinning.h"
#include "compile/recipe.h"
#include "config/config.h"
#include "cuda/fatbin.h"
#include "runner/junit_reader.h"
#include "runner/tool_output.h"
#include "support/toolkits.h"
#include "test/exec/summary_parser.h"
#include "test/frameworks/framework.h"
#include "toolkit/catalogues.h"

namespace cukiln::testing {
namespace {

const Sandbox& box() {
  static const Sandbox box;
  return box;
}

/// What nvcc prints, and then the file `out`, given a small kernel in k.cu.
std::string from_nvcc(const std::string& arguments) {
  box().write("k.cu", "__global__ void kernel(int* out) { *out = 1; }\n");
  box().write("out", "");
  Strings argv = {nvcc()};
  argv.append_range(split(arguments + " k.cu -o out", ' '));
  platform::Environment env = box().env;
  env["TMPDIR"] = box().dir();
  fit_host_compiler(env);
  const platform::Outcome outcome = platform::run({.argv = argv, .env = env, .dir = box().dir()});
  return outcome.err + box().read("out");
}

Strings from_files(const Strings& names) {
  Strings texts;
  for (const std::string& name : names) texts.push_back(read_file(source_dir() / name));
  return texts;
}

fs::path as_file(std::string_view bytes) {
  write_file(box().dir() / "input", bytes);
  return box().dir() / "input";
}

void read_dry_run(std::string_view text) {
  static const auto request = compile::parse_request({"nvcc", "-c", "k.cu", "-o", "out"});
  compile::read_dry_run(text, request, box().dir());
}

void read_line_markers(std::string_view bytes) {
  static const compile::Setting setting({.argv = {"g++"}, .nvcc = false, .source = "k.cu"});
  const compile::Preprocessed text(bytes, setting);
  std::ignore = text.files();
  std::ignore = text.asks_for_positions();
  std::ignore = text.find_anonymous_namespaces();
  std::ignore = text.find_signature_reads();
  std::string pinned;
  const compile::PinnedLines lines(text, compile::unused_prototypes(text), {},
                                   [&](std::string_view piece) { pinned += piece; });
  std::ignore = lines.restore(pinned);
}

void read_directives(std::string_view text) {
  compile::DirectiveScanner scanner;
  scanner.add_file("k.cu", text);
  std::ignore = std::move(scanner).finish();
}

void read_binary(std::string_view bytes) {
  const fs::path file = as_file(bytes);
  bundle::read_linkage(file);
  cuda::read_fatbins(file);
  cuda::kernel_names(file);
}

/// Each framework gets the text as its list of cases, and as its output.
void read_test_output(std::string_view text) {
  for (const test::Framework* framework : {&test::kGoogleTest, &test::kLibtest, &test::kCatch2v2,
                                           &test::kCatch2, &test::kDoctest, &test::kBoostTest}) {
    const auto parser = framework->create_parser({});
    for (const std::string_view line : lines(text)) parser->parse_line(line);
    try {
      framework->list_cases([&](const Strings&) { return std::string(text); });
    } catch (const Error&) {
      continue;
    }
  }
  test::find_skip_reason(text);
  test::SummaryParser summaries;
  for (const std::string_view line : lines(text)) summaries.parse_line(line);
}

void read_tool_output(std::string_view text) {
  const auto give_to = [&](auto read) {
    std::istringstream stream{std::string(text)};
    read(stream);
  };
  give_to(runner::read_sanitizer_log);
  give_to(runner::read_ncu_log);
  give_to(runner::read_activity);
}

const Parser kParsers[] = {
    {"dry_run", read_dry_run, [] { return Strings{from_nvcc("--dryrun -c -arch=sm_80")}; }},
    {"depfile", [](std::string_view text) { compile::parse_depfile(text); },
     [] { return Strings{"k.o: k.cu a\\ b.h \\\n $$c.h \\#d.h\n"}; }},
    {"line_markers", read_line_markers,
     [] {
       return Strings{R"x(# 1 "k.cu"
# 1 "/usr/include/a.h" 1 3 4
int a(int);
# 2 "k.cu" 2
int unused(int);
namespace { auto s = R"(
# 9 "x"
)"; char c = '"'; int n = 1'000; }
)x"};
     }},
    {"directives", read_directives,
     [] {
       return Strings{
           "#define H <b.h>\n#if __has_include(\"a.h\") /* x */\n#include_next \\\n<c.h>\n"
           "#include H\n#endif // __DATE__\n"};
     }},
    {"binary", read_binary,
     [] { return Strings{from_nvcc("-c -arch=sm_80"), from_nvcc("-fatbin -arch=sm_80")}; }},
    {"test_output", read_test_output,
     [] {
       return Strings{
           "Suite/0.  # TypeParam = int\n  Case/1  # GetParam() = 2\n",
           "[ RUN      ] A.B\na.cc:1: Skipped\nwhy\n[  SKIPPED ] A.B (0 ms)\n",
           "a::b: test\ntest a::b ... ok\ntest c ... ignored, why\n",
           R"(<MatchingTests><TestCase><Name>a</Name><Tags>[.]</Tags></TestCase></MatchingTests>)"};
     }},
    {"ctest_list", [](std::string_view text) { build::parse_ctest_listing(text, "/tree"); },
     [] {
       return Strings{R"({"tests": [{"name": "a", "command": ["cmake", "-E", "env", "A=1", "./a"],
"properties": [{"name": "TIMEOUT", "value": 1.5}, {"name": "ENVIRONMENT", "value": ["B=2"]}]}]})"};
     }},
    {"junit", [](std::string_view text) { runner::read_junit(std::string(text)); },
     [] {
       return Strings{R"(<testsuites><testsuite failures="1"><testcase classname="a" name="b"
time="0.1"><failure message="&lt;"><![CDATA[x]]></failure></testcase></testsuite></testsuites>)"};
     }},
    {"tool_output", read_tool_output,
     [] {
       return from_files({"tests/runner/recorded/memcheck.txt",
                          "tests/runner/recorded/racecheck.txt",
                          "tests/runner/recorded/ncu-ok.txt"});
     }},
    {"manifest", [](std::string_view text) { bundle::parse_manifest(text, "manifest", "/root"); },
     [] { return from_files({"tests/base/samples/manifest-1.json"}); }},
    {"redist_manifest",
     [](std::string_view text) {
       toolkit::parse_wheel_versions(text);
       toolkit::parse_redist_manifest(text, "manifest");
     },
     [] {
       return Strings{R"({"cuda_nvcc": {"version": "1", "linux-x86_64": {"cuda12": {
"relative_path": "a", "sha256": "00", "size": "1"}}, "note": [
"Requires-Dist: a<14,>=13.0.88; extra == 'x'"]}})"};
     }},
    {"result", [](std::string_view text) { runner::parse_result(text, "result"); },
     [] { return from_files({"tests/runner/recorded/result-format-1.json"}); }},
    {"config", [](std::string_view text) { config::parse(std::string(text), "/project"); },
     [] { return from_files({"examples/plugin/cukiln.toml", "examples/wheels/cukiln.toml"}); }},
};

}  // namespace

std::span<const Parser> parsers() { return kParsers; }

bool accepts(const Parser& parser, std::string_view bytes) {
  try {
    parser.read(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace cukiln::testing
