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
mod approved_steps;
mod attested;
mod checkout;
mod claude_hook;
mod contents;
mod coverage;
mod database;
mod decision;
mod drops;
mod gated_change;
mod incoming;
mod inspect;
mod proposal;
mod range;
mod renames;
mod smallest;
mod staged;
mod ungated;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gdd_git::{Git, Span};
use gdd_review_broker::gate::Reason;
use gdd_review_broker::{Actor, Broker, Identity, Origin, Review};

pub use crate::settings::gate::Waiver;
pub(crate) use approved_steps::Approvals;
#[cfg(any(test, fuzzing))]
pub use claude_hook::fuzzing::check as check_command_line;
pub use decision::{Decision, RangeCommit, Uncovered};
pub(crate) use drops::MOST_COMMITS;
pub(crate) use proposal::Unreviewed;

use crate::project::real_path;
use crate::settings::gate::GateSettings;
use crate::{Draft, Error, Project, ReviewSettings, Source};
use checkout::GitCheckout;
use database::Database;
use drops::Drops;
use gated_change::GatedChange;
use inspect::Inspection;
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
        let change = self.gated_change(self.git()?, scope)?;
        let mut decision = change.decide(|| self.inspect(&change))?;
        if let (Scope::Range(range), false) = (scope, decision.open)
            && let Some(caveat) = change.git.range_caveat(range)?
        {
            decision.warnings.push(caveat);
            decision.likely_range = Some(range.replacen("..", "...", 1));
        }
        Ok(decision)
    }

    /// Lets the files that are not covered through, as they are now, and records why. It is
    /// refused unless `review.allow_override` is set.
    pub fn record_override(
        &self,
        scope: &Scope,
        by: &Actor,
        reason: &str,
    ) -> Result<Decision, Error> {
        let change = self.gated_change(self.git()?, scope)?;
        if !change.settings.allow_override {
            return Err(Error::Config {
                path: self.project.settings_path().into(),
                problem: "the gate can be overridden only once `review.allow_override` is true, \
                          and committed if git tracks this file"
                    .to_owned(),
            });
        }
        change.decide(|| {
            let lacking = self.inspect(&change)?.uncovered;
            let steps: Vec<_> = lacking.into_iter().map(|file| file.step).collect();
            if !steps.is_empty() && !self.database().is_tracked(&change.git)? {
                self.broker_to_write()?
                    .record_override(&steps, by, reason)?;
            }
            self.inspect(&change)
        })
    }

    /// In the optimistic mode, proposes the commit that was just made, unless it is covered or
    /// has a review already.
    pub fn submit_head(&self, identity: Identity) -> Result<Option<Review>, Error> {
        let change = self.gated_change(self.git()?, &Scope::Range("HEAD".to_owned()))?;
        let (Some(span), Some(Waiver::Optimistic)) = (&change.span, change.settings.waiver(false))
        else {
            return Ok(None);
        };
        let has_review = |it: &Uncovered| matches!(it.reason, Reason::Pending | Reason::Rejected);
        if self.inspect(&change)?.uncovered.iter().all(has_review) {
            return Ok(None);
        }
        let source = Source::Revision(span.new.clone());
        let Some(mut draft) = Draft::from_git(&self.project, &source)? else {
            return Ok(None);
        };
        let broker = self.broker_to_write()?;
        draft.heed_approvals(&broker)?;
        let submission = draft.into_submission(identity, Origin::Script, &self.project);
        let settings = ReviewSettings::load(&self.project, None)?;
        let receipt = broker
            .with_max_rounds(settings.max_rounds)
            .submit(submission)?;
        Ok((!receipt.repeated).then_some(receipt.review))
    }

    fn database(&self) -> Database<'_> {
        Database {
            project: &self.project,
            path: &self.database,
        }
    }

    fn broker_to_write(&self) -> Result<Broker, Error> {
        self.project.hide_state_from_git()?;
        let broker = Broker::open(&self.database, self.project.clone())?;
        self.project.hide_database_from_git(&self.database)?;
        Ok(broker.with_trusted_scripts(self.trust_scripts))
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
            Some(index) => git.with_index(index),
            None => git,
        })
    }

    fn gated_change(&self, git: Git, scope: &Scope) -> Result<GatedChange, Error> {
        let span = match scope {
            Scope::Range(range) => Some(git.span(range)?),
            _ => None,
        };
        let base = match &span {
            Some(span) => span.old.clone(),
            None => git.head()?,
        };
        let mut settings = GateSettings::at(&self.project, &git, &base);
        if let (Scope::Range(range), Some(span)) = (scope, &span) {
            let trunk = attested::trunk_of(&git, range, span)?;
            settings = settings.and_then(|found| found.following_renames(&git, &base, &trunk));
        }
        let change = self.change_under(settings, git, base, span)?;
        Ok(GatedChange {
            amends: *scope == Scope::Amend,
            ..change
        })
    }

    fn change_under(
        &self,
        settings: Result<GateSettings, Error>,
        git: Git,
        base: String,
        span: Option<Span>,
    ) -> Result<GatedChange, Error> {
        let (settings, fault) = match settings {
            Ok(settings) => (settings, None),
            Err(fault) => (GateSettings::strictest(&self.project)?, Some(fault)),
        };
        let mut change = GatedChange {
            git,
            base,
            span,
            amends: false,
            only: None,
            settings,
            warnings: Vec::new(),
        };
        if let Some(fault) = fault {
            // Broken settings are ignored for a change to their file, so that it can repair them.
            let path = self.project.settings_path();
            let files = change.needing_approval(&change.differing()?);
            if !files.iter().any(|file| file.path == path) {
                return Err(fault);
            }
            change.warnings.push(format!(
                "{fault}; the default settings apply to this change"
            ));
        }
        Ok(change)
    }

    /// The reviews that count, and any warnings about them.
    fn broker_to_read(&self, git: &Git) -> Result<(Broker, Vec<String>), Error> {
        let (broker, warnings) = self.database().open_to_read(git)?;
        Ok((broker.with_trusted_scripts(self.trust_scripts), warnings))
    }

    fn inspect(&self, change: &GatedChange) -> Result<Decision, Error> {
        self.inspect_with(change, || self.broker_to_read(&change.git))
    }

    /// `open` gives the reviews to ask, and any warnings about them.
    fn inspect_with(
        &self,
        change: &GatedChange,
        open: impl FnOnce() -> Result<(Broker, Vec<String>), Error>,
    ) -> Result<Decision, Error> {
        let differing = change.differing()?;
        let mut files = change.needing_approval(&differing);
        // While git tracks the database, nothing could approve its removal.
        let database = real_path(&self.database).ok();
        let is_database = |path| Some(self.project.work_tree().join(path)) == database;
        files.retain(|file| file.sides[1].is_some() || !is_database(file.path.clone()));
        let merge = match &change.span {
            Some(_) => None,
            None => change.git.merge_in_progress(&change.base, &self.merging)?,
        };
        let drops = match &change.span {
            Some(span) => Drops::in_range(change, span)?,
            None => Drops::staged(change, merge.as_ref(), &differing)?,
        };
        let dropped = drops.files.iter().map(|dropped| &dropped.file);
        let paths: HashSet<&String> = files.iter().chain(dropped).map(|file| &file.path).collect();
        let file_count = paths.len();
        let (broker, warnings) = match file_count {
            0 => (Broker::in_memory(self.project.clone())?, Vec::new()),
            _ => open()?,
        };
        let tip = change.span.as_ref().map_or(&change.base, |span| &span.new);
        let checkout = GitCheckout::new(&self.project, &change.git, [&change.base, tip]);
        let gate = (broker.gate(&checkout))
            .with_exclusions(change.settings.exclusions.clone())
            .with_person_required(change.settings.person_required.clone())
            .with_overrides(change.settings.allow_override);
        let mut inspection = Inspection::new(&change.git, gate, &checkout);
        inspection.decision.warnings = warnings;
        if drops.lacks_history {
            inspection.decision.warnings.push(drops::SHALLOW.to_owned());
        }
        inspection.decision.file_count = file_count;
        match &change.span {
            Some(span) => inspection.range(files, &drops, span)?,
            None => {
                let commit = NextCommit {
                    head: &change.base,
                    amends: change.amends,
                    merge: merge.as_ref(),
                    own_index: &self.project.git()?,
                };
                inspection.staged(files, &drops, &commit)?;
            }
        }
        let mut decision = inspection.finish();
        change.name_smallest_review(&mut decision, &differing)?;
        let mut lacking = decision.uncovered.iter();
        decision.needs_person = lacking.any(|file| change.settings.requires_person(&file.path));
        Ok(decision)
    }
}
