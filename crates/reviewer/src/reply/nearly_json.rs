//! Reads an object that is nearly JSON.
//!
//! `jsonc-parser` takes comments, single quotes, raw newlines, and stray or missing commas. This
//! module adds what it lacks: finding the object's end, mending strings, and closing a cut-off end.

use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde_json::Value;

const DEEPEST: usize = 32;

/// The object with which a text starts, with its strings mended.
#[derive(Default)]
pub(super) struct Mended {
    /// How many bytes of the original text it takes.
    pub(super) length: usize,
    text: String,
    /// The brackets that would close it, innermost last.
    closers: String,
    /// The length of `text` and the closers at the last place where a value was whole.
    last_whole: (usize, String),
}

impl Mended {
    /// Reads until the object closes, or until something follows that cannot be part of it.
    pub(super) fn new(source: &str) -> Mended {
        let mut mended = Mended::default();
        let mut rest = source;
        while let Some(after) = mended.push_token(rest) {
            rest = after;
            if !mended.is_cut_off() || mended.closers.len() > DEEPEST {
                break;
            }
        }
        mended.length = source.len() - rest.len();
        mended
    }

    pub(super) fn is_cut_off(&self) -> bool {
        !self.closers.is_empty()
    }

    /// The object. If it was cut off at an awkward place, its last member is left out.
    pub(super) fn parse(&self) -> Option<Value> {
        let closed = |text: &str, closers: &str| {
            let whole: String = text.chars().chain(closers.chars().rev()).collect();
            parse_to_serde_value::<Value>(&whole, &ParseOptions::default()).ok()
        };
        let (length, closers) = &self.last_whole;
        closed(&self.text, &self.closers).or_else(|| closed(self.text.get(..*length)?, closers))
    }

    /// Takes one string, comment or character, and returns what follows it.
    fn push_token<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        for (opening, closing) in [("//", "\n"), ("/*", "*/")] {
            if let Some(comment) = text.strip_prefix(opening) {
                self.text.push(' ');
                return Some(comment.split_once(closing).map_or("", |(_, rest)| rest));
            }
        }
        let mut letters = text.chars();
        let letter = letters.next()?;
        match letter {
            '"' | '\'' => return Some(self.push_string(letter, letters.as_str())),
            '{' => self.closers.push('}'),
            '[' => self.closers.push(']'),
            '}' | ']' if self.closers.ends_with(letter) => drop(self.closers.pop()),
            ',' => self.last_whole = (self.text.len(), self.closers.clone()),
            ':' | '-' | '+' | '.' | '_' => {}
            _ if letter.is_ascii_alphanumeric() || letter.is_whitespace() => {}
            _ => return None,
        }
        self.text.push(letter);
        Some(letters.as_str())
    }

    /// Takes a string whose opening quote has been read, and returns what follows it.
    fn push_string<'a>(&mut self, quote: char, text: &'a str) -> &'a str {
        self.text.push('"');
        let mut letters = text.chars();
        while let Some(letter) = letters.next() {
            let rest = letters.as_str();
            match letter {
                _ if letter == quote && may_follow_string(rest) => break,
                '"' => self.text.push_str("\\\""),
                '\\' if rest.starts_with('\'') => self.text.extend(letters.next()),
                '\\' if is_escape(rest) => {
                    self.text.push('\\');
                    self.text.extend(letters.next());
                }
                '\\' => self.text.push_str("\\\\"),
                _ => self.text.push(letter),
            }
        }
        self.text.push('"');
        letters.as_str()
    }
}

/// Whether a quote before this text ends its string, rather than lacking a backslash.
fn may_follow_string(text: &str) -> bool {
    let next = text.trim_start();
    let is_new_member = next.starts_with(['"', '\'']) && text.starts_with(['\r', '\n']);
    next.is_empty()
        || is_new_member
        || [",", ":", "}", "]", "//", "/*"]
            .iter()
            .any(|token| next.starts_with(token))
}

/// Whether JSON allows this text after a backslash.
fn is_escape(text: &str) -> bool {
    let digits = text.strip_prefix('u').and_then(|rest| rest.get(..4));
    text.starts_with(['"', '\\', '/', 'b', 'f', 'n', 'r', 't'])
        || digits.is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
