#include "compile/launcher.h"

#include <algorithm>

#include "base/error.h"
#include "compile/cached_compile.h"
#include "compile/shadow.h"
#include "compile/split_command.h"
#include "compile/words.h"
#include "platform/console.h"
#include "platform/interrupt.h"
#include "platform/process.h"

namespace cukiln::compile {
namespace {

bool is_cukiln(const fs::path& program) {
  std::error_code ignored;
  return fs::equivalent(program, platform::own_executable(), ignored) ||
         (platform::program_name(program) == "nvcc" &&
          fs::exists(program.parent_path() / kRealCompilerFile, ignored)) ||
         (fs::is_symlink(program, ignored) &&
          fs::canonical(program, ignored).filename() == "cukiln");
}

/// Returns the absolute path of `source`, or of the checkout's file if `source` is a job's copy.
fs::path find_original_source(const std::string& source) {
  fs::path path = fs::absolute(source).lexically_normal();
  const fs::path project = fs::path(platform::variable("CUKILN_PROJECT")).lexically_normal();
  const auto copy = parse_source_copy(project);
  if (!copy || !is_within(path, copy->first / ".cukiln" / "sources" / copy->second)) return path;
  const fs::path original = (copy->first / path.lexically_relative(project)).lexically_normal();
  std::error_code ignored;
  return fs::exists(original, ignored) ? original : path;
}

struct Attempt {
  std::vector<Event> events;  ///< One for each source, or one for an uncached command.
  std::optional<int> status;  ///< Nothing if the plain compiler has yet to run.
};

Event complete_event(Event event, const Request& request, std::uint64_t start) {
  event.span = {.start = start, .length = milliseconds_since(start)};
  event.nvcc = request.nvcc;
  event.source = find_original_source(request.source);
  return event;
}

void print_messages(const Messages& messages) {
  console::print(messages.out);
  console::log(messages.err);
}

Event run_whole_compile(const Request& request) {
  // No cl.exe was at hand to check what it reads and writes against.
  if (kWindows) throw HostUncacheable("host compilers are not cached on Windows");
  const store::Store store;
  CachedCompile compile(request, store);
  Event event = compile.run();
  store.upload_in_background();
  print_messages(compile.get_messages());
  return event;
}

/// Prints nothing until every part has succeeded, so that the plain nvcc can still take over.
std::vector<Event> run_split_command(const Request& request) {
  if (kWindows) throw Uncacheable(request.refusal);
  platform::catch_interrupts();
  const TempDir temporary_directory;
  const SplitCommand command = split_command(request, temporary_directory.path());
  const store::Store store;
  Messages messages = command.driver_messages;
  std::vector<Event> events;
  for (const SplitCommand::Part& part : command.compiles) {
    const std::uint64_t start = milliseconds_now();
    Request part_request = parse_nvcc_request(part.argv);
    if (!part_request.refusal.empty()) throw Uncacheable(part_request.refusal);
    if (request.links)
      part_request.linked_output = request.output.empty() ? "a.out" : request.output;
    CachedCompile compile(part_request, store);
    events.push_back(complete_event(compile.run(), part_request, start));
    messages += remove_driver_messages(compile.get_messages(), part);
  }
  store.upload_in_background();
  if (command.link) {
    platform::Command link{
        .argv = command.link->argv, .env = platform::environment(), .own_group = false};
    work_in(*link.env, temporary_directory.path());
    platform::Outcome outcome = platform::run(link);
    if (!outcome.ok()) throw Uncacheable("the link failed");
    messages +=
        remove_driver_messages({std::move(outcome.out), std::move(outcome.err)}, *command.link);
  }
  print_messages(messages);
  return events;
}

/// Trouble in the cache never fails a build: it only sends the compile to the plain compiler.
Attempt try_cache(const Request& request) {
  const std::uint64_t start = milliseconds_now();
  const auto make_attempt = [&](Event event, std::optional<int> status) {
    return Attempt{{complete_event(std::move(event), request, start)}, status};
  };
  try {
    if (!request.splittable_sources.empty()) return {run_split_command(request), 0};
    if (!request.refusal.empty()) return make_attempt({.reason = request.refusal}, std::nullopt);
    try {
      return make_attempt(run_whole_compile(request), 0);
    } catch (const HostUncacheable& obstacle) {
      if (!request.nvcc) throw;
      auto [event, status] = compile_in_shadow(request);
      if (status == 0) event.reason += fmt("; {}", obstacle.what());
      return make_attempt(std::move(event), status);
    }
  } catch (const std::exception& error) {
    return make_attempt({.reason = error.what()}, std::nullopt);
  }
}

bool is_shadowed_step(const std::string& program) {
  return std::ranges::contains(kShadowedTools, platform::program_name(program)) &&
         !platform::variable(kShadowToolsVariable).empty();
}

}  // namespace

bool names_compiler(std::string_view word) {
  if (word.starts_with('-')) return false;
  if (word.contains('/') || (kWindows && word.contains('\\'))) return true;
  return is_shadowed_step(std::string(word)) ||
         std::ranges::any_of(split(platform::program_name(word), '-'), [](const std::string& part) {
           return is_one_of(part, {"nvcc", "gcc", "g++", "cc", "c++", "clang", "clang++", "cl"});
         });
}

fs::path real_compiler(const std::string& name) {
  auto found = platform::find_program(name);
  if (found && is_cukiln(*found)) {
    if (const auto real = read_if_present(found->parent_path() / kRealCompilerFile)) return *real;
    for (const fs::path& folder : platform::split_path_list(platform::variable("PATH"))) {
      found = platform::find_program(fs::path(name).filename(), folder.native());
      if (found && !is_cukiln(*found)) return *found;
    }
    found.reset();
  }
  if (found) return *found;
  throw Error({.message = fmt("there is no compiler `{}`", name),
               .hint = "put it on PATH, or run the build under `cukiln exec --cuda VERSION --`",
               .exit = Exit::kUsage});
}

int launch(Strings command) {
  if (is_shadowed_step(command[0])) return run_shadowed_step(std::move(command));
  command[0] = real_compiler(command[0]);
  platform::Environment env = platform::environment();
  const Request request = parse_request(command);
  // Kokkos's script takes a host compiler's options. The nvcc that it runs can be cached instead.
  if (platform::program_name(command[0]) != "nvcc_wrapper") {
    if (!request.source.empty() && !env.contains(kInsideVariable)) {
      const auto [events, status] = try_cache(request);
      std::ranges::for_each(events, record);
      if (status) return *status;
    }
    env[kInsideVariable] = "1";
  }
  command[0] = platform::native_text(command[0]);
  platform::replace_process({.argv = command, .env = env});
}

}  // namespace cukiln::compile
