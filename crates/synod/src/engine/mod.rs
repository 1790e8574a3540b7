//! The state machine. Models supply text; this code makes every decision.
//!
//! A run is a sequence of waves, each a set of prompts that go out together. Every decision is a
//! function of the session's `meta.json` and the stored result of each prompt. So resuming is
//! running again from the top: stored results stand in for their calls, and the rest follows.

mod caller;
mod court;
mod critics;
mod dissent;
mod review;
mod solvers;
mod synthesis;

use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;

pub(crate) use caller::ask_within;
use caller::{Caller, Position, Record, SeatPrompt, record_file};

use crate::latency::Latencies;
use crate::outcome::{Claim, Degradation, DegradationKind, PhaseUsage, Trust};
use crate::parse::Answer;
use crate::prompts::PromptContext;
use crate::seat::DynAsk;
use crate::session_folder::{CANCEL, Folder, RESULT};
use crate::{
    Ask, Citation, Error, Event, Outcome, Phase, Reply, Seat, Session, Settings, State, Status,
    text,
};

const CANCEL_POLL: Duration = Duration::from_millis(100);

impl Session {
    /// Deliberates to the end, making only the calls that have no stored reply. It needs a Tokio
    /// runtime with timers.
    ///
    /// To run it in the background, spawn this future and poll [`Archive::status`](crate::Archive::status).
    pub async fn run(self, seats: &impl Ask) -> Result<Outcome, Error> {
        self.run_with(seats).await
    }

    async fn run_with(&self, seats: &dyn DynAsk) -> Result<Outcome, Error> {
        if let Some(outcome) = self.folder.read_json(RESULT)? {
            return Ok(outcome);
        }
        let mut run = Run::new(self, seats);
        let cancelled = async {
            while !self.folder.has(CANCEL) {
                tokio::time::sleep(CANCEL_POLL).await;
            }
        };
        let result = tokio::select! {
            biased;
            () = cancelled => Err(Error::Cancelled),
            result = run.deliberate() => result,
        };
        let state = match &result {
            Ok(_) => State::Complete,
            Err(Error::Cancelled) => State::Cancelled,
            Err(_) => State::Failed,
        };
        let closed = run.close(state, result.as_ref().err());
        result.and_then(|outcome| closed.map(|()| outcome))
    }
}

/// A seat that answered.
struct Member {
    seat: usize,
    letter: char,
    model: Option<String>,
    answer: Answer,
    citations: Vec<Citation>,
    trust: Trust,
}

#[derive(Default, Clone)]
struct SeatState {
    position: Position,
    lost: bool,
    /// Time used in the current phase.
    spent: Duration,
}

struct Run<'a> {
    session: &'a Session,
    folder: &'a Folder,
    settings: &'a Settings,
    seats: &'a [Seat],
    caller: Caller<'a>,
    status: Status,
    phase: Phase,
    seat_states: Vec<SeatState>,
    members: Vec<Member>,
    claims: Vec<Claim>,
    omissions: Vec<String>,
    usage: Vec<PhaseUsage>,
    degradation: Vec<Degradation>,
    skipped: Vec<String>,
}

impl<'a> Run<'a> {
    fn new(session: &'a Session, ask: &'a dyn DynAsk) -> Run<'a> {
        let seats = &session.roster().seats;
        let history = Latencies::load(&session.archive_path);
        Run {
            session,
            folder: &session.folder,
            settings: &session.meta.charter.settings,
            seats,
            caller: Caller {
                session,
                ask,
                history,
                timed: Default::default(),
                spare: 0.into(),
            },
            status: Status::new(session.id(), &session.meta),
            phase: Phase::Solver,
            seat_states: vec![SeatState::default(); seats.len()],
            members: Vec::new(),
            claims: Vec::new(),
            omissions: Vec::new(),
            usage: Vec::new(),
            degradation: Vec::new(),
            skipped: Vec::new(),
        }
    }

    async fn deliberate(&mut self) -> Result<Outcome, Error> {
        self.solve().await?;
        let gate = self.gate()?;
        let mut ruling = None;
        if gate.skip_debate {
            self.skipped
                .push("debate: the first answers agree".to_owned());
        } else if self.criticise().await? {
            ruling = self.hold_court().await?;
        }
        self.conclude(gate, ruling).await
    }

    /// Records how the run ended.
    fn close(mut self, state: State, error: Option<&Error>) -> Result<(), Error> {
        let timed = self.caller.timed.into_inner().unwrap_or_default();
        if !timed.is_empty() {
            // The history is only a guide, and no reason to withhold an answer.
            let _ = Latencies::record(&self.session.archive_path, timed);
        }
        self.status.set(state);
        self.status.errors.extend(
            error
                .filter(|_| state == State::Failed)
                .map(Error::to_string),
        );
        self.status.save(self.folder)
    }

    fn enter(&mut self, phase: Phase) -> Result<(), Error> {
        self.phase = phase;
        self.seat_states
            .iter_mut()
            .for_each(|it| it.spent = Duration::ZERO);
        self.status.enter(phase);
        self.status.save(self.folder)?;
        self.session.emit(&Event::Phase(phase));
        Ok(())
    }

    /// Calls that may still be made. One is kept back for the synthesis.
    fn calls_left(&self) -> usize {
        let used: usize = self.usage.iter().map(|usage| usage.calls).sum();
        let kept = usize::from(self.phase != Phase::Synthesis);
        self.settings
            .max_calls
            .unwrap_or(usize::MAX)
            .saturating_sub(used + kept)
    }

    /// Whether the limit allows `calls` more. If not, the report will say what was left out.
    fn has_calls_for(&mut self, calls: usize, stage: &str) -> bool {
        let affords = calls <= self.calls_left();
        if !affords {
            self.skipped.push(format!("{stage}: the limit on calls"));
            self.degrade(
                DegradationKind::CallLimit,
                None,
                format!("the limit on calls left out the {stage}"),
            );
        }
        affords
    }

    /// Sends the prompts together, and returns each one's reply, if it got one.
    async fn ask_all(&mut self, prompts: Vec<SeatPrompt>) -> Result<Vec<Option<Reply>>, Error> {
        let phase = self.phase;
        let stored: Vec<Option<Record>> = (prompts.iter())
            .map(|order| self.folder.read_json(&record_file(phase, &order.file)))
            .collect::<Result<_, _>>()?;
        let taken: usize = stored
            .iter()
            .map(|it| it.as_ref().map_or(1, Record::calls))
            .sum();
        self.caller
            .spare
            .store(self.calls_left().saturating_sub(taken), Ordering::Relaxed);

        let this = &*self;
        let work = prompts
            .iter()
            .zip(stored)
            .map(|(order, stored)| async move {
                let SeatState {
                    position, spent, ..
                } = this.seat_states[order.seat];
                let record = match stored {
                    Some(record) => {
                        let seat = this.seats[order.seat].name.clone();
                        this.session.emit(&Event::Replayed { seat, phase });
                        record
                    }
                    None => {
                        this.caller
                            .ask_with_retries(phase, order, position, spent)
                            .await?
                    }
                };
                if let Some(reply) = &record.reply {
                    this.folder.note(&order.file, &reply.text)?;
                }
                Ok::<_, Error>(record)
            });
        // Calls that are being paid for finish and are stored, even if another stops the run.
        let records: Vec<Record> = join_all(work).await.into_iter().collect::<Result<_, _>>()?;

        self.count(&records);
        for (order, record) in prompts.iter().zip(&records) {
            self.record_faults(order.seat, record);
        }
        Ok(records.into_iter().map(|record| record.reply).collect())
    }

    fn count(&mut self, records: &[Record]) {
        let phase = self.phase;
        let mut usage = (self.usage.pop_if(|usage| usage.phase == phase)).unwrap_or(PhaseUsage {
            phase,
            calls: 0,
            input_tokens: None,
            output_tokens: None,
            cost_usd: None,
            wall_ms: 0,
        });
        usage.calls += records.iter().map(Record::calls).sum::<usize>();
        usage.wall_ms += records
            .iter()
            .map(|record| record.elapsed_ms)
            .max()
            .unwrap_or(0);
        for reply in records.iter().filter_map(|record| record.reply.as_ref()) {
            let sum =
                |one: Option<u64>, two| one.into_iter().chain(two).reduce(u64::saturating_add);
            usage.input_tokens = sum(usage.input_tokens, reply.input_tokens);
            usage.output_tokens = sum(usage.output_tokens, reply.output_tokens);
            usage.cost_usd = usage
                .cost_usd
                .into_iter()
                .chain(reply.cost_usd)
                .reduce(|a, b| a + b);
        }
        self.usage.push(usage);
    }

    fn record_faults(&mut self, seat: usize, record: &Record) {
        let (phase, seats) = (self.phase, self.seats);
        let state = &mut self.seat_states[seat];
        state.spent += Duration::from_millis(record.elapsed_ms);
        let moved = record.position > state.position;
        state.position = record.position.max(state.position);
        if record.reply.as_ref().is_some_and(|reply| reply.truncated) {
            self.degrade(
                DegradationKind::Truncated,
                Some(seat),
                format!("its {phase} reply was cut off"),
            );
        }
        let Some(fault) = record.faults.last() else {
            return;
        };
        if record.starved {
            let detail =
                format!("the limit on calls allowed no retry in the {phase} phase ({fault})");
            self.degrade(DegradationKind::CallLimit, Some(seat), detail);
        } else if record.reply.is_none() {
            self.seat_states[seat].lost = true;
            self.degrade(
                DegradationKind::LostSeat,
                Some(seat),
                format!("lost in the {phase} phase ({fault})"),
            );
            if fault.kind.drops_provider() {
                for (other, state) in seats.iter().zip(&mut self.seat_states) {
                    if other.provider == seats[seat].provider
                        && !std::mem::replace(&mut state.lost, true)
                    {
                        self.degradation.push(Degradation {
                            kind: DegradationKind::LostSeat,
                            seat: Some(other.name.clone()),
                            detail: format!("not asked again after {} was dropped", other.provider),
                        });
                    }
                }
            }
        } else if moved {
            let model = seats[seat]
                .models()
                .nth(record.position.model)
                .unwrap_or("the same model");
            let effort = self.caller.effort(record.position);
            let detail =
                format!("fell back to {model} at {effort} effort in the {phase} phase ({fault})");
            self.degrade(DegradationKind::Fallback, Some(seat), detail);
        }
    }

    fn degrade(&mut self, kind: DegradationKind, seat: Option<usize>, detail: String) {
        let entry = Degradation {
            kind,
            seat: seat.map(|seat| self.seats[seat].name.clone()),
            detail,
        };
        if !self.degradation.contains(&entry) {
            self.degradation.push(entry);
        }
    }

    /// The text's citations, checked once: a resumed run reads the result, whatever has become of
    /// the target since.
    fn citations(&self, name: &str, text: &str) -> Result<Vec<Citation>, Error> {
        let Some(target) = &self.session.meta.charter.target else {
            return Ok(Citation::find(text));
        };
        let file = format!("replies/citations/{name}.json");
        if let Some(checked) = self.folder.read_json(&file)? {
            return Ok(checked);
        }
        let checked = target.check(text);
        self.folder.write_json(&file, &checked)?;
        Ok(checked)
    }

    fn note_fabrications(&mut self, seat: usize, citations: &[Citation]) {
        let invented: Vec<String> = citations
            .iter()
            .filter(|it| it.is_fabricated())
            .map(Citation::to_string)
            .collect();
        if !invented.is_empty() {
            let detail = format!("cited lines that do not exist: {}", invented.join(", "));
            self.degrade(DegradationKind::FabricatedCitation, Some(seat), detail);
        }
    }

    fn prompt_context(&self) -> PromptContext<'a> {
        let plan = self.session.classification();
        PromptContext {
            mode: plan.mode,
            language: plan.language,
            problem: &self.session.problem,
            guidance: &self.session.meta.charter.guidance,
            soft_defer: self.members.iter().any(|member| member.answer.score() < 50),
        }
    }

    fn is_live(&self, seat: usize) -> bool {
        !self.seat_states[seat].lost
    }

    fn name(&self, member: &Member) -> &'a str {
        &self.seats[member.seat].name
    }

    /// A seat's name as part of a file's name, distinct even where case is ignored.
    fn slug(&self, seat: usize) -> String {
        let name = text::head(&self.seats[seat].name, 60);
        format!(
            "{}-{}",
            seat + 1,
            name.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
        )
    }

    /// What the other seats call a member.
    fn label(&self, member: &Member) -> String {
        if self.settings.anonymize {
            format!("Panelist {}", member.letter)
        } else {
            self.name(member).to_owned()
        }
    }

    /// The members by trust. Ties go to uncapped trust, then upheld claims, then the letter.
    fn ranking(&self) -> Vec<&Member> {
        let upheld = |member: &Member| {
            let own = self
                .claims
                .iter()
                .filter(|claim| claim.seat == self.name(member));
            own.filter(|claim| claim.standing == crate::outcome::Standing::Upheld)
                .count()
        };
        let mut ranked: Vec<&Member> = self.members.iter().collect();
        ranked.sort_by(|a, b| {
            (b.trust.uncapped().total_cmp(&a.trust.uncapped()))
                .then(upheld(b).cmp(&upheld(a)))
                .then(a.letter.cmp(&b.letter))
        });
        ranked
    }

    /// The chair, and then the other seats that answered, by trust.
    fn chair_first(&self) -> Vec<usize> {
        let chair = self.session.roster().chair;
        let others = self
            .ranking()
            .into_iter()
            .map(|member| member.seat)
            .filter(|seat| *seat != chair);
        std::iter::once(chair).chain(others).collect()
    }
}
