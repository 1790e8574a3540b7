//! How far a session has come: the format of `status.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::enums::string_enum;
use crate::session_folder::{Folder, Meta, RESULT, STATUS, VERSION, replies_of};
use crate::{Error, Mode, Phase};

string_enum! {
    /// Where a session stands.
    State {
        /// A process is running it now.
        Running = "running",
        /// Its process died.
        Interrupted = "interrupted",
        /// It was told to stop.
        Cancelled = "cancelled",
        /// Too few seats answered, or its files could not be written.
        Failed = "failed",
        /// It has an [`Outcome`](crate::Outcome).
        Complete = "complete",
    }
}

string_enum! {
    /// Where one round stands.
    RoundState {
        /// Not reached.
        Pending = "pending",
        /// Begun.
        InProgress = "in_progress",
        /// Done.
        Complete = "complete",
        /// Not needed, or not allowed.
        Skipped = "skipped",
    }
}

/// A session's progress. Times are RFC 3339, in UTC.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    pub(crate) version: u32,
    /// The session's id.
    pub session_id: String,
    /// Where it stands.
    pub status: State,
    /// Its mode.
    pub mode: Mode,
    /// The start of its prompt.
    pub title: String,
    /// What [`Request::subject`](crate::Request::subject) was given. For gdd, the id of a review.
    pub subject: Option<String>,
    /// 0 is the set-up; 1 to 4 are the [`Phase`]s.
    pub current_round: u8,
    /// Rounds 0 to 4.
    pub round_status: BTreeMap<u8, RoundState>,
    /// The phase from which it would go on.
    pub resume_point: Option<Phase>,
    /// It is unfinished, and nobody is running it.
    pub can_resume: bool,
    /// When it was created.
    pub created_at: String,
    /// When it last moved.
    pub last_updated: String,
    /// When it was completed.
    pub completed_at: Option<String>,
    /// Why it failed.
    pub errors: Vec<String>,
}

pub(crate) fn stamp(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}

impl Status {
    pub(crate) fn new(id: &str, meta: &Meta) -> Status {
        let state = |round| {
            if round == 0 {
                RoundState::Complete
            } else {
                RoundState::Pending
            }
        };
        Status {
            version: VERSION,
            session_id: id.to_owned(),
            status: State::Running,
            mode: meta.charter.classification.mode,
            title: meta.title.clone(),
            subject: meta.charter.subject.clone(),
            current_round: 0,
            round_status: (0..=4).map(|round| (round, state(round))).collect(),
            resume_point: Some(Phase::Solver),
            can_resume: false,
            created_at: stamp(meta.created_at),
            last_updated: stamp(meta.created_at),
            completed_at: None,
            errors: Vec::new(),
        }
    }

    /// The stored status, corrected by what the folder and its lock show.
    pub(crate) fn of(folder: &Folder, meta: &Meta) -> Status {
        let was_locked = folder.is_locked();
        let mut status = folder.read_json(STATUS).ok().flatten().unwrap_or_else(|| {
            let mut rebuilt = Status::new(&folder.id, meta);
            (Phase::ALL.into_iter())
                .filter(|phase| folder.has(replies_of(*phase).as_str()))
                .for_each(|phase| rebuilt.enter(phase));
            rebuilt
        });
        status.session_id.clone_from(&folder.id);
        status.set(match status.status {
            _ if folder.has(RESULT) => State::Complete,
            State::Running if was_locked || folder.is_locked() => State::Running,
            State::Running | State::Complete => State::Interrupted,
            stopped => stopped,
        });
        status
    }

    pub(crate) fn enter(&mut self, phase: Phase) {
        self.close_rounds_before(phase.round());
        self.round_status
            .insert(phase.round(), RoundState::InProgress);
        (self.current_round, self.resume_point) = (phase.round(), Some(phase));
    }

    fn close_rounds_before(&mut self, round: u8) {
        for (_, state) in self.round_status.range_mut(..round) {
            *state = match state {
                RoundState::Pending | RoundState::Skipped => RoundState::Skipped,
                RoundState::InProgress | RoundState::Complete => RoundState::Complete,
            };
        }
    }

    pub(crate) fn set(&mut self, state: State) {
        self.status = state;
        self.can_resume = !matches!(state, State::Running | State::Complete);
        if state == State::Complete {
            self.close_rounds_before(5);
            self.resume_point = None;
        }
    }

    pub(crate) fn save(&mut self, folder: &Folder) -> Result<(), Error> {
        self.last_updated = stamp(jiff::Timestamp::now());
        if self.status == State::Complete {
            self.completed_at
                .get_or_insert_with(|| self.last_updated.clone());
        }
        folder.write_json(STATUS, self)
    }
}
