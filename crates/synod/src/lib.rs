//! Puts one question to several models, has them examine each other, and returns one answer with
//! its dissent and evidence.
//!
//! Models supply text; code makes every decision. Each reply is stored as it arrives, so a run that
//! is killed resumes without repeating a finished call. This crate speaks no HTTP and starts no
//! model: implement [`Ask`] for your own seats, or turn on the `peers` feature to seat
//! `gdd-peer-registry`'s.
//!
//! ```
#![doc = include_str!("../examples/own_seats.rs")]
//! ```
//!
//! A [`Request`] becomes a [`Plan`], which an [`Archive`] stores as a [`Session`], which runs to an
//! [`Outcome`].

mod archive;
mod citations;
mod classify;
mod degradation;
mod engine;
mod enums;
mod error;
mod evidence;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gate;
mod latency;
mod model_trial;
pub mod outcome;
mod parse;
#[cfg(feature = "peers")]
pub mod peers;
mod plan;
mod prompts;
mod report;
mod seat;
mod session;
mod session_folder;
mod settings;
mod stance;
mod status;
mod text;
mod trust;

pub use archive::{Archive, Listing};
use citations::{Citation, CitationCheck, Coverage};
pub use classify::{Classification, Complexity, ProblemType};
pub use enums::{Effort, Language, Mode, Persona, Phase, Tier};
pub use error::Error;
pub use model_trial::{Fitness, Trial};
#[doc(inline)]
pub use outcome::Outcome;
pub use plan::{Plan, Request, Roster};
pub use seat::{Ask, Call, Fault, FaultKind, Model, Reply, Seat};
pub use session::{Attempt, Event, Session};
pub use settings::Settings;
pub use status::{RoundState, State, Status};
