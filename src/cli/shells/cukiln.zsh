#compdef cukiln
# Completions of cukiln for zsh. Save as _cukiln in a folder of $fpath, or put in ~/.zshrc, after
# compinit: eval "$(cukiln completions zsh)"
_cukiln() {
  local -a found
  found=(${(f)"$(${(Q)words[1]/#\~/$HOME} complete "--word=:$PREFIX" -- "${(@Q)words[2,CURRENT-1]}" 2> /dev/null)"})
  found=(${found//:/\\:})
  found=(${found/$'\t'/:})
  if (( $#found )); then
    _describe cukiln found
  else
    compset -P '--*='
    _files
  fi
}

if [[ $funcstack[1] == _cukiln ]]; then
  _cukiln "$@"
else
  compdef _cukiln cukiln
fi
