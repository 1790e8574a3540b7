//! Who is running a command, and so whether their verdict counts as a person's.

use std::ffi::OsString;
use std::path::PathBuf;

use gdd_review_broker::{Actor, Origin};

pub use crate::cards::typed::attribute;
use crate::{ConfigFile, Error};

/// Variables that agents set in their shells, some of which are real terminals.
const SHELLS: [(&str, &str); 8] = [
    ("CLAUDECODE", "claude"),
    ("CODEX_SANDBOX", "codex"),
    ("CODEX_THREAD_ID", "codex"),
    ("COPILOT_CLI", "copilot"),
    ("CURSOR_AGENT", "cursor"),
    ("OPENCODE", "opencode"),
    ("QWEN_CODE", "qwen"),
    ("GEMINI_CLI", "gemini"),
];

/// The peer name of the agent whose shell has these variables, if they say.
pub fn agent_of_shell(
    environment: impl IntoIterator<Item = (OsString, OsString)>,
) -> Option<&'static str> {
    let names: Vec<OsString> = environment.into_iter().map(|(name, _)| name).collect();
    let mut shells = SHELLS.into_iter();
    shells.find_map(|(mark, agent)| names.contains(&mark.into()).then_some(agent))
}

/// Whether a person is at a command, given which of its stdin, stdout and stderr are terminals.
pub fn is_attended(
    environment: impl IntoIterator<Item = (OsString, OsString)>,
    [stdin, stdout, stderr]: [bool; 3],
) -> bool {
    stdin && (stdout || stderr) && agent_of_shell(environment).is_none()
}

/// The name on this user's verdicts. `variable` looks up an environment variable.
pub fn person(variable: impl Fn(&'static str) -> Option<String>) -> String {
    let mut names = ["USER", "USERNAME"].into_iter().filter_map(variable);
    let name = names.find(|name| !name.trim().is_empty());
    name.unwrap_or_else(|| "user".to_owned())
}

/// Whoever is running a command, from the answers of [`person`] and [`is_attended`].
pub fn actor(person: String, is_attended: bool) -> Actor {
    let origin = if is_attended {
        Origin::Terminal
    } else {
        Origin::Script
    };
    Actor::new(person, origin)
}

/// Whether the user's own settings file sets `trust_script_verdicts`.
pub fn trusts_scripts(user: Option<&ConfigFile>) -> Result<bool, Error> {
    let Some(user) = user else { return Ok(false) };
    Ok(user.get("trust_script_verdicts")?.unwrap_or(false))
}

/// The folder in which programs keep this user's settings. `variable` reads one that is not empty.
pub fn config_folder(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let named = variable("XDG_CONFIG_HOME").filter(|path| path.is_absolute());
    named.or_else(|| {
        if cfg!(windows) {
            variable("APPDATA")
        } else if cfg!(target_os = "macos") {
            Some(variable("HOME")?.join("Library/Application Support"))
        } else {
            Some(variable("HOME")?.join(".config"))
        }
    })
}
