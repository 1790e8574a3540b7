//! Which rejections still stand against a change, in whichever review they were given.
//!
//! A rejection stands against any change that brings back one of its files, with other files added
//! or left out, until one of its files has changed. A later approval of a file's bytes lifts it for
//! that file. Only a person's approval lifts a person's rejection. The same lines on another
//! base count as the same bytes.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::Connection;

use super::rebased::{Rebased, Unstored};
use crate::Decision;
use crate::rules::{Judges, Rules};
use crate::store::past_verdicts::{self, PastVerdict};
use crate::store::{Result, file_transitions};
use crate::transitions::{Transitions, Version};

/// A rejection that stands.
#[derive(Debug, Clone)]
pub(crate) struct Objection {
    pub(crate) review_id: String,
    /// The files of the change that are as the rejection found them.
    pub(crate) paths: Vec<String>,
    /// It was given on another base.
    pub(crate) is_carried: bool,
}

/// The rejections of one version of a file since it was last approved, oldest first.
pub(crate) fn rejections_of(
    db: &Connection,
    path: &str,
    version: &Version,
    judges: Judges,
    rules: Rules,
) -> Result<Vec<PastVerdict>> {
    let mut rulings = past_verdicts::on_version(db, path, version)?;
    rulings.retain(|ruling| judges.include(ruling.origin, rules));
    let approval = (rulings.iter()).rposition(|ruling| ruling.decision == Decision::Approved);
    Ok(rulings.split_off(approval.map_or(0, |index| index + 1)))
}

/// The rejections that stand against a change, latest first.
///
/// `in_base` gives the version of a file that the change leaves alone, if that is known.
pub(crate) fn standing(
    db: &Connection,
    change: &Transitions,
    judges: Judges,
    rules: Rules,
    in_base: &dyn Fn(&str) -> Result<Option<Version>>,
) -> Result<Vec<Objection>> {
    standing_with(db, change, &Unstored::new(), judges, rules, in_base)
}

/// The same for a change whose contents may not be stored yet.
pub(super) fn standing_with(
    db: &Connection,
    change: &Transitions,
    unstored: &Unstored<'_>,
    judges: Judges,
    rules: Rules,
    in_base: &dyn Fn(&str) -> Result<Option<Version>>,
) -> Result<Vec<Objection>> {
    let mut by_verdict = BTreeMap::<i64, (PastVerdict, Vec<String>)>::new();
    let (mut rebased, mut carried) = (Rebased::new(db, change, unstored), BTreeSet::new());
    for (path, transition) in change.iter() {
        let mut rulings = rebased.rejections(path, transition, judges, rules)?;
        carried.extend(rulings.iter().map(|ruling| ruling.verdict_id));
        rulings.extend(rejections_of(db, path, &transition.after, judges, rules)?);
        for ruling in rulings {
            let entry = by_verdict.entry(ruling.verdict_id);
            entry.or_insert((ruling, Vec::new())).1.push(path.clone());
        }
    }
    let mut objections = Vec::new();
    for (ruling, paths) in by_verdict.into_values().rev() {
        if !has_changed(
            &file_transitions::transitions(db, ruling.diff_id)?,
            change,
            &mut rebased,
            in_base,
        )? {
            objections.push(Objection {
                review_id: ruling.review_id,
                paths,
                is_carried: carried.contains(&ruling.verdict_id),
            });
        }
    }
    Ok(objections)
}

/// For [`standing`], where the rest of the tree is not known.
pub(crate) fn unknown_base(_path: &str) -> Result<Option<Version>> {
    Ok(None)
}

/// Whether the change leaves a file of the rejected one in a third version: neither as it was
/// proposed, nor as it was before, which is only leaving it out.
fn has_changed(
    rejected: &Transitions,
    change: &Transitions,
    rebased: &mut Rebased<'_>,
    in_base: &dyn Fn(&str) -> Result<Option<Version>>,
) -> Result<bool> {
    for (path, then) in rejected.iter() {
        let now = match change.get(path) {
            Some(transition) => Some(transition.after.clone()),
            None => in_base(path)?,
        };
        if now.is_some_and(|now| !now.matches(&then.after) && !now.matches(&then.before))
            && !rebased.repeats(rejected, path)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
