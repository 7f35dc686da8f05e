#include "compile/assembly.h"

#include <future>
#include <mutex>

#include "compile/depfile.h"
#include "compile/device_code.h"
#include "compile/includes.h"
#include "compile/words.h"
#include "platform/mapped_file.h"

namespace cukiln::compile {
namespace {

/// What one preprocessing pass gave.
struct Pass {
  std::vector<IncludedFile> files;
  Digest digest;  ///< Without positions.
};

bool options_record_positions(const Recipe& recipe, const HostCompiler& compiler) {
  // clang names a lambda by its position.
  return (recipe.host && recipe.host->records_positions) ||
         (compiler.clang && recipe.has_device_code()) ||
         !std::ranges::all_of(recipe.with_role(Role::kDevice),
                              [](const Step* cicc) { return ignores_positions(*cicc); });
}

class Assembly {
 public:
  Assembly(const Request& request, Recipe& recipe, const HostCompiler& compiler, Steps& steps,
           platform::FileTime started)
      : request_(request),
        recipe_(recipe),
        compiler_(compiler),
        steps_(steps),
        setting_(steps.setting),
        sources_(setting_, steps.store, started),
        tools_(setting_, steps.store, started),
        messages_(recipe.steps.size()),
        device_(recipe, steps, compiler, messages_, tools_),
        positions_matter_(options_record_positions(recipe, compiler)) {}

  Assembled run() {
    side_by_side(recipe_.with_role(Role::kPreprocess), [&](const Step& step) { preprocess(step); });
    std::vector<IncludedFile> files;
    for (const Step* step : recipe_.with_role(Role::kPreprocess))
      files.append_range(passes_.at(step->outputs.front()).files);
    // Only a plain C or C++ compile is likely to be refused for what it includes, so only it waits.
    auto recording = std::async(std::launch::async, [&] { return record_sources(files); });
    if (!recipe_.has_device_code()) made_.doubt = recording.get();
    made_.result = recipe_.has_device_code() ? find_or_build() : build();
    if (recording.valid()) {
      if (std::string doubt = recording.get(); made_.doubt.empty()) made_.doubt = std::move(doubt);
    }
    if (positions_matter_) bound_.merge(setting_.folders());
    Result& result = made_.result;
    result.messages = recipe_.messages;
    for (const Messages& messages : messages_) result.messages += messages;
    if (!result.messages.empty()) {
      // A diagnostic quotes the file that #line names.
      for (const std::string& file : marker_files_) sources_.observe(file);
    }
    if (!sources_.unsteady().empty())
      made_.doubt = sources_.unsteady() + " changed during the compile";
    if (!request_.depfile.empty()) {
      result.dependencies =
          request_.nvcc ? nvcc_dependencies(files, request_) : read_file(recipe_.host_depfile);
    }
    if (!recipe_.module_depfile.empty())
      result.module_dependencies = read_file(recipe_.module_depfile);
    // A root is bound if it is left in what will be replayed, or if the code spells it.
    for (const std::string* text :
         {&result.messages.out, &result.messages.err, &result.dependencies}) {
      setting_.find_roots(setting_.roots.encode(*text), bound_);
    }
    sources_.bind(bound_);
    result.manifest.insert(0, sources_.text());
    return std::move(made_);
  }

 private:
  Messages& messages_of(const Step& step) { return messages_.at(recipe_.index_of(step)); }

  void preprocess(const Step& step) {
    messages_of(step) = steps_.run(step).messages;
    // One text in memory at a time. It is mapped, since each thread's heap would keep a copy.
    const std::scoped_lock lock(mutex_);
    const std::string& file = step.outputs.front();
    const platform::MappedFile content(file);
    const Preprocessed text(content.bytes(), setting_);
    if (recipe_.preprocessor.enables_modules && text.has_module_directive())
      throw Uncacheable("it declares or imports a C++ module");
    Pass& pass = passes_[file];
    pass.files = text.files();
    bound_.merge(text.roots_in_code(setting_));
    clock_strings_.merge(text.find_clock_strings());
    marker_files_.merge(text.get_marker_files());
    const bool asks_for_positions = text.asks_for_positions();
    positions_matter_ |=
        asks_for_positions || (compiler_.clang && !text.find_signature_reads().empty());
    if (!recipe_.has_device_code()) return;
    if (!positions_matter_) pass.digest = digest_without_positions(text, setting_.roots);
    device_.read_pass(file, text, asks_for_positions);
  }

  /// Returns why the record may be incomplete, or nothing.
  std::string record_sources(const std::vector<IncludedFile>& files) {
    std::set<std::string> paths;
    for (const IncludedFile& file : files) paths.insert(file.path);
    return record_includes(sources_, setting_, compiler_, recipe_.preprocessor,
                           {.files = {paths.begin(), paths.end()},
                            .clock_strings = clock_strings_,
                            .may_use_precompiled = !recipe_.has_device_code()});
  }

  /// An edit that changes only positions, as one to a comment does, needs no more work.
  Result find_or_build() {
    if (positions_matter_) return build();
    Hasher key;
    key.field("texts 4").field(digest_of_plan(recipe_, compiler_, setting_));
    for (const Step* step : recipe_.with_role(Role::kPreprocess))
      key.field(passes_.at(step->outputs.front()).digest);
    Results by_text(steps_.store, setting_, key.digest());
    if (auto found = by_text.find()) {
      found->output.extract("output", recipe_.output());
      steps_.spared_ms += found->result.milliseconds;
      steps_.used_remote = found->from_remote;
      return std::move(found->result);
    }
    Result result = build();
    // Diagnostics have positions, and a later edit may move them.
    const bool quiet = std::ranges::all_of(recipe_.steps, [&](const Step& step) {
      return step.role == Role::kPreprocess || messages_of(step).empty();
    });
    if (quiet && trusted_) by_text.add(result);
    return result;
  }

  /// Runs every step after preprocessing. The manifest covers the tools, and what the last step
  /// read.
  Result build() {
    Result result;
    record_tools();
    if (recipe_.has_device_code()) {
      DeviceCode::Built built = device_.build(positions_matter_);
      result.module_id = std::move(built.module_id);
      result.renaming = std::move(built.renaming);
      if (built.has_random_id)
        distrust("it defines no global name, so each compile needs a new module id");
      made_.cutoff_works = device_.cutoff_works();
      if (recipe_.host) record_host_includes();
    } else if (recipe_.host) {
      compile_host_code();
    }

    FactNames spelled;
    search_file(recipe_.output(),
                [&](std::string_view text) { setting_.find_roots(text, spelled); });
    tools_.bind(spelled);
    if (!tools_.unsteady().empty()) distrust(tools_.unsteady() + " changed during the compile");
    result.manifest = tools_.text();
    result.output = store_output(steps_.store, recipe_.output());
    result.milliseconds = steps_.spent_ms + steps_.spared_ms;
    return result;
  }

  void record_tools() {
    const std::string& path = recipe_.env["PATH"];
    tools_.observe(request_.argv[0]);
    if (request_.nvcc) tools_.observe(recipe_.env["_HERE_"] + "/nvcc.profile");
    for (const std::string& program : compiler_.programs) tools_.observe_program(program, path);
    for (const Step& step : recipe_.steps) {
      tools_.observe_program(step.words[0], path);
      for (const std::string& file : steps_.tool_files(step)) tools_.observe(file);
    }
  }

  void compile_host_code() {
    messages_of(recipe_.steps.back()) = steps_.run(recipe_.steps.back()).messages;
    // This step read the sources again.
    for (const IncludedFile& file : passes_.begin()->second.files) tools_.check_steady(file.path);
  }

  void record_host_includes() {
    Reading reading;
    for (std::string& file : parse_depfile(read_file(recipe_.host_depfile))) {
      if (!is_within(file, recipe_.folder)) {
        reading.files.push_back(std::move(file));
      } else if (file != recipe_.host->source) {
        read_in_pieces(file, [&, first = true](std::string_view piece) mutable {
          // The stub and the fatbin include their headers at the top.
          if (std::exchange(first, false)) reading.generated.append(piece).append("\n");
        });
      }
    }
    HostCommand command = *recipe_.host;
    command.macros.clear();
    const std::string doubt = record_includes(tools_, setting_, compiler_, command, reading);
    if (!doubt.empty()) distrust(doubt);
  }

  void distrust(const std::string& reason) {
    made_.doubt = reason;
    trusted_ = false;
  }

  const Request& request_;
  Recipe& recipe_;
  const HostCompiler& compiler_;
  Steps& steps_;
  const Setting& setting_;
  ManifestWriter sources_;
  ManifestWriter tools_;
  std::vector<Messages> messages_;  ///< By step.
  DeviceCode device_;

  std::mutex mutex_;
  std::map<std::string, Pass> passes_;  ///< By output.
  FactNames bound_;
  std::set<std::string> clock_strings_;
  std::set<std::string> marker_files_;
  bool positions_matter_;
  bool trusted_ = true;
  Assembled made_;
};

}  // namespace

Assembled assemble(const Request& request, Recipe& recipe, const HostCompiler& compiler,
                   Steps& steps, platform::FileTime started) {
  return Assembly(request, recipe, compiler, steps, started).run();
}

Digest digest_of_plan(const Recipe& recipe, const HostCompiler& compiler, const Setting& setting) {
  Hasher key;
  for (const Step& step : recipe.steps) {
    key.field("step");
    for (const std::string& word : step.words)
      key.field(setting.roots.encode(replace_all(word, recipe.folder.native(), "")));
  }
  for (const auto& [name, value] : setting.variables)
    key.field(name).field(setting.roots.encode(value));
  return key.field(setting.roots.encode(compiler.commands))
      .field(recipe.messages.out)
      .field(recipe.messages.err)
      .digest();
}

}  // namespace cukiln::compile
