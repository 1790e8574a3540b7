//! A trial of each model, so that later councils can pass over those that do not work.

use std::time::Duration;

use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use crate::enums::string_enum;
use crate::latency::{self, Latencies};
use crate::seat::millis;
use crate::session_folder::{VERSION, read_json, write_json};
use crate::{Archive, Ask, Call, Effort, Error, FaultKind, Model, Phase, Seat};

const FILE: &str = "setup-result.json";
const LIMIT: Duration = Duration::from_secs(120);
const REMEMBERED: jiff::SignedDuration = jiff::SignedDuration::from_hours(7 * 24);

string_enum! {
    /// How a model did in its [`Trial`]. Speed never picks a model.
    Fitness {
        /// It answered in under 10 s.
        Recommended = "recommended",
        /// It answered in under 60 s.
        Usable = "usable",
        /// It answered.
        Slow = "slow",
        /// It did not answer in 120 s.
        Timeout = "timeout",
        /// It gave an error.
        Failed = "failed",
    }
}

/// One short prompt to one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// The provider.
    pub provider: String,
    /// The model, if the seat names one.
    pub model: Option<String>,
    /// How it did.
    pub status: Fitness,
    /// How long it took.
    pub latency_ms: u64,
    /// Why it gave no answer.
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    time: jiff::Timestamp,
    models: Vec<Trial>,
}

impl Archive {
    /// Tries every model of every seat at once, and stores the results.
    pub async fn setup(&self, seats: &[Seat], ask: &impl Ask) -> Result<Vec<Trial>, Error> {
        let mut candidates: Vec<(&Seat, Option<&Model>)> = Vec::new();
        for seat in seats {
            for model in (0..seat.models.len().max(1)).map(|index| seat.models.get(index)) {
                if !candidates
                    .iter()
                    .any(|it| it.0.provider == seat.provider && it.1 == model)
                {
                    candidates.push((seat, model));
                }
            }
        }
        let trials = join_all(
            candidates
                .iter()
                .map(|(seat, model)| trial(seat, *model, ask)),
        )
        .await;
        let trials: Vec<Trial> = trials.into_iter().collect::<Result<_, _>>()?;
        let samples = (candidates.iter().zip(&trials))
            .filter(|(_, trial)| trial.status != Fitness::Failed)
            .map(|((seat, model), trial)| {
                (
                    latency::key(&seat.provider, *model, Effort::Low),
                    trial.latency_ms,
                )
            });
        Latencies::record(&self.root, samples.collect())?;

        let path = self.root.join(FILE);
        if let Err(newer @ Error::Newer { .. }) = read_json::<Stored>(&path) {
            return Err(newer);
        }
        let stored = Stored {
            version: VERSION,
            time: jiff::Timestamp::now(),
            models: trials,
        };
        write_json(&path, &stored)?;
        Ok(stored.models)
    }

    /// The seat without the models that failed a [`setup`](Archive::setup) in the last 7 days
    /// (`None` if that leaves it none), and the trials that they failed.
    pub fn vet(&self, mut seat: Seat) -> (Option<Seat>, Vec<Trial>) {
        let stored = read_json::<Stored>(&self.root.join(FILE)).ok().flatten();
        let recent =
            stored.filter(|it| jiff::Timestamp::now().duration_since(it.time) < REMEMBERED);
        let mut failed = recent.map(|stored| stored.models).unwrap_or_default();
        failed.retain(|trial| {
            let seated = match &trial.model {
                Some(model) => seat.models().any(|id| id == model),
                None => seat.models.is_empty(),
            };
            seated && trial.provider == seat.provider && trial.error.is_some()
        });
        seat.models.retain(|model| {
            !failed
                .iter()
                .any(|trial| trial.model.as_ref() == Some(&model.id))
        });
        (
            Some(seat).filter(|seat| failed.is_empty() || !seat.models.is_empty()),
            failed,
        )
    }
}

async fn trial(seat: &Seat, model: Option<&Model>, ask: &impl Ask) -> Result<Trial, Error> {
    let call = Call {
        seat: seat.name.clone(),
        provider: seat.provider.clone(),
        model: model.map(|model| model.id.clone()),
        effort: Effort::Low,
        phase: Phase::Solver,
        prompt: "This is a connection test. Reply with the single word: ready".to_owned(),
        timeout: LIMIT,
    };
    let started = tokio::time::Instant::now();
    let result = crate::engine::ask_within(ask, &call).await;
    let latency_ms = millis(started.elapsed());
    let status = match (&result, latency_ms) {
        (Ok(_), ..10_000) => Fitness::Recommended,
        (Ok(_), ..60_000) => Fitness::Usable,
        (Ok(_), _) => Fitness::Slow,
        (Err(fault), _) if fault.kind == FaultKind::Timeout => Fitness::Timeout,
        (Err(fault), _) if fault.kind == FaultKind::Budget => {
            let refusal = fault.message.clone();
            return Err(Error::Budget { refusal });
        }
        (Err(_), _) => Fitness::Failed,
    };
    let error = result.err().map(|fault| fault.to_string());
    Ok(Trial {
        provider: call.provider,
        model: call.model,
        status,
        latency_ms,
        error,
    })
}
