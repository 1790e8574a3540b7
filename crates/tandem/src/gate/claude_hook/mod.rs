//! The gate's part in Claude Code's hooks: judging a shell command's commits before it runs, and
//! reminding the agent of unreviewed work.

mod dry_run;
#[cfg(any(test, fuzzing))]
pub(super) mod fuzzing;
pub(super) mod git_commands;
mod powershell;
mod reminder;
mod shell;
