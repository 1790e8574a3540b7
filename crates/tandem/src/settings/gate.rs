//! The gate's settings, read from where the change under judgement cannot reach them.

use std::path::Path;

use gdd_git::Git;
use gdd_review_broker::{Exclusions, History};
use serde::{Deserialize, Serialize};

use crate::settings::base::Version;
use crate::settings::planning::{FILE, exclusions, person_required};
use crate::{ConfigFile, Error, Project};

/// A setting that opens the gate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Waiver {
    /// `review.enabled` is false.
    Disabled,
    /// `review_granularity` is `per_plan`.
    PerPlan,
    /// `execution_mode` is `optimistic`.
    Optimistic,
    /// `review.fail_mode` is `open`.
    FailOpen,
}

/// What `.planning/config.json` asks of the gate.
#[derive(Debug, Clone)]
pub(crate) struct GateSettings {
    /// `review.enabled`.
    enabled: bool,
    /// `review.fail_mode` is `open`: the gate only warns.
    pub(crate) fail_open: bool,
    /// `review.allow_override`.
    pub(crate) allow_override: bool,
    /// `review_granularity` is `per_plan`: ranges are gated, and commits are not.
    per_plan: bool,
    /// `execution_mode` is `optimistic`, and `per_plan` does not overrule it: each commit is
    /// reviewed after it is made.
    optimistic: bool,
    pub(crate) exclusions: Exclusions,
    /// `review.require_person`.
    pub(crate) person_required: Option<Exclusions>,
    /// The file that these were read from.
    config: ConfigFile,
    /// The keys of `review.required_gates` that are off.
    not_required: Vec<&'static str>,
    /// The project's `.planning/`, from the top of the work tree.
    planning: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FailMode {
    Closed,
    Open,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Granularity {
    PerTask,
    PerPlan,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Execution {
    Blocking,
    Optimistic,
}

impl Project {
    /// The files of an approved review that `review.require_person` keeps its approval from covering.
    pub fn still_needing_person(&self, history: &History) -> Result<Vec<String>, Error> {
        let approval = history
            .standing_verdict()
            .filter(|_| history.review.approved);
        let is_by_model =
            (approval.and_then(|verdict| verdict.origin)).is_some_and(|origin| !origin.is_person());
        let Some(proposal) = history.proposal().filter(|_| is_by_model) else {
            return Ok(Vec::new());
        };
        let git = self.git()?;
        let base = (proposal.commits.as_ref()).and_then(|commits| commits.base.as_deref());
        let settings = GateSettings::at(self, &git, base.unwrap_or("HEAD"))?;
        let files = proposal.diff.iter().flat_map(|diff| &diff.files);
        let paths = files.flat_map(|file| file.old_path.iter().chain([&file.path]));
        Ok((paths.filter(|path| settings.requires_person(path)).cloned()).collect())
    }

    /// The setting, if any, that lets the next commit through without an approval.
    #[cfg(feature = "setup")]
    pub(crate) fn gate_waiver(&self) -> Result<Option<Waiver>, Error> {
        let git = self.git()?;
        let settings = GateSettings::at(self, &git, &git.head()?)?;
        let fail_open = settings.fail_open.then_some(Waiver::FailOpen);
        Ok(settings.waiver(false).or(fail_open))
    }
}

impl GateSettings {
    /// The settings in `base`; else those on disk, unless git tracks them.
    pub(crate) fn at(project: &Project, git: &Git, base: &str) -> Result<GateSettings, Error> {
        let file = project.base().at(git, base).file(FILE)?;
        // What another branch has committed does not open this one's gate.
        if matches!(file.version, Version::InMainWorktree(_)) {
            return GateSettings::strictest(project);
        }
        let settings = (file.config()).and_then(|config| GateSettings::read(project, &config));
        let is_behind_link = file.name != Some(project.settings_path());
        if settings.is_err() && is_behind_link && file.version != Version::Untracked {
            // The change that mends such settings holds the link's target, and not the usual path.
            let staged = git.index_against(base)?;
            if staged
                .iter()
                .any(|entry| Some(&entry.path) == file.name.as_ref())
            {
                return GateSettings::strictest(project);
            }
        }
        settings
    }

    /// The settings in `base`, else the defaults. Nothing on disk counts.
    pub(crate) fn committed(project: &Project, git: &Git, base: &str) -> Result<Self, Error> {
        let text = project.committed_text(git, base, FILE)?.unwrap_or_default();
        let label = format!("{}, as committed in {base:.12}", project.settings_path());
        GateSettings::read(project, &ConfigFile::parse(Path::new(&label), &text)?)
    }

    /// The defaults.
    pub(crate) fn strictest(project: &Project) -> Result<GateSettings, Error> {
        GateSettings::read(project, &ConfigFile::parse(Path::new(FILE), "")?)
    }

    fn read(project: &Project, config: &ConfigFile) -> Result<GateSettings, Error> {
        let required = |gate: &str| config.get::<bool>(&format!("review.required_gates.{gate}"));
        let mut not_required = Vec::new();
        for gate in ["discuss", "plan", "execute", "verify", "notes"] {
            let fallback = required("execute")?.filter(|_| gate == "notes");
            if required(gate)?.or(fallback) == Some(false) {
                not_required.push(gate);
            }
        }
        let per_plan = config.get("review_granularity")? == Some(Granularity::PerPlan);
        Ok(GateSettings {
            enabled: config.get("review.enabled")?.unwrap_or(true),
            fail_open: config.get("review.fail_mode")? == Some(FailMode::Open),
            allow_override: config.get("review.allow_override")?.unwrap_or(false),
            per_plan,
            optimistic: config.get("execution_mode")? == Some(Execution::Optimistic) && !per_plan,
            exclusions: exclusions(config)?,
            person_required: person_required(config, &[])?,
            config: config.clone(),
            not_required,
            planning: (project.settings_path().trim_end_matches("config.json")).to_owned(),
        })
    }

    /// Why a commit, or a range, is not checked at all.
    pub(crate) fn waiver(&self, is_range: bool) -> Option<Waiver> {
        match is_range {
            _ if !self.enabled => Some(Waiver::Disabled),
            false if self.per_plan => Some(Waiver::PerPlan),
            false if self.optimistic => Some(Waiver::Optimistic),
            _ => None,
        }
    }

    /// Whether plans are to be reviewed.
    #[cfg(feature = "serving")]
    pub(crate) fn requires_plans(&self) -> bool {
        self.enabled && !self.not_required.contains(&"plan")
    }

    /// Whether the gate that this file belongs to is required.
    pub(crate) fn requires(&self, path: &str) -> bool {
        let gate = match path.strip_prefix(&self.planning) {
            Some(it) if it.ends_with("CONTEXT.md") => "discuss",
            Some(it) if it.ends_with("PLAN.md") => "plan",
            Some(it) if it.ends_with("UAT.md") || it.ends_with("VERIFICATION.md") => "verify",
            Some(it) if it.ends_with(".md") => "notes",
            _ => "execute",
        };
        !self.not_required.contains(&gate) || self.requires_person(path)
    }

    /// Keeps for a person the files of `fork` that `trunk` has since moved to a reserved path,
    /// because merging takes an edit to one of them there.
    pub(crate) fn following_renames(
        mut self,
        git: &Git,
        fork: &str,
        trunk: &str,
    ) -> Result<GateSettings, Error> {
        if self.person_required.is_some() && fork != trunk {
            let renames = git.renames(fork, trunk)?.into_iter();
            let reserved = renames.filter(|(_, new)| self.requires_person(new));
            let old_paths: Vec<String> = reserved.map(|(old, _)| old).collect();
            self.person_required = person_required(&self.config, &old_paths)?;
        }
        Ok(self)
    }

    pub(crate) fn requires_person(&self, path: &str) -> bool {
        (self.person_required.as_ref()).is_some_and(|paths| paths.matches(path))
    }
}
