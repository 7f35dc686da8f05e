// Words for the command lines and shells of Windows. All of it works on any system.
#pragma once
#include <span>
#include <string>
#include <string_view>

#include "base/text.h"

namespace cukiln {

/// A command line, or the text of a response file, that Microsoft's C library splits into `words`.
std::string windows_join(std::span<const std::string> words);
/// The reverse.
Strings windows_split(std::string_view line);
/// A word that cmd.exe hands to a batch file unchanged. Throws if it holds a line break.
std::string batch_quote(std::string_view word);
/// A literal string for PowerShell.
std::string powershell_quote(std::string_view text);
/// What to put between two pieces of a PowerShell script so that `value` stands there as text,
/// whether that is a whole word, a part of one, the command's name, or inside quotes.
std::string powershell_insert(std::string_view before, std::string_view value,
                              std::string_view after);
/// `script` for -Command, made to stop at the first error of a cmdlet, and to exit as its last
/// program did. PowerShell by itself turns every exit code into 0 or 1.
std::string powershell_script(std::string_view script);
/// A command as a user would type it into this system's shell.
std::string typed_command(std::span<const std::string> words);

}  // namespace cukiln
