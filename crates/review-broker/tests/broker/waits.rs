//! A waiter hears of every write, whichever broker makes it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gdd_review_broker::{Review, Status};

use crate::*;

async fn unless_hung<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), work)
        .await
        .unwrap()
}

/// Approves through `writer` only once `waiter` has seen the review undecided.
async fn wakes(waiter: &Broker, writer: &Broker) {
    let id = propose(writer);
    let has_looked = AtomicBool::new(false);
    let decided = |review: &Review| {
        has_looked.store(true, Ordering::SeqCst);
        review.status.is_decided()
    };
    let judging = async {
        while !has_looked.load(Ordering::SeqCst) {
            tokio::task::yield_now().await;
        }
        // News of other reviews, before and after, must not hide the verdict.
        propose(waiter);
        writer.judge(&id, &person(), approval()).unwrap();
        propose(waiter);
    };
    let (woken, ()) = tokio::join!(unless_hung(waiter.wait(&id, decided)), judging);
    assert_eq!(woken.unwrap().status, Status::Approved);
}

#[tokio::test]
async fn a_verdict_wakes_a_waiter_of_the_same_broker() {
    let broker = broker();
    wakes(&broker, &broker).await;
}

#[tokio::test]
async fn a_verdict_wakes_a_waiter_of_another_broker_on_the_same_file() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Broker::open(folder.path().join("db"), Files::new()).unwrap();
    wakes(&open(), &open()).await;
}

#[tokio::test]
async fn a_change_between_two_waits_is_not_missed() {
    let broker = broker();
    let id = propose(&broker);
    let cursor = broker.cursor().unwrap();
    let review = broker.judge(&id, &person(), rejection()).unwrap();
    assert_eq!(
        unless_hung(broker.changed(cursor)).await.unwrap(),
        review.cursor
    );
}

#[tokio::test]
async fn a_wait_for_an_unknown_review_ends_at_once() {
    let waited = unless_hung(broker().wait("nothing", |_| false)).await;
    assert_eq!(refusal(waited), Code::NotFound);
}
