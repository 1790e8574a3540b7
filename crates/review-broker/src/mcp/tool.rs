//! One tool: its flat schema, and the way from a call's arguments to its handler.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::ToolAnnotations;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Broker, Error, Role};

pub(super) type Answer = Result<Value, Error>;

/// A call whose arguments have been read.
pub(super) type Call = BoxFuture<'static, Answer>;

/// An MCP tool.
#[derive(Clone)]
pub struct Tool {
    listing: rmcp::model::Tool,
    only_for: Option<Role>,
    /// An argument that names the caller's role, and so must agree with the server's.
    role_argument: Option<&'static str>,
    start: Arc<dyn Fn(Value) -> Result<Call, serde_json::Error> + Send + Sync>,
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Tool").field(&self.name()).finish()
    }
}

impl Tool {
    /// A tool whose schema is that of the struct `A`, and whose answer is a JSON object.
    ///
    /// The schema is published flat, with one plain type on each property, because some clients
    /// drop every tool of a server that has a `$ref` or a boolean schema.
    pub fn new<A, F>(
        name: &str,
        description: &str,
        run: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Tool
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<Value, Error>> + Send + 'static,
    {
        Tool::of(name, description, move |arguments| run(arguments).boxed())
    }

    /// A tool that waits for nothing but the disk.
    pub(super) fn blocking<A: DeserializeOwned + JsonSchema + Send + 'static>(
        broker: &Broker,
        name: &str,
        description: &str,
        run: fn(&Broker, A) -> Answer,
    ) -> Tool {
        let broker = broker.clone();
        Tool::of(name, description, move |arguments| {
            let broker = broker.clone();
            let answer = tokio::task::spawn_blocking(move || run(&broker, arguments));
            async { answer.await.map_err(Error::storage)? }.boxed()
        })
    }

    fn of<A: DeserializeOwned + JsonSchema>(
        name: &str,
        description: &str,
        start: impl Fn(A) -> Call + Send + Sync + 'static,
    ) -> Tool {
        let settings = SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
        let mut schema = Map::new();
        if let Value::Object(root) = settings
            .into_generator()
            .into_root_schema_for::<A>()
            .to_value()
        {
            schema = root;
        }
        schema.shift_remove("description");
        schema
            .entry("properties")
            .or_insert_with(|| Map::new().into());
        flatten(&mut schema);
        Tool {
            listing: rmcp::model::Tool::new(name.to_owned(), description.to_owned(), schema),
            only_for: None,
            role_argument: None,
            start: Arc::new(move |arguments| serde_json::from_value(arguments).map(&start)),
        }
    }

    /// Tells clients that the tool changes nothing, so that they need not ask their user.
    pub fn read_only(mut self) -> Tool {
        self.listing = self
            .listing
            .with_annotations(ToolAnnotations::new().read_only(true));
        self
    }

    /// Leaves the tool out of the other role's share.
    pub fn only_for(self, role: Role) -> Tool {
        Tool {
            only_for: Some(role),
            ..self
        }
    }

    /// Answers a call with `run` in place of the tool's own handler, under the same listing.
    /// The arguments have been checked against the schema.
    pub fn answered_by<F>(self, run: impl Fn(Value) -> F + Send + Sync + 'static) -> Tool
    where
        F: Future<Output = Result<Value, Error>> + Send + 'static,
    {
        let start = Arc::new(move |arguments| Ok(run(arguments).boxed()));
        Tool { start, ..self }
    }

    /// Calls the tool's handler, as a host's tool may to build on its answer.
    pub async fn run(&self, arguments: Value) -> Result<Value, Error> {
        (self.start)(arguments).map_err(Error::invalid)?.await
    }

    pub(super) fn with_role_argument(self, name: &'static str) -> Tool {
        Tool {
            role_argument: Some(name),
            ..self
        }
    }

    /// Accepts a string argument that the Python broker used only to label its log lines.
    pub(super) fn ignoring(mut self, name: &str) -> Tool {
        if let Some(Value::Object(properties)) =
            Arc::make_mut(&mut self.listing.input_schema).get_mut("properties")
        {
            properties.insert(name.to_owned(), serde_json::json!({"type": "string"}));
        }
        self
    }

    pub(super) fn name(&self) -> &str {
        &self.listing.name
    }

    pub(super) fn serves(&self, role: Role) -> bool {
        self.only_for.is_none_or(|only| only == role)
    }

    pub(super) fn listing(&self) -> rmcp::model::Tool {
        self.listing.clone()
    }

    /// Starts a call, or says how the arguments miss the schema.
    pub(super) fn call(
        &self,
        arguments: Map<String, Value>,
        role: Option<Role>,
    ) -> Result<Call, String> {
        let mut arguments = Value::Object(arguments);
        conform(&mut arguments, &self.listing.input_schema, "arguments")?;
        if let (Some(role), Some(name)) = (role, self.role_argument)
            && arguments[name]
                .as_str()
                .is_some_and(|claimed| claimed != role.as_str())
        {
            let refusal = Error::invalid(format!(
                "this server speaks for the {role}, so {name} must be `{role}`"
            ));
            return Ok(std::future::ready(Err(refusal)).boxed());
        }
        (self.start)(arguments).map_err(|error| error.to_string())
    }
}

fn flatten(schema: &mut Map<String, Value>) {
    schema.retain(|key, _| {
        !["$schema", "title", "format", "default", "minimum"].contains(&key.as_str())
    });
    if let Some(Value::Array(types)) = schema.get("type") {
        let plain = types.iter().find(|name| *name != "null").cloned();
        schema.insert("type".to_owned(), plain.unwrap_or_default());
    }
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        flatten(items);
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties
            .values_mut()
            .filter_map(Value::as_object_mut)
            .for_each(flatten);
    }
}

/// Checks a value against its schema, reading it as leniently as the Python broker did: a null is
/// an omission, and `"true"`, `0` and `"1"` pass where a boolean or an integer is due.
/// A list or an object may come as a string of JSON, as some clients send them.
fn conform(value: &mut Value, schema: &Map<String, Value>, name: &str) -> Result<(), String> {
    let inner = |key: &str| schema.get(key).and_then(Value::as_object);
    let wanted = schema
        .get("type")
        .and_then(Value::as_str)
        .unwrap_or_default();
    if let ("array" | "object", Value::String(text)) = (wanted, &*value)
        && let Ok(parsed @ (Value::Array(_) | Value::Object(_))) = serde_json::from_str(text)
    {
        *value = parsed;
    }
    let word = match &*value {
        Value::String(text) if wanted != "string" => text.trim().to_lowercase(),
        Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
        _ => String::new(),
    };
    match (wanted, &mut *value) {
        ("object", Value::Object(members)) => {
            members.retain(|_, member| !member.is_null());
            let Some(properties) = inner("properties") else {
                return Ok(());
            };
            for (key, member) in members {
                let schema = properties.get(key).and_then(Value::as_object);
                conform(
                    member,
                    schema.ok_or_else(|| format!("unknown argument `{key:.80}`"))?,
                    key,
                )?;
            }
        }
        ("array", Value::Array(items)) => {
            let Some(schema) = inner("items") else {
                return Ok(());
            };
            items
                .iter_mut()
                .try_for_each(|item| conform(item, schema, name))?;
        }
        ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("number", Value::Number(_))
        | ("", _) => {}
        ("integer", Value::Number(number)) if number.is_i64() => {}
        ("boolean", _) if ["true", "1", "false", "0"].contains(&word.as_str()) => {
            *value = (word == "true" || word == "1").into();
        }
        ("integer", _) if word.parse::<i64>().is_ok() => *value = word.parse::<i64>().ok().into(),
        _ => return Err(format!("`{name}` must be of type {wanted}")),
    }
    Ok(())
}
