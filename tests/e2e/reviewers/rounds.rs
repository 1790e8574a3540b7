//! Replies, revisions, dismissals and counter-patches.

use gdd_review_broker::{Decision, Judgement};

use super::*;

/// A change that `judge` has sent back, and its review's id.
fn rejected() -> (Sandbox, FakePeer, String) {
    let sandbox = changed();
    let peer = saying(&sandbox, "judge", no());
    let id = id(&review(&sandbox, "judge").exits(1).json());
    (sandbox, peer, id)
}

fn reply(sandbox: &Sandbox, id: &str, text: &str) {
    let arguments = ["reviews", "comment", id, "--as", "proposer", "-m", text];
    sandbox.gdd(&arguments).exits(0);
}

#[track_caller]
fn assert_last_prompt_has(peer: &FakePeer, texts: &[&str]) {
    let prompt = peer.prompts().pop().unwrap();
    for text in texts {
        assert!(prompt.contains(text), "{text} is not in {prompt}");
    }
}

#[test]
fn the_reviewer_reads_and_answers_the_proposers_reply() {
    let (sandbox, peer, id) = rejected();
    reply(&sandbox, &id, "No caller passes an empty list.");
    peer.script(&json!({"text": yes()}));
    let done = sandbox.gdd(&["reviews", "wait", &id, "--by", "judge"]);
    assert_eq!(done.exits(0).stdout.matches("does what it says").count(), 1);
    assert_last_prompt_has(
        &peer,
        &[
            "judge said changes_requested: One input fails.",
            &format!("at [mean.py:2], still open: {FAULT}"),
            "the proposer wrote: No caller passes an empty list.",
        ],
    );
    let comments = &outcome(&sandbox, &id)["comments"];
    assert_eq!(each(comments, "/body"), json!([yes()["summary"]]));
}

#[test]
fn a_revision_goes_to_the_same_reviewer_with_the_earlier_findings() {
    let (sandbox, peer, id) = rejected();
    sandbox.write("mean.py", AFTER.replace("len(xs)", "max(len(xs), 1)"));
    peer.script(&json!({"text": yes()}));
    sandbox.gdd(&["review", "--revise", &id]).exits(0);
    assert_last_prompt_has(&peer, &["Round: 2", "revised since", FAULT, "max(len"]);
    gate(&sandbox).exits(0);
}

#[test]
fn a_finding_that_the_user_dismissed_does_not_block_again() {
    let (sandbox, peer, id) = rejected();
    let why = Some("Lists are never empty");
    broker(&sandbox).dismiss(&id, &[], &person(), why).unwrap();
    reply(&sandbox, &id, "Look again.");
    let report = again(&sandbox, &id, "judge").exits(3).json();
    assert_eq!(report["findings"], json!([]));
    assert_last_prompt_has(&peer, &["dismissed by the user (Lists are never empty)"]);

    peer.script(&json!([{"times": 1, "text": no()}, {"text": yes()}]));
    again(&sandbox, &id, "judge").exits(0);
}

#[test]
fn a_dismissal_hides_no_other_finding() {
    let (sandbox, peer, id) = rejected();
    broker(&sandbox).dismiss(&id, &[], &person(), None).unwrap();
    sandbox.write("geomean.py", AFTER);
    let mut answer = no();
    let mut elsewhere = answer["findings"][0].clone();
    elsewhere["path"] = "geomean.py".into();
    answer["findings"].as_array_mut().unwrap().push(elsewhere);
    peer.script(&json!({"text": answer}));
    let report = sandbox.gdd(&["--json", "review", "--revise", &id]).exits(1);
    assert_eq!(
        each(&report.json()["findings"], "/path"),
        json!(["geomean.py"])
    );
}

#[test]
fn an_agent_cannot_dismiss_its_way_to_an_approval() {
    let (sandbox, peer, id) = rejected();
    sandbox.gdd(&["reviews", "dismiss", &id]).exits(0);
    reply(&sandbox, &id, "Look again.");
    peer.script(&json!([{"times": 1, "text": no()}, {"text": yes()}]));
    again(&sandbox, &id, "judge").exits(3);
    assert_last_prompt_has(&peer, &["dismissed by a script", "does not bind you"]);
}

#[test]
fn a_model_does_not_approve_what_a_person_turned_down() {
    let sandbox = changed();
    let peer = saying(&sandbox, "judge", yes());
    let id = submit(&sandbox, &[]);
    let refusal = Judgement::new(Decision::ChangesRequested).because("Not this way.");
    broker(&sandbox).judge(&id, &person(), refusal).unwrap();
    again(&sandbox, &id, "judge").exits(1);
    reply(&sandbox, &id, "It is the only way.");
    again(&sandbox, &id, "judge").exits(3).prints("turned down");
    let revise = ["review", "--revise", &id, "--by", "judge"];
    sandbox.gdd(&revise).exits(3).prints("turned down");
    let afresh = ["review", "--by", "judge"];
    sandbox.gdd(&afresh).exits(3).prints("turned down");
    assert!(peer.calls().is_empty());

    sandbox.write("mean.py", "from statistics import mean\n");
    sandbox.gdd(&revise).exits(0);
    assert_last_prompt_has(&peer, &["Not this way."]);
}

#[test]
fn an_agents_shell_cannot_shop_for_a_second_verdict() {
    let (sandbox, _, first) = rejected();
    let other = saying(&sandbox, "other", yes());
    sandbox.gdd(&["peers", "enable", "other"]).exits(0);
    sandbox.git(&["add", ".design"]);
    sandbox.git(&["commit", "-q", "-m", "Enable another"]);
    sandbox.write("../same.diff", sandbox.git(&["diff"]) + "\n");
    for flags in [&[][..], &["--by", "other"], &["--diff", "../same.diff"]] {
        let refused = sandbox.gdd(&[&["review"], flags].concat()).exits(2);
        refused.says(&first).says("--by human");
    }
    assert_eq!(
        sandbox.gdd(&["--json", "reviews", "list"]).json()["total"],
        1
    );

    sandbox.gdd(&["reviews", "withdraw", &first]).exits(0);
    review(&sandbox, "other").exits(2).says("this very diff");
    let diverted = sandbox.gdd(&["--json", "review", "--wait", "1"]).exits(3);
    assert_eq!(
        diverted.says("goes to a person").json()["assigned_to"],
        "human"
    );
    submit(&sandbox, &["--by", "Human"]);
    assert!(other.calls().is_empty());
}

#[test]
fn resubmitting_to_a_reviewer_with_no_quota_ends_with_a_person() {
    let sandbox = changed();
    configure(&sandbox, &json!({"review": {"max_rounds": 2}}));
    let peer = fake_peer(&sandbox, "judge", json!({"error": "insufficient_quota"}));
    let id = id(&review(&sandbox, "judge").exits(3).says("[quota]").json());
    let revise = || sandbox.gdd(&["review", "--revise", &id]).exits(3);
    revise();
    revise().prints("limit of 2 rounds");
    again(&sandbox, &id, "judge").exits(3);
    assert_eq!(peer.calls().len(), 2);
}

fn patching(removed: &str) -> Value {
    let mut answer = no();
    answer["patch"] = format!(
        "--- a/mean.py\n+++ b/mean.py\n@@ -1,2 +1,2 @@\n def mean(xs):\n-    {removed}\n+    return fsum(xs)\n"
    )
    .into();
    answer
}

#[test]
fn a_counter_patch_is_checked_and_changes_no_file() {
    for removed in ["return 0", "return sum(xs) / len(xs)"] {
        let sandbox = changed();
        saying(&sandbox, "judge", patching(removed));
        let done = review(&sandbox, "judge").exits(1).says("counter-patch");
        assert_eq!(done.json()["counter_patch_status"], "pending");
        let shown = sandbox.gdd(&["reviews", "show", &id(&done.json())]);
        shown.prints("+    return fsum(xs)");
        assert_eq!(sandbox.read("mean.py"), AFTER);
    }
}

#[test]
fn a_counter_patch_that_does_not_fit_is_dropped_and_the_verdict_stands() {
    let mut escaping = no();
    escaping["patch"] = "--- /dev/null\n+++ b/../out\n@@ -0,0 +1 @@\n+x\n".into();
    let mut prose = no();
    prose["patch"] = "Check for an empty list.".into();
    for answer in [patching("return None"), escaping, prose] {
        let sandbox = changed();
        saying(&sandbox, "judge", answer);
        let done = review(&sandbox, "judge").exits(1);
        let report = done.prints("patch was dropped").json();
        assert_eq!(report["counter_patch_status"], Value::Null);
        assert_eq!(each(&report["findings"], "/message"), json!([FAULT]));
    }
}
