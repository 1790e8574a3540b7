//! Where each agent CLI reads its MCP servers and its instructions.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use gdd_peer_registry::Registry;
use serde_json::json;

use super::edit::{Edit, Step};
use super::lines::Block;
use super::server_entry::{Format, ServerEntry};
use super::{Setup, file};
use crate::ConfigFile;

/// Where gdd keeps its files, and the way to the network. The registry names the peers' variables.
const VARIABLES: &str = "BROKER_CONFIG_PATH BROKER_DB_PATH GDD_CONFIG SYNOD_SESSION_DIR \
                         XDG_CONFIG_HOME HTTPS_PROXY HTTP_PROXY NO_PROXY https_proxy http_proxy \
                         no_proxy NODE_EXTRA_CA_CERTS SSL_CERT_FILE";

/// A new `AGENTS.md` would keep opencode from reading `CLAUDE.md`, so its settings name this file.
const OPENCODE_INSTRUCTIONS: &str = ".agents/gdd-opencode.md";
/// opencode adds this key to settings that lack it.
const OPENCODE_OPENING: &str = "{\n  \"$schema\": \"https://opencode.ai/config.json\"\n}\n";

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
    /// opencode.
    Opencode,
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
        Client::Opencode,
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
            Client::Opencode => "opencode",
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
    pub(super) fn client_steps(&self, client: Client) -> Vec<Step> {
        let mut steps = vec![self.instructions(client), self.server(client)];
        match client {
            Client::Claude => {
                steps.extend(self.slash_commands());
                steps.extend(self.claude_permission());
            }
            Client::Opencode => {
                let item = json!(OPENCODE_INSTRUCTIONS);
                let edit = Edit::Item(&["instructions"], item, |item| {
                    item == OPENCODE_INSTRUCTIONS
                });
                let step = Step::new(self.opencode_settings(), "instructions", edit);
                steps.push(step.opening(OPENCODE_OPENING));
            }
            _ => {}
        }
        steps
    }

    /// Whether the client has instructions in this project, in their place or in a former one.
    pub(super) fn has_client(&self, client: Client) -> bool {
        let mut steps = self.former_instructions(client);
        steps.push(self.instructions(client));
        steps.iter().any(Step::is_present)
    }

    /// The places where the client's instructions may have been put, and no longer belong.
    pub(super) fn former_instructions(&self, client: Client) -> Vec<Step> {
        let (names, purpose): (&[&str], _) = match client {
            // Claude Code reads AGENTS.md only where it finds neither of these.
            Client::Claude => (
                &["CLAUDE.md", ".claude/CLAUDE.md"],
                "older instructions (which can hide AGENTS.md)",
            ),
            Client::Codex => (&["AGENTS.md"], "instructions that codex no longer reads"),
            _ => return Vec::new(),
        };
        let current = self.instructions(client);
        let real = |path: &Path| file::resolve(path).ok();
        let paths = names.iter().map(|name| self.project.root().join(name));
        paths
            .filter(|path| real(path) != real(&current.path))
            .map(|path| Step::new(path, purpose, current.edit.clone()))
            .collect()
    }

    fn instructions(&self, client: Client) -> Step {
        let root = self.project.root();
        let name = match client {
            Client::Claude => ".claude/rules/gdd.md",
            Client::Codex if root.join("AGENTS.override.md").is_file() => "AGENTS.override.md",
            Client::Codex => "AGENTS.md",
            Client::Gemini => "GEMINI.md",
            Client::Cursor => ".cursor/rules/gdd.mdc",
            Client::Copilot => ".github/copilot-instructions.md",
            Client::Qwen => "QWEN.md",
            Client::Opencode => OPENCODE_INSTRUCTIONS,
        };
        let text = self.fill_in_program(include_str!("text/instructions.md"));
        let block = Block::markdown(client.name(), &text.replace("{client}", client.name()));
        Step::new(root.join(name), "instructions", Edit::Section(block)).opening(match client {
            Client::Cursor => {
                "---\ndescription: Have changes reviewed through gdd\nalwaysApply: true\n---\n"
            }
            _ => "",
        })
    }

    pub(super) fn server(&self, client: Client) -> Step {
        let (root, home) = (self.project.root(), self.client_home(client));
        let stdio = Format::Json(json!({"type": "stdio"}));
        let (path, format) = match client {
            Client::Claude => (root.join(".mcp.json"), stdio),
            Client::Cursor => (root.join(".cursor/mcp.json"), stdio),
            Client::Codex => (
                home.join("config.toml"),
                Format::Codex(self.needed_variables()),
            ),
            // Gemini could be given keys as `${NAME}`, but `gemini mcp add` then saves their values.
            Client::Gemini | Client::Qwen => (home.join("settings.json"), Format::Json(json!({}))),
            Client::Copilot => (
                home.join("mcp-config.json"),
                Format::Json(json!({"type": "local", "tools": ["*"]})),
            ),
            Client::Opencode => (self.opencode_settings(), Format::Opencode),
        };
        let program = self.program.clone();
        let entry = Edit::Server(ServerEntry { program, format });
        let step = Step {
            is_shared: !matches!(client, Client::Claude | Client::Cursor | Client::Opencode),
            ..Step::new(path, "the MCP server", entry)
        };
        match client {
            Client::Opencode => step.opening(OPENCODE_OPENING),
            _ => step,
        }
    }

    fn opencode_settings(&self) -> PathBuf {
        let [plain, commented] =
            ["opencode.json", "opencode.jsonc"].map(|name| self.project.root().join(name));
        if commented.is_file() && !plain.exists() {
            return commented;
        }
        plain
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
    pub(super) fn client_home(&self, client: Client) -> PathBuf {
        let usual = format!(".{client}");
        match client {
            Client::Claude => self.variable("CLAUDE_CONFIG_DIR"),
            Client::Codex => self.variable("CODEX_HOME"),
            Client::Gemini => self.variable("GEMINI_CLI_HOME").map(|it| it.join(&usual)),
            Client::Cursor | Client::Opencode => None,
            Client::Copilot => self.variable("COPILOT_HOME"),
            Client::Qwen => self.variable("QWEN_HOME"),
        }
        .unwrap_or_else(|| self.home.join(usual))
    }
}
