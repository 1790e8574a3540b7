use std::io;

use crate::diff::Tree;

/// The broker's only view of files. It reads through this, and never writes.
///
/// A host with a single tree implements just [`Workspace::tree`].
pub trait Workspace: Send + Sync + 'static {
    /// The files of a checkout that [`Workspace::locate`] named; `None` is the main one.
    fn tree(&self, checkout: Option<&str>) -> Box<dyn Tree>;

    /// The checkout that a proposal belongs to, from what the proposer says about itself.
    /// The name is stored with the diff.
    fn locate(&self, project: Option<&str>, worktree: Option<&str>) -> io::Result<Option<String>> {
        let _ = project;
        match worktree {
            Some(_) => Err(io::Error::other("this broker serves a single tree")),
            None => Ok(None),
        }
    }

    /// The other names by which proposers know this project, so that a filter finds them all.
    fn aliases(&self, project: &str) -> Vec<String> {
        let _ = project;
        Vec::new()
    }
}
