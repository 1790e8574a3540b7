//! Joins gdd's libraries to a project and its git repository.
//!
//! This crate never parses flags or prints. The features `serving`, `council`, `forge` and `setup` are
//! on by default; without them it builds no HTTP or MCP.
//!
//! ```no_run
//! use gdd_review_broker::{Broker, Identity, Origin};
//! use gdd_tandem::{Draft, Project, Source};
//!
//! let project = Project::discover(".".as_ref())?;
//! project.hide_state_from_git()?;
//! let broker = Broker::open(project.database()?, project.clone())?;
//! if let Some(draft) = Draft::from_git(&project, &Source::Staged)? {
//!     let identity = Identity::new("my-tool", "proposer", Identity::NO_PHASE);
//!     let proposed = project.propose(&broker, draft, identity, Origin::Script)?;
//!     println!("{}", proposed.review.id);
//! }
//! # Ok::<(), gdd_tandem::Error>(())
//! ```

mod apply;
pub mod attest;
pub mod background;
pub mod calibration;
pub mod caller;
mod cards;
pub mod cost;
#[cfg(feature = "council")]
mod council;
mod error;
pub mod export;
pub mod gate;
mod learning;
mod managed_section;
mod peers;
mod project;
mod proposing;
mod pruning;
#[cfg(feature = "forge")]
pub mod pull_request;
pub mod queue;
mod reviewers;
mod routing;
#[cfg(feature = "serving")]
mod serving;
mod settings;
#[cfg(feature = "setup")]
pub mod setup;
pub mod status;
mod warn;

pub use apply::{Accepted, Applied};
pub use cards::{Derivation, Deriver, Trigger};
#[cfg(feature = "council")]
pub use council::{Council, CouncilError, CouncilSetting};
pub use error::Error;
pub use gdd_git::{GitChange, Source};
pub use learning::{Following, Learner};
pub use peers::{Assignment, NoPeer, Peers};
pub use project::Project;
pub use proposing::{Draft, Proposed};
pub use pruning::OldReviews;
pub use reviewers::{Bench, Lineup, answered_reviewer, panel_name};
#[cfg(feature = "serving")]
pub use serving::{Host, PlanOutcome, Service};
pub use settings::config_file::ConfigFile;
#[cfg(feature = "council")]
pub use settings::reference::SettingsFile;
pub use settings::review::ReviewSettings;
