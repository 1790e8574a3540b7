//! A claim that lasts as long as the process that runs its reviewer.
//!
//! The process holds a lock on a file beside the database. When it dies, the system lets go of the
//! lock, and whoever looks next puts the review back in the queue.

use std::path::PathBuf;
use std::sync::Mutex;

use gdd_files::Lock;
use gdd_reviewer::Opinion;
use serde_json::json;

use super::edit::Edit;
use super::judge::{interrupt, no_verdict, record_verdict, release_claim};
use crate::call::Failure;
use crate::findings::locate::Located;
use crate::findings::raise::Raised;
use crate::lifecycle::Move;
use crate::store::{Result, finished_parts, lock, records};
use crate::{Actor, Attempt, Broker, Error, Judgement, Origin, Review, Skipped, Status, Ticket};

/// A running reviewer's claim. Dropping it while it lasts puts the review back in the queue.
pub(crate) struct ClaimGuard {
    broker: Broker,
    ticket: Ticket,
    /// The review as the claim left it.
    pub(crate) review: Review,
    /// How far each turn had come, for a claim that is dropped before it has a verdict.
    unrecorded: Mutex<Vec<Attempt>>,
    _lock: Option<LivenessLock>,
}

struct LivenessLock {
    path: PathBuf,
    lock: Option<Lock>,
}

impl Drop for LivenessLock {
    fn drop(&mut self) {
        drop(self.lock.take());
        // No name is used twice, so one that stays behind does no harm.
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Broker {
    /// Claims a review for a reviewer that this process runs. `None` if the diff no longer fits.
    pub(crate) fn hold(&self, id: &str, reviewer: &Actor) -> Result<Option<ClaimGuard>, Error> {
        let name = uuid::Uuid::new_v4().simple().to_string();
        let sign = self.liveness_lock(&name).transpose()?.flatten();
        let claim = self.claim_with(id, reviewer, sign.is_some().then_some(name))?;
        let review = claim.review;
        Ok(claim.ticket.map(|ticket| ClaimGuard {
            broker: self.clone(),
            ticket,
            review,
            unrecorded: Mutex::default(),
            _lock: sign,
        }))
    }

    /// Whether what comes from this origin counts as a person's word, as a trusted script's does.
    pub fn is_person(&self, origin: Origin) -> bool {
        self.rules.is_person(origin)
    }

    /// Whether the process behind a claim has ended.
    pub(super) fn has_died(&self, name: &str) -> bool {
        matches!(self.liveness_lock(name), Some(Ok(Some(_))))
    }

    /// Takes the lock of this name if it is free. A broker in memory has no files.
    fn liveness_lock(&self, name: &str) -> Option<Result<Option<LivenessLock>, Error>> {
        let mut path = self.path()?.as_os_str().to_owned();
        path.push(format!(
            ".{}.lock",
            name.replace(|c: char| !c.is_ascii_alphanumeric(), "")
        ));
        let path = PathBuf::from(path);
        let lock = Lock::try_acquire(&path)
            .map_err(|error| Error::storage(format!("{}: {error}", path.display())));
        Some(lock.map(|lock| {
            lock.map(|lock| LivenessLock {
                path,
                lock: Some(lock),
            })
        }))
    }

    /// Keeps pools away from a pending proposal. If the review has moved on, nothing changes.
    pub(crate) fn hand_to_person(
        &self,
        id: &str,
        proposal: i64,
        why: &str,
    ) -> Result<Review, Error> {
        let edited = self.edit(id, |edit| {
            if edit.review.status == Status::Pending && edit.review.proposal_id == proposal {
                hand_over(edit, why, &[])?;
            }
            Ok(())
        });
        Ok(edited?.0)
    }
}

impl ClaimGuard {
    /// Records the verdict together with each member's attempt.
    pub(crate) fn record_verdict(
        &self,
        attempts: Vec<Attempt>,
        judgement: Judgement,
    ) -> Result<Vec<Attempt>, Error> {
        let id = &self.review.id;
        let checked = self.broker.check_verdict(id, &self.ticket, judgement)?;
        let edited = self.broker.edit(id, |edit| {
            let (failed, answered): (Vec<Attempt>, _) = attempts
                .into_iter()
                .partition(|attempt| attempt.failure.is_some());
            let failed = store_attempts(edit, failed, None)?;
            let verdict_id = record_verdict(edit, &self.ticket, checked, None)?;
            finished_parts::clear(edit.db, id)?;
            Ok([store_attempts(edit, answered, Some(verdict_id))?, failed].concat())
        });
        Ok(edited?.1)
    }

    /// The opinion that was stored under this key since the review's last verdict by a model.
    pub(crate) fn finished_part(&self, key: &str) -> Result<Option<Opinion>, Error> {
        self.broker
            .read_small(|db| finished_parts::get(db, &self.review.id, key))
    }

    pub(crate) fn finish_part(&self, key: &str, opinion: Opinion) -> Result<(), Error> {
        let store = &self.broker.shared.store;
        store.write(|db| finished_parts::add(db, &self.review.id, key, opinion))
    }

    /// Records attempts that gave no verdict, those that failed last, and lets go of the review.
    /// `raised` is what they found all the same.
    pub(crate) fn fail(
        &self,
        mut attempts: Vec<Attempt>,
        raised: Vec<Located>,
    ) -> Result<Vec<Attempt>, Error> {
        attempts.sort_by_key(|attempt| (attempt.failure.is_some(), attempt.blames_reviewer()));
        let edited = self.broker.edit(&self.review.id, |edit| {
            if self.lasts(&edit.review) && !raised.is_empty() {
                let author = Actor::new(
                    self.review.claimed_by.as_deref().unwrap_or_default(),
                    Origin::Peer,
                );
                let mut raised = Raised::new(edit, raised, &author, &[])?;
                // An earlier finding stays as it is, so that a retry has the same prompt.
                raised
                    .now
                    .retain(|finding| finding.id == 0 || !finding.is_open());
                raised.store(edit, None)?;
            }
            let attempts = store_attempts(edit, attempts, None)?;
            let mut failures = attempts.iter().flat_map(|attempt| &attempt.failure);
            let refusal = failures.find(|failure| failure.class == Failure::BUDGET);
            // Only a person can raise the budget, and until then a pool would be refused again.
            if let (true, Some(refusal)) = (self.release_claim(edit, "no_verdict")?, refusal) {
                hand_over(edit, &refusal.message, &[])?;
            }
            Ok(attempts)
        });
        Ok(edited?.1)
    }

    /// Lets go of a review that only a person can judge. If that is because its files are
    /// `skipped`, and they add a secret, it goes back to the proposer instead.
    pub(crate) fn leave_unreviewed(&self, why: &str, skipped: &[Skipped]) -> Result<(), Error> {
        let id = &self.review.id;
        let objection = match skipped {
            [] => None,
            _ => self.broker.objection_to(id, self.review.proposal_id)?,
        };
        let edited = self.broker.edit(id, |edit| match objection {
            Some(objection) if self.release_claim(edit, "released")? => {
                objection.send_back(edit, skipped)
            }
            None if self.release_claim(edit, "needs_person")? => hand_over(edit, why, skipped),
            _ => Ok(()),
        });
        edited.map(drop)
    }

    pub(crate) fn keep_if_interrupted(&self, attempt: Attempt) {
        lock(&self.unrecorded).push(attempt);
    }

    fn lasts(&self, now: &Review) -> bool {
        now.status.is_claimed() && now.claim_generation == self.review.claim_generation
    }

    fn release_claim(&self, edit: &mut Edit<'_>, reason: &str) -> Result<bool> {
        let lasts = self.lasts(&edit.review);
        if lasts {
            release_claim(edit, Some(&self.ticket), reason)?;
        }
        Ok(lasts)
    }
}

impl Drop for ClaimGuard {
    fn drop(&mut self) {
        if self
            .broker
            .review(&self.review.id)
            .is_ok_and(|now| self.lasts(&now))
        {
            // If this fails, the freed lock tells the next reader that the claim is over.
            let _ = self.broker.edit(&self.review.id, |edit| {
                let why = "gdd was stopped before the reviewer had finished";
                let mut attempts = std::mem::take(&mut *lock(&self.unrecorded));
                // The members who had answered keep their answers, unless it is their check that was cut short.
                let have_all_answered = attempts.iter().all(|attempt| attempt.decision.is_some());
                for attempt in attempts
                    .iter_mut()
                    .filter(|attempt| have_all_answered || attempt.decision.is_none())
                {
                    *attempt = attempt
                        .clone()
                        .or_failing(&Failure::new(Failure::INTERRUPTED, why));
                }
                if !self.lasts(&edit.review) {
                    return Ok(false);
                } else if attempts.is_empty() {
                    interrupt(edit, why)?;
                }
                store_attempts(edit, attempts, None)?;
                self.release_claim(edit, "no_verdict")
            });
        }
    }
}

/// A member whose answer was on record from an earlier try gets no second attempt for it.
fn store_attempts(
    edit: &mut Edit<'_>,
    attempts: Vec<Attempt>,
    verdict_id: Option<i64>,
) -> Result<Vec<Attempt>> {
    let mut store = |mut attempt: Attempt| {
        if let Some(failure) = attempt.failure.take() {
            return no_verdict(edit, attempt, failure);
        }
        (attempt.verdict_id, attempt.created_at) = (verdict_id, edit.now);
        attempt.id = match records::adopt_attempt(edit.db, &attempt)? {
            Some(id) if attempt.calls == 0 => id,
            _ => records::add_attempt(edit.db, &edit.review.id, &attempt)?,
        };
        Ok(attempt)
    };
    attempts.into_iter().map(&mut store).collect()
}

pub(super) fn hand_over(edit: &mut Edit<'_>, why: &str, skipped: &[Skipped]) -> Result<()> {
    edit.step(Move::HandToPerson { why, skipped })?;
    edit.note("person_needed", "pool-manager", json!({"reason": why}))
}
