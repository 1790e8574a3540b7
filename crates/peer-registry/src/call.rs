//! What every call shares: the deadline, retries, the checks on the reply, and being observed.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::attempt::{Attempt, TRIES};
use crate::meter::Tries;
use crate::{Answer, CallEnd, Error, ErrorClass, Model, Peer, Progress, Request, schema};

const LONGEST_WAIT: Duration = Duration::from_secs(120);
const SCHEMA_DROPPED: &str = "the model refused the schema for its answer, so it was left out";

struct ObserverGuard<'a> {
    peer: &'a Peer,
    end: Option<CallEnd>,
}

impl Drop for ObserverGuard<'_> {
    fn drop(&mut self) {
        if let Some(end) = self.end.take() {
            end(Err(&self.peer.finalize_error(Error::cancelled())));
        }
    }
}

#[cfg(not(all(feature = "cli", feature = "http")))]
fn not_built(feature: &str) -> Error {
    let message = format!("gdd-peer-registry was built without its `{feature}` feature");
    Error::new(ErrorClass::BadRequest, message)
}

impl Peer {
    /// Asks, and waits for the whole answer.
    ///
    /// Dropping the future cancels the call and ends every process that it started. A blank reply
    /// is an error, and so is one whose token count shows that part of the prompt went unread, or
    /// that ended for an unknown reason. Any peer's key in the request is sent as `[redacted]`.
    pub async fn ask(&self, request: &Request) -> Result<Answer, Error> {
        let observer = self.observer.as_ref();
        let mut watch = ObserverGuard {
            peer: self,
            end: observer.map(|observer| observer.started(&self.call(request))),
        };
        let start = Instant::now();
        let masked = self.shared.keys.masked(request);
        let schema = self.schema_to_send(request);
        let tries = Tries::new(self, request);
        let attempt = Attempt {
            peer: self,
            request: masked.as_ref().unwrap_or(request),
            schema: schema.as_ref(),
            deadline: start + request.timeout,
            tries: &tries,
        };
        let outcome = with_retries(attempt, start).await;
        let outcome = outcome.map_err(|error| self.finalize_error(error));
        if let Some(end) = watch.end.take() {
            end(outcome.as_ref());
        }
        outcome
    }

    /// The models that an API offers. A program has no such list, and gives an empty one.
    pub async fn models(&self, timeout: Duration) -> Result<Vec<Model>, Error> {
        self.ready()?;
        if self.kind().is_program() {
            return Ok(Vec::new());
        }
        #[cfg(feature = "http")]
        let listing = crate::http::models(self);
        #[cfg(not(feature = "http"))]
        let listing = async { Err(not_built("http")) };
        tokio::time::timeout(timeout, listing)
            .await
            .unwrap_or_else(|_| Err(Error::timeout(timeout)))
            .map_err(|error| self.finalize_error(error))
    }

    fn schema_to_send(&self, request: &Request) -> Option<Value> {
        let schema = request.schema.as_ref();
        let schema = schema.filter(|_| !schema::has_refused(self))?;
        let masked = self.shared.keys.masked_json(schema);
        self.definition().schema.adapt(&masked)
    }
}

async fn try_once(attempt: Attempt<'_>) -> Result<Answer, Error> {
    if attempt.peer.kind().is_program() {
        #[cfg(feature = "cli")]
        return Box::pin(crate::cli::ask(attempt)).await;
        #[cfg(not(feature = "cli"))]
        return Err(not_built("cli"));
    }
    #[cfg(feature = "http")]
    return attempt
        .with_deadline(Box::pin(crate::http::ask(attempt)))
        .await;
    #[cfg(not(feature = "http"))]
    return Err(not_built("http"));
}

async fn with_retries(mut attempt: Attempt<'_>, start: Instant) -> Result<Answer, Error> {
    if attempt.peer.is_inside_peer() {
        let message = "not asked: this gdd was started by a peer that another gdd is asking";
        return Err(Error::new(ErrorClass::Refused, message).with_fix("do the work without a peer"));
    }
    attempt.peer.ready()?;
    let mut failures = 0;
    let mut rate_limited = false;
    let had_schema = attempt.schema.is_some();
    loop {
        attempt.tries.begin()?;
        let mut error = match try_once(attempt).await {
            Ok(mut answer) => {
                answer.rate_limited |= rate_limited;
                if had_schema && attempt.schema.is_none() {
                    schema::record_refusal(attempt.peer);
                    answer.warnings.push(SCHEMA_DROPPED.to_owned());
                }
                let outcome = check_answer(fill_in_answer(answer, attempt.peer, start), attempt);
                attempt.tries.end(outcome.as_ref());
                return outcome;
            }
            Err(error) => attempt.peer.finalize_error(error),
        };
        error.reply = (error.reply).map(|reply| fill_in_answer(*reply, attempt.peer, start).into());
        attempt.tries.end(Err(&error));
        if error.class == ErrorClass::Budget {
            return Err(error);
        }
        // Gateways often do not say what was bad about a request. Such an error is remembered as
        // a refusal only if an answer comes without the schema.
        let is_blamed = schema::is_blamed(&error);
        let is_unexplained = error.class == ErrorClass::BadRequest && error.fix.is_none();
        if attempt.schema.is_some() && (is_blamed || is_unexplained) {
            if is_blamed {
                schema::record_refusal(attempt.peer);
            }
            attempt.schema = None;
            attempt.report(Progress::Status("asking again without the schema"));
            continue;
        }
        rate_limited |= error.class == ErrorClass::RateLimited;
        let delay = retry_delay(&error, failures);
        failures += 1;
        let may_retry = attempt.request.retry && error.is_retryable() && failures < TRIES;
        if !may_retry || delay > LONGEST_WAIT || Instant::now() + delay >= attempt.deadline {
            return Err(error);
        }
        attempt.report(Progress::Retrying {
            error: &error,
            delay,
        });
        tokio::time::sleep(delay).await;
    }
}

fn retry_delay(error: &Error, earlier_failures: u32) -> Duration {
    error.retry_after.unwrap_or_else(|| match error.class {
        ErrorClass::RateLimited => Duration::from_secs(4 << earlier_failures),
        _ => {
            let jitter = Duration::from_millis(RandomState::new().hash_one(()) % 1000);
            Duration::from_secs(1 << earlier_failures) + jitter
        }
    })
}

fn fill_in_answer(mut answer: Answer, peer: &Peer, start: Instant) -> Answer {
    let environment = peer.environment();
    answer.text = environment
        .redact_answer(without_reasoning(&answer.text))
        .into_owned();
    let model = answer.model.as_deref().filter(|model| !model.is_empty());
    answer.model = model
        .or(peer.model())
        .map(|model| environment.redact_answer(model).into_owned());
    answer.cost_usd = answer.cost_usd.filter(|cost| *cost >= 0.0);
    let priced = |usage| peer.cost(answer.model.as_deref(), usage);
    if let (None, Some(cost)) = (answer.cost_usd, answer.usage.and_then(priced)) {
        answer.cost_usd = Some(cost.usd);
        answer.cost_is_estimate = cost.is_from_list;
    }
    answer.warnings.extend(peer.alias_warning());
    answer.latency = start.elapsed();
    answer
}

/// A `<think>` block that never closes leaves no answer.
fn without_reasoning(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}');
    match text.trim_start().strip_prefix("<think>") {
        Some(rest) => rest
            .split_once("</think>")
            .map_or("", |(_, answer)| answer.trim_start()),
        None => text,
    }
}

fn check_answer(
    answer: Answer,
    Attempt { peer, request, .. }: Attempt<'_>,
) -> Result<Answer, Error> {
    let sent = [
        request.system.as_deref().unwrap_or_default(),
        &request.prompt,
    ];
    let window = peer.definition().own_context_tokens;
    // A program's count covers its own instructions and tool calls too, so it shows nothing.
    let counted = answer.usage.filter(|_| !peer.kind().is_program());
    let error = match counted.map(|usage| usage.input_tokens) {
        Some(read) if crate::truncation::was_truncated(&sent, read, window) => {
            let bytes = sent[0].len() + sent[1].len();
            let message = format!(
                "the prompt was truncated: the server read only {read} tokens of its {bytes} bytes"
            );
            Error::new(ErrorClass::ContextOverflow, message)
        }
        _ if !answer.text.trim().is_empty() => return Ok(answer),
        _ if answer.truncated => Error::new(
            ErrorClass::EmptyResponse,
            "the model used up its output limit before it began to answer",
        ),
        _ => Error::new(ErrorClass::EmptyResponse, "the reply was empty"),
    };
    Err(error.with_reply(answer))
}
