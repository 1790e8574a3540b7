//! One peer as a reviewer.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use gdd_peer_registry::{Answer, Effort, Peer, Request};
use gdd_review_broker::reviewer::{Brief, Failure, Reading, Reply, Reviewer};

use crate::cost::Account;

/// For a model whose window is not known. If that is too much, the runner tries smaller parts.
const ASSUMED_TOKENS: u64 = 32_000;
/// Models attend less well to very long prompts, whatever their window.
const MOST_BYTES: u64 = 400_000;

/// The bytes of prompt for a context window. Code takes about three bytes a token, and a third of
/// the window is left for the answer.
pub(super) fn room(tokens: Option<u64>) -> usize {
    MOST_BYTES.min(tokens.unwrap_or(ASSUMED_TOKENS).saturating_mul(2)) as usize
}

/// Where a program is to work on a brief. `None` if the change's checkout is gone.
pub(super) async fn working_folder(brief: &Brief) -> Result<Option<PathBuf>, Failure> {
    let Some(tree) = brief.tree().cloned() else {
        return Ok(None);
    };
    match tokio::task::spawn_blocking(move || tree.folder()).await {
        Ok(Ok(folder)) => Ok(Some(folder)),
        Ok(Err(error)) => Err(Failure::new(
            "no_snapshot",
            format!("gdd could not make a snapshot of the change's files for it to read: {error}"),
        )),
        Err(error) => Err(Failure::new(Failure::INTERRUPTED, error.to_string())),
    }
}

pub(super) struct PeerReviewer {
    pub(super) name: String,
    pub(super) peer: Peer,
    pub(super) account: Account,
    pub(super) effort: Option<Effort>,
    pub(super) timeout: Duration,
    pub(super) checker: Option<Arc<dyn Reviewer>>,
}

impl Reviewer for PeerReviewer {
    fn name(&self) -> &str {
        &self.name
    }

    fn room(&self) -> usize {
        room(self.peer.context_tokens())
    }

    fn prepare(&self) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(async { _ = self.peer.look_up_context_tokens().await })
    }

    fn model(&self) -> Option<&str> {
        self.peer.model()
    }

    fn checker(&self) -> Option<&dyn Reviewer> {
        self.checker.as_deref()
    }

    fn read<'a>(&'a self, brief: &'a Brief) -> Reading<'a> {
        Box::pin(async move {
            let request = Request::new(brief.prompt()).timeout(self.timeout);
            let mut request = request.schema(brief.schema().clone());
            if self.peer.kind().is_program() {
                match working_folder(brief).await {
                    Ok(folder) => request = folder.into_iter().fold(request, Request::folder),
                    Err(failure) => return Reply::failed(failure),
                }
            }
            if let Some(effort) = self.effort {
                request = request.effort(effort);
            }
            let account = self.account.for_review(&brief.review().id);
            let peer = (self.peer.clone().with_meter(account.clone()))
                .with_parent(crate::learning::row_id(brief.review()));
            let reply = match peer.ask(&request).await {
                Ok(answer) if answer.is_truncated() => failed(
                    Failure::new("cut_off", "the reply was cut off before its end"),
                    Some(&answer),
                ),
                Ok(answer) => described(Reply::text(answer.text()), &answer),
                Err(error) => {
                    let fix = error.fix().map(|fix| format!("; {fix}"));
                    let message = format!("{}{}", error.message(), fix.unwrap_or_default());
                    failed(Failure::new(error.class().as_str(), message), error.reply())
                }
            };
            reply.with_usage(account.tally())
        })
    }
}

fn failed(mut failure: Failure, answer: Option<&Answer>) -> Reply {
    let Some(answer) = answer else {
        return Reply::failed(failure);
    };
    failure.reply = Some(answer.text().to_owned());
    described(Reply::failed(failure), answer)
}

fn described(reply: Reply, answer: &Answer) -> Reply {
    reply
        .with_rate_limit(answer.was_rate_limited())
        .with_notes(answer.warnings().to_vec())
        .with_model(answer.model().map(str::to_owned))
}
