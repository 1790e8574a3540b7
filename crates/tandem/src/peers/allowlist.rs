//! Reads and edits the allowlist, and remembers which names this user has confirmed.
//!
//! Confirmations are kept in the git folder, which no clone or pull can write to, as
//! `gdd/confirmed-peers.json`: `{"version": 1, "projects": {"<folder in the work tree>": [names]}}`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gdd_peer_registry::{Peer, Registry};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::git::Git;
use crate::project::{Repository, real_path};
use crate::{ConfigFile, Error, Project};

const FILE: &str = ".design/config.json";
const KEY: &str = "peer_cli.enabled_peers";
const VERSION: u64 = 1;

#[derive(Debug, Clone)]
pub(super) struct Allowlist {
    pub(super) project: Project,
    /// What the user's own file enables.
    users: Vec<String>,
    pub(super) enabled: Vec<String>,
    pub(super) unconfirmed: Vec<String>,
}

impl Allowlist {
    pub(super) fn load(
        project: &Project,
        user: Option<&ConfigFile>,
        registry: &Registry,
    ) -> Result<Allowlist, Error> {
        let users: Option<Vec<Value>> = user
            .map(|file| file.get("enabled_peers"))
            .transpose()?
            .flatten();
        let mut allowlist = Allowlist {
            project: project.clone(),
            users: known_names(&users.unwrap_or_default(), registry),
            enabled: Vec::new(),
            unconfirmed: Vec::new(),
        };
        allowlist.read(registry)?;
        Ok(allowlist)
    }

    fn read(&mut self, registry: &Registry) -> Result<(), Error> {
        let file = self.project.config(FILE)?;
        let Some(listed) = file.get::<Vec<Value>>(KEY)? else {
            (self.enabled, self.unconfirmed) = (self.users.clone(), Vec::new());
            return Ok(());
        };
        let confirmed = match Confirmations::of(&self.project) {
            Some(store) => Some(
                store
                    .read()?
                    .projects
                    .remove(&store.project)
                    .unwrap_or_default(),
            ),
            None => None,
        };
        let is_confirmed = |name: &String| {
            self.users.contains(name) || confirmed.as_ref().is_none_or(|names| names.contains(name))
        };
        let listed = known_names(&listed, registry);
        (self.enabled, self.unconfirmed) =
            if listed.iter().all(is_confirmed) || !is_tracked(file.path()) {
                (listed, Vec::new())
            } else {
                listed.into_iter().partition(is_confirmed)
            };
        Ok(())
    }

    pub(super) fn edit(
        &mut self,
        peers: &[Peer],
        enable: bool,
        registry: &Registry,
    ) -> Result<(), Error> {
        let path = self.project.state_path(FILE)?;
        let lock = self.project.state_path(".design/config.lock")?;
        let _lock = gdd_files::Lock::acquire(&lock).map_err(Error::io(&lock))?;
        let file = ConfigFile::load(&path)?;
        let before: Option<Vec<Value>> = file.get(KEY)?;
        let names: Vec<String> = peers.iter().map(|peer| peer.name().to_owned()).collect();

        // Entries that mean nothing here stay, as they may be a teammate's own peers.
        let inherited = || self.users.iter().map(|name| json!(name)).collect();
        let mut list = before.clone().unwrap_or_else(inherited);
        for name in &names {
            let means = |entry: &Value| known_name(entry, registry).as_ref() == Some(name);
            if !enable {
                list.retain(|entry| !means(entry));
            } else if !list.iter().any(means) {
                list.push(json!(name));
            }
        }
        if let Some(store) = Confirmations::of(&self.project) {
            store.change(&names, enable)?;
        }
        if before.as_ref() != Some(&list) && (before.is_some() || enable || !self.users.is_empty())
        {
            let mut settings: Value = file.whole()?;
            settings["peer_cli"]["enabled_peers"] = Value::Array(list);
            write_in_its_own_style(&path, &settings).map_err(Error::io(&path))?;
        }
        self.read(registry)
    }
}

fn known_name(entry: &Value, registry: &Registry) -> Option<String> {
    // Consent to one model is not consent to the peer's others.
    let name = entry.as_str().filter(|name| !name.contains(':'))?;
    let peer = registry.peer(name).ok()?;
    Some(peer.name().to_owned())
}

fn known_names(entries: &[Value], registry: &Registry) -> Vec<String> {
    let mut names = Vec::new();
    for name in entries
        .iter()
        .filter_map(|entry| known_name(entry, registry))
    {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// Keeps the file's indentation, line endings and byte-order mark.
fn write_in_its_own_style(path: &Path, settings: &Value) -> std::io::Result<()> {
    let old = std::fs::read(path).unwrap_or_default();
    let old = String::from_utf8_lossy(&old);
    let indents = old
        .lines()
        .filter_map(|line| line.split_once('"'))
        .map(|(indent, _)| indent);
    let mut indents =
        indents.filter(|it| !it.is_empty() && it.chars().all(|c| c == ' ' || c == '\t'));
    let style =
        serde_json::ser::PrettyFormatter::with_indent(indents.next().unwrap_or("  ").as_bytes());
    let mut bytes = Vec::from(if old.starts_with('\u{feff}') {
        "\u{feff}"
    } else {
        ""
    });
    settings.serialize(&mut serde_json::Serializer::with_formatter(
        &mut bytes, style,
    ))?;
    let text = String::from_utf8_lossy(&bytes) + "\n";
    let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
    gdd_files::replace(path, text.replace('\n', newline).as_bytes())
}

/// Asks about the real file, in its own folder and in any case, so that a link, a submodule or
/// `Config.json` cannot pass for the user's own. In doubt, it is tracked.
pub(crate) fn is_tracked(path: &Path) -> bool {
    let ask = || {
        let real = real_path(path).ok()?;
        let repository = Repository::around(real.parent()?)?;
        let inside = real.strip_prefix(&repository.work_tree).ok()?.to_str()?;
        let pattern = format!(":(icase,literal){}", inside.replace('\\', "/"));
        let listed = Git::at(&repository.work_tree).run(&["ls-files", "--", &pattern], b"");
        Some(!listed.ok()?.is_empty())
    };
    ask().unwrap_or(true)
}

struct Confirmations {
    path: PathBuf,
    project: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Confirmed {
    version: u64,
    projects: BTreeMap<String, Vec<String>>,
}

impl Confirmations {
    /// `None` outside git, where nothing is tracked.
    fn of(project: &Project) -> Option<Confirmations> {
        let repository = Repository::around(project.root())?;
        let inside = project.root().strip_prefix(&repository.work_tree).ok()?;
        Some(Confirmations {
            path: repository
                .common_dir
                .join("gdd")
                .join("confirmed-peers.json"),
            project: inside.to_string_lossy().replace('\\', "/"),
        })
    }

    fn read(&self) -> Result<Confirmed, Error> {
        let file = ConfigFile::load(&self.path)?;
        if file
            .get::<u64>("version")?
            .is_some_and(|version| version > VERSION)
        {
            return Err(file.fault("a newer gdd wrote this file; upgrade gdd".to_owned()));
        }
        file.whole()
    }

    fn change(&self, names: &[String], confirm: bool) -> Result<(), Error> {
        let lock = self.path.with_extension("lock");
        let _lock = gdd_files::Lock::acquire(&lock).map_err(Error::io(&lock))?;
        let mut confirmed = self.read()?;
        confirmed.version = VERSION;
        let list = confirmed.projects.entry(self.project.clone()).or_default();
        list.retain(|name| !names.contains(name));
        list.extend(names.iter().filter(|_| confirm).cloned());
        write_in_its_own_style(&self.path, &json!(confirmed)).map_err(Error::io(&self.path))
    }
}
