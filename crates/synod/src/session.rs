//! A session that this process holds, and what it reports while it runs.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::session_folder::{Folder, Meta};
use crate::{Classification, Effort, Fault, Phase, Roster};

pub(crate) type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// A step of a run, as it happens.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// A phase begins.
    Phase(Phase),
    /// A call is being made.
    #[non_exhaustive]
    Calling {
        /// The seat.
        seat: String,
        /// The phase.
        phase: Phase,
        /// How many attempts at this prompt have failed.
        retries: usize,
    },
    /// A call has ended. If it was answered, the reply is stored.
    Called(Attempt),
    /// A stored reply was used in place of a call.
    #[non_exhaustive]
    Replayed {
        /// The seat.
        seat: String,
        /// The phase.
        phase: Phase,
    },
}

/// One finished call: a line of `calls.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The phase.
    pub phase: Phase,
    /// The seat.
    pub seat: String,
    /// The seat's provider.
    pub provider: String,
    /// The model that answered, or else the one that was asked.
    pub model: Option<String>,
    /// The effort asked for.
    pub effort: Effort,
    /// The SHA-256 of the prompt.
    pub request_hash: String,
    /// The limit that the call had.
    pub timeout_ms: u64,
    /// How long it took.
    pub latency_ms: u64,
    /// Tokens read, if known.
    pub input_tokens: Option<u64>,
    /// Tokens written, if known.
    pub output_tokens: Option<u64>,
    /// Cost in US dollars, if known.
    pub cost_usd: Option<f64>,
    /// Why it failed; `None` if it was answered.
    pub fault: Option<Fault>,
}

/// A stored deliberation, locked for this process.
///
/// Dropping it, or the future of [`Session::run`], loses only the calls in flight.
pub struct Session {
    pub(crate) archive_path: PathBuf,
    pub(crate) folder: Folder,
    pub(crate) meta: Meta,
    pub(crate) problem: String,
    pub(crate) observers: Vec<Observer>,
    pub(crate) resumed: bool,
    _lock: gdd_files::Lock,
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session")
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}

impl Session {
    pub(crate) fn new(
        archive_path: PathBuf,
        folder: Folder,
        meta: Meta,
        problem: String,
        lock: gdd_files::Lock,
    ) -> Session {
        Session {
            archive_path,
            folder,
            meta,
            problem,
            observers: Vec::new(),
            resumed: false,
            _lock: lock,
        }
    }

    /// Its id: `synod-YYYYMMDD-HHMMSS-` and six hexadecimal digits.
    pub fn id(&self) -> &str {
        &self.folder.id
    }

    /// Whether it came from [`Archive::resume`](crate::Archive::resume).
    pub fn is_resumed(&self) -> bool {
        self.resumed
    }

    /// Its mode, tier and rounds.
    pub fn classification(&self) -> &Classification {
        &self.meta.charter.classification
    }

    /// Who will be asked.
    pub fn roster(&self) -> &Roster {
        &self.meta.charter.roster
    }

    /// The files of the target that have changed since they were read. The seats still get them
    /// as they were.
    pub fn changed_files(&self) -> Vec<&str> {
        self.meta
            .charter
            .target
            .iter()
            .flat_map(|target| target.changed())
            .collect()
    }

    /// Adds an observer. It is called on the run's own task, so it should be quick.
    pub fn on_event(mut self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Session {
        self.observers.push(Arc::new(observer));
        self
    }

    pub(crate) fn emit(&self, event: &Event) {
        self.observers.iter().for_each(|observer| observer(event));
    }
}
