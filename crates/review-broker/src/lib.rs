//! A durable review queue for diffs and plans, with MCP tools and a web page.
//!
//! A proposer submits a change; a reviewer claims it and gives a verdict; the proposer revises or
//! closes. Every round is kept, and an approval is bound to the bytes that the reviewer saw. The
//! broker starts no process and never writes to the working tree: it reads files through the
//! host's [`Workspace`].
//!
//! ```
//! use gdd_review_broker::diff::{Blob, Mode, Tree};
//! use gdd_review_broker::*;
//!
//! struct OneFile;
//! impl Tree for OneFile {
//!     fn entry(&self, path: &str) -> std::io::Result<Option<Blob>> {
//!         Ok((path == "tide.txt").then(|| Blob::new(Mode::File, b"slack\n".to_vec())))
//!     }
//! }
//! impl Workspace for OneFile {
//!     fn tree(&self, _checkout: Option<&str>) -> Box<dyn Tree> {
//!         Box::new(OneFile)
//!     }
//! }
//!
//! let broker = Broker::in_memory(OneFile)?;
//! let mut submission = Submission::new("Turn the tide", Identity::new("coder", "proposer", "1"));
//! let diff = "--- a/tide.txt\n+++ b/tide.txt\n@@ -1 +1 @@\n-slack\n+ebb\n";
//! submission.diff = Some(Diff::Text(diff.into()));
//! let id = broker.submit(submission)?.review.id;
//!
//! let reviewer = Actor::new("me", Origin::Terminal);
//! broker.judge(&id, &reviewer, Judgement::new(Decision::Approved))?;
//! assert!(broker.close(&id)?.approved);
//! # Ok::<(), Error>(())
//! ```
//!
//! | Feature | Adds |
//! |---|---|
//! | `mcp` | The `mcp` module: the queue as MCP tools, on stdio |
//! | `server` | The `server` and `page` modules: those tools and the web page, over HTTP on loopback |

mod admission;
mod broker;
mod call;
mod difference;
mod enums;
mod error;
mod exclude;
mod findings;
pub mod gate;
mod ledger;
mod lifecycle;
#[cfg(feature = "mcp")]
pub mod mcp;
mod model;
#[cfg(feature = "server")]
pub mod page;
mod panel;
mod request;
pub mod reviewer;
mod rules;
#[cfg(feature = "server")]
pub mod server;
mod stats;
mod store;
mod transitions;
mod waiting;
mod workspace;

pub use broker::{BackgroundJob, Bookmark, Broker, Claim, Finished, Pruned, Receipt};
pub use enums::{
    Decision, FindingState, Origin, PatchStatus, Priority, Role, Severity, Side, Status,
};
pub use error::{Code, Error};
pub use exclude::Exclusions;
pub use findings::{Dismissal, EarlierPlace, Finding};
pub use gdd_diff::{self as diff, Diff, FileSummary, Pin};
pub use gdd_reviewer::skip::Skipped;
pub use gdd_reviewer::{Check, CheckResult};
pub use model::{
    Attempt, Commits, CounterPatch, Event, History, Identity, Listing, Message, Proposal, Review,
    ReviewerTotals, StoredDiff, Verdict,
};
pub use request::{Actor, Comment, Filter, Judgement, Proposer, Remark, Submission, Ticket};
pub use stats::Stats;
pub use waiting::WaitsFor;
pub use workspace::Workspace;
