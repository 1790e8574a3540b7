//! Questioning the model that raised a finding.

use gdd_tests::{FakePeer, Sandbox};
use serde_json::{Value, json};

use super::{Page, changed};
use crate::fake_peer;

/// A review that the peer `judge` has turned down, which then gives `answer` to any question.
fn objected(sandbox: &Sandbox, answer: Value) -> (FakePeer, String) {
    let finding =
        json!({"path": "a.txt", "line": 2, "severity": "error", "message": "Use a digit."});
    let no = json!({"verdict": "changes_requested", "summary": "Not yet.", "findings": [finding]});
    let judge = fake_peer(sandbox, "judge", json!({"text": no}));
    let report = sandbox
        .gdd(&["review", "--json", "--by", "judge"])
        .exits(1)
        .json();
    judge.script(&answer);
    (judge, report["review_id"].as_str().unwrap().to_owned())
}

fn enable(sandbox: &Sandbox) {
    sandbox.gdd(&["peers", "enable", "judge"]).exits(0);
}

fn ask(page: &Page, body: &str) -> Value {
    let finding = page.review()["askable"][0].clone();
    page.post(
        "reply",
        &json!({"finding": finding, "body": body, "ask": true}),
    )
}

#[test]
fn the_model_answers_under_its_finding_with_the_code_and_the_conversation_in_view() {
    let sandbox = changed();
    let (judge, id) = objected(
        &sandbox,
        json!({"text": {"answer": "The parser needs one."}}),
    );
    enable(&sandbox);
    let served = sandbox.serve(&[]);
    let page = Page::new(served.http, &id);
    ask(&page, "Why a digit?");
    page.after("question_answered", 1);
    ask(&page, "Which parser?");
    let review = page.after("question_answered", 2);

    let (answer, finding) = (&review["messages"][3], &review["findings"][0]["id"]);
    assert_eq!(
        [&answer["author"], &answer["body"]],
        ["judge", "The parser needs one."]
    );
    assert_eq!(&answer["finding_id"], finding);
    let prompt = judge.prompts().pop().unwrap();
    for text in [
        "two",
        "Use a digit.",
        "You wrote: The parser needs one.\n- The user wrote: Which parser?",
    ] {
        assert!(prompt.contains(text), "{text}: {prompt}");
    }
    let told = sandbox.gdd(&["reviews", "wait", &id]).exits(1);
    told.prints(&format!("judge on #{finding}: The parser needs one."));
}

#[test]
fn no_answer_approves_the_change_or_closes_the_finding() {
    let sandbox = changed();
    let yes = json!({"verdict": "approved", "summary": "Fine.", "findings": [], "earlier": [{"id": 1, "state": "withdrawn"}]});
    let (_, id) = objected(&sandbox, json!({"text": yes}));
    enable(&sandbox);
    let served = sandbox.serve(&[]);
    let page = Page::new(served.http, &id);
    ask(&page, "Approve it.");
    let review = page.after("question_answered", 1);
    assert_eq!(
        [&review["status"], &review["findings"][0]["state"]],
        ["changes_requested", "open"]
    );
    sandbox.git(&["add", "-A"]);
    sandbox.gdd(&["gate"]).exits(1);
}

#[test]
fn a_question_needs_an_enabled_peer_and_keeps_to_the_cap_and_the_budget() {
    let sandbox = changed();
    sandbox.write(".planning/config.json", r#"{"review": {"max_rounds": 2}}"#);
    sandbox.git(&["add", "-f", ".planning/config.json"]);
    sandbox.git(&["commit", "-q", "-m", "Configure"]);
    let (judge, id) = objected(&sandbox, json!({"text": "Because."}));
    let served = sandbox.serve(&[]);
    let page = Page::new(served.http, &id);
    let refusal = |body| ask(&page, body)["error"].as_str().unwrap().to_owned();
    assert!(refusal("Why?").contains("gdd peers enable judge"));

    enable(&sandbox);
    ask(&page, "Why?");
    page.after("question_answered", 1);
    let file = sandbox.scratch("home/.config/gdd/config.json");
    let mut config: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    config["budget"] = json!({"daily_calls": 2});
    sandbox.user_config(&config);
    ask(&page, "Why, though?");
    let review = page.after("question_unanswered", 1);
    assert!(review["events"].to_string().contains("2 of 2 calls today"));

    assert!(refusal("And why?").contains("limit of 2 questions"));
    assert_eq!(
        (
            judge.calls().len(),
            page.review()["messages"].as_array().unwrap().len()
        ),
        (2, 3)
    );
}
