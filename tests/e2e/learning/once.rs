use std::collections::BTreeSet;
use std::time::Duration;

use gdd_tests::Sandbox;
use serde_json::json;

use super::{CHAIN, LEARNINGS, SESSIONS, lines, objection, project, records, review};
use crate::fake_peer;

fn database(project: &Sandbox) -> rusqlite::Connection {
    let path = project.root().join(".planning/codex_review_broker.sqlite3");
    rusqlite::Connection::open(path).unwrap()
}

fn count(project: &Sandbox, condition: &str) -> usize {
    let sql = format!("SELECT count(*) FROM audit_events WHERE {condition}");
    let count: u32 = database(project)
        .query_row(&sql, [], |row| row.get(0))
        .unwrap();
    count as usize
}

/// Requires that every sink holds exactly what the audit log calls for.
#[track_caller]
fn assert_drawn_once(project: &Sandbox) {
    project.gdd(&["events", "verify"]).exits(0);
    for (file, key, wanted) in [
        (CHAIN, "event_id", "review_id IS NOT NULL"),
        (
            LEARNINGS,
            "id",
            "event_type IN ('finding_dismissed', 'message_sent')",
        ),
        (
            SESSIONS,
            "session_id",
            "event_type IN ('review_closed', 'review_withdrawn')",
        ),
    ] {
        let mut rows = lines(project, file);
        rows.retain(|row| row["runtime_role"] != "peer");
        let ids: BTreeSet<_> = rows.iter().map(|row| row[key].to_string()).collect();
        let wanted = count(project, wanted);
        assert_eq!((rows.len(), ids.len()), (wanted, wanted), "{file}");
    }
    let failures: u32 = records(project).iter().map(|it| it.2).sum();
    assert_eq!(
        failures as usize,
        count(project, "event_type = 'finding_dismissed'")
    );
}

#[test]
fn a_process_that_died_before_moving_its_bookmarks_repeats_nothing() {
    let project = project();
    fake_peer(&project, "gemini", objection());
    for round in 0..2 {
        project.write("tide.txt", format!("two, for the time {round}\n"));
        let id = review(&project, &["--by", "gemini"], 1);
        let db = database(&project);
        db.execute_batch("CREATE TEMP TABLE saved AS SELECT * FROM bookmarks")
            .unwrap();
        project.gdd(&["reviews", "dismiss", &id]).exits(0);
        project.gdd(&["reviews", "withdraw", &id]).exits(0);
        db.execute_batch("DELETE FROM bookmarks").unwrap();
        if round == 1 {
            db.execute_batch("INSERT INTO bookmarks SELECT * FROM saved")
                .unwrap();
        }
        assert_drawn_once(&project);
    }
    assert_eq!(records(&project), [("gemini".to_owned(), 0, 2)]);
}

#[test]
fn a_new_database_goes_on_teaching_the_same_bandit() {
    let project = project();
    fake_peer(&project, "gemini", json!({"act": "crash"}));
    review(&project, &["--by", "gemini"], 3);
    review(&project, &["--by", "gemini", "--db", "../other.sqlite3"], 3);
    assert_eq!(records(&project), [("gemini".to_owned(), 0, 2)]);
}

#[test]
fn every_door_at_once_and_killed_at_any_moment_draws_each_event_once() {
    let project = project();
    fake_peer(&project, "gemini", objection());
    let ids: Vec<String> = (0..4)
        .map(|_| review(&project, &["--by", "gemini"], 1))
        .collect();
    let plan = json!({
        "intent": "Plan", "agent_type": "planner", "agent_role": "proposer", "phase": "1",
        "description": "Do it.",
    });
    std::thread::scope(|scope| {
        for id in &ids {
            let project = &project;
            scope.spawn(move || {
                // Killed ever later after it has answered, which is when it draws.
                for wait in 0..6 {
                    let mut command =
                        project.start(&["reviews", "comment", id, "-m", "Keep it short"]);
                    command.stdout_line("Commented");
                    std::thread::sleep(Duration::from_micros(700 * wait * wait));
                }
                for action in ["dismiss", "withdraw"] {
                    project.start(&["reviews", action, id]).stdout_line("");
                }
            });
        }
        for _ in 0..3 {
            let (served, mut stdio) = (project.serve(&[]), project.mcp(&[]));
            for _ in 0..8 {
                assert_eq!(
                    served.http.call("create_review", plan.clone())["status"],
                    "pending"
                );
                assert_eq!(
                    stdio.call("create_review", plan.clone())["status"],
                    "pending"
                );
            }
        }
    });
    assert_drawn_once(&project);
    assert_eq!(lines(&project, LEARNINGS).len(), 4 * 7);
}

#[test]
fn a_server_draws_while_it_runs() {
    let project = project();
    let mut follower = project.start(&["events", "list", "--follow"]);
    let served = project.serve(&[]);
    let plan = json!({
        "intent": "Plan the tide", "agent_type": "planner", "agent_role": "proposer", "phase": "1",
        "description": "Do it.",
    });
    served.http.call("create_review", plan);
    follower.stdout_line("Plan the tide");
}
