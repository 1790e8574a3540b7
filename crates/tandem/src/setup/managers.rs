//! lefthook and pre-commit, which write git's hooks anew and so must be told about the gate.

use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::edit::{Edit, Step};
use super::file::{self, text_or_empty};
use super::hook::{BEFORE_COMMIT, Hooks, POST_COMMIT, PURPOSE};
use super::lines::Block;
use super::manager_entry::{self, Format, LEFTHOOK_SCRIPT, ManagerEntry, OLD_STAGES, STAGES};
use super::manager_kind::Manager;
use super::{Plan, Setup};
use crate::Error;

/// lefthook reads the first file that it finds, by extension and then by name.
const LEFTHOOK_EXTENSIONS: [&str; 5] = ["yml", "yaml", "json", "jsonc", "toml"];
const LEFTHOOK_NAMES: [&str; 3] = ["lefthook", ".lefthook", ".config/lefthook"];
const PRE_COMMIT_CONFIG: &str = ".pre-commit-config.yaml";

const VERSION_DEADLINE: Duration = Duration::from_secs(20);

/// The `rc` that lefthook uses, and the file that sets it.
struct Rc {
    word: String,
    config: PathBuf,
}

impl Setup {
    /// Plans the gate in git's hooks, and in the configuration of any manager that rewrites them.
    pub(super) fn add_hooks(&self, plan: &mut Plan) -> Result<(), Error> {
        let hooks = self.hooks()?;
        for step in hooks.wanted_steps() {
            if step.is_present() || !self.is_delegated(&step.path) {
                plan.add(&step)?;
            }
        }
        if hooks.is_husky {
            return Ok(());
        }
        for step in hooks.with_moved_copies(POST_COMMIT) {
            plan.remove(&step)?;
        }
        self.add_to_managers(&hooks, plan)
    }

    /// The first hook that a manager has taken over without running the gate last, and that manager.
    pub(super) fn displaced_gate(&self) -> Option<(PathBuf, Manager)> {
        let hooks = self.hooks().ok()?;
        let mut steps = BEFORE_COMMIT.into_iter().map(|hook| hooks.step(hook, ""));
        steps.find_map(|step| {
            let manager = Manager::of_hook(&step.path)?;
            (!step.is_present() && !self.is_delegated(&step.path)).then_some((step.path, manager))
        })
    }

    /// Tells each manager that the repository has a configuration for to run the gate.
    fn add_to_managers(&self, hooks: &Hooks, plan: &mut Plan) -> Result<(), Error> {
        for manager in Manager::ALL {
            let Some(mut entry) = self.manager_entry(manager) else {
                if let Some(rc) = self.lefthook_rc().filter(|_| manager == Manager::Lefthook) {
                    plan.add(&hooks.manager_script(manager))?;
                    plan.note(format!(
                        "gdd does not edit lefthook's `rc`, {}; so that the gate outlasts \
                         `lefthook install`, end that file with: {}",
                        rc.word,
                        line_for_rc()
                    ));
                }
                continue;
            };
            let is_new = !entry.is_present();
            if let Edit::Manager(ManagerEntry::PreCommit(stages)) = &mut entry.edit
                && !manager_entry::ends_with_gate(&text_or_empty(&entry.path))
                && self.has_old_pre_commit()
            {
                *stages = OLD_STAGES;
            }
            plan.add(&hooks.manager_script(manager))?;
            plan.add(&entry)?;
            if is_new && !entry.is_shared {
                plan.note(format!(
                    "{} runs the gate through {}; stage that file and commit it, so that every \
                     worktree has the entry. In other clones it does nothing until `gdd init --hook`",
                    manager.name(),
                    self.show(&entry.path)
                ));
            }
        }
        Ok(())
    }

    /// The entries that a removal takes out. One stays while another project's gate relies on it.
    pub(super) fn manager_entries(&self, hooks: &Hooks) -> Vec<Step> {
        let serves_others = |manager: Manager| {
            let script = hooks.manager_script(manager);
            let gates = text_or_empty(&script.path).matches("# gdd:begin ").count();
            gates > usize::from(script.is_present())
        };
        let mut entries = Vec::new();
        for manager in Manager::ALL
            .into_iter()
            .filter(|manager| !serves_others(*manager))
        {
            entries.extend(self.manager_entry(manager));
            if manager == Manager::Lefthook {
                // An `rc` that the user has set since may hide the one that gdd added.
                entries.extend(self.lefthook_configs().into_iter().map(rc_setting));
            }
        }
        entries
    }

    /// Whether a manager wrote this hook, and as things stand runs the gate from it.
    fn is_delegated(&self, hook: &Path) -> bool {
        match Manager::of_hook(hook) {
            Some(Manager::Lefthook) => self.lefthook_rc().is_some_and(|rc| {
                let leads_to_gate = rc.word == LEFTHOOK_SCRIPT
                    || (self.rc_file(&rc.word))
                        .is_some_and(|file| text_or_empty(&file).contains(LEFTHOOK_SCRIPT));
                leads_to_gate && text_or_empty(hook).contains(&format!(". {}", rc.word))
            }),
            Some(Manager::PreCommit) => {
                let config = self.project.work_tree().join(PRE_COMMIT_CONFIG);
                text_or_empty(hook).contains(&format!("--config={PRE_COMMIT_CONFIG}"))
                    && manager_entry::ends_with_gate(&text_or_empty(&config))
            }
            None => false,
        }
    }

    /// The edit that makes a manager run gdd's script, if it has a file that gdd may edit.
    fn manager_entry(&self, manager: Manager) -> Option<Step> {
        let top = self.project.work_tree();
        if manager == Manager::PreCommit {
            let path = Some(top.join(PRE_COMMIT_CONFIG)).filter(|path| path.is_file())?;
            let edit = Edit::Manager(ManagerEntry::PreCommit(STAGES));
            return Some(Step::new(path, PURPOSE, edit));
        }
        let rc = match self.lefthook_rc() {
            None => return self.lefthook_configs().into_iter().next().map(rc_setting),
            Some(rc) if rc.word == LEFTHOOK_SCRIPT => return Some(rc_setting(rc.config)),
            Some(rc) => rc,
        };
        // lefthook has one `rc`, so the user's own script reads gdd's.
        let path = self.rc_file(&rc.word)?;
        let is_inside = path.strip_prefix(top).is_ok_and(|inside| {
            let is_plain = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
            inside.components().all(is_plain)
        });
        // A file that came with the clone may not direct a write elsewhere.
        if !is_inside && crate::project::is_tracked(&rc.config) {
            return None;
        }
        let block = Block::comment("gate", "", line_for_rc());
        Some(Step {
            is_shared: !is_inside,
            ..Step::new(path, PURPOSE, Edit::Section(block))
        })
    }

    /// The project's file and then the user's local one, as far as they exist.
    fn lefthook_configs(&self) -> Vec<PathBuf> {
        let top = self.project.work_tree();
        let first = |kind: &str| {
            let named = |extension| {
                LEFTHOOK_NAMES.map(|name| top.join(format!("{name}{kind}.{extension}")))
            };
            let mut paths = LEFTHOOK_EXTENSIONS.into_iter().flat_map(named);
            paths.find(|path| path.is_file())
        };
        ["", "-local"].into_iter().filter_map(first).collect()
    }

    fn lefthook_rc(&self) -> Option<Rc> {
        self.lefthook_configs()
            .into_iter()
            .rev()
            .find_map(|config| {
                let text = text_or_empty(&config);
                let word = Format::of(&config, &text).rc(&text).ok()??;
                Some(Rc { word, config })
            })
    }

    /// The file that an `rc` names, unless only a shell could tell.
    fn rc_file(&self, word: &str) -> Option<PathBuf> {
        let word = word.trim_matches(['"', '\'']);
        let config =
            (self.variable("XDG_CONFIG_HOME")).unwrap_or_else(|| self.home.join(".config"));
        let starts = [
            ("~/", self.home.as_path()),
            ("$HOME/", &self.home),
            ("${HOME}/", &self.home),
            ("${XDG_CONFIG_HOME:-$HOME/.config}/", &config),
            ("", self.project.work_tree()),
        ];
        let (rest, folder) = starts
            .into_iter()
            .find_map(|(start, folder)| Some((word.strip_prefix(start)?, folder)))?;
        let path: PathBuf = folder.join(rest).components().collect();
        let is_literal = !rest.contains(['$', '`', '"', '\'', '~', '*', '\\']);
        (is_literal && file::read(&path).is_ok()).then_some(path)
    }

    /// Whether the pre-commit on `PATH` is older than 3.2, and so refuses today's names of stages.
    fn has_old_pre_commit(&self) -> bool {
        let version = || {
            let mut command = Command::new(self.find_program("pre-commit")?);
            command.arg("--version").env_clear().envs(&self.environment);
            let output = gdd_process::run(command, b"", VERSION_DEADLINE, 1 << 20).ok()?;
            let said = String::from_utf8_lossy(&output.stdout);
            let mut numbers = said
                .strip_prefix("pre-commit ")?
                .split('.')
                .map(str::parse::<u32>);
            Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
        };
        version().is_some_and(|version| version < (3, 2))
    }
}

fn rc_setting(config: PathBuf) -> Step {
    let format = Format::of(&config, &text_or_empty(&config));
    Step::new(
        config,
        PURPOSE,
        Edit::Manager(ManagerEntry::Lefthook(format)),
    )
}

fn line_for_rc() -> String {
    format!("if [ -f {LEFTHOOK_SCRIPT} ]; then . {LEFTHOOK_SCRIPT}; fi")
}
