//! Review checkpoints for an installed get-shit-done, by additions only.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::allowed_tools::TOOLS;
use super::edit::{Edit, Step};
use super::lines::Block;
use super::{Client, Setup};
use crate::Error;

const COMMANDS: [(&str, &str); 4] = [
    ("discuss-phase", include_str!("text/gsd-discuss.md")),
    ("plan-phase", include_str!("text/gsd-plan.md")),
    ("execute-phase", include_str!("text/gsd-execute.md")),
    ("verify-work", include_str!("text/gsd-verify.md")),
];

const AGENTS: [(&str, &str); 2] = [
    ("gsd-planner", include_str!("text/gsd-planner.md")),
    ("gsd-executor", include_str!("text/gsd-executor.md")),
];

impl Setup {
    /// Claude Code's folders that hold get-shit-done. With one in the project and one in the home
    /// folder, it takes agents from the first and skills from the second.
    pub(super) fn gsd_installs(&self) -> Vec<PathBuf> {
        let mut folders = vec![
            self.project.root().join(".claude"),
            self.client_home(Client::Claude),
        ];
        folders.dedup();
        folders.retain(|it| it.join("get-shit-done").is_dir());
        folders
    }

    /// The permission and the server come first: together they show that this project works in tandem.
    pub(super) fn gsd_steps(&self) -> Vec<Step> {
        let permission = Edit::Item(&["permissions", "allow"], json!(TOOLS), |it| it == TOOLS);
        let settings = self.project.root().join(".claude/settings.json");
        let mut steps = vec![
            Step::new(settings, "permission for gdd's tools", permission),
            self.server(Client::Claude),
        ];
        steps.extend(self.claude_permission());
        steps.extend(self.notes_setting());
        for install in self.gsd_installs() {
            for (_, paths, checkpoint) in checkpoints(&install) {
                let text = self.fill_in_program(&format!(
                    "{checkpoint}\n{}",
                    include_str!("text/gsd-review.md")
                ));
                steps.extend(paths.into_iter().map(|path| Step {
                    is_shared: install == self.client_home(Client::Claude),
                    ..Step::new(
                        path,
                        "a review checkpoint",
                        Edit::Checkpoint(Block::markdown("checkpoint", &text)),
                    )
                }));
            }
        }
        steps
    }

    /// Lets get-shit-done's bookkeeping through the gate. Its settings file is left for it to create.
    pub(super) fn notes_setting(&self) -> Option<Step> {
        let path = self.project.root().join(crate::settings::planning::FILE);
        let edit = Edit::Setting(&["review", "required_gates", "notes"], json!(false));
        path.exists()
            .then(|| Step::new(path, "no review of progress notes", edit))
    }

    /// Refuses to set up half of the checkpoints.
    pub(super) fn require_gsd(&self) -> Result<(), Error> {
        let refuse = |problem| Err(Error::CannotApply { problem });
        let installs = self.gsd_installs();
        if installs.is_empty() {
            return refuse(format!(
                "get-shit-done is in neither .claude nor {}; install it with `npx get-shit-done-cc --claude`",
                self.show(&self.client_home(Client::Claude))
            ));
        }
        let all: Vec<_> = installs.iter().flat_map(|it| checkpoints(it)).collect();
        let is_found = |name: &str| all.iter().any(|it| it.0 == name && !it.1.is_empty());
        let names = COMMANDS.iter().chain(&AGENTS).map(|it| it.0);
        match names
            .filter(|it| !is_found(it))
            .collect::<Vec<_>>()
            .as_slice()
        {
            [] => Ok(()),
            missing => refuse(format!(
                "this get-shit-done has no {}; install it in full with `npx get-shit-done-cc --claude`",
                missing.join(", ")
            )),
        }
    }
}

/// Each checkpoint's name, the files of this install that take it, and its text.
fn checkpoints(install: &Path) -> Vec<(&'static str, Vec<PathBuf>, &'static str)> {
    let commands = COMMANDS.map(|(name, text)| {
        let places = vec![
            format!("commands/gsd/{name}.md"),
            format!("skills/gsd-{name}/SKILL.md"),
        ];
        (name, places, text)
    });
    let agents = AGENTS.map(|(name, text)| (name, vec![format!("agents/{name}.md")], text));
    let existing = |places: Vec<String>| {
        places
            .iter()
            .map(|it| install.join(it))
            .filter(|it| it.is_file())
            .collect()
    };
    let all = commands.into_iter().chain(agents);
    all.map(|(name, places, text)| (name, existing(places), text))
        .collect()
}
