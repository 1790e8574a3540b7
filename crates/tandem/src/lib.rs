//! Joins gdd's libraries to a project and its git repository.
//!
//! This crate never parses flags or prints.

mod config;
mod error;
mod project;

pub use config::ConfigFile;
pub use error::Error;
pub use project::Project;
