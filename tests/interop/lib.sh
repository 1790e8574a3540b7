# Shared by the trials: where downloads are kept, and how tools get installed.
# shellcheck shell=bash

INTEROP=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
CACHE=${GDD_INTEROP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/gdd-interop}
mkdir -p "$CACHE"
export INTEROP CACHE

# need_debian COMMAND PACKAGE...: installs the packages unless the command exists.
need_debian() {
  PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null && return
  local as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${@:2}"
}

# need_node: puts Node 22 or later first on PATH, from conda-forge if the system's is older.
need_node() {
  [[ $(node -p 'parseInt(process.versions.node)' 2>/dev/null || echo 0) -ge 22 ]] && return
  if [[ ! -x $CACHE/node/bin/node ]]; then
    command -v micromamba >/dev/null || { echo "install Node 22, or micromamba" >&2; return 1; }
    micromamba create -q -y -p "$CACHE/node" -c conda-forge 'nodejs=22'
  fi
  PATH=$CACHE/node/bin:$PATH
}

# need_python_tools: puts the pinned ruff, mypy and check-jsonschema first on PATH.
need_python_tools() {
  [[ -x $CACHE/python/bin/pip ]] || python3 -m venv "$CACHE/python"
  "$CACHE/python/bin/pip" install -q -r "$INTEROP/requirements.txt"
  PATH=$CACHE/python/bin:$PATH
}

# on_loopback_only COMMAND...: runs it with no network but loopback, and ends what it leaves running.
on_loopback_only() {
  need_debian ip iproute2
  local flags=(--net --pid --fork --kill-child --mount-proc)
  [[ $EUID == 0 ]] || flags+=(--map-current-user --keep-caps)
  # shellcheck disable=SC2016
  unshare "${flags[@]}" bash -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"' - "$@"
}

# released_gdd: prints the path of gdd 0.1.0, which it builds once from this repository's history.
released_gdd() (
  set -e
  release=01f232e
  released=$CACHE/released/$release/gdd
  if [[ ! -x $released ]]; then
    source=$(mktemp -d)
    trap 'rm -rf "$source"' EXIT
    git -C "$INTEROP/../.." archive "$release" | tar -x -C "$source"
    CARGO_TARGET_DIR=$source/target cargo build --locked --manifest-path "$source/Cargo.toml" >&2
    install -D "$source/target/debug/gdd" "$released"
  fi
  echo "$released"
)
