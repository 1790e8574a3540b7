//! `gdd init --hook`, with real commits.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

pub(super) fn script(sandbox: &Sandbox, file: &str, text: &str) {
    sandbox.write(file, text);
    fs::set_permissions(sandbox.root().join(file), fs::Permissions::from_mode(0o750)).unwrap();
}

pub(super) fn commit_in(sandbox: &Sandbox, folder: &str) -> Output {
    sandbox.run(
        sandbox
            .program("git")
            .args(["-C", folder, "commit", "-m", "x"]),
        b"",
    )
}

pub(super) fn approve_staged(sandbox: &Sandbox, folder: &str) {
    sandbox.user_config(&json!({"trust_script_verdicts": true}));
    let proposal = [
        "-C", folder, "review", "--staged", "--intent", "x", "--wait", "0", "--json",
    ];
    let review = gdd(sandbox, &proposal).json();
    gdd(
        sandbox,
        &[
            "-C",
            folder,
            "reviews",
            "approve",
            review["review_id"].as_str().unwrap(),
        ],
    )
    .exits(0);
}

/// An unreviewed commit is stopped, and goes through once it is approved.
pub(super) fn assert_gated(sandbox: &Sandbox, folder: &str) -> Output {
    sandbox.write(&format!("{folder}/tide.txt"), "ebb\n");
    sandbox.git(&["-C", folder, "add", "tide.txt"]);
    commit_in(sandbox, folder).exits(1).says("tide.txt");
    approve_staged(sandbox, folder);
    commit_in(sandbox, folder).exits(0)
}

pub(super) fn install(sandbox: &Sandbox) {
    round_trip(sandbox, &["--hook"], || {
        assert_eq!(diagnosis(sandbox, "hook", 0)["status"], "ok")
    });
    init(sandbox, &["--hook"]).exits(0);
}

#[test]
fn the_users_hook_runs_first_and_cannot_slip_an_edit_past_the_gate() {
    let sandbox = project();
    let hook = "#!/bin/sh\necho mine ran\n[ ! -e refuse ] || exit 1\n\
                    if [ -e format ]; then echo tidy >tide.txt; git add tide.txt; fi\nexit 0\n";
    script(&sandbox, ".git/hooks/pre-commit", hook);
    install(&sandbox);
    assert_eq!(
        assert_gated(&sandbox, ".")
            .stderr
            .matches("mine ran")
            .count(),
        1
    );

    sandbox.write("tide.txt", "flood\n");
    sandbox.git(&["add", "tide.txt"]);
    approve_staged(&sandbox, ".");
    sandbox.write("refuse", "");
    commit_in(&sandbox, ".").exits(1);
    fs::rename(sandbox.root().join("refuse"), sandbox.root().join("format")).unwrap();
    commit_in(&sandbox, ".").exits(1).says("tide.txt");
}

#[test]
fn a_linked_hook_still_runs_and_a_disabled_one_stays_off() {
    let sandbox = project();
    script(
        &sandbox,
        "tools/check",
        "#!/bin/sh\necho \"ran as ${0##*/}\"\n",
    );
    sandbox.write(".git/hooks/post-commit", "#!/bin/sh\necho disabled\n");
    symlink(
        "../../tools/check",
        sandbox.root().join(".git/hooks/pre-commit"),
    )
    .unwrap();
    install(&sandbox);
    assert!(
        !assert_gated(&sandbox, ".")
            .says("ran as pre-commit")
            .stderr
            .contains("disabled")
    );
    assert!(!sandbox.read("tools/check").contains("gdd"));
}

#[test]
fn a_hooks_path_in_the_project_is_followed() {
    let sandbox = project();
    sandbox.git(&["config", "core.hooksPath", "our hooks"]);
    install(&sandbox);
    assert_gated(&sandbox, ".");

    let hook = sandbox.root().join("our hooks/pre-commit");
    fs::set_permissions(hook, fs::Permissions::from_mode(0o644)).unwrap();
    assert_eq!(diagnosis(&sandbox, "hook", 1)["fix"], "gdd init --hook");
    init(&sandbox, &["--hook"]).exits(0);
    assert_eq!(diagnosis(&sandbox, "hook", 0)["status"], "ok");
}

#[test]
fn a_global_hooks_path_gates_this_repository_alone() {
    let sandbox = project();
    sandbox.git(&["config", "--global", "core.hooksPath", "~/hooks"]);
    install(&sandbox);
    assert_gated(&sandbox, ".");
    sandbox.git(&["init", "-q", "../other"]);
    sandbox.write("../other/a", "");
    sandbox.git(&["-C", "../other", "add", "a"]);
    commit_in(&sandbox, "../other").exits(0);
}

#[test]
fn one_hook_serves_every_worktree() {
    let sandbox = project();
    sandbox.commit("start");
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    init(&sandbox, &["--hook", "-C", "../side"]).exits(0);
    init(&sandbox, &["--hook"])
        .exits(0)
        .prints("Nothing to change.");
    assert_gated(&sandbox, "../side");
}

#[test]
fn a_project_below_the_top_is_gated_by_its_own_reviews() {
    let sandbox = project();
    sandbox.write("it's here/.planning/config.json", "{}");
    init(&sandbox, &["--hook", "-C", "it's here"]).exits(0);
    assert_gated(&sandbox, "it's here");
}

#[test]
fn links_are_followed_inside_the_project_only() {
    let sandbox = project();
    sandbox.write("AGENTS.md", "Ours.\n");
    symlink("AGENTS.md", sandbox.root().join("CLAUDE.md")).unwrap();
    round_trip(&sandbox, &["--client", "claude,codex"], || {
        assert!(sandbox.root().join("CLAUDE.md").is_symlink())
    });
    sandbox.write("../home/notes", "Private.\n");
    symlink("../home/notes", sandbox.root().join("QWEN.md")).unwrap();
    init(&sandbox, &["--client", "qwen"])
        .exits(2)
        .says("leaves the project");
}
