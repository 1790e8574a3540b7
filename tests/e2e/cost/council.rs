//! A council under a budget.

use super::*;

fn agreeing(sandbox: &Sandbox, budget: Value) -> FakeApi {
    let answer = crate::synod::answer("It is sound.\n\n## Findings\n\nNone.", "approve");
    serving(sandbox, budget, [Reply::chat(&answer)])
}

#[test]
fn a_council_that_meets_the_budget_does_not_decide_with_fewer_seats() {
    // Two calls would make a quorum, and three leave out only the chair.
    for cap in [2, 3] {
        let sandbox = changed();
        agreeing(&sandbox, json!({"review_calls": cap}));
        let report = run(&sandbox, "review --json --by council").exits(3).json();
        let attempt = &report["attempts"][0];
        assert_eq!(attempt["failure"]["class"], "budget");
        assert_eq!(attempt["usage"]["input_tokens"], cap * 100);
        let cost = cost(&sandbox);
        assert_eq!(cost["by_review"][0]["review_id"], report["review_id"]);
        assert_eq!(figures(&cost), [cap, cap * 100, cap * 20, cap * 10_000, 0]);
    }
}

#[test]
fn a_deliberation_that_was_refused_resumes_without_paying_twice() {
    let sandbox = changed();
    let api = agreeing(&sandbox, json!({"review_calls": 2}));
    let stopped = run(&sandbox, "synod --json Why?")
        .exits(3)
        .says("2 of 2 calls")
        .json();
    assert_eq!(
        (&stopped["class"], &stopped["answer"]),
        (&json!("budget"), &Value::Null)
    );
    run(&sandbox, "synod resume").exits(3).says("2 of 2 calls");

    sandbox.user_config(&settings(&api, json!({"review_calls": 4})));
    let outcome = run(&sandbox, "synod resume --json").exits(0).json();
    assert_eq!(outcome["panel"].as_array().unwrap().len(), 3);
    assert_eq!(api.received().len(), 4);
    run(&sandbox, "synod Again?").exits(0);
    let cost = cost(&sandbox);
    assert_eq!(
        cost["by_deliberation"][1]["session_id"],
        stopped["session_id"]
    );
    assert_eq!(
        figures(&cost["by_deliberation"][1]),
        [4, 400, 80, 40_000, 0]
    );
    assert_eq!(cost["calls"], 8);
}

#[test]
fn a_trial_that_was_refused_marks_no_model_as_failed() {
    let sandbox = changed();
    let api = agreeing(&sandbox, json!({"daily_calls": 0}));
    run(&sandbox, "synod setup")
        .exits(2)
        .says("budget.daily_calls");
    sandbox.user_config(&settings(&api, json!({})));
    let plan = run(&sandbox, "synod --dry-run --json Why?").exits(0).json();
    assert_eq!(plan["seats"].as_array().unwrap().len(), 3);
}
