//! Reviews beside the day's work: the background, `gdd status`, cancelling and accepting.

mod accept;
mod background;
mod cancel;
mod ids;
mod status;

use std::time::{Duration, Instant};

use gdd_review_broker::Broker;
use gdd_tandem::Project;
use gdd_tests::{FakePeer, Sandbox};
use serde_json::{Value, json};

use crate::fake_peer;

const BASE: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const PROPOSED: &str = "1\ntwo\n3\n4\n5\n6\n7\n8\n9\n";

/// A repository in which `a.txt` has an uncommitted change, and `b.txt` has none.
fn changed() -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.write("a.txt", BASE);
    sandbox.write("b.txt", "b\n");
    sandbox.commit("Start");
    sandbox.write("a.txt", PROPOSED);
    sandbox
}

fn yes() -> Value {
    json!({"verdict": "approved", "summary": "It does what it says.", "findings": []})
}

fn no(findings: Value) -> Value {
    json!({"verdict": "changes_requested", "summary": "Not yet.", "findings": findings})
}

fn suggestion(path: &str, line: u32, text: &str) -> Value {
    let message = format!("Line {line} of {path} should be {text}.");
    json!({"path": path, "line": line, "severity": "error", "message": message, "suggestion": text})
}

/// The peer `judge`, which approves once it is released.
fn held(sandbox: &Sandbox) -> FakePeer {
    fake_peer(sandbox, "judge", json!({"held": true, "text": yes()}))
}

/// Runs `gdd review`, requires this exit status, and returns the review's id.
#[track_caller]
fn review(sandbox: &Sandbox, flags: &[&str], exit: i32) -> String {
    let report = sandbox.gdd(&[&["review", "--json"], flags].concat());
    let report = report.exits(exit).json();
    report["review_id"].as_str().unwrap().to_owned()
}

#[track_caller]
fn in_background(sandbox: &Sandbox) -> String {
    review(sandbox, &["--background", "--by", "judge"], 3)
}

fn status(sandbox: &Sandbox) -> Value {
    sandbox.gdd(&["status", "--json"]).exits(0).json()
}

/// The value of one key in each item of a list.
fn each(list: &Value, key: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[key].clone()).collect()
}

fn broker(sandbox: &Sandbox) -> Broker {
    let project = Project::at(&sandbox.root()).unwrap();
    Broker::open(project.database().unwrap(), project).unwrap()
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The processes that have this sandbox's home, which only this test can have started.
#[cfg(target_os = "linux")]
fn processes(sandbox: &Sandbox) -> Vec<(String, String)> {
    let mark = format!("HOME={}\0", sandbox.scratch("home").display());
    let folders = std::fs::read_dir("/proc").unwrap().flatten();
    let found = folders.filter_map(|folder| {
        let read = |name| std::fs::read_to_string(folder.path().join(name)).ok();
        let id = folder.file_name().into_string().ok()?;
        read("environ").filter(|variables| variables.contains(&mark))?;
        Some((id, read("cmdline")?.replace('\0', " ")))
    });
    found.collect()
}

/// Waits until the background has no job and, where that can be seen, no process.
#[track_caller]
fn settle(sandbox: &Sandbox) {
    let broker = broker(sandbox);
    eventually("no job is left", || {
        broker.background_jobs().unwrap().is_empty()
    });
    #[cfg(target_os = "linux")]
    eventually("no process is left", || processes(sandbox).is_empty());
}
