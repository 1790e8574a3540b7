//! What a review shows about the reviewers that gdd ran. The first evidence on each is its reward.
//!
//! An approval that nobody checked is no evidence, or a rubber stamp would win. Nor is a finding
//! that the proposer obeyed, or a nitpicker would. What gdd itself found counts neither for a
//! reviewer nor against them.

use std::collections::HashSet;

use gdd_bandit::{Arm, Bin, Outcome};
use gdd_review_broker::{
    Attempt, Broker, Decision, Event, Finding, History, Origin, Proposal, Verdict,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::batch::{Batch, ReviewLog};
use super::describe_event::excerpt;
use crate::warn::Warn;
use crate::{Error, Project};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Evidence {
    Confirmed,
    PatchAccepted,
    NoVerdict,
    Overruled,
    Dismissed,
    Withdrawn,
}

impl Evidence {
    pub(crate) fn is_success(self) -> bool {
        matches!(self, Evidence::Confirmed | Evidence::PatchAccepted)
    }
}

pub(super) struct Reward<'a> {
    /// The turn that earned it.
    pub(super) attempt: &'a Attempt,
    pub(super) evidence: Evidence,
}

/// The arm of a reviewer for one proposal.
pub(super) fn arm(history: &History, proposal: Option<&Proposal>, reviewer: &str) -> Arm {
    let diff = proposal.and_then(|it| it.diff.as_ref());
    let category = excerpt(history.review.category.as_deref().unwrap_or_default(), 40);
    let category = match (category.as_str(), diff) {
        ("", Some(_)) => "code_change",
        ("", None) => "plan_review",
        (given, _) => given,
    };
    let bin = diff.map_or_else(Bin::default, |diff| Bin::for_files(diff.files.len()));
    Arm::reviewer(&category.to_lowercase(), bin, reviewer)
}

/// Updates the posterior. Its cursor moves in the same write, so no reward counts twice.
pub(super) fn record(
    project: &Project,
    broker: &Broker,
    batch: &Batch,
    warn: &Warn,
) -> Result<(), Error> {
    let mut updates = Vec::new();
    for (event, log) in batch.events() {
        let Some(log) = log else { continue };
        for Reward { attempt, evidence } in earned_at(event, log) {
            let mut proposals = log.history.proposals.iter();
            let proposal = proposals.find(|it| it.round == attempt.round);
            let cost = attempt.usage.cost_usd.filter(|it| it.is_finite());
            let outcome = if evidence.is_success() {
                Outcome::success().cost_usd(cost.unwrap_or(0.0))
            } else {
                Outcome::failure()
            };
            let arm = arm(&log.history, proposal, &attempt.reviewer);
            updates.push((event.id.unsigned_abs(), arm, outcome.reward()?));
        }
    }
    let Some(&(last, ..)) = updates.last() else {
        return Ok(());
    };
    // Another database counts its events from 1 again, so each is named by its first event's time.
    let first = broker.events(None, 0, Some(1))?.pop();
    let source = format!(
        "reviews since {:.3}",
        first.map(|it| it.created_at).unwrap_or_default()
    );
    let (mut bandit, now) = (project.bandit()?, Timestamp::now());
    let edited = bandit.edit(now, |posterior| {
        let seen = posterior.cursor(&source);
        for (_, arm, reward) in updates.iter().filter(|(event, ..)| *event > seen) {
            posterior.update(arm, *reward, now)?;
        }
        posterior.set_cursor(&source, seen.max(last));
        Ok(())
    });
    (bandit.take_warnings().iter()).for_each(|warning| warn.say(warning));
    Ok(edited?)
}

/// The rewards that this event settles: its evidence on reviewers of whom there was none before.
pub(super) fn earned_at<'a>(event: &Event, log: &'a ReviewLog) -> impl Iterator<Item = Reward<'a>> {
    let mut rewards = evidence_in(event, log);
    for earlier in log.before(event) {
        if rewards.is_empty() {
            break;
        }
        for known in evidence_in(earlier, log) {
            rewards.retain(|it| it.attempt.reviewer != known.attempt.reviewer);
        }
    }
    rewards.into_iter()
}

fn evidence_in<'a>(event: &Event, log: &'a ReviewLog) -> Vec<Reward<'a>> {
    let on_verdict = |id: Option<i64>, evidence| {
        let attempt = log.attempt_behind(log.verdict_by_id(id)?)?;
        Some(Reward { attempt, evidence })
    };
    let one = match event.event_type.as_str() {
        "verdict_submitted" if log.is_by_person(event) => return checked(event, log),
        "verdict_submitted" => on_verdict(withdrawn(event, log), Evidence::Withdrawn),
        "no_verdict" => (log.attempt(event))
            .filter(|attempt| attempt.blames_reviewer())
            .map(|attempt| Reward {
                attempt,
                evidence: Evidence::NoVerdict,
            }),
        "finding_dismissed" if log.is_by_person(event) => {
            let verdict = log
                .finding(event)
                .and_then(|finding| raised_in(finding, log));
            on_verdict(verdict, Evidence::Dismissed)
        }
        "counter_patch_accepted" => {
            let mut patches = log.history.counter_patches.iter();
            let patch = patches.find(|it| event.metadata["counter_patch_id"] == it.id);
            on_verdict(patch.and_then(|it| it.verdict_id), Evidence::PatchAccepted)
        }
        _ => None,
    };
    one.into_iter().collect()
}

/// The verdict whose reviewer raised this finding. One that gdd added to a verdict has none.
fn raised_in(finding: &Finding, log: &ReviewLog) -> Option<i64> {
    let verdict = log.verdict_by_id(finding.verdict_id)?;
    (verdict.reviewer == finding.author).then_some(verdict.id)
}

/// What the reviewer said, which is not what was recorded if gdd overturned an approval.
fn own_decision(verdict: &Verdict, log: &ReviewLog) -> Decision {
    let was_overturned = log.events.iter().any(|event| {
        event.metadata["verdict_id"] == verdict.id && event.metadata["reviewer_approved"] == true
    });
    if was_overturned {
        Decision::Approved
    } else {
        verdict.decision
    }
}

/// A person's verdict confirms or overrules each reviewer's last word on the same change.
fn checked<'a>(event: &Event, log: &'a ReviewLog) -> Vec<Reward<'a>> {
    let mut rewards: Vec<Reward<'a>> = Vec::new();
    let Some(persons) = log.verdict(event) else {
        return rewards;
    };
    let mut heard = HashSet::new();
    for verdict in earlier_on_same_change(persons, log) {
        if let Some(attempt) = log.attempt_behind(verdict)
            && heard.insert(&verdict.reviewer)
            // Otherwise the person answers gdd's finding, and not the reviewer.
            && own_decision(verdict, log) == verdict.decision
        {
            let evidence = if verdict.decision == persons.decision {
                Evidence::Confirmed
            } else {
                Evidence::Overruled
            };
            rewards.push(Reward { attempt, evidence });
        }
    }
    rewards
}

/// The request for changes that a reviewer takes back by approving the very same change.
fn withdrawn(event: &Event, log: &ReviewLog) -> Option<i64> {
    let now = log.verdict(event)?;
    let then = earlier_on_same_change(now, log).find(|it| it.reviewer == now.reviewer)?;
    // A reviewer is told not to raise a dismissed finding again, and an agent can dismiss one.
    let mut dismissed = log.before(event).iter().filter_map(|it| log.finding(it));
    let gave_way = (own_decision(then, log), own_decision(now, log))
        == (Decision::ChangesRequested, Decision::Approved)
        && now.origin == Some(Origin::Peer)
        && !dismissed.any(|finding| raised_in(finding, log) == Some(then.id));
    gave_way.then_some(then.id)
}

/// Latest first. A revision that changes neither the diff nor the description is the same change.
fn earlier_on_same_change<'a>(
    verdict: &'a Verdict,
    log: &'a ReviewLog,
) -> impl Iterator<Item = &'a Verdict> {
    let content = |verdict: &Verdict| {
        let proposal = log.proposal(verdict)?;
        Some((
            proposal.diff.as_ref().map(|it| &it.sha256),
            &proposal.description,
        ))
    };
    let judged = content(verdict);
    (log.history.verdicts.iter().rev())
        .filter(|it| it.id < verdict.id && it.decision != Decision::Comment)
        .filter(move |it| judged.is_some() && content(it) == judged)
}
