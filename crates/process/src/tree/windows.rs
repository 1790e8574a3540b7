//! A tree as a job object.

use std::io;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::Command;

/// The system ends a job's processes when its last handle closes, even if gdd is killed.
pub(super) struct Tree(Box<dyn ChildWrapper>);

impl Tree {
    pub(super) fn spawn(command: Command) -> io::Result<Tree> {
        CommandWrap::from(command)
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()
            .map(Tree)
    }

    pub(super) fn pipes(&mut self) -> Option<super::Pipes> {
        let child = &mut self.0;
        Some((
            child.stdin().take()?,
            child.stdout().take()?,
            child.stderr().take()?,
        ))
    }

    /// Waits for the first process alone.
    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }

    /// Nothing can leave a job.
    pub(super) fn find_strays(&mut self) {}

    pub(super) fn terminate(&mut self) {
        let _ = self.0.start_kill();
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.terminate();
    }
}
