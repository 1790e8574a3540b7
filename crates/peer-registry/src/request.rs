use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::Error;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// Longer limits are shortened to this, so that a deadline can always be computed.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// How hard a reasoning model should think. A peer with no such setting ignores it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effort {
    /// Little.
    Low,
    /// Some.
    Medium,
    /// Much.
    High,
    /// The most that the vendor offers.
    Highest,
}

/// Which of a vendor's models to use when none is named.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelClass {
    /// The quick, cheap one.
    Small,
    /// The capable one.
    Main,
}

/// News of a call that is under way.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// More text. It is a preview: only the [`Answer`](crate::Answer) counts.
    Text(&'a str),
    /// What the peer is doing, such as reading a file.
    Status(&'a str),
    /// A try failed, and another follows.
    #[non_exhaustive]
    Retrying {
        /// The failure.
        error: &'a Error,
        /// The wait before the next try.
        delay: Duration,
    },
}

type Listener = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// One prompt, and how to ask it.
#[derive(Clone)]
pub struct Request {
    pub(crate) prompt: String,
    pub(crate) system: Option<String>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) timeout: Duration,
    pub(crate) effort: Option<Effort>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) schema: Option<Value>,
    pub(crate) retry: bool,
    pub(crate) stream: bool,
    listener: Option<Listener>,
}

impl Request {
    /// A request with a limit of five minutes, with retries on.
    pub fn new(prompt: impl Into<String>) -> Request {
        Request {
            prompt: prompt.into(),
            system: None,
            folder: None,
            timeout: DEFAULT_TIMEOUT,
            effort: None,
            max_output_tokens: None,
            schema: None,
            retry: true,
            stream: false,
            listener: None,
        }
    }

    /// Standing instructions. A peer that is a program gets them ahead of the prompt.
    pub fn system(mut self, text: impl Into<String>) -> Request {
        self.system = Some(text.into()).filter(|text| !text.is_empty());
        self
    }

    /// The folder that a program works in and may read. Without one it gets an empty folder.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Request {
        self.folder = Some(folder.into());
        self
    }

    /// The limit for the whole call, start-up and retries included.
    pub fn timeout(mut self, limit: Duration) -> Request {
        self.timeout = limit.min(LONGEST_TIMEOUT);
        self
    }

    /// Sets the reasoning effort.
    pub fn effort(mut self, effort: Effort) -> Request {
        self.effort = Some(effort);
        self
    }

    /// Caps a model API's output. Reasoning counts against the cap, so be generous.
    pub fn max_output_tokens(mut self, tokens: u64) -> Request {
        self.max_output_tokens = Some(tokens);
        self
    }

    /// A JSON Schema for the answer, which should suit OpenAI's strict mode. Bounds such as
    /// `maxLength` are left out or lowered for a peer that does not take them.
    ///
    /// Some peers take no schema, so describe the shape in the prompt too, and check the answer.
    /// A peer that refuses it is asked again at once without it, even with [retries](Request::retry)
    /// off, and the answer has a [warning](crate::Answer::warnings). This process then sends that
    /// peer's model no more schemas.
    pub fn schema(mut self, schema: Value) -> Request {
        self.schema = Some(schema);
        self
    }

    /// Whether a retryable error is tried again, up to three tries in all. A caller with its own
    /// policy turns this off and reads [`Error::is_retryable`] and [`Error::retry_after`].
    pub fn retry(mut self, retry: bool) -> Request {
        self.retry = retry;
        self
    }

    /// Has a model API send its text as it is written. Calls that may last over ten minutes
    /// always do, and so do programs.
    pub fn stream(mut self, stream: bool) -> Request {
        self.stream = stream;
        self
    }

    /// Calls `listener` as the call goes on. It must return quickly.
    pub fn on_progress(
        mut self,
        listener: impl Fn(Progress<'_>) + Send + Sync + 'static,
    ) -> Request {
        self.listener = Some(Arc::new(listener));
        self
    }

    pub(crate) fn listener(&self) -> Option<&Listener> {
        self.listener.as_ref()
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("prompt_bytes", &self.prompt.len())
            .field("folder", &self.folder)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
