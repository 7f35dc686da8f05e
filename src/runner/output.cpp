#include "runner/output.h"

#include <algorithm>

namespace cukiln::runner {
namespace {

constexpr std::size_t kHead = 16 << 10;
constexpr std::size_t kTail = 48 << 10;
constexpr std::size_t kLongestLine = 1 << 20;
constexpr std::size_t kMaxSecretSize = 64 << 10;
// An expression is matched within a window that moves on by half of this.
constexpr std::size_t kWindow = 16 << 20;

}  // namespace

void Excerpt::add(std::string_view text) {
  const std::size_t room = std::min(kHead - head_.size(), text.size());
  head_ += text.substr(0, room);
  tail_ += text.substr(room);
  if (tail_.size() < 2 * kTail) return;
  dropped_ += tail_.size() - kTail;
  tail_.erase(0, tail_.size() - kTail);
}

std::string Excerpt::text() const {
  return head_ + (dropped_ > 0 ? fmt("\n[{} left out]\n", format_size(dropped_)) : "") + tail_;
}

void LineReader::add(std::string_view piece) {
  for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;) {
    pending_ += piece.substr(0, end);
    piece.remove_prefix(end + 1);
    if (pending_.ends_with('\r')) pending_.pop_back();
    on_line_(pending_ += '\n');
    pending_.clear();
  }
  pending_ += piece;
  if (pending_.size() < kLongestLine && !pending_.ends_with(" ... ")) return;
  on_line_(pending_);
  pending_.clear();
}

void LineReader::finish() {
  if (!pending_.empty()) add("\n");
}

void Transcript::add(std::string_view line) {
  unmasked_ += line;
  if (unmasked_.size() >= 4 * kMaxSecretSize) {
    // The last line may end inside a secret, so its end is masked again with the next chunk.
    unmasked_ = masker_.mask_text(unmasked_);
    const std::size_t size = unmasked_.size() - std::min(unmasked_.size(), kMaxSecretSize);
    excerpt_.add(std::string_view(unmasked_).substr(0, size));
    unmasked_.erase(0, size);
  }
  summaries_.parse_line(line);
  const Properties& all = *properties_;
  if (all.pass.empty() && all.fail.empty() && all.skip.empty() && all.timeout_triggers.empty()) {
    return;
  }
  window_ += line;
  if (window_.size() < kWindow) return;
  earlier_ = search(false);
  window_.erase(0, kWindow / 2);
  window_at_start_ = false;
}

std::string Transcript::text() const {
  Excerpt excerpt = excerpt_;
  excerpt.add(masker_.mask_text(unmasked_));
  return excerpt.text();
}

Transcript::Matches Transcript::search(bool at_end) const {
  const auto found = [&](const Expression& expression) {
    return expression.pattern.found_in(window_, window_at_start_, at_end);
  };
  Matches matches = earlier_;
  matches.pass = matches.pass || std::ranges::any_of(properties_->pass, found);
  matches.skip = matches.skip || std::ranges::any_of(properties_->skip, found);
  if (const auto failure = std::ranges::find_if(properties_->fail, found);
      failure != properties_->fail.end()) {
    matches.fail = failure->text;
  }
  return matches;
}

Transcript::Matches Transcript::matches() const { return search(true); }

bool Transcript::has(const Expressions& expressions) const {
  // This is asked after every line, so it looks only at the last few.
  const std::size_t start = window_.size() - std::min<std::size_t>(window_.size(), 4096);
  return std::ranges::any_of(expressions, [&](const Expression& expression) {
    return expression.pattern.found_in(std::string_view(window_).substr(start),
                                       window_at_start_ && start == 0);
  });
}

}  // namespace cukiln::runner
