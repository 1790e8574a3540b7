use std::fmt;
use std::time::Duration;

use crate::Answer;

/// Why a name or the user's settings could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The text is not `NAME` or `NAME:MODEL`.
    #[error("`{text}` is not a peer; write NAME or NAME:MODEL")]
    #[non_exhaustive]
    BadSpec {
        /// What was written.
        text: String,
    },
    /// No peer has this name.
    #[error("there is no peer named `{name}`; the peers are {}", known.join(", "))]
    #[non_exhaustive]
    UnknownPeer {
        /// What was written.
        name: String,
        /// The names that exist.
        known: Vec<String>,
    },
    /// One of the user's settings cannot be used.
    #[error("`{key}`: {problem}")]
    #[non_exhaustive]
    BadSetting {
        /// The dotted key.
        key: String,
        /// What is wrong with it.
        problem: String,
    },
}

/// What kind of failure a call met.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorClass {
    /// The deadline passed, here or at the server.
    Timeout,
    /// A server fault or a lost connection. Another try can help.
    Transient,
    /// Too many requests. Another try can help, after a wait.
    RateLimited,
    /// The model is retired or unknown.
    ModelGone,
    /// The prompt does not fit, or the server read only part of it.
    ContextOverflow,
    /// The model or its filter declined to answer.
    Refused,
    /// The request cannot work as it stands.
    BadRequest,
    /// No key, a bad key or no login.
    Auth,
    /// The credit or the allowance is spent.
    Quota,
    /// The peer's program is not installed, or cannot be started.
    BinaryMissing,
    /// The peer crashed, broke its protocol or wrote without end.
    ProtocolError,
    /// The peer finished without an answer.
    EmptyResponse,
    /// The caller dropped the call. Only an [`Observer`](crate::Observer) or a
    /// [`Meter`](crate::Meter) sees this.
    Cancelled,
    /// The host's [`Meter`](crate::Meter) refused the call, which says nothing about the peer.
    Budget,
}

impl ErrorClass {
    /// The name used in JSON and logs, such as `rate_limited`.
    pub fn as_str(self) -> &'static str {
        match self {
            ErrorClass::Timeout => "timeout",
            ErrorClass::Transient => "transient",
            ErrorClass::RateLimited => "rate_limited",
            ErrorClass::ModelGone => "model_gone",
            ErrorClass::ContextOverflow => "context_overflow",
            ErrorClass::Refused => "refused",
            ErrorClass::BadRequest => "bad_request",
            ErrorClass::Auth => "auth",
            ErrorClass::Quota => "quota",
            ErrorClass::BinaryMissing => "binary_missing",
            ErrorClass::ProtocolError => "protocol_error",
            ErrorClass::EmptyResponse => "empty_response",
            ErrorClass::Cancelled => "cancelled",
            ErrorClass::Budget => "budget",
        }
    }

    /// What an HTTP error status means when nothing more is known.
    pub(crate) fn of_status(status: u64) -> ErrorClass {
        match status {
            401 | 403 => ErrorClass::Auth,
            402 => ErrorClass::Quota,
            404 => ErrorClass::ModelGone,
            408 | 504 | 524 => ErrorClass::Timeout,
            413 => ErrorClass::ContextOverflow,
            429 => ErrorClass::RateLimited,
            498 => ErrorClass::Transient,
            300..500 => ErrorClass::BadRequest,
            _ => ErrorClass::Transient,
        }
    }
}

impl fmt::Display for ErrorClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A failed call. Its text names the peer, and holds no key.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{peer}: {message}")]
pub struct Error {
    pub(crate) class: ErrorClass,
    pub(crate) peer: String,
    pub(crate) message: String,
    pub(crate) fix: Option<Box<str>>,
    pub(crate) retry_after: Option<Duration>,
    /// The server, or the peer's own retries, ruled out another try.
    pub(crate) is_final: bool,
    pub(crate) reply: Option<Box<Answer>>,
}

impl Error {
    pub(crate) fn new(class: ErrorClass, message: impl Into<String>) -> Error {
        Error {
            class,
            peer: String::new(),
            message: message.into(),
            fix: None,
            retry_after: None,
            is_final: false,
            reply: None,
        }
    }

    pub(crate) fn with_fix(mut self, fix: impl Into<Box<str>>) -> Error {
        self.fix = Some(fix.into());
        self
    }

    pub(crate) fn with_reply(mut self, reply: Answer) -> Error {
        self.reply = Some(Box::new(reply));
        self
    }

    /// Keeps what is known of a call that failed after the model had begun, without its text.
    pub(crate) fn with_spending(self, mut reply: Answer) -> Error {
        reply.text.clear();
        self.with_reply(reply)
    }

    pub(crate) fn cancelled() -> Error {
        Error::new(ErrorClass::Cancelled, "the call was cancelled")
    }

    pub(crate) fn timeout(limit: Duration) -> Error {
        let message = format!("no answer within {} s", limit.as_secs_f32());
        Error::new(ErrorClass::Timeout, message)
    }

    pub(crate) fn too_long() -> Error {
        let message = format!(
            "the reply is over the limit of {} MiB",
            crate::REPLY_LIMIT >> 20
        );
        Error::new(ErrorClass::ProtocolError, message)
    }

    /// The kind of failure.
    pub fn class(&self) -> ErrorClass {
        self.class
    }

    /// What went wrong, without the peer's name.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What the user can do about it, where that is known.
    pub fn fix(&self) -> Option<&str> {
        self.fix.as_deref()
    }

    /// Whether the same request may succeed later. An agent CLI has already retried by itself.
    pub fn is_retryable(&self) -> bool {
        !self.is_final && matches!(self.class, ErrorClass::Transient | ErrorClass::RateLimited)
    }

    /// How long the server asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// A reply that arrived, and was paid for, but is no answer: it is empty, refused, broken off,
    /// or made from part of the prompt.
    pub fn reply(&self) -> Option<&Answer> {
        self.reply.as_deref()
    }
}
