//! The gate for a machine with no database: signed records stand in for the reviews.
//!
//! After a rebase, a record's old contents are worked out from the new ones, and the merge is
//! repeated. That fails if the rebase cannot be undone cleanly, has over 256 files, or is from a
//! base that the clone lacks or that is over 64 changes of the file old. The signer then attests
//! again.

use gdd_git::{Git, Span};

use super::drops::SHALLOW;
use super::gated_change::GatedChange;
use super::{Decision, Gate};
use crate::Error;
use crate::attest::{Evidence, FETCH_RECORDS, Signers};
use crate::settings::gate::GateSettings;

const BRANCHES: &str = "origin '+refs/heads/*:refs/remotes/origin/*'";

/// A range that is to land on the branch at its left end.
pub(super) struct Landing {
    pub(super) change: GatedChange,
    pub(super) span: Span,
    /// The left end itself. The settings and the signers are read here and not at the merge base,
    /// which whoever made the change has chosen.
    trunk: String,
}

impl Gate {
    /// Decides on a range by the [signed records](crate::attest) in this clone, and asks no database.
    pub fn check_attested(&self, range: &str) -> Result<Decision, Error> {
        let git = self.git()?;
        let landing = match self.landing(git.clone(), range) {
            Err(Error::Git { problem }) if is_shallow(&git)? => {
                return Err(lacking_history(&problem));
            }
            Err(Error::Git { problem }) if range.starts_with("origin/") => {
                return Err(Error::git(format!(
                    "{problem}; a clone of one branch gets the others with `git fetch {BRANCHES}`"
                )));
            }
            landing => landing?,
        };
        landing.change.decide(|| self.inspect_attested(&landing))
    }

    pub(super) fn landing(&self, git: Git, range: &str) -> Result<Landing, Error> {
        let span = git.span(range)?;
        let trunk = trunk_of(&git, range, &span)?;
        let git = git.with_trunk(&trunk);
        let settings = GateSettings::committed(&self.project, &git, &trunk)
            .and_then(|settings| settings.following_renames(&git, &span.old, &trunk));
        let change = self.change_under(settings, git, span.old.clone(), Some(span.clone()))?;
        Ok(Landing {
            change,
            span,
            trunk,
        })
    }

    fn inspect_attested(&self, landing: &Landing) -> Result<Decision, Error> {
        let (change, git) = (&landing.change, &landing.change.git);
        let signers = Signers::trusted_by(&self.project, git, &landing.trunk)?;
        let mut evidence = Evidence::gather(git, &signers.tips, &landing.span)?;
        let mut unnamed = evidence.unnamed();
        unnamed.retain(|path| change.settings.requires(path));
        evidence.trace(unnamed)?;
        let inspect = |evidence: &mut Evidence<'_>| {
            self.inspect_with(change, || Ok((evidence.broker(&self.project)?, Vec::new())))
        };
        let mut decision = inspect(&mut evidence)?;
        let lacking = decision.uncovered.iter().map(|file| file.path.clone());
        if evidence.trace(lacking.collect())? {
            decision = inspect(&mut evidence)?;
        }
        if decision.warnings.iter().any(|warning| warning == SHALLOW) {
            return Err(lacking_history("the base of a merge is missing"));
        }

        let named = |record: &String| evidence.reviews_of(record);
        decision.review_ids = decision.review_ids.iter().flat_map(named).collect();
        decision.review_ids.sort();
        decision.review_ids.dedup();
        let files = (decision.uncovered.iter_mut()).map(|file| &mut file.review_id);
        let commits = (decision.commits.iter_mut()).map(|commit| &mut commit.review_id);
        for id in files.chain(commits) {
            *id = id.as_ref().and_then(|record| named(record).pop());
        }
        decision.warnings.extend_from_slice(&signers.warnings);
        decision.warnings.extend(evidence.warnings());
        if !decision.open && !signers.has_refs {
            (decision.warnings).push("this clone has no signed records".to_owned());
            decision.fetch = Some(FETCH_RECORDS.to_owned());
        } else if !decision.open && is_shallow(git)? {
            let why = "this clone is shallow, and following a rebase needs the base's history";
            decision.warnings.push(why.to_owned());
            decision.fetch = Some(fetch_history());
        }
        Ok(decision)
    }
}

/// The commit that a range is to land on: the left end of `A...B`, and not the merge base.
pub(super) fn trunk_of(git: &Git, range: &str, span: &Span) -> Result<String, Error> {
    Ok(match range.split_once("...") {
        Some((left, _)) => git.span(&format!("{left}..{}", span.new))?.old,
        None => span.old.clone(),
    })
}

fn fetch_history() -> String {
    format!("git fetch --unshallow {BRANCHES}")
}

fn is_shallow(git: &Git) -> Result<bool, Error> {
    Ok(git.line(&["rev-parse", "--is-shallow-repository"], b"")? == "true")
}

fn lacking_history(problem: &str) -> Error {
    // What follows the semicolon is advice that a clone of one branch cannot use.
    let (cause, _) = problem.split_once("; ").unwrap_or((problem, ""));
    Error::git(format!(
        "{cause}; this clone is shallow, so run `{}`",
        fetch_history()
    ))
}
