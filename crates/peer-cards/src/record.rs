//! Adding a learning or a session, once.

use std::collections::HashSet;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use gdd_files::TextFormat;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::rows::{Rows, VERSION};
use crate::store::{LEARNINGS, SESSIONS};
use crate::{Cards, Error, stamp};

const SUBJECT_CHARACTERS: usize = 60;

/// Something worth remembering, from which a model may derive guidance.
#[derive(Debug, Clone)]
#[must_use]
pub struct Learning {
    id: String,
    kind: String,
    subject: Option<String>,
    insight: String,
    evidence: String,
    confidence: f64,
    session: String,
    files: Vec<String>,
    lifetime_days: u32,
}

impl Learning {
    /// A `convention` with a random id and a confidence of 0.9, which expires after 90 days.
    pub fn new(insight: impl Into<String>) -> Learning {
        Learning::with_id(uuid::Uuid::new_v4().to_string(), insight)
    }

    /// The same under an id of the host's choosing, so that recording it twice adds one row.
    pub fn with_id(id: impl Into<String>, insight: impl Into<String>) -> Learning {
        Learning {
            id: id.into(),
            kind: "convention".into(),
            subject: None,
            insight: insight.into(),
            evidence: String::new(),
            confidence: 0.9,
            session: "manual".into(),
            files: Vec::new(),
            lifetime_days: 90,
        }
    }

    /// The learning's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Sets the row's `type`: any word, such as `anti-pattern` or `autonomy-verdict`.
    pub fn kind(self, kind: impl Into<String>) -> Learning {
        Learning {
            kind: kind.into(),
            ..self
        }
    }

    /// Says in a few words what it is about. The default is the start of the insight.
    pub fn subject(self, subject: impl Into<String>) -> Learning {
        Learning {
            subject: Some(subject.into()),
            ..self
        }
    }

    /// Says what was observed.
    pub fn evidence(self, evidence: impl Into<String>) -> Learning {
        Learning {
            evidence: evidence.into(),
            ..self
        }
    }

    /// From 0 to 1. The most confident learnings are the ones shown to the model.
    pub fn confidence(self, confidence: f64) -> Learning {
        Learning { confidence, ..self }
    }

    /// Names the session that it came from.
    pub fn session(self, id: impl Into<String>) -> Learning {
        Learning {
            session: id.into(),
            ..self
        }
    }

    /// Adds a file that it concerns.
    pub fn file(mut self, path: impl Into<String>) -> Learning {
        self.files.push(path.into());
        self
    }

    /// Sets how long it is shown to the model. Guidance derived from it stays in the card.
    pub fn lifetime_days(self, lifetime_days: u32) -> Learning {
        Learning {
            lifetime_days,
            ..self
        }
    }

    fn row(&self, now: Timestamp) -> Result<Value, Error> {
        let insight = self.insight.trim();
        if insight.is_empty() {
            return Err(invalid("the learning has no text"));
        }
        if !(0.0..=1.0).contains(&self.confidence) {
            return Err(invalid(&format!(
                "the confidence must be from 0 to 1, not {}",
                self.confidence
            )));
        }
        let expiry = now
            .checked_add(SignedDuration::from_hours(
                24 * i64::from(self.lifetime_days),
            ))
            .ok()
            .filter(|expiry| *expiry > now)
            .ok_or_else(|| {
                invalid("a learning must last at least a day, and expire before the year 9999")
            })?;
        let opening = || {
            insight
                .chars()
                .take_while(|c| !c.is_control())
                .take(SUBJECT_CHARACTERS)
                .collect()
        };
        let mut row = json!({
            "id": self.id,
            "type": self.kind,
            "subject": self.subject.clone().unwrap_or_else(opening),
            "insight": insight,
            "evidence": self.evidence,
            "confidence": self.confidence,
            "source_session": self.session,
            "created_at": stamp(now),
            "expires_at": stamp(expiry),
            "schema_version": VERSION,
        });
        if !self.files.is_empty() {
            row["file_paths"] = json!(self.files);
        }
        Ok(row)
    }
}

/// A finished piece of work. Sessions drive the cadence, and give the model context.
#[derive(Debug, Clone)]
#[must_use]
pub struct Session {
    id: String,
    kind: String,
    started_at: Option<Timestamp>,
    status: Option<String>,
    files_changed: usize,
}

impl Session {
    /// A session under an id of the host's choosing. `kind` is any word, such as `review`.
    pub fn new(id: impl Into<String>, kind: impl Into<String>) -> Session {
        Session {
            id: id.into(),
            kind: kind.into(),
            started_at: None,
            status: None,
            files_changed: 0,
        }
    }

    /// Sets its start; the default is the time of recording. The cadence only counts sessions that
    /// started after the last run.
    pub fn started_at(self, time: Timestamp) -> Session {
        Session {
            started_at: Some(time),
            ..self
        }
    }

    /// Says how it ended. An `abandoned` session is neither counted nor shown to the model.
    pub fn status(self, status: impl Into<String>) -> Session {
        Session {
            status: Some(status.into()),
            ..self
        }
    }

    /// Says how many files it changed.
    pub fn files_changed(self, files_changed: usize) -> Session {
        Session {
            files_changed,
            ..self
        }
    }

    fn row(&self, now: Timestamp) -> Value {
        let mut row = json!({
            "schema_version": VERSION,
            "session_id": self.id,
            "session_type": self.kind,
            "started_at": stamp(self.started_at.unwrap_or(now)),
            "completed_at": stamp(now),
            // session-orchestrator shares the file, and requires these of every row.
            "total_waves": 0,
            "waves": [],
            "agent_summary": {"complete": 0, "partial": 0, "failed": 0, "spiral": 0},
            "total_agents": 0,
            "total_files_changed": self.files_changed,
        });
        if let Some(status) = &self.status {
            row["status"] = json!(status);
        }
        row
    }
}

impl Cards {
    /// Records a learning made at `now`. Returns `false`, changing nothing, if its id is known.
    pub fn record_learning(&self, learning: &Learning, now: Timestamp) -> Result<bool, Error> {
        Ok(self
            .append_once(LEARNINGS, "id", &[learning.row(now)?], 0)?
            .0
            > 0)
    }

    /// Records a session completed at `now`. Returns `false`, changing nothing, if its id is known.
    pub fn record_session(&self, session: &Session, now: Timestamp) -> Result<bool, Error> {
        Ok(self
            .append_once(SESSIONS, "session_id", &[session.row(now)], 0)?
            .0
            > 0)
    }

    /// Copies learnings from another log exactly once, in one write, however long the file is.
    ///
    /// Those whose id is in the file after byte `since` are left out. Save the returned offset
    /// together with your place in the source, and pass it as `since` next time; start with 0.
    pub fn copy_learnings(
        &self,
        learnings: &[Learning],
        since: u64,
        now: Timestamp,
    ) -> Result<u64, Error> {
        let rows: Result<Vec<_>, _> = learnings.iter().map(|it| it.row(now)).collect();
        Ok(self.append_once(LEARNINGS, "id", &rows?, since)?.1)
    }

    /// As [`Cards::copy_learnings`], for sessions.
    pub fn copy_sessions(
        &self,
        sessions: &[Session],
        since: u64,
        now: Timestamp,
    ) -> Result<u64, Error> {
        let rows: Vec<_> = sessions.iter().map(|it| it.row(now)).collect();
        Ok(self.append_once(SESSIONS, "session_id", &rows, since)?.1)
    }

    /// Appends rather than replaces, so that a row from a tool that ignores the lock is not lost.
    /// Returns how many rows were new, and the offset to go on from.
    fn append_once(
        &self,
        file: &'static str,
        id_field: &str,
        rows: &[Value],
        since: u64,
    ) -> Result<(usize, u64), Error> {
        let mut lines = Vec::new();
        for row in rows {
            let id = row[id_field].as_str().filter(|id| !id.trim().is_empty());
            let line = format!("{row}\n");
            Error::check_size("the text to record", line.len())?;
            lines.push((id.ok_or_else(|| invalid("the id is empty"))?, line));
        }
        if lines.is_empty() {
            return Ok((0, since));
        }

        let path = self.path(file)?;
        let _lock = self.lock()?;
        let known = match after_line(&path, since) {
            Some(rest) => rest,
            None => self.read(file)?.unwrap_or_default(),
        };
        let rows = Rows::parse(file, &known).map_err(Error::io(&path))?.rows;
        let mut ids: HashSet<&str> = rows.iter().filter_map(|row| row.text(id_field)).collect();
        lines.retain(|(id, _)| ids.insert(id));
        if lines.is_empty() {
            // The end of the file may hold rows of a later batch, from a copier that died.
            return Ok((0, since));
        }
        let format = TextFormat::of(&known);
        let is_torn = !known.is_empty() && !known.ends_with(&format.encode_part("\n"));
        let mut text = String::from(if is_torn { "\n" } else { "" });
        text.extend(lines.iter().map(|(_, line)| line.as_str()));
        let append = || {
            let file = gdd_files::append(&path, &format.encode_part(&text))?;
            file.sync_all()?;
            file.metadata()
        };
        Ok((lines.len(), append().map_err(Error::io(&path))?.len()))
    }
}

/// The bytes from `offset` on, if a row in UTF-8 ends just before it. Otherwise the file has been
/// rewritten, or is in another encoding, and only all of it will do.
fn after_line(path: &Path, offset: u64) -> Option<Vec<u8>> {
    let start = offset.checked_sub(2).filter(|_| path.is_file())?;
    let (mut file, mut bytes) = (fs::File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(start)).ok()?;
    file.read_to_end(&mut bytes).ok()?;
    bytes.strip_prefix(b"}\n").map(<[u8]>::to_vec)
}

fn invalid(problem: &str) -> Error {
    Error::Invalid(problem.to_owned())
}
