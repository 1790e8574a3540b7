use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use gdd_peer_registry::Effort;
use gdd_review_broker::Exclusions;
use gdd_review_broker::reviewer::{BlockOn, PoolLimits};

use crate::cost::Budget;
use crate::settings::base::{BaseFile, Version};
use crate::settings::ignored_edits::WorkingCopy;
use crate::settings::planning::{FILE, exclusions};
use crate::{ConfigFile, Error, Project};

/// A project's files come with a clone, so they cannot start more reviewers at once than this.
const LARGEST_POOL: usize = 10;

/// The review settings of `.planning/config.json`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ReviewSettings {
    /// `review.by`: who reviews when the command line does not say. A list is a panel, `a+b`.
    pub by: Option<String>,
    /// `review.max_rounds`: after this many, a review waits for a person.
    pub max_rounds: u32,
    /// `review.exclude`: files that models are not shown.
    pub exclude: Exclusions,
    /// `reviewer_pool.claim_timeout_seconds`: how long a claim may be silent. `None` is for ever.
    pub claim_timeout: Option<Duration>,
    /// `review.instructions`: text for reviewers.
    pub(crate) instructions: String,
    /// `review.effort`, else `reviewer_pool.reasoning_effort`.
    pub(crate) effort: Option<Effort>,
    /// `review.block_on`: which findings turn an approval into a request for changes.
    pub(crate) block_on: BlockOn,
    /// `budget`: caps that hold beside the user's.
    pub(crate) budget: Budget,
    /// The rest of `reviewer_pool`, if the file has it.
    pub(crate) pool: Option<PoolSettings>,
    /// The path that was asked for, and what it held.
    path: PathBuf,
    config: ConfigFile,
    /// `None` if that is a pipe.
    file: Option<BaseFile>,
}

#[derive(Debug, Clone)]
pub(crate) struct PoolSettings {
    pub(crate) limits: PoolLimits,
    /// For codex, the only reviewer that the Python broker could run.
    pub(crate) model: Option<String>,
    pub(crate) prompt_template: Option<String>,
}

impl ReviewSettings {
    /// Reads a project's settings, from `file` if that stands in for its own. Where git tracks the
    /// file, they are those in `HEAD`. A value that cannot be used is an error that names its key.
    pub fn load(project: &Project, file: Option<&Path>) -> Result<ReviewSettings, Error> {
        let path = match file {
            Some(file) => std::path::absolute(file).map_err(Error::io(file))?,
            None => FILE.into(),
        };
        // The user may name a pipe, as `<(…)` does, which can be read only once.
        if path.is_absolute() && path.metadata().is_ok_and(|found| !found.is_file()) {
            return ReviewSettings::read(&path, &ConfigFile::load(&path)?);
        }
        let loaded = project.load_settings(&path, |config| ReviewSettings::read(&path, config))?;
        Ok(ReviewSettings {
            file: Some(loaded.file),
            ..loaded.value
        })
    }

    /// The settings in `project`'s base, unless its file says the same as the one that these came
    /// from. So a field that an embedder has set stays in force.
    pub(crate) fn if_different_in(&self, project: &Project) -> Result<Option<Self>, Error> {
        if self.file.is_none() {
            return Ok(None);
        }
        let stand_in = Some(self.path.as_path()).filter(|path| path.is_absolute());
        let other = ReviewSettings::load(project, stand_in)?;
        Ok(Some(other).filter(|other| !other.config.says_the_same_as(&self.config)))
    }

    /// Takes out what could soften the review, if these settings are from an untracked file that
    /// the reviewed change adds. Returns what to tell the user if that made a difference.
    ///
    /// Exclusions stay, as they may keep a private file from a model. The gate covers no such file.
    pub(crate) fn drop_say_of_change(
        &mut self,
        project: &Project,
    ) -> Result<Option<String>, Error> {
        let is_lenient = self.block_on == BlockOn::Error;
        let is_untracked = (self.file.iter()).any(|file| file.version == Version::Untracked);
        if !is_untracked || (!is_lenient && self.instructions.is_empty()) {
            return Ok(None);
        }
        let file = project
            .base()
            .without_untracked_changes()
            .file(&self.path)?;
        if file.version != Version::Added {
            return Ok(None);
        }
        self.instructions.clear();
        if is_lenient {
            self.block_on = BlockOn::default();
        }
        Ok(project.ignored_edit(&file))
    }

    pub(crate) fn is_edited_in(&self, project: &Project) -> bool {
        (self.file.iter()).any(|file| project.copy_of(file) == WorkingCopy::Edited)
    }

    /// What to tell the user if the file has an edit that these settings leave out.
    pub(crate) fn ignored_edit(&self, project: &Project) -> Option<String> {
        project.ignored_edit(self.file.as_ref()?)
    }

    fn read(path: &Path, config: &ConfigFile) -> Result<ReviewSettings, Error> {
        let claim_timeout =
            seconds(config, "claim_timeout_seconds")?.unwrap_or(Duration::from_secs(1200));
        let has_pool = config
            .get::<serde::de::IgnoredAny>("reviewer_pool")?
            .is_some();
        let pool_effort = config.get("reviewer_pool.reasoning_effort")?;
        Ok(ReviewSettings {
            instructions: config.get("review.instructions")?.unwrap_or_default(),
            effort: config.get("review.effort")?.or(pool_effort),
            block_on: config.get("review.block_on")?.unwrap_or_default(),
            budget: Budget::of_project(config)?,
            by: reviewers(config)?,
            max_rounds: config.get("review.max_rounds")?.map_or(5, NonZeroU32::get),
            exclude: exclusions(config)?,
            claim_timeout: Some(claim_timeout).filter(|timeout| !timeout.is_zero()),
            pool: has_pool
                .then(|| PoolSettings::from_config(config))
                .transpose()?,
            path: path.to_owned(),
            config: config.clone(),
            file: None,
        })
    }

    /// Whether the file has a `reviewer_pool`.
    pub fn has_pool(&self) -> bool {
        self.pool.is_some()
    }
}

impl PoolSettings {
    fn from_config(config: &ConfigFile) -> Result<PoolSettings, Error> {
        let mut limits = PoolLimits::default();
        let size = config.get("reviewer_pool.max_pool_size")?;
        limits.max_size = size.map_or(limits.max_size, NonZeroUsize::get);
        if limits.max_size > LARGEST_POOL {
            return Err(config.fault(format!(
                "`reviewer_pool.max_pool_size` must be from 1 to {LARGEST_POOL}"
            )));
        }
        let ratio: f64 = config.get("reviewer_pool.scaling_ratio")?.unwrap_or(3.0);
        if ratio < 1.0 {
            return Err(config.fault("`reviewer_pool.scaling_ratio` must be at least 1".to_owned()));
        }
        limits.scaling_ratio = ratio.round() as usize;
        for (key, span) in [
            ("idle_timeout_seconds", &mut limits.idle_timeout),
            ("max_ttl_seconds", &mut limits.max_age),
            ("spawn_cooldown_seconds", &mut limits.spawn_cooldown),
            (
                "background_check_interval_seconds",
                &mut limits.check_interval,
            ),
        ] {
            *span = seconds(config, key)?.unwrap_or(*span);
        }
        limits.check_interval = limits.check_interval.max(Duration::from_secs(1));
        Ok(PoolSettings {
            limits,
            model: config.get("reviewer_pool.model")?,
            prompt_template: config.get("reviewer_pool.prompt_template_path")?,
        })
    }
}

fn reviewers(config: &ConfigFile) -> Result<Option<String>, Error> {
    const KEY: &str = "review.by";
    if !config
        .get::<serde_json::Value>(KEY)?
        .is_some_and(|value| value.is_array())
    {
        return config.get(KEY);
    }
    let members: Vec<String> = config.get(KEY)?.unwrap_or_default();
    let name = crate::panel_name(&members);
    name.map(Some).ok_or_else(|| {
        config.fault(format!(
            "`{KEY}` is an empty list; name a reviewer in it, or remove it"
        ))
    })
}

/// A length of time under `reviewer_pool`. The Python broker took fractions.
fn seconds(config: &ConfigFile, key: &str) -> Result<Option<Duration>, Error> {
    let key = format!("reviewer_pool.{key}");
    let span = config
        .get(&key)?
        .map(Duration::try_from_secs_f64)
        .transpose();
    span.map_err(|_| config.fault(format!("`{key}` must be a number of seconds, 0 or more")))
}
