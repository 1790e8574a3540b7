//! Which old reviews a project can prune: those that are closed, and those that have landed.
//!
//! A change has landed if the reviewed commit is on the default branch, or if each of its files has
//! had the approved bytes there since the review.

use std::collections::{BTreeSet, HashMap};

use gdd_git::{Git, Version};
use gdd_review_broker::{Broker, Finished, Workspace};
use jiff::Timestamp;

use crate::{Error, Project};

/// Few enough paths for any system's command line.
const PATHS_AT_ONCE: usize = 50;

/// The finished reviews from before some time.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct OldReviews {
    /// Those that are closed, or whose change is on the default branch.
    pub done: Vec<Finished>,
    /// Approved ones that were not found there. A rebase or `reviews apply` may need their contents.
    pub unlanded: Vec<Finished>,
}

impl Project {
    /// Sorts the reviews that last moved before this time, for [`Broker::prune`].
    pub fn old_reviews(&self, broker: &Broker, before: Timestamp) -> Result<OldReviews, Error> {
        let (awaiting, done): (Vec<_>, Vec<_>) = (broker.finished_before(before)?.into_iter())
            .partition(|finished| finished.awaits_landing);
        let mut old = OldReviews {
            done,
            unlanded: Vec::new(),
        };
        let branch = match self.repository() {
            Some(_) => DefaultBranch::read(self.git()?, &awaiting)?,
            None => None,
        };
        for finished in awaiting {
            match &branch {
                Some(branch) if self.owns(&finished) && branch.has(&finished) => {
                    old.done.push(finished)
                }
                _ => old.unlanded.push(finished),
            }
        }
        Ok(old)
    }

    /// In a database that projects share, each calls its own main checkout nothing.
    fn owns(&self, finished: &Finished) -> bool {
        let named = || self.locate(finished.review.project.as_deref(), None).ok()?;
        let diff = finished.proposal.diff.as_ref();
        let checkout = diff.and_then(|diff| diff.checkout.clone()).or_else(named);
        self.owns_checkout(checkout.as_deref())
    }
}

/// What the default branch has made of some files.
struct DefaultBranch {
    git: Git,
    tip: String,
    /// For each path, the hash of each version or `None` for no file, and when it was committed. The
    /// tip's counts as the latest.
    versions: HashMap<String, Vec<(i64, Option<String>)>>,
}

impl DefaultBranch {
    fn read(git: Git, reviews: &[Finished]) -> Result<Option<DefaultBranch>, Error> {
        let Some(since) = reviews.iter().map(proposed_at).min() else {
            return Ok(None);
        };
        let Some(tip) = git.landing_tip()? else {
            return Ok(None);
        };
        let results = reviews.iter().flat_map(|finished| &finished.results);
        let paths = Vec::from_iter(BTreeSet::from_iter(results.map(|(path, _)| path.clone())));
        let mut found: Vec<(String, i64, Version)> = Vec::new();
        for paths in paths.chunks(PATHS_AT_ONCE) {
            let mut listed: HashMap<_, _> = git.list_paths(&tip, paths)?.into_iter().collect();
            let at_tip = |path: &String| (path.clone(), i64::MAX, listed.remove(path).flatten());
            found.extend(paths.iter().map(at_tip));
        }
        for (time, entry) in git.edits_since(&tip, since)? {
            if paths.binary_search(&entry.path).is_ok() {
                let [_, after] = entry.sides;
                found.push((entry.path, time, after));
            }
        }
        let pins = git.pins(found.iter().filter_map(|(.., version)| version.as_ref()))?;
        let mut versions: HashMap<String, Vec<_>> = HashMap::new();
        for (path, time, version) in found {
            let hash = version.map(|object| pins[&object].sha256.clone());
            versions.entry(path).or_default().push((time, hash));
        }
        Ok(Some(DefaultBranch { git, tip, versions }))
    }

    /// A version from before the proposal does not count, or a revert would pass for landed.
    fn has(&self, finished: &Finished) -> bool {
        let since = proposed_at(finished);
        let has_results = finished.results.iter().all(|(path, wanted)| {
            let versions = self.versions.get(path).into_iter().flatten();
            let mut later = versions.filter(|(time, _)| *time >= since);
            later.any(|(_, version)| match version {
                Some(hash) => wanted.iter().any(|pin| pin.sha256 == *hash),
                None => wanted.is_empty(),
            })
        });
        (has_results && !finished.results.is_empty()) || self.has_commit(finished)
    }

    /// Whether the review is of commits that are on the branch. Git may have lost them since.
    fn has_commit(&self, finished: &Finished) -> bool {
        let commits = finished.proposal.commits.as_ref();
        let head = commits.and_then(|commits| commits.head.as_deref());
        head.is_some_and(|head| {
            let ask = [
                "merge-base",
                "--is-ancestor",
                "--end-of-options",
                head,
                &self.tip,
            ];
            matches!(self.git.optional_line(&ask), Ok(Some(_)))
        })
    }
}

fn proposed_at(finished: &Finished) -> i64 {
    finished.proposal.created_at.as_second()
}
