//! The JSON schemas of the answers, for peers that take one.
//!
//! They suit OpenAI's strict mode. Their bounds stop a tiny model from running on for ever, and
//! stay at or under 1,500 because llama.cpp's grammars fail at about 2,000 repetitions.

use serde_json::{Map, Value, json};

const LONGEST_TEXT: u32 = 1_500;
const LONGEST_NAME: u32 = 500;
const MOST_FINDINGS: u32 = 50;
const MOST_LOOK_ITEMS: u32 = 12;

/// The schema of a reviewer's answer. The findings come first, so that the verdict follows from them.
pub fn review_schema(may_look: bool, may_patch: bool, has_open_findings: bool) -> Value {
    let sentences = json!({"type": "string", "minLength": 1, "maxLength": LONGEST_TEXT});
    let finding = json!({
        "path": {"type": ["string", "null"], "maxLength": LONGEST_NAME},
        "line": {"type": ["integer", "null"]},
        "end_line": {"type": ["integer", "null"]},
        "side": {"type": ["string", "null"], "enum": ["new", "old", null]},
        "quote": {"type": ["string", "null"], "maxLength": LONGEST_TEXT},
        "severity": {"type": "string", "enum": ["error", "warning", "info"]},
        "message": sentences,
        "suggestion": {"type": ["string", "null"]},
    });
    let recheck = json!({
        "id": {"type": "integer"},
        "state": {"type": "string", "enum": ["open", "fixed", "withdrawn"]},
    });
    object(json!({
        "earlier": has_open_findings.then(|| list(recheck, 4 * MOST_FINDINGS)),
        "findings": list(finding, MOST_FINDINGS),
        "summary": sentences,
        "patch": may_patch.then(|| json!({"type": ["string", "null"]})),
        "look": may_look.then(look),
        "verdict": {"type": "string", "enum": ["approved", "changes_requested", "cannot_review"]},
    }))
}

/// The schema of a checker's answer. The evidence comes before the result, for the same reason.
pub fn check_schema(may_look: bool) -> Value {
    let check = json!({
        "id": {"type": "integer"},
        "evidence": {"type": "string", "maxLength": LONGEST_TEXT},
        "result": {"type": "string", "enum": ["confirmed", "refuted", "uncertain"]},
        "blocks": {"type": "boolean"},
    });
    object(json!({
        // The warnings of all the parts of a change may be checked at once.
        "checks": list(check, 4 * MOST_FINDINGS),
        "look": may_look.then(look),
    }))
}

/// The schema of a reviewer's answer to a question about its finding.
pub fn answer_schema() -> Value {
    object(json!({"answer": {"type": "string", "minLength": 1, "maxLength": LONGEST_TEXT}}))
}

fn look() -> Value {
    let item = json!({
        "path": {"type": ["string", "null"], "maxLength": LONGEST_NAME},
        "from": {"type": ["integer", "null"]},
        "to": {"type": ["integer", "null"]},
        "search": {"type": ["string", "null"], "maxLength": LONGEST_NAME},
    });
    list(item, MOST_LOOK_ITEMS)
}

fn list(properties: Value, most: u32) -> Value {
    json!({"type": "array", "items": object(properties), "maxItems": most})
}

/// An object that requires these properties and allows no others. A null property is left out.
fn object(properties: Value) -> Value {
    let mut properties: Map<_, _> = properties.as_object().cloned().unwrap_or_default();
    properties.retain(|_, schema| !schema.is_null());
    let required: Vec<_> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_strict(schema: &Value) {
        for bound in ["maxLength", "maxItems"] {
            assert!(schema[bound].as_u64().unwrap_or(0) <= 1_500);
        }
        if let Some(properties) = schema["properties"].as_object() {
            assert_eq!(
                schema["required"],
                json!(properties.keys().collect::<Vec<_>>())
            );
            assert_eq!(schema["additionalProperties"], false);
            properties.values().for_each(assert_strict);
        }
        schema.get("items").into_iter().for_each(assert_strict);
    }

    #[test]
    fn schemas_are_strict_and_put_the_verdict_last() {
        for (schema, keys) in [
            (
                review_schema(true, true, true),
                json!(["earlier", "findings", "summary", "patch", "look", "verdict"]),
            ),
            (
                review_schema(false, false, false),
                json!(["findings", "summary", "verdict"]),
            ),
            (check_schema(true), json!(["checks", "look"])),
            (check_schema(false), json!(["checks"])),
        ] {
            assert_eq!(schema["required"], keys);
            assert_strict(&schema);
        }
    }
}
