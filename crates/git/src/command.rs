//! Runs git so that the user's settings, environment and current folder do not change the answer.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use gdd_diff::MAX_BYTES;

use crate::Error;

const DEADLINE: Duration = Duration::from_secs(120);

/// A git that must read files from disk gets a further second for each this many bytes.
const SLOWEST_BYTES_PER_SECOND: u64 = 2 << 20;

/// Room for both sides of the largest change, and their headers.
const MAX_OUTPUT: usize = 3 * MAX_BYTES;

/// Variables that point git at another repository, or change how it reads arguments. A hook's
/// environment is full of them.
const REDIRECTIONS: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_CEILING_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REDIRECT_STDERR",
    "GIT_REDIRECT_STDIN",
    "GIT_REDIRECT_STDOUT",
    "GIT_SHALLOW_FILE",
    "GIT_TRACE",
    "GIT_WORK_TREE",
];

const SETTINGS: &[&str] = &[
    // A replacement would show one object under another's name.
    "core.useReplaceRefs=false",
    // These would start daemons or hooks, or write to the git folder, for a scratch index.
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "core.splitIndex=false",
    "core.safecrlf=false",
    // Git streams a file of this size instead of loading it.
    "core.bigFileThreshold=32m",
    // A review of a resolved conflict is bound to the text of that conflict.
    "merge.conflictStyle=merge",
    // A submodule that hides its new files would look clean.
    "status.showUntrackedFiles=normal",
];

/// Git, at the top of one work tree. Use its plumbing: porcelain obeys far more settings.
#[derive(Debug, Clone)]
pub struct Git {
    pub(crate) work_tree: PathBuf,
    environment: Vec<(&'static str, OsString)>,
    deadline: Duration,
    pub(crate) excluded: &'static [&'static str],
    is_excluded: fn(&str) -> bool,
    /// The files and folders that changes are narrowed to. With none, they are not narrowed.
    pub(crate) within: Vec<String>,
    pub(crate) trunk: Option<String>,
}

impl Git {
    /// Git in this folder. Nothing is run or checked yet.
    pub fn at(work_tree: &Path) -> Git {
        Git {
            work_tree: work_tree.to_owned(),
            environment: Vec::new(),
            deadline: DEADLINE,
            excluded: &[],
            is_excluded: |_| false,
            within: Vec::new(),
            trunk: None,
        }
    }

    /// Leaves the paths that fit these globs out of [changes](Git::change) and of what a merge
    /// drops. A glob that ends in `/` is a folder. `matches` says whether a path fits one of them.
    pub fn excluding(mut self, globs: &'static [&'static str], matches: fn(&str) -> bool) -> Git {
        self.excluded = globs;
        self.is_excluded = matches;
        self
    }

    /// Narrows [changes](Git::change) to these files and folders, named from the top of the work
    /// tree. An empty list narrows nothing, and neither does an empty name.
    pub fn within(mut self, paths: &[String]) -> Git {
        let is_whole = paths.iter().any(String::is_empty);
        self.within = if is_whole { Vec::new() } else { paths.to_vec() };
        self
    }

    /// Whether a change may hold this path.
    pub(crate) fn takes(&self, path: &str) -> bool {
        !(self.is_excluded)(path) && is_within(path, &self.within)
    }

    /// Uses another index, such as the one that a commit hook was given.
    pub fn with_index(self, index: &Path) -> Git {
        self.with_variable("GIT_INDEX_FILE", index)
    }

    /// Takes for [published](Git::is_published) only what this commit or `origin`'s default branch
    /// has, and nothing that whoever made a change could have pushed themselves.
    pub fn with_trunk(mut self, commit: &str) -> Git {
        self.trunk = Some(commit.to_owned());
        self
    }

    /// Sets a variable in git's environment.
    pub fn with_variable(mut self, name: &'static str, value: impl Into<OsString>) -> Git {
        self.environment.push((name, value.into()));
        self
    }

    /// The same git in another folder, from which it reads pathspecs.
    pub fn inside(&self, folder: &Path) -> Git {
        Git {
            work_tree: folder.to_owned(),
            ..self.clone()
        }
    }

    /// The same git, with time to read this many bytes from disk.
    pub(crate) fn with_time_for(&self, bytes: u64) -> Git {
        Git {
            deadline: self.deadline + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND),
            ..self.clone()
        }
    }

    /// The output of a command that must succeed.
    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        stdout_of(self.output(arguments, input)?, arguments)
    }

    /// The same for a command that prints one line.
    pub fn line(&self, arguments: &[&str], input: &[u8]) -> Result<String, Error> {
        self.run(arguments, input).map(|output| trimmed(&output))
    }

    /// The line printed by a command whose status 1 means "there is none".
    pub fn optional_line(&self, arguments: &[&str]) -> Result<Option<String>, Error> {
        let output = self.output(arguments, b"")?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(trimmed(&stdout_of(output, arguments)?)))
    }

    /// Where a file such as `index` is, for this worktree.
    pub fn path(&self, name: &str) -> Result<PathBuf, Error> {
        let output = self.run(&["rev-parse", "--git-path", name], b"")?;
        let path = output.strip_suffix(b"\n").unwrap_or(&output);
        #[cfg(unix)]
        let path = <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path);
        #[cfg(not(unix))]
        let path = &*String::from_utf8_lossy(path);
        Ok(self.work_tree.join::<&OsStr>(path.as_ref()))
    }

    /// Runs a command, whatever its status turns out to be.
    pub(crate) fn output(&self, arguments: &[&str], input: &[u8]) -> Result<Output, Error> {
        let mut command = Command::new("git");
        for name in REDIRECTIONS {
            command.env_remove(name);
        }
        command
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .current_dir(&self.work_tree)
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .envs(self.environment.iter().cloned());
        gdd_process::run(command, input, self.deadline, MAX_OUTPUT).map_err(|error| {
            let stopped = format!("`git {}` was stopped: {error}", name(arguments));
            Error::Git(match error {
                gdd_process::Error::Start(_) if !self.work_tree.exists() => format!(
                    "{} was moved or deleted while gdd was running; restart gdd",
                    self.work_tree.display()
                ),
                gdd_process::Error::Start(cause) => {
                    format!("git could not be started ({cause}); install it and put it on PATH")
                }
                gdd_process::Error::TooMuchOutput => format!("{stopped}; split the change"),
                _ => stopped,
            })
        })
    }
}

/// Whether a path is left when a change is [narrowed](Git::within) to `named`.
pub fn is_within(path: &str, named: &[String]) -> bool {
    let holds = |name: &String| {
        let rest = path.strip_prefix(name.as_str());
        rest.is_some_and(|rest| name.is_empty() || rest.is_empty() || rest.starts_with('/'))
    };
    named.is_empty() || named.iter().any(holds)
}

/// What a command printed if it succeeded, and otherwise its complaint.
pub(crate) fn stdout_of(output: Output, arguments: &[&str]) -> Result<Vec<u8>, Error> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let mut said = trimmed(&output.stderr[output.stderr.len().saturating_sub(2000)..]);
    if said.is_empty() {
        said = output.status.to_string();
    }
    let name = name(arguments);
    Err(Error::git(format!("`git {name}` failed: {said}")))
}

fn name<'a>(arguments: &[&'a str]) -> &'a str {
    arguments.first().copied().unwrap_or_default()
}

fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_work_tree_that_has_gone_is_not_taken_for_a_missing_git() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::at(folder.path());
        let name = folder.path().display().to_string();
        folder.close().unwrap();
        assert_eq!(
            git.head().unwrap_err().to_string(),
            format!("{name} was moved or deleted while gdd was running; restart gdd")
        );
    }

    #[cfg(unix)]
    #[test]
    fn a_git_that_never_ends_is_stopped() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
        let mut git = Git::at(folder.path());
        git.deadline = Duration::from_secs(1);
        let error = git.run(&["hash-object", "pipe"], b"").unwrap_err();
        assert_eq!(
            error.to_string(),
            "`git hash-object` was stopped: it took more than 1 seconds"
        );
    }
}
