//! Finds the JSON objects that matter in a reply, or in the text that the reply may have copied.

use serde::Deserialize;
use serde_json::Value;

use super::nearly_json::Mended;
use super::reasoning::{self, Reasoning};
use crate::prompt::FORMAT;

pub(super) const TANGLED: &str = "it was too tangled to read";

/// The kind of object to look for.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    /// Every such object has one of these keys.
    pub(super) keys: &'static [&'static str],
    pub(super) accepts: fn(&Value) -> bool,
}

pub(super) struct Object {
    pub(super) value: Value,
    /// The object as it was written.
    pub(super) text: String,
    /// Whether it was only nearly JSON.
    pub(super) is_mended: bool,
}

/// The wanted objects of a text, and what surrounds them.
pub(super) struct Scan {
    pub(super) objects: Vec<Object>,
    /// The objects before a closing reasoning tag that had no opening one.
    pub(super) drafts: Vec<Object>,
    /// The text that is neither a wanted object nor reasoning that led up to one.
    pub(super) prose: String,
    /// Whether the text was too tangled to finish.
    pub(super) gave_up: bool,
    wanted: Wanted,
    /// Untrusted text is read at every brace, so that nothing can hide in a tag or another object.
    is_untrusted: bool,
    has_reasoned: bool,
    /// How many more bytes may be parsed as JSON, and as nearly JSON. These keep the time linear.
    parse_budget: usize,
    mend_budget: usize,
}

/// The wanted objects in the untrusted texts, also inside string literals and comments.
pub(super) fn quotations(untrusted: &[&str], wanted: Wanted) -> Result<Vec<Value>, String> {
    let mut values = Vec::new();
    for text in untrusted {
        // JSON may spell any letter of a key as an escape.
        let mut signs = wanted.keys.iter().chain(&["\\u006", "\\u007"]);
        if !signs.any(|sign| text.contains(sign)) {
            continue;
        }
        let uncommented: String = text
            .lines()
            .map(|line| line.trim_start_matches([' ', '\t', '/', '#', '*', '-', '+', '>']))
            .collect();
        for form in [text, uncommented.replace("\\\"", "\"").as_str()] {
            let scan = Scan::new(form, wanted, true);
            if scan.gave_up {
                return Err("the proposal was too tangled to check it against".to_owned());
            }
            values.extend(scan.objects.into_iter().map(|object| object.value));
        }
    }
    Ok(values)
}

impl Scan {
    pub(super) fn of_reply(reply: &str, wanted: Wanted) -> Scan {
        Scan::new(reply, wanted, false)
    }

    fn new(text: &str, wanted: Wanted, is_untrusted: bool) -> Scan {
        let mut scan = Scan {
            objects: Vec::new(),
            drafts: Vec::new(),
            prose: String::new(),
            gave_up: false,
            wanted,
            is_untrusted,
            has_reasoned: false,
            parse_budget: text.len().saturating_mul(16).saturating_add(1 << 20),
            mend_budget: text.len().saturating_mul(4).saturating_add(1 << 16),
        };
        scan.read(text, 0);
        scan.gave_up = scan.parse_budget == 0;
        scan
    }

    fn read(&mut self, text: &str, depth: usize) {
        let mut rest = text;
        while let Some(at) = rest.find(['{', '<', '[', '◁'])
            && self.parse_budget > 0
        {
            let (before, here) = rest.split_at(at);
            self.prose.push_str(before);
            let taken = if self.is_untrusted {
                self.take_object(here, depth);
                None
            } else if here.starts_with(FORMAT) {
                Some(FORMAT.len())
            } else {
                (self.take_reasoning(before, here)).or_else(|| self.take_object(here, depth))
            };
            let length = taken.unwrap_or_else(|| {
                let letter = here.chars().next();
                self.prose.extend(letter);
                letter.map_or(1, char::len_utf8)
            });
            rest = here.get(length..).unwrap_or_default();
        }
        self.prose.push_str(rest);
    }

    /// Passes over the reasoning with which `text` starts, and returns its length.
    fn take_reasoning(&mut self, before: &str, text: &str) -> Option<usize> {
        // Reasoning that follows an answer may take it back, so it counts as prose.
        let follows_answer = !self.objects.is_empty();
        let (length, is_prose) = match reasoning::at_start(before, text)? {
            Reasoning::Closed(length) => (length, follows_answer),
            Reasoning::Unclosed(length) => {
                let follows_words = self.prose.contains(char::is_alphanumeric);
                (length, follows_answer || follows_words)
            }
            Reasoning::End(length) => {
                self.drafts.append(&mut self.objects);
                if !self.has_reasoned {
                    self.prose.clear();
                }
                (length, false)
            }
        };
        self.has_reasoned = true;
        if is_prose {
            self.prose.push_str(text.get(..length)?);
        }
        Some(length)
    }

    /// Keeps the wanted object with which `text` starts, and returns its length.
    fn take_object(&mut self, text: &str, depth: usize) -> Option<usize> {
        let inside = text.strip_prefix('{')?.trim_start();
        let valid = inside.starts_with('"').then(|| self.parse(text)).flatten();
        let is_mended = valid.is_none();
        let (value, length) = valid.or_else(|| self.mend(text))?;
        if (self.wanted.accepts)(&value) {
            self.objects.push(Object {
                value,
                text: text.get(..length)?.to_owned(),
                is_mended,
            });
            self.prose.push_str("\n\n");
            return Some(length);
        }
        // A wrapper may hold the answer as a string. One that holds an object is scanned into.
        let fields = value.as_object()?;
        let keys = self.wanted.keys;
        let holds_answer =
            |inner: &str| keys.iter().any(|key| inner.contains(&format!("\"{key}\"")));
        if is_mended || depth > 1 || !fields.values().filter_map(Value::as_str).any(holds_answer) {
            return None;
        }
        for field in fields.values() {
            match field.as_str() {
                Some(inner) => self.read(inner, depth + 1),
                None => self.read(&field.to_string(), depth + 1),
            }
            self.prose.push('\n');
        }
        Some(length)
    }

    fn parse(&mut self, text: &str) -> Option<(Value, usize)> {
        // A reader shows how far the parser went, also when it fails.
        let mut unread = text.as_bytes();
        let parsed = Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut unread));
        let length = text.len() - unread.len();
        self.parse_budget = self.parse_budget.saturating_sub(length);
        Some((parsed.ok()?, length))
    }

    fn mend(&mut self, text: &str) -> Option<(Value, usize)> {
        if self.mend_budget == 0 {
            return None;
        }
        let mended = Mended::new(text);
        self.mend_budget = self.mend_budget.saturating_sub(mended.length);
        let source = text.get(..mended.length)?;
        // An unfinished draft must not swallow the end of the reasoning that it stands in.
        if !self.wanted.keys.iter().any(|key| source.contains(key))
            || (mended.is_cut_off() && reasoning::ends_in(source))
        {
            return None;
        }
        Some((mended.parse()?, mended.length))
    }
}
