//! Finds the default branch, and where the current one left it.

use crate::{Error, Git};

const USUAL_NAMES: [&str; 3] = ["main", "master", "trunk"];

impl Git {
    /// The full name of the default branch: the one that a remote's `HEAD` names, `origin` first;
    /// else the first of `init.defaultBranch`, `main`, `master` and `trunk` at `origin` or here.
    pub fn default_branch(&self) -> Result<Option<String>, Error> {
        let list = ["for-each-ref", "--format=%(symref)", "refs/remotes/*/HEAD"];
        let named = self.line(&list, b"")?;
        let named = named.lines().filter(|name| !name.is_empty());
        if let Some(name) = named.min_by_key(|name| !name.starts_with("refs/remotes/origin/")) {
            return Ok(Some(name.to_owned()));
        }
        let configured = self.optional_line(&["config", "--get", "init.defaultBranch"])?;
        for name in configured.as_deref().into_iter().chain(USUAL_NAMES) {
            for place in ["refs/remotes/origin", "refs/heads"] {
                let branch = format!("{place}/{name}");
                if self.commit(&branch)?.is_some() {
                    return Ok(Some(branch));
                }
            }
        }
        Ok(None)
    }

    /// The range from the last commit that `HEAD` shares with the default branch.
    pub fn since_default_branch(&self) -> Result<String, Error> {
        let branch = self.default_branch()?.ok_or_else(|| {
            Error::git(
                "gdd cannot tell which is the default branch; run `git remote set-head origin \
                 --auto`, or name a range such as `develop...HEAD`",
            )
        })?;
        Ok(format!("{branch}...HEAD"))
    }
}
