#include "compile/includes.h"

#include <tuple>

#include "compile/directives.h"
#include "compile/words.h"

namespace cukiln::compile {
namespace {

std::string in_folder(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + (folder.ends_with('/') ? "" : "/") + name;
}

/// Follows a look-up as the preprocessor does, up to the first file.
void follow(ManifestWriter& manifest, const HostCompiler& compiler, const Lookup& lookup,
            bool precompiled) {
  const auto ends_in = [&](const std::string& folder) {
    const std::string path = in_folder(folder, lookup.name);
    for (const char* suffix : {".gch", ".pch"}) {
      if (!precompiled) break;
      if (manifest.observe(path + suffix) || fs::is_directory(path + suffix))
        throw Uncacheable("it may use a precompiled header");
    }
    return manifest.observe(path) && !lookup.everywhere;
  };
  if (lookup.name.starts_with('/')) {
    ends_in("");
    return;
  }
  if (lookup.quoted && ends_in(fs::path(lookup.beside).parent_path())) return;
  if ((lookup.quoted || lookup.everywhere) && std::ranges::any_of(compiler.quote_folders, ends_in))
    return;
  std::ignore = std::ranges::any_of(compiler.angle_folders, ends_in);
}

/// What `#include MACRO` may have asked for: any name under which a file that was read is found.
void add_computed_names(Lookups& lookups, const Setting& setting, const HostCompiler& compiler,
                        const Strings& files) {
  std::set<std::string> folders;
  for (const Strings* list : {&compiler.quote_folders, &compiler.angle_folders}) {
    // gcc names a system header by its real path, where that is shorter.
    for (const std::string& folder : *list)
      folders.insert(
          {in_folder(folder, ""), in_folder(fs::weakly_canonical(fs::absolute(folder)), "")});
  }
  std::map<fs::path, std::string> includers;
  for (const std::string& file : lookups.computing_files) {
    if (!setting.in_toolkit(file)) includers.emplace(fs::path(file).parent_path(), file);
  }
  // A header that was skipped as already included is listed only as it was first spelled.
  std::set<std::string> spellings(files.begin(), files.end());
  std::map<std::string, std::string> real_directories;
  for (const std::string& file : files) {
    const fs::path path = fs::absolute(file);
    const auto [entry, is_new] = real_directories.try_emplace(path.parent_path());
    if (is_new) entry->second = fs::weakly_canonical(entry->first);
    spellings.insert(in_folder(entry->second, path.filename()));
  }
  for (const std::string& file : spellings) {
    for (const std::string& folder : folders) {
      if (!file.starts_with(folder)) continue;
      const std::string name = file.substr(folder.size());
      lookups.named.insert({.name = name, .everywhere = true});
      for (const auto& [beside, includer] : includers)
        lookups.named.insert({.name = name, .quoted = true, .beside = includer});
    }
  }
}

}  // namespace

std::string record_includes(ManifestWriter& manifest, const Setting& setting,
                            const HostCompiler& compiler, const HostCommand& command,
                            const Reading& reading) {
  DirectiveScanner scanner;
  for (const std::string& macro : command.macros) scanner.add_macro(macro);
  scanner.add_file("generated", reading.generated);
  std::set<std::string> clock_strings = reading.clock_strings;
  FactNames literal_roots;
  for (const std::string& file : reading.files) {
    const auto text = manifest.read(file);
    if (!text) continue;
    scanner.add_file(file, *text);
    std::erase_if(clock_strings, [&](const std::string& value) { return text->contains(value); });
    // Such a path does not move with the checkout, as the manifest's and the messages' paths do.
    setting.find_whole_roots(*text, literal_roots);
  }
  manifest.bind(literal_roots);
  Lookups lookups = std::move(scanner).finish();
  for (const std::string& value : clock_strings) {
    const auto defines_value = [&](const std::string& macro) { return macro.contains(value); };
    if (lookups.doubt.empty() && std::ranges::none_of(command.macros, defines_value))
      lookups.doubt = fmt("{} has a date or time from a macro", command.source);
  }
  if (!lookups.computing_files.empty())
    add_computed_names(lookups, setting, compiler, reading.files);
  lookups.named.insert({.name = "stdc-predef.h"});
  for (const std::string& header : command.forced_includes)
    lookups.named.insert({.name = header, .quoted = true});

  for (const Lookup& lookup : lookups.named) {
    // A precompiled header can stand in only for one that the source itself includes.
    follow(
        manifest, compiler, lookup,
        reading.may_use_precompiled && (lookup.beside.empty() || lookup.beside == command.source));
  }
  for (const std::string& file : command.enables_modules ? reading.files : Strings{}) {
    // gcc imports a header unit of this name in place of the header.
    const std::string name = file.starts_with('/') ? "." + file : ",/" + file;
    manifest.observe(replace_all(replace_all(name, "/../", "/,,/"), "/../", "/,,/") + ".gcm");
  }
  for (const std::string& path : compiler.other_paths) manifest.observe(path);
  Strings directories = compiler.quote_folders;
  directories.append_range(compiler.angle_folders);
  directories.append_range(compiler.dropped_directories);
  manifest.observe_identities(directories);
  return lookups.doubt;
}

}  // namespace cukiln::compile
