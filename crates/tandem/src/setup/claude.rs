//! What Claude Code gets besides its server and instructions: commands, a permission and hooks.
//!
//! It reads `.claude/settings.json` only in the folder that it starts in, and heeds the permissions
//! there only once that folder is trusted. It reads the main worktree's `settings.local.json` in
//! every folder of every worktree. So that file has everything, and the shared one has the gate,
//! for those who clone the project. A command that both files name is run once.

use std::path::PathBuf;

use serde_json::json;

use super::allowed_tools::TOOLS;
use super::claude_hook::ClaudeHook;
use super::edit::{Edit, Step};
use super::lines::Block;
use super::{Setup, file, hook, shell};
use crate::project::is_tracked;

const LOCAL_SETTINGS: &str = ".claude/settings.local.json";

/// How long a plan waits for its verdict, in seconds.
const PLAN_WAIT: u64 = 900;
/// How much longer Claude Code waits for that hook, so that gdd can say why there is no verdict.
const PLAN_MARGIN: u64 = 60;

struct SlashCommand {
    name: &'static str,
    front_matter: &'static str,
    /// The arguments with which it may run gdd unasked. No wildcard may admit `--seat` or `enable`,
    /// which are the user's consent to a peer.
    allowed: &'static [&'static str],
    text: &'static str,
}

const COMMANDS: [SlashCommand; 4] = [
    SlashCommand {
        name: "synod",
        front_matter: "description: Put a question to a council of models\nargument-hint: \"[review|design|debug|idea] QUESTION, or resume\"",
        allowed: &[
            "synod -",
            "synod - --mode review",
            "synod - --mode design",
            "synod - --mode debug",
            "synod - --mode idea",
            "synod resume",
            "synod list",
            "synod status *",
            "synod show *",
        ],
        text: include_str!("text/synod.md"),
    },
    SlashCommand {
        name: "synod-setup",
        front_matter: "description: Check which models can sit on the council",
        allowed: &["synod setup", "synod doctor"],
        text: include_str!("text/synod-setup.md"),
    },
    SlashCommand {
        name: "cancel-synod",
        front_matter: "description: Stop a running deliberation\nargument-hint: \"[ID]\"",
        allowed: &["synod cancel *"],
        text: include_str!("text/cancel-synod.md"),
    },
    SlashCommand {
        name: "gdd-peers",
        front_matter: "description: Show which peers are installed and enabled",
        allowed: &["peers"],
        text: include_str!("text/gdd-peers.md"),
    },
];

impl Setup {
    pub(super) fn slash_commands(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for command in COMMANDS {
            let path = (self.project.root()).join(format!(".claude/commands/{}.md", command.name));
            let body = Block::markdown(command.name, &self.fill_in_program(command.text));
            let file = Step::new(path, "a command", Edit::OwnFile(body))
                .opening(format!("---\n{}\n---\n", command.front_matter));
            let is_users = file.path.exists() && !file.is_present();
            steps.push(file.clone());
            if !is_users {
                let rule = |arguments| self.fill_in_program(&format!("Bash({{gdd}} {arguments})"));
                let rules: Vec<String> = command.allowed.iter().map(rule).collect();
                // A list in JSON is also one in YAML.
                let list = Block::comment("tools", "", format!("allowed-tools: {}", json!(rules)));
                let edit = Edit::AllowedCommands(list);
                steps.push(Step { edit, ..file });
            }
        }
        steps
    }

    /// Lets the agent call gdd's tools without asking.
    pub(super) fn claude_permission(&self) -> Vec<Step> {
        let edit = Edit::RecordedItem(&["permissions", "allow"], TOOLS);
        self.locally([("permission for gdd's tools", edit)])
    }

    /// The gate in the settings that a team shares. It lets a command run where gdd is missing.
    pub(super) fn claude_hook(&self) -> Step {
        let path = self.project.root().join(".claude/settings.json");
        Step::new(path, hook::PURPOSE, Edit::ClaudeHook(self.gate_hook()))
    }

    /// The gate in both files, and the reminder of unreviewed work.
    pub(super) fn claude_gate(&self) -> Vec<Step> {
        let path = self.local_settings();
        let is_shared = self.project.repository().is_some() && path.exists() && is_tracked(&path);
        let mut gate = self.gate_hook();
        if !is_shared {
            gate = gate.with("onFailure", "block");
        }
        let reminder = ClaudeHook::new(&["hooks", "Stop"], &self.program, "hook claude-stop");
        let mut steps = self.locally([
            (hook::PURPOSE, Edit::ClaudeHook(gate)),
            (
                "a reminder of unreviewed work",
                Edit::ClaudeHook(reminder.with("timeout", 60)),
            ),
        ]);
        steps.push(self.claude_hook());
        steps
    }

    fn gate_hook(&self) -> ClaudeHook {
        ClaudeHook::new(
            &["hooks", "PreToolUse"],
            &self.program,
            "gate --hook claude",
        )
        .for_tools("Bash|PowerShell|Monitor")
        .with("timeout", 60)
    }

    /// The hook that has a plan reviewed comes first.
    pub(super) fn plan_steps(&self) -> Vec<Step> {
        let hook = ClaudeHook::new(&["hooks", "PreToolUse"], &self.program, "hook claude-plan")
            .with_flags(format!("--wait {PLAN_WAIT}"))
            .for_tools("ExitPlanMode")
            .with("timeout", PLAN_WAIT + PLAN_MARGIN)
            .with(
                "statusMessage",
                "The plan is under review; see `gdd status`",
            );
        self.locally([("reviews of plans", Edit::ClaudeHook(hook))])
    }

    /// What the user should know if Claude Code will not find the local settings from everywhere.
    pub(super) fn local_settings_note(&self) -> Option<String> {
        let top = self.project.main_work_tree();
        (self.local_folder() != top).then(|| {
            format!(
                "Claude Code reads gdd's hooks and permission only when it starts in {}",
                self.local_folder().display()
            )
        })
    }

    fn local_folder(&self) -> PathBuf {
        // A bare repository has no main worktree.
        let repository = self.project.repository();
        if repository.is_some_and(|found| found.main_work_tree == found.common_dir) {
            return self.project.root().to_owned();
        }
        self.project.state_root().to_owned()
    }

    fn local_settings(&self) -> PathBuf {
        self.local_folder().join(LOCAL_SETTINGS)
    }

    /// These additions to the local settings, and then the line that keeps that file out of git.
    fn locally(&self, edits: impl IntoIterator<Item = (&'static str, Edit)>) -> Vec<Step> {
        let additions = edits.into_iter();
        let steps =
            additions.map(|(purpose, edit)| Step::new(self.local_settings(), purpose, edit));
        steps.chain(self.ignore_local_settings()).collect()
    }

    fn ignore_local_settings(&self) -> Option<Step> {
        let repository = self.project.repository()?;
        let exclude = repository.common_dir.join("info/exclude");
        // Each project of a repository has a section of its own, so that it can leave alone.
        let inside = repository.name_of(self.project.root());
        let name = format!("claude {}", shell::quote(&inside));
        let block = Block::comment(name.trim_end(), "", format!("**/{LOCAL_SETTINGS}"));
        Some(Step::new(
            file::resolve(&exclude).unwrap_or(exclude),
            "a line that hides settings.local.json from git",
            Edit::Section(block),
        ))
    }
}
