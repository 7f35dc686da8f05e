#include "compile/journal.h"

#include <array>
#include <utility>

#include "base/text.h"
#include "platform/shared_file.h"
#include "store/store.h"

namespace cukiln::compile {
namespace {

constexpr std::uint64_t kJournalSize = 4 << 20;

// The first four are in the order of Verdict.
constexpr std::array<std::pair<const char*, std::uint64_t Tally::*>, 7> kCounts{{
    {"hits", &Tally::hits},
    {"device_reused", &Tally::device_reused},
    {"misses", &Tally::misses},
    {"uncached", &Tally::uncached},
    {"remote_hits", &Tally::remote_hits},
    {"saved_ms", &Tally::saved_ms},
    {"nvcc_calls", &Tally::nvcc_calls},
}};

fs::path tally_file() { return store::cache_folder() / "tally"; }
fs::path journal_file() { return store::cache_folder() / "journal"; }
fs::path older_journal_file() { return store::cache_folder() / "journal.old"; }

Tally parse_tally(std::string_view text) {
  Tally tally;
  const Strings numbers = split(text, ' ');
  for (std::size_t i = 0; i < kCounts.size() && i < numbers.size(); ++i) {
    tally.*kCounts.at(i).second = parse_number<std::uint64_t>(numbers[i]).value_or(0);
  }
  return tally;
}

std::string on_one_line(std::string_view text) {
  return replace_all(replace_all(text, "\n", " "), "\t", " ");
}

void add(Tally& tally, const Event& event) {
  ++(tally.*kCounts.at(std::to_underlying(event.verdict)).second);
  tally.remote_hits += event.remote ? 1 : 0;
  tally.nvcc_calls += event.nvcc ? 1 : 0;
  tally.saved_ms += event.saved_ms;
}

constexpr std::size_t kFirstSpanField = 7;

std::string line_for(const Event& event) {
  std::string line = fmt("{}\t{}\t{}\t{}\t{:d}\t{:d}\t{}", std::to_underlying(event.verdict),
                         event.invocation, on_one_line(event.source), on_one_line(event.reason),
                         event.nvcc, event.remote, event.saved_ms);
  const auto append = [&](const Span& span) {
    line += fmt("\t{}\t{}\t{}", on_one_line(span.name), span.start, span.length);
  };
  append(event.span);
  std::ranges::for_each(event.steps, append);
  return line + "\n";
}

std::optional<Event> parse_event(std::string_view line) {
  const Strings fields = split(line, '\t');
  const auto number = [&](std::size_t i) {
    return parse_number<std::uint64_t>(fields[i]).value_or(0);
  };
  std::vector<Span> spans;
  for (std::size_t i = kFirstSpanField; i + 2 < fields.size(); i += 3)
    spans.push_back({fields[i], number(i + 1), number(i + 2)});
  if (spans.empty() || number(0) > static_cast<unsigned>(Verdict::kUncached)) return std::nullopt;
  return Event{.verdict = static_cast<Verdict>(number(0)),
               .nvcc = number(4) != 0,
               .remote = number(5) != 0,
               .saved_ms = number(6),
               .source = fields[2],
               .reason = fields[3],
               .invocation = fields[1],
               .span = spans.front(),
               .steps = {spans.begin() + 1, spans.end()}};
}

}  // namespace

std::uint64_t milliseconds_now() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

std::string_view name_of(Verdict verdict) {
  return std::array{"hit", "device reused", "miss", "uncached"}.at(std::to_underlying(verdict));
}

void append_event(const fs::path& file, const Event& event) {
  try {
    platform::append_to_shared_file(file, line_for(event));
  } catch (const std::exception&) {
    return;  // A build matters more than its figures.
  }
}

void record(const Event& event) {
  if (const fs::path build = platform::variable("CUKILN_TALLY"); !build.empty())
    append_event(build, event);
  try {
    platform::change_shared_file(tally_file(), [&](std::string& text) {
      Tally tally = parse_tally(text);
      add(tally, event);
      text.clear();
      for (const auto& [name, member] : kCounts) text += std::to_string(tally.*member) + " ";
    });
    if (platform::append_to_shared_file(journal_file(), line_for(event)) > kJournalSize)
      fs::rename(journal_file(), older_journal_file());
  } catch (const std::exception&) {
    return;
  }
}

std::vector<Event> read_events(const fs::path& file) {
  std::vector<Event> events;
  const std::string text = read_if_present(file).value_or("");
  for (const std::string_view line : lines(text)) {
    if (auto event = parse_event(line)) events.push_back(std::move(*event));
  }
  return events;
}

std::vector<Event> recent_events() {
  std::vector<Event> events = read_events(older_journal_file());
  events.append_range(read_events(journal_file()));
  return events;
}

Tally read_tally(const fs::path& file) {
  Tally tally;
  for (const Event& event : read_events(file)) add(tally, event);
  return tally;
}

Tally total_tally() { return parse_tally(read_if_present(tally_file()).value_or("")); }

void zero_tally() {
  for (const fs::path& file : {tally_file(), journal_file(), older_journal_file()})
    fs::remove(file);
}

std::map<std::string, std::uint64_t> named_counts(const Tally& tally) {
  std::map<std::string, std::uint64_t> counts;
  for (const auto& [name, member] : kCounts) counts[name] = tally.*member;
  return counts;
}

}  // namespace cukiln::compile
