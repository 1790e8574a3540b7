//! Reads a time from a flag.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

const FORMS: &str = "expected today, yesterday, an age such as 12h, 7d or 2w, a date such as \
                     2026-12-01, or a time such as 2026-12-01T09:00:00Z";

pub(crate) fn moment(text: &str) -> Result<Timestamp, &'static str> {
    parse(text, Timestamp::now())
}

fn parse(text: &str, now: Timestamp) -> Result<Timestamp, &'static str> {
    let text = text.trim();
    let in_utc = |time: DateTime| Offset::UTC.to_timestamp(time).ok();
    let midnight = |day: Date| in_utc(day.into());
    let today = Offset::UTC.to_datetime(now).date();
    let ago = || {
        let age = text.parse::<Span>().ok()?.abs();
        let age: SignedDuration = age.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        now.checked_sub(age).ok()
    };
    let time = match text.to_lowercase().as_str() {
        "today" => midnight(today),
        "yesterday" => today.yesterday().ok().and_then(midnight),
        _ => (text.parse().ok())
            .or_else(|| in_utc(text.parse().ok()?))
            .or_else(ago),
    };
    time.ok_or(FORMS)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_words_ages_dates_and_times() {
        let now = "2026-03-10T15:30:00Z".parse().unwrap();
        for (text, time) in [
            ("Today", "2026-03-10T00:00:00Z"),
            ("yesterday", "2026-03-09T00:00:00Z"),
            ("90m", "2026-03-10T14:00:00Z"),
            ("7d", "2026-03-03T15:30:00Z"),
            ("1 week ago", "2026-03-03T15:30:00Z"),
            ("2026-01-02", "2026-01-02T00:00:00Z"),
            ("2026-01-02T09:00+02:00", "2026-01-02T07:00:00Z"),
        ] {
            assert_eq!(parse(text, now).unwrap().to_string(), time, "{text}");
        }
        for text in ["", "soon", "7", "2026-13-01", "99999999999999w"] {
            assert!(parse(text, now).is_err(), "{text}");
        }
    }
}
