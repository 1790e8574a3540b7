//! A database of format 1, and a database that changes under a broker that has it open.

use std::fs;
use std::path::{Path, PathBuf};

use gdd_review_broker::Filter;
use rusqlite::Connection;

use crate::*;

const FORMAT_1: &str = include_str!("../../src/store/upgrades/1.sql");
/// How gdd 0.1.0 writes. Each of its moves includes one of these.
const WRITES_OF_FORMAT_1: [&str; 2] = [
    "INSERT INTO audit_events (event_type, created_at) VALUES ('reviewer_spawned', 0)",
    "INSERT OR REPLACE INTO bookmarks (name, event, note) VALUES ('rewards', 1, NULL)",
];

/// A database of format 1 with one event, and the connection that wrote it.
fn format_1(folder: &Path) -> (PathBuf, Connection) {
    let path = folder.join("db");
    let old = Connection::open(&path).unwrap();
    let [event, _] = WRITES_OF_FORMAT_1;
    let sql = format!("PRAGMA journal_mode = wal; {FORMAT_1}; {event}; PRAGMA user_version = 1");
    old.execute_batch(&sql).unwrap();
    (path, old)
}

fn number(path: &Path, sql: &str) -> i64 {
    let db = Connection::open(path).unwrap();
    db.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn racing_openers_upgrade_once_after_a_backup_that_holds_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let (path, _still_open) = format_1(folder.path());
    let backups: Vec<PathBuf> = std::thread::scope(|scope| {
        let open = || {
            let broker = Broker::open_existing(&path, Files::new()).unwrap().unwrap();
            propose(&broker);
            broker.backup().map(Path::to_owned)
        };
        let racers: Vec<_> = (0..8).map(|_| scope.spawn(open)).collect();
        let backups = racers.into_iter().map(|racer| racer.join().unwrap());
        backups.flatten().collect()
    });
    let events = "SELECT count(*) FROM audit_events";
    assert_eq!(backups.len(), 1);
    assert_eq!(number(&backups[0], "PRAGMA user_version"), 1);
    assert_eq!(number(&backups[0], events), 1);
    assert_eq!(number(&path, events), 9);
}

#[test]
fn a_writer_of_format_1_that_is_still_running_is_told_to_restart() {
    let folder = tempfile::tempdir().unwrap();
    let (path, old) = format_1(folder.path());
    let broker = Broker::open(&path, Files::new()).unwrap();
    for write in WRITES_OF_FORMAT_1 {
        let refusal = old.execute(write, []).unwrap_err().to_string();
        assert!(refusal.contains("a newer gdd has upgraded"), "{refusal}");
    }
    assert_eq!(broker.cursor().unwrap(), 1);
}

#[test]
fn a_broker_stops_when_a_newer_one_upgrades_its_database() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let broker = Broker::open(&path, Files::new()).unwrap();
    let id = propose(&broker);
    let newer = Connection::open(&path).unwrap();
    newer.pragma_update(None, "user_version", 1000).unwrap();
    assert_eq!(
        refusal(broker.submit(submission("three"))),
        Code::NewerFormat
    );
    assert_eq!(refusal(broker.review(&id)), Code::NewerFormat);
    assert_eq!(refusal(broker.list(&Filter::default())), Code::NewerFormat);
    assert_eq!(number(&path, "SELECT count(*) FROM reviews"), 1);
}

// Windows does not let an open database be deleted or moved.
#[cfg(unix)]
#[test]
fn nothing_is_acknowledged_into_a_database_that_was_deleted_or_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state/db");
    let stale = Broker::open(&path, Files::new()).unwrap();
    let id = propose(&stale);
    fs::remove_dir_all(folder.path().join("state")).unwrap();
    let error = stale.judge(&id, &person(), approval()).unwrap_err();
    assert!(error.to_string().contains("was deleted"), "{error}");
    assert!(!folder.path().join("state").exists());

    let fresh = Broker::open(&path, Files::new()).unwrap();
    let id = propose(&fresh);
    assert_eq!(refusal(stale.submit(submission("three"))), Code::Storage);
    drop(stale);
    let reopened = Broker::open(&path, Files::new()).unwrap();
    assert_eq!(reopened.review(&id), fresh.review(&id));
}

#[test]
fn a_project_that_moved_before_its_first_review_is_not_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().join("project");
    fs::create_dir(&project).unwrap();
    let broker = Broker::deferred(project.join("state/db"), Files::new(), || {}).unwrap();
    fs::rename(&project, folder.path().join("moved")).unwrap();
    assert_eq!(refusal(broker.submit(submission("two"))), Code::Storage);
    assert!(!project.exists());
}

#[test]
fn the_findings_of_format_1_get_the_states_that_they_had_in_effect() {
    let folder = tempfile::tempdir().unwrap();
    let (path, old) = format_1(folder.path());
    let sums = "0, ".repeat(10);
    old.execute_batch(&format!(
        "INSERT INTO reviews (id, status, created_at, pending_ms, claimed_ms, approved_ms, rejected_ms,
             pending_spells, claimed_spells, approved_spells, rejected_spells, approvals, rejections,
             updated_at, cursor, approved, priority, current_round, proposal_id, claim_generation, ledger,
             agent_type, agent_role, phase, intent)
         VALUES ('r', 'approved', 0, {sums} 0, 1, 1, 'normal', 2, 2, 0, '{{}}', 'cli', 'proposer', '0', 'Tidy');
         INSERT INTO proposals (id, review_id, round, created_at, intent) VALUES (1, 'r', 1, 0, 'Tidy'), (2, 'r', 2, 0, 'Tidy');"
    ))
    .unwrap();
    let dismissal =
        r#"{"by": "me", "origin": "page", "reason": null, "at": "2026-01-01T00:00:00Z"}"#;
    for (round, severity, dismissal) in [
        (1, "error", None),
        (1, "error", Some(dismissal)),
        (2, "error", None),
        (2, "info", None),
    ] {
        let sql = "INSERT INTO findings (review_id, round, proposal_id, side, severity, verified, author, origin,
                       dismissal, created_at, message) VALUES ('r', ?1, ?1, 'new', ?2, 0, 'judge', 'peer', ?3, 0, 'Why?')";
        old.execute(sql, (round, severity, dismissal)).unwrap();
    }
    let findings = Broker::open(&path, Files::new())
        .unwrap()
        .history("r")
        .unwrap()
        .findings;
    let states: Vec<&str> = findings
        .iter()
        .map(|finding| finding.state.as_str())
        .collect();
    assert_eq!(states, ["fixed", "dismissed", "withdrawn", "open"]);
    assert!(
        findings
            .iter()
            .all(|finding| finding.raised_by == ["judge"])
    );
}
