//! Models as reviewers: `gdd review --by`, `gdd reviews wait --by` and the pool.

mod base;
mod briefs;
mod checks;
mod endings;
mod exports;
mod findings;
mod later_rounds;
mod looks;
mod panels;
mod parts;
mod pointers;
mod pool;
mod replies;
mod rounds;
mod secrets;
mod verdicts;

use gdd_review_broker::{Actor, Broker, Origin};
use gdd_tandem::Project;
use gdd_tests::{FakePeer, Output, Sandbox};
use serde_json::{Value, json};

use crate::fake_peer;

const CONFIG: &str = ".planning/config.json";
const BEFORE: &str = "def mean(xs):\n    return 0\n";
const AFTER: &str = "def mean(xs):\n    return sum(xs) / len(xs)\n";
const FAULT: &str = "An empty list divides by zero.";

/// A repository in which `mean.py` has an uncommitted change.
fn changed() -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.write("mean.py", BEFORE);
    sandbox.commit("Start");
    sandbox.write("mean.py", AFTER);
    sandbox
}

/// Commits the project's review settings, and nothing else.
fn configure(sandbox: &Sandbox, settings: &Value) {
    sandbox.write(CONFIG, settings.to_string());
    sandbox.git(&["add", "-f", CONFIG]);
    sandbox.git(&["commit", "-q", "-m", "Configure"]);
}

fn yes() -> Value {
    json!({"verdict": "approved", "summary": "It does what it says.", "findings": []})
}

fn no() -> Value {
    let finding = json!({"path": "mean.py", "line": 2, "severity": "error", "message": FAULT});
    json!({"verdict": "changes_requested", "summary": "One input fails.", "findings": [finding]})
}

/// Installs a peer that always gives this answer.
fn saying(sandbox: &Sandbox, name: &str, answer: Value) -> FakePeer {
    fake_peer(sandbox, name, json!({"text": answer}))
}

fn review(sandbox: &Sandbox, by: &str) -> Output {
    sandbox.gdd(&["--json", "review", "--by", by])
}

/// Has the same round reviewed again.
fn again(sandbox: &Sandbox, id: &str, by: &str) -> Output {
    sandbox.gdd(&["--json", "reviews", "wait", id, "--by", by])
}

/// Puts the uncommitted change in the queue, and returns the review's id.
fn submit(sandbox: &Sandbox, flags: &[&str]) -> String {
    let arguments = [&["--json", "review", "--wait", "0"], flags].concat();
    id(&sandbox.gdd(&arguments).exits(3).json())
}

/// The review's outcome as it stands.
fn outcome(sandbox: &Sandbox, id: &str) -> Value {
    (sandbox.gdd(&["--json", "reviews", "wait", id, "--wait", "0"])).json()
}

fn id(report: &Value) -> String {
    report["review_id"].as_str().unwrap().to_owned()
}

/// The value at `pointer` in each item of a list.
fn each(list: &Value, pointer: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|it| json!(it.pointer(pointer))).collect()
}

/// The class of failure of each turn in this round; null for one that gave a verdict.
fn failures(report: &Value) -> Value {
    each(&report["attempts"], "/failure/class")
}

/// The project's broker, for the moves of a person.
fn broker(sandbox: &Sandbox) -> Broker {
    let database = sandbox.root().join(".planning/codex_review_broker.sqlite3");
    Broker::open(&database, Project::discover(&sandbox.root()).unwrap()).unwrap()
}

fn person() -> Actor {
    Actor::new("me", Origin::Page)
}

/// Claims and approves a review as an MCP client, and returns the answer to the verdict.
fn approve_through_mcp(sandbox: &Sandbox, id: &str) -> Value {
    let mut client = sandbox.mcp(&[]);
    client.call(
        "claim_review",
        json!({"review_id": id, "reviewer_id": "agent"}),
    );
    let answer = client.call(
        "submit_verdict",
        json!({"review_id": id, "verdict": "approved"}),
    );
    client.process.finish().exits(0);
    answer
}

/// Stages everything and asks the gate.
fn gate(sandbox: &Sandbox) -> Output {
    sandbox.git(&["add", "-A"]);
    sandbox.gdd(&["--json", "gate"])
}
