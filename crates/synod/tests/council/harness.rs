use std::sync::{Arc, Mutex};
use std::time::Duration;

use gdd_synod::outcome::DegradationKind;
use gdd_synod::{
    Archive, Ask, Call, Error, Fault, FaultKind, Outcome, Phase, Reply, Request, Seat, Settings,
};

pub(crate) const SEATS: [&str; 3] = ["ash", "birch", "cedar"];

pub(crate) type Said = Result<Reply, Fault>;

/// Settings from `key=value` words.
pub(crate) fn settings(pairs: &str) -> Settings {
    let mut settings = Settings::default();
    for (key, value) in pairs
        .split_whitespace()
        .filter_map(|pair| pair.split_once('='))
    {
        settings.set(key, value).unwrap();
    }
    settings
}

pub(crate) fn request(pairs: &str) -> Request {
    Request::new("Explain how jobs should wait.")
        .settings(settings(pairs))
        .seats(SEATS.map(Seat::new))
}

/// Seats that follow a script, take a second for each call, and record what they were asked.
#[derive(Clone)]
pub(crate) struct Script {
    script: Arc<dyn Fn(&Call) -> Said + Send + Sync>,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Script {
    pub(crate) fn new(script: impl Fn(&Call) -> Said + Send + Sync + 'static) -> Script {
        Script {
            script: Arc::new(script),
            calls: Arc::default(),
        }
    }

    pub(crate) fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub(crate) fn prompts(&self, phase: Phase) -> Vec<String> {
        self.calls()
            .into_iter()
            .filter(|call| call.phase == phase)
            .map(|call| call.prompt)
            .collect()
    }

    pub(crate) async fn try_run(&self, request: Request) -> Result<Outcome, Error> {
        let folder = tempfile::tempdir().unwrap();
        Archive::new(folder.path())
            .create(request.plan()?)?
            .run(self)
            .await
    }

    pub(crate) async fn run(&self, request: Request) -> Outcome {
        self.try_run(request).await.unwrap()
    }
}

impl Ask for Script {
    async fn ask(&self, call: &Call) -> Said {
        self.calls.lock().unwrap().push(call.clone());
        let said = (self.script)(call);
        // A scripted timeout is a real silence, which the council must end by itself.
        if said
            .as_ref()
            .is_err_and(|fault| fault.kind() == FaultKind::Timeout)
        {
            std::future::pending::<()>().await;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
        said
    }
}

pub(crate) fn says(text: impl Into<String>) -> Said {
    Ok(Reply::new(text).usage(100, 10))
}

pub(crate) fn fails(kind: FaultKind) -> Said {
    Err(Fault::new(kind, "scripted"))
}

pub(crate) fn answer(body: &str, verdict: &str, confidence: u8, claim: &str) -> String {
    format!(
        "{body}\n<verdict>{verdict}</verdict><confidence score=\"{confidence}\"></confidence>\n\
         <semantic_focus>\n1. {claim}\n2. Waiting costs memory.\n</semantic_focus>"
    )
}

/// Each seat's own idea, by which its answer and its first claim can be told in a prompt.
pub(crate) fn idea(seat: &str) -> &'static str {
    match seat {
        "ash" => "Queues absorb bursts",
        "birch" => "Polling stays simple",
        _ => "Callbacks waste nothing",
    }
}

/// The letter under which the prompt shows a seat's answer.
pub(crate) fn letter(call: &Call, seat: &str) -> Option<char> {
    let line = call
        .prompt
        .lines()
        .find(|line| line.ends_with(&format!(". {}", idea(seat))))?;
    line.chars().next()
}

pub(crate) fn is_judge(call: &Call) -> bool {
    call.prompt.starts_with("You are the judge")
}

/// A critique that supports every claim but the first of the `disputed` seats, and grades each
/// seat's one-sidedness as given.
pub(crate) fn critique(call: &Call, disputed: &[&str], one_sided: [f64; 3]) -> Said {
    let (mut votes, mut grades) = (String::new(), String::new());
    for (seat, one_sided) in SEATS.into_iter().zip(one_sided) {
        let Some(letter) = letter(call, seat) else {
            continue;
        };
        let vote = if disputed.contains(&seat) {
            "dispute - it fails under load"
        } else {
            "support"
        };
        votes += &format!("{letter}1: {vote}\n{letter}2: support\n");
        grades += &format!("Panelist {letter}: C=0.7 R=0.7 I=0.7 S={one_sided}\n");
    }
    says(format!(
        "<votes>\n{votes}</votes><grades>\n{grades}</grades>"
    ))
}

pub(crate) fn judgement(call: &Call, defence: u8, prosecution: u8, mark: &str) -> Said {
    let side = |n| format!("correctness={n} evidence=5 edge_cases=5");
    says(format!(
        "<scores>defence: {}\nprosecution: {}</scores><rulings>{}1: {mark}</rulings>",
        side(defence),
        side(prosecution),
        letter(call, "ash").unwrap(),
    ))
}

pub(crate) fn agreeing(call: &Call) -> Said {
    match call.phase {
        Phase::Solver => says(answer("A queue.", "Use a queue", 90, idea(&call.seat))),
        Phase::Critic => critique(call, &[], [0.3, 0.4, 0.5]),
        _ => quarrelling(call),
    }
}

/// Three answers. Ash leads, cedar disputes it, and the judge leaves that unresolved.
pub(crate) fn quarrelling(call: &Call) -> Said {
    let seat = call.seat.as_str();
    match call.phase {
        Phase::Solver => says(answer(
            &format!("In full: {}!", idea(seat)),
            idea(seat),
            90,
            idea(seat),
        )),
        Phase::Critic => critique(
            call,
            if seat == "cedar" { &["ash"] } else { &[] },
            [0.3, 0.4, 0.5],
        ),
        Phase::Court if is_judge(call) => judgement(call, 8, 4, "unresolved - no data"),
        Phase::Court => says("I hold my ground. <concede>none</concede>"),
        _ => says("## Answer\n\nEveryone agrees: use a queue."),
    }
}

/// The kinds of degradation, each with its seat.
pub(crate) fn degraded(outcome: &Outcome) -> Vec<(DegradationKind, &str)> {
    (outcome.degradation.iter())
        .map(|it| (it.kind, it.seat.as_deref().unwrap_or("")))
        .collect()
}
