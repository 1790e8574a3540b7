//! Rejections and conflicts that a rebase must not hide.

use serde_json::json;

use super::follow::{BRANCH, diff_of};
use super::*;

fn rename(repo: &Gated) {
    repo.git(&["mv", "a.txt", "z.txt"]);
}

fn yes() -> Judgement {
    Judgement::new(Decision::Approved)
}

fn may_model_approve(repo: &Gated, id: &str) -> bool {
    let model = Actor::new("model", Origin::Peer);
    repo.broker().judge(id, &model, yes()).is_ok()
}

fn finish_rebase(repo: &Gated) {
    repo.git(&["add", "-A"]);
    repo.try_git("-c core.editor=: rebase --continue").exits(0);
}

#[test]
fn a_persons_no_waits_for_a_person_after_a_clean_rebase() {
    for renamer in ["nobody", "we", "they"] {
        for names_review in [false, true] {
            let mut repo = Gated::on_topic();
            repo.set("CLAUDECODE", "1");
            repo.set_line("a.txt", 5, "mine");
            if renamer == "we" {
                rename(&repo);
            }
            repo.force("Mine");
            let first = repo.propose(&["HEAD"]);
            repo.judge_as_model(&first, yes());
            repo.judge(&first, Decision::ChangesRequested);
            repo.upstream_line(30, "theirs");
            if renamer == "they" {
                repo.upstream(rename);
            }
            repo.rebase();
            let id = match names_review {
                true => repo.propose(&["main..HEAD", "--revise", &first]),
                false => repo.propose(&["--branch"]),
            };
            assert!(!may_model_approve(&repo, &id), "{renamer} {names_review}");
            assert_ne!(repo.lacks(&BRANCH), "");
            repo.judge(&id, Decision::Approved);
            assert_eq!(repo.lacks(&BRANCH), "", "{renamer} {names_review}");
        }
    }
}

#[test]
fn a_fix_after_the_rebase_may_go_to_a_model() {
    let repo = Gated::on_topic();
    repo.set_line("a.txt", 5, "mine");
    repo.write("b.txt", "wrong\n");
    repo.force("Mine");
    repo.judge(&repo.propose(&["HEAD"]), Decision::ChangesRequested);
    repo.upstream_line(30, "theirs");
    repo.rebase();
    assert!(!may_model_approve(&repo, &repo.propose(&["--branch"])));
    repo.write("b.txt", "mended\n");
    repo.force("Mend");
    assert!(may_model_approve(&repo, &repo.propose(&["--branch"])));
    assert_eq!(repo.lacks(&BRANCH), "");
}

#[test]
fn a_models_approval_of_the_rebased_bytes_does_not_outweigh_a_persons_no() {
    let repo = Gated::on_topic();
    repo.set_line("a.txt", 5, "mine");
    repo.force("Mine");
    let first = repo.propose(&["HEAD"]);
    repo.upstream_line(30, "theirs");
    repo.rebase();
    repo.judge_as_model(&repo.propose(&["HEAD"]), yes());
    assert_eq!(repo.lacks(&BRANCH), "");
    repo.judge(&first, Decision::ChangesRequested);
    assert_eq!(repo.lacks(&BRANCH), "a.txt turned_down");
}

#[test]
fn a_models_no_keeps_the_rebased_change_in_its_review() {
    let repo = Gated::on_topic();
    repo.set_line("a.txt", 5, "mine");
    repo.force("Mine");
    let first = repo.propose(&["HEAD"]);
    let no = Judgement::new(Decision::ChangesRequested).because("It clashes.");
    repo.judge_as_model(&first, no);
    repo.upstream_line(30, "theirs");
    repo.rebase();
    assert_eq!(repo.propose(&["--branch"]), first);
    assert_eq!(repo.broker().review(&first).unwrap().round, 2);
}

#[test]
fn a_rename_that_drops_upstreams_fix_is_reviewed_with_that_fix() {
    for line in ["mine", "both"] {
        let repo = Gated::on_topic();
        rename(&repo);
        repo.set_line("z.txt", 5, "mine");
        repo.force("Move");
        repo.approve(&["HEAD"]);
        let approved = repo.read("z.txt");
        repo.upstream_line(5, "theirs");
        repo.upstream_line(30, "the fix");
        repo.try_git("rebase main").exits(1);
        repo.write("z.txt", approved.replace("mine", line));
        finish_rebase(&repo);
        assert_eq!(repo.lacks(&BRANCH), "a.txt conflict, z.txt conflict");
        let id = repo.follow_hint(&repo.gdd(&["gate", BRANCH[0], BRANCH[1]]));
        let diff = diff_of(&repo, &id);
        assert!(
            diff.contains("rename to z.txt") && diff.contains("-the fix"),
            "{diff}"
        );
        assert_eq!(repo.lacks(&BRANCH), "");
    }
}

#[test]
fn keeping_one_side_whole_is_called_a_conflict() {
    type Side = fn(&Gated);
    let edit: Side = |repo| repo.set_line("a.txt", 5, "mine");
    let delete: Side = |repo| drop(repo.git(&["rm", "-q", "a.txt"]));
    let other: Side = |repo| repo.set_line("a.txt", 5, "theirs");
    for (ours, theirs, resolution) in [
        (edit, other, "checkout --theirs a.txt"),
        (delete, other, "rm a.txt"),
        (edit, delete, "add a.txt"),
    ] {
        let repo = Gated::on_topic();
        ours(&repo);
        repo.force("Mine");
        repo.approve(&["HEAD"]);
        repo.upstream(theirs);
        repo.try_git("rebase main").exits(1);
        repo.try_git(resolution).exits(0);
        finish_rebase(&repo);
        assert_eq!(repo.lacks(&BRANCH), "a.txt conflict", "{resolution}");
        repo.follow_hint(&repo.gdd(&["gate", BRANCH[0], BRANCH[1]]));
        assert_eq!(repo.lacks(&BRANCH), "");
    }
}

#[test]
fn a_conflict_in_the_first_of_two_squashed_commits_is_called_one() {
    let repo = Gated::on_topic();
    repo.approved_line(5, "first");
    repo.approved_line(15, "second");
    repo.git(&["reset", "-q", "--soft", "main"]);
    repo.force("Squash");
    let squashed = repo.read("a.txt");
    repo.upstream(rename);
    repo.upstream(|repo| repo.set_line("z.txt", 5, "theirs"));
    repo.try_git("rebase main").exits(1);
    repo.write("z.txt", squashed.replace("first", "both"));
    finish_rebase(&repo);
    assert_eq!(repo.lacks(&BRANCH), "z.txt conflict");
    repo.follow_hint(&repo.gdd(&["gate", BRANCH[0], BRANCH[1]]));
    assert_eq!(repo.lacks(&BRANCH), "");
}

#[test]
fn a_cherry_pick_from_upstream_is_not_submitted_and_passes_in_a_range() {
    let repo = Gated::on_topic();
    repo.write(CONFIG, json!({"execution_mode": "optimistic"}).to_string());
    repo.set_line("a.txt", 5, "mine");
    repo.force("Mine");
    let range = ["--range", &format!("{}..HEAD", repo.head())];
    repo.upstream_line(30, "theirs");
    repo.publish_main();
    repo.try_git("cherry-pick main").exits(0);
    assert!(!repo.root().join(DATABASE).exists());
    assert_eq!(repo.lacks(&range), "");

    repo.set_line("a.txt", 20, "slipped in");
    let amended = repo.try_git("commit -a --amend --no-edit").exits(0);
    amended.says("Submitted the commit");
    assert_eq!(repo.lacks(&range), "a.txt pending");
}
