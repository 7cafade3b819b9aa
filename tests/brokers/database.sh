# What ./postgres, ./pgbouncer, ./mariadb and ./mysql have in common. They source this with their options as arguments.

die() { echo "$2" >&2; exit "$1"; }

port='' data='' client='' upstream='' schema=public
while [ $# -gt 0 ]; do
  [ $# -ge 2 ] || die 2 "each option needs a value"
  case $1 in
    --port) port=$2 ;;
    --data) data=$2 ;;
    --client) client=$2 data=. ;;
    --upstream) upstream=$2 ;;
    --schema) schema=$2 ;;
    *) die 2 "the options for a database are --port, --data or --client, --upstream and --schema" ;;
  esac
  shift 2
done
[[ $port =~ ^[1-9][0-9]{0,4}$ && -n $data ]] || die 2 "--port (a number) and --data are required"
mkdir -p "$data"
cd "$data"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/benthos-jms
[ "$(uname)" != Darwin ] || cache=$HOME/Library/Caches/benthos-jms

# announce prints "ready" once its command succeeds, unless the server has died by then.
announce() {
  until "$@" >/dev/null 2>&1; do
    kill -0 $$ 2>/dev/null || exit 0
    sleep 0.1
  done
  echo ready
}

# from_conda NAME PACKAGE... fetches packages from conda-forge once, and puts their programs on the path.
from_conda() {
  local prefix=$cache/$1
  if [ ! -f "$prefix/installed" ]; then
    command -v micromamba >/dev/null || die 69 "$1 is missing: install it, or micromamba to have it fetched"
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2 ||
      die 69 "$1 is missing, and micromamba could not fetch it: install it"
    touch "$prefix/installed"
  fi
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

# give_up_root sets as_owner to a prefix for a program that refuses to run as root. The capability lets another
# user reach a directory beneath root's own.
give_up_root() {
  as_owner=(env)
  [ "$(id -u)" = 0 ] || return 0
  chown nobody .
  as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups --securebits +no_setuid_fixup
    --inh-caps +dac_override --ambient-caps +dac_override)
}
