//! Trying a peer out.

use std::time::Duration;

use crate::window::LISTING_TIMEOUT;
use crate::{Answer, Error, ErrorClass, Kind, Model, Peer, Request};

const PROMPT: &str = "Reply with the one word: ready";
const LONGEST_QUOTE: usize = 200;
const MOST_MODELS_NAMED: usize = 12;

/// What [`Peer::check`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Check {
    /// How the round trip went.
    pub outcome: Result<Answer, Error>,
    /// The answer's warnings, what the vendor's list says of the model or offers instead, and any
    /// [warning about keys](Peer::key_warning).
    pub warnings: Vec<String>,
}

impl Peer {
    /// Sends one short prompt from an empty folder, with no retry, and looks the model up in the
    /// vendor's list. A reply that is not the word asked for is a failure.
    pub async fn check(&self, timeout: Duration) -> Check {
        let request = Request::new(PROMPT).timeout(timeout).retry(false);
        let outcome = self.clone().with_role("check").ask(&request).await;
        let outcome = outcome
            .and_then(|answer| judge(answer, self).map_err(|error| self.finalize_error(error)))
            .map_err(|error| self.with_next_step(error));
        let listed = async || {
            self.models(LISTING_TIMEOUT.min(timeout))
                .await
                .unwrap_or_default()
        };
        let mut warnings = match &outcome {
            Ok(answer) => {
                let listed = listed().await;
                let notes = [self.retirement(&listed), self.unused_window(&listed)];
                answer
                    .warnings
                    .iter()
                    .cloned()
                    .chain(notes.into_iter().flatten())
                    .collect()
            }
            Err(error) if error.class == ErrorClass::ModelGone => {
                Vec::from_iter(alternatives(&listed().await))
            }
            Err(_) => Vec::new(),
        };
        warnings.extend(self.key_warning());
        Check { outcome, warnings }
    }

    /// The prompt is short and harmless, so a failure with no known cause lies with the peer.
    fn with_next_step(&self, error: Error) -> Error {
        let name = self.name();
        if error.fix.is_some() || error.class == ErrorClass::Budget {
            error
        } else if self.kind().is_program() {
            error.with_fix("run its program yourself, and check its login and its model")
        } else {
            error.with_fix(format!(
                "check that its server is up, and its address and model under `peers.{name}`"
            ))
        }
    }

    /// For a server of the user's own, whose list gdd does not otherwise read. Ollama lists what a
    /// model could take, which the machine may have no memory for.
    fn unused_window(&self, listed: &[Model]) -> Option<String> {
        let is_unused = self.context_tokens().is_none()
            && !self.definition().api.lists_windows
            && self.kind() != Kind::Ollama;
        let tokens = self.window_in(listed).filter(|_| is_unused)?;
        let name = self.name();
        Some(format!(
            "it lists a window of {tokens} tokens; to use that, set `peers.{name}.context_tokens`"
        ))
    }

    fn retirement(&self, listed: &[Model]) -> Option<String> {
        let model = listed
            .iter()
            .find(|it| Some(it.id.as_str()) == self.model())?;
        Some(format!(
            "{} is to be retired: {}",
            model.id,
            model.retires.as_ref()?
        ))
    }
}

/// Some programs and gateways give their own error, or the prompt, in place of a model's answer.
fn judge(answer: Answer, peer: &Peer) -> Result<Answer, Error> {
    let problem = if answer.truncated {
        "its reply was cut off"
    } else if says_ready(&answer.text) {
        return Ok(answer);
    } else {
        "it was asked to say `ready`, and said"
    };
    let masked = peer.environment().redact(answer.text.trim());
    let quote: String = masked.chars().take(LONGEST_QUOTE).collect();
    let error = Error::new(ErrorClass::ProtocolError, format!("{problem}: {quote}"));
    Err(error.with_reply(answer))
}

fn says_ready(reply: &str) -> bool {
    const MOST_WORDS: usize = 30;
    let lower = reply.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.contains(&"ready")
        && words.len() <= MOST_WORDS
        && !words.contains(&"not")
        && !words.contains(&"error")
        && !reply.contains(PROMPT)
}

fn alternatives(listed: &[Model]) -> Option<String> {
    let named = listed.iter().take(MOST_MODELS_NAMED);
    let ids: Vec<&str> = named.map(|model| model.id.as_str()).collect();
    let more = match listed.len() - ids.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!ids.is_empty()).then(|| format!("it offers {}{more}", ids.join(", ")))
}
