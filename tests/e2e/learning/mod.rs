//! What reviews leave in the chain, the bandit and the cards.

mod cards;
mod choice;
mod once;
mod page;
mod queue;
mod rewards;
mod story;

use gdd_tests::{HttpClient, Sandbox};
use serde_json::{Value, json};

const CHAIN: &str = ".design/gep/events.jsonl";
const POSTERIOR: &str = ".design/telemetry/posterior.json";
const LEARNINGS: &str = ".orchestrator/metrics/learnings.jsonl";
const SESSIONS: &str = ".orchestrator/metrics/sessions.jsonl";

const FINDING: &str = "Prefer a named constant to the number two";

/// A repository with one uncommitted edit, whose scripts count as a person.
fn project() -> Sandbox {
    let project = crate::sandbox();
    project.user_config(&json!({"trust_script_verdicts": true}));
    project.write("tide.txt", "one\n");
    project.commit("Start");
    project.write("tide.txt", "two\n");
    project
}

/// Commits the edit and makes another, which no earlier review answers or goes on with.
fn edit_again(project: &Sandbox) -> &Sandbox {
    project.commit("Edit");
    project.write("tide.txt", project.read("tide.txt") + "more\n");
    project
}

fn approval() -> Value {
    json!({"text": {"verdict": "approved", "summary": "Sound.", "findings": []}})
}

fn objection() -> Value {
    let finding = json!({"path": "tide.txt", "line": 1, "severity": "error", "message": FINDING});
    json!({"text": {"verdict": "changes_requested", "summary": "Not yet.", "findings": [finding]}})
}

/// Runs `gdd review`, requires this exit status, and returns the review's id.
#[track_caller]
fn review(project: &Sandbox, arguments: &[&str], exit: i32) -> String {
    let output = project.gdd(&[&["review", "--json"], arguments].concat());
    output.exits(exit).json()["review_id"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// The rows of a JSONL file as it is, with no command that could add to it first.
fn lines(project: &Sandbox, file: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(project.root().join(file)).unwrap_or_default();
    let rows = text.lines().map(serde_json::from_str);
    rows.filter_map(Result::ok).collect()
}

/// Each reviewer with any rewards, and its successes and failures.
fn records(project: &Sandbox) -> Vec<(String, u32, u32)> {
    let text = std::fs::read_to_string(project.root().join(POSTERIOR)).unwrap_or_default();
    let posterior: Value = serde_json::from_str(&text).unwrap_or_default();
    let arms = posterior["arms"].as_array().into_iter().flatten();
    arms.filter_map(|arm| {
        let earned = |key: &str| (arm[key].as_f64().unwrap() - 5.0).round() as u32;
        let (name, good, bad) = (arm["delegate"].as_str()?, earned("alpha"), earned("beta"));
        (good + bad > 0).then(|| (name.to_owned(), good, bad))
    })
    .collect()
}

fn get(http: HttpClient, path: &str) -> Value {
    let (status, body) = http
        .send(&format!("GET /dashboard/api/{path}"), &[], "")
        .unwrap();
    assert_eq!(status, 200, "{body}");
    serde_json::from_str(&body).unwrap()
}

/// Makes a move as the page does.
fn post(http: HttpClient, path: &str, body: &Value) -> Value {
    let origin = format!("http://127.0.0.1:{}", http.port);
    let session = get(http, "session");
    let headers = [
        ("Origin", origin.as_str()),
        ("X-Gdd-Token", session["token"].as_str().unwrap()),
    ];
    let line = format!("POST /dashboard/api/{path}");
    let (status, answer) = http.send(&line, &headers, &body.to_string()).unwrap();
    assert_eq!(status, 200, "{answer}");
    serde_json::from_str(&answer).unwrap()
}
