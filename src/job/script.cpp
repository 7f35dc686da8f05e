#include "job/script.h"

#include "base/quoting.h"
#include "config/placeholders.h"
#include "job/pipefail.h"
#include "platform/process.h"

namespace cukiln::job {
namespace {

// Takes a script, and returns it with a test of $LASTEXITCODE after each statement that runs a
// command. A statement is left alone if it or the next one reads the status itself. From PowerShell
// 7.4, a program that fails inside a pipeline throws too.
constexpr std::string_view kAddStatusTests = R"(param($text)
$tree = [Management.Automation.Language.Parser]::ParseInput($text, [ref]$null, [ref]$null)
$edits = foreach ($block in $tree.FindAll({ $args[0].Statements }, $true)) {
  for ($i = 0; $i -lt $block.Statements.Count; $i++) {
    $node = $block.Statements[$i]
    if ($node.GetType().Name -notmatch '^(Pipeline|Assignment)' -or
        -not $node.Find({ $args[0].CommandElements }, $false) -or
        ($node.Extent.Text + $block.Statements[$i + 1]) -match 'LASTEXITCODE|\$\?') { continue }
    $before = '$global:LASTEXITCODE = 0; '
    $after = '; if ($LASTEXITCODE) { exit $LASTEXITCODE }'
    if ($node.PipelineElements.Count -gt 1) {
      $before += '$PSNativeCommandUseErrorActionPreference = $true; '
      $after += '; $PSNativeCommandUseErrorActionPreference = $false'
    }
    @{ offset = $node.Extent.StartOffset; text = $before }
    @{ offset = $node.Extent.EndOffset; text = $after }
  }
}
foreach ($edit in $edits | Sort-Object { -$_.offset }) { $text = $text.Insert($edit.offset, $edit.text) }
$text)";

}  // namespace

std::string make_strict_powershell(std::string_view script) {
  return fmt(
      "try {{ & ([scriptblock]::Create((& {{ {} }} {}))) }} "
      "catch {{ if ($_.Exception.ExitCode) {{ exit $_.Exception.ExitCode }}; throw }}",
      kAddStatusTests, powershell_quote(script));
}

Strings make_script_command(std::string_view script, const config::Variables& placeholders) {
  const std::string text = config::fill_in_script(script, placeholders);
  if (kWindows) return platform::shell_command(make_strict_powershell(text));
  // A script that is not POSIX can only work where sh is a shell that has the option.
  return platform::shell_command(
      "set -e; " +
      add_pipefail(text).value_or("(set -o pipefail) 2>/dev/null && set -o pipefail; " + text));
}

}  // namespace cukiln::job
