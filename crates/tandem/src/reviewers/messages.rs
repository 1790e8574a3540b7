//! The messages of the commits that make up a change.

use gdd_review_broker::Commits;

use crate::Project;

const MOST_COMMITS: usize = 200;

impl Project {
    /// The messages, oldest first, less what `shown` holds already. Commits that git has pruned
    /// have none.
    pub(super) fn commit_messages(&self, commits: &Commits, shown: &str) -> Option<String> {
        let (base, head) = (commits.base.as_deref(), commits.head.as_deref()?);
        let messages = self.git().ok()?.messages(base, head, MOST_COMMITS).ok()?;
        let is_shown = |subject: &str| {
            let mut lines = shown.lines();
            lines.any(|line| line == subject || line.strip_prefix("- ") == Some(subject))
        };
        let unseen = messages.into_iter().filter_map(|(subject, body)| {
            if !shown.contains(&body) {
                return Some(format!("{subject}\n\n{body}"));
            }
            Some(subject).filter(|subject| !is_shown(subject))
        });
        Some(unseen.collect::<Vec<_>>().join("\n\n"))
    }
}
