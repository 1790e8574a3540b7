//! Taking changes from real repositories.
#![allow(clippy::unwrap_used, clippy::panic)]

mod left_out;
mod repo;
mod snapshots;
mod sources;

use std::fs;

use gdd_diff::{Blob, Change, FileChange};
use gdd_git::{Git, Source};

use repo::{Repo, listing, rev};

impl Repo {
    fn library(&self) -> Git {
        Git::at(&self.top)
    }

    #[track_caller]
    fn change(&self, source: &Source) -> Change {
        self.library().change(source).unwrap().unwrap().change
    }
}
