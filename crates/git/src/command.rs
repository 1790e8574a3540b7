//! Runs git so that the user's settings, environment and current folder do not change the answer.

mod blobs;
mod change;
mod contents;
mod dropped;
mod merge;
mod raw;
mod revisions;
mod scratch;
mod snapshot;
mod watch;
mod work_tree;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gdd_review_broker::diff::MAX_BYTES;

pub use change::{GitChange, Source};
pub(crate) use merge::Merge;
pub(crate) use raw::Entry;
pub(crate) use revisions::Span;
pub(crate) use scratch::Scratch;
pub(crate) use snapshot::{Commit, Version};
use watch::{Finished, Leaving, watch};

use crate::{Error, Project};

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
    // A submodule that hides its new files would look clean.
    "status.showUntrackedFiles=normal",
];

/// Git, at the top of one work tree. Use its plumbing: porcelain obeys far more settings.
#[derive(Debug, Clone)]
pub(crate) struct Git {
    work_tree: PathBuf,
    environment: Vec<(&'static str, OsString)>,
    deadline: Duration,
    most_output: usize,
    /// Whether a run that succeeds has its stderr read too.
    keeps_warnings: bool,
    /// The latest run, which its caller need not have waited out.
    latest: Arc<Mutex<Option<Leaving>>>,
    /// What [`Git::expect_blobs`] started, in this folder and with this environment.
    reader: Arc<Mutex<Option<Leaving>>>,
}

impl Project {
    pub(crate) fn git(&self) -> Result<Git, Error> {
        match self.repository() {
            Some(repository) => Ok(Git::at(&repository.work_tree)),
            None => Err(Error::git(format!(
                "{} is not in a git repository; run `git init`, or give a diff",
                self.root().display()
            ))),
        }
    }
}

impl Git {
    pub(crate) fn at(work_tree: &Path) -> Git {
        Git {
            work_tree: work_tree.to_owned(),
            environment: Vec::new(),
            deadline: DEADLINE,
            most_output: MAX_OUTPUT,
            keeps_warnings: false,
            latest: Arc::default(),
            reader: Arc::default(),
        }
    }

    /// Sets a variable on purpose, such as the index that a commit hook was given.
    pub(crate) fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Git {
        self.environment.push((name, value.into()));
        self.reader = Arc::default();
        self
    }

    /// The same git, with time to read this many bytes from disk.
    fn with_time_for(&self, bytes: u64) -> Git {
        Git {
            deadline: self.deadline + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND),
            ..self.clone()
        }
    }

    /// The output of a command that must succeed.
    pub(crate) fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, Error> {
        self.finish(arguments, input)?.output(arguments)
    }

    /// The same for a command that prints one line.
    pub(crate) fn line(&self, arguments: &[&str], input: &[u8]) -> Result<String, Error> {
        self.run(arguments, input).map(|output| trimmed(&output))
    }

    /// The line printed by a command whose status 1 means "there is none".
    pub(crate) fn answer(&self, arguments: &[&str]) -> Result<Option<String>, Error> {
        let finished = self.finish(arguments, b"")?;
        if finished.status.code() == Some(1) {
            return Ok(None);
        }
        Ok(Some(trimmed(&finished.output(arguments)?)))
    }

    /// Where a file such as `index` is, for this worktree.
    pub(crate) fn path(&self, name: &str) -> Result<PathBuf, Error> {
        let output = self.run(&["rev-parse", "--git-path", name], b"")?;
        let path = output.strip_suffix(b"\n").unwrap_or(&output);
        #[cfg(unix)]
        let path = <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path);
        #[cfg(not(unix))]
        let path = &*String::from_utf8_lossy(path);
        Ok(self.work_tree.join::<&OsStr>(path.as_ref()))
    }

    fn finish(&self, arguments: &[&str], input: &[u8]) -> Result<Finished, Error> {
        self.hear_out(self.start(arguments)?, arguments, input, &|_| false)
    }

    fn start(&self, arguments: &[&str]) -> Result<Leaving, Error> {
        // On macOS a child can inherit the pipes that another thread is making, and keep them open.
        static STARTING: Mutex<()> = Mutex::new(());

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
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let _alone = cfg!(target_os = "macos").then(|| STARTING.lock());
        command.spawn().map(Leaving).map_err(|cause| {
            Error::git(format!(
                "git could not be started ({cause}); install it and put it on PATH"
            ))
        })
    }

    /// Git takes a fifth of a short run to end, so output that shows itself whole can be used at once.
    fn hear_out(
        &self,
        mut leaving: Leaving,
        arguments: &[&str],
        input: &[u8],
        is_whole: &dyn Fn(&[u8]) -> bool,
    ) -> Result<Finished, Error> {
        let child = &mut leaving.0;
        let watched = watch(
            child,
            input,
            self.deadline,
            self.most_output,
            self.keeps_warnings,
            is_whole,
        );
        let finished = watched.map_err(|cause| {
            watch::end(child);
            Error::git(format!("`git {}` was stopped: {cause}", name(arguments)))
        })?;
        if let Ok(mut latest) = self.latest.lock() {
            *latest = Some(leaving);
        }
        Ok(finished)
    }
}

impl Finished {
    fn output(self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        if self.status.success() {
            return Ok(self.stdout);
        }
        let mut said = trimmed(&self.stderr[self.stderr.len().saturating_sub(2000)..]);
        if said.is_empty() {
            said = self.status.to_string();
        }
        Err(Error::git(format!(
            "`git {}` failed: {said}",
            name(arguments)
        )))
    }
}

fn name<'a>(arguments: &[&'a str]) -> &'a str {
    arguments.first().copied().unwrap_or_default()
}

fn trimmed(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim().to_owned()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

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
