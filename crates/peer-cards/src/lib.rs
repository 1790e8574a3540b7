//! Lasting guidance in Markdown cards, merged without losing a word.
//!
//! A project has two cards: `USER.md`, on how the person likes to work, and `AGENT.md`, on how an
//! agent should behave there. This crate records learnings, builds a prompt that asks a model to
//! turn them into card sections, and merges the reply. It never calls the model itself.
//!
//! The merge only replaces or adds `## ` sections inside marked regions. It deletes no section,
//! leaves every other byte of the body alone, and changes nothing when repeated.
//!
//! ```
//! use gdd_peer_cards::{Cards, Learning, Merge, Reply, Settings, Status};
//!
//! # let project = tempfile::tempdir()?;
//! let now = jiff::Timestamp::now();
//! let cards = Cards::new(project.path());
//! cards.record_learning(&Learning::new("Asks for short commit subjects."), now)?;
//!
//! let prompt = cards.inputs(now)?.prompt(&Settings::new())?;
//! assert!(prompt.text().contains("short commit subjects"));
//!
//! // Send `prompt.text()` to any model. Suppose that it answers:
//! let reply = Reply::parse("```diff\n# target: user\n## Commits\n\n- Short subjects.\n```");
//!
//! let preview = cards.receive(&prompt, &reply, &Merge::new(now).preview(true))?;
//! assert!(preview.changes()[0].diff().contains("+- Short subjects."));
//!
//! assert_eq!(cards.apply_pending(&Merge::new(now))?.status(), Status::Ok);
//! assert!(cards.guidance()?.ends_with("## Commits\n\n- Short subjects."));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod cadence;
mod card;
mod conflict;
mod error;
mod forget;
mod frontmatter;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod grounding;
mod inputs;
mod managed_regions;
mod markdown;
mod merge;
mod outcome;
mod pending;
mod printable_json;
mod prompt;
mod record;
mod reply;
mod rows;
mod settings;
mod store;
mod target;

pub use cadence::Cadence;
pub use card::Card;
pub use conflict::{Conflict, ConflictKind};
pub use error::Error;
pub use inputs::{Inputs, Learnings};
pub use merge::Merge;
pub use outcome::{Change, Outcome, Status};
pub use prompt::Prompt;
pub use record::{Learning, Session};
pub use reply::Reply;
pub use settings::{ModelSize, Settings};
pub use store::Cards;
pub use target::Target;

/// The most bytes in a card, a recorded row or the blocks of a reply.
const SIZE_LIMIT: usize = 1 << 20;

/// An instant as the files hold it.
fn stamp(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}
