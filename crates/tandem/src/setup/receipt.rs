//! What `gdd init` must remember in order to undo itself: `setup.json`, beside the user's settings.
//!
//! ```json
//! {"version": 1,
//!  "originals": {"/app/.mcp.json": {"/mcpServers": "{}"}},
//!  "projects": {"/home/me/.codex/config.toml": ["/app"]},
//!  "folders": ["/app/.cursor"]}
//! ```
//!
//! gdd's additions are found by their content, so removal works without this file too. It then
//! drops files and tables that end up empty, even those that were there before.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::settings::json_edit::Originals;
use crate::{ConfigFile, Error};

const VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Receipt {
    pub(super) originals: BTreeMap<PathBuf, Originals>,
    /// The projects that rely on each of the user's own files.
    pub(super) projects: BTreeMap<PathBuf, BTreeSet<PathBuf>>,
    /// Folders that were there, empty.
    pub(super) folders: BTreeSet<PathBuf>,
}

impl Receipt {
    pub(super) fn load(path: &Path) -> Result<Receipt, Error> {
        let file = ConfigFile::load(path)?;
        match file.get::<u64>("version")? {
            Some(version) if version > VERSION => Err(file.fault(format!(
                "version {version} is from a newer gdd; upgrade this one"
            ))),
            _ => file.whole(),
        }
    }

    pub(super) fn drop_empty_entries(&mut self) {
        self.originals.retain(|_, it| !it.is_empty());
        self.projects.retain(|_, it| !it.is_empty());
    }

    /// Writes the file, or deletes it once there is nothing to remember.
    pub(super) fn save(&self, path: &Path) -> std::io::Result<()> {
        if *self == Receipt::default() {
            std::fs::remove_file(path)?;
            if let Some(folder) = path.parent().filter(|it| it.ends_with("gdd")) {
                // This fails, as it should, if the folder holds the user's settings.
                let _ = std::fs::remove_dir(folder);
            }
            return Ok(());
        }
        // A server's entry that gdd replaced may hold a token.
        if !path.exists() {
            gdd_files::replace(path, b"")?;
            super::file::change_mode(path, |_| 0o600)?;
        }
        let mut content = serde_json::to_value(self)?;
        content["version"] = VERSION.into();
        gdd_files::replace(path, format!("{content:#}\n").as_bytes())
    }
}
