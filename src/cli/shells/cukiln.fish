# Completions of cukiln for fish. Save as ~/.config/fish/completions/cukiln.fish
function __cukiln_candidates
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -e words[1]
    set -l found ($program complete "--word=:$word" -- $words 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$word"
    end
end
complete -c cukiln -f -a '(__cukiln_candidates)'
