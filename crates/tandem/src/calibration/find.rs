//! Finds the commits that were later fixed, the latest fixes first.
//!
//! Commits that a message names come first, and guesses from blame fill what room is left. The
//! search gives up after about six fixes for each bug that was asked for, so a higher limit also
//! looks further back.

use std::collections::{BTreeSet, HashSet};

use super::case::{Case, Cases, Evidence};
use super::fix::{Fix, FixedFile};
use super::history::{History, only};
use super::{controls, messages};
use crate::{Error, Project, ReviewSettings};

/// How many commits git is asked about at a time.
const BATCH: usize = 64;
/// A fix that names no commit is followed only if it changes this little code.
const SMALL_FIX_LINES: usize = 20;
const SMALL_FIX_FILES: usize = 2;
/// How many commits back from such a fix its lines are followed.
const HORIZON: usize = 1000;

impl Cases {
    /// Up to `limit` bugs and `controls` controls from the history of `HEAD`. It calls no one, and
    /// the same history gives the same cases.
    pub fn find(
        project: &Project,
        settings: &ReviewSettings,
        limit: usize,
        controls: usize,
    ) -> Result<Cases, Error> {
        let mut history = History::read(project, settings)?;
        let mut search = Search {
            limit,
            bugs: Vec::new(),
        };
        let mentions = mentions(&history);
        search.add_named(&mut history, &mentions)?;
        search.add_inferred(&mut history, &mentions)?;
        let bugs = search.bugs;
        let controls = controls::find(&mut history, &mentions, &bugs, controls)?;
        Ok(Cases { bugs, controls })
    }
}

/// A commit's message blames an earlier commit. Each is given by its place in the log.
pub(super) struct Mention {
    pub(super) fix: usize,
    pub(super) bug: usize,
    evidence: Evidence,
}

pub(super) fn mentions(history: &History) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for (fix, commit) in history.log.iter().enumerate() {
        for (evidence, pointer) in messages::blamed(&commit.message) {
            let bug = history.resolve(fix, &pointer);
            mentions.extend(bug.map(|bug| Mention { fix, bug, evidence }));
        }
    }
    mentions.dedup_by_key(|mention| (mention.fix, mention.bug));
    mentions
}

struct Search {
    limit: usize,
    bugs: Vec<Case>,
}

impl Search {
    /// How many fixes of one kind are read closely. So a history with few cases is quickly done with.
    fn most_tries(&self) -> usize {
        self.limit.saturating_mul(5).saturating_add(20)
    }

    fn add_named(&mut self, history: &mut History, mentions: &[Mention]) -> Result<(), Error> {
        let reverts = (mentions.iter()).filter(|mention| mention.evidence == Evidence::Revert);
        let reverted: HashSet<usize> = reverts.map(|mention| mention.bug).collect();
        // A revert shows no bug if it was itself reverted, or if it undoes a revert or a tidying.
        let is_idle = |mention: &Mention, subject: &str| {
            let is_harmless = subject.starts_with("Revert ") || messages::is_cosmetic(subject);
            mention.evidence == Evidence::Revert && (is_harmless || reverted.contains(&mention.fix))
        };
        let mut tries = 0;
        for batch in mentions.chunks(BATCH) {
            history.load(batch.iter().flat_map(|mention| [mention.fix, mention.bug]))?;
            for mention in batch {
                if self.bugs.len() >= self.limit || tries >= self.most_tries() {
                    return Ok(());
                }
                let fix = &history.log[mention.fix];
                if history.is_fit(fix)
                    && self.may_add(history, mention.bug)
                    && !is_idle(mention, history.log[mention.bug].subject())
                {
                    tries += 1;
                    let fix = Fix::read(history, fix)?;
                    self.add(history, &fix, mention.bug, mention.evidence)?;
                }
            }
        }
        Ok(())
    }

    fn add_inferred(&mut self, history: &mut History, mentions: &[Mention]) -> Result<(), Error> {
        let naming: HashSet<usize> = mentions.iter().map(|mention| mention.fix).collect();
        let (mut next, mut tries) = (0, 0);
        while self.bugs.len() < self.limit && tries < self.most_tries() {
            let is_fix = |place: &usize| {
                let commit = &history.log[*place];
                commit.parents.len() == 1
                    && messages::is_fix(commit.subject())
                    && !naming.contains(place)
            };
            let batch = (next..history.log.len()).filter(is_fix).take(BATCH);
            let batch: Vec<usize> = batch.collect();
            let Some(last) = batch.last() else { break };
            next = last + 1;
            history.load(batch.iter().copied())?;
            for place in batch {
                let commit = history.log[place].clone();
                let files = history.code_files(&commit);
                let lines: usize = files.iter().map(|file| file.lines).sum();
                let is_small = files.len() <= SMALL_FIX_FILES && lines <= SMALL_FIX_LINES;
                if !is_small || files.is_empty() || self.bugs.len() >= self.limit {
                    continue;
                }
                tries += 1;
                let fix = Fix::read(history, &commit)?;
                let Some(bug) = last_to_touch(history, &fix, place)? else {
                    continue;
                };
                history.load([bug])?;
                // A commit that only tidied the lines took the bug over from an earlier one.
                if self.may_add(history, bug) && !messages::is_cosmetic(history.log[bug].subject())
                {
                    self.add(history, &fix, bug, Evidence::Blame)?;
                }
            }
        }
        Ok(())
    }

    fn may_add(&self, history: &History, bug: usize) -> bool {
        let commit = &history.log[bug];
        history.is_fit(commit) && self.bugs.iter().all(|case| case.commit != commit.id)
    }

    /// Adds the case if the fix changes code in a file that the commit changed.
    fn add(
        &mut self,
        history: &History,
        fix: &Fix<'_>,
        bug: usize,
        evidence: Evidence,
    ) -> Result<(), Error> {
        let bug = &history.log[bug];
        let case = fix.case(history, bug, evidence)?;
        let is_changed = |path: &str| history.files(bug).iter().any(|file| file.path == path);
        if case.fixed_lines.iter().any(|place| is_changed(&place.path)) {
            self.bugs.push(case);
        }
        Ok(())
    }
}

/// The one commit that last touched the lines which a fix changed. For a fix that only adds lines,
/// those are the lines around them.
fn last_to_touch(history: &History, fix: &Fix<'_>, place: usize) -> Result<Option<usize>, Error> {
    let Some(parent) = fix.commit.parents.first() else {
        return Ok(None);
    };
    let mut edits = fix.files.iter().flat_map(|file| &file.edits);
    let only_adds = edits.all(|edit| edit.old_code.is_empty());
    let lines = |file: &FixedFile| -> Vec<u32> {
        let edits = file.edits.iter();
        if !only_adds {
            return edits.flat_map(|edit| edit.old_code.clone()).collect();
        }
        let around = edits.flat_map(|edit| <[u32; 2]>::from(edit.old_span()));
        around.filter(|line| *line <= file.length()).collect()
    };
    let horizon = history.ancestor_beyond(place, HORIZON);
    let oldest = horizon.map(|place| history.log[place].id.as_str());
    let mut commits = BTreeSet::new();
    for file in &fix.files {
        commits.extend(
            history
                .git
                .blame(parent, oldest, &file.path, &lines(file))?,
        );
    }
    let found = only(commits).and_then(|id| history.place_of(&id));
    Ok(found.filter(|found| horizon.is_none_or(|horizon| *found < horizon)))
}
