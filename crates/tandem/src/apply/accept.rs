//! Takes a reviewer's counter-patch or suggestions into the working tree as it is now.

use std::collections::{BTreeMap, BTreeSet};

use gdd_review_broker::diff::{Basis, Blob, Change, FileChange, Mode, Operation};
use gdd_review_broker::{Actor, Broker, Code, CounterPatch, History, PatchStatus, StoredDiff};

use super::overlay::Overlay;
use super::suggestions::{Suggestion, put_in};
use super::{Applied, cannot_apply, sides};
use crate::{Error, Project};

/// What [`Project::accept`] took.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accepted {
    /// The counter-patch, if it took that.
    pub counter_patch_id: Option<i64>,
    /// The findings whose suggestions it took.
    pub finding_ids: Vec<i64>,
    /// What that did to the working tree.
    pub applied: Applied,
}

impl Project {
    /// Merges a reviewer's edits into this checkout's files, all of them or none, and records that
    /// they were taken. Other edits to those files stay. Nothing is approved by it.
    ///
    /// It takes the suggestions of these findings. With none given, it takes this round's
    /// counter-patch, or else the suggestions of all open findings.
    pub fn accept(
        &self,
        broker: &Broker,
        id: &str,
        finding_ids: &[i64],
        by: &Actor,
    ) -> Result<Accepted, Error> {
        let _lock = self.lock_work_tree()?;
        let history = broker.history(id)?;
        let mut tree = Overlay::new(self)?;
        if let Some(patch) = counter_patch(&history).filter(|_| finding_ids.is_empty()) {
            let kept = self.merge_patch(&mut tree, broker, &history, patch)?;
            return Ok(Accepted {
                counter_patch_id: Some(patch.id),
                finding_ids: Vec::new(),
                applied: tree.write(|| record_patch(broker, id, patch, kept))?,
            });
        }
        let chosen = choose(&history, finding_ids, &broker.accepted_suggestions(id)?)?;
        let finding_ids: Vec<i64> = chosen.iter().map(|chosen| chosen.finding_id).collect();
        self.merge_suggestions(&mut tree, broker, &history, chosen)?;
        Ok(Accepted {
            counter_patch_id: None,
            applied: tree.write(|| Ok(broker.accept_suggestions(id, &finding_ids, by)?))?,
            finding_ids,
        })
    }

    /// Returns the proposal's files that stay as they are, because the patch does not name them.
    fn merge_patch(
        &self,
        tree: &mut Overlay,
        broker: &Broker,
        history: &History,
        patch: &CounterPatch,
    ) -> Result<Vec<FileChange>, Error> {
        let replacement = self.own_change(broker, &patch.diff)?;
        let replacement = sides(&replacement)?;
        let mut verdicts = history.verdicts.iter();
        let verdict = verdicts.find(|verdict| Some(verdict.id) == patch.verdict_id);
        let judged = verdict.and_then(|verdict| diff_of(history, verdict.proposal_id?));
        let judged = judged.filter(|diff| diff.basis != Basis::Unchecked);
        let proposal = judged.map(|diff| broker.change(diff)).transpose()?;
        let mut proposed = (proposal.iter().map(sides).next().transpose()?).unwrap_or_default();

        // Where the proposal was never applied, or has been undone, the patch starts from the base.
        let mut is_absent = true;
        for (path, edit) in &proposed {
            is_absent = is_absent && tree.lacks(path, *edit)?;
        }
        let mut kept = Vec::new();
        if is_absent {
            proposed.clear();
        } else if !undoes_files(broker, history, patch)? {
            for file in proposal.iter().flat_map(|change| &change.files) {
                if !own_paths(file).any(|path| replacement.contains_key(path)) {
                    for path in own_paths(file) {
                        proposed.remove(path);
                    }
                    kept.push(file.clone());
                }
            }
        }
        let paths: BTreeSet<&&str> = proposed.keys().chain(replacement.keys()).collect();
        for path in paths {
            let edit = match (proposed.get(path), replacement.get(path)) {
                (Some([_, from]), Some([_, to])) => [*from, *to],
                (Some([base, from]), None) => [*from, *base],
                (None, edit) => edit.copied().unwrap_or_default(),
            };
            tree.edit(path, edit)?;
        }
        Ok(kept)
    }

    fn merge_suggestions(
        &self,
        tree: &mut Overlay,
        broker: &Broker,
        history: &History,
        suggestions: Vec<Suggestion>,
    ) -> Result<(), Error> {
        let mut groups: BTreeMap<i64, BTreeMap<String, Vec<Suggestion>>> = BTreeMap::new();
        for suggestion in suggestions {
            let files = groups.entry(suggestion.proposal_id).or_default();
            files
                .entry(suggestion.path.clone())
                .or_default()
                .push(suggestion);
        }
        for (proposal_id, files) in groups {
            let diff = diff_of(history, proposal_id);
            let diff = diff.ok_or_else(|| cannot_apply("the review has no diff".to_owned()))?;
            let change = self.own_change(broker, diff)?;
            for (path, suggestions) in files {
                let conflict = |problem: String| Error::EditConflict {
                    path: path.clone(),
                    problem,
                };
                let file = change.files.iter().find(|file| file.path == path);
                let reviewed = (file.filter(|file| !file.binary))
                    .and_then(|file| file.after.as_ref())
                    .filter(|blob| blob.mode.same_kind(Mode::File))
                    .ok_or_else(|| conflict("the review does not hold it as text".to_owned()))?;
                let suggested = put_in(&reviewed.bytes, suggestions).map_err(conflict)?;
                let suggested = Blob::new(reviewed.mode, suggested);
                tree.edit(&path, [Some(reviewed), Some(&suggested)])?;
            }
        }
        Ok(())
    }

    fn own_change(&self, broker: &Broker, diff: &StoredDiff) -> Result<Change, Error> {
        match diff.checkout.as_deref() {
            Some(top) if !self.owns_checkout(Some(top)) => Err(cannot_apply(format!(
                "the diff is for another repository; run this in {top}, with --db"
            ))),
            _ => Ok(broker.change(diff)?),
        }
    }
}

/// The open findings whose suggestions can be taken, and have not been.
pub(crate) fn untaken_suggestions(broker: &Broker, history: &History) -> Result<Vec<i64>, Error> {
    let taken = broker.accepted_suggestions(&history.review.id)?;
    let offered = history.open_findings().filter_map(Suggestion::of);
    let ids = offered.map(|suggestion| suggestion.finding_id);
    Ok(ids.filter(|id| !taken.contains(id)).collect())
}

/// The patch that waits for an answer, or that was accepted where no file is written, as over MCP.
fn counter_patch(history: &History) -> Option<&CounterPatch> {
    let patch = history.counter_patches.last()?;
    let is_judged_again = (history.verdicts.last()).is_some_and(|verdict| {
        verdict.proposal_id == Some(history.review.proposal_id)
            && Some(verdict.id) != patch.verdict_id
    });
    match history.review.counter_patch_status? {
        PatchStatus::Pending => Some(patch),
        PatchStatus::Accepted if !is_judged_again => Some(patch),
        _ => None,
    }
}

/// The paths that a file's change writes to or removes.
fn own_paths(file: &FileChange) -> impl Iterator<Item = &str> {
    let source = (file.old_path.as_deref()).filter(|_| file.operation == Operation::Rename);
    source.into_iter().chain([file.path.as_str()])
}

/// Whether the patch's author undid those files of the proposal that its stored diff lacks.
fn undoes_files(broker: &Broker, history: &History, patch: &CounterPatch) -> Result<bool, Error> {
    let events = broker.events(Some(&history.review.id), 0, None)?;
    Ok(events.iter().any(|event| {
        event.metadata["verdict_id"].as_i64() == patch.verdict_id
            && event.metadata["patch_undoes_files"] == true
    }))
}

fn record_patch(
    broker: &Broker,
    id: &str,
    patch: &CounterPatch,
    kept: Vec<FileChange>,
) -> Result<(), Error> {
    if counter_patch(&broker.history(id)?) != Some(patch) {
        let message = "the counter-patch has just changed; read it again";
        return Err(gdd_review_broker::Error::new(Code::StaleRound, message).into());
    }
    if patch.status == PatchStatus::Pending {
        broker.accept_counter_patch_keeping(id, kept)?;
    }
    Ok(())
}

fn diff_of(history: &History, proposal_id: i64) -> Option<&StoredDiff> {
    let mut proposals = history.proposals.iter();
    let proposal = proposals.find(|proposal| proposal.id == proposal_id)?;
    proposal.diff.as_ref()
}

/// The suggestions of the findings that are named, or else those that are left to take.
fn choose<'a>(
    history: &'a History,
    named: &[i64],
    taken: &[i64],
) -> Result<Vec<Suggestion<'a>>, Error> {
    let mut offered: Vec<Suggestion> = history.open_findings().filter_map(Suggestion::of).collect();
    let is_missing = |id: &&i64| offered.iter().all(|offer| offer.finding_id != **id);
    if let Some(id) = named.iter().find(is_missing) {
        let problem = match history.open_findings().find(|finding| finding.id == *id) {
            None => "is not among the review's open findings",
            Some(finding) if finding.suggestion.is_none() => "has no suggestion",
            Some(_) => "names no line of a proposed file",
        };
        return Err(cannot_apply(format!("finding {id} {problem}")));
    }
    if !named.is_empty() {
        offered.retain(|offer| named.contains(&offer.finding_id));
    } else if offered
        .iter()
        .any(|offer| !taken.contains(&offer.finding_id))
    {
        offered.retain(|offer| !taken.contains(&offer.finding_id));
    }
    if offered.is_empty() {
        let problem = "the review has no counter-patch, and no open finding with a suggestion";
        return Err(cannot_apply(problem.to_owned()));
    }
    Ok(offered)
}
