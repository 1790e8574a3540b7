//! A causal, hash-linked event log in one JSONL file.
//!
//! Each row may name the row that caused it, so a [`Walk`] explains how something came about. Each
//! row written here also carries the hash of the line before it, so [`Chain::verify`] notices an
//! edit. Any number of processes may append at once, and nothing loads the whole file.
//!
//! ```
//! use gdd_event_chain::{Chain, NewEvent};
//!
//! # let folder = tempfile::tempdir()?;
//! let chain = Chain::new(folder.path().join("events.jsonl"));
//! let proposal = chain.append(&NewEvent::new("executor", "proposed"))?;
//! let verdict = NewEvent::new("gemini", "approved")
//!     .parent(&proposal)
//!     .summary("No findings in 3 files");
//! let verdict = chain.append(&verdict)?;
//!
//! let story = chain.walk(&verdict)?.collect::<Result<Vec<_>, _>>()?;
//! assert_eq!(story[0].summary(), Some("No findings in 3 files"));
//! assert_eq!(story[1].id(), proposal);
//! assert!(chain.verify(None)?.is_intact());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`NewEvent`] specifies the row.

mod append;
mod clusters;
mod error;
mod event;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gap;
mod gap_gate;
mod lines;
mod new_event;
mod read;
mod scan;
mod verify;
mod walk;

use std::path::{Path, PathBuf};

pub use clusters::{Cluster, GapSources, Gaps};
pub use error::Error;
pub use event::Event;
pub use gap::{Evidence, Gap};
pub use gap_gate::{GapGate, GapHistory, GapRule};
pub use lines::{BadLine, Skipped};
pub use new_event::NewEvent;
pub use read::{Filter, Rows};
pub use verify::{Break, BreakKind, Verification};
pub use walk::{Walk, WalkEnd};

/// The log at one path. A file that does not exist yet has no rows.
#[derive(Debug, Clone)]
#[doc(alias = "log")]
pub struct Chain {
    path: PathBuf,
}

impl Chain {
    /// Names the file without opening it. Writers lock `<path>.lock`.
    pub fn new(path: impl Into<PathBuf>) -> Chain {
        Chain { path: path.into() }
    }

    /// Where the file is, or would be.
    pub fn path(&self) -> &Path {
        &self.path
    }
}
