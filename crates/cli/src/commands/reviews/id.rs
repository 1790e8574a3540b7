//! Which review a command is about.

use gdd_review_broker::{Filter, Review, Status};

use crate::failure::Failure;
use crate::reviewing::{Queue, short};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(super) struct Id {
    /// The review's id, or the start of it [default: this checkout's latest]
    id: Option<String>,
}

impl Id {
    pub(super) fn resolve(&self, queue: &Queue) -> Result<String, Failure> {
        match &self.id {
            Some(prefix) => queue.resolve(prefix),
            None => Ok(announced(latest(queue)?)),
        }
    }

    /// For a verdict. A review that came in after the user read another must not get it.
    pub(super) fn to_judge(&self, queue: &Queue) -> Result<String, Failure> {
        if self.id.is_some() {
            return self.resolve(queue);
        }
        let latest = latest(queue)?;
        let mut candidates = undecided(queue)?;
        candidates.retain(|other| other.id != latest.id);
        candidates.insert(0, latest);
        only(candidates, "could be meant")
    }

    /// For stopping a reviewer: the one review that is running here, even if it is not the latest.
    pub(super) fn running(&self, queue: &Queue) -> Result<String, Failure> {
        if self.id.is_some() {
            return self.resolve(queue);
        }
        let jobs = queue.broker.background_jobs()?;
        let mut running = undecided(queue)?;
        running.retain(|review| {
            (review.status.is_claimed() && !review.is_held_by_person())
                || jobs.iter().any(|job| job.review_id == review.id)
        });
        if running.is_empty() {
            return self.resolve(queue);
        }
        only(running, "are running")
    }
}

fn latest(queue: &Queue) -> Result<Review, Failure> {
    queue.project.latest_review(&queue.broker)?.ok_or_else(|| {
        Failure::new("this checkout has no review")
            .hint("`gdd review` starts one, and `gdd reviews list` shows the ids of others")
    })
}

/// This checkout's reviews that have no verdict.
fn undecided(queue: &Queue) -> Result<Vec<Review>, Failure> {
    let mut filter = Filter::default();
    filter.statuses = vec![Status::Pending, Status::Claimed];
    filter.latest_first = true;
    let mut own = Vec::new();
    for review in queue.broker.list(&filter)?.rows {
        let history = queue.broker.history(&review.id)?;
        if (history.proposal())
            .is_some_and(|proposal| queue.project.has_proposed(&review, proposal))
        {
            own.push(review);
        }
    }
    Ok(own)
}

fn only(candidates: Vec<Review>, what: &str) -> Result<String, Failure> {
    match <[Review; 1]>::try_from(candidates) {
        Ok([review]) => Ok(announced(review)),
        Err(several) => {
            let failure = Failure::new(format!("{} reviews {what}; give an id", several.len()));
            Err(several
                .iter()
                .take(10)
                .map(line)
                .fold(failure, Failure::hint))
        }
    }
}

fn announced(review: Review) -> String {
    ui::status(format!("Review {}", line(&review)));
    review.id
}

fn line(review: &Review) -> String {
    ui::one_line(&format!("{}: {}", short(&review.id), review.intent), 80)
}
