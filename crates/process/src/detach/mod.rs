//! Starts a process that outlives its caller, and has neither its terminal nor any of its pipes.
//!
//! Whoever reads the caller's output waits until every copy of that pipe is closed, and a child
//! inherits more than its three streams. So there are two steps: the caller runs a short-lived
//! launcher with [`launch`], and the launcher calls [`spawn`] and exits.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

/// How long a launcher may take.
const LIMIT: Duration = Duration::from_secs(30);

/// Runs the launcher to its end, and fails if it does.
pub fn launch(program: &Path, arguments: &[OsString]) -> io::Result<()> {
    system::launch(program, arguments)
}

/// Starts the command with no input, and with its stderr appended to `log`.
///
/// Only a launcher may call this, while it has no file open, because on Unix it closes them all.
pub fn spawn(mut command: Command, log: &Path) -> io::Result<()> {
    system::leave_caller()?;
    let log = File::options().create(true).append(true).open(log)?;
    command.stdin(Stdio::null());
    command.stdout(Stdio::null());
    command.stderr(log).spawn().map(drop)
}
