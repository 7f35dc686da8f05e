# shellcheck shell=bash
# Completions of cukiln for bash. In ~/.bashrc: eval "$(cukiln completions bash)"
_cukiln() {
  local line word=${COMP_WORDS[COMP_CWORD]}
  # bash takes the "=" of --option=value for a word.
  [[ $word == = ]] && word=
  COMPREPLY=()
  while IFS= read -r line; do
    COMPREPLY+=("${line%%$'\t'*}")
  done < <("${COMP_WORDS[0]/#\~/$HOME}" complete "--word=:$word" -- \
    "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2> /dev/null)
}
complete -o bashdefault -o default -F _cukiln cukiln
