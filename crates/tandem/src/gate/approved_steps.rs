//! What the local reviews say about a range, for [`attest`](crate::attest) to sign.
//!
//! The steps are those of git's own versions, whichever approvals and merges cover them. So a
//! record names contents that a clone has, and not those that were reviewed before a rebase.

use std::collections::{BTreeSet, HashMap, HashSet};

use gdd_git::{Commit, Entry, Git, Version};
use gdd_review_broker::gate::{Rejection, Ruling, Step};
use gdd_review_broker::{Broker, Exclusions};

use super::attested::Landing;
use super::checkout::GitCheckout;
use super::drops::Drops;
use super::incoming::Incoming;
use super::inspect::Inspection;
use super::{Decision, Gate};
use crate::attest::{FileTransition, RangeFiles};
use crate::{Error, Project};

/// How many earlier versions of a file are tried as the start of a review of several commits.
const MOST_STARTS: usize = 32;

/// The local reviews, as a signer reads them.
pub(crate) struct Approvals<'a> {
    gate: &'a Gate,
    pub(crate) project: &'a Project,
    pub(crate) git: Git,
    broker: Broker,
    pub(crate) warnings: Vec<String>,
}

/// What they say about one range.
pub(crate) struct InRange {
    pub(crate) covered: Vec<(FileTransition, Vec<Ruling>)>,
    /// Every step of the range, covered or not.
    pub(crate) steps: Vec<Step>,
    pub(crate) decision: Decision,
}

impl<'a> Approvals<'a> {
    pub(crate) fn of(gate: &'a Gate) -> Result<Approvals<'a>, Error> {
        let git = gate.git()?;
        let (broker, warnings) = gate.broker_to_read(&git)?;
        Ok(Approvals {
            gate,
            project: &gate.project,
            git,
            broker,
            warnings,
        })
    }

    /// Whether there is no database, and so nothing to sign or to revoke.
    pub(crate) fn is_empty(&self) -> bool {
        self.broker.path().is_none()
    }

    fn ask<T>(
        &self,
        question: impl FnOnce(gdd_review_broker::gate::Gate<'_>) -> Result<T, gdd_review_broker::Error>,
    ) -> Result<T, Error> {
        let checkout = GitCheckout::new(self.project, &self.git, ["HEAD"; 2]);
        Ok(question(self.broker.gate(&checkout))?)
    }

    pub(crate) fn rejections(&self) -> Result<Vec<Rejection>, Error> {
        self.ask(|gate| gate.rejections())
    }

    pub(crate) fn doubted_reviews(&self) -> Result<BTreeSet<String>, Error> {
        self.ask(|gate| gate.doubted_reviews())
    }

    pub(crate) fn has_lapsed(&self, review: &str, verdict: i64, path: &str) -> Result<bool, Error> {
        self.ask(|gate| gate.has_lapsed(review, verdict, path))
    }

    pub(crate) fn in_range(&self, range: &str) -> Result<InRange, Error> {
        let landing = self.gate.landing(self.git.clone(), range)?;
        let open = || Ok((self.broker.clone(), Vec::new()));
        let mut found = InRange {
            covered: Vec::new(),
            steps: Vec::new(),
            decision: self.gate.inspect_with(&landing.change, open)?,
        };
        let files = RangeFiles::of(&landing.change.git, &landing.span)?;
        let reserved = landing.change.settings.person_required.clone();
        self.collect(&landing, &files, reserved, &mut found)?;
        // A model's approval is recorded too, so that the attested gate can say what it lacks.
        if found.decision.needs_person {
            self.collect(&landing, &files, None, &mut found)?;
        }
        Ok(found)
    }

    fn collect(
        &self,
        Landing { change, span, .. }: &Landing,
        files: &RangeFiles,
        person_required: Option<Exclusions>,
        found: &mut InRange,
    ) -> Result<(), Error> {
        let git = &change.git;
        let checkout = GitCheckout::new(self.project, git, [&span.old, &span.new]);
        let gate = (self.broker.gate(&checkout))
            .with_exclusions(change.settings.exclusions.clone())
            .with_person_required(person_required);
        let mut inspection = Inspection::new(git, gate, &checkout);
        inspection.load_pins(git, files.all().flat_map(|file| &file.sides))?;
        let mut collector = Collector { inspection, found };

        let whole = collector.inspection.steps(&files.whole)?;
        collector.inspection.consider(whole)?;
        collector.change(&files.whole, &[], [&span.old, &span.new])?;
        collector.commits(&files.commits)?;
        collector.drops(&Drops::in_range(change, span)?)
    }
}

/// The version that one commit changes a file from.
struct Start<'a> {
    version: &'a Version,
    /// No step that has been collected leads through that commit.
    is_gap: bool,
}

struct Collector<'a, 'c, 'f> {
    inspection: Inspection<'a, 'c>,
    found: &'f mut InRange,
}

impl Collector<'_, '_, '_> {
    /// The approvals by which `check` finds a step covered. What has landed elsewhere needs none,
    /// and is left for the attested gate to find.
    fn approvals(
        &mut self,
        check: impl FnOnce(&mut Inspection<'_, '_>) -> Result<bool, Error>,
    ) -> Result<Option<Vec<Ruling>>, Error> {
        self.inspection.approvals.clear();
        let is_covered = check(&mut self.inspection)?;
        let approvals = std::mem::take(&mut self.inspection.approvals);
        Ok(Some(approvals).filter(|approvals| is_covered && !approvals.is_empty()))
    }

    /// Collects the covered files of one change, and returns their paths.
    fn change(
        &mut self,
        files: &[Entry],
        incoming: &[Incoming],
        [old, new]: [&str; 2],
    ) -> Result<HashSet<String>, Error> {
        let steps = self.inspection.steps(files)?;
        self.inspection.change.clone_from(&steps);
        self.found.steps.extend_from_slice(&steps);
        let mut covered = HashMap::new();
        for step in &steps {
            let approvals =
                self.approvals(|inspection| match inspection.follow_step(step.clone())? {
                    Some(mut lacking) => inspection.is_merged(&mut lacking, incoming),
                    None => Ok(true),
                })?;
            covered.extend(approvals.map(|approvals| (step.path.clone(), (step, approvals))));
        }
        let paths = covered.keys().cloned().collect();
        let may_rename = steps.iter().any(|step| step.before.is_none())
            && steps.iter().any(|step| step.after.is_none());
        if may_rename {
            for (from, to) in self.inspection.git.renames(old, new)? {
                // Its reviewer has read only what a rename changes, so its ends stay together.
                if covered.contains_key(&from)
                    && let Some((created, mut approvals)) = covered.remove(&to)
                    && let Some((deleted, more)) = covered.remove(&from)
                {
                    approvals.extend(more);
                    let file = FileTransition::renamed(deleted, created);
                    self.found.covered.push((file, approvals));
                }
            }
        }
        let files = covered.into_values();
        let files = files.map(|(step, approvals)| (FileTransition::of(step), approvals));
        self.found.covered.extend(files);
        Ok(paths)
    }

    fn commits(&mut self, commits: &[(Commit, Vec<Entry>)]) -> Result<(), Error> {
        let git = self.inspection.git;
        let listed: Vec<Commit> = commits.iter().map(|(commit, _)| commit.clone()).collect();
        let picks = git.picks(&listed)?;
        let mut pasts: HashMap<&str, Vec<Start<'_>>> = HashMap::new();
        for (commit, files) in commits {
            let incoming = match (picks.get(&commit.id), commit.parents.as_slice()) {
                (Some(pick), _) => Incoming::of(git, pick, Some(&commit.id))?,
                (None, [] | [_]) => Vec::new(),
                (None, parents) => Incoming::of_commit(git, &commit.id, parents)?,
            };
            // A root commit deletes nothing, so no rename is looked for.
            let parent = commit.parents.first().unwrap_or(&commit.id);
            let covered = self.change(files, &incoming, [parent, &commit.id])?;
            for file in files {
                let starts = pasts.entry(&file.path).or_default();
                starts.push(Start {
                    version: &file.sides[0],
                    is_gap: !covered.contains(&file.path),
                });
                self.span_gaps(file, starts)?;
            }
        }
        Ok(())
    }

    /// Collects the steps to a file's new version that pass over a commit which nothing covers by
    /// itself, as a review of several commits does.
    fn span_gaps(&mut self, file: &Entry, starts: &mut [Start<'_>]) -> Result<(), Error> {
        let Some(last_gap) = starts.iter().rposition(|start| start.is_gap) else {
            return Ok(());
        };
        let earlier = 0..(last_gap + 1).min(starts.len() - 1);
        for first in earlier.rev().take(MOST_STARTS) {
            let sides = [starts[first].version, &file.sides[1]];
            let step = self.inspection.step(&file.path, sides)?;
            let follow = |inspection: &mut Inspection<'_, '_>| {
                Ok(inspection.follow_step(step.clone())?.is_none())
            };
            if let Some(approvals) = self.approvals(follow)? {
                (self.found.covered).push((FileTransition::of(&step), approvals));
                for start in &mut starts[first..] {
                    start.is_gap = false;
                }
            }
        }
        Ok(())
    }

    fn drops(&mut self, drops: &Drops) -> Result<(), Error> {
        self.inspection.pin_drops(drops)?;
        for dropped in &drops.files {
            let approvals =
                self.approvals(|inspection| Ok(inspection.check_drop(dropped)?.is_none()))?;
            let step =
                (self.inspection).pinned_step(&dropped.file.path, dropped.file.sides.each_ref());
            let covered = approvals.map(|approvals| (FileTransition::of(&step), approvals));
            self.found.covered.extend(covered);
        }
        Ok(())
    }
}
