#include "compile/steps.h"

#include <utility>

#include "compile/manifest.h"
#include "compile/step_words.h"
#include "compile/words.h"

namespace cukiln::compile {
namespace {

/// For a step that has never run on this source.
Cost first_guess(Role role) {
  switch (role) {
    case Role::kPreprocess:
      return {.milliseconds = 200, .memory = 50 << 20};
    case Role::kDevice:
      return {.milliseconds = 5000, .memory = 1 << 30};
    case Role::kAssemble:
      return {.milliseconds = 3000, .memory = 1 << 30};
    default:
      return {.milliseconds = 1000, .memory = 400 << 20};
  }
}

std::string architecture_of(const Step& step) {
  const auto joined = std::ranges::find_if(
      step.words, [](const std::string& word) { return word.starts_with("-arch="); });
  return joined == step.words.end() ? step.value_of("-arch") : joined->substr(6);
}

/// Copies a text file through `change`, whole lines at a time. Generated code can be very large.
void rewrite(const fs::path& from, const fs::path& to,
             const std::function<std::string(std::string_view)>& change) {
  replace_in_pieces(to, [&](const Sink& sink) {
    std::string held;
    read_in_pieces(from, [&](std::string_view piece) {
      const std::size_t whole = held.append(piece).rfind('\n') + 1;
      sink(change(std::string_view(held).substr(0, whole)));
      held.erase(0, whole);
    });
    sink(change(held));
  });
}

bool is_text(const std::string& output) {
  return output.ends_with(".c") || output.ends_with(".cpp");
}

}  // namespace

platform::Command command_for(const Step& step, const Recipe& recipe) {
  platform::Command command{
      .argv = step.words, .env = recipe.env, .dir = step.dir, .own_group = false};
  if (step.role == Role::kAssemble) {
    // Relative names keep this run's folder out of a debug cubin.
    command.dir = recipe.folder;
    for (std::string& word : command.argv)
      word = replace_all(word, recipe.folder.string() + "/", "");
  }
  return command;
}

Aliases temporary_names(const Step& step, const Recipe& recipe) {
  Aliases names;
  names.add(recipe.folder, "/.cukiln-temporary-");
  for (int number = 0; const std::string& word : step.words) {
    if (const std::size_t at = word.find(kTemporaryStart); at != kNowhere)
      names.add(word.substr(at), fmt("cukiln-file-{}-", number++));
  }
  return names;
}

std::string title_of(const Step& step) {
  constexpr std::array kTitles{"preprocess", "cudafe++", "cicc", "ptxas", "fatbinary", "host"};
  if (step.assembles) return "as";
  const char* title = step.probe ? "probe" : kTitles.at(std::to_underlying(step.role));
  return std::string(trim(fmt("{} {}", title, architecture_of(step))));
}

std::string history_name(const Step& step) { return replace_all(title_of(step), " ", ":"); }

void add_messages(store::EntryWriter& entry, const Messages& messages, const Aliases& aliases) {
  entry.add("out", aliases.encode(messages.out)).add("err", aliases.encode(messages.err));
}

Messages read_messages(const store::Entry& entry, const Aliases& aliases) {
  return {aliases.decode(entry.text("out")), aliases.decode(entry.text("err"))};
}

Cost Steps::expected_cost(const Step& step) const {
  return history.cost(history_name(step)).value_or(first_guess(step.role));
}

Steps::Ran Steps::run(const Step& step) {
  platform::Command command = command_for(step, recipe);
  command.stop = failed_.get_token();
  platform::Outcome outcome{.status = 1};
  Cost expected = expected_cost(step);
  // The longest goes first, and the host compile waits for this one.
  if (recipe.feeds_host(step))
    expected.milliseconds += expected_cost(recipe.steps.back()).milliseconds;
  scheduler_.run(expected, [&] {
    if (failed_.stop_requested()) return;
    const std::uint64_t start = milliseconds_now();
    outcome = platform::run(command);
    const std::scoped_lock lock(mutex_);
    spans_.push_back({title_of(step), start, milliseconds_since(start)});
  });
  if (!outcome.ok()) {
    failed_.request_stop();
    throw Uncacheable("the compile failed");
  }
  const Cost cost{.milliseconds = static_cast<std::uint64_t>(outcome.cpu.count() * 1000),
                  .memory = outcome.peak_memory};
  history.note(history_name(step), cost);
  spent_ms += cost.milliseconds;
  if (step.role == Role::kAssemble || (step.role == Role::kDevice && !step.probe))
    ran_back_end = true;
  return {
      .messages = step.ours ? Messages{} : Messages{std::move(outcome.out), std::move(outcome.err)},
      .cost = cost};
}

Strings Steps::tool_files(const Step& step) const {
  const auto program = platform::find_program(step.words[0], recipe.env.at("PATH"));
  if (!program) throw Uncacheable(step.words[0] + " was not found");
  Strings files{*program};
  if (const auto folder = recipe.env.find("NVVMIR_LIBRARY_DIR");
      step.role == Role::kDevice && folder != recipe.env.end()) {
    if (std::string library = folder->second + "/libdevice.10.bc"; fs::exists(library))
      files.push_back(std::move(library));
  }
  return files;
}

Digest Steps::command_key(const Step& step) const {
  Hasher key;
  key.field("step 2");
  for (const std::string& file : tool_files(step))
    key.field(digest_of(store, file, platform::status_of(file)));
  const Aliases names = temporary_names(step, recipe);
  const bool keeps_names = step.role == Role::kAssemble && writes_debug_cubin(step);
  const Strings words = command_for(step, recipe).argv;
  for (std::size_t i = 1; i < words.size(); ++i)
    key.field(keeps_names ? words[i] : names.encode(words[i]));
  for (const auto& [name, value] : setting.variables) {
    // These reach a step only through its command or its input.
    if (!name.starts_with("NVCC_") && !contains_any(name, {"CPATH", "INCLUDE_PATH"}))
      key.field(name).field(value);
  }
  return key.digest();
}

void Steps::note_reuse(const store::Entry& entry) {
  spared_ms += parse_number<std::uint64_t>(entry.text("ms")).value_or(0);
  if (entry.from_remote) used_remote = true;
}

Messages Steps::run_cached(const Step& step, const std::vector<SourceTime>& sources) {
  Hasher hasher;
  hasher.field(command_key(step));
  for (const std::string& input : step.inputs) hasher.field(sha256_file(input));
  // With line information, cicc makes relative names absolute.
  if (step.role == Role::kDevice) hasher.field(fs::current_path().native());
  for (const SourceTime& source : sources) hasher.field(std::to_string(source.size));
  const Digest key = hasher.digest();
  const Aliases names = temporary_names(step, recipe);

  // Generated C names other temporary files; fatbinary's is large and names none.
  const auto stored_form = [&](const std::string& output) {
    return is_text(output) && step.role != Role::kFatbin ? output + ".stored" : output;
  };
  if (const auto entry = store.find(key)) {
    for (int number = 0; const std::string& output : step.outputs) {
      const std::string part = std::to_string(number++);
      if (!entry->has(part)) continue;
      const std::string stored = stored_form(output);
      entry->extract(part, stored);
      if (stored != output)
        rewrite(stored, output, [&](std::string_view text) { return names.decode(text); });
    }
    if (step.only_checks() ||
        update_source_times(step.outputs.front(), sources, entry->text("times"))) {
      note_reuse(*entry);
      return read_messages(*entry, names);
    }
  }

  Ran ran = run(step);
  store::EntryWriter entry;
  add_messages(entry, ran.messages, names);
  entry.add("ms", std::to_string(ran.cost.milliseconds)).add("times", times_text(sources));
  for (int number = 0; const std::string& output : step.outputs) {
    const std::string part = std::to_string(number++);
    if (!fs::exists(output)) continue;
    const std::string stored = stored_form(output);
    if (stored != output)
      rewrite(output, stored, [&](std::string_view text) { return names.encode(text); });
    entry.add_file(part, stored);
  }
  store.put(key, entry);
  return std::move(ran.messages);
}

}  // namespace cukiln::compile
