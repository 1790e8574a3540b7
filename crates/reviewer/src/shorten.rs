//! Makes one line of a file readable: odd bytes are spelt out, and bulk is cut with a note.

use std::borrow::Cow;
use std::fmt::Write;

use gdd_diff::sha256;

use crate::prompt::clip;

/// A line, or a run of data in one, is long from this many bytes.
pub(crate) const LONG: usize = 600;
/// What is kept on each side of text that two lines share.
const MARGIN: usize = 60;
/// What is kept at each end of a run of data. It exceeds `MARGIN`, so that an edit stays in view.
const DATA_ENDS: usize = 80;

/// The line without its `\n`. A byte that is not UTF-8 reads as `\xE4`, and a character that could
/// break or reorder the line is spelt out likewise. A last `\r` stays as it is.
pub(crate) fn readable(line: &[u8]) -> Cow<'_, str> {
    let is_odd = |character: char| {
        character.is_control() && character != '\t'
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let bare = line.strip_suffix(b"\r").unwrap_or(line);
    if str::from_utf8(bare).is_ok_and(|text| !text.contains(is_odd)) {
        return String::from_utf8_lossy(line);
    }
    let mut text = String::new();
    for chunk in bare.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_odd(character) {
                text.extend(character.escape_unicode());
            } else {
                text.push(character);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    text.extend((bare.len() < line.len()).then_some('\r'));
    text.into()
}

/// The end of a text, within `most` bytes.
pub(crate) fn tail(text: &str, most: usize) -> &str {
    let mut starts = text.len().saturating_sub(most)..text.len();
    starts
        .find_map(|start| text.get(start..))
        .unwrap_or_default()
}

/// Keeps `ends` bytes at each end of a text, and says what lay between them.
fn without_middle(text: &str, ends: usize, what: &str) -> String {
    let (head, tail) = (clip(text, ends), tail(text, ends));
    match text.len().saturating_sub(head.len() + tail.len()) {
        0..100 => text.to_owned(),
        cut => format!("{head}[... {cut} bytes {what} ...]{tail}"),
    }
}

/// Cuts each long run of base64 or hex down to its ends and a hash, so that unequal runs differ.
pub(crate) fn without_data(line: &str) -> String {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    if line.len() < LONG {
        return line.to_owned();
    }
    let mut text = String::new();
    for run in (line.as_bytes()).chunk_by(|one, next| is_digit(one) == is_digit(next)) {
        let piece = String::from_utf8_lossy(run);
        if run.len() >= LONG && run.first().is_some_and(is_digit) && is_encoded(run) {
            let what = format!("of encoded data, hash {}", clip(&sha256(run), 12));
            text.push_str(&without_middle(&piece, DATA_ENDS, &what));
        } else {
            text.push_str(&piece);
        }
    }
    text
}

/// Whether a run is base64 or hex, and not a long sum, path or word.
fn is_encoded(run: &[u8]) -> bool {
    let count = |test: fn(&u8) -> bool| run.iter().filter(|byte| test(byte)).count();
    let is_base64 = count(u8::is_ascii_uppercase) * 5 > run.len()
        && count(u8::is_ascii_lowercase) > 0
        && count(u8::is_ascii_punctuation) * 10 < run.len();
    count(u8::is_ascii_digit) > 0 && (is_base64 || count(u8::is_ascii_hexdigit) == run.len())
}

/// A long line and the one that replaces it, without most of the start and the end that they share.
pub(crate) fn differences(old: &str, new: &str) -> [String; 2] {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        let equal = pairs.take_while(|(old, new)| old == new);
        equal.map(|(character, _)| character.len_utf8()).sum()
    }
    let start = clip(old, shared(old.chars().zip(new.chars())));
    let rests = [old, new].map(|line| line.get(start.len()..).unwrap_or_default());
    let [old_rest, new_rest] = rests.map(|rest| rest.chars().rev());
    let end = tail(old, shared(old_rest.zip(new_rest)));
    let [before, after] = [start, end].map(|text| without_middle(text, MARGIN, "unchanged"));
    rests.map(|rest| format!("{before}{}{after}", clip(rest, rest.len() - end.len())))
}
