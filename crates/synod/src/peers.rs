//! Seats for the peers of `gdd-peer-registry`: agent CLIs, model APIs and local servers.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use gdd_peer_registry::{self as registry, ErrorClass, ModelClass, Peer, Registry};

use crate::{Ask, Call, Effort, Fault, FaultKind, Model, Reply, Seat};

/// What an agent CLI may need for its handshake.
const PROGRAM_STARTUP: Duration = Duration::from_secs(60);
/// The families that take the three personas when they are on offer.
const USUAL_FAMILIES: [&str; 3] = ["anthropic", "google", "openai"];

/// A peer as a seat, with its vendor's lesser models as the fallback chain. A model that was named
/// is tried first at every tier.
pub fn seat(peer: &Peer) -> Seat {
    let mut seat = Seat::new(peer.to_string())
        .with_provider(peer.name())
        .with_family(peer.family());
    if let Some(tokens) = peer.context_tokens() {
        seat = seat.with_context_tokens(tokens);
    }
    if peer.kind().is_program() {
        seat = seat.with_startup(PROGRAM_STARTUP);
    }
    let small = peer.clone().with_class(ModelClass::Small);
    for link in std::iter::once(peer.clone()).chain(peer.fallbacks()) {
        let Some(id) = link.model_alias().or(link.model()) else {
            continue;
        };
        let mut model = Model::new(id);
        model.small = link.model() == small.model();
        if let Some(seconds) = cold_start(peer.name(), id) {
            model = model.with_cold_start(Duration::from_secs(seconds));
        }
        seat = seat.with_model(model);
    }
    seat
}

fn cold_start(provider: &str, alias: &str) -> Option<u64> {
    Some(match (provider, alias) {
        ("groq", "8b") => 30,
        ("groq", "70b") => 45,
        ("google", "flash")
        | ("openai", "gpt4o")
        | ("deepseek", "chat")
        | ("xai", "fast")
        | ("mistral", "small") => 60,
        ("google", "pro") | ("xai", "grok4") | ("mistral", "large") | ("anthropic", _) => 120,
        ("openai", "o3") => 180,
        ("deepseek", "reasoner") => 300,
        _ => return None,
    })
}

/// Up to three of the candidates, from as many families as they offer. A lone candidate is split
/// into its first two models, if it has two.
pub fn choose(mut candidates: Vec<Seat>) -> Vec<Seat> {
    if let [only] = candidates.as_slice()
        && only.models.len() > 1
    {
        let alone = |model: &Model| Seat {
            name: format!("{}:{}", only.provider, model.id),
            models: vec![model.clone()],
            ..only.clone()
        };
        return only.models.iter().take(2).map(alone).collect();
    }
    let mut chosen: Vec<Seat> = Vec::new();
    while chosen.len() < USUAL_FAMILIES.len() {
        let rank = |seat: &Seat| {
            let usual = USUAL_FAMILIES
                .iter()
                .position(|family| *family == seat.family);
            (
                chosen.iter().any(|it| it.family == seat.family),
                usual.unwrap_or(usize::MAX),
            )
        };
        let Some(best) = (0..candidates.len()).min_by_key(|index| rank(&candidates[*index])) else {
            break;
        };
        chosen.push(candidates.remove(best));
    }
    chosen
}

type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// Asks the seats that [`seat`] made.
#[derive(Clone)]
pub struct PeerSeats {
    registry: Registry,
    folder: Option<PathBuf>,
    parent: Option<String>,
    warn: Option<Warn>,
}

impl std::fmt::Debug for PeerSeats {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PeerSeats")
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}

impl PeerSeats {
    /// Finds each seat's provider in this registry. Programs start in an empty folder.
    pub fn new(registry: Registry) -> PeerSeats {
        PeerSeats {
            registry,
            folder: None,
            parent: None,
            warn: None,
        }
    }

    /// Starts programs in this folder, whose files they can read.
    pub fn with_folder(mut self, folder: impl Into<PathBuf>) -> PeerSeats {
        self.folder = Some(folder.into());
        self
    }

    /// Tells the registry's observer which of the host's events led to the calls.
    pub fn with_parent(mut self, id: impl Into<String>) -> PeerSeats {
        self.parent = Some(id.into());
        self
    }

    /// Hears the registry's warnings about a call, such as that an alias was remapped.
    pub fn on_warning(mut self, hear: impl Fn(&str) + Send + Sync + 'static) -> PeerSeats {
        self.warn = Some(Arc::new(hear));
        self
    }

    fn peer(&self, call: &Call) -> Result<Peer, registry::SetupError> {
        let mut peer = self.registry.peer(&call.provider)?;
        if let Some(model) = call
            .model
            .as_deref()
            .filter(|it| Some(*it) != peer.model_alias().or(peer.model()))
        {
            peer = self.registry.peer(&format!("{}:{model}", call.provider))?;
        }
        Ok(self
            .parent
            .iter()
            .fold(peer.with_role("council"), Peer::with_parent))
    }
}

impl Ask for PeerSeats {
    async fn ask(&self, call: &Call) -> Result<Reply, Fault> {
        let peer = self
            .peer(call)
            .map_err(|error| Fault::new(FaultKind::Unavailable, error.to_string()))?;
        let effort = match call.effort {
            Effort::Low => registry::Effort::Low,
            Effort::Medium => registry::Effort::Medium,
            Effort::High => registry::Effort::High,
            Effort::Highest => registry::Effort::Highest,
        };
        // The registry's deadline comes just before the council's, so that it records a timeout
        // and not a call that was abandoned.
        let early = (call.timeout / 100).min(Duration::from_millis(100));
        let request = registry::Request::new(&call.prompt)
            .effort(effort)
            .timeout(call.timeout - early)
            .retry(false)
            .stream(call.timeout > Duration::from_secs(600));
        let request = self.folder.iter().fold(request, registry::Request::folder);
        let answer = peer.ask(&request).await.map_err(|error| fault(&error))?;

        if let Some(hear) = &self.warn {
            answer
                .warnings()
                .iter()
                .for_each(|warning| hear(&format!("{}: {warning}", call.provider)));
        }
        let usage = answer.usage();
        Ok(Reply {
            text: answer.text().to_owned(),
            model: answer.model().or(peer.model()).map(str::to_owned),
            input_tokens: usage.map(|usage| usage.input_tokens),
            output_tokens: usage.map(|usage| usage.output_tokens),
            cost_usd: answer.cost_usd(),
            truncated: answer.is_truncated(),
        })
    }
}

fn fault(error: &registry::Error) -> Fault {
    let kind = match error.class() {
        ErrorClass::Timeout => FaultKind::Timeout,
        ErrorClass::Transient => FaultKind::Transient,
        ErrorClass::RateLimited => FaultKind::RateLimited,
        ErrorClass::ModelGone => FaultKind::ModelGone,
        ErrorClass::ContextOverflow => FaultKind::ContextOverflow,
        ErrorClass::Refused => FaultKind::Refused,
        ErrorClass::EmptyResponse => FaultKind::Empty,
        ErrorClass::Auth => FaultKind::Auth,
        ErrorClass::Quota => FaultKind::Quota,
        ErrorClass::BinaryMissing => FaultKind::Unavailable,
        ErrorClass::Budget => FaultKind::Budget,
        _ => FaultKind::BadRequest,
    };
    let message = crate::text::one_line(error.message(), 400);
    let fix = error
        .fix()
        .map(|fix| format!("; {fix}"))
        .unwrap_or_default();
    Fault {
        retry_after: error.retry_after(),
        no_retry: !error.is_retryable(),
        ..Fault::new(kind, message + &fix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seats(specs: &str) -> Vec<Seat> {
        let registry = Registry::new(
            Vec::<(std::ffi::OsString, std::ffi::OsString)>::new(),
            &registry::Settings::default(),
        )
        .unwrap();
        specs
            .split(' ')
            .map(|spec| seat(&registry.peer(spec).unwrap()))
            .collect()
    }

    #[test]
    fn new_families_are_seated_first() {
        for (enabled, seated) in [
            (
                "codex openai mistral gemini anthropic",
                "anthropic gemini codex",
            ),
            ("codex openai mistral qwen", "codex mistral qwen"),
            ("codex openai", "codex openai"),
            ("google", "google:pro google:flash"),
            ("codex", "codex"),
        ] {
            let names: Vec<String> = choose(seats(enabled))
                .into_iter()
                .map(|seat| seat.name)
                .collect();
            assert_eq!(names.join(" "), seated);
        }
    }

    #[test]
    fn a_named_model_is_not_traded_for_a_small_one() {
        for (spec, chain) in [
            ("mistral", "small large medium"),
            ("mistral:medium", "medium small"),
        ] {
            let request =
                crate::Request::new("Explain monads").seats(seats(&format!("{spec} codex")));
            let plan = request.plan().unwrap();
            assert_eq!(
                plan.roster().chair().models().collect::<Vec<_>>().join(" "),
                chain
            );
        }
    }
}
