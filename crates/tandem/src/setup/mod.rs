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

mod allowed_tools;
mod claude;
mod claude_hook;
mod clients;
mod context;
mod doctor;
mod edit;
mod file;
mod gsd;
mod hook;
mod lines;
mod manager_entry;
mod manager_kind;
mod managers;
mod own_edits;
mod plan;
mod receipt;
mod server_entry;
mod shell;
mod team;
mod team_job;

use std::fmt;

pub use clients::Client;
pub use context::Setup;
pub use doctor::{Check, Health};
pub use own_edits::OwnEdits;
pub use plan::{FileEdit, Plan};
pub use team_job::Forge;

use self::edit::Step;
use crate::Error;

/// Something that can be set up and removed by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Part {
    /// gdd's MCP server in a client's settings, and instructions for its agent.
    Client(Client),
    /// The gate as a git hook and, with [`Client::Claude`], as a hook of Claude Code, which is
    /// then also reminded of unreviewed work.
    Hook,
    /// Review checkpoints in an installed get-shit-done.
    Gsd,
    /// The user's key among the allowed signers, a `pre-push` hook that attests, and a CI job.
    Team,
    /// A review of each of Claude Code's plans before the user is asked. It needs [`Client::Claude`].
    Plans,
}

impl Part {
    fn all() -> impl Iterator<Item = Part> {
        let clients = Client::ALL.iter().copied().map(Part::Client);
        clients.chain([Part::Hook, Part::Gsd, Part::Plans, Part::Team])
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
            Part::Team => "team",
            Part::Plans => "plans",
        })
    }
}

const CLAUDE: Part = Part::Client(Client::Claude);

impl Setup {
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
            // These are choices, and not something that is found.
            Part::Plans | Part::Team => false,
        };
        Part::all().filter(is_available).collect()
    }

    /// What has been set up in this project, though it may need repair.
    pub fn installed(&self) -> Vec<Part> {
        let is_installed = |part: &Part| match part {
            Part::Hook => {
                // A manager's entry does not count, as it may have come with the clone.
                let mut traces = self
                    .hooks()
                    .map(|hooks| hooks.possible_steps())
                    .unwrap_or_default();
                traces.push(self.claude_hook());
                traces.iter().any(Step::is_present)
            }
            Part::Gsd => self.gsd_steps().iter().take(2).all(Step::is_present),
            Part::Team => self.push_hooks().iter().any(Step::is_present),
            Part::Client(client) => self.has_client(*client),
            Part::Plans => self.plan_steps().first().is_some_and(Step::is_present),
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
        let has = |part| parts.contains(&part) || installed.contains(&part);
        if parts.contains(&Part::Plans) && !has(CLAUDE) {
            let problem = "only Claude Code's plans can be reviewed unasked; add `--client claude`";
            let problem = problem.to_owned();
            return Err(Error::CannotApply { problem });
        }
        if parts.contains(&CLAUDE)
            && !installed.contains(&CLAUDE)
            && let Some(note) = self.local_settings_note()
        {
            plan.note(note);
        }
        for part in parts {
            for step in self.former_steps(*part) {
                plan.remove(&step)?;
            }
            if *part == Part::Hook {
                self.add_hooks(&mut plan)?;
                continue;
            }
            if *part == Part::Team {
                self.add_team(&mut plan)?;
                continue;
            }
            for step in self.steps(*part)? {
                if step.is_unmarked() && step.is_present() && !installed.contains(part) {
                    plan.keep(&step)?;
                }
                plan.add(&step)?;
            }
            if let Part::Client(client) = part
                && let Some(note) = client
                    .first_start_note()
                    .filter(|_| !installed.contains(part))
            {
                plan.note(note);
            }
        }
        if (parts.contains(&Part::Hook) || parts.contains(&CLAUDE))
            && has(Part::Hook)
            && has(CLAUDE)
        {
            for step in self.claude_gate() {
                plan.add(&step)?;
            }
        }
        Ok(plan)
    }

    /// Plans to take these parts out, leaving what another part or another project still needs.
    pub fn remove(&self, parts: &[Part]) -> Result<Plan, Error> {
        let mut plan = Plan::new(self)?;
        let mut parts = parts.to_vec();
        if parts.contains(&CLAUDE) {
            parts.push(Part::Plans);
        }
        let steps_of = |parts: &[Part]| -> Vec<Step> {
            parts
                .iter()
                .flat_map(|part| {
                    [
                        self.steps(*part).unwrap_or_default(),
                        self.former_steps(*part),
                    ]
                })
                .flatten()
                .collect()
        };
        let mut staying = self.installed();
        let has_gsd = staying.contains(&Part::Gsd);
        staying.retain(|it| !parts.contains(it));
        let needed = steps_of(&staying);
        let mut leaving = steps_of(&parts);
        if parts.contains(&Part::Hook) || parts.contains(&CLAUDE) {
            leaving.extend(self.claude_gate());
        }
        for step in leaving {
            if (has_gsd || !step.is_unmarked()) && !needed.iter().any(|it| it.is_same(&step)) {
                plan.remove(&step)?;
            }
        }
        Ok(plan)
    }

    /// Plans to take every part out, with whatever is left of one that was partly deleted.
    pub fn remove_all(&self) -> Result<Plan, Error> {
        let mut plan = self.remove(&Part::all().collect::<Vec<_>>())?;
        let folders = [".design", ".orchestrator"].map(|name| self.project.state_root().join(name));
        let state =
            (self.project.database().into_iter().chain(folders)).filter(|path| path.exists());
        let state: Vec<String> = state.map(|path| self.show(&path)).collect();
        if !state.is_empty() {
            let state = state.join(", ");
            plan.note(format!(
                "your reviews, settings and records stay, in {state}"
            ));
        }
        Ok(plan)
    }

    fn steps(&self, part: Part) -> Result<Vec<Step>, Error> {
        match part {
            Part::Client(client) => Ok(self.client_steps(client)),
            Part::Hook => {
                let hooks = self.hooks()?;
                Ok([hooks.possible_steps(), self.manager_entries(&hooks)].concat())
            }
            Part::Gsd => Ok(self.gsd_steps()),
            Part::Team => Ok(self.team_steps()),
            Part::Plans => Ok(self.plan_steps()),
        }
    }

    /// What an earlier set-up of this part may have left where it no longer belongs.
    fn former_steps(&self, part: Part) -> Vec<Step> {
        match part {
            Part::Client(client) => self.former_instructions(client),
            _ => Vec::new(),
        }
    }
}
