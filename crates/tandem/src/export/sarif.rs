//! SARIF 2.1.0, the OASIS format for the results of static analysis.

use gdd_review_broker::{History, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Item, changed_paths, gaps, results};

const RULE: &str = "review";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// The latest round as a SARIF log. With no verdict, its `executionSuccessful` is false.
pub fn sarif(history: &History) -> Value {
    let review = &history.review;
    let first_path = changed_paths(history).next();
    let results = results(history);
    let results: Vec<Value> = (results.iter().map(|item| result(item, first_path))).collect();
    let gaps: Vec<Value> = (gaps(history).iter().map(|gap| notice(gap, gap.path))).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "gdd",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": [{"id": RULE, "shortDescription": {"text": "A reviewer's finding"}}],
            }},
            "invocations": [{
                "executionSuccessful": review.status.is_decided(),
                "toolExecutionNotifications": gaps,
            }],
            "results": results,
            "properties": {"reviewId": review.id, "round": review.round, "approved": review.approved},
        }],
    })
}

/// GitHub refuses a whole log for one result with no place, so that goes on the first file.
fn result(item: &Item<'_>, first_path: Option<&str>) -> Value {
    let mut result = notice(item, item.path.or(first_path));
    result["ruleId"] = RULE.into();
    let Some(finding) = item.finding else {
        return result;
    };
    result["properties"] = json!({"finding": finding.id, "raisedBy": finding.raised_by});
    if let (Some(text), Some(path), Some((first, last))) =
        (&finding.suggestion, item.path, item.lines)
    {
        // A region of whole lines leaves out the last line end, which a removal must take too.
        let replacement = match text.as_str() {
            "" => json!({"deletedRegion": {
                "startLine": first, "endLine": last.saturating_add(1), "endColumn": 1,
            }}),
            text => json!({
                "deletedRegion": {"startLine": first, "endLine": last},
                "insertedContent": {"text": text.strip_suffix('\n').unwrap_or(text)},
            }),
        };
        let change = json!({"artifactLocation": file(path), "replacements": [replacement]});
        result["fixes"] = json!([{"artifactChanges": [change]}]);
    }
    result
}

/// What a result and a notification have in common.
fn notice(item: &Item<'_>, path: Option<&str>) -> Value {
    let level = match item.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        _ => "note",
    };
    let mut notice = json!({"level": level, "message": {"text": literal(&item.text)}});
    if let Some(path) = path {
        let mut place = json!({"artifactLocation": file(path)});
        if let Some((first, last)) = item.lines {
            place["region"] = json!({"startLine": first, "endLine": last});
        }
        notice["locations"] = json!([{"physicalLocation": place}]);
    }
    notice
}

fn file(path: &str) -> Value {
    let uri = utf8_percent_encode(path, ESCAPED_IN_PATHS).to_string();
    json!({"uri": uri, "uriBaseId": "%SRCROOT%"})
}

/// SARIF reads `{0}` in a message as a placeholder, and `[text](target)` as a link.
fn literal(text: &str) -> String {
    (text.replace('{', "{{").replace('}', "}}")).replace("](", "] (")
}
