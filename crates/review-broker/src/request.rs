//! What callers hand to the broker. Start from `new` or `default`, then set the fields you need.

use gdd_reviewer::Recheck;

use crate::diff::Diff;
use crate::rules::{Judges, Rules};
use crate::{
    Check, Code, Commits, Decision, Error, Identity, Origin, Role, Severity, Side, Skipped, Status,
};

/// The most bytes in an intent, a description, a reason or a message.
const TEXT_LIMIT: usize = 1 << 20;
/// The most bytes in a name or a label, which every listing repeats.
const LABEL_LIMIT: usize = 4096;
/// The most findings in one verdict or comment.
const FINDINGS_LIMIT: usize = 10_000;

/// Who makes a move, and from where.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Actor {
    /// Their name.
    pub name: String,
    /// Where they act from.
    pub origin: Origin,
}

impl Actor {
    /// An actor with this name and origin.
    pub fn new(name: impl Into<String>, origin: Origin) -> Actor {
        Actor {
            name: name.into(),
            origin,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        required("the reviewer's name", &self.name, LABEL_LIMIT)
    }
}

/// Who sends a proposal, which decides what earlier reviews mean for it.
///
/// Bytes that are approved already are answered by that review, unless another reviewer is named.
/// For a script or an agent, work on the files of an open review that asks for changes is that
/// review's next round; and the very change that it turned down is answered by it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Proposer {
    /// A person, who may ask another reviewer in a new review.
    Person,
    /// A script or a hook.
    Script,
    /// An agent, over MCP or in its shell. It cannot take a review from a person.
    Agent,
}

impl Proposer {
    /// Whether a person stands behind the proposal, as one does behind a trusted script.
    pub(crate) fn is_attended(self, rules: Rules) -> bool {
        self == Proposer::Person || (self == Proposer::Script && rules.trust_scripts)
    }
}

/// A new review, or a new round of one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Submission {
    /// What the change is for, in a line.
    pub intent: String,
    /// Who proposes it. A revision keeps the first round's.
    pub identity: Identity,
    /// The explanation, or the plan itself, in Markdown.
    pub description: Option<String>,
    /// The diff. A plan has none.
    pub diff: Option<Diff>,
    /// Where in git's history the diff comes from, so that reviewers can be shown those files.
    pub commits: Option<Commits>,
    /// The proposer's name for the project. A revision keeps the old one if this is `None`.
    pub project: Option<String>,
    /// The checkout to check the diff in, as the [`Workspace`](crate::Workspace) understands it.
    pub worktree: Option<String>,
    /// Free text. A revision keeps the old one if this is `None`.
    pub category: Option<String>,
    /// The only reviewer that a pool may give it to. A revision keeps the old one if this is
    /// `None`.
    pub assigned_to: Option<String>,
    /// The id of the review that this revises.
    pub revises: Option<String>,
    /// Makes a retry safe: the same submission with the same key is stored once.
    pub idempotency_key: Option<String>,
    /// Who sends it. With `None`, a submission that names no review always starts one.
    pub proposer: Option<Proposer>,
    /// If an undecided review has this very change, that review answers. For a
    /// [person](Proposer::Person), it must have the same intent too.
    pub rejoins: bool,
    /// The proposer goes on to wait for a person's verdict. If a person has yet to judge a review of
    /// the same work, this takes that review up again, so that their drafts are not stranded.
    pub awaits_person: bool,
    /// The intent is only a stand-in, so a review that this turns out to continue keeps its own.
    pub has_default_intent: bool,
    /// It may be the next round of an approved review: the one that it [revises](Self::revises),
    /// or one whose change it only touches up. The earlier round's approval stands.
    pub reopens: bool,
    /// The reviews by which the host's [gate](crate::gate::Gate::follow) covers all of the diff.
    /// One of them answers, unless another reviewer is named.
    pub covered_by: Vec<String>,
    /// By present path: where a file was when a person turned down a change to it, if the
    /// repository has renamed it since. The host's [gate](crate::gate::Gate::former_paths) knows.
    pub former_paths: std::collections::BTreeMap<String, String>,
    /// It comes from an MCP client that has the reviewer's tools too.
    pub(crate) can_judge: bool,
}

impl Submission {
    /// As [`Submission::assigned_to`], lifts the assignment of an earlier round.
    pub const ANY_REVIEWER: &str = "auto";

    /// As [`Submission::assigned_to`], keeps the review for a person.
    pub(crate) const PERSON: &str = "human";

    /// A submission with no diff and no description.
    pub fn new(intent: impl Into<String>, identity: Identity) -> Submission {
        Submission {
            intent: intent.into(),
            identity,
            description: None,
            diff: None,
            commits: None,
            project: None,
            worktree: None,
            category: None,
            assigned_to: None,
            revises: None,
            idempotency_key: None,
            proposer: None,
            rejoins: false,
            awaits_person: false,
            has_default_intent: false,
            reopens: false,
            covered_by: Vec::new(),
            former_paths: Default::default(),
            can_judge: false,
        }
    }

    /// Whose verdicts answer for this change if it is the same as one that they judged.
    ///
    /// The Python broker's clients send one diff to several reviews, and judge each themselves.
    /// Holding them to their own verdicts would break them, and guard nothing.
    pub(crate) fn judges(&self) -> Judges {
        if self.can_judge {
            Judges::PeopleAndPeers
        } else {
            Judges::PeopleAndModels
        }
    }

    pub(crate) fn is_for_person(&self) -> bool {
        self.assigned_to.as_deref() == Some(Submission::PERSON)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let identity = &self.identity;
        required("intent", &self.intent, TEXT_LIMIT)?;
        required("agent_type", &identity.agent_type, LABEL_LIMIT)?;
        required("agent_role", &identity.agent_role, LABEL_LIMIT)?;
        required("phase", &identity.phase, LABEL_LIMIT)?;
        bounded("description", self.description.as_deref(), TEXT_LIMIT)?;
        if let Some(key) = &self.idempotency_key {
            required("the idempotency key", key, LABEL_LIMIT)?;
        }
        [
            ("plan", &identity.plan),
            ("task", &identity.task),
            ("project", &self.project),
            ("category", &self.category),
            ("the assigned reviewer", &self.assigned_to),
        ]
        .into_iter()
        .try_for_each(|(name, label)| bounded(name, label.as_deref(), LABEL_LIMIT))
    }
}

/// A finding on its way in.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("finding", "NewFinding"))]
pub struct Remark {
    /// The file. `None` for the description, or the change as a whole.
    pub path: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The last line, if it is about several.
    pub end_line: Option<u32>,
    /// The version of the file that the line counts in.
    pub side: Side,
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// The code that it is about. If that stands on another line, the finding moves there.
    pub quote: Option<String>,
    /// The text that would replace its lines.
    pub suggestion: Option<String>,
    /// Only gdd checks a finding, so no caller can set this.
    pub(crate) check: Option<Check>,
    /// Who raised it, if not simply its sender.
    pub(crate) raised_by: Vec<String>,
    pub(crate) other_wordings: Vec<String>,
    /// It repeats a dismissed finding, and is only for the record.
    pub(crate) is_suppressed: bool,
}

impl Remark {
    /// A remark on the change as a whole.
    pub fn new(severity: Severity, message: impl Into<String>) -> Remark {
        Remark {
            path: None,
            line: None,
            end_line: None,
            side: Side::New,
            severity,
            message: message.into(),
            quote: None,
            suggestion: None,
            check: None,
            raised_by: Vec::new(),
            other_wordings: Vec::new(),
            is_suppressed: false,
        }
    }

    /// Places the remark on a line of a file, as it is after the change.
    pub fn at(self, path: impl Into<String>, line: u32) -> Remark {
        Remark {
            path: Some(path.into()),
            line: Some(line),
            ..self
        }
    }
}

/// A verdict on its way in.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[doc(alias("verdict", "NewVerdict"))]
pub struct Judgement {
    /// What the reviewer says.
    pub decision: Decision,
    /// Why. Anything but an approval needs a reason or a finding.
    pub reason: Option<String>,
    /// Remarks on particular places.
    pub findings: Vec<Remark>,
    /// A diff to use in place of the proposed one. It is always checked, and cannot come with an
    /// approval.
    pub counter_patch: Option<Diff>,
    /// Files that the reviewer was not shown.
    pub skipped: Vec<Skipped>,
    /// The [`Review::proposal_id`](crate::Review::proposal_id) that the reviewer read. The
    /// verdict is refused if another has replaced it.
    pub seen: Option<i64>,
    /// What a model said of the open findings.
    pub(crate) rechecks: Vec<(i64, Recheck)>,
}

impl Judgement {
    /// A verdict with no reason.
    pub fn new(decision: Decision) -> Judgement {
        let (findings, skipped) = (Vec::new(), Vec::new());
        Judgement {
            decision,
            reason: None,
            findings,
            counter_patch: None,
            skipped,
            seen: None,
            rechecks: Vec::new(),
        }
    }

    /// Adds the reason.
    pub fn because(self, reason: impl Into<String>) -> Judgement {
        Judgement {
            reason: Some(reason.into()),
            ..self
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        bounded("reason", self.reason.as_deref(), TEXT_LIMIT)?;
        check_findings(&self.findings)?;
        let unexplained = trimmed(self.reason.as_deref()).is_none() && self.findings.is_empty();
        match self.decision {
            Decision::Approved if self.counter_patch.is_some() => Err(Error::invalid(
                "a counter-patch cannot come with an approval; send it with `changes_requested`",
            )),
            Decision::ChangesRequested | Decision::Comment if unexplained => Err(Error::invalid(
                format!("`{}` needs a reason or a finding", self.decision),
            )),
            _ => Ok(()),
        }
    }
}

/// Shows that a claim is the caller's own.
///
/// The generation may be left out on a review's first claim, or when `reviewer` names the current
/// claimant and they held no earlier claim on it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("claim_token"))]
pub struct Ticket {
    /// The name that the claim was made under.
    pub reviewer: Option<String>,
    /// The [`Review::claim_generation`](crate::Review::claim_generation) that the claim returned.
    pub generation: Option<i64>,
    /// The caller's origin.
    pub origin: Origin,
}

impl Ticket {
    /// A ticket that names no claim.
    pub fn new(origin: Origin) -> Ticket {
        Ticket {
            reviewer: None,
            generation: None,
            origin,
        }
    }
}

/// A message on its way in.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Comment {
    /// The side that it speaks for.
    pub role: Role,
    /// The sender's origin. Messages from MCP clients and peers take turns; others do not.
    pub origin: Origin,
    /// The sender's name.
    pub author: Option<String>,
    /// The text. It may be blank if there are findings.
    pub body: String,
    /// Anything that the sender wants kept with it.
    pub metadata: Option<String>,
    /// Remarks on particular places.
    pub findings: Vec<Remark>,
    /// As [`Judgement::seen`].
    pub seen: Option<i64>,
}

impl Comment {
    /// An unsigned message with no findings.
    pub fn new(role: Role, origin: Origin, body: impl Into<String>) -> Comment {
        let (body, findings) = (body.into(), Vec::new());
        Comment {
            role,
            origin,
            author: None,
            body,
            metadata: None,
            findings,
            seen: None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        bounded("the author's name", self.author.as_deref(), LABEL_LIMIT)?;
        bounded("metadata", self.metadata.as_deref(), TEXT_LIMIT)?;
        check_findings(&self.findings)?;
        if self.findings.is_empty() {
            required("the message", &self.body, TEXT_LIMIT)
        } else {
            bounded("the message", Some(&self.body), TEXT_LIMIT)
        }
    }
}

/// Which reviews to list. Every condition must hold; the default lists all, in queue order.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Any of these statuses. Empty means all.
    pub statuses: Vec<Status>,
    /// Exactly this category.
    pub category: Option<String>,
    /// Any of these projects. Empty means all.
    pub projects: Vec<String>,
    /// Words that are each in the intent or the agent type, whatever their case, or start the id.
    pub search: Option<String>,
    /// Leaves out the reviews that only a person may judge.
    pub for_agents: bool,
    /// Latest change first, rather than by priority and then age.
    pub latest_first: bool,
    /// Rows to pass over.
    pub offset: usize,
    /// The most rows to return.
    pub limit: Option<usize>,
}

/// The text without surrounding white space; `None` if that leaves nothing.
pub(crate) fn trimmed(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

/// A reason for a dismissal or a withdrawal, trimmed and within the limit.
pub(crate) fn reason(text: Option<&str>) -> Result<Option<&str>, Error> {
    bounded("the reason", text, TEXT_LIMIT).map(|()| trimmed(text))
}

fn check_findings(findings: &[Remark]) -> Result<(), Error> {
    if findings.len() > FINDINGS_LIMIT {
        return Err(Error::new(
            Code::TooLarge,
            "there are more than 10,000 findings",
        ));
    }
    findings.iter().try_for_each(|finding| {
        bounded("a finding's path", finding.path.as_deref(), LABEL_LIMIT)?;
        bounded("a finding's quote", finding.quote.as_deref(), TEXT_LIMIT)?;
        bounded(
            "a finding's suggestion",
            finding.suggestion.as_deref(),
            TEXT_LIMIT,
        )?;
        required("a finding's message", &finding.message, TEXT_LIMIT)
    })
}

fn required(name: &str, text: &str, limit: usize) -> Result<(), Error> {
    if text.trim().is_empty() {
        return Err(Error::invalid(format!("{name} must not be blank")));
    }
    bounded(name, Some(text), limit)
}

fn bounded(name: &str, text: Option<&str>, limit: usize) -> Result<(), Error> {
    if text.is_some_and(|text| text.len() > limit) {
        let limit = if limit == TEXT_LIMIT {
            "1 MiB"
        } else {
            "4 KiB"
        };
        return Err(Error::new(
            Code::TooLarge,
            format!("{name} is over the limit of {limit}"),
        ));
    }
    Ok(())
}
