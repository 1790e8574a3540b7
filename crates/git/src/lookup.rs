//! Reads and searches the files of a commit, or those in the checkout that git does not ignore.

use gdd_diff::{Blob, Mode};

use crate::command::stdout_of;
use crate::raw::records;
use crate::{Error, Git};

const LIST: [&str; 5] = ["ls-files", "-z", "-c", "-o", "--exclude-standard"];

impl Git {
    /// What a commit has at a path. A link is not followed, and a folder is `None`.
    pub fn file_in(&self, commit: &str, path: &str) -> Result<Option<Blob>, Error> {
        let listed = self.list_paths(commit, &[path.to_owned()])?;
        let found = listed.into_iter().find(|(name, _)| name == path);
        Ok(match found.and_then(|(_, version)| version) {
            None => None,
            Some((Mode::Submodule, id)) => Some(Blob::new(Mode::Submodule, id)),
            Some((mode, id)) => Some(Blob::new(mode, self.blob(&id)?)),
        })
    }

    /// The content of each of these files in a commit, from one run of git. A link is followed as
    /// long as it stays in the commit. A commit that does not exist has no files.
    pub fn contents_in(
        &self,
        commit: &str,
        paths: &[String],
    ) -> Result<Vec<Option<Vec<u8>>>, Error> {
        // Git reads a name to a line, and takes an empty one for a missing object.
        let line = |path: &String| match path.contains(['\n', '\r', '\0']) {
            true => "\n".to_owned(),
            false => format!("{commit}:{path}\n"),
        };
        let names: String = paths.iter().map(line).collect();
        let batch = ["cat-file", "--batch", "--follow-symlinks"];
        let output = self.run(&batch, names.as_bytes())?;
        let mut rest = output.as_slice();
        Ok(paths.iter().map(|_| take_answer(&mut rest)).collect())
    }

    /// The paths of the text files that hold `text`, in a commit or else in the checkout.
    pub fn paths_with(&self, text: &str, commit: Option<&str>) -> Result<Vec<String>, Error> {
        let mut search = vec!["grep", "-l", "-z", "-I", "-F", "--no-color"];
        search.extend(["--no-recurse-submodules", "-e", text]);
        search.push(commit.unwrap_or("--untracked"));
        let output = self.output_on_tree(&search)?;
        if output.status.code() == Some(1) {
            return Ok(Vec::new());
        }
        let prefix = commit.map(|id| format!("{id}:")).unwrap_or_default();
        let found = names(&stdout_of(output, &search)?);
        let paths = found.iter().filter_map(|name| name.strip_prefix(&prefix));
        Ok(paths.map(str::to_owned).collect())
    }

    /// The checkout's tracked files, and its untracked ones that are not ignored. A tracked file
    /// may be missing from the disk.
    pub fn listed_files(&self) -> Result<Vec<String>, Error> {
        Ok(names(&self.run_on_tree(&LIST)?))
    }

    /// Whether one of [those files](Git::listed_files) has exactly this path.
    pub fn lists(&self, path: &str) -> Result<bool, Error> {
        let pathspec = format!(":(literal){path}");
        let output = self.run(&[&LIST[..], &["--", &pathspec]].concat(), b"")?;
        Ok(records(&output).any(|name| name == path.as_bytes()))
    }

    /// Whether git ignores this path, which need not exist. It ignores no file that it tracks.
    pub fn ignores(&self, path: &str) -> Result<bool, Error> {
        // The leading dot keeps a name that starts with a colon from being read as an instruction.
        let ignored = self.optional_line(&["check-ignore", "--", &format!("./{path}")])?;
        Ok(ignored.is_some())
    }
}

/// Names that are not UTF-8 are left out.
fn names(output: &[u8]) -> Vec<String> {
    let names = records(output).filter_map(|name| std::str::from_utf8(name).ok());
    names.map(str::to_owned).collect()
}

/// Takes one answer of `cat-file --batch --follow-symlinks`, and returns it if it is a blob.
fn take_answer(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let end = rest.iter().position(|byte| *byte == b'\n')?;
    let header = String::from_utf8_lossy(rest.split_off(..=end)?);
    // A folder and a link that leads nowhere have a size and a body too; a missing name has neither.
    let (about, size) = header.trim_end().rsplit_once(' ')?;
    let size: usize = size.parse().ok()?;
    let body = rest.split_off(..=size)?.strip_suffix(b"\n")?;
    about.ends_with(" blob").then(|| body.to_vec())
}
