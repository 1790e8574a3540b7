//! What a call to a reviewer cost, and why it gave no verdict.

use serde::{Deserialize, Serialize};

/// Why there is no verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// A word for programs, such as `timeout`, `quota` or `unclear_reply`.
    pub class: String,
    /// The cause and the next step, for people.
    pub message: String,
    /// What the reviewer said, if anything.
    pub reply: Option<String>,
}

impl Failure {
    /// The class that makes the runner try again with smaller parts.
    pub const TOO_LONG: &str = "context_overflow";
    /// The class of a run that was stopped from outside, which says nothing about the reviewer.
    pub const INTERRUPTED: &str = "interrupted";
    /// The class of a call that the user's budget refused, which says nothing about the reviewer.
    pub const BUDGET: &str = "budget";
    /// The classes for which no reviewer is to blame.
    pub(crate) const BLAMELESS: [&str; 2] = [Failure::INTERRUPTED, Failure::BUDGET];
    pub(crate) const RATE_LIMITED: &str = "rate_limited";
    pub(crate) const UNCLEAR: &str = "unclear_reply";

    pub(crate) fn was_stopped(&self) -> bool {
        Failure::BLAMELESS.contains(&self.class.as_str()) || self.class == "cancelled"
    }

    /// A failure with no reply.
    pub fn new(class: impl Into<String>, message: impl Into<String>) -> Failure {
        Failure {
            class: class.into(),
            message: message.into(),
            reply: None,
        }
    }
}

/// What reading cost. Each figure is the sum over the calls that reported it, and `None` if none did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read.
    pub input_tokens: Option<u64>,
    /// Tokens written.
    pub output_tokens: Option<u64>,
    /// In US dollars.
    pub cost_usd: Option<f64>,
    /// How many calls `cost_usd` leaves out, because their cost is unknown.
    #[serde(default)]
    pub unpriced_calls: u64,
    /// How many calls are in `cost_usd` at a list price, which is an estimate.
    #[serde(default)]
    pub estimated_calls: u64,
}

impl Usage {
    /// The sum of the two.
    #[must_use]
    pub fn plus(self, other: Usage) -> Usage {
        fn sum<T>(one: Option<T>, other: Option<T>, add: fn(T, T) -> T) -> Option<T> {
            one.into_iter().chain(other).reduce(add)
        }
        Usage {
            input_tokens: sum(self.input_tokens, other.input_tokens, u64::saturating_add),
            output_tokens: sum(self.output_tokens, other.output_tokens, u64::saturating_add),
            cost_usd: sum(self.cost_usd, other.cost_usd, |one, other| one + other),
            unpriced_calls: self.unpriced_calls.saturating_add(other.unpriced_calls),
            estimated_calls: self.estimated_calls.saturating_add(other.estimated_calls),
        }
    }

    /// The known cost, as `$0.0120`, or as `~$0.0120` if it rests on list prices.
    pub fn dollars(&self) -> Option<String> {
        let about = if self.estimated_calls > 0 { "~" } else { "" };
        self.cost_usd.map(|usd| format!("{about}${usd:.4}"))
    }

    /// The same with what it leaves out, as in `$0.0120 + 2 unpriced calls`.
    pub fn cost_in_words(&self) -> Option<String> {
        let unpriced = match self.unpriced_calls {
            0 => None,
            1 => Some("1 unpriced call".to_owned()),
            calls => Some(format!("{calls} unpriced calls")),
        };
        let parts = self.dollars().into_iter().chain(unpriced);
        parts.reduce(|known, unknown| format!("{known} + {unknown}"))
    }
}
