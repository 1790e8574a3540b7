//! What the git above this process is doing, when the gate runs as its hook.

use std::path::{Path, PathBuf};

use super::claude_hook::git_commands::is_amend;
use super::{Gate, Scope};

impl Gate {
    /// The scope of the commit that is being made: [`Scope::Amend`] in a hook of
    /// `git commit --amend`, else [`Scope::Staged`]. It needs [`Gate::with_git_variables`].
    ///
    /// Git does not tell a hook, so the answer is on the command line of the nearest git above this
    /// process, which only Linux shows exactly.
    pub fn next_commit(&self) -> Scope {
        if self.index.is_some() && nearest_git().is_some_and(|words| is_amend(&words)) {
            Scope::Amend
        } else {
            Scope::Staged
        }
    }
}

fn nearest_git() -> Option<Vec<String>> {
    let parent = |process: &PathBuf| {
        let status = std::fs::read_to_string(process.join("status")).ok()?;
        let id = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        Some(Path::new("/proc").join(id.trim()))
    };
    let command = |process: PathBuf| {
        let line = std::fs::read(process.join("cmdline")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let words: Vec<String> = line.split_terminator('\0').map(str::to_owned).collect();
        Path::new(words.first()?).ends_with("git").then_some(words)
    };
    let ancestors = std::iter::successors(Some(PathBuf::from("/proc/self")), parent);
    ancestors.take(8).find_map(command)
}
