//! Signed approvals, which travel with git.
//!
//! An [`Attester`] writes what the local reviews say about a range to the user's own ref under
//! `refs/gdd/signers/`. In any clone that has fetched those refs, [`Gate::check_attested`] judges a
//! range by them, with the same search as the local gate.
//!
//! ```no_run
//! use gdd_tandem::Project;
//! use gdd_tandem::attest::Attester;
//! use gdd_tandem::gate::Gate;
//!
//! let project = Project::discover(".".as_ref())?;
//! let gate = Gate::new(&project, project.database()?);
//! Attester::new(&gate).pushing_to(Some("origin")).attest(Some("main...HEAD"))?;
//! assert!(gate.check_attested("main...HEAD")?.open);
//! # Ok::<(), gdd_tandem::Error>(())
//! ```

mod additions;
mod contents;
mod evidence;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod index;
mod own_ref;
mod range_files;
mod record;
mod signed_commit;
mod signers;
mod ssh;
mod traced;

use gdd_git::Git;
use gdd_review_broker::gate::Step;
use serde::Serialize;

pub(crate) use evidence::Evidence;
pub(crate) use range_files::RangeFiles;
pub(crate) use record::FileTransition;
pub(crate) use signers::Signers;
#[cfg(feature = "setup")]
pub(crate) use ssh::SigningKey;

use crate::Error;
use crate::gate::{Approvals, Gate, Uncovered};
use index::Index;
use own_ref::OwnRef;
use record::{Record, Verdict};

/// The file that lists whose records count, from the project's root.
pub(crate) const ALLOWED_SIGNERS: &str = ".planning/allowed_signers";
pub(crate) const FETCH_RECORDS: &str = "git fetch origin 'refs/gdd/signers/*:refs/gdd/signers/*'";
const REFS: &str = "refs/gdd/signers";

/// How often a push is tried while another machine keeps moving the ref.
const PUSHES: usize = 3;

/// Signs what a gate's reviews say.
#[derive(Debug, Clone)]
pub struct Attester<'a> {
    gate: &'a Gate,
    has_terminal: bool,
    pushes: bool,
    remote: Option<String>,
}

/// What one run has added.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Attested {
    /// The signer's ref.
    #[serde(rename = "ref")]
    pub ref_name: String,
    /// Its commit. `None` while there has been nothing to record.
    pub commit: Option<String>,
    /// How many approvals are new. Each is of one file's transition.
    pub approvals: usize,
    /// How many rejections by a person are new.
    pub rejections: usize,
    /// How many earlier records were revoked.
    pub revocations: usize,
    /// Whether the remote has the commit now.
    pub pushed: bool,
    /// The files that no local review covers.
    pub uncovered: Vec<Uncovered>,
    /// What else the user should know, as sentences.
    pub warnings: Vec<String>,
}

impl<'a> Attester<'a> {
    /// One that pushes nothing, and asks for no passphrase on the terminal.
    pub fn new(gate: &'a Gate) -> Attester<'a> {
        Attester {
            gate,
            has_terminal: false,
            pushes: false,
            remote: None,
        }
    }

    /// Lets ssh and git ask for a passphrase or a password on the terminal.
    pub fn with_terminal(self, has_terminal: bool) -> Self {
        Attester {
            has_terminal,
            ..self
        }
    }

    /// Joins the ref with its copy on a remote, and pushes it there. `remote` is a name or an
    /// address; by default it is where git pushes this branch.
    pub fn pushing_to(self, remote: Option<&str>) -> Self {
        Attester {
            pushes: true,
            remote: remote.map(str::to_owned),
            ..self
        }
    }

    /// Records what covers a range, by default this branch since it left the default one. It also
    /// records people's rejections, and revokes what no longer stands, in or outside the range.
    pub fn attest(&self, range: Option<&str>) -> Result<Attested, Error> {
        let reviews = Approvals::of(self.gate)?;
        let range = match range {
            Some(range) => range.to_owned(),
            None => reviews.git.since_default_branch()?,
        };
        self.run(reviews, &[range])
    }

    /// The same for the branches of a push, which `updates` lists as git does for a `pre-push` hook.
    /// A push with nothing to send still brings the records up to date. `None` if it sends only
    /// tags or deletions, or there are no reviews here.
    pub fn attest_push(&self, updates: &str) -> Result<Option<Attested>, Error> {
        let reviews = Approvals::of(self.gate)?;
        let git = &reviews.git;
        let mut ranges = Vec::new();
        for line in updates.lines().filter(|_| !reviews.is_empty()) {
            // The name of what is pushed comes first, and may hold spaces.
            let words: Vec<&str> = line.split(' ').collect();
            let [.., new, branch, old] = words[..] else {
                continue;
            };
            if branch.starts_with("refs/heads/") && git.commit(new)?.is_some() {
                let starts = git.default_branch()?.into_iter().chain([old.to_owned()]);
                let mut since = starts.map(|start| format!("{start}...{new}"));
                let is_work =
                    |range: &String| git.span(range).is_ok_and(|span| span.old != span.new);
                ranges.push(
                    since
                        .find(is_work)
                        .unwrap_or_else(|| format!("{new}...{new}")),
                );
            }
        }
        if updates.trim().is_empty() && !reviews.is_empty() && git.commit("HEAD")?.is_some() {
            let copies = ["for-each-ref", "--points-at=HEAD", "refs/remotes"];
            let is_pushed = !git.line(&copies, b"")?.is_empty();
            let branch = git.since_default_branch().ok().filter(|_| is_pushed);
            ranges.push(branch.unwrap_or_else(|| "HEAD...HEAD".to_owned()));
        }
        (!ranges.is_empty())
            .then(|| self.run(reviews, &ranges))
            .transpose()
    }

    fn run(&self, reviews: Approvals<'_>, ranges: &[String]) -> Result<Attested, Error> {
        let git = &reviews.git;
        let key = ssh::SigningKey::of(git, reviews.project.work_tree())?;
        let own = OwnRef::new(git, key, self.has_terminal)?;
        let mut run = Run {
            reviews: &reviews,
            approved: Vec::new(),
            steps: Vec::new(),
            done: Attested {
                ref_name: own.name.clone(),
                warnings: reviews.warnings.clone(),
                ..Attested::default()
            },
            own,
        };
        for range in ranges {
            let found = reviews.in_range(range)?;
            let record =
                |(file, rulings): (_, Vec<_>)| Record::new(Verdict::Approved, vec![file], &rulings);
            run.approved.extend(found.covered.into_iter().map(record));
            run.steps.extend(found.steps);
            run.done.uncovered.extend(found.decision.uncovered);
        }
        match self.pushes {
            true => run.record_and_push(&self.push_address(git)?)?,
            false => _ = run.record(None)?,
        }
        run.done.warnings.dedup();
        Ok(run.done)
    }

    fn push_address(&self, git: &Git) -> Result<String, Error> {
        let mut remote = self.remote.clone().unwrap_or_default();
        if remote.is_empty()
            && let Some(branch) = git.optional_line(&["symbolic-ref", "-q", "HEAD"])?
        {
            remote = git.line(
                &["for-each-ref", "--format=%(push:remotename)", &branch],
                b"",
            )?;
        }
        let is_default = matches!(remote.as_str(), "" | ".");
        let remote = if is_default { "origin" } else { &remote };
        if git
            .line(&["remote"], b"")?
            .lines()
            .any(|name| name == remote)
        {
            return Ok(git.line(&["remote", "get-url", "--push", "--", remote], b"")?);
        }
        match is_default {
            true => Err(Error::git(
                "there is no remote `origin`; name one with `--remote`",
            )),
            false => Ok(remote.to_owned()),
        }
    }
}

/// One run, with what the ranges hold.
struct Run<'a> {
    reviews: &'a Approvals<'a>,
    own: OwnRef<'a>,
    approved: Vec<Record>,
    steps: Vec<Step>,
    done: Attested,
}

impl Run<'_> {
    /// Brings the local ref up to date with the reviews, and with the remote's commit.
    fn record(&mut self, remote: Option<String>) -> Result<own_ref::Copies, Error> {
        let copies = self.own.copies(remote)?;
        let mut index = Index::new(&self.reviews.git, &copies.tips);
        let added = additions::additions(self.reviews, &mut index, &self.approved, &self.steps)?;
        self.done.commit = self.own.add(&copies, &added)?;
        self.done.warnings.extend_from_slice(&copies.warnings);
        for record in added {
            *match record.verdict {
                Verdict::Approved => &mut self.done.approvals,
                Verdict::Rejected => &mut self.done.rejections,
                Verdict::Revoked => &mut self.done.revocations,
            } += 1;
        }
        Ok(copies)
    }

    fn record_and_push(&mut self, url: &str) -> Result<(), Error> {
        let unpushed = |error: Error| {
            Error::git(format!(
                "the records are kept here, but could not be pushed: {error}"
            ))
        };
        let mut remote = match self.own.fetch(url) {
            Ok(remote) => remote,
            Err(error) => return self.record(None).and(Err(unpushed(error))),
        };
        for tries in 1.. {
            let copies = self.record(remote.clone())?;
            let Some(commit) = &self.done.commit else {
                break;
            };
            let Err(error) = self.own.push(&copies, commit, url) else {
                self.done.pushed = true;
                break;
            };
            match self.own.fetch(url) {
                Ok(moved) if moved != remote && tries < PUSHES => remote = moved,
                _ => return Err(unpushed(error)),
            }
        }
        Ok(())
    }
}
