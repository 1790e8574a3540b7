//! `--hook claude`, given the events that Claude Code sends.

use serde_json::json;

use super::*;

fn hook(repo: &Gated, event: &str) -> Output {
    // The event says where the command runs; the hook may be started anywhere.
    let mut hook = repo.command(&["gate", "--hook", "claude"]);
    repo.run(hook.current_dir(repo.scratch("home")), event.as_bytes())
}

fn bash(repo: &Gated, command: &str) -> Output {
    let event = json!({
        "hook_event_name": "PreToolUse", "cwd": repo.root(),
        "tool_name": "Bash", "tool_input": {"command": command},
    });
    hook(repo, &event.to_string())
}

#[track_caller]
fn passes(repo: &Gated, command: &str) {
    assert_eq!(bash(repo, command).to_string(), "--- exit 0", "{command}");
}

#[test]
fn a_command_is_judged_by_what_it_would_commit() {
    let repo = Gated::new();
    repo.write("a.txt", "approved\n");
    repo.approve(&[]);
    repo.write("b.txt", "not approved\n");
    repo.write("sub/c.txt", "nor this\n");
    repo.git(&["config", "alias.ci", "commit"]);
    let state = || {
        [
            repo.git(&["status", "--short"]),
            repo.git(&["count-objects"]),
        ]
    };
    let before = state();

    passes(&repo, "git add -A && echo git commit");
    passes(
        &repo,
        "git add a.txt && git commit -m \"$(cat <<'EOF'\nIt's done\nEOF\n)\"",
    );
    passes(&repo, "git add -A; cd sub; git commit -m x ../a.txt");
    for (command, file) in [
        ("git commit --no-verify -am x", "b.txt"),
        ("git ci -m x b.txt", "b.txt"),
        ("cd sub && git commit -am x", "b.txt"),
        ("cd sub && git add . && git commit -m x", "sub/c.txt"),
        (
            "git commit -m x a.txt && git add b.txt && git commit -m y",
            "b.txt",
        ),
        ("fmt && git commit -m x a.txt", "`fmt` may change"),
        ("cd $THERE && git commit", "folder"),
    ] {
        assert_eq!(bash(&repo, command).exits(2).says(file).stdout, "");
    }
    assert_eq!(state(), before);

    let everything = "git add -A && git commit -m x";
    repo.follow_hint(&bash(&repo, everything).exits(2));
    passes(&repo, everything);
}

#[test]
fn worktrees_are_gated_and_other_repositories_are_not() {
    let repo = Gated::new();
    repo.git(&["worktree", "add", "-q", "../side"]);
    repo.git(&["clone", "-q", ".", "../other"]);
    repo.write("../side/a.txt", "new\n");
    repo.write("../other/a.txt", "new\n");
    bash(&repo, "git -C ../side commit -am x")
        .exits(2)
        .says("a.txt");
    passes(&repo, "git -C ../other commit -am x");
}

#[test]
fn every_failure_blocks_a_commit_and_no_other_command() {
    let repo = Gated::new();
    for event in ["", "{", "[]", r#"{"tool_name": "Bash", "tool_input": {}}"#] {
        hook(&repo, event).exits(2).says("PreToolUse");
    }
    hook(&repo, r#"{"tool_name": "Edit", "tool_input": {}}"#).exits(0);

    repo.stage("a.txt", "new\n");
    for broken in [DATABASE, CONFIG, "../home/.config/gdd/config.json"] {
        repo.write(broken, "junk\n".repeat(100));
        bash(&repo, "git commit -m x").exits(2).says("error: ");
        passes(&repo, "git status");
    }
}

#[test]
fn the_settings_that_let_commits_through_apply() {
    let repo = Gated::with(json!({"review_granularity": "per_plan"}));
    repo.write("a.txt", "new\n");
    passes(&repo, "fmt && git commit -am x");
}

#[test]
fn a_powershell_command_is_read_as_powershell() {
    let repo = Gated::new();
    repo.write("a.txt", "new\n");
    let run = |command: &str| {
        let event = json!({"cwd": repo.root(), "tool_name": "PowerShell", "tool_input": {"command": command}});
        hook(&repo, &event.to_string())
    };
    let commit = "git add a.txt; if ($?) { git commit --no-verify -m @'\nIt's done\n'@ }";
    run(commit).exits(2).says("a.txt: not reviewed");
    repo.approve(&[]);
    run(commit).exits(0);
}
