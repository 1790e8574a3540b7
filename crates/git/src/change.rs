//! Makes a change from a commit, a range, the index or the working tree.

use std::collections::HashSet;

use gdd_diff::{Change, MAX_BYTES};

use crate::raw::{RAW, entries};
use crate::{Entry, Error, Git, Merge, Scratch, Span};

const DROPS: &str = "This merge drops changes that one of its sides made. To show them, these \
    files are compared with a version that keeps those changes:";

const SHALLOW: &str = "this shallow clone lacks the commit's parent, so every file shows as new; \
    `git fetch --deepen=1` brings it";

/// The id of the empty tree, under SHA-1 and under SHA-256.
const EMPTY_TREES: [&str; 2] = [
    "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
];

/// Which of a repository's changes to take.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// All that differs from `HEAD`, staged or not, with the untracked files that are not ignored.
    Uncommitted,
    /// What `git commit` would commit.
    Staged,
    /// A commit against its first parent; or `A..B` or `A...B`, as `git diff` reads them.
    Revision(String),
    /// All that differs from where `HEAD` left the default branch, committed or not.
    Branch,
}

/// A change taken from git.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct GitChange {
    /// The change, pinned to contents and modes as git stores them.
    pub change: Change,
    /// The first line of the message, if the change is one commit.
    pub subject: Option<String>,
    /// The rest of that message; for several commits, a list of their subjects.
    pub body: Option<String>,
    /// Why this may not be the change that was meant, with the next step.
    pub caveat: Option<String>,
    /// What was left out, such as an unreadable file or work inside a submodule, as sentences.
    pub warnings: Vec<String>,
    /// The id of the commit that it starts from, if there is one.
    pub base: Option<String>,
    /// The id of the commit that it leads to, if it is committed.
    pub head: Option<String>,
    /// The merge or cherry-pick that it concludes.
    pub merge: Option<Merge>,
    /// The files that are compared with a version which keeps what that merge drops.
    pub dropped: Vec<String>,
}

impl Git {
    /// Takes a change from the whole work tree, or `None` if nothing differs.
    pub fn change(&self, source: &Source) -> Result<Option<GitChange>, Error> {
        match source {
            Source::Staged => self.require_merged().and_then(|()| self.staged()),
            Source::Uncommitted => {
                let (scratch, warnings) = self.stage_everything()?;
                let found = scratch.git.staged()?;
                Ok(found.map(|found| GitChange { warnings, ..found }))
            }
            Source::Revision(revision) => self.committed(revision),
            Source::Branch => self.branch(),
        }
    }

    /// The [`warnings`](GitChange::warnings) alone, which may explain why there is no change.
    pub fn left_out(&self, source: &Source) -> Result<Vec<String>, Error> {
        match source {
            Source::Uncommitted | Source::Branch => Ok(self.stage_everything()?.1),
            Source::Staged | Source::Revision(_) => Ok(Vec::new()),
        }
    }

    /// The index against `HEAD`. It must have no conflicts.
    fn staged(&self) -> Result<Option<GitChange>, Error> {
        let head = self.head()?;
        let merge = self.merge_in_progress(&head, &[])?;
        let diff = ["diff-index", "--cached", "--ita-invisible-in-index", &head];
        let found = self.change_of(&diff, merge)?;
        let base = unless_empty_tree(head);
        Ok(found.map(|found| GitChange { base, ..found }))
    }

    fn branch(&self) -> Result<Option<GitChange>, Error> {
        let range = self.since_default_branch()?;
        let span = self.span(&range)?;
        let (scratch, warnings) = self.stage_everything()?;
        if scratch.git.index_against(&span.new)?.is_empty() {
            let found = self.committed(&range)?;
            return Ok(found.map(|found| GitChange { warnings, ..found }));
        }
        let diff = ["diff-index", "--cached", "--ita-invisible-in-index"];
        let diff = [&diff[..], &[&span.old]].concat();
        let Some(found) = scratch.git.change_of(&diff, None)? else {
            return Ok(None);
        };
        let (subject, body) = self.message(&span)?;
        Ok(Some(GitChange {
            subject,
            body,
            warnings,
            base: Some(span.old),
            ..found
        }))
    }

    fn committed(&self, revision: &str) -> Result<Option<GitChange>, Error> {
        let (span, caveat) = match self.lone_commit(revision)? {
            Some(new) if self.known_parent(&new)?.is_none() => {
                let span = Span {
                    old: self.empty_tree()?,
                    new,
                    is_range: false,
                };
                (span, Some(SHALLOW.to_owned()))
            }
            Some(_) if self.is_other_branch(revision)? => {
                let caveat = format!(
                    "this is only the last commit of {revision}; for your work since, review `{revision}...HEAD`"
                );
                (self.span(revision)?, Some(caveat))
            }
            _ => (self.span(revision)?, self.range_caveat(revision)?),
        };
        let (subject, body) = self.message(&span)?;
        let merge = self.merge_of(&span)?;
        let found = self.change_of(&["diff-tree", "-r", &span.old, &span.new], merge)?;
        Ok(found.map(|found| GitChange {
            subject,
            body: [body, found.body]
                .into_iter()
                .flatten()
                .reduce(|first, second| format!("{first}\n\n{second}")),
            caveat,
            base: unless_empty_tree(span.old),
            head: Some(span.new),
            ..found
        }))
    }

    /// The change that a diff command lists, together with what `merge` drops.
    fn change_of(&self, diff: &[&str], merge: Option<Merge>) -> Result<Option<GitChange>, Error> {
        let mut files = self.list_files(diff)?;
        let mut body = None;
        let mut dropped_paths = Vec::new();
        let scratch = merge.as_ref().map(|_| Scratch::over(self)).transpose()?;
        if let (Some(merge), Some(scratch)) = (&merge, &scratch) {
            let dropped = merge.dropped(scratch, &self.differing(diff)?)?;
            if !dropped.is_empty() {
                body = Some(describe_drops(&dropped));
                dropped_paths.extend(dropped.iter().map(|file| file.path.clone()));
                files = with_replacements(files, dropped);
            }
        }
        if files.is_empty() {
            return Ok(None);
        }
        let git = scratch.as_ref().map_or(self, |scratch| &scratch.git);
        Ok(Some(GitChange {
            change: git.load(&files)?,
            subject: None,
            body,
            caveat: None,
            warnings: Vec::new(),
            base: None,
            head: None,
            merge,
            dropped: dropped_paths,
        }))
    }

    /// The files that differ. Git reads two files whole to see whether they are alike, so where
    /// a large one comes or goes, only unchanged files count as renamed.
    fn list_files(&self, diff: &[&str]) -> Result<Vec<Entry>, Error> {
        let list = |renames: &[&str]| entries(&self.run_on_tree(&[diff, &RAW, renames].concat())?);
        let files = list(&["-M100%"])?;
        let lacking = |side: usize| files.iter().filter(move |file| file.sides[side].is_none());
        if lacking(0).next().is_none() || lacking(1).next().is_none() {
            return Ok(files);
        }
        let unpaired = lacking(0).chain(lacking(1)).flat_map(Entry::blob_ids);
        let sizes = self.sizes(unpaired)?;
        if sizes.values().any(|size| *size > MAX_BYTES as u64) {
            return Ok(files);
        }
        list(&["-M", "-l1000"])
    }
}

fn unless_empty_tree(id: String) -> Option<String> {
    Some(id).filter(|id| !EMPTY_TREES.contains(&id.as_str()))
}

fn describe_drops(dropped: &[Entry]) -> String {
    const LISTED: usize = 100;
    let paths = dropped.iter().take(LISTED);
    let mut lines: Vec<String> = paths
        .map(|file| format!("- {}", file.path.escape_debug()))
        .collect();
    if dropped.len() > LISTED {
        lines.push(format!("- and {} more", dropped.len() - LISTED));
    }
    format!("{DROPS}\n\n{}", lines.join("\n"))
}

/// The files, with each of `replacements` in place of whatever else leads to its path.
fn with_replacements(files: Vec<Entry>, mut replacements: Vec<Entry>) -> Vec<Entry> {
    let replaced: HashSet<String> = replacements.iter().map(|file| file.path.clone()).collect();
    for file in files {
        let [before, after] = file.sides.clone();
        match (
            replaced.contains(file.source()),
            replaced.contains(&file.path),
        ) {
            (false, false) => replacements.push(file),
            // One end of a rename remains, as a deletion or a creation.
            (false, true) => replacements.push(Entry::new(file.source(), before, None)),
            (true, false) => replacements.push(Entry::new(&file.path, None, after)),
            (true, true) => {}
        }
    }
    replacements.sort_by(|one, other| one.path.cmp(&other.path));
    replacements
}
