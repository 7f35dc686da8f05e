# shellcheck shell=bash
# Makes conda environments under .dev/ for ./dev. They are never activated and never put on PATH:
# their compiler flags would reach every project that cukiln builds.

micromamba_release=${CUKILN_DEV_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64}
micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3

# find_conda DEV_DIR: prints the path of micromamba, mamba or conda; downloads the first if none is there.
find_conda() {
  local own=$1/bin/micromamba name
  for name in micromamba mamba conda "$own"; do
    if type -P "$name"; then return; fi
  done
  mkdir -p "$1/bin"
  echo "dev: downloading micromamba" >&2
  curl --fail --silent --show-error --location --retry 3 --output "$own.part" "$micromamba_release" || return
  if ! echo "$micromamba_sha256  $own.part" | sha256sum --check --status; then
    rm -f "$own.part"
    echo "dev: $micromamba_release does not have the SHA-256 $micromamba_sha256" >&2
    return 1
  fi
  chmod +x "$own.part"
  mv "$own.part" "$own"
  echo "$own"
}

# ensure_environment DEV_DIR NAME SPEC_FILE: makes DEV_DIR/NAME, unless it was made from this spec.
ensure_environment() {
  local prefix=$1/$2 conda
  if cmp -s "$3" "$prefix/made-from.txt"; then return; fi
  conda=$(find_conda "$1") || return
  echo "dev: setting up $prefix" >&2
  rm -rf "$prefix"
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    --file "$3" >&2 || return
  cp "$3" "$prefix/made-from.txt"
}

# ensure_program DEV_DIR PROGRAM SPEC_FILE: unless PATH has PROGRAM, installs it into an environment of
# that name, and writes DEV_DIR/bin/PROGRAM to run it from there.
ensure_program() {
  if type -P "$2" >/dev/null; then return; fi
  ensure_environment "$1" "$2" "$3" || return
  mkdir -p "$1/bin"
  # shellcheck disable=SC2016 # The wrapper expands them.
  printf '#!/usr/bin/env bash\nPATH=%q:$PATH exec %q "$@"\n' "$1/$2/bin" "$1/$2/bin/$2" >"$1/bin/$2"
  chmod +x "$1/bin/$2"
}
