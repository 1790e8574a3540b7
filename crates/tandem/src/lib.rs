//! Joins gdd's libraries to a project and its git repository.
//!
//! This crate never parses flags or prints.

mod apply;
mod checkouts;
mod config;
mod council;
mod deriver;
mod earlier;
mod error;
pub mod gate;
mod git;
mod learning;
mod peers;
mod project;
mod review_settings;
mod reviewers;
mod routing;
mod serving;
pub mod setup;
pub mod tools;
mod tree;

pub use apply::Applied;
pub use config::ConfigFile;
pub use council::{Council, CouncilError, CouncilPanel, CouncilSetting};
pub use deriver::Deriver;
pub use earlier::open_review_of;
pub use error::Error;
pub use git::{GitChange, Source};
pub use learning::{ChainPanel, Following, Learner, PeersPanel};
pub use peers::{Assignment, NoPeer, Peers};
pub use project::Project;
pub use review_settings::ReviewSettings;
pub use reviewers::{Bench, Lineup, ReviewersPanel};
pub use serving::PagePort;
pub use tree::DiskTree;
