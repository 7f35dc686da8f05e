// Shows a step's output. A log gets all of it. A terminal gets the newest line in place, and
// everything from the first error on, since a build tool may go on for minutes after one.
#pragma once
#include <deque>
#include <ostream>
#include <string>

#include "base/files.h"

namespace cukiln::build {

class StepLog {
 public:
  /// Paths in `source_copy` are shown as paths in `checkout`, which has the files that users edit.
  StepLog(std::string title, bool verbose, std::ostream& file, const fs::path& source_copy,
          const fs::path& checkout);
  StepLog(const StepLog&) = delete;
  StepLog& operator=(const StepLog&) = delete;
  ~StepLog();

  /// `line` is masked already, and has no line ending.
  void add_line(std::string_view line);
  /// Returns the last lines, after showing them if the step failed.
  std::string finish(bool failed);

 private:
  std::string title_;
  bool streaming_;
  std::ostream& file_;
  std::string source_copy_prefix_;
  std::string checkout_prefix_;
  std::deque<std::string> recent_;
};

}  // namespace cukiln::build
