use std::num::NonZeroU32;
use std::time::Duration;

use crate::{ConfigFile, Error};

/// The review settings of `.planning/config.json`.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ReviewSettings {
    /// `review.by`: who reviews when the command line does not say.
    pub by: Option<String>,
    /// `review.max_rounds`: after this many, a review waits for a person.
    pub max_rounds: u32,
    /// `reviewer_pool.claim_timeout_seconds`: how long a claim may be silent. `None` is for ever.
    pub claim_timeout: Option<Duration>,
}

impl ReviewSettings {
    /// Reads the settings. A value that cannot be used is an error that names its key.
    pub fn from_config(config: &ConfigFile) -> Result<ReviewSettings, Error> {
        let claim_seconds = config
            .get("reviewer_pool.claim_timeout_seconds")?
            .unwrap_or(1200);
        Ok(ReviewSettings {
            by: config.get("review.by")?,
            max_rounds: config.get("review.max_rounds")?.map_or(5, NonZeroU32::get),
            claim_timeout: (claim_seconds > 0).then(|| Duration::from_secs(claim_seconds)),
        })
    }
}
