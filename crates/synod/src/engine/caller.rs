//! Gets one reply from one seat: deadlines, retries and the fallback chain.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::latency::{self, Latencies};
use crate::parse::tags::without_reasoning;
use crate::seat::{DynAsk, millis};
use crate::session_folder::{CALLS, replies_of};
use crate::{
    Attempt, Call, Effort, Error, Event, Fault, FaultKind, Phase, Reply, Seat, Session, Tier, text,
};

const ATTEMPTS: u32 = 3;
/// A seat gets this many limits in one phase, for all of its retries and fallbacks.
const LIMITS_PER_PHASE: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Later prompts quote replies, so a runaway one is cut.
const LONGEST_REPLY: usize = 256 << 10;

/// Where a seat stands in its fallback chain. It keeps that place for the rest of the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize)]
pub(super) struct Position {
    pub(super) model: usize,
    /// The effort is one step below the plan's.
    pub(super) lowered: bool,
}

/// One prompt for one seat.
pub(super) struct SeatPrompt {
    pub(super) seat: usize,
    /// Where the reply is shown in the session's folder. It also names the stored [`Record`].
    pub(super) file: String,
    pub(super) prompt: String,
}

/// All that came of a [`SeatPrompt`]. A resumed run reads it in place of calling.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) reply: Option<Reply>,
    pub(super) faults: Vec<Fault>,
    pub(super) position: Position,
    /// The limit on calls forbade another attempt.
    pub(super) starved: bool,
    pub(super) elapsed_ms: u64,
}

impl Record {
    pub(super) fn calls(&self) -> usize {
        self.faults.len() + usize::from(self.reply.is_some())
    }
}

pub(super) fn record_file(phase: Phase, file: &str) -> String {
    let name = file
        .rsplit('/')
        .next()
        .unwrap_or(file)
        .trim_end_matches(".md");
    format!("{}/{name}.json", replies_of(phase))
}

pub(super) struct Caller<'a> {
    pub(super) session: &'a Session,
    pub(super) ask: &'a dyn DynAsk,
    pub(super) history: Latencies,
    /// Latencies to add to the history when the run ends.
    pub(super) timed: Mutex<Vec<(String, u64)>>,
    /// Calls that retries may still use.
    pub(super) spare: AtomicUsize,
}

impl Caller<'_> {
    pub(super) fn effort(&self, position: Position) -> Effort {
        let planned = self.session.classification().effort;
        planned
            .lower()
            .filter(|_| position.lowered)
            .unwrap_or(planned)
    }

    fn limit(&self, seat: &Seat, position: Position) -> Duration {
        let (settings, tier) = (
            &self.session.meta.charter.settings,
            self.session.classification().tier,
        );
        let set = settings
            .timeout
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let learned = || {
            self.history.limit(
                &seat.provider,
                seat.models.get(position.model),
                self.effort(position),
            )
        };
        set.or_else(|| learned().filter(|_| settings.adaptive_timeout && tier != Tier::Ultra))
            .unwrap_or(tier.limit() + Duration::from_millis(seat.startup_ms))
    }

    /// Works through the seat's chain, and stores the result. `spent` is the time that the seat has
    /// already used in this phase.
    pub(super) async fn ask_with_retries(
        &self,
        phase: Phase,
        order: &SeatPrompt,
        position: Position,
        spent: Duration,
    ) -> Result<Record, Error> {
        let seat = &self.session.roster().seats[order.seat];
        let started = Instant::now();
        let allowed = (self.limit(seat, position) * LIMITS_PER_PHASE).saturating_sub(spent);
        let left = || allowed.saturating_sub(started.elapsed());
        let mut record = Record {
            reply: None,
            faults: Vec::new(),
            position,
            starved: false,
            elapsed_ms: 0,
        };
        let mut tries = 0;
        loop {
            let call = Call {
                seat: seat.name.clone(),
                provider: seat.provider.clone(),
                model: seat
                    .models
                    .get(record.position.model)
                    .map(|model| model.id.clone()),
                effort: self.effort(record.position),
                phase,
                prompt: order.prompt.clone(),
                timeout: self.limit(seat, record.position).min(left()),
            };
            self.session.emit(&Event::Calling {
                seat: seat.name.clone(),
                phase,
                retries: record.faults.len(),
            });
            let (result, attempt) = self.attempt(seat, record.position, &call).await;
            tries += 1;
            let wait = match result {
                Ok(reply) => {
                    record.reply = Some(reply);
                    None
                }
                Err(Fault {
                    kind: FaultKind::Budget,
                    message: refusal,
                    ..
                }) => {
                    return Err(Error::Budget { refusal });
                }
                Err(fault) => {
                    let wait = self.recover(seat, &fault, &mut record.position, &mut tries, left());
                    record.faults.push(fault);
                    let take = |spare: usize| spare.checked_sub(1);
                    record.starved = wait.is_some()
                        && self
                            .spare
                            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
                            .is_err();
                    wait.filter(|_| !record.starved)
                }
            };
            if wait.is_none() {
                record.elapsed_ms = millis(started.elapsed());
                self.session
                    .folder
                    .write_json(&record_file(phase, &order.file), &record)?;
            }
            self.session.folder.append_json(CALLS, &attempt)?;
            self.session.emit(&Event::Called(attempt));
            match wait {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Ok(record),
            }
        }
    }

    async fn attempt(
        &self,
        seat: &Seat,
        position: Position,
        call: &Call,
    ) -> (Result<Reply, Fault>, Attempt) {
        let started = Instant::now();
        let asked = ask_within(self.ask, call).await;
        let latency_ms = millis(started.elapsed());
        let sample = match &asked {
            Ok(_) => Some(latency_ms),
            // At its limit, so that a limit which is too tight can grow.
            Err(fault) if fault.kind == FaultKind::Timeout => {
                Some(latency_ms.max(millis(call.timeout)))
            }
            Err(_) => None,
        };
        if let (Some(sample), Ok(mut timed)) = (sample, self.timed.lock()) {
            timed.push((
                latency::key(&seat.provider, seat.models.get(position.model), call.effort),
                sample,
            ));
        }
        let reply = asked.as_ref().ok();
        let attempt = Attempt {
            phase: call.phase,
            seat: seat.name.clone(),
            provider: seat.provider.clone(),
            model: reply
                .and_then(|reply| reply.model.clone())
                .or_else(|| call.model.clone()),
            effort: call.effort,
            request_hash: text::sha256(&call.prompt),
            timeout_ms: millis(call.timeout),
            latency_ms,
            input_tokens: reply.and_then(|reply| reply.input_tokens),
            output_tokens: reply.and_then(|reply| reply.output_tokens),
            cost_usd: reply.and_then(|reply| reply.cost_usd),
            fault: asked.as_ref().err().cloned(),
        };
        (
            asked.map(|reply| Reply {
                model: attempt.model.clone(),
                ..reply
            }),
            attempt,
        )
    }

    /// Moves to the next thing to try, and says how long to wait first. `None` ends the chain.
    fn recover(
        &self,
        seat: &Seat,
        fault: &Fault,
        position: &mut Position,
        tries: &mut u32,
        left: Duration,
    ) -> Option<Duration> {
        if fault.kind.drops_provider() || left.is_zero() {
            return None;
        }
        let backoff = |shift: u32| Duration::from_secs(1 << (*tries - 1 + shift));
        let wait = match fault.kind {
            FaultKind::Timeout
                if self.effort(*position)
                    != self.effort(Position {
                        lowered: true,
                        ..*position
                    }) =>
            {
                position.lowered = true;
                return Some(Duration::ZERO);
            }
            _ if fault.no_retry => None,
            FaultKind::Transient => {
                let seed = text::sha256(format!("{}/{}/{tries}", self.session.id(), seat.name));
                let jitter = u64::from_str_radix(&seed[..8], 16).unwrap_or(0) % 1000;
                Some(
                    fault
                        .retry_after
                        .unwrap_or(backoff(0) + Duration::from_millis(jitter)),
                )
            }
            FaultKind::RateLimited => Some(fault.retry_after.unwrap_or(backoff(2))),
            _ => None,
        };
        if let Some(wait) =
            wait.filter(|wait| *tries < ATTEMPTS && *wait <= LONGEST_WAIT && *wait < left)
        {
            return Some(wait);
        }
        seat.models.get(position.model + 1)?;
        (*position, *tries) = (
            Position {
                model: position.model + 1,
                lowered: false,
            },
            0,
        );
        Some(Duration::ZERO)
    }
}

/// One call, held to its deadline. The reply loses its reasoning, and must have text left.
pub(crate) async fn ask_within(ask: &dyn DynAsk, call: &Call) -> Result<Reply, Fault> {
    let late = format!("no reply within {} s", millis(call.timeout) as f64 / 1000.0);
    let asked = tokio::time::timeout(call.timeout, ask.ask_boxed(call)).await;
    let mut reply = asked.unwrap_or_else(|_| Err(Fault::new(FaultKind::Timeout, late)))?;
    let said = without_reasoning(&text::head(&reply.text, 4 * LONGEST_REPLY).replace('\0', ""));
    if said.is_empty() {
        return Err(Fault::new(FaultKind::Empty, "the reply has no text"));
    }
    reply.truncated |= said.len() > LONGEST_REPLY || reply.text.len() > 4 * LONGEST_REPLY;
    reply.text = text::head(&said, LONGEST_REPLY).replace("\r\n", "\n");
    Ok(reply)
}
