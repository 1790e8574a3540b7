//! `review_changes`: proposes what git holds, so that no model has to retype a diff.
//!
//! The caller has no say in which model reviews, and cannot put a rejected diff to a second one.

use std::sync::Arc;

use gdd_review_broker::diff::Change;
use gdd_review_broker::mcp::Tool;
use gdd_review_broker::{Code, Diff, Error, Identity, Review, Role, Status, Submission};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::{Answer, Desk, given, refuse, waiting};
use crate::earlier::{Effect, is_rejected_by_person, is_turned_down, twins};
use crate::{Project, Source};

const HUMAN: &str = "human";

pub(super) fn tool(desk: &Arc<Desk>) -> Tool {
    let description = "Have all uncommitted changes reviewed; gdd reads the diff from git. Waits \
                       up to 40 s. While the status is pending or claimed, call get_review_status.";
    desk.tool("review_changes", description, review)
        .only_for(Role::Proposer)
}

#[derive(Deserialize, JsonSchema)]
struct Changes {
    /// What the change is for, in a line
    intent: String,
    /// Markdown: the explanation, or a plan
    description: Option<String>,
    /// The review to revise
    review_id: Option<String>,
    /// Take only what is staged
    #[serde(default)]
    staged: bool,
    /// Take a commit, or a range A..B
    revision: Option<String>,
    /// Review the description alone
    #[serde(default)]
    no_diff: bool,
    /// Path of the linked git worktree that you are in
    worktree: Option<String>,
    /// Have the user review it, as for files that a model is not shown
    #[serde(default)]
    for_person: bool,
    /// false: answer at once
    wait: Option<bool>,
    /// Who you are, such as codex
    agent_type: Option<String>,
    agent_role: Option<String>,
    phase: Option<String>,
    plan: Option<String>,
    task: Option<String>,
    /// Such as code_change or plan_review
    category: Option<String>,
}

async fn review(desk: Arc<Desk>, call: Changes, until: Instant) -> Answer {
    let until = waiting(call.wait, until);
    let (review, repeated) = desk.unblock(move |desk| desk.propose(call)).await?;
    let id = review.id;
    desk.adopt(&id);
    if desk.attend(&id).await?.is_none() {
        let is_settled = |now: &Review| now.status.is_decided() || now.needs_person.is_some();
        if let Ok(settled) = timeout_at(until, desk.broker.wait(&id, is_settled)).await {
            settled?;
        }
    }
    let mut answer = desk.status(json!({"review_id": id})).await?;
    let history = desk.unblock(move |desk| desk.broker.history(&id)).await?;
    let diff = history.proposal().and_then(|it| it.diff.as_ref());
    let files = diff.iter().flat_map(|diff| &diff.files);
    answer["review_id"] = json!(history.review.id);
    answer["file_count"] = files.clone().count().into();
    answer["files"] = files.take(100).map(|file| file.path.as_str()).collect();
    if repeated {
        answer["repeated"] = true.into();
    }
    Ok(answer)
}

impl Desk {
    /// The review, and whether it was there already.
    fn propose(&self, mut call: Changes) -> Result<(Review, bool), Error> {
        let checkout = self.checkout(given(call.worktree.take()))?;
        let change = change(&checkout, &mut call)?;
        let or = |text, usual: &str| given(text).unwrap_or_else(|| usual.to_owned());
        let mut identity = Identity::new(
            or(call.agent_type, "agent"),
            or(call.agent_role, "proposer"),
            or(call.phase, "0"),
        );
        (identity.plan, identity.task) = (given(call.plan), given(call.task));
        let mut submission = Submission::new(call.intent, identity);
        submission.description = given(call.description);
        submission.category = given(call.category);
        submission.worktree = checkout.work_tree().to_str().map(str::to_owned);
        let mut for_person = call.for_person;

        if let Some(prefix) = given(call.review_id) {
            let earlier = self.broker.history(&self.broker.resolve(&prefix)?)?;
            for_person |= is_rejected_by_person(&earlier);
            let description = earlier.proposal().and_then(|it| it.description.clone());
            submission.description = submission.description.or(description);
            submission.revises = Some(earlier.review.id);
        } else {
            let usual = change.as_ref().map_or("plan_review", |_| "code_change");
            submission.category.get_or_insert_with(|| usual.to_owned());
            submission.project = Some(self.project.name());
            let effect = change.as_ref().map(Effect::of_change).unwrap_or_default();
            for twin in twins(&self.broker, &effect)? {
                let review = &twin.review;
                let is_under_way = review.status == Status::Pending || review.status.is_claimed();
                if is_under_way
                    && (!call.for_person || review.assigned_to.as_deref() == Some(HUMAN))
                {
                    return Ok((twin.review, true));
                } else if review.status == Status::ChangesRequested && !call.for_person {
                    let message = format!(
                        "review {} asks for changes to this very diff; change the code and send \
                         that review_id, or answer its findings with add_message",
                        review.id
                    );
                    return Err(Error::new(Code::WrongState, message));
                }
                for_person |= is_turned_down(&twin);
            }
        }
        submission.assigned_to = for_person.then(|| HUMAN.to_owned());
        submission.diff = change.map(Diff::Ready);
        match self.broker.submit(submission) {
            Ok(receipt) => Ok((receipt.review, false)),
            Err(error) if error.code() == Code::WrongState => Err(Error::new(
                Code::WrongState,
                format!("{error}; start a new review, without review_id"),
            )),
            Err(error) => Err(error),
        }
    }

    fn checkout(&self, worktree: Option<String>) -> Result<Project, Error> {
        match worktree {
            None => Ok(self.project.clone()),
            Some(folder) => {
                Project::at(&self.project.worktree_around(&folder).map_err(refuse)?).map_err(refuse)
            }
        }
    }
}

fn change(checkout: &Project, call: &mut Changes) -> Result<Option<Change>, Error> {
    let source = match (call.staged, given(call.revision.take()), call.no_diff) {
        (false, None, false) => Source::Uncommitted,
        (true, None, false) => Source::Staged,
        (false, Some(revision), false) => Source::Revision(revision),
        (false, None, true) if given(call.description.clone()).is_some() => return Ok(None),
        (false, None, true) => return Err(refuse("no_diff needs a description")),
        _ => return Err(refuse("send only one of staged, revision and no_diff")),
    };
    match checkout.change(&source) {
        Ok(Some(found)) => Ok(Some(found.change)),
        Ok(None) => Err(refuse(format!(
            "nothing to review: {} in {}. For commits, send `revision`; in a linked worktree, \
             `worktree`",
            match source {
                Source::Uncommitted => "there is no uncommitted change",
                Source::Staged => "nothing is staged",
                Source::Revision(_) => "that revision changes nothing",
            },
            checkout.work_tree().display()
        ))),
        Err(crate::Error::Diff(error)) => Err(error.into()),
        Err(error) => Err(refuse(error)),
    }
}
