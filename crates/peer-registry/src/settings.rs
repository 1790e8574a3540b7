//! The user's own peers, prices and aliases.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::catalog::{Alias, Api, Definition, Program};
use crate::headers::KEY_SLOT;
use crate::schema::Support;
use crate::{Kind, Price, SetupError, template};

/// Words that commands take in place of a peer.
const RESERVED: [&str; 4] = ["auto", "council", "human", "none"];

/// The user's settings, read from JSON. Other top-level keys are ignored.
///
/// They can name commands and addresses, so never take them from a repository.
///
/// ```json
/// {"peers": {"local": {"kind": "openai", "base_url": "http://127.0.0.1:8080/v1", "model": "qwen3"},
///            "ollama": {"model": "qwen3:8b", "context_tokens": 32768}},
///  "prices": {"gpt-5.4-mini": {"input": 0.5, "output": 2}},
///  "aliases": {"google": {"flash": "gemini-3-flash-preview"}}}
/// ```
///
/// An entry with a `kind` defines a peer; one without adjusts a built-in peer.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    peers: serde_json::Map<String, Value>,
    prices: serde_json::Map<String, Value>,
    aliases: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    kind: Option<Kind>,
    command: Option<Vec<String>>,
    base_url: Option<String>,
    api_key_env: Option<String>,
    // These three may hold keys, which serde would repeat in its message about a wrong type.
    api_key_command: Option<Value>,
    headers: Option<Value>,
    variables: Option<Value>,
    api_version: Option<String>,
    model: Option<String>,
    roles: Option<Vec<String>>,
    context_tokens: Option<u64>,
    max_output_tokens: Option<u64>,
    temperature: Option<f64>,
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let peers: Vec<_> = self.peers.keys().collect();
        f.debug_struct("Settings")
            .field("peers", &peers)
            .finish_non_exhaustive()
    }
}

impl Settings {
    /// The built-in peers as the user has adjusted them, then the user's own.
    pub(crate) fn apply(&self, built_in: &[Definition]) -> Result<Vec<Definition>, SetupError> {
        let mut peers = built_in.to_vec();
        for (name, entry) in &self.peers {
            let place = position(&peers, name);
            let known = place.map(|n| &peers[n]);
            let peer = Entry::deserialize(entry)
                .map_err(|error| error.to_string())
                .and_then(|entry| entry.define(name, known, built_in))
                .map_err(|problem| fault("peers", name, problem))?;
            match place {
                Some(n) => peers[n] = peer,
                None => peers.push(peer),
            }
        }
        for (name, aliases) in &self.aliases {
            let n = position(&peers, name)
                .ok_or_else(|| fault("aliases", name, "there is no such peer".to_owned()))?;
            for (alias, id) in aliases {
                let known: &mut Alias = peers[n].aliases.entry(alias.clone()).or_default();
                (known.id, known.was) = (id.clone(), None);
            }
        }
        Ok(peers)
    }

    pub(crate) fn prices(&self) -> Result<BTreeMap<String, Price>, SetupError> {
        let read = |(name, price): (&String, &Value)| match Price::deserialize(price) {
            Ok(price)
                if price
                    .input
                    .min(price.output)
                    .min(price.cached.unwrap_or(0.0))
                    >= 0.0 =>
            {
                Ok((name.clone(), price))
            }
            Ok(_) => Err(fault(
                "prices",
                name,
                "a price cannot be negative".to_owned(),
            )),
            Err(error) => Err(fault("prices", name, error.to_string())),
        };
        self.prices.iter().map(read).collect()
    }
}

pub(crate) fn position(peers: &[Definition], name: &str) -> Option<usize> {
    let name = name.to_ascii_lowercase();
    peers
        .iter()
        .position(|peer| peer.name == name || peer.also.as_ref() == Some(&name))
}

fn fault(table: &str, name: &str, problem: String) -> SetupError {
    SetupError::BadSetting {
        key: format!("{table}.{name}"),
        problem,
    }
}

impl Entry {
    fn define(
        mut self,
        name: &str,
        known: Option<&Definition>,
        built_in: &[Definition],
    ) -> Result<Definition, String> {
        let name = name.to_ascii_lowercase();
        if !crate::peer_name::is_name(&name) {
            return Err("a name may hold only letters, digits, `-`, `_` and `.`".to_owned());
        }
        if RESERVED.contains(&name.as_str()) {
            return Err("that word has another meaning; choose another name".to_owned());
        }
        let mut peer = match (self.kind, known) {
            (None, Some(known)) => known.clone(),
            (None, None) => return Err("a new peer needs a `kind`".to_owned()),
            (Some(kind), _) => Definition {
                name: known.map_or(name, |known| known.name.clone()),
                roles: known.map(|known| known.roles.clone()).unwrap_or_default(),
                ..blank(kind, built_in)
            },
        };
        peer.configured = true;
        peer.model = self.model.take().or(peer.model);
        peer.own_context_tokens = self.context_tokens;
        if let Some(roles) = &self.roles {
            peer.roles = roles.iter().map(|role| role.to_lowercase()).collect();
        }
        if self.context_tokens == Some(0) || self.max_output_tokens == Some(0) {
            return Err("a number of tokens must be above 0".to_owned());
        }

        if peer.kind.is_program() {
            self.adjust_program(&mut peer.program)?;
        } else {
            self.adjust_api(&mut peer.api)?;
        }
        Ok(peer)
    }

    fn adjust_program(self, program: &mut Program) -> Result<(), String> {
        if self.base_url.is_some() || self.api_key_env.is_some() {
            return Err("a program takes no `base_url` or `api_key_env`".to_owned());
        }
        if self.headers.is_some() || self.api_key_command.is_some() {
            return Err(
                "a program takes no `headers` or `api_key_command`; give it `variables`".to_owned(),
            );
        }
        if let Some(command) = self.command {
            (program.command, program.other_name) = (command, None);
        }
        let needed = "a program needs a `command`, such as [\"my-agent\", \"--acp\"]";
        check_command(&program.command, needed)?;
        program.own_variables = table("variables", self.variables, is_variable_name)?;
        let mut guards = program
            .variables
            .keys()
            .chain(program.json_variables.keys());
        let is_set = |guard: &&String| {
            let mut own = program.own_variables.keys();
            own.any(|name| name.eq_ignore_ascii_case(guard))
        };
        match guards.find(is_set) {
            Some(name) => Err(format!(
                "gdd sets {name} itself; take it out of `variables`"
            )),
            None => Ok(()),
        }
    }

    fn adjust_api(self, api: &mut Api) -> Result<(), String> {
        if self.command.is_some() || self.variables.is_some() {
            return Err("an API takes no `command` or `variables`".to_owned());
        }
        if self.api_key_env.is_some() && self.api_key_command.is_some() {
            return Err("give `api_key_env` or `api_key_command`, not both".to_owned());
        }
        if let Some(url) = self.base_url {
            (api.base_url, api.base_url_env) = (url, None);
        }
        if api.base_url.is_empty() {
            return Err("an API needs a `base_url`".to_owned());
        }
        if let Some(variable) = self.api_key_env {
            // A key pasted here by mistake must not be repeated in the message.
            if !is_variable_name(&variable) {
                return Err("`api_key_env` takes the name of a variable, not a key".to_owned());
            }
            (api.key_env, api.key_optional) = (vec![variable], false);
        }
        if let Some(command) = self.api_key_command {
            let needed = "`api_key_command` takes a program and its arguments, such as [\"pass\", \"my-key\"]";
            let command: Vec<String> = serde_json::from_value(command).map_err(|_| needed)?;
            check_command(&command, needed)?;
            (api.key_env, api.key_command) = (Vec::new(), Some(command));
        }
        api.own_headers = table("headers", self.headers, is_header_name)?;
        if api.places_key() && api.key_env.is_empty() && api.key_command.is_none() {
            return Err(format!(
                "{KEY_SLOT} in `headers` needs `api_key_env` or `api_key_command`"
            ));
        }
        api.version = self.api_version.or(api.version.take());
        api.temperature = self.temperature;
        api.max_output_tokens = self.max_output_tokens;
        Ok(())
    }
}

/// Reads `headers` or `variables`. No message repeats what was written, which may be a key.
fn table(
    setting: &str,
    written: Option<Value>,
    is_name: fn(&str) -> bool,
) -> Result<BTreeMap<String, String>, String> {
    let read = written.map(serde_json::from_value::<BTreeMap<String, String>>);
    let table = read.unwrap_or(Ok(BTreeMap::new())).ok();
    let table = table.filter(|table| table.keys().all(|name| is_name(name)));
    let table = table.ok_or_else(|| {
        format!("`{setting}` takes names with text for each, as in {{\"NAME\": \"value\"}}")
    })?;
    if !(table.values().flat_map(|value| template::references(value))).all(is_variable_name) {
        return Err(format!(
            "`${{…}}` in `{setting}` takes the name of a variable"
        ));
    }
    Ok(table)
}

fn is_header_name(text: &str) -> bool {
    !text.is_empty() && (text.chars()).all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// A new peer takes its kind's way of speaking, but never a vendor's address, key or headers.
fn blank(kind: Kind, built_in: &[Definition]) -> Definition {
    let vendor = built_in.iter().find(|peer| peer.kind == kind);
    let mut peer = Definition {
        kind,
        schema: vendor.map(|vendor| vendor.schema).unwrap_or_default(),
        ..Definition::default()
    };
    match vendor {
        Some(vendor) if kind == Kind::ClaudeCode => peer.program = vendor.program.clone(),
        Some(vendor) if !kind.is_program() => {
            peer.api = Api {
                base_url: String::new(),
                base_url_env: None,
                key_env: Vec::new(),
                key_optional: true,
                headers_env: None,
                header_env: BTreeMap::new(),
                ..vendor.api.clone()
            };
        }
        _ => {}
    }
    if kind == Kind::Openai {
        // The name that servers in OpenAI's style all take.
        peer.api.cap_field = "max_tokens".to_owned();
        // Many such servers are built on llama.cpp.
        peer.schema = Support::Grammar;
    }
    peer
}

/// Some keys have only the characters of a name, but they are long and of mixed case.
fn is_variable_name(text: &str) -> bool {
    let is_mixed = text.contains(char::is_lowercase) && text.contains(char::is_uppercase);
    !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !(is_mixed && text.len() >= 30)
}

fn check_command(command: &[String], if_empty: &str) -> Result<(), String> {
    let Some(program) = command.first().filter(|program| !program.is_empty()) else {
        return Err(if_empty.to_owned());
    };
    let path = Path::new(program);
    if path.is_relative() && path.components().count() > 1 && !program.starts_with("~/") {
        return Err(format!(
            "`{program}` would be whatever each repository keeps there; give a full path or a name on PATH"
        ));
    }
    Ok(())
}
