# What ./postgres, ./pgbouncer, ./mariadb and ./mysql have in common. They source this with their options as arguments.

source "$(dirname "$0")/fetch.sh"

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

# announce prints "ready" once its command succeeds, unless the server has died by then.
announce() {
  until "$@" >/dev/null 2>&1; do
    kill -0 $$ 2>/dev/null || exit 0
    sleep 0.1
  done
  echo ready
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
