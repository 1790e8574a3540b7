//! What an approval covers.

use super::*;

#[test]
fn exactly_what_was_approved_is_committed() {
    let repo = Gated::empty();
    assert_eq!(repo.lacks(&[]), "");
    repo.stage("a.txt", "one\n");
    repo.try_git("commit -m x")
        .exits(1)
        .says("a.txt: not reviewed");
    assert!(!repo.root().join(".planning").exists());

    let id = repo.propose(&[]);
    assert_eq!(repo.gate(&[])["next"], format!("gdd reviews wait {id:.8}"));
    repo.judge(&id, Decision::Approved);
    repo.stage("a.txt", "one\ntwo\n");
    let shut = repo.gdd(&["gate"]).to_string().replace(&id[..8], "ID");
    insta::assert_snapshot!(shut, @r"
    --- stdout
    Gate shut: 1 file has no approval
      a.txt: differs from what review ID approved
    --- stderr
    hint: run `gdd review --staged`
    --- exit 1
    ");

    repo.stage("a.txt", "one\n");
    repo.gdd(&["reviews", "close", &id]).exits(0);
    assert_eq!(repo.gate(&[])["review_ids"], serde_json::json!([id]));
    repo.try_git("commit -m x").exits(0);
}

#[test]
fn the_mode_and_the_base_count() {
    let repo = Gated::new();
    repo.stage("a.txt", "new\n");
    repo.approve(&[]);
    repo.git(&["update-index", "--chmod=+x", "a.txt"]);
    assert_eq!(repo.lacks(&[]), "a.txt mode_changed");

    repo.write("a.txt", "someone else's\n");
    repo.force("Move on");
    repo.stage("a.txt", "new\n");
    assert_eq!(repo.lacks(&[]), "a.txt conflict");

    // Here the two would merge cleanly, so it is no conflict.
    let repo = Gated::on_topic();
    repo.approved_line(5, "mine");
    repo.upstream_line(30, "theirs");
    repo.git(&["checkout", "-q", "main"]);
    repo.git(&["checkout", "topic", "--", "a.txt"]);
    assert_eq!(repo.lacks(&[]), "a.txt other_base");
}

#[test]
fn a_chain_covers_only_while_every_link_holds() {
    let repo = Gated::new();
    let start = repo.head();
    let ids = ["1\n", "2\n", "3\n", "4\n"].map(|text| {
        repo.write("a.txt", text);
        repo.force("Step");
        repo.approve(&["HEAD"])
    });
    repo.git(&["reset", "-q", "--soft", &start]);
    assert_eq!(repo.gate(&[])["review_ids"].as_array().unwrap().len(), 4);
    repo.gdd(&["reviews", "withdraw", &ids[2]]).exits(0);
    assert_eq!(repo.lacks(&[]), "a.txt withdrawn");
}

#[test]
fn an_approval_is_found_under_many_later_reviews_of_the_same_change() {
    let repo = Gated::new();
    repo.stage("a.txt", "new\n");
    let first = repo.approve(&[]);
    let broker = repo.broker();
    let diff = broker
        .history(&first)
        .unwrap()
        .proposals
        .remove(0)
        .diff
        .unwrap();
    for _ in 0..40 {
        let identity = gdd_review_broker::Identity::new("coder", "proposer", "1");
        let mut again = gdd_review_broker::Submission::new("Again", identity);
        again.diff = Some(gdd_review_broker::Diff::Ready(
            broker.change(&diff).unwrap(),
        ));
        broker.submit(again).unwrap();
    }
    assert_eq!(repo.gate(&[])["review_ids"][0], first);
}

#[test]
fn renames_deletions_binaries_and_submodules_are_covered() {
    let repo = Gated::new();
    repo.git(&["mv", "a.txt", "moved é.txt"]);
    repo.git(&["rm", "-q", "b.txt"]);
    repo.stage("data", "\0\u{1}");
    let link = |id: &str| {
        let entry = format!("160000,{},sub", id.repeat(40));
        repo.git(&["update-index", "--add", "--cacheinfo", &entry]);
    };
    link("1");
    assert_eq!(repo.gate(&[])["uncovered"].as_array().unwrap().len(), 5);
    repo.approve(&["--staged"]);
    link("2");
    assert_eq!(repo.lacks(&[]), "sub changed");
    link("1");
    repo.try_git("commit -m x").exits(0);
}

#[test]
fn some_files_of_an_approval_may_land_but_not_some_lines() {
    let repo = Gated::new();
    repo.stage("a.txt", "a\n1\n");
    repo.write("a.txt", "a\n1\n2\n");
    repo.write("b.txt", "new\n");
    repo.approve(&[]);
    let shut = repo.try_git("commit -m x").exits(1);
    repo.try_git("commit -m x b.txt").exits(0);
    repo.follow_hint(&shut);
    repo.try_git("commit -m x").exits(0);
}

#[test]
fn the_index_that_git_gives_the_hook_is_the_one_judged() {
    for commit in ["commit -am x", "commit -m x a.txt", "commit -im x a.txt"] {
        let repo = Gated::new();
        repo.stage("a.txt", "approved\n");
        repo.approve(&["--staged"]);
        repo.write("a.txt", "tampered\n");
        repo.follow_hint(&repo.try_git(commit).exits(1));
        repo.try_git(commit).exits(0);
    }
}

#[test]
fn a_linked_worktree_is_gated_by_the_main_ones_reviews() {
    let repo = Gated::new();
    repo.git(&["worktree", "add", "-q", "../side"]);
    repo.write("../side/a.txt", "side\n");
    repo.try_git("-C ../side commit -am x")
        .exits(1)
        .says("a.txt");
    repo.approve(&["-C", "../side"]);
    repo.try_git("-C ../side commit -am x").exits(0);
}

#[test]
fn a_git_dir_of_another_repository_is_refused() {
    let repo = Gated::new();
    repo.git(&["init", "-q", "../other"]);
    let mut gate = repo.command(&["gate"]);
    let output = repo.run(gate.env("GIT_DIR", "../other/.git"), b"");
    output.exits(2).says("GIT_DIR");
}

#[test]
fn an_amended_commit_may_be_covered_from_its_parent() {
    let repo = Gated::new();
    repo.write("a.txt", "final\n");
    repo.approve(&[]);
    repo.write("a.txt", "draft\n");
    repo.force("Draft");

    // As a new commit, either of these would undo the draft unseen.
    for text in ["a\n", "final\n"] {
        repo.stage("a.txt", text);
        repo.try_git("commit -m --amend").exits(1);
        assert_eq!(repo.lacks(&["--amend"]), "");
    }
    #[cfg(target_os = "linux")]
    repo.try_git("commit --amend --no-edit").exits(0);
    repo.stage("a.txt", "tampered\n");
    repo.follow_hint(&repo.try_git("commit --amend --no-edit").exits(1));
    repo.try_git("commit --amend --no-edit").exits(0);
}

fn approve_diff(repo: &Gated, diff: &str) {
    repo.write("../change.diff", diff);
    repo.approve(&["--diff", "../change.diff"]);
}

#[test]
fn a_diff_checked_against_converted_files_covers_what_git_stores() {
    let diff = |from: &str, to: &str| {
        format!("--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-{from}\r\n+{to}\r\n")
    };
    let autocrlf: fn(&Gated) = |repo| drop(repo.git(&["config", "core.autocrlf", "true"]));
    let attribute: fn(&Gated) = |repo| repo.write(".git/info/attributes", "*.txt eol=crlf\n");
    for convert in [autocrlf, attribute] {
        let repo = Gated::new();
        convert(&repo);
        for (from, to) in [("a", "1"), ("1", "2")] {
            repo.write("a.txt", format!("{from}\r\n"));
            approve_diff(&repo, &diff(from, to));
        }
        repo.stage("a.txt", "3\r\n");
        assert_eq!(repo.lacks(&[]), "a.txt changed");
        repo.stage("a.txt", "2\r\n");
        repo.try_git("commit -m x").exits(0);
        repo.write("b.txt", "from git\r\n");
        repo.approve(&[]);
        repo.try_git("commit -am x").exits(0);
    }

    let plain = Gated::new();
    plain.write("a.txt", "a\r\n");
    approve_diff(&plain, &diff("a", "1"));
    plain.stage("a.txt", "1\n");
    assert_eq!(plain.lacks(&[]), "a.txt unreviewed");
}

#[cfg(unix)]
#[test]
fn filters_and_modes_that_the_disk_cannot_show_are_followed() {
    let repo = Gated::new();
    repo.git(&["config", "filter.mute.clean", "git stripspace -c"]);
    repo.git(&["config", "core.fileMode", "false"]);
    repo.write(".gitattributes", "run filter=mute\n");
    repo.stage("run", "old\n");
    repo.git(&["update-index", "--chmod=+x", "run"]);
    repo.force("Add a script");

    approve_diff(&repo, "--- a/run\n+++ b/run\n@@ -1 +1 @@\n-old\n+new\n");
    repo.stage("run", "new\n");
    assert_eq!(repo.lacks(&[]), "");
    repo.git(&["update-index", "--chmod=-x", "run"]);
    assert_eq!(repo.lacks(&[]), "run mode_changed");
}
