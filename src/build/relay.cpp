#include "build/relay.h"

#include <algorithm>

#include "base/json.h"
#include "platform/process.h"

namespace cukiln::build {

fs::path write_stand_in(Session& session, const fs::path& program, const Strings& extra,
                        const Strings& unless) {
  const fs::path script =
      session.state("bin") / (platform::program_name(program) + (kWindows ? ".cmd" : ""));
  update_file(script.string() + ".json",
              dump_json({{"program", program.string()}, {"extra", extra}, {"unless", unless}}));
  // No path is spelled out, since cmd.exe would not read it as UTF-8.
  session.env["CUKILN_RELAY"] = platform::native_text(platform::own_executable());
  update_file(script, kWindows ? "@\"%CUKILN_RELAY%\" relay \"%~f0.json\" %*\r\n"
                               : "#!/bin/sh\nexec \"$CUKILN_RELAY\" relay \"$0.json\" \"$@\"\n");
  fs::permissions(script, fs::perms::owner_exec, fs::perm_options::add);
  return script;
}

Strings recording_command(Session& session, const fs::path& folder) {
  fs::remove_all(folder);
  fs::create_directories(folder);
  fs::create_symlink(platform::own_executable(), folder / platform::exe("cukiln-relay"));
  platform::prepend_path(session.env, "PATH", folder);
  session.env["CUKILN_RELAY_FILE"] = folder / "relay";
  Strings known;
  for (const auto& [name, value] : session.env) known.push_back(sha256(name + "=" + value));
  write_file(folder / "relay", dump_json({{"known", known}}));
  return {"cukiln-relay", "relay", "-"};
}

std::optional<Start> recorded_start(const fs::path& folder, const fs::path& program) {
  const fs::path file = folder / (program.filename().string() + ".json");
  if (!fs::exists(file)) return std::nullopt;
  const Json record = read_json(file);
  return Start{record.at("dir").get<std::string>(), record.at("argv"), record.at("changes")};
}

int relay(std::span<const std::string> arguments) {
  const fs::path file =
      arguments.front() == "-" ? platform::variable("CUKILN_RELAY_FILE") : arguments.front();
  const Json task = read_json(file);
  Strings argv(arguments.begin() + 1, arguments.end());
  if (task.contains("known")) {
    const Strings known = task.at("known");
    config::Variables changes;
    for (const auto& [name, value] : platform::environment()) {
      if (!std::ranges::contains(known, sha256(name + "=" + value))) changes[name] = value;
    }
    write_file(
        file.parent_path() / (fs::path(argv.at(0)).filename().string() + ".json"),
        dump_json({{"dir", fs::current_path().string()}, {"argv", argv}, {"changes", changes}}));
    return 0;
  }
  const auto is_given = [&](const std::string& start) {
    return std::ranges::any_of(argv, [&](const auto& word) { return word.starts_with(start); });
  };
  if (std::ranges::none_of(task.at("unless").get<Strings>(), is_given)) {
    argv.insert_range(argv.begin(), task.at("extra").get<Strings>());
  }
  argv.insert(argv.begin(), task.at("program").get<std::string>());
  platform::replace_process({.argv = argv});
}

}  // namespace cukiln::build
