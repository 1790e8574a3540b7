//! Compares trees and the index by object id, for changes of any size.

use std::path::Path;

use gdd_diff::Mode;

use crate::raw::{RAW, entries, records};
use crate::{Entry, Error, Git, Object, Version};

impl Git {
    /// The files in which the index differs from a tree. A rename is two of them.
    pub fn index_against(&self, tree: &str) -> Result<Vec<Entry>, Error> {
        let files = self.differing(&["diff-index", "--cached", "--ita-invisible-in-index", tree]);
        // A conflict is a line that cannot be read, and has a better message.
        files.or_else(|error| self.require_merged().and(Err(error)))
    }

    /// The files in which two trees differ.
    pub fn tree_against(&self, old: &str, new: &str) -> Result<Vec<Entry>, Error> {
        self.differing(&["diff-tree", "-r", old, new])
    }

    pub(crate) fn differing(&self, diff: &[&str]) -> Result<Vec<Entry>, Error> {
        entries(&self.run(&[diff, &RAW, &["--no-renames", "--"]].concat(), b"")?)
    }

    /// A file's latest versions, in `commit` and before it. Submodules are left out.
    pub fn past_versions(&self, commit: &str, path: &str) -> Result<Vec<Object>, Error> {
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
        Ok(versions
            .filter(|(mode, _)| *mode != Mode::Submodule)
            .collect())
    }

    /// What a commit or a tree has at these paths, and at the folders above them, in git's order.
    /// A folder has no version, and a path that is not there is not listed.
    pub fn list_paths(
        &self,
        tree: &str,
        paths: &[String],
    ) -> Result<Vec<(String, Version)>, Error> {
        let pathspecs: Vec<_> = paths
            .iter()
            .map(|path| format!(":(literal){path}"))
            .collect();
        let mut arguments = vec!["ls-tree", "-z", "-t", tree, "--"];
        arguments.extend(pathspecs.iter().map(String::as_str));
        let listing = self.run(&arguments, b"")?;
        let listing = String::from_utf8_lossy(&listing);
        let parse = |record: &str| {
            let (about, path) = record.split_once('\t')?;
            let mut fields = about.split(' ');
            let mode = fields.next().and_then(Mode::parse);
            Some((path.to_owned(), mode.zip(fields.nth(1).map(str::to_owned))))
        };
        Ok(listing.split('\0').filter_map(parse).collect())
    }

    /// Whether the index or `HEAD` has one of these paths, or a file below it, in any case of letters.
    pub fn tracks(&self, paths: &[String]) -> Result<bool, Error> {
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

    /// Stages the tracked files that match, as `git commit PATH` does, and returns their paths.
    /// The index must be a scratch one.
    pub fn stage_matching(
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
