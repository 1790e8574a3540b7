//! What a model may not put in a card, whatever it was told.

use std::collections::HashSet;

use crate::ConflictKind;
use crate::markdown::{self, Section};
use crate::rows::Row;

/// The fields in which a session can state how ready the project is for unattended work.
const READINESS_FIELDS: [&str; 3] = ["autonomy_verdict", "autonomy_readiness", "readiness"];

/// Whether there is an `autonomy-verdict` learning, or two sessions that state the same readiness.
pub(crate) fn supports_autonomy(learnings: &[&Row], sessions: &[&Row]) -> bool {
    let mut stated = HashSet::new();
    learnings
        .iter()
        .any(|row| row.text("type") == Some("autonomy-verdict"))
        || sessions
            .iter()
            .filter_map(|row| READINESS_FIELDS.iter().find_map(|field| row.text(field)))
            .map(markdown::heading_key)
            .any(|readiness| !readiness.is_empty() && !stated.insert(readiness))
}

#[derive(Debug, Default)]
pub(crate) struct Grounds {
    autonomy: bool,
    /// In lowercase.
    learning_ids: Vec<String>,
}

impl Grounds {
    pub(crate) fn new(autonomy: bool, learnings: &[Row]) -> Grounds {
        let ids = learnings
            .iter()
            .filter_map(|row| row.text("id"))
            .filter(|id| is_distinctive(id));
        Grounds {
            autonomy,
            learning_ids: ids.map(str::to_lowercase).collect(),
        }
    }

    /// Why the section must be left out, if it must.
    pub(crate) fn objection(&self, section: &Section<'_>) -> Option<(ConflictKind, String)> {
        let text = section.text.to_lowercase();
        let about_autonomy = |line: &str| {
            line.starts_with("##") && markdown::slug(line).contains("autonomy-readiness")
        };
        if !self.autonomy && text.lines().any(about_autonomy) {
            let reason = "no `autonomy-verdict` learning or confirming sessions support it";
            return Some((ConflictKind::UngroundedSection, reason.to_owned()));
        }
        let id = self.learning_ids.iter().find(|id| mentions(&text, id))?;
        Some((
            ConflictKind::LearningIdInSection,
            format!("it repeats the learning id {id}"),
        ))
    }
}

/// An id that is a plain word or a small number would be found in honest prose.
fn is_distinctive(id: &str) -> bool {
    let word =
        id.chars().all(|c| c.is_alphabetic() || c.is_whitespace()) && id.chars().count() < 24;
    let small_number = id.len() < 6 && !id.contains(char::is_alphabetic);
    !word && !small_number
}

fn mentions(text: &str, id: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric();
    text.match_indices(id)
        .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + id.len()..].starts_with(joins))
}
