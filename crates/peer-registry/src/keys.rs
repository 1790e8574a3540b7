//! The peers' keys that this process holds. No prompt may carry one.

use serde_json::Value;

use crate::catalog::Definition;
use crate::environment::{Environment, FORGE_TOKENS, MASK, SHORTEST_SURE_SECRET};
use crate::{Request, template};

/// A program of the user's does not say which variable it reads, but this is the custom.
const KEY_ENDING: &str = "_API_KEY";

/// The keys' values, longest first, as one may hold another.
pub(crate) struct Keys(pub(crate) Vec<String>);

impl Keys {
    pub(crate) fn find<'a>(
        environment: &Environment,
        peers: impl Iterator<Item = &'a Definition> + Clone,
    ) -> Keys {
        let written: Vec<String> = peers
            .clone()
            .flat_map(|peer| mask_written_values(peer, environment))
            .collect();
        let customary = environment
            .variables
            .iter()
            .filter_map(|(name, _)| name.to_str())
            .filter(|name| name.ends_with(KEY_ENDING) || FORGE_TOKENS.contains(name));
        let mut values: Vec<&str> = customary.filter_map(|name| environment.get(name)).collect();
        values.extend(written.iter().map(String::as_str));
        for Definition { api, program, .. } in peers {
            let names = api.key_env.iter().chain(&program.key_env);
            values.extend(names.filter_map(|name| environment.get(name)));
            let url_names = api.base_url_env.iter();
            let urls = url_names.filter_map(|name| environment.get(name));
            values.extend(urls.chain([api.base_url.as_str()]).flat_map(keys_in_url));
            values.extend(keys_in_command(&program.command));
        }
        // Masking a stand-in such as `ollama`, or a phrase, would hide code from its reviewer.
        values.retain(|value| {
            value.len() >= SHORTEST_SURE_SECRET && !value.contains(char::is_whitespace)
        });
        values.sort_by_key(|value| (std::cmp::Reverse(value.len()), *value));
        values.dedup();
        Keys(values.into_iter().map(str::to_owned).collect())
    }

    /// A copy of the request without the keys, or `None` if it holds none.
    pub(crate) fn masked(&self, request: &Request) -> Option<Request> {
        let mut texts = request.system.iter().chain([&request.prompt]);
        if !texts.any(|text| self.0.iter().any(|key| text.contains(key))) {
            return None;
        }
        let mut masked = request.clone();
        for text in masked.system.iter_mut().chain([&mut masked.prompt]) {
            *text = self.masked_text(text);
        }
        Some(masked)
    }

    /// A copy of the value without the keys, in its names as well as its strings.
    pub(crate) fn masked_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.masked_text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.masked_json(item)).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(name, member)| (self.masked_text(name), self.masked_json(member)))
                .collect(),
            other => other.clone(),
        }
    }

    fn masked_text(&self, text: &str) -> String {
        let mask = |text: String, key: &String| text.replace(key, MASK);
        self.0.iter().fold(text.to_owned(), mask)
    }
}

/// Keeps every header's value out of errors, and returns the values of the headers and `variables`
/// whose names show them to be keys. Those are kept out of answers too.
fn mask_written_values(peer: &Definition, environment: &Environment) -> Vec<String> {
    const SECRET_WORDS: [&str; 6] = ["key", "token", "secret", "password", "auth", "cookie"];
    let is_secret = |name: &str| {
        let name = name.to_ascii_lowercase();
        let mut words = name.split(['-', '_']);
        words.any(|word| {
            word == "authorization" || SECRET_WORDS.iter().any(|end| word.ends_with(end))
        })
    };
    // A server may repeat `Bearer TOKEN` without its first word.
    let last_word = |value: &str| value.split_whitespace().last().map(str::to_owned);
    let mut keys = Vec::new();
    for (name, value) in peer.api.added_headers(environment) {
        environment.hide_in_errors(&value);
        last_word(&value).inspect(|word| environment.hide_in_errors(word));
        keys.extend(last_word(&value).filter(|_| is_secret(name)));
    }
    let variables = peer.program.own_variables.iter();
    let secret_variables = variables.filter(|(name, _)| is_secret(name));
    keys.extend(secret_variables.map(|(_, value)| template::expand(value, environment)));
    keys.iter().for_each(|key| environment.add_secret(key));
    keys
}

fn names_a_key(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with("key") || name.ends_with("token")
}

/// The value in `api_key=VALUE` and the like.
fn assigned_key(text: &str) -> Option<&str> {
    let (name, value) = text.split_once('=')?;
    names_a_key(name).then_some(value)
}

/// The password before the host, and the keys in the query.
fn keys_in_url(url: &str) -> impl Iterator<Item = &str> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let login = address.rsplit_once('@').map(|(login, _)| login);
    let password = login.and_then(|login| login.rsplit([':', '/']).next());
    query.split('&').filter_map(assigned_key).chain(password)
}

/// The values in `--api-key VALUE`, `--token=VALUE` and `env SOME_KEY=VALUE`.
fn keys_in_command(command: &[String]) -> impl Iterator<Item = &str> {
    let after_flags = command
        .iter()
        .zip(command.iter().skip(1))
        .filter(|(flag, _)| flag.starts_with('-') && names_a_key(flag))
        .map(|(_, value)| value.as_str());
    after_flags.chain(command.iter().filter_map(|word| assigned_key(word)))
}
