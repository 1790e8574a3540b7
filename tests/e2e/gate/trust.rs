//! Whose approval counts, and which database.

use gdd_review_broker::{Diff, Identity, Submission};
use serde_json::json;

use super::*;

fn with_staged_change() -> Gated {
    let repo = Gated::new();
    repo.stage("a.txt", "new\n");
    repo
}

#[test]
fn an_agent_cannot_approve_itself() {
    let repo = with_staged_change();
    let id = repo.propose(&[]);
    let warning = "does not open the commit gate";
    let reviews = |verb| repo.gdd(&["reviews", verb, &id]).exits(0);
    reviews("approve").says(warning);
    reviews("wait").says(warning);
    repo.write(CONFIG, r#"{"trust_script_verdicts": true}"#);
    assert_eq!(repo.lacks(&[]), "a.txt script_approval");
    repo.user_config(&json!({"trust_script_verdicts": true}));
    assert_eq!(repo.lacks(&[]), "");
    assert!(!reviews("wait").stderr.contains(warning));
}

#[test]
fn an_approval_covers_nothing_once_overruled_or_withdrawn_nor_an_earlier_round() {
    let repo = with_staged_change();
    let id = repo.approve(&[]);
    repo.judge(&id, Decision::ChangesRequested);
    assert_eq!(repo.lacks(&[]), "a.txt rejected");
    let shut = repo.gdd(&["gate"]).says(&format!("--revise {id:.8}"));

    repo.stage("a.txt", "better\n");
    repo.follow_hint(&shut);
    assert_eq!(repo.lacks(&[]), "");
    repo.stage("a.txt", "new\n");
    assert_eq!(repo.lacks(&[]), "a.txt changed");
    repo.stage("a.txt", "better\n");
    repo.gdd(&["reviews", "withdraw", &id]).exits(0);
    assert_eq!(repo.lacks(&[]), "a.txt withdrawn");
}

#[test]
fn a_file_that_the_reviewer_skipped_is_covered_only_if_excluded() {
    for (settings, lacking, only) in [
        (
            json!({}),
            "b.txt skipped, big.txt skipped",
            " --only b.txt --only big.txt",
        ),
        (
            json!({"review": {"exclude": ["b*"]}}),
            "Cargo.lock skipped",
            " --only Cargo.lock",
        ),
    ] {
        let repo = Gated::with(settings);
        repo.stage("a.txt", "new\n");
        repo.stage("Cargo.lock", "locked\n");
        repo.git(&["mv", "b.txt", "big.txt"]);
        let mut judgement = Judgement::new(Decision::Approved);
        let skipped = ["Cargo.lock", "big.txt"].map(|path| json!({"path": path, "reason": "long"}));
        judgement.skipped = serde_json::from_value(json!(skipped)).unwrap();
        let model = Actor::new("model", Origin::Peer);
        repo.broker()
            .judge(&repo.propose(&[]), &model, judgement)
            .unwrap();

        repo.write(CONFIG, r#"{"review": {"exclude": ["*"]}}"#);
        assert_eq!(repo.lacks(&[]), lacking);
        let next = repo.gate(&[])["next"].take();
        assert_eq!(next, format!("gdd review --staged{only} --by human"));
    }
}

#[test]
fn an_unchecked_diff_covers_nothing() {
    let repo = with_staged_change();
    repo.git(&["rm", "-q", "b.txt"]);
    let mut submission = Submission::new("Trust me", Identity::new("coder", "proposer", "1"));
    submission.diff = Some(Diff::Unchecked(
        (repo.git(&["diff", "--cached"]) + "\n").into(),
    ));
    let id = repo.broker().submit(submission).unwrap().review.id;
    repo.judge(&id, Decision::Approved);
    assert_eq!(repo.lacks(&[]), "a.txt unchecked, b.txt unchecked");
}

#[test]
fn a_shared_database_keeps_each_repository_to_its_own_approvals() {
    let mut repo = with_staged_change();
    repo.git(&["clone", "-q", ".", "../other"]);
    repo.write("../other/a.txt", "new\n");
    repo.git(&["-C", "../other", "add", "a.txt"]);
    repo.approve(&[]);
    let database = repo.root().join(DATABASE);
    repo.set("BROKER_DB_PATH", database);
    assert_eq!(repo.lacks(&[]), "");
    assert_eq!(repo.lacks(&["-C", "../other"]), "a.txt other_repository");

    repo.set("BROKER_DB_PATH", "missing.db");
    repo.try_git("commit -m x")
        .exits(1)
        .says("no database at missing.db");
}

#[test]
fn a_database_that_git_tracks_opens_nothing() {
    for database in [DATABASE, "reviews.db"] {
        let mut repo = with_staged_change();
        repo.approve(&[]);
        std::fs::rename(repo.root().join(DATABASE), repo.root().join(database)).unwrap();
        repo.set("BROKER_DB_PATH", database);
        repo.git(&["add", "-f", database]);
        repo.try_git("commit -m x").exits(1).says("git tracks");
        repo.git(&["commit", "-qnm", "Track it", database]);
        repo.git(&["rm", "-qf", "--cached", database]);
        repo.try_git("commit -m x").exits(1).says("git tracks");

        repo.git(&["reset", "-q", "a.txt"]);
        repo.try_git("commit -m untrack").exits(0);
        repo.try_git("commit -am x").exits(0);
    }
}

#[test]
fn a_newer_or_damaged_database_shuts_the_gate_and_is_left_alone() {
    let repo = with_staged_change();
    repo.approve(&[]);
    let database = rusqlite::Connection::open(repo.root().join(DATABASE)).unwrap();
    database.pragma_update(None, "user_version", 99).unwrap();
    drop(database);
    repo.gdd(&["gate"]).exits(2).says("upgrade gdd");

    let junk = "not a database\n".repeat(100);
    repo.write(DATABASE, &junk);
    repo.try_git("commit -m x").exits(1).says("restore it");
    assert_eq!(repo.read(DATABASE), junk);
}

#[test]
fn a_writer_does_not_hold_the_gate_up() {
    let repo = with_staged_change();
    repo.approve(&[]);
    let writer = rusqlite::Connection::open(repo.root().join(DATABASE)).unwrap();
    writer
        .execute_batch("BEGIN IMMEDIATE; DELETE FROM steps")
        .unwrap();
    assert_eq!(repo.lacks(&[]), "");
}
