use serde_json::Value;

use crate::scan;

/// A row that was read. Any JSON object is one: text that it lacks reads as empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Event {
    json: String,
    id: String,
    parent: String,
    ts: String,
    agent: String,
    outcome: String,
    summary: String,
}

impl Event {
    pub(crate) fn parse(line: &[u8]) -> Option<Event> {
        let mut event = Event::default();
        let is_row = scan::members(line, |key, value| {
            let field = match key {
                b"event_id" => &mut event.id,
                b"parent_event_id" => &mut event.parent,
                b"ts" => &mut event.ts,
                b"agent" => &mut event.agent,
                b"outcome" => &mut event.outcome,
                b"summary" => &mut event.summary,
                _ => return,
            };
            *field = scan::text(value).unwrap_or_default();
        });
        is_row.then(|| Event {
            json: scan::repair(line.trim_ascii()).into_owned(),
            ..event
        })
    }

    /// Its `event_id`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The id of the event that caused it.
    pub fn parent(&self) -> Option<&str> {
        Some(self.parent.as_str()).filter(|id| !id.is_empty())
    }

    /// When it happened, as written.
    pub fn ts(&self) -> &str {
        &self.ts
    }

    /// Who acted.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// What came of it.
    pub fn outcome(&self) -> &str {
        &self.outcome
    }

    /// Its sentence for people, if it has one.
    pub fn summary(&self) -> Option<&str> {
        Some(self.summary.as_str()).filter(|text| !text.is_empty())
    }

    /// Any top-level field.
    pub fn get(&self, key: &str) -> Option<Value> {
        let spelled = Value::from(key).to_string();
        let spelled = spelled.as_bytes().get(1..spelled.len() - 1)?;
        let mut found = None;
        scan::members(self.json.as_bytes(), |name, value| {
            if name == spelled {
                found = Some(value);
            }
        });
        serde_json::from_slice(found?).ok()
    }

    /// The whole row as one line of valid JSON: as stored, but with U+FFFD for a lone surrogate.
    pub fn as_json(&self) -> &str {
        &self.json
    }
}
