use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::lines::{Hash, VERSION_KEY};
use crate::{Error, scan};

const LONGEST_ROW: usize = 1 << 20;

/// A row to append: one compact JSON object of at most 1 MiB, with its keys in this order.
///
/// | Key | Value |
/// |---|---|
/// | `event_id` | The caller's, or a new UUID v4 |
/// | `parent_event_id` | A string, or null |
/// | `ts` | The caller's, or now, as `2026-03-02T09:00:00.000Z` |
/// | `agent` | Not blank |
/// | `decision_refs` | A list of strings |
/// | `outcome` | Not blank; free text such as `pass` or `rolled-back` |
/// | `rollback_reason` | Only when given |
/// | any others | As given, in order |
/// | `prev_hash` | Hex SHA-256 of the line before, without its line end; null on the first line |
#[derive(Debug, Clone)]
#[must_use]
pub struct NewEvent {
    fields: Map<String, Value>,
}

impl NewEvent {
    /// What `agent` did, and what came of it.
    pub fn new(agent: impl Into<String>, outcome: impl Into<String>) -> NewEvent {
        let fields = Map::new();
        NewEvent { fields }
            .field("agent", agent.into())
            .field("outcome", outcome.into())
    }

    /// Chooses the id.
    pub fn id(self, id: impl Into<String>) -> NewEvent {
        self.field("event_id", id.into())
    }

    /// Names the event that caused this one, by its whole id. It need not be written yet.
    pub fn parent(self, id: impl Into<String>) -> NewEvent {
        self.field("parent_event_id", id.into())
    }

    /// Says when it happened.
    pub fn at(self, time: Timestamp) -> NewEvent {
        self.field("ts", stamp(time))
    }

    /// Adds a sentence for people, which a walk shows.
    pub fn summary(self, text: impl Into<String>) -> NewEvent {
        self.field("summary", text.into())
    }

    /// Sets any key but `prev_hash` and `chain_version`. The keys in the table keep their place and their type.
    pub fn field(mut self, key: impl Into<String>, value: impl Into<Value>) -> NewEvent {
        self.fields.insert(key.into(), value.into());
        self
    }

    pub(crate) fn chosen_id(&self) -> Option<&str> {
        self.fields.get("event_id")?.as_str()
    }

    /// The row's id, and its line without a newline.
    pub(crate) fn render(&self, previous: Option<Hash>) -> Result<(String, String), Error> {
        let invalid = |problem: &str| Error::Invalid(problem.to_owned());
        let given = |key: &str| self.fields.get(key).filter(|value| !value.is_null());
        let text = |key: &str| match given(key) {
            None => Ok(None),
            Some(Value::String(text)) if !text.trim().is_empty() => Ok(Some(text.clone())),
            Some(_) => Err(invalid(&format!("`{key}` must be text that is not blank"))),
        };
        let required =
            |key: &str| text(key)?.ok_or_else(|| invalid(&format!("`{key}` is required")));

        if let Some(key) = ["prev_hash", VERSION_KEY]
            .into_iter()
            .find(|key| self.fields.contains_key(*key))
        {
            return Err(invalid(&format!(
                "`{key}` is set by the chain; leave it out"
            )));
        }
        let id = text("event_id")?.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let time = text("ts")?.map_or_else(|| Ok(Timestamp::now()), |ts| ts.parse());
        let time = time.map_err(|_| invalid("`ts` must be a time such as 2026-03-02T09:00:00Z"))?;
        let references = match given("decision_refs") {
            None => Vec::new(),
            Some(Value::Array(list)) if list.iter().all(Value::is_string) => list.clone(),
            Some(_) => return Err(invalid("`decision_refs` must be a list of strings")),
        };

        let mut row = Map::new();
        row.insert("event_id".into(), id.clone().into());
        row.insert("parent_event_id".into(), text("parent_event_id")?.into());
        row.insert("ts".into(), stamp(time).into());
        row.insert("agent".into(), required("agent")?.into());
        row.insert("decision_refs".into(), references.into());
        row.insert("outcome".into(), required("outcome")?.into());
        if let Some(reason) = given("rollback_reason") {
            row.insert("rollback_reason".into(), reason.clone());
        }
        for (key, value) in self.fields.iter().filter(|it| it.0 != "rollback_reason") {
            row.entry(key).or_insert_with(|| value.clone());
        }
        row.insert(
            "prev_hash".into(),
            previous.map(|hash| gdd_files::hex(&hash)).into(),
        );

        let line = Value::Object(row).to_string();
        if line.len() > LONGEST_ROW {
            return Err(invalid("the row is over the limit of 1 MiB"));
        }
        if !scan::members(line.as_bytes(), |_, _| {}) {
            return Err(invalid("the row is nested too deeply to be read back"));
        }
        Ok((id, line))
    }
}

pub(crate) fn stamp(time: Timestamp) -> String {
    format!("{time:.3}")
}
