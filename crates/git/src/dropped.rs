//! Finds the changes that a merge leaves out.
//!
//! A diff against our side cannot show a change of theirs that the merge drops: those lines are
//! as they were. So such a file is compared with a version that has the change, and that step
//! takes the place of the usual one.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use gdd_diff::{Blob, FileChange, Hunk, LineKind, Mode};

use crate::merge::Side;
use crate::raw::{RAW, entries};
use crate::{Entry, Error, Git, Merge, Object, Repository, Scratch, Version};

impl Merge {
    /// The files in which the merge drops a change, each as a step from a version that has the
    /// change to the merge's result. Those versions are stored in `scratch`.
    ///
    /// `changed` has the files in which the result differs from our side, without renames.
    pub fn dropped(&self, scratch: &Scratch, changed: &[Entry]) -> Result<Vec<Entry>, Error> {
        let mut dropped = BTreeMap::new();
        for side in &self.sides {
            for file in self.dropped_from(side, scratch, changed)? {
                // Of several sides that lose a change to one file, the choice must not depend on
                // their order, which differs before the commit and after it.
                dropped
                    .entry((file.path.clone(), &side.theirs))
                    .or_insert(file);
            }
        }
        let mut dropped: Vec<Entry> = dropped.into_values().collect();
        dropped.dedup_by(|later, first| later.path == first.path);
        dropped.retain(|file| scratch.git.takes(&file.path));
        Ok(dropped)
    }

    fn dropped_from(
        &self,
        side: &Side,
        scratch: &Scratch,
        changed: &[Entry],
    ) -> Result<Vec<Entry>, Error> {
        let since = |base: &str| {
            let ours = scratch.git.with_renames(base, &self.ours)?;
            let theirs = scratch.git.with_renames(base, &side.theirs)?;
            let comparison = ThreeWay {
                scratch,
                commits: [&self.ours, &side.theirs],
                ours_by_source: ours
                    .iter()
                    .filter(|file| file.sides[0].is_some())
                    .map(|file| (file.source(), file))
                    .collect(),
                ours_by_path: by_path(&ours),
                theirs: by_path(&theirs),
                changed: by_path(changed),
            };
            let found = theirs.iter().map(|file| comparison.dropped(file));
            found
                .filter_map(Result::transpose)
                .collect::<Result<Vec<Entry>, Error>>()
        };
        let Some((first, others)) = side.bases.split_first() else {
            return since(&scratch.git.empty_tree()?);
        };
        // What one base shows as their change may be older than another base.
        let mut dropped = since(first)?;
        for base in others {
            let also = since(base)?;
            let also = by_path(&also);
            dropped.retain(|file| also.contains_key(file.path.as_str()));
        }
        Ok(dropped)
    }
}

impl Git {
    /// The files in which two trees differ, with renames found as a merge finds them.
    pub(crate) fn with_renames(&self, old: &str, new: &str) -> Result<Vec<Entry>, Error> {
        let diff = [
            &["diff-tree", "-r", "-M", "-l7000"],
            &RAW[..],
            &[old, new, "--"],
        ]
        .concat();
        // A name that is not UTF-8 somewhere in the history is no reason to refuse a merge.
        entries(String::from_utf8_lossy(&self.run(&diff, b"")?).as_bytes())
    }

    /// Whether a submodule is checked out, and its commit `newer` descends from `older`.
    fn submodule_contains(&self, path: &str, newer: &str, older: &str) -> bool {
        let folder = self.work_tree.join(path);
        let ask = ["merge-base", "--is-ancestor", older, newer];
        Repository::at(&folder).is_some()
            && matches!(Git::at(&folder).optional_line(&ask), Ok(Some(_)))
    }
}

fn by_path(files: &[Entry]) -> HashMap<&str, &Entry> {
    files
        .iter()
        .map(|file| (file.path.as_str(), file))
        .collect()
}

/// What each side has done since one base, and what the merge makes of it.
struct ThreeWay<'a> {
    scratch: &'a Scratch,
    /// Our commit and theirs.
    commits: [&'a str; 2],
    /// Our changes to the base's files, by the path that each had there.
    ours_by_source: HashMap<&'a str, &'a Entry>,
    ours_by_path: HashMap<&'a str, &'a Entry>,
    theirs: HashMap<&'a str, &'a Entry>,
    /// The result against our side.
    changed: HashMap<&'a str, &'a Entry>,
}

impl ThreeWay<'_> {
    /// The step that shows what is dropped of one of their changes, if anything is.
    fn dropped(&self, their_file: &Entry) -> Result<Option<Entry>, Error> {
        let [base, theirs] = &their_file.sides;
        let is_new_path = base.is_none() || their_file.old_path.is_some();
        let (our_path, ours) = self.our_version(their_file);
        let path = if is_new_path {
            &their_file.path
        } else {
            our_path
        };
        let result = match self.changed.get(path) {
            Some(file) => &file.sides[1],
            None if path == our_path => ours,
            None => self
                .ours_by_path
                .get(path)
                .map_or(&None, |file| &file.sides[1]),
        };
        let before = match (ours, theirs, result) {
            // One side deleted the file and the other changed it. Earlier approvals often lead
            // from no file to the version that is kept, so the step starts from a note instead.
            (Some(_), None, Some(_)) => Some(self.deletion_note(self.commits[1])?),
            (None, Some(_), Some(_)) if base.is_some() => {
                Some(self.deletion_note(self.commits[0])?)
            }
            _ if result == theirs => None,
            (_, Some(theirs), None) if is_new_path && self.is_moved(path, theirs) => None,
            (Some(_), Some(_), None) if !is_new_path => None,
            (_, Some(theirs), None) => Some(theirs.clone()),
            (Some(ours), Some(theirs), Some(result)) => {
                self.with_their_changes(path, base.as_ref(), [ours, theirs, result])?
            }
            // The usual diff shows all of a file that is new to us.
            (None, _, Some(_)) | (_, None, None) => None,
        };
        let before = before.filter(|before| Some(before) != result.as_ref());
        Ok(before.map(|before| Entry::new(path, Some(before), result.clone())))
    }

    /// Where our side has the file that they changed, and in which version.
    fn our_version<'b>(&'b self, their_file: &'b Entry) -> (&'b str, &'b Version) {
        let base = &their_file.sides[0];
        let our_file = match base {
            Some(_) => self.ours_by_source.get(their_file.source()),
            None => self.ours_by_path.get(their_file.path.as_str()),
        };
        // Both sides may have moved it alike, with too many edits on ours to pass for a rename.
        let at_their_path = self.ours_by_path.get(their_file.path.as_str());
        match our_file.map(|file| (file, at_their_path)) {
            Some((file, Some(moved))) if file.sides[1].is_none() => (&moved.path, &moved.sides[1]),
            Some((file, _)) => (&file.path, &file.sides[1]),
            None => (their_file.source(), base),
        }
    }

    /// Whether the merge adds their new file elsewhere, as when our side has renamed its folder.
    fn is_moved(&self, path: &str, theirs: &Object) -> bool {
        let name = path.rsplit('/').next();
        self.changed.values().any(|file| {
            matches!(&file.sides, [None, Some(added)] if added == theirs || file.path.rsplit('/').next() == name)
                && !self.theirs.contains_key(file.path.as_str())
        })
    }

    fn deletion_note(&self, commit: &str) -> Result<Object, Error> {
        let note = format!("(One side of the merge, at {commit:.12}, has deleted this file.)\n");
        Ok((Mode::File, self.scratch.store(note.as_bytes())?))
    }

    /// Our version with those of their changes that the result lacks, or `None` if it lacks none.
    fn with_their_changes(
        &self,
        path: &str,
        base: Option<&Object>,
        [ours, theirs, result]: [&Object; 3],
    ) -> Result<Option<Object>, Error> {
        if ours == theirs || base == Some(theirs) {
            return Ok(None);
        }
        let mut versions = base.into_iter().chain([ours, theirs, result]);
        if !versions.all(|(mode, _)| mode.same_kind(Mode::File)) {
            let is_ahead = ours.0 == Mode::Submodule
                && self
                    .scratch
                    .git
                    .submodule_contains(path, &ours.1, &theirs.1);
            return Ok((result == ours && !is_ahead).then(|| theirs.clone()));
        }
        let drops_mode = base.is_none_or(|base| base.0 != theirs.0) && result.0 == ours.0;
        let mode = if drops_mode { theirs.0 } else { ours.0 };
        let base_id = base.map(|(_, id)| id.as_str());
        let is_taken = base_id == Some(&theirs.1) || [&ours.1, &result.1].contains(&&theirs.1);
        let id = if is_taken {
            ours.1.clone()
        } else {
            self.with_their_lines(base_id, [&ours.1, &theirs.1, &result.1])?
        };
        Ok(Some((mode, id)).filter(|kept| kept != ours))
    }

    /// The same for the content alone. It returns our id if the result lacks nothing.
    fn with_their_lines(
        &self,
        base: Option<&str>,
        [ours, theirs, result]: [&str; 3],
    ) -> Result<String, Error> {
        let git = &self.scratch.git;
        let base = base.map_or_else(|| self.scratch.store(b""), |id| Ok(id.to_owned()))?;
        if let Some([ours, base, theirs, result]) = git.read_each([ours, &base, theirs, result])?
            && let Some(merged) = git.merge_text([&ours, &base, &theirs], &["--theirs"])?
        {
            return self
                .scratch
                .store(&with_untaken_edits(&ours, &merged, &result));
        }
        // A binary or very large file is taken whole, from one side or the other.
        Ok(if result == ours { theirs } else { ours }.to_owned())
    }
}

/// `ours`, with each edit that leads to `merged` in a place where `result` leaves `ours` alone.
fn with_untaken_edits(ours: &[u8], merged: &[u8], result: &[u8]) -> Vec<u8> {
    let edits = |to: &[u8]| {
        let blob = |bytes: &[u8]| Some(Blob::new(Mode::File, bytes));
        let mut file = FileChange::new("", blob(ours), blob(to));
        file.binary = false;
        file.hunks(0)
    };
    if merged == result {
        return ours.to_vec();
    }
    let taken: Vec<Range<usize>> = edits(result).iter().map(old_lines).collect();
    let lines: Vec<&[u8]> = ours.split_inclusive(|byte| *byte == b'\n').collect();
    let mut kept: Vec<u8> = Vec::new();
    let mut copied = 0;
    for edit in edits(merged) {
        let place = old_lines(&edit);
        // An edit beside it counts too, as when a conflict is resolved by keeping both sides.
        let nearest = taken.get(taken.partition_point(|other| other.end < place.start));
        if nearest.is_some_and(|other| other.start <= place.end) {
            continue;
        }
        kept.extend(lines.get(copied..place.start).unwrap_or_default().concat());
        let added = edit
            .lines
            .iter()
            .filter(|line| line.kind == LineKind::Added);
        kept.extend(added.flat_map(|line| &line.text));
        copied = place.end;
    }
    kept.extend(lines.get(copied..).unwrap_or_default().concat());
    kept
}

/// The lines that a hunk replaces, counted from 0.
fn old_lines(hunk: &Hunk) -> Range<usize> {
    let count = hunk.lines.iter().filter(|line| line.old.is_some()).count();
    let start = (hunk.old_start as usize).saturating_sub(usize::from(count > 0));
    start..start + count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_edits_that_the_result_passes_over_are_made() {
        let text = |letters: &str| -> Vec<u8> {
            letters.bytes().flat_map(|letter| [letter, b'\n']).collect()
        };
        for (merged, result, kept) in [
            ("AbcdeF", "abcdef", "AbcdeF"),
            ("AbcdeF", "AbcdeF", "abcdef"),
            ("AbcdeF", "abcdeF", "Abcdef"),
            ("AbcdeF", "Xbcdef", "abcdeF"),
            ("AbcdeF", "aAbcdeF", "abcdef"),
            ("Xabcef", "abcdefY", "Xabcef"),
            ("", "abcdef", ""),
        ] {
            let found = with_untaken_edits(&text("abcdef"), &text(merged), &text(result));
            assert_eq!(found, text(kept), "{merged} {result}");
        }
    }
}
