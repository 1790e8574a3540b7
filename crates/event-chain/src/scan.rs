//! Checks that a line is a JSON object and finds its members, without building anything.
//!
//! Whole-file questions need two or three fields of each row. This is several times faster than a
//! general parser at that, and accepts the lone surrogate escapes that JavaScript writes.

use std::borrow::Cow;

/// The nesting that `serde_json` reads, so that a row which passes here also parses there.
const DEEPEST: usize = 127;

/// Whether `line` is one JSON object. Calls `visit(key, value)` with the raw text of each member,
/// which counts only if the answer is yes.
pub(crate) fn members<'a>(line: &'a [u8], mut visit: impl FnMut(&'a [u8], &'a [u8])) -> bool {
    nested_members(line, |depth, key, value| {
        if depth == 1 {
            visit(key, value);
        }
    })
}

/// Like [`members`], at every depth from 1. What an object holds is visited before the object.
pub(crate) fn nested_members<'a>(
    line: &'a [u8],
    mut visit: impl FnMut(usize, &'a [u8], &'a [u8]),
) -> bool {
    let (start, first) = token(line, 0);
    first == b'{'
        && object(line, start, 1, &mut visit).is_some_and(|end| token(line, end).0 == line.len())
}

/// The next byte that is not white space, with its place; 0 at the end.
#[inline(always)]
fn token(line: &[u8], mut at: usize) -> (usize, u8) {
    loop {
        match line.get(at) {
            Some(&byte) if byte > b' ' => return (at, byte),
            Some(b' ' | b'\t' | b'\r' | b'\n') => at += 1,
            _ => return (at, 0),
        }
    }
}

// Each of the following takes the place of a value's first byte and returns the place after it.

fn object<'a>(
    line: &'a [u8],
    start: usize,
    depth: usize,
    visit: &mut impl FnMut(usize, &'a [u8], &'a [u8]),
) -> Option<usize> {
    let (mut at, mut byte) = token(line, start + 1);
    if byte == b'}' {
        return Some(at + 1);
    }
    while byte == b'"' {
        let key_end = string(line, at)?;
        let (colon, b':') = token(line, key_end) else {
            return None;
        };
        let (from, first) = token(line, colon + 1);
        let to = value(line, from, first, depth, visit)?;
        visit(depth, line.get(at + 1..key_end - 1)?, line.get(from..to)?);
        (at, byte) = match token(line, to) {
            (comma, b',') => token(line, comma + 1),
            (close, b'}') => return Some(close + 1),
            _ => return None,
        };
    }
    None
}

fn array<'a>(
    line: &'a [u8],
    start: usize,
    depth: usize,
    visit: &mut impl FnMut(usize, &'a [u8], &'a [u8]),
) -> Option<usize> {
    let (mut at, mut byte) = token(line, start + 1);
    if byte == b']' {
        return Some(at + 1);
    }
    loop {
        (at, byte) = match token(line, value(line, at, byte, depth, visit)?) {
            (comma, b',') => token(line, comma + 1),
            (close, b']') => return Some(close + 1),
            _ => return None,
        };
    }
}

#[inline(always)]
fn value<'a>(
    line: &'a [u8],
    start: usize,
    first: u8,
    depth: usize,
    visit: &mut impl FnMut(usize, &'a [u8], &'a [u8]),
) -> Option<usize> {
    let word = |word: &[u8]| {
        line.get(start..)?
            .starts_with(word)
            .then_some(start + word.len())
    };
    match first {
        b'"' => string(line, start),
        b'{' if depth < DEEPEST => object(line, start, depth + 1, visit),
        b'[' if depth < DEEPEST => array(line, start, depth + 1, visit),
        b'n' => word(b"null"),
        b't' => word(b"true"),
        b'f' => word(b"false"),
        _ => number(line, start),
    }
}

fn number(line: &[u8], start: usize) -> Option<usize> {
    let one_of = |at: usize, set: &[u8]| line.get(at).is_some_and(|byte| set.contains(byte));
    let digits = |at: usize| {
        let run = line.get(at..)?.iter().take_while(|it| it.is_ascii_digit());
        Some(at + run.count()).filter(|end| *end > at)
    };
    let mut at = start + usize::from(one_of(start, b"-"));
    at = if one_of(at, b"0") {
        at + 1
    } else {
        digits(at)?
    };
    if one_of(at, b".") {
        at = digits(at + 1)?;
    }
    if one_of(at, b"eE") {
        at = digits(at + 1 + usize::from(one_of(at + 1, b"+-")))?;
    }
    Some(at)
}

#[inline(always)]
fn string(line: &[u8], start: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let mut at = start + 1;
    loop {
        // Eight bytes at a time, up to the first quote, backslash or control character.
        while let Some(chunk) = line.get(at..)?.first_chunk() {
            let word = u64::from_le_bytes(*chunk);
            // Flipping bit 1 turns a quote into 0x20 and leaves control characters below that.
            let low = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
            let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
            let found = (low | backslash) & !word & (ONES << 7);
            if found != 0 {
                at += found.trailing_zeros() as usize / 8;
                break;
            }
            at += 8;
        }
        match *line.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += escape_length(line.get(at..)?)?,
            ..b' ' => return None,
            _ => at += 1,
        }
    }
}

fn escape_length(escape: &[u8]) -> Option<usize> {
    match escape.get(1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        _ => code_unit(escape).map(|_| 6),
    }
}

/// The value of the `\uXXXX` that `text` starts with.
fn code_unit(text: &[u8]) -> Option<u32> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| {
        Some(unit * 16 + char::from(*digit).to_digit(16)?)
    })
}

/// The content of a raw value that is a string, as UTF-8 unless the file's bytes were not.
#[inline]
pub(crate) fn bytes(raw: &[u8]) -> Option<Cow<'_, [u8]>> {
    let inner = raw.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    if memchr::memchr(b'\\', inner).is_none() {
        return Some(Cow::Borrowed(inner));
    }
    let decoded: String = serde_json::from_str(&repair(raw)).ok()?;
    Some(Cow::Owned(decoded.into_bytes()))
}

/// The content of a raw value that is a string.
pub(crate) fn text(raw: &[u8]) -> Option<String> {
    bytes(raw).map(|bytes| lossy(&bytes).into_owned())
}

/// `String::from_utf8_lossy`, but quicker on valid text.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// JSON that strict parsers accept: lone surrogates and bytes that are not UTF-8 become U+FFFD.
pub(crate) fn repair(json: &[u8]) -> Cow<'_, str> {
    let mut json = lossy(json);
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
