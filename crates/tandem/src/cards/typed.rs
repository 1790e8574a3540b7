//! The learnings that a person typed, which guide reviewers before any card is derived from them.

use gdd_peer_cards::Learning;
use jiff::Timestamp;

use crate::learning::excerpt;
use crate::project::is_tracked;
use crate::{Error, Project};

const FILE: &str = ".orchestrator/metrics/learnings.jsonl";
/// The `source_session` of a learning that was given by hand, and so names no session.
const TYPED: &str = "manual";
const MOST_LEARNINGS: usize = 30;
const MOST_CHARACTERS: usize = 1000;

/// Marks a learning that comes from this agent's shell. Reviewers are shown the user's own at once,
/// and an agent's only once it is in a card.
pub fn attribute(learning: Learning, agent: Option<&str>) -> Learning {
    match agent {
        Some(agent) => learning.session(format!("{agent}-shell")),
        None => learning,
    }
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
