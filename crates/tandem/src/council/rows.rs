//! A deliberation's rows in the event chain: its start, each phase with its peer calls beneath it,
//! and its end. Each is the parent of the next, and the row of a completed run has the session's
//! id, so a walk from that id tells the whole story.

use std::sync::{Mutex, PoisonError};

use gdd_event_chain::{Chain, NewEvent};
use gdd_synod::{Ask, Call, Fault, Outcome, Phase, Reply, Session, State};

use super::{Council, CouncilError};

impl Council {
    /// Runs a new or resumed session to its end. `parent` is the chain row that led to it.
    ///
    /// To run it in the background, spawn this future and poll [`Council::archive`] by the
    /// session's id.
    pub async fn run(
        &self,
        session: Session,
        parent: Option<&str>,
    ) -> Result<Outcome, CouncilError> {
        if session.is_resumed() && self.came_with_the_clone(session.id()) {
            let session_id = session.id().to_owned();
            return Err(CouncilError::Tracked { session_id });
        }
        let mut seats = Recorded::open(self, &session, parent);
        let result = session.run(&seats).await;
        seats.close(&result);
        Ok(result?)
    }

    /// Such a session names seats that this user never chose.
    fn came_with_the_clone(&self, id: &str) -> bool {
        self.layers.session_dir.is_none()
            && self.project.git().is_ok()
            && crate::peers::is_tracked(&self.archive.path().join(id))
    }
}

/// The council's seats, with a row before the first call of each phase.
struct Recorded<'a> {
    council: &'a Council,
    session_id: String,
    chain: Option<Chain>,
    /// The last row that was written, and the phase if it is a phase's.
    last: Mutex<(Option<String>, Option<Phase>)>,
}

impl<'a> Recorded<'a> {
    fn open(council: &'a Council, session: &Session, parent: Option<&str>) -> Recorded<'a> {
        let id = session.id();
        let replays = council
            .archive
            .status(id)
            .is_ok_and(|it| it.status == State::Complete);
        let chain = council
            .project
            .chain()
            .inspect_err(|error| lost(council, error))
            .ok();
        let recorded = Recorded {
            council,
            session_id: id.to_owned(),
            chain: chain.filter(|_| !replays),
            last: Mutex::new((parent.map(str::to_owned), None)),
        };
        let plan = session.classification();
        let seats: Vec<&str> = session
            .roster()
            .panel()
            .map(|(_, seat)| seat.name())
            .collect();
        let summary = format!("A {} question went to {}", plan.mode, seats.join(", "));
        let start = format!("start-{id}");
        let row = recorded
            .row("synod_started", summary)
            .id(&start)
            .field("seats", seats)
            .field("mode", plan.mode.to_string());
        if !session.is_resumed() {
            recorded.append(row, None);
        } else if let Some(chain) = &recorded.chain {
            // The first run may have died before its row.
            match chain.append_once(&[row], 0) {
                Ok(_) => {
                    recorded
                        .last
                        .lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .0 = Some(start)
                }
                Err(error) => lost(council, &error),
            }
            recorded.append(
                recorded.row("synod_resumed", "The deliberation was resumed".to_owned()),
                None,
            );
        }
        recorded
    }

    fn close(&mut self, result: &Result<Outcome, gdd_synod::Error>) {
        let row = match result {
            Ok(outcome) => {
                let (dissent, degraded) = (outcome.dissent.len(), outcome.degradation.len());
                let summary = format!(
                    "{} seats answered; {dissent} in dissent; {degraded} degraded",
                    outcome.panel.len()
                );
                let row = self
                    .row("synod_complete", summary)
                    .id(&self.session_id)
                    .field("dissent", dissent);
                (outcome.decision.iter()).fold(row, |row, decision| {
                    row.field("decision", decision.to_string())
                })
            }
            Err(error @ gdd_synod::Error::Cancelled) => {
                self.row("synod_cancelled", error.to_string())
            }
            Err(error) => self.row("synod_failed", error.to_string()),
        };
        self.append(row, None);
        self.chain = None;
    }

    fn row(&self, outcome: &str, summary: String) -> NewEvent {
        NewEvent::new("synod", outcome)
            .summary(summary)
            .field("session_id", self.session_id.as_str())
    }

    /// Adds a row under the last one, unless that is already this phase's. Returns the last row's id.
    fn append(&self, row: NewEvent, phase: Option<Phase>) -> Option<String> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(chain) = self
            .chain
            .as_ref()
            .filter(|_| phase.is_none() || phase != last.1)
        {
            match chain.append(&last.0.iter().fold(row, NewEvent::parent)) {
                Ok(id) => last.0 = Some(id),
                Err(error) => lost(self.council, &error),
            }
            last.1 = phase;
        }
        last.0.clone()
    }
}

impl Drop for Recorded<'_> {
    fn drop(&mut self) {
        let summary = "Nobody was waiting for the deliberation any more".to_owned();
        self.append(self.row("synod_interrupted", summary), None);
    }
}

/// The chain is a record. Failing to write it is no reason to withhold an answer.
fn lost(council: &Council, error: &impl std::fmt::Display) {
    (council.warn)(&format!("the event chain was not updated: {error}"));
}

impl Ask for Recorded<'_> {
    async fn ask(&self, call: &Call) -> Result<Reply, Fault> {
        let row = self.row("synod_phase", format!("The {} phase began", call.phase));
        let parent = self.append(row.field("phase", call.phase.to_string()), Some(call.phase));
        let seats = parent
            .into_iter()
            .fold(self.council.peer_seats(), |seats, id| seats.with_parent(id));
        seats.ask(call).await
    }
}
