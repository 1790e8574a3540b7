use gdd_tests::{FakePeer, Sandbox};
use serde_json::json;

use super::{POSTERIOR, approval, edit_again, project, records, review};
use crate::fake_peer;

fn enabled<const N: usize>(project: &Sandbox, names: [&str; N]) -> [FakePeer; N] {
    let peers = names.map(|name| fake_peer(project, name, approval()));
    project
        .gdd(&[&["peers", "enable"], &names[..]].concat())
        .exits(0);
    peers
}

/// Gives each reviewer a long record in a category: the first a good one, the second a bad one.
fn teach(project: &Sandbox, lessons: &[(&str, &str, &str)]) {
    let arms = lessons.iter().flat_map(|(category, good, bad)| {
        [(good, 95, 5), (bad, 5, 95)].map(|(reviewer, alpha, beta)| {
            json!({
                "agent": format!("gdd-review:{category}"), "bin": "tiny", "tier": "default",
                "delegate": reviewer, "alpha": alpha, "beta": beta, "count": 90,
            })
        })
    });
    project.write(
        POSTERIOR,
        json!({"arms": arms.collect::<Vec<_>>()}).to_string(),
    );
}

fn calls<const N: usize>(peers: &[FakePeer; N]) -> [usize; N] {
    peers.each_ref().map(|peer| peer.prompts().len())
}

#[test]
fn auto_asks_whoever_has_the_best_record_in_the_category() {
    let project = project();
    let peers = enabled(&project, ["codex", "gemini"]);
    teach(
        &project,
        &[
            ("code_change", "gemini", "codex"),
            ("handoff", "codex", "gemini"),
        ],
    );
    review(&project, &[], 0);
    assert_eq!(calls(&peers), [0, 1]);
    review(
        edit_again(&project),
        &["--by", "auto", "--category", "Handoff"],
        0,
    );
    assert_eq!(calls(&peers), [1, 1]);

    let _served = project.serve(&["--reviewer", "auto"]);
    let id = review(edit_again(&project), &["--wait", "0"], 3);
    project.gdd(&["reviews", "wait", &id]).exits(0);
    assert_eq!(calls(&peers), [1, 2]);
    let matrix = project.gdd(&["peers", "--json"]).json();
    assert_eq!(matrix["peers"][0].get("delta_percent"), Some(&json!(null)));
}

#[test]
fn the_proposers_own_vendor_is_the_last_resort() {
    let project = project();
    let peers = enabled(&project, ["codex", "gemini"]);
    teach(&project, &[("code_change", "codex", "gemini")]);
    for agent in ["codex", "Codex_CLI", "openai"] {
        review(edit_again(&project), &["--agent", agent], 0);
    }
    let mut in_its_shell = edit_again(&project).command(&["review"]);
    project
        .run(in_its_shell.env("CODEX_THREAD_ID", "1"), b"")
        .exits(0);
    assert_eq!(calls(&peers), [0, 4]);

    peers[1].script(&json!({"act": "crash"}));
    review(edit_again(&project), &["--agent", "codex"], 0);
    assert_eq!(calls(&peers)[0], 1);
    assert_eq!(records(&project)[1], ("gemini".to_owned(), 0, 91));
}

#[test]
fn a_posterior_that_cannot_be_used_only_warns() {
    let project = project();
    let peers = enabled(&project, ["codex", "gemini"]);
    project.write(POSTERIOR, r#"{"schema_version": "2.0.0", "arms": []}"#);
    project
        .gdd(&["review"])
        .exits(0)
        .says("reviewers are taken in order");
    assert_eq!(calls(&peers), [1, 0]);
}
