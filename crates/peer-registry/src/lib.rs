//! Finds coding-agent CLIs and model APIs, and asks them.
//!
//! A [`Registry`] knows who can be asked. Every [`Peer`] is asked in the same way, whether it
//! speaks the Agent Client Protocol, is codex's app server, Claude Code or a one-shot command
//! (feature `cli`), or is a model API (feature `http`). A call ends by its deadline, with an
//! [`Answer`] or an [`Error`] whose [`ErrorClass`] says whether another try can help.
//!
//! ```
//! use gdd_peer_registry::{Registry, Request, Settings};
//! use std::time::Duration;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let settings: Settings = serde_json::from_str(
//!     r#"{"peers": {"hasher": {"kind": "command", "command": ["git", "hash-object", "--stdin"]}}}"#,
//! )?;
//! let registry = Registry::new(std::env::vars_os(), &settings)?;
//! let peer = registry.peer("hasher")?;
//!
//! # #[cfg(feature = "cli")] {
//! let request = Request::new("hello\n").timeout(Duration::from_secs(60));
//! let answer = peer.ask(&request).await?;
//! assert!(answer.text().starts_with("ce013625"));
//! assert_eq!(answer.usage(), None); // Unknown, which is not zero.
//! # }
//! # Ok(())
//! # }
//! ```
//!
//! This crate does not decide who may be asked; that is for its host. It reads only the environment
//! that it is given, except that calls to other machines follow the system's proxy settings.
#![cfg_attr(
    not(all(feature = "cli", feature = "http")),
    allow(dead_code, reason = "the catalog describes both kinds of peer")
)]

mod answer;
mod attempt;
mod call;
mod catalog;
mod check;
#[cfg(feature = "cli")]
mod cli;
mod environment;
mod error;
mod finish_reason;
mod headers;
#[cfg(feature = "http")]
mod http;
mod key_command;
mod keys;
mod meter;
mod peer;
mod peer_name;
mod pricing;
mod registry;
mod request;
mod schema;
mod settings;
mod template;
mod truncation;
mod window;

pub use answer::{Answer, Model, Price, Usage};
pub use catalog::Kind;
pub use check::Check;
pub use error::{Error, ErrorClass, SetupError};
pub use meter::{Meter, Refusal};
pub use peer::{Call, CallEnd, Observer, Peer};
pub use pricing::LIST_PRICES_DATE;
pub use registry::Registry;
pub use request::{Effort, ModelClass, Progress, Request};
pub use settings::Settings;

/// The most that one reply, or one line from a peer, may hold.
const REPLY_LIMIT: usize = 64 << 20;
