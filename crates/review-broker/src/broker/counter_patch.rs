//! Checks a reviewer's patch, and turns it into a change that can replace the proposal.

use std::collections::{BTreeSet, HashMap};

use crate::diff::{Basis, Blob, Change, FileChange, Hunk, LineKind, Operation, Tree};
use crate::store::diffs::Hashed;
use crate::{Broker, Code, Diff, Error, Proposal};

/// A counter-patch that is ready to be stored.
pub(super) struct CheckedPatch {
    pub(super) diff: Hashed,
    /// It lacks a file of the proposal because it undoes that file, and not because it is silent on it.
    pub(super) undoes_files: bool,
}

impl Broker {
    /// The patch as a change from the proposal's base, whichever side it was written against.
    pub(super) fn check_patch(
        &self,
        id: &str,
        proposal: &Proposal,
        patch: Diff,
    ) -> Result<CheckedPatch, Error> {
        let workspace = &self.shared.workspace;
        let checkout = match &proposal.diff {
            Some(diff) => diff.checkout.clone(),
            None => workspace
                .locate(self.review(id)?.project.as_deref(), None)
                .map_err(Error::invalid)?,
        };
        let tree = || workspace.tree(checkout.as_deref());
        let (change, is_whole) = match (patch, &proposal.diff) {
            (Diff::Ready(change), _) => (change, true),
            (patch, Some(diff)) if diff.basis != Basis::Unchecked => {
                from_base(patch.text(), &self.change(diff)?, &*tree())?
            }
            (patch, _) => (Change::check(patch.text(), &*tree())?, false),
        };
        self.refuse_masks(proposal, &change)?;
        let named: BTreeSet<&String> = (change.files.iter())
            .flat_map(|file| file.old_path.iter().chain([&file.path]))
            .collect();
        let mut proposed = (proposal.diff.iter().flat_map(|diff| &diff.files))
            .flat_map(|file| file.old_path.iter().chain([&file.path]));
        Ok(CheckedPatch {
            undoes_files: is_whole && proposed.any(|path| !named.contains(path)),
            diff: (self.shared.store).store_contents(Hashed::new(change, checkout))?,
        })
    }
}

/// Also says whether the patch was added to the proposal.
fn from_base(text: &[u8], proposed: &Change, tree: &dyn Tree) -> Result<(Change, bool), Error> {
    let overlay = |after| Overlay {
        change: proposed,
        after,
        rest: tree,
    };
    let waits_to_be_applied = proposed.basis == Basis::Unapplied;
    let on_base = if waits_to_be_applied {
        Change::check(text, tree)
    } else {
        // The tree may hold the proposal, or neither side of it, so its pins stand in.
        Change::check(text, &overlay(false))
    };
    // A diff that only fits backwards is already in the files that it was checked against.
    let fits = |patch: &Change| patch.basis == Basis::Unapplied;
    let (mut change, is_added) = match on_base {
        Ok(patch) if fits(&patch) && (waits_to_be_applied || meets(&patch, proposed)) => {
            (patch, false)
        }
        on_base => match Change::check(text, &overlay(true)) {
            Ok(patch) if fits(&patch) => (combine(proposed, patch)?, true),
            _ => (on_base?, false),
        },
    };
    if !waits_to_be_applied {
        change.basis = Basis::Pinned;
    }
    Ok((change, is_added))
}

/// Whether the patch changes or borders on a line that the proposal changes. One that does not fits
/// both sides, and is read as an addition to the proposal, so that taking it discards no work.
fn meets(patch: &Change, proposed: &Change) -> bool {
    let source = |file: &FileChange| file.old_path.clone().unwrap_or_else(|| file.path.clone());
    let files = proposed.files.iter().zip(proposed.hunks());
    let proposed: HashMap<String, BTreeSet<u32>> = files
        .map(|(file, hunks)| (source(file), changed_lines(&hunks)))
        .collect();
    patch.files.iter().zip(patch.hunks()).any(|(file, hunks)| {
        proposed.get(&source(file)).is_some_and(|theirs| {
            let is_near = |line: &u32| {
                let mut near = theirs.range(line.saturating_sub(1)..=line.saturating_add(1));
                near.next().is_some()
            };
            changed_lines(&hunks).iter().any(is_near)
        })
    })
}

/// The old numbers of the lines that go, and of those after which lines come.
fn changed_lines(hunks: &[Hunk]) -> BTreeSet<u32> {
    let mut changed = BTreeSet::new();
    for hunk in hunks {
        let mut number = hunk.old_start;
        for line in &hunk.lines {
            number = line.old.unwrap_or(number);
            if line.kind != LineKind::Context {
                changed.insert(number);
            }
        }
    }
    changed
}

/// The proposal and then the patch, as one change.
fn combine(proposed: &Change, patch: Change) -> Result<Change, Error> {
    let refuse = |why: String| Err(Error::new(Code::InvalidDiff, why));
    let mut all = proposed.files.iter().chain(&patch.files);
    if let Some(file) = all.find(|file| !file.is_known()) {
        return refuse(format!(
            "the content of {} is not known; write the patch against the proposal's base",
            file.path
        ));
    }
    let mut files = proposed.files.clone();
    for edit in patch.files {
        if let (Operation::Rename, Some(source)) = (edit.operation, &edit.old_path) {
            set(&mut files, source, edit.before.clone(), None);
        }
        let before = edit.before.filter(|_| edit.old_path.is_none());
        set(&mut files, &edit.path, before, edit.after);
    }
    files.retain(|file| file.before != file.after || file.old_path.is_some());
    if files.is_empty() {
        return refuse("it undoes the whole change; request changes with no patch".to_owned());
    }
    let mut change = Change::pinned(files)?;
    change.basis = proposed.basis;
    change.repairs = patch.repairs;
    Ok(change)
}

/// Makes a path end up as `after`. `before` is what the files so far leave there.
fn set(files: &mut Vec<FileChange>, path: &str, before: Option<Blob>, after: Option<Blob>) {
    // A move stays one only while its target exists, and its source does not.
    let is_undone = |file: &FileChange| match &file.old_path {
        Some(source) if source == path => file.operation == Operation::Rename,
        Some(_) => file.path == path && after.is_none(),
        None => false,
    };
    if let Some(index) = files.iter().position(is_undone) {
        let moved = files.remove(index);
        if let (Operation::Rename, Some(source)) = (moved.operation, moved.old_path) {
            files.push(FileChange::new(source, moved.before, None));
        }
        files.push(FileChange::new(moved.path, None, moved.after));
    }
    match files.iter_mut().find(|file| file.path == path) {
        None => files.push(FileChange::new(path, before, after)),
        Some(file) => {
            let mut edited = FileChange::new(path, file.before.take(), after);
            if file.old_path.is_some() {
                edited.old_path = file.old_path.take();
                edited.operation = file.operation;
            }
            *file = edited;
        }
    }
}

/// A tree as it is just before, or just after, a change.
struct Overlay<'a> {
    change: &'a Change,
    after: bool,
    rest: &'a dyn Tree,
}

impl Tree for Overlay<'_> {
    fn entry(&self, path: &str) -> std::io::Result<Option<Blob>> {
        let files = &self.change.files;
        let as_target = files.iter().find(|file| file.path == path);
        let as_source = files
            .iter()
            .find(|file| file.old_path.as_deref() == Some(path));
        Ok(match (self.after, as_target, as_source) {
            (true, Some(file), _) => file.after.clone(),
            (true, None, Some(file)) => file
                .before
                .clone()
                .filter(|_| file.operation == Operation::Copy),
            (false, _, Some(file)) => file.before.clone(),
            (false, Some(file), None) => file.before.clone().filter(|_| file.old_path.is_none()),
            (_, None, None) => return self.rest.entry(path),
        })
    }
}
