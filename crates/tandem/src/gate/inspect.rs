//! Puts git's objects to the broker's gate.

use std::collections::HashMap;

use gdd_git::{Entry, Git, Object, Version};
use gdd_review_broker::Pin;
use gdd_review_broker::diff::Mode;
use gdd_review_broker::gate::{Coverage, Gate, Reason, Ruling, Step};

use super::checkout::GitCheckout;
use super::{Decision, Uncovered};
use crate::Error;
use crate::project::is_own_state;

/// One decision in the making.
pub(super) struct Inspection<'a, 'c> {
    pub(super) git: &'a Git,
    pub(super) decision: Decision,
    pub(super) gate: Gate<'a>,
    /// The steps that land together with the one that is checked.
    pub(super) change: Vec<Step>,
    /// The approvals behind the steps that were found to be covered.
    pub(super) approvals: Vec<Ruling>,
    checkout: &'a GitCheckout<'c>,
    pins: HashMap<Object, Pin>,
}

impl<'a, 'c> Inspection<'a, 'c> {
    pub(super) fn new(git: &'a Git, gate: Gate<'a>, checkout: &'a GitCheckout<'c>) -> Self {
        Inspection {
            git,
            decision: Decision::default(),
            gate,
            change: Vec::new(),
            approvals: Vec::new(),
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

    /// A step between two versions that have been [pinned](Self::load_pins).
    pub(super) fn pinned_step(&self, path: &str, sides: [&Version; 2]) -> Step {
        let [before, after] =
            sides.map(|side| side.as_ref().map(|object| self.pins[object].clone()));
        Step::new(path, before, after)
    }

    /// A step between two of the repository's own versions, whose bytes the gate may then ask for.
    pub(super) fn step(&mut self, path: &str, sides: [&Version; 2]) -> Result<Step, Error> {
        self.load_pins(self.git, sides.into_iter())?;
        for object @ (mode, id) in sides.into_iter().flatten() {
            if mode.same_kind(Mode::File) {
                let mut contents = self.checkout.contents.borrow_mut();
                contents.add_blob(&self.pins[object], id);
            }
        }
        Ok(self.pinned_step(path, sides))
    }

    pub(super) fn steps(&mut self, files: &[Entry]) -> Result<Vec<Step>, Error> {
        self.load_pins(self.git, files.iter().flat_map(|file| &file.sides))?;
        let step = |file: &Entry| self.step(&file.path, file.sides.each_ref());
        files.iter().map(step).collect()
    }

    /// What is lacking for a file to go from one version to the other.
    pub(super) fn check_step(
        &mut self,
        path: &str,
        sides: [&Version; 2],
    ) -> Result<Option<Uncovered>, Error> {
        let step = self.step(path, sides)?;
        self.follow_step(step)
    }

    pub(super) fn follow_step(&mut self, step: Step) -> Result<Option<Uncovered>, Error> {
        let coverage = self.gate.follow(&step, &self.change)?;
        Ok(self.note(step, coverage))
    }

    /// What is lacking for a step that no approval of other versions may stand in for.
    pub(super) fn check_exactly(&mut self, step: Step) -> Result<Option<Uncovered>, Error> {
        let coverage = self.gate.check(&step)?;
        Ok(self.note(step, coverage))
    }

    /// Notes what covers a step, or returns what it lacks.
    pub(super) fn note(&mut self, step: Step, coverage: Coverage) -> Option<Uncovered> {
        let mut lacking = Uncovered {
            path: step.path.clone(),
            reason: Reason::Unreviewed,
            review_id: None,
            merge: None,
            unstaged: false,
            step,
            is_resolution: false,
            conflicted: None,
        };
        match coverage {
            Coverage::Covered {
                reviews,
                overridden,
                approvals,
                ..
            } => {
                self.approvals.extend(approvals);
                self.decision.review_ids.extend(reviews);
                (self.decision.overridden).extend(overridden.then_some(lacking.path));
                return None;
            }
            _ if is_own_state(&lacking.path) => lacking.reason = Reason::OwnState,
            Coverage::Uncovered {
                reason,
                review_id,
                is_resolution,
                conflicted,
                ..
            } => {
                lacking = Uncovered {
                    reason,
                    review_id,
                    is_resolution,
                    conflicted,
                    ..lacking
                };
            }
            _ => {}
        }
        Some(lacking)
    }

    /// Tells the gate all the steps of the change, before any is checked.
    pub(super) fn consider(&mut self, steps: Vec<Step>) -> Result<(), Error> {
        for step in &steps {
            if let Some(before) = &step.before {
                self.checkout.note_landed(&step.path, before.clone());
            }
        }
        self.gate.consider(&steps)?;
        self.change = steps;
        Ok(())
    }

    /// Notes the files that are not covered as they are, and returns them in the same order.
    pub(super) fn check(&mut self, files: Vec<Entry>) -> Result<Vec<Entry>, Error> {
        let steps = self.steps(&files)?;
        self.consider(steps)?;
        let mut lacking = Vec::new();
        for file in files {
            if let Some(uncovered) = self.check_step(&file.path, file.sides.each_ref())? {
                self.decision.uncovered.push(uncovered);
                lacking.push(file);
            }
        }
        Ok(lacking)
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
