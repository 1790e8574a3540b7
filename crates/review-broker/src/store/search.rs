//! Finds reviews by their words. SQLite knows the letter case of ASCII alone, so it only reads them.

use rusqlite::Connection;
use unicode_normalization::UnicodeNormalization;

use super::sql::{Result, select};

/// The ids of the reviews in which each of the words is part of the intent or the agent type, or
/// starts the id.
pub(super) fn matching_ids(db: &Connection, words: &str) -> Result<Vec<String>> {
    let words = fold(words);
    let found = select(
        db,
        "SELECT id, intent, agent_type FROM reviews",
        [],
        |row| {
            let id = row.text()?.unwrap_or_default();
            let texts = [row.text()?, row.text()?].map(|text| fold(text.unwrap_or_default()));
            let has = |word| id.starts_with(word) || texts.iter().any(|text| text.contains(word));
            Ok(words.split_whitespace().all(has).then(|| id.to_owned()))
        },
    )?;
    Ok(found.into_iter().flatten().collect())
}

/// One spelling for texts that differ only in letter case or in how accents are encoded.
fn fold(text: &str) -> String {
    // By way of capitals, because `ß` and `ss` meet only there, as do `ς` and `σ`.
    let capitals = text.nfkc().flat_map(char::to_uppercase);
    capitals.flat_map(char::to_lowercase).collect()
}
