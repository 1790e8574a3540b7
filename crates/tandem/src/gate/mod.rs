//! The commit gate: is a staged change, or a range of commits, covered by approvals?
//!
//! ```no_run
//! use gdd_tandem::Project;
//! use gdd_tandem::gate::{Gate, Scope};
//!
//! let project = Project::discover(".".as_ref())?;
//! let database = project.database()?;
//! for file in Gate::new(&project, database).check(&Scope::Staged)?.uncovered {
//!     println!("{}: {:?}", file.path, file.reason);
//! }
//! # Ok::<(), gdd_tandem::Error>(())
//! ```

mod amend;
mod checkout;
mod claude_hook;
mod database;
mod decision;
mod drops;
mod inspect;
mod range;
mod settings;
mod staged;
mod ungated;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::thread;

use gdd_review_broker::gate::Reason;
use gdd_review_broker::{Actor, Identity, Origin, Review};

pub use decision::{Decision, RangeCommit, Uncovered, Waiver};

use crate::git::{Entry, Git, Span};
use crate::project::{is_own_state, real_path};
use crate::{Draft, Error, Project, ReviewSettings, Source};
use checkout::GitCheckout;
use database::Database;
use drops::Drops;
use inspect::Inspection;
use settings::GateSettings;
use staged::NextCommit;

/// What the gate is asked about.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The index, as a new commit.
    Staged,
    /// The index, as a replacement for `HEAD`.
    Amend,
    /// What [`Source::Revision`] takes.
    Range(String),
}

/// A project's gate. It never commits, and alters nothing in the repository.
#[derive(Debug, Clone)]
pub struct Gate {
    project: Project,
    database: PathBuf,
    trust_scripts: bool,
    index: Option<PathBuf>,
    git_dir: Option<PathBuf>,
    merging: Vec<String>,
}

/// A change, with the settings that it is judged by.
struct Case {
    git: Git,
    base: String,
    /// `None` for the index.
    span: Option<Span>,
    amends: bool,
    /// The commit takes no other paths from the index.
    only: Option<HashSet<String>>,
    settings: GateSettings,
    warnings: Vec<String>,
}

impl Gate {
    /// A gate that asks the reviews in `database`. If there is no such file, nothing is approved.
    pub fn new(project: &Project, database: impl Into<PathBuf>) -> Gate {
        Gate {
            project: project.clone(),
            database: database.into(),
            trust_scripts: false,
            index: None,
            git_dir: None,
            merging: Vec::new(),
        }
    }

    /// Counts the approvals that scripts gave.
    pub fn with_trusted_scripts(self, trust_scripts: bool) -> Gate {
        Gate {
            trust_scripts,
            ..self
        }
    }

    /// Heeds the variables by which git tells a hook what is being committed. `folder` is where
    /// the hook runs.
    pub fn with_git_variables(
        mut self,
        folder: &Path,
        variables: impl IntoIterator<Item = (std::ffi::OsString, std::ffi::OsString)>,
    ) -> Gate {
        for (name, value) in variables.into_iter().filter(|it| !it.1.is_empty()) {
            match name.to_str().unwrap_or_default() {
                "GIT_INDEX_FILE" => self.index = Some(folder.join(value)),
                "GIT_DIR" => self.git_dir = Some(folder.join(value)),
                name => self
                    .merging
                    .extend(name.strip_prefix("GITHEAD_").map(str::to_owned)),
            }
        }
        self
    }

    /// Decides. An error means that the gate is shut.
    pub fn check(&self, scope: &Scope) -> Result<Decision, Error> {
        let git = self.git()?;
        // Every commit waits for this, so the next steps are made ready while git lists the change.
        thread::scope(|threads| {
            let look = || self.look_at_database(&git).inspect(|_| git.expect_blobs());
            let ahead = thread::Builder::new().spawn_scoped(threads, look);
            let looked = || match ahead.map(|thread| thread.join()) {
                Ok(Ok(found)) => found,
                _ => look(),
            };
            let case = self.case(git.clone(), scope)?;
            case.conclude(|| self.inspect_with(&case, looked))
        })
    }

    /// Lets the files that are not covered through, as they are now, and records why. It is
    /// refused unless `review.allow_override` is set.
    pub fn record_override(
        &self,
        scope: &Scope,
        by: &Actor,
        reason: &str,
    ) -> Result<Decision, Error> {
        let case = self.case(self.git()?, scope)?;
        if !case.settings.allow_override {
            return Err(Error::Config {
                path: self.project.settings_path().into(),
                problem: "the gate can be overridden only once `review.allow_override` is true, \
                          and committed if git tracks this file"
                    .to_owned(),
            });
        }
        case.conclude(|| {
            let lacking = self.inspect(&case)?.uncovered;
            let steps: Vec<_> = lacking.into_iter().map(|file| file.step).collect();
            if !steps.is_empty() && !self.is_tracked(&case.git)? {
                self.broker_to_write()?
                    .record_override(&steps, by, reason)?;
            }
            self.inspect(&case)
        })
    }

    /// In the optimistic mode, proposes the commit that was just made, unless it is covered or
    /// has a review already.
    pub fn submit_head(&self, identity: Identity) -> Result<Option<Review>, Error> {
        let case = self.case(self.git()?, &Scope::Range("HEAD".to_owned()))?;
        let (Some(span), Some(Waiver::Optimistic)) = (&case.span, case.settings.waiver(false))
        else {
            return Ok(None);
        };
        let has_review = |it: &Uncovered| matches!(it.reason, Reason::Pending | Reason::Rejected);
        if self.inspect(&case)?.uncovered.iter().all(has_review) {
            return Ok(None);
        }
        let Some(draft) = Draft::from_git(&self.project, &Source::Revision(span.new.clone()))?
        else {
            return Ok(None);
        };
        let submission = draft.into_submission(identity, Origin::Script, &self.project);
        let broker = self.broker_to_write()?;
        let settings = ReviewSettings::load(&self.project, None)?;
        let receipt = broker
            .with_max_rounds(settings.max_rounds)
            .submit(submission)?;
        Ok((!receipt.repeated).then_some(receipt.review))
    }

    /// Git, with the index that is being committed.
    fn git(&self) -> Result<Git, Error> {
        let git = self.project.git()?;
        if let Some(given) = &self.git_dir {
            let [given_head, own_head] =
                [given.join("HEAD"), git.path("HEAD")?].map(|it| real_path(&it).ok());
            if given_head != own_head {
                return Err(Error::git(format!(
                    "GIT_DIR is {}, which is not the repository of {}; commit from inside that \
                     repository, or unset it",
                    given.display(),
                    self.project.root().display()
                )));
            }
        }
        Ok(match &self.index {
            Some(index) => git.with("GIT_INDEX_FILE", index),
            None => git,
        })
    }

    fn case(&self, git: Git, scope: &Scope) -> Result<Case, Error> {
        let span = match scope {
            Scope::Range(range) => Some(git.span(range)?),
            _ => None,
        };
        let old = span.as_ref().map(|span| span.old.as_str());
        let (base, file) = git.find_file(old, &self.project.settings_path())?;
        let (settings, fault) = match GateSettings::at(&self.project, &git, &base, file) {
            Ok(settings) => (settings, None),
            Err(fault) => (GateSettings::strictest(&self.project)?, Some(fault)),
        };
        let (amends, only, warnings) = (*scope == Scope::Amend, None, Vec::new());
        let mut case = Case {
            git,
            base,
            span,
            amends,
            only,
            settings,
            warnings,
        };
        if let Some(fault) = fault {
            // Or settings that were committed broken could never be mended.
            let path = self.project.settings_path();
            if !case.files()?.iter().any(|file| file.path == path) {
                return Err(fault);
            }
            case.warnings.push(format!(
                "{fault}; the default settings apply to this change"
            ));
        }
        Ok(case)
    }

    fn inspect(&self, case: &Case) -> Result<Decision, Error> {
        self.inspect_with(case, || self.look_at_database(&case.git))
    }

    fn inspect_with(
        &self,
        case: &Case,
        look: impl FnOnce() -> Result<Database, Error>,
    ) -> Result<Decision, Error> {
        let mut files = case.files()?;
        // While git tracks the database, nothing could approve its removal.
        let database = real_path(&self.database).ok();
        let is_database = |path| Some(self.project.work_tree().join(path)) == database;
        files.retain(|file| file.sides[1].is_some() || !is_database(file.path.clone()));
        let merge = match &case.span {
            Some(_) => None,
            None => case.git.merge_in_progress(&case.base, &self.merging)?,
        };
        let drops = match &case.span {
            Some(span) => Drops::in_range(case, span)?,
            None => Drops::staged(case, merge.as_ref())?,
        };
        let dropped = drops.files.iter().map(|dropped| &dropped.file);
        let paths: HashSet<&String> = files.iter().chain(dropped).map(|file| &file.path).collect();
        let file_count = paths.len();
        let found = match file_count == 0 {
            true => Database::Missing,
            false => look()?,
        };
        let (broker, warnings) = self.broker_to_read(found)?;
        let broker = broker.with_trusted_scripts(self.trust_scripts);
        let checkout = GitCheckout::new(&self.project, &case.git, &case.base);
        let gate = (broker.gate(&checkout))
            .with_exclusions(case.settings.exclusions.clone())
            .with_overrides(case.settings.allow_override);
        let mut inspection = Inspection::new(&case.git, gate, &checkout);
        inspection.decision.warnings = warnings;
        if drops.lacks_history {
            inspection.decision.warnings.push(drops::SHALLOW.to_owned());
        }
        inspection.decision.file_count = file_count;
        match &case.span {
            Some(span) => inspection.range(files, &drops, span)?,
            None => {
                let commit = NextCommit {
                    head: &case.base,
                    amends: case.amends,
                    merge: merge.as_ref(),
                    own_index: &self.project.git()?,
                };
                inspection.staged(files, &drops, &commit)?;
            }
        }
        Ok(inspection.finish())
    }
}

impl Case {
    /// The files that need an approval.
    fn files(&self) -> Result<Vec<Entry>, Error> {
        let mut files = match &self.span {
            Some(span) => self.git.tree_against(&span.old, &span.new)?,
            None => self.git.index_against(&self.base)?,
        };
        let is_taken = |path: &String| self.only.as_ref().is_none_or(|only| only.contains(path));
        // Reviews leave gdd's own logs out. One that git tracks already may go on; a new one may not.
        let is_tracked_log = |file: &Entry| {
            let [before, after] = &file.sides;
            let keeps_mode = before
                .as_ref()
                .is_some_and(|old| after.iter().all(|new| new.0 == old.0));
            keeps_mode && is_own_state(&file.path)
        };
        files.retain(|file| {
            self.settings.requires(&file.path) && is_taken(&file.path) && !is_tracked_log(file)
        });
        Ok(files)
    }

    /// Applies the settings that open the gate whatever `inspect` would find.
    fn conclude(
        &self,
        inspect: impl FnOnce() -> Result<Decision, Error>,
    ) -> Result<Decision, Error> {
        if let Some(waiver) = self.settings.waiver(self.span.is_some()) {
            return Ok(Decision::waived(waiver));
        }
        let mut decision = match inspect() {
            Err(fault) if self.settings.fail_open => Decision {
                warnings: vec![fault.to_string()],
                ..Decision::default()
            },
            outcome => outcome?,
        };
        if self.settings.fail_open && !decision.open {
            (decision.open, decision.waived) = (true, Some(Waiver::FailOpen));
        }
        decision.warnings.extend_from_slice(&self.warnings);
        Ok(decision)
    }
}
