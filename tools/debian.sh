# shellcheck shell=bash
# Fetches Debian's packages and sources into a folder, with an apt state of its own: it needs no
# root, and leaves the system's package lists alone.

debian_mirror=${CUKILN_DEV_DEBIAN_URL:-http://deb.debian.org}

# debian_get TYPE SUITE ARCH APT_ARG...: runs apt-get here, against one suite and its security updates.
debian_get() {
  local state=$PWD/apt-$1-$2 signed='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
  mkdir -p "$state/lists/partial" "$state/parts"
  cat >"$state/sources.list" <<END
$1 $signed $debian_mirror/debian $2 main
$1 $signed $debian_mirror/debian-security $2-security main
END
  local options=(--quiet=2 -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/parts"
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o Dir::State::Status=/dev/null
    -o "APT::Architecture=$3" -o "APT::Architectures::=$3" -o Acquire::Languages=none
    -o "APT::Sandbox::User=$(id -un)")
  apt-get "${options[@]}" --error-on=any update
  apt-get "${options[@]}" "${@:4}"
}

# debian_sources NAME...: unpacks each source package, with Debian's patches, as ./NAME.
debian_sources() {
  local name
  debian_get deb-src trixie amd64 source --download-only --only-source "$@"
  for name; do dpkg-source --no-check --extract "$name"_*.dsc "$name"; done
}

# debian_packages ARCH NAME...: unpacks the binary packages under ./debian. They come from the
# oldest suite that is kept up, whose static archives still link against glibc 2.28.
debian_packages() {
  local package
  debian_get deb bookworm "$1" download "${@:2}"
  for package in ./*.deb; do dpkg-deb --extract "$package" debian; done
}
