#!/usr/bin/env bash
# trial.sh FUNCTION ARGUMENT...: one part of the hooks trial, in an empty $HOME.
set -euo pipefail
part=$* log=$HOME/log
fail() { echo "$part: $*" >&2; cat "$log" >&2; exit 1; }
passes() { "$@" >"$log" 2>&1 </dev/null || fail "$* failed"; }
says() { grep -q "$1" "$log" || fail "it did not say: $1"; }
is_quiet() { ! grep -q 'passed no gate' "$log" || fail "a covered commit was warned of"; }
is_stopped() {
  ! "$@" >"$log" 2>&1 </dev/null || fail "$* went through"
  says 'Gate shut'
}
approve() {
  local review
  review=$(gdd review --staged --intent Tide --wait 0 2>"$log" | sed -n 1p) || true
  passes gdd reviews approve "$review"
}

mkdir -p "$HOME/project" "$HOME/.config/gdd"
echo '{"trust_script_verdicts": true}' >"$HOME/.config/gdd/config.json"
git config --global user.name Trial
git config --global user.email trial@example.invalid
cd "$HOME/project"
git init -q -b main

# The formatter turns "messy" into "tidy".
lefthook_config() {
  config=lefthook.yml
  cat >$config <<'YAML'
pre-commit:
  parallel: true
  commands:
    format:
      glob: "*.txt"
      run: sed -i s/messy/tidy/ {staged_files}
      stage_fixed: true
    lint:
      run: "true"
pre-merge-commit:
  commands:
    lint:
      run: "true"
post-commit:
  commands:
    note:
      run: "true"
YAML
}
lefthook_install() { passes lefthook install; }

lefthook_with_rc_config() {
  lefthook_config
  echo 'rc: ./tools.rc' >>$config
  config=tools.rc
  echo 'export TOOLS=1' >$config
}
lefthook_with_rc_install() { lefthook_install; }

pre_commit_config() {
  config=.pre-commit-config.yaml
  cat >$config <<'YAML'
default_install_hook_types: [pre-commit, pre-merge-commit, post-commit]
default_stages: [pre-commit]
repos:
  - repo: local
    hooks:
      - id: format
        name: format
        entry: sh -c 'sed -i s/messy/tidy/ "$@" && git add "$@"' --
        language: system
        files: \.txt$
YAML
}
pre_commit_install() { passes pre-commit install; }

# manager NAME before|after: when the manager first installs its hooks, relative to gdd.
manager() {
  "$1_config"
  cp $config "$HOME/original"
  echo ebb >old.txt
  git add -A
  git commit -qm Start
  [[ $2 == after ]] || "$1_install"
  passes gdd init --hook --yes
  git add -A
  is_stopped git commit -m 'Set up'
  approve
  passes git commit -m 'Set up'
  "$1_install"
  ! grep -q gdd:begin .git/hooks/pre-commit || fail "the manager did not rewrite the hook"
  passes gdd doctor

  echo messy >tide.txt
  git add tide.txt
  approve
  is_stopped git commit -m 'The formatter changes what was approved'
  [[ $(git show :tide.txt) == tidy ]] || fail "the formatter did not stage its fix"
  approve
  passes git commit -m Tide
  is_quiet

  git rm -q old.txt
  is_stopped git commit -m 'Only a deletion'
  approve
  passes git commit -m 'Only a deletion'
  echo flood >tide.txt
  is_stopped git commit -am 'All that has changed'
  git checkout -q tide.txt

  git worktree add -q ../side
  echo neap >../side/side.txt
  git -C ../side add side.txt
  is_stopped git -C ../side commit -m 'In a linked worktree'
  passes git -C ../side commit --no-verify -m 'Past the hooks'
  says 'passed no gate'
  is_stopped git merge --no-ff -m Merge side
  approve
  passes git commit -m Merge
  is_quiet

  # A clone has the entry, and no gate until it asks for one.
  git clone -q . ../clone
  (cd ../clone && "$1_install" && echo ebb >new.txt && git add new.txt && passes git commit -m New)

  passes gdd init --remove --yes
  diff "$HOME/original" $config || fail "the configuration was not given back"
  ! grep -rs gdd:begin .git/hooks .git/gdd || fail "something of gdd's is left"
  echo ebb >new.txt
  git add -A
  passes git commit -m 'With no gate'
  is_quiet
}

# lfs before|after: when git-lfs installs its hooks, relative to gdd.
lfs() {
  [[ $1 == after ]] || passes git lfs install
  passes gdd init --hook --yes
  passes git lfs install
  passes git lfs update
  passes gdd doctor
  passes git lfs track --lockable '*.bin'
  echo ebb >tide.bin
  git add -A
  is_stopped git commit -m Tide
  approve
  passes git commit -m Tide
  is_quiet
  echo flood >flood.bin
  git add flood.bin
  passes env GIT_TRACE=1 git commit --no-verify -m 'Past the hooks'
  says 'passed no gate'
  says 'git-lfs post-commit'
  passes gdd init --remove --yes
  passes git lfs update
}

"$@"
echo "ok: $part"
