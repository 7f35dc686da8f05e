// The one way that cukiln reports trouble: throw an Error, and the command line prints it.
#pragma once
#include <exception>
#include <string>
#include <utility>

namespace cukiln {

enum class Exit { kPassed = 0, kFailed = 1, kUsage = 2, kIncomplete = 3 };

struct Problem {
  std::string message;  ///< What went wrong, in one line.
  std::string place;    ///< FILE:LINE, if a user's file is at fault.
  std::string cause;
  std::string hint;  ///< The cure.
  Exit exit = Exit::kFailed;
};

class Error : public std::exception {
 public:
  explicit Error(Problem problem) : problem_(std::move(problem)) {}
  explicit Error(std::string message) : problem_{.message = std::move(message)} {}

  [[nodiscard]] const char* what() const noexcept override { return problem_.message.c_str(); }
  [[nodiscard]] const Problem& problem() const { return problem_; }

 private:
  Problem problem_;
};

/// The text that a user reads: message, place, cause and hint, with no final newline.
std::string describe(const std::exception& error);

/// Throws "cannot ACTION: " followed by the text of errno.
[[noreturn]] void throw_errno(const std::string& action);

}  // namespace cukiln
