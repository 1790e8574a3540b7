//! Durable places in the audit log, for hosts that act on each event once.

use rusqlite::{OptionalExtension, params};

use crate::store::format;
use crate::{Broker, Error};

/// How far a follower of the audit log has got.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("cursor"))]
pub struct Bookmark {
    /// The last [`Event::id`](crate::Event::id) that it has dealt with.
    pub event: i64,
    /// Whatever else it must remember in the same step, such as a place in its own output.
    pub note: Option<String>,
}

impl Broker {
    /// A follower's place. One that has saved none starts after [`Broker::last_migrated_event`].
    pub fn bookmark(&self, follower: &str) -> Result<Bookmark, Error> {
        // The nameless row, which a migration writes, sorts before every other.
        let sql = "SELECT event, note FROM bookmarks WHERE name IN (?1, '') ORDER BY name DESC";
        self.read_small(|db| {
            let found = db.prepare_cached(sql)?.query_row([follower], |row| {
                Ok(Bookmark {
                    event: row.get(0)?,
                    note: row.get(1)?,
                })
            });
            Ok(found.optional()?.unwrap_or_default())
        })
    }

    /// Saves followers' places, all in one write. It adds no event and wakes no waiter.
    pub fn set_bookmarks(&self, places: &[(&str, Bookmark)]) -> Result<(), Error> {
        if places.iter().any(|(follower, _)| follower.is_empty()) {
            return Err(Error::invalid("a follower needs a name"));
        }
        let sql =
            "INSERT OR REPLACE INTO bookmarks (name, event, note, format) VALUES (?, ?, ?, ?)";
        self.shared.store.write(|db| {
            for (follower, place) in places {
                db.prepare_cached(sql)?.execute(params![
                    follower,
                    place.event,
                    place.note,
                    format::CURRENT
                ])?;
            }
            Ok(())
        })
    }

    /// The id of the last event that came from the Python broker, or 0.
    pub fn last_migrated_event(&self) -> Result<i64, Error> {
        Ok(self.bookmark("")?.event)
    }
}
