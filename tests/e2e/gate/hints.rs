//! The review that a shut gate names: the smallest that opens it.

use super::follow::BRANCH;
use super::*;

fn next(repo: &Gated, scope: &[&str]) -> String {
    repo.gate(scope)["next"].as_str().unwrap().to_owned()
}

/// Runs the hint, requires that it opens the gate, and returns the files that it reviewed.
#[track_caller]
fn reviewed_by_hint(repo: &Gated, scope: &[&str]) -> Vec<String> {
    let id = repo.follow_hint(&repo.gdd(&[&["gate"], scope].concat()).exits(1));
    assert_eq!(repo.lacks(scope), "");
    repo.paths_in(&id)
}

#[test]
fn it_names_only_the_files_that_lack_an_approval_and_works_in_any_folder() {
    let repo = Gated::new();
    repo.stage("a.txt", "approved\n");
    repo.approve(&[]);
    repo.stage("src/new.txt", "new\n");
    repo.write("-odd", "new\n");
    repo.git(&["add", "-A"]);
    let hint = "gdd review --staged --only -odd --only src/new.txt";
    assert_eq!(next(&repo, &[]), hint);
    let mut words: Vec<&str> = hint.split(' ').skip(1).collect();
    words.extend(["--wait", "0", "--json"]);
    let mut command = repo.command(&words);
    let report = repo.run(command.current_dir(repo.root().join("src")), b"");
    let id = report.exits(3).json()["review_id"].take();
    assert_eq!(repo.paths_in(id.as_str().unwrap()), ["-odd", "src/new.txt"]);
    repo.judge(id.as_str().unwrap(), Decision::Approved);
    assert_eq!(repo.lacks(&[]), "");
}

#[test]
fn it_leaves_out_what_the_commit_would_not_take() {
    let repo = Gated::new();
    repo.write("a.txt", "new\n");
    repo.write("scratch.txt", "notes\n");
    let id = repo.follow_hint(&repo.try_git("commit -am x").exits(1));
    assert_eq!(repo.paths_in(&id), ["a.txt"]);
    repo.try_git("commit -am x").exits(0);
}

#[test]
fn it_is_not_narrowed_to_files_that_no_model_is_shown() {
    let repo = Gated::new();
    repo.stage("a.txt", "approved\n");
    repo.approve(&[]);
    repo.stage("Cargo.lock", "locked\n");
    assert_eq!(next(&repo, &[]), "gdd review --staged");
}

#[test]
fn in_a_range_it_names_only_the_commits_that_lack_one() {
    let repo = Gated::on_topic();
    let unreviewed = |number| {
        repo.set_line("a.txt", number, "unreviewed");
        repo.force("Unreviewed");
        repo.head()
    };
    repo.approved_line(5, "first");
    let commit = unreviewed(10);
    repo.approved_line(15, "third");
    assert_eq!(next(&repo, &BRANCH), format!("gdd review {commit:.12}"));
    assert_eq!(reviewed_by_hint(&repo, &BRANCH), ["a.txt"]);

    let start = repo.head();
    unreviewed(20);
    repo.write("b.txt", "approved\n");
    repo.force("Other file");
    repo.approve(&["HEAD"]);
    let end = unreviewed(25);
    let hint = format!("gdd review {start:.12}..{end:.12} --only a.txt");
    assert_eq!(next(&repo, &BRANCH), hint);
    assert_eq!(reviewed_by_hint(&repo, &BRANCH), ["a.txt"]);
}

#[test]
fn in_a_range_it_opens_the_gate_however_the_commits_interleave() {
    let repo = Gated::on_topic();
    let commit = |path: &str, text: &str| {
        repo.write(path, text);
        repo.force("Step");
    };
    commit("b.txt", "unreviewed\n");
    repo.approved_line(5, "approved");
    commit("c.txt", "kept\n");
    commit("c.txt", "undone\n");
    repo.set_line("a.txt", 10, "unreviewed");
    repo.force("Step");
    commit("c.txt", "kept\n");
    assert_eq!(
        reviewed_by_hint(&repo, &BRANCH),
        ["a.txt", "b.txt", "c.txt"]
    );
}

#[test]
fn paths_narrow_each_kind_of_review() {
    let repo = Gated::on_topic();
    for path in ["a.txt", "src/x.txt", "src/y.txt", "srcs.txt"] {
        repo.write(path, "new\n");
    }
    repo.git(&["rm", "-q", "b.txt"]);
    let proposed = |source: &[&str], paths: &[&str]| {
        let flags = ["review", "--wait", "0", "--json"];
        let output = repo.gdd(&[&flags, source, &["--"], paths].concat());
        repo.paths_in(output.exits(3).json()["review_id"].as_str().unwrap())
    };
    let named = ["./src/", "src/../b.txt", "unchanged.txt"];
    let expected = ["b.txt", "src/x.txt", "src/y.txt"];
    assert_eq!(proposed(&[], &named), expected);
    repo.git(&["add", "-A"]);
    assert_eq!(proposed(&["--staged"], &named), expected);
    repo.write("../all.diff", repo.git(&["diff", "--cached"]) + "\n");
    assert_eq!(proposed(&["--diff", "../all.diff"], &named), expected);
    repo.force("All");
    assert_eq!(proposed(&["HEAD"], &named), expected);
    assert_eq!(proposed(&["--branch"], &named), expected);
    assert_eq!(proposed(&["HEAD"], &["."]).len(), 5);

    let mut inside = repo.command(&["review", "HEAD", "--wait", "0", "--json", "--", "x.txt"]);
    let report = repo.run(inside.current_dir(repo.root().join("src")), b"");
    assert_eq!(report.json()["files"][0]["path"], "src/x.txt");
    let refused = |path| repo.gdd(&["review", "HEAD", "--", path]).exits(2);
    refused("nowhere").says("the change has nothing at nowhere");
    refused("../home").says("is outside");
}

#[test]
fn a_branch_is_everything_since_the_default_one() {
    let repo = Gated::on_topic();
    repo.gdd(&["review", "--branch"])
        .exits(2)
        .says("this branch");
    repo.write("committed.txt", "new\n");
    repo.force("Mine");
    repo.upstream_line(30, "theirs");
    repo.write("untracked.txt", "new\n");
    let id = repo.approve(&["--branch"]);
    assert_eq!(repo.paths_in(&id), ["committed.txt", "untracked.txt"]);
    repo.git(&["add", "-A"]);
    repo.try_git("commit -m x").exits(0);
    assert_eq!(repo.lacks(&["--range", "main...HEAD"]), "");

    repo.git(&["branch", "-m", "main", "develop"]);
    let lost = repo.gdd(&["review", "--branch"]).exits(2);
    lost.says("cannot tell which is the default branch");
    repo.git(&["update-ref", "refs/remotes/up/develop", "develop"]);
    repo.git(&[
        "symbolic-ref",
        "refs/remotes/up/HEAD",
        "refs/remotes/up/develop",
    ]);
    repo.gdd(&["review", "--branch"]).exits(0).prints(&id);
}
