//! Records that the proposer has taken findings' suggestions.

use rusqlite::Connection;
use serde_json::json;

use crate::store::{Result, findings, records};
use crate::{Actor, Broker, Code, Error, Finding};

const EVENT: &str = "suggestion_accepted";

impl Broker {
    /// Logs `suggestion_accepted` for those of these findings that it has not been logged for. The
    /// verdict and the findings stay as they are.
    pub fn accept_suggestions(
        &self,
        id: &str,
        finding_ids: &[i64],
        by: &Actor,
    ) -> Result<(), Error> {
        by.check()?;
        let edited = self.edit(id, |edit| {
            let mut offered = findings::of_review(edit.db, id)?;
            offered.retain(|finding| finding.suggestion.is_some());
            let is_unknown = |wanted: &&i64| offered.iter().all(|finding| finding.id != **wanted);
            if let Some(unknown) = finding_ids.iter().find(is_unknown) {
                let message = format!("the review has no finding {unknown} with a suggestion");
                return Err(Error::new(Code::NotFound, message).into());
            }
            let earlier = accepted(edit.db, id)?;
            let mut fresh = finding_ids.to_vec();
            fresh.retain(|finding| !earlier.contains(finding));
            if fresh.is_empty() {
                return Ok(());
            }
            let details = json!({"finding_ids": fresh, "origin": by.origin});
            edit.note(EVENT, &by.name, details)
        });
        edited.map(drop)
    }

    /// The ids of the review's findings whose suggestions have been taken.
    pub fn accepted_suggestions(&self, id: &str) -> Result<Vec<i64>, Error> {
        self.read_small(|db| accepted(db, id))
    }
}

impl Finding {
    /// The finding at the place where it was last raised. Its suggestion was written for those lines,
    /// which a later round may have changed.
    pub fn where_raised(&self) -> Finding {
        let mut finding = self.clone();
        finding.return_to_where_raised();
        finding
    }
}

fn accepted(db: &Connection, id: &str) -> Result<Vec<i64>> {
    let events = records::events(db, Some(id), 0, None)?;
    let lists = (events.iter())
        .filter(|event| event.event_type == EVENT)
        .filter_map(|event| event.metadata["finding_ids"].as_array());
    Ok(lists.flatten().filter_map(|id| id.as_i64()).collect())
}
