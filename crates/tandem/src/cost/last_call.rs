//! How each peer's latest call ended, which is all that gdd knows of its quota and its login.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use super::Account;
use crate::Error;

/// An older call says little about now, as quotas are renewed.
const RECENT: SignedDuration = SignedDuration::from_hours(24);

pub(crate) struct LastCall {
    /// `answered`, or an error's class.
    pub(crate) outcome: String,
    pub(crate) started_at: Timestamp,
}

impl Account {
    /// By peer, the latest recent call from any of the user's projects that ran to its end.
    pub(crate) fn last_calls(&self) -> Result<HashMap<String, LastCall>, Error> {
        // Beside `max`, SQLite takes the other columns from the row that has the maximum.
        let sql = "SELECT peer, outcome, max(started_at) FROM calls
                   WHERE started_at >= ? AND copied_from IS NULL
                     AND outcome NOT IN ('interrupted', 'cancelled', 'budget')
                   GROUP BY peer";
        let since = (Timestamp::now() - RECENT).as_millisecond();
        self.read(|db| {
            let mut statement = db.prepare(sql)?;
            let calls = statement.query_map([since], |row| {
                let call = LastCall {
                    outcome: row.get(1)?,
                    started_at: Timestamp::from_millisecond(row.get(2)?).unwrap_or_default(),
                };
                Ok((row.get(0)?, call))
            })?;
            calls.collect()
        })
    }
}
