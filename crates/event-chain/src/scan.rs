//! Checks that a line is a JSON object and finds its members, as they were written.
//!
//! The values are passed over and not built, so a row may hold bytes that are not UTF-8, and the
//! lone surrogate escapes that JavaScript writes.

use std::borrow::Cow;

use serde::de::IgnoredAny;

/// The nesting that `serde_json` reads, so that a row which passes here also parses there.
const DEEPEST: usize = 127;

/// Whether `line` is one JSON object. Calls `visit(key, value)` with the raw text of each member,
/// which counts only if the answer is yes.
pub(crate) fn members<'a>(line: &'a [u8], visit: impl FnMut(&'a [u8], &'a [u8])) -> bool {
    after_object(line, visit).is_some_and(|rest| skip_space(rest).is_empty())
}

/// Visits the members of the object that `text` starts with, and returns what follows it.
fn after_object<'a>(text: &'a [u8], mut visit: impl FnMut(&'a [u8], &'a [u8])) -> Option<&'a [u8]> {
    let mut rest = after_mark(text, b"{")?;
    if let Some(end) = after_mark(rest, b"}") {
        return Some(end);
    }
    loop {
        let (key, after_key) = split_value(rest)?;
        let (value, after_value) = split_value(after_mark(after_key, b":")?)?;
        if matches!(value, [b'{' | b'[', ..]) && nesting(value) >= DEEPEST {
            return None;
        }
        visit(unquoted(key)?, value);
        match after_mark(after_value, b",") {
            Some(next) => rest = next,
            None => return after_mark(after_value, b"}"),
        }
    }
}

/// Splits `text` into the JSON value that it starts with, and the rest.
fn split_value(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = skip_space(text);
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    text.split_at_checked(values.byte_offset())
}

fn after_mark<'a>(text: &'a [u8], mark: &[u8]) -> Option<&'a [u8]> {
    skip_space(text).strip_prefix(mark)
}

/// Unlike `trim_ascii_start`, this stops at a form feed, which JSON does not allow.
fn skip_space(text: &[u8]) -> &[u8] {
    let spaces = text.iter().take_while(|byte| b" \t\r\n".contains(byte));
    &text[spaces.count()..]
}

pub(crate) fn unquoted(raw: &[u8]) -> Option<&[u8]> {
    raw.strip_prefix(b"\"")?.strip_suffix(b"\"")
}

/// How deeply a valid value nests. `serde_json` sets no limit on a value that it passes over.
fn nesting(value: &[u8]) -> usize {
    let mut depth = 0;
    let mut deepest = 0;
    let mut is_quoted = false;
    let mut bytes = value.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            b'{' | b'[' if !is_quoted => depth += 1,
            b'}' | b']' if !is_quoted => depth -= 1,
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// The value of the `\uXXXX` that `text` starts with.
fn code_unit(text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| {
        Some(unit * 16 + char::from(*digit).to_digit(16)?)
    })
}

/// The content of a raw value that is a string, as UTF-8 unless the file's bytes were not.
pub(crate) fn bytes(raw: &[u8]) -> Option<Cow<'_, [u8]>> {
    let inner = unquoted(raw)?;
    if !inner.contains(&b'\\') {
        return Some(Cow::Borrowed(inner));
    }
    let decoded: String = serde_json::from_str(&repair(raw)).ok()?;
    Some(Cow::Owned(decoded.into_bytes()))
}

/// The content of a raw value that is a string.
pub(crate) fn text(raw: &[u8]) -> Option<String> {
    bytes(raw).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// JSON that strict parsers accept: lone surrogates and bytes that are not UTF-8 become U+FFFD.
pub(crate) fn repair(json: &[u8]) -> Cow<'_, str> {
    let mut json = String::from_utf8_lossy(json);
    let mut at = 0;
    while let Some(found) = json.get(at..).and_then(|rest| rest.find('\\')) {
        at += found;
        let unit = |at: usize| json.as_bytes().get(at..).and_then(code_unit);
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                json.to_mut().replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    json
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::fuzzing::agrees_with_serde;

    const ROW: &str = r#"{"a":"plain text, \"quoted\" \\ é\u00e9\ud83d\ude00 \ud83d!", "b":[-0.5e+1,10,true,false,null,{"c":[]}],"d":{}}"#;

    #[test]
    fn every_cut_and_every_changed_byte_is_judged_as_serde_does() {
        for at in 0..ROW.len() {
            agrees_with_serde(&ROW.as_bytes()[..=at]);
            for byte in 0..=255 {
                let mut line = ROW.as_bytes().to_vec();
                line[at] = byte;
                agrees_with_serde(&line);
            }
        }
    }

    #[test]
    fn nesting_stops_where_serde_does() {
        for depth in (120..135).chain([100_000]) {
            let line = format!(r#"{{"a":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
            agrees_with_serde(line.as_bytes());
        }
    }

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let raw = br#""\ud83d\ud83d\ude00\ude00\\ud83d""#;
        assert_eq!(text(raw).unwrap(), "\u{fffd}😀\u{fffd}\\ud83d");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn spliced_rows_are_judged_as_serde_does(from in 0..ROW.len(), to in 0..ROW.len()) {
            agrees_with_serde(&[&ROW.as_bytes()[..from], &ROW.as_bytes()[to..]].concat());
        }
    }
}
