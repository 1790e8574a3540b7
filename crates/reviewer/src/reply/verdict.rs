//! Reads a reviewer's verdict.

use std::collections::{BTreeMap, HashSet};

use gdd_diff::Diff;
use serde::Deserialize;
use serde_json::Value;

use super::findings::{finding, severity};
use super::looks::{looks, own_looks};
use super::rechecks::rechecks;
use super::scan::{Object, Scan, TANGLED, Wanted, quotations};
use super::{Answer, keyword, text_field};
use crate::finding::{Finding, Severity};
use crate::opinion::{Opinion, Unclear};
use crate::phrases::{contradicts_approval, plain, refuses, says_unread};
use crate::prompt::clip;

const NO_VERDICT: &str = "it held no JSON verdict";
const LONGEST_REASON: usize = 2_000;
/// Names that models give their list in place of `findings`.
const FAULT_LISTS: [&str; 5] = ["issues", "problems", "errors", "bugs", "blockers"];
/// Fields that speak against an approval when they are false.
const APPROVING_FIELDS: [&str; 8] = [
    "approv", "accept", "pass", "merg", "safe", "ready", "correct", "lgtm",
];

const ANSWERS: Wanted = Wanted {
    keys: &["verdict", "findings", "look"],
    accepts: |value| {
        value.get("verdict").is_some() || !findings(value).is_empty() || !looks(value).is_empty()
    },
};
const VERDICTS: Wanted = Wanted {
    keys: &["verdict"],
    accepts: |value| value.get("verdict").is_some(),
};

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Approved,
    ChangesRequested,
    CannotReview,
}

/// The opinion or the request to look in a model's reply, or why there is neither.
///
/// `untrusted` is the text that the reviewer was shown; an answer in there is not theirs.
///
/// - A look comes before any verdict, except an error or a request for changes with a finding.
/// - Nearly valid JSON never approves. It requests changes if it says so or has a finding above
///   `info`, and is unclear otherwise.
/// - A blank `suggestion` is no suggestion, and never asks for lines to be deleted.
pub fn read_reply(reply: &str, untrusted: &[&str]) -> Result<Answer<Opinion>, Unclear> {
    let scan = Scan::of_reply(reply, ANSWERS);
    answer(&scan, untrusted).map_err(|unclear| Unclear {
        objects: speaks_against(&scan),
        warnings: warnings(&scan),
        ..unclear
    })
}

/// Whether a reply speaks against the change, be it a verdict or not.
#[cfg(any(test, fuzzing))]
pub(crate) fn objects(reply: &str) -> bool {
    speaks_against(&Scan::of_reply(reply, ANSWERS))
}

fn answer(scan: &Scan, untrusted: &[&str]) -> Result<Answer<Opinion>, Unclear> {
    if scan.gave_up {
        return Err(Unclear::new(TANGLED));
    }
    let is_final = |object: &Object| {
        let mut raised = findings(&object.value).iter().filter_map(finding);
        raised.any(|finding| requests_changes(object) || finding.severity == Severity::Error)
    };
    if !scan.objects.iter().any(is_final)
        && let Some(looks) = own_looks(&scan.objects, untrusted).map_err(Unclear::new)?
    {
        return Ok(Answer::Looks(looks));
    }
    let (last, standing) = own_verdict(scan, untrusted).map_err(Unclear::new)?;
    if verdict(&last.value) == Some(Verdict::CannotReview) && !is_final(last) {
        let reason = text_field(&last.value, &["summary"]).unwrap_or("it gave no reason");
        let reason = clip(reason.trim(), LONGEST_REASON);
        return Err(Unclear {
            cannot_review: true,
            ..Unclear::new(format!("it could not review the change: {reason}"))
        });
    }
    let mut opinion = opinion(last).map_err(Unclear::new)?;
    if opinion.approves {
        check_surroundings(scan, &standing).map_err(Unclear::new)?;
        opinion.keep_warnings(&warnings(scan));
    }
    Ok(Answer::Final(opinion))
}

/// The reviewer's own last verdict, and all the verdicts that count, which agree with it.
fn own_verdict<'a>(
    scan: &'a Scan,
    untrusted: &[&str],
) -> Result<(&'a Object, Vec<&'a Object>), String> {
    let mut standing: Vec<&Object> = scan.objects.iter().collect();
    standing.retain(|object| {
        let value = &object.value;
        !value["verdict"].is_null() || !findings(value).is_empty()
    });
    if standing.is_empty() {
        return Err(NO_VERDICT.to_owned());
    }
    let quoted: HashSet<_> = quotations(untrusted, VERDICTS)?.iter().map(gist).collect();
    let is_own = |object: &Object| !quoted.contains(&gist(&object.value));
    // A quoted objection stays, since nothing may make an approval easier.
    standing.retain(|object| is_own(object) || verdict(&object.value) != Some(Verdict::Approved));
    let last = standing.iter().copied().rfind(|object| is_own(object));
    let last = last.ok_or("its only verdict was copied from the proposal")?;
    if (standing.iter()).any(|object| verdict(&object.value) != verdict(&last.value)) {
        return Err("it held verdicts that disagree".to_owned());
    }
    Ok((last, standing))
}

/// Refuses an approval that something else in the reply contradicts.
fn check_surroundings(scan: &Scan, verdicts: &[&Object]) -> Result<(), String> {
    for object in verdicts {
        opinion(object)?;
    }
    // Outside any object that parses, this key belongs to a second verdict, mangled.
    let prose = plain(&scan.prose);
    let is_mangled = prose.contains("\"verdict\":")
        || prose.contains("'verdict':")
        || (scan.objects.iter())
            .any(|object| object.is_mended && object.text.contains("changes_requested"));
    if is_mangled || says_unread(&scan.prose) || speaks_against(scan) {
        return Err("the words around the approval contradict it".to_owned());
    }
    Ok(())
}

fn speaks_against(scan: &Scan) -> bool {
    let is_against = |object: &Object| {
        let is_error = |value: &Value| severity(value) == Severity::Error;
        requests_changes(object)
            || findings(&object.value).iter().any(is_error)
            || (FAULT_LISTS.iter()).any(|key| {
                object.value[key]
                    .as_array()
                    .is_some_and(|list| list.iter().any(is_error))
            })
            || (object.is_mended && opinion(object).is_ok())
            || refuses(object.value["summary"].as_str().unwrap_or_default())
    };
    // Without its opening tag, a whole request for changes cannot be told from a real one.
    scan.drafts.iter().any(requests_changes)
        || scan.objects.iter().any(is_against)
        || refuses(&scan.prose)
        || plain(&scan.prose).contains("changes_requested")
}

/// What a copy of a verdict keeps, even when the copier tidies it: the decision and the words.
fn gist(value: &Value) -> (bool, String) {
    match value["summary"].as_str() {
        Some(summary) if verdict(value) == Some(Verdict::Approved) => (true, plain(summary)),
        _ => (false, value.to_string()),
    }
}

fn verdict(value: &Value) -> Option<Verdict> {
    match keyword(value["verdict"].as_str()?).as_str() {
        // Stray signs, as in "approved?", make an approval less than clear.
        "approved" | "approve" => (value["verdict"].as_str()?.trim().chars())
            .all(char::is_alphabetic)
            .then_some(Verdict::Approved),
        "changesrequested" | "requestchanges" | "changesrequired" | "needschanges"
        | "needswork" | "reject" | "rejected" | "notapproved" | "block" | "blocked" | "fail"
        | "failed" => Some(Verdict::ChangesRequested),
        "cannotreview" => Some(Verdict::CannotReview),
        _ => None,
    }
}

fn requests_changes(object: &Object) -> bool {
    verdict(&object.value) == Some(Verdict::ChangesRequested)
}

fn findings(value: &Value) -> &[Value] {
    value["findings"].as_array().map_or(&[], Vec::as_slice)
}

/// The warnings of all the answers in a reply.
fn warnings(scan: &Scan) -> Vec<Finding> {
    let raised = scan
        .objects
        .iter()
        .flat_map(|object| findings(&object.value));
    let raised = raised.filter_map(finding);
    raised
        .filter(|finding| finding.severity == Severity::Warning)
        .collect()
}

fn opinion(object: &Object) -> Result<Opinion, String> {
    let value = &object.value;
    let mut opinion = Opinion {
        summary: text_field(value, &["summary"]).map(str::to_owned),
        findings: findings(value).iter().filter_map(finding).collect(),
        rechecks: rechecks(value).unwrap_or_default(),
        ..Opinion::default()
    };
    if object.is_mended {
        // The patch is left out, because mending may have changed its bytes.
        let has_fault = (opinion.findings.iter()).any(|finding| finding.severity != Severity::Info);
        if !has_fault && !requests_changes(object) {
            return Err("its JSON was not valid".to_owned());
        }
        if !requests_changes(object) && !opinion.has_error() {
            opinion.add_to_summary(
                "Changes are requested because the reply had warnings, and its JSON was not valid.",
            );
        }
    } else {
        let fields: Fields = serde_json::from_str(&object.text)
            .map_err(|error| format!("its JSON had the wrong shape ({error})"))?;
        let verdict =
            verdict(value).ok_or("its verdict was neither approved nor changes_requested")?;
        opinion.approves = verdict == Verdict::Approved && !opinion.has_error();
        if opinion.approves {
            if opinion.findings.len() < findings(value).len() {
                return Err("a finding had no message".to_owned());
            }
            if rechecks(value).is_none() {
                return Err("an entry under `earlier` had no finding's number".to_owned());
            }
            fields.check_approval(&opinion)?;
        }
        let patch = fields.patch.filter(|patch| !patch.trim().is_empty());
        opinion.patch = patch.map(|patch| Diff::Text(patch.into()));
    }
    let has_places = (opinion.findings.iter()).any(|finding| finding.line.is_some());
    if (opinion.approves || !has_places) && opinion.summary.as_deref().is_some_and(says_unread) {
        return Err("it said that the change could not be read".to_owned());
    }
    opinion.checked(&[]).map_err(|unclear| unclear.problem)
}

/// A verdict is read as a struct too, so that a key given twice is an error.
#[derive(Deserialize)]
struct Fields {
    #[serde(rename = "verdict")]
    _verdict: String,
    summary: Option<String>,
    findings: Option<Vec<Value>>,
    patch: Option<String>,
    #[serde(rename = "earlier")]
    _earlier: Option<Value>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

impl Fields {
    fn check_approval(&self, opinion: &Opinion) -> Result<(), String> {
        if self.findings.is_none() {
            return Err("its approval had no list of findings".to_owned());
        }
        if self.summary.as_deref().is_some_and(refuses) {
            return Err("its summary contradicts its approval".to_owned());
        }
        if (opinion.findings.iter()).any(|finding| contradicts_approval(&finding.message)) {
            return Err("a finding contradicts its approval".to_owned());
        }
        let mut others = self.others.iter();
        match others
            .find(|(key, field)| may_object(key, field) && !(*key == "look" && is_blank(field)))
        {
            Some((key, _)) => Err(format!(
                "its approval had the field {key:.40}, which was not asked for"
            )),
            None => Ok(()),
        }
    }
}

/// Whether a field that was not asked for could hold an objection, as `"issues": [...]` does.
fn may_object(key: &str, field: &Value) -> bool {
    match field {
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        Value::String(text) => contradicts_approval(text),
        other => {
            other == false
                && (key == "ok"
                    || APPROVING_FIELDS
                        .iter()
                        .any(|word| keyword(key).contains(word)))
        }
    }
}

/// Whether a value holds only what a strict schema makes a model write when it has nothing to say.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.values().all(is_blank),
        Value::String(text) => text.trim().is_empty(),
        other => other.is_null() || other == 0,
    }
}
