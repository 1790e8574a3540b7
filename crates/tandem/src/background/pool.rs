//! The pool of a running `gdd serve`, which also reviews while nobody waits.

use gdd_review_broker::{Broker, Review};

/// The names of its reviewers. There are none if no server has the database.
pub(crate) struct RunningPool(Vec<String>);

impl RunningPool {
    #[cfg(feature = "serving")]
    pub(crate) fn of(broker: &Broker) -> RunningPool {
        let names = broker.path().map(crate::serving::pool_of);
        RunningPool(names.unwrap_or_default())
    }

    #[cfg(not(feature = "serving"))]
    pub(crate) fn of(_broker: &Broker) -> RunningPool {
        RunningPool(Vec::new())
    }

    pub(crate) fn takes(&self, review: &Review) -> bool {
        self.0.iter().any(|name| review.may_go_to(name))
    }
}
