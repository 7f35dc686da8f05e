# shellcheck shell=bash disable=SC2154 # ./dev sets root and bin.
# The build trees of ./dev, each in a folder of its own under build/.

refuse() {
  echo "dev: $1; see ./dev help" >&2
  exit 2
}

ensure_tools() {
  if [[ $(uname -sm) != "Linux x86_64" ]]; then refuse "every platform is built on x86-64 Linux"; fi
  ensure_environment "$root/.dev" env "$root/tools/environment.txt"
}

# use_tree PLATFORM [release | lint | fuzz | SANITIZERS]: sets target, tree and tree_options.
use_tree() {
  target=$1
  local kind=${2:-} name
  local compiler=-DCMAKE_CXX_COMPILER= triple=-DCMAKE_CXX_COMPILER_TARGET=x86_64-conda-linux-gnu
  case $target in
    linux-64) tree_options=(-DCMAKE_PREFIX_PATH="$root/.dev/env") ;;
    win-64 | linux-aarch64) tree_options=(--toolchain "$root/cmake/targets/$target.cmake") ;;
    *) refuse "the platform '$target' is none of linux-64, linux-aarch64 and win-64" ;;
  esac
  name=$target${kind:+-$kind}
  tree=$root/build/${name//,/-}
  case $target:$kind in
    linux-64: | linux-64:release)
      tree=$root/build
      tree_options+=("$compiler$bin/x86_64-conda-linux-gnu-g++" -DCUKILN_BATCHES="${CUKILN_BATCHES:-OFF}")
      ;;
    # clang-tidy takes half the time with precompiled headers, but cannot read GCC's.
    linux-64:lint) tree_options+=("$compiler$bin/clang++-22" "$triple") ;;
    linux-64:*)
      tree_options+=("$compiler$root/.dev/clang/bin/clang++-22" "$triple" -DCMAKE_BUILD_TYPE=
        -DCUKILN_SANITIZE="${kind/fuzz/fuzzer-no-link,address,undefined}")
      ;;
    *:) tree_options+=(-DCMAKE_BUILD_TYPE= -DCUKILN_BATCHES=ON) ;;
    *:lint) tree_options+=(-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON) ;;
    *:release) ;;
    *) refuse "sanitizers are for linux-64 only" ;;
  esac
}

# Sets up what the tree needs, and makes the tree unless it is newer than that.
configure() {
  local made=("$root/.dev/env/made-from.txt") file stale=
  ensure_tools
  if [[ ${tree_options[*]} == *-DCUKILN_SANITIZE=* ]]; then
    ensure_environment "$root/.dev" clang "$root/tools/sanitizers.txt"
    made+=("$root/.dev/clang/made-from.txt")
  elif [[ $target != linux-64 ]]; then
    ( # Linting and building may both be first to ask.
      flock 9
      ensure_environment "$root/.dev" "$target" "$root/tools/targets/$target.txt"
      "$root/tools/targets/libraries.sh" "$target"
    ) 9>"$root/.dev/$target.lock"
    made+=("$root/.dev/$target/libraries/made-by.sh")
  fi
  for file in "${made[@]}"; do [[ $tree/build.ninja -nt $file ]] || stale=yes; done
  if [[ ! $stale ]]; then return; fi
  env -u CXXFLAGS -u LDFLAGS "$bin/cmake" --fresh --log-level=WARNING -S "$root" -B "$tree" -G Ninja \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_MAKE_PROGRAM="$bin/ninja" "${tree_options[@]}" >&2
}

# build NINJA_ARG...
build() {
  configure
  "$bin/ninja" -C "$tree" -j "$(nproc)" "$@" >&2
}
