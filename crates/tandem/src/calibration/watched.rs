//! Notices a call that the budget refused. The review may not show that: an objection to one part
//! of a change is a verdict, although the other parts were never read.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use gdd_review_broker::reviewer::{Brief, Failure, Reading, Reviewer};

pub(super) struct Watched {
    reviewer: Arc<dyn Reviewer>,
    pub(super) refusal: OnceLock<Failure>,
}

impl Watched {
    pub(super) fn new(reviewer: Arc<dyn Reviewer>) -> Watched {
        let refusal = OnceLock::new();
        Watched { reviewer, refusal }
    }
}

impl Reviewer for Watched {
    fn name(&self) -> &str {
        self.reviewer.name()
    }

    fn room(&self) -> usize {
        self.reviewer.room()
    }

    fn prepare(&self) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        self.reviewer.prepare()
    }

    fn checker(&self) -> Option<&dyn Reviewer> {
        self.reviewer.checker()
    }

    fn read<'a>(&'a self, brief: &'a Brief) -> Reading<'a> {
        Box::pin(async move {
            let reply = self.reviewer.read(brief).await;
            if let Some(failure) = reply
                .failure()
                .filter(|failure| failure.class == Failure::BUDGET)
            {
                self.refusal.get_or_init(|| failure.clone());
            }
            reply
        })
    }
}
