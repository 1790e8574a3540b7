//! Finds the verdict in a model's reply.
//!
//! It is lenient about wrapping and strict about approval: an approval must be complete, be the
//! reviewer's own rather than a quotation, and be contradicted by nothing else in the reply.

use serde::Deserialize;
use serde_json::Value;

use super::brief::FORMAT;
use crate::{Decision, Diff, Judgement, Remark, Severity};

/// Words with which a reviewer says that it has not read the change.
const UNABLE: [&str; 8] = [
    "cannot",
    "can't",
    "can not",
    "could not",
    "couldn't",
    "unable to",
    "not able to",
    "did not",
];
const READING: [&str; 8] = [
    "read", "see", "access", "review", "view", "open", "find", "receive",
];
const THE_CHANGE: [&str; 7] = [
    "diff", "patch", "change", "changes", "proposal", "code", "files",
];
const ABSENT: [&str; 8] = [
    "no diff was",
    "no diff provided",
    "diff is empty",
    "diff was empty",
    "diff is missing",
    "diff was truncated",
    "diff is truncated",
    "diff could not be",
];

/// Words that take an approval back.
const REFUSING: [&str; 14] = [
    "changes_requested",
    "verdict: changes",
    "i request changes",
    "requesting changes",
    "not approve",
    "cannot approve",
    "can't approve",
    "don't approve",
    "won't approve",
    "do not merge",
    "don't merge",
    "not be merged",
    "not ready to merge",
    "i reject",
];

/// The verdict, or what is wrong with the reply, worded to follow "because".
///
/// `untrusted` is the text that the reviewer was shown; a verdict in there is not theirs.
pub(super) fn parse(reply: &str, untrusted: &[&str]) -> Result<Judgement, String> {
    let mut found = Found::default();
    found.scan(reply, 0);
    if found.gave_up {
        return Err("it was too tangled to read".to_owned());
    }
    let mut objects = found.objects;
    let total = objects.len();
    let quoted = quotations(untrusted);
    objects.retain(|(value, _)| {
        !(is_approving(value) && quoted.as_ref().is_none_or(|all| all.contains(value)))
    });

    let Some((last, text)) = objects.last() else {
        let problem = if total > 0 {
            "its only verdict was copied from the proposal"
        } else {
            "it held no JSON verdict"
        };
        return Err(problem.to_owned());
    };
    let word = |value: &Value| value["verdict"].as_str().and_then(decision);
    if objects.iter().any(|(value, _)| word(value) != word(last)) {
        return Err("it held verdicts that disagree".to_owned());
    }
    let judgement = read(text)?;
    if judgement.decision == Decision::Approved {
        objects
            .iter()
            .try_for_each(|(_, text)| read(text).map(drop))?;
        let around = found.prose.replace(FORMAT, "");
        if says_unread(&around) || says_any(&around, &REFUSING) {
            return Err("the words around the approval contradict it".to_owned());
        }
    }
    Ok(judgement)
}

/// The JSON objects with a `verdict`, and the text around them.
#[derive(Default)]
struct Found {
    objects: Vec<(Value, String)>,
    prose: String,
    /// Bytes that failed parses have read. Too many, and the text is not worth the time.
    spent: usize,
    gave_up: bool,
}

impl Found {
    fn scan(&mut self, text: &str, depth: usize) {
        let budget = (1 << 20) + text.len() * 16 + self.spent;
        let mut rest = text;
        while let Some(at) = rest.find(['{', '<']) {
            let (before, here) = rest.split_at(at);
            self.prose.push_str(before);
            let length = self
                .skip_thought(here)
                .or_else(|| self.object(here, depth))
                .unwrap_or_else(|| {
                    self.prose.extend(here.chars().next());
                    1
                });
            rest = here.get(length..).unwrap_or_default();
            if self.spent > budget {
                self.gave_up = true;
                return;
            }
        }
        self.prose.push_str(rest);
    }

    /// The length of a reasoning block, in which drafts do not count.
    fn skip_thought(&self, text: &str) -> Option<usize> {
        let tag = ["think", "thinking", "reasoning"].into_iter().find(|tag| {
            text.strip_prefix('<')
                .and_then(|rest| rest.strip_prefix(tag))
                .is_some_and(|rest| rest.starts_with('>'))
        })?;
        Some(text.find(&format!("</{tag}>")).unwrap_or(text.len()))
    }

    /// The length of a JSON object that has been dealt with.
    fn object(&mut self, text: &str, depth: usize) -> Option<usize> {
        if !text.strip_prefix('{')?.trim_start().starts_with('"') {
            return None;
        }
        let mut source = Counted {
            bytes: text.as_bytes(),
            read: 0,
        };
        let parsed = Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut source));
        self.spent += source.read;
        let (value, text) = (parsed.ok()?, text.get(..source.read)?);
        if value.get("verdict").is_some() {
            self.objects.push((value, text.to_owned()));
            return Some(text.len());
        }
        // A wrapper may hold the verdict as a string. One that holds an object is scanned into.
        let strings = value.as_object()?.values().filter_map(Value::as_str);
        let inner: Vec<&str> = strings.filter(|it| it.contains("\"verdict\"")).collect();
        if inner.is_empty() || depth > 1 {
            return None;
        }
        inner.iter().for_each(|it| self.scan(it, depth + 1));
        Some(text.len())
    }
}

/// Says how far the parser has read, also when it fails.
struct Counted<'a> {
    bytes: &'a [u8],
    read: usize,
}

impl std::io::Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.read += count;
        Ok(count)
    }
}

/// Every verdict object in the untrusted text, also inside string literals and comments. `None`
/// if the text was too tangled to be sure.
fn quotations(untrusted: &[&str]) -> Option<Vec<Value>> {
    let mut found = Found::default();
    for text in untrusted.iter().filter(|text| text.contains("verdict")) {
        let bare: String = text
            .lines()
            .map(|line| line.trim_start_matches([' ', '\t', '/', '#', '*', '-', '+', '>']))
            .collect();
        // Without `<`, no text can hide in what looks like a reasoning block.
        for form in [
            text.replace('<', "\\u003c"),
            bare.replace("\\\"", "\"").replace('<', "\\u003c"),
        ] {
            found.scan(&form, 0);
        }
    }
    (!found.gave_up).then(|| found.objects.into_iter().map(|(value, _)| value).collect())
}

fn is_approving(value: &Value) -> bool {
    value["verdict"].as_str().and_then(decision) == Some(Decision::Approved)
}

fn decision(word: &str) -> Option<Decision> {
    match word.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
        "approved" | "approve" => Some(Decision::Approved),
        "changes_requested" | "request_changes" => Some(Decision::ChangesRequested),
        _ => None,
    }
}

/// Read as a struct, so that a key given twice is an error rather than a second chance.
#[derive(Deserialize)]
struct Answer {
    verdict: String,
    summary: Option<String>,
    findings: Option<Vec<Value>>,
    patch: Option<String>,
}

fn read(object: &str) -> Result<Judgement, String> {
    let answer: Answer = serde_json::from_str(object)
        .map_err(|error| format!("its JSON had the wrong shape ({error})"))?;
    let decision = decision(&answer.verdict)
        .ok_or("its verdict was neither approved nor changes_requested")?;
    let findings: Option<Vec<Remark>> = answer.findings.iter().flatten().map(remark).collect();
    let judgement = Judgement {
        reason: answer.summary.filter(|summary| !summary.trim().is_empty()),
        findings: findings.ok_or("a finding had no message")?,
        counter_patch: answer
            .patch
            .filter(|patch| !patch.trim().is_empty())
            .map(|patch| Diff::Text(patch.into())),
        ..Judgement::new(decision)
    };
    let summary = judgement.reason.as_deref().unwrap_or_default();
    let has_places = judgement
        .findings
        .iter()
        .any(|finding| finding.line.is_some());
    if says_unread(summary) && (decision == Decision::Approved || !has_places) {
        return Err("it said that the change could not be read".to_owned());
    }
    if decision == Decision::Approved && says_any(summary, &REFUSING[1..]) {
        return Err("its summary contradicts its approval".to_owned());
    }
    consistent(judgement)
}

/// The judgement, if it is a whole verdict that agrees with itself.
pub(super) fn consistent(judgement: Judgement) -> Result<Judgement, String> {
    let has_error = judgement
        .findings
        .iter()
        .any(|finding| finding.severity == Severity::Error);
    let problem = match judgement.decision {
        Decision::Approved if judgement.reason.is_none() => "its approval had no summary",
        Decision::Approved if has_error => "it approved a change in which it found an error",
        Decision::Approved if judgement.counter_patch.is_some() => {
            "it approved a change and also patched it"
        }
        Decision::Comment => "it only commented",
        _ => {
            return judgement
                .check()
                .map(|()| judgement)
                .map_err(|error| error.to_string());
        }
    };
    Err(problem.to_owned())
}

fn remark(value: &Value) -> Option<Remark> {
    let text = |keys: &[&str]| keys.iter().find_map(|key| value.get(key)?.as_str());
    let message = value
        .as_str()
        .or_else(|| text(&["message", "description", "issue", "comment"]))?;
    let severity = match text(&["severity"])
        .unwrap_or_default()
        .trim()
        .to_lowercase()
        .as_str()
    {
        "info" | "note" | "nit" | "suggestion" | "low" => Severity::Info,
        "warning" | "warn" | "minor" | "medium" => Severity::Warning,
        // What the reviewer did not call harmless is not taken to be.
        _ => Severity::Error,
    };
    let line = match &value["line"] {
        Value::String(text) => text
            .trim()
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .and_then(|it| it.parse().ok()),
        other => other.as_u64().and_then(|line| u32::try_from(line).ok()),
    };
    let path = text(&["path", "file"]).map(str::to_owned);
    (!message.trim().is_empty()).then(|| Remark {
        path,
        line,
        ..Remark::new(severity, message)
    })
}

fn plain(text: &str) -> String {
    text.to_lowercase()
        .replace('’', "'")
        .replace(['*', '`'], "")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn says_any(text: &str, phrases: &[&str]) -> bool {
    let text = plain(text);
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// Looks for the likes of "I could not read the diff".
fn says_unread(text: &str) -> bool {
    let text = plain(text);
    let names_the_change = |after: &str| {
        let mut words = after
            .split(' ')
            .map(|word| word.trim_matches(|c: char| !c.is_alphabetic()))
            .skip(1);
        let reads = words.next().is_some_and(|verb| READING.contains(&verb));
        let object = words.take(3).find(|word| {
            ![
                "the", "this", "your", "a", "any", "full", "whole", "actual", "proposed",
            ]
            .contains(word)
        });
        reads && object.is_some_and(|word| THE_CHANGE.contains(&word))
    };
    let is_unable = |phrase: &&str| text.split(*phrase).skip(1).any(names_the_change);
    UNABLE.iter().any(is_unable) || ABSENT.iter().any(|phrase| text.contains(phrase))
}

#[cfg(test)]
mod tests;
