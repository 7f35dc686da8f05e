#include "platform/windows/command_line.h"

#include <algorithm>

#include "base/error.h"
#include "base/quoting.h"
#include "platform/windows/win32.h"

namespace cukiln::platform {
namespace {

using namespace win32;

constexpr std::size_t kLongestLine = 32'766;
constexpr std::size_t kLongestBatchLine = 8'191;

fs::path find(const Command& command) {
  const std::string& name = command.argv.at(0);
  if (fs::path(name).has_parent_path()) {
    const fs::path place = fs::absolute(command.dir / name);
    return find_program(place, "").value_or(place);
  }
  const std::string folders = !command.env                    ? variable("PATH")
                              : command.env->contains("PATH") ? command.env->at("PATH")
                                                              : system_folder().string();
  const auto found = find_program(name, folders);
  if (!found) throw Error(fmt("cannot run `{}`: it is not on PATH", name));
  return *found;
}

/// Windows wants them in the order that the map has them in.
std::wstring block_of(Environment env) {
  env.emplace("SYSTEMROOT", variable("SYSTEMROOT"));  // Sockets and .NET fail without it.
  std::wstring block;
  for (const auto& [name, value] : env) block.append(wide(name + "=" + value)).push_back(L'\0');
  return block;
}

[[noreturn]] void refuse_length(const std::string& program, std::size_t limit) {
  throw Error({.message = fmt("cannot run `{}`: its command line is too long", program),
               .cause = fmt("Windows allows {} characters", limit),
               .hint = "put the arguments in a file, or use shorter paths"});
}

std::string for_batch_file(const Strings& words) {
  std::string text;
  for (const std::string& word : words) text += " " + batch_quote(word);
  // With /s, cmd.exe drops the outer quotes and keeps all others. /v:off leaves `!` alone.
  text = fmt(R"(cmd.exe /d /e:on /v:off /s /c "{}")", text.substr(1));
  if (wide(text).size() > kLongestBatchLine) refuse_length(words[0], kLongestBatchLine);
  return text;
}

}  // namespace

CommandLine::CommandLine(const Command& command) {
  fs::path file = find(command);
  Strings words = command.argv;
  words[0] = native_text(file);
  if (file.extension() == ".bat" || file.extension() == ".cmd") {
    line = wide(for_batch_file(words));
    file = system_folder() / "cmd.exe";
  } else {
    line = wide(windows_join(words));
    if (line.size() > kLongestLine) line = wide(shorten(std::move(words)));
  }
  program = wide_path(file);
  if (command.env) variables = block_of(*command.env);
}

std::string CommandLine::shorten(Strings words) {
  const std::string tool = program_name(words[0]);
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](std::string_view name) {
      return tool == name || tool.ends_with(fmt("-{}", name));
    });
  };
  const bool microsofts = is({"cl", "link", "lib"});
  const bool gnu = is({"gcc", "g++", "cc", "c++", "clang", "clang++", "ar", "ld"});
  const bool nvidias = is({"nvcc", "nvlink", "fatbinary", "ptxas"});
  if (!microsofts && !gnu && !nvidias && tool != "rustc") refuse_length(words[0], kLongestLine);

  // Each family reads its file in its own way. cl takes /link to the end of the line only.
  std::string text;
  for (const std::string& word : std::span(words).subspan(1)) {
    text += gnu ? '"' + replace_all(replace_all(word, "\\", "\\\\"), "\"", "\\\"") + '"'
            : tool == "rustc" ? word
                              : windows_join({&word, 1});
    text += is({"cl"}) || nvidias ? ' ' : '\n';
  }
  if (microsofts) {
    const std::wstring units = L'\xFEFF' + wide(text);
    text.assign(reinterpret_cast<const char*>(units.data()), 2 * units.size());
  }
  const fs::path file = scratch_.emplace().path() / "arguments.rsp";
  write_file(file, text);
  words.resize(1);
  if (nvidias) words.emplace_back("--options-file");
  words.push_back((nvidias ? "" : "@") + file.string());
  return windows_join(words);
}

Strings shell_command(const std::string& script) {
  const fs::path shell =
      find_program("pwsh.exe").value_or(system_folder() / "WindowsPowerShell/v1.0/powershell.exe");
  return {shell,
          "-NoLogo",
          "-NoProfile",
          "-NonInteractive",
          "-ExecutionPolicy",
          "Bypass",
          "-Command",
          powershell_script(script)};
}

}  // namespace cukiln::platform
