#include "runner/inputs.h"

#include <array>
#include <mutex>
#include <ranges>
#include <set>

#include "base/parallel.h"
#include "platform/mapped_file.h"

namespace cukiln::runner {
namespace {

using Files = std::set<std::string>;
/// Files by the name that a program would ask for: "libfoo" for libfoo.so.1.2.
using Named = std::multimap<std::string, std::string, NameLess>;

std::string_view stem_of(std::string_view name) {
  // Windows adds .dll or .exe to a name that lacks it.
  return name.substr(0, name.find(kWindows ? "." : ".so"));
}

/// The files whose names stand as words in `text`.
void find_mentions(std::string_view text, const Named& named, Files& found) {
  static constexpr auto kInName = [] {
    std::array<bool, 256> table{};
    for (const unsigned char letter :
         std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-"))
      table[letter] = true;
    return table;
  }();
  std::size_t shortest = text.size();
  for (const std::string& name : named | std::views::keys)
    shortest = std::min(shortest, name.size());
  for (std::size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && kInName[static_cast<unsigned char>(text[end])]) ++end;
    if (end - start < shortest) continue;
    const auto [first, last] = named.equal_range(stem_of(text.substr(start, end - start)));
    found.insert_range(std::ranges::subrange(first, last) | std::views::values);
  }
}

/// Adds to `found` what the files of the bundle in `names` mention.
void find_mentions_in_files(const Session& session, const Strings& names, const Named& named,
                            Files& found) {
  if (named.empty()) return;
  std::mutex mutex;
  parallel_for(names.size(), platform::core_count(), [&](std::size_t i) {
    const fs::path path = session.bundle.root / names[i];
    // CMakeLists.txt names every program, and no test runs it.
    if (starts_with_any(names[i], {"lib/", "runtime/"}) || path.filename() == "CMakeLists.txt" ||
        !fs::is_regular_file(path)) {
      return;
    }
    Files mentioned;
    find_mentions(platform::MappedFile(path).bytes(), named, mentioned);
    const std::scoped_lock lock(mutex);
    found.merge(mentioned);
  });
}

void hash_file(const bundle::Manifest& manifest, const std::string& file, Hasher& hasher) {
  hasher.field(file).field(manifest.files.at(file));
  hasher.field(manifest.executables.contains(file) ? "x" : "-");
}

}  // namespace

std::set<std::string> find_mentioned_names(const Session& session, const Strings& names) {
  const bundle::Manifest& manifest = session.bundle.manifest;
  Named named;
  for (const std::string& name : names) named.emplace(name, name);
  Files found;
  find_mentions(session.job.test.dump(), named, found);
  for (const build::Test& test : manifest.tests) find_mentions(join(test.argv, " "), named, found);
  find_mentions_in_files(session, std::ranges::to<Strings>(manifest.files | std::views::keys),
                         named, found);
  return found;
}

std::string bundled_program(const bundle::Bundle& bundle, const Strings& argv) {
  if (argv.empty() || !fs::path(argv[0]).is_absolute()) return "";
  const std::string file =
      fs::weakly_canonical(argv[0]).lexically_relative(fs::weakly_canonical(bundle.root));
  return bundle.manifest.binaries.contains(file) ? file : "";
}

std::vector<Digest> digest_inputs(const Session& session, const Tests& tests) {
  const bundle::Manifest& manifest = session.bundle.manifest;
  std::map<std::string, std::string> program_of;
  for (const build::Test& test : manifest.tests) {
    if (!test.argv.empty() && !program_of.contains(test.argv[0]))
      program_of[test.argv[0]] = bundled_program(session.bundle, test.argv);
  }
  // The files that belong to particular tests, and what each of them leads to.
  std::map<std::string, Files> leads_to;
  for (const std::string& program : program_of | std::views::values) {
    if (program.empty()) continue;
    leads_to[program].insert_range(manifest.binaries.at(program).libraries);
    for (const std::string& library : manifest.binaries.at(program).libraries) leads_to[library];
  }
  const auto owned = std::ranges::to<Strings>(leads_to | std::views::keys);
  Named named;
  for (const std::string& file : owned)
    named.emplace(stem_of(fs::path(file).filename().string()), file);
  for (const std::string& link : manifest.links | std::views::keys) {
    std::error_code loop;
    const std::string target = fs::weakly_canonical(session.bundle.root / link, loop)
                                   .lexically_relative(session.bundle.root);
    if (leads_to.contains(target))
      named.emplace(stem_of(fs::path(link).filename().string()), target);
  }
  parallel_for(owned.size(), platform::core_count(), [&](std::size_t i) {
    find_mentions_in_files(session, {owned[i]}, named, leads_to.at(owned[i]));
  });

  Hasher data, everything;
  const std::string layout = dump_json({manifest.links, manifest.folders});
  data.field(layout);
  everything.field(layout);
  Files for_all;
  Strings data_files;
  for (const std::string& file : manifest.files | std::views::keys) {
    hash_file(manifest, file, everything);
    if (leads_to.contains(file)) continue;
    hash_file(manifest, file, data);
    data_files.push_back(file);
    // A plugin or helper counts as data, and so does all that it loads.
    if (manifest.binaries.contains(file))
      for_all.insert_range(manifest.binaries.at(file).libraries);
  }
  // A script or a list among the data may name another test's program.
  find_mentions_in_files(session, data_files, named, for_all);
  std::string settings;
  for (const auto& [name, value] : session.env) settings += value + " ";
  find_mentions(settings, named, for_all);

  std::set<std::size_t> depended_on;
  for (const Test& test : tests) depended_on.insert_range(test.after);
  std::vector<Digest> digests;
  for (std::size_t i = 0; i < tests.size(); ++i) {
    const Test& test = tests[i];
    const std::string program = test.argv.empty() ? "" : program_of[test.argv[0]];
    if (program.empty() || !tests[test.lead].after.empty() || depended_on.contains(i) ||
        !session.config.setup.empty()) {
      digests.push_back(everything.digest());
      continue;
    }
    Files files = for_all;
    files.insert(program);
    find_mentions(join(test.argv, " ") + " " + test.definition, named, files);
    for (Strings unvisited(files.begin(), files.end()); !unvisited.empty();) {
      const auto next = leads_to.find(unvisited.back());
      unvisited.pop_back();
      if (next == leads_to.end()) continue;
      for (const std::string& file : next->second) {
        if (files.insert(file).second) unvisited.push_back(file);
      }
    }
    Hasher inputs;
    inputs.field(data.digest());
    for (const std::string& file : files) hash_file(manifest, file, inputs);
    digests.push_back(inputs.digest());
  }
  return digests;
}

}  // namespace cukiln::runner
