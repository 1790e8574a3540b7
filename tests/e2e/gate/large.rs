//! Files that are too large for a review to hold, and are pinned by hash.

use std::fs;

use gdd_review_broker::Pin;
use gdd_review_broker::diff::{Blob, MAX_BYTES, Mode};
use gdd_review_broker::gate::Step;
use serde_json::json;

use super::*;

const LARGE: usize = MAX_BYTES + 1;

/// Writes `start` and then zeros, to this length.
fn fill(repo: &Gated, path: &str, start: &str, length: usize) {
    repo.write(path, start);
    let file = fs::File::options().write(true).open(repo.root().join(path));
    file.unwrap().set_len(length as u64).unwrap();
}

fn commit_by_the_hint(repo: &Gated) -> String {
    let id = repo.follow_hint(&repo.try_git("commit -m x").exits(1));
    repo.try_git("commit -m x").exits(0);
    id
}

#[test]
fn a_large_file_is_added_changed_renamed_and_deleted_with_a_persons_approval() {
    let repo = Gated::new();
    let range = format!("{}..HEAD", repo.head());
    fill(&repo, "video", "one", LARGE);
    let id = repo.approve(&[]);
    fill(&repo, "video", "two", LARGE);
    repo.git(&["add", "video"]);
    assert_eq!(repo.lacks(&[]), "video changed");
    fill(&repo, "video", "one", LARGE);
    repo.git(&["add", "video"]);
    repo.try_git("commit -m x").exits(0);
    let object = repo.git(&["rev-parse", "HEAD:video"]);
    let listed = format!(
        "video (new, too large to show, pinned by hash)\n  after: {LARGE} bytes, git:{object}"
    );
    repo.shows(&id, &listed);

    fill(&repo, "video", "two", LARGE);
    repo.git(&["add", "video"]);
    commit_by_the_hint(&repo);
    repo.git(&["mv", "video", "film"]);
    let id = commit_by_the_hint(&repo);
    repo.shows(&id, "renamed from video");
    assert_eq!(repo.lacks(&["--range", &range]), "");
    repo.git(&["rm", "-q", "film"]);
    commit_by_the_hint(&repo);
    assert!(fs::metadata(repo.root().join(DATABASE)).unwrap().len() < 1 << 20);
}

#[test]
fn renaming_a_large_file_that_nothing_covers_does_not_get_it_through() {
    let repo = Gated::new();
    let range = format!("{}..HEAD", repo.head());
    fill(&repo, "video", "one", LARGE);
    repo.force("Add");
    repo.git(&["mv", "video", "film"]);
    commit_by_the_hint(&repo);
    assert_eq!(repo.lacks(&["--range", &range]), "film other_base");
}

#[test]
fn a_model_approves_only_the_files_that_fit() {
    let repo = Gated::new();
    let yes = json!({"verdict": "approved", "summary": "Fine.", "findings": []});
    let _peer = crate::fake_peer(&repo, "codex", json!({"text": yes}));
    // Neither is past the limit alone.
    repo.stage("dump.sql", &"x".repeat(MAX_BYTES));
    repo.stage("a.txt", "new\n");
    repo.gdd(&["review", "--staged", "--by", "codex"]).exits(0);
    assert_eq!(repo.lacks(&[]), "dump.sql skipped");
    commit_by_the_hint(&repo);
}

#[test]
fn no_small_file_passes_for_a_large_one() {
    let repo = Gated::new();
    fill(&repo, "video", "one", LARGE);
    repo.git(&["add", "video"]);
    let object = repo.git(&["rev-parse", ":video"]);
    let id = repo.propose(&["--staged"]);
    let diff = repo.gdd(&["reviews", "show", &id, "--json"]).json()["diff"].take();
    let diff = diff.as_str().unwrap();
    repo.gdd(&["reviews", "withdraw", &id]).exits(0);
    for imitation in [
        "",
        &object,
        &format!("git:{object}"),
        diff,
        diff.lines().last().unwrap(),
    ] {
        repo.stage("video", imitation);
        repo.approve(&["--staged"]);
    }
    repo.git(&[
        "update-index",
        "--cacheinfo",
        &format!("100644,{object},video"),
    ]);
    assert_eq!(repo.lacks(&[]), "video withdrawn");
}

#[test]
fn apply_never_writes_a_file_that_is_pinned_by_hash() {
    for length in [LARGE, MAX_BYTES] {
        let repo = Gated::new();
        fill(&repo, "video", "one", length);
        repo.write("a.txt", "new\n");
        let id = repo.approve(&[]);
        let apply = || repo.gdd(&["reviews", "apply", &id]);
        repo.write("a.txt", "a\n");
        fs::remove_file(repo.root().join("video")).unwrap();
        apply().exits(2).says("video is too large");
        assert_eq!(repo.git(&["status", "--short"]), "");
        fill(&repo, "video", "two", length);
        apply().exits(2).says("video is too large");

        fill(&repo, "video", "one", length);
        apply().exits(0);
        assert_eq!(repo.read("a.txt"), "new\n");
        assert_eq!(repo.read("video").len(), length);
    }
}

#[test]
fn an_override_in_the_released_form_still_lets_a_large_file_through() {
    let repo = Gated::with(json!({"review": {"allow_override": true}}));
    repo.stage("a.txt", "new\n");
    repo.approve(&[]);
    fill(&repo, "video", "one", LARGE);
    repo.git(&["add", "video"]);
    let mut pin = Pin::of(&Blob::new(Mode::File, ""));
    pin.sha256 = format!("git:{}", repo.git(&["rev-parse", ":video"]));
    let steps = [Step::new("video", None, Some(pin))];
    let person = Actor::new("me", Origin::Terminal);
    repo.broker()
        .record_override(&steps, &person, "Large.")
        .unwrap();
    assert_eq!(repo.gate(&[])["overridden"], json!(["video"]));
}
