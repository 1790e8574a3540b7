//! `deliberate` and `get_deliberation`. A deliberation is stored like any of `gdd synod`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gdd_review_broker::mcp::Tool;
use gdd_review_broker::{Code, Error, Role};
use gdd_synod::{Archive, Session, State};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;

use super::shared::{Answer, ToolState, no_peer, non_blank, refuse, wait_until};
use crate::project::real_path;
use crate::{Council, CouncilError};

/// A caller that starts again in place of polling must not drain a quota.
pub(super) const AT_ONCE: usize = 2;
const POLL: Duration = Duration::from_millis(100);

pub(super) fn tools(state: &Arc<ToolState>) -> [Tool; 2] {
    let start = state.tool(
        "deliberate",
        "Have a council of models debate a hard question, which takes minutes and many calls. \
         While the status is running, call get_deliberation.",
        start,
    );
    let get = state.tool(
        "get_deliberation",
        "Wait up to 40 s for a council's answer and its dissent.",
        get,
    );
    [start, get.read_only()].map(|tool| tool.only_for(Role::Proposer))
}

#[derive(Deserialize, JsonSchema)]
struct Start {
    /// With all that the council needs from this conversation
    prompt: String,
    /// review, design, debug, idea or general
    mode: Option<String>,
    /// A file or folder of the project to show them
    target: Option<String>,
    /// Enabled peers. By default gdd chooses
    seats: Option<Vec<String>>,
    /// false: answer at once
    wait: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    session_id: String,
    wait: Option<bool>,
}

async fn start(state: Arc<ToolState>, call: Start, until: Instant) -> Answer {
    let place = state
        .council_slots
        .clone()
        .try_acquire_owned()
        .map_err(|_| {
            let message =
                format!("{AT_ONCE} deliberations are running; wait for one with get_deliberation");
            Error::new(Code::WrongState, message)
        })?;
    let until = wait_until(call.wait, until);
    let (council, session, warnings) = state.unblock(|state| state.create_session(call)).await?;
    let (archive, id) = (council.archive().clone(), session.id().to_owned());
    state.spawn(async move {
        // The outcome, or the failure, is in the archive.
        let _ = council.run(session, None).await;
        drop(place);
    });
    let mut answer = follow(&state, archive, id, until).await?;
    answer["warnings"] = warnings.into();
    Ok(answer)
}

impl ToolState {
    fn create_session(&self, call: Start) -> Result<(Council, Session, Vec<String>), Error> {
        let mut council = self.service.host.council().map_err(refuse)?;
        let peers = council.peers().clone();
        let fault = |error| match error {
            CouncilError::Peer(reason) => no_peer(&peers, &reason),
            other => refuse(other),
        };
        if let Some(seats) = call.seats.filter(|seats| !seats.is_empty()) {
            for seat in &seats {
                peers.permitted(seat).map_err(|it| no_peer(&peers, &it))?;
            }
            council.set_seats(&seats, "seats");
        }
        if let Some(mode) = non_blank(call.mode) {
            council.set("mode", &mode, "mode").map_err(fault)?;
        }
        let target = non_blank(call.target)
            .map(|it| self.target(&it))
            .transpose()?;
        let request = council.request(&call.prompt, target.as_deref());
        let plan = request.map_err(fault)?.plan().map_err(refuse)?;
        let mut warnings = plan.warnings();
        if plan.wants_tests() {
            warnings.push("the target's tests were not run; only `gdd synod` runs them".to_owned());
        }
        let hidden = self.service.project.hide_state_from_git();
        warnings.extend(hidden.err().map(|error| error.to_string()));
        let session = council.archive().create(plan).map_err(refuse)?;
        Ok((council, session, warnings))
    }

    /// Peers are enabled for this project's code, and for nothing else on the disk.
    fn target(&self, written: &str) -> Result<PathBuf, Error> {
        let real = real_path(&self.service.project.root().join(written)).ok();
        let is_inside = |real: &PathBuf| {
            let below = real.strip_prefix(self.service.project.work_tree());
            below.is_ok_and(|it| it.iter().all(|part| !part.eq_ignore_ascii_case(".git")))
        };
        real.filter(is_inside).ok_or_else(|| {
            refuse(format!(
                "{written:.300} is not a file or folder of this project"
            ))
        })
    }
}

async fn get(state: Arc<ToolState>, call: Get, until: Instant) -> Answer {
    let council = state.unblock(|state| state.service.host.council().map_err(refuse));
    let archive = council.await?.archive().clone();
    follow(
        &state,
        archive,
        call.session_id,
        wait_until(call.wait, until),
    )
    .await
}

/// It reads the archive, since another process may be running the deliberation.
async fn follow(state: &Arc<ToolState>, archive: Archive, id: String, until: Instant) -> Answer {
    loop {
        let (archive, id) = (archive.clone(), id.clone());
        let answer = state.unblock(move |_| {
            describe(&archive, &id).map_err(|error| match error {
                gdd_synod::Error::NotFound { .. } | gdd_synod::Error::Ambiguous { .. } => {
                    Error::new(Code::NotFound, error)
                }
                _ => Error::new(Code::Storage, error),
            })
        });
        let answer = answer.await?;
        if answer["status"] != json!(State::Running) || Instant::now() >= until {
            return Ok(answer);
        }
        tokio::time::sleep(POLL).await;
    }
}

fn describe(archive: &Archive, id: &str) -> Result<serde_json::Value, gdd_synod::Error> {
    let status = archive.status(id)?;
    let id = &status.session_id;
    let mut answer = json!({"session_id": id, "status": status.status, "mode": status.mode});
    if let Some(outcome) = archive.outcome(id)? {
        (answer["status"], answer["answer"]) = (json!(outcome.status), json!(outcome.answer));
        answer["decision"] = json!(outcome.decision);
        answer["winner"] = json!(outcome.winner);
        answer["dissent"] = json!(outcome.dissent);
        answer["open_claims"] = json!(Vec::from_iter(outcome.open_claims()));
        answer["skipped"] = json!(outcome.skipped);
        answer["degradation"] = json!(outcome.degradation);
    } else if status.status == State::Running {
        answer["phase"] = json!(status.resume_point);
    } else {
        answer["errors"] = json!(status.errors);
        answer["next"] = json!(format!(
            "There is no answer. Finished calls are kept, and `gdd synod resume {id}` goes on."
        ));
    }
    Ok(answer)
}
