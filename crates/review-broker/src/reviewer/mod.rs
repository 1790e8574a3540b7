//! Reviewers that the host runs: a model, a council, anything that can read a brief.
//!
//! A [`Runner`] claims a review, writes the brief, reads the reply and records the outcome. A
//! [`Pool`] does that for the whole queue. Whatever is not a clear verdict is "no verdict": the
//! review goes back to the queue, and the reply is kept in its [`Attempt`](crate::Attempt).

#[cfg(feature = "server")]
mod answer;
mod calls;
mod claimed_review;
mod convert;
mod last_read;
mod panel;
mod pipeline;
mod pool;
mod progress;
mod questions;
mod runner;
mod terms;
mod thread;
mod tree;
mod turn;

use std::pin::Pin;
use std::sync::Arc;

use gdd_reviewer::Prompt;
use serde_json::Value;

use crate::{Judgement, Review};

pub use crate::call::{Failure, Usage};
pub use gdd_reviewer::{BlockOn, Rule, Searchable};
pub use panel::Panel;
pub use pool::{Pool, PoolLimits, Worker, WorkerState};
pub use progress::Progress;
pub use runner::Runner;
pub use terms::Terms;
pub use tree::ReviewedTree;

const USUAL_ROOM: usize = 72_000;

/// What [`Reviewer::read`] returns.
pub type Reading<'a> = Pin<Box<dyn Future<Output = Reply> + Send + 'a>>;

/// Someone who can be asked for a verdict.
pub trait Reviewer: Send + Sync {
    /// The name on their verdicts.
    fn name(&self) -> &str;

    /// How many bytes of prompt they can read. A larger change is shown in parts.
    #[doc(alias = "max_prompt_bytes")]
    fn room(&self) -> usize {
        USUAL_ROOM
    }

    /// Finds out whatever [`Reviewer::room`] needs to know, before a change is laid out for them.
    /// It must end by itself, and soon.
    fn prepare(&self) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(async {})
    }

    /// The model that they are set to use. What another has read under their name is not theirs.
    fn model(&self) -> Option<&str> {
        None
    }

    /// Who tries to refute their warnings, if not they themselves in a fresh call.
    fn checker(&self) -> Option<&dyn Reviewer> {
        None
    }

    /// Those who are asked in their place, side by side. Only a [`Panel`] has any.
    fn members(&self) -> &[Arc<dyn Reviewer>] {
        &[]
    }

    /// Reads one brief. It must end by itself, and stop all its work when dropped.
    fn read<'a>(&'a self, brief: &'a Brief) -> Reading<'a>;
}

/// One request for a verdict, on a whole change or on a part of it, or for a check of warnings.
#[derive(Debug, Clone)]
#[doc(alias("prompt"))]
pub struct Brief {
    review: Review,
    checkout: Option<String>,
    prompt: Prompt,
    schema: Value,
    tree: Option<Arc<dyn ReviewedTree>>,
}

impl Brief {
    /// The review, as the claim left it. Its `cursor` is the claim's event.
    pub fn review(&self) -> &Review {
        &self.review
    }

    /// The checkout that the change belongs to, if not the main one.
    pub fn checkout(&self) -> Option<&str> {
        self.checkout.as_deref()
    }

    /// The change, its intent and its history, fenced as untrusted data, with the user's guidance.
    /// It asks for no particular answer.
    pub fn material(&self) -> &str {
        self.prompt.material()
    }

    /// The material with instructions that ask for an answer in JSON.
    pub fn prompt(&self) -> &str {
        self.prompt.text()
    }

    /// The JSON Schema of that answer, for a model that can be held to one.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// The files as they are after the change, if the host gave them in [`Terms::tree`].
    pub fn tree(&self) -> Option<&Arc<dyn ReviewedTree>> {
        self.tree.as_ref()
    }
}

/// A reviewer's answer to one brief.
#[derive(Debug, Clone)]
#[doc(alias("ReviewerReply"))]
pub struct Reply {
    content: Content,
    usage: Usage,
    model: Option<String>,
    notes: Vec<String>,
    grounds: Vec<String>,
    was_rate_limited: bool,
}

#[derive(Debug, Clone)]
enum Content {
    Text(String),
    Judgement(Judgement),
    Failed(Failure),
}

impl Reply {
    /// A model's whole answer to [`Brief::prompt`], in which the runner looks for the verdict.
    pub fn text(text: impl Into<String>) -> Reply {
        Reply::new(Content::Text(text.into()))
    }

    /// An approval or a request for changes that the reviewer reached in a way of its own.
    pub fn judgement(judgement: Judgement) -> Reply {
        Reply::new(Content::Judgement(judgement))
    }

    /// No verdict.
    pub fn failed(failure: Failure) -> Reply {
        Reply::new(Content::Failed(failure))
    }

    /// Why this is no answer, if the call failed.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.content {
            Content::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// Gives the models' answers from which a judgement was drawn. An approval is no verdict if one
    /// of them refuses the change, or says that it could not be read.
    pub fn resting_on(self, grounds: Vec<String>) -> Reply {
        Reply { grounds, ..self }
    }

    /// Says whether the call met a rate limit on its way. Fewer parts are then asked at once.
    pub fn with_rate_limit(self, was_rate_limited: bool) -> Reply {
        Reply {
            was_rate_limited,
            ..self
        }
    }

    /// Says what the answer cost.
    pub fn with_usage(self, usage: Usage) -> Reply {
        Reply { usage, ..self }
    }

    /// Says which model answered.
    pub fn with_model(self, model: Option<String>) -> Reply {
        Reply { model, ..self }
    }

    /// Adds what the user may want to be told about the call.
    pub fn with_notes(self, notes: Vec<String>) -> Reply {
        Reply { notes, ..self }
    }

    fn new(content: Content) -> Reply {
        Reply {
            content,
            usage: Usage::default(),
            model: None,
            notes: Vec::new(),
            grounds: Vec::new(),
            was_rate_limited: false,
        }
    }
}
