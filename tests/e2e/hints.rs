//! What the command line says when a user is about to be surprised.

use serde_json::json;

use crate::{fake_peer, sandbox};

#[test]
fn a_description_that_names_a_document_is_that_document() {
    let sandbox = sandbox();
    let described = |text: &str| {
        let arguments = ["review", "--no-diff", "--wait=0", "--description", text];
        let id = sandbox.gdd(&[&arguments[..], &["--json"]].concat()).json()["review_id"].take();
        let shown = sandbox.gdd(&["reviews", "show", id.as_str().unwrap(), "--json"]);
        shown.json()["description"].take()
    };
    sandbox.write("PLAN.md", "\u{feff}# Retry");
    sandbox.write("my plan.TXT", "Back off");
    sandbox.write(".env", "KEY=1");
    assert_eq!(described("PLAN.md"), "# Retry");
    assert_eq!(described("my plan.TXT"), "Back off");
    assert_eq!(described("Shorten PLAN.md"), "Shorten PLAN.md");
    assert_eq!(described(".env"), ".env");
    sandbox.write("plan.rst", "Wait");
    assert_eq!(described("plan.rst"), "Wait");
    let other = sandbox.gdd(&["review", "--no-diff", "--wait=0", "--description", ".env"]);
    other.says("`.env` is taken as text");
    let misspelt = sandbox.gdd(&["review", "--no-diff", "--description", "PLNA.md"]);
    misspelt.exits(2).says("cannot read PLNA.md");
}

#[test]
fn two_dots_warn_when_they_would_undo_newer_commits() {
    let sandbox = sandbox();
    for (branch, file) in [("main", "a"), ("topic", "b")] {
        sandbox.git(&["checkout", "-qB", branch]);
        sandbox.write(file, "text\n");
        sandbox.commit("Add a file");
    }
    let warns = |range: &str| {
        let said = sandbox.gdd(&["review", range, "--wait=0"]).exits(3).stderr;
        said.contains("`main...topic` is the work of the right side alone")
    };
    assert!(!warns("main..topic"));
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.write("c", "text\n");
    sandbox.commit("Move on");
    assert!(warns("main..topic"));
    assert!(!warns("main...topic"));
    let gate = sandbox.gdd(&["gate", "--range", "main..topic"]);
    let gate = gate.exits(1).says("`main...topic` is the work");
    gate.says("run `gdd gate --range main...topic`");
}

#[test]
fn a_person_is_asked_only_for_files_that_the_gate_would_stop() {
    for (unread, gate) in [("Cargo.lock", 0), ("logo.png", 1)] {
        let sandbox = sandbox();
        sandbox.write("a.py", "pass\n");
        sandbox.write(unread, "\0");
        let yes = json!({"verdict": "approved", "summary": "It is fine.", "findings": []});
        fake_peer(&sandbox, "peer", json!({"text": yes}));
        let said = sandbox.gdd(&["review", "--by=peer"]).exits(0).stderr;
        assert_eq!(said.contains("a person runs"), gate == 1, "{said}");
        sandbox.git(&["add", "-A"]);
        sandbox.gdd(&["gate"]).exits(gate);
    }
}

#[test]
fn a_wait_for_a_locked_database_is_announced() {
    let sandbox = sandbox();
    sandbox.write("a.py", "pass\n");
    sandbox.gdd(&["review", "--wait=0"]).exits(3);
    let path = sandbox.root().join(".planning/codex_review_broker.sqlite3");
    let holder = rusqlite::Connection::open(path).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut waiter = sandbox.start(&["reviews", "comment", "-m", "Hello"]);
    waiter.stderr_line("another process is writing to the review database");
    drop(holder);
    waiter.finish().exits(0);
}
