//! Recognises a rejected change on another base, by the lines that it adds and removes.
//!
//! That can only send a change to a person or back to its review, so it needs no merge as proof.

use std::collections::HashMap;

use rusqlite::Connection;

use super::objections::rejections_of;
use crate::Decision;
use crate::diff::{Blob, Mode};
use crate::difference::Difference;
use crate::gate::{SEARCHED, difference};
use crate::rules::{Judges, Rules};
use crate::store::past_verdicts::{self, PastVerdict};
use crate::store::{Result, diffs, file_transitions};
use crate::transitions::{State, Transition, Transitions, Version};

/// The contents of a change that is not stored yet, by version.
pub(super) type Unstored<'a> = HashMap<State, &'a Blob>;

/// Compares one change with earlier ones.
pub(super) struct Rebased<'a> {
    db: &'a Connection,
    change: &'a Transitions,
    unstored: &'a Unstored<'a>,
    /// By the two versions. `None` if one of them is not a stored file.
    differences: HashMap<[State; 2], Option<Difference>>,
}

impl<'a> Rebased<'a> {
    pub(super) fn new(
        db: &'a Connection,
        change: &'a Transitions,
        unstored: &'a Unstored<'a>,
    ) -> Self {
        Rebased {
            db,
            change,
            unstored,
            differences: HashMap::new(),
        }
    }

    /// The rejections of this file's lines on other bases, since those lines were last approved.
    pub(super) fn rejections(
        &mut self,
        path: &str,
        own: &Transition,
        judges: Judges,
        rules: Rules,
    ) -> Result<Vec<PastVerdict>> {
        let mut found = Vec::new();
        for [_, after] in file_transitions::lately_rejected(self.db, path, SEARCHED)? {
            let version = Version::exact(after);
            if version.matches(&own.after) {
                continue;
            }
            for rejection in rejections_of(self.db, path, &version, judges, rules)? {
                if self.repeats_verdict(&rejection, path)? {
                    found.push(rejection);
                }
            }
        }
        let Some(first) = found.iter().map(|no| no.verdict_id).min() else {
            return Ok(found);
        };
        for later in past_verdicts::on_file(self.db, path, first)? {
            if later.decision == Decision::Approved
                && judges.include(later.origin, rules)
                && self.repeats_verdict(&later, path)?
            {
                found.retain(|no| no.verdict_id > later.verdict_id);
            }
        }
        Ok(found)
    }

    fn repeats_verdict(&mut self, verdict: &PastVerdict, path: &str) -> Result<bool> {
        self.repeats(
            &file_transitions::transitions(self.db, verdict.diff_id)?,
            path,
        )
    }

    /// Whether the change makes the same of a file as the `earlier` one: the same bytes, or the same
    /// lines on another base.
    pub(super) fn repeats(&mut self, earlier: &Transitions, path: &str) -> Result<bool> {
        let change = self.change;
        let (Some(then), Some(now)) = (earlier.get(path), change.get(path)) else {
            return Ok(false);
        };
        if now.after.matches(&then.after) {
            return Ok(true);
        }
        // A new file may be the rename of one that both changes delete.
        let mut starts = vec![(then, now)];
        if now.before.state.is_empty() && then.before.state.is_empty() {
            let both = (earlier.iter()).filter_map(|(path, then)| Some((then, change.get(path)?)));
            starts = both.collect();
            starts.retain(|(then, now)| then.after.state.is_empty() && now.after.state.is_empty());
        }
        for (old_start, new_start) in starts {
            if !old_start.before.matches(&new_start.before)
                && let Some(own) = self.difference([&new_start.before, &now.after])?
                && self.difference([&old_start.before, &then.after])? == Some(own)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn difference(&mut self, versions: [&Version; 2]) -> Result<Option<Difference>> {
        let ends = versions.map(|version| version.state.clone());
        if !self.differences.contains_key(&ends) {
            let texts = self.text(&ends[0])?.zip(self.text(&ends[1])?);
            let found = texts.map(|(before, after)| difference(&before, &after));
            self.differences.insert(ends.clone(), found);
        }
        Ok(self.differences[&ends].clone())
    }

    fn text(&self, state: &str) -> Result<Option<Blob>> {
        let read = |(mode, sha256)| diffs::blob(self.db, mode, sha256);
        let content = match self.unstored.get(state) {
            Some(&blob) => Some(blob.clone()),
            None => state.split_once(' ').map(read).transpose()?,
        };
        Ok(content.filter(|blob| blob.mode.same_kind(Mode::File) && !blob.is_hash_only()))
    }
}
