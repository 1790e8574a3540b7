//! The settings of `.planning/config.json`.

use serde_json::json;

use super::*;

const OFF: &str = r#"{"review": {"enabled": false}}"#;

#[test]
fn a_change_cannot_switch_off_its_own_review() {
    let repo = Gated::new();
    let range = format!("{}..HEAD", repo.head());
    repo.write(CONFIG, OFF);
    assert_eq!(repo.gate(&[])["waived"], "disabled");
    repo.stage(CONFIG, OFF);
    assert_eq!(repo.lacks(&[]), ".planning/config.json unreviewed");
    repo.force("Switch off");
    assert_eq!(repo.gate(&[])["waived"], "disabled");
    assert_eq!(
        repo.lacks(&["--range", &range]),
        ".planning/config.json unreviewed"
    );

    let repo = Gated::with(json!({}));
    repo.write(CONFIG, OFF);
    repo.stage("a.txt", "new\n");
    assert_eq!(repo.lacks(&[]), "a.txt unreviewed");
}

#[test]
fn a_linked_worktree_heeds_the_main_ones_settings_only_while_they_are_untracked() {
    let repo = Gated::new();
    repo.git(&["worktree", "add", "-q", "../side"]);
    repo.write("../side/a.txt", "new\n");
    repo.git(&["-C", "../side", "add", "a.txt"]);
    let side = ["-C", "../side"];
    repo.write(CONFIG, OFF);
    assert_eq!(repo.gate(&side)["waived"], "disabled");
    repo.stage(CONFIG, OFF);
    assert_eq!(repo.lacks(&side), "a.txt unreviewed");
    repo.stage(CONFIG, "{}");
    repo.force("Add settings");
    repo.write(CONFIG, OFF);
    assert_eq!(repo.lacks(&side), "a.txt unreviewed");
}

#[cfg(unix)]
#[test]
fn tracked_settings_behind_a_link_are_not_read_from_the_disk() {
    let repo = Gated::new();
    repo.stage("settings.json", "{}");
    repo.force("Add settings");
    repo.write(".planning/notes.txt", "");
    std::os::unix::fs::symlink("../settings.json", repo.root().join(CONFIG)).unwrap();
    repo.stage("settings.json", OFF);
    assert_eq!(repo.lacks(&[]), "settings.json unreviewed");
}

#[test]
fn settings_that_were_committed_broken_shut_the_gate_until_mended() {
    let repo = Gated::with(json!({"execution_mode": "hopeful"}));
    repo.gdd(&["gate"]).exits(2).says("`execution_mode`");
    repo.stage(CONFIG, "\u{feff}{}\r\n");
    repo.follow_hint(&repo.try_git("commit -m x").exits(1));
    repo.try_git("commit -m x").exits(0);
    repo.gdd(&["gate"]).exits(0);
}

#[test]
fn each_required_gate_has_its_files() {
    let files = [
        ("discuss", "app/.planning/1/01-CONTEXT.md"),
        ("plan", "app/.planning/1/01-PLAN.md"),
        ("verify", "app/.planning/1/01-UAT.md"),
        ("notes", "app/.planning/STATE.md"),
        ("execute", "app/PLAN.md"),
    ];
    let repo = Gated::new();
    for (_, path) in files {
        repo.stage(path, "text\n");
    }
    for (off, _) in files {
        let mut gates = json!({"notes": true});
        gates[off] = false.into();
        let settings = json!({"review": {"required_gates": gates}});
        repo.write("app/.planning/config.json", settings.to_string());
        let lacking = repo.lacks(&["-C", "app"]);
        for (gate, path) in files {
            assert_eq!(lacking.contains(path), gate != off, "{off}: {lacking}");
        }
    }
}

#[test]
fn an_open_fail_mode_only_warns() {
    let repo = Gated::with(json!({"review": {"fail_mode": "open"}}));
    repo.stage("a.txt", "new\n");
    assert_eq!(repo.gate(&[])["waived"], "fail_open");
    repo.try_git("commit -m x")
        .exits(0)
        .says("a.txt: not reviewed");
    repo.write(DATABASE, "junk\n".repeat(100));
    repo.stage("a.txt", "newer\n");
    repo.try_git("commit -m x").exits(0).says("warning: ");
}

#[test]
fn an_override_is_recorded_and_lets_only_those_bytes_through() {
    let repo = Gated::with(json!({}));
    repo.stage("a.txt", "urgent\n");
    repo.stage(CONFIG, r#"{"review": {"allow_override": true}}"#);
    repo.gdd(&["gate", "--override", "Outage"])
        .exits(2)
        .says("review.allow_override");

    let repo = Gated::with(json!({"review": {"allow_override": true}}));
    repo.stage("a.txt", "urgent\n");
    repo.gdd(&["gate", "--override", " "])
        .exits(2)
        .says("needs a reason");
    assert_eq!(
        repo.gate(&["--override", "Outage"])["overridden"],
        json!(["a.txt"])
    );
    let event = repo.broker().events(None, 0, None).unwrap().remove(0);
    let recorded = json!({"reason": "Outage", "origin": "script", "files": ["a.txt"]});
    assert_eq!(
        (&*event.event_type, event.metadata),
        ("gate_overridden", recorded)
    );

    repo.stage("a.txt", "urgent, and more\n");
    assert_eq!(repo.lacks(&[]), "a.txt unreviewed");
    repo.stage("a.txt", "urgent\n");
    repo.try_git("commit -m x").exits(0);
    assert_eq!(repo.lacks(&["--range", "HEAD"]), "");

    repo.write("a.txt", "a\n");
    repo.write(CONFIG, "{}");
    repo.force("Forbid overrides");
    repo.stage("a.txt", "urgent\n");
    assert_eq!(repo.lacks(&[]), "a.txt unreviewed");
}

#[test]
fn per_plan_lets_commits_through_and_gates_the_range() {
    let repo =
        Gated::with(json!({"review_granularity": "per_plan", "execution_mode": "optimistic"}));
    let range = ["--range", &format!("{}..HEAD", repo.head())];
    let commit = |text: &str| {
        repo.write("a.txt", text);
        repo.try_git("commit -am x").exits(0);
        repo.head()
    };
    let commits = [commit("1\n"), commit("2\n")];
    assert!(!repo.root().join(DATABASE).exists());
    assert_eq!(repo.lacks(&range), "a.txt unreviewed");

    repo.judge(&repo.propose(&range[1..]), Decision::ChangesRequested);
    assert_eq!(repo.gate(&range)["redo"], json!(commits));
    let shut = repo.gdd(&["gate", range[0], range[1]]).exits(1);
    commit("3\n");
    repo.follow_hint(&shut);
    assert_eq!(repo.lacks(&range), "");
    commit("4\n");
    assert_eq!(repo.lacks(&range), "a.txt changed");
}

#[test]
fn optimistic_submits_each_commit_and_names_those_to_redo() {
    let repo = Gated::with(json!({"execution_mode": "optimistic"}));
    let range = ["--range", &format!("{}..HEAD", repo.head())];
    let task = |path: &str, text: &str| {
        repo.write(path, text);
        let said = repo.try_git(&format!("commit -am {text}")).exits(0).stderr;
        let id = said.split("as review ").nth(1).unwrap();
        (repo.head(), repo.broker().resolve(&id[..8]).unwrap())
    };
    let tasks = [
        task("a.txt", "One"),
        task("a.txt", "Two"),
        task("b.txt", "Three"),
    ];
    assert_eq!(
        repo.gdd(&["gate", "--hook", "post-commit"]).to_string(),
        "--- exit 0"
    );
    assert_eq!(repo.lacks(&range), "a.txt pending, b.txt pending");
    assert_eq!(
        repo.gate(&range)["next"],
        format!("gdd reviews wait {:.8}", tasks[0].1)
    );

    let verdicts = [
        Decision::Approved,
        Decision::ChangesRequested,
        Decision::Approved,
    ];
    for ((_, id), verdict) in tasks.iter().zip(verdicts) {
        repo.judge(id, verdict);
    }
    let decision = repo.gate(&range);
    assert_eq!(decision["redo"], json!([tasks[1].0, tasks[2].0]));
    let mut text = repo
        .gdd(&["gate", range[0], range[1]])
        .to_string()
        .replace(range[1], "RANGE");
    for (n, (commit, id)) in tasks.iter().enumerate() {
        text = text
            .replace(&commit[..8], &format!("C{n}"))
            .replace(&id[..8], &format!("R{n}"));
    }
    insta::assert_snapshot!(text, @r"
    --- stdout
    Gate shut: 1 file has no approval
      a.txt: review R1 asks for changes
    Commits:
      C0 One
      C1 Two: review R1 asks for changes
      C2 Three
    First rejected commit: C1
    To redo, oldest first: C1 C2
    --- stderr
    hint: make the changes that were asked for, then run `gdd review RANGE --revise R1`
    --- exit 1
    ");
    assert_eq!(repo.head(), tasks[2].0);

    repo.git(&["revert", "--no-edit", &tasks[1].0]);
    let (_, again) = task("a.txt", "Again");
    assert_eq!(repo.gate(&range)["redo"], json!([]));
    repo.judge(&again, Decision::Approved);
    assert_eq!(repo.lacks(&range), "");
}

#[cfg(unix)]
#[test]
fn settings_behind_a_committed_link_hold_and_can_be_mended() {
    let repo = Gated::new();
    repo.write("team/config.json", "{");
    std::os::unix::fs::symlink("team", repo.root().join(".planning")).unwrap();
    repo.force("Add settings");
    repo.gdd(&["gate"]).exits(2).says("team/config.json");
    repo.stage("team/config.json", OFF);
    assert_eq!(repo.lacks(&[]), "team/config.json unreviewed");
    repo.force("Mend them");
    assert_eq!(repo.gate(&[])["waived"], "disabled");
}
