//! Keeps the list of reviews that a host runs while nobody waits for them.

use serde_json::Value;

use super::claim_guard::hand_over;
use crate::store::background_jobs;
use crate::{Broker, Error, Review, Status};

/// A proposal that was sent to the background, and has no verdict yet.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BackgroundJob {
    /// Names this job. A review that is sent again gets another.
    pub id: i64,
    /// The review.
    pub review_id: String,
    /// How often it has been started.
    pub starts: u32,
    /// What the host sent it with.
    pub note: String,
}

impl Broker {
    /// Adds a job for a pending review, even if it was cancelled or its reviewers have failed.
    /// Nothing changes if someone holds the review or has decided it, or only a person may judge it.
    pub fn send_to_background(&self, id: &str, note: &str) -> Result<Review, Error> {
        let edited = self.edit(id, |edit| {
            if edit.review.status != Status::Pending || edit.review.ledger.capped {
                return Ok(());
            }
            edit.review.needs_person = None;
            edit.review.ledger.cancelled = None;
            edit.note("sent_to_background", "gdd", Value::Null)?;
            background_jobs::add(edit.db, &edit.review, note)
        });
        Ok(edited?.0)
    }

    /// The jobs that are waiting or under way, oldest first. A job ends by itself with a verdict, a
    /// revision, or a hand-over to a person.
    pub fn background_jobs(&self) -> Result<Vec<BackgroundJob>, Error> {
        self.read_small(background_jobs::wanted)
    }

    /// Counts a start, durably, so that a job which kills its process can be told from others.
    pub fn start_background_job(&self, job: &BackgroundJob) -> Result<(), Error> {
        let store = &self.shared.store;
        store.write(|db| background_jobs::count_start(db, job.id))
    }

    /// Ends a job. If that leaves its proposal with no verdict and no reviewer, the review waits for
    /// a person, for the reason given.
    pub fn end_background_job(&self, job: &BackgroundJob, why: &str) -> Result<(), Error> {
        let edited = self.edit(&job.review_id, |edit| {
            let jobs = background_jobs::wanted(edit.db)?;
            if edit.review.status == Status::Pending && jobs.iter().any(|other| other.id == job.id)
            {
                hand_over(edit, why, &[])?;
            }
            background_jobs::remove(edit.db, job.id)
        });
        edited.map(drop)
    }
}
