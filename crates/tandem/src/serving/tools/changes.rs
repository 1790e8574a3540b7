//! `review_changes`: proposes what git holds, so that no model has to retype a diff.
//!
//! The caller has no say in which model reviews.

use std::sync::Arc;

use gdd_review_broker::mcp::Tool;
use gdd_review_broker::{Code, Error, Identity, Origin, Review, Role};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::shared::{Answer, ToolState, non_blank, refuse, wait_until};
use crate::reviewers::HUMAN;
use crate::{Draft, Project, Proposed, Service, Source};

pub(super) fn tool(state: &Arc<ToolState>) -> Tool {
    let description = "Have all uncommitted changes reviewed; gdd reads the diff from git. Waits \
                       up to 40 s. While the status is pending or claimed, call get_review_status.";
    state
        .tool("review_changes", description, review)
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

async fn review(state: Arc<ToolState>, call: Changes, until: Instant) -> Answer {
    let until = wait_until(call.wait, until);
    let proposed = state.unblock(move |state| state.propose(call)).await?;
    let id = proposed.review.id;
    state.manage(&id);
    if state.ensure_reviewer(&id).await?.is_none() {
        let is_settled = |now: &Review| now.status.is_decided() || now.needs_person.is_some();
        if let Ok(settled) = timeout_at(until, state.service.broker.wait(&id, is_settled)).await {
            settled?;
        }
    }
    let mut answer = state.status(json!({"review_id": id})).await?;
    let history = state
        .unblock(move |state| state.service.broker.history(&id))
        .await?;
    let diff = history.proposal().and_then(|it| it.diff.as_ref());
    let files = diff.iter().flat_map(|diff| &diff.files);
    answer["review_id"] = json!(history.review.id);
    answer["file_count"] = files.clone().count().into();
    answer["files"] = files
        .take(100)
        .map(|file| json!({"path": file.path, "operation": file.operation}))
        .collect();
    if proposed.repeated {
        answer["repeated"] = true.into();
    }
    if !proposed.warnings.is_empty() {
        answer["warnings"] = proposed.warnings.into();
    }
    Ok(answer)
}

impl ToolState {
    fn propose(&self, mut call: Changes) -> Result<Proposed, Error> {
        let checkout = self.checkout(non_blank(call.worktree.take()))?;
        let mut draft = draft(&checkout, &mut call)?;
        let or = |text, usual: &str| non_blank(text).unwrap_or_else(|| usual.to_owned());
        let mut identity = Identity::new(
            or(call.agent_type, "agent"),
            or(call.agent_role, "proposer"),
            or(call.phase, Identity::NO_PHASE),
        );
        (identity.plan, identity.task) = (non_blank(call.plan), non_blank(call.task));
        draft.intent = Some(call.intent);
        draft.description = non_blank(call.description);
        draft.category = non_blank(call.category);
        draft.by = call.for_person.then(|| HUMAN.to_owned());
        let Service {
            project, broker, ..
        } = &self.service;
        if let Some(prefix) = non_blank(call.review_id) {
            draft.revise(broker.history(&broker.resolve(&prefix)?)?);
        }
        project
            .propose(broker, draft, identity, Origin::Mcp)
            .map_err(refused)
    }

    fn checkout(&self, worktree: Option<String>) -> Result<Project, Error> {
        let project = &self.service.project;
        let Some(folder) = worktree else {
            return Ok(project.clone());
        };
        Project::at(&project.worktree_around(&folder).map_err(refuse)?).map_err(refuse)
    }
}

fn draft(checkout: &Project, call: &mut Changes) -> Result<Draft, Error> {
    let source = match (call.staged, non_blank(call.revision.take()), call.no_diff) {
        (false, None, false) => Source::Uncommitted,
        (true, None, false) => Source::Staged,
        (false, Some(revision), false) => Source::Revision(revision),
        (false, None, true) => {
            let plan = non_blank(call.description.clone());
            let plan = plan.ok_or_else(|| refuse("no_diff needs a description"))?;
            return Ok(Draft::from_plan(checkout, plan));
        }
        _ => return Err(refuse("send only one of staged, revision and no_diff")),
    };
    match Draft::from_git(checkout, &source) {
        Ok(Some(draft)) => Ok(draft),
        Ok(None) => Err(refuse(format!(
            "nothing to review: {} in {}. For commits, send `revision`; in a linked worktree, \
             `worktree`{}",
            match source {
                Source::Uncommitted => "there is no uncommitted change",
                Source::Staged => "nothing is staged",
                _ => "that revision changes nothing",
            },
            checkout.work_tree().display(),
            (checkout.left_out(&source).into_iter().flatten())
                .map(|warning| format!(". Note that {warning}"))
                .collect::<String>()
        ))),
        Err(error) => Err(refused(error)),
    }
}

/// Gives an error its code, and the next step in the tools' words.
fn refused(error: crate::Error) -> Error {
    let wrong_state = |next: &str| Error::new(Code::WrongState, format!("{error}; {next}"));
    match error {
        crate::Error::TurnedDown { .. } => wrong_state(
            "change the code and send that review_id, or answer its findings with add_message",
        ),
        crate::Error::Broker(ref cause) if cause.code() == Code::WrongState => {
            wrong_state("start a new review, without review_id")
        }
        crate::Error::Broker(error) => error,
        crate::Error::Diff(error) => error.into(),
        error => refuse(error),
    }
}
