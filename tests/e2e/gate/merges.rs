//! Merges, cherry-picks and reverts.

use super::*;

fn lines(first: &str, last: &str) -> String {
    format!("{first}\n2\n3\n4\n5\n6\n7\n{last}\n")
}

/// `side` changes the end of `a.txt`, and `b.txt`; `main`, checked out, makes `a.txt` this.
fn forked(on_main: &str) -> Gated {
    let repo = Gated::new();
    repo.write("a.txt", lines("1", "8"));
    repo.force("Base");
    repo.git(&["checkout", "-qb", "side"]);
    repo.write("a.txt", lines("1", "side"));
    repo.write("b.txt", "side\n");
    repo.force("Side");
    repo.git(&["checkout", "-q", "main"]);
    repo.write("a.txt", on_main);
    repo.force("Main");
    repo
}

#[test]
fn a_merge_needs_its_branch_approved_and_nothing_added() {
    let repo = forked(&lines("main", "8"));
    repo.try_git("merge --no-edit side").exits(1).says("b.txt");
    repo.approve(&["side"]);
    assert_eq!(repo.lacks(&[]), "");
    repo.stage("a.txt", &lines("evil", "side"));
    assert_eq!(repo.lacks(&[]), "a.txt changed");

    repo.git(&["reset", "-q", "--hard"]);
    repo.try_git("merge --no-edit side").exits(0);
    assert_eq!(repo.lacks(&["--range", "HEAD"]), "");
    assert_eq!(repo.lacks(&["--range", "HEAD~2..HEAD"]), "a.txt changed");
    repo.approve(&["HEAD~1"]);
    assert_eq!(repo.lacks(&["--range", "HEAD~2..HEAD"]), "");
}

#[test]
fn a_resolved_conflict_needs_a_review() {
    let repo = forked(&lines("1", "main"));
    repo.approve(&["side"]);
    repo.try_git("merge side").exits(1);
    repo.gdd(&["gate"])
        .exits(2)
        .says("a.txt has a merge conflict");
    repo.stage("a.txt", &lines("1", "side"));
    assert_eq!(repo.lacks(&[]), "a.txt conflict");
    repo.follow_hint(&repo.try_git("commit --no-edit").exits(1));
    repo.try_git("commit --no-edit").exits(0);
}

#[test]
fn what_has_landed_upstream_is_not_reviewed_again() {
    let repo = forked(&lines("main", "8"));
    repo.git(&["remote", "add", "origin", "../nowhere"]);
    repo.git(&["update-ref", "refs/remotes/origin/side", "side"]);
    repo.try_git("merge --no-edit origin/side").exits(1);
    repo.git(&["branch", "-qu", "origin/side"]);
    assert_eq!(repo.lacks(&[]), "");
    repo.git(&["branch", "--unset-upstream"]);
    repo.git(&[
        "symbolic-ref",
        "refs/remotes/origin/HEAD",
        "refs/remotes/origin/side",
    ]);
    repo.try_git("commit --no-edit").exits(0);
    assert_eq!(repo.lacks(&["--range", "HEAD"]), "");

    // Pushing a merge does not approve what it brought in.
    repo.git(&["update-ref", "refs/remotes/origin/side", "HEAD"]);
    assert_eq!(
        repo.lacks(&["--range", "HEAD"]),
        "a.txt unreviewed, b.txt unreviewed"
    );
}

#[test]
fn a_cherry_pick_carries_its_approval_and_a_revert_needs_its_own() {
    let repo = forked(&lines("main", "8"));
    repo.write("b.txt", "conflict\n");
    repo.force("Conflict");
    repo.approve(&["side"]);
    repo.try_git("cherry-pick side").exits(1);
    repo.stage("b.txt", "conflict\n");
    assert_eq!(repo.lacks(&[]), "b.txt dropped_by_merge");
    repo.follow_hint(&repo.try_git("commit --no-edit").exits(1));
    repo.try_git("commit --no-edit").exits(0);

    repo.git(&["revert", "--no-commit", "HEAD"]);
    repo.follow_hint(&repo.try_git("commit --no-edit").exits(1));
    repo.try_git("commit --no-edit").exits(0);
}
