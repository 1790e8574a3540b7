//! Capability gaps, as rows of the chain.
//!
//! The row's `outcome` and `type` are both `capability_gap`. Its `payload` repeats `event_id` and
//! `parent_event_id`, and has `source`, `suggested_kind`, `evidence_refs`, `intent_summary` (the
//! intent's first 256 UTF-16 units) and `context_hash` (the SHA-256 of the whole intent, neither
//! trimmed nor folded).

use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::new_event::stamp;
use crate::{Error, NewEvent};

/// JavaScript readers limit a summary by UTF-16 units.
const SUMMARY_UNITS: usize = 256;

/// A request that nothing could serve. A peer or connection being down is never one.
#[derive(Debug, Clone)]
#[must_use]
#[doc(alias = "missing capability")]
pub struct Gap {
    source: &'static str,
    suggested_kind: &'static str,
    intent: String,
    parent: Option<String>,
    evidence: Vec<Evidence>,
}

/// A passage of a trajectory file that shows a gap.
#[derive(Debug, Clone)]
pub struct Evidence(Value);

impl Evidence {
    /// The bytes `content`, which start at `byte_start` in the file.
    pub fn new(trajectory_path: &str, byte_start: u64, content: &[u8]) -> Evidence {
        Evidence(json!({
            "trajectory_path": trajectory_path,
            "byte_start": byte_start,
            "byte_end": byte_start.saturating_add(content.len() as u64),
            "content_hash": format!("sha256:{}", gdd_files::hex(&Sha256::digest(content))),
        }))
    }
}

impl Gap {
    /// The router matched nothing, which suggests a new agent.
    pub fn router(intent: &str) -> Gap {
        Gap::new("router", "agent", intent)
    }

    /// The fast path matched nothing, which suggests a new skill.
    pub fn fast(intent: &str) -> Gap {
        Gap::new("fast", "skill", intent)
    }

    /// The reflector saw a pattern that suggests a new agent.
    pub fn reflector_agent(intent: &str) -> Gap {
        Gap::new("reflector_pattern", "agent", intent)
    }

    /// The reflector saw a pattern that suggests a new skill.
    pub fn reflector_skill(intent: &str) -> Gap {
        Gap::new("reflector_pattern", "skill", intent)
    }

    fn new(source: &'static str, suggested_kind: &'static str, intent: &str) -> Gap {
        Gap {
            source,
            suggested_kind,
            intent: intent.to_owned(),
            parent: None,
            evidence: Vec::new(),
        }
    }

    /// Names the event that led to it.
    pub fn parent(mut self, id: impl Into<String>) -> Gap {
        self.parent = Some(id.into());
        self
    }

    /// Adds a piece of evidence.
    pub fn evidence(mut self, evidence: Evidence) -> Gap {
        self.evidence.push(evidence);
        self
    }

    /// The `capability_gap` row, with its seven-field payload. A blank intent is an error.
    pub fn into_event(self, session_id: &str, now: Timestamp) -> Result<NewEvent, Error> {
        if self.intent.trim().is_empty() {
            return Err(Error::Invalid("a gap needs an intent".into()));
        }
        let mut units = 0;
        let summary = self.intent.chars().take_while(|character| {
            units += character.len_utf16();
            units <= SUMMARY_UNITS
        });
        let id = uuid::Uuid::new_v4().to_string();
        let payload = json!({
            "event_id": id,
            "parent_event_id": self.parent,
            "source": self.source,
            "context_hash": gdd_files::hex(&Sha256::digest(&self.intent)),
            "intent_summary": summary.collect::<String>(),
            "suggested_kind": self.suggested_kind,
            "evidence_refs": Value::from_iter(self.evidence.into_iter().map(|it| it.0)),
        });
        Ok(NewEvent::new(self.source, "capability_gap")
            .id(id)
            .at(now)
            .field("parent_event_id", self.parent)
            .field("payload", payload)
            .field("type", "capability_gap")
            .field("timestamp", stamp(now))
            .field("sessionId", session_id))
    }
}
