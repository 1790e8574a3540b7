//! `gdd review` takes the right change from git, and `gdd reviews apply` writes exactly that.

use std::process::Command;

use gdd_tests::Sandbox;

use crate::sandbox;

const EDIT: &str = "--- a/tide.txt\n+++ b/tide.txt\n@@ -1,2 +1,2 @@\n high\n-slack\n+ebb\n";

fn with_tide() -> Sandbox {
    let sandbox = sandbox();
    sandbox.write("tide.txt", "high\nslack\n");
    sandbox.commit("Start");
    sandbox
}

fn review(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    sandbox.command(&[&["review", "--wait", "0", "--json"], arguments].concat())
}

/// Submits a review, and gives its id and its files as `operation path`.
#[track_caller]
fn submit(sandbox: &Sandbox, command: &mut Command, input: &str) -> (String, Vec<String>) {
    let answer = sandbox.run(command, input.as_bytes()).exits(3).json();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let files = answer["files"].as_array().unwrap().iter();
    let files = files.map(|file| format!("{} {}", text(&file["operation"]), text(&file["path"])));
    (text(&answer["review_id"]), files.collect())
}

#[track_caller]
fn listed(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    submit(sandbox, &mut review(sandbox, arguments), "").1
}

#[test]
fn a_repository_with_no_commits_is_reviewed_without_gdds_own_files() {
    let sandbox = sandbox();
    sandbox.write("résumé.md", "Hello\n");
    for _ in 0..2 {
        assert_eq!(listed(&sandbox, &[]), ["create résumé.md"]);
    }
    assert_eq!(
        sandbox.git(&["-c", "core.quotePath=false", "status", "--short"]),
        "?? résumé.md"
    );
}

#[test]
fn the_users_settings_environment_and_folder_change_nothing() {
    let mut sandbox = with_tide();
    sandbox.git(&["init", "-q", "../other"]);
    sandbox.write("tide.txt", "high\nebb\n");
    sandbox.write("deep/new.txt", "new\n");
    sandbox.write(
        "../home/.gitconfig",
        "[diff]\nmnemonicPrefix\nrelative\nexternal = false\n[color]\nui = always\n",
    );
    sandbox.set("GIT_DIR", sandbox.scratch("other/.git"));
    sandbox.set("GIT_WORK_TREE", sandbox.scratch("other"));
    sandbox.set("GIT_INDEX_FILE", sandbox.scratch("other/index"));
    sandbox.set(
        "GIT_OBJECT_DIRECTORY",
        sandbox.scratch("other/.git/objects"),
    );
    sandbox.set("GIT_EXTERNAL_DIFF", "false");
    sandbox.set("GIT_DIFF_OPTS", "-u0");
    for name in ["GIT_LITERAL_PATHSPECS", "GIT_TRACE"] {
        sandbox.set(name, "1");
    }
    let from_below = |arguments: &[&str]| {
        let mut command = review(&sandbox, arguments);
        submit(
            &sandbox,
            command.current_dir(sandbox.root().join("deep")),
            "",
        )
    };
    assert_eq!(from_below(&["HEAD"]).1, ["create tide.txt"]);
    let (id, files) = from_below(&[]);
    assert_eq!(files, ["create deep/new.txt", "modify tide.txt"]);
    let shown = sandbox.gdd(&["reviews", "show", &id]).stdout;
    assert!(shown.contains("high") && shown.contains("ebb"), "{shown}");
}

#[test]
fn a_git_error_is_never_taken_for_no_changes() {
    let mut sandbox = with_tide();
    let fails = |sandbox: &Sandbox, arguments: &[&str], cause: &str| {
        sandbox
            .run(&mut review(sandbox, arguments), b"")
            .exits(2)
            .says(cause);
    };
    fails(&sandbox, &[], "no changes");
    fails(&sandbox, &["nope"], "`nope` is not a commit");
    sandbox.write(".git/index", "damaged");
    fails(&sandbox, &[], "`git ls-files` failed");
    sandbox.set("PATH", sandbox.scratch("home"));
    fails(&sandbox, &["--staged"], "git could not be started");
    std::fs::rename(sandbox.root().join(".git"), sandbox.scratch("away")).unwrap();
    fails(&sandbox, &[], "not in a git repository");
}

#[test]
fn a_linked_worktrees_diff_is_checked_and_applied_there() {
    let sandbox = with_tide();
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    sandbox.write("tide.txt", "another\nbranch\n");
    sandbox.commit("Move on");
    let mut command = review(&sandbox, &["--diff", "-"]);
    sandbox
        .run(&mut command, EDIT.as_bytes())
        .exits(2)
        .says("tide.txt, hunk 1");
    let (id, _) = submit(&sandbox, command.current_dir(sandbox.scratch("side")), EDIT);

    sandbox.gdd(&["reviews", "approve", &id]).exits(0);
    sandbox
        .gdd(&["-C", "../side", "reviews", "apply", &id])
        .exits(0);
    assert_eq!(sandbox.read("../side/tide.txt"), "high\nebb\n");
    assert_eq!(sandbox.read("tide.txt"), "another\nbranch\n");
}

#[test]
fn a_commit_stays_reviewable_when_the_tree_moves_on() {
    let sandbox = with_tide();
    sandbox.write("tide.txt", "high\nebb\n");
    sandbox.write("logo.bin", "\0\x01");
    sandbox.commit("Ebb");
    let (id, files) = submit(&sandbox, &mut review(&sandbox, &["HEAD"]), "");
    assert_eq!(files, ["create logo.bin", "modify tide.txt"]);
    sandbox.git(&["checkout", "-q", "HEAD~"]);
    sandbox.write("tide.txt", "mine\n");
    sandbox.gdd(&["reviews", "approve", &id]).exits(0);

    sandbox
        .gdd(&["reviews", "apply", &id])
        .exits(1)
        .says("tide.txt");
    assert_eq!(sandbox.git(&["status", "--short"]), "M tide.txt");
    sandbox.git(&["checkout", "-q", "tide.txt"]);
    sandbox.gdd(&["reviews", "apply", &id]).exits(0);
    assert_eq!(
        [sandbox.read("tide.txt"), sandbox.read("logo.bin")],
        ["high\nebb\n", "\0\x01"]
    );
}

#[test]
fn a_binary_without_data_is_reviewed_but_never_deleted_or_skipped() {
    let sandbox = with_tide();
    sandbox.write("logo.bin", "\0");
    let diff = format!("{EDIT}Binary files a/logo.bin and b/logo.bin differ\n");
    let (id, files) = submit(&sandbox, &mut review(&sandbox, &["--diff", "-"]), &diff);
    assert_eq!(files, ["modify tide.txt", "modify logo.bin"]);
    sandbox.gdd(&["reviews", "approve", &id]).exits(0);
    sandbox
        .gdd(&["reviews", "apply", &id])
        .exits(2)
        .says("no data for logo.bin");
    assert_eq!(
        [sandbox.read("tide.txt"), sandbox.read("logo.bin")],
        ["high\nslack\n", "\0"]
    );
}
