//! Bytes that no reviewer reads: those that a rename carries along, and those under gdd's own names.

use gdd_review_broker::Decision;
use serde_json::json;

use super::Gated;

const TEXT: &str = "one\ntwo\nthree\nfour\nfive\n";

/// Approves a diff that moves or copies a file, and shows none of its lines.
fn approve_move(repo: &Gated, verb: &str, from: &str, to: &str) {
    let diff = format!(
        "diff --git a/{from} b/{to}\nsimilarity index 100%\n{verb} from {from}\n{verb} to {to}\n"
    );
    repo.write("../move.diff", diff);
    repo.approve(&["--diff", "../move.diff"]);
}

#[test]
fn renaming_a_rejected_file_does_not_get_it_through() {
    let repo = Gated::with(json!({"execution_mode": "optimistic"}));
    let range = format!("{}..HEAD", repo.head());
    repo.write("draft.txt", TEXT);
    repo.force("Draft");
    let draft = repo.propose(&["HEAD"]);
    repo.judge(&draft, Decision::ChangesRequested);
    repo.git(&["mv", "draft.txt", "final.txt"]);
    repo.force("Rename");
    repo.approve(&["HEAD"]);
    assert_eq!(repo.lacks(&["--range", &range]), "final.txt other_base");

    repo.judge(&draft, Decision::Approved);
    assert_eq!(repo.lacks(&["--range", &range]), "");
}

#[test]
fn a_rename_or_copy_of_an_untracked_file_covers_nothing() {
    for (verb, repo) in [("rename", Gated::new()), ("copy", Gated::empty())] {
        repo.write("draft.txt", TEXT);
        approve_move(&repo, verb, "draft.txt", "final.txt");
        repo.stage("final.txt", TEXT);
        // Two renames that vouch for each other prove nothing either.
        std::fs::remove_file(repo.root().join("draft.txt")).unwrap();
        approve_move(&repo, verb, "final.txt", "draft.txt");
        assert_eq!(repo.lacks(&[]), "final.txt other_base");
        repo.follow_hint(&repo.try_git("commit -m x").exits(1));
        repo.try_git("commit -m x").exits(0);
    }
}

#[test]
fn a_copy_of_a_committed_file_is_covered_whatever_its_line_ends() {
    let repo = Gated::new();
    repo.git(&["config", "core.autocrlf", "true"]);
    let on_disk = TEXT.replace('\n', "\r\n");
    repo.write("old.txt", &on_disk);
    repo.force("Add");
    approve_move(&repo, "copy", "old.txt", "new.txt");
    repo.stage("new.txt", &on_disk);
    assert_eq!(repo.lacks(&[]), "");
}

#[test]
fn a_new_file_under_one_of_gdds_own_names_shuts_the_gate() {
    for path in [
        "src/.gdd-apply-x/main.py",
        ".design/synod/run.sh",
        ".design/gep/events.jsonl",
    ] {
        let repo = Gated::new();
        repo.write("a.txt", "new\n");
        repo.write(path, "unread\n");
        repo.git(&["add", "-f", "a.txt", path]);
        repo.approve(&["--staged"]);
        assert_eq!(repo.lacks(&[]), format!("{path} own_state"));
        let next = repo.gate(&[])["next"].take();
        repo.try_git(next.as_str().unwrap().strip_prefix("git ").unwrap())
            .exits(0);
        repo.try_git("commit -m x").exits(0);
    }
}

#[test]
fn a_log_that_git_tracks_already_may_grow() {
    let (repo, log) = (Gated::new(), ".design/skill-records.jsonl");
    repo.write(log, "{}\n");
    repo.force("Keep the log");
    repo.stage(log, "{}\n{}\n");
    assert_eq!(repo.lacks(&[]), "");
}
