//! A project's settings files, and reading them as a change's base has them.

pub(crate) mod base;
pub(crate) mod config_file;
pub(crate) mod ignored_edits;
pub(crate) mod review;
