//! Reminds an agent of unreviewed work, once for each version of that work.
//!
//! The last reminder is kept in the checkout's git folder, as `gdd-reminder.json`:
//!
//! ```json
//! {"version": 1, "work": "<SHA-256 of the files' paths and contents>"}
//! ```

use gdd_review_broker::diff::sha256;
use gdd_review_broker::gate::Reason;
use serde_json::json;

use crate::gate::{Gate, Uncovered};
use crate::settings::gate::GateSettings;
use crate::{ConfigFile, Error};

const VERSION: u64 = 1;

impl Gate {
    /// The uncommitted files that lack an approval and wait for nobody's verdict. It is empty if
    /// the last call named the same versions of them, or if commits need no approval beforehand.
    pub fn take_reminder(&self) -> Result<Vec<Uncovered>, Error> {
        let git = self.git()?;
        let settings = GateSettings::at(&self.project, &git, &git.head()?)?;
        if settings.waiver(false).is_some() {
            return Ok(Vec::new());
        }
        let mut files = self.uncommitted_coverage()?.unwrap_or_default().uncovered;
        files.retain(|file| !matches!(file.reason, Reason::Pending | Reason::TurnedDown));
        if files.is_empty() {
            return Ok(files);
        }
        let versions = files.iter().map(|file| json!([file.path, file.step.after]));
        let work = sha256(json!(versions.collect::<Vec<_>>()).to_string().as_bytes());

        let path = git.path("gdd-reminder.json")?;
        let last = ConfigFile::load(&path)?;
        if last
            .get::<u64>("version")?
            .is_some_and(|version| version > VERSION)
        {
            return Err(last.fault("it is from a newer gdd; upgrade this one".to_owned()));
        }
        if last.get::<String>("work")?.as_ref() == Some(&work) {
            return Ok(Vec::new());
        }
        let record = json!({"version": VERSION, "work": work});
        gdd_files::replace(&path, format!("{record}\n").as_bytes()).map_err(Error::io(&path))?;
        Ok(files)
    }
}
