//! Waiting for a change, whichever process makes it.
//!
//! A waiter listens first and reads second, so it cannot miss a write. A write in this process
//! wakes it at once. For the others, one thread watches the audit log while anybody is listening.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::watch;

use super::Shared;
use crate::store::{lock, records};
use crate::{Broker, Error, Review};

const POLL: Duration = Duration::from_millis(20);

pub(super) struct Notifier {
    /// The id of the latest event that the waiters have been told of.
    news: watch::Sender<i64>,
    watched: Mutex<bool>,
}

impl Notifier {
    pub(super) fn new() -> Notifier {
        Notifier {
            news: watch::Sender::default(),
            watched: Mutex::new(false),
        }
    }

    /// Wakes the waiters, unless they have already been told of this event.
    pub(super) fn notify(&self, latest: i64) {
        self.news.send_if_modified(|known| {
            let is_new = latest > *known;
            *known = latest.max(*known);
            is_new
        });
    }
}

impl Broker {
    /// Waits until the audit log has an event after `cursor`, and returns the latest event's id.
    ///
    /// Like every wait here it has no deadline of its own, and can be dropped at any time.
    pub async fn changed(&self, cursor: i64) -> Result<i64, Error> {
        let mut news = self.listen()?;
        loop {
            let latest = self.unblock(Broker::cursor).await?;
            if latest > cursor {
                return Ok(latest);
            }
            news.changed().await.map_err(Error::storage)?;
        }
    }

    /// Waits until `done` accepts the review, which may be at once, and returns it.
    pub async fn wait(&self, id: &str, done: impl Fn(&Review) -> bool) -> Result<Review, Error> {
        let mut news = self.listen()?;
        loop {
            let owned = id.to_owned();
            let review = self.unblock(move |broker| broker.review(&owned)).await?;
            if done(&review) {
                return Ok(review);
            }
            news.changed().await.map_err(Error::storage)?;
        }
    }

    /// Calls [`Broker::expire_claims`] every second, for as long as it is polled.
    pub async fn keep_expiring_claims(
        &self,
        timeout: Option<Duration>,
    ) -> std::convert::Infallible {
        loop {
            // A locked or full disk may have recovered by the next try, and callers see it anyway.
            let _ = self
                .unblock(move |broker| broker.expire_claims(timeout))
                .await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    fn listen(&self) -> Result<watch::Receiver<i64>, Error> {
        let notifier = &self.shared.notifier;
        let mut watched = lock(&notifier.watched);
        let receiver = notifier.news.subscribe();
        if !*watched && self.path().is_some() {
            let shared = Arc::downgrade(&self.shared);
            let thread = std::thread::Builder::new().name("review-watch".to_owned());
            thread
                .spawn(move || watch_others(&shared))
                .map_err(Error::storage)?;
            *watched = true;
        }
        Ok(receiver)
    }
}

fn watch_others(shared: &Weak<Shared>) {
    loop {
        std::thread::sleep(POLL);
        let Some(shared) = shared.upgrade() else {
            return;
        };
        let notifier = &shared.notifier;
        {
            let mut watched = lock(&notifier.watched);
            if notifier.news.receiver_count() == 0 {
                *watched = false;
                return;
            }
        }
        match shared.store.read(records::cursor) {
            Ok(latest) => notifier.notify(latest),
            // The waiters read for themselves, and so report the failure.
            Err(_) => notifier.news.send_modify(|_| {}),
        }
    }
}
