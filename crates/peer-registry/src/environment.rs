//! The variables that the host handed over, and the keys among them.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Set for every program that gdd asks, so that a gdd started by it asks no one.
pub(crate) const INSIDE_PEER: &str = "GDD_INSIDE_PEER";

/// These can write to the user's repositories, which a reviewer has no need to.
pub(crate) const FORGE_TOKENS: [&str; 10] = [
    "CI_JOB_TOKEN",
    "CI_REPOSITORY_URL",
    "FORGEJO_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITEA_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "GITLAB_TOKEN",
];

const SECRET_ENDINGS: [&str; 4] = ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"];
/// Shorter values are stand-ins such as `none`, and masking them would garble ordinary words.
const SHORTEST_SECRET: usize = 6;
/// A prompt or an answer may hold a patch, so it is changed only for what is surely a key.
pub(crate) const SHORTEST_SURE_SECRET: usize = 12;
pub(crate) const MASK: &str = "[redacted]";

pub(crate) struct Environment {
    pub(crate) variables: Vec<(OsString, OsString)>,
    /// Longest first, as one may hold another. A key command adds to them.
    secrets: Mutex<Vec<Secret>>,
}

struct Secret {
    value: String,
    /// It is surely a key, so it is masked in answers as well as in errors.
    is_sure: bool,
}

impl Environment {
    pub(crate) fn new(variables: Vec<(OsString, OsString)>, key_names: &[&str]) -> Environment {
        let secrets: Vec<String> = variables
            .iter()
            .filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?.trim())))
            .filter(|(name, _)| {
                key_names.iter().any(|key| same_name(name.as_ref(), key))
                    || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
            })
            .map(|(_, value)| value.to_owned())
            .collect();
        let environment = Environment {
            variables,
            secrets: Mutex::default(),
        };
        secrets
            .iter()
            .for_each(|secret| environment.add_secret(secret));
        environment
    }

    pub(crate) fn add_secret(&self, value: &str) {
        self.add_mask(value, value.len() >= SHORTEST_SURE_SECRET);
    }

    /// For a value that may be private, but may also be an ordinary word in an answer.
    pub(crate) fn hide_in_errors(&self, value: &str) {
        self.add_mask(value, false);
    }

    fn add_mask(&self, value: &str, is_sure: bool) {
        let mut secrets = self.secrets();
        let is_known = |known: &Secret| known.value == value && known.is_sure == is_sure;
        if value.len() >= SHORTEST_SECRET && !secrets.iter().any(is_known) {
            let place = secrets.partition_point(|known| known.value.len() > value.len());
            let value = value.to_owned();
            secrets.insert(place, Secret { value, is_sure });
        }
    }

    fn secrets(&self) -> MutexGuard<'_, Vec<Secret>> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn raw(&self, name: &str) -> Option<&OsStr> {
        let found = self.variables.iter().rfind(|(it, _)| same_name(it, name));
        found.map(|(_, value)| value.as_os_str())
    }

    /// A variable's trimmed text. A blank one counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        Some(self.raw(name)?.to_str()?.trim()).filter(|value| !value.is_empty())
    }

    /// What a program inherits: no forge's token, unless it is the one of `key_names` that the
    /// program signs in with.
    #[cfg(feature = "cli")]
    pub(crate) fn for_program(&self, key_names: &[String]) -> Vec<(OsString, OsString)> {
        let key = key_names.iter().find(|name| self.get(name).is_some());
        let mut variables = self.variables.clone();
        variables.retain(|(name, _)| {
            key.is_some_and(|key| same_name(name, key))
                || !FORGE_TOKENS.iter().any(|token| same_name(name, token))
        });
        variables
    }

    /// The one lookup behind both detection and launch; on Windows it finds `.cmd` shims.
    ///
    /// Relative folders are passed over: they would let a repository supply the program.
    pub(crate) fn find_program(&self, program: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.raw("PATH").unwrap_or_default());
        let path = std::env::join_paths(folders.filter(|folder| folder.is_absolute())).ok()?;
        let program = match program.strip_prefix("~/") {
            Some(rest) => Path::new(self.raw("HOME").or(self.raw("USERPROFILE"))?).join(rest),
            None => PathBuf::from(program),
        };
        if program.is_absolute() {
            return which::which_in(&program, None::<&str>, program.parent()?).ok();
        }
        which::which_in_global(program, Some(path))
            .ok()?
            .find(|found| found.is_absolute())
    }

    pub(crate) fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask(text, |_| true)
    }

    pub(crate) fn redact_answer<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask(text, |secret| secret.is_sure)
    }

    fn mask<'a>(&self, text: &'a str, applies: fn(&Secret) -> bool) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in self.secrets().iter() {
            if applies(secret) && text.contains(&secret.value) {
                text = Cow::Owned(text.replace(&secret.value, MASK));
            }
        }
        text
    }
}

fn same_name(name: &OsStr, wanted: &str) -> bool {
    name == wanted || (cfg!(windows) && name.eq_ignore_ascii_case(wanted))
}
