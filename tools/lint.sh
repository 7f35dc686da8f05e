# shellcheck shell=bash disable=SC2154 # ./dev sets root and bin.
# The linters and formatters of ./dev. They work on the files in `asked`, or else on all.

# sources REGEX [UNLESS_REGEX]: the files whose names match.
sources() {
  if ((${#asked[@]})); then
    printf '%s\n' "${asked[@]}"
  else
    git ls-files --cached --others --exclude-standard
  fi | match=$1 unless=${2:-^$} awk '$0 ~ ENVIRON["match"] && $0 !~ ENVIRON["unless"]'
}

each() { xargs --no-run-if-empty --delimiter='\n' "$@"; }

cpp='\.(h|cpp|cu|cuh)$'

tidy() { each -n 1 -P "$(nproc)" "$bin/clang-tidy" --quiet -p "$tree" "$@"; }

# Reading the precompiled headers is most of a file's time, so files are joined and read as one: a
# file from each folder, where private names cannot clash. Prints the files that remain to be checked
# alone. Those of a batch with a finding are among them, so that the finding names its own file.
tidy_in_batches() {
  # clang-tidy gives a file that it does not know the flags of one in a folder of the same name.
  local folder=$tree/src/cli file layer list
  local -A counts
  rm -rf "$folder" && mkdir -p "$folder"
  while read -r file; do
    # These define macros, have flags of their own, or embed a file that is beside them.
    if [[ $file =~ ^src/(base|platform|injection)/ || ! $file =~ ^src/([^/]+)/ ]] || grep -q '^#embed' "$file"; then
      echo "$file"
      continue
    fi
    layer=${BASH_REMATCH[1]}
    counts[$layer]=$((${counts[$layer]:-0} + 1))
    list=$folder/${counts[$layer]}
    echo "$file" >>"$list.txt"
    cat "$file" >>"$list.cpp"
  done
  # shellcheck disable=SC2016
  find "$folder" -name '*.cpp' | each -n 1 -P "$(nproc)" sh -c \
    '"$0" --quiet -p "$1" "$2" >/dev/null 2>&1 || cat "${2%.cpp}.txt"' "$bin/clang-tidy" "$tree"
}

tidy_for_linux() {
  use_tree linux-64 lint
  build --quiet {CMakeFiles/cukiln_core,tests/CMakeFiles/test_support}.dir/cmake_pch.hxx.pch
  tidy_in_batches | tidy
}

tidy_for_windows() {
  use_tree win-64 lint
  build --quiet build.ninja
  local gcc=("$root"/.dev/win-64/lib/gcc/x86_64-w64-mingw32/*/include/c++)
  tidy --extra-arg=--sysroot="$root/.dev/win-64/x86_64-w64-mingw32/sysroot/usr" \
    --extra-arg={-isystem"${gcc[0]}"{,/x86_64-w64-mingw32},-Wno-unused-command-line-argument}
}

lint() {
  local files
  asked=("$@")
  ensure_tools
  cd "$root" || return
  sources "$cpp" | each "$bin/clang-format" --dry-run --Werror
  sources '(^dev|^\.ci/(run|install)|\.sh|\.bash)$' | each "$bin/shellcheck" --external-sources
  sources '\.py$' | each "$bin/ruff" check --quiet --no-cache
  sources '\.py$' | each "$bin/ruff" format --quiet --no-cache --check
  sources '^(bench|tools|tests/property)/.*\.py$' | each "$bin/mypy" --strict --cache-dir=build/mypy
  "$bin/python" tools/check_layers.py
  files=$(sources '^(src|tests)/.*\.cpp$' /windows/)
  if [[ $files ]]; then tidy_for_linux <<<"$files"; fi
  files=$(sources '^(src|tests)/.*/windows/.*\.cpp$')
  if [[ $files ]]; then tidy_for_windows <<<"$files"; fi
}

format() {
  asked=("$@")
  ensure_tools
  cd "$root" || return
  sources "$cpp" | each "$bin/clang-format" -i
  sources '\.py$' | each "$bin/ruff" format --quiet --no-cache
}
