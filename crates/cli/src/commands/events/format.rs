use gdd_event_chain::{Chain, Skipped};
use serde_json::Value;

use crate::ui;

pub(super) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(super) fn warn_of(skipped: &Skipped, chain: &Chain) {
    let path = chain.path().display();
    for line in skipped.first() {
        ui::warn(format!("{path}: {line}, and is skipped"));
    }
    if let more @ 1.. = skipped.count() - skipped.first().len() as u64 {
        ui::warn(format!("{path}: skipped {}", count(more, "more line")));
    }
}

/// A time to the second in UTC, or the text itself if it is no time.
pub(super) fn time(ts: &str) -> String {
    match ts.parse::<jiff::Timestamp>() {
        Ok(time) => time.strftime("%Y-%m-%d %H:%M:%SZ").to_string(),
        Err(_) => ui::one_line(ts, 30),
    }
}

pub(super) fn outcome(text: &str) -> String {
    let style = match text {
        "pass" | "approved" => ui::GREEN,
        "fail" | "rolled-back" | "changes_requested" => ui::RED,
        "capability_gap" | "no_verdict" => ui::YELLOW,
        _ => ui::CYAN,
    };
    ui::paint(style, ui::one_line(text, 40))
}

/// The row's own words: its summary, else why it was rolled back, else the intent of a gap.
pub(super) fn summary(event: &gdd_event_chain::Event) -> Option<String> {
    let text = |value: Value| value.as_str().map(str::to_owned);
    (event.summary().map(str::to_owned))
        .or_else(|| text(event.get("rollback_reason")?))
        .or_else(|| text(event.get("payload")?.get_mut("intent_summary")?.take()))
}
