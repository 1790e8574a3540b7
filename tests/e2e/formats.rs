//! What a release stored opens in every later one. Each folder of `fixtures/formats` is a small
//! project as that release left it, with scripted peers and without the dots of its folders' names.

use std::fs;
use std::path::Path;

use gdd_tests::Sandbox;
use serde_json::{Value, json};

use crate::{fake_peer, sandbox};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

pub(crate) fn left_by(release: &str) -> Sandbox {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/formats")
        .join(release);
    let sandbox = sandbox();
    for name in ["design", "orchestrator", "planning", "git"] {
        copy(&sample.join(name), &sandbox.root().join(format!(".{name}")));
    }
    sandbox.write("limits.toml", "retries = 1\n");
    sandbox.git(&["add", "limits.toml", ".design/config.json"]);
    sandbox.git(&["commit", "-qm", "Start"]);

    let read = |name: &str| fs::read_to_string(sample.join("user").join(name)).unwrap();
    sandbox.write(".mcp.json", read("mcp.json"));
    let place = json!(sandbox.root().join(".mcp.json")).to_string();
    let receipt = read("setup.json").replace("\"$PROJECT/.mcp.json\"", &place);
    sandbox.write("../home/.config/gdd/setup.json", receipt);
    sandbox.user_config(&json!({"trust_script_verdicts": true}));
    sandbox
}

fn report(sandbox: &Sandbox, command: &str) -> Value {
    let arguments: Vec<&str> = command.split(' ').chain(["--json"]).collect();
    let output = sandbox.gdd(&arguments).exits(0);
    assert!(!output.stderr.contains("warning"), "{output}");
    output.json()
}

#[test]
fn the_reviews_of_0_1_0_are_whole_and_still_open_the_gate() {
    let sandbox = left_by("0.1.0");
    let id = report(&sandbox, "reviews list")["reviews"][0]["review_id"].take();
    let id = id.as_str().unwrap();
    let history = report(&sandbox, &format!("reviews show {id}"))["history"].take();
    let holds = |pointer: &str, text: &str| {
        let found = history.pointer(pointer).and_then(Value::as_str);
        assert!(
            found.is_some_and(|it| it.contains(text)),
            "{pointer}: {found:?}"
        );
    };
    holds("/proposals/0/diff/text", "+retries = 100");
    holds("/proposals/1/diff/text", "+retries = 3");
    holds("/counter_patches/0/diff/text", "+retries = 3");
    holds("/findings/0/dismissal/reason", "The quota is large.");
    holds("/messages/0/body", "Three would do.");
    holds("/attempts/0/reviewer", "ash");

    for (line, status) in [("retries = 3\n", 0), ("retries = 100\n", 1)] {
        sandbox.write("limits.toml", line);
        sandbox.git(&["add", "limits.toml"]);
        sandbox.gdd(&["gate"]).exits(status);
    }
    sandbox
        .gdd(&["events", "walk", id])
        .exits(0)
        .prints("ash changes_requested");
}

#[test]
fn what_0_1_0_learned_is_kept_and_not_learned_twice() {
    let sandbox = left_by("0.1.0");
    let files = [
        ".design/gep/events.jsonl",
        ".orchestrator/metrics/learnings.jsonl",
    ];
    let before = files.map(|it| sandbox.read(it));
    assert_eq!(report(&sandbox, "events verify")["intact"], true);
    assert_eq!(report(&sandbox, "events gaps")["total"], 1);
    let arms = report(&sandbox, "bandit status --delegate ash")["arms"].take();
    assert_eq!(
        (&arms[0]["alpha"], &arms[0]["beta"]),
        (&json!(5.0), &json!(6.0))
    );
    assert_eq!(files.map(|it| sandbox.read(it)), before);

    sandbox.gdd(&["cards", "apply"]).exits(0);
    sandbox
        .gdd(&["cards", "show"])
        .prints("Keep retries few.")
        .prints("Name the limit.");
}

#[test]
fn the_deliberations_of_0_1_0_show_and_resume() {
    let sandbox = left_by("0.1.0");
    let answer = "A table.<verdict>queue</verdict><confidence score=\"90\"></confidence>\
        <semantic_focus>1. Use a queue</semantic_focus>";
    let seats = ["ash", "birch"].map(|name| fake_peer(&sandbox, name, json!(answer)));
    let finished = report(&sandbox, "synod list")["sessions"][1]["session_id"].take();
    let shown = report(
        &sandbox,
        &format!("synod show {}", finished.as_str().unwrap()),
    );
    assert_eq!(shown["answer"], "Use a queue.");

    assert_eq!(report(&sandbox, "synod resume")["status"], "complete");
    // One still owed the synthesis, and the other its answer.
    assert_eq!(seats.map(|it| it.calls().len()), [1, 1]);
    // The tracked allowlist is still confirmed.
    sandbox.gdd(&["synod", "--dry-run", "Why?"]).exits(0);
}

#[test]
fn the_set_up_of_0_1_0_can_be_undone() {
    let sandbox = left_by("0.1.0");
    sandbox.gdd(&["init", "--remove", "--yes"]).exits(0);
    assert!(
        sandbox
            .read(".mcp.json")
            .contains("http://127.0.0.1:8321/mcp")
    );
}

#[test]
fn the_reviews_of_0_1_0_can_be_pruned_and_still_open_the_gate() {
    let sandbox = left_by("0.1.0");
    let pruned = report(&sandbox, "reviews prune --before 2200-01-01 --unlanded");
    assert_ne!(pruned["contents"], 0, "{pruned}");
    let id = pruned["reviews"][0].as_str().unwrap();
    let shown = sandbox.gdd(&["reviews", "show", id]).exits(0);
    shown.prints("were pruned").prints("Three would do.");
    sandbox.write("limits.toml", "retries = 3\n");
    sandbox.git(&["add", "limits.toml"]);
    sandbox.gdd(&["gate"]).exits(0);
}
