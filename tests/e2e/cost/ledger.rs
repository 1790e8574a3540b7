//! What the ledger counts, and how `gdd cost` and the page show it.

use super::*;

#[test]
fn every_command_that_asks_is_counted() {
    let sandbox = changed();
    let replies = [APPROVAL, APPROVAL, "ready", APPROVAL].map(Reply::chat);
    let api = serving(&sandbox, json!({}), replies);
    assert_eq!(figures(&cost(&sandbox)), [0; 5]);
    assert!(!ledger_path(&sandbox).exists());

    ask(&sandbox).exits(0);
    let id = review(&sandbox).exits(0).json()["review_id"].take();
    run(&sandbox, "peers check n").exits(0);
    run(&sandbox, "synod setup").exits(0);
    run(&sandbox, "cards learn Tests-come-first").exits(0);
    run(&sandbox, "cards derive --by o");
    let answer = sandbox.mcp(&[]).call("ask_peer", json!({"prompt": "Why?"}));
    assert_eq!(answer["status"], "complete");

    let requests = api.received();
    let posts = requests
        .iter()
        .filter(|request| request.line.starts_with("POST"));
    assert_eq!(posts.count(), 8);
    let report = cost(&sandbox);
    assert_eq!(figures(&report), [8, 800, 160, 80_000, 0]);
    assert_eq!(figures(&report["by_day"][0]), figures(&report));
    assert_eq!(report["by_peer"][0]["peer"], "m");
    assert_eq!(figures(&report["by_peer"][0]), [4, 400, 80, 40_000, 0]);
    assert_eq!(report["by_review"][0]["review_id"], id);
    assert_eq!(figures(&report["by_review"][0]), [1, 100, 20, 10_000, 0]);
}

#[test]
fn each_try_is_a_call_and_a_turn_sums_those_that_were_billed() {
    let sandbox = changed();
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 20});
    let broken_off = Reply::events(&[
        json!({"choices": [{"delta": {"content": "{"}}], "usage": usage}),
        json!({"error": {"message": "Busy.", "code": 503}}),
    ]);
    let replies = [
        server_fault(),
        broken_off,
        without_usage("Hm."),
        Reply::chat(APPROVAL),
    ];
    serving(&sandbox, json!({}), replies);
    let done = review(&sandbox).exits(0).says("$0.0200 + 2 unpriced calls");
    assert_eq!(
        done.json()["attempts"][0]["usage"],
        json!({"input_tokens": 200, "output_tokens": 40, "cost_usd": 0.02, "unpriced_calls": 2, "estimated_calls": 0})
    );
    assert_eq!(
        outcomes(&sandbox),
        ["transient", "transient", "answered", "answered"]
    );
    run(&sandbox, "cost")
        .exits(0)
        .prints("This project: 4 calls, 200 tokens in, 40 out, $0.0200 + 2 unpriced calls");
}

#[test]
fn a_request_that_is_sent_again_without_a_setting_is_a_second_call() {
    let sandbox = changed();
    let refusal = Reply::json(
        400,
        json!({"error": {"message": "Unsupported: temperature"}}),
    );
    let api = FakeApi::start([refusal.clone(), Reply::chat("Yes."), refusal]);
    let mut settings = settings(&api, json!({"daily_calls": 3}));
    settings["peers"]["m"]["temperature"] = json!(0.5);
    sandbox.user_config(&settings);
    ask(&sandbox).exits(0);
    assert_eq!(ask(&sandbox).exits(3).json()["error"]["class"], "budget");
    assert_eq!(
        outcomes(&sandbox),
        ["bad_request", "answered", "bad_request"]
    );
    assert_eq!(api.received().len(), 3);
}

#[test]
fn a_list_price_is_marked_as_an_estimate_wherever_it_shows() {
    let mut sandbox = changed();
    let api = FakeApi::start([Reply::chat(APPROVAL)]);
    sandbox.set("OPENAI_BASE_URL", api.url());
    sandbox.set("OPENAI_API_KEY", "made-up");
    let asked = run(&sandbox, "ask --json --peer openai Why?")
        .exits(0)
        .json();
    assert_eq!(asked["cost_is_estimate"], true);
    run(&sandbox, "ask --peer openai Why?").says("~$0.0004");
    run(&sandbox, "review --by openai")
        .exits(0)
        .says("~$0.0004");
    run(&sandbox, "cost")
        .prints("~$0.0012")
        .prints("from the list prices of 20");
    assert_eq!(cost(&sandbox)["estimated_calls"], 3);
}

#[test]
fn the_report_is_of_one_project_and_any_stretch_of_time() {
    let sandbox = changed();
    serving(&sandbox, json!({}), [Reply::chat("Yes.")]);
    ask(&sandbox).exits(0);
    let ten_days_back = "UPDATE calls SET started_at = started_at - 10 * 86400000";
    open_ledger(&sandbox).execute(ten_days_back, []).unwrap();
    ask(&sandbox).exits(0);
    run(&sandbox, "-C ../tmp ask --peer n Why?").exits(0);

    for (flags, calls, days, projects) in [
        ("--limit 5", 2, 2, 1),
        ("--since 7d", 1, 1, 1),
        ("--all", 3, 2, 2),
        ("--all --since 2w", 3, 2, 2),
        ("--since 2999-01-01", 0, 0, 0),
    ] {
        let report = run(&sandbox, &format!("cost --json {flags}"))
            .exits(0)
            .json();
        let rows = |list: &str| report[list].as_array().unwrap().len();
        let found = (figures(&report)[0], rows("by_day"), rows("by_project"));
        assert_eq!(found, (calls, days, projects), "{flags}");
        assert_eq!(report["today"]["calls"], 2);
    }
    run(&sandbox, "cost --limit 1").prints("and 1 more");
    run(&sandbox, "cost --since soon")
        .exits(2)
        .says("such as 12h");
}

#[test]
fn a_ledger_that_cannot_be_written_stops_calls_only_under_a_budget() {
    let newer = |sandbox: &Sandbox| {
        ask(sandbox).exits(0);
        open_ledger(sandbox)
            .pragma_update(None, "user_version", 2)
            .unwrap();
    };
    let damaged = |sandbox: &Sandbox| std::fs::write(ledger_path(sandbox), [b'x'; 999]).unwrap();
    let harms = [
        (newer as fn(&Sandbox), "a newer gdd"),
        (damaged, "not a database"),
    ];
    for (harm, cause) in harms {
        let sandbox = changed();
        let api = serving(&sandbox, json!({}), [Reply::chat("Yes.")]);
        harm(&sandbox);
        let before = std::fs::read(ledger_path(&sandbox)).unwrap();
        ask(&sandbox).exits(0).says("not being counted").says(cause);
        run(&sandbox, "cost").exits(2).says(cause);

        let sent = api.received().len();
        sandbox.user_config(&settings(&api, json!({"daily_usd": 100})));
        let refused = ask(&sandbox).exits(3).says(cause);
        assert_eq!(refused.json()["error"]["class"], "budget");
        assert_eq!(api.received().len(), sent);
        assert_eq!(std::fs::read(ledger_path(&sandbox)).unwrap(), before);
    }
}

#[test]
fn the_page_has_the_same_figures() {
    let sandbox = changed();
    let answer = crate::synod::answer("It is sound.", "approve");
    let replies = [
        without_usage("Hm."),
        Reply::chat(APPROVAL),
        Reply::chat(&answer),
    ];
    serving(&sandbox, json!({"daily_calls": 50}), replies);
    let id = review(&sandbox).exits(0).json()["review_id"].take();
    let session = run(&sandbox, "synod --json Why?").exits(0).json()["session_id"].take();
    assert_eq!(figures(&cost(&sandbox)), [6, 500, 100, 50_000, 1]);

    let served = sandbox.serve(&[]);
    let get = |path: String| {
        let request = format!("GET /dashboard/api/{path}");
        let (status, body) = served.http.send(&request, &[], "").unwrap();
        assert_eq!(status, 200, "{body}");
        body
    };
    let view: Value = serde_json::from_str(&get("panels/cost".to_owned())).unwrap();
    assert_eq!(
        view[1]["figures"],
        json!([
            ["Calls", "6"],
            ["Tokens in", "500"],
            ["Tokens out", "100"],
            ["Cost", "$0.0500"],
            ["Unpriced calls", "1"]
        ])
    );
    for (path, text) in [
        (
            "panels/cost".to_owned(),
            "budget.daily_calls: 6 of 50 calls today",
        ),
        ("panels/peers".to_owned(), "The cost leaves out 1 call"),
        (
            format!("panels/council?path={}", session.as_str().unwrap()),
            "$0.0400",
        ),
        (
            format!("reviews/{}/panels", id.as_str().unwrap()),
            "2 calls, 100 tokens in, 20 out, $0.0100 + 1 unpriced call",
        ),
    ] {
        let body = get(path);
        assert!(body.contains(text), "{text}: {body}");
    }
}
