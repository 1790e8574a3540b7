//! Finds where files have moved to.

use std::collections::HashMap;

use crate::{Error, Git};

impl Git {
    /// The new path of each file that moves between two trees, by its old path.
    pub fn renames(&self, old: &str, new: &str) -> Result<HashMap<String, String>, Error> {
        let files = self.with_renames(old, new)?.into_iter();
        Ok(files
            .filter_map(|file| Some((file.old_path?, file.path)))
            .collect())
    }

    /// The last commit up to `tip` that changed or removed this path.
    pub fn last_change(&self, tip: &str, path: &str) -> Result<Option<String>, Error> {
        let pathspec = format!(":(literal){path}");
        let commit = self.line(&["rev-list", "--max-count=1", tip, "--", &pathspec], b"")?;
        Ok(Some(commit).filter(|commit| !commit.is_empty()))
    }

    /// Those of the paths at which a commit has nothing, from one run of git.
    pub fn absent_from(&self, commit: &str, mut paths: Vec<String>) -> Result<Vec<String>, Error> {
        // Git reads a name to a line.
        paths.retain(|path| !path.contains(['\n', '\r', '\0']));
        let names: String = (paths.iter())
            .map(|path| format!("{commit}:{path}\n"))
            .collect();
        let answers = self.line(&["cat-file", "--batch-check"], names.as_bytes())?;
        let answered = paths.into_iter().zip(answers.lines());
        Ok(answered
            .filter_map(|(path, answer)| answer.ends_with(" missing").then_some(path))
            .collect())
    }
}
