//! The one place where a call is held to the budget and written to the ledger.

use gdd_peer_registry::{Answer, Call, CallEnd, ErrorClass, Meter, Refusal};
use gdd_review_broker::reviewer::Usage;
use jiff::Timestamp;

use super::account::Scopes;
use super::budget::Unit;
use super::ledger::{self, ANSWERED, End, INTERRUPTED, Ledger, Row, Sum};
use super::{Account, Cap, estimate};
use crate::Error;

/// No call costs this many dollars, and a larger figure would swamp the running sums.
const DEAREST: f64 = 1e6;

type Outcome<'a> = Result<&'a Answer, &'a gdd_peer_registry::Error>;

/// The row of a call that is under way.
struct OpenRow {
    ledger: Ledger,
    id: i64,
    scopes: Vec<String>,
    held_usd: f64,
}

impl Meter for Account {
    fn admit(&self, call: &Call<'_>) -> Result<CallEnd, Refusal> {
        let mut caps = self.caps().map_err(|error| {
            Refusal::new(
                format!("the budget cannot be read: {error}"),
                "correct that file",
            )
        })?;
        let now = Timestamp::now();
        let scopes = self.scopes(now);
        let is_free = call.peer.cost_of(1, 1) == Some(0.0);
        caps.retain(|cap| scopes.of(cap).is_some() && !(is_free && cap.unit == Unit::Dollars));
        let has_dollar_cap = caps.iter().any(|cap| cap.unit == Unit::Dollars);

        let row = match self.open_row(call, now, &scopes, &caps) {
            Ok(Ok(row)) => Some(row),
            Ok(Err(reached)) => return Err(reached.refusal()),
            Err(error) if caps.is_empty() => {
                self.warn.say(format!(
                    "calls are not being counted in `gdd cost`: {error}"
                ));
                None
            }
            Err(error) => {
                let message = format!("the budget cannot be kept without its ledger: {error}");
                return Err(Refusal::new(
                    message,
                    "calls are refused until it can be written",
                ));
            }
        };
        let (account, peer) = (self.clone(), call.peer.name().to_owned());
        Ok(Box::new(move |outcome| {
            let end = end_of(outcome);
            account.add_to_tally(usage_of(&end));
            if has_dollar_cap && outcome.is_ok() && end.cost_usd.is_none() {
                account.warn.say(format!(
                    "the cost of {peer}'s calls is unknown, as it has no price under `prices` or \
                     reports no tokens; only a cap on the number of calls holds it exactly"
                ));
            }
            if let Some(Err(error)) = row.map(|row| row.complete(&end, may_be_billed(outcome))) {
                account
                    .warn
                    .say(format!("a call's cost was not recorded: {error}"));
            }
        }))
    }
}

impl Account {
    /// Checks the caps and adds the call's row, as one step across processes.
    fn open_row(
        &self,
        call: &Call<'_>,
        now: Timestamp,
        scopes: &Scopes,
        caps: &[Cap],
    ) -> Result<Result<OpenRow, Cap>, Error> {
        let row = Row {
            started_at: now,
            project: self.project_name(),
            review: self.review.clone().filter(|_| !self.is_replaying),
            session: self.session.clone(),
            peer: call.peer.name().to_owned(),
            role: call.role.map(str::to_owned),
            end: End {
                outcome: INTERRUPTED.to_owned(),
                model: call.peer.model().map(str::to_owned),
                ..End::default()
            },
            copied_from: None,
            calls: 1,
        };
        let mut ledger = self.create_ledger()?;
        let admitted = ledger.write(|db| {
            let mut caps = scopes.measure(db, caps.to_vec())?.into_iter();
            if let Some(reached) = caps.find(Cap::is_reached) {
                return Ok(Err(reached));
            }
            let habits = ledger::habits(db, &row.peer, call.role)?;
            let likely = estimate::one_call(call.peer, habits, call.prompt_bytes);
            let begun = Sum {
                calls: 1,
                cost_usd: 0.0,
                held_usd: likely.cost_usd.min(DEAREST),
            };
            ledger::add_to_sums(db, &scopes.all(), begun)?;
            Ok(Ok((ledger::insert(db, &row)?, begun.held_usd)))
        })?;
        Ok(admitted.map(|(id, held_usd)| OpenRow {
            ledger,
            id,
            scopes: scopes.all(),
            held_usd,
        }))
    }
}

impl OpenRow {
    /// A call that may have been billed for an unknown amount goes on counting at its estimate.
    fn complete(mut self, end: &End, may_be_billed: bool) -> Result<(), Error> {
        let stays_held = may_be_billed && end.cost_usd.is_none();
        let settled = Sum {
            calls: 0,
            cost_usd: end.cost_usd.unwrap_or(0.0),
            held_usd: if stays_held { 0.0 } else { -self.held_usd },
        };
        self.ledger.write(|db| {
            ledger::complete(db, self.id, end)?;
            ledger::add_to_sums(db, &self.scopes, settled)
        })
    }
}

fn end_of(outcome: Outcome<'_>) -> End {
    let reply = outcome.map_or_else(gdd_peer_registry::Error::reply, Some);
    let usage = reply.and_then(Answer::usage);
    let outcome = match outcome.map_err(gdd_peer_registry::Error::class) {
        Ok(_) => ANSWERED,
        Err(ErrorClass::Cancelled) => INTERRUPTED,
        Err(class) => class.as_str(),
    };
    End {
        outcome: outcome.to_owned(),
        model: reply.and_then(Answer::model).map(str::to_owned),
        input_tokens: usage.map(|usage| usage.input_tokens),
        output_tokens: usage.map(|usage| usage.output_tokens),
        cost_usd: reply.and_then(Answer::cost_usd).map(|usd| usd.min(DEAREST)),
        is_estimate: reply.is_some_and(Answer::cost_is_estimate),
    }
}

fn usage_of(end: &End) -> Usage {
    let mut usage = Usage::default();
    usage.input_tokens = end.input_tokens;
    usage.output_tokens = end.output_tokens;
    usage.cost_usd = end.cost_usd;
    usage.unpriced_calls = end.cost_usd.is_none().into();
    usage.estimated_calls = end.is_estimate.into();
    usage
}

/// Whether a model may have worked on the call. One that the server turned away costs nothing.
fn may_be_billed(outcome: Outcome<'_>) -> bool {
    let Err(error) = outcome else { return true };
    match error.class() {
        ErrorClass::Transient => error.reply().is_some(),
        ErrorClass::Auth
        | ErrorClass::Quota
        | ErrorClass::RateLimited
        | ErrorClass::ModelGone
        | ErrorClass::ContextOverflow
        | ErrorClass::BadRequest
        | ErrorClass::BinaryMissing => false,
        _ => true,
    }
}
