#include "compile/twin.h"

#include <algorithm>
#include <utility>

#include "compile/journal.h"
#include "compile/words.h"
#include "support/toolkits.h"

namespace cukiln::testing {
namespace {

using compile::kNowhere;

/// Overwrites `pattern`'s #s wherever it matches, # being any hex digit.
void mask(std::string& text, std::string_view anchor, std::string_view pattern) {
  const std::size_t lead = pattern.find(anchor);
  for (std::size_t at = lead; (at = text.find(anchor, at)) != kNowhere; ++at) {
    const auto fits = [](char c, char wanted) {
      return wanted == '#' ? std::isxdigit(static_cast<unsigned char>(c)) != 0 : c == wanted;
    };
    if (std::ranges::equal(std::string_view(text).substr(at - lead, pattern.size()), pattern,
                           fits)) {
      text.replace(at - lead, pattern.size(), pattern);
    }
  }
}

/// gcc orders debug strings by their hash, which the module id changes. So debug information is
/// compared as text, without the offsets of its strings.
std::string comparable(const fs::path& file, const std::string& content) {
  if (!content.contains(".rela.debug_info") || !content.contains(".nvFatBinSegment"))
    return without_chance(content);
  const TempDir folder;
  platform::output_of({.argv = {"objcopy", "--strip-debug", file, folder.path() / "code.o"}});
  return without_chance(read_file(folder.path() / "code.o") +
                        platform::output_of({.argv = platform::shell_command(
                                                 "readelf --wide --debug-dump=info,decodedline " +
                                                 shell_quote(file.native()) +
                                                 " | sed -E 's/offset: (0x)?[0-9a-f]+//'")}));
}

std::string without_times(const std::string& messages) {
  std::string kept;
  for (const std::string_view line : lines(messages)) {
    if (!line.contains("Compile time")) kept.append(line).append("\n");
  }
  return without_chance(kept);
}

}  // namespace

std::string without_chance(std::string text) {
  mask(text, "tmp", "tmpxft_########_");
  mask(text, "_4_k_cu_", "########_4_k_cu_########");
  mask(text, "_5_k_cpp_", "########_5_k_cpp_########");
  return text;
}

Twin::Twin(std::string compiler) : folder(dir()), compiler_(std::move(compiler)) {
  env.erase("TMPDIR");
  if (compiler_.ends_with("nvcc")) fit_host_compiler(env);
}

Twin::Files Twin::files() const {
  Files found;
  for (const auto& entry : fs::recursive_directory_iterator(dir())) {
    if (entry.is_regular_file()) found[entry.path()] = read_file(entry);
  }
  return found;
}

Twin::Effect Twin::run_once(Strings launcher, const std::string& arguments) {
  const Files before = files();
  launcher.push_back(compiler_);
  launcher.append_range(compile::split_options(arguments));
  Effect effect{.outcome = platform::run({.argv = launcher, .env = env, .dir = folder})};
  for (const auto& [path, content] : files()) {
    if (before.contains(path)) continue;
    outputs_.insert(path);
    effect.written[path] = comparable(path, content);
  }
  return effect;
}

std::string Twin::compile(const std::string& arguments) {
  const auto clean = [&] {
    for (const std::string& path : std::exchange(outputs_, {})) fs::remove(path);
  };
  clean();
  const Effect plain = run_once({}, arguments);
  clean();
  const Effect ours = run_once({executable()}, arguments);
  last = ours.outcome;
  std::string verdict(
      compile::name_of(static_cast<compile::Verdict>(std::stoi(last_event().at(0)))));

  SCOPED_TRACE(fmt("{} {}: {}; {}", compiler_, arguments, verdict, reason()));
  EXPECT_EQ(ours.outcome.status, plain.outcome.status) << ours.outcome.err;
  EXPECT_EQ(without_times(ours.outcome.out), without_times(plain.outcome.out));
  EXPECT_EQ(without_times(ours.outcome.err), without_times(plain.outcome.err));
  EXPECT_EQ(ours.written.size(), plain.written.size());
  for (const auto& [path, content] : plain.written) {
    EXPECT_TRUE(ours.written.contains(path)) << path << " is missing";
    // What nvcc itself wrote twice can differ in more ways than are masked.
    if (verdict == "uncached" || !ours.written.contains(path) || ours.written.at(path) == content)
      continue;
    // With line information the module id cannot be masked: PTX spells names as decimal bytes, and
    // a relocatable cubin names a section by a checksum of its PTX. The oracle is then nvcc's own
    // steps, run with the same id.
    if ((content.contains(".debug_str") && content.contains(".b8 ")) ||
        content.contains(".nv_debug_ptx_txt.")) {
      EXPECT_THAT(cukiln({"cache", "verify"}).out, HasSubstr("1 result compared, 0 wrong"));
      continue;
    }
    const fs::path kept = temporary_sibling(fs::path(CUKILN_BINARY_DIR) / "mismatch");
    fs::copy(dir(), kept, fs::copy_options::recursive);
    write_file(kept / "plain", content);
    write_file(kept / "cached", ours.written.at(path));
    ADD_FAILURE() << path << " differs; see " << kept;
  }
  return verdict;
}

std::string Twin::cached(const std::string& arguments) {
  last = run_once({executable()}, arguments).outcome;
  EXPECT_EQ(last.status, 0) << last;
  return std::string(
      compile::name_of(static_cast<compile::Verdict>(std::stoi(last_event().at(0)))));
}

Strings Twin::last_event() const {
  return split(lines(read_file(fs::path(env.at("CUKILN_HOME")) / "cache" / "journal")).back(),
               '\t');
}

std::string Twin::reason() const { return last_event().at(3); }

void Twin::edit(const fs::path& file, std::string_view from, std::string_view to) const {
  const std::string text = read(file);
  EXPECT_THAT(text, HasSubstr(std::string(from)));
  write_file(dir() / file, replace_all(text, from, to));
}

}  // namespace cukiln::testing
