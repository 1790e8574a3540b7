//! The library's rules, through its public API and real files.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod inputs;
mod merge;
mod pending;

use std::fs;

use gdd_peer_cards::{Cards, Merge, Outcome, Prompt, Reply, Settings, Target};
use jiff::Timestamp;
use serde_json::Value;

const USER: &str = ".orchestrator/peers/USER.md";
const AGENT: &str = ".orchestrator/peers/AGENT.md";
const LEARNINGS: &str = ".orchestrator/metrics/learnings.jsonl";
const SESSIONS: &str = ".orchestrator/metrics/sessions.jsonl";
const HEAD: &str = "---\nid: user-card\ntype: peer-card\ntarget: user\n\
                    created: \"2026-03-01T08:00:00Z\"\nupdated: \"2026-03-02T08:00:00Z\"\n---\n";

fn now() -> Timestamp {
    "2026-04-01T12:00:00Z".parse().unwrap()
}

fn region(name: &str, text: &str) -> String {
    format!("<!-- BEGIN MANAGED: {name} -->\n{text}\n<!-- END MANAGED: {name} -->\n")
}

fn block(target: &str, text: &str) -> String {
    format!("```diff\n# target: {target}\n{text}\n```\n")
}

fn kinds(outcome: &Outcome) -> Vec<&'static str> {
    outcome
        .conflicts()
        .iter()
        .map(|conflict| conflict.kind().as_str())
        .collect()
}

fn payload(prompt: &Prompt) -> Value {
    let mut lines = prompt.text().lines().skip_while(|line| *line != "```json");
    serde_json::from_str(lines.nth(1).unwrap()).unwrap()
}

struct Project {
    folder: tempfile::TempDir,
    cards: Cards,
}

impl Project {
    fn new() -> Project {
        let folder = tempfile::tempdir().unwrap();
        Project {
            cards: Cards::new(folder.path()),
            folder,
        }
    }

    fn with(self, path: &str, content: impl AsRef<[u8]>) -> Project {
        self.write(path, content);
        self
    }

    fn with_rows(self, path: &str, rows: impl IntoIterator<Item = Value>) -> Project {
        self.with(
            path,
            rows.into_iter()
                .map(|row| format!("{row}\n"))
                .collect::<String>(),
        )
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.folder.path().join(path)).unwrap()
    }

    fn body(&self) -> String {
        self.cards
            .card(Target::User)
            .unwrap()
            .unwrap()
            .body()
            .to_owned()
    }

    fn apply(&self, reply: &str) -> Outcome {
        self.cards
            .apply(&Reply::parse(reply), &Merge::new(now()))
            .unwrap()
    }

    fn prompt(&self, settings: &Settings) -> Prompt {
        self.cards.inputs(now()).unwrap().prompt(settings).unwrap()
    }
}
