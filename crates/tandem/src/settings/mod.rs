//! A project's settings files, and reading them as a change's base has them.

pub(crate) mod base;
pub(crate) mod config_file;
pub(crate) mod forges;
pub(crate) mod gate;
pub(crate) mod ignored_edits;
pub(crate) mod json_edit;
pub(crate) mod planning;
#[cfg(feature = "council")]
pub(crate) mod reference;
pub(crate) mod review;
