//! What a review shows about the reviewers that gdd ran. Each earns one reward from it: that of a
//! person's last word, or while there is none, that of the first evidence.
//!
//! An approval that nobody checked is no evidence, or a rubber stamp would win. Nor is a finding
//! that the proposer obeyed, or a nitpicker would. What gdd itself found counts neither for a
//! reviewer nor against them.

use std::collections::{HashMap, HashSet};

use gdd_bandit::{Arm, Bin, Outcome};
use gdd_review_broker::{Attempt, Broker, Decision, Event, History, Origin, Proposal, Verdict};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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

#[derive(Debug, Clone)]
pub(super) struct Reward {
    /// The turn that earned it.
    pub(super) attempt: Attempt,
    pub(super) evidence: Evidence,
    /// When the posterior was given it.
    at: Timestamp,
}

/// An event's effect on one reviewer's reward.
#[derive(Debug, Clone)]
pub(super) struct Revision {
    event: i64,
    pub(super) taken_back: Option<Reward>,
    pub(super) given: Option<Reward>,
}

/// One piece of evidence on a reviewer.
struct Sign<'a> {
    event: &'a Event,
    attempt: &'a Attempt,
    evidence: Evidence,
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
        for revision in earned_at(event, log) {
            let rewards = [(&revision.taken_back, true), (&revision.given, false)];
            for (reward, is_taken_back) in rewards {
                let Some(Reward {
                    attempt,
                    evidence,
                    at,
                }) = reward
                else {
                    continue;
                };
                let mut proposals = log.history.proposals.iter();
                let proposal = proposals.find(|proposal| proposal.round == attempt.round);
                let cost = attempt.usage.cost_usd.filter(|cost| cost.is_finite());
                let outcome = if evidence.is_success() {
                    Outcome::success().cost_usd(cost.unwrap_or(0.0))
                } else {
                    Outcome::failure()
                };
                let arm = arm(&log.history, proposal, &attempt.reviewer);
                updates.push((
                    event.id.unsigned_abs(),
                    arm,
                    outcome.reward()?,
                    is_taken_back.then_some(*at),
                ));
            }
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
        for (_, arm, reward, given_at) in updates.iter().filter(|(event, ..)| *event > seen) {
            match given_at {
                Some(then) => posterior.retract(arm, *reward, *then, now)?,
                None => posterior.update(arm, *reward, now)?,
            }
        }
        posterior.set_cursor(&source, seen.max(last));
        Ok(())
    });
    (bandit.take_warnings().iter()).for_each(|warning| warn.say(warning));
    Ok(edited?)
}

/// What this event does to the rewards of its review.
pub(super) fn earned_at<'a>(event: &Event, log: &'a ReviewLog) -> &'a [Revision] {
    let all = log.rewards.get_or_init(|| revisions(log));
    let start = all.partition_point(|revision| revision.event < event.id);
    let end = all.partition_point(|revision| revision.event <= event.id);
    &all[start..end]
}

/// Replays a review's events, and notes each change to a reviewer's reward.
fn revisions(log: &ReviewLog) -> Vec<Revision> {
    let mut revisions = Vec::new();
    let mut signs: Vec<Sign<'_>> = Vec::new();
    let mut rewards: HashMap<&str, Reward> = HashMap::new();
    for event in log
        .events
        .iter()
        .filter(|_| !log.history.attempts.is_empty())
    {
        let new = signs_in(event, log);
        let undone = signs.extract_if(.., |sign| {
            event.event_type == "dismissal_undone"
                && sign.evidence == Evidence::Dismissed
                && sign.event.metadata["finding_id"] == event.metadata["finding_id"]
        });
        let mut affected: Vec<&str> = undone.map(|sign| sign.attempt.reviewer.as_str()).collect();
        affected.extend(new.iter().map(|sign| sign.attempt.reviewer.as_str()));
        signs.extend(new);
        for reviewer in affected {
            let own = || {
                signs
                    .iter()
                    .filter(|sign| sign.attempt.reviewer == reviewer)
            };
            let deciding = own()
                .rfind(|sign| log.is_by_person(sign.event))
                .or_else(|| own().next());
            let was_success = rewards
                .get(reviewer)
                .map(|reward| reward.evidence.is_success());
            if deciding.map(|sign| sign.evidence.is_success()) == was_success {
                continue;
            }
            let given = deciding.map(|sign| Reward {
                attempt: sign.attempt.clone(),
                evidence: sign.evidence,
                at: event.created_at,
            });
            let taken_back = rewards.remove(reviewer);
            rewards.extend(given.clone().map(|reward| (reviewer, reward)));
            revisions.push(Revision {
                event: event.id,
                taken_back,
                given,
            });
        }
    }
    revisions
}

fn signs_in<'a>(event: &'a Event, log: &'a ReviewLog) -> Vec<Sign<'a>> {
    let all = |attempts: Vec<&'a Attempt>, evidence| {
        attempts
            .into_iter()
            .map(|attempt| (attempt, evidence))
            .collect()
    };
    let found: Vec<(&Attempt, Evidence)> = match event.event_type.as_str() {
        "verdict_submitted" if log.is_by_person(event) => checked(event, log),
        "verdict_submitted" => all(withdrawn(event, log), Evidence::Withdrawn),
        "no_verdict" => {
            let blamed = log
                .attempt(event)
                .filter(|attempt| attempt.blames_reviewer());
            all(blamed.into_iter().collect(), Evidence::NoVerdict)
        }
        "finding_dismissed" if log.is_by_person(event) => {
            all(dismissed_in(event, log), Evidence::Dismissed)
        }
        "counter_patch_accepted" => {
            let mut patches = log.history.counter_patches.iter();
            let patch = patches.find(|patch| event.metadata["counter_patch_id"] == patch.id);
            let verdict = log.verdict_by_id(patch.and_then(|patch| patch.verdict_id));
            let mut attempts = verdict
                .map(|verdict| log.attempts_behind(verdict))
                .unwrap_or_default();
            // Of a panel, those who objected share the credit.
            attempts.retain(|attempt| attempt.decision != Some(Decision::Approved));
            all(attempts, Evidence::PatchAccepted)
        }
        "suggestion_accepted" => {
            let ids = event.metadata["finding_ids"]
                .as_array()
                .into_iter()
                .flatten();
            let findings = ids.filter_map(|id| log.finding_by_id(id.as_i64()?));
            let raisers = findings.flat_map(|finding| {
                raisers(
                    log,
                    finding.verdict_id,
                    &finding.author,
                    &json!(finding.raised_by),
                )
            });
            all(raisers.collect(), Evidence::PatchAccepted)
        }
        _ => Vec::new(),
    };
    let signs = found.into_iter().map(|(attempt, evidence)| Sign {
        event,
        attempt,
        evidence,
    });
    signs.collect()
}

/// The turns that raised the finding which an event dismisses, as things stood then.
fn dismissed_in<'a>(event: &Event, log: &'a ReviewLog) -> Vec<&'a Attempt> {
    let Some(finding) = log.finding(event) else {
        return Vec::new();
    };
    let verdict = event.metadata["raised_in"].as_i64().or(finding.verdict_id);
    raisers(log, verdict, &finding.author, &event.metadata["raised_by"])
}

/// The turns behind a verdict that raised one of its findings. One that gdd added has none.
fn raisers<'a>(
    log: &'a ReviewLog,
    verdict: Option<i64>,
    author: &str,
    raised_by: &Value,
) -> Vec<&'a Attempt> {
    let verdict = log.verdict_by_id(verdict);
    let mut attempts = verdict
        .map(|verdict| log.attempts_behind(verdict))
        .unwrap_or_default();
    let names = || raised_by.as_array().into_iter().flatten();
    attempts.retain(|attempt| {
        attempt.reviewer == author || names().any(|name| *name == attempt.reviewer)
    });
    attempts
}

fn was_overturned(verdict: &Verdict, log: &ReviewLog) -> bool {
    (log.events.iter()).any(|event| {
        event.metadata["verdict_id"] == verdict.id && event.metadata["reviewer_approved"] == true
    })
}

/// What a reviewer said, which is not what was recorded if gdd or another member overturned it.
fn own_decision(attempt: &Attempt, verdict: &Verdict, log: &ReviewLog) -> Decision {
    if was_overturned(verdict, log) {
        return Decision::Approved;
    }
    attempt.decision.unwrap_or(verdict.decision)
}

/// A person's verdict confirms or overrules each reviewer's last word on the same change.
fn checked<'a>(event: &Event, log: &'a ReviewLog) -> Vec<(&'a Attempt, Evidence)> {
    let mut found = Vec::new();
    let Some(persons) = log.verdict(event) else {
        return found;
    };
    let mut heard = HashSet::new();
    for verdict in earlier_on_same_change(persons, log) {
        for attempt in log.attempts_behind(verdict) {
            // After an overturned approval, the person answers gdd's finding and not the reviewer.
            if heard.insert(&attempt.reviewer) && !was_overturned(verdict, log) {
                let agrees = own_decision(attempt, verdict, log) == persons.decision;
                found.push((
                    attempt,
                    if agrees {
                        Evidence::Confirmed
                    } else {
                        Evidence::Overruled
                    },
                ));
            }
        }
    }
    found
}

/// The requests for changes that reviewers take back by approving the very same change.
fn withdrawn<'a>(event: &Event, log: &'a ReviewLog) -> Vec<&'a Attempt> {
    let Some(now) = log
        .verdict(event)
        .filter(|now| now.origin == Some(Origin::Peer))
    else {
        return Vec::new();
    };
    let taken_back = |latest: &Attempt| {
        let (then, attempt) = earlier_on_same_change(now, log).find_map(|then| {
            let mut attempts = log.attempts_behind(then).into_iter();
            Some((
                then,
                attempts.find(|attempt| attempt.reviewer == latest.reviewer)?,
            ))
        })?;
        // A reviewer is told not to raise a dismissed finding again, and an agent can dismiss one.
        let mut dismissals = log
            .before(event)
            .iter()
            .filter(|earlier| earlier.event_type == "finding_dismissed");
        let gave_way = own_decision(attempt, then, log) == Decision::ChangesRequested
            && own_decision(latest, now, log) == Decision::Approved
            && !dismissals.any(|dismissal| {
                dismissed_in(dismissal, log)
                    .iter()
                    .any(|raiser| raiser.id == attempt.id)
            });
        gave_way.then_some(attempt)
    };
    log.attempts_behind(now)
        .into_iter()
        .filter_map(taken_back)
        .collect()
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
