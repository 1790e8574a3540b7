//! Classes an API's error by its status and codes. Only vendors that give no code are judged by
//! a whole phrase of theirs.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{Error, ErrorClass};

/// Codes that mean the same whatever the status.
fn class_of_code(code: &str) -> Option<ErrorClass> {
    Some(match code {
        "insufficient_quota"
        | "credit_balance_exhausted"
        | "billing_not_active"
        | "billing_error"
        | "payment_required"
        | "openrouter_key_limit"
        | "usage_limit_reached" => ErrorClass::Quota,
        _ if code.contains("_spend_limit_") => ErrorClass::Quota,
        "context_length_exceeded" | "exceed_context_size_error" => ErrorClass::ContextOverflow,
        "model_decommissioned" | "model_not_found" | "invalid_model" => ErrorClass::ModelGone,
        "API_KEY_INVALID" | "invalid_api_key" | "authentication_error" => ErrorClass::Auth,
        "content_filter" | "content_policy_violation" | "refusal" => ErrorClass::Refused,
        "overloaded_error"
        | "capacity_exceeded"
        | "provider_overloaded"
        | "provider_unavailable" => ErrorClass::Transient,
        _ => return None,
    })
}

/// Phrases that mean the same whatever the status and the code.
fn class_of_phrase(said: &str) -> Option<ErrorClass> {
    if said.contains("used all available credits") {
        Some(ErrorClass::Quota)
    } else if said.contains("request too large") && said.contains("tokens per min") {
        // No wait would let this request through, but a smaller one may pass.
        Some(ErrorClass::ContextOverflow)
    } else {
        None
    }
}

/// What a plain "bad request" turns out to be.
const PHRASES: [(&str, ErrorClass); 14] = [
    ("api key not valid", ErrorClass::Auth),
    ("api key expired", ErrorClass::Auth),
    ("incorrect api key", ErrorClass::Auth),
    ("credit balance is too low", ErrorClass::Quota),
    ("api usage limits", ErrorClass::Quota),
    ("spend limit", ErrorClass::Quota),
    ("prompt is too long", ErrorClass::ContextOverflow),
    ("maximum context length", ErrorClass::ContextOverflow),
    ("exceed context limit", ErrorClass::ContextOverflow),
    ("maximum prompt length", ErrorClass::ContextOverflow),
    ("exceeds the context length", ErrorClass::ContextOverflow),
    ("exceeds the available context", ErrorClass::ContextOverflow),
    (
        "exceeds the maximum number of tokens",
        ErrorClass::ContextOverflow,
    ),
    ("model not exist", ErrorClass::ModelGone),
];

pub(super) fn of_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Error {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    if (300..400).contains(&status) {
        let message = format!("HTTP {status}: the server redirects, which could pass the key on");
        return Error::new(ErrorClass::BadRequest, message)
            .with_fix("set the base URL to the final address");
    }
    let parsed: Value = serde_json::from_slice(body).unwrap_or_default();
    let error = error_in(&parsed);
    let said = message_of(error).map_or_else(|| String::from_utf8_lossy(body), Into::into);
    // OpenRouter passes on its provider's error as JSON, as JSON in a string, or as plain text.
    let raw = &error["metadata"]["raw"];
    let raw_json: Option<Value> = raw
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok());
    let providers = error_in(raw_json.as_ref().unwrap_or(raw));
    let said = match explanation(&error["metadata"], providers) {
        Some(more) => format!("{said} ({more})"),
        None => said.into_owned(),
    };

    let lower = said.to_lowercase();
    let needs_responses = lower.contains("only supported in v1/responses")
        || error["code"] == "unsupported_api_for_model";
    let is_in_flight = error["metadata"]["limit_source"] == "openrouter_in_flight_budget";
    let class = if needs_responses {
        ErrorClass::BadRequest
    } else if is_in_flight && header("retry-after").is_some() {
        ErrorClass::RateLimited
    } else {
        class_of([error, providers], effective_status(status, error), &lower)
    };

    let field = error["param"]
        .as_str()
        .filter(|field| !said.contains(field));
    let field = field
        .map(|field| format!(" (`{field}`)"))
        .unwrap_or_default();
    let message = match (status, said.trim()) {
        (200, said) => format!("the server reported an error: {said}{field}"),
        (_, "") => format!("HTTP {status}"),
        (_, said) => format!("HTTP {status}: {said}{field}"),
    };
    let mut failure = Error::new(class, message);
    if needs_responses {
        failure = failure.with_fix(
            "only the Responses API serves this model, and gdd does not speak it; name another model, or ask it through codex",
        );
    }
    failure.is_final = header("x-should-retry") == Some("false");
    failure.retry_after = header("retry-after-ms")
        .and_then(|ms| Some(seconds(ms)? / 1000))
        .or_else(|| header("retry-after").and_then(|it| seconds(it).or_else(|| time_until(it))))
        .or_else(|| {
            details(error)
                .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
        });
    failure
}

fn error_in(body: &Value) -> &Value {
    let root = body.get(0).unwrap_or(body);
    root.get("error").unwrap_or(root)
}

fn message_of(error: &Value) -> Option<&str> {
    error.as_str().or(error["message"].as_str())
}

fn details(error: &Value) -> impl Iterator<Item = &Value> {
    error["details"].as_array().into_iter().flatten()
}

/// Which of OpenRouter's providers failed and what it said, or why moderation stepped in. The
/// flagged text is left out, because it is the user's code.
fn explanation(metadata: &Value, providers: &Value) -> Option<String> {
    let reasons = metadata["reasons"].as_array().map(|reasons| {
        let reasons: Vec<&str> = reasons.iter().filter_map(Value::as_str).collect();
        format!("flagged for {}", reasons.join(", "))
    });
    let unread = || (!providers.is_null()).then(|| providers.to_string());
    let said = (message_of(providers)
        .map(str::to_owned)
        .or_else(unread)
        .or(reasons))
    .or_else(|| metadata["error_type"].as_str().map(str::to_owned))?;
    Some(match metadata["provider_name"].as_str() {
        Some(provider) => format!("{provider}: {said}"),
        None => said,
    })
}

/// Under status 200 the real status, if there is one, is in the body.
fn effective_status(status: u16, error: &Value) -> u64 {
    let inner = error["code"]
        .as_u64()
        .filter(|code| (400..600).contains(code));
    match (status, error["type"].as_str(), error["code"].as_str()) {
        (200, Some("rate_limit_error"), _) | (200, _, Some("rate_limit_exceeded")) => 429,
        (200, Some("invalid_request_error"), _) => 400,
        (200, ..) => inner.unwrap_or(500),
        _ if error["metadata"]["error_type"] == "rate_limit_exceeded" => 429,
        _ => status.into(),
    }
}

/// `errors` are the server's own and the one that it passes on. `said` is in lower case.
fn class_of(errors: [&Value; 2], status: u64, said: &str) -> ErrorClass {
    let known = class_of_phrase(said).or_else(|| errors.into_iter().find_map(class_of_fields));
    match known.unwrap_or(ErrorClass::of_status(status)) {
        ErrorClass::BadRequest => {
            let known = PHRASES.iter().find(|(phrase, _)| said.contains(phrase));
            known.map_or(ErrorClass::BadRequest, |(_, class)| *class)
        }
        class => class,
    }
}

fn class_of_fields(error: &Value) -> Option<ErrorClass> {
    let metadata = &error["metadata"];
    let is_spent_for_today = details(error)
        .filter_map(|detail| detail["violations"].as_array())
        .flatten()
        .filter_map(|violation| violation["quotaId"].as_str())
        .any(|id| id.contains("PerDay") || id.contains("Daily"));
    if is_spent_for_today {
        return Some(ErrorClass::Quota);
    } else if metadata["reasons"].is_array() || metadata["flagged_input"].is_string() {
        return Some(ErrorClass::Refused);
    }
    let codes = [
        &error["details"]["error_code"],
        &error["code"],
        &error["type"],
        &metadata["error_type"],
        &metadata["limit_source"],
    ];
    let codes = codes
        .into_iter()
        .chain(details(error).map(|detail| &detail["reason"]));
    codes.filter_map(Value::as_str).find_map(class_of_code)
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

fn time_until(date: &str) -> Option<Duration> {
    let then = jiff::fmt::rfc2822::DateTimeParser::new()
        .parse_timestamp(date)
        .ok()?;
    Some(
        then.duration_since(jiff::Timestamp::now())
            .try_into()
            .unwrap_or_default(),
    )
}
