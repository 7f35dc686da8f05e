// What a user reads while cukiln works. Progress goes to stderr and data to stdout. On a terminal
// the last line is live; in a log, lines are only appended. Safe to call from any thread.
#pragma once
#include <string_view>

namespace cukiln::console {

enum class Tone { kGood, kWarning, kBad };

/// A right-aligned, coloured verb and its text: "       Built kernels".
void status(std::string_view verb, std::string_view text, Tone tone = Tone::kGood);
/// Text for stderr, as it is.
void log(std::string_view text);
/// Replaces the live line; empty text removes it. Does nothing off a terminal.
void live(std::string_view text);
/// Data for stdout, as it is.
void print(std::string_view text);
/// Whether some of that could not be written, as to a full disk.
bool lost_output();
bool is_terminal();
/// In characters; 0 if it is not known.
std::size_t terminal_width();

}  // namespace cukiln::console
