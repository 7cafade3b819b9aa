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

# from_maven NAME ARTIFACT unpacks an archive of the kind tar.gz into $cache/NAME, once.
from_maven() {
  local prefix=$cache/$1 work
  [ ! -d "$prefix" ] || return 0
  command -v mvn >/dev/null || die 69 "$1 is missing: install Apache Maven to have it fetched"
  mkdir -p "$cache"
  work=$(mktemp -d "$prefix.XXXXXX")
  (
    cd "$work" && mkdir root &&
      mvn -B -q dependency:copy -Dartifact="$2" -DoutputDirectory=. && tar -xzf ./*.tar.gz -C root
  ) >&2 || { rm -rf "$work"; die 69 "$1 is missing, and Maven could not fetch it"; }
  [ -d "$prefix" ] || mv "$work/root" "$prefix"
  rm -rf "$work"
}

# from_pypi NAME REQUIREMENT... installs Python packages in a virtual environment once, and puts its python3 on the path.
from_pypi() {
  local prefix=$cache/$1
  mkdir -p "$cache"
  {
    [ "$(uname)" = Darwin ] || flock 9
    if [ "$(cat "$prefix/installed" 2>/dev/null)" != "${*:2}" ]; then
      # Debian's Python can put no pip into an environment without a further package, so the system's pip fills it.
      { python3 -m venv --clear --without-pip "$prefix" &&
        python3 -m pip --python "$prefix/bin/python3" install -q --only-binary :all: "${@:2}"; } >&2 ||
        die 69 "$1 is missing, and pip could not fetch it: install Python 3 with pip 22.3 or later"
      echo "${*:2}" >"$prefix/installed"
    fi
  } 9>"$prefix.lock"
  PATH=$prefix/bin:$PATH
}
