//! One peer as a reviewer.

use std::path::{Path, PathBuf};
use std::time::Duration;

use gdd_peer_registry::{Answer, Effort, Peer, Request};
use gdd_review_broker::reviewer::{Brief, Failure, Reading, Reply, Reviewer, Usage};

/// For a model whose window is not known. If that is too much, the runner tries smaller parts.
const ASSUMED_TOKENS: u64 = 32_000;
/// Models attend less well to very long prompts, whatever their window.
const MOST_BYTES: u64 = 400_000;

/// The bytes of prompt for a context window. Code takes about three bytes a token, and a third of
/// the window is left for the answer.
pub(super) fn room(tokens: Option<u64>) -> usize {
    MOST_BYTES.min(tokens.unwrap_or(ASSUMED_TOKENS).saturating_mul(2)) as usize
}

pub(super) struct PeerReviewer {
    pub(super) name: String,
    pub(super) peer: Peer,
    /// Where a CLI works, unless the change belongs to another checkout.
    pub(super) folder: PathBuf,
    pub(super) effort: Option<Effort>,
    pub(super) timeout: Duration,
}

impl Reviewer for PeerReviewer {
    fn name(&self) -> &str {
        &self.name
    }

    fn room(&self) -> usize {
        room(self.peer.context_tokens())
    }

    fn read<'a>(&'a self, brief: &'a Brief) -> Reading<'a> {
        Box::pin(async move {
            let folder = brief.checkout().map_or(self.folder.as_path(), Path::new);
            let mut request = Request::new(brief.prompt()).timeout(self.timeout);
            if folder.is_dir() {
                request = request.folder(folder);
            }
            if let Some(effort) = self.effort {
                request = request.effort(effort);
            }
            let peer = (self.peer.clone()).with_parent(crate::learning::row_id(brief.review()));
            match peer.ask(&request).await {
                Ok(answer) if answer.is_truncated() => failed(
                    Failure::new("cut_off", "the reply was cut off before its end"),
                    Some(&answer),
                ),
                Ok(answer) => priced(Reply::text(answer.text()), &answer),
                Err(error) => {
                    let fix = error.fix().map(|fix| format!("; {fix}"));
                    let message = format!("{}{}", error.message(), fix.unwrap_or_default());
                    failed(Failure::new(error.class().as_str(), message), error.reply())
                }
            }
        })
    }
}

fn failed(mut failure: Failure, answer: Option<&Answer>) -> Reply {
    let Some(answer) = answer else {
        return Reply::failed(failure);
    };
    failure.reply = Some(answer.text().to_owned());
    priced(Reply::failed(failure), answer)
}

fn priced(reply: Reply, answer: &Answer) -> Reply {
    let mut usage = Usage::default();
    usage.input_tokens = answer.usage().map(|it| it.input_tokens);
    usage.output_tokens = answer.usage().map(|it| it.output_tokens);
    usage.cost_usd = answer.cost_usd();
    reply
        .with_usage(usage)
        .with_notes(answer.warnings().to_vec())
        .with_model(answer.model().map(str::to_owned))
}
