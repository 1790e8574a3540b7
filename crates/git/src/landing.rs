//! The branch that work lands on, and the versions that files have had there.

use crate::raw::{RAW, entries, records};
use crate::{Entry, Error, Git};

impl Git {
    /// The commit at the tip of the branch that work lands on: a remote's default branch, else a
    /// local one with the usual name, else `HEAD`. `None` before the first commit.
    pub fn landing_tip(&self) -> Result<Option<String>, Error> {
        self.commit(self.default_branch()?.as_deref().unwrap_or("HEAD"))
    }

    /// What each commit up to `tip` did to each file, with the commit's time, from `since` on. Times
    /// are seconds since 1970. Merges are left out.
    pub fn edits_since(&self, tip: &str, since: i64) -> Result<Vec<(i64, Entry)>, Error> {
        let since = format!("--max-age={}", since.max(0));
        let commits = self.run(&["rev-list", "--no-merges", &since, tip, "--"], b"")?;
        let diff = [
            "diff-tree",
            "--stdin",
            "-r",
            "--root",
            "--no-renames",
            "--format=%ct",
        ];
        let output = self.run(&[&diff[..], &RAW].concat(), &commits)?;
        let mut records = records(&output);
        let mut edits = Vec::new();
        let mut time = 0;
        while let Some(record) = records.next() {
            let record = record.trim_ascii();
            if !record.starts_with(b":") {
                time = String::from_utf8_lossy(record).parse().unwrap_or(0);
            } else if let Some(path) = records.next() {
                // No review can hold a path or a mode that cannot be read.
                let entry = entries(&[record, b"\0", path].concat())
                    .into_iter()
                    .flatten();
                edits.extend(entry.map(|entry| (time, entry)));
            }
        }
        Ok(edits)
    }
}
