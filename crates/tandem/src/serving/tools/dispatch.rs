//! Sees that a pending review gets a reviewer: a pool's, the background worker's, the usual one,
//! or a person.

use std::sync::Arc;

use gdd_review_broker::mcp::Tool;
use gdd_review_broker::{Error, History, Status};
use serde_json::{Value, json};

use super::shared::{Answer, ToolState, Turn, Turns, lock, with_deadline};
use crate::background::RunningPool;

const STATUS: &str = "get_review_status";
/// How many reviewers work at once. Other reviews wait their turn.
pub(super) const AT_ONCE: usize = 3;

/// `get_review_status`, which also starts a reviewer after a reply or a restart.
pub(super) fn status_tool(state: &Arc<ToolState>) -> Option<Tool> {
    let (broker_tools, state) = (state.broker_tools.tool(STATUS)?.clone(), state.clone());
    Some(broker_tools.answered_by(move |arguments| with_deadline(poll(state.clone(), arguments))))
}

async fn poll(state: Arc<ToolState>, arguments: Value) -> Answer {
    if let Some(id) = arguments["review_id"].as_str()
        && arguments["wait"] == true
    {
        if state.manages_all {
            state.manage(id);
        }
        state.ensure_reviewer(id).await?;
    }
    state.status(arguments).await
}

impl ToolState {
    pub(super) fn manage(&self, id: &str) {
        lock(&self.turns).entry(id.to_owned()).or_default();
    }

    /// The broker's answer to `get_review_status`, with the next step if that is a person's.
    pub(super) async fn status(self: &Arc<Self>, arguments: Value) -> Answer {
        let mut answer = match self.broker_tools.tool(STATUS) {
            Some(tool) => tool.run(arguments).await?,
            None => json!({}),
        };
        let id = answer["id"].as_str().unwrap_or_default().to_owned();
        if answer["status"] == Status::Pending.as_str()
            && let Some(why) = self.ensure_reviewer(&id).await?
        {
            let review = id.clone();
            let link = self.unblock(move |state| Ok(state.service.lasting_link(&review).ok()));
            let link = link.await?;
            let page = (link.as_ref().map(|link| format!("open {link}, or "))).unwrap_or_default();
            answer["next"] = json!(format!(
                "This review waits for a person, because {why}. Tell the user now: {page}run `gdd \
                 reviews show {id:.8}` in their own terminal. Never judge it yourself. Then wait \
                 with get_review_status."
            ));
            (answer["needs_person"], answer["page"]) = (why.into(), link.into());
        }
        // This runs git, so only a proposer that can act on the answer pays for it.
        let is_proposers = self.manages_all || lock(&self.turns).contains_key(&id);
        if is_proposers
            && answer["status"] == Status::Approved.as_str()
            && let Some(path) = self.first_reserved_path(id.clone()).await?
        {
            answer["next"] = json!(format!(
                "{path} matches review.require_person, so this approval does not let it be \
                 committed. Ask the user to read review {id:.8} and approve it too."
            ));
        }
        Ok(answer)
    }

    /// A file of an approved review that still needs a person's approval.
    async fn first_reserved_path(self: &Arc<Self>, id: String) -> Result<Option<String>, Error> {
        self.unblock(move |state| {
            let history = state.service.broker.history(&id)?;
            // Settings that cannot be read are the gate's to report.
            let paths = state.service.project.still_needing_person(&history);
            Ok(paths.unwrap_or_default().into_iter().next())
        })
        .await
    }

    /// Starts a reviewer if the review needs one. Returns why only a person will judge it, if so.
    pub(super) async fn ensure_reviewer(
        self: &Arc<Self>,
        id: &str,
    ) -> Result<Option<String>, Error> {
        if !lock(&self.turns).contains_key(id) {
            return Ok(None);
        }
        let id = id.to_owned();
        self.unblock(move |state| {
            let history = state.service.broker.history(&id)?;
            Ok(match &history.review {
                review if review.status != Status::Pending => None,
                review if review.needs_person.is_some() => review.needs_person.clone(),
                _ => state.find_reviewer(&history).err(),
            })
        })
        .await
    }

    fn find_reviewer(&self, history: &History) -> Result<(), String> {
        let review = &history.review;
        let (id, wanted) = (review.id.clone(), review.assigned_to.as_ref());
        let occasion = (review.proposal_id, history.verdicts.len());
        let known = |turns: &Turns| {
            let turn = turns.get(&id)?.as_ref();
            let turn = turn.filter(|turn| turn.occasion == occasion)?;
            Some(turn.ended.clone().map_or(Ok(()), Err))
        };
        let broker = &self.service.broker;
        let jobs = broker
            .background_jobs()
            .map_err(|error| error.to_string())?;
        let is_in_background = jobs.iter().any(|job| job.review_id == id);
        if (is_in_background && self.service.host.wake_worker())
            || RunningPool::of(broker).takes(review)
        {
            return Ok(());
        }
        if let Some(outcome) = known(&lock(&self.turns)) {
            return outcome;
        }

        let bench = self.service.host.bench()?;
        let lineup = bench.for_agents_review(review);
        let lineup = lineup.map_err(|error| error.to_string())?;
        if lineup.reviewers().is_empty() {
            return Err(match wanted {
                Some(_) => "it is assigned to one",
                None => "no peer is enabled, or `review.by` is human",
            }
            .to_owned());
        }
        let runner = bench.runner(&self.service.broker, &lineup);
        let runner = runner.map_err(|error| error.to_string())?;

        let mut turns = lock(&self.turns);
        if let Some(outcome) = known(&turns) {
            return outcome;
        }
        let ended = None;
        turns.insert(id.clone(), Some(Turn { occasion, ended }));
        let (turns, reviewer_slots) = (self.turns.clone(), self.reviewer_slots.clone());
        self.spawn(async move {
            let _slot = reviewer_slots.acquire().await;
            let ended = match runner.run(&id, lineup.reviewers()).await {
                Ok(_) => "its reviewer's turn ended without a verdict".to_owned(),
                Err(error) => error.to_string(),
            };
            let mut turns = lock(&turns);
            let turn = turns.get_mut(&id).and_then(Option::as_mut);
            if let Some(turn) = turn.filter(|turn| turn.occasion == occasion) {
                turn.ended = Some(ended);
            }
        });
        Ok(())
    }
}
