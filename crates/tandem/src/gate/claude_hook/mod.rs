//! Judges the commits of a shell command before it runs.

mod dry_run;
pub(super) mod git_commands;
mod shell;
