#include "bundle/pack.h"

#include <algorithm>

#include "base/pattern.h"
#include "build/session.h"
#include "bundle/checkout_paths.h"
#include "bundle/gpu_code_check.h"
#include "bundle/job_settings.h"
#include "bundle/libraries.h"
#include "bundle/linkage.h"
#include "bundle/open.h"
#include "bundle/relocate.h"
#include "bundle/runtime.h"
#include "bundle/write.h"
#include "platform/build_host.h"
#include "project/fingerprint.h"

namespace cukiln::bundle {
namespace {

using Take = Contents::Take;

void add_test_files(const config::Test& test, Contents& contents) {
  for (const std::string& pattern : test.files) {
    if (!contents.add_matches(replace_all(pattern, "\\", "/"))) {
      throw Error({.message = fmt("`{}` in `files` of [test.{}] names no file", pattern, test.name),
                   .place = test.place,
                   .hint = "patterns start at the folder of cukiln.toml"});
    }
  }
  contents.add(contents.project() / test.dir);
}

/// Adds the files, and returns their paths in the bundle.
build::Deliverables add_deliverables(build::Deliverables files, Contents& contents,
                                     Manifest& manifest) {
  for (auto& [name, path] : files.outputs) {
    contents.add_tree(path, Take::kAll);
    path = contents.relocated(path);
  }
  for (fs::path& wheel : files.wheels) {
    manifest.binaries[contents.name_of(contents.add(wheel))];
    wheel = contents.relocated(wheel);
  }
  return files;
}

TestJob describe_job(const config::Config& config, const plan::Job& job,
                     const build::Products& products, Contents& contents, Manifest& manifest) {
  TestJob described{.id = job.id,
                    .name = job.name,
                    .mode = job.mode,
                    .cuda = job.cuda.empty() ? manifest.cuda : job.cuda,
                    .python = job.python,
                    .runner = job.runner,
                    .advisory = job.advisory,
                    .test = config.test(job.name)};
  if (!job.runner.empty()) {
    const config::Runner& runner = config.runner(job.runner);
    if (runner.gpu) described.gpu = runner.gpu->name();
    described.driver = runner.driver_version;
  }
  described.placeholders = build::cell_placeholders(job, described.cuda);
  if (job.archs.empty()) described.placeholders["archs"] = join(manifest.archs, ";");
  described.placeholders["project"] = fmt("{}/project", kRoot);
  const auto files = add_deliverables(products.under(job.cuda), contents, manifest);
  for (const auto& [name, path] : files.outputs) described.placeholders[name] = path;
  described.wheels = files.wheels;
  if (const auto folder = products.requirements.find(job.id);
      folder != products.requirements.end()) {
    contents.add_tree(folder->second, Take::kAll);
    described.requirements = contents.relocated(folder->second);
  }
  return described;
}

/// A build's tests may have taken a secret into their commands, as by CMake's $ENV{}.
void refuse_secrets(const config::Config& config, std::string_view manifest) {
  for (const auto& [name, value] : build::secrets_in(platform::environment(), config)) {
    // A shorter one, such as a region, may well be there by chance.
    if (value.size() < 12) continue;
    const std::string quoted(trim(dump_json(value)));
    if (!manifest.contains(quoted.substr(1, quoted.size() - 2))) continue;
    throw Error({.message = fmt("a test's command or variables hold the secret {}", name),
                 .cause = "anyone who can read the bundle would get it",
                 .hint = "let the test read it from the environment of the machine that runs it"});
  }
}

/// The build's binaries that a test may load. A filter can also choose a program by the name of a
/// case, which only the GPU machine learns, so that one checks again.
toolkit::Paths own_code_for(const config::Test& table, const Manifest& manifest,
                            const Packing& packing) {
  const Pattern filter(table.filter), labels(table.labels);
  const std::set<std::string> idle = idle_programs(manifest, kRoot, [&](const build::Test& test) {
    const auto fits = [&](const std::string& label) { return labels.found_in(label); };
    return !table.run.on(manifest.platform).empty() ||
           (filter.found_in(test.name) &&
            (table.labels.empty() ||
             std::ranges::any_of(test.properties.value("LABELS", Strings()), fits)));
  });
  toolkit::Paths files;
  for (const auto& [name, binary] : manifest.binaries) {
    if (is_own_code(name) && !idle.contains(name)) files.push_back(packing.files.at(name));
  }
  return files;
}

/// Changes whenever the bundle would, and reads no file.
Digest stamp_of(std::string_view manifest, const Packing& packing) {
  Hasher hasher;
  hasher.field(platform::change_stamp(platform::own_executable())).field(manifest);
  for (const auto& [name, path] : packing.files) {
    hasher.field(name).field(fs::is_directory(path) ? "" : platform::change_stamp(path));
  }
  for (const auto& [name, target] : packing.links) hasher.field(name).field(target);
  return hasher.digest();
}

fs::path get_inputs_path(const config::Config& config, const std::string& job_id) {
  return project::Workspace{config.project}.state() / job_id / "inputs";
}

/// Adds the bundled files of the checkout, or from elsewhere, that are not sources.
void add_bundled_inputs(const Contents& contents, project::InputReader& reader,
                        project::InputStates& inputs) {
  for (const auto& [name, path] : contents.packing.files) {
    if (contents.is_source(path) || fs::is_directory(path) || contents.is_built(path)) continue;
    const fs::path original = contents.to_original(path);
    if (original != contents.project() / config::kFileName &&
        original != contents.project() / "cukiln.lock") {
      reader.add_path(inputs, project::InputKind::kFile, original);
    }
  }
}

void add_test_inputs(const config::Test& test, project::InputReader& reader,
                     project::InputStates& inputs) {
  for (const std::string& pattern : test.files)
    reader.add_input(inputs, project::InputKind::kPattern, pattern);
}

void note_checkout_paths(const Strings& paths, Packed& packed) {
  if (paths.empty()) return;
  packed.notes.push_back(
      fmt("a path of this checkout is compiled in ({}): a test that reads it passes only where the "
          "checkout is, "
          "and is never skipped or reused; pass it as an argument or a variable instead",
          project::summarize_names(paths)));
}

}  // namespace

project::InputStates load_build_inputs(const config::Config& config, const std::string& job_id) {
  return project::parse_inputs(read_file(get_inputs_path(config, job_id)));
}

Packed pack(const config::Config& config, const plan::Plan& plan, const plan::Job& job,
            const build::Products& products, const project::Sources& sources,
            const Digest& source_digest) {
  Contents contents(config, sources, products.project_copy);
  Manifest manifest{.id = job.id,
                    .name = job.name,
                    .platform = job.platform,
                    .cuda = products.cuda,
                    .python = job.python,
                    .archs = job.archs,
                    .tests = relocate_tests(products, contents)};
  build::Deliverables files = add_deliverables(products, contents, manifest);
  manifest.outputs = std::move(files.outputs);
  manifest.wheels = std::move(files.wheels);
  for (const fs::path& path : products.data) contents.add_tree(path, Take::kData);
  project::InputReader reader(config);
  project::InputStates inputs = products.inputs;
  add_bundled_inputs(contents, reader, inputs);
  update_file(get_inputs_path(config, job.id), project::serialize_inputs(inputs));
  std::set<std::string> tables;
  for (const plan::Job& test : plan.jobs) {
    if (test.kind != plan::Kind::kTest || !test.run) continue;
    if (test.build != job.id && test.id != job.id) continue;
    if (tables.insert(test.name).second) {
      add_test_inputs(config.test(test.name), reader, inputs);
      add_test_files(config.test(test.name), contents);
    }
    manifest.jobs.push_back(describe_job(config, test, products, contents, manifest));
  }
  add_job_settings(config, plan, manifest);
  const Rpaths rpaths = add_libraries(contents, products.library_dirs, manifest);
  for (TestJob& test : manifest.jobs) {
    if (const auto folder = add_runtime(config, job, plan.job(test.id), products, contents)) {
      test.library_dirs = {*folder};
    }
  }

  manifest.fingerprint = project::make_fingerprint(config, source_digest, inputs);
  if (!manifest.jobs.empty()) manifest.checkout_paths = find_checkout_paths(products, contents);

  const project::Workspace workspace{config.project};
  Packed packed{.archive = workspace.bundle(job.id),
                .notes = contents.notes,
                .fingerprint = manifest.fingerprint};
  note_checkout_paths(manifest.checkout_paths, packed);
  const fs::path record = workspace.state() / job.id / "bundle";
  const Digest stamp = [&] {
    const std::string text = to_json_text(manifest);
    refuse_secrets(config, text);
    return stamp_of(text, contents.packing);
  }();
  if (read_if_present(record) == stamp + platform::change_stamp(packed.archive)) return packed;

  if (const auto note = check_architectures(config, job, products, contents))
    packed.notes.push_back(*note);
  if (job.kind != plan::Kind::kTest) {
    toolkit::check_built_code(config, plan, job, [&](const plan::Job& test) {
      return own_code_for(config.test(test.name), manifest, contents.packing);
    });
  }
  write_bundle(workspace, manifest, contents.packing, rpaths);
  for (const auto& [name, binary] : manifest.binaries) {
    if (!is_own_code(name) || binary.images.empty()) continue;
    packed.gpu_code_made = std::max(packed.gpu_code_made,
                                    platform::status_of(contents.packing.files.at(name)).changed);
  }
  replace_file(record, stamp + platform::change_stamp(packed.archive));
  packed.rewritten = true;
  return packed;
}

std::optional<Digest> repack(const config::Config& config, const plan::Plan& plan,
                             const plan::Job& job, const StoredBundle& stored,
                             const project::Sources& sources, const Digest& source_digest) {
  const std::set<std::string>& members = stored.source_members;
  Manifest manifest = read_manifest(stored.archive);
  Contents contents(config, sources);
  project::InputReader reader(config);
  project::InputStates inputs;
  for (const std::string& key : stored.inputs | std::views::keys)
    inputs[key] = reader.get_state(key);
  for (const plan::Job& test : plan.jobs) {
    if (!test.run || test.build != job.id) continue;
    if (!std::ranges::contains(manifest.jobs, test.id, &TestJob::id)) return std::nullopt;
    add_test_inputs(config.test(test.name), reader, inputs);
    add_test_files(config.test(test.name), contents);
  }
  for (const std::string& name : members) {
    contents.add(config.project / fs::path(name).lexically_relative("project"));
  }
  Packing& packing = contents.packing;
  // A program among the sources may need libraries that the bundle lacks.
  for (const auto& [name, path] : packing.files) {
    if (!fs::is_directory(path) && read_linkage(path)) return std::nullopt;
    // The build wrote the stored file, from a source that may have changed.
    if (manifest.files.contains(name) && !members.contains(name)) return std::nullopt;
  }

  const TempDir old;
  extract_archive(stored.archive, {.folder = old.path()});
  const auto stays = [&](const std::string& name) {
    return !members.contains(name) && !packing.files.contains(name) &&
           !packing.links.contains(name);
  };
  for (const std::string& name : std::exchange(manifest.files, {}) | std::views::keys) {
    if (stays(name)) packing.files[name] = old.path() / name;
  }
  for (const std::string& name : std::exchange(manifest.folders, {})) {
    if (stays(name)) packing.files[name] = old.path() / name;
  }
  for (const auto& [name, target] : manifest.links) {
    if (stays(name)) packing.links[name] = target;
  }
  manifest.executables.clear();
  add_job_settings(config, plan, manifest);
  manifest.fingerprint = project::make_fingerprint(config, source_digest, inputs);
  write_bundle(project::Workspace{config.project}, manifest, packing);
  return manifest.fingerprint;
}

}  // namespace cukiln::bundle
