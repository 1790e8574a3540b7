//! The council's settings, from files, variables and flags, each with its origin.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gdd_synod::Settings;
use serde::Serialize;
use serde_json::{Map, Value};

use super::CouncilError;
use crate::ConfigFile;

const VARIABLES: [(&str, &str); 9] = [
    ("SYNOD_V2_AUTO_CLASSIFY", "auto_classify"),
    ("SYNOD_V2_DYNAMIC_ROUNDS", "dynamic_rounds"),
    ("SYNOD_V2_ADAPTIVE_TIMEOUT", "adaptive_timeout"),
    ("SYNOD_EVIDENCE_FIRST", "evidence_first"),
    ("SYNOD_DEBATE_GATE", "debate_gate"),
    ("SYNOD_GATE_AGREE_THRESHOLD", "gate_agree_threshold"),
    ("SYNOD_GATE_MIN_CONF", "gate_min_conf"),
    ("SYNOD_ANONYMIZE", "anonymize"),
    ("SYNOD_EXEC_ARBITER", "exec_arbiter"),
];
const SESSION_DIR: &str = "SYNOD_SESSION_DIR";
/// A project's file comes with a clone, so it may not run commands or choose where gdd writes.
pub(crate) const USERS_OWN: [&str; 2] = ["exec_arbiter", "session_dir"];

/// The variable that overrides a key.
pub(crate) fn variable_of(key: &str) -> Option<&'static str> {
    let mut all = VARIABLES.into_iter().chain([(SESSION_DIR, "session_dir")]);
    all.find_map(|(variable, own)| (own == key).then_some(variable))
}

/// One of the council's settings, as it was resolved.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CouncilSetting {
    /// Its key under `synod` in a settings file.
    pub key: String,
    /// Its value, if it has one.
    pub value: Option<String>,
    /// The flag, variable or file that set it, or `default`.
    pub origin: String,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Layers {
    pub(super) settings: Settings,
    pub(super) session_dir: Option<PathBuf>,
    /// For `seats` and `chair`: the peers, and whether the user named them for this run. Those
    /// from a file must be enabled.
    pub(super) peers: BTreeMap<String, (Vec<String>, bool)>,
    origins: BTreeMap<String, String>,
    /// What [`Layers::load`] was given, besides the project's file, and the origins that it found.
    user: Option<ConfigFile>,
    variables: Vec<(OsString, OsString)>,
    loaded_origins: BTreeMap<String, String>,
}

impl Layers {
    pub(super) fn load(
        user: Option<&ConfigFile>,
        project: &ConfigFile,
        environment: &[(OsString, OsString)],
    ) -> Result<Layers, CouncilError> {
        let mut layers = Layers::default();
        if let Some(user) = user {
            layers.read(user, true)?;
        }
        layers.read(project, false)?;
        let is_ours = |(name, value): &&(OsString, OsString)| {
            name.as_encoded_bytes().starts_with(b"SYNOD_") && !value.is_empty()
        };
        let variables: Vec<_> = environment.iter().filter(is_ours).cloned().collect();
        for (name, value) in &variables {
            if name == SESSION_DIR {
                layers.session_dir = Some(value.into());
                layers
                    .origins
                    .insert("session_dir".to_owned(), SESSION_DIR.to_owned());
            } else if let Some((variable, key)) =
                VARIABLES.iter().find(|(variable, _)| name == variable)
            {
                layers.set(key, &value.to_string_lossy(), variable)?;
            }
        }
        Ok(Layers {
            user: user.cloned(),
            variables,
            loaded_origins: layers.origins.clone(),
            ..layers
        })
    }

    /// The same layers with another version of the project's file. What has been set since they
    /// were loaded stays.
    pub(super) fn with_project_file(&self, project: &ConfigFile) -> Result<Layers, CouncilError> {
        let mut layers = Layers::load(self.user.as_ref(), project, &self.variables)?;
        let later_origin = |key: &str| {
            let origin = self.origins.get(key);
            origin.filter(|_| origin != self.loaded_origins.get(key))
        };
        for (key, (specs, by_user)) in &self.peers {
            if let Some(origin) = later_origin(key) {
                layers.name_peers(key, specs.clone(), origin, *by_user);
            }
        }
        for (key, value) in self.settings.entries() {
            if let Some((value, origin)) = value.zip(later_origin(&key)) {
                layers.set(&key, &value, origin)?;
            }
        }
        Ok(layers)
    }

    fn read(&mut self, file: &ConfigFile, by_user: bool) -> Result<(), CouncilError> {
        for (key, value) in file.get::<Map<String, Value>>("synod")?.unwrap_or_default() {
            let dotted = format!("synod.{key}");
            let origin = format!("`{dotted}` in {}", file.path().display());
            match (key.as_str(), value) {
                (_, Value::Null) => {}
                (key, _) if !by_user && USERS_OWN.contains(&key) => {
                    let problem =
                        "only your own settings file or the environment may set it".to_owned();
                    return Err(CouncilError::Setting { origin, problem });
                }
                ("seats", _) => {
                    self.name_peers(&key, file.get(&dotted)?.unwrap_or_default(), &origin, false)
                }
                ("chair", _) => {
                    let chair = Vec::from_iter(file.get::<String>(&dotted)?);
                    self.name_peers(&key, chair, &origin, false);
                }
                ("session_dir", _) => {
                    self.session_dir = file.get(&dotted)?;
                    self.origins.insert(key, origin);
                }
                (_, Value::Bool(on)) => self.set(&key, if on { "1" } else { "0" }, &origin)?,
                (_, Value::String(word)) => self.set(&key, &word, &origin)?,
                (_, other) => self.set(&key, &other.to_string(), &origin)?,
            }
        }
        Ok(())
    }

    pub(super) fn set(&mut self, key: &str, value: &str, origin: &str) -> Result<(), CouncilError> {
        self.settings
            .set(key, value)
            .map_err(|error| CouncilError::Setting {
                origin: origin.to_owned(),
                problem: error.to_string(),
            })?;
        self.origins.insert(key.to_owned(), origin.to_owned());
        Ok(())
    }

    /// Sets a value that nobody else has set.
    pub(super) fn suggest(&mut self, key: &str, value: &str) -> Result<(), CouncilError> {
        if self.origins.contains_key(key) {
            return Ok(());
        }
        self.set(key, value, "default")
    }

    pub(super) fn name_peers(
        &mut self,
        key: &str,
        specs: Vec<String>,
        origin: &str,
        by_user: bool,
    ) {
        self.peers.insert(key.to_owned(), (specs, by_user));
        self.origins.insert(key.to_owned(), origin.to_owned());
    }

    pub(super) fn list(&self, sessions: &Path) -> Vec<CouncilSetting> {
        let peers = ["seats", "chair"]
            .map(|key| (key.to_owned(), self.peers.get(key).map(|it| it.0.join(" "))));
        let folder = Some(sessions.display().to_string());
        let entries = peers.into_iter().chain(self.settings.entries());
        let entries = entries.chain([("session_dir".to_owned(), folder)]);
        let setting = |(key, value): (String, _)| {
            let origin = self.origins.get(&key).map_or("default", String::as_str);
            let origin = origin.to_owned();
            CouncilSetting { key, value, origin }
        };
        entries.map(setting).collect()
    }
}
