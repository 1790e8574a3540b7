//! The warning after a commit that passed no gate.

use super::hooks::{approve_staged, script};
use super::*;

const WARNING: &str = "this commit passed no gate";

/// A repository with these settings committed, and then the hooks installed.
fn hooked(settings: Value) -> Sandbox {
    let sandbox = project();
    sandbox.write(".planning/config.json", settings.to_string());
    sandbox.commit("Start");
    init(&sandbox, &["--hook"]).exits(0);
    sandbox
}

/// Runs git, which must succeed, and returns its stderr.
fn git(sandbox: &Sandbox, arguments: &str) -> String {
    let mut git = sandbox.program("git");
    let done = sandbox.run(git.args(arguments.split(' ')), b"");
    done.exits(0).stderr
}

#[track_caller]
fn assert_warnings(sandbox: &Sandbox, arguments: &str, count: usize) {
    let said = git(sandbox, arguments);
    assert_eq!(said.matches(WARNING).count(), count, "{arguments}: {said}");
    assert!(!said.contains("error"), "{arguments}: {said}");
}

fn stage(sandbox: &Sandbox, file: &str) {
    sandbox.write(file, "ebb\n");
    sandbox.git(&["add", file]);
}

#[test]
fn a_commit_after_a_manager_rewrote_the_hook_is_not_silent() {
    let sandbox = hooked(json!({}));
    script(
        &sandbox,
        ".git/hooks/pre-commit",
        "#!/bin/sh\necho manager\n",
    );
    stage(&sandbox, "a.txt");
    let said = git(&sandbox, "commit -qm x");
    assert!(
        said.contains(WARNING) && said.contains("`gdd review HEAD`"),
        "{said}"
    );
}

#[test]
fn only_a_new_commit_without_cover_is_warned_of() {
    let sandbox = hooked(json!({}));
    git(&sandbox, "checkout -qb topic");
    stage(&sandbox, "a.txt");
    assert_warnings(&sandbox, "commit -qnm x", 1);
    for quiet in [
        "branch other",
        "tag v1",
        "pack-refs --all",
        "reset -q --hard",
    ] {
        assert_warnings(&sandbox, quiet, 0);
    }
    stage(&sandbox, "b.txt");
    approve_staged(&sandbox, ".");
    assert_warnings(&sandbox, "commit -q --amend -m x", 0);

    assert_warnings(&sandbox, "checkout -q --detach main", 0);
    stage(&sandbox, "c.txt");
    assert_warnings(&sandbox, "commit -qnm x", 1);
    git(&sandbox, "checkout -q main");
    stage(&sandbox, "d.txt");
    approve_staged(&sandbox, ".");
    assert_warnings(&sandbox, "commit -qnm x", 0);

    assert_warnings(&sandbox, "rebase -q main topic", 0);
    assert_warnings(&sandbox, "checkout -q main", 0);
    assert_warnings(&sandbox, "merge -q topic", 0);
    assert_warnings(&sandbox, "reset -q --hard HEAD~", 0);
    assert_warnings(&sandbox, "merge -q --no-ff --no-verify -m x topic", 1);
    assert_warnings(&sandbox, "reset -q --hard HEAD~", 0);
    assert_warnings(&sandbox, "cherry-pick topic", 1);
}

#[test]
fn a_setting_that_opens_the_gate_keeps_it_quiet() {
    for settings in [
        json!({"review": {"enabled": false}}),
        json!({"review": {"fail_mode": "open"}}),
        json!({"review_granularity": "per_plan"}),
    ] {
        let sandbox = hooked(settings);
        stage(&sandbox, "a.txt");
        assert_eq!(git(&sandbox, "commit -qnm x"), "");
    }
    let sandbox = hooked(json!({"execution_mode": "optimistic"}));
    stage(&sandbox, "a.txt");
    let said = git(&sandbox, "commit -qnm x");
    assert!(
        said.starts_with("Submitted") && !said.contains(WARNING),
        "{said}"
    );
}

#[test]
fn the_users_own_transaction_hook_keeps_its_input_and_its_veto() {
    let sandbox = project();
    let hook = "#!/bin/sh\nwhile read -r old new ref; do echo \"$1 $ref\"; done\n[ ! -e veto ]\n";
    script(&sandbox, ".git/hooks/reference-transaction", hook);
    init(&sandbox, &["--hook"]).exits(0);
    stage(&sandbox, "a.txt");
    let said = git(&sandbox, "commit -qnm x");
    for line in [
        "prepared refs/heads/main",
        "committed refs/heads/main",
        WARNING,
    ] {
        assert_eq!(said.matches(line).count(), 1, "{said}");
    }
    sandbox.write("veto", "");
    let tag = sandbox.run(sandbox.program("git").args(["tag", "v1"]), b"");
    tag.exits(128);
}
