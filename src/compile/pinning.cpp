#include "compile/pinning.h"

#include <xxhash.h>

#include <unordered_map>
#include <unordered_set>

#include "compile/words.h"

namespace cukiln::compile {
namespace {

// Pinned numbers are far above real ones, and far enough apart that cicc writes a marker for each
// instead of counting newlines.
constexpr std::uint32_t kFirstNumber = 100'000'000;
constexpr std::uint32_t kSpacing = 64;
constexpr std::uint32_t kSlots = 29'000'000;
// The IR also names local variables by their physical line in the input. So library text, and each
// device function of the project, starts at a multiple of these, and padding absorbs an edit above.
constexpr std::size_t kLibraryBlock = 8192;
constexpr std::size_t kFunctionBlock = 1024;

std::uint64_t hash(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

std::size_t count_lines(std::string_view text) { return std::ranges::count(text, '\n'); }

class Writer {
 public:
  Writer(const Aliases& roots, const Sink& sink) : roots_(roots), sink_(sink) {}

  const std::string& name_of(const Segment& segment) {
    const auto [entry, fresh] = names_.try_emplace(segment.file);
    if (fresh) entry->second = roots_.encode(segment.file);
    return entry->second;
  }

  void marker(const Segment& segment, std::uint32_t number, bool with_move) {
    const char* move = !with_move ? "" : segment.enters ? " 1" : segment.returns ? " 2" : "";
    buffer_.append("# ")
        .append(std::to_string(number))
        .append(" \"")
        .append(name_of(segment))
        .append("\"");
    buffer_.append(move).append(segment.system_flags).append("\n");
    ++lines_;
  }

  void text(std::string_view text) {
    buffer_ += text;
    lines_ += count_lines(text);
    if (buffer_.size() > (1 << 16)) flush();
  }

  void pad(std::size_t block) { text(std::string((block - lines_ % block) % block, '\n')); }

  void flush() {
    sink_(buffer_);
    buffer_.clear();
  }

 private:
  const Aliases& roots_;
  const Sink& sink_;
  std::unordered_map<std::string_view, std::string> names_;
  std::string buffer_;
  std::size_t lines_ = 0;
};

/// The first of `count` free slots in a row, at or after the one that `wish` picks.
std::uint32_t take_slots(std::unordered_set<std::uint32_t>& taken, std::uint64_t wish,
                         std::uint32_t count) {
  if (taken.size() + count > kSlots / 8) throw Uncacheable("the source has too many lines");
  std::uint32_t first = wish % kSlots;
  for (std::uint32_t slot = first; slot < first + count; ++slot) {
    if (taken.contains(slot)) first = slot + 1;
  }
  for (std::uint32_t slot = first; slot < first + count; ++slot) taken.insert(slot);
  return first;
}

}  // namespace

PinnedLines::PinnedLines(const Preprocessed& text, const std::vector<Prototype>& left_out,
                         const Aliases& roots, const Sink& sink) {
  const auto for_each_kept_line = [&](const Segment& segment, const auto& visit) {
    for_each_line(segment, [&](std::string_view line, std::uint32_t number) {
      const auto after = std::ranges::upper_bound(
          left_out, line.begin(), {}, [](const Prototype& next) { return next.text.begin(); });
      if (after == left_out.begin() || line.begin() >= (after - 1)->text.end()) visit(line, number);
    });
  };
  Writer writer(roots, sink);
  std::unordered_map<std::uint64_t, bool> recurs;
  for (const Segment& segment : text.segments()) {
    if (segment.library) continue;
    const std::uint64_t file = hash(writer.name_of(segment), 0);
    for_each_kept_line(segment, [&](std::string_view line, std::uint32_t) {
      if (const auto [entry, fresh] = recurs.try_emplace(hash(line, file)); !fresh)
        entry->second = true;
    });
  }

  std::unordered_set<std::uint32_t> taken;
  std::uint64_t previous = 0;
  bool after_project = false;
  for (const Segment& segment : text.segments()) {
    if (segment.library) {
      if (std::exchange(after_project, false)) writer.pad(kLibraryBlock);
      writer.marker(segment, segment.first_line, true);
      writer.text(segment.body);
      continue;
    }
    if (segment.enters || segment.returns || &segment == text.segments().data()) {
      writer.marker(segment, 1, true);
      previous = 0;
    }
    const std::uint64_t file = hash(writer.name_of(segment), 0);
    for_each_kept_line(segment, [&](std::string_view line, std::uint32_t real) {
      const std::uint64_t own = hash(line, file);
      // A lone brace counts as recurring even where it does not yet.
      previous = recurs.at(own) || trim(line).size() <= 2 ? hash(line, previous + file) : own;
      const auto slots = static_cast<std::uint32_t>(count_lines(line) / kSpacing + 1);
      const std::uint32_t pinned = kFirstNumber + take_slots(taken, previous, slots) * kSpacing;
      lines_.push_back({pinned, real, static_cast<std::uint32_t>(count_lines(line))});
      if (contains_any(line, {"((device))", "((global))", "(__device__)", "(__global__)"}))
        writer.pad(kFunctionBlock);
      writer.marker(segment, pinned, false);
      writer.text(line);
      after_project = true;
    });
  }
  writer.flush();
  std::ranges::sort(lines_, {}, &Line::pinned);
}

Digest digest_without_positions(const Preprocessed& text, const Aliases& roots) {
  Hasher hasher;
  const Sink sink = [&](std::string_view piece) { hasher.update(piece); };
  Writer writer(roots, sink);
  for (const Segment& segment : text.segments()) {
    if (segment.library || segment.enters || segment.returns)
      writer.marker(segment, segment.library ? segment.first_line : 1, true);
    if (segment.library) {
      writer.text(segment.body);
      continue;
    }
    for_each_line(segment, [&](std::string_view line, std::uint32_t) {
      writer.marker(segment, 1, false);
      writer.text(line);
    });
  }
  writer.flush();
  return hasher.digest();
}

std::string PinnedLines::restore(std::string_view output) const {
  const auto get_first_line = [](std::string_view text) {
    return text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
  };
  std::string restored;
  while (!output.empty()) {
    const std::string_view line = get_first_line(output);
    output.remove_prefix(line.size());
    // A diagnostic quotes the source on the line above its caret.
    const bool is_quoted_source = trim(get_first_line(output)) == "^";
    restored += is_quoted_source ? std::string(line) : restore_line(line);
  }
  return restored;
}

std::string PinnedLines::restore_line(std::string_view output) const {
  constexpr std::string_view kDigits = "0123456789";
  std::string restored;
  std::size_t copied = 0;
  for (std::size_t at = 0, end = 0; (at = output.find_first_of(kDigits, end)) != kNowhere;) {
    end = std::min(output.find_first_not_of(kDigits, at), output.size());
    const std::uint32_t number =
        parse_number<std::uint32_t>(output.substr(at, end - at)).value_or(0);
    if (number < kFirstNumber) continue;
    // A marker, "file(N): warning" or "declared at line N".
    const std::string_view before = output.substr(0, at);
    if (before != "# " && !before.ends_with("line ") &&
        !(before.ends_with('(') && output.substr(end).starts_with("):"))) {
      continue;
    }
    const auto after = std::ranges::upper_bound(lines_, number, {}, &Line::pinned);
    if (after == lines_.begin()) continue;
    const auto [pinned, real, count] = *(after - 1);
    if (number - pinned > count) continue;
    restored.append(output.substr(copied, at - copied))
        .append(std::to_string(real + number - pinned));
    copied = end;
  }
  return restored.append(output.substr(copied));
}

}  // namespace cukiln::compile
