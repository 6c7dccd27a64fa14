#!/usr/bin/env bash
# Installs standfast as a team's service on Debian or Ubuntu. Run it again to upgrade.
set -euo pipefail
umask 022
export PATH="$PATH:/usr/sbin:/sbin"

usage() {
  cat <<'TEXT'
Usage: sudo deploy/install.sh [OPTION VALUE]...

  --name NAMES     The names or addresses by which the team reaches this machine, with commas
                   between them. They go into its TLS certificate. Default: its host name.
  --upstream URL   The model API. Default: https://api.openai.com/v1
  --listen ADDRESS Default: 0.0.0.0
  --port PORT      Default: 7878
  --source WHERE   A checkout, or a git URL with an optional @TAG. Default: this checkout.
  --python PATH    Python 3.11 or later. Default: /usr/bin/python3
  --account NAME   The service's account, made if it is missing. Default: standfast
  --prefix FOLDER  Put every file under this folder, and leave apt and systemd alone.

The first four fill in a new /etc/standfast/config.toml. One that exists is never changed.
TEXT
}

fail() {
  echo "install.sh: $*" >&2
  exit 1
}

here=$(cd "$(dirname "$0")" && pwd)
names='' upstream=https://api.openai.com/v1 listen=0.0.0.0 port=7878
source=$(dirname "$here") python=/usr/bin/python3 account=standfast prefix='' configures=''

read_options() {
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) usage && exit ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
      --name) names=${2-} configures=yes ;;
      --upstream) upstream=${2-} configures=yes ;;
      --listen) listen=${2-} configures=yes ;;
      --port) port=${2-} configures=yes ;;
      --source) source=${2-} ;;
      --python) python=${2-} ;;
      --account) account=${2-} ;;
      --prefix) prefix=${2-} ;;
      *) fail "There is no option $1. --help lists them." ;;
    esac
    [ -n "${2-}" ] || fail "$1 needs a value."
    shift 2
  done
  names=${names:-$(hostname -f 2>/dev/null || hostname)}
  names=${names// /} prefix=${prefix%/}
}

# These values go into a TOML file, a unit and a script, so none may hold a quote or a space.
check_options() {
  [[ $names =~ ^[A-Za-z0-9.:-]+(,[A-Za-z0-9.:-]+)*$ && ! $names =~ (^|,)[^:,]+:[0-9]+(,|$) ]] ||
    fail "--name takes host names or addresses with no port, such as devbox.example.com,10.0.0.5."
  [[ $upstream =~ ^https?://[^[:space:]\"\\]+$ ]] || fail "--upstream takes an http:// or https:// URL."
  [[ $listen =~ ^[0-9a-fA-F.:]+$ ]] || fail "--listen takes an address, such as 0.0.0.0 or 127.0.0.1."
  [[ $port =~ ^[1-9][0-9]{3,4}$ && $port -ge 1024 && $port -le 65535 ]] ||
    fail "--port takes a number from 1024 to 65535: the service has no privileges."
  [[ $account =~ ^[a-z_][a-z0-9_-]*$ && $account != root ]] || fail "--account takes an unprivileged account's name."
  [[ $prefix =~ ^(/[A-Za-z0-9._-]+)*$ ]] || fail "--prefix takes an absolute path without spaces."
  case $source in
    git+*) ;;
    *://*) source=git+$source ;;
    *)
      if [ -f "$source/pyproject.toml" ]; then
        source=$(realpath "$source")
      elif [[ $source =~ ^([^/:@]+@[^/:]+):(.+)$ ]]; then
        source=git+ssh://${BASH_REMATCH[1]}/${BASH_REMATCH[2]}
      else
        fail "--source takes a checkout of standfast or its git URL. It is not on PyPI."
      fi
      ;;
  esac
  [ "$(id -u)" = 0 ] || fail "It makes an account and a service, so run it with sudo."
}

install_packages() {
  local wanted=()
  "$python" -c 'import ensurepip' 2>/dev/null || wanted+=(python3-venv)
  [ -e /etc/ssl/certs/ca-certificates.crt ] || wanted+=(ca-certificates)
  [[ $source != git+* ]] || command -v git >/dev/null || wanted+=(git)
  if [ ${#wanted[@]} -gt 0 ] && [ -z "$prefix" ]; then
    command -v apt-get >/dev/null || fail "There is no apt here. Install these, and run it again: ${wanted[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${wanted[@]}"
  fi
  "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    fail "$python is not Python 3.11 or later with venv. Install one, and name it with --python."
}

make_account() {
  id "$account" >/dev/null 2>&1 ||
    useradd --system --user-group --home-dir "$home" --no-create-home --shell /usr/sbin/nologin "$account"
  group=$(id -gn "$account")
  mkdir -p "$prefix"/{etc/systemd/system,usr/local/bin,var/lib,var/backups} "$program/releases"
  install -d -m 700 -o "$account" -g "$group" "$home" "$prefix/var/backups/standfast"
  install -d -m 750 -g "$group" "$prefix/etc/standfast"
}

# Each release has an environment of its own, so a running server never imports half of a newer one.
install_release() {
  local previous old
  previous=$(readlink "$program/current" || true)
  release=$(mktemp -d "$program/releases/$(date -u +%Y%m%dT%H%M%SZ)-XXX")
  trap 'rm -rf "$release"' EXIT
  chmod 755 "$release"
  echo "Installing standfast and its dependencies in $release"
  "$python" -m venv "$release"
  "$release/bin/pip" install --quiet --disable-pip-version-check "$source" ||
    fail "pip could not install it. An earlier release, if any, is still in place."
  (cd / && runuser -u "$account" -- "$release/bin/standfast" --version) ||
    fail "The account $account cannot run it. Choose a --python outside any home folder."
  trap - EXIT
  ln -sfn "$release" "$program/current"
  for old in "$program"/releases/*; do
    [ "$old" = "$release" ] || [ "$old" = "$previous" ] || rm -rf "$old"
  done
}

write_config() {
  if [ -e "$config" ]; then
    [ -z "$configures" ] || echo "Kept $config as it was. Edit it to change the name, upstream or address."
  else
    install -m 640 -g "$group" /dev/null "$config"
    cat >"$config" <<TOML
# docs/reference.md lists every key. After a change: systemctl restart standfast
team = true
host = "$listen"
port = $port
upstream = "$upstream"
tls_hosts = ["${names//,/\", \"}"]

# For a certificate of your own, set these in place of tls_hosts.
# tls_cert = "$prefix/etc/standfast/fullchain.pem"
# tls_key = "$prefix/etc/standfast/key.pem"
# public_url = "https://devbox.example.com:$port"

# upstream_key = "the provider's key, if the team shares one"
# database_url = "postgresql://standfast@/standfast?host=/var/run/postgresql"
TOML
  fi
  [ -e "$home/config.toml" ] || runuser -u "$account" -- ln -sfn "$config" "$home/config.toml"
}

install_commands() {
  ln -sfn "$program/current/bin/standfast" "$prefix/usr/local/bin/standfast"
  cat >"$admin" <<SCRIPT
#!/bin/sh
# standfast on the service's own ledger, as its account, so that no file there comes to belong to root.
[ "\$(id -u)" = 0 ] || { echo "Run standfast-admin with sudo." >&2; exit 1; }
export HOME=$home STANDFAST_HOME=$home
exec setpriv --reuid $account --regid $group --init-groups --no-new-privs $program/current/bin/standfast "\$@"
SCRIPT
  chmod 755 "$admin"
  sed -E -e "s#/(opt|var/lib)/standfast#$prefix&#g" -e "s#^User=.*#User=$account#" \
    "$here/standfast.service" >"$prefix/etc/systemd/system/standfast.service"
}

start_service() {
  if [ -n "$prefix" ] || [ ! -d /run/systemd/system ]; then
    echo "It is not running under systemd. Start it with: sudo $admin serve"
    return
  fi
  systemctl daemon-reload
  systemctl enable --quiet standfast
  systemctl restart standfast
  for _ in $(seq 60); do
    if runuser -u "$account" -- "$release/bin/python" -I -c "$answers" "$home"; then
      echo "standfast is running. Its log: journalctl -u standfast"
      return
    fi
    sleep 0.5
  done
  journalctl -u standfast -n 10 --no-pager >&2
  fail "The service did not come up. Its last words are above."
}

read_options "$@"
check_options
program=$prefix/opt/standfast home=$prefix/var/lib/standfast config=$prefix/etc/standfast/config.toml
admin=$prefix/usr/local/bin/standfast-admin
answers='import pathlib, sys, proxy.presence as p; sys.exit(not p.find_server(pathlib.Path(sys.argv[1])))'
install_packages
make_account
install_release
write_config
install_commands
start_service
cat <<TEXT

Settings:             $config
Add a teammate:       sudo standfast-admin users add NAME
The CA to give them:  sudo cat $home/tls/standfast-ca.pem
TEXT
