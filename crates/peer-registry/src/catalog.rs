//! The built-in peers. What differs between vendors is data, in `catalog.json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::pricing::ListPrice;
use crate::schema::Support;
use crate::window::Windows;
use crate::{Effort, SetupError};

/// How a peer is spoken to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// A program that speaks the Agent Client Protocol.
    Acp,
    /// A program that speaks codex's app-server protocol.
    AppServer,
    /// Claude Code in print mode.
    ClaudeCode,
    /// A program that takes the prompt on stdin and answers on stdout.
    #[default]
    Command,
    /// An API in the style of OpenAI's chat completions.
    Openai,
    /// Anthropic's messages API.
    Anthropic,
    /// The Gemini API.
    Google,
    /// Ollama's own API.
    Ollama,
}

impl Kind {
    /// The name used in settings, such as `app-server`.
    pub fn as_str(self) -> &'static str {
        match self {
            Kind::Acp => "acp",
            Kind::AppServer => "app-server",
            Kind::ClaudeCode => "claude-code",
            Kind::Command => "command",
            Kind::Openai => "openai",
            Kind::Anthropic => "anthropic",
            Kind::Google => "google",
            Kind::Ollama => "ollama",
        }
    }

    /// Whether this is a program on this machine, not an API.
    pub fn is_program(self) -> bool {
        matches!(
            self,
            Kind::Acp | Kind::AppServer | Kind::ClaudeCode | Kind::Command
        )
    }
}

#[derive(Deserialize)]
pub(crate) struct Catalog {
    pub(crate) peers: Vec<Definition>,
    /// The windows of models that only their makers and the large clouds serve.
    pub(crate) windows: Windows,
    /// A word in a model's id, and the family that it shows. The first match counts.
    pub(crate) families: Vec<(String, String)>,
}

impl Catalog {
    pub(crate) fn built_in() -> Result<Catalog, SetupError> {
        serde_json::from_str(include_str!("catalog.json")).map_err(|error| SetupError::BadSetting {
            key: "the built-in catalog".to_owned(),
            problem: error.to_string(),
        })
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Definition {
    pub(crate) name: String,
    /// Another name for the same peer.
    pub(crate) also: Option<String>,
    pub(crate) kind: Kind,
    pub(crate) family: Option<String>,
    pub(crate) roles: Vec<String>,
    /// The model when none is named. Without it the chain decides, or else the peer.
    pub(crate) model: Option<String>,
    pub(crate) aliases: BTreeMap<String, Alias>,
    /// The vendor's other name in `SYNOD_<VENDOR>_<ALIAS>`.
    pub(crate) alias_env: Option<String>,
    /// Aliases from the main model down to the small one.
    pub(crate) chain: Vec<String>,
    /// A program's window with its default model, and the most that it has with any other.
    pub(crate) context_tokens: Option<u64>,
    /// The windows that hold at this peer alone, as another server may give the same model less.
    pub(crate) windows: Windows,
    /// The window that the user set, which holds for any model.
    #[serde(skip)]
    pub(crate) own_context_tokens: Option<u64>,
    /// The user's settings have an entry for this peer.
    #[serde(skip)]
    pub(crate) configured: bool,
    /// What the vendor charges, by the model's id.
    pub(crate) list_prices: BTreeMap<String, ListPrice>,
    pub(crate) schema: Support,
    pub(crate) program: Program,
    pub(crate) api: Api,
}

impl Definition {
    /// The variables that the user's `headers` and `variables` refer to.
    pub(crate) fn references(&self) -> impl Iterator<Item = &str> {
        let written = self.api.own_headers.values();
        let written = written.chain(self.program.own_variables.values());
        written.flat_map(|text| crate::template::references(text))
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Alias {
    pub(crate) id: String,
    /// The model that the alias first stood for.
    pub(crate) was: Option<String>,
    pub(crate) thinking: Option<bool>,
    pub(crate) effort: Option<Effort>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Program {
    /// The program, with any arguments of the user's.
    pub(crate) command: Vec<String>,
    /// Another name that the program goes by. Other makers may use it too, so it counts only if
    /// the file's real path has the usual name in it.
    pub(crate) other_name: Option<String>,
    /// What starts the protocol and keeps the peer read-only.
    pub(crate) arguments: Vec<String>,
    pub(crate) variables: BTreeMap<String, String>,
    /// Variables whose values are JSON documents.
    pub(crate) json_variables: BTreeMap<String, serde_json::Value>,
    /// The user's `variables`, as they were written.
    #[serde(skip)]
    pub(crate) own_variables: BTreeMap<String, String>,
    /// The variables that it may log in with, apart from those that end in `_API_KEY`.
    pub(crate) key_env: Vec<String>,
    /// The other variables that it needs to find its login and its settings.
    pub(crate) other_env: Vec<String>,
    pub(crate) model_flag: Option<String>,
    /// The content of the file that `{policy}` stands for in the arguments.
    pub(crate) policy: Option<String>,
    /// The ACP method of logging in that must be named before a session.
    pub(crate) authenticate: Option<String>,
    /// The read-only ACP mode to switch to.
    pub(crate) mode: Option<String>,
    /// It cannot be kept from obeying a repository's hooks or `.env`, so it does not start in one.
    pub(crate) empty_folder: bool,
    /// It sends its own notices and errors as if the model had written them.
    pub(crate) status_in_text: bool,
    /// It retries for minutes, and announces each time as a thought: `[Retry 1/10] ERROR`.
    pub(crate) retries_in_thoughts: bool,
    /// Its counts of input and output leave out cached tokens and reasoning.
    pub(crate) counts_apart: bool,
    pub(crate) install: Option<String>,
    pub(crate) login: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Api {
    pub(crate) base_url: String,
    pub(crate) base_url_env: Option<String>,
    /// What comes between the base URL and `/chat/completions`.
    pub(crate) prefix: String,
    pub(crate) key_env: Vec<String>,
    /// The one of `key_env` that the vendor's SDK prefers, if that is not the first.
    pub(crate) sdk_key_env: Option<String>,
    pub(crate) key_optional: bool,
    /// The user's command that prints a key.
    #[serde(skip)]
    pub(crate) key_command: Option<Vec<String>>,
    /// The user's `headers`, as they were written.
    #[serde(skip)]
    pub(crate) own_headers: BTreeMap<String, String>,
    /// The variable from which the vendor's SDK takes headers, as lines of `Name: value`.
    pub(crate) headers_env: Option<String>,
    /// The headers that the vendor's SDK takes from a variable each.
    pub(crate) header_env: BTreeMap<String, String>,
    /// Its list of models gives their windows.
    pub(crate) lists_windows: bool,
    /// The output cap when none is set, and then the ones to try if that is refused.
    pub(crate) usual_caps: Vec<u64>,
    /// The `anthropic-version` header.
    pub(crate) version: Option<String>,
    /// Dotted places in the request's body.
    pub(crate) cap_field: String,
    pub(crate) effort_field: Option<String>,
    /// The vendor's words for each [`Effort`], lowest first.
    pub(crate) efforts: Vec<String>,
    pub(crate) reasoning_counted_apart: bool,
    pub(crate) streams_usage_unasked: bool,
    pub(crate) temperature: Option<f64>,
    pub(crate) max_output_tokens: Option<u64>,
}
