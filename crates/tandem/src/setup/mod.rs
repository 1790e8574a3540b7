//! Sets up agents and git to go through gdd, undoes that, and checks it.
//!
//! ```
//! use gdd_tandem::Project;
//! use gdd_tandem::setup::{Client, Part, Setup};
//!
//! # let folder = tempfile::tempdir()?;
//! # let (root, home) = (folder.path(), folder.path().join("home"));
//! let setup = Setup::new(&Project::at(root)?, &home, &home.join("gdd/config.json"));
//! let parts = [Part::Client(Client::Cursor)];
//! let plan = setup.install(&parts)?;
//! assert_eq!(plan.edits().count(), 2);
//! plan.apply()?;
//! assert_eq!(setup.installed(), parts);
//!
//! setup.remove(&parts)?.apply()?;
//! assert!(!root.join(".cursor").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clients;
mod doctor;
mod edit;
mod file;
mod gsd;
mod hook;
mod lines;
mod manager_entry;
mod managers;
mod plan;
mod receipt;
mod server;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

pub use clients::Client;
pub use doctor::{Check, Health};
pub use plan::{FileEdit, Plan};

use self::edit::Step;
use crate::project::real_path;
use crate::{Error, Project};

/// Something that can be set up and removed by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Part {
    /// gdd's MCP server in a client's settings, and instructions for its agent.
    Client(Client),
    /// The gate as a git hook and, with [`Client::Claude`], as a hook of Claude Code.
    Hook,
    /// Review checkpoints in an installed get-shit-done.
    Gsd,
}

impl Part {
    fn all() -> impl Iterator<Item = Part> {
        let clients = Client::ALL.iter().copied().map(Part::Client);
        clients.chain([Part::Hook, Part::Gsd])
    }

    /// The flag of `gdd init` that asks for it.
    fn flag(self) -> String {
        match self {
            Part::Client(client) => format!("--client {client}"),
            _ => format!("--{self}"),
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Part::Client(client) => client.name(),
            Part::Hook => "hook",
            Part::Gsd => "gsd",
        })
    }
}

const CLAUDE: Part = Part::Client(Client::Claude);

/// One user's set-up of one project.
#[derive(Debug, Clone)]
pub struct Setup {
    project: Project,
    home: PathBuf,
    user_config: PathBuf,
    receipt: PathBuf,
    environment: HashMap<OsString, OsString>,
    binary: Option<PathBuf>,
    /// How clients and hooks start gdd.
    program: String,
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
        self.name_program()
    }

    /// Names the gdd binary.
    ///
    /// It is written as plain `gdd`, which suits a file that a team shares, if that is what `PATH`
    /// leads to. The name may be taken: Homebrew's GNU `dd` has it.
    pub fn with_program(mut self, program: &Path) -> Setup {
        self.binary = Some(program.to_owned());
        self.name_program()
    }

    fn name_program(mut self) -> Setup {
        let real = |path: &Path| real_path(path).unwrap_or_else(|_| path.to_owned());
        let on_path = || self.find_program("gdd").map(|it| real(&it));
        let binary = self.binary.as_deref().map(real);
        let other = binary.filter(|binary| on_path().as_ref() != Some(binary));
        self.program = other.map_or_else(|| "gdd".to_owned(), |it| hook::slashed(&it));
        self
    }

    /// What could be set up here: clients on `PATH`, the hook in a git repository, and an installed
    /// get-shit-done.
    pub fn available(&self) -> Vec<Part> {
        let is_available = |part: &Part| match part {
            Part::Client(client) => client
                .programs()
                .iter()
                .any(|it| self.find_program(it).is_some()),
            Part::Hook => self.project.repository().is_some(),
            Part::Gsd => !self.gsd_installs().is_empty(),
        };
        Part::all().filter(is_available).collect()
    }

    /// What has been set up in this project, though it may need repair.
    pub fn installed(&self) -> Vec<Part> {
        let is_installed = |part: &Part| match part {
            Part::Hook => {
                // A manager's entry does not count, as it may have come with the clone.
                let mut traces = self.hooks().map(|hooks| hooks.traces()).unwrap_or_default();
                traces.push(self.claude_hook());
                traces.iter().any(Step::is_present)
            }
            Part::Gsd => self.gsd_steps().iter().take(2).all(Step::is_present),
            Part::Client(client) => {
                (self.client_steps(*client).first()).is_some_and(Step::is_present)
            }
        };
        Part::all().filter(is_installed).collect()
    }

    /// Plans to set up these parts, or to bring them up to date.
    pub fn install(&self, parts: &[Part]) -> Result<Plan, Error> {
        let mut plan = Plan::new(self)?;
        if parts.contains(&Part::Gsd) {
            self.require_gsd()?;
            if self.notes_setting().is_none() {
                plan.note(
                    "get-shit-done has not started a project here; run `gdd init --gsd` again once it \
                     has, or the gate will want a review of every STATE.md and SUMMARY.md",
                );
            }
        }
        let installed = self.installed();
        for part in parts {
            if *part == Part::Hook {
                self.add_hooks(&mut plan)?;
                continue;
            }
            for step in self.steps(*part)? {
                if step.is_unmarked() && step.is_present() && !installed.contains(part) {
                    plan.keep(&step)?;
                }
                plan.add(&step)?;
            }
            if let Part::Client(client) = part
                && let Some(note) = client.first_start().filter(|_| !installed.contains(part))
            {
                plan.note(note);
            }
        }
        if parts.contains(&Part::Hook) && (parts.contains(&CLAUDE) || installed.contains(&CLAUDE)) {
            plan.add(&self.claude_hook())?;
        }
        Ok(plan)
    }

    /// Plans to take these parts out, leaving what another part or another project still needs.
    pub fn remove(&self, parts: &[Part]) -> Result<Plan, Error> {
        let mut plan = Plan::new(self)?;
        let steps_of = |parts: &[Part]| -> Vec<Step> {
            parts
                .iter()
                .flat_map(|it| self.steps(*it).unwrap_or_default())
                .collect()
        };
        let mut staying = self.installed();
        let has_gsd = staying.contains(&Part::Gsd);
        staying.retain(|it| !parts.contains(it));
        let needed = steps_of(&staying);
        for step in steps_of(parts) {
            if (has_gsd || !step.is_unmarked()) && !needed.iter().any(|it| it.is_same(&step)) {
                plan.remove(&step)?;
            }
        }
        if parts.contains(&Part::Hook) || parts.contains(&CLAUDE) {
            plan.remove(&self.claude_hook())?;
        }
        Ok(plan)
    }

    /// Plans to take every part out, with whatever is left of one that was partly deleted.
    pub fn remove_all(&self) -> Result<Plan, Error> {
        self.remove(&Part::all().collect::<Vec<_>>())
    }

    /// A path in short: from the project's root, or from `~`.
    pub fn show(&self, path: &Path) -> String {
        match (
            path.strip_prefix(self.project.root()),
            path.strip_prefix(&self.home),
        ) {
            (Ok(inside), _) => hook::slashed(inside),
            (_, Ok(inside)) => format!("~/{}", hook::slashed(inside)),
            _ => hook::slashed(path),
        }
    }

    fn steps(&self, part: Part) -> Result<Vec<Step>, Error> {
        match part {
            Part::Client(client) => Ok(self.client_steps(client)),
            Part::Hook => {
                let hooks = self.hooks()?;
                Ok([hooks.traces(), self.manager_entries(&hooks)].concat())
            }
            Part::Gsd => Ok(self.gsd_steps()),
        }
    }

    /// One of gdd's texts, with the command that starts gdd.
    fn fill(&self, text: &str) -> String {
        text.replace("{gdd}", &hook::quote(&self.program))
    }

    fn variable(&self, name: &str) -> Option<PathBuf> {
        let value = self.environment.get(std::ffi::OsStr::new(name))?;
        std::path::absolute(value).ok()
    }

    fn find_program(&self, name: &str) -> Option<PathBuf> {
        let path = self.environment.get(std::ffi::OsStr::new("PATH"));
        which::which_in(name, path, self.project.root()).ok()
    }

    /// Whether a folder must stay, even when it is empty.
    fn is_anchor(&self, folder: &Path) -> bool {
        self.project.root().starts_with(folder) || self.home.starts_with(folder)
    }
}
