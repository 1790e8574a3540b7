//! Every peer call leaves two rows in the event chain: its start, and its end beneath that.
//!
//! The end has the latency, tokens and cost, or the error's class. No row holds a prompt or an
//! answer.

use std::sync::Arc;

use gdd_event_chain::NewEvent;
use gdd_peer_registry::{Answer, Call, CallEnd, Observer};
use serde_json::json;

use crate::{Error, Project};

#[derive(Clone)]
pub(super) struct ChainRows {
    pub(super) project: Project,
    pub(super) warn: Arc<dyn Fn(&Error) + Send + Sync>,
}

impl ChainRows {
    /// A log that cannot be written is no reason to withhold an answer.
    fn append(&self, row: NewEvent, parent: Option<&str>) -> Option<String> {
        let row = parent.into_iter().fold(row, NewEvent::parent);
        let append = || -> Result<String, Error> { Ok(self.project.chain()?.append(&row)?) };
        self.project
            .hide_state_from_git()
            .unwrap_or_else(|error| (self.warn)(&error));
        append().inspect_err(|error| (self.warn)(error)).ok()
    }
}

impl Observer for ChainRows {
    fn started(&self, call: &Call<'_>) -> CallEnd {
        let (peer, role) = (call.peer.name().to_owned(), call.role.map(str::to_owned));
        let row = move |outcome: &str, summary: String| {
            NewEvent::new(&peer, outcome)
                .summary(summary)
                .field("type", outcome)
                .field("runtime_role", "peer")
                .field("peer_id", peer.as_str())
                .field("role", role.as_deref())
        };
        let purpose = call
            .role
            .map(|role| format!(" ({role})"))
            .unwrap_or_default();
        let start = row("peer_call_started", format!("Asked {}{purpose}", call.peer));
        let start = self.append(start.field("model", call.peer.model()), call.parent);

        let rows = self.clone();
        Box::new(move |outcome| {
            let end = match outcome {
                Ok(answer) => {
                    let summary = format!("Answered in {:.1} s", answer.latency().as_secs_f64());
                    with_spending(row("peer_call_complete", summary), answer)
                }
                // The message may quote the project's code, so only the class is kept.
                Err(error) => {
                    let failed = row("peer_call_failed", format!("Failed: {}", error.class()))
                        .field("error_class", error.class().as_str());
                    error.reply().into_iter().fold(failed, with_spending)
                }
            };
            // If the start could not be written, the user has been told once already.
            if start.is_some() {
                rows.append(end, start.as_deref());
            }
        })
    }
}

fn with_spending(row: NewEvent, answer: &Answer) -> NewEvent {
    row.field("model", answer.model())
        .field("latency_ms", json!(answer.latency().as_millis()))
        .field("tokens_in", answer.usage().map(|usage| usage.input_tokens))
        .field(
            "tokens_out",
            answer.usage().map(|usage| usage.output_tokens),
        )
        .field("cost_usd", answer.cost_usd())
        .field("cost_is_estimate", answer.cost_is_estimate())
}

#[cfg(test)]
mod tests {
    use gdd_peer_registry::Request;

    use crate::{Peers, Project};

    #[tokio::test]
    async fn a_call_hangs_under_the_row_that_the_caller_names() {
        let folder = tempfile::tempdir().unwrap();
        let project = Project::at(folder.path()).unwrap();
        let peers = Peers::load(&project, None, [])
            .unwrap()
            .with_chain_rows(|error| panic!("{error}"));
        let peer = peers.named("codex").unwrap().with_parent("proposal");
        peer.ask(&Request::new("Why?")).await.unwrap_err();

        let rows = project.chain().unwrap().rows(Default::default()).unwrap();
        let rows: Vec<_> = rows.map(Result::unwrap).collect();
        let parents: Vec<_> = rows.iter().map(|row| row.parent()).collect();
        assert_eq!(parents, [Some("proposal"), Some(rows[0].id())]);
        assert_eq!(rows[1].get("error_class").unwrap(), "binary_missing");
    }
}
