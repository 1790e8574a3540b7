//! The page's view of stored deliberations.

use gdd_review_broker::page::{Block, Panel, PanelError, Tone};
use gdd_synod::outcome::{
    Claim, Counsel, Decision, Objection, Panelist, Rating, Ruling, Standing, Winner,
};
use gdd_synod::{Archive, Error, Outcome, State, Status};

use super::cost::{self, CostPanel};

pub(super) const SLUG: &str = "council";
const LISTED: usize = 500;
/// A longer question is folded.
const SHORT_QUESTION: usize = 600;

/// The page's Council tab.
pub(crate) struct CouncilPanel {
    pub(crate) archive: Archive,
    pub(crate) costs: CostPanel,
}

impl CouncilPanel {
    fn listing(&self) -> Result<Vec<Block>, Error> {
        let listing = self.archive.list()?;
        let sessions = &listing.sessions;
        let mut blocks = vec![Block::heading("Deliberations")];
        let rows = sessions.iter().take(LISTED).map(|it| {
            [
                link(&it.title, it),
                it.mode.to_string().into(),
                state(it),
                began(it).into(),
            ]
        });
        blocks.push(if sessions.is_empty() {
            Block::markdown(
                "None yet. `gdd synod \"QUESTION\"` or `gdd review --by council` starts one.",
            )
        } else {
            Block::table(["Question", "Mode", "State", "Began"], rows)
        });
        if sessions.len() > LISTED {
            blocks.push(Block::markdown(format!(
                "`gdd synod list --offset {LISTED}` shows the {} older ones.",
                sessions.len() - LISTED
            )));
        }
        let warning = |error| note("unreadable", Tone::Bad, error);
        blocks.extend(listing.unreadable.iter().map(warning));
        Ok(blocks)
    }

    fn session(&self, status: &Status) -> Result<Vec<Block>, Error> {
        let id = &status.session_id;
        let outcome = self.archive.outcome(id)?;
        let mut facts = vec![state(status)];
        facts.extend(outcome.as_ref().and_then(|it| it.decision).map(decision));
        facts.push(format!("{} mode · {} · {id}", status.mode, began(status)).into());
        facts
            .extend((status.subject.iter()).map(|review| Block::review_link("The review", review)));
        let mut blocks = vec![Block::heading(&status.title), Block::row(facts)];

        let prompt = self.archive.prompt(id)?;
        if prompt.len() > SHORT_QUESTION {
            let whole = vec![Block::code(prompt)];
            blocks.push(Block::details("The whole question", whole));
        } else if prompt.trim() != status.title {
            blocks.push(Block::text(prompt));
        }
        match outcome {
            Some(outcome) => blocks.extend(report(&outcome)),
            None => blocks.extend(self.unfinished(status)?),
        }
        blocks.push(Block::heading("Cost"));
        match (self.costs.account()).and_then(|account| Ok(account.of_deliberation(id)?)) {
            Ok(totals) => blocks.extend(cost::summary(&totals)),
            Err(error) => blocks.push(note("unreadable", Tone::Bad, error)),
        }
        Ok(blocks)
    }

    fn unfinished(&self, status: &Status) -> Result<Vec<Block>, Error> {
        let mut blocks: Vec<Block> = status.errors.iter().map(Block::text).collect();
        if status.can_resume {
            let id = &status.session_id;
            blocks.push(Block::markdown(format!(
                "`gdd synod resume {id}` goes on with it."
            )));
        }
        let calls = self.archive.attempts(&status.session_id)?;
        let rows = calls.iter().map(|call| {
            let fault = call.fault.as_ref();
            let result = fault.map_or("answered".to_owned(), ToString::to_string);
            [
                call.seat.clone(),
                call.phase.to_string(),
                seconds(call.latency_ms),
                result,
            ]
        });
        if !calls.is_empty() {
            blocks.push(Block::table(["Seat", "Phase", "Time", "Result"], rows));
        }
        Ok(blocks)
    }
}

impl Panel for CouncilPanel {
    fn slug(&self) -> &str {
        SLUG
    }

    fn title(&self) -> &str {
        "Council"
    }

    fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError> {
        if path.is_empty() {
            return Ok(Some(self.listing()?));
        }
        match self.archive.status(path) {
            Err(Error::NotFound { .. } | Error::Ambiguous { .. }) => Ok(None),
            status => Ok(Some(self.session(&status?)?)),
        }
    }

    fn on_review(&self, review_id: &str) -> Result<Vec<Block>, PanelError> {
        let sessions = self.archive.list()?.sessions;
        let own = (sessions.iter().rev()).filter(|it| it.subject.as_deref() == Some(review_id));
        Ok(own
            .map(|it| Block::row([link(&it.session_id, it), state(it)]))
            .collect())
    }
}

fn note(label: &str, tone: Tone, text: impl ToString) -> Block {
    Block::row([Block::badge(label, tone), text.to_string().into()])
}

fn link(text: &str, status: &Status) -> Block {
    Block::panel_link(text, SLUG, &status.session_id)
}

fn began(status: &Status) -> String {
    let time = status.created_at.parse::<jiff::Timestamp>();
    let time = time.map(|time| time.strftime("%Y-%m-%d %H:%M UTC").to_string());
    time.unwrap_or_default()
}

fn seconds(millis: u64) -> String {
    format!("{:.1} s", millis as f64 / 1000.0)
}

fn state(status: &Status) -> Block {
    match (status.status, status.resume_point) {
        (State::Running, Some(phase)) => Block::badge(format!("running: {phase}"), Tone::Active),
        (state @ State::Complete, _) => Block::badge(state.to_string(), Tone::Neutral),
        (state @ State::Failed, _) => Block::badge(state.to_string(), Tone::Bad),
        (state, _) => Block::badge(state.to_string(), Tone::Warning),
    }
}

fn decision(decision: Decision) -> Block {
    match decision {
        Decision::Approve => Block::badge("approve", Tone::Good),
        Decision::Changes => Block::badge("changes requested", Tone::Bad),
        _ => Block::badge("undecided", Tone::Warning),
    }
}

fn report(outcome: &Outcome) -> Vec<Block> {
    let claims = &outcome.claims;
    let is_upheld = |claim: &&Claim| claim.standing == Standing::Upheld;
    let upheld = claims.iter().filter(is_upheld).count();
    let calls: usize = outcome.usage.iter().map(|usage| usage.calls).sum();
    let times = outcome.usage.iter().map(|usage| usage.wall_ms);
    let mut blocks = vec![Block::figures([
        ("Seats that answered", outcome.panel.len().to_string()),
        ("Claims upheld", format!("{upheld} of {}", claims.len())),
        ("In dissent", outcome.dissent.len().to_string()),
        ("Calls", calls.to_string()),
        ("Time", seconds(times.fold(0, u64::saturating_add))),
    ])];
    let degraded = |why| note("degraded", Tone::Warning, why);
    blocks.extend(outcome.degradation.iter().map(degraded));
    // In a frame, so that a heading in the answer cannot pass for one of the page's.
    let title = match &outcome.written_by {
        Some(chair) => format!("The council's answer, written by {chair}"),
        None => "Not synthesised: one seat's answer, not the council's".to_owned(),
    };
    let answer = vec![Block::markdown(&outcome.answer)];
    blocks.push(Block::columns([(title, answer)]));

    let left_out: Vec<[String; 4]> = (outcome.findings.iter())
        .filter(|finding| finding.is_left_out())
        .filter_map(|it| {
            let place = it.path.as_ref().zip(it.line);
            let place = place.map(|(path, line)| format!("{path}:{line}"));
            Some([
                it.seat.clone()?,
                it.severity.to_string(),
                place.unwrap_or_default(),
                it.message.clone(),
            ])
        })
        .collect();
    if !left_out.is_empty() {
        blocks.push(Block::heading("Also raised"));
        let head = ["Seat", "Severity", "Place", "Finding"];
        blocks.push(Block::table(head, left_out));
    }

    blocks.push(Block::heading("Dissent"));
    let dissent = outcome.dissent.iter().map(|it| {
        let id = it.id.as_deref().unwrap_or("Alternative");
        [
            id.into(),
            Block::text(&it.holder),
            Block::text(&it.claim),
            objections(&it.objections).join("\n").into(),
        ]
    });
    blocks.push(if outcome.dissent.is_empty() {
        "None.".into()
    } else {
        Block::table(["Id", "Holder", "Position", "Objections"], dissent)
    });

    let answers = outcome.panel.iter().map(first_answer);
    blocks.extend([
        Block::heading("First answers"),
        Block::columns(answers),
        Block::heading("Claims"),
        Block::table(
            ["Id", "Seat", "Claim", "Standing", "What the others said"],
            outcome.claims.iter().map(ledger_row),
        ),
        Block::heading("Trust"),
        Block::table(
            [
                "Seat",
                "Trust",
                "Rating",
                "Evidence",
                "Logic",
                "Relevance",
                "One-sidedness",
                "Own confidence",
            ],
            outcome.panel.iter().map(trust_row),
        ),
        Block::heading("Ruling"),
    ]);
    match &outcome.ruling {
        Some(ruling) => blocks.extend(court(ruling)),
        None => blocks.push("No court sat.".into()),
    }
    let skipped = |why| Block::text(format!("Skipped the {why}."));
    blocks.extend(outcome.skipped.iter().map(skipped));
    blocks
}

fn objections(objections: &[Objection]) -> Vec<String> {
    (objections.iter())
        .map(|it| format!("{} objects: {}", it.seat, it.reason))
        .collect()
}

fn first_answer(member: &Panelist) -> (String, Vec<Block>) {
    let model = member.model.iter().filter(|it| !member.seat.ends_with(*it));
    let about: String = model.map(|model| format!(", {model}")).collect();
    let title = format!(
        "{} · {} ({}{about})",
        member.letter, member.seat, member.persona
    );
    let verdict = |text| note("verdict", Tone::Neutral, text);
    let blocks = member.verdict.iter().map(verdict);
    (
        title,
        blocks.chain([Block::markdown(&member.answer)]).collect(),
    )
}

fn ledger_row(claim: &Claim) -> [Block; 5] {
    let tone = match claim.standing {
        Standing::Upheld => Tone::Good,
        Standing::Refuted => Tone::Bad,
        Standing::Unexamined => Tone::Neutral,
        _ => Tone::Warning,
    };
    let mut said = objections(&claim.objections);
    if !claim.supporters.is_empty() {
        said.insert(0, format!("Supported by {}", claim.supporters.join(", ")));
    }
    said.extend(claim.ruling.iter().map(|why| format!("The judge: {why}")));
    [
        Block::text(&claim.id),
        Block::text(&claim.seat),
        Block::text(&claim.text),
        Block::badge(claim.standing.to_string(), tone),
        said.join("\n").into(),
    ]
}

fn trust_row(member: &Panelist) -> Vec<Block> {
    let trust = &member.trust;
    let rating = match trust.rating {
        _ if trust.grade.is_none() => Block::badge("ungraded", Tone::Neutral),
        Rating::Low => Block::badge("low", Tone::Bad),
        Rating::Acceptable => Block::badge("acceptable", Tone::Warning),
        rating => Block::badge(rating.to_string(), Tone::Good),
    };
    let factors = trust.grade.map_or([None; 4], |it| {
        [
            it.credibility,
            it.reliability,
            it.relevance,
            it.one_sidedness,
        ]
        .map(Some)
    });
    let figure =
        |value: Option<f64>| Block::text(value.map(|it| format!("{it:.2}")).unwrap_or_default());
    let confidence = member.confidence.map(|own| own.to_string());
    [Block::text(&member.seat), figure(Some(trust.score)), rating]
        .into_iter()
        .chain(factors.map(figure))
        .chain([confidence.unwrap_or_default().into()])
        .collect()
}

fn court(ruling: &Ruling) -> Vec<Block> {
    let winner = match ruling.winner {
        Winner::Defence => Block::badge("the leading answer stands", Tone::Good),
        Winner::Prosecution => Block::badge("the prosecution wins", Tone::Bad),
        other => Block::badge(other.to_string(), Tone::Warning),
    };
    let judged_by = |judge| Block::text(format!("Judged by {judge}"));
    let judge = ruling.judge.iter().map(judged_by);
    let side = |role: &str, counsel: &Counsel| {
        let score = counsel
            .score
            .map(|it| format!(", {}/30", (it * 10.0).round() / 10.0));
        let mut blocks: Vec<Block> = counsel.arguments.iter().map(Block::markdown).collect();
        if !counsel.concessions.is_empty() {
            blocks.push(format!("Concedes {}.", counsel.concessions.join(", ")).into());
        }
        let title = format!("{role}: {}{}", counsel.seat, score.unwrap_or_default());
        (title, blocks)
    };
    vec![
        Block::row(std::iter::once(winner).chain(judge)),
        Block::markdown(&ruling.reasoning),
        Block::columns([
            side("Defence", &ruling.defence),
            side("Prosecution", &ruling.prosecution),
        ]),
    ]
}
