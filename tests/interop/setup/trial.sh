#!/usr/bin/env bash
# trial.sh GDD NODE_MODULES FUNCTION ARGUMENT...: one part of the set-up trial.
set -euo pipefail
modules=$2 part=${*:3}
fail() { echo "$part: $*" >&2; exit 1; }
quietly() { "$@" >"$TMPDIR/log" 2>&1 </dev/null || fail "$* failed: $(cat "$TMPDIR/log")"; }

mkdir -p "$HOME"/{bin,.config}
ln -s "$1" "$HOME/bin/gdd"
# Only the programs that the trial needs, so that no installer finds an agent CLI.
for program in node git bash sh env cat cp diff grep mkdir mktemp dirname basename uname zsh fish pre-commit; do
  ln -s "$(command -v $program)" "$HOME/bin/"
done
PATH=$HOME/bin
cd "$(mktemp -d)"
git init -q
git config user.name Trial
git config user.email trial@example.invalid

# round_trip FLAG CHECK...: sets up twice, runs the check, and removes without a trace.
round_trip() {
  before=$(mktemp -d)
  cp -a . "$before/project"
  cp -a "$HOME" "$before/home"
  quietly gdd init "$1" --yes
  [[ $(gdd init "$1" --yes --json) == *'"changes":[]'* ]] || fail "a second run changed something"
  quietly gdd doctor
  "${@:2}"
  quietly gdd init --remove --yes
  diff -r --no-dereference "$before/project" . || fail "the project was not given back"
  diff -r --no-dereference "$before/home" "$HOME" || fail "the home folder was not given back"
}

gsd() {
  quietly node "$modules/gsd-$1/bin/install.js" --claude "--$2"
  local folder=.claude copy=project
  [[ $2 == local ]] || folder=$HOME/.claude copy=home
  local tools=("$folder"/get-shit-done/bin/gsd-tools.*js)
  quietly node "${tools[0]}" config-ensure-section
  round_trip --gsd has_checkpoints

  # Its own tools keep gdd's setting, and its update takes the checkpoints away.
  quietly gdd init --gsd --yes
  quietly node "${tools[0]}" config-set commit_docs true
  quietly gdd doctor
  quietly node "$modules/gsd-$1/bin/install.js" --claude "--$2"
  [[ $(gdd doctor) == *'fix: gdd init --gsd'* ]] || fail "the doctor missed an update"
  quietly gdd init --gsd --yes
  quietly gdd doctor
}

has_checkpoints() {
  local files
  mapfile -t files < <(grep -rl 'gdd:begin checkpoint' "$folder")
  [[ ${#files[@]} == 6 ]] || fail "expected 6 checkpoints: ${files[*]}"
  for file in "${files[@]}"; do
    # A YAML parser finds the same front matter with one more tool, and the old text after it.
    NODE_PATH=$modules node - "$before/$copy/.claude/${file#"$folder"/}" "$file" <<'JS'
const assert = require("assert");
const [before, after] = process.argv.slice(2).map((path) => {
  const [, head, body] = require("fs").readFileSync(path, "utf8").match(/^---\n(.*?)\n---\n(.*)/s);
  const { tools, "allowed-tools": allowed, ...rest } = require("yaml").parse(head);
  return { tools: allowed ?? tools.split(", "), rest, body };
});
assert.deepStrictEqual(after.tools, [...before.tools, "mcp__gsdreview__*"]);
assert.deepStrictEqual(after.rest, before.rest);
assert(after.body.startsWith(before.body));
JS
  done
}

husky_8() {
  quietly node "$modules/husky-8/lib/bin.js" install
  [[ -e .husky/pre-commit ]] || quietly node "$modules/husky-8/lib/bin.js" add .husky/pre-commit 'echo ran >>ran'
}

husky_9() {
  quietly node "$modules/husky-9/bin.js"
  [[ -e .husky/pre-commit ]] || echo 'echo ran >>ran' >.husky/pre-commit
}

pre_commit() {
  [[ ! -e .pre-commit-config.yaml ]] || return 0
  echo "repos: [{repo: local, hooks: [{id: a, name: a, language: system, entry: sh -c 'echo ran >>ran'}]}]" \
    >.pre-commit-config.yaml
  git add .pre-commit-config.yaml
  quietly pre-commit install
}

hook_manager() {
  "$1"
  round_trip --hook true
  quietly gdd init --hook --yes
  # Husky installs itself again at each `npm install`.
  "$1"
  echo ebb >tide.txt
  git add tide.txt
  # pre-commit refuses to run while its configuration, which now has the gate, is unstaged.
  [[ $1 != pre_commit ]] || git add .pre-commit-config.yaml
  ! git commit -qm Tide 2>"$TMPDIR/log" || fail "an unreviewed commit went through"
  grep -q tide.txt "$TMPDIR/log" || fail "it was not the gate that stopped it: $(cat "$TMPDIR/log")"

  mkdir -p "$HOME/.config/gdd"
  echo '{"trust_script_verdicts": true}' >"$HOME/.config/gdd/config.json"
  local review
  review=$(gdd review --staged --intent Tide --wait 0 --json 2>/dev/null) || true
  quietly gdd reviews approve "$(node -p 'JSON.parse(process.argv[1]).review_id' "$review")"
  quietly git commit -m Tide
  [[ $(grep -c ran ran) == 2 ]] || fail "the project's own hook did not run once for each commit"
}

completions() {
  eval "$(gdd completions bash)"
  COMP_WORDS=(gdd init --client co) COMP_CWORD=3
  _gdd gdd co --client
  [[ ${COMPREPLY[*]} == 'codex copilot' ]] || fail "bash offers: ${COMPREPLY[*]}"
  [[ $(fish -N -c 'gdd completions fish | source; complete -C "gdd doc"') == doctor* ]] || fail "fish offers nothing"
  # shellcheck disable=SC2016
  quietly zsh -fc 'autoload compinit; compinit -uD; eval "$(gdd completions zsh)"; [[ $_comps[gdd] == _gdd ]]'
}

"${@:3}"
echo "ok: $part"
