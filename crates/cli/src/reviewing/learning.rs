//! Keeping the chain, the bandit and the cards up with the reviews.

use gdd_review_broker::Broker;
use gdd_tandem::Learner;

use super::{DatabaseFlag, trusts_scripts};
use crate::context::Context;
use crate::failure::Failure;
use crate::ui;

/// Draws what a killed or still running process has left, for a command that is about to read it.
/// Returns the reviews, if the project has any.
pub(crate) fn catch_up(context: &Context) -> Option<(Broker, Learner)> {
    let open = || -> Result<Option<Broker>, Failure> {
        let path = DatabaseFlag::default().path(&context.project)?;
        let Some(broker) = Broker::open_existing(path, context.project.clone())? else {
            return Ok(None);
        };
        Ok(Some(broker.with_trusted_scripts(trusts_scripts(context)?)))
    };
    let broker = open().unwrap_or_else(|failure| {
        ui::warn_once(&format!(
            "the latest reviews may be left out: {}",
            failure.message()
        ));
        None
    })?;
    let learner = Learner::new(context.project.clone(), broker.clone(), ui::warn_once);
    learner.catch_up();
    Some((broker, learner))
}
