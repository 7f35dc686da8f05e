#!/usr/bin/env bash
# libraries.sh TARGET: puts the static libraries that cukiln needs for a cross target and their
# headers under .dev/TARGET/libraries. conda-forge has too few of them static,
# so most come from Debian.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=tools/environment.sh
source "$root/tools/environment.sh"
# shellcheck source=tools/debian.sh
source "$root/tools/debian.sh"

target=$1
host=$(realpath "$root/.dev/env")
environment=$(realpath "$root/.dev/$target")
prefix=$environment/libraries
if cmp -s "$0" "$prefix/made-by.sh"; then exit; fi
case $target in
  win-64) compiler=$environment/bin/x86_64-w64-mingw32-gcc ;;
  linux-aarch64) compiler=$environment/bin/aarch64-conda-linux-gnu-gcc ;;
esac
flags='-ffunction-sections -fdata-sections -DNDEBUG'
unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CC CXX AR RANLIB

# with_cmake SOURCE_DIR [CMAKE_ARG...]
with_cmake() {
  "$host/bin/cmake" -S "$1" -B "$1/out" -G Ninja -DCMAKE_MAKE_PROGRAM="$host/bin/ninja" \
    --toolchain "$root/cmake/targets/$target.cmake" -DCMAKE_POLICY_VERSION_MINIMUM=3.10 \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF \
    -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-O2 -DCMAKE_C_FLAGS="$flags" "${@:2}"
  "$host/bin/ninja" -C "$1/out" -j "$(nproc)" install
}

# from_c NAME COMPILER_ARG...: for a library that is only a few C files.
from_c() {
  # shellcheck disable=SC2086
  "$compiler" -c -O2 $flags "${@:2}"
  "${compiler%gcc}ar" rcs "$prefix/lib/lib$1.a" ./*.o
  rm ./*.o
}

for_any_target() {
  # Only these folders, so that no header of this machine's libraries is found.
  ln -s "$host"/include/{CLI,boost,httplib.h,nlohmann,toml++,xxhash.h} "$prefix/include"
  from_c xxhash -DXXH_STATIC_LINKING_ONLY -DXXH_IMPLEMENTATION -x c "$host/include/xxhash.h"
  # Debian's own libzstd.a compresses on one thread only.
  with_cmake libzstd/build/cmake -DZSTD_MULTITHREAD_SUPPORT=ON \
    -DZSTD_{BUILD_SHARED,BUILD_PROGRAMS,BUILD_DICTBUILDER,LEGACY_SUPPORT}=OFF
  with_cmake googletest -DCMAKE_CXX_STANDARD=23 -DCMAKE_CXX_SCAN_FOR_MODULES=OFF -DCMAKE_CXX_FLAGS_RELEASE=
}

for_windows() {
  debian_sources bzip2 googletest libarchive libzstd openssl xz-utils zlib
  for_any_target
  from_c z zlib/{adler32,compress,crc32,deflate,inffast,inflate,inftrees,trees,uncompr,zutil}.c
  from_c bz2 bzip2/{blocksort,bzlib,compress,crctable,decompress,huffman,randtable}.c
  cp zlib/{zlib,zconf}.h bzip2/bzlib.h "$prefix/include"
  # windows.h brings every intrinsic of the processor, which is most of the time of each compile
  # and each configure test. Code that uses one includes <immintrin.h> itself.
  flags+=' -D_X86INTRIN_H_INCLUDED'
  with_cmake xz-utils -DXZ_{NLS,DOC,TOOL_XZ,TOOL_XZDEC,TOOL_LZMADEC,TOOL_LZMAINFO}=OFF
  with_cmake libarchive -DPOSIX_REGEX_LIB=NONE \
    -DENABLE_{OPENSSL,LIBB2,LZ4,LIBXML2,EXPAT,PCREPOSIX,PCRE2POSIX,ICONV,ACL,XATTR,TAR,CPIO,CAT,UNZIP,TEST}=OFF
  # A TLS client and no more. It loads no code or settings from the disk.
  cd openssl
  # shellcheck disable=SC2086
  perl Configure mingw64 --cross-compile-prefix="${compiler%gcc}" --prefix="$prefix" --libdir=lib \
    --openssldir='/Program Files/Common Files/SSL' -O1 $flags \
    no-{shared,apps,tests,docs,makedepend,module,dso,engine,legacy,autoload-config,ui-console} \
    no-{quic,dtls,comp,cms,cmp,ct,ts,srp,psk,srtp,ec2m,dsa,slh-dsa,ml-dsa,argon2,scrypt,siv,ocb} \
    no-{aria,camellia,seed,idea,bf,cast,rc2,rc4,md4,mdc2,whirlpool,rmd160,sm2,sm3,sm4,blake2}
  make -j "$(nproc)" install_dev
}

for_arm() {
  debian_sources googletest libzstd
  for_any_target
  debian_packages arm64 liblzma-dev libssl-dev
  cp debian/usr/lib/aarch64-linux-gnu/lib{lzma,ssl,crypto}.a "$prefix/lib"
  cp -r debian/usr/include/{lzma,lzma.h,openssl,aarch64-linux-gnu/openssl} "$prefix/include"
  # Debian's libarchive.a would bring libacl and Nettle, which are under the LGPL.
  CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.28 "$(find_conda "$root/.dev")" create --yes --prefix "$PWD/conda" \
    --override-channels --channel conda-forge libarchive=3.8 zlib=1.3 bzip2=1.0
  cp conda/lib/lib{archive,z,bz2}.a "$prefix/lib"
  cp conda/include/{archive,archive_entry,zlib,zconf}.h "$prefix/include"
}

echo "dev: building the libraries for $target; the log is $prefix.log" >&2
rm -rf "$prefix"
mkdir -p "$prefix"/{include,lib,work}
cd "$prefix/work"
case $target in
  win-64) for_windows ;;
  linux-aarch64) for_arm ;;
esac >"$prefix.log" 2>&1
rm -rf "$prefix/work"
cp "$root/tools/targets/libraries.sh" "$prefix/made-by.sh"
