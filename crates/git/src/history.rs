//! Reads a long history cheaply: all of its messages at once, and the rest only when asked.

use std::collections::{BTreeSet, HashMap};

use crate::raw::records;
use crate::{Error, Git};

/// One commit, with its whole message.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LogEntry {
    /// Its id.
    pub id: String,
    /// The ids of its parents.
    pub parents: Vec<String>,
    /// Its subject and body.
    pub message: String,
}

impl LogEntry {
    /// The first line of its message.
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default().trim()
    }
}

/// How much a commit changes one file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileStat {
    /// Its path after the commit.
    pub path: String,
    /// Its path before the commit, which differs if it was renamed.
    pub old_path: String,
    /// The lines that are added or removed. A binary file has none.
    pub lines: usize,
}

impl Git {
    /// Whether this clone lacks the older part of its history.
    pub fn is_shallow(&self) -> Result<bool, Error> {
        Ok(self.line(&["rev-parse", "--is-shallow-repository"], b"")? == "true")
    }

    /// The latest `most` commits that lead to `HEAD`, each before its parents.
    pub fn log(&self, most: usize) -> Result<Vec<LogEntry>, Error> {
        let Some(head) = self.commit("HEAD")? else {
            return Ok(Vec::new());
        };
        self.log_of(&["--date-order", &format!("--max-count={most}"), &head])
    }

    /// The commit with this name, if there is one.
    pub fn log_entry(&self, name: &str) -> Result<Option<LogEntry>, Error> {
        match self.commit(name)? {
            Some(id) => Ok(self.log_of(&["--max-count=1", &id])?.pop()),
            None => Ok(None),
        }
    }

    fn log_of(&self, selection: &[&str]) -> Result<Vec<LogEntry>, Error> {
        let format = "--format=%x00%H%x00%P%x00%B%x00";
        let list = ["rev-list", "--encoding=UTF-8", format];
        let output = self.run(&[&list, selection, &["--"]].concat(), b"")?;
        let output = String::from_utf8_lossy(&output);
        let fields: Vec<&str> = output.split('\0').collect();
        let entries = fields.as_chunks().0.iter();
        let entries = entries.map(|[_, id, parents, message]| LogEntry {
            id: (*id).to_owned(),
            parents: parents.split_whitespace().map(str::to_owned).collect(),
            message: message.trim().to_owned(),
        });
        Ok(entries.collect())
    }

    /// The files that each of these commits changes, by its full id, from one run of git. A merge
    /// and an empty commit are left out.
    pub fn file_stats(&self, commits: &[&str]) -> Result<HashMap<String, Vec<FileStat>>, Error> {
        let input: String = commits.iter().map(|id| format!("{id}\n")).collect();
        let options = ["--stdin", "--root", "-r", "-M", "--numstat", "-z"];
        let output = self.run(&[&["diff-tree"], &options[..]].concat(), input.as_bytes())?;
        let mut records = records(&output).map(String::from_utf8_lossy);
        let mut stats: HashMap<String, Vec<FileStat>> = HashMap::new();
        let mut commit = String::new();
        while let Some(record) = records.next() {
            let fields: Vec<&str> = record.splitn(3, '\t').collect();
            let [added, removed, path] = fields[..] else {
                commit = record.trim().to_owned();
                continue;
            };
            // A rename's two paths follow as records of their own.
            let mut next_path = || match path {
                "" => records.next().unwrap_or_default().into_owned(),
                path => path.to_owned(),
            };
            let count = |number: &str| number.parse::<usize>().unwrap_or(0);
            stats.entry(commit.clone()).or_default().push(FileStat {
                old_path: next_path(),
                path: next_path(),
                lines: count(added) + count(removed),
            });
        }
        Ok(stats)
    }

    /// The commits that last changed these lines of a file, as `commit` has it. White space does
    /// not count. The search ends at the ancestor `oldest`, and all that is older is put down to
    /// that commit or to one of its own ancestors.
    pub fn blame(
        &self,
        commit: &str,
        oldest: Option<&str>,
        path: &str,
        lines: &[u32],
    ) -> Result<BTreeSet<String>, Error> {
        if lines.is_empty() {
            return Ok(BTreeSet::new());
        }
        let ranges: Vec<String> = lines.iter().map(|line| format!("-L{line},+1")).collect();
        let span = oldest.map_or(commit.to_owned(), |oldest| format!("{oldest}..{commit}"));
        let mut arguments = vec!["blame", "--incremental", "-w"];
        arguments.extend(["--no-textconv", "--no-ignore-revs-file"]);
        arguments.extend(ranges.iter().map(String::as_str));
        arguments.extend([&span, "--", path]);
        let output = self.line(&arguments, b"")?;
        let first_words = output.lines().filter_map(|line| line.split(' ').next());
        let is_id = |word: &&str| {
            word.len() == commit.len() && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        Ok(first_words.filter(is_id).map(str::to_owned).collect())
    }
}
