//! Caps on calls and dollars.

use super::*;

fn last_failure(report: &Value) -> &Value {
    &report["attempts"].as_array().unwrap().last().unwrap()["failure"]
}

#[test]
fn sixteen_racing_processes_never_pass_a_cap_on_calls() {
    let sandbox = changed();
    let api = serving(&sandbox, json!({}), [Reply::chat("Yes.")]);
    // The first race also creates the ledger.
    for (cap, answered) in [(5, 5), (6, 1), (17, 11)] {
        sandbox.user_config(&settings(&api, json!({"daily_calls": cap})));
        let racers: Vec<_> = (0..16)
            .map(|racer| {
                let project = [".", "../tmp"][racer % 2];
                let mut racer = sandbox.start(&["-C", project, "ask", "--peer", "m", "-"]);
                racer.send(b"Why?");
                racer
            })
            .collect();
        // Each waits for the end of its input, so they set off together.
        let ends: Vec<Output> = std::thread::scope(|scope| {
            let threads = Vec::from_iter(
                racers
                    .into_iter()
                    .map(|racer| scope.spawn(|| racer.finish())),
            );
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        let (done, refused): (Vec<_>, Vec<_>) =
            ends.into_iter().partition(|end| end.code == Some(0));
        for end in refused {
            end.exits(3).says(&format!("{cap} of {cap} calls today"));
        }
        assert_eq!((done.len(), api.received().len()), (answered, cap));
        assert_eq!(outcomes(&sandbox), vec!["answered"; cap]);
    }
}

#[test]
fn a_refused_review_has_no_verdict_and_blames_nobody() {
    let sandbox = changed();
    let api = serving(&sandbox, json!({"daily_calls": 0}), [Reply::chat(APPROVAL)]);
    let report = run(&sandbox, "review --json --by auto")
        .exits(3)
        .says("budget.daily_calls: 0 of 0 calls today")
        .says("config.json")
        .json();
    assert_eq!(last_failure(&report)["class"], "budget");
    let attempts = report["attempts"].as_array().unwrap();
    assert_eq!((attempts.len(), &attempts[0]["calls"]), (1, &json!(0)));
    assert_eq!(attempts[0]["usage"]["unpriced_calls"], 0);
    assert!(api.received().is_empty());

    let project = gdd_tandem::Project::at(&sandbox.root()).unwrap();
    let broker = gdd_review_broker::Broker::open(project.database().unwrap(), project).unwrap();
    assert_eq!(broker.reviewer_totals().unwrap()[0].failures, 0);
    run(&sandbox, "reviews list").exits(0);
    let posterior = sandbox.root().join(".design/telemetry/posterior.json");
    let posterior = std::fs::read_to_string(posterior).unwrap_or_default();
    let posterior: Value = serde_json::from_str(&posterior).unwrap_or_default();
    for arm in posterior["arms"].as_array().into_iter().flatten() {
        assert_eq!(arm["alpha"], arm["beta"], "{arm}");
    }

    sandbox.user_config(&settings(&api, json!({"daily_calls": 1})));
    review(&sandbox).exits(0);
}

#[test]
fn a_refused_delegation_earns_no_reward() {
    let sandbox = changed();
    serving(&sandbox, json!({"daily_calls": 1}), [Reply::chat("Yes.")]);
    sandbox.write(
        "agents/scout.md",
        "---\nname: scout\ndelegate_to: m-research\n---\n",
    );
    sandbox.write(".design/budget.json", r#"{"adaptive_mode": "full"}"#);
    let evidence_after = |status| {
        run(&sandbox, "ask --agent scout Why?").exits(status);
        let posterior = sandbox.read(".design/telemetry/posterior.json");
        let posterior: Value = serde_json::from_str(&posterior).unwrap();
        let arms = posterior["arms"].as_array().unwrap().iter();
        let weight = |arm: &Value| arm["alpha"].as_f64().unwrap() + arm["beta"].as_f64().unwrap();
        arms.map(|arm| weight(arm) - 10.0).sum::<f64>().round()
    };
    assert_eq!([evidence_after(0), evidence_after(3)], [1.0, 1.0]);
}

#[test]
fn a_check_that_is_refused_leaves_no_approval() {
    let sandbox = changed();
    let warning =
        json!({"path": "tide.txt", "line": 1, "severity": "warning", "message": "It floods."});
    let warned = json!({"verdict": "approved", "summary": "Sound.", "findings": [warning]});
    let api = serving(
        &sandbox,
        json!({"review_calls": 1}),
        [Reply::chat(&warned.to_string())],
    );
    let report = review(&sandbox).exits(3).json();
    assert_eq!(last_failure(&report)["class"], "budget");
    assert_eq!(api.received().len(), 1);
}

#[test]
fn a_reviews_cap_covers_all_its_rounds_and_reviewers_and_nothing_else() {
    let sandbox = changed();
    let objection = r#"{"verdict": "changes_requested", "summary": "It floods.", "findings": []}"#;
    let replies = [objection, objection, APPROVAL].map(Reply::chat);
    serving(&sandbox, json!({"review_usd": 0.02}), replies);
    let id = review(&sandbox).exits(1).json()["review_id"].take();
    let revise = |text: &str, by: &str| {
        sandbox.write("tide.txt", text);
        run(
            &sandbox,
            &format!("review --revise {} --by {by}", id.as_str().unwrap()),
        )
    };
    revise("three\n", "n").exits(1);
    revise("four\n", "o")
        .exits(3)
        .says("budget.review_usd: $0.0200 of $0.0200");

    ask(&sandbox).exits(0);
    run(&sandbox, "review --by m --no-diff --description Dredge").exits(0);
}

#[test]
fn a_project_can_lower_the_budget_but_not_raise_it() {
    let sandbox = changed();
    commit_budget(&sandbox, json!({"daily_calls": 100}));
    let api = serving(&sandbox, json!({"daily_calls": 1}), [Reply::chat(APPROVAL)]);
    ask(&sandbox).exits(0);
    ask(&sandbox).exits(3).says("1 of 1 calls today)");
    review(&sandbox).exits(3).says("1 of 1 calls today)");

    sandbox.user_config(&settings(&api, json!({"daily_calls": 50})));
    commit_budget(&sandbox, json!({"daily_calls": 2}));
    run(&sandbox, "-C ../tmp ask --peer m Why?").exits(0);
    ask(&sandbox).exits(0);
    let is_refused = |line| {
        run(&sandbox, line)
            .exits(3)
            .says("2 of 2 calls today in this project")
    };
    is_refused("ask --peer m Why?").says(".planning/config.json");

    is_refused("review HEAD~..HEAD --by m");

    // A change has no say in its own review, before its commit or after it.
    sandbox.write(".planning/config.json", "{}");
    is_refused("review --by m");
    sandbox.git(&["commit", "-qm", "Lift the cap", ".planning/config.json"]);
    is_refused("review HEAD --by m");
    ask(&sandbox).exits(0);
}

#[test]
fn calls_under_way_or_cut_off_count_against_dollars_and_those_turned_away_do_not() {
    let sandbox = changed();
    let no_key = Reply::json(401, json!({"error": {"message": "Bad key."}}));
    let api = serving(&sandbox, json!({"daily_usd": 0.2}), [no_key, stall()]);
    assert_eq!(ask(&sandbox).exits(3).json()["error"]["class"], "auth");
    // An answer of 1,000 tokens would cost $0.25.
    let mut running = sandbox.start(&["ask", "--peer", "m", "Why?"]);
    wait_for_requests(&api, 2);
    ask(&sandbox)
        .exits(3)
        .says("$0.0000 of $0.2000 today, and $0.2501 held");
    running.kill();
    ask(&sandbox).exits(3).says("$0.2501 held");
    assert_eq!(outcomes(&sandbox), ["auth", "interrupted"]);
    assert_eq!(figures(&cost(&sandbox)), [2, 0, 0, 0, 2]);
}

#[test]
fn a_peer_without_a_price_is_warned_of_and_only_a_free_one_passes_a_spent_cap() {
    let sandbox = changed();
    let api = FakeApi::start([Reply::chat("Yes.")]);
    let mut settings = settings(&api, json!({"daily_usd": 0.01}));
    settings["prices"] = json!({"m": {"input": 50, "output": 250}, "o": {"input": 0, "output": 0}});
    sandbox.user_config(&settings);
    run(&sandbox, "ask --peer n Why?")
        .exits(0)
        .says("the cost of n's calls is unknown");
    ask(&sandbox).exits(0);
    ask(&sandbox).exits(3);
    run(&sandbox, "ask --peer n Why?").exits(3).says("[budget]");
    run(&sandbox, "ask --peer o Why?").exits(0);
}

#[test]
fn a_running_pool_heeds_a_new_cap_and_asks_only_once() {
    let sandbox = changed();
    let api = serving(&sandbox, json!({}), [Reply::chat(APPROVAL)]);
    let served = sandbox.serve(&["--reviewer", "m", "--reviewer", "n"]);
    sandbox.user_config(&settings(&api, json!({"daily_calls": 0})));
    let submit = |line| run(&sandbox, line).json()["review_id"].take();
    let id = submit("review --json --wait 0");
    let state = || {
        run(
            &sandbox,
            &format!("reviews wait --json --wait 0 {}", id.as_str().unwrap()),
        )
        .json()
    };
    let deadline = Instant::now() + Duration::from_secs(120);
    while state()["needs_person"].is_null() {
        assert!(Instant::now() < deadline, "{}", state());
    }

    // By the time that the pool has judged a later review, it has passed over this one.
    sandbox.user_config(&settings(&api, json!({})));
    let later = submit("review --json --wait 0 --no-diff --description Dredge");
    run(
        &sandbox,
        &format!("reviews wait {}", later.as_str().unwrap()),
    )
    .exits(0);
    drop(served);
    let state = state();
    assert_eq!(state["attempts"].as_array().unwrap().len(), 1);
    assert!(
        state["needs_person"]
            .to_string()
            .contains("budget.daily_calls")
    );
    assert_eq!(api.received().len(), 1);
}

#[test]
fn a_budget_that_would_cap_nothing_is_an_error() {
    let sandbox = changed();
    for (budget, problem) in [
        (
            json!({"daily_dollars": 1}),
            "`budget.daily_dollars` is no cap",
        ),
        (json!({"dailyUsd": 1}), "must be spelt `daily_usd`"),
        (json!({"daily_usd": "$5"}), "must be a number of US dollars"),
        (json!({"review_usd": -1}), "0 or more"),
        (json!({"daily_calls": 1.5}), "must be a whole number"),
        (json!(5), "expected an object"),
    ] {
        let api = serving(&sandbox, budget, [Reply::chat("Yes.")]);
        ask(&sandbox).exits(2).says(problem);
        assert!(api.received().is_empty());
    }
    let api = serving(&sandbox, json!({}), [Reply::chat("Yes.")]);
    commit_budget(&sandbox, json!({"daily_calls": "few"}));
    ask(&sandbox).exits(3).says("must be a whole number");
    review(&sandbox).exits(2).says("must be a whole number");
    assert!(api.received().is_empty());
}

#[test]
fn a_reply_that_broke_off_without_its_counts_stays_held() {
    let sandbox = changed();
    let broken_off = Reply::events(&[
        json!({"choices": [{"delta": {"content": "Because"}}]}),
        json!({"error": {"message": "Busy.", "code": 503}}),
    ]);
    let api = serving(&sandbox, json!({"daily_usd": 0.2}), [broken_off]);
    ask(&sandbox).exits(3).says("$0.2501 held");
    assert_eq!(api.received().len(), 1);
}

#[test]
fn a_panel_shares_its_reviews_cap_and_a_retry_asks_only_who_was_refused() {
    let sandbox = changed();
    let api = serving(
        &sandbox,
        json!({"review_calls": 2}),
        [Reply::chat(APPROVAL)],
    );
    let panel = "review --json --by m --by n --by o";
    let estimate = run(&sandbox, &format!("{panel} --dry-run")).exits(0).json();
    assert_eq!(
        (&estimate["calls"], &estimate["reviewers"][2]["calls"]),
        (&json!(3), &json!(1))
    );

    let report = run(&sandbox, panel).exits(3).json();
    assert_eq!(last_failure(&report)["class"], "budget");
    assert_eq!(api.received().len(), 2);
    sandbox.user_config(&settings(&api, json!({"review_calls": 3})));
    run(&sandbox, panel).exits(0);
    assert_eq!(
        figures(&cost(&sandbox)["by_review"][0]),
        [3, 300, 60, 30_000, 0]
    );
}
