#include "compile/cached_compile.h"

#include "compile/words.h"
#include "platform/allocation.h"
#include "platform/interrupt.h"

namespace cukiln::compile {
namespace {

/// Only a missing or ordinary file can be replaced by a rename to the same effect as a write.
void check_replaceable(const std::string& path) {
  const fs::file_status status = fs::symlink_status(path);
  if (path == "-" || (fs::exists(status) && !fs::is_regular_file(status)))
    throw Uncacheable(path + " is not an ordinary file");
}

}  // namespace

CachedCompile::CachedCompile(const Request& request, const store::Store& store)
    : request_(request),
      store_(store),
      jobserver_(platform::Jobserver::connect(platform::variable("MAKEFLAGS") + " " +
                                              platform::variable("CARGO_MAKEFLAGS"))),
      setting_(request),
      invocation_(Invocation::of(request, setting_)) {
  for (const char* name : {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"}) {
    if (setting_.variables.contains(name)) throw Uncacheable(fmt("{} is set", name));
  }
  check_replaceable(request.output);
  check_replaceable(request.depfile);
  if (fs::path(request.output).lexically_normal() == fs::path(request.source).lexically_normal()) {
    throw Uncacheable("its output is its source");
  }
}

Recipe& CachedCompile::recipe() {
  if (!recipe_) {
    platform::catch_interrupts();
    recipe_ = make_recipe(request_, folder_.emplace().path());
    compiler_ = probe_host_compiler(*recipe_);
  }
  return *recipe_;
}

std::optional<Found> CachedCompile::find() {
  Hasher key;
  key.field("compile 4")
      .field(setting_.roots.encode(request_.argv[0]))
      .field(std::to_string(fs::file_size(request_.argv[0])));
  for (const Strings* words : {&invocation_.key_words, &invocation_.variables}) {
    for (const std::string& word : *words) key.field(setting_.roots.encode(word));
  }
  key.field(invocation_.source);
  if (auto found = results_.emplace(store_, setting_, key.digest(), true).find()) return found;

  const std::string& host = recipe().preprocessor.program;
  const auto driver = platform::find_program(host, recipe_->env["PATH"]);
  if (!request_.asks_machine && is_plain_compiler(request_.argv[0]) && driver &&
      is_plain_compiler(*driver))
    return std::nullopt;
  // Files and variables do not tell what such a compile will do, so its key has the answer too.
  return results_
      .emplace(store_, setting_, key.field(digest_of_plan(*recipe_, compiler_, setting_)).digest())
      .find();
}

void CachedCompile::deliver(const Result& result, const store::Entry* stored_output) {
  if (!request_.depfile.empty())
    write_file(request_.depfile,
               (request_.nvcc ? request_.dependency_target : "") + result.dependencies);
  if (!request_.module_depfile.empty())
    write_file(request_.module_depfile, result.module_dependencies);
  if (!result.renaming.offsets.empty()) {
    std::string object =
        stored_output != nullptr ? stored_output->text("output") : read_file(recipe_->output());
    apply_renaming(object, result.renaming, setting_);
    replace_in_pieces(request_.output, [&](const Sink& sink) { sink(object); });
  } else if (stored_output != nullptr) {
    stored_output->extract("output", request_.output);
  } else {
    replace_in_pieces(request_.output,
                      [&](const Sink& sink) { read_in_pieces(recipe_->output(), sink); });
  }
  messages_ = result.messages;
}

Event CachedCompile::make() {
  platform::release_large_blocks();
  Scheduler scheduler(Capacity::of_this_machine(), std::move(jobserver_));
  Steps steps(*recipe_, setting_, store_, scheduler);
  Assembled made =
      assemble(request_, *recipe_, compiler_, steps, platform::file_time_after(launched_));
  steps.history.save();
  // The key was made before anything ran.
  if (sha256_file(request_.source) != invocation_.source ||
      parse_request(request_.argv).key_words != request_.key_words)
    made.doubt = "its source or options changed during the compile";
  if (made.doubt.empty()) results_->add(made.result);
  deliver(made.result, nullptr);

  const bool reused = recipe_->has_device_code() && !steps.ran_back_end;
  cutoff_works_ = made.cutoff_works;
  return {.verdict = reused ? Verdict::kDeviceReused : Verdict::kMiss,
          .remote = reused && steps.used_remote,
          .saved_ms = steps.spared_ms,
          .reason = made.doubt.empty() ? results_->mismatch() : made.doubt,
          .steps = steps.spans()};
}

Event CachedCompile::run() {
  Event event;
  if (const auto found = find()) {
    deliver(found->result, &found->output);
    event = {.verdict = Verdict::kHit,
             .remote = found->from_remote,
             .saved_ms = found->result.milliseconds};
  } else {
    event = make();
  }

  event.invocation = Invocation::key_for(request_);
  const auto before = Invocation::load(store_, event.invocation);
  if (before != invocation_) invocation_.save(store_, event.invocation);
  if (event.verdict == Verdict::kHit) return event;
  if (event.reason.empty())
    event.reason = before ? invocation_.difference_from(*before, request_.source)
                          : "it was not compiled before";
  if (event.reason.empty())
    event.reason =
        "its result is no longer stored, or a wrapper or `native` now means something else";
  if (!cutoff_works_)
    event.reason += "; the early cutoff is off, as this toolkit failed its self-test";
  return event;
}

}  // namespace cukiln::compile
