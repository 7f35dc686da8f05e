#include "build/step_log.h"

#include "base/text.h"
#include "platform/console.h"

namespace cukiln::build {

StepLog::StepLog(std::string title, bool verbose, std::ostream& file, const fs::path& source_copy,
                 const fs::path& checkout)
    : title_(std::move(title)),
      streaming_(verbose || !console::is_terminal()),
      file_(file),
      source_copy_prefix_(source_copy.string() + "/"),
      checkout_prefix_(checkout.string() + "/") {
  console::live(title_);
}

StepLog::~StepLog() { console::live(""); }

std::string StepLog::finish(bool failed) {
  file_.flush();
  const std::string tail = join(Strings(recent_.begin(), recent_.end()), "");
  if (failed && !streaming_) console::log(tail);
  return tail;
}

void StepLog::add_line(std::string_view output_line) {
  const std::string line = replace_all(output_line, source_copy_prefix_, checkout_prefix_);
  recent_.push_back(fmt("{}\n", line));
  file_ << recent_.back() << std::flush;
  if (recent_.size() > 60) recent_.pop_front();
  streaming_ = streaming_ || starts_with_any(line, {"FAILED: ", "CMake Error", "error["}) ||
               line.contains(": error");
  if (streaming_) {
    console::log(recent_.back());
  } else if (!trim(line).empty()) {
    console::live(fmt("{}: {}", title_, trim(line)));
  }
}

}  // namespace cukiln::build
