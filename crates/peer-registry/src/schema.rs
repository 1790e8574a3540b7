//! A JSON Schema for the answer: the form that each peer takes, and what a refusal looks like.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Error, ErrorClass, Peer};

/// Anthropic refuses these keywords, and Google refuses or ignores them.
const BOUNDS: [&str; 6] = [
    "maxItems",
    "minItems",
    "maxLength",
    "minLength",
    "maximum",
    "minimum",
];

/// How much of a schema a peer takes.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Support {
    #[default]
    None,
    /// It takes the shape but no bounds, and a nullable enum only as `anyOf`.
    Shape,
    Whole,
}

impl Support {
    /// The schema as such a peer is sent it.
    pub(crate) fn adapt(self, schema: &Value) -> Option<Value> {
        let mut schema = (self != Support::None).then(|| schema.clone())?;
        if self == Support::Shape {
            reduce_to_shape(&mut schema);
        }
        Some(schema)
    }
}

/// Only the places that hold schemas are visited, because a property may be named like a keyword.
fn reduce_to_shape(schema: &mut Value) {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(schemas) => return schemas.iter_mut().for_each(reduce_to_shape),
        _ => return,
    };
    keywords.retain(|keyword, _| !BOUNDS.contains(&keyword.as_str()));
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => {
                named.values_mut().for_each(reduce_to_shape);
            }
            ("items" | "anyOf", inner) => reduce_to_shape(inner),
            _ => {}
        }
    }
    if let Some(choices) = nullable_enum_choices(keywords) {
        keywords.retain(|keyword, _| keyword != "type" && keyword != "enum");
        keywords.insert("anyOf".to_owned(), choices);
    }
}

fn nullable_enum_choices(keywords: &Map<String, Value>) -> Option<Value> {
    let values = keywords.get("enum")?.as_array()?;
    let kind = match keywords.get("type")?.as_array()?.as_slice() {
        [kind, null] | [null, kind] if null == "null" => kind,
        _ => return None,
    };
    let present: Vec<&Value> = values.iter().filter(|value| !value.is_null()).collect();
    Some(json!([{"type": kind, "enum": present}, {"type": "null"}]))
}

/// Whether the error is about the schema. Local servers report one that they cannot compile as a
/// fault of their own, and a program just exits.
pub(crate) fn is_blamed(error: &Error) -> bool {
    const WORDS: [&str; 7] = [
        "schema",
        "grammar",
        "responseformat",
        "outputconfigformat",
        "structuredoutputretries",
        "jsonmode",
        "requiredforformat",
    ];
    let may_be = matches!(
        error.class,
        ErrorClass::BadRequest | ErrorClass::Transient | ErrorClass::ProtocolError
    );
    let said = error.message.to_lowercase();
    let said = said.replace(['_', ' ', '.', '-'], "");
    may_be && WORDS.iter().any(|word| said.contains(word))
}

/// The peers that have refused a schema, each with the model that was asked for.
#[derive(Default)]
pub(crate) struct Refusals(Mutex<BTreeSet<String>>);

impl Refusals {
    pub(crate) fn record(&self, peer: &Peer) {
        self.peers().insert(with_model(peer));
    }

    pub(crate) fn contains(&self, peer: &Peer) -> bool {
        self.peers().contains(&with_model(peer))
    }

    fn peers(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn with_model(peer: &Peer) -> String {
    format!("{}:{}", peer.name(), peer.model().unwrap_or_default())
}
