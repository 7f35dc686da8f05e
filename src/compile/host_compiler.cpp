#include "compile/host_compiler.h"

#include <fstream>

#include "compile/launcher.h"
#include "compile/words.h"
#include "platform/file_status.h"
#include "platform/process.h"

namespace cukiln::compile {

HostCompiler probe_host_compiler(const Recipe& recipe) {
  const HostCommand& host = recipe.preprocessor;
  const fs::path empty = recipe.folder / ("empty" + fs::path(host.source).extension().string());
  write_file(empty, "");
  platform::Command command{.argv = {host.program}, .env = recipe.env, .own_group = false};
  command.argv.append_range(host.flags);
  command.argv.insert(command.argv.end(),
                      {"-w", "-v", "-pipe", "-c", empty, "-o", recipe.folder / "empty.o"});
  (*command.env)["LC_ALL"] = "C";
  const platform::Outcome outcome = platform::run(command);

  HostCompiler compiler{.programs = {host.program}};
  Strings* listing = nullptr;
  bool listed = false;
  for (const std::string_view line : lines(outcome.err)) {
    const auto after = [&](std::string_view start) {
      return std::string(line.substr(start.size()));
    };
    if (line.starts_with("#include \"...\" search")) {
      listing = &compiler.quote_folders;
    } else if (line.starts_with("#include <...> search")) {
      listing = &compiler.angle_folders;
    } else if (line == "End of search list.") {
      listing = nullptr;
      listed = true;
    } else if (listing != nullptr) {
      listing->push_back(after(" "));
    } else if (constexpr std::string_view kMissing = "ignoring nonexistent directory \"";
               line.starts_with(kMissing)) {
      compiler.other_paths.push_back(after(kMissing));
      compiler.other_paths.back().pop_back();
    } else if (constexpr std::string_view kDuplicate = "ignoring duplicate directory \"";
               line.starts_with(kDuplicate)) {
      compiler.dropped_directories.push_back(after(kDuplicate));
      compiler.dropped_directories.back().pop_back();
    } else if (starts_with_any(line, {"Reading specs from ", "Configuration file: "})) {
      compiler.other_paths.emplace_back(line.substr(std::min(line.find('/'), line.size())));
    } else if (line.starts_with(' ') && line.contains(" -")) {
      compiler.programs.push_back(split_options(line.substr(0, line.find(" -"))).at(0));
      compiler.commands += replace_all(line, recipe.folder.native(), "") + "\n";
      compiler.clang |= line.contains(" -cc1 ");
    }
  }
  if (!outcome.ok() || !listed || compiler.commands.empty()) {
    throw HostUncacheable("the host compiler does not describe itself as gcc and clang do");
  }
  if (compiler.clang && host.enables_modules) throw HostUncacheable("clang has modules enabled");
  // gcc lists a plain file neither as searched nor as ignored.
  for (const std::string& directory : host.include_directories) {
    if (platform::status_of(directory).kind == platform::FileStatus::Kind::kFile)
      compiler.dropped_directories.push_back(directory);
  }
  return compiler;
}

bool is_plain_compiler(const fs::path& program) {
  std::string magic(4, '\0');
  std::ifstream(program, std::ios::binary).read(magic.data(), 4);
  return magic == "\177ELF" && names_compiler(fs::canonical(program).filename().native());
}

}  // namespace cukiln::compile
