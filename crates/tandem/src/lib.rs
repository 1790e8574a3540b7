//! Joins gdd's libraries to a project and its git repository.
//!
//! This crate never parses flags or prints.

mod config;
mod error;
mod peers;
mod project;

pub use config::ConfigFile;
pub use error::Error;
pub use peers::{NoPeer, Peers};
pub use project::Project;
