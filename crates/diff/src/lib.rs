//! Reads, checks, repairs and writes diffs, with no process and no file system.
//!
//! A [`Change`] joins a diff's text to each file's content before and after it. The text is for
//! people and models; the contents are what an approval is bound to.
//!
//! ```
//! use gdd_diff::{Basis, Blob, Change, Mode, Tree};
//!
//! struct OneFile;
//! impl Tree for OneFile {
//!     fn entry(&self, path: &str) -> std::io::Result<Option<Blob>> {
//!         Ok((path == "tide.txt").then(|| Blob::new(Mode::File, "high\nslack\n")))
//!     }
//! }
//!
//! // The header miscounts its lines, but the hunk can mean only one thing.
//! let text = b"--- a/tide.txt\n+++ b/tide.txt\n@@ -1 +1 @@\n high\n-slack\n+ebb\n";
//! let change = Change::check(text, &OneFile)?;
//! assert_eq!(change.basis, Basis::Unapplied);
//! assert_eq!(change.files[0].after, Some(Blob::new(Mode::File, "high\nebb\n")));
//! assert_eq!(change.repairs.len(), 1);
//! # Ok::<(), gdd_diff::DiffError>(())
//! ```

mod basis;
mod binary;
mod body;
mod change;
mod check;
mod error;
mod file;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod header;
mod hunk;
mod input;
mod limits;
mod merge;
mod parse;
mod path;
mod place;
mod repairs;
mod section;
mod summary;
mod write;

pub use basis::Basis;
pub use change::{Change, Diff};
pub use check::holds;
pub use error::DiffError;
pub use file::{Blob, FileChange, Mode, Operation, Tree};
pub use hunk::{Hunk, Line, LineKind};
pub use limits::MAX_BYTES;
pub use merge::merge_lines;
pub use path::check_path;
pub use summary::{FileSummary, Pin, sha256};
