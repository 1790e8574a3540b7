//! Keeping the chain, the bandit and the cards up with the reviews.

use gdd_review_broker::Broker;
use gdd_tandem::{Learner, queue};

use super::DatabaseFlag;
use crate::context::{Context, user_config_path};
use crate::failure::Failure;
use crate::ui;

/// Learns from what a killed or still running process has left, for a command that is about to read
/// it. Returns the reviews, if the project has any.
pub(crate) fn catch_up(context: &Context) -> Option<(Broker, Learner)> {
    let open = || -> Result<Option<Broker>, Failure> {
        let path = DatabaseFlag::default().path(&context.project)?;
        let user = user_config_path();
        let broker = queue::open_existing(&context.project, &path, user.as_deref())?;
        Ok(broker)
    };
    let broker = open().unwrap_or_else(|failure| {
        let why = failure.message();
        ui::warn_once(&format!("the latest reviews may be left out: {why}"));
        None
    })?;
    let learner = Learner::new(context.project.clone(), broker.clone(), ui::warn_once);
    learner.catch_up();
    Some((broker, learner))
}
