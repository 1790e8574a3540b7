//! Who sits on the council, and the one trait through which they are asked.

use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};

use crate::enums::{Effort, Phase, string_enum};

/// Puts one prompt to one seat.
///
/// Make exactly one attempt: the council retries, falls back and enforces the deadline. It drops
/// the future to abandon a call.
#[doc(alias = "client")]
pub trait Ask: Send + Sync {
    /// The seat's reply, or why there is none.
    fn ask(&self, call: &Call) -> impl Future<Output = Result<Reply, Fault>> + Send;
}

/// [`Ask`] as an object, so that the engine is compiled once.
pub(crate) trait DynAsk: Send + Sync {
    fn ask_boxed<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Reply, Fault>>;
}

impl<A: Ask> DynAsk for A {
    fn ask_boxed<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Reply, Fault>> {
        Box::pin(self.ask(call))
    }
}

/// A place on the council. It is stored with the session, so it must hold no secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[doc(alias = "participant")]
pub struct Seat {
    pub(crate) name: String,
    pub(crate) provider: String,
    pub(crate) family: String,
    pub(crate) models: Vec<Model>,
    pub(crate) context_tokens: Option<u64>,
    pub(crate) startup_ms: u64,
}

impl Seat {
    /// A seat that is its own provider and model family, and has one unnamed model.
    pub fn new(name: impl Into<String>) -> Seat {
        let name = name.into();
        Seat {
            provider: name.clone(),
            family: name.clone(),
            name,
            models: Vec::new(),
            context_tokens: None,
            startup_ms: 0,
        }
    }

    /// Who serves it. A bad key or a spent quota drops every seat of that provider.
    pub fn with_provider(mut self, provider: impl Into<String>) -> Seat {
        self.provider = provider.into();
        self
    }

    /// Who made its models. A panel of one family is labelled as such.
    pub fn with_family(mut self, family: impl Into<String>) -> Seat {
        self.family = family.into();
        self
    }

    /// Adds a model to the end of its fallback chain.
    pub fn with_model(mut self, model: Model) -> Seat {
        self.models.push(model);
        self
    }

    /// The size of its context window, which bounds the excerpts from a target.
    pub fn with_context_tokens(mut self, tokens: u64) -> Seat {
        self.context_tokens = Some(tokens);
        self
    }

    /// Time that it needs before it starts to answer, added to the tier's limit.
    pub fn with_startup(mut self, time: Duration) -> Seat {
        self.startup_ms = millis(time);
        self
    }

    /// Its name, as reports show it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Who serves it.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The ids of its models, in the order in which they are tried.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.models.iter().map(|model| model.id.as_str())
    }
}

/// One link of a seat's fallback chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(crate) id: String,
    pub(crate) small: bool,
    pub(crate) cold_start_ms: Option<u64>,
}

impl Model {
    /// The model that [`Call::model`] will name.
    pub fn new(id: impl Into<String>) -> Model {
        Model {
            id: id.into(),
            small: false,
            cold_start_ms: None,
        }
    }

    /// Marks it as the one to try first at the fast tier.
    pub fn small(mut self) -> Model {
        self.small = true;
        self
    }

    /// Its adaptive limit until enough of its calls have been timed.
    pub fn with_cold_start(mut self, limit: Duration) -> Model {
        self.cold_start_ms = Some(millis(limit));
        self
    }
}

/// One prompt for one seat.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Call {
    /// The seat's name.
    pub seat: String,
    /// The seat's provider.
    pub provider: String,
    /// The model to use, if the seat has a chain.
    pub model: Option<String>,
    /// How hard to think.
    pub effort: Effort,
    /// The stage that the run is in.
    pub phase: Phase,
    /// The whole prompt. No call depends on an earlier one.
    pub prompt: String,
    /// When the council will give up on this call.
    pub timeout: Duration,
}

/// What a seat said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub(crate) text: String,
    pub(crate) model: Option<String>,
    pub(crate) input_tokens: Option<u64>,
    pub(crate) output_tokens: Option<u64>,
    pub(crate) cost_usd: Option<f64>,
    pub(crate) truncated: bool,
}

impl Reply {
    /// A whole reply whose usage is unknown.
    pub fn new(text: impl Into<String>) -> Reply {
        Reply {
            text: text.into(),
            model: None,
            input_tokens: None,
            output_tokens: None,
            cost_usd: None,
            truncated: false,
        }
    }

    /// The model that really answered.
    pub fn model(mut self, model: impl Into<String>) -> Reply {
        self.model = Some(model.into());
        self
    }

    /// The tokens read and written.
    pub fn usage(mut self, input_tokens: u64, output_tokens: u64) -> Reply {
        (self.input_tokens, self.output_tokens) = (Some(input_tokens), Some(output_tokens));
        self
    }

    /// What the call cost, in US dollars.
    pub fn cost_usd(mut self, cost: f64) -> Reply {
        self.cost_usd = Some(cost).filter(|cost| cost.is_finite());
        self
    }

    /// Marks the text as cut off before its end.
    pub fn truncated(mut self) -> Reply {
        self.truncated = true;
        self
    }
}

string_enum! {
    /// The class of a failed call, which decides what the council does next.
    FaultKind {
        /// One more try at lower effort, then the next model.
        Timeout = "timeout",
        /// Three attempts, then the next model.
        Transient = "transient",
        /// Three attempts with longer waits, then the next model.
        RateLimited = "rate_limited",
        /// The model does not exist. The next model is tried.
        ModelGone = "model_gone",
        /// The prompt is too long. The next model is tried.
        ContextOverflow = "context_overflow",
        /// The model declined. The next model is tried.
        Refused = "refused",
        /// The reply has no text. The next model is tried.
        Empty = "empty",
        /// The request was rejected or the reply made no sense. The next model is tried.
        BadRequest = "bad_request",
        /// No valid key or login. The provider is dropped.
        Auth = "auth",
        /// No credit is left. The provider is dropped.
        Quota = "quota",
        /// Not installed or not configured. The provider is dropped.
        Unavailable = "unavailable",
        /// The host's budget refused the call. The run stops, rather than go on without the seat.
        Budget = "budget",
    }
}

impl FaultKind {
    pub(crate) fn drops_provider(self) -> bool {
        matches!(self, Self::Auth | Self::Quota | Self::Unavailable)
    }
}

/// Why a call gave no reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{kind}: {message}")]
#[doc(alias = "call error")]
pub struct Fault {
    pub(crate) kind: FaultKind,
    pub(crate) message: String,
    #[serde(skip)]
    pub(crate) retry_after: Option<Duration>,
    #[serde(skip)]
    pub(crate) no_retry: bool,
}

impl Fault {
    /// A fault. The message is stored and shown, so it should name the fix and hold no secret.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Fault {
        Fault {
            kind,
            message: crate::text::one_line(&message.into(), 600),
            retry_after: None,
            no_retry: false,
        }
    }

    /// The delay that the server asked for.
    pub fn retry_after(mut self, delay: Duration) -> Fault {
        self.retry_after = Some(delay);
        self
    }

    /// Says that waiting and asking this model again is no use, as when it has retried by itself.
    pub fn no_retry(mut self) -> Fault {
        self.no_retry = true;
        self
    }

    /// Its class.
    pub fn kind(&self) -> FaultKind {
        self.kind
    }
}

pub(crate) fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}
