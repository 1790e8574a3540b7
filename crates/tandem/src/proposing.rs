//! Proposing a change: what a revision inherits, and what becomes of a change that is sent again.

use std::collections::HashSet;

use gdd_review_broker::diff::Change;
use gdd_review_broker::{Broker, Diff, History, Identity, Origin, Review, Status, Submission};

use crate::earlier::{Effect, is_rejected_by_person, turned_down_by, twins};
use crate::learning::excerpt;
use crate::reviewers::HUMAN;
use crate::{Bench, Error, Lineup, Project, Source};

/// A change or a plan on its way to [`Project::propose`].
#[derive(Debug, Clone)]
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
    checkout: Project,
    source: Option<Source>,
    change: Option<Change>,
    title: String,
    body: Option<String>,
    caveat: Option<String>,
    earlier: Option<History>,
    /// [`Draft::lineup`] found a model to review it.
    has_model: bool,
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
    /// Another review of this very change, which is undecided or asks for changes.
    pub twin: Option<Review>,
    checkout: Project,
    source: Option<Source>,
}

impl Draft {
    /// A change from a checkout's repository, or `None` if nothing differs.
    pub fn from_git(checkout: &Project, source: &Source) -> Result<Option<Draft>, Error> {
        let Some(found) = checkout.change(source)? else {
            return Ok(None);
        };
        let title = found.subject.filter(|it| !it.trim().is_empty());
        let title = title.unwrap_or_else(|| match source {
            Source::Uncommitted => "Changes in the working tree".to_owned(),
            Source::Staged => "Changes in the index".to_owned(),
            Source::Revision(revision) => format!("Changes in {revision}"),
        });
        Ok(Some(Draft {
            source: Some(source.clone()),
            body: found.body,
            caveat: found.caveat,
            ..Draft::new(checkout, title, Some(found.change))
        }))
    }

    /// A diff that is already applied to a checkout's files, or not yet.
    pub fn from_diff(checkout: &Project, name: &str, text: &[u8]) -> Result<Draft, Error> {
        let change = Change::check(text, &checkout.disk_tree())?;
        Ok(Draft::new(checkout, name.to_owned(), Some(change)))
    }

    /// A plan, which has no diff.
    pub fn from_plan(checkout: &Project, plan: impl Into<String>) -> Draft {
        let plan = plan.into();
        let first = plan.lines().find(|line| !line.trim().is_empty());
        let title = excerpt(first.unwrap_or_default().trim_start_matches('#'), 100);
        Draft {
            description: Some(plan),
            ..Draft::new(checkout, title, None)
        }
    }

    fn new(checkout: &Project, title: String, change: Option<Change>) -> Draft {
        Draft {
            intent: None,
            description: None,
            category: None,
            by: None,
            checkout: checkout.clone(),
            source: None,
            change,
            title,
            body: None,
            caveat: None,
            earlier: None,
            has_model: false,
        }
    }

    /// Why this may not be the change that was meant, with the next step.
    pub fn caveat(&self) -> Option<&str> {
        self.caveat.as_deref()
    }

    /// Makes it the next round of a review.
    pub fn revise(&mut self, earlier: History) {
        self.by = self.by.take().or(earlier.review.assigned_to.clone());
        self.earlier = Some(earlier);
    }

    /// The reviewers that [`by`](Draft::by) names, which counts as the user's consent to them.
    /// With no name: `review.by`, else `auto` if a peer is enabled, else `human`.
    pub fn lineup(&mut self, bench: &Bench) -> Result<Lineup, Error> {
        let by = self.by.as_deref();
        let lineup = by.map_or_else(|| bench.usual(), |who| bench.named(who))?;
        self.by = by.map(|_| lineup.assignment().to_owned());
        self.has_model = !lineup.reviewers().is_empty();
        Ok(lineup)
    }

    fn is_for_person(&self) -> bool {
        self.by.as_deref() == Some(HUMAN)
    }

    /// A revision that says nothing takes the uncommitted work, which may be something else.
    fn is_unrelated_to(&self, earlier: &History) -> bool {
        let (Some(Source::Uncommitted), None, Some(change)) =
            (&self.source, &self.intent, &self.change)
        else {
            return false;
        };
        let diffs = earlier.proposals.iter().filter_map(|it| it.diff.as_ref());
        let known: HashSet<_> = diffs.flat_map(|it| &it.files).map(|it| &it.path).collect();
        !change.files.iter().any(|file| known.contains(&file.path))
    }

    /// Whether sending this means going on with an undecided review of the same change.
    fn rejoins(&self, twin: &Review, origin: Origin) -> bool {
        match origin {
            Origin::Mcp => !self.is_for_person() || twin.assigned_to.as_deref() == Some(HUMAN),
            // A person runs the same command again, to review it themselves.
            Origin::Terminal => {
                !self.has_model
                    && self.description.is_none()
                    && twin.intent == *self.intent.as_ref().unwrap_or(&self.title)
            }
            _ => false,
        }
    }

    pub(crate) fn into_submission(self, identity: Identity, project: &Project) -> Submission {
        let mut submission = Submission::new(self.title, identity);
        submission.description = self.description.or(self.body);
        submission.category = self.category;
        submission.assigned_to = self.by;
        submission.worktree = self.checkout.work_tree().to_str().map(str::to_owned);
        if let Some(earlier) = self.earlier {
            let description = earlier.proposal().and_then(|it| it.description.clone());
            submission.description = submission.description.or(description);
            submission.intent = earlier.review.intent;
            submission.revises = Some(earlier.review.id);
        } else {
            let usual = match self.change {
                Some(_) => "code_change",
                None => "plan_review",
            };
            submission.category.get_or_insert_with(|| usual.to_owned());
            submission.project = Some(project.name());
        }
        submission.intent = self.intent.unwrap_or(submission.intent);
        submission.diff = self.change.map(Diff::Ready);
        submission
    }
}

impl Project {
    /// Starts a review, or its next round. `origin` is the proposer's door.
    ///
    /// An agent, which is an MCP client or a script that the broker does not trust, gets no second
    /// verdict by sending a rejected change as a new review. Unless it asks for `human`, that is
    /// [refused](Error::TurnedDown); or, if the first review has been withdrawn or appealed and the
    /// draft names no reviewer, [diverted](Proposed::diverted) to a person.
    pub fn propose(
        &self,
        broker: &Broker,
        mut draft: Draft,
        identity: Identity,
        origin: Origin,
    ) -> Result<Proposed, Error> {
        let (checkout, source) = (draft.checkout.clone(), draft.source.clone());
        let proposed = |review| Proposed {
            review,
            repeated: false,
            diverted: false,
            twin: None,
            checkout,
            source,
        };
        let (mut twin, mut diverted) = (None, false);
        if let Some(earlier) = &draft.earlier {
            if draft.is_unrelated_to(earlier) {
                return Err(Error::Unrelated {});
            }
            diverted =
                origin == Origin::Mcp && !draft.is_for_person() && is_rejected_by_person(earlier);
        } else if let Some(change) = &draft.change {
            for history in twins(broker, &Effect::of_change(change))? {
                let is_shopping = !draft.is_for_person() && binds(&history, broker, origin);
                let review = history.review;
                if !review.status.is_decided() && draft.rejoins(&review, origin) {
                    return Ok(Proposed {
                        repeated: true,
                        ..proposed(review)
                    });
                }
                // A reviewer that was named is never swapped for another.
                if is_shopping && (review.status == Status::ChangesRequested || draft.by.is_some())
                {
                    let review_id = review.id;
                    return Err(Error::TurnedDown { review_id });
                }
                diverted |= is_shopping;
                twin = twin.or((review.status != Status::Closed).then_some(review));
            }
        }
        if diverted {
            draft.by = Some(HUMAN.to_owned());
        }
        let review = broker.submit(draft.into_submission(identity, self))?.review;
        Ok(Proposed {
            twin,
            diverted,
            ..proposed(review)
        })
    }
}

/// Whether a review has turned its diff down in a way that binds a proposer at this door.
fn binds(history: &History, broker: &Broker, origin: Origin) -> bool {
    turned_down_by(history).is_some_and(|verdict| match origin {
        Origin::Mcp => true,
        _ if broker.is_person(origin) => false,
        // A script may take back its own verdict, and no model is asked about a person's.
        _ => matches!(verdict.origin, Some(Origin::Peer | Origin::Mcp)),
    })
}

impl Proposed {
    /// Whether the index or the working tree that the change came from now holds another change
    /// than the review's. It is false if that cannot be told.
    pub fn has_moved_on(&self, broker: &Broker) -> bool {
        let differs = || {
            let source = self.source.as_ref();
            let source = source.filter(|it| !matches!(it, Source::Revision(_)))?;
            let now = self.checkout.change(source).ok()??.change;
            let history = broker.history(&self.review.id).ok()?;
            let reviewed = broker.change(history.proposal()?.diff.as_ref()?).ok()?;
            Some(now.text != reviewed.text)
        };
        differs().unwrap_or(false)
    }
}
