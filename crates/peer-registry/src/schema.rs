//! A JSON Schema for the answer: the form that each peer takes, and what a refusal looks like.
//!
//! Bounds on lengths and counts are left out for peers that do not take them. An enum that may be
//! null is then sent as a choice of two schemas, the only form that Anthropic takes. For
//! llama.cpp and Ollama a length is at most 1,999, as llama.cpp cannot compile more.
//!
//! A refusal is an error that names the schema, or a bad request that goes away without it. The
//! call is repeated at once, which is not one of its tries, and that model is sent no more
//! schemas by this process. On Windows, a schema of over 7,000 characters does not fit Claude
//! Code's command line, and counts as refused.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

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
/// llama.cpp cannot compile a longer bound, and may then answer with no grammar at all.
const LONGEST_GRAMMAR_STRING: u64 = 1999;

/// The peers that have refused a schema. A host may build a registry for each job, so they are
/// kept for the life of the process.
static REFUSALS: Mutex<BTreeSet<Identity>> = Mutex::new(BTreeSet::new());

/// How much of a schema a peer takes.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Support {
    #[default]
    None,
    /// It takes the shape but no bounds, and a nullable enum only as `anyOf`.
    Shape,
    /// It compiles the schema into a grammar, in which a bound must be small.
    Grammar,
    Whole,
}

impl Support {
    /// The schema as such a peer is sent it.
    pub(crate) fn adapt(self, schema: &Value) -> Option<Value> {
        let rewrite = match self {
            Support::None => return None,
            Support::Whole => return Some(schema.clone()),
            Support::Shape => reduce_to_shape,
            Support::Grammar => shorten_bound,
        };
        let mut schema = schema.clone();
        rewrite_all(&mut schema, rewrite);
        Some(schema)
    }
}

/// Only the places that hold schemas are visited, because a property may be named like a keyword.
fn rewrite_all(schema: &mut Value, rewrite: fn(&mut Map<String, Value>)) {
    let Value::Object(keywords) = schema else {
        return;
    };
    for (keyword, value) in keywords.iter_mut() {
        let inner_schemas = match (keyword.as_str(), value) {
            ("properties" | "$defs", Value::Object(named)) => named.values_mut().collect(),
            ("anyOf", Value::Array(choices)) => choices.iter_mut().collect(),
            ("items", item) => vec![item],
            _ => Vec::new(),
        };
        for inner in inner_schemas {
            rewrite_all(inner, rewrite);
        }
    }
    rewrite(keywords);
}

fn shorten_bound(keywords: &mut Map<String, Value>) {
    if let Some(bound) = keywords.get_mut("maxLength")
        && bound.as_u64() > Some(LONGEST_GRAMMAR_STRING)
    {
        *bound = json!(LONGEST_GRAMMAR_STRING);
    }
}

fn reduce_to_shape(keywords: &mut Map<String, Value>) {
    keywords.retain(|keyword, _| !BOUNDS.contains(&keyword.as_str()));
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

pub(crate) fn record_refusal(peer: &Peer) {
    let identity = Identity::of(peer);
    let mut refusals = REFUSALS.lock().unwrap_or_else(PoisonError::into_inner);
    refusals.insert(identity);
}

pub(crate) fn has_refused(peer: &Peer) -> bool {
    let identity = Identity::of(peer);
    let refusals = REFUSALS.lock().unwrap_or_else(PoisonError::into_inner);
    refusals.contains(&identity)
}

/// Two registries may give one name to different peers, and a vendor's models differ too.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    name: String,
    model: Option<String>,
    address: String,
    program: Option<PathBuf>,
}

impl Identity {
    fn of(peer: &Peer) -> Identity {
        Identity {
            name: peer.name().to_owned(),
            model: peer.model().map(str::to_owned),
            address: peer.full_base_url().to_owned(),
            program: peer.program_path(),
        }
    }
}
