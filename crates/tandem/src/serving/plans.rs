//! Has the plan that an agent is about to show its user reviewed first.

use std::time::Duration;

use gdd_review_broker::{Filter, History, Identity, Origin, Review, Status};

use crate::background::RunningPool;
use crate::settings::gate::GateSettings;
use crate::{Bench, Draft, Error, Service};

const CATEGORY: &str = "plan_review";
/// How many of the latest open reviews of plans may be continued.
const MOST_SEARCHED: usize = 500;

/// What becomes of an agent's plan.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum PlanOutcome {
    /// The project's settings ask for no review of plans.
    NotRequired,
    /// It goes back to the agent, to be revised.
    SentBack(History),
    /// The agent has sent the plan that was turned down once more, so the user must decide.
    Disputed(History),
    /// The user is asked, and the reviewer has no objection.
    Approved(History),
    /// The user is asked without a verdict: the reviewer failed, time ran out or the rounds did.
    Undecided(History),
}

impl Service {
    /// Proposes a plan and waits up to `limit` for the usual reviewer's verdict. If that is a person,
    /// the page is served meanwhile, and `on_link` hears of its address.
    ///
    /// A plan continues the open review that has the same `identity`, whose `plan` should therefore
    /// name this plan among the agent's others. After an approval, a plan with another first line
    /// starts a new review. A plan that has not changed is not reviewed again.
    pub async fn review_plan(
        &self,
        identity: Identity,
        text: String,
        limit: Duration,
        on_link: impl FnMut(&str),
    ) -> Result<PlanOutcome, Error> {
        let service = self.clone();
        let proposal = self
            .broker
            .unblock(move |_| Ok(service.propose_plan(identity, text)));
        let Some((review, is_repeat)) = proposal.await?? else {
            return Ok(PlanOutcome::NotRequired);
        };
        if !is_settled(&review)
            && let Ok(ended) = tokio::time::timeout(limit, self.settle(&review, on_link)).await
        {
            ended?;
        }
        let was_turned_down = is_repeat && review.status == Status::ChangesRequested;
        let history = self
            .broker
            .unblock(move |broker| broker.history(&review.id));
        let history = history.await?;
        Ok(match history.review.status {
            _ if history.review.approved => PlanOutcome::Approved(history),
            Status::ChangesRequested if was_turned_down => PlanOutcome::Disputed(history),
            Status::ChangesRequested => PlanOutcome::SentBack(history),
            _ => PlanOutcome::Undecided(history),
        })
    }

    /// The plan's review, and whether it had this text already. `None` if it needs none.
    fn propose_plan(
        &self,
        identity: Identity,
        text: String,
    ) -> Result<Option<(Review, bool)>, Error> {
        let Service {
            project, broker, ..
        } = self;
        if let Ok(git) = project.git()
            && !GateSettings::at(project, &git, &git.head()?)?.requires_plans()
        {
            return Ok(None);
        }
        let mut filter = Filter::default();
        filter.statuses = vec![
            Status::Pending,
            Status::Claimed,
            Status::ChangesRequested,
            Status::Approved,
        ];
        filter.category = Some(CATEGORY.to_owned());
        filter.latest_first = true;
        filter.limit = Some(MOST_SEARCHED);
        let open = broker.list(&filter)?.rows;

        let mut draft = Draft::from_plan(project, text);
        if let Some(earlier) = open.iter().find(|review| review.identity == identity) {
            let earlier = broker.history(&earlier.id)?;
            let known = earlier
                .proposal()
                .and_then(|last| last.description.as_deref());
            if known.map(str::trim) == draft.description.as_deref().map(str::trim) {
                return Ok(Some((earlier.review, true)));
            }
            // An agent that has carried out one plan may write its next in the same file.
            if !earlier.review.approved || earlier.review.intent == draft.title {
                draft.intent = Some(draft.title.clone());
                draft.revise(earlier);
            }
        }
        let proposed = project.propose(broker, draft, identity, Origin::Mcp)?;
        Ok(Some((proposed.review, false)))
    }

    /// Returns when the review has a verdict, or nobody is going to give one.
    async fn settle(&self, review: &Review, on_link: impl FnMut(&str)) -> Result<(), Error> {
        let (service, pending) = (self.clone(), review.clone());
        let choose = move |broker: &_| {
            let is_taken = RunningPool::of(broker).takes(&pending);
            Ok((service.host.bench(), is_taken))
        };
        let (bench, is_taken) = self.broker.unblock(choose).await?;
        if !is_taken {
            let bench: Bench = bench.map_err(|problem| Error::CannotApply { problem })?;
            let lineup = bench.for_agents_review(review)?;
            if lineup.reviewers().is_empty() {
                return self.wait_on_page(&review.id, on_link).await;
            }
            let runner = bench.runner(&self.broker, &lineup)?;
            if !runner
                .run(&review.id, lineup.reviewers())
                .await?
                .status
                .is_claimed()
            {
                return Ok(());
            }
        }
        self.broker.wait(&review.id, is_settled).await?;
        Ok(())
    }

    async fn wait_on_page(&self, id: &str, on_link: impl FnMut(&str)) -> Result<(), Error> {
        let (broker, own_id) = (self.broker.clone(), id.to_owned());
        // An error here is met again when the review is read.
        let decided = async move { drop(broker.wait(&own_id, is_settled).await) };
        let served = self.show_review(id, decided, on_link).await;
        served.map_err(|error| Error::CannotApply {
            problem: format!("cannot serve the review's page: {error}"),
        })
    }
}

fn is_settled(review: &Review) -> bool {
    review.status.is_decided()
        || (review.status == Status::Pending && review.needs_person.is_some())
}
