//! The chain through its public API. The fixture's rows were written by the earlier tool.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod append;
mod gaps;
mod read;
mod verify;
mod walk;

use std::io::Write;

use gdd_event_chain::{Chain, Event, Filter, Skipped};
use serde_json::{Value, json};

const LEGACY: &str = include_str!("../fixtures/events.jsonl");

fn expected(key: &str) -> Value {
    let all: Value = serde_json::from_str(include_str!("../fixtures/events.expect.json")).unwrap();
    all[key].clone()
}

/// A chain in a scratch folder.
struct Scratch {
    chain: Chain,
    folder: tempfile::TempDir,
}

impl std::ops::Deref for Scratch {
    type Target = Chain;

    fn deref(&self) -> &Chain {
        &self.chain
    }
}

impl Scratch {
    fn missing() -> Scratch {
        let folder = tempfile::tempdir().unwrap();
        let chain = Chain::new(folder.path().join("events.jsonl"));
        Scratch { chain, folder }
    }

    fn holding(content: impl AsRef<[u8]>) -> Scratch {
        let scratch = Scratch::missing();
        scratch.add_raw(content);
        scratch
    }

    /// Appends as a tool would that takes no lock and writes no hash.
    fn add_raw(&self, content: impl AsRef<[u8]>) {
        let file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(self.path());
        file.unwrap().write_all(content.as_ref()).unwrap();
    }

    fn text(&self) -> String {
        std::fs::read_to_string(self.path()).unwrap()
    }

    fn ids(&self) -> Vec<String> {
        ids(self.rows(Filter::default()).unwrap())
    }
}

fn ids(events: impl Iterator<Item = Result<Event, gdd_event_chain::Error>>) -> Vec<String> {
    events.map(|event| event.unwrap().id().to_owned()).collect()
}

fn numbers(skipped: &Skipped) -> Vec<u64> {
    skipped.first().iter().map(|line| line.number()).collect()
}

fn row(id: &str, parent: Option<&str>) -> String {
    format!("{}\n", json!({"event_id": id, "parent_event_id": parent}))
}

fn sha256(text: &str) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// The same rows as a Windows editor might leave them.
fn untidy(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n \r\n"))
}
