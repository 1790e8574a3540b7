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
    pub(crate) const RATE_LIMITED: &str = "rate_limited";
    pub(crate) const UNCLEAR: &str = "unclear_reply";

    pub(crate) fn was_stopped(&self) -> bool {
        self.class == Failure::INTERRUPTED || self.class == "cancelled"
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

/// What reading cost. A figure that any call left out is unknown, not zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read.
    pub input_tokens: Option<u64>,
    /// Tokens written.
    pub output_tokens: Option<u64>,
    /// In US dollars.
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub(crate) fn plus(self, other: Usage) -> Usage {
        Usage {
            input_tokens: self
                .input_tokens
                .zip(other.input_tokens)
                .map(|(a, b)| a.saturating_add(b)),
            output_tokens: self
                .output_tokens
                .zip(other.output_tokens)
                .map(|(a, b)| a.saturating_add(b)),
            cost_usd: self.cost_usd.zip(other.cost_usd).map(|(a, b)| a + b),
        }
    }
}
