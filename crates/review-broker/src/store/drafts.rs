//! What a person has written on the page and not sent. Only the page reads the text.

use rusqlite::Connection;

use super::sql::Result;
#[cfg(feature = "server")]
use super::sql::select;

/// The reviews in which a person has something unsent.
pub(super) const DRAFTED: &str = "SELECT review_id FROM drafts WHERE key NOT GLOB 'mark:*'";

pub(crate) fn any(db: &Connection, review_id: &str) -> Result<bool> {
    let sql = format!("{DRAFTED} AND review_id = ?1");
    Ok(db.prepare_cached(&sql)?.exists([review_id])?)
}

#[cfg(feature = "server")]
pub(crate) fn reviews(db: &Connection) -> Result<Vec<String>> {
    select(db, &format!("{DRAFTED} GROUP BY review_id"), [], |row| {
        row.get()
    })
}

#[cfg(feature = "server")]
pub(crate) fn of_review(db: &Connection, review_id: &str) -> Result<Vec<(String, String)>> {
    let sql = "SELECT key, value FROM drafts WHERE review_id = ?1";
    select(db, sql, [review_id], |row| Ok((row.get()?, row.get()?)))
}

/// Changes a draft only if it is still `old`, and says whether it was. `None` is no draft.
#[cfg(feature = "server")]
pub(crate) fn replace(
    db: &Connection,
    review_id: &str,
    key: &str,
    old: Option<&str>,
    new: Option<&str>,
) -> Result<bool> {
    let sql = "SELECT value FROM drafts WHERE review_id = ?1 AND key = ?2";
    let stored: Vec<String> = select(db, sql, [review_id, key], |row| row.get())?;
    if stored.first().map(String::as_str) != old {
        return Ok(false);
    }
    match new {
        Some(new) => db.execute(
            "REPLACE INTO drafts VALUES (?1, ?2, ?3)",
            [review_id, key, new],
        ),
        None => db.execute(
            "DELETE FROM drafts WHERE review_id = ?1 AND key = ?2",
            [review_id, key],
        ),
    }?;
    Ok(true)
}
