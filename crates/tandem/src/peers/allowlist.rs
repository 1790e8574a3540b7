//! Reads and edits the allowlist, and remembers which names this user has confirmed.
//!
//! Confirmations are kept in the git folder, which no clone or pull can write to, as
//! `gdd/confirmed-peers.json`: `{"version": 1, "projects": {"<folder in the work tree>": [names]}}`.
//! Its `disabled` has the same shape as `projects`. The two let the user's own commands count at
//! once, while a tracked list is read from the base.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use gdd_files::TextFormat;
use gdd_git::Repository;
use gdd_peer_registry::{Peer, Registry};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::project::is_tracked;
use crate::settings::base::{BaseFile, Version};
use crate::settings::ignored_edits::WorkingCopy;
use crate::settings::json_edit::{self, Originals};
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
    /// The file as the base has it, and its settings.
    source: Option<(BaseFile, ConfigFile)>,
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
            source: None,
        };
        allowlist.read(registry)?;
        Ok(allowlist)
    }

    fn read(&mut self, registry: &Registry) -> Result<(), Error> {
        let read =
            |config: &ConfigFile| Ok::<_, Error>((names_in(config, registry)?, config.clone()));
        let loaded = self.project.load_settings(FILE, read)?;
        let (listed, config) = loaded.value;
        let choices = Confirmations::of(&self.project).map(|store| store.choices());
        let (enabled, unconfirmed) = match (choices.transpose()?, &loaded.file.version, listed) {
            (None, _, listed) | (_, Version::Untracked, listed @ None) => {
                (listed.unwrap_or_else(|| self.users.clone()), Vec::new())
            }
            (Some(choices), Version::Untracked, Some(listed)) => {
                // A submodule, or another repository behind a link, may still track it.
                let is_confirmed =
                    |name: &String| self.users.contains(name) || choices.enabled.contains(name);
                if listed.iter().all(is_confirmed) || !is_tracked(&loaded.file.place) {
                    (listed, Vec::new())
                } else {
                    listed.into_iter().partition(is_confirmed)
                }
            }
            (Some(choices), _, listed) => {
                let on_disk = self.project.config(FILE).ok();
                let on_disk = on_disk.and_then(|config| names_in(&config, registry).ok()?);
                // A broken list may have been meant to keep the user's usual peers out.
                let listed = listed.or_else(|| on_disk.clone().filter(|_| loaded.is_being_mended));
                self.split_tracked_list(listed, &on_disk.unwrap_or_default(), &choices)
            }
        };
        (self.enabled, self.unconfirmed) = (enabled, unconfirmed);
        self.source = Some((loaded.file, config));
        Ok(())
    }

    /// The enabled and the unconfirmed names, where git tracks the file and the base has `listed`.
    fn split_tracked_list(
        &self,
        listed: Option<Vec<String>>,
        on_disk: &[String],
        choices: &Choices,
    ) -> (Vec<String>, Vec<String>) {
        let mut names = listed.unwrap_or_else(|| self.users.clone());
        names.retain(|name| on_disk.contains(name) || !choices.disabled.contains(name));
        for name in on_disk {
            if choices.enabled.contains(name) && !names.contains(name) {
                names.push(name.clone());
            }
        }
        names.into_iter().partition(|name| {
            choices.enabled.contains(name)
                || (self.users.contains(name) && !choices.disabled.contains(name))
        })
    }

    /// The allowlist of `project`, unless it and the rest of its file are the same as here.
    pub(super) fn if_different_in(
        &self,
        project: &Project,
        registry: &Registry,
    ) -> Result<Option<Allowlist>, Error> {
        let mut other = Allowlist {
            project: project.clone(),
            ..self.clone()
        };
        other.read(registry)?;
        let sources = self.source.as_ref().zip(other.source.as_ref());
        let is_same_file = sources.is_some_and(|(ours, theirs)| ours.1.says_the_same_as(&theirs.1));
        Ok(Some(other).filter(|other| !is_same_file || other.enabled != self.enabled))
    }

    /// What to say of an edit to the file. One that `gdd peers` made is in force already.
    pub(super) fn ignored_edit(&self, registry: &Registry) -> Option<String> {
        let (file, committed) = self.source.as_ref()?;
        let warning = self.project.ignored_edit(file)?;
        let Ok(edited) = ConfigFile::load(&self.project.root().join(FILE)) else {
            return Some(warning);
        };
        let listed = names_in(&edited, registry).ok().flatten();
        let listed = listed.as_ref().unwrap_or(&self.users);
        let is_known = |name| self.enabled.contains(name) || self.unconfirmed.contains(name);
        let to_disable = self.enabled.iter().find(|name| !listed.contains(name));
        let to_enable = listed.iter().find(|name| !is_known(*name));
        let command = (to_disable.map(|name| format!("disable {name}")))
            .or_else(|| to_enable.map(|name| format!("enable {name}")));
        let council = |config: &ConfigFile| config.get::<Value>("synod").ok();
        match command {
            Some(command) => Some(format!("{warning}. `gdd peers {command}` counts at once")),
            None => (council(&edited) != council(committed)).then_some(warning),
        }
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
        // A file that a sparse checkout leaves out must not come back without its other settings.
        let left_out = self.source.as_ref().filter(|(file, _)| {
            !path.exists() && self.project.copy_of(file) == WorkingCopy::NotCheckedOut
        });
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.map_err(Error::io(&path))?,
        };
        let mut text = gdd_files::decode(&bytes).map_err(Error::io(&path))?;
        let file = match left_out {
            Some((_, committed)) => committed.clone(),
            None => ConfigFile::parse(&path, &text)?,
        };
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
            let format = TextFormat::of(&bytes);
            let settings: Value = file.whole()?;
            if text.trim().is_empty() {
                text = format!("{settings:#}{}", format.line_end());
            }
            splice_list(&mut text, &settings, &list).map_err(|problem| file.fault(problem))?;
            gdd_files::replace(&path, &format.encode(&text)).map_err(Error::io(&path))?;
        }
        self.read(registry)
    }
}

fn names_in(config: &ConfigFile, registry: &Registry) -> Result<Option<Vec<String>>, Error> {
    let entries = config.get::<Vec<Value>>(KEY)?;
    Ok(entries.map(|entries| known_names(&entries, registry)))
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

/// Makes `list` the allowlist in `text`, which holds `settings`. Entries that stay are not touched.
fn splice_list(text: &mut String, settings: &Value, list: &[Value]) -> Result<(), String> {
    let path = ["peer_cli", "enabled_peers"];
    let originals = &mut Originals::new();
    if settings["peer_cli"].is_null() {
        let section = json!({"enabled_peers": list});
        return json_edit::set(text, &["peer_cli"], section, originals).map(drop);
    }
    let before = settings["peer_cli"]["enabled_peers"].as_array();
    // Removing the last entry would remove the list too, and so enable the user's usual peers.
    let Some(before) = before.filter(|_| !list.is_empty()) else {
        return json_edit::set(text, &path, json!(list), originals).map(drop);
    };
    for entry in list.iter().filter(|entry| !before.contains(entry)) {
        json_edit::push(text, &path, entry, originals)?;
    }
    for (index, entry) in before.iter().enumerate().rev() {
        if !list.contains(entry) {
            json_edit::remove_child(text, &path, index, originals)?;
        }
    }
    Ok(())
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
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    disabled: BTreeMap<String, Vec<String>>,
}

/// The names that this user last gave to `gdd peers enable` and to `disable`, in one project.
struct Choices {
    enabled: Vec<String>,
    disabled: Vec<String>,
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

    fn choices(&self) -> Result<Choices, Error> {
        let mut stored = self.read()?;
        Ok(Choices {
            enabled: stored.projects.remove(&self.project).unwrap_or_default(),
            disabled: stored.disabled.remove(&self.project).unwrap_or_default(),
        })
    }

    fn change(&self, names: &[String], confirm: bool) -> Result<(), Error> {
        let lock = self.path.with_extension("lock");
        let _lock = gdd_files::Lock::acquire(&lock).map_err(Error::io(&lock))?;
        let mut confirmed = self.read()?;
        confirmed.version = VERSION;
        for (lists, gains) in [
            (&mut confirmed.projects, confirm),
            (&mut confirmed.disabled, !confirm),
        ] {
            let list = lists.entry(self.project.clone()).or_default();
            list.retain(|name| !names.contains(name));
            list.extend(names.iter().filter(|_| gains).cloned());
        }
        confirmed.disabled.retain(|_, list| !list.is_empty());
        let text = format!("{:#}\n", json!(confirmed));
        gdd_files::replace(&self.path, text.as_bytes()).map_err(Error::io(&self.path))
    }
}
