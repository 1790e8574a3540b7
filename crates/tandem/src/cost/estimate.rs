//! What calls would cost, before they are made.

use gdd_peer_registry::Peer;
use serde::Serialize;

use super::ledger::{self, Habits};
use super::{Account, Cap, Totals};
use crate::Error;

/// Code takes about this many bytes a token. Prose takes more, so its estimate errs high.
const BYTES_PER_TOKEN: u64 = 3;
/// The length of an answer from a peer that has given none yet.
const USUAL_OUTPUT_TOKENS: u64 = 1000;

/// What one reviewer's work would take, without retries, looks and checks.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// Who would be asked.
    pub reviewer: String,
    /// The longest course, which for a council is a whole debate.
    #[serde(flatten)]
    pub totals: Totals,
    /// The shortest, in which a council agrees at once. For a peer the two are the same.
    pub fewest: Totals,
}

/// What a review or a deliberation would take.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DryRun {
    /// The longest course. Where gdd is to choose a reviewer, this is for the dearest choice.
    #[serde(flatten)]
    pub totals: Totals,
    /// The shortest course of the same reviewers.
    pub fewest: Totals,
    /// Each reviewer who may be asked.
    pub reviewers: Vec<Estimate>,
    /// The caps that `totals` would pass.
    pub over_budget: Vec<Cap>,
}

impl Estimate {
    pub(crate) fn sum(reviewer: &str, parts: &[Estimate]) -> Estimate {
        let sum = |course: fn(&Estimate) -> Totals| {
            (parts.iter().map(course)).fold(Totals::default(), Totals::plus)
        };
        Estimate {
            reviewer: reviewer.to_owned(),
            totals: sum(|part| part.totals),
            fewest: sum(|part| part.fewest),
        }
    }
}

pub(super) fn one_call(peer: &Peer, habits: Habits, prompt_bytes: usize) -> Totals {
    let input_tokens = (prompt_bytes as u64).div_ceil(BYTES_PER_TOKEN);
    let usual = habits.output_tokens.map(|mean| mean.round() as u64);
    let output_tokens = usual.unwrap_or(USUAL_OUTPUT_TOKENS);
    // A peer with no price may report its own costs.
    let cost_usd = (peer.cost_of(input_tokens, output_tokens)).or(habits.cost_usd);
    Totals {
        calls: 1,
        input_tokens,
        output_tokens,
        cost_usd: cost_usd.unwrap_or(0.0),
        unpriced_calls: cost_usd.is_none().into(),
        estimated_calls: cost_usd.is_some().into(),
    }
}

impl Account {
    /// Estimates calls in one role, each given as its peer and the length of its prompt.
    pub(crate) fn estimate<'a>(
        &self,
        role: &str,
        calls: impl IntoIterator<Item = (&'a Peer, usize)>,
    ) -> Totals {
        let estimates = calls.into_iter().map(|(peer, prompt_bytes)| {
            // Earlier answers only refine the estimate, so a ledger that cannot be read stops nothing.
            let habits = self.read(|db| ledger::habits(db, peer.name(), Some(role)));
            one_call(peer, habits.unwrap_or_default(), prompt_bytes)
        });
        estimates.fold(Totals::default(), Totals::plus)
    }

    /// Sums estimates. Each of `choices` is reviewers who work together, and one choice is asked.
    pub(crate) fn dry_run(&self, choices: Vec<Vec<Estimate>>) -> Result<DryRun, Error> {
        let sums = choices.iter().map(|members| {
            let sum = Estimate::sum("", members);
            (sum.totals, sum.fewest)
        });
        let dearest = sums.max_by(|(one, _), (other, _)| {
            (one.cost_usd.total_cmp(&other.cost_usd)).then(one.calls.cmp(&other.calls))
        });
        let (totals, fewest) = dearest.unwrap_or_default();
        let mut over_budget = self.caps_in_use()?;
        over_budget.retain(|cap| totals.calls > 0 && cap.is_passed_by(&totals));
        Ok(DryRun {
            totals,
            fewest,
            reviewers: choices.concat(),
            over_budget,
        })
    }
}
