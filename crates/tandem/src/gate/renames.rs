//! Follows a file that has vanished through the renames in a commit's history.

use std::collections::HashMap;

use gdd_git::Git;

use crate::Error;

const MOST_RENAMES: usize = 8;

/// What git has been asked so far.
#[derive(Default)]
pub(super) struct Renames {
    /// Where each path's file went when it was last removed, if it was renamed.
    next_names: HashMap<String, Option<String>>,
    by_commit: HashMap<String, HashMap<String, String>>,
}

impl Renames {
    /// Whether the history up to `tip` has moved the file at `from` to `to`.
    pub(super) fn lead(
        &mut self,
        git: &Git,
        tip: &str,
        from: &str,
        to: &str,
    ) -> Result<bool, Error> {
        let mut name = from.to_owned();
        for _ in 0..MOST_RENAMES {
            if !self.next_names.contains_key(&name) {
                let next = self.next_name(git, tip, &name)?;
                self.next_names.insert(name.clone(), next);
            }
            match &self.next_names[&name] {
                Some(next) if next == to => return Ok(true),
                Some(next) => name = next.clone(),
                None => break,
            }
        }
        Ok(false)
    }

    fn next_name(&mut self, git: &Git, tip: &str, name: &str) -> Result<Option<String>, Error> {
        let Some(commit) = git.last_change(tip, name)? else {
            return Ok(None);
        };
        if !self.by_commit.contains_key(&commit) {
            let renames = match git.parents(&commit)?.first() {
                Some(parent) => git.renames(parent, &commit)?,
                None => HashMap::new(),
            };
            self.by_commit.insert(commit.clone(), renames);
        }
        Ok(self.by_commit[&commit].get(name).cloned())
    }
}
