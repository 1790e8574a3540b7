//! What the merges in a change leave out, which needs an approval of its own.
//!
//! The file is compared with a version that has the dropped change, so that the loss shows in a
//! diff. Renames are followed, and a change that both sides made is not dropped. A review of a
//! longer range does not show a drop, so the hint names the merge commit once the rest is
//! covered.

use std::collections::HashSet;

use gdd_git::{Entry, Merge, Scratch, Span};
use gdd_review_broker::gate::Reason;

use super::Uncovered;
use super::gated_change::GatedChange;
use super::incoming::Incoming;
use super::inspect::Inspection;
use crate::Error;

/// A longer range is judged only as one change.
pub(crate) const MOST_COMMITS: usize = 1000;

pub(super) const SHALLOW: &str = "this shallow clone lacks the base of a merge, so gdd cannot tell whether \
    that merge drops a change; `git fetch --unshallow` brings it";

/// The files in which the merges of one change drop something.
#[derive(Default)]
pub(super) struct Drops {
    pub(super) files: Vec<Dropped>,
    /// Whether a merge could not be checked in this clone.
    pub(super) lacks_history: bool,
    /// It holds the versions that those files are compared with.
    scratch: Option<Scratch>,
}

pub(super) struct Dropped {
    pub(super) file: Entry,
    /// The merge commit, once it is made.
    pub(super) commit: Option<String>,
    /// Whether the merge is only a part of the change, so that it needs a review of its own.
    is_inside: bool,
    /// It drops a change of the first parent, which the merge's usual diff shows.
    is_of_ours: bool,
}

impl Drops {
    /// What the next commit drops by concluding `merge`.
    pub(super) fn staged(
        change: &GatedChange,
        merge: Option<&Merge>,
        differing: &[Entry],
    ) -> Result<Drops, Error> {
        let Some(merge) = merge else {
            return Ok(Drops::default());
        };
        let scratch = Scratch::over(&change.git)?;
        let files = merge.dropped(&scratch, differing)?;
        let files = files
            .into_iter()
            .filter(|file| change.settings.requires(&file.path));
        let files = files.map(|file| Dropped {
            file,
            commit: None,
            is_inside: false,
            is_of_ours: false,
        });
        Ok(Drops {
            files: files.collect(),
            lacks_history: merge.lacks_history,
            scratch: Some(scratch),
        })
    }

    /// What the merge commits of a range drop, and its later commits do not restore.
    pub(super) fn in_range(change: &GatedChange, span: &Span) -> Result<Drops, Error> {
        let git = &change.git;
        let merges = git.merge_commits(span, MOST_COMMITS)?;
        if merges.is_empty() {
            return Ok(Drops::default());
        }
        let own_line = git.commits(span, MOST_COMMITS)?.into_iter();
        let own_line: HashSet<String> = own_line.map(|commit| commit.id).collect();
        let scratch = Scratch::over(git)?;
        let mut files = Vec::new();
        let mut lacks_history = false;
        for commit in merges {
            let Some((ours, theirs)) = commit.parents.split_first() else {
                continue;
            };
            // A merge that has landed elsewhere already is not this user's to review.
            if !own_line.contains(&commit.id) && git.is_published(&commit.id, Some(&span.new))? {
                continue;
            }
            let merge = git.merge(ours, theirs)?;
            lacks_history |= merge.lacks_history;
            let mut dropped = lasting_drops(&scratch, &merge, &commit.id, span)?;
            let of_theirs = paths(&dropped);
            let of_ours = own_drops(&scratch, &merge, &commit.id, span)?;
            for file in of_ours {
                if !dropped.iter().any(|known| known.path == file.path) {
                    dropped.push(file);
                }
            }
            dropped.retain(|file| change.settings.requires(&file.path));
            files.extend(dropped.into_iter().map(|file| Dropped {
                is_of_ours: !of_theirs.contains(&file.path),
                file,
                commit: Some(commit.id.clone()),
                is_inside: commit.id != span.new || *ours != span.old,
            }));
        }
        Ok(Drops {
            files,
            lacks_history,
            scratch: Some(scratch),
        })
    }

    /// Whether this merge commit, or with `None` the next commit, drops something from the file.
    pub(super) fn has(&self, commit: Option<&str>, path: &str) -> bool {
        let mut files = self.files.iter();
        files.any(|dropped| dropped.commit.as_deref() == commit && dropped.file.path == path)
    }
}

fn paths(files: &[Entry]) -> HashSet<String> {
    files.iter().map(|file| file.path.clone()).collect()
}

/// What a merge `commit` drops of the other sides, and the range still lacks at its end.
fn lasting_drops(
    scratch: &Scratch,
    merge: &Merge,
    commit: &str,
    span: &Span,
) -> Result<Vec<Entry>, Error> {
    let git = scratch.git();
    let mut dropped = merge.dropped(scratch, &git.tree_against(&merge.ours, commit)?)?;
    if dropped.is_empty() || commit == span.new {
        return Ok(dropped);
    }
    let mut again = merge.clone();
    again.ours.clone_from(&span.new);
    let lacking = paths(&again.dropped(scratch, &[])?);
    let mut edited = git.tree_against(commit, &span.new)?;
    // A file that is gone may have been renamed, and lack the change under its new name.
    edited.retain(|file| file.sides[1].is_some() || lacking.is_empty());
    let edited = paths(&edited);
    dropped.retain(|file| !edited.contains(&file.path) || lacking.contains(&file.path));
    Ok(dropped)
}

/// The steps by which a merge `commit` drops changes that its first parent made within the range.
/// The commit's usual diff shows those, but the diff of the whole range does not.
fn own_drops(
    scratch: &Scratch,
    merge: &Merge,
    commit: &str,
    span: &Span,
) -> Result<Vec<Entry>, Error> {
    if merge.ours == span.old {
        return Ok(Vec::new());
    }
    let mut lost = HashSet::new();
    for reversed in merge.reversed() {
        lost.extend(paths(&lasting_drops(scratch, &reversed, commit, span)?));
    }
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    let in_range = paths(&scratch.git().tree_against(&span.old, &merge.ours)?);
    let mut steps = scratch.git().tree_against(&merge.ours, commit)?;
    steps.retain(|file| lost.contains(&file.path) && in_range.contains(&file.path));
    Ok(steps)
}

impl Inspection<'_, '_> {
    /// What is lacking for each of the drops that no approval covers.
    pub(super) fn unapproved<'d>(
        &mut self,
        drops: &'d Drops,
    ) -> Result<Vec<(&'d Dropped, Uncovered)>, Error> {
        self.pin_drops(drops)?;
        let mut lacking = Vec::new();
        for dropped in &drops.files {
            let Some(mut uncovered) = self.check_drop(dropped)? else {
                continue;
            };
            // These reasons would name a review of some other step, which says nothing of this.
            if uncovered.reason.is_vague() || uncovered.reason == Reason::ModeChanged {
                uncovered.reason = Reason::DroppedByMerge;
                uncovered.review_id = None;
            }
            uncovered.merge = dropped.commit.clone().filter(|_| dropped.is_inside);
            lacking.push((dropped, uncovered));
        }
        Ok(lacking)
    }

    pub(super) fn pin_drops(&mut self, drops: &Drops) -> Result<(), Error> {
        let Some(scratch) = &drops.scratch else {
            return Ok(());
        };
        let versions = drops.files.iter().flat_map(|dropped| &dropped.file.sides);
        self.load_pins(scratch.git(), versions)
    }

    pub(super) fn check_drop(&mut self, dropped: &Dropped) -> Result<Option<Uncovered>, Error> {
        let (path, sides) = (&dropped.file.path, dropped.file.sides.each_ref());
        let Some(commit) = dropped.commit.as_ref().filter(|_| dropped.is_of_ours) else {
            return self.check_exactly(self.pinned_step(path, sides));
        };
        // A review of the resolution alone shows both sides, and so what is dropped of either.
        let Some(mut uncovered) = self.check_step(path, sides)? else {
            return Ok(None);
        };
        let incoming = Incoming::of_commit(self.git, commit, &self.git.parents(commit)?)?;
        Ok((!self.is_merged(&mut uncovered, &incoming)?).then_some(uncovered))
    }
}
