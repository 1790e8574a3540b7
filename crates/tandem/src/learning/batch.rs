//! A run of audit events, with the reviews that they belong to.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use gdd_review_broker::{
    Attempt, Broker, Code, Event, Filter, Finding, History, Origin, Proposal, Status, Verdict,
};

use super::rewards::Revision;
use crate::{Error, Project};

const MOST_EVENTS: usize = 1000;

pub(super) struct Batch {
    events: Vec<Event>,
    logs: HashMap<String, ReviewLog>,
    /// A place in the chain that the calls of every turn not yet over in this batch come after.
    pub(super) calls_after: Option<u64>,
}

impl Batch {
    pub(super) fn read(project: &Project, broker: &Broker, after: i64) -> Result<Batch, Error> {
        // In this order: a turn that had begun when the chain was measured is then either still
        // held, or over and so among the events.
        let chain = project.chain().ok();
        let length = chain.and_then(|it| Some(it.path().metadata().ok()?.len()));
        let mut held = Filter::default();
        (held.statuses, held.limit) = (vec![Status::Claimed], Some(1));
        let is_quiet = broker.list(&held)?.total == 0;
        let events = broker.events(None, after, Some(MOST_EVENTS))?;

        let (mut logs, migrated) = (HashMap::new(), broker.last_migrated_event()?);
        for id in events.iter().filter_map(|event| event.review_id.as_ref()) {
            if let Entry::Vacant(free) = logs.entry(id.clone()) {
                match ReviewLog::read(broker, id, migrated) {
                    Err(error) if error.code() == Code::NotFound => {}
                    log => _ = free.insert(log?),
                }
            }
        }
        Ok(Batch {
            calls_after: length.filter(|_| is_quiet && events.len() < MOST_EVENTS),
            events,
            logs,
        })
    }

    pub(super) fn last_event(&self) -> Option<i64> {
        self.events.last().map(|event| event.id)
    }

    /// Each event in order, with its review if it has one.
    pub(super) fn events(&self) -> impl Iterator<Item = (&Event, Option<&ReviewLog>)> {
        let log = |event: &Event| self.logs.get(event.review_id.as_ref()?);
        self.events.iter().map(move |event| (event, log(event)))
    }
}

/// All that is known of one review. It may reach past the batch, so what is drawn from an event
/// must rest only on what came before it.
pub(super) struct ReviewLog {
    pub(super) history: History,
    /// Its events, without those of the Python broker.
    pub(super) events: Vec<Event>,
    /// What its events do to rewards, once that has been asked.
    pub(super) rewards: OnceCell<Vec<Revision>>,
    broker: Broker,
}

impl ReviewLog {
    pub(super) fn read(
        broker: &Broker,
        id: &str,
        migrated: i64,
    ) -> Result<ReviewLog, gdd_review_broker::Error> {
        // The events first, so that the history holds whatever they name.
        let events = broker.events(Some(id), migrated, None)?;
        Ok(ReviewLog {
            history: broker.history(id)?,
            events,
            rewards: OnceCell::new(),
            broker: broker.clone(),
        })
    }

    /// The review's events before this one.
    pub(super) fn before(&self, event: &Event) -> &[Event] {
        &self.events[..self.events.partition_point(|it| it.id < event.id)]
    }

    pub(super) fn is_by_person(&self, event: &Event) -> bool {
        origin(event).is_some_and(|origin| self.broker.is_person(origin))
    }

    /// The verdict that an event records.
    pub(super) fn verdict(&self, event: &Event) -> Option<&Verdict> {
        self.verdict_by_id(event.metadata["verdict_id"].as_i64())
    }

    pub(super) fn verdict_by_id(&self, id: Option<i64>) -> Option<&Verdict> {
        self.history.verdicts.iter().find(|it| Some(it.id) == id)
    }

    /// The finding that an event dismisses, or opens again.
    pub(super) fn finding(&self, event: &Event) -> Option<&Finding> {
        self.finding_by_id(event.metadata["finding_id"].as_i64()?)
    }

    pub(super) fn finding_by_id(&self, id: i64) -> Option<&Finding> {
        let findings = &self.history.findings;
        findings.get(
            findings
                .binary_search_by_key(&id, |finding| finding.id)
                .ok()?,
        )
    }

    /// The turn that an event ends without a verdict.
    pub(super) fn attempt(&self, event: &Event) -> Option<&Attempt> {
        let id = event.metadata["attempt_id"].as_i64()?;
        self.history
            .attempts
            .iter()
            .find(|attempt| attempt.id == id)
    }

    /// For each reviewer behind a verdict, the turn in which it gave its answer.
    pub(super) fn attempts_behind(&self, verdict: &Verdict) -> Vec<&Attempt> {
        let mut attempts: Vec<&Attempt> = Vec::new();
        for attempt in
            (self.history.attempts.iter()).filter(|attempt| attempt.verdict_id == Some(verdict.id))
        {
            if attempts
                .iter()
                .all(|known| known.reviewer != attempt.reviewer)
            {
                attempts.push(attempt);
            }
        }
        attempts
    }

    pub(super) fn proposal(&self, verdict: &Verdict) -> Option<&Proposal> {
        let mut proposals = self.history.proposals.iter();
        proposals.find(|it| Some(it.id) == verdict.proposal_id)
    }

    /// Who wrote the message that an event records, if they said, and its text.
    pub(super) fn message(&self, event: &Event) -> Option<(Option<&str>, &str)> {
        let id = event.metadata["message_id"].as_str()?;
        let message = self.history.messages.iter().find(|it| it.id == id)?;
        Some((message.author.as_deref(), &message.body))
    }
}

/// Where an event came from, if it says.
pub(super) fn origin(event: &Event) -> Option<Origin> {
    event.metadata["origin"].as_str()?.parse().ok()
}
