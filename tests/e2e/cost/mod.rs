//! The ledger, the budget and estimates.

mod budget;
mod council;
mod dry_run;
mod earlier_calls;
mod ledger;
mod seeded_run;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use gdd_tests::{FakeApi, Output, Reply, Sandbox};
use serde_json::{Value, json};

const APPROVAL: &str = r#"{"verdict": "approved", "summary": "Sound.", "findings": []}"#;

/// A repository with one uncommitted edit.
fn changed() -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.write("tide.txt", "one\n");
    sandbox.commit("Start");
    sandbox.write("tide.txt", "two\n");
    sandbox
}

/// The user's settings, with the enabled peers `m`, `n` and `o` behind one server. A reply of 100
/// tokens in and 20 out costs $0.01.
fn settings(api: &FakeApi, budget: Value) -> Value {
    let peer = json!({"kind": "openai", "base_url": api.url(), "model": "x"});
    json!({
        "peers": {"m": peer, "n": peer, "o": peer},
        "enabled_peers": ["m", "n", "o"],
        "prices": {"x": {"input": 50, "output": 250}},
        "trust_script_verdicts": true,
        "budget": budget,
    })
}

fn serving(sandbox: &Sandbox, budget: Value, replies: impl IntoIterator<Item = Reply>) -> FakeApi {
    let api = FakeApi::start(replies);
    sandbox.user_config(&settings(&api, budget));
    api
}

/// Commits the project's own budget, and nothing else.
fn commit_budget(sandbox: &Sandbox, budget: Value) {
    sandbox.write(
        ".planning/config.json",
        json!({"budget": budget}).to_string(),
    );
    sandbox.git(&["add", "-f", ".planning/config.json"]);
    sandbox.git(&["commit", "-qm", "Set the budget"]);
}

fn stall() -> Reply {
    Reply::raw(200, "application/json", "").then_stall()
}

fn server_fault() -> Reply {
    Reply::json(500, json!({"error": {"message": "Busy."}})).header("retry-after", "0")
}

fn without_usage(text: &str) -> Reply {
    let choice = json!({"message": {"content": text}, "finish_reason": "stop"});
    Reply::json(200, json!({"choices": [choice]}))
}

fn wait_for_requests(api: &FakeApi, count: usize) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while api.received().len() < count {
        assert!(Instant::now() < deadline, "request {count} never came");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn run(sandbox: &Sandbox, line: &str) -> Output {
    sandbox.gdd(&Vec::from_iter(line.split(' ')))
}

fn ask(sandbox: &Sandbox) -> Output {
    run(sandbox, "ask --json --peer m Why?")
}

fn review(sandbox: &Sandbox) -> Output {
    run(sandbox, "review --json --by m")
}

fn cost(sandbox: &Sandbox) -> Value {
    run(sandbox, "cost --json").exits(0).json()
}

/// Calls, tokens in, tokens out, millionths of a dollar, and unpriced calls.
fn figures(totals: &Value) -> [u64; 5] {
    let count = |key: &str| totals[key].as_u64().unwrap();
    [
        count("calls"),
        count("input_tokens"),
        count("output_tokens"),
        (totals["cost_usd"].as_f64().unwrap() * 1e6).round() as u64,
        count("unpriced_calls"),
    ]
}

fn ledger_path(sandbox: &Sandbox) -> PathBuf {
    sandbox.scratch("home/.config/gdd/ledger.sqlite3")
}

fn open_ledger(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(ledger_path(sandbox)).unwrap()
}

fn outcomes(sandbox: &Sandbox) -> Vec<String> {
    let ledger = open_ledger(sandbox);
    let mut statement = ledger
        .prepare("SELECT outcome FROM calls ORDER BY id")
        .unwrap();
    let rows = statement.query_map([], |row| row.get(0)).unwrap();
    rows.map(Result::unwrap).collect()
}
