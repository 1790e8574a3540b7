//! Trying a peer out.

use std::time::Duration;

use crate::{Answer, Error, ErrorClass, Model, Peer, Request};

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_MODELS_NAMED: usize = 12;

/// What [`Peer::check`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Check {
    /// How the round trip went.
    pub outcome: Result<Answer, Error>,
    /// The answer's warnings, then when its model is to be retired or which ones exist instead.
    pub warnings: Vec<String>,
}

impl Peer {
    /// Sends one short prompt from an empty folder, with no retry, and looks the model up in the
    /// vendor's list.
    pub async fn check(&self, timeout: Duration) -> Check {
        let request = Request::new("Reply with the one word: ready")
            .timeout(timeout)
            .retry(false);
        let outcome = self.clone().with_role("check").ask(&request).await;
        let listed = async || {
            self.models(LISTING_TIMEOUT.min(timeout))
                .await
                .unwrap_or_default()
        };
        let warnings = match &outcome {
            Ok(answer) => {
                let retirement = self.retirement(&listed().await);
                answer.warnings.iter().cloned().chain(retirement).collect()
            }
            Err(error) if error.class == ErrorClass::ModelGone => {
                Vec::from_iter(alternatives(&listed().await))
            }
            Err(_) => Vec::new(),
        };
        Check { outcome, warnings }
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

fn alternatives(listed: &[Model]) -> Option<String> {
    let named = listed.iter().take(MOST_MODELS_NAMED);
    let ids: Vec<&str> = named.map(|model| model.id.as_str()).collect();
    let more = match listed.len() - ids.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!ids.is_empty()).then(|| format!("it offers {}{more}", ids.join(", ")))
}
