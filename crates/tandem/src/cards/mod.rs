//! Deriving the peer cards from what has been learned.

mod deriver;
pub(crate) mod typed;

use gdd_peer_cards::{Cadence, Cards, Merge, Outcome, Prompt, Reply, Settings};
use jiff::Timestamp;

pub use self::deriver::Deriver;
use crate::{Error, NoPeer, Peers, Project};

/// When a [`Derivation`] goes ahead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trigger {
    /// Always.
    Now,
    /// When enough sessions have passed. Other automatic runs are skipped until it is dropped.
    IfDue,
    /// When enough sessions have passed, without holding up other runs.
    IfDueUnclaimed,
}

/// One run of deriving the cards: prepare it, ask its [`Deriver`], and merge the reply.
#[derive(Debug)]
pub struct Derivation {
    cards: Cards,
    cadence: Option<Cadence>,
    prompt: Prompt,
    skipped_lines: usize,
}

impl Derivation {
    /// Reads the inputs and writes the prompt. A run that is not due is [`Error::NotDue`].
    pub fn prepare(
        project: &Project,
        settings: &Settings,
        trigger: Trigger,
        warn: impl Fn(&str),
    ) -> Result<Derivation, Error> {
        let cards = project.cards();
        let cadence = match trigger {
            Trigger::Now => None,
            Trigger::IfDue => Some(cards.claim_run(settings, Timestamp::now())?),
            Trigger::IfDueUnclaimed => Some(cards.inputs(Timestamp::now())?.cadence(settings)?),
        };
        if let Some(cadence) = &cadence {
            if !cadence.is_due() {
                let reason = cadence.reason();
                return Err(Error::NotDue { reason });
            }
            project.hide_state_or_warn(&warn);
        }
        let inputs = cards.inputs(Timestamp::now())?;
        inputs.warnings().iter().for_each(|warning| warn(warning));
        Ok(Derivation {
            prompt: inputs.prompt(settings)?,
            skipped_lines: inputs.skipped_lines(),
            cards,
            cadence,
        })
    }

    /// What the deriver is asked.
    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    /// Why an automatic run is due.
    pub fn reason(&self) -> Option<String> {
        self.cadence.as_ref().map(Cadence::reason)
    }

    /// How many lines of the inputs could not be read.
    pub fn skipped_lines(&self) -> usize {
        self.skipped_lines
    }

    /// The peer that the user named, or else the cheapest enabled one.
    pub fn deriver(&self, peers: &Peers, named: Option<&str>) -> Result<Deriver<'_>, NoPeer> {
        match named {
            Some(spec) => Deriver::named(peers, spec, &self.prompt),
            None => Deriver::cheapest(peers, &self.prompt),
        }
    }

    /// Merges the deriver's reply into the cards, or leaves it pending if `options` ask for a preview.
    pub fn merge(&self, reply: &Reply, options: &Merge) -> Result<Outcome, Error> {
        Ok(self.cards.receive(&self.prompt, reply, options)?)
    }
}
