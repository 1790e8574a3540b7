//! Finds the verdict in a model's reply.
//!
//! It is lenient about wrapping and strict about approval: an approval must be complete, be the
//! reviewer's own rather than a quotation, and be contradicted by nothing else in the reply.

use std::collections::{BTreeMap, HashSet};

use gdd_diff::Diff;
use serde::Deserialize;
use serde_json::Value;

use crate::finding::{Finding, Severity};
use crate::opinion::{Opinion, Unclear};
use crate::phrases::{plain, refuses, says_any, says_unread};
use crate::prompt::FORMAT;

const AGAINST: &str = "changes_requested";
const THOUGHTS: [&str; 3] = ["think", "thinking", "reasoning"];

/// The opinion in a model's reply, or why there is none.
///
/// `untrusted` is the text that the reviewer was shown; a verdict in there is not theirs.
pub fn read_reply(reply: &str, untrusted: &[&str]) -> Result<Opinion, Unclear> {
    parse(reply, untrusted).map_err(|problem| Unclear {
        problem,
        objects: objects(reply),
    })
}

/// The error is worded to follow "because".
fn parse(reply: &str, untrusted: &[&str]) -> Result<Opinion, String> {
    let mut found = Found::default();
    found.scan(reply, 0);
    if found.gave_up {
        return Err("it was too tangled to read".to_owned());
    }
    let mut objects = found.objects;
    if objects.is_empty() {
        return Err("it held no JSON verdict".to_owned());
    }
    let quoted = quotations(untrusted).ok_or("the proposal was too tangled to check it against")?;
    let is_quoted = |value: &Value| quoted.contains(&gist(value));
    if objects.iter().all(|(value, _)| is_quoted(value)) {
        return Err("its only verdict was copied from the proposal".to_owned());
    }
    // A quoted objection stays, since nothing may make an approval easier.
    objects.retain(|(value, _)| !(is_approving(value) && is_quoted(value)));
    let own = objects.iter().rfind(|(value, _)| !is_quoted(value));
    let (last, text) = own.ok_or("it held no JSON verdict")?;
    let word = |value: &Value| value["verdict"].as_str().and_then(approves);
    if objects.iter().any(|(value, _)| word(value) != word(last)) {
        return Err("it held verdicts that disagree".to_owned());
    }
    let opinion = read(text)?;
    if opinion.approves {
        objects
            .iter()
            .try_for_each(|(_, text)| read(text).map(drop))?;
        let around = found.prose.replace(FORMAT, "");
        // Outside any object that parses, these are a second verdict, mangled.
        let is_mangled = says_any(&around, &["\"verdict\":", "'verdict':", AGAINST]);
        if is_mangled || says_unread(&around) || refuses(&around) {
            return Err("the words around the approval contradict it".to_owned());
        }
    }
    Ok(opinion)
}

/// Whether a reply that is no verdict still speaks against the change.
pub(crate) fn objects(reply: &str) -> bool {
    let mut found = Found::default();
    found.scan(reply, 0);
    let is_against = |value: &Value| {
        let findings = value["findings"].as_array().into_iter().flatten();
        let mut severities = findings.map(|it| severity(it["severity"].as_str()));
        value["verdict"].as_str().and_then(approves) == Some(false)
            || severities.any(|it| it == Severity::Error)
            || refuses(value["summary"].as_str().unwrap_or_default())
    };
    let around = found.prose.replace(FORMAT, "");
    refuses(&around)
        || says_any(&around, &[AGAINST])
        || found.objects.iter().any(|it| is_against(&it.0))
}

/// The JSON objects with a `verdict`, and the text around them.
#[derive(Default)]
struct Found {
    objects: Vec<(Value, String)>,
    prose: String,
    /// Whether anything but reasoning has been read.
    has_begun: bool,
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
            self.has_begun |= before.contains(char::is_alphanumeric);
            let length = self.skip_thought(here).unwrap_or_else(|| {
                self.has_begun = true;
                self.object(here, depth).unwrap_or_else(|| {
                    self.prose.extend(here.chars().next());
                    1
                })
            });
            rest = here.get(length..).unwrap_or_default();
            if self.spent > budget {
                self.gave_up = true;
                return;
            }
        }
        self.prose.push_str(rest);
    }

    /// The length of a reasoning block, in which drafts do not count. Only one that opens the
    /// reply is passed over unread: a later one may take back what came before it.
    fn skip_thought(&mut self, text: &str) -> Option<usize> {
        let tagged = |start: &str| {
            let rest = text.strip_prefix(start)?;
            let is_named =
                |tag: &&str| rest.strip_prefix(tag).is_some_and(|it| it.starts_with('>'));
            THOUGHTS.into_iter().find(is_named)
        };
        if let Some(tag) = tagged("</") {
            // Some servers put the opening tag in the prompt, so all before this was thought.
            let drafts = self.objects.drain(..).filter(|it| !is_approving(&it.0));
            self.prose.extend(drafts.map(|(_, draft)| draft));
            return Some(tag.len() + 3);
        }
        let end = format!("</{}>", tagged("<")?);
        let length = text.find(&end).map_or(text.len(), |at| at + end.len());
        if self.has_begun {
            self.prose.push_str(text.get(..length)?);
        }
        Some(length)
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
        let holds_verdict = |it: &Value| it.as_str().is_some_and(|it| it.contains("\"verdict\""));
        let fields = value.as_object()?;
        if !fields.values().any(holds_verdict) || depth > 1 {
            return None;
        }
        for field in fields.values() {
            match field.as_str() {
                Some(inner) => self.scan(inner, depth + 1),
                None => self.scan(&field.to_string(), depth + 1),
            }
            self.prose.push('\n');
        }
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
fn quotations(untrusted: &[&str]) -> Option<HashSet<Gist>> {
    let mut found = Found::default();
    // JSON may spell any letter of the key as an escape.
    let may_hold_one = |text: &str| {
        ["verdict", "\\u006", "\\u007"]
            .iter()
            .any(|it| text.contains(it))
    };
    for text in untrusted.iter().filter(|text| may_hold_one(text)) {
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
    (!found.gave_up).then(|| found.objects.iter().map(|(value, _)| gist(value)).collect())
}

/// What a copy of a verdict keeps, even when the copier tidies it: the decision and the words.
type Gist = (bool, String);

fn gist(value: &Value) -> Gist {
    let words = match value["summary"].as_str() {
        Some(summary) if is_approving(value) => plain(summary),
        _ => value.to_string(),
    };
    (is_approving(value), words)
}

fn is_approving(value: &Value) -> bool {
    value["verdict"].as_str().and_then(approves) == Some(true)
}

/// Whether the word approves, if it is a verdict at all.
fn approves(word: &str) -> Option<bool> {
    match word.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
        "approved" | "approve" => Some(true),
        "changes_requested" | "request_changes" => Some(false),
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
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

/// Whether a field that was not asked for could hold an objection, as `"issues": [...]` does.
fn may_object(field: &Value) -> bool {
    match field {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::String(text) => refuses(text) || says_unread(text),
        other => other == false,
    }
}

fn read(object: &str) -> Result<Opinion, String> {
    let answer: Answer = serde_json::from_str(object)
        .map_err(|error| format!("its JSON had the wrong shape ({error})"))?;
    let approves = approves(&answer.verdict)
        .ok_or("its verdict was neither approved nor changes_requested")?;
    let findings: Option<Vec<Finding>> = answer.findings.iter().flatten().map(finding).collect();
    let opinion = Opinion {
        approves,
        summary: answer.summary.filter(|summary| !summary.trim().is_empty()),
        findings: findings.ok_or("a finding had no message")?,
        patch: answer
            .patch
            .filter(|patch| !patch.trim().is_empty())
            .map(|patch| Diff::Text(patch.into())),
        skipped: Vec::new(),
    };
    let summary = opinion.summary.as_deref().unwrap_or_default();
    let has_places = opinion
        .findings
        .iter()
        .any(|finding| finding.line.is_some());
    if says_unread(summary) && (approves || !has_places) {
        return Err("it said that the change could not be read".to_owned());
    }
    if approves {
        let mut messages = opinion.findings.iter().map(|it| it.message.as_str());
        if answer.findings.is_none() {
            return Err("its approval had no list of findings".to_owned());
        }
        if refuses(summary) {
            return Err("its summary contradicts its approval".to_owned());
        }
        if messages.any(|message| refuses(message) || says_unread(message)) {
            return Err("a finding contradicts its approval".to_owned());
        }
        if let Some((key, _)) = answer.others.iter().find(|(_, field)| may_object(field)) {
            return Err(format!(
                "its approval had the field {key:.40}, which was not asked for"
            ));
        }
    }
    opinion.checked(&[]).map_err(|unclear| unclear.problem)
}

fn finding(value: &Value) -> Option<Finding> {
    let text = |keys: &[&str]| keys.iter().find_map(|key| value.get(key)?.as_str());
    let message = value
        .as_str()
        .or_else(|| text(&["message", "description", "issue", "comment"]))?;
    let line = match &value["line"] {
        Value::String(text) => text
            .trim()
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .and_then(|it| it.parse().ok()),
        other => other.as_u64().and_then(|line| u32::try_from(line).ok()),
    };
    let path = text(&["path", "file"]).map(str::to_owned);
    (!message.trim().is_empty()).then(|| Finding {
        path,
        line,
        ..Finding::new(severity(text(&["severity"])), message)
    })
}

fn severity(word: Option<&str>) -> Severity {
    match word.unwrap_or_default().trim().to_lowercase().as_str() {
        "info" | "note" | "nit" | "suggestion" | "low" => Severity::Info,
        "warning" | "warn" | "minor" | "medium" => Severity::Warning,
        // What the reviewer did not call harmless is not taken to be.
        _ => Severity::Error,
    }
}

#[cfg(test)]
mod tests;
