//! What holds for any file of rows. The `chain` target in `fuzz/` runs this.
#![allow(clippy::unwrap_used, reason = "a find is a panic")]

use serde_json::{Map, Value};

use crate::scan::{members, repair};
use crate::{Chain, Event, Filter, NewEvent};

/// The input is the file.
pub fn check(file: &[u8]) {
    file.split(|byte| *byte == b'\n')
        .for_each(agrees_with_serde);

    let path = std::env::temp_dir().join(format!("gdd-fuzz-{}.jsonl", std::process::id()));
    std::fs::write(&path, file).unwrap();
    let chain = Chain::new(path);
    let row = NewEvent::new("fuzzer", "pass");
    let before = match chain.verify(None) {
        Ok(before) => before,
        Err(error) => {
            let is_utf16 = matches!(file, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
            assert!(is_utf16 || error.to_string().contains("newer format"));
            assert!(chain.append(&row).is_err());
            return assert_eq!(std::fs::read(chain.path()).unwrap(), file);
        }
    };
    let read = || -> Vec<Event> {
        let rows = chain.rows(Filter::default()).unwrap();
        rows.map(Result::unwrap).collect()
    };
    let rows = read();
    assert_eq!(rows.len() as u64 + before.skipped.count(), before.lines);
    if let Some(Ok(walk)) = rows.last().map(|row| chain.walk(row.id())) {
        assert!(walk.take(rows.len() + 1).count() <= rows.len());
    }

    // Whatever the file ends with, a new row is whole, and does no harm to those before it.
    let id = chain.append(&row).unwrap();
    let mut grown = read();
    assert_eq!((grown.pop().unwrap().id(), grown), (&id[..], rows));
    let after = chain.verify(before.head.as_deref()).unwrap();
    assert_eq!(after.is_intact(), before.is_intact());
}

/// The scanner takes for a row what `serde_json` does, and finds the same values.
pub(crate) fn agrees_with_serde(line: &[u8]) {
    let mut found = Vec::new();
    let accepted = members(line, |_, value| found.push(value));
    match serde_json::from_str::<Map<String, Value>>(&repair(line)) {
        Ok(parsed) => {
            assert!(accepted, "{}", repair(line));
            let found: Vec<Value> = found
                .iter()
                .map(|raw| serde_json::from_str(&repair(raw)).unwrap())
                .collect();
            assert!(parsed.values().all(|value| found.contains(value)));
        }
        Err(error) if error.to_string().contains("out of range") => {}
        Err(_) => assert!(!accepted, "{}", repair(line)),
    }
}
