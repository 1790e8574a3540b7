//! Finds where files have moved to.

use std::collections::HashMap;

use crate::raw::{RAW, entries};
use crate::{Error, Git, Object};

impl Git {
    /// The new path of each file that moves between two trees, by its old path.
    pub fn renames(&self, old: &str, new: &str) -> Result<HashMap<String, String>, Error> {
        let files = self.with_renames(old, new)?.into_iter();
        Ok(files
            .filter_map(|file| Some((file.old_path?, file.path)))
            .collect())
    }

    /// The versions that a file has had in its latest 64 changes up to `tip`, each with the name
    /// that it had then.
    pub fn lineage(&self, tip: &str, path: &str) -> Result<Vec<(String, Object)>, Error> {
        // Only `log` follows renames.
        let log = ["log", "--follow", "--max-count=64", "--format=", "--root"];
        let plain = ["--no-show-signature", "--no-color", "--no-relative"];
        let only = [tip, "--", &format!(":(literal){path}")];
        let output = self.run(&[&log[..], &plain, &RAW, &only].concat(), b"")?;
        let mut versions = Vec::new();
        for file in entries(&output)? {
            let names = [file.source().to_owned(), file.path];
            let named = names.into_iter().zip(file.sides);
            versions.extend(named.filter_map(|(name, side)| Some((name, side?))));
        }
        Ok(versions)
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
