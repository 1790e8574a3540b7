//! The posterior as JSON.
//!
//! Unknown keys and invalid arms are kept, in order. The key `cursors` is gdd's own, and says how
//! far each review database's rewards have been taken in. A `schema_version` above 1.x is refused.
//! A local arm may have two rows, with and without a delegate of `none`: their evidence is added
//! up, and the row without is written to.

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::arm::Belief;
use crate::posterior::Row;
use crate::{Arm, Error, LOCAL, Posterior};

/// Beyond this a reward of 1 no longer changes the number.
const MOST_EVIDENCE: f64 = 1e15;

impl Posterior {
    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Posterior, Error> {
        let text = gdd_files::decode(bytes).map_err(|error| Error::damaged(path, error))?;
        let document: Map<String, Value> =
            serde_json::from_str(&text).map_err(|error| Error::damaged(path, error))?;
        if let Some(version) = document.get("schema_version") {
            let version = version.as_str().map_or(version.to_string(), str::to_owned);
            let major = version.split('.').next().and_then(|it| it.parse().ok());
            if major.is_some_and(|major: u64| major > 1) {
                let path = path.to_owned();
                return Err(Error::Newer { path, version });
            }
        }
        let Some(rows) = document.get("arms").and_then(Value::as_array) else {
            return Err(Error::damaged(path, "it has no list of `arms`"));
        };
        let mut posterior = Posterior::new();
        for (place, row) in rows.iter().enumerate() {
            match read_row(place, row) {
                Ok((arm, row)) => _ = posterior.add_row(&arm, row),
                Err(problem) => posterior.warnings.push(format!(
                    "{}: arm {} is ignored, because {problem}",
                    path.display(),
                    place + 1
                )),
            }
        }
        posterior.document = document;
        Ok(posterior)
    }

    /// The file's text, without the arms in `forgotten`.
    pub(crate) fn render(mut self, now: Timestamp, forgotten: impl Fn(&Arm) -> bool) -> String {
        let rows = self.document.get_mut("arms").and_then(Value::as_array_mut);
        let rows = rows.map(std::mem::take).unwrap_or_default();
        let mut rows: Vec<Option<Value>> = rows.into_iter().map(Some).collect();
        for entry in &self.entries {
            if forgotten(&entry.arm) {
                for place in entry.rows().filter_map(|row| row.place) {
                    rows[place] = None;
                }
            } else if entry.row.changed {
                let place = entry.row.place.unwrap_or(rows.len());
                rows.resize(rows.len().max(place + 1), None);
                write_row(&entry.arm, &entry.row, &mut rows[place]);
            }
        }
        let document = &mut self.document;
        document.entry("schema_version").or_insert("1.0.0".into());
        document.insert("generated_at".into(), stamp(now).into());
        document.insert("arms".into(), rows.into_iter().flatten().collect());
        format!("{:#}\n", Value::Object(self.document))
    }
}

fn read_row(place: usize, row: &Value) -> Result<(Arm, Row), String> {
    let row = row.as_object().ok_or("it is not an object")?;
    let given = |key: &str| row.get(key).filter(|value| !value.is_null());
    let name = |key: &str| {
        let name = given(key).and_then(Value::as_str);
        name.filter(|name| !name.trim().is_empty())
            .ok_or_else(|| format!("`{key}` is not a name"))
    };
    let amount = |key: &str| {
        let amount = given(key).and_then(Value::as_f64);
        amount
            .filter(|amount| *amount > 0.0 && *amount <= MOST_EVIDENCE)
            .ok_or_else(|| format!("`{key}` is not a number above 0 and up to 1e15"))
    };
    let names_delegate = given("delegate").is_some();
    let delegate = if names_delegate {
        name("delegate")?
    } else {
        LOCAL
    };
    let arm = Arm::new(name("agent")?, name("bin")?, name("tier")?).via(delegate);
    let last_used = given("last_used").map(|it| time(it).ok_or("`last_used` is not a time"));
    let count = given("count").map_or(Some(0.0), Value::as_f64);
    let count = count.filter(|count| *count >= 0.0 && count.fract() == 0.0);
    let promoted = given("prior_class").is_some_and(|class| class == "promoted_incubator");
    let row = Row {
        place: Some(place),
        names_delegate,
        prior: Belief::prior(arm.tier(), promoted),
        stored: Belief {
            alpha: amount("alpha")?,
            beta: amount("beta")?,
        },
        last_used: last_used.transpose()?,
        count: count.ok_or("`count` is not a whole number")? as u64,
        trial: given("trial").and_then(|trial| serde_json::from_value(trial.clone()).ok()),
        changed: false,
    };
    Ok((arm, row))
}

fn write_row(arm: &Arm, row: &Row, slot: &mut Option<Value>) {
    let fresh = || json!({"agent": arm.agent(), "bin": arm.bin(), "tier": arm.tier()});
    let value = slot.get_or_insert_with(fresh);
    value["alpha"] = row.stored.alpha.into();
    value["beta"] = row.stored.beta.into();
    value["last_used"] = row.last_used.map(stamp).into();
    value["count"] = row.count.into();
    if let Some(trial) = &row.trial {
        value["trial"] = json!(trial);
    }
    if let Some(peer) = arm.delegate() {
        value["delegate"] = peer.into();
    }
}

pub(crate) fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

pub(crate) fn stamp(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// A JSON object from a file that may be missing or blank.
pub(crate) fn read_object(path: &Path) -> Result<Map<String, Value>, Error> {
    match gdd_files::read_text(path).map_err(Error::io(path))? {
        Some(text) if !text.trim().is_empty() => {
            serde_json::from_str(&text).map_err(|error| Error::damaged(path, error))
        }
        _ => Ok(Map::new()),
    }
}
