//! The learnings that a person typed, which guide reviewers before any card is derived from them.

use gdd_peer_cards::Learning;
use gdd_review_broker::Origin;
use jiff::Timestamp;

use crate::learning::excerpt;
use crate::project::is_tracked;
use crate::{Error, Project};

const FILE: &str = ".orchestrator/metrics/learnings.jsonl";
/// The `source_session` of a learning that a person typed.
const TYPED: &str = "typed-by-user";
const MOST_LEARNINGS: usize = 30;
const MOST_CHARACTERS: usize = 1000;

/// Notes who gave a learning. Reviewers are shown a person's at once.
pub fn attribute(learning: Learning, origin: Origin) -> Learning {
    if origin.is_person() {
        return learning.session(TYPED);
    }
    learning
}

impl Project {
    /// What the user has typed, for a prompt. A file that git tracks, or that the reviewed change
    /// edits, may hold anyone's words, so it counts for nothing.
    pub(crate) fn typed_guidance(&self, warn: &dyn Fn(&str)) -> Result<String, Error> {
        let rows = self.cards().learnings(Timestamp::now())?.rows;
        let lines: Vec<String> = (rows.iter())
            .filter(|row| row.get("source_session").is_some_and(|name| name == TYPED))
            .filter_map(|row| row.get("insight")?.as_str())
            .take(MOST_LEARNINGS)
            .map(|insight| format!("- {}", excerpt(insight, MOST_CHARACTERS)))
            .collect();
        if lines.is_empty() {
            return Ok(String::new());
        }
        let mut changed = (self.reviewed_change().into_iter()).flat_map(|change| &change.files);
        let is_edited = changed.any(|file| file.path.to_lowercase().ends_with(FILE));
        if is_edited || (self.repository().is_some() && is_tracked(&self.state_path(FILE)?)) {
            warn(&format!(
                "the reviewer is not shown {FILE}, because git tracks it or this change edits it"
            ));
            return Ok(String::new());
        }
        Ok(format!("# What the user has said\n\n{}", lines.join("\n")))
    }
}
