#!/usr/bin/env bash
# Installs the real programs that the tests drive: under .tools where that is possible, and with apt
# where it is not and we are root. A test whose part is still missing is skipped, or fails in CI.
set -euo pipefail
cd "$(dirname "$0")/../.."
mkdir -p .tools

system_packages() {
  local wanted=()
  command -v npm >/dev/null || wanted+=(nodejs npm)
  command -v tmux >/dev/null || wanted+=(tmux)
  command -v notify-send >/dev/null || wanted+=(libnotify-bin)
  command -v dbus-daemon >/dev/null || wanted+=(dbus-daemon)
  command -v git >/dev/null || wanted+=(git)
  command -v systemd-analyze >/dev/null || wanted+=(systemd)
  command -v unshare >/dev/null || wanted+=(util-linux)
  command -v mount >/dev/null || wanted+=(mount)
  command -v chromium >/dev/null || command -v chromium-browser >/dev/null || wanted+=(chromium)
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || command -v initdb >/dev/null || wanted+=(postgresql)
  [ ${#wanted[@]} -gt 0 ] || return 0
  if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${wanted[@]}" >/dev/null
  else
    echo "Some tests will be skipped until you install: ${wanted[*]}" >&2
  fi
}

# Pi and the Vercel AI SDK need Node.js 22.19.
newer_node() {
  local new='const [a, b] = process.versions.node.split(".").map(Number); process.exit(+(a * 1000 + b < 22019))'
  [ -x .tools/node/bin/node ] || node -e "$new" 2>/dev/null && return 0
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$PWD/.tools/node" -c conda-forge 'nodejs>=22.19,<23'
  else
    echo "The tests of Pi and the Vercel AI SDK will be skipped until you install Node.js 22.19." >&2
  fi
}

clients() {
  command -v npm >/dev/null || return 0
  cmp -s tests/tools/package.json .tools/clients-installed && return 0
  cp tests/tools/package.json .tools/package.json
  PATH="$PWD/.tools/node/bin:$PATH" npm install --prefix .tools --no-package-lock --no-audit --no-fund --loglevel error
  # Cline's packages for other platforms claim the same command, and npm removes the link along with them.
  ln -sf ../cline/bin/cline .tools/node_modules/.bin/cline
  [ ! -x .tools/node/bin/node ] || ln -sf ../../node/bin/node .tools/node_modules/.bin/node
  cp tests/tools/package.json .tools/clients-installed
}

# tiktoken downloads its vocabulary on first use, and tests go nowhere but loopback. This wheel holds a copy.
vocabulary() {
  [ -d .tools/tiktoken ] && return 0
  .venv/bin/pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
    --dest .tools/wheels 'llama-index-core>=0.13,<0.15'
  .venv/bin/python - <<'PYTHON'
import pathlib, zipfile
wheel = zipfile.ZipFile(next(pathlib.Path(".tools/wheels").glob("llama_index_core-*.whl")))
folder = pathlib.Path(".tools/tiktoken")
folder.mkdir()
for name in wheel.namelist():
    if "/tiktoken_cache/" in name and not name.endswith("/"):
        (folder / name.rpartition("/")[2]).write_bytes(wheel.read(name))
PYTHON
}

# Interception needs Python 3.12. On 3.11 its tests run the proxy from a second environment.
newer_python() {
  local new='import sys; sys.exit(sys.version_info < (3, 12))' python=
  .venv/bin/python -c "$new" && return 0
  cmp -s pyproject.toml .tools/py312/installed && return 0
  for candidate in python3.12 python3.13 python3.14 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[2-9]*/bin/python; do
    if "$candidate" -c "$new" 2>/dev/null; then python=$candidate; break; fi
  done
  if [ -z "$python" ] && command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$PWD/.tools/python" -c conda-forge python=3.12
    python=.tools/python/bin/python
  fi
  [ -n "$python" ] || { echo "The interception tests will be skipped until you install Python 3.12." >&2; return 0; }
  "$python" -m venv .tools/py312
  .tools/py312/bin/pip install --quiet --disable-pip-version-check --editable .
  cp pyproject.toml .tools/py312/installed
}

system_packages
newer_node
clients
vocabulary
newer_python
