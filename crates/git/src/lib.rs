//! Reads changes, blobs, merges and history from git, and leaves the repository as it was.
//!
//! [`Repository`] finds a checkout. [`Git`] runs the `git` on `PATH` there, with a deadline, and
//! whatever must be written goes to a [`Scratch`] index and object store.
//!
//! ```no_run
#![doc = include_str!("../examples/uncommitted.rs")]
//! ```

mod blobs;
mod branch;
mod change;
mod command;
mod contents;
mod dropped;
mod error;
mod history;
mod landing;
mod lookup;
mod merge;
mod objects;
mod picks;
mod raw;
mod renames;
mod repository;
mod revisions;
mod scratch;
mod snapshot;
mod snapshot_folder;
mod trees;
mod work_tree;

pub use change::{GitChange, Source};
pub use command::{Git, is_within};
pub use error::Error;
pub use history::{FileStat, LogEntry};
pub use merge::{Merge, Side};
pub use raw::{Entry, Object, Version};
pub use repository::Repository;
pub use revisions::{Commit, Span};
pub use scratch::Scratch;
pub use snapshot::Snapshot;
