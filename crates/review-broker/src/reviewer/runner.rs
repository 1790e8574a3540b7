//! One reviewer's turn at one review: claim, ask, record.

use std::sync::Arc;

use super::brief::LEAST_ROOM;
use super::case::Case;
use super::turn::Turn;
use super::{Failure, Reviewer};
use crate::{Actor, Attempt, Broker, Error, Exclusions, History, Origin, Review, Status};

/// What a [`Runner`] is doing.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A brief has gone to a reviewer.
    #[non_exhaustive]
    Asking {
        /// Who is asked.
        reviewer: &'a str,
        /// Which part of the change this is, from 1.
        part: usize,
        /// How many parts there are, unless they have to be made smaller.
        parts: usize,
    },
    /// An answer could not be used, and the reviewer is asked once more.
    #[non_exhaustive]
    AskingAgain {
        /// Who is asked.
        reviewer: &'a str,
        /// What was wrong with the answer.
        problem: &'a str,
    },
    /// Something about a call that the user may want to know, such as a setting that was dropped.
    #[non_exhaustive]
    Note {
        /// Who was asked.
        reviewer: &'a str,
        /// What there is to say.
        text: &'a str,
    },
    /// A reviewer's turn is over.
    Finished(&'a Attempt),
}

type Listener = dyn Fn(&Review, Progress<'_>) + Send + Sync;
type Ranking = dyn Fn(&History, &[&str]) -> usize + Send + Sync;

/// Has reviewers judge reviews.
#[derive(Clone)]
pub struct Runner {
    pub(super) broker: Broker,
    exclusions: Exclusions,
    guidance: Arc<dyn Fn() -> String + Send + Sync>,
    listener: Arc<Listener>,
    choose: Arc<Ranking>,
}

impl std::fmt::Debug for Runner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runner")
            .field("broker", &self.broker)
            .finish_non_exhaustive()
    }
}

impl Runner {
    /// A runner that keeps lock files, generated files, binaries and secrets out of its briefs.
    pub fn new(broker: Broker) -> Runner {
        Runner {
            broker,
            exclusions: Exclusions::default(),
            guidance: Arc::new(String::new),
            listener: Arc::new(|_, _| {}),
            choose: Arc::new(|_, _| 0),
        }
    }

    /// Keeps these files out of briefs too.
    pub fn with_exclusions(self, exclusions: Exclusions) -> Runner {
        Runner { exclusions, ..self }
    }

    /// Puts the user's standing guidance in each brief. It is read afresh for each turn, after the
    /// claim and before the first call, and may block.
    pub fn with_guidance(self, guidance: impl Fn() -> String + Send + Sync + 'static) -> Runner {
        Runner {
            guidance: Arc::new(guidance),
            ..self
        }
    }

    /// Picks who goes next, as an index into the names of those who may; by default the first.
    /// It may block. Whoever judged a review before is given it again without asking this.
    pub fn with_chooser(
        self,
        choose: impl Fn(&History, &[&str]) -> usize + Send + Sync + 'static,
    ) -> Runner {
        Runner {
            choose: Arc::new(choose),
            ..self
        }
    }

    /// Tells `listener` what is going on. It must return quickly.
    pub fn on_progress(
        self,
        listener: impl Fn(&Review, Progress<'_>) + Send + Sync + 'static,
    ) -> Runner {
        Runner {
            listener: Arc::new(listener),
            ..self
        }
    }

    /// Tries each reviewer at most once, until the review is no longer pending. If none gives a
    /// verdict, the review waits for a person. Returns the review as it then stands.
    ///
    /// Dropping the future stops the reviewer and puts the review back in the queue.
    pub async fn run(&self, id: &str, reviewers: &[Arc<dyn Reviewer>]) -> Result<Review, Error> {
        let mut untried = reviewers.to_vec();
        let first = self.history(id).await?.review;
        loop {
            let history = self.history(id).await?;
            let review = history.review.clone();
            if review.status != Status::Pending
                || review.ledger.capped
                || review.round != first.round
            {
                return Ok(review);
            }
            let Some(reviewer) = self.pick(history, &untried).await? else {
                return self
                    .hand_over(&review, "no reviewer gave a verdict".to_owned())
                    .await;
            };
            untried.retain(|other| !Arc::ptr_eq(other, &reviewer));
            if !self
                .turn(id, &*reviewer)
                .await?
                .is_some_and(|attempt| attempt.blames_reviewer())
            {
                return Ok(self.history(id).await?.review);
            }
        }
    }

    pub(super) async fn history(&self, id: &str) -> Result<History, Error> {
        let id = id.to_owned();
        self.broker.unblock(move |broker| broker.history(&id)).await
    }

    pub(super) async fn pick(
        &self,
        history: History,
        reviewers: &[Arc<dyn Reviewer>],
    ) -> Result<Option<Arc<dyn Reviewer>>, Error> {
        let last = history
            .verdicts
            .iter()
            .rfind(|verdict| verdict.origin == Some(Origin::Peer));
        let same = reviewers
            .iter()
            .find(|it| last.is_some_and(|verdict| verdict.reviewer == it.name()));
        if same.is_some() || reviewers.len() < 2 {
            return Ok(same.or(reviewers.first()).cloned());
        }
        let (choose, reviewers) = (self.choose.clone(), reviewers.to_vec());
        let choice = move |_: &Broker| {
            let names: Vec<&str> = reviewers.iter().map(|it| it.name()).collect();
            Ok(reviewers
                .get(choose(&history, &names))
                .or(reviewers.first())
                .cloned())
        };
        self.broker.unblock(choice).await
    }

    pub(super) async fn hand_over(&self, review: &Review, why: String) -> Result<Review, Error> {
        let (id, proposal) = (review.id.clone(), review.proposal_id);
        self.broker
            .unblock(move |broker| broker.hand_to_person(&id, proposal, &why))
            .await
    }

    /// One reviewer's turn. `None` if they were not asked: someone else was quicker, the diff no
    /// longer fits, or only a person may judge it.
    pub(super) async fn turn(
        &self,
        id: &str,
        reviewer: &dyn Reviewer,
    ) -> Result<Option<Attempt>, Error> {
        let (runner, id, room) = (self.clone(), id.to_owned(), reviewer.room().max(LEAST_ROOM));
        let actor = Actor::new(reviewer.name(), Origin::Peer);
        let open = move |broker: &Broker| {
            Case::open(
                broker,
                &id,
                &actor,
                runner.exclusions,
                &*runner.guidance,
                room,
            )
        };
        let Some(case) = self.broker.unblock(open).await? else {
            return Ok(None);
        };
        let review = &case.history.review;
        let report = |progress: Progress<'_>| (self.listener)(review, progress);
        let mut turn = Turn::new(&case, reviewer, &report);
        let lost = |now: &Review| {
            !now.status.is_claimed() || now.claim_generation != review.claim_generation
        };
        let outcome = tokio::select! {
            outcome = turn.verdict(room) => outcome,
            // Nobody could use the answer, so no more is paid for it.
            now = self.broker.wait(&review.id, lost) => {
                now?;
                Err(Failure::new(Failure::INTERRUPTED, "the review was revised, taken over or closed meanwhile"))
            }
        };
        let (attempt, review) = (turn.attempt(), review.clone());
        let attempt = self
            .broker
            .unblock(move |_| case.record(outcome, attempt))
            .await?;
        (self.listener)(&review, Progress::Finished(&attempt));
        Ok(Some(attempt))
    }
}
