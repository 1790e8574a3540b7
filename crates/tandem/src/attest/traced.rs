//! One file whose records may be from before a rebase, and the search for the contents that they name.

use std::collections::{HashMap, HashSet};

use super::contents::Contents;
use super::record::FileTransition;
use crate::Error;

/// The most merges that are tried for one file.
const MOST_MERGES: usize = 128;

/// Each content is named by its SHA-256.
pub(super) struct Traced {
    pub(super) path: String,
    /// Every name that it has had.
    pub(super) names: HashSet<String>,
    /// The ends of each step of the range that may be a rebased one. The whole range's is first.
    steps: Vec<[String; 2]>,
    /// For each old content that has been worked out, what the rebase made of it.
    successors: HashMap<String, String>,
    merges: usize,
}

impl Traced {
    pub(super) fn new(path: String, names: HashSet<String>, steps: Vec<[String; 2]>) -> Traced {
        Traced {
            path,
            names,
            steps,
            successors: HashMap::new(),
            merges: 0,
        }
    }

    pub(super) fn has_merges_left(&self) -> bool {
        self.merges < MOST_MERGES
    }

    /// Adds to `contents` what it can of the results of these transitions.
    pub(super) fn work_out(
        &mut self,
        files: &[&FileTransition],
        contents: &mut Contents<'_>,
    ) -> Result<(), Error> {
        let mut edits = Vec::new();
        for file in files {
            if let (Some(before), Some(after)) = (&file.before, &file.after) {
                edits.push([&before.sha256, &after.sha256]);
            }
        }
        // A result that is worked out may be the base of the next edit.
        while self.try_steps(&edits, true, contents)? || self.try_steps(&edits, false, contents)? {}
        Ok(())
    }

    /// Returns whether a result was found. A step is likely if it starts from what the rebase made
    /// of the edit's base, or for a base that has landed, from the start of the range.
    fn try_steps(
        &mut self,
        edits: &[[&String; 2]],
        only_likely: bool,
        contents: &mut Contents<'_>,
    ) -> Result<bool, Error> {
        let wanted = edits.iter().map(|[_, after]| *after).collect();
        for step in &self.steps {
            for [before, after] in edits {
                let start = self.successors.get(*before).unwrap_or(&self.steps[0][0]);
                let is_due = contents.has(before) && !contents.has(after);
                if !is_due || !self.has_merges_left() || (only_likely && *start != step[0]) {
                    continue;
                }
                if contents.is_untried(step, before) {
                    self.merges += 1;
                    if let Some(result) = contents.move_back(step, before, &wanted)? {
                        self.successors.insert(result, step[1].clone());
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }
}
