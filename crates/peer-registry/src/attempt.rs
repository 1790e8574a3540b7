//! One try at a call, as a transport sees it.

use serde_json::Value;
use tokio::time::Instant;

use crate::meter::Tries;
use crate::{Error, Peer, Progress, Request};

pub(crate) const TRIES: u32 = 3;

/// What a transport needs for one try.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub(crate) peer: &'a Peer,
    pub(crate) request: &'a Request,
    /// The request's schema in the form that this peer takes, if this try sends it.
    pub(crate) schema: Option<&'a Value>,
    pub(crate) deadline: Instant,
    /// A transport that sends a second request ends this try and begins another.
    pub(crate) tries: &'a Tries<'a>,
}

impl Attempt<'_> {
    pub(crate) fn report(&self, progress: Progress<'_>) {
        let Some(listener) = self.request.listener() else {
            return;
        };
        let environment = self.peer.environment();
        match progress {
            Progress::Text("") | Progress::Status("") => {}
            Progress::Text(text) => listener(Progress::Text(&environment.redact_answer(text))),
            Progress::Status(text) => listener(Progress::Status(&environment.redact(text))),
            other => listener(other),
        }
    }

    /// Adds to an answer that is arriving in pieces.
    pub(crate) fn append(&self, text: &mut String, more: &str) -> Result<(), Error> {
        if text.len() + more.len() > crate::REPLY_LIMIT {
            return Err(Error::too_long());
        }
        text.push_str(more);
        self.report(Progress::Text(more));
        Ok(())
    }

    pub(crate) async fn with_deadline<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::time::timeout_at(self.deadline, work)
            .await
            .unwrap_or_else(|_| Err(Error::timeout(self.request.timeout)))
    }
}
