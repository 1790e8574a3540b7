//! A deliberation's rows in the event chain: its start, each phase with its peer calls beneath it,
//! and its end. Each is the parent of the next, and the row of a completed run has the session's
//! id, so a walk from that id tells the whole story.

use std::sync::{Mutex, PoisonError};

use gdd_event_chain::{Chain, NewEvent};
use gdd_synod::{Ask, Call, Fault, Outcome, Phase, Reply, Session, State};

use super::{Council, CouncilError};
use crate::cost::Account;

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
        if session.is_resumed() && self.is_tracked(session.id()) {
            let session_id = session.id().to_owned();
            return Err(CouncilError::Tracked { session_id });
        }
        let mut seats = LoggedSeats::open(self, &session, self.account_of(&session)?, parent);
        let result = session.run(&seats).await;
        seats.close(&result);
        Ok(result?)
    }

    /// The account for a session's calls, which count towards its review if it has one.
    fn account_of(&self, session: &Session) -> Result<Account, CouncilError> {
        let status = self.archive.status(session.id())?;
        // Once the ledger has one of a session's calls, it takes none from the session's own log.
        if session.is_resumed()
            && let Err(error) = self
                .account
                .add_earlier_sessions(&self.archive, std::slice::from_ref(&status))
        {
            (self.warn)(&format!(
                "its earlier calls may be missing from `gdd cost`: {error}"
            ));
        }
        Ok(self.account.for_session(session.id(), status.subject))
    }

    /// Such a session names seats that this user never chose.
    fn is_tracked(&self, id: &str) -> bool {
        self.layers.session_dir.is_none()
            && self.project.git().is_ok()
            && crate::project::is_tracked(&self.archive.path().join(id))
    }
}

/// The council's seats, with a row before the first call of each phase.
struct LoggedSeats<'a> {
    council: &'a Council,
    account: Account,
    session_id: String,
    chain: Option<Chain>,
    /// The last row that was written, and the phase if it is a phase's.
    last: Mutex<(Option<String>, Option<Phase>)>,
}

impl<'a> LoggedSeats<'a> {
    fn open(
        council: &'a Council,
        session: &Session,
        account: Account,
        parent: Option<&str>,
    ) -> LoggedSeats<'a> {
        let id = session.id();
        let status = council.archive.status(id);
        let replays = status.is_ok_and(|status| status.status == State::Complete);
        let chain = council.project.chain();
        let chain = chain.inspect_err(|error| warn_not_logged(council, error));
        let logged = LoggedSeats {
            council,
            account,
            session_id: id.to_owned(),
            chain: chain.ok().filter(|_| !replays),
            last: Mutex::new((parent.map(str::to_owned), None)),
        };
        let plan = session.classification();
        let roster = session.roster();
        let seats: Vec<&str> = roster.panel().map(|(_, seat)| seat.name()).collect();
        let summary = format!("A {} question went to {}", plan.mode, seats.join(", "));
        let start = format!("start-{id}");
        let row = logged
            .row("synod_started", summary)
            .id(&start)
            .field("seats", seats)
            .field("mode", plan.mode.to_string());
        if !session.is_resumed() {
            logged.append(row, None);
        } else if let Some(chain) = &logged.chain {
            // The first run may have died before its row.
            match chain.append_once(&[row], 0) {
                Ok(_) => logged.last.lock().unwrap_or_else(PoisonError::into_inner).0 = Some(start),
                Err(error) => warn_not_logged(council, &error),
            }
            let summary = "The deliberation was resumed".to_owned();
            logged.append(logged.row("synod_resumed", summary), None);
        }
        logged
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
        let is_new = phase.is_none() || phase != last.1;
        if is_new && let Some(chain) = &self.chain {
            match chain.append(&last.0.iter().fold(row, NewEvent::parent)) {
                Ok(id) => last.0 = Some(id),
                Err(error) => warn_not_logged(self.council, &error),
            }
            last.1 = phase;
        }
        last.0.clone()
    }
}

impl Drop for LoggedSeats<'_> {
    fn drop(&mut self) {
        let summary = "Nobody was waiting for the deliberation any more".to_owned();
        self.append(self.row("synod_interrupted", summary), None);
    }
}

/// The chain is a record. Failing to write it is no reason to withhold an answer.
fn warn_not_logged(council: &Council, error: &impl std::fmt::Display) {
    (council.warn)(&format!("the event chain was not updated: {error}"));
}

impl Ask for LoggedSeats<'_> {
    async fn ask(&self, call: &Call) -> Result<Reply, Fault> {
        let row = self.row("synod_phase", format!("The {} phase began", call.phase));
        let parent = self.append(row.field("phase", call.phase.to_string()), Some(call.phase));
        let seats = parent
            .into_iter()
            .fold(self.council.peer_seats(&self.account), |seats, id| {
                seats.with_parent(id)
            });
        seats.ask(call).await
    }
}
