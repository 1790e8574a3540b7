//! A process and everything that it starts, ended together.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

type Pipes = (ChildStdin, ChildStdout, ChildStderr);

/// A child and its descendants, which are killed when this is dropped or this process dies.
///
/// On Unix the tree is a process group, so Ctrl-C on a terminal does not reach it. A descendant
/// that leaves the group is ended only on Linux, while its parent and this process live.
pub struct Tree(system::Tree);

impl Tree {
    /// Starts the command. It needs a Tokio runtime with I/O enabled.
    pub fn spawn(command: Command) -> io::Result<Tree> {
        let _starting = crate::lock_spawning();
        system::Tree::spawn(command).map(Tree)
    }

    /// Takes the child's stdin, stdout and stderr, if all three were piped.
    pub fn pipes(&mut self) -> Option<Pipes> {
        self.0.pipes()
    }

    /// Waits for the child, but not for its descendants.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait().await
    }

    /// Calls `ask_to_exit`, then terminates the tree, then kills it. The child has `grace` to end
    /// after each of the first two steps.
    pub async fn stop(mut self, grace: Duration, ask_to_exit: impl FnOnce()) {
        self.0.find_strays();
        ask_to_exit();
        if timeout(grace, self.wait()).await.is_err() {
            self.0.terminate();
            let _ = timeout(grace, self.wait()).await;
        }
    }
}
