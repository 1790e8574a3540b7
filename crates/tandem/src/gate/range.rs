//! A range of commits: first as one change, then, for the files that fail, commit by commit.

use std::collections::HashMap;

use gdd_review_broker::gate::Reason;

use super::drops::Drops;
use super::inspect::{Incoming, Inspection};
use super::{RangeCommit, Uncovered};
use crate::Error;
use crate::git::{Commit, Entry, Span, Version};

/// A longer range is judged only as one change.
pub(super) const MOST_COMMITS: usize = 1000;

/// One file's way through the range.
struct Trail {
    /// Where the first commit that changes it starts from.
    start: Version,
    /// The last version that is covered all the way from there.
    settled: Version,
    /// The commits since then that are not covered.
    gaps: Vec<Gap>,
}

struct Gap {
    commit: usize,
    before: Version,
    lack: Uncovered,
}

/// The reason to give when there are several: the one that asks most of the proposer.
fn urgency(reason: Reason) -> u8 {
    match reason {
        Reason::Pending => 0,
        Reason::Rejected => 2,
        _ => 1,
    }
}

/// Whether the reason is about a review of exactly the step that was checked.
fn is_exact(reason: Reason) -> bool {
    use Reason::{Pending, Rejected, ScriptApproval, Skipped};
    matches!(reason, Pending | Rejected | ScriptApproval | Skipped)
}

impl Inspection<'_> {
    pub(super) fn range(
        &mut self,
        files: Vec<Entry>,
        drops: &Drops,
        span: &Span,
    ) -> Result<(), Error> {
        let lacking = self.check(files)?;
        let unapproved = self.unapproved(drops)?;
        if lacking.is_empty() && unapproved.is_empty() {
            return Ok(());
        }
        let mut commits = self.git.commits(span, MOST_COMMITS + 1)?;
        if commits.len() > MOST_COMMITS {
            commits.clear();
        }
        let mut trails = lacking.iter().map(|it| (it.path.as_str(), None)).collect();
        for (number, commit) in commits.iter().enumerate() {
            self.follow(number, commit, drops, &mut trails)?;
        }

        let mut worst: Vec<Option<&Uncovered>> = vec![None; commits.len()];
        for (file, whole) in lacking
            .iter()
            .zip(std::mem::take(&mut self.decision.uncovered))
        {
            let trail = trails[file.path.as_str()].as_ref();
            let gaps = trail.map_or(&[][..], |trail| &trail.gaps);
            // In `A..B`, the commits need not start from A.
            let trail = trail.filter(|trail| trail.start == file.sides[0]);
            if trail.is_some_and(|trail| gaps.is_empty() && trail.settled == file.sides[1]) {
                continue;
            }
            for gap in gaps {
                let known = &mut worst[gap.commit];
                if known.is_none_or(|known| urgency(known.reason) < urgency(gap.lack.reason)) {
                    *known = Some(&gap.lack);
                }
            }
            let part = gaps
                .iter()
                .rev()
                .map(|gap| &gap.lack)
                .max_by_key(|it| urgency(it.reason));
            let part =
                part.filter(|it| trail.is_some() && is_exact(it.reason) && !is_exact(whole.reason));
            let Uncovered {
                reason, review_id, ..
            } = part.unwrap_or(&whole).clone();
            self.decision.uncovered.push(Uncovered {
                reason,
                review_id,
                ..whole
            });
        }
        for (dropped, uncovered) in &unapproved {
            let is_its_commit = |commit: &Commit| Some(&commit.id) == dropped.commit.as_ref();
            if let Some(number) = commits.iter().position(is_its_commit)
                && worst[number]
                    .is_none_or(|known| urgency(known.reason) < urgency(uncovered.reason))
            {
                worst[number] = Some(uncovered);
            }
            self.decision.uncovered.push(uncovered.clone());
        }
        if !self.decision.uncovered.is_empty() {
            self.list(commits, &worst);
        }
        Ok(())
    }

    /// Takes each trail through one commit.
    fn follow(
        &mut self,
        number: usize,
        commit: &Commit,
        drops: &Drops,
        trails: &mut HashMap<&str, Option<Trail>>,
    ) -> Result<(), Error> {
        let parent = self.git.first_parent(&commit.id)?;
        let mut files = self.git.tree_against(&parent, &commit.id)?;
        files.retain(|file| trails.contains_key(file.path.as_str()));
        self.prepare(files.iter().flat_map(|file| &file.sides))?;
        let merged = commit.parents.get(1..).unwrap_or_default();
        let incoming = Incoming::of(
            self.git,
            &self.git.merge(&parent, merged)?,
            Some(&commit.id),
        )?;

        for file in files {
            let [before, after] = &file.sides;
            let Some(trail) = trails.get_mut(file.path.as_str()) else {
                continue;
            };
            let trail = trail.get_or_insert_with(|| Trail {
                start: before.clone(),
                settled: before.clone(),
                gaps: Vec::new(),
            });
            let since_settled = self.lack(&file.path, [&trail.settled, after])?;
            match (
                since_settled,
                trail.gaps.iter().position(|gap| gap.before == *after),
            ) {
                (None, _) => trail.gaps.clear(),
                // It undoes those commits.
                (Some(_), Some(first)) => trail.gaps.truncate(first),
                (Some(stretch), None) => {
                    // Where a merge drops something, the step that shows it is judged instead.
                    if !drops.has(Some(&commit.id), &file.path)
                        && let Some(lack) = self.lack(&file.path, [before, after])?
                        && !self.is_merged(&file, &incoming)?
                    {
                        let (commit, before) = (number, before.clone());
                        trail.gaps.push(Gap {
                            commit,
                            before,
                            lack,
                        });
                    }
                    // One review may hold several commits.
                    let unexplained = trail
                        .gaps
                        .iter_mut()
                        .filter(|gap| !is_exact(gap.lack.reason));
                    for gap in unexplained.filter(|_| is_exact(stretch.reason)) {
                        gap.lack = stretch.clone();
                    }
                }
            }
            if trail.gaps.is_empty() {
                trail.settled.clone_from(after);
            }
        }
        Ok(())
    }

    fn list(&mut self, commits: Vec<Commit>, lacks: &[Option<&Uncovered>]) {
        let decision = &mut self.decision;
        let commits = commits
            .into_iter()
            .zip(lacks)
            .map(|(commit, lack)| RangeCommit {
                commit: commit.id,
                subject: commit.subject,
                reason: lack.map(|it| it.reason),
                review_id: lack.and_then(|it| it.review_id.clone()),
            });
        decision.commits = commits.collect();
        let redo = (decision.commits.iter()).skip_while(|it| it.reason != Some(Reason::Rejected));
        decision.redo = redo.map(|it| it.commit.clone()).collect();
    }
}
