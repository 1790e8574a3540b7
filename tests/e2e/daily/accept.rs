//! `gdd reviews accept`.

use gdd_tests::Output;

use super::*;

const ON_BASE: &str = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n 1\n-2\n+TWO\n 3\n";
const ON_PROPOSAL: &str = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n 1\n-two\n+TWO\n 3\n";
const ON_B: &str = "--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-b\n+B\n";

/// Has `judge` turn the change down with this patch.
fn countered(sandbox: &Sandbox, patch: &str, flags: &[&str]) -> String {
    let finding = json!({"path": "a.txt", "line": 2, "severity": "error", "message": "Shout."});
    let mut answer = no(json!([finding]));
    answer["patch"] = patch.into();
    fake_peer(sandbox, "judge", json!({"text": answer}));
    review(sandbox, &[&["--by", "judge"], flags].concat(), 1)
}

fn suggested(sandbox: &Sandbox, findings: Value) -> String {
    fake_peer(sandbox, "judge", json!({"text": no(findings)}));
    review(sandbox, &["--by", "judge"], 1)
}

fn accept(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.gdd(&[&["reviews", "accept"], flags].concat())
}

/// The metadata of the review's events of one type.
fn events(sandbox: &Sandbox, id: &str, kind: &str) -> Vec<Value> {
    let all = broker(sandbox)
        .events(Some(id), 0, None)
        .unwrap()
        .into_iter();
    let found = all.filter(|event| event.event_type == kind);
    found.map(|event| event.metadata).collect()
}

#[test]
fn a_patch_against_either_side_keeps_later_edits_credits_the_reviewer_and_approves_nothing() {
    for patch in [ON_BASE, ON_PROPOSAL] {
        let sandbox = changed();
        let id = countered(&sandbox, patch, &[]);
        sandbox.write("a.txt", format!("0\n{}", PROPOSED.replace('3', "three")));
        accept(&sandbox, &[])
            .exits(0)
            .says(&format!("`gdd review --revise {id:.8}`"));
        assert_eq!(
            sandbox.read("a.txt"),
            "0\n1\nTWO\nthree\n4\n5\n6\n7\n8\n9\n"
        );
        accept(&sandbox, &[]).exits(0).prints("already holds");
        assert_eq!(events(&sandbox, &id, "counter_patch_accepted").len(), 1);
        let posterior = sandbox.read(".design/telemetry/posterior.json");
        let posterior: Value = serde_json::from_str(&posterior).unwrap();
        assert!(posterior["arms"][0]["alpha"].as_f64() > posterior["arms"][0]["beta"].as_f64());

        sandbox.write("a.txt", BASE.replace('2', "TWO"));
        sandbox.git(&["add", "a.txt"]);
        sandbox.gdd(&["gate"]).exits(1);
        assert!(!broker(&sandbox).review(&id).unwrap().approved);
    }
}

#[test]
fn a_patch_changes_only_the_files_that_it_names() {
    let undo = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n 1\n-two\n+2\n 3\n";
    let remove = "--- a/new.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-new\n";
    for (patch, left) in [
        (ON_BASE, "M a.txt\n?? new.txt"),
        (ON_PROPOSAL, "M a.txt\n?? new.txt"),
        (ON_B, "M a.txt\n M b.txt\n?? new.txt"),
        (undo, "?? new.txt"),
        (remove, "M a.txt"),
        (&format!("{ON_PROPOSAL}{remove}"), "M a.txt"),
    ] {
        let sandbox = changed();
        sandbox.write("new.txt", "new\n");
        let id = countered(&sandbox, patch, &[]);
        accept(&sandbox, &[]).exits(0);
        assert_eq!(sandbox.git(&["status", "--porcelain"]), left, "{patch}");

        // The review's diff is now just what the tree holds.
        sandbox.user_config(&json!({"trust_script_verdicts": true}));
        sandbox.gdd(&["reviews", "approve", &id]).exits(0);
        sandbox.git(&["add", "-A"]);
        sandbox.gdd(&["gate"]).exits(0);
    }
}

#[test]
fn a_patch_against_the_proposal_follows_a_rename() {
    let sandbox = changed();
    sandbox.git(&["mv", "a.txt", "moved.txt"]);
    countered(&sandbox, &ON_PROPOSAL.replace("a.txt", "moved.txt"), &[]);
    sandbox
        .gdd(&["reviews", "show", "--patch"])
        .prints("rename from a.txt")
        .prints("-2\n+TWO\n");
    let taken = accept(&sandbox, &["--json"]).exits(0).json();
    assert_eq!(
        [&taken["written"], &taken["deleted"]],
        [&json!(["moved.txt"]), &json!([])]
    );
}

#[test]
fn a_patch_for_a_diff_that_was_never_applied_starts_from_the_base() {
    for patch in [ON_BASE, ON_PROPOSAL] {
        let sandbox = changed();
        sandbox.write("../mine.diff", sandbox.git(&["diff"]) + "\n");
        sandbox.write("a.txt", BASE);
        countered(&sandbox, patch, &["--diff", "../mine.diff"]);
        sandbox.write("a.txt", format!("{BASE}10\n"));
        accept(&sandbox, &[]).exits(0);
        assert_eq!(sandbox.read("a.txt"), BASE.replace('2', "TWO") + "10\n");
    }
}

#[test]
fn a_conflict_in_one_file_writes_and_records_nothing() {
    let sandbox = changed();
    let id = countered(&sandbox, &format!("{ON_BASE}{ON_B}"), &[]);
    sandbox.write("b.txt", "mine\n");
    accept(&sandbox, &[]).exits(1).says("b.txt: line 1 ");
    assert_eq!(
        [sandbox.read("a.txt"), sandbox.read("b.txt")],
        [PROPOSED, "mine\n"]
    );
    assert_eq!(events(&sandbox, &id, "counter_patch_accepted").len(), 0);
}

#[test]
fn a_patch_that_was_accepted_over_mcp_can_still_be_written() {
    let sandbox = changed();
    let id = countered(&sandbox, ON_BASE, &[]);
    broker(&sandbox).accept_counter_patch(&id).unwrap();
    accept(&sandbox, &[]).exits(0);
    assert_eq!(sandbox.read("a.txt"), BASE.replace('2', "TWO"));
}

#[test]
fn suggestions_are_taken_one_by_one_or_together_where_their_lines_are_now() {
    let sandbox = changed();
    let plain = json!({"path": "a.txt", "line": 7, "severity": "error", "message": "Why seven?"});
    let findings = [
        suggestion("a.txt", 2, "  TWO"),
        suggestion("a.txt", 3, "x\ny"),
        plain,
    ];
    let id = suggested(&sandbox, json!(findings));
    sandbox.write("a.txt", format!("0\n{PROPOSED}"));
    accept(&sandbox, &["--finding", "2", "--finding", "3"])
        .exits(2)
        .says("3 has no suggestion");
    accept(&sandbox, &["--finding", "9"])
        .exits(2)
        .says("open findings");
    accept(&sandbox, &["--finding", "2"])
        .exits(0)
        .prints("Took 1 suggestion into 1 file");
    accept(&sandbox, &[&id[..8]]).exits(0);
    assert_eq!(
        sandbox.read("a.txt"),
        "0\n1\n  TWO\nx\ny\n4\n5\n6\n7\n8\n9\n"
    );
    accept(&sandbox, &[]).exits(0).prints("already holds");
    assert_eq!(
        events(&sandbox, &id, "suggestion_accepted"),
        [2, 1].map(|finding| json!({"finding_ids": [finding], "origin": "script"}))
    );
}

#[test]
fn suggestions_that_came_beside_a_patch_are_pointed_to() {
    let sandbox = changed();
    let mut answer = no(json!([suggestion("a.txt", 8, "EIGHT")]));
    answer["patch"] = ON_PROPOSAL.into();
    fake_peer(&sandbox, "judge", json!({"text": answer}));
    let id = review(&sandbox, &["--by", "judge"], 1);
    accept(&sandbox, &[])
        .exits(0)
        .says(&format!("`gdd reviews accept {id:.8} --finding 1`"));
    accept(&sandbox, &["--finding", "1"]).exits(0);
    assert_eq!(
        sandbox.read("a.txt"),
        BASE.replace('2', "TWO").replace('8', "EIGHT")
    );
}

#[test]
fn a_suggestion_from_an_earlier_round_never_replaces_what_was_written_since() {
    let sandbox = changed();
    let findings = [
        suggestion("a.txt", 2, "TWO"),
        suggestion("a.txt", 8, "EIGHT"),
    ];
    let id = suggested(&sandbox, json!(findings));
    let revised = format!("0\n{}", PROPOSED.replace("two", "two, mended"));
    sandbox.write("a.txt", &revised);
    review(&sandbox, &["--revise", &id, "--wait", "0"], 3);
    accept(&sandbox, &["--finding", "1"]).exits(1);
    accept(&sandbox, &["--finding", "2"]).exits(0);
    assert_eq!(sandbox.read("a.txt"), revised.replace('8', "EIGHT"));
}

#[test]
fn the_next_round_is_taken_from_where_this_one_came() {
    for (source, next) in [
        ("--staged", " --staged"),
        ("--branch", " --branch"),
        ("HEAD", " --branch"),
    ] {
        let sandbox = changed();
        sandbox.git(&["checkout", "-qb", "topic"]);
        sandbox.git(&["add", "-A"]);
        if source != "--staged" {
            sandbox.commit("Spell two");
        }
        sandbox.write("b.txt", "uncommitted\n");
        let id = countered(&sandbox, ON_PROPOSAL, &[source]);
        accept(&sandbox, &[])
            .exits(0)
            .says(&format!("{next} --revise {id:.8}`"));
    }
}

#[test]
fn a_suggestion_on_an_approved_change_needs_a_review_of_its_own() {
    let sandbox = changed();
    let mut answer = yes();
    answer["findings"] = json!([suggestion("a.txt", 2, "TWO")]);
    answer["findings"][0]["severity"] = "info".into();
    fake_peer(&sandbox, "judge", json!({"text": answer}));
    sandbox
        .gdd(&["review", "--by", "judge"])
        .exits(0)
        .says("`gdd reviews accept ");
    accept(&sandbox, &[]).exits(0);
    sandbox.git(&["add", "-A"]);
    sandbox.gdd(&["gate"]).exits(1);
}

#[test]
fn a_checkout_keeps_its_line_ends_and_its_modes() {
    let sandbox = changed();
    sandbox.git(&["config", "core.autocrlf", "true"]);
    sandbox.write("a.txt", PROPOSED.replace('\n', "\r\n"));
    #[cfg(unix)]
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o100_750);
    suggested(&sandbox, json!([suggestion("a.txt", 2, "x\ny")]));
    #[cfg(unix)]
    std::fs::set_permissions(sandbox.root().join("a.txt"), Clone::clone(&executable)).unwrap();
    accept(&sandbox, &[]).exits(0);
    assert_eq!(
        sandbox.read("a.txt"),
        BASE.replace('2', "x\ny").replace('\n', "\r\n")
    );
    #[cfg(unix)]
    assert_eq!(
        sandbox
            .root()
            .join("a.txt")
            .metadata()
            .unwrap()
            .permissions(),
        executable
    );
}

#[test]
fn a_withdrawn_review_offers_no_edits() {
    let sandbox = changed();
    let id = suggested(&sandbox, json!([suggestion("a.txt", 2, "TWO")]));
    sandbox.gdd(&["reviews", "withdraw", &id]).exits(0);
    let outcome = sandbox.gdd(&["reviews", "wait", &id]).exits(1);
    assert!(!outcome.stderr.contains("reviews accept"), "{outcome}");
}

#[test]
fn a_bare_review_continues_the_one_whose_patch_was_accepted() {
    for is_trusted in [false, true] {
        let sandbox = changed();
        sandbox.user_config(&json!({"trust_script_verdicts": is_trusted}));
        let id = countered(&sandbox, ON_PROPOSAL, &[]);
        accept(&sandbox, &[]).exits(0);
        let again = sandbox.gdd(&["review", "--wait", "0", "--json"]).exits(3);
        assert_eq!(again.json()["review_id"], id);
        assert!(!again.stderr.contains("this very diff"), "{again}");
    }
}

#[test]
fn over_mcp_a_patch_against_the_base_is_the_whole_diff_and_still_costs_no_file() {
    let sandbox = changed();
    sandbox.write("new.txt", "new\n");
    sandbox.git(&["mv", "b.txt", "c.txt"]);
    let id = countered(&sandbox, ON_BASE, &[]);
    broker(&sandbox).accept_counter_patch(&id).unwrap();
    let history = broker(&sandbox).history(&id).unwrap();
    let diff = history.proposal().unwrap().diff.as_ref().unwrap();
    assert_eq!(diff.files.len(), 1);
    let taken = accept(&sandbox, &["--json"]).exits(0).json();
    assert_eq!(
        [&taken["written"], &taken["deleted"]],
        [&json!(["a.txt"]), &json!([])]
    );
}

#[test]
fn the_round_after_a_patch_is_shown_the_files_that_were_kept() {
    let sandbox = changed();
    sandbox.write("new.txt", "precious\n");
    let id = countered(&sandbox, ON_BASE, &[]);
    accept(&sandbox, &[]).exits(0);
    let peer = fake_peer(&sandbox, "second", json!({"text": yes()}));
    review(&sandbox, &["--revise", &id, "--by", "second"], 0);
    assert!(peer.calls()[0].to_string().contains("precious"));
    sandbox.git(&["add", "-A"]);
    sandbox.gdd(&["gate"]).exits(0);
}

#[test]
fn the_advice_for_committed_work_gets_past_the_hook_with_one_review() {
    // Only on Linux does the hook learn of `--amend`.
    let counts: &[usize] = if cfg!(target_os = "linux") {
        &[1, 2]
    } else {
        &[2]
    };
    for &commits in counts {
        let sandbox = changed();
        sandbox.git(&["checkout", "-qb", "topic"]);
        if commits == 2 {
            sandbox.git(&["commit", "-q", "--allow-empty", "-m", "Begin"]);
        }
        sandbox.commit("Spell two");
        sandbox.gdd(&["init", "--hook", "--yes"]).exits(0);
        sandbox.write(".git/info/exclude", "*\n");
        let id = countered(&sandbox, ON_PROPOSAL, &["HEAD"]);
        let (said, commit): (_, &[&str]) = match commits {
            1 => ("`git commit -a --amend`", &["--amend"]),
            _ => ("then commit them", &[]),
        };
        let taken = accept(&sandbox, &["--json"]).exits(0).says(said).json();
        let peer = fake_peer(&sandbox, "second", json!({"text": yes()}));
        let status = sandbox.gdd(&["status", "--json"]).json();
        assert_eq!(status["needs_you"][0]["next"], taken["next"]);
        let next: Vec<&str> = taken["next"].as_str().unwrap().split(' ').collect();
        assert_eq!(
            review(&sandbox, &[&next[2..], &["--by", "second"]].concat(), 0),
            id
        );
        sandbox.git(&[&["commit", "-qam", "Shout"], commit].concat());
        assert_eq!(peer.calls().len(), 1);
        if commits == 2 {
            review(&sandbox, &["HEAD~2..HEAD", "--by", "second"], 0);
        }
        sandbox.gdd(&["gate", "--range", "main..HEAD"]).exits(0);
    }
}

#[test]
fn line_ends_that_changed_after_the_review_are_followed() {
    for (then, now) in [("\n", "\r\n"), ("\r\n", "\n")] {
        for text in ["x\ny", "two\nmore"] {
            let sandbox = changed();
            sandbox.write("a.txt", PROPOSED.replace('\n', then));
            suggested(&sandbox, json!([suggestion("a.txt", 2, text)]));
            sandbox.write("a.txt", format!("0\n{PROPOSED}end").replace('\n', now));
            accept(&sandbox, &[]).exits(0);
            let wanted = format!("0\n{}end", BASE.replace('2', text));
            assert_eq!(sandbox.read("a.txt"), wanted.replace('\n', now));
        }
    }
}
