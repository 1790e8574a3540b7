//! The project, the user's folders and the environment that every part of the set-up works from.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{file, shell};
use crate::Project;
use crate::project::real_path;

/// One user's set-up of one project.
#[derive(Debug, Clone)]
pub struct Setup {
    pub(super) project: Project,
    pub(super) home: PathBuf,
    pub(super) user_config: PathBuf,
    pub(super) receipt: PathBuf,
    pub(super) environment: HashMap<OsString, OsString>,
    binary: Option<PathBuf>,
    /// How clients and hooks start gdd.
    pub(super) program: String,
    pub(super) forge: Option<super::Forge>,
}

impl Setup {
    /// `user_config` is the user's own settings file, which need not exist. What must be remembered
    /// for a removal is kept beside it.
    pub fn new(project: &Project, home: &Path, user_config: &Path) -> Setup {
        Setup {
            project: project.clone(),
            home: file::resolve(home).unwrap_or_else(|_| home.to_owned()),
            user_config: user_config.to_owned(),
            receipt: user_config.with_file_name("setup.json"),
            environment: HashMap::new(),
            binary: None,
            program: "gdd".to_owned(),
            forge: None,
        }
    }

    /// Gives it the user's variables: `PATH`, keys, and those that move a client's settings.
    pub fn with_environment(
        mut self,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Setup {
        let names = environment
            .into_iter()
            .map(|(name, value)| match cfg!(windows) {
                true => (name.to_ascii_uppercase(), value),
                false => (name, value),
            });
        self.environment = names.collect();
        self.choose_program_name()
    }

    /// Names the gdd binary.
    ///
    /// It is written as plain `gdd`, which suits a file that a team shares, if that is what `PATH`
    /// leads to. The name may be taken: Homebrew's GNU `dd` has it.
    pub fn with_program(mut self, program: &Path) -> Setup {
        self.binary = Some(program.to_owned());
        self.choose_program_name()
    }

    fn choose_program_name(mut self) -> Setup {
        let real = |path: &Path| real_path(path).unwrap_or_else(|_| path.to_owned());
        let on_path = || self.find_program("gdd").map(|it| real(&it));
        let binary = self.binary.as_deref().map(real);
        let other = binary.filter(|binary| on_path().as_ref() != Some(binary));
        self.program =
            other.map_or_else(|| "gdd".to_owned(), |it| shell::with_forward_slashes(&it));
        self
    }

    /// A path in short: from the project's root, or from `~`.
    pub fn show(&self, path: &Path) -> String {
        match (
            path.strip_prefix(self.project.root()),
            path.strip_prefix(&self.home),
        ) {
            (Ok(inside), _) => shell::with_forward_slashes(inside),
            (_, Ok(inside)) => format!("~/{}", shell::with_forward_slashes(inside)),
            _ => shell::with_forward_slashes(path),
        }
    }

    /// One of gdd's texts, with the command that starts gdd.
    pub(super) fn fill_in_program(&self, text: &str) -> String {
        text.replace("{gdd}", &shell::quote(&self.program))
    }

    pub(super) fn variable(&self, name: &str) -> Option<PathBuf> {
        let value = self.environment.get(std::ffi::OsStr::new(name))?;
        std::path::absolute(value).ok()
    }

    pub(super) fn find_program(&self, name: &str) -> Option<PathBuf> {
        let path = self.environment.get(std::ffi::OsStr::new("PATH"));
        which::which_in(name, path, self.project.root()).ok()
    }

    /// Whether a folder must stay, even when it is empty.
    pub(super) fn must_keep_folder(&self, folder: &Path) -> bool {
        let kept = [self.project.root(), self.project.state_root(), &self.home];
        kept.iter().any(|kept| kept.starts_with(folder))
    }
}
