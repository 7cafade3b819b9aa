# What ./postgres and ./mariadb have in common. They source this with their options as arguments.

die() { echo "$2" >&2; exit "$1"; }

port='' data='' client=''
while [ $# -gt 0 ]; do
  [ $# -ge 2 ] || die 2 "each option needs a value"
  case $1 in
    --port) port=$2 ;;
    --data) data=$2 ;;
    --client) client=$2 data=. ;;
    *) die 2 "the options for a database are --port, and --data or --client" ;;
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
