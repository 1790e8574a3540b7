//! Merges that leave out a change of one side.

use super::*;

fn lines(first: &str, last: &str) -> String {
    format!("{first}\n2\n3\n4\n5\n6\n7\n8\n9\n{last}\n")
}

fn edit(first: &'static str, last: &'static str) -> impl Fn(&Gated) {
    move |repo| repo.write("a.txt", lines(first, last))
}

fn delete(repo: &Gated) {
    repo.git(&["rm", "-q", "a.txt"]);
}

fn rename(repo: &Gated) {
    repo.git(&["mv", "a.txt", "moved.txt"]);
}

fn elsewhere(repo: &Gated) {
    repo.write("b.txt", "main\n");
}

/// `main` is checked out, and every commit on it and on `side` is approved.
fn forked(on_main: impl Fn(&Gated), on_side: impl Fn(&Gated)) -> Gated {
    let repo = Gated::empty();
    let commit = |message| {
        repo.force(message);
        repo.approve(&["HEAD"]);
    };
    repo.write("a.txt", lines("1", "10"));
    repo.write("old/c.txt", "c\n");
    commit("Base");
    repo.git(&["tag", "base"]);
    repo.git(&["checkout", "-qb", "side"]);
    on_side(&repo);
    commit("Side");
    repo.git(&["checkout", "-q", "main"]);
    on_main(&repo);
    commit("Main");
    repo
}

/// Runs git commands, separated by `; `, which may stop at a conflict or at the gate.
fn run_all(repo: &Gated, commands: &str) {
    for command in commands.split("; ") {
        repo.try_git(command);
    }
}

/// Requires that the gate is shut for `lacks`, and opens after a review that `shows` a text.
#[track_caller]
fn needs_review(repo: &Gated, commands: &str, lacks: &str, shows: &str) {
    run_all(repo, commands);
    assert_eq!(repo.lacks(&[]), lacks, "{commands}");
    let id = repo.follow_hint(&repo.try_git("commit --no-edit --allow-empty").exits(1));
    repo.shows(&id, shows);
    repo.try_git("commit --no-edit --allow-empty").exits(0);
    if commands.starts_with("merge") {
        for range in ["HEAD", "base..HEAD"] {
            assert_eq!(repo.lacks(&["--range", range]), "", "{commands}");
        }
    }
}

const DROPPED: &str = "a.txt dropped_by_merge";

#[test]
fn a_conflict_resolved_with_ours_needs_a_review_that_shows_their_fix() {
    for commands in [
        "merge side; checkout --ours a.txt; add a.txt",
        "merge --no-edit -X ours side",
        "merge --no-edit -s ours side",
        "cherry-pick side; checkout --ours a.txt; add a.txt",
    ] {
        let repo = forked(edit("mine", "10"), edit("fix", "10"));
        needs_review(&repo, commands, DROPPED, "-fix");
    }
}

#[test]
fn a_conflict_resolved_with_theirs_needs_a_review_that_shows_our_work() {
    let repo = forked(edit("mine", "10"), edit("fix", "10"));
    let commands = "merge side; checkout --theirs a.txt; add a.txt";
    needs_review(&repo, commands, "a.txt conflict", "-mine");
}

#[test]
fn a_hunk_that_is_dropped_beside_one_that_is_taken_is_shown_with_it() {
    for shows in ["-fix", "+taken"] {
        let repo = forked(edit("mine", "10"), edit("fix", "taken"));
        needs_review(&repo, "merge --no-edit -X ours side", DROPPED, shows);
    }
}

#[test]
fn each_way_out_of_a_delete_and_modify_conflict_needs_a_review() {
    let (keep, remove) = ("merge side; add a.txt", "merge side; rm a.txt");
    needs_review(&forked(delete, edit("fix", "10")), remove, DROPPED, "-fix");
    needs_review(
        &forked(delete, edit("fix", "10")),
        keep,
        DROPPED,
        "has deleted this file",
    );
    needs_review(
        &forked(edit("mine", "10"), delete),
        keep,
        DROPPED,
        "has deleted this file",
    );
    let repo = forked(edit("mine", "10"), delete);
    needs_review(&repo, remove, "a.txt conflict", "-mine");
}

#[test]
fn dropping_needs_a_review_whatever_kind_of_change_it_is() {
    let ours = "merge --no-edit -s ours side";
    needs_review(&forked(elsewhere, edit("fix", "10")), ours, DROPPED, "-fix");
    needs_review(&forked(elsewhere, delete), ours, DROPPED, "has deleted");
    needs_review(
        &forked(elsewhere, rename),
        ours,
        "moved.txt dropped_by_merge",
        "moved.txt",
    );
    needs_review(
        &forked(rename, edit("fix", "10")),
        ours,
        "moved.txt dropped_by_merge",
        "-fix",
    );
    let add = |text: &'static str| move |repo: &Gated| repo.write("new", text);
    let lacks = "new dropped_by_merge";
    needs_review(&forked(elsewhere, add("fix\n")), ours, lacks, "-fix");
    needs_review(&forked(add("mine\n"), add("fix\n")), ours, lacks, "-fix");
    needs_review(
        &forked(add("\0mine"), add("\0fix")),
        ours,
        lacks,
        "new (binary)",
    );
    let make_runnable = |repo: &Gated| {
        repo.git(&["config", "core.fileMode", "false"]);
        repo.git(&["update-index", "--chmod=+x", "a.txt"]);
    };
    needs_review(
        &forked(elsewhere, make_runnable),
        ours,
        DROPPED,
        "mode 100755 to 100644",
    );
}

#[test]
fn clean_merges_drop_nothing() {
    let passes = |repo: Gated| {
        repo.try_git("merge --no-edit side").exits(0);
        assert_eq!(repo.lacks(&["--range", "base..HEAD"]), "");
    };
    let and_elsewhere = |change: fn(&Gated)| {
        move |repo: &Gated| {
            change(repo);
            elsewhere(repo);
        }
    };
    passes(forked(edit("same", "mine"), edit("same", "10")));
    passes(forked(
        and_elsewhere(|repo| edit("same", "10")(repo)),
        edit("same", "10"),
    ));
    passes(forked(and_elsewhere(delete), delete));
    passes(forked(and_elsewhere(rename), rename));
    passes(forked(elsewhere, rename));
    passes(forked(rename, edit("fix", "10")));

    // Git moves a new file along with its folder, so only the file that it makes needs a review.
    let rename_folder = |repo: &Gated| drop(repo.git(&["mv", "old", "new"]));
    let repo = forked(rename_folder, |repo| repo.write("old/d.txt", "d\n"));
    repo.try_git("-c merge.directoryRenames=true merge --no-edit side")
        .exits(1);
    assert_eq!(repo.lacks(&[]), "new/d.txt unreviewed");
}

const UNGATED: &str = "-c core.hooksPath=none merge --no-edit -X ours side";

#[test]
fn a_range_names_the_merge_to_review() {
    let repo = forked(edit("mine", "10"), edit("fix", "10"));
    repo.try_git(UNGATED).exits(0);
    let merge = repo.head();
    assert_eq!(repo.gate(&["--range", "HEAD"])["next"], "gdd review HEAD");
    repo.write("b.txt", "later\n");
    repo.force("Later");

    let gate = || repo.gdd(&["gate", "--range", "base..HEAD"]);
    let both = format!("b.txt unreviewed, {DROPPED}");
    assert_eq!(repo.lacks(&["--range", "base..HEAD"]), both);
    repo.follow_hint(&gate().exits(1));
    let decision = repo.gate(&["--range", "base..HEAD"]);
    assert_eq!(decision["uncovered"][0]["merge"], merge);
    assert_eq!(decision["commits"][1]["reason"], "dropped_by_merge");
    let id = repo.follow_hint(&gate().exits(1));
    repo.shows(&id, "-fix");
    gate().exits(0);
}

#[test]
fn a_drop_counts_on_a_merged_branch_too_until_the_fix_is_restored() {
    let repo = forked(edit("mine", "10"), edit("fix", "10"));
    repo.try_git(UNGATED).exits(0);
    repo.git(&["checkout", "-qb", "trunk", "base"]);
    repo.try_git("merge --no-edit --no-ff main").exits(0);
    assert_eq!(repo.lacks(&["--range", "base..HEAD"]), DROPPED);
    for (change, lacks) in [(edit("mine", "more"), DROPPED), (edit("fix", "more"), "")] {
        change(&repo);
        repo.force("Later");
        repo.approve(&["HEAD"]);
        assert_eq!(repo.lacks(&["--range", "base..HEAD"]), lacks);
    }
}

#[test]
fn amending_a_merge_does_not_drop_a_side_unseen() {
    let repo = forked(elsewhere, edit("fix", "10"));
    repo.try_git("merge --no-edit side").exits(0);
    repo.git(&["checkout", "HEAD~", "--", "a.txt"]);
    assert_eq!(repo.lacks(&["--amend"]), "a.txt other_base");
    repo.follow_hint(&repo.gdd(&["gate", "--amend"]));
    repo.try_git("commit --amend --no-edit").exits(0);
    assert_eq!(repo.lacks(&["--range", "HEAD"]), "");
}

#[test]
fn a_range_does_not_take_their_approval_for_dropping_our_work() {
    for (repo, commands) in [
        (
            forked(edit("mine", "10"), edit("fix", "10")),
            "merge side; checkout --theirs a.txt",
        ),
        (forked(edit("mine", "10"), delete), "merge side; rm a.txt"),
    ] {
        run_all(&repo, commands);
        repo.force("Merge");
        assert_eq!(repo.lacks(&["--range", "base..HEAD"]), DROPPED);
        let id = repo.follow_hint(&repo.gdd(&["gate", "--range", "base..HEAD"]));
        repo.shows(&id, "-mine");
        assert_eq!(repo.lacks(&["--range", "base..HEAD"]), "");
    }
}

#[test]
fn a_merge_whose_base_a_shallow_clone_lacks_passes_with_a_warning() {
    let repo = forked(elsewhere, edit("fix", "10"));
    repo.try_git("merge --no-edit side").exits(0);
    assert_eq!(repo.lacks(&["--range", "base"]), "");
    repo.write(
        ".git/shallow",
        repo.git(&["rev-parse", "HEAD^1", "HEAD^2"]) + "\n",
    );
    let gate = repo.gdd(&["gate", "--range", "HEAD"]);
    gate.exits(0).says("git fetch --unshallow");
}
