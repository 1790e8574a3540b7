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
    news: watch::Sender<News>,
    watched: Mutex<bool>,
}

/// The events after `after`, up to `latest`, have happened; all to `review`, if that is known,
/// which they left as it is here.
#[derive(Debug, Clone, Default)]
struct News {
    after: i64,
    latest: i64,
    review: Option<Arc<Review>>,
}

impl Notifier {
    pub(super) fn new() -> Notifier {
        Notifier {
            news: watch::Sender::default(),
            watched: Mutex::new(false),
        }
    }

    /// Announces one review's events, from `first` to its latest.
    pub(super) fn notify(&self, first: i64, review: &Review) {
        let is_heard = self.news.receiver_count() > 0;
        self.announce(News {
            after: first - 1,
            latest: review.cursor,
            review: is_heard.then(|| Arc::new(review.clone())),
        });
    }

    fn announce(&self, fresh: News) {
        self.news.send_if_modified(|news| {
            let is_new = fresh.latest > news.latest;
            if is_new {
                *news = fresh;
            }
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
            let mut heard = news.borrow_and_update().latest;
            let owned = id.to_owned();
            let review = self.unblock(move |broker| broker.review(&owned)).await?;
            if done(&review) {
                return Ok(review);
            }
            // As long as no news has been missed, there is no need to read again.
            loop {
                news.changed().await.map_err(Error::storage)?;
                let fresh = news.borrow_and_update().clone();
                let Some(now) = fresh.review.filter(|_| fresh.after <= heard) else {
                    break;
                };
                if now.id == id && now.cursor > review.cursor && done(&now) {
                    return Ok(Arc::unwrap_or_clone(now));
                }
                heard = fresh.latest;
            }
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

    fn listen(&self) -> Result<watch::Receiver<News>, Error> {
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
            Ok(latest) => notifier.announce(News {
                after: 0,
                latest,
                review: None,
            }),
            // The waiters read for themselves, and so report the failure.
            Err(_) => notifier.news.send_modify(|news| news.review = None),
        }
    }
}
