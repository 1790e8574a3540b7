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
        | "enforced_spend_limit_reached"
        | "usage_limit_reached" => ErrorClass::Quota,
        _ if code.ends_with("_spend_limit_exceeded") => ErrorClass::Quota,
        "context_length_exceeded" | "exceed_context_size_error" => ErrorClass::ContextOverflow,
        "model_decommissioned" | "model_not_found" | "invalid_model" => ErrorClass::ModelGone,
        "API_KEY_INVALID" | "invalid_api_key" | "authentication_error" => ErrorClass::Auth,
        "content_filter" | "content_policy_violation" => ErrorClass::Refused,
        "overloaded_error" | "capacity_exceeded" => ErrorClass::Transient,
        _ => return None,
    })
}

/// What a plain "bad request" turns out to be.
const PHRASES: [(&str, ErrorClass); 13] = [
    ("api key not valid", ErrorClass::Auth),
    ("api key expired", ErrorClass::Auth),
    ("incorrect api key", ErrorClass::Auth),
    ("credit balance is too low", ErrorClass::Quota),
    ("api usage limits", ErrorClass::Quota),
    ("spend limit", ErrorClass::Quota),
    ("prompt is too long", ErrorClass::ContextOverflow),
    ("maximum context length", ErrorClass::ContextOverflow),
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
    let root = parsed.get(0).unwrap_or(&parsed);
    let error = root.get("error").unwrap_or(root);
    let details = || error["details"].as_array().into_iter().flatten();
    let said = error.as_str().or(error["message"].as_str());
    let said = said.map_or_else(|| String::from_utf8_lossy(body), Into::into);

    // Under status 200 the real status, if there is one, is in the body.
    let inner = error["code"]
        .as_u64()
        .filter(|code| (400..600).contains(code));
    let effective = match (status, error["type"].as_str(), error["code"].as_str()) {
        (200, Some("rate_limit_error"), _) | (200, _, Some("rate_limit_exceeded")) => 429,
        (200, Some("invalid_request_error"), _) => 400,
        (200, ..) => inner.unwrap_or(500),
        _ => status.into(),
    };
    let coded = [
        &error["details"]["error_code"],
        &error["code"],
        &error["type"],
    ]
    .into_iter()
    .chain(details().map(|detail| &detail["reason"]))
    .filter_map(Value::as_str)
    .find_map(class_of_code);
    let spent_for_today = details()
        .filter_map(|detail| detail["violations"].as_array())
        .flatten()
        .filter_map(|violation| violation["quotaId"].as_str())
        .any(|id| id.contains("PerDay") || id.contains("Daily"));
    let class = match coded.unwrap_or(ErrorClass::of_status(effective)) {
        _ if spent_for_today => ErrorClass::Quota,
        ErrorClass::BadRequest => {
            let said = said.to_lowercase();
            let known = PHRASES.iter().find(|(phrase, _)| said.contains(phrase));
            known.map_or(ErrorClass::BadRequest, |(_, class)| *class)
        }
        class => class,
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
    failure.is_final = header("x-should-retry") == Some("false");
    failure.retry_after = header("retry-after-ms")
        .and_then(|ms| Some(seconds(ms)? / 1000))
        .or_else(|| header("retry-after").and_then(|it| seconds(it).or_else(|| time_until(it))))
        .or_else(|| {
            details().find_map(|it| seconds(it["retryDelay"].as_str()?.strip_suffix('s')?))
        });
    failure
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
