//! One record: an in-toto statement that some files' transitions were approved or turned down, or
//! that an earlier record is revoked.
//!
//! ```json
//! {"_type": "https://in-toto.io/Statement/v1",
//!  "subject": [{"name": "src/retry.rs", "digest": {"sha256": "9f2c…"}}],
//!  "predicateType": "urn:gdd:verdict:v1",
//!  "predicate": {
//!    "verdict": "approved",
//!    "files": [{"path": "src/retry.rs",
//!               "before": {"mode": "100644", "sha256": "41d0…"},
//!               "after": {"mode": "100644", "sha256": "9f2c…"}}],
//!    "reviews": [{"id": "3f9a01c2-…", "verdictId": 7, "path": "src/retry.rs",
//!                 "reviewer": "codex", "origin": "peer", "time": "2026-03-02T09:15:00Z"}],
//!    "recorded": "2026-03-02T09:20:00Z"}}
//! ```
//!
//! An approval is of one file, with `oldPath` if it is renamed. It rests on all of its `reviews`,
//! and one with `"unread": true` was not shown the file. A `rejected` record has the files of one
//! change. A `revoked` one repeats another record's files, and has that record's id in `revokes`.

use gdd_review_broker::diff::{Mode, sha256};
use gdd_review_broker::gate::{Ruling, Step};
use gdd_review_broker::{Origin, Pin};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const STATEMENT: &str = "https://in-toto.io/Statement/v1";
const PREDICATE: &str = "urn:gdd:verdict:v1";

/// A larger record is not read.
pub(super) const MOST_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    Approved,
    Rejected,
    Revoked,
}

/// What happens to one file.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct FileTransition {
    pub(super) path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) old_path: Option<String>,
    pub(super) before: Option<Pin>,
    pub(super) after: Option<Pin>,
}

/// A verdict that a record rests on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Citation {
    pub(super) id: String,
    pub(super) verdict_id: i64,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) path: String,
    reviewer: String,
    pub(super) origin: Origin,
    time: Timestamp,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) unread: bool,
}

/// A statement's predicate. A field that this release does not know may narrow what the record
/// says, so it makes the record unreadable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Record {
    pub(super) verdict: Verdict,
    pub(super) files: Vec<FileTransition>,
    pub(super) reviews: Vec<Citation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) revokes: Option<String>,
    /// It gives a record that is made again another id than the one that was revoked.
    recorded: Timestamp,
}

impl FileTransition {
    pub(crate) fn of(step: &Step) -> FileTransition {
        FileTransition {
            path: step.path.clone(),
            old_path: None,
            before: step.before.clone(),
            after: step.after.clone(),
        }
    }

    pub(crate) fn renamed(deleted: &Step, created: &Step) -> FileTransition {
        FileTransition {
            old_path: Some(deleted.path.clone()),
            before: deleted.before.clone(),
            ..FileTransition::of(created)
        }
    }

    /// Where its old version was.
    pub(super) fn source(&self) -> &str {
        self.old_path.as_ref().unwrap_or(&self.path)
    }

    fn is_well_formed(&self) -> bool {
        let is_version = |pin: &Pin| {
            let digits = pin.sha256.strip_prefix("git:").unwrap_or(&pin.sha256);
            Mode::parse(&pin.mode).is_some_and(|mode| mode.as_str() == pin.mode)
                && matches!(digits.len(), 40 | 64)
                && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let sides = self.before.iter().chain(&self.after);
        let least = if self.old_path.is_some() { 2 } else { 1 };
        sides.clone().count() >= least && sides.clone().all(is_version)
    }

    /// A deleted file is named by the content that it had.
    fn subject(&self) -> Value {
        let hash = self.after.iter().chain(&self.before).next();
        let hash = hash.map_or("", |pin| &pin.sha256);
        let digest = match hash.strip_prefix("git:") {
            Some(id) => json!({"gitBlob": id}),
            None => json!({"sha256": hash}),
        };
        json!({"name": self.path, "digest": digest})
    }
}

impl From<&Ruling> for Citation {
    fn from(ruling: &Ruling) -> Citation {
        Citation {
            id: ruling.review_id.clone(),
            verdict_id: ruling.verdict_id,
            path: ruling.path.clone(),
            reviewer: ruling.reviewer.clone(),
            origin: ruling.origin,
            time: ruling.time,
            unread: ruling.is_unread,
        }
    }
}

impl Record {
    pub(super) fn new(verdict: Verdict, files: Vec<FileTransition>, rulings: &[Ruling]) -> Record {
        let mut reviews: Vec<Citation> = rulings.iter().map(Citation::from).collect();
        reviews.sort_by_key(|review| (review.verdict_id, review.path.clone()));
        reviews.dedup();
        Record {
            verdict,
            files,
            reviews,
            revokes: None,
            recorded: Timestamp::now(),
        }
    }

    /// The record that revokes this one, which has this id.
    pub(super) fn revocation(&self, id: &str) -> Record {
        Record {
            verdict: Verdict::Revoked,
            revokes: Some(id.to_owned()),
            recorded: Timestamp::now(),
            ..self.clone()
        }
    }

    /// What it says, apart from when it was recorded.
    pub(super) fn claim(&self) -> (Verdict, &[FileTransition], &[Citation]) {
        (self.verdict, &self.files, &self.reviews)
    }

    /// When the last verdict that it rests on was given.
    pub(super) fn time(&self) -> Option<Timestamp> {
        self.reviews.iter().map(|review| review.time).max()
    }

    fn subjects(&self) -> Value {
        self.files.iter().map(FileTransition::subject).collect()
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let statement = json!({
            "_type": STATEMENT,
            "subject": self.subjects(),
            "predicateType": PREDICATE,
            "predicate": self,
        });
        format!("{statement}\n").into_bytes()
    }

    /// The error completes "the record …".
    pub(super) fn parse(bytes: &[u8]) -> Result<Record, String> {
        let statement: Value =
            serde_json::from_slice(bytes).map_err(|error| format!("is not JSON ({error})"))?;
        if statement["_type"] != STATEMENT || statement["predicateType"] != PREDICATE {
            return Err("is of an unknown type, which a newer gdd may know".to_owned());
        }
        let record = Record::deserialize(&statement["predicate"])
            .map_err(|error| format!("cannot be read ({:.200})", error.to_string()))?;
        let has_its_files = match record.verdict {
            Verdict::Approved => record.files.len() == 1,
            Verdict::Rejected | Verdict::Revoked => !record.files.is_empty(),
        };
        let is_whole = has_its_files
            && record.files.iter().all(FileTransition::is_well_formed)
            && !record.reviews.is_empty()
            && record.revokes.is_some() == (record.verdict == Verdict::Revoked)
            && statement["subject"] == record.subjects();
        is_whole
            .then_some(record)
            .ok_or_else(|| "is incomplete or contradicts itself".to_owned())
    }
}

/// The first half of the SHA-256 of some bytes, which is how records and keys are named.
pub(super) fn short_hash(bytes: &[u8]) -> String {
    format!("{:.32}", sha256(bytes))
}
