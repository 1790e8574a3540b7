# For trials that need the real agent CLIs. Source it after lib.sh.
# shellcheck shell=bash

PEER_PACKAGES=(
  @openai/codex@0.177.3
  @google/gemini-cli@0.72.0
  @qwen-code/qwen-code@0.24.4
  @github/copilot@1.0.102
  @anthropic-ai/claude-code@2.1.358
  opencode-ai@1.19.5
)

# need_real_peers: installs the makers' packages, once for each set of versions.
need_real_peers() {
  need_node
  need_debian ip iproute2
  (
    flock 9
    [[ $(cat "$CACHE/peers/installed" 2>/dev/null) == "${PEER_PACKAGES[*]}" ]] && exit
    npm install --ignore-scripts --no-audit --no-fund --loglevel=error \
      --prefix "$CACHE/peers" "${PEER_PACKAGES[@]}" >&2 || exit
    # Only these install scripts are needed: each links its package's program into place.
    node "$CACHE/peers/node_modules/@anthropic-ai/claude-code/install.cjs" >&2 || exit
    node "$CACHE/peers/node_modules/opencode-ai/postinstall.mjs" >&2 || exit
    echo "${PEER_PACKAGES[*]}" >"$CACHE/peers/installed"
  ) 9>"$CACHE/peers.lock"
}

# with_real_peers RULES.json COMMAND...: runs the command with those packages' programs on PATH,
# a scratch home, made-up keys and no network but a scripted model on loopback. Nothing of the
# caller's environment reaches it, so pass "$GDD" and the like as arguments.
with_real_peers() {
  need_real_peers
  PEERS_NODE_BIN=$(dirname "$(command -v node)") \
    bash "$INTEROP/tools/with_real_peers.sh" "$CACHE/peers" "$1" -- "${@:2}"
}
