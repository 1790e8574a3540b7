//! Notices a commit that was made past the gate.

use super::{Gate, Scope, Uncovered};
use crate::Error;

impl Gate {
    /// The files of the commit that was just made for which the gate would have stopped it, had it
    /// been asked. There are none where a setting opens the gate, or during a rebase.
    pub fn ungated_files(&self) -> Result<Vec<Uncovered>, Error> {
        let git = self.git()?;
        for folder in ["rebase-merge", "rebase-apply"] {
            if git.path(folder)?.exists() {
                return Ok(Vec::new());
            }
        }
        let change = self.gated_change(git.clone(), &Scope::Range("HEAD".to_owned()))?;
        if change.settings.waiver(false).is_some() || change.settings.fail_open {
            return Ok(Vec::new());
        }
        let mut files = self.inspect(&change)?.uncovered;
        if files.is_empty() {
            return Ok(files);
        }

        // An amended commit passes the gate as a change to the one that it replaces, too.
        let action = git.line(
            &["log", "-g", "-1", "--no-show-signature", "--format=%gs"],
            b"",
        )?;
        let replaced = action.starts_with("commit (amend)").then_some("HEAD@{1}");
        if let Some(replaced) = replaced.map(|name| git.commit(name)).transpose()?.flatten() {
            let lacking = self
                .check(&Scope::Range(format!("{replaced}..HEAD")))?
                .uncovered;
            files.retain(|file| lacking.iter().any(|other| other.path == file.path));
        }
        // A cherry-pick passes with the files of a commit that was approved or published.
        if let Some(picked) = git.commit("CHERRY_PICK_HEAD")? {
            let brought = git.tree_against(&git.first_parent(&picked)?, &picked)?;
            let mut lacking = Vec::new();
            if !git.is_published(&picked, None)? {
                lacking = self.check(&Scope::Range(picked))?.uncovered;
            }
            files.retain(|file| {
                brought.iter().all(|other| other.path != file.path)
                    || lacking.iter().any(|other| other.path == file.path)
            });
        }
        Ok(files)
    }
}
