//! Estimates.

use super::*;

#[test]
fn a_dry_run_stores_nothing_and_foresees_the_calls_of_the_real_one() {
    let sandbox = changed();
    sandbox.write(
        "long.txt",
        "The tide comes in, and goes out.\n".repeat(5000),
    );
    let api = serving(
        &sandbox,
        json!({"review_calls": 2}),
        [Reply::chat(APPROVAL)],
    );
    let estimate = run(&sandbox, "review --dry-run --json --by m")
        .exits(0)
        .says("the budget may stop this (budget.review_calls")
        .json();
    assert!(api.received().is_empty());
    for state in [".planning", ".design", "../home/.config/gdd/ledger.sqlite3"] {
        assert!(!sandbox.root().join(state).exists(), "{state}");
    }

    sandbox.user_config(&settings(&api, json!({})));
    review(&sandbox).exits(0);
    let requests = api.received();
    let tokens = requests.iter().map(|request| {
        let prompt = request.body["messages"][0]["content"].as_str().unwrap();
        prompt.len().div_ceil(3) as u64
    });
    let (calls, input) = (requests.len() as u64, tokens.sum::<u64>());
    assert!(calls > 2);
    let with_output = |output| [calls, input, output, input * 50 + output * 250, 0];
    assert_eq!(figures(&estimate), with_output(calls * 1000));
    assert_eq!(figures(&estimate["reviewers"][0]), figures(&estimate));

    // The peer's answers have now shown how long they are.
    run(&sandbox, "reviews withdraw").exits(0);
    let estimate = run(&sandbox, "review --dry-run --json --by m").json();
    assert_eq!(figures(&estimate), with_output(calls * 20));
}

#[test]
fn where_gdd_chooses_the_estimate_is_for_the_dearest() {
    let sandbox = changed();
    let api = FakeApi::start([stall()]);
    let mut settings = settings(&api, json!({}));
    settings["prices"] = json!({"m": {"input": 0, "output": 1}, "n": {"input": 0, "output": 9}});
    sandbox.user_config(&settings);
    let estimate = run(&sandbox, "review --dry-run --json").exits(0).json();
    assert_eq!(
        (&estimate["calls"], &estimate["cost_usd"]),
        (&json!(1), &json!(0.009))
    );
    assert_eq!(estimate["reviewers"][2]["unpriced_calls"], 1);
    run(&sandbox, "review --dry-run")
        .prints("gdd chooses one")
        .prints("~$0.0090");
    run(&sandbox, "review --dry-run --by o").prints("1,000 out, 1 unpriced call");
    run(&sandbox, "review --dry-run --by human")
        .exits(0)
        .prints("No model would be asked");
}

#[test]
fn a_council_has_a_shortest_and_a_longest_course() {
    let sandbox = changed();
    let api = serving(&sandbox, json!({"daily_calls": 5}), [stall()]);
    let review = run(&sandbox, "review --dry-run --json --by council")
        .exits(0)
        .json();
    assert_eq!(
        (&review["fewest"]["calls"], &review["calls"]),
        (&json!(4), &json!(10))
    );
    assert_eq!(review["over_budget"][0]["name"], "daily_calls");

    let plan = run(&sandbox, "synod --dry-run --json --rounds 3 Why?")
        .exits(0)
        .json();
    assert_eq!(plan["calls"], json!({"min": 4, "max": 10}));
    assert_eq!(plan["output_tokens"], 10_000);
    let input = plan["input_tokens"].as_f64().unwrap();
    assert!((plan["cost_usd"].as_f64().unwrap() - (input * 50e-6 + 2.5)).abs() < 1e-9);
    assert!(api.received().is_empty());
    assert!(!sandbox.root().join(".design").exists());
}
