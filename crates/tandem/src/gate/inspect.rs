//! Puts git's objects to the broker's gate, and follows a file through a merge.

use std::collections::HashMap;

use gdd_git::{Entry, Git, Merge, Object, Version};
use gdd_review_broker::Pin;
use gdd_review_broker::diff::Mode;
use gdd_review_broker::gate::{Coverage, Gate, Reason, Step};

use super::checkout::GitCheckout;
use super::{Decision, Uncovered};
use crate::Error;
use crate::project::is_own_state;

/// One decision in the making.
pub(super) struct Inspection<'a> {
    pub(super) git: &'a Git,
    pub(super) decision: Decision,
    gate: Gate<'a>,
    checkout: &'a GitCheckout<'a>,
    pins: HashMap<Object, Pin>,
}

/// The changes that a merge or a cherry-pick brings in.
pub(super) struct Incoming {
    files: HashMap<String, [Version; 2]>,
    /// They have landed elsewhere already, so they are not this user's to review.
    is_published: bool,
}

impl Incoming {
    /// What each side of a merge has changed. `commit` is the merge's own, once it is made.
    pub(super) fn of(
        git: &Git,
        merge: &Merge,
        commit: Option<&str>,
    ) -> Result<Vec<Incoming>, Error> {
        let mut incoming = Vec::new();
        for side in &merge.sides {
            if let Some(base) = side.bases.first() {
                let files = git.tree_against(base, &side.theirs)?.into_iter();
                incoming.push(Incoming {
                    files: files.map(|file| (file.path, file.sides)).collect(),
                    is_published: git.is_published(&side.theirs, commit)?,
                });
            }
        }
        Ok(incoming)
    }
}

impl<'a> Inspection<'a> {
    pub(super) fn new(
        git: &'a Git,
        gate: Gate<'a>,
        checkout: &'a GitCheckout<'a>,
    ) -> Inspection<'a> {
        Inspection {
            git,
            decision: Decision::default(),
            gate,
            checkout,
            pins: HashMap::new(),
        }
    }

    /// Pins these versions in one go, from the object store that `git` reads.
    pub(super) fn load_pins<'v>(
        &mut self,
        git: &Git,
        versions: impl Iterator<Item = &'v Version>,
    ) -> Result<(), Error> {
        let unknown = versions
            .flatten()
            .filter(|object| !self.pins.contains_key(*object));
        self.pins.extend(git.pins(unknown)?);
        Ok(())
    }

    fn step(&mut self, path: &str, sides: [&Version; 2]) -> Result<Step, Error> {
        self.load_pins(self.git, sides.into_iter())?;
        let [before, after] =
            sides.map(|side| side.as_ref().map(|object| self.pins[object].clone()));
        Ok(Step::new(path, before, after))
    }

    /// What is lacking for a file to go from one version to the other.
    pub(super) fn check_step(
        &mut self,
        path: &str,
        sides: [&Version; 2],
    ) -> Result<Option<Uncovered>, Error> {
        let step = self.step(path, sides)?;
        Ok(match self.gate.check(&step)? {
            Coverage::Covered {
                reviews,
                overridden,
                ..
            } => {
                self.decision.review_ids.extend(reviews);
                self.decision
                    .overridden
                    .extend(overridden.then(|| path.to_owned()));
                None
            }
            lacking => {
                let (reason, review_id) = match lacking {
                    Coverage::Uncovered {
                        reason, review_id, ..
                    } => (reason, review_id),
                    _ => (Reason::Unreviewed, None),
                };
                let reason = if is_own_state(path) {
                    Reason::OwnState
                } else {
                    reason
                };
                let (path, unstaged) = (path.to_owned(), false);
                Some(Uncovered {
                    path,
                    reason,
                    review_id,
                    merge: None,
                    unstaged,
                    step,
                })
            }
        })
    }

    /// Notes the files that are not covered as they are, and returns them in the same order.
    pub(super) fn check(&mut self, files: Vec<Entry>) -> Result<Vec<Entry>, Error> {
        self.load_pins(self.git, files.iter().flat_map(|file| &file.sides))?;
        let mut steps = Vec::new();
        for file in &files {
            let step = self.step(&file.path, file.sides.each_ref())?;
            if let Some(before) = &step.before {
                self.checkout.note_landed(&file.path, before.clone());
            }
            steps.push(step);
        }
        self.gate.consider(&steps)?;
        let mut lacking = Vec::new();
        for file in files {
            if let Some(uncovered) = self.check_step(&file.path, file.sides.each_ref())? {
                self.decision.uncovered.push(uncovered);
                lacking.push(file);
            }
        }
        Ok(lacking)
    }

    /// Whether the file holds just what git makes of an incoming change that may land.
    pub(super) fn is_merged(&mut self, file: &Entry, incoming: &[Incoming]) -> Result<bool, Error> {
        let [ours, result] = &file.sides;
        for side in incoming {
            let Some([base, theirs]) = side.files.get(&file.path) else {
                continue;
            };
            let is_clean = match (ours, base, theirs, result) {
                _ if ours == base => result == theirs,
                (Some(ours), Some(base), Some(theirs), Some(result)) => {
                    let all = [ours, base, theirs, result];
                    let mode = if ours.0 == base.0 { theirs.0 } else { ours.0 };
                    all.iter().all(|it| it.0.same_kind(Mode::File))
                        && result.0 == mode
                        && self.git.merges_to(all.map(|it| it.1.as_str()))?
                }
                _ => false,
            };
            if is_clean
                && (side.is_published || self.check_step(&file.path, [base, theirs])?.is_none())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn finish(mut self) -> Decision {
        for list in [&mut self.decision.review_ids, &mut self.decision.overridden] {
            list.sort();
            list.dedup();
        }
        self.decision.open = self.decision.uncovered.is_empty();
        self.decision
    }
}
