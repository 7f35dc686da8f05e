#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "cli/command.h"
#include "compile/journal.h"
#include "compile/verify.h"
#include "config/config.h"
#include "job/cache_store.h"
#include "platform/console.h"
#include "store/store.h"

namespace cukiln::cli {
namespace {

using enum Parameter::Kind;

/// With the `[cache]` settings of the project here, if there is one.
store::Store open_store() {
  const auto config = config::load_if_present();
  return config ? job::open_store(*config) : store::Store();
}

std::size_t count_option(const Arguments& arguments, const std::string& name,
                         std::size_t otherwise) {
  if (!arguments.has(name)) return otherwise;
  if (const auto count = parse_number<std::size_t>(arguments.get(name)); count > 0U) return *count;
  throw Error({.message = fmt("{} needs a whole number above 0", name), .exit = Exit::kUsage});
}

int stats(const Arguments& arguments) {
  const store::Store store = open_store();
  const compile::Tally tally = compile::total_tally();
  const std::string trouble = store.remote() ? store.remote()->last_failure() : "";
  if (arguments.has("--json")) {
    Json json = compile::named_counts(tally);
    json.update({{"size", store.local().size()},
                 {"size_limit", store.local().limit()},
                 {"remote_failure", trouble}});
    console::print(dump_json(json));
  } else {
    const auto row = [&](const char* name, std::uint64_t count) {
      console::print(fmt("{:<15}{:>8}  {:>3}%\n", name, count,
                         100 * count / std::max<std::uint64_t>(tally.compiles(), 1)));
    };
    row("hits", tally.hits);
    row("device reused", tally.device_reused);
    row("misses", tally.misses);
    row("uncached", tally.uncached);
    row("from the remote", tally.remote_hits);
    console::print(fmt("saved {} s of compiling; {} of {} used in {}\n", tally.saved_ms / 1000,
                       format_size(store.local().size()), format_size(store.local().limit()),
                       store::cache_folder().string()));
    if (!trouble.empty()) console::print(fmt("the remote's last failure: {}\n", trouble));
  }
  if (arguments.has("--zero")) compile::zero_tally();
  return 0;
}

int explain(const Arguments& arguments) {
  const std::string wanted =
      arguments.has("FILE") ? fs::path(arguments.get("FILE")).lexically_normal() : "";
  std::vector<compile::Event> events = compile::recent_events();
  std::erase_if(events, [&](const compile::Event& event) {
    return wanted.empty() ? event.verdict == compile::Verdict::kHit
                          : !event.source.ends_with("/" + wanted) &&
                                event.source != fs::absolute(wanted).lexically_normal();
  });
  if (events.empty())
    console::log(wanted.empty() ? "no recent compile missed\n"
                                : "no recent compile was of that file\n");
  const std::size_t shown = std::min(events.size(), count_option(arguments, "--last", 20));
  for (const compile::Event& event : std::span(events).last(shown)) {
    console::print(fmt("{:<14}{}{}{}\n", name_of(event.verdict), event.source,
                       event.reason.empty() ? "" : ": ", event.reason));
  }
  return 0;
}

int trim(const Arguments& /*arguments*/) {
  const store::Store store = open_store();
  console::status("Trimmed", fmt("to {} of {}", format_size(store.local().trim()),
                                 format_size(store.local().limit())));
  return 0;
}

int verify(const Arguments& arguments) {
  std::size_t checked = 0;
  std::size_t wrong = 0;
  compile::verify_hits(open_store(), count_option(arguments, "--sample", 10),
                       [&](const compile::Verification& result) {
                         ++checked;
                         if (result.fault.empty()) {
                           console::status("Same", result.source);
                         } else {
                           ++wrong;
                           console::status("WRONG", result.source + ": " + result.fault,
                                           console::Tone::kBad);
                         }
                       });
  console::print(fmt("{} compared, {} wrong\n", count_of(checked, "result"), wrong));
  if (wrong == 0) return 0;
  throw Error(
      {.message = "the cache held a wrong result",
       .hint = fmt("remove {} and empty the remote, since steps stored there may be wrong too",
                   store::cache_folder().string())});
}

int flush(const Arguments& arguments) {
  if (arguments.has("--no-wait")) {
    store::Store().upload_queue(false);
    return 0;
  }
  const store::Store store = open_store();
  const std::size_t refused = store.upload_queue(true);
  store::wait_for_uploads();
  if (refused > 0) {
    console::status("Skipped",
                    fmt("{}: {}", count_of(refused, "upload"), store.remote()->last_failure()),
                    console::Tone::kWarning);
  }
  return 0;
}

}  // namespace

Commands cache_commands() {
  return {
      {"cache", "Look after the compiler cache", "cukiln cache stats"},
      {"cache stats",
       "Count hits and misses",
       "cukiln cache stats --json",
       {{"--json", kFlag, "Print JSON"}, {"--zero", kFlag, "Then start counting again"}},
       stats},
      {"cache explain",
       "Say why compiles missed or were not cached",
       "cukiln cache explain kernel.cu",
       {{"FILE", kOptional, "Only this source file, hits included"},
        {"--last", kOptional, "How many to show (default 20)"}},
       explain},
      {"cache trim",
       "Bring the local store within its size",
       "CUKILN_CACHE_SIZE=5G cukiln cache trim",
       {},
       trim},
      {"cache verify",
       "Compile a sample of hits again and compare",
       "cukiln cache verify --sample 50",
       {{"--sample", kOptional, "How many to compare (default 10)"}},
       verify},
      {"cache flush",
       "Wait until the remote has what was compiled here",
       "cukiln cache flush",
       {{"--no-wait", kFlag, "Upload for $CUKILN_REMOTE, unless another process is doing so"}},
       flush},
  };
}

}  // namespace cukiln::cli
