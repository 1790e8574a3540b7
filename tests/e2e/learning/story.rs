use serde_json::json;

use super::{CHAIN, LEARNINGS, approval, lines, objection, post, project, records, review};
use crate::fake_peer;

/// Each step's agent and outcome, from the root down.
fn story(project: &gdd_tests::Sandbox, id: &str) -> Vec<String> {
    let walk = project
        .gdd(&["events", "walk", id, "--json"])
        .exits(0)
        .json();
    assert_eq!(walk["end"], "root");
    let steps = walk["events"].as_array().unwrap().iter().rev();
    steps
        .map(|row| format!("{} {}", row["agent"], row["outcome"]).replace('"', ""))
        .collect()
}

#[test]
fn a_walk_from_a_reviews_id_passes_through_each_call() {
    let project = project();
    let gemini = fake_peer(&project, "gemini", objection());
    let id = review(&project, &["--by", "gemini", "--agent", "codex"], 1);
    gemini.script(&approval());
    project.write("tide.txt", "three\n");
    review(&project, &["--revise", &id, "--agent", "codex"], 0);
    project.gdd(&["reviews", "close", &id]).exits(0);

    // Each command has left its rows, in order, by the time it ends.
    let rows = lines(&project, CHAIN);
    assert!(
        rows.windows(2)
            .all(|it| it[1]["parent_event_id"] == it[0]["event_id"]),
        "{rows:#?}"
    );
    assert_eq!(
        story(&project, &id[..8]),
        [
            "codex proposed",
            "gemini claimed",
            "gemini peer_call_started",
            "gemini peer_call_complete",
            "gemini changes_requested",
            "codex revised",
            "gemini claimed",
            "gemini peer_call_started",
            "gemini peer_call_complete",
            "gemini approved",
            "user closed",
        ]
    );
    project
        .gdd(&["events", "walk", &id])
        .prints("1 finding: Not yet.");
    project.gdd(&["events", "verify"]).exits(0);
    assert_eq!(project.git(&["status", "--short"]), "M tide.txt");
}

#[test]
fn a_failed_call_explains_why_there_is_no_verdict() {
    let project = project();
    fake_peer(&project, "gemini", json!({"act": "crash"}));
    let id = review(&project, &["--by", "gemini"], 3);
    assert_eq!(
        story(&project, &id)[3..],
        [
            "gemini peer_call_failed",
            "gemini no_verdict",
            "gemini requeued",
            "gdd person_needed"
        ]
    );
    assert_eq!(records(&project), [("gemini".to_owned(), 0, 1)]);
}

#[test]
fn a_chain_that_cannot_be_written_warns_and_is_made_up_later() {
    let project = project();
    fake_peer(&project, "gemini", objection());
    project.write(&format!("{CHAIN}/in-the-way"), "");
    let output = project.gdd(&["review", "--by", "gemini"]).exits(1);
    assert_eq!(
        output
            .stderr
            .matches("the chain rows of reviews must wait")
            .count(),
        1,
        "{output}"
    );
    let id = output.stdout.lines().next().unwrap();
    project.gdd(&["reviews", "dismiss", id]).exits(0);
    assert_eq!(records(&project), [("gemini".to_owned(), 0, 1)]);
    assert_eq!(lines(&project, LEARNINGS).len(), 1);

    std::fs::remove_dir_all(project.root().join(CHAIN)).unwrap();
    assert_eq!(
        story(&project, id),
        [
            "cli proposed",
            "gemini claimed",
            "gemini changes_requested",
            "user dismissed"
        ]
    );
    assert_eq!(records(&project), [("gemini".to_owned(), 0, 1)]);
}

#[test]
fn a_migrated_history_stays_out_of_the_chain() {
    let project = project();
    project.write(".planning/config.json", "{}");
    let path = project.root().join(".planning/codex_review_broker.sqlite3");
    let old = "
        CREATE TABLE reviews (id, status, intent, agent_type);
        CREATE TABLE audit_events (id INTEGER PRIMARY KEY, review_id, event_type, new_status);
        INSERT INTO reviews VALUES ('0ld', 'pending', 'From before', 'gsd-executor');
        INSERT INTO audit_events VALUES (7, '0ld', 'review_created', 'pending');";
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch(old)
        .unwrap();

    // Reading the chain is no reason to migrate.
    let before = std::fs::read(&path).unwrap();
    project.gdd(&["events", "list"]).exits(0);
    assert_eq!(std::fs::read(&path).unwrap(), before);

    project.gdd(&["reviews", "approve", "0ld"]).exits(0);
    assert_eq!(story(&project, "0ld"), ["user claimed", "user approved"]);
    assert_eq!(lines(&project, CHAIN).len(), 2);
}

#[test]
fn what_happens_while_a_model_works_is_part_of_the_story() {
    for (action, wanted) in [
        ("comment", "user comment"),
        ("withdraw", "user withdrawn"),
        ("revise", "cli revised"),
    ] {
        let project = project();
        let mut reply = approval();
        reply["held"] = true.into();
        let gemini = fake_peer(&project, "gemini", reply);
        let id = review(&project, &["--wait", "0"], 3);
        let running = project.start(&["reviews", "wait", &id, "--by", "gemini"]);
        gemini.wait_for_calls(1);
        if action == "revise" {
            project.write("tide.txt", "three\n");
            review(&project, &["--revise", &id, "--wait", "0"], 3);
        } else {
            project
                .gdd(&["reviews", action, &id, "-m", "Meanwhile."])
                .exits(0);
        }
        gemini.release();
        if action == "revise" {
            project.gdd(&["reviews", "approve", &id]).exits(0);
        }
        running.finish();

        let steps = story(&project, &id);
        assert_eq!(steps[..3], ["cli proposed", "gemini claimed", wanted]);
        let ids = lines(&project, CHAIN)
            .into_iter()
            .map(|row| row["event_id"].to_string());
        assert_eq!(
            steps
                .iter()
                .filter(|step| !step.contains("peer_call"))
                .count(),
            ids.filter(|id| id.contains("review-")).count(),
            "{steps:?}"
        );
    }
}

#[test]
fn a_review_is_closed_by_the_person_who_closes_it_or_else_by_its_proposer() {
    for (is_on_page, wanted) in [(true, "user closed"), (false, "codex closed")] {
        let project = project();
        project.user_config(&json!({}));
        fake_peer(&project, "gemini", approval());
        let id = review(&project, &["--by", "gemini", "--agent", "codex"], 0);
        if is_on_page {
            let served = project.serve(&[]);
            post(served.http, &format!("reviews/{id}/close"), &json!({}));
        } else {
            project.gdd(&["reviews", "close", &id]).exits(0);
        }
        assert_eq!(story(&project, &id).last().unwrap(), wanted);
    }
}
