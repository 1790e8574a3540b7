//! Records name contents, so they outlast what git does to commits.

use super::*;

#[test]
fn a_fresh_clone_opens_for_what_was_attested_and_for_nothing_else() {
    let repo = Gated::in_team(json!({}));
    repo.write("new.txt", "a secret line\n");
    repo.git(&["rm", "-q", "b.txt"]);
    let id = repo.approved_line(5, "mine");
    assert_eq!(
        repo.ci_lacks(),
        "a.txt unreviewed, b.txt unreviewed, new.txt unreviewed"
    );
    assert_eq!(repo.attest_counts(), json!([3, 0, 0]));
    let signed = repo.attest();
    assert_eq!(
        (&signed["approvals"], &signed["pushed"]),
        (&json!(0), &json!(true))
    );

    let ci = repo.ci();
    let decision = ci.gate(&REQUEST);
    assert_eq!(
        (&decision["open"], &decision["review_ids"]),
        (&json!(true), &json!([id]))
    );
    assert_eq!(decision["warnings"], json!([]));
    assert!(!ci.root().join(".planning").exists());
    let records = ci.git(&["grep", "-h", "", signed["ref"].as_str().unwrap()]);
    assert!(
        records.contains(r#""reviewer":"me","origin":"page""#),
        "{records}"
    );
    assert!(!records.contains("secret") && !records.contains("Read it"));

    repo.git(&["commit", "-qn", "--amend", "-m", "Other words"]);
    assert_eq!(repo.ci_lacks(), "");
    repo.set_line("a.txt", 20, "slipped in");
    repo.force("Slip");
    assert_eq!(repo.attest()["uncovered"][0]["path"], "a.txt");
    assert_eq!(repo.ci_lacks(), "a.txt changed");
}

#[test]
fn a_rebase_or_a_squash_after_signing_needs_no_old_contents() {
    for steps in [
        "rebase",
        "squash",
        "squash rebase",
        "rename rebase",
        "merge",
    ] {
        let repo = Gated::in_team(json!({}));
        repo.approved_line(5, "first");
        repo.approved_line(5, "second");
        repo.approved_line(12, "third");
        repo.attest();
        for step in steps.split(' ') {
            match step {
                "squash" => {
                    repo.git(&["reset", "-q", "--soft", "main"]);
                    repo.force("All");
                }
                "rename" => repo.upstream(|repo| drop(repo.git(&["mv", "a.txt", "z.txt"]))),
                _ => {
                    let path = if steps.contains("rename") {
                        "z.txt"
                    } else {
                        "a.txt"
                    };
                    repo.upstream(|repo| repo.set_line(path, 30, "theirs"));
                    repo.git(&["-c", "core.hooksPath=none", step, "-q", "main"]);
                }
            }
        }
        assert_eq!(repo.ci_lacks(), "", "{steps}");
        let path = if steps.contains("rename") {
            "z.txt"
        } else {
            "a.txt"
        };
        repo.set_line(path, 20, "slipped in");
        repo.git(&["commit", "-qna", "--amend", "--no-edit"]);
        assert_ne!(repo.ci_lacks(), "", "{steps}");
    }
}

#[test]
fn two_signers_records_join_in_a_squash_and_in_a_rebase() {
    for squashes in [true, false] {
        let repo = Gated::in_team(json!({}));
        repo.approved_line(5, "first");
        repo.attest();
        repo.push();
        let other = repo.teammate("second");
        other.set_line("a.txt", 12, "second");
        other.force("Second");
        other.approved_line(18, "third");
        other.approve(&["HEAD~2..HEAD"]);
        other.attest();
        other.git(&["push", "-q", "origin", "topic"]);
        repo.git(&["pull", "-q", "origin", "topic"]);
        if squashes {
            repo.git(&["reset", "-q", "--soft", "main"]);
            repo.force("All");
        } else {
            assert_eq!(repo.ci_lacks(), "");
            repo.git(&["reset", "-q", "--soft", "HEAD~2"]);
            repo.force("Theirs");
            repo.upstream_line(30, "upstream");
            repo.rebase();
        }
        assert_eq!(repo.ci_lacks(), "", "{squashes}");
    }
}

#[test]
fn a_rename_is_carried_and_keeps_what_the_base_has_gained() {
    let repo = Gated::in_team(json!({}));
    repo.set_line("a.txt", 5, "mine");
    repo.git(&["mv", "a.txt", "z.txt"]);
    repo.force("Move");
    repo.approve(&["HEAD"]);
    repo.attest();
    let approved = repo.read("z.txt");
    repo.upstream_line(30, "theirs");
    repo.rebase();
    assert_eq!(repo.ci_lacks(), "");
    repo.write("z.txt", approved);
    repo.git(&["commit", "-qna", "--amend", "--no-edit"]);
    assert!(repo.ci_lacks().contains("z.txt"));
}

#[test]
fn a_conflict_is_covered_once_its_resolution_is_approved_and_attested() {
    let repo = Gated::in_team(json!({}));
    repo.approved_line(5, "mine");
    repo.attest();
    repo.upstream_line(5, "theirs");
    repo.try_git("rebase main").exits(1);
    repo.git(&["checkout", "-q", "main", "--", "a.txt"]);
    repo.set_line("a.txt", 5, "both");
    repo.git(&["add", "-A"]);
    repo.try_git("-c core.editor=: -c core.hooksPath=none rebase --continue")
        .exits(0);
    repo.attest();
    assert_ne!(repo.ci_lacks(), "");
    repo.approve(&["main..HEAD"]);
    repo.attest();
    assert_eq!(repo.ci_lacks(), "");
}

#[test]
fn a_merge_of_what_anyone_could_push_is_not_taken_for_landed() {
    let repo = Gated::in_team(json!({}));
    repo.git(&["checkout", "-qb", "side"]);
    repo.write("b.txt", "unreviewed\n");
    repo.force("Side");
    repo.git(&["checkout", "-q", "topic"]);
    repo.approved_line(5, "mine");
    repo.git(&["-c", "core.hooksPath=none", "merge", "-q", "side"]);
    repo.git(&["push", "-q", "origin", "side"]);
    repo.git(&["branch", "-q", "-u", "origin/side"]);
    repo.attest();
    let ci = repo.ci();
    ci.git(&["checkout", "-q", "side"]);
    assert_eq!(ci.lacks(&REQUEST), "b.txt unreviewed");
}

#[test]
fn a_clone_that_lacks_refs_or_history_is_told_what_to_fetch() {
    let repo = Gated::in_team(json!({}));
    repo.approved_line(5, "first");
    repo.approved_line(6, "second");
    repo.attest();
    repo.push();
    let ci = repo.machine("nobody", &["--depth=1"]);
    let run = |command: &str| {
        ci.try_git(&command.trim_start_matches("git ").replace('\'', ""))
            .exits(0);
    };
    let refused = ci.gdd(&[&["gate"], &REQUEST[..]].concat()).exits(2).stderr;
    run(refused.rsplit('`').nth(1).unwrap());
    run(ci.gate(&REQUEST)["next"].as_str().unwrap());
    assert_eq!(ci.lacks(&REQUEST), "");
}

#[test]
fn a_merge_that_drops_a_change_needs_that_attested_too() {
    let repo = Gated::in_team(json!({}));
    repo.git(&["checkout", "-qb", "fix"]);
    repo.write("b.txt", "fixed\n");
    repo.force("Fix");
    repo.approve(&["HEAD"]);
    repo.git(&["checkout", "-q", "topic"]);
    repo.approved_line(5, "mine");
    repo.git(&["-c", "core.hooksPath=none", "merge", "-qs", "ours", "fix"]);
    repo.attest();
    assert_eq!(repo.ci_lacks(), "b.txt dropped_by_merge");
    repo.approve(&["HEAD"]);
    repo.attest();
    assert_eq!(repo.ci_lacks(), "");
}
