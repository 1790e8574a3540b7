//! Proposing a change: where it comes from, who is to review it, and what a revision inherits.
//! The broker decides what earlier reviews mean for it.

mod paths;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use gdd_git::Repository;
use gdd_review_broker::diff::Change;
use gdd_review_broker::{
    Broker, Commits, Diff, History, Identity, Origin, Pin, Proposer, Review, Submission,
};

use crate::gate::Unreviewed;
use crate::learning::excerpt;
use crate::project::{is_tracked, real_path};
use crate::reviewers::HUMAN;
use crate::{Bench, Error, GitChange, Lineup, Project, Source};

const RESOLUTION: &str = "This resolves a conflict; the rest of the change is approved or has \
    landed. Where a file starts from a text with conflict markers, that is git's merge of both sides.";

/// A change or a plan on its way to [`Project::propose`].
#[derive(Debug, Clone)]
#[doc(alias = "proposal")]
pub struct Draft {
    /// What it is for. By default: the earlier round's intent, else a commit's subject, a diff's
    /// name or a plan's first line.
    pub intent: Option<String>,
    /// The explanation. By default: the rest of a commit's message, else the earlier round's.
    pub description: Option<String>,
    /// By default: the earlier round's, else `code_change` or `plan_review`.
    pub category: Option<String>,
    /// Who is to review: a peer, `auto`, `council` or `human`. By default the earlier round's.
    pub by: Option<String>,
    /// It was typed in an agent's shell, so [`by`](Draft::by) is not the user's consent.
    pub is_from_agent: bool,
    /// Its proposer will wait for the verdict. If that is to be a person's, it takes up the review
    /// of the same work that an interrupted command has left.
    pub is_awaited: bool,
    checkout: Project,
    content: Content,
    pub(crate) title: String,
    /// The URL of the pull request that it is.
    pull_request: Option<String>,
    /// The reviews whose approvals have followed the change here, and cover all of it.
    covered_by: Vec<String>,
    former_paths: BTreeMap<String, String>,
    /// What is proposed in place of the whole change, after a conflict.
    resolution: Option<Change>,
    earlier: Option<History>,
    /// [`Draft::lineup`] found a model to review it.
    has_model: bool,
    /// [`Draft::foresee`] found its verdict on record.
    pub(crate) is_answered: bool,
}

#[derive(Debug, Clone)]
enum Content {
    Git(Selection, Box<GitChange>),
    Diff(Change),
    Plan,
}

/// Which of a repository's changes was taken.
#[derive(Debug, Clone)]
struct Selection {
    source: Source,
    paths: Vec<String>,
}

impl Selection {
    fn take(&self, checkout: &Project) -> Result<Option<GitChange>, Error> {
        Ok(checkout.git()?.within(&self.paths).change(&self.source)?)
    }
}

/// What came of a [`Draft`].
#[derive(Debug, Clone)]
pub struct Proposed {
    /// The review as it now stands.
    pub review: Review,
    /// The review was there already, so nothing new was stored.
    pub repeated: bool,
    /// It is assigned to a person, which the draft did not ask for, because of an earlier verdict.
    pub diverted: bool,
    /// A review that had this very change, and was undecided or asked for changes.
    pub twin: Option<Review>,
    /// What the change leaves out, such as an unreadable file or work inside a submodule.
    pub warnings: Vec<String>,
    checkout: Project,
    selection: Option<Selection>,
    /// The files that were left out of the review because they needed none, as they were then.
    passed_over: HashSet<(String, Option<Pin>)>,
    proposer: Proposer,
    /// The reviewer of the review that the draft turned out to belong to, if the draft named none.
    inherited: Option<String>,
}

impl Draft {
    /// A change from a checkout's repository, or `None` if nothing differs.
    pub fn from_git(checkout: &Project, source: &Source) -> Result<Option<Draft>, Error> {
        Draft::from_git_within(checkout, source, &[])
    }

    /// The same, narrowed to some files and folders as [`Project::path_from_top`] names them.
    /// An empty list narrows nothing.
    pub fn from_git_within(
        checkout: &Project,
        source: &Source,
        paths: &[String],
    ) -> Result<Option<Draft>, Error> {
        let selection = Selection {
            source: source.clone(),
            paths: paths.to_vec(),
        };
        let Some(found) = selection.take(checkout)? else {
            return Ok(None);
        };
        let title = found.subject.clone().filter(|line| !line.trim().is_empty());
        let title = title.unwrap_or_else(|| match source {
            Source::Uncommitted => "Changes in the working tree".to_owned(),
            Source::Staged => "Changes in the index".to_owned(),
            Source::Revision(revision) => format!("Changes in {revision}"),
            Source::Branch => "Changes on this branch".to_owned(),
            _ => "Changes".to_owned(),
        });
        let content = Content::Git(selection, Box::new(found));
        Ok(Some(Draft::new(checkout, title, content)))
    }

    /// A pull request's change, which `source` names in a checkout that [targets](Project::targeting)
    /// its base.
    #[cfg(feature = "forge")]
    pub(crate) fn from_pull_request(
        checkout: &Project,
        url: String,
        source: Source,
        found: GitChange,
    ) -> Draft {
        let paths = Vec::new();
        let content = Content::Git(Selection { source, paths }, Box::new(found));
        Draft {
            pull_request: Some(url.clone()),
            ..Draft::new(checkout, url, content)
        }
    }

    /// A diff that is already applied to a checkout's files, or not yet.
    pub fn from_diff(checkout: &Project, name: &str, text: &[u8]) -> Result<Draft, Error> {
        let change = Change::check(text, &checkout.disk_tree())?;
        Ok(Draft::new(checkout, name.to_owned(), Content::Diff(change)))
    }

    /// The same, narrowed as in [`Draft::from_git_within`]; `None` if no file is left.
    pub fn from_diff_within(
        checkout: &Project,
        name: &str,
        text: &[u8],
        paths: &[String],
    ) -> Result<Option<Draft>, Error> {
        let change = paths::narrow(Change::check(text, &checkout.disk_tree())?, paths)?;
        Ok(change.map(|change| Draft::new(checkout, name.to_owned(), Content::Diff(change))))
    }

    /// A plan, which has no diff.
    pub fn from_plan(checkout: &Project, plan: impl Into<String>) -> Draft {
        let plan = plan.into();
        let first = plan.lines().find(|line| !line.trim().is_empty());
        let title = excerpt(first.unwrap_or_default().trim_start_matches('#'), 100);
        Draft {
            description: Some(plan),
            ..Draft::new(checkout, title, Content::Plan)
        }
    }

    fn new(checkout: &Project, title: String, content: Content) -> Draft {
        Draft {
            intent: None,
            description: None,
            category: None,
            by: None,
            is_from_agent: false,
            is_awaited: false,
            checkout: checkout.clone(),
            content,
            title,
            pull_request: None,
            covered_by: Vec::new(),
            former_paths: BTreeMap::new(),
            resolution: None,
            earlier: None,
            has_model: false,
            is_answered: false,
        }
    }

    /// Why this may not be the change that was meant, with the next step.
    pub fn caveat(&self) -> Option<&str> {
        self.in_git()?.1.caveat.as_deref()
    }

    fn in_git(&self) -> Option<(&Selection, &GitChange)> {
        match &self.content {
            Content::Git(selection, found) => Some((selection, found)),
            _ => None,
        }
    }

    /// Finds out what approvals cover already. After a conflict, that narrows the draft to the
    /// resolution. [`Project::propose`] does this itself.
    pub(crate) fn heed_approvals(&mut self, broker: &Broker) -> Result<(), Error> {
        let Content::Git(_, found) = &self.content else {
            return Ok(());
        };
        let unreviewed = (self.checkout).unreviewed(broker, found, &mut self.former_paths)?;
        (self.covered_by, self.resolution) = match unreviewed {
            Unreviewed::Nothing(reviews) => (reviews, None),
            Unreviewed::Resolution(change) => (Vec::new(), Some(change)),
            Unreviewed::Whole => (Vec::new(), None),
        };
        Ok(())
    }

    /// The files of the change that its resolution leaves out, or that approvals cover elsewhere.
    fn passed_over(&self) -> HashSet<(String, Option<Pin>)> {
        let is_narrowed = self.resolution.is_some() || !self.covered_by.is_empty();
        let found = self.in_git().filter(|_| is_narrowed);
        let files = found.iter().flat_map(|(_, found)| &found.change.files);
        files
            .map(|file| (file.path.clone(), file.after.as_ref().map(Pin::of)))
            .collect()
    }

    /// Makes it the next round of a review.
    pub fn revise(&mut self, earlier: History) {
        self.by = self.by.take().or(reviewer_of(&earlier.review));
        self.earlier = Some(earlier);
    }

    /// Takes on what [`Project::propose`] would find for it, and stores nothing: the review that it
    /// continues, or that a verdict on record answers it. This is for previews and estimates.
    pub fn foresee(&mut self, broker: &Broker, origin: Origin) -> Result<(), Error> {
        self.heed_approvals(broker)?;
        let identity = Identity::new("cli", "proposer", Identity::NO_PHASE);
        let submission = self
            .clone()
            .into_submission(identity, origin, &self.checkout);
        match broker.foresee(&submission)? {
            Some(receipt) if receipt.repeated => {
                self.is_answered = receipt.review.status.is_decided()
            }
            Some(receipt) => self.revise(broker.history(&receipt.review.id)?),
            None => {}
        }
        Ok(())
    }

    /// The reviewers that [`by`](Draft::by) names, which counts as the user's consent to them
    /// unless it [is from an agent](Draft::is_from_agent).
    /// With no name: `review.by`, else `auto` if a peer is enabled, else `human`.
    pub fn lineup(&mut self, bench: &Bench) -> Result<Lineup, Error> {
        let by = self.by.as_deref();
        let earlier = self.earlier.as_ref().map(|earlier| &earlier.review);
        let lineup = match by {
            None => bench.usual()?,
            Some(who) if self.is_from_agent => bench.named_by_agent(who, earlier)?,
            Some(who) => bench.named(who)?,
        };
        self.by = by.map(|_| lineup.assignment().to_owned());
        self.has_model = !lineup.reviewers().is_empty();
        Ok(lineup)
    }

    fn is_for_person(&self) -> bool {
        self.by.as_deref() == Some(HUMAN)
    }

    /// A revision that says nothing takes the uncommitted work, which may be something else.
    fn is_unrelated_to(&self, earlier: &History) -> bool {
        let (Some((selection, GitChange { change, .. })), None) = (self.in_git(), &self.intent)
        else {
            return false;
        };
        if selection.source != Source::Uncommitted || !selection.paths.is_empty() {
            return false;
        }
        let diffs = earlier.proposals.iter().filter_map(|it| it.diff.as_ref());
        let known: HashSet<_> = diffs.flat_map(|it| &it.files).map(|it| &it.path).collect();
        !change.files.iter().any(|file| known.contains(&file.path))
    }

    fn proposer(&self, origin: Origin) -> Proposer {
        match origin {
            Origin::Script if !self.is_from_agent => Proposer::Script,
            _ if origin.is_person() => Proposer::Person,
            _ => Proposer::Agent,
        }
    }

    pub(crate) fn into_submission(
        self,
        identity: Identity,
        origin: Origin,
        project: &Project,
    ) -> Submission {
        let proposer = self.proposer(origin);
        let mut submission = Submission::new(self.title, identity);
        submission.proposer = Some(proposer);
        submission.has_default_intent = self.intent.is_none();
        submission.rejoins = match proposer {
            Proposer::Agent => true,
            // A person runs the same command again, to review it themselves.
            Proposer::Person => !self.has_model && self.description.is_none(),
            _ => false,
        };
        submission.awaits_person = self.is_awaited && !self.has_model;
        submission.reopens = true;
        submission.covered_by = self.covered_by;
        submission.former_paths = self.former_paths;
        let (change, body) = match self.content {
            Content::Git(selection, found) => {
                let mut commits = Commits::default();
                commits.base = found.base;
                commits.head = found.head;
                commits.target = self.checkout.target().map(str::to_owned);
                commits.pull_request = self.pull_request;
                submission.commits = (selection.source != Source::Uncommitted).then_some(commits);
                (Some(found.change), found.body)
            }
            Content::Diff(change) => (Some(change), None),
            Content::Plan => (None, None),
        };
        submission.description = self.description.or(body);
        submission.category = self.category;
        submission.assigned_to = self.by;
        submission.worktree = self.checkout.work_tree().to_str().map(str::to_owned);
        if let Some(earlier) = self.earlier {
            let description = earlier.proposal().and_then(|it| it.description.clone());
            submission.description = submission.description.or(description);
            submission.intent = earlier.review.intent;
            submission.revises = Some(earlier.review.id);
        } else {
            let usual = match change {
                Some(_) => "code_change",
                None => "plan_review",
            };
            submission.category.get_or_insert_with(|| usual.to_owned());
            submission.project = Some(project.name());
        }
        submission.intent = self.intent.unwrap_or(submission.intent);
        if self.resolution.is_some() {
            submission.description = Some(match submission.description {
                Some(text) if text.contains(RESOLUTION) => text,
                Some(text) => format!("{text}\n\n{RESOLUTION}"),
                None => RESOLUTION.to_owned(),
            });
        }
        submission.diff = self.resolution.or(change).map(Diff::Ready);
        submission
    }
}

/// Who was asked for. A review that is with a person only because of an earlier rejection has its
/// own reviewer again in the next round, which the broker sees to.
fn reviewer_of(review: &Review) -> Option<String> {
    let assigned = review.assigned_to.clone();
    assigned.filter(|name| name != HUMAN || review.is_for_person())
}

impl Project {
    /// Starts a review or its next round, or finds the review that answers it, as [`Proposer`]
    /// describes. `origin` is the proposer's door.
    ///
    /// An agent, or a script that the broker does not trust, gets no second verdict by sending a
    /// rejected change again. Unless it asks for `human`, that is [refused](Error::TurnedDown),
    /// answered with a person's verdict, or [diverted](Proposed::diverted) to a person.
    pub fn propose(
        &self,
        broker: &Broker,
        mut draft: Draft,
        identity: Identity,
        origin: Origin,
    ) -> Result<Proposed, Error> {
        if (draft.earlier.as_ref()).is_some_and(|earlier| draft.is_unrelated_to(earlier)) {
            return Err(Error::Unrelated {});
        }
        let is_pull_request = draft.pull_request.is_some();
        if is_pull_request && let Some(database) = broker.path() {
            self.refuse_tracked_database(database)?;
        }
        draft.heed_approvals(broker)?;
        let checkout = draft.checkout.clone();
        let selection = draft.in_git().map(|(selection, _)| selection.clone());
        let warnings = draft.in_git().map(|(_, found)| found.warnings.clone());
        let passed_over = draft.passed_over();
        let proposer = draft.proposer(origin);
        let names_reviewer = draft.by.is_some();
        let is_for_person = draft.is_for_person();
        let receipt = broker.submit(draft.into_submission(identity, origin, self))?;

        let review = receipt.review;
        // A command line shows a person's verdict again, with their reasons.
        let is_shown = origin != Origin::Mcp
            && (review.verdict_origin).is_some_and(|judge| broker.is_person(judge));
        // A pull request's verdict is wanted again in order to post it.
        if review.status.is_decided() && !review.approved && !is_shown && !is_pull_request {
            let review_id = review.id;
            return Err(Error::TurnedDown { review_id });
        }
        let is_with_person = review.assigned_to.as_deref() == Some(HUMAN);
        Ok(Proposed {
            repeated: receipt.repeated,
            diverted: is_with_person && !review.is_for_person() && !is_for_person,
            twin: receipt.twin,
            warnings: warnings.unwrap_or_default(),
            inherited: reviewer_of(&review).filter(|_| !names_reviewer),
            review,
            checkout,
            selection,
            passed_over,
            proposer,
        })
    }

    /// With a request's own branch checked out, a tracked database holds what its author likes.
    fn refuse_tracked_database(&self, database: &Path) -> Result<(), Error> {
        let mut log = database.as_os_str().to_owned();
        log.push("-wal");
        let came_with_checkout = |path: &Path| {
            let real = real_path(path).ok();
            let repository = real
                .as_deref()
                .and_then(Path::parent)
                .and_then(Repository::around);
            repository.is_some() && is_tracked(path)
        };
        if came_with_checkout(database) || came_with_checkout(log.as_ref()) {
            return Err(Error::pull_request(format!(
                "git tracks {}, so its approvals could be anyone's; check out the target branch, \
                 or name another database",
                database.display()
            )));
        }
        Ok(())
    }
}

impl Proposed {
    /// Who is to review now. That is `drafted`, which [`Draft::lineup`] gave, unless the draft named
    /// nobody and turned out to continue a review that has a reviewer of its own.
    pub fn lineup(&self, bench: &Bench, drafted: Lineup) -> Result<Lineup, Error> {
        match (&self.inherited, self.proposer) {
            _ if self.review.status.is_decided() => Ok(Lineup::default()),
            (Some(who), Proposer::Agent) => bench.named_by_agent(who, Some(&self.review)),
            (Some(who), _) => bench.named(who),
            _ => Ok(drafted),
        }
    }

    /// Whether the index or the working tree that the change came from now holds something that the
    /// review does not. It is false if that cannot be told.
    pub fn has_moved_on(&self, broker: &Broker) -> bool {
        let differs = || {
            let selection = self.selection.as_ref();
            let selection =
                selection.filter(|taken| !matches!(taken.source, Source::Revision(_)))?;
            let now = selection.take(&self.checkout).ok()??.change;
            let history = broker.history(&self.review.id).ok()?;
            let mut known = self.passed_over.clone();
            let reviewed = &history.proposal()?.diff.as_ref()?.files;
            known.extend((reviewed.iter()).map(|file| (file.path.clone(), file.after.clone())));
            let mut files = now.files.into_iter();
            Some(files.any(|file| !known.contains(&(file.path, file.after.as_ref().map(Pin::of)))))
        };
        differs().unwrap_or(false)
    }
}
