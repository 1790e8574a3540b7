//! Warnings that come with an approval, and the second reader who checks them.

use super::*;

/// Words that only the prompt of a check has.
const CHECK: &str = "Try to refute";

fn warned() -> Value {
    let warning = |line, message| json!({"path": "mean.py", "line": line, "severity": "warning", "message": message});
    let note = json!({"path": "mean.py", "severity": "info", "message": "It has no docstring."});
    let mut answer = yes();
    answer["findings"] = json!([
        warning(1, "A generator has no length."),
        note,
        warning(2, FAULT)
    ]);
    answer
}

/// Refutes the first warning, and says this of the second.
fn checks(result: &str, blocks: bool) -> Value {
    json!({"checks": [
        {"id": 1, "result": "refuted", "blocks": false, "evidence": "Callers pass lists."},
        {"id": 2, "result": result, "blocks": blocks, "evidence": "report() passes []."},
    ]})
}

fn checking(sandbox: &Sandbox, mut rule: Value) -> FakePeer {
    rule["contains"] = CHECK.into();
    fake_peer(sandbox, "judge", json!([rule, {"text": warned()}]))
}

#[test]
fn only_a_confirmed_warning_that_blocks_turns_the_verdict() {
    for (result, blocks, status) in [
        ("confirmed", true, 1),
        ("confirmed", false, 0),
        ("refuted", true, 0),
        ("uncertain", true, 0),
    ] {
        let sandbox = changed();
        let peer = checking(&sandbox, json!({"text": checks(result, blocks)}));
        let report = review(&sandbox, "judge").exits(status).json();
        assert_eq!(
            each(&report["findings"], "/check/result"),
            json!(["refuted", null, result])
        );
        assert_eq!(report["findings"][2]["check"]["checker"], "judge");
        assert_eq!(each(&report["attempts"], "/calls"), json!([2]));
        let asked = &peer.prompts()[1];
        assert!(asked.contains(FAULT) && !asked.contains("docstring"));
        gate(&sandbox).exits(status);
    }
}

#[test]
fn a_failed_check_leaves_the_approval_and_says_so() {
    for rule in [json!({"error": "HTTP 401"}), json!({"text": "All fine."})] {
        let sandbox = changed();
        let peer = checking(&sandbox, rule);
        let done = sandbox.gdd(&["review", "--by", "judge"]).exits(0);
        done.prints("The warnings were not checked").prints(FAULT);
        assert_eq!(peer.calls().len(), 2);
    }
}

#[test]
fn a_confirmed_warning_still_blocks_when_the_next_rounds_check_fails() {
    let sandbox = changed();
    let peer = checking(&sandbox, json!({"text": checks("confirmed", true)}));
    review(&sandbox, "judge").exits(1);
    sandbox.write("mean.py", format!("{AFTER}# Unrelated\n"));
    peer.script(&json!([{"contains": CHECK, "error": "HTTP 401"}, {"text": warned()}]));
    review(&sandbox, "judge")
        .exits(1)
        .prints("were not checked");
}

#[test]
fn a_check_that_was_stopped_approves_nothing_and_only_it_is_asked_again() {
    let sandbox = changed();
    let peer = checking(&sandbox, json!({"act": "hang"}));
    let id = submit(&sandbox, &[]);
    let mut running = sandbox.start(&["reviews", "wait", &id, "--by", "judge"]);
    peer.wait_for_calls(2);
    running.kill();
    assert_ne!(outcome(&sandbox, &id)["status"], "approved");

    peer.script(&json!({"text": checks("confirmed", true)}));
    again(&sandbox, &id, "judge").exits(1);
    assert_eq!(peer.calls().len(), 3);
}

#[test]
fn block_on_says_what_a_warning_does_without_a_check() {
    for (block_on, status) in [("error", 0), ("warning", 1)] {
        let sandbox = changed();
        configure(&sandbox, &json!({"review": {"block_on": block_on}}));
        let peer = checking(&sandbox, json!({"text": checks("confirmed", true)}));
        review(&sandbox, "judge").exits(status);
        assert_eq!(peer.calls().len(), 1, "{block_on}");
    }
}

#[test]
fn an_error_blocks_whatever_the_verdict_and_needs_no_check() {
    let sandbox = changed();
    let mut answer = warned();
    answer["findings"][2]["severity"] = "error".into();
    let peer = saying(&sandbox, "judge", answer);
    review(&sandbox, "judge").exits(1);
    assert_eq!(peer.calls().len(), 1);
}

#[test]
fn only_a_person_can_dismiss_a_confirmed_warning_for_good() {
    for (by, status) in [(Actor::new("agent", Origin::Script), 1), (person(), 0)] {
        let sandbox = changed();
        checking(&sandbox, json!({"text": checks("confirmed", true)}));
        let report = review(&sandbox, "judge").exits(1).json();
        let (id, finding) = (id(&report), report["findings"][2]["id"].as_i64().unwrap());
        broker(&sandbox)
            .dismiss(&id, &[finding], &by, None)
            .unwrap();
        let reply = [
            "reviews",
            "comment",
            &id,
            "--as",
            "proposer",
            "-m",
            "Never empty.",
        ];
        sandbox.gdd(&reply).exits(0);
        again(&sandbox, &id, "judge").exits(status);
    }
}
