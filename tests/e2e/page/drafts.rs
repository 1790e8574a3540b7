//! Drafts are kept, stay private, and are sent once.

use serde_json::json;

use super::{Page, changed, note, submit};
use crate::fake_peer;

const UNSENT: &str = "Not for anyone yet";

#[test]
fn a_draft_reaches_neither_the_proposer_nor_a_model_and_outlasts_a_prune() {
    let sandbox = changed();
    let id = submit(&sandbox, &[]);
    let served = sandbox.serve(&[]);
    let page = Page::new(served.http, &id);
    let before = page.review();
    page.save("summary", UNSENT);
    assert_eq!(page.review(), before);

    let approval = json!({"verdict": "approved", "summary": "Sound.", "findings": []});
    let judge = fake_peer(&sandbox, "judge", json!({"text": approval}));
    sandbox
        .gdd(&["reviews", "wait", &id, "--by", "judge"])
        .exits(0);
    let mut told = judge.prompts();
    told.push(
        sandbox
            .gdd(&["reviews", "show", &id, "--json"])
            .exits(0)
            .stdout,
    );
    for tool in ["get_discussion", "get_review_status", "get_review_timeline"] {
        told.push(served.http.call(tool, json!({"review_id": id})).to_string());
    }
    assert!(!told.concat().contains(UNSENT), "{told:#?}");

    sandbox.commit("Land");
    page.post("close", &json!({}));
    let prune = || {
        sandbox
            .gdd(&["reviews", "prune", "--json", "--before", "0s"])
            .exits(0)
            .json()
    };
    assert_eq!(prune()["reviews"], json!([]));
    assert_eq!(page.drafts(), json!({"summary": UNSENT}));
    page.post(
        "drafts",
        &json!([{"key": "summary", "old": UNSENT}, {"key": "mark:read:1", "new": "true"}]),
    );
    assert_eq!(prune()["reviews"], json!([id]));
}

#[test]
fn a_draft_is_never_written_over_by_someone_who_has_not_read_it() {
    let sandbox = changed();
    let served = sandbox.serve(&[]);
    let page = Page::new(served.http, &submit(&sandbox, &[]));
    page.save("summary", "First");
    for stale in [
        json!({"key": "summary", "new": "Second"}),
        json!({"key": "summary", "old": "Fir"}),
    ] {
        assert_eq!(
            page.post("drafts", &json!([stale])),
            json!({"summary": "First"})
        );
    }
}

#[test]
fn what_is_sent_twice_arrives_once() {
    let sandbox = changed();
    let id = submit(&sandbox, &[]);
    let served = sandbox.serve(&[]);
    let page = Page::new(served.http, &id);
    for (decision, text) in [("comment", "Why two?"), ("changes_requested", "Why B?")] {
        let drafts = page.save("note:1", text);
        let sent = json!({"findings": [note(Some("a.txt"), 2, text)], "drafts": drafts});
        assert_eq!(page.send(decision, sent.clone())["review_id"], id);
        assert_eq!(page.send(decision, sent)["code"], "wrong_state");
        assert_eq!(page.drafts(), json!({}));
    }
    let told = sandbox.gdd(&["reviews", "wait", &id]).exits(1).stdout;
    assert_eq!(
        ["Why two?", "Why B?"].map(|text| told.matches(text).count()),
        [1, 1],
        "{told}"
    );

    page.send("approved", json!({}));
    assert_eq!(
        page.send("approved", json!({}))["verdicts"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn a_verdict_that_is_refused_keeps_its_drafts() {
    let sandbox = changed();
    let id = submit(&sandbox, &[]);
    let served = sandbox.serve(&[]);
    let page = Page::new(served.http, &id);
    let (seen, drafts) = (
        page.review()["proposal_id"].clone(),
        page.save("summary", "No."),
    );
    sandbox.write("a.txt", "1\nTWO\n3\n");
    submit(&sandbox, &["--revise", &id]);
    let sent =
        json!({"decision": "changes_requested", "reason": "No.", "seen": seen, "drafts": drafts});
    assert_eq!(page.post("verdict", &sent)["code"], "stale_round");
    assert_eq!(page.drafts(), drafts);
}
