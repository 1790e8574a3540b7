//! Reading the queue. Each call sees one moment, and no long one holds up a writer.

use crate::diff::Change;
use crate::findings::dismissed::Dismissed;
use crate::findings::trace::Tracer;
use crate::store::{diffs, latest, records, reviews};
use crate::{
    Attempt, Broker, Error, Event, Filter, History, Listing, Proposal, Review, Stats, StoredDiff,
};

impl Broker {
    /// The full id of the one review whose id starts with `prefix`.
    pub fn resolve(&self, prefix: &str) -> Result<String, Error> {
        self.read_small(|db| reviews::resolve(db, &prefix.trim().to_lowercase()))
    }

    /// A review as it stands.
    pub fn review(&self, id: &str) -> Result<Review, Error> {
        self.read_small(|db| reviews::get(db, id))
    }

    /// A review with all of its rounds, verdicts, messages and findings.
    pub fn history(&self, id: &str) -> Result<History, Error> {
        self.read_small(|db| records::history(db, id))
    }

    /// A diff's text, with each file's content before and after.
    pub fn change(&self, diff: &StoredDiff) -> Result<Change, Error> {
        self.read(|db| diffs::change(db, diff))
    }

    /// The dismissals that hold for a review's present proposal.
    pub(crate) fn dismissed_for(&self, history: &History) -> Result<Dismissed, Error> {
        self.read(|db| {
            let mut tracer = Tracer::to(db, history.review.proposal_id)?;
            Dismissed::load(&mut tracer, &history.findings, self.rules)
        })
    }

    /// The reviews that match.
    pub fn list(&self, filter: &Filter) -> Result<Listing<Review>, Error> {
        let filter = self.with_aliases(filter);
        self.read(|db| reviews::list(db, &filter))
    }

    /// Reviews with their present proposals, the last to be proposed first. To get the next page,
    /// pass the last [`Proposal::id`] as `before`.
    pub fn latest_proposals(
        &self,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<(Review, Proposal)>, Error> {
        self.read(|db| latest::before(db, before.unwrap_or(i64::MAX), limit))
    }

    /// Figures for one project, or for all.
    pub fn stats(&self, project: Option<&str>) -> Result<Stats, Error> {
        let filter = Filter {
            projects: project.map(str::to_owned).into_iter().collect(),
            ..Filter::default()
        };
        let projects = self.with_aliases(&filter).projects;
        self.read(|db| reviews::stats(db, &projects))
    }

    /// The audit log after the event `after` (0 for all of it), of one review or of all.
    pub fn events(
        &self,
        review: Option<&str>,
        after: i64,
        limit: Option<usize>,
    ) -> Result<Vec<Event>, Error> {
        self.read(|db| {
            review.map(|id| reviews::get(db, id)).transpose()?;
            records::events(db, review, after, limit)
        })
    }

    /// The latest turns of reviewers that gdd ran, of all reviews, newest first.
    pub fn attempts(&self, limit: u32) -> Result<Vec<Attempt>, Error> {
        self.read(|db| records::latest_attempts(db, limit))
    }

    /// The turns that gdd 0.1.0 recorded. It kept no other account of their calls.
    pub fn attempts_before_ledger(&self) -> Result<Vec<Attempt>, Error> {
        self.read(records::attempts_before_ledger)
    }

    /// What each reviewer that gdd ran has done and used, by name.
    pub fn reviewer_totals(&self) -> Result<Vec<crate::ReviewerTotals>, Error> {
        self.read(records::reviewer_totals)
    }

    /// The id of the latest event, or 0.
    pub fn cursor(&self) -> Result<i64, Error> {
        self.read_small(records::cursor)
    }

    /// Runs several reads on one snapshot.
    pub(crate) fn read<T>(
        &self,
        work: impl FnOnce(&rusqlite::Connection) -> crate::store::Result<T>,
    ) -> Result<T, Error> {
        self.shared.store.read(work)
    }

    /// As [`Broker::read`], for a few rows.
    pub(crate) fn read_small<T>(
        &self,
        work: impl FnOnce(&rusqlite::Connection) -> crate::store::Result<T>,
    ) -> Result<T, Error> {
        self.shared.store.read_small(work)
    }

    pub(crate) fn with_aliases(&self, filter: &Filter) -> Filter {
        let mut widened = filter.clone();
        widened.projects.extend(
            filter
                .projects
                .iter()
                .flat_map(|name| self.shared.workspace.aliases(name)),
        );
        widened
    }
}
