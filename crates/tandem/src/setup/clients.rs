//! Where each agent CLI reads its MCP servers, its instructions and its commands.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;

use gdd_peer_registry::Registry;
use serde_json::json;

use super::Setup;
use super::edit::{Edit, Step};
use super::lines::Block;
use super::server_entry::ServerEntry;
use crate::ConfigFile;

/// Where gdd and the agent CLIs keep their files, how those sign in, and the way to the network.
const VARIABLES: &str = "BROKER_CONFIG_PATH BROKER_DB_PATH GDD_CONFIG SYNOD_SESSION_DIR \
                         XDG_CONFIG_HOME CLAUDE_CONFIG_DIR CODEX_HOME COPILOT_HOME GEMINI_CLI_HOME \
                         QWEN_HOME COPILOT_GITHUB_TOKEN CURSOR_API_KEY GOOGLE_CLOUD_LOCATION \
                         GOOGLE_CLOUD_PROJECT GOOGLE_GENAI_USE_VERTEXAI OPENAI_MODEL HTTPS_PROXY \
                         HTTP_PROXY NO_PROXY https_proxy http_proxy no_proxy NODE_EXTRA_CA_CERTS \
                         SSL_CERT_FILE";

/// Claude Code's commands: the name, the front matter and the text.
const COMMANDS: [(&str, &str, &str); 4] = [
    (
        "synod",
        "description: Put a question to a council of models\nargument-hint: \"[review|design|debug|idea] QUESTION, or resume\"",
        include_str!("text/synod.md"),
    ),
    (
        "synod-setup",
        "description: Check which models can sit on the council",
        include_str!("text/synod-setup.md"),
    ),
    (
        "cancel-synod",
        "description: Stop a running deliberation\nargument-hint: \"[ID]\"",
        include_str!("text/cancel-synod.md"),
    ),
    (
        "gdd-peers",
        "description: Show which peers are installed and enabled",
        include_str!("text/gdd-peers.md"),
    ),
];

/// An agent CLI that can call gdd's tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Client {
    /// Claude Code.
    Claude,
    /// OpenAI's Codex CLI.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// Cursor, and its CLI.
    Cursor,
    /// GitHub Copilot CLI.
    Copilot,
    /// Qwen Code.
    Qwen,
}

impl Client {
    /// Every client.
    pub const ALL: &[Client] = &[
        Client::Claude,
        Client::Codex,
        Client::Gemini,
        Client::Cursor,
        Client::Copilot,
        Client::Qwen,
    ];

    /// The agent whose shell has these variables, if they say. No person is at such a shell, even
    /// if it is a terminal.
    pub fn of_shell(environment: impl IntoIterator<Item = (OsString, OsString)>) -> Option<Client> {
        crate::caller::agent_of_shell(environment)?.parse().ok()
    }

    /// Its name, which is also its name as a peer.
    pub fn name(self) -> &'static str {
        match self {
            Client::Claude => "claude",
            Client::Codex => "codex",
            Client::Gemini => "gemini",
            Client::Cursor => "cursor",
            Client::Copilot => "copilot",
            Client::Qwen => "qwen",
        }
    }

    pub(super) fn programs(self) -> Vec<&'static str> {
        let cli = (self == Client::Cursor).then_some("cursor-agent");
        cli.into_iter().chain([self.name()]).collect()
    }

    /// What the client itself will ask before it starts gdd.
    pub(super) fn first_start_note(self) -> Option<&'static str> {
        match self {
            Client::Claude => Some("Claude Code asks once whether to use the server `gsdreview`"),
            Client::Cursor => Some("Cursor asks once whether to use the server `gsdreview`"),
            Client::Gemini => Some(
                "gemini starts MCP servers only in folders that you have trusted, and keeps API keys \
                 from them; for a reviewer that needs a key, run `gdd serve --reviewer PEER`",
            ),
            Client::Copilot => Some(
                "copilot keeps OpenAI and Anthropic keys from MCP servers; for a reviewer that needs \
                 one, run `gdd serve --reviewer PEER`",
            ),
            _ => None,
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Client {
    type Err = String;

    fn from_str(name: &str) -> Result<Client, String> {
        let found = Client::ALL.iter().find(|it| it.name() == name);
        found
            .copied()
            .ok_or_else(|| format!("`{name}` is not a client that gdd can set up"))
    }
}

impl Setup {
    /// The instructions come first: they show that the client is set up in this project.
    pub(super) fn client_steps(&self, client: Client) -> Vec<Step> {
        let mut steps = vec![self.instructions(client), self.server(client)];
        if client == Client::Claude {
            steps.extend(COMMANDS.map(|(name, front_matter, text)| {
                let path = self
                    .project
                    .root()
                    .join(format!(".claude/commands/{name}.md"));
                let edit = Edit::OwnFile(Block::markdown(name, &self.fill_in_program(text)));
                Step::new(path, "a command", edit).opening(format!("---\n{front_matter}\n---\n"))
            }));
        }
        steps
    }

    fn instructions(&self, client: Client) -> Step {
        let root = self.project.root();
        let either = |usual: &str, preferred: &str| match root.join(preferred) {
            preferred
                if preferred.is_file()
                    && (client == Client::Codex || !root.join(usual).exists()) =>
            {
                preferred
            }
            _ => root.join(usual),
        };
        let path = match client {
            Client::Claude => either("CLAUDE.md", ".claude/CLAUDE.md"),
            Client::Codex => either("AGENTS.md", "AGENTS.override.md"),
            Client::Gemini => root.join("GEMINI.md"),
            Client::Cursor => root.join(".cursor/rules/gdd.mdc"),
            Client::Copilot => root.join(".github/copilot-instructions.md"),
            Client::Qwen => root.join("QWEN.md"),
        };
        let text = self.fill_in_program(include_str!("text/instructions.md"));
        let block = Block::markdown(client.name(), &text.replace("{client}", client.name()));
        Step::new(path, "instructions", Edit::Section(block)).opening(match client {
            Client::Cursor => {
                "---\ndescription: Have changes reviewed through gdd\nalwaysApply: true\n---\n"
            }
            _ => "",
        })
    }

    pub(super) fn server(&self, client: Client) -> Step {
        let root = self.project.root();
        let (path, json_fields) = match client {
            Client::Claude => (root.join(".mcp.json"), Some(json!({"type": "stdio"}))),
            Client::Cursor => (
                root.join(".cursor/mcp.json"),
                Some(json!({"type": "stdio"})),
            ),
            Client::Codex => (self.client_home(client).join("config.toml"), None),
            Client::Gemini | Client::Qwen => (
                self.client_home(client).join("settings.json"),
                Some(json!({})),
            ),
            Client::Copilot => (
                self.client_home(client).join("mcp-config.json"),
                Some(json!({"type": "local", "tools": ["*"]})),
            ),
        };
        let program = self.program.clone();
        // Gemini could be given keys as `${NAME}`, but `gemini mcp add` then saves their values.
        let variables = match client {
            Client::Codex => self.needed_variables(),
            _ => BTreeSet::new(),
        };
        Step {
            is_shared: !matches!(client, Client::Claude | Client::Cursor),
            ..Step::new(
                path,
                "the MCP server",
                Edit::Server(ServerEntry {
                    program,
                    json_fields,
                    variables,
                }),
            )
        }
    }

    /// The variables that gdd, and the peers that it starts, may need.
    fn needed_variables(&self) -> BTreeSet<String> {
        let own = ConfigFile::load(&self.user_config).and_then(|it| it.whole());
        let registry = Registry::new(self.environment.clone(), &own.unwrap_or_default());
        let keys = registry.iter().flat_map(Registry::variables);
        keys.chain(VARIABLES.split(' '))
            .map(str::to_owned)
            .collect()
    }

    /// The folder of the user's own settings for a client.
    pub(super) fn client_home(&self, client: Client) -> std::path::PathBuf {
        let usual = format!(".{client}");
        match client {
            Client::Claude => self.variable("CLAUDE_CONFIG_DIR"),
            Client::Codex => self.variable("CODEX_HOME"),
            Client::Gemini => self.variable("GEMINI_CLI_HOME").map(|it| it.join(&usual)),
            Client::Cursor => None,
            Client::Copilot => self.variable("COPILOT_HOME"),
            Client::Qwen => self.variable("QWEN_HOME"),
        }
        .unwrap_or_else(|| self.home.join(usual))
    }
}
