//! The file: older formats, newer ones, and several openers at once.

use std::fs;
use std::path::Path;

use gdd_review_broker::{Filter, PatchStatus, Status};
use rusqlite::Connection;

use crate::*;

/// What each generation of the Python broker added, with rows that use it.
const GENERATIONS: [&str; 7] = [
    "CREATE TABLE reviews (id TEXT PRIMARY KEY, status TEXT NOT NULL DEFAULT 'pending',
         intent TEXT NOT NULL, agent_type TEXT NOT NULL, agent_role TEXT NOT NULL,
         phase TEXT NOT NULL, plan TEXT, task TEXT, claimed_by TEXT, verdict_reason TEXT,
         parent_id TEXT REFERENCES reviews(id), created_at TEXT NOT NULL, updated_at TEXT NOT NULL);
     CREATE INDEX idx_reviews_status ON reviews(status);
     INSERT INTO reviews VALUES
         ('open', 'changes_requested', 'Réviser', 'coder', 'proposer', '2', '01', '3', 'codex',
          'Too long', NULL, '2026-02-16 14:38:19', '2026-02-16 14:40:00'),
         ('shut', 'closed', 'Old', 'coder', 'proposer', '1', NULL, NULL, 'codex', 'No', NULL,
          '2026-02-16 10:00:00', '2026-02-16 11:00:00');",
    "ALTER TABLE reviews ADD description TEXT;
     ALTER TABLE reviews ADD diff TEXT;
     ALTER TABLE reviews ADD affected_files TEXT;
     UPDATE reviews SET description = 'Why', diff = 'not even a diff';",
    "ALTER TABLE reviews ADD priority TEXT NOT NULL DEFAULT 'normal';
     ALTER TABLE reviews ADD current_round INTEGER NOT NULL DEFAULT 1;
     ALTER TABLE reviews ADD counter_patch TEXT;
     ALTER TABLE reviews ADD counter_patch_affected_files TEXT;
     ALTER TABLE reviews ADD counter_patch_status TEXT;
     CREATE TABLE messages (id TEXT PRIMARY KEY, review_id TEXT NOT NULL REFERENCES reviews(id),
         sender_role TEXT NOT NULL, round INTEGER NOT NULL DEFAULT 1, body TEXT NOT NULL,
         metadata TEXT, created_at TEXT NOT NULL);
     UPDATE reviews SET current_round = 2, counter_patch = 'a patch',
         counter_patch_status = 'pending' WHERE id = 'open';
     INSERT INTO messages VALUES ('z', 'open', 'reviewer', 1, 'First', NULL, '2026-02-16 14:39:00'),
                                 ('a', 'open', 'proposer', 1, 'Second', '{', '2026-02-16 14:39:00');",
    "ALTER TABLE reviews ADD category TEXT;
     UPDATE reviews SET category = 'handoff';",
    "CREATE TABLE audit_events (id INTEGER PRIMARY KEY AUTOINCREMENT,
         review_id TEXT NOT NULL REFERENCES reviews(id), event_type TEXT NOT NULL, actor TEXT,
         old_status TEXT, new_status TEXT, metadata TEXT, created_at TEXT NOT NULL);
     INSERT INTO audit_events VALUES
         (40, 'open', 'review_created', 'coder', NULL, 'pending', NULL, '2026-02-16T14:38:19.250Z'),
         (41, 'shut', 'review_closed', 'x', 'changes_requested', 'closed', NULL, '2026-02-16T15:00:00.000Z');",
    "ALTER TABLE reviews ADD skip_diff_validation INTEGER NOT NULL DEFAULT 0;",
    "ALTER TABLE reviews ADD project TEXT;
     ALTER TABLE reviews ADD claim_generation INTEGER NOT NULL DEFAULT 0;
     ALTER TABLE reviews ADD claimed_at TEXT;
     CREATE TABLE reviewers (id TEXT PRIMARY KEY, display_name TEXT NOT NULL);
     UPDATE reviews SET project = 'tides', claim_generation = 2;",
];

fn run(path: &Path, sql: &str) {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

fn number(path: &Path, sql: &str) -> i64 {
    let db = Connection::open(path).unwrap();
    db.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn every_generation_of_the_python_broker_opens_whole_after_a_backup() {
    for generation in 1..=GENERATIONS.len() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        run(&path, &GENERATIONS[..generation].concat());
        let broker = Broker::open(&path, Files::new()).unwrap();
        let backup = broker.backup().unwrap();
        assert_eq!(number(backup, "PRAGMA user_version"), 0);
        assert_eq!(
            number(backup, "SELECT count(parent_id IS NULL) FROM reviews"),
            2
        );

        let since = |first: usize, text: &'static str| (generation >= first).then_some(text);
        let history = broker.history("open").unwrap();
        let (review, proposal) = (&history.review, history.proposal().unwrap());
        assert_eq!(
            (review.intent.as_str(), review.status),
            ("Réviser", Status::ChangesRequested)
        );
        assert_eq!(review.identity.task.as_deref(), Some("3"));
        assert_eq!(review.created_at.to_string(), "2026-02-16T14:38:19Z");
        assert_eq!(
            history.standing_verdict().unwrap().reason.as_deref(),
            Some("Too long")
        );
        assert_eq!(proposal.description.as_deref(), since(2, "Why"));
        let diff = proposal
            .diff
            .as_ref()
            .map(|it| broker.change(it).unwrap().text);
        assert_eq!(
            diff.as_deref(),
            since(2, "not even a diff").map(str::as_bytes)
        );
        let thread: Vec<_> = history.messages.iter().map(|it| it.body.as_str()).collect();
        assert_eq!(
            thread.join(" "),
            since(3, "First Second").unwrap_or_default()
        );
        let patch = history.counter_patches.first().map(|it| it.status);
        assert_eq!(patch, (generation >= 3).then_some(PatchStatus::Pending));
        assert_eq!(review.category.as_deref(), since(4, "handoff"));
        assert_eq!(
            broker.cursor().unwrap(),
            if generation >= 5 { 41 } else { 0 }
        );
        assert_eq!(review.project.as_deref(), since(7, "tides"));
        assert!(
            !broker.review("shut").unwrap().approved,
            "closed is not approved"
        );

        broker.submit(revision("open", "two")).unwrap();
        assert!(
            broker
                .judge("open", &person(), approval())
                .unwrap()
                .approved
        );
        assert_eq!(Broker::open(&path, Files::new()).unwrap().backup(), None);
    }
}

#[test]
fn a_newer_format_a_foreign_database_and_garbage_are_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let [newer, foreign, garbage] =
        ["newer", "foreign", "garbage"].map(|it| folder.path().join(it));
    propose(&Broker::open(&newer, Files::new()).unwrap());
    run(&newer, "PRAGMA user_version = 1000");
    run(&foreign, "CREATE TABLE recipes (name TEXT)");
    fs::write(&garbage, "This is no database. ".repeat(100)).unwrap();

    for (path, code, advice) in [
        (newer, Code::NewerFormat, "upgrade gdd"),
        (foreign, Code::Storage, "not a review database"),
        (garbage, Code::Storage, "restore it from a copy"),
    ] {
        let before = fs::read(&path).unwrap();
        let error = Broker::open(&path, Files::new()).unwrap_err();
        assert_eq!(error.code(), code);
        assert!(error.to_string().contains(advice), "{error}");
        assert!(
            fs::read(&path).unwrap() == before,
            "{} changed",
            path.display()
        );
    }
}

#[test]
fn racing_openers_migrate_once_and_lose_no_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    run(&path, &GENERATIONS.concat());
    let backups = std::thread::scope(|scope| {
        let open = || {
            let broker = Broker::open(&path, Files::new()).unwrap();
            propose(&broker);
            usize::from(broker.backup().is_some())
        };
        let racers: Vec<_> = (0..8).map(|_| scope.spawn(open)).collect();
        racers
            .into_iter()
            .map(|it| it.join().unwrap())
            .sum::<usize>()
    });
    let broker = Broker::open(&path, Files::new()).unwrap();
    assert_eq!(
        (backups, broker.list(&Filter::default()).unwrap().total),
        (1, 10)
    );
}

#[test]
fn reading_waits_for_no_writer_and_sees_nothing_uncommitted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let broker = Broker::open(&path, Files::new()).unwrap();
    let id = propose(&broker);
    let writer = Connection::open(&path).unwrap();
    writer
        .execute_batch("BEGIN IMMEDIATE; UPDATE reviews SET status = 'approved'")
        .unwrap();
    assert_eq!(broker.review(&id).unwrap().status, Status::Pending);
    assert_eq!(broker.stats(None).unwrap().by_status["pending"], 1);
}

/// The keys and sizes are part of the format.
#[test]
fn a_large_diff_is_stored_in_pieces_and_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let lines = ["p", "q"].map(|letter| letter.repeat(3 << 19));
    let broker = Broker::open(&path, Files::new()).unwrap();
    let mut large = submission(&lines[0]);
    large.intent = "Say a lot".to_owned();
    let id = broker.submit(large).unwrap().review.id;
    let ticket = claim(&broker, &id, "ash");
    let judgement = offering(rejection(), &lines[1]);
    broker.submit_verdict(&id, &ticket, judgement).unwrap();
    drop(broker);

    let broker = Broker::open(&path, Files::new()).unwrap();
    let history = broker.history(&id).unwrap();
    let proposed = history.proposals[0].diff.as_ref().unwrap();
    let db = Connection::open(&path).unwrap();
    for (stored, line) in [proposed, &history.counter_patches[0].diff]
        .iter()
        .zip(lines)
    {
        let change = broker.change(stored).unwrap();
        let after = &change.files[0].after.as_ref().unwrap().bytes;
        assert!(change.text == diff(&line).as_bytes() && *after == (line + "\n").as_bytes());

        let sql = "SELECT size FROM packed_contents WHERE sha256 = unhex(?1) AND piece = ?2";
        let sizes = [0, 1, 2].map(|piece| {
            let size = db.query_row(sql, (&stored.sha256, piece), |row| row.get::<_, u32>(0));
            size.ok().map(|size| size as usize)
        });
        assert_eq!(
            sizes,
            [Some(change.text.len()), Some(change.text.len()), None]
        );
    }
}
