//! Removing learnings.

use gdd_files::TextFormat;
use serde_json::{Map, Value};

use crate::rows::Rows;
use crate::store::LEARNINGS;
use crate::{Cards, Error};

impl Cards {
    /// The ids of the learnings, expired ones too, that start with `prefix`. If one is `prefix`
    /// itself, it is the only one.
    pub fn learning_ids(&self, prefix: &str) -> Result<Vec<String>, Error> {
        let rows = self.rows(LEARNINGS)?.rows;
        let ids = rows.iter().filter_map(|row| row.text("id"));
        let mut ids: Vec<String> = ids
            .filter(|id| id.starts_with(prefix))
            .map(str::to_owned)
            .collect();
        if ids.iter().any(|id| id == prefix) {
            return Ok(vec![prefix.to_owned()]);
        }
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    /// Removes the learnings with these ids, and returns their rows. Every other line keeps its bytes.
    pub fn forget(&self, ids: &[String]) -> Result<Vec<Map<String, Value>>, Error> {
        let path = self.path(LEARNINGS)?;
        if ids.is_empty() || !path.exists() {
            return Ok(Vec::new());
        }
        let _lock = self.lock()?;
        let stored = self.read(LEARNINGS)?.unwrap_or_default();
        let format = TextFormat::of(&stored);
        let decoded = format.is_utf16().then(|| gdd_files::decode(&stored));
        let decoded = decoded.transpose().map_err(Error::io(&path))?;
        let bytes = decoded.as_ref().map_or(&stored[..], |text| text.as_bytes());

        let (mut kept, mut forgotten) = (Vec::new(), Vec::new());
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let row = Rows::parse(LEARNINGS, line)
                .ok()
                .and_then(|mut parsed| parsed.rows.pop());
            match row.filter(|row| ids.iter().any(|id| row.text("id") == Some(id))) {
                Some(row) => forgotten.push(row.0),
                None => kept.extend_from_slice(line),
            }
        }
        if !forgotten.is_empty() {
            let encoded = decoded
                .is_some()
                .then(|| format.encode(&String::from_utf8_lossy(&kept)));
            self.write(LEARNINGS, &encoded.unwrap_or(kept))?;
        }
        Ok(forgotten)
    }
}
