//! A pull request, as its forge described it.

use crate::Error;

/// A pull request, or a merge request, at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its title, which anyone may have written.
    pub title: String,
    /// Its description, which may be empty.
    pub description: String,
    /// The full id of its last commit.
    pub head: String,
    /// The full id of the commit of the target branch that the forge compares it with. This need
    /// not be the merge base.
    pub base: String,
    pub(crate) target_branch: String,
    /// The login of whoever opened it.
    pub(crate) author: String,
}

impl PullRequest {
    /// The ids go into URLs and onto git's command line, so they must be ids.
    pub(crate) fn checked(self) -> Result<PullRequest, Error> {
        let is_id =
            |id: &str| matches!(id.len(), 40 | 64) && id.chars().all(|c| c.is_ascii_hexdigit());
        if is_id(&self.head) && is_id(&self.base) {
            return Ok(self);
        }
        Err(Error::new(
            "the forge names no commits for this request; check that its branches still exist",
        ))
    }

    /// Whether a review of `earlier` is no longer one of this request.
    pub(crate) fn has_moved_from(&self, earlier: &PullRequest) -> bool {
        self.head != earlier.head || self.target_branch != earlier.target_branch
    }
}
