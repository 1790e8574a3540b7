use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::{LOCAL, TIERS};

const LARGEST_FILE: u64 = 1 << 20;

/// An agent's `delegate_to`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delegation {
    /// Not given: the agent works locally.
    #[default]
    Local,
    /// `none`: it is never delegated.
    Never,
    /// `<peer>-<role>`, split at the first dash.
    #[non_exhaustive]
    To {
        /// The peer, in lower case.
        peer: String,
        /// The role, in lower case; empty if there was no dash.
        role: String,
    },
}

/// An agent, as the front matter of its Markdown file describes it.
#[derive(Debug, Clone, Default)]
pub struct Agent {
    name: String,
    description: String,
    default_tier: Option<String>,
    tier_override: Option<String>,
    delegation: Delegation,
    size_budget: String,
}

impl Agent {
    /// An agent with no file, and so with every default.
    pub fn named(name: &str) -> Agent {
        Agent {
            name: name.to_owned(),
            ..Agent::default()
        }
    }

    /// Reads a Markdown file's text. Without front matter that has a `name`, it is no agent.
    pub fn parse(markdown: &str) -> Option<Agent> {
        let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
        let fields = FrontMatter::of(&markdown)?;
        let text = |key: &str| {
            let spellings = [key.to_owned(), key.replace('-', "_"), key.replace('_', "-")];
            let mut values = spellings.iter().filter_map(|key| fields.get(key));
            values.find(|value| !value.is_empty())
        };
        let word = |key: &str| text(key).map(|value| value.to_lowercase());
        let by_class = word("reasoning-class").and_then(|class| {
            let rank = ["low", "medium", "high"]
                .iter()
                .position(|it| *it == class)?;
            Some(TIERS[rank].to_owned())
        });
        let delegation = match word("delegate_to").as_deref() {
            None => Delegation::Local,
            Some(LOCAL) => Delegation::Never,
            Some(target) => {
                let (peer, role) = target.split_once('-').unwrap_or((target, ""));
                let (peer, role) = (peer.to_owned(), role.to_owned());
                Delegation::To { peer, role }
            }
        };
        Some(Agent {
            name: text("name")?,
            description: text("description").unwrap_or_default(),
            default_tier: word("default-tier").or(by_class),
            tier_override: word("tier_override"),
            delegation,
            size_budget: word("size_budget").unwrap_or_default(),
        })
    }

    /// Its `name`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its `description`, which intents are matched against.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Its `default-tier`, else the tier of its `reasoning-class`, else `sonnet`.
    pub fn default_tier(&self) -> &str {
        self.default_tier.as_deref().unwrap_or("sonnet")
    }

    /// Its `tier_override`, which bypasses the bandit.
    pub(crate) fn tier_override(&self) -> Option<&str> {
        self.tier_override.as_deref()
    }

    /// Its `delegate_to`.
    pub fn delegation(&self) -> &Delegation {
        &self.delegation
    }

    /// The input and output tokens of its `size_budget`.
    pub(crate) fn tokens(&self) -> (u32, u32) {
        match self.size_budget.as_str() {
            "s" => (4_000, 1_000),
            "l" | "large" => (25_000, 6_000),
            "xl" | "xxl" => (60_000, 15_000),
            _ => (10_000, 2_500),
        }
    }
}

/// The scalar fields between the two `---` lines at the top of a file.
struct FrontMatter<'a> {
    lines: Vec<&'a str>,
    /// `None` if it cannot be read as one piece of YAML.
    whole: Option<BTreeMap<String, String>>,
}

impl FrontMatter<'_> {
    fn of(markdown: &str) -> Option<FrontMatter<'_>> {
        let markdown = markdown.trim_start_matches('\u{feff}').trim_start();
        let (yaml, _) = gdd_files::split_front_matter(markdown)?;
        let lines = markdown[yaml].lines();
        let lines: Vec<&str> = lines.take_while(|line| line.trim_end() != "...").collect();
        let whole = scalars(&lines.join("\n"));
        Some(FrontMatter { lines, whole })
    }

    fn get(&self, key: &str) -> Option<String> {
        if let Some(whole) = &self.whole {
            return whole.get(key).cloned();
        }
        // People write `description: Use it when: …`, which is not YAML. The field is then read on
        // its own, and if that fails too, it is taken as plain text.
        fn plain(text: &str) -> &str {
            text.trim().trim_matches(['"', '\''])
        }
        let field = (self.lines)
            .chunk_by(|_, next| next.is_empty() || next.starts_with([' ', '\t', '-']))
            .rfind(|it| {
                it[0]
                    .split_once(':')
                    .is_some_and(|(name, _)| plain(name).eq_ignore_ascii_case(key))
            })?
            .join("\n");
        match scalars(&field) {
            Some(mut parsed) => parsed.remove(key),
            None => Some(plain(field.split_once(':')?.1).to_owned()),
        }
    }
}

fn scalars(yaml: &str) -> Option<BTreeMap<String, String>> {
    use yaml_serde::Value;
    if gdd_files::screen::is_costly_yaml(yaml) {
        return None;
    }
    let table: yaml_serde::Mapping = yaml_serde::from_str(yaml).ok()?;
    let fields = table.iter().filter_map(|(key, value)| {
        let value = match value {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(number) => number.to_string(),
            _ => return None,
        };
        Some((key.as_str()?.to_ascii_lowercase(), value))
    });
    Some(fields.collect())
}

/// The agents of a project, by name.
#[derive(Debug, Clone, Default)]
pub struct Agents {
    by_name: BTreeMap<String, Agent>,
    warnings: Vec<String>,
}

impl Agents {
    /// Reads the `*.md` files of each folder. The first agent with a name wins, a missing folder
    /// is empty, and a file that cannot be read gives a warning.
    pub fn load(folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Agents {
        let mut agents = Agents::default();
        for folder in folders {
            let folder = folder.as_ref();
            let entries = match std::fs::read_dir(folder) {
                Ok(entries) => entries,
                Err(error) => {
                    if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                        agents.warn(folder, &error);
                    }
                    continue;
                }
            };
            let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
            files.retain(|path| {
                path.extension()
                    .is_some_and(|it| it.eq_ignore_ascii_case("md"))
            });
            files.sort();
            for path in files {
                match read_agent(&path) {
                    Ok(agent) => agents.extend(agent),
                    Err(error) => agents.warn(&path, &error),
                }
            }
        }
        agents
    }

    /// The agent with this name, in any case.
    pub fn get(&self, name: &str) -> Option<&Agent> {
        self.by_name.get(&name.to_lowercase())
    }

    /// All of them, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = &Agent> {
        self.by_name.values()
    }

    /// What the user should be told about the files.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn warn(&mut self, path: &Path, error: &io::Error) {
        self.warnings
            .push(format!("skipped {}: {error}", path.display()));
    }
}

impl Extend<Agent> for Agents {
    fn extend<I: IntoIterator<Item = Agent>>(&mut self, agents: I) {
        for agent in agents {
            self.by_name
                .entry(agent.name.to_lowercase())
                .or_insert(agent);
        }
    }
}

fn read_agent(path: &Path) -> io::Result<Option<Agent>> {
    let found = std::fs::metadata(path)?;
    if !found.is_file() {
        return Ok(None);
    }
    if found.len() > LARGEST_FILE {
        return Err(io::Error::other("it is over the limit of 1 MiB"));
    }
    Ok(gdd_files::read_text(path)?.and_then(|text| Agent::parse(&text)))
}
