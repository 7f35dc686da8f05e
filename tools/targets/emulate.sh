#!/usr/bin/env bash
# emulate.sh TARGET PROGRAM [ARG...]: runs a program that was built for another platform.
set -euo pipefail

target=$1
shift
environment=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../.dev/$target")
case $target in
  win-64)
    export WINEPREFIX=${WINEPREFIX:-$environment/wine} WINEDEBUG=${WINEDEBUG:--all} LC_ALL=C.UTF-8
    # Debian's wine has no preloader. Once in some thousand starts, a heap at a random address would
    # cover a page that Windows has at a fixed one, and the program would exit 1.
    wine=(setarch --addr-no-randomize wine)
    # A new prefix says that it is Windows 7, where the manifest's settings do not apply.
    if [[ ! -e $WINEPREFIX/is-windows-10 ]]; then
      flock --close "$environment/wine.lock" "${wine[@]}" winecfg -v win10 >/dev/null 2>&1
      touch "$WINEPREFIX/is-windows-10"
    fi
    exec "${wine[@]}" "$@"
    ;;
  linux-aarch64)
    # qemu lays this folder over the root, so it has the libraries alone, and no headers.
    export QEMU_LD_PREFIX=$environment/root
    if [[ ! -e $QEMU_LD_PREFIX/usr/lib64 ]]; then
      mkdir -p "$QEMU_LD_PREFIX/usr"
      ln -sf "$environment"/aarch64-conda-linux-gnu/sysroot/{lib,lib64} "$QEMU_LD_PREFIX"
      ln -sfn "$environment"/lib/gcc/aarch64-conda-linux-gnu/* "$QEMU_LD_PREFIX/usr/lib64"
    fi
    registered=/proc/sys/fs/binfmt_misc/qemu-aarch64
    # Not as root, so that the tests that need servers of their own say that they were skipped.
    if ((EUID == 0)) || [[ ! -e $registered ]]; then set -- unshare --map-user=1000 --map-group=1000 "$@"; fi
    # Tests start Arm programs of their own, which the kernel must hand to qemu as well.
    if [[ -e $registered ]]; then exec "$@"; fi
    # Since Linux 6.7, a namespace can ask for that without changing the machine.
    # shellcheck disable=SC2016
    exec unshare --map-root-user --mount sh -ec '
      mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
      cat /usr/lib/binfmt.d/qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register
      exec "$@"' sh "$@"
    ;;
esac
