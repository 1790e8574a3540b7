//! A range of commits: first as one change, then, for the files that fail, commit by commit.

use std::collections::HashMap;

use gdd_git::{Commit, Entry, Merge, Span, Version};
use gdd_review_broker::gate::Reason;

use super::drops::{Drops, MOST_COMMITS};
use super::incoming::Incoming;
use super::inspect::Inspection;
use super::{RangeCommit, Uncovered};
use crate::Error;

/// One file's way through the range.
struct FileHistory {
    /// Where the first commit that changes it starts from.
    start: Version,
    /// The last version that is covered all the way from there.
    settled: Version,
    /// The commits since then that are not covered.
    gaps: Vec<Gap>,
    /// The commit that made `settled`, and the last one that undid a gap.
    settled_at: Option<usize>,
    undone_at: Option<usize>,
}

struct Gap {
    commit: usize,
    before: Version,
    uncovered: Uncovered,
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
    use Reason::{NeedsPerson, Pending, Rejected, ScriptApproval, Skipped};
    matches!(
        reason,
        NeedsPerson | Pending | Rejected | ScriptApproval | Skipped
    )
}

/// The fewest commits whose review as one change would close every gap, if they are not all.
fn holding_gaps(commits: &[Commit], histories: &[Option<&FileHistory>]) -> Option<String> {
    let (mut first, mut last, mut settled_at) = (usize::MAX, 0, None);
    for history in histories {
        let history = (*history)?;
        first = first.min(history.gaps.first()?.commit);
        last = last.max(
            history
                .gaps
                .last()?
                .commit
                .max(history.undone_at.unwrap_or(0)),
        );
        settled_at = settled_at.max(history.settled_at);
    }
    // A review must start each file from its settled version.
    if settled_at >= Some(first) || (first == 0 && last + 1 == commits.len()) {
        return None;
    }
    let (start, end) = (commits.get(first)?.parents.first()?, &commits.get(last)?.id);
    Some(match first == last {
        true => format!("{end:.12}"),
        false => format!("{start:.12}..{end:.12}"),
    })
}

impl Inspection<'_, '_> {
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
        let mut histories = lacking.iter().map(|it| (it.path.as_str(), None)).collect();
        let picks = self.git.picks(&commits)?;
        for (number, commit) in commits.iter().enumerate() {
            self.follow(number, commit, picks.get(&commit.id), drops, &mut histories)?;
        }

        let mut worst: Vec<Option<&Uncovered>> = vec![None; commits.len()];
        let mut unsettled = Vec::new();
        for (file, whole) in lacking
            .iter()
            .zip(std::mem::take(&mut self.decision.uncovered))
        {
            let history = histories[file.path.as_str()].as_ref();
            let gaps = history.map_or(&[][..], |history| &history.gaps);
            // In `A..B`, the commits need not start from A.
            let history = history.filter(|history| history.start == file.sides[0]);
            if history.is_some_and(|history| gaps.is_empty() && history.settled == file.sides[1]) {
                continue;
            }
            unsettled.push(history);
            for gap in gaps {
                let known = &mut worst[gap.commit];
                if known.is_none_or(|known| urgency(known.reason) < urgency(gap.uncovered.reason)) {
                    *known = Some(&gap.uncovered);
                }
            }
            let part = gaps
                .iter()
                .rev()
                .map(|gap| &gap.uncovered)
                .max_by_key(|it| urgency(it.reason));
            let says_more = |part: &&Uncovered| match part.reason {
                Reason::Conflict => whole.reason.is_vague(),
                // An approved fix to an uncovered commit looks like a conflict from the range's start.
                Reason::Unreviewed => whole.reason == Reason::Conflict,
                reason => is_exact(reason) && !is_exact(whole.reason),
            };
            let part = part.filter(|_| history.is_some()).filter(says_more);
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
            self.decision.revision_to_review = holding_gaps(&commits, &unsettled);
            self.list_commits(commits, &worst);
        }
        Ok(())
    }

    /// Takes each history through one commit.
    fn follow(
        &mut self,
        number: usize,
        commit: &Commit,
        pick: Option<&Merge>,
        drops: &Drops,
        histories: &mut HashMap<&str, Option<FileHistory>>,
    ) -> Result<(), Error> {
        let parent = self.git.first_parent(&commit.id)?;
        let mut files = self.git.tree_against(&parent, &commit.id)?;
        let is_followed = |file: &Entry| histories.contains_key(file.path.as_str());
        if !files.iter().any(is_followed) {
            return Ok(());
        }
        // A deleted file may be the source of a rename.
        files.retain(|file| is_followed(file) || file.sides[1].is_none());
        self.change = self.steps(&files)?;
        let incoming = match pick {
            Some(pick) => Incoming::of(self.git, pick, Some(&commit.id))?,
            None => Incoming::of_commit(self.git, &commit.id, &commit.parents)?,
        };

        for file in files {
            let [before, after] = &file.sides;
            let Some(history) = histories.get_mut(file.path.as_str()) else {
                continue;
            };
            let history = history.get_or_insert_with(|| FileHistory {
                start: before.clone(),
                settled: before.clone(),
                gaps: Vec::new(),
                settled_at: None,
                undone_at: None,
            });
            let since_settled = self.check_step(&file.path, [&history.settled, after])?;
            match (
                since_settled,
                history.gaps.iter().position(|gap| gap.before == *after),
            ) {
                (None, _) => history.gaps.clear(),
                // It undoes those commits.
                (Some(_), Some(first)) => {
                    history.gaps.truncate(first);
                    history.undone_at = Some(number);
                }
                (Some(stretch), None) => {
                    // Where a merge drops something, the step that shows it is judged instead.
                    if !drops.has(Some(&commit.id), &file.path)
                        && let Some(mut uncovered) = self.check_step(&file.path, [before, after])?
                        && !self.is_merged(&mut uncovered, &incoming)?
                    {
                        let (commit, before) = (number, before.clone());
                        history.gaps.push(Gap {
                            commit,
                            before,
                            uncovered,
                        });
                    }
                    // One review may hold several commits.
                    let unexplained = history
                        .gaps
                        .iter_mut()
                        .filter(|gap| !is_exact(gap.uncovered.reason));
                    for gap in unexplained.filter(|_| is_exact(stretch.reason)) {
                        gap.uncovered = stretch.clone();
                    }
                }
            }
            if history.gaps.is_empty() {
                history.settled.clone_from(after);
                history.settled_at = Some(number);
            }
        }
        Ok(())
    }

    fn list_commits(&mut self, commits: Vec<Commit>, worst: &[Option<&Uncovered>]) {
        let decision = &mut self.decision;
        let commits = commits
            .into_iter()
            .zip(worst)
            .map(|(commit, uncovered)| RangeCommit {
                commit: commit.id,
                subject: commit.subject,
                reason: uncovered.map(|it| it.reason),
                review_id: uncovered.and_then(|it| it.review_id.clone()),
            });
        decision.commits = commits.collect();
        let redo = (decision.commits.iter()).skip_while(|it| it.reason != Some(Reason::Rejected));
        decision.redo = redo.map(|it| it.commit.clone()).collect();
    }
}
