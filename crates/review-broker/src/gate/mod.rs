//! Decides whether approvals cover a change, one file at a time.
//!
//! A file is covered if an approved review, or a chain of them, leads from its old bytes and mode
//! to its new ones. A person's rejection of those bytes, in any review, cancels the approvals that
//! came before it. [`Gate::follow`] also finds approvals that were given on another base.
//!
//! ```
//! use gdd_review_broker::diff::{Blob, Change, FileChange, Mode, Tree};
//! use gdd_review_broker::gate::{Checkout, Coverage, Reason, Step};
//! use gdd_review_broker::*;
//! # struct Host;
//! # impl Workspace for Host {
//! #     fn tree(&self, _: Option<&str>) -> Box<dyn Tree> { unreachable!() }
//! # }
//! impl Checkout for Host {}
//!
//! let file = |text: &str| Some(Blob::new(Mode::File, text));
//! let change = Change::pinned(vec![FileChange::new("tide.txt", file("slack\n"), file("ebb\n"))])?;
//! let mut submission = Submission::new("Turn the tide", Identity::new("coder", "proposer", "1"));
//! submission.diff = Some(Diff::Ready(change));
//! let broker = Broker::in_memory(Host)?;
//! let id = broker.submit(submission)?.review.id;
//! broker.judge(&id, &Actor::new("me", Origin::Page), Judgement::new(Decision::Approved))?;
//!
//! let pin = |text: &str| file(text).as_ref().map(Pin::of);
//! let to = |text: &str| Step::new("tide.txt", pin("slack\n"), pin(text));
//! let mut gate = broker.gate(&Host);
//! assert!(matches!(gate.check(&to("ebb\n"))?, Coverage::Covered { .. }));
//! assert!(matches!(
//!     gate.check(&to("flood\n"))?,
//!     Coverage::Uncovered { reason: Reason::Changed, .. }
//! ));
//! # Ok::<(), Error>(())
//! ```

mod carried_rejections;
mod carry;
mod conflicts;
mod edits;
mod origin;
mod rejections;
mod replay;
mod rulings;
mod search;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::{fmt, io};

use serde::Serialize;

use crate::diff::{Blob, FileChange, Operation};
use crate::rules::Rules;
use crate::store::diffs;
use crate::store::file_transitions::{self, Among, Link};
use crate::transitions::{self, State};
use crate::{Broker, Decision, Error, Exclusions, History, Origin, Pin, Status, Verdict};

pub(crate) use self::carried_rejections::SEARCHED;
pub(crate) use self::edits::difference;
pub use self::rulings::{Rejection, Ruling};
pub use crate::broker::import::ImportedVerdict;
pub use crate::transitions::Step;

/// How many of a file's latest steps are converted, or searched for an explanation.
const RECENT: u16 = 64;

/// What the host knows about the repository that is gated. The defaults suit one repository that
/// stores files exactly as they are on disk.
pub trait Checkout {
    /// Whether this review's diff was proposed for this repository.
    fn owns(&self, review: &History) -> bool {
        let _ = review;
        true
    }

    /// The other steps that the repository may record for a change that was read from disk, as
    /// when it converts line ends.
    fn stored_forms(&self, on_disk: &FileChange) -> io::Result<Vec<Step>> {
        let _ = on_disk;
        Ok(Vec::new())
    }

    /// Whether the file had this content before the change that is gated. A rename or a copy is
    /// covered only if its source did, or is covered itself.
    fn has_landed(&self, path: &str, version: &Pin) -> io::Result<bool> {
        let _ = (path, version);
        Ok(false)
    }

    /// The version that a file has before the change that is gated, if it exists and that is known.
    fn base_version(&self, path: &str) -> io::Result<Option<Pin>> {
        let _ = path;
        Ok(None)
    }

    /// The bytes of a version that the gate was told about, if they can be had.
    fn content(&self, version: &Pin) -> io::Result<Option<Vec<u8>>> {
        let _ = version;
        Ok(None)
    }

    /// The repository's own merge of three texts, given as ours, the base and theirs. Without it,
    /// no approval [follows](Gate::follow) a change to a file that the new base has changed too.
    fn merge(&self, texts: [&[u8]; 3]) -> io::Result<Option<Merged>> {
        let _ = texts;
        Ok(None)
    }

    /// Those of the paths at which the repository has no file any more.
    fn vanished(&self, paths: Vec<String>) -> io::Result<Vec<String>> {
        let _ = paths;
        Ok(Vec::new())
    }

    /// Whether the repository's history has moved the file at `from` to `to`.
    fn was_renamed(&self, from: &str, to: &str) -> io::Result<bool> {
        let _ = (from, to);
        Ok(false)
    }
}

/// What a [`Checkout`] makes of two changes to one text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merged {
    /// The text with both.
    Clean(Vec<u8>),
    /// The same with each conflict marked as git does, and alike every time.
    Conflicted(Vec<u8>),
}

/// The gate's answer for one step.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coverage {
    /// It may land.
    #[non_exhaustive]
    Covered {
        /// The reviews that lead to it.
        reviews: Vec<String>,
        /// Whether an override makes up some of the way.
        overridden: bool,
        /// The approvals that those reviews gave.
        approvals: Vec<Ruling>,
    },
    /// It may not.
    #[non_exhaustive]
    Uncovered {
        /// Why.
        reason: Reason,
        /// The review that comes closest.
        review_id: Option<String>,
        /// Whether the step resolves a conflict with a change that may land.
        is_resolution: bool,
        /// The file with those conflicts marked, if the way from there is less to read than the
        /// step itself. An approval of that way covers the step.
        conflicted: Option<Blob>,
    },
}

impl Coverage {
    fn lacking(reason: Reason, review_id: Option<String>) -> Coverage {
        Coverage::Uncovered {
            reason,
            review_id,
            is_resolution: reason == Reason::Conflict,
            conflicted: None,
        }
    }

    /// This answer, with what another has found out about a conflict.
    fn with_conflict_of(self, other: Option<Coverage>) -> Coverage {
        match (self, other) {
            (
                Coverage::Uncovered {
                    reason, review_id, ..
                },
                Some(Coverage::Uncovered {
                    is_resolution: true,
                    conflicted,
                    ..
                }),
            ) => Coverage::Uncovered {
                reason,
                review_id,
                is_resolution: true,
                conflicted,
            },
            (own, _) => own,
        }
    }
}

/// Why a step is not covered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// No review has this version.
    Unreviewed,
    /// Its review has no verdict yet.
    Pending,
    /// Its reviewer asked for changes.
    Rejected,
    /// Its review was withdrawn.
    Withdrawn,
    /// Other content was approved.
    Changed,
    /// This content was approved with another mode.
    ModeChanged,
    /// This version was approved as a change to some other version, or as the rename of a file
    /// that nothing covers.
    OtherBase,
    /// It was approved for another repository.
    OtherRepository,
    /// The approval came from a script, as an agent's own would.
    ScriptApproval,
    /// The reviewer who approved was not shown this file.
    Skipped,
    /// The approved diff was never checked against this file's content.
    Unchecked,
    /// It is one of the host's own logs or databases, which no review holds.
    OwnState,
    /// It was approved, but a person has turned it down.
    TurnedDown,
    /// A merge leaves out a change that one of its sides made to it, and no review shows that.
    DroppedByMerge,
    /// It was rebased or merged with a conflict, and the resolution is not reviewed.
    Conflict,
    /// Only a person may approve this path, and no person has.
    NeedsPerson,
}

impl Reason {
    /// Whether this, which was found by following a change, should be given in place of `exact`,
    /// which comes from the reviews of the step's own versions.
    pub fn says_more_than(self, exact: Reason) -> bool {
        exact == Reason::Unreviewed
            || (self, exact) == (Reason::Conflict, Reason::OtherBase)
            || (exact.is_vague() && !self.is_vague())
    }

    /// Whether it only says that no review has the step, and is no verdict on one that does.
    pub fn is_vague(self) -> bool {
        use Reason::{Changed, Conflict, OtherBase, Unchecked, Unreviewed};
        matches!(
            self,
            Unreviewed | Changed | OtherBase | Unchecked | Conflict
        )
    }
}

/// Where a review's proposal stands, as far as the gate cares.
struct Standing {
    /// `None` if the approval counts.
    fault: Option<Reason>,
    /// The id of the verdict that approved it.
    approval: Option<i64>,
    /// That verdict.
    verdict: Option<Verdict>,
    skipped: HashSet<String>,
    /// Where each renamed or copied file came from.
    sources: HashMap<String, (String, State)>,
    /// Where each renamed file went.
    renames: HashMap<String, String>,
    is_by_person: bool,
}

/// Checks steps against a broker's reviews. Make a new one for each decision: it remembers the
/// verdicts that it has read.
pub struct Gate<'a> {
    broker: &'a Broker,
    checkout: &'a dyn Checkout,
    rules: Rules,
    exclusions: Exclusions,
    /// The paths that only a person may approve.
    reserved: Option<Exclusions>,
    /// Whether the search is on behalf of a file at such a path.
    traces_reserved: bool,
    overrides: bool,
    /// By path: the version that a person's rejection of the whole change stands against, and
    /// their review.
    barred: HashMap<String, (State, String)>,
    /// By path: where the file was when a person turned down a change to it.
    former_paths: BTreeMap<String, String>,
    /// By proposal.
    standings: HashMap<i64, Standing>,
    /// By link: its forms in the repository.
    forms: HashMap<i64, Vec<Link>>,
    /// The versions that the search for a source has met, and how far back it is.
    traced: HashSet<(String, State)>,
    depth: usize,
    edits: edits::Cache,
    /// How many merges have led nowhere.
    wasted_merges: usize,
}

impl fmt::Debug for Gate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").finish_non_exhaustive()
    }
}

impl<'a> Gate<'a> {
    pub(crate) fn new(broker: &'a Broker, checkout: &'a dyn Checkout, rules: Rules) -> Self {
        Gate {
            broker,
            checkout,
            rules,
            exclusions: Exclusions::default(),
            reserved: None,
            traces_reserved: false,
            overrides: false,
            barred: HashMap::new(),
            former_paths: BTreeMap::new(),
            standings: HashMap::new(),
            forms: HashMap::new(),
            traced: HashSet::new(),
            depth: 0,
            edits: edits::Cache::default(),
            wasted_merges: 0,
        }
    }

    /// Sets the files that an approval covers even if the reviewer was not shown them.
    pub fn with_exclusions(self, exclusions: Exclusions) -> Self {
        Gate { exclusions, ..self }
    }

    /// Sets the paths that only an approval from the page or a terminal covers. A trusted script's
    /// does not, and neither does an override.
    pub fn with_person_required(self, paths: Option<Exclusions>) -> Self {
        Gate {
            reserved: paths,
            ..self
        }
    }

    /// Counts what [`Broker::record_override`] recorded, which by default it does not.
    pub fn with_overrides(self, overrides: bool) -> Self {
        Gate { overrides, ..self }
    }

    /// Whether approvals of these very versions cover the step, and if not, why.
    pub fn check(&mut self, step: &Step) -> Result<Coverage, Error> {
        self.check_among(step, &[])
    }

    /// The same for one of the steps of a change, which may hold the source of a rename.
    fn check_among(&mut self, step: &Step, change: &[Step]) -> Result<Coverage, Error> {
        let (path, ends) = (step.path.as_str(), step.ends());
        if let Some(covered) = self.search(path, &ends, &[], change)? {
            return Ok(covered);
        }
        let mut converted = Vec::new();
        for link in self.latest(path, Among::ReadFromDisk)? {
            let forms = self.forms(path, &link)?;
            if !forms.is_empty() {
                converted.extend_from_slice(&forms);
                if let Some(covered) = self.search(path, &ends, &converted, change)? {
                    return Ok(covered);
                }
            }
            // Converting is slow, and what comes before the step that made the base has landed.
            let makes_base = |it: &Link| it.ends.as_ref().is_some_and(|it| it[1] == ends[0]);
            let has_landed = makes_base(&link) || forms.iter().any(makes_base);
            if link.ends.is_none() {
                converted.push(link);
            } else if has_landed && self.fault(path, &link)?.is_none() {
                break;
            }
        }
        self.explain(path, &ends, converted, change)
    }

    fn latest(&self, path: &str, among: Among<'_>) -> Result<Vec<Link>, Error> {
        self.broker
            .read_small(|db| file_transitions::links(db, path, among, i64::MAX, RECENT))
    }

    fn forms(&mut self, path: &str, link: &Link) -> Result<Vec<Link>, Error> {
        let Some([before, after]) = &link.ends else {
            return Ok(Vec::new());
        };
        if let Some(known) = self.forms.get(&link.id) {
            return Ok(known.clone());
        }
        let on_disk = FileChange::new(path, self.blob(before)?, self.blob(after)?);
        let stored = self.checkout.stored_forms(&on_disk);
        let forms = stored
            .map_err(Error::storage)?
            .into_iter()
            .map(|step| Link {
                ends: Some(step.ends()),
                ..link.clone()
            });
        let forms: Vec<Link> = forms.filter(|form| form.ends != link.ends).collect();
        self.forms.insert(link.id, forms.clone());
        Ok(forms)
    }

    fn blob(&self, state: &str) -> Result<Option<Blob>, Error> {
        let read = |(mode, sha256)| self.broker.read(|db| diffs::blob(db, mode, sha256));
        state.split_once(' ').map(read).transpose()
    }

    /// Why a link does not count; `None` if it does.
    fn fault(&mut self, path: &str, link: &Link) -> Result<Option<Reason>, Error> {
        let Some((review, proposal)) = &link.source else {
            let counts = self.overrides && !self.is_reserved(path);
            return Ok((!counts).then_some(Reason::Unreviewed));
        };
        self.load_standing(review, *proposal)?;
        let standing = &self.standings[proposal];
        let is_unseen = standing.skipped.contains(path) && !self.exclusions.matches(path);
        let mut fault = standing.fault.or(is_unseen.then_some(Reason::Skipped));
        if fault.is_none() && self.turned_down_in(path, link)?.is_some() {
            fault = Some(Reason::TurnedDown);
        }
        let fault = fault.or(self.lacks_person(path, standing));
        match (fault, standing.sources.get(path).cloned()) {
            (None, Some((source, state))) => {
                let is_sound = self.on_behalf_of(path, |gate| gate.is_sound(&source, &state));
                Ok((!is_sound?).then_some(Reason::OtherBase))
            }
            _ => Ok(fault),
        }
    }

    /// Runs a search under other names that is to cover `path`. If only a person may approve that,
    /// the same holds for all that the search finds.
    fn on_behalf_of<T>(&mut self, path: &str, search: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.traces_reserved;
        self.traces_reserved = self.is_reserved(path);
        let found = search(self);
        self.traces_reserved = outer;
        found
    }

    fn is_reserved(&self, path: &str) -> bool {
        self.traces_reserved || (self.reserved.as_ref()).is_some_and(|paths| paths.matches(path))
    }

    fn lacks_person(&self, path: &str, standing: &Standing) -> Option<Reason> {
        let origin = standing.verdict.as_ref().and_then(|verdict| verdict.origin);
        let is_enough = origin.is_some_and(Origin::is_person) || !self.is_reserved(path);
        (!is_enough).then_some(Reason::NeedsPerson)
    }

    fn load_standing(&mut self, review: &str, proposal: i64) -> Result<&Standing, Error> {
        if !self.standings.contains_key(&proposal) {
            let standing = self.standing(self.broker.history(review)?, proposal);
            self.standings.insert(proposal, standing);
        }
        Ok(&self.standings[&proposal])
    }

    fn standing(&self, mut history: History, proposal: i64) -> Standing {
        history.proposals.retain(|round| round.id <= proposal);
        let (history, review) = (&history, &history.review);
        let mut verdicts = history.verdicts.iter();
        let last_word = verdicts.rfind(|verdict| {
            verdict.proposal_id == Some(proposal) && verdict.decision != Decision::Comment
        });
        let approval = last_word.filter(|verdict| {
            verdict.decision == Decision::Approved && review.has_approved(proposal)
        });
        let is_withdrawn = review.status == Status::Closed && !review.approved;
        let fault = match (approval.map(|verdict| verdict.origin), review.status) {
            _ if !self.checkout.owns(history) => Some(Reason::OtherRepository),
            (Some(Some(Origin::Script)), _) if !self.rules.trust_scripts => {
                Some(Reason::ScriptApproval)
            }
            (Some(Some(_)), _) => None,
            (Some(None), _) => Some(Reason::Unchecked),
            // A later round has taken its place.
            (None, _) if review.proposal_id != proposal && !is_withdrawn => {
                Some(Reason::Unreviewed)
            }
            (None, Status::ChangesRequested) => Some(Reason::Rejected),
            (None, Status::Closed) => Some(Reason::Withdrawn),
            (None, _) => Some(Reason::Pending),
        };

        // A file that was renamed unseen has not been deleted under review either.
        let unseen = approval.iter().flat_map(|verdict| &verdict.skipped);
        let mut skipped: HashSet<String> = unseen.map(|it| it.path.clone()).collect();
        let diff = history.proposal().and_then(|it| it.diff.as_ref());
        let files = diff.iter().flat_map(|diff| &diff.files);
        let renamed = (files.clone()).filter(|file| file.operation == Operation::Rename);
        let renames = renamed.filter_map(|file| Some((file.old_path.clone()?, file.path.clone())));
        let sources = files.filter_map(|file| {
            let source = (
                file.old_path.clone()?,
                transitions::state(file.before.as_ref()),
            );
            Some((file.path.clone(), source))
        });
        let sources: HashMap<String, (String, State)> = sources.collect();
        let unseen = sources.iter().filter(|(path, _)| skipped.contains(*path));
        skipped.extend(unseen.map(|(_, it)| it.0.clone()).collect::<Vec<_>>());
        Standing {
            fault,
            approval: approval.map(|verdict| verdict.id),
            verdict: approval.cloned(),
            skipped,
            sources,
            renames: renames.collect(),
            is_by_person: (approval.and_then(|verdict| verdict.origin))
                .is_some_and(|origin| self.rules.is_person(origin)),
        }
    }

    /// Finds the review that comes closest, and what is wrong with it.
    fn explain(
        &mut self,
        path: &str,
        [base, target]: &[State; 2],
        mut links: Vec<Link>,
        change: &[Step],
    ) -> Result<Coverage, Error> {
        links.extend(self.latest(path, Among::To(target))?);
        links.extend(self.latest(path, Among::From(base))?);
        let hash = |state: &str| state.split_once(' ').map(|it| it.1.to_owned());
        let mut found = Vec::new();
        for link in &links {
            let Some((review, _)) = &link.source else {
                continue;
            };
            let (rank, reason) = match (&link.ends, self.fault_among(path, link, change)?) {
                (_, Some(Reason::Unreviewed)) => continue,
                (Some([from, to]), Some(fault)) if (from, to) == (base, target) => (4, fault),
                (Some([from, to]), None) if from == base && hash(to) == hash(target) => {
                    (3, Reason::ModeChanged)
                }
                (Some([_, to]), None) if to == target => (2, Reason::OtherBase),
                (Some([from, _]), None) if from == base => (1, Reason::Changed),
                (None, None | Some(Reason::Unchecked)) => (0, Reason::Unchecked),
                _ => continue,
            };
            let review = match reason {
                Reason::TurnedDown => self.turned_down_in(path, link)?,
                _ => Some(review.clone()),
            };
            found.push((rank, link.id, reason, review));
        }
        // A rejection says more than another review's withdrawal, whichever came last.
        if (found.iter()).any(|near| matches!(near.2, Reason::TurnedDown | Reason::Rejected)) {
            found.retain(|near| near.2 != Reason::Withdrawn);
        }
        let best = found.into_iter().max_by_key(|it| (it.0, it.1));
        let reason = best.as_ref().map_or(Reason::Unreviewed, |near| near.2);
        Ok(Coverage::lacking(reason, best.and_then(|near| near.3)))
    }
}
