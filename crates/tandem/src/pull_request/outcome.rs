//! What a review means for a pull request's head, and the post that says so.

use std::collections::{BTreeMap, HashMap};

use gdd_forge::{Comment, Post, State};
use gdd_review_broker::{Broker, Decision, FileSummary, Finding, History, Origin, Side, Verdict};

use super::{PullRequest, range};
use crate::gate::{Gate, Scope, Unreviewed};
use crate::{Error, ReviewSettings};

/// How many files without an approval are named.
const MOST_LISTED: usize = 20;

pub(super) struct Outcome<'a> {
    pub(super) state: State,
    pub(super) warnings: Vec<String>,
    history: &'a History,
    verdict: Option<&'a Verdict>,
    /// The request's files, and those of the review's proposal, by path.
    files: HashMap<String, FileSummary>,
    reviewed: HashMap<String, FileSummary>,
    /// The review is this request's, and not one of other work that happens to cover it.
    is_own: bool,
    /// The review's proposal came from this very head.
    has_head: bool,
    /// The files that an approval leaves to a person.
    uncovered: Vec<String>,
}

impl<'a> Outcome<'a> {
    pub(super) fn of(
        request: &PullRequest,
        broker: &Broker,
        history: &'a History,
    ) -> Result<Outcome<'a>, Error> {
        let proposal = history.proposal();
        let diff = proposal.and_then(|proposal| proposal.diff.as_ref());
        let commits = proposal.and_then(|proposal| proposal.commits.as_ref());
        let url = commits.and_then(|commits| commits.pull_request.as_ref());
        let mut outcome = Outcome {
            state: State::Undecided,
            warnings: Vec::new(),
            history,
            verdict: history.standing_verdict(),
            files: by_path(request.found.change.files.iter().map(FileSummary::of)),
            reviewed: by_path(diff.iter().flat_map(|diff| diff.files.iter().cloned())),
            is_own: url.is_some_and(|url| url.eq_ignore_ascii_case(&request.url())),
            has_head: commits.and_then(|commits| commits.head.as_deref()) == Some(request.head()),
            uncovered: Vec::new(),
        };
        outcome.is_own |= outcome.is_exact();
        match outcome.verdict.map(|verdict| verdict.decision) {
            Some(Decision::Approved) => outcome.weigh_approval(request, broker)?,
            Some(Decision::ChangesRequested) => outcome.state = State::ChangesRequested,
            _ => {}
        }
        Ok(outcome)
    }

    /// An approval is green only if it leaves out nothing, by the gate's rules. A setting that
    /// waives the gate approves nothing, so the review's own gaps are counted too.
    fn weigh_approval(&mut self, request: &PullRequest, broker: &Broker) -> Result<(), Error> {
        let (project, trusts_scripts) = (&request.project, broker.is_person(Origin::Script));
        let excluded = ReviewSettings::load(project, None)?.exclude;
        let unread = self.history.skipped().iter().map(|file| &file.path);
        let unread =
            unread.filter(|path| self.files.contains_key(*path) && !excluded.matches(path));
        self.uncovered.extend(unread.cloned());
        if self.history.review.verdict_origin == Some(Origin::Script) && !trusts_scripts {
            self.uncovered.extend(self.files.keys().cloned());
        }
        // Another run may have moved the review on to a later push, and had that approved.
        if !self.is_exact() && self.uncovered.is_empty() {
            let rest = project.unreviewed(broker, &request.found, &mut BTreeMap::new())?;
            if !matches!(rest, Unreviewed::Nothing(_)) {
                self.uncovered.extend(self.files.keys().cloned());
            }
        }
        if let Some(database) = broker.path() {
            let gate = Gate::new(project, database).with_trusted_scripts(trusts_scripts);
            let decision = gate.check(&Scope::Range(range(&request.request)))?;
            (self.uncovered).extend(decision.uncovered.into_iter().map(|file| file.path));
        }
        self.uncovered.sort();
        self.uncovered.dedup();
        if self.uncovered.is_empty() {
            self.state = State::Approved;
        } else {
            self.warnings.push(format!(
                "the approval does not cover {} of the request's files; `gdd gate --range \
                 {:.12}...{:.12}` says why",
                self.uncovered.len(),
                request.request.base,
                request.request.head
            ));
        }
        Ok(())
    }

    /// Whether the review's proposal is the request's whole change, byte for byte.
    fn is_exact(&self) -> bool {
        self.files.len() == self.reviewed.len()
            && (self.files.keys())
                .all(|path| self.has_version(path, Side::Old) && self.has_version(path, Side::New))
    }

    /// Whether the reviewer saw this side of a file as the request has it.
    fn has_version(&self, path: &str, side: Side) -> bool {
        let both = self.files.get(path).zip(self.reviewed.get(path));
        both.is_some_and(|(file, reviewed)| match side {
            Side::Old => file.before == reviewed.before,
            _ => file.after == reviewed.after,
        })
    }

    fn is_by_person(&self) -> bool {
        let origin = self.verdict.and_then(|verdict| verdict.origin);
        origin.is_some_and(Origin::is_person)
    }

    /// Whether this review knows of a rejection of its proposal, which the reviewer was talked out of.
    pub(super) fn was_appealed(&self) -> bool {
        self.history.verdicts.iter().any(|verdict| {
            verdict.decision == Decision::ChangesRequested
                && verdict.proposal_id == Some(self.history.review.proposal_id)
        })
    }

    pub(super) fn post(&self) -> Post {
        let Some(verdict) = self.verdict else {
            // The reason may name this machine's paths or a provider's account, so it stays here.
            return Post::new(State::Undecided, "No verdict");
        };
        let who = &verdict.reviewer;
        let headline = match self.state {
            State::Approved => format!("Approved by {who}"),
            State::ChangesRequested => format!("Changes requested by {who}"),
            _ => format!("Waiting for a person, since the approval by {who} is not enough"),
        };
        let mut summary = Vec::from_iter(verdict.reason.clone().filter(|_| self.is_own));
        if !self.uncovered.is_empty() {
            let listed = self.uncovered.iter().take(MOST_LISTED);
            let listed: String = listed.map(|path| format!("\n- `{path}`")).collect();
            summary.push(format!(
                "Files that it does not cover: {}{listed}",
                self.uncovered.len()
            ));
        }
        let findings = self.history.open_findings().filter(|_| self.is_own);
        let comments = findings.map(|finding| self.comment(finding));
        let post = Post::new(self.state, headline).given(verdict.created_at, self.is_by_person());
        let post = post.with_review(&self.history.review.id, summary.join("\n\n"), comments);
        let is_decided = self.state != State::Undecided;
        match self.is_by_person() && self.has_head && self.is_exact() && is_decided {
            true => post.as_own_verdict(),
            false => post,
        }
    }

    fn comment(&self, finding: &Finding) -> Comment {
        let label = finding.severity.as_str();
        let mut comment = Comment::new(finding.id.to_string(), label, &finding.message);
        if finding.origin.is_person() {
            comment = comment.by_person();
        }
        let Some(path) = &finding.path else {
            return comment;
        };
        comment = comment.in_file(path);
        // Line numbers that count in another version of the file would point at other code.
        let is_outdated = finding.proposal_id != self.history.review.proposal_id
            || (self.reviewed.contains_key(path) && !self.has_version(path, finding.side));
        let Some(first) = finding.line.filter(|_| !is_outdated) else {
            return comment;
        };
        let side = match finding.side {
            Side::Old => gdd_forge::Side::Old,
            _ => gdd_forge::Side::New,
        };
        comment = comment.on_lines(side, first..=finding.end_line.unwrap_or(first));
        let is_as_raised = finding.where_raised().proposal_id == finding.proposal_id;
        match finding.suggestion.as_ref().filter(|_| is_as_raised) {
            Some(code) => comment.with_suggestion(code),
            None => comment,
        }
    }
}

fn by_path(files: impl Iterator<Item = FileSummary>) -> HashMap<String, FileSummary> {
    files.map(|file| (file.path.clone(), file)).collect()
}
