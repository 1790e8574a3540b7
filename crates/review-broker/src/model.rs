//! What the broker stores, as callers read it.

use std::cmp::Reverse;
use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::call::{Failure, Usage};
use crate::diff::{Basis, FileSummary};
use crate::ledger::Ledger;
use crate::stats::Tally;
use crate::{Decision, Finding, Origin, PatchStatus, Priority, Role, Severity, Skipped, Status};

/// Who proposed a change, and where in their work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Identity {
    /// The kind of agent, such as `gsd-executor`.
    pub agent_type: String,
    /// Its role, such as `proposer`.
    pub agent_role: String,
    /// The phase of its work.
    pub phase: String,
    /// The plan within the phase.
    pub plan: Option<String>,
    /// The task within the plan.
    pub task: Option<String>,
}

impl Identity {
    /// The phase of a proposer that has none, as every review must name one. It is not shown.
    pub const NO_PHASE: &str = "0";

    /// An identity with no plan or task.
    pub fn new(
        agent_type: impl Into<String>,
        agent_role: impl Into<String>,
        phase: impl Into<String>,
    ) -> Identity {
        let (agent_type, agent_role, phase) = (agent_type.into(), agent_role.into(), phase.into());
        Identity {
            agent_type,
            agent_role,
            phase,
            plan: None,
            task: None,
        }
    }
}

/// A review as it stands now. [`History`] has how it got there.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// A lower-case UUID.
    #[serde(rename = "review_id")]
    pub id: String,
    /// Where it stands.
    pub status: Status,
    /// Whether the current proposal stands approved. It stays true when the review is closed,
    /// unless the review was withdrawn.
    pub approved: bool,
    /// What the change is for, in a line.
    pub intent: String,
    /// Who proposed it.
    #[serde(flatten)]
    pub identity: Identity,
    /// The proposer's name for the project.
    pub project: Option<String>,
    /// Free text, such as `code_change` or `plan_review`.
    pub category: Option<String>,
    /// Its place in the queue.
    pub priority: Priority,
    /// 1, plus the number of revisions.
    pub round: u32,
    /// The [`Proposal::id`] of what is under review.
    pub proposal_id: i64,
    /// The SHA-256 of that proposal's diff.
    pub diff_sha256: Option<String>,
    /// The reviewer that the proposer asked for. A pool takes the review only if it is that one.
    pub assigned_to: Option<String>,
    /// Who holds the review, or who gave the standing verdict.
    pub claimed_by: Option<String>,
    /// Rises with every claim and every end of one.
    pub claim_generation: i64,
    /// The reason of this round's latest verdict.
    pub verdict_reason: Option<String>,
    /// Where this round's latest verdict came from.
    pub verdict_origin: Option<Origin>,
    /// What became of this round's latest counter-patch.
    pub counter_patch_status: Option<PatchStatus>,
    /// Why the review waits for a person, if it does.
    pub needs_person: Option<String>,
    /// The id of its latest [`Event`]. Pass it to a wait to miss nothing.
    pub cursor: i64,
    /// When it was proposed.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
    #[serde(skip)]
    pub(crate) ledger: Ledger,
    #[serde(skip)]
    pub(crate) tally: Tally,
}

/// Everything about one review, read at one moment. Each list is oldest first.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct History {
    /// The review as it stands.
    #[serde(flatten)]
    pub review: Review,
    /// One for each round, and one more for each accepted counter-patch.
    pub proposals: Vec<Proposal>,
    /// Every verdict, overruled ones too.
    pub verdicts: Vec<Verdict>,
    /// The discussion.
    pub messages: Vec<Message>,
    /// Every finding once, whatever has become of it.
    pub findings: Vec<Finding>,
    /// Every counter-patch.
    pub counter_patches: Vec<CounterPatch>,
    /// Every turn of a reviewer that gdd ran.
    pub attempts: Vec<Attempt>,
}

impl History {
    /// What is under review now.
    pub fn proposal(&self) -> Option<&Proposal> {
        self.proposals.last()
    }

    /// The findings that are open. Those of several reviewers are ranked: the gravest first, and
    /// then those with the most votes.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        open_by_rank(&self.findings).into_iter()
    }

    /// The files that the standing verdict's reviewer was not shown; or, if the review waits for
    /// a person because a model could be shown nothing, all of them.
    pub fn skipped(&self) -> &[Skipped] {
        match self.standing_verdict() {
            Some(verdict) => &verdict.skipped,
            None if self.review.needs_person.is_some() => &self.review.ledger.unshown,
            None => &[],
        }
    }

    /// The approval or request for changes that the review's status rests on.
    pub fn standing_verdict(&self) -> Option<&Verdict> {
        let latest = self
            .verdicts
            .iter()
            .rfind(|it| it.decision != Decision::Comment);
        let stands = self.review.approved || self.review.status == Status::ChangesRequested;
        latest.filter(|_| stands)
    }
}

pub(crate) fn open_by_rank(findings: &[Finding]) -> Vec<&Finding> {
    let mut open: Vec<&Finding> = findings
        .iter()
        .filter(|finding| finding.is_open())
        .collect();
    let raisers: HashSet<&String> = open.iter().flat_map(|finding| &finding.raised_by).collect();
    if raisers.len() < 2 {
        return open;
    }
    open.sort_by_key(|finding| {
        let severity = [Severity::Error, Severity::Warning].map(|grave| finding.severity != grave);
        (severity, Reverse(finding.raised_by.len()))
    });
    open
}

/// One version of what was proposed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Proposal {
    /// Names this version among all reviews.
    pub id: i64,
    /// Its round.
    pub round: u32,
    /// What the change is for.
    pub intent: String,
    /// The explanation, or the plan itself, in Markdown.
    pub description: Option<String>,
    /// Its diff. A plan has none.
    pub diff: Option<StoredDiff>,
    /// Where in git's history it comes from. `None` for work in a checkout, or a diff's text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
    /// The [`CounterPatch::id`] that it came from, if the proposer did not write it.
    pub from_counter_patch: Option<i64>,
    /// When it was stored.
    pub created_at: Timestamp,
}

/// The commits that a change lies between, by their full ids.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Commits {
    /// The commit that it starts from. `None` if it starts from nothing.
    pub base: Option<String>,
    /// The commit that it leads to. `None` if it is not committed yet.
    pub head: Option<String>,
    /// The URL of the pull request that it is. Proposals with the same one are rounds of one review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<String>,
    /// The commit of that request's target branch, whose settings and rules steer the review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

/// A stored diff, without its text. [`Broker::change`](crate::Broker::change) loads the rest.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StoredDiff {
    /// The id to load it by.
    pub id: i64,
    /// The SHA-256 of its text.
    pub sha256: String,
    /// How it was checked.
    pub basis: Basis,
    /// The checkout that it belongs to, if not the project's main one.
    pub checkout: Option<String>,
    /// Its files, in the diff's order.
    pub files: Vec<FileSummary>,
    /// What was put right before it was stored.
    pub repairs: Vec<String>,
    /// When its text and contents were [pruned](crate::Broker::prune), if they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pruned_at: Option<Timestamp>,
}

/// What a reviewer said about one proposal.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Names this verdict among all reviews.
    pub id: i64,
    /// Its round.
    pub round: u32,
    /// The proposal that it is about. The Python broker kept only a review's last one.
    pub proposal_id: Option<i64>,
    /// What was said.
    #[serde(rename = "verdict")]
    pub decision: Decision,
    /// Why.
    pub reason: Option<String>,
    /// Who said it.
    pub reviewer: String,
    /// `None` for the broker's own check, and for a verdict of the Python broker.
    pub origin: Option<Origin>,
    /// Files that the reviewer was not shown, and that an approval does not cover.
    pub skipped: Vec<Skipped>,
    /// The verdict that this one overrules.
    pub overrules: Option<i64>,
    /// When it was given.
    pub created_at: Timestamp,
}

/// One message of the discussion.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// A lower-case UUID.
    pub id: String,
    /// Its round.
    pub round: u32,
    /// The side that it speaks for.
    #[serde(rename = "sender_role")]
    pub role: Role,
    /// Who wrote it, if they said.
    pub author: Option<String>,
    /// `None` for a message of the Python broker.
    pub origin: Option<Origin>,
    /// The text.
    pub body: String,
    /// Whatever the sender attached.
    pub metadata: Option<String>,
    /// When it was sent.
    pub created_at: Timestamp,
    /// The finding that it replies to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding_id: Option<i64>,
    /// Its sender wrote only findings, which the body repeats for clients that know none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lists_findings: bool,
}

/// A diff that a reviewer offers in place of the proposed one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CounterPatch {
    /// Names this counter-patch among all reviews.
    pub id: i64,
    /// Its round.
    pub round: u32,
    /// The verdict that it came with.
    pub verdict_id: Option<i64>,
    /// What became of it.
    pub status: PatchStatus,
    /// The diff.
    pub diff: StoredDiff,
    /// When it was offered.
    pub created_at: Timestamp,
}

/// One turn of a [`Reviewer`](crate::reviewer::Reviewer) at a review.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Names this attempt among all reviews.
    pub id: i64,
    /// The review.
    pub review_id: String,
    /// Its round.
    pub round: u32,
    /// Who was asked.
    pub reviewer: String,
    /// The model that answered, if it said.
    pub model: Option<String>,
    /// The verdict that came of it.
    pub verdict_id: Option<i64>,
    /// What this reviewer said, which for a panel's member may not be the panel's verdict.
    #[serde(rename = "verdict", skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The reviewer with its model, if it answered for every part of the change.
    #[serde(skip)]
    pub(crate) whole_reader: Option<String>,
    /// Why it said nothing.
    pub failure: Option<Failure>,
    /// How many briefs were sent.
    pub calls: u32,
    /// What they cost.
    pub usage: Usage,
    /// How long they took.
    pub seconds: f64,
    /// When it ended.
    pub created_at: Timestamp,
}

impl Attempt {
    pub(crate) fn new(review: &Review, reviewer: &str) -> Attempt {
        Attempt {
            id: 0,
            review_id: review.id.clone(),
            round: review.round,
            reviewer: reviewer.to_owned(),
            model: None,
            verdict_id: None,
            decision: None,
            whole_reader: None,
            failure: None,
            calls: 0,
            usage: Usage::default(),
            seconds: 0.0,
            created_at: review.updated_at,
        }
    }

    /// This attempt, ended by `failure` unless it has one of its own.
    pub(crate) fn or_failing(self, failure: &Failure) -> Attempt {
        Attempt {
            failure: self.failure.or(Some(failure.clone())),
            decision: None,
            ..self
        }
    }

    /// The time, tokens and money in a few words, as far as they are known.
    pub fn cost(&self) -> String {
        let Usage {
            input_tokens,
            output_tokens,
            ..
        } = self.usage;
        let tokens = input_tokens
            .zip(output_tokens)
            .map(|(read, written)| format!("{read} tokens in, {written} out"));
        let parts = [
            Some(format!("{:.1} s", self.seconds)),
            tokens,
            self.usage.cost_in_words(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// Whether the reviewer failed, rather than gave a verdict or was stopped.
    pub fn blames_reviewer(&self) -> bool {
        self.failure
            .as_ref()
            .is_some_and(|failure| !Failure::BLAMELESS.contains(&failure.class.as_str()))
    }
}

/// All the turns of one reviewer, summed.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ReviewerTotals {
    /// Who was asked.
    pub reviewer: String,
    /// How many turns they had.
    pub turns: u64,
    /// Those that [they are to blame](Attempt::blames_reviewer) for having no verdict.
    pub failures: u64,
    /// Each figure is the sum over the turns that reported it.
    pub usage: Usage,
}

/// A row of the audit log, written in the transaction of the change that it records.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Rises with every event, in the order of commits. It is the log's cursor.
    pub id: i64,
    /// `None` for events of the reviewer pool.
    pub review_id: Option<String>,
    /// Such as `review_created` or `verdict_submitted`.
    pub event_type: String,
    /// Who caused it.
    pub actor: Option<String>,
    /// The status before, if the event moved it.
    pub old_status: Option<String>,
    /// The status after, if the event moved it.
    pub new_status: Option<String>,
    /// Details that depend on the type, or null.
    pub metadata: serde_json::Value,
    /// When it happened.
    pub created_at: Timestamp,
}

/// One page of a list.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Listing<T> {
    /// The rows that were asked for.
    pub rows: Vec<T>,
    /// How many rows match in all.
    pub total: usize,
}
