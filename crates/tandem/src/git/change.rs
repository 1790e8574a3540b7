//! Makes a change from a commit, a range, the index or the working tree.

use std::collections::{BTreeSet, HashMap};

use gdd_review_broker::diff::{Blob, Change, DiffError, FileChange, MAX_BYTES, Mode};

use super::{Git, Scratch};
use crate::project::STATE_PATTERNS;
use crate::{Error, Project};

/// The most that git is asked to read from disk. It is above the limit on a change because a
/// filter, such as Git LFS, may store a large file as a few lines.
const MAX_DISK_BYTES: u64 = 16 * MAX_BYTES as u64;

const SHALLOW: &str = "this shallow clone lacks the commit's parent, so every file shows as new; \
    `git fetch --deepen=1` brings it";

/// Which of a repository's changes to take.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// All that differs from `HEAD`, staged or not, with the untracked files that are not ignored.
    Uncommitted,
    /// What `git commit` would commit.
    Staged,
    /// A commit against its first parent; or `A..B` or `A...B`, as `git diff` reads them.
    Revision(String),
}

/// A change taken from git.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct GitChange {
    /// The change, pinned to contents and modes as git stores them.
    pub change: Change,
    /// The first line of the message, if the change is one commit.
    pub subject: Option<String>,
    /// The rest of that message; for several commits, a list of their subjects.
    pub body: Option<String>,
    /// Why this may not be the change that was meant, with the next step.
    pub caveat: Option<String>,
}

impl Project {
    /// Takes a change from the project's repository, or `None` if nothing differs.
    ///
    /// It covers the whole work tree, less gdd's own state, and alters nothing in the repository.
    pub fn change(&self, source: &Source) -> Result<Option<GitChange>, Error> {
        let git = self.git()?;
        let (mut subject, mut body, mut caveat) = (None, None, None);
        let files = match source {
            Source::Staged => git.staged()?,
            Source::Uncommitted => {
                git.require_merged()?;
                let scratch = Scratch::over(&git)?;
                scratch.git.add_everything()?;
                scratch.git.staged()?
            }
            Source::Revision(revision) => {
                let span = match git.lone_commit(revision)? {
                    Some(new) if git.known_parent(&new)?.is_none() => {
                        caveat = Some(SHALLOW.to_owned());
                        let (old, is_range) = (git.empty_tree()?, false);
                        Span { old, new, is_range }
                    }
                    Some(_) if git.is_other_branch(revision)? => {
                        caveat = Some(format!(
                            "this is only the last commit of {revision}; for your work since, review `{revision}...HEAD`"
                        ));
                        git.span(revision)?
                    }
                    _ => git.span(revision)?,
                };
                (subject, body) = git.message(&span)?;
                git.between(&span.old, &span.new)?
            }
        };
        if files.is_empty() {
            return Ok(None);
        }
        let change = Change::pinned(files)?;
        Ok(Some(GitChange {
            change,
            subject,
            body,
            caveat,
        }))
    }
}

/// Two commits, or the empty tree and a root commit.
pub(crate) struct Span {
    pub(crate) old: String,
    pub(crate) new: String,
    pub(super) is_range: bool,
}

/// One line of a raw diff.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) path: String,
    old_path: Option<String>,
    /// The mode and object id before and after, where the file exists.
    pub(crate) sides: [Option<(Mode, String)>; 2],
}

impl Git {
    /// The index against `HEAD`.
    pub(crate) fn staged(&self) -> Result<Vec<FileChange>, Error> {
        self.require_merged()?;
        let head = self.head()?;
        self.files(&["diff-index", "--cached", "--ita-invisible-in-index", &head])
    }

    /// The commit that is checked out, or the empty tree before the first one.
    pub(crate) fn head(&self) -> Result<String, Error> {
        Ok(match self.object("HEAD^{commit}")? {
            Some(head) => head,
            // Only a branch that has no commits yet may be compared with nothing.
            None if self.answer(&["symbolic-ref", "-q", "HEAD"])?.is_some()
                && self.object("HEAD")?.is_none() =>
            {
                self.empty_tree()?
            }
            None => return Err(Error::git("HEAD is damaged; see what `git status` says")),
        })
    }

    /// One tree or commit against another.
    pub(crate) fn between(&self, old: &str, new: &str) -> Result<Vec<FileChange>, Error> {
        self.files(&["diff-tree", "-r", old, new])
    }

    /// What `REV`, `A..B` or `A...B` compares.
    pub(crate) fn span(&self, revision: &str) -> Result<Span, Error> {
        let required = |name: &str| {
            self.commit(name)?.ok_or_else(|| {
                Error::git(format!(
                    "`{}` is not a commit in this repository; `git log --oneline` lists them",
                    name.escape_debug()
                ))
            })
        };
        let Some((left, right)) = revision.split_once("..") else {
            let new = required(revision)?;
            let (old, is_range) = (self.first_parent(&new)?, false);
            return Ok(Span { old, new, is_range });
        };
        let from_fork = right.strip_prefix('.');
        let end = |name: &str| required(if name.is_empty() { "HEAD" } else { name });
        let (mut old, new) = (end(left)?, end(from_fork.unwrap_or(right))?);
        if from_fork.is_some() {
            old = self.answer(&["merge-base", &old, &new])?.ok_or_else(|| {
                Error::git(format!(
                    "the ends of `{revision}` share no commit; in a shallow clone, run \
                     `git fetch --unshallow`"
                ))
            })?;
        }
        let is_range = true;
        Ok(Span { old, new, is_range })
    }

    pub(super) fn object(&self, name: &str) -> Result<Option<String>, Error> {
        if name.starts_with(['-', '^']) || name.contains('\0') {
            return Ok(None);
        }
        self.answer(&["rev-parse", "--quiet", "--verify", name])
    }

    pub(crate) fn commit(&self, name: &str) -> Result<Option<String>, Error> {
        // In two steps, because some kinds of name would take the suffix as their own.
        match self.object(name)? {
            Some(id) => self.object(&format!("{id}^{{commit}}")),
            None => Ok(None),
        }
    }

    fn lone_commit(&self, revision: &str) -> Result<Option<String>, Error> {
        match revision.contains("..") {
            true => Ok(None),
            false => self.commit(revision),
        }
    }

    /// Whether the name is a branch's, and that branch is not the one checked out.
    fn is_other_branch(&self, name: &str) -> Result<bool, Error> {
        let full = |name| {
            self.answer(&[
                "rev-parse",
                "--quiet",
                "--verify",
                "--symbolic-full-name",
                name,
            ])
        };
        let Some(branch) = full(name)? else {
            return Ok(false);
        };
        let is_branch = ["refs/heads/", "refs/remotes/"]
            .iter()
            .any(|it| branch.starts_with(it));
        Ok(is_branch && full("HEAD")? != Some(branch))
    }

    fn empty_tree(&self) -> Result<String, Error> {
        self.line(&["hash-object", "-t", "tree", "--stdin"], b"")
    }

    pub(crate) fn first_parent(&self, commit: &str) -> Result<String, Error> {
        self.known_parent(commit)?.ok_or_else(|| {
            Error::git(format!(
                "the parent of commit {commit:.12} is not in this clone; run `git fetch --deepen=1`"
            ))
        })
    }

    /// Reads the commit itself: a shallow clone's history makes its oldest commit look like a root.
    fn known_parent(&self, commit: &str) -> Result<Option<String>, Error> {
        let text = self.line(&["cat-file", "commit", commit], b"")?;
        match text
            .lines()
            .nth(1)
            .and_then(|it| it.strip_prefix("parent "))
        {
            Some(parent) => self.commit(parent),
            None => self.empty_tree().map(Some),
        }
    }

    fn message(&self, span: &Span) -> Result<(Option<String>, Option<String>), Error> {
        const LISTED: usize = 100;
        let (most, commits) = match span.is_range {
            true => (LISTED + 1, format!("{}..{}", span.old, span.new)),
            false => (1, span.new.clone()),
        };
        let (most, format) = (format!("--max-count={most}"), "--format=%x00%s%x00%b%x00");
        let output = self.run(
            &[
                "rev-list",
                "--encoding=UTF-8",
                format,
                &most,
                &commits,
                "--",
            ],
            b"",
        )?;
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<&str> = output.split('\0').map(str::trim).collect();
        let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Ok(match fields.as_chunks().0 {
            [[_, subject, body]] => (some(subject), some(body)),
            commits => {
                let subjects = commits
                    .iter()
                    .take(LISTED)
                    .rev()
                    .map(|[_, subject, _]| *subject);
                let list = (commits.len() > LISTED)
                    .then_some("(earlier commits)")
                    .into_iter();
                let list: Vec<_> = list.chain(subjects).map(|it| format!("- {it}")).collect();
                (None, some(&list.join("\n")))
            }
        })
    }

    pub(super) fn require_merged(&self) -> Result<(), Error> {
        let output = self.run(&["ls-files", "-z", "--unmerged"], b"")?;
        let first = records(&output).next().map(String::from_utf8_lossy);
        match first.as_deref().and_then(|line| line.split_once('\t')) {
            Some((_, path)) => Err(Error::git(format!(
                "{} has a merge conflict; resolve it and `git add` it first",
                path.escape_debug()
            ))),
            None => Ok(()),
        }
    }

    /// Runs a command on the whole tree, less gdd's own state and the `skipped` paths.
    fn run_on_tree(&self, arguments: &[&str], skipped: &[String]) -> Result<Vec<u8>, Error> {
        let state = STATE_PATTERNS.iter().map(|pattern| {
            let below = if pattern.ends_with('/') { "**" } else { "" };
            format!(":(exclude,glob){pattern}{below}")
        });
        let skipped = skipped
            .iter()
            .map(|path| format!(":(exclude,literal){path}"));
        let excluded: Vec<String> = state.chain(skipped).collect();
        let mut arguments = [arguments, &["--", "."]].concat();
        arguments.extend(excluded.iter().map(String::as_str));
        self.run(&arguments, b"")
    }

    /// Brings the index, which must be a scratch one, up to the working tree.
    fn add_everything(&self) -> Result<(), Error> {
        let list = [
            "ls-files",
            "-z",
            "--others",
            "--modified",
            "--exclude-standard",
        ];
        let output = self.run_on_tree(&list, &[])?;
        // A repository that merely lies inside this one is listed with a slash, and is no change.
        let paths = records(&output).map(utf8).collect::<Result<Vec<_>, _>>()?;
        let (nested, paths): (Vec<_>, Vec<_>) = paths.into_iter().partition(|it| it.ends_with('/'));
        let sizes = paths.iter().filter_map(|path| {
            Some((
                self.work_tree.join(path).symlink_metadata().ok()?.len(),
                path,
            ))
        });
        let sizes: Vec<_> = sizes.collect();
        DiffError::past_limits(sizes.len(), 0)?;
        if sizes.iter().map(|(size, _)| size).sum::<u64>() > MAX_DISK_BYTES {
            within_limit(&sizes)?;
        }
        let mut add = vec!["add", "--all", "--no-ignore-errors"];
        if self.path("info/sparse-checkout")?.exists() {
            add.push("--sparse");
        }
        self.run_on_tree(&add, &nested).map(drop)
    }

    fn files(&self, diff: &[&str]) -> Result<Vec<FileChange>, Error> {
        let raw = [
            "--raw",
            "-z",
            "--no-abbrev",
            "-M",
            "-l1000",
            "--ignore-submodules=none",
        ];
        let entries = entries(&self.run_on_tree(&[diff, &raw].concat(), &[])?)?;
        DiffError::past_limits(entries.len(), 0)?;
        let contents = self.contents(&entries)?;
        let blob = |side: Option<(Mode, String)>| {
            side.map(|(mode, id)| match contents.get(&id) {
                Some(bytes) => Blob::new(mode, bytes.clone()),
                None => Blob::new(Mode::Submodule, id),
            })
        };
        let files =
            entries
                .into_iter()
                .map(|entry| match (entry.old_path, entry.sides.map(blob)) {
                    (Some(old_path), [Some(before), Some(after)]) => {
                        FileChange::renamed(old_path, entry.path, before, after)
                    }
                    (_, [before, after]) => FileChange::new(entry.path, before, after),
                });
        Ok(files.collect())
    }

    /// The content of every blob in `entries`, once their sizes are known to be within the limit.
    fn contents(&self, entries: &[Entry]) -> Result<HashMap<String, Vec<u8>>, Error> {
        let blobs = |side: usize| {
            entries.iter().filter_map(move |entry| {
                let (mode, id) = entry.sides[side].as_ref()?;
                (*mode != Mode::Submodule).then_some((id, &entry.path))
            })
        };
        let ids: BTreeSet<&String> = blobs(0).chain(blobs(1)).map(|(id, _)| id).collect();
        let request: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let missing = |id: &str| Error::git(format!("object {id} cannot be read; run `git fsck`"));

        let headers = self.line(&["cat-file", "--batch-check"], request.as_bytes())?;
        let mut headers = headers.lines();
        let mut found = HashMap::new();
        for id in &ids {
            let header = headers.next().unwrap_or_default();
            let size = header
                .split_once(" blob ")
                .and_then(|it| it.1.parse::<usize>().ok());
            found.insert(*id, (header, size.ok_or_else(|| missing(id))?));
        }
        for side in [0, 1] {
            let sizes = blobs(side).map(|(id, path)| (found[id].1 as u64, path));
            within_limit(&sizes.collect::<Vec<_>>())?;
        }

        let output = self.run(&["cat-file", "--batch"], request.as_bytes())?;
        let mut rest = output.as_slice();
        let read = ids.into_iter().map(|id| {
            let (header, size) = found[id];
            let record = rest.split_off(..header.len() + 1 + size + 1);
            let bytes = record.and_then(|it| it.strip_prefix(header.as_bytes())?.get(1..=size));
            Ok((id.clone(), bytes.ok_or_else(|| missing(id))?.to_vec()))
        });
        read.collect()
    }
}

fn within_limit(sizes: &[(u64, &String)]) -> Result<(), Error> {
    let total: u64 = sizes.iter().map(|(size, _)| size).sum();
    match sizes.iter().max().filter(|_| total > MAX_BYTES as u64) {
        Some((size, path)) => Err(Error::git(format!(
            "the changed files hold more than the limit of 32 MiB, and the largest is {} ({} KiB); \
             ignore it or split the change",
            path.escape_debug(),
            size.div_ceil(1024)
        ))),
        None => Ok(()),
    }
}

pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
}

fn utf8(path: &[u8]) -> Result<String, Error> {
    String::from_utf8(path.to_vec()).map_err(|_| {
        let name = path.escape_ascii();
        Error::git(format!(
            "the name {name} is not UTF-8; rename the file, or ignore it"
        ))
    })
}

/// Reads records of the form `:MODE MODE ID ID STATUS`, each followed by one path or two.
pub(super) fn entries(output: &[u8]) -> Result<Vec<Entry>, Error> {
    let mut records = records(output);
    let mut entries = Vec::new();
    while let Some(record) = records.next() {
        let record = String::from_utf8_lossy(record);
        let strange = || {
            Error::git(format!(
                "git's diff has a line that gdd cannot read: {record}"
            ))
        };
        let fields: Vec<&str> = record.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = fields[..] else {
            return Err(strange());
        };
        let side = |mode: &str, id: &str| match mode {
            "000000" if status != "U" => Ok(None),
            _ => Ok::<_, Error>(Some((
                Mode::parse(mode).ok_or_else(strange)?,
                id.to_owned(),
            ))),
        };
        let mut path = || utf8(records.next().ok_or_else(strange)?);
        entries.push(Entry {
            old_path: status.starts_with('R').then(&mut path).transpose()?,
            path: path()?,
            sides: [side(old_mode, old_id)?, side(new_mode, new_id)?],
        });
    }
    Ok(entries)
}
