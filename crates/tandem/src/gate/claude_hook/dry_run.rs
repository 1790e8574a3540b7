//! Judges the commits of a shell command before it runs, by staging for them in a scratch index.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gdd_git::{Git, Repository, Scratch};

use super::git_commands::{self, GitCommand, Kind};
use super::shell::Dialect;
use crate::gate::{Decision, Gate, Scope};
use crate::project::real_path;
use crate::{Error, Project};

impl Gate {
    /// Decides on what the shell command `line` would commit if it were run in `folder`.
    /// `None` if it makes no commit in this repository.
    ///
    /// If the files cannot be told without running it, that is an error.
    pub fn check_command(&self, line: &str, folder: &Path) -> Result<Option<Decision>, Error> {
        self.check_line(line, Dialect::Posix, folder)
    }

    /// The same as [`Gate::check_command`], for a line of PowerShell.
    pub fn check_powershell(&self, line: &str, folder: &Path) -> Result<Option<Decision>, Error> {
        self.check_line(line, Dialect::PowerShell, folder)
    }

    fn check_line(
        &self,
        line: &str,
        dialect: Dialect,
        folder: &Path,
    ) -> Result<Option<Decision>, Error> {
        let alias = |name: &str| {
            let lookup = ["config", "--get", &format!("alias.{name}")];
            Git::at(folder).optional_line(&lookup).ok()?
        };
        let commands = git_commands::parse(line, dialect, folder, &alias);
        let mut decision = None;
        for (done, command) in commands.iter().enumerate() {
            if matches!(command.kind, Kind::Add(_)) {
                continue;
            }
            if let Some(gate) = self.in_worktree_of(command)? {
                let found = gate.dry_run(&commands[..=done])?;
                if !found.open {
                    return Ok(Some(found));
                }
                decision = Some(found);
            }
        }
        Ok(decision)
    }

    /// This gate in the worktree where `command` happens; `None` if that is another repository's.
    fn in_worktree_of(&self, command: &GitCommand) -> Result<Option<Gate>, Error> {
        let Some(own) = self.project.repository() else {
            return Ok(None);
        };
        // A folder that is not there yet belongs to the repository above it.
        let above = command.folder.iter().flat_map(|it| it.ancestors());
        let Some(folder) = above.filter_map(|it| real_path(it).ok()).next() else {
            return Ok(Some(self.clone()));
        };
        let Some(theirs) = Repository::around(&folder).filter(|it| it.common_dir == own.common_dir)
        else {
            return Ok(None);
        };
        let below = self.project.root().strip_prefix(&own.work_tree);
        let project = Project::at(&theirs.work_tree.join(below.unwrap_or(Path::new(""))))?;
        Ok(Some(Gate {
            project,
            ..self.clone()
        }))
    }

    /// Decides on the last of `commands`. What earlier commits take is judged with it.
    fn dry_run(&self, commands: &[GitCommand]) -> Result<Decision, Error> {
        let git = self.project.git()?;
        let scratch = Scratch::over(&git)?;
        let staged = self.stage(scratch.git(), commands);
        let amends =
            matches!(commands.last(), Some(GitCommand { kind: Kind::Commit(it), .. }) if it.amend);
        let scope = if amends { Scope::Amend } else { Scope::Staged };
        let mut change = self.gated_change(scratch.git().clone(), &scope)?;
        let staged = staged.map(|only| change.only = only);
        change.decide(|| staged.and_then(|()| self.inspect(&change)))
    }

    /// Does to the index what `commands` would. Returns the paths that the last is limited to.
    fn stage(&self, git: &Git, commands: &[GitCommand]) -> Result<Option<HashSet<String>>, Error> {
        let unclear = |why: &str| {
            Error::git(format!(
                "gdd cannot tell what this command would commit, because {why}; stage the files \
                 first, then run a plain `git commit` as a command of its own"
            ))
        };
        let mut only = None;
        for command in commands {
            let here = self.in_worktree_of(command)?;
            if here.is_none_or(|it| it.project.work_tree() != self.project.work_tree()) {
                continue;
            }
            let folder: Option<&PathBuf> = command.folder.as_ref().filter(|it| it.is_dir());
            let folder =
                folder.ok_or_else(|| unclear("the folder that it runs in is not known"))?;
            match &command.kind {
                Kind::Unclear(why) => return Err(unclear(why)),
                Kind::Add(given) => {
                    let add = std::iter::once("add").chain(given.iter().map(String::as_str));
                    git.inside(folder).run(&add.collect::<Vec<_>>(), b"")?;
                }
                Kind::Commit(commit) => {
                    let paths = match commit.all || !commit.paths.is_empty() {
                        true => git.stage_matching(folder, &commit.paths)?,
                        false => Vec::new(),
                    };
                    only = commit.only.then(|| paths.into_iter().collect());
                }
            }
        }
        Ok(only)
    }
}
