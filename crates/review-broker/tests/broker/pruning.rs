//! What a prune drops, and what it must leave.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use gdd_review_broker::diff::{Change, FileChange, sha256};
use gdd_review_broker::gate::{Checkout, Coverage, Step};
use gdd_review_broker::{Pin, Pruned, Remark, Severity};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rusqlite::Connection;

use crate::*;

impl Checkout for Files {}

/// Lines that do not compress below half of their size.
fn lines(seed: usize, count: usize) -> String {
    let line = |number| sha256(format!("{seed} {number}").as_bytes()) + "\n";
    (0..count).map(line).collect()
}

fn file(text: &str) -> Option<Blob> {
    Some(Blob::new(Mode::File, text))
}

fn change(before: &str, after: &str) -> Change {
    Change::pinned(vec![FileChange::new("g", file(before), file(after))]).unwrap()
}

fn submit(broker: &Broker, change: &Change) -> String {
    let mut submission = submission("two");
    submission.diff = Some(Diff::Ready(change.clone()));
    broker.submit(submission).unwrap().review.id
}

fn close(broker: &Broker, id: &str) {
    broker.judge(id, &person(), approval()).unwrap();
    broker.close(id).unwrap();
}

fn read(broker: &Broker, id: &str) -> Result<Change, Error> {
    let history = broker.history(id).unwrap();
    broker.change(history.proposal().unwrap().diff.as_ref().unwrap())
}

fn prune(broker: &Broker) -> Pruned {
    let finished = broker.finished_before(Timestamp::MAX).unwrap();
    broker.prune(&finished).unwrap()
}

fn on_disk() -> (tempfile::TempDir, PathBuf, Broker) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("db");
    let broker = Broker::open(&path, Files::new()).unwrap();
    (folder, path, broker)
}

#[test]
fn the_space_comes_back_and_the_record_and_the_gate_stay() {
    let (_folder, path, broker) = on_disk();
    let (before, after) = (lines(1, 5_000), lines(2, 5_000));
    let id = submit(&broker, &change(&before, &after));
    let mut judgement = approval().because("Fine by me");
    judgement.findings = vec![Remark::new(Severity::Info, "A note")];
    broker.judge(&id, &person(), judgement).unwrap();
    let mut expected = broker.history(&id).unwrap();
    assert!(
        broker
            .finished_before(expected.review.updated_at)
            .unwrap()
            .is_empty()
    );

    let pruned = prune(&broker);
    assert_eq!((pruned.reviews, pruned.contents), (vec![id.clone()], 2));
    assert!(pruned.bytes_after + 300_000 < pruned.bytes_before && pruned.bytes_after < 200_000);
    assert_eq!(path.metadata().unwrap().len(), pruned.bytes_after);
    assert_eq!(refusal(read(&broker, &id)), Code::Pruned);
    let history = broker.history(&id).unwrap();
    expected.proposals[0].diff.as_mut().unwrap().pruned_at =
        history.proposals[0].diff.as_ref().unwrap().pruned_at;
    assert_eq!(history, expected);

    let pin = |text: &str| file(text).as_ref().map(Pin::of);
    let files = Files::new();
    let check = |text: &str| {
        broker
            .gate(&files)
            .check(&Step::new("g", pin(&before), pin(text)))
    };
    assert!(matches!(check(&after), Ok(Coverage::Covered { .. })));
    assert!(matches!(check("other"), Ok(Coverage::Uncovered { .. })));
    assert!(prune(&broker).reviews.is_empty());
}

#[test]
fn a_large_file_shrinks_without_being_rewritten() {
    let (_folder, path, broker) = on_disk();
    let id = submit(&broker, &change("", &lines(1, 20_000)));
    close(&broker, &id);
    let db = Connection::open(&path).unwrap();
    db.execute_batch("CREATE TABLE ballast AS SELECT zeroblob(20000000)")
        .unwrap();
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let pragma = |name| {
        db.pragma_query_value(None, name, |row| row.get::<_, i64>(0))
            .unwrap()
    };
    let schema = pragma("schema_version");
    let pruned = prune(&broker);
    assert!(
        pruned.bytes_after + 1_200_000 < pruned.bytes_before,
        "{pruned:?}"
    );
    assert_eq!(
        (pragma("schema_version"), pragma("freelist_count")),
        (schema, 0)
    );
}

#[test]
fn a_persons_counter_patch_stays_and_an_agents_goes() {
    for (by, stays) in [(person(), true), (agent("ash"), false)] {
        let broker = broker();
        let id = propose(&broker);
        broker
            .judge(&id, &by, offering(rejection(), "three"))
            .unwrap();
        assert!(prune(&broker).reviews.is_empty());
        broker.withdraw(&id, &person(), None).unwrap();
        assert_eq!(prune(&broker).reviews, [id.as_str()]);
        let patch = broker.change(&broker.history(&id).unwrap().counter_patches[0].diff);
        let expected = if stays {
            Ok(diff("three").into_bytes())
        } else {
            Err(Code::Pruned)
        };
        assert_eq!(
            patch.map(|patch| patch.text).map_err(|error| error.code()),
            expected
        );
    }
}

#[test]
fn a_review_that_moves_after_it_was_listed_is_left_alone() {
    let broker = broker();
    let id = propose(&broker);
    close(&broker, &id);
    let listed = broker.finished_before(Timestamp::MAX).unwrap();
    broker.judge(&id, &person(), rejection()).unwrap();
    assert_eq!(
        (listed.len(), broker.prune(&listed).unwrap().reviews.len()),
        (1, 0)
    );
    read(&broker, &id).unwrap();
}

#[test]
fn a_submission_that_races_with_prunes_keeps_the_contents_that_it_shares() {
    let (_folder, path, broker) = on_disk();
    let other = Broker::open(&path, Files::new()).unwrap();
    let shared = lines(1, 500);
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let submitter = scope.spawn(|| {
            for round in 0..40 {
                let change = change(&shared, &format!("{shared}{}\n", round % 3));
                let id = submit(&broker, &change);
                std::thread::yield_now();
                assert!(read(&broker, &id).unwrap() == change);
                close(&broker, &id);
            }
        });
        while !is_done.swap(submitter.is_finished(), SeqCst) {
            prune(&other);
        }
    });
}

#[test]
fn the_plain_rows_of_format_1_are_read_built_on_and_pruned() {
    let (_folder, path, broker) = on_disk();
    let (first, second) = (lines(1, 20_000), lines(1, 20_001));
    let old = change("", &first);
    let old_id = submit(&broker, &old);
    let db = Connection::open(&path).unwrap();
    db.execute_batch("DELETE FROM packed_contents; PRAGMA auto_vacuum = none; VACUUM")
        .unwrap();
    let add =
        |key: String, bytes: &[u8]| db.execute("INSERT INTO contents VALUES (?, ?)", (key, bytes));
    add(sha256(b""), b"").unwrap();
    for whole in [first.as_bytes(), &old.text] {
        for (number, piece) in whole.chunks(1 << 20).enumerate() {
            add(format!("{}.{number:04}", sha256(whole)), piece).unwrap();
        }
    }
    let count = |sql: &str| db.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    assert!(read(&broker, &old_id).unwrap() == old);

    let new = change(&first, &second);
    let new_id = submit(&broker, &new);
    assert!(count("SELECT sum(length(bytes)) FROM packed_contents") < 1_000);
    close(&broker, &old_id);
    assert_eq!(prune(&broker).contents, 2);
    assert!(read(&broker, &new_id).unwrap() == new);
    close(&broker, &new_id);
    assert!(prune(&broker).bytes_after < 200_000);
    assert_eq!(count("SELECT count(*) FROM contents"), 0);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each step proposes a change between two of a few versions, may close an earlier review, and
    /// may prune.
    #[test]
    fn every_review_that_is_not_pruned_reads_back_whole(
        steps in prop::collection::vec((0..8_usize, 1..8_usize, 0..4_usize, any::<bool>()), 1..16),
    ) {
        let broker = broker();
        let version = |number: usize| lines(0, 30 + 20 * (number % 8));
        let mut open = Vec::new();
        for (from, by, closed, prunes) in steps {
            let change = change(&version(from), &version(from + by));
            open.push((submit(&broker, &change), change));
            if closed < open.len() {
                close(&broker, &open.remove(closed).0);
            }
            if prunes {
                prune(&broker);
            }
            for (id, change) in &open {
                prop_assert!(read(&broker, id).unwrap() == *change);
            }
        }
    }
}
