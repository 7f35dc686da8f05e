// The parts of the HTML page. Each is empty if the run has nothing to show in it.
#pragma once
#include <string>

#include "report/markup.h"
#include "report/run.h"

namespace cukiln::report::html {

std::string matrix(const Run& run);
std::string failures(const Run& run);
/// What passed and still deserves a look.
std::string remarks(const Run& run);
std::string timelines(const Run& run);
std::string kernels(const Run& run);
/// Data and controls; the page's script makes the rows, since there may be very many.
std::string tests(const Run& run);

/// "850 ns", "12.3 ms", "4.21 s", "3 min 20 s".
std::string duration(double seconds);
/// A class of the style sheet: "passed", "not-run", "device-reused".
std::string class_of(std::string_view words);
/// A label in the colour of its class.
std::string badge(std::string_view words);
/// A bar that is filled to `share` of its width.
std::string meter(double share);
/// `summary` and `body` are HTML.
std::string fold(std::string_view summary, std::string_view body, bool open = false);
/// Says that a list was cut to its first `shown` entries; empty if it was not.
std::string left_out(std::size_t count, std::size_t shown, std::string_view noun);

}  // namespace cukiln::report::html
