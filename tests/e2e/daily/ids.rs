//! Leaving out a review's id, and finding reviews by a commit.

use super::*;

fn trusting() -> Sandbox {
    let sandbox = changed();
    sandbox.user_config(&json!({"trust_script_verdicts": true}));
    sandbox
}

#[test]
fn each_checkout_has_its_own_latest_review() {
    let sandbox = trusting();
    sandbox
        .gdd(&["reviews", "show"])
        .exits(2)
        .says("this checkout has no review");
    let older = review(&sandbox, &["--wait", "0", "HEAD"], 3);
    let own = review(&sandbox, &["--wait", "0"], 3);
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    sandbox.write("../side/b.txt", "side\n");
    let side = review(&sandbox, &["-C", "../side", "--wait", "0"], 3);
    sandbox
        .gdd(&["reviews", "comment", &older, "-m", "Later"])
        .exits(0);
    let shown = |folder| sandbox.gdd(&["-C", folder, "reviews", "show", "--json"]);
    assert_eq!(shown(".").json()["review_id"], own);
    assert_eq!(shown("../side").json()["review_id"], side);

    review(
        &sandbox,
        &["--no-diff", "--description", "A plan", "--wait", "0"],
        3,
    );
    shown("../side").exits(2).says("could be any worktree's");
}

#[test]
fn a_verdict_needs_an_id_while_another_review_waits_for_one() {
    let sandbox = trusting();
    let older = review(&sandbox, &["--wait", "0", "HEAD"], 3);
    let id = review(&sandbox, &["--wait", "0"], 3);
    let reviews = |words: &[&str]| sandbox.gdd(&[&["reviews"], words].concat());
    reviews(&["approve"])
        .exits(2)
        .says("2 reviews could be meant");
    reviews(&["withdraw", &older]).exits(0);
    for words in [
        &["comment", "-m", "Hm"][..],
        &["request-changes", "-m", "No"],
        &["approve"],
        &["wait"],
        &["apply"],
        &["close"],
        &["withdraw"],
    ] {
        reviews(words).exits(0).says(&format!("Review {id:.8}: "));
    }
}

#[test]
fn a_commit_names_those_who_approved_its_files() {
    let sandbox = changed();
    fake_peer(&sandbox, "judge", json!({"text": yes()}));
    let id = review(&sandbox, &["--by", "judge"], 0);
    sandbox.write("b.txt", "unseen\n");
    sandbox.commit("Spell it");
    let list = |rest: &[&str]| sandbox.gdd(&[&["reviews", "list", "--commit"], rest].concat());
    let found = list(&["HEAD", "--json"]).exits(0).json();
    assert_eq!(each(&found["reviews"], "review_id"), json!([id]));
    assert_eq!(found["reviews"][0]["approval"]["reviewer"], "judge");
    assert_eq!(each(&found["uncovered"], "path"), json!(["b.txt"]));
    list(&["HEAD"])
        .prints("judge (peer)")
        .prints("b.txt: not reviewed");
    list(&["HEAD~"]).exits(0).prints("Nobody has approved it.");
    list(&["nothing"]).exits(2).says("is not a commit");
}
