# How the scripts beside this one get a server that is not installed. They exit with 69 if it cannot be had.

die() { echo "$2" >&2; exit "$1"; }

cache=${XDG_CACHE_HOME:-$HOME/.cache}/benthos-jms
[ "$(uname)" != Darwin ] || cache=$HOME/Library/Caches/benthos-jms

# from_conda NAME PACKAGE... fetches packages from conda-forge once, and puts their programs on the path.
from_conda() {
  local prefix=$cache/$1
  mkdir -p "$cache"
  {
    # The tests of two packages may start a server at once, and micromamba fails on a prefix that another is filling.
    [ "$(uname)" = Darwin ] || flock 9
    if [ ! -f "$prefix/installed" ]; then
      command -v micromamba >/dev/null || die 69 "$1 is missing: install it, or micromamba to have it fetched"
      micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2 ||
        die 69 "$1 is missing, and micromamba could not fetch it: install it"
      touch "$prefix/installed"
    fi
  } 9>"$prefix.lock"
  PATH=$prefix/bin:$PATH
}

# from_debian NAME PACKAGE... does the same with Debian's packages. They are unpacked and not installed, which
# needs no root and starts no system service.
from_debian() {
  local prefix=$cache/$1 work libraries
  if [ ! -d "$prefix" ]; then
    command -v apt-get >/dev/null || die 69 "$1 is missing: install it"
    mkdir -p "$cache"
    work=$(mktemp -d "$prefix.XXXXXX")
    (
      cd "$work" &&
        apt-get install -s --no-install-recommends "${@:2}" | awk '$1 == "Inst" { print $2 }' | xargs apt-get download -qq &&
        for package in *.deb; do dpkg -x "$package" root; done
    ) >&2 || { rm -rf "$work"; die 69 "$1 is missing, and apt-get could not fetch it: run apt-get update, or install it"; }
    [ -d "$prefix" ] || mv "$work/root" "$prefix"
    rm -rf "$work"
  fi
  PATH=$prefix/usr/bin:$prefix/usr/sbin:$PATH
  for libraries in "$prefix"/{usr/,}lib/*-linux-gnu; do export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}; done
}
