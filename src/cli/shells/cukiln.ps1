# Completions of cukiln for PowerShell. In $PROFILE:
#   cukiln completions powershell | Out-String | Invoke-Expression
Register-ArgumentCompleter -Native -CommandName cukiln, cukiln.exe -ScriptBlock {
    param($word, $command, $cursor)
    $words = @($command.CommandElements |
        Where-Object { $_.Extent.EndOffset -lt $cursor } |
        ForEach-Object { $_.Extent.Text.Trim("'", '"') })
    $rest = @($words | Select-Object -Skip 1)
    & $words[0] complete "--word=:$word" '--' @rest 2> $null | ForEach-Object {
        $text, $help = $_ -split "`t"
        if (-not $help) { $help = $text }
        [System.Management.Automation.CompletionResult]::new($text, $text, 'ParameterValue', $help)
    }
}
