use std::str::FromStr;

use crate::Error;

/// How capable a model the deriver should be. The names are sizes, and bind no vendor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelSize {
    /// `haiku`, the default.
    Small,
    /// `sonnet`
    Medium,
    /// `opus`
    Large,
}

impl FromStr for ModelSize {
    type Err = Error;

    fn from_str(name: &str) -> Result<ModelSize, Error> {
        match name.to_ascii_lowercase().as_str() {
            "haiku" => Ok(ModelSize::Small),
            "sonnet" => Ok(ModelSize::Medium),
            "opus" => Ok(ModelSize::Large),
            _ => Err(Error::UnknownModel {
                name: name.to_owned(),
            }),
        }
    }
}

/// A caller's choices for a derivation. They win over the steering file's:
///
/// ```yaml
/// dialectic:
///   cadence: 5
///   model: haiku
///   budget-tokens: 8000
/// ```
///
/// Those are also the defaults.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Settings {
    pub(crate) cadence: Option<usize>,
    pub(crate) model: Option<ModelSize>,
    pub(crate) budget_tokens: Option<usize>,
    pub(crate) learnings: Option<usize>,
    pub(crate) sessions: Option<usize>,
    pub(crate) never_fit: bool,
}

impl Settings {
    /// No choices: the steering file and the defaults decide.
    pub fn new() -> Settings {
        Settings::default()
    }

    /// How many new sessions make a run due. 0 means never.
    pub fn cadence(self, sessions: impl Into<Option<usize>>) -> Settings {
        Settings {
            cadence: sessions.into(),
            ..self
        }
    }

    /// The size of model to ask for.
    pub fn model(self, size: impl Into<Option<ModelSize>>) -> Settings {
        Settings {
            model: size.into(),
            ..self
        }
    }

    /// The most tokens that the prompt may be estimated at.
    pub fn budget_tokens(self, tokens: impl Into<Option<usize>>) -> Settings {
        Settings {
            budget_tokens: tokens.into(),
            ..self
        }
    }

    /// How many of the top learnings to show. The default is 50.
    pub fn learnings(self, most: impl Into<Option<usize>>) -> Settings {
        Settings {
            learnings: most.into(),
            ..self
        }
    }

    /// How many of the latest sessions to show. The default is 10.
    pub fn sessions(self, most: impl Into<Option<usize>>) -> Settings {
        Settings {
            sessions: most.into(),
            ..self
        }
    }

    /// Whether a prompt over the budget is cut down (the default) or refused.
    pub fn fit(self, fit: bool) -> Settings {
        Settings {
            never_fit: !fit,
            ..self
        }
    }
}

/// The project's instructions for agents: `CLAUDE.md` or `AGENTS.md`.
#[derive(Debug, Clone)]
pub(crate) struct AgentInstructions {
    pub(crate) path: &'static str,
    /// With LF line ends.
    pub(crate) text: String,
}

impl AgentInstructions {
    /// The value of `key` under the `dialectic:` line, and the number of its line.
    pub(crate) fn setting(&self, key: &str) -> Option<(&str, usize)> {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_key = |found: &str, key| {
            found.trim() == key || gdd_files::screen::is_misspelling(found.trim(), key)
        };
        let mut lines = self
            .text
            .lines()
            .map(|line| {
                line.split_once('#')
                    .map_or(line, |(before, _)| before)
                    .trim_end()
            })
            .zip(1..)
            .filter(|(line, _)| !line.is_empty());
        let (opener, _) = lines.find(|(line, _)| is_key(line, "dialectic:"))?;
        lines
            .take_while(|(line, _)| indent(line) > indent(opener))
            .find_map(|(line, number)| {
                let (name, value) = line.split_once(':')?;
                is_key(name, key).then(|| (value.trim().trim_matches(['"', '\'']), number))
            })
    }

    pub(crate) fn number(&self, key: &str) -> Result<Option<usize>, Error> {
        let parse = |(value, line): (&str, usize)| {
            value.parse().map_err(|_| Error::Damaged {
                path: self.path.into(),
                problem: format!(
                    "line {line}: `{key}` must be a whole number in plain digits, not `{value}`"
                ),
            })
        };
        self.setting(key).map(parse).transpose()
    }
}
