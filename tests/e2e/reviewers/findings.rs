//! Findings that last: their numbers, their states, and what a dismissal covers.

use gdd_review_broker::{Comment, Decision, Judgement, Remark, Role, Severity};

use super::*;

const EVAL: &str = "eval runs whatever code the caller sends.";
const EVAL_REWORDED: &str = "A caller can send any code, and it will be run.";

/// Two functions that call `eval`, on lines 2 and 10 if nothing comes first.
fn parser(first: &str) -> String {
    let middle: String = (1..=6)
        .map(|number| format!("LIMIT_{number} = {number}\n"))
        .collect();
    format!(
        "{first}def number(text):\n    return eval(text)\n{middle}def table(text):\n    return eval(text)\n"
    )
}

fn objecting(findings: &[(u32, &str)]) -> Value {
    let finding = |(line, message): &(u32, &str)| json!({"path": "parse.py", "line": line, "severity": "error", "message": message});
    let mut answer = no();
    answer["findings"] = findings.iter().map(finding).collect();
    json!({"text": answer})
}

fn answering(mut answer: Value, state: &str) -> Value {
    answer["earlier"] = json!([{"id": 1, "state": state}]);
    json!({"text": answer})
}

/// A review in which `judge` has raised finding 1, on the first `eval`.
fn rejected() -> (Sandbox, FakePeer, String) {
    let sandbox = crate::sandbox();
    sandbox.write("README", "A parser.\n");
    sandbox.commit("Start");
    sandbox.write("parse.py", parser(""));
    let peer = fake_peer(&sandbox, "judge", objecting(&[(2, EVAL)]));
    let id = id(&review(&sandbox, "judge").exits(1).json());
    (sandbox, peer, id)
}

fn revise(sandbox: &Sandbox, id: &str) -> Output {
    sandbox.gdd(&["--json", "review", "--revise", id])
}

fn appeal(sandbox: &Sandbox, id: &str) {
    sandbox
        .gdd(&[
            "reviews",
            "comment",
            id,
            "--as",
            "proposer",
            "-m",
            "It is only ever ours.",
        ])
        .exits(0);
}

/// Each finding of the review: its number, its line and its state.
fn record(sandbox: &Sandbox, id: &str) -> Value {
    let findings = broker(sandbox).history(id).unwrap().findings;
    findings
        .iter()
        .map(|finding| json!([finding.id, finding.line, finding.state]))
        .collect()
}

#[test]
fn a_finding_keeps_its_number_and_follows_its_code_until_it_is_fixed() {
    let (sandbox, peer, id) = rejected();
    appeal(&sandbox, &id);
    sandbox.gdd(&["reviews", "wait", &id]).exits(1);
    assert_eq!(
        (record(&sandbox, &id), peer.calls().len()),
        (json!([[1, 2, "open"]]), 2)
    );

    let moved = parser(&"# A comment.\n".repeat(5));
    sandbox.write("parse.py", &moved);
    let waiting = sandbox
        .gdd(&["--json", "review", "--revise", &id, "--wait", "0"])
        .json();
    assert_eq!(each(&waiting["findings"], "/line"), json!([7]));
    peer.script(&objecting(&[(7, EVAL_REWORDED), (15, EVAL)]));
    let report = again(&sandbox, &id, "judge").exits(1).json();
    assert!(peer.prompts()[2].contains("#1, error by judge at [parse.py:7]"));
    assert_eq!(report["findings"][0]["other_wordings"], json!([EVAL]));
    assert_eq!(
        record(&sandbox, &id),
        json!([[1, 7, "open"], [2, 15, "open"]])
    );
    sandbox
        .gdd(&["reviews", "show", &id, "--round", "1"])
        .prints("#1");

    sandbox.write("parse.py", moved.replacen("eval", "int", 1));
    peer.script(&objecting(&[(15, EVAL)]));
    let report = revise(&sandbox, &id).exits(1).json();
    assert_eq!(each(&report["closed_findings"], "/id"), json!([1]));
    assert_eq!(
        record(&sandbox, &id),
        json!([[1, 7, "fixed"], [2, 15, "open"]])
    );
}

#[test]
fn a_peer_that_has_been_disabled_does_not_hear_the_reply() {
    let sandbox = changed();
    let peer = saying(&sandbox, "codex", no());
    sandbox.user_config(&json!({"enabled_peers": ["codex"]}));
    let id = id(&sandbox.gdd(&["--json", "review"]).exits(1).json());
    sandbox.user_config(&json!({"enabled_peers": []}));
    appeal(&sandbox, &id);
    let waited = sandbox.gdd(&["reviews", "wait", &id, "--wait", "1"]);
    waited.exits(3).says("cannot be asked");
    assert_eq!(peer.calls().len(), 1);
}

#[test]
fn a_finding_that_is_passed_over_in_another_objection_stays_open() {
    let (sandbox, peer, id) = rejected();
    sandbox.write("parse.py", parser("") + "# The end.\n");
    peer.script(&objecting(&[(5, "This limit is never read.")]));
    revise(&sandbox, &id).exits(1);
    assert_eq!(
        record(&sandbox, &id),
        json!([[1, 2, "open"], [2, 5, "open"]])
    );
}

#[test]
fn an_approval_never_stands_beside_an_error_that_is_said_to_be_open() {
    let (sandbox, peer, id) = rejected();
    sandbox.write("parse.py", parser("import os\n"));
    peer.script(&answering(yes(), "open"));
    revise(&sandbox, &id).exits(1);
    assert_eq!(record(&sandbox, &id), json!([[1, 3, "open"]]));
    gate(&sandbox).exits(1);
}

#[test]
fn only_its_own_reviewer_withdraws_a_finding_and_nobody_fixes_it_by_saying_so() {
    let (sandbox, peer, id) = rejected();
    let other = saying(&sandbox, "other", yes());
    for said in [
        json!({"text": yes()}),
        answering(yes(), "withdrawn"),
        answering(yes(), "fixed"),
    ] {
        appeal(&sandbox, &id);
        other.script(&said);
        again(&sandbox, &id, "other")
            .exits(1)
            .prints("finding #1, an error that judge raised");
    }
    appeal(&sandbox, &id);
    peer.script(&answering(yes(), "fixed"));
    again(&sandbox, &id, "judge").exits(0);
    assert_eq!(record(&sandbox, &id), json!([[1, 2, "withdrawn"]]));
}

#[test]
fn a_persons_approval_closes_every_error_and_none_can_be_added_beside_it() {
    let (sandbox, _, id) = rejected();
    let remark = || vec![Remark::new(Severity::Error, "Name it better.").at("parse.py", 1)];
    let mut approval = Judgement::new(Decision::Approved);
    approval.findings = remark();
    broker(&sandbox).judge(&id, &person(), approval).unwrap();
    let mut comment = Comment::new(Role::Reviewer, Origin::Page, "");
    comment.findings = remark();
    broker(&sandbox).comment(&id, comment).unwrap();
    assert_eq!(record(&sandbox, &id)[0], json!([1, 2, "dismissed"]));
    assert_eq!(
        each(&outcome(&sandbox, &id)["findings"], "/severity"),
        json!(["warning", "warning"])
    );
}

/// A review in which a person has raised an error on each of these lines.
fn rejected_by_a_person(lines: [u32; 2]) -> (Sandbox, String) {
    let sandbox = crate::sandbox();
    sandbox.write("README", "A parser.\n");
    sandbox.commit("Start");
    sandbox.write("parse.py", parser(""));
    let id = id(&sandbox.gdd(&["--json", "review", "--wait", "0"]).json());
    let mut objection = Judgement::new(Decision::ChangesRequested);
    objection.findings = lines
        .map(|line| Remark::new(Severity::Error, EVAL).at("parse.py", line))
        .into();
    broker(&sandbox).judge(&id, &person(), objection).unwrap();
    (sandbox, id)
}

#[test]
fn a_model_that_passes_over_a_persons_error_does_not_close_it_for_an_edit_elsewhere() {
    let (sandbox, id) = rejected_by_a_person([2, 10]);
    let peer = saying(&sandbox, "judge", yes());
    let by_model = ["review", "--revise", &id, "--by", "judge"];
    sandbox.write(
        "parse.py",
        parser("").replace(
            "table(text):\n    return eval",
            "table(text):\n    return list",
        ),
    );
    sandbox
        .gdd(&by_model)
        .exits(1)
        .prints("finding #1, an error");
    assert_eq!(
        record(&sandbox, &id),
        json!([[1, 2, "open"], [2, 10, "fixed"]])
    );

    sandbox.write("parse.py", sandbox.read("parse.py") + "eval = int\n");
    peer.script(&answering(yes(), "fixed"));
    sandbox.gdd(&by_model).exits(0);
}

#[test]
fn silence_does_not_close_a_persons_error_for_an_edit_beside_it_or_a_move() {
    let edits = [
        parser("").replace("LIMIT_2 = 2", "LIMIT_2 = 0"),
        parser("").replace("LIMIT_1 = 1\n", "") + "LIMIT_1 = 1\n",
    ];
    for edited in edits {
        let (sandbox, id) = rejected_by_a_person([3, 3]);
        saying(&sandbox, "judge", yes());
        sandbox.write("parse.py", edited);
        let by_model = sandbox.gdd(&["review", "--revise", &id, "--by", "judge"]);
        by_model.exits(1).prints("is still open");
    }
}

#[test]
fn taking_back_an_approval_opens_the_errors_that_it_closed() {
    for (edited, expected) in [
        (None, json!([[1, 2, "open"], [2, 8, "open"]])),
        (
            Some(parser("").replacen("eval", "int", 1)),
            json!([[1, 2, "fixed"], [2, 8, "open"]]),
        ),
    ] {
        let (sandbox, id) = rejected_by_a_person([2, 8]);
        if let Some(edited) = edited {
            sandbox.write("parse.py", edited);
            sandbox
                .gdd(&["review", "--revise", &id, "--wait", "0"])
                .exits(3);
        }
        for decision in [Decision::Approved, Decision::ChangesRequested] {
            let judgement = Judgement::new(decision).because("On reflection.");
            broker(&sandbox).judge(&id, &person(), judgement).unwrap();
        }
        assert_eq!(record(&sandbox, &id), expected);
    }
}

#[test]
fn a_persons_next_objection_keeps_findings_whose_own_lines_are_unchanged() {
    let (sandbox, id) = rejected_by_a_person([2, 8]);
    let edited = parser("")
        .replacen("eval", "int", 1)
        .replace("table", "rows");
    sandbox.write("parse.py", edited);
    sandbox
        .gdd(&["review", "--revise", &id, "--wait", "0"])
        .exits(3);
    let objection = Judgement::new(Decision::ChangesRequested).because("Not yet.");
    broker(&sandbox).judge(&id, &person(), objection).unwrap();
    assert_eq!(
        record(&sandbox, &id),
        json!([[1, 2, "fixed"], [2, 8, "open"]])
    );
}

/// The first `eval` was dismissed by a person and committed, and now the file is edited again.
fn dismissed_and_edited() -> (Sandbox, FakePeer) {
    let (sandbox, peer, id) = rejected();
    let broker = broker(&sandbox);
    broker
        .dismiss(&id, &[1], &person(), Some("Only our own text comes here."))
        .unwrap();
    broker
        .judge(&id, &person(), Judgement::new(Decision::Approved))
        .unwrap();
    broker.close(&id).unwrap();
    sandbox.commit("Parse");
    sandbox.write("parse.py", parser("import os\n"));
    (sandbox, peer)
}

#[test]
fn a_dismissal_covers_that_fault_on_that_code_in_a_later_review_and_nothing_else() {
    let (sandbox, peer) = dismissed_and_edited();
    peer.script(&objecting(&[
        (3, EVAL_REWORDED),
        (3, "Leading zeros are a syntax error in eval."),
        (11, EVAL),
    ]));
    let report = review(&sandbox, "judge").exits(1).json();
    assert!(peer.prompts()[1].contains("dismissed by the user (Only our own text comes here.)"));
    assert_eq!(each(&report["findings"], "/line"), json!([3, 11]));
    let suppressed = &report["closed_findings"][0];
    assert_eq!(
        (&suppressed["message"], &suppressed["dismissal"]["repeats"]),
        (&json!(EVAL_REWORDED), &json!(1))
    );
}

#[test]
fn a_dismissal_ends_with_its_code() {
    let (sandbox, peer) = dismissed_and_edited();
    sandbox.write(
        "parse.py",
        parser("").replacen("eval(text)", "eval(input())", 1),
    );
    peer.script(&objecting(&[(2, EVAL), (10, EVAL)]));
    let report = review(&sandbox, "judge").exits(1).json();
    assert_eq!(each(&report["findings"], "/line"), json!([2, 10]));
}

#[test]
fn what_is_suppressed_stays_on_record_without_a_verdict_and_can_be_opened() {
    let (sandbox, peer) = dismissed_and_edited();
    peer.script(&objecting(&[(3, EVAL)]));
    let id = id(&review(&sandbox, "judge").exits(3).json());
    assert_eq!(record(&sandbox, &id), json!([[2, 3, "dismissed"]]));
    sandbox
        .gdd(&["reviews", "dismiss", &id, "--undo"])
        .exits(2)
        .says("only a person");
    broker(&sandbox)
        .undo_dismissal(&id, &[], &person())
        .unwrap();
    again(&sandbox, &id, "judge").exits(1);
    assert_eq!(record(&sandbox, &id), json!([[2, 3, "open"]]));
}

#[test]
fn a_scripts_dismissal_holds_in_no_later_review() {
    let (sandbox, peer, id) = rejected();
    sandbox
        .gdd(&["reviews", "dismiss", &id])
        .exits(0)
        .prints(EVAL)
        .says("--undo");
    sandbox.gdd(&["reviews", "withdraw", &id]).exits(0);
    sandbox.write("parse.py", parser("import os\n"));
    peer.script(&objecting(&[(3, EVAL)]));
    assert_eq!(
        each(
            &review(&sandbox, "judge").exits(1).json()["findings"],
            "/line"
        ),
        json!([3])
    );
}

#[test]
fn opening_an_error_again_takes_the_approval_with_it() {
    let (sandbox, peer, id) = rejected();
    broker(&sandbox).dismiss(&id, &[], &person(), None).unwrap();
    appeal(&sandbox, &id);
    peer.script(&json!({"text": yes()}));
    sandbox.gdd(&["reviews", "wait", &id]).exits(0);
    broker(&sandbox)
        .undo_dismissal(&id, &[1], &person())
        .unwrap();
    assert_eq!(outcome(&sandbox, &id)["status"], "changes_requested");
    gate(&sandbox).exits(1);
}

#[test]
fn an_edit_to_another_file_fixes_an_error_only_if_its_own_reviewer_says_so() {
    for (by, answer, status, state) in [
        ("judge", answering(yes(), "fixed"), 0, "fixed"),
        ("judge", json!({"text": yes()}), 0, "withdrawn"),
        ("other", answering(yes(), "fixed"), 1, "open"),
    ] {
        let (sandbox, peer, id) = rejected();
        peer.script(&answer);
        fake_peer(&sandbox, "other", answer);
        sandbox.write("caller.py", "number('1')\n");
        sandbox
            .gdd(&["review", "--revise", &id, "--by", by])
            .exits(status);
        assert_eq!(record(&sandbox, &id), json!([[1, 2, state]]));
    }
}

#[test]
fn a_fixed_finding_is_open_again_when_its_file_comes_back() {
    let (sandbox, peer, id) = rejected();
    saying(&sandbox, "other", yes());
    sandbox.write("parse.py", parser("").replacen("eval", "int", 1));
    peer.script(&json!({"text": yes()}));
    revise(&sandbox, &id).exits(0);
    sandbox.write("parse.py", parser(""));
    sandbox
        .gdd(&["review", "--revise", &id, "--by", "other"])
        .exits(1);
    assert_eq!(record(&sandbox, &id), json!([[1, 2, "open"]]));
}

#[test]
fn a_fault_that_is_raised_beside_a_fixed_one_gets_a_number_of_its_own() {
    let (sandbox, peer, id) = rejected();
    sandbox.write("parse.py", parser("").replacen("eval", "exec", 1));
    let other = objecting(&[(2, "exec runs whatever code the caller sends.")]);
    peer.script(&answering(other["text"].clone(), "fixed"));
    revise(&sandbox, &id).exits(1);
    assert_eq!(
        record(&sandbox, &id),
        json!([[1, 2, "fixed"], [2, 2, "open"]])
    );
}

#[test]
fn a_finding_follows_a_new_file_that_is_moved_and_edited() {
    let (sandbox, _, id) = rejected();
    std::fs::remove_file(sandbox.root().join("parse.py")).unwrap();
    sandbox.write("lib/read.py", parser("import os\n"));
    let flags = ["--revise", &id, "--intent", "Move it"];
    let findings = &outcome(&sandbox, &submit(&sandbox, &flags))["findings"];
    assert_eq!(
        (each(findings, "/path"), each(findings, "/line")),
        (json!(["lib/read.py"]), json!([3]))
    );
}

#[test]
fn a_suppressed_rewording_is_printed() {
    let (sandbox, peer, id) = rejected();
    broker(&sandbox).dismiss(&id, &[], &person(), None).unwrap();
    sandbox.write("parse.py", parser("import os\n"));
    peer.script(&objecting(&[(3, EVAL_REWORDED), (11, EVAL)]));
    sandbox
        .gdd(&["review", "--revise", &id])
        .exits(1)
        .prints(EVAL_REWORDED);
    sandbox.gdd(&["reviews", "show", &id]).prints(EVAL_REWORDED);
}

#[test]
fn an_agent_gets_no_second_try_at_the_same_change() {
    let (mut sandbox, peer, id) = rejected();
    let other = saying(&sandbox, "other", yes());
    sandbox.write(".git/info/exclude", ".design\n");
    sandbox.gdd(&["peers", "enable", "judge", "other"]).exits(0);
    peer.script(&json!({"text": yes()}));
    sandbox.set("CLAUDECODE", "1");
    let dismissed = sandbox.gdd(&["reviews", "dismiss", &id, "-m", "Wrong."]);
    dismissed.exits(0);
    let shown = sandbox.gdd(&["reviews", "show", &id]);
    shown.prints("from a script or an agent (Wrong.)");

    let revising = |flags: &[&str]| sandbox.gdd(&[&["review", "--revise", &id], flags].concat());
    revising(&[]).exits(2).says("Change the code");
    revising(&["--by", "other"])
        .exits(2)
        .says("Change the code");
    let by_mcp = json!({"intent": "Other words", "review_id": id});
    let refusal = (sandbox.mcp(&["--role", "proposer"])).call("review_changes", by_mcp);
    assert_eq!(refusal["code"], "wrong_state", "{refusal}");
    let argued = revising(&["--description", "It is only ever ours.", "--by", "other"]);
    argued.exits(2).says("judge turned this very change down");
    appeal(&sandbox, &id);
    again(&sandbox, &id, "other")
        .exits(2)
        .says("judge turned this very change down");
    assert_eq!((peer.calls().len(), other.calls().len()), (1, 0));
    again(&sandbox, &id, "judge").exits(0);
}

#[test]
fn an_argument_or_a_persons_dismissal_lets_the_same_code_be_read_again() {
    let (sandbox, peer, id) = rejected();
    let argued = ["review", "--revise", &id, "--description", "It is ours."];
    sandbox.gdd(&argued).exits(1);
    assert!(!peer.prompts()[1].contains("revised since"));
    broker(&sandbox).dismiss(&id, &[], &person(), None).unwrap();
    peer.script(&json!({"text": yes()}));
    revise(&sandbox, &id).exits(0);
}
