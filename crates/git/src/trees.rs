//! Compares trees and the index by object id, for changes of any size.

use std::path::Path;

use gdd_review_broker::diff::Mode;

use super::raw::{RAW, entries, records};
use super::{Entry, Git, Span};
use crate::Error;

/// A file's mode and object id, or `None` where there is no file.
pub(crate) type Version = Option<(Mode, String)>;

pub(crate) struct Commit {
    pub(crate) id: String,
    pub(crate) parents: Vec<String>,
    pub(crate) subject: String,
}

impl Git {
    /// The same git in another folder, from which it reads pathspecs.
    pub(crate) fn inside(&self, folder: &Path) -> Git {
        let work_tree = folder.to_owned();
        Git {
            work_tree,
            reader: Default::default(),
            ..self.clone()
        }
    }

    /// The files in which the index differs from a tree. A rename is two of them.
    pub(crate) fn index_against(&self, tree: &str) -> Result<Vec<Entry>, Error> {
        let files = self.differing(&["diff-index", "--cached", "--ita-invisible-in-index", tree]);
        // A conflict is a line that cannot be read, and has a better message.
        files.or_else(|error| self.require_merged().and(Err(error)))
    }

    /// The files in which two trees differ.
    pub(crate) fn tree_against(&self, old: &str, new: &str) -> Result<Vec<Entry>, Error> {
        self.differing(&["diff-tree", "-r", old, new])
    }

    pub(super) fn differing(&self, diff: &[&str]) -> Result<Vec<Entry>, Error> {
        entries(&self.run(&[diff, &RAW, &["--no-renames", "--"]].concat(), b"")?)
    }

    /// The ids of a file's latest contents, in `commit` and before it.
    pub(crate) fn past_blobs(&self, commit: &str, path: &str) -> Result<Vec<String>, Error> {
        let only = ["--", &format!(":(literal){path}")];
        let list = ["rev-list", "--max-count=32", commit];
        let commits = self.run(&[&list[..], &only].concat(), b"")?;
        let diff = [
            "diff-tree",
            "--stdin",
            "-r",
            "-m",
            "--root",
            "--no-commit-id",
            "--no-renames",
        ];
        let mut files = entries(&self.run(&[&diff[..], &RAW, &only].concat(), &commits)?)?;
        files.retain(|file| file.path == path);
        let versions = files.into_iter().flat_map(|file| file.sides).flatten();
        let blobs = versions.filter(|it| it.0 != Mode::Submodule);
        Ok(blobs.map(|it| it.1).collect())
    }

    /// `tree`, or by default [`Git::head`], and a file's id there.
    pub(crate) fn find_file(
        &self,
        tree: Option<&str>,
        path: &str,
    ) -> Result<(String, Option<String>), Error> {
        let tree = match tree {
            Some(tree) => tree.to_owned(),
            None => {
                // One run does for both, unless there is no commit or the path reads as a range.
                let file = format!("HEAD:{path}");
                let ids = self.line(&["rev-parse", "--revs-only", "HEAD^{commit}", &file], b"")?;
                let mut ids = ids.lines().map(str::to_owned);
                match ids.next().filter(|_| !path.contains("..")) {
                    Some(head) => return Ok((head, ids.next())),
                    None => self.head()?,
                }
            }
        };
        let id = self.object(&format!("{tree}:{path}"))?;
        Ok((tree, id))
    }

    /// A file's mode and id in a commit or a tree. A folder is no file.
    pub(crate) fn version_in(&self, tree: &str, path: &str) -> Result<Version, Error> {
        let path = format!(":(literal){path}");
        let listed = self.line(&["ls-tree", "-z", tree, "--", &path], b"")?;
        let mut fields = listed.split([' ', '\t']);
        let mode = fields.next().and_then(Mode::parse);
        Ok(mode.zip(fields.nth(1).map(str::to_owned)))
    }

    /// Whether the index or `HEAD` has one of these paths, in any case of letters.
    pub(crate) fn tracks(&self, paths: &[String]) -> Result<bool, Error> {
        let paths: Vec<_> = paths
            .iter()
            .map(|it| format!(":(literal,icase){it}"))
            .collect();
        let list = |head: &str| {
            let mut arguments = vec!["ls-files", "-z", "--with-tree", head, "--"];
            arguments.extend(paths.iter().map(String::as_str));
            self.run(&arguments, b"")
        };
        // It fails on a branch that has no commit yet.
        let listed = list("HEAD").or_else(|_| list(&self.head()?))?;
        Ok(!listed.is_empty())
    }

    /// The latest `most` commits of a span's first-parent line, oldest first.
    pub(crate) fn commits(&self, span: &Span, most: usize) -> Result<Vec<Commit>, Error> {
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
    pub(super) fn list_commits(&self, selection: &[&str]) -> Result<Vec<Commit>, Error> {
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

    /// Whether a commit is on a remote's default branch, or on the remote branch that this one
    /// follows, and did not get there by way of `merge`.
    pub(crate) fn is_published(&self, commit: &str, merge: Option<&str>) -> Result<bool, Error> {
        let upstream = match self.answer(&["symbolic-ref", "-q", "HEAD"])? {
            Some(branch) => self.line(&["for-each-ref", "--format=%(upstream)", &branch], b"")?,
            None => String::new(),
        };
        let mut list = vec!["for-each-ref", "--count=1", "--contains", commit];
        list.extend(merge.into_iter().flat_map(|merge| ["--no-contains", merge]));
        list.push("refs/remotes/*/HEAD");
        list.extend(Some(upstream.as_str()).filter(|it| it.starts_with("refs/remotes/")));
        Ok(!self.run(&list, b"")?.is_empty())
    }

    /// Stages the tracked files that match, as `git commit PATH` does, and returns their paths.
    /// The index must be a scratch one.
    pub(crate) fn stage_matching(
        &self,
        folder: &Path,
        pathspecs: &[String],
    ) -> Result<Vec<String>, Error> {
        let head = self.head()?;
        let mut list = vec![
            "diff-index",
            "-z",
            "--name-only",
            "--no-renames",
            &head,
            "--",
        ];
        list.extend(pathspecs.iter().map(String::as_str));
        let paths = self.inside(folder).run(&list, b"")?;
        let update = [
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ];
        self.run(&update, &paths)?;
        Ok(records(&paths)
            .map(|it| String::from_utf8_lossy(it).into_owned())
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_in_head_as_it_is_in_a_named_tree() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::at(folder.path());
        let line = |arguments: &[&str]| git.line(arguments, b"").unwrap();
        line(&["init", "-q", "--template="]);
        let unborn = git.find_file(None, "a.json").unwrap();
        assert_eq!(unborn, (line(&["write-tree"]), None));

        let paths = [
            "a.json",
            "é b/a.json",
            "a..b/a.json",
            "a^!/a.json",
            "-a/{b}",
        ];
        let blob = line(&["hash-object", "-w", "--stdin"]);
        for path in paths {
            line(&[
                "update-index",
                "--add",
                "--cacheinfo",
                "100644",
                &blob,
                path,
            ]);
        }
        let tree = line(&["write-tree"]);
        let commit = format!("tree {tree}\nauthor a <a> 0 +0000\ncommitter a <a> 0 +0000\n\n");
        let store = ["hash-object", "-w", "--stdin", "-t", "commit"];
        let head = git.line(&store, commit.as_bytes()).unwrap();
        line(&["update-ref", "HEAD", &head]);

        for tree in [None, Some(head.as_str())] {
            for path in paths {
                let found = git.find_file(tree, path).unwrap();
                assert_eq!(found, (head.clone(), Some(blob.clone())), "{path}");
            }
            let missing = git.find_file(tree, "b/a.json").unwrap();
            assert_eq!(missing, (head.clone(), None));
        }
    }
}
