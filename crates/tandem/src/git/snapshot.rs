//! Compares trees and the index by object id, for changes of any size.

use std::collections::HashMap;
use std::path::Path;

use gdd_review_broker::diff::Mode;

use super::change::{entries, records};
use super::{Entry, Git, Span};
use crate::Error;

/// A file's mode and object id, or `None` where there is no file.
pub(crate) type Version = Option<(Mode, String)>;

const RAW: [&str; 5] = [
    "--raw",
    "-z",
    "--no-abbrev",
    "--no-renames",
    "--ignore-submodules=none",
];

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

    fn differing(&self, diff: &[&str]) -> Result<Vec<Entry>, Error> {
        entries(&self.run(&[diff, &RAW, &["--"]].concat(), b"")?)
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
        let list = [
            "rev-list",
            "--first-parent",
            "--reverse",
            "--encoding=UTF-8",
        ];
        let which = ["--format=%x00%H%x00%P%x00%s%x00", &most, &commits, "--"];
        let output = self.line(&[list, which].concat(), b"")?;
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

    /// Whether git merges three blobs, given as ours, the base and theirs, to the fourth with no
    /// conflict.
    pub(crate) fn merges_to(&self, ids: [&str; 4]) -> Result<bool, Error> {
        let mut blobs = HashMap::new();
        self.read_blobs(&ids.into(), |id, bytes| {
            blobs.insert(id.to_owned(), bytes.to_vec());
        })?;
        let [Some(ours), Some(base), Some(theirs), Some(result)] = ids.map(|id| blobs.get(id))
        else {
            return Ok(false);
        };
        let folder = tempfile::tempdir().map_err(Error::io(Path::new("the temporary folder")))?;
        for (name, bytes) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            let path = folder.path().join(name);
            std::fs::write(&path, bytes).map_err(Error::io(&path))?;
        }
        let merge = ["merge-file", "-p", "ours", "base", "theirs"];
        let merged = self.inside(folder.path()).finish(&merge, b"")?;
        Ok(merged.status.success() && merged.stdout == *result)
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
