//! Several reviewers as one.

use super::*;

const REWORDED: &str = "Division by zero when the list is empty.";

fn panel(sandbox: &Sandbox) -> Output {
    sandbox.gdd(&["--json", "review", "--by", "ann", "--by", "bob"])
}

fn finding(line: u32, severity: &str, message: &str) -> Value {
    json!({"path": "b/mean.py", "line": line, "severity": severity, "message": message})
}

fn with_findings(mut answer: Value, findings: Value) -> Value {
    answer["findings"] = findings;
    answer
}

#[test]
fn members_are_asked_side_by_side_and_their_findings_are_merged_and_ranked() {
    let sandbox = changed();
    let first = json!([
        finding(1, "info", "It has no docstring."),
        finding(2, "error", "A generator has no length."),
        finding(2, "warning", REWORDED)
    ]);
    let peers = [("ann", with_findings(no(), first)), ("bob", no())]
        .map(|(name, answer)| fake_peer(&sandbox, name, json!({"held": true, "text": answer})));
    let running = sandbox.start(&["--json", "review", "--by", "ann", "--by", "bob"]);
    peers.iter().for_each(|peer| peer.wait_for_calls(1));
    peers.iter().for_each(FakePeer::release);
    let report = running.finish().exits(1).json();
    let findings = &report["findings"];
    assert_eq!(
        each(findings, "/raised_by"),
        json!([["ann", "bob"], ["ann"], ["ann"]])
    );
    assert_eq!(
        each(findings, "/severity"),
        json!(["error", "error", "info"])
    );
    assert_eq!(
        (&findings[0]["message"], &findings[0]["other_wordings"]),
        (&json!(FAULT), &json!([REWORDED]))
    );
    assert_eq!(
        each(&report["attempts"], "/reviewer"),
        json!(["ann", "bob"])
    );
    assert_eq!(
        (&report["round"], &report["claimed_by"]),
        (&json!(1), &json!("ann+bob"))
    );
}

#[test]
fn any_objection_blocks_and_an_approval_needs_every_member() {
    let (approves, objects, fails) = (
        json!({"text": yes()}),
        json!({"text": no()}),
        json!({"error": "HTTP 401"}),
    );
    for (ann, bob, status) in [
        (&approves, &approves, 0),
        (&approves, &objects, 1),
        (&fails, &objects, 1),
        (&approves, &fails, 3),
    ] {
        let sandbox = changed();
        fake_peer(&sandbox, "ann", ann.clone());
        fake_peer(&sandbox, "bob", bob.clone());
        assert_eq!(
            panel(&sandbox).exits(status).json()["attempts"]
                .as_array()
                .unwrap()
                .len(),
            2
        );
        gate(&sandbox).exits(status.min(1));
    }
}

#[test]
fn a_retry_asks_only_the_member_that_failed() {
    let sandbox = changed();
    let ann = saying(&sandbox, "ann", yes());
    let bob = fake_peer(
        &sandbox,
        "bob",
        json!([{"times": 2, "error": "HTTP 401"}, {"text": yes()}]),
    );
    let id = id(&panel(&sandbox)
        .exits(3)
        .says("--by ann+bob` asks only")
        .json());
    again(&sandbox, &id, "ann+bob").exits(3);
    let report = again(&sandbox, &id, "bob+ann").exits(0).json();
    assert_eq!((ann.calls().len(), bob.calls().len()), (1, 3));
    assert_eq!(
        each(&report["attempts"], "/verdict"),
        json!(["approved", null, null, "approved"])
    );
    assert_eq!(
        report["attempts"][0]["verdict_id"],
        report["attempts"][3]["verdict_id"]
    );
}

#[test]
fn a_warning_is_checked_by_a_member_who_did_not_raise_it() {
    let sandbox = changed();
    let ann = saying(
        &sandbox,
        "ann",
        with_findings(yes(), json!([finding(2, "warning", FAULT)])),
    );
    let check = json!({"checks": [{"id": 1, "result": "confirmed", "blocks": true, "evidence": "report() passes []."}]});
    fake_peer(
        &sandbox,
        "bob",
        json!([{"contains": "Try to refute", "text": check}, {"text": yes()}]),
    );
    let report = panel(&sandbox).exits(1).json();
    assert_eq!(report["findings"][0]["check"]["checker"], "bob");
    assert_eq!(
        each(&report["attempts"], "/verdict"),
        json!(["changes_requested", "approved"])
    );
    assert_eq!(ann.calls().len(), 1);
}

#[test]
fn a_project_may_list_a_panel_of_enabled_peers() {
    let sandbox = changed();
    let [ann, bob] = ["ann", "bob"].map(|name| saying(&sandbox, name, yes()));
    configure(&sandbox, &json!({"review": {"by": ["ann", "bob"]}}));
    sandbox.gdd(&["peers", "enable", "ann"]).exits(0);
    sandbox.gdd(&["review"]).exits(2).says("bob");
    assert!(ann.calls().is_empty());
    sandbox.gdd(&["peers", "enable", "bob"]).exits(0);
    sandbox.gdd(&["review"]).exits(0).prints("ann+bob");
    assert_eq!(bob.calls().len(), 1);
}

#[test]
fn a_panel_has_at_most_six_different_members_and_no_person() {
    let sandbox = changed();
    let names = ["p1", "p2", "p3", "p4", "p5", "p6", "p7"];
    let peers = names.map(|name| saying(&sandbox, name, yes()));
    review(&sandbox, &names.join("+"))
        .exits(2)
        .says("at most 6");
    review(&sandbox, "p1+human")
        .exits(2)
        .says("cannot sit on a panel");
    review(&sandbox, "p1+nobody").exits(2).says("nobody");
    assert_eq!(
        review(&sandbox, "p1+P1").exits(0).json()["claimed_by"],
        "p1"
    );
    assert_eq!(
        peers.iter().map(|peer| peer.calls().len()).sum::<usize>(),
        1
    );
}

#[test]
fn a_plus_in_the_name_of_a_model_makes_no_panel() {
    let sandbox = changed();
    saying(&sandbox, "codex", yes());
    let report = review(&sandbox, "codex:large+tuned").exits(0).json();
    assert_eq!(
        each(&report["attempts"], "/reviewer"),
        json!(["codex:large+tuned"])
    );
}

#[test]
fn what_one_member_found_is_shown_while_another_has_no_verdict() {
    let sandbox = changed();
    let ann = saying(
        &sandbox,
        "ann",
        with_findings(yes(), json!([finding(1, "info", "It has no docstring.")])),
    );
    fake_peer(
        &sandbox,
        "bob",
        json!([{"times": 1, "error": "HTTP 401"}, {"text": yes()}]),
    );
    let first = panel(&sandbox).exits(3).prints("not every member").json();
    let second = panel(&sandbox).exits(0).json();
    for report in [first, second] {
        assert_eq!(each(&report["findings"], "/id"), json!([1]));
    }
    assert_eq!(ann.calls().len(), 1);
}

#[test]
fn a_member_that_had_answered_keeps_its_attempt_when_the_wait_runs_out() {
    let sandbox = changed();
    saying(&sandbox, "ann", yes());
    let bob = fake_peer(&sandbox, "bob", json!({"act": "hang"}));
    let id = submit(&sandbox, &["--by", "ann+bob"]);
    let attempts = |seconds: u32| {
        let seconds = seconds.to_string();
        let wait = [
            "--json", "reviews", "wait", &id, "--by", "ann+bob", "--wait", &seconds,
        ];
        sandbox.gdd(&wait).exits(3).json()["attempts"].take()
    };
    // A slow machine needs a longer wait before `ann` has answered.
    let has_answer = |attempts: &Value| {
        attempts
            .as_array()
            .unwrap()
            .iter()
            .any(|attempt| attempt["verdict"] == "approved")
    };
    let attempts = (1..8)
        .map(|step| attempts(1 << step))
        .find(has_answer)
        .unwrap();
    let last = attempts.as_array().unwrap().last().unwrap();
    assert_eq!(
        (&last["reviewer"], &last["calls"], &last["failure"]["class"]),
        (&json!("bob"), &json!(1), &json!("interrupted"))
    );
    bob.wait_until_gone();
}

#[test]
fn an_agents_proposal_keeps_the_panel_of_the_review_that_it_joins() {
    for (bob, status) in [
        (json!({"error": "HTTP 401"}), 3),
        (json!({"text": no()}), 1),
    ] {
        let mut sandbox = changed();
        saying(&sandbox, "ann", yes());
        fake_peer(&sandbox, "bob", bob);
        sandbox.gdd(&["peers", "enable", "ann", "bob"]).exits(0);
        review(&sandbox, "ann+bob").exits(status);
        if status == 1 {
            sandbox.write("mean.py", sandbox.read("mean.py") + "# Checked.\n");
        }
        sandbox.set("CLAUDECODE", "1");
        review(&sandbox, "ann").exits(2).says("the panel ann+bob");
    }
}

#[test]
fn an_agent_cannot_leave_a_member_out() {
    let mut sandbox = changed();
    saying(&sandbox, "ann", yes());
    fake_peer(&sandbox, "bob", json!({"error": "HTTP 401"}));
    sandbox.gdd(&["peers", "enable", "ann", "bob"]).exits(0);
    configure(&sandbox, &json!({"review": {"by": ["ann", "bob"]}}));
    sandbox.set("CLAUDECODE", "1");
    let id = id(&sandbox.gdd(&["--json", "review"]).exits(3).json());
    again(&sandbox, &id, "ann")
        .exits(2)
        .says("the panel ann+bob");
    review(&sandbox, "ann").exits(2).says("the panel ann+bob");
    again(&sandbox, &id, "bob+ann").exits(3);
}
