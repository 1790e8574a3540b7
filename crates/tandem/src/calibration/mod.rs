//! Tries reviewers on a project's own past bugs.
//!
//! [`Cases`] finds commits that were later fixed, a [`Calibration`] replays them to reviewers, and
//! its [`Report`] scores the replies. Nothing enters the review queue, and the bandit hears of it
//! only through [`Report::apply`].
//!
//! ```no_run
//! use gdd_tandem::calibration::{Calibration, Cases};
//! use gdd_tandem::{Bench, Peers, Project, ReviewSettings};
//!
//! # async fn example() -> Result<(), gdd_tandem::Error> {
//! let project = Project::discover(".".as_ref())?;
//! let settings = ReviewSettings::load(&project, None)?;
//! let cases = Cases::find(&project, &settings, 20, 10)?;
//! let peers = Peers::load(&project, None, std::env::vars_os())?;
//! let mut calibration = Calibration::new(Bench::new(project, peers, settings), cases)?;
//! calibration.add("codex+gemini")?;
//! let report = calibration.run(|_| {}).await?;
//! println!("{}", report.advice.text);
//! # Ok(())
//! # }
//! ```

mod advice;
mod apply;
mod case;
mod catches;
mod controls;
mod edits;
mod entrants;
mod find;
mod fix;
mod history;
mod interval;
mod listed;
mod messages;
#[cfg(feature = "serving")]
pub(crate) mod page;
mod past_commit;
mod replay;
mod report;
mod run;
mod score;
mod store;
mod watched;
mod workload;

pub use advice::Advice;
pub use case::{Case, Cases, Evidence};
pub use interval::Rate;
pub use report::Report;
pub use run::{Calibration, Step};
pub use score::Score;
pub use workload::Workload;

/// How many bugs are replayed, unless the user says.
pub const USUAL_BUGS: usize = 20;
/// How many controls are.
pub const USUAL_CONTROLS: usize = 10;
