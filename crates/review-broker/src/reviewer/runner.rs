//! One reviewer's turn at one review: claim, ask, record.

use std::sync::Arc;

use gdd_reviewer::{LEAST_ROOM, Opinion, Subject};

use super::claimed_review::ClaimedReview;
use super::last_read::{last_read, reader};
use super::turn::Turn;
use super::{Failure, Progress, Reviewer, Terms, USUAL_ROOM, panel, pipeline, thread};
use crate::diff::Change;
use crate::findings::dismissed::Dismissed;
use crate::{
    Actor, Attempt, Broker, Error, Exclusions, History, Origin, Review, Status, Submission,
};

pub(super) const NOT_ALLOWED: &str =
    "the settings from before this change leave it to another reviewer";

type TermsReader = dyn Fn(&History, Option<Change>) -> Result<Terms, String> + Send + Sync;
type Listener = dyn Fn(&Review, Progress<'_>) + Send + Sync;
type Ranking = dyn Fn(&History, &[&str]) -> usize + Send + Sync;

/// Has reviewers judge reviews.
#[derive(Clone)]
pub struct Runner {
    pub(super) broker: Broker,
    exclusions: Exclusions,
    guidance: Arc<dyn Fn() -> String + Send + Sync>,
    terms: Option<Arc<TermsReader>>,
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
            terms: None,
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

    /// Asks for each review's own terms, before it is claimed. `terms` is given the review and its
    /// change, and may block. Its error is the reason for which the review then waits for a person.
    pub fn with_terms(
        self,
        terms: impl Fn(&History, Option<Change>) -> Result<Terms, String> + Send + Sync + 'static,
    ) -> Runner {
        Runner {
            terms: Some(Arc::new(terms)),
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
        let history = self.history(id).await?;
        let first = history.review.clone();
        if is_over(&first, first.round) {
            return Ok(first);
        }
        let terms = match self.terms(history).await? {
            Ok(terms) => terms,
            Err(why) => return self.hand_over(&first, why).await,
        };
        if terms.reviewers.as_ref().is_some_and(Vec::is_empty) {
            return self.hand_over(&first, NOT_ALLOWED.to_owned()).await;
        }
        let outcome = self.try_each(&terms, &first, reviewers).await;
        self.discard(terms).await?;
        outcome
    }

    async fn try_each(
        &self,
        terms: &Terms,
        first: &Review,
        reviewers: &[Arc<dyn Reviewer>],
    ) -> Result<Review, Error> {
        let id = &first.id;
        let mut untried = terms.reviewers.as_deref().unwrap_or(reviewers).to_vec();
        loop {
            let history = self.history(id).await?;
            let review = history.review.clone();
            if is_over(&review, first.round) {
                return Ok(review);
            }
            let why = why_undecided(&history);
            let Some(reviewer) = self.pick(history, &untried).await? else {
                return self.hand_over(&review, why).await;
            };
            untried.retain(|other| !Arc::ptr_eq(other, &reviewer));
            if !self
                .turn_under(terms, first, &*reviewer)
                .await?
                .is_some_and(|attempt| attempt.blames_reviewer())
            {
                return Ok(self.history(id).await?.review);
            }
        }
    }

    /// The prompts that a reviewer would get for a submission with this change; for a panel, its
    /// first member. It stores nothing, calls no one, and may block.
    pub fn preview(
        &self,
        submission: &Submission,
        change: Option<&Change>,
        terms: Terms,
        reviewer: Option<&dyn Reviewer>,
    ) -> Result<Vec<String>, Error> {
        let reviewer = reviewer.and_then(|reviewer| panel::asked(reviewer).into_iter().next());
        let earlier = submission.revises.as_deref();
        let earlier = earlier.map(|id| self.broker.history(id)).transpose()?;
        let mut subject = Subject::new(&submission.intent, change);
        subject.description = submission.description.as_deref().unwrap_or_default();
        let mut read = None;
        if let Some(history) = &earlier {
            subject.round = history.review.round + 1;
            let is_person = |origin| self.broker.is_person(origin);
            subject.thread = thread::background(history, &Dismissed::default(), &is_person);
            subject.open_findings = thread::open_findings(history, None);
            if let Some(reviewer) = reviewer {
                read = last_read(&self.broker, history, subject.round, &reader(reviewer))?;
            }
        }
        subject.last_read = read.as_ref();
        let room = reviewer.map_or(USUAL_ROOM, Reviewer::room).max(LEAST_ROOM);
        let layout = self.complete(terms).layout(subject, room);
        let parts = layout.parts().iter();
        Ok(parts.map(|part| part.prompt().text().to_owned()).collect())
    }

    /// A review's own terms, with what this runner holds for every review.
    pub(super) fn complete(&self, mut terms: Terms) -> Terms {
        terms
            .exclusions
            .get_or_insert_with(|| self.exclusions.clone());
        let guidance = format!("{}\n\n{}", (self.guidance)(), terms.guidance);
        terms.guidance = guidance.trim().to_owned();
        terms
    }

    pub(super) async fn history(&self, id: &str) -> Result<History, Error> {
        let id = id.to_owned();
        self.broker.unblock(move |broker| broker.history(&id)).await
    }

    pub(super) async fn terms(&self, history: History) -> Result<Result<Terms, String>, Error> {
        let Some(read) = self.terms.clone() else {
            return Ok(Ok(Terms::default()));
        };
        let ask = move |broker: &Broker| {
            let diff = history
                .proposal()
                .and_then(|proposal| proposal.diff.as_ref());
            let change = diff.map(|diff| broker.change(diff)).transpose()?;
            Ok(read(&history, change))
        };
        self.broker.unblock(ask).await
    }

    /// Dropping the terms may remove a snapshot of many files, which blocks.
    async fn discard(&self, terms: Terms) -> Result<(), Error> {
        let dropped = tokio::task::spawn_blocking(move || drop(terms));
        dropped.await.map_err(Error::storage)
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

    /// One reviewer's turn; of a panel, that of a member who decided how it ended. `None` if they were not asked: someone else was quicker, the diff no
    /// longer fits, or only a person may judge it.
    pub(super) async fn turn(
        &self,
        id: &str,
        reviewer: &dyn Reviewer,
    ) -> Result<Option<Attempt>, Error> {
        let history = self.history(id).await?;
        let review = history.review.clone();
        let why = match self.terms(history).await? {
            Ok(terms) => {
                let allowed = terms.reviewers.as_ref().map_or(Some(reviewer), |allowed| {
                    let namesake = allowed.iter().find(|other| other.name() == reviewer.name());
                    namesake.map(|other| &**other)
                });
                match allowed {
                    Some(reviewer) => {
                        let outcome = self.turn_under(&terms, &review, reviewer).await;
                        self.discard(terms).await?;
                        return outcome;
                    }
                    None => NOT_ALLOWED.to_owned(),
                }
            }
            Err(why) => why,
        };
        self.hand_over(&review, why).await.map(|_| None)
    }

    /// The same, under the terms that were read for the proposal that `review` then had.
    async fn turn_under(
        &self,
        terms: &Terms,
        review: &Review,
        reviewer: &dyn Reviewer,
    ) -> Result<Option<Attempt>, Error> {
        let members = panel::asked(reviewer);
        for member in &members {
            member.prepare().await;
        }
        let rooms = members
            .iter()
            .map(|member| (reader(*member), member.room().max(LEAST_ROOM)));
        let rooms: Vec<(String, usize)> = rooms.collect();
        let actor = Actor::new(reviewer.name(), Origin::Peer);
        let (runner, terms, review) = (self.clone(), terms.clone(), review.clone());
        let open = move |broker: &Broker| {
            ClaimedReview::open(broker, &review, &actor, || runner.complete(terms), &rooms)
        };
        let Some((claimed, layouts)) = self.broker.unblock(open).await? else {
            return Ok(None);
        };
        let claimed = Arc::new(claimed);
        let review = &claimed.history.review;
        let report = |progress: Progress<'_>| (self.listener)(review, progress);
        let turns: Vec<Turn> = (members.iter())
            .map(|member| Turn::new(&claimed, *member, &report))
            .collect();
        let lost = |now: &Review| {
            !now.status.is_claimed() || now.claim_generation != review.claim_generation
        };
        let outcome = tokio::select! {
            outcome = pipeline::opinion(&turns, &layouts) => outcome,
            // Nobody could use the answer, so no more is paid for it.
            now = self.broker.wait(&review.id, lost) => {
                now?;
                Err(Failure::new(Failure::INTERRUPTED, "the review was revised, taken over, cancelled or closed meanwhile"))
            }
        };
        let raised: Vec<Opinion> = turns.iter().map(Turn::take_raised).collect();
        let attempts = turns.into_iter().map(|turn| match &outcome {
            Ok(_) => turn.attempt(),
            Err(failure) => turn.attempt().or_failing(failure),
        });
        let (attempts, review) = (attempts.collect(), review.clone());
        let record = move |_: &Broker| claimed.record(outcome.ok().flatten(), &raised, attempts);
        let attempts = self.broker.unblock(record).await?;
        for attempt in attempts
            .iter()
            .filter(|attempt| attempts.len() == 1 || attempt.calls > 0 || attempt.failure.is_some())
        {
            (self.listener)(&review, Progress::Finished(attempt));
        }
        let telling = |attempt: &Attempt| {
            (
                attempt.verdict_id.is_some(),
                attempt.blames_reviewer(),
                attempt.failure.is_some(),
            )
        };
        Ok(attempts.into_iter().max_by_key(telling))
    }
}

/// Why a review goes to a person once every reviewer has had its turn.
pub(super) fn why_undecided(history: &History) -> String {
    let has_answer = |attempt: &Attempt| {
        attempt.round == history.review.round
            && attempt.decision.is_some()
            && attempt.verdict_id.is_none()
    };
    if history.attempts.iter().any(has_answer) {
        return "not every member of the panel gave a verdict".to_owned();
    }
    "no reviewer gave a verdict".to_owned()
}

fn is_over(review: &Review, round: u32) -> bool {
    review.status != Status::Pending || review.ledger.capped || review.round != round
}
