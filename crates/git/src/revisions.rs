//! Resolves the names of commits and ranges, and reads their history and messages.

use crate::raw::{RAW, entries, records};
use crate::{Entry, Error, Git};

/// Two commits, or the empty tree and a root commit.
#[derive(Debug, Clone)]
pub struct Span {
    /// The id of the start.
    pub old: String,
    /// The id of the end.
    pub new: String,
    pub(crate) is_range: bool,
}

/// One commit of a history.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Commit {
    /// Its id.
    pub id: String,
    /// The ids of the parents that this clone has.
    pub parents: Vec<String>,
    /// The first line of its message.
    pub subject: String,
}

impl Git {
    /// The commit that is checked out, or the empty tree before the first one.
    pub fn head(&self) -> Result<String, Error> {
        Ok(match self.object("HEAD^{commit}")? {
            Some(head) => head,
            // Only a branch that has no commits yet may be compared with nothing.
            None if self
                .optional_line(&["symbolic-ref", "-q", "HEAD"])?
                .is_some()
                && self.object("HEAD")?.is_none() =>
            {
                self.empty_tree()?
            }
            None => return Err(Error::git("HEAD is damaged; see what `git status` says")),
        })
    }

    /// What `REV`, `A..B` or `A...B` compares.
    pub fn span(&self, revision: &str) -> Result<Span, Error> {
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
            old = self
                .optional_line(&["merge-base", &old, &new])?
                .ok_or_else(|| {
                    Error::git(format!(
                        "the ends of `{revision}` share no commit; in a shallow clone, run \
                     `git fetch --unshallow`"
                    ))
                })?;
        }
        let is_range = true;
        Ok(Span { old, new, is_range })
    }

    /// What to say of `A..B` if `A` has commits that `B` lacks, as the change then undoes them.
    pub fn range_caveat(&self, revision: &str) -> Result<Option<String>, Error> {
        let ends = revision.split_once("..");
        let Some((left, right)) = ends.filter(|(_, right)| !right.starts_with('.')) else {
            return Ok(None);
        };
        let span = self.span(revision)?;
        let fork = self.optional_line(&["merge-base", &span.old, &span.new])?;
        Ok(fork.filter(|fork| *fork != span.old).map(|_| {
            format!(
                "`{revision}` also undoes the commits that only its left side has; \
                 `{left}...{right}` is the work of the right side alone"
            )
        }))
    }

    fn object(&self, name: &str) -> Result<Option<String>, Error> {
        if name.starts_with(['-', '^']) || name.contains('\0') {
            return Ok(None);
        }
        self.optional_line(&["rev-parse", "--quiet", "--verify", name])
    }

    /// The id of the commit with this name, if there is one.
    pub fn commit(&self, name: &str) -> Result<Option<String>, Error> {
        // In two steps, because some kinds of name would take the suffix as their own.
        match self.object(name)? {
            Some(id) => self.object(&format!("{id}^{{commit}}")),
            None => Ok(None),
        }
    }

    pub(crate) fn lone_commit(&self, revision: &str) -> Result<Option<String>, Error> {
        match revision.contains("..") {
            true => Ok(None),
            false => self.commit(revision),
        }
    }

    /// Whether the name is a branch's, and that branch is not the one checked out.
    pub(crate) fn is_other_branch(&self, name: &str) -> Result<bool, Error> {
        let full = |name| {
            self.optional_line(&[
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

    pub(crate) fn empty_tree(&self) -> Result<String, Error> {
        self.line(&["hash-object", "-t", "tree", "--stdin"], b"")
    }

    /// The id of the first parent, or of the empty tree for a root commit.
    pub fn first_parent(&self, commit: &str) -> Result<String, Error> {
        self.known_parent(commit)?.ok_or_else(|| {
            Error::git(format!(
                "the parent of commit {commit:.12} is not in this clone; run `git fetch --deepen=1`"
            ))
        })
    }

    /// Reads the commit itself: a shallow clone's history makes its oldest commit look like a root.
    pub(crate) fn known_parent(&self, commit: &str) -> Result<Option<String>, Error> {
        let text = self.read_object("commit", commit)?;
        match String::from_utf8_lossy(&text)
            .lines()
            .nth(1)
            .and_then(|it| it.strip_prefix("parent "))
        {
            Some(parent) => self.commit(parent),
            None => self.empty_tree().map(Some),
        }
    }

    /// The latest `most` commits of a span's first-parent line, oldest first.
    pub fn commits(&self, span: &Span, most: usize) -> Result<Vec<Commit>, Error> {
        let (most, commits) = match span.is_range {
            true => (
                format!("--max-count={most}"),
                format!("{}..{}", span.old, span.new),
            ),
            false => ("--max-count=1".to_owned(), span.new.clone()),
        };
        self.list_commits(&["--first-parent", &most, &commits])
    }

    /// The commits that `git rev-list` selects with these arguments, oldest first.
    pub(crate) fn list_commits(&self, selection: &[&str]) -> Result<Vec<Commit>, Error> {
        let format = "--format=%x00%H%x00%P%x00%s%x00";
        let list = ["rev-list", "--reverse", "--encoding=UTF-8", format];
        let output = self.line(&[&list, selection, &["--"]].concat(), b"")?;
        let fields: Vec<&str> = output.split('\0').collect();
        let commits = fields
            .as_chunks()
            .0
            .iter()
            .map(|[_, id, parents, subject]| Commit {
                id: (*id).to_owned(),
                parents: parents.split_whitespace().map(str::to_owned).collect(),
                subject: (*subject).to_owned(),
            });
        Ok(commits.collect())
    }

    /// Whether the history up to `tip` has this commit.
    pub(crate) fn descends_from(&self, tip: &str, commit: &str) -> Result<bool, Error> {
        let ask = ["merge-base", "--is-ancestor", commit, tip];
        Ok(self.optional_line(&ask)?.is_some())
    }

    /// The latest `most` commits of a span, merged ones too, each after its parents and with the
    /// files in which it differs from the first of them.
    pub fn commits_with_files(
        &self,
        span: &Span,
        most: usize,
    ) -> Result<Vec<(Commit, Vec<Entry>)>, Error> {
        let (most, range) = (
            format!("--max-count={most}"),
            format!("{}..{}", span.old, span.new),
        );
        let commits = match span.is_range {
            true => self.list_commits(&["--topo-order", &most, &range])?,
            false => self.commits(span, 1)?,
        };
        let pair = |commit: &Commit| match commit.parents.first() {
            Some(parent) => format!("{} {parent}\n", commit.id),
            None => format!("{}\n", commit.id),
        };
        let pairs: String = commits.iter().map(pair).collect();
        let diff = [
            "diff-tree",
            "--stdin",
            "-r",
            "--root",
            "--always",
            "--no-renames",
        ];
        let output = self.run(&[&diff[..], &RAW].concat(), pairs.as_bytes())?;
        let mut records = records(&output);
        let mut files: Vec<Vec<Entry>> = Vec::new();
        while let Some(record) = records.next() {
            match files.last_mut().filter(|_| record.starts_with(b":")) {
                Some(files) => {
                    let path = records.next().unwrap_or_default();
                    // No review can hold a path or a mode that cannot be read.
                    files.extend(entries(&[record, b"\0", path].concat()).unwrap_or_default());
                }
                None => files.push(Vec::new()),
            }
        }
        Ok(commits.into_iter().zip(files).collect())
    }

    /// Whether a commit is on a remote's default branch, or on the remote branch that this one
    /// follows, and did not get there by way of `merge`.
    pub fn is_published(&self, commit: &str, merge: Option<&str>) -> Result<bool, Error> {
        let mut list = vec!["for-each-ref", "--count=1", "--contains", commit];
        list.extend(merge.into_iter().flat_map(|merge| ["--no-contains", merge]));
        if let Some(trunk) = &self.trunk {
            list.push("refs/remotes/origin/HEAD");
            return Ok(self.descends_from(trunk, commit)? || !self.run(&list, b"")?.is_empty());
        }
        let upstream = match self.optional_line(&["symbolic-ref", "-q", "HEAD"])? {
            Some(branch) => self.line(&["for-each-ref", "--format=%(upstream)", &branch], b"")?,
            None => String::new(),
        };
        list.push("refs/remotes/*/HEAD");
        list.extend(Some(upstream.as_str()).filter(|it| it.starts_with("refs/remotes/")));
        Ok(!self.run(&list, b"")?.is_empty())
    }

    /// The subject and the body of the latest `most` commits that `head` has and `base` lacks,
    /// oldest first.
    pub fn messages(
        &self,
        base: Option<&str>,
        head: &str,
        most: usize,
    ) -> Result<Vec<(String, String)>, Error> {
        let commits = base.map_or(head.to_owned(), |base| format!("{base}..{head}"));
        let most = format!("--max-count={most}");
        let format = "--format=%x00%s%x00%b%x00";
        let list = ["rev-list", "--reverse", "--encoding=UTF-8", format];
        let output = self.line(&[&list[..], &[&most, &commits, "--"]].concat(), b"")?;
        let fields: Vec<&str> = output.split('\0').map(str::trim).collect();
        let messages = fields.as_chunks().0.iter();
        Ok(messages
            .map(|[_, subject, body]| ((*subject).to_owned(), (*body).to_owned()))
            .collect())
    }

    pub(crate) fn message(&self, span: &Span) -> Result<(Option<String>, Option<String>), Error> {
        const LISTED: usize = 100;
        let messages = match span.is_range {
            true => self.messages(Some(&span.old), &span.new, LISTED + 1)?,
            false => self.messages(None, &span.new, 1)?,
        };
        let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        if let [(subject, body)] = messages.as_slice() {
            return Ok((some(subject), some(body)));
        }
        let mut list: Vec<String> = (messages.iter())
            .map(|(subject, _)| format!("- {subject}"))
            .collect();
        if list.len() > LISTED {
            list[0] = "- (earlier commits)".to_owned();
        }
        Ok((None, some(&list.join("\n"))))
    }
}
