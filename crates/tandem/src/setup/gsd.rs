//! Review checkpoints for an installed get-shit-done, by additions only.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::edit::{Edit, Step};
use super::lines::{self, Block};
use super::{Client, Setup};
use crate::Error;
use crate::settings::json_edit::Originals;

const TOOLS: &str = "mcp__gsdreview__*";
const LIST_ITEM: &str = "- mcp__gsdreview__*";

/// The key in [`Originals`] of a file whose owner had allowed the tools already.
const ALLOWED_BEFORE: &str = "tools";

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
        steps.extend(self.notes_setting());
        for install in self.gsd_installs() {
            for (_, paths, checkpoint) in checkpoints(&install) {
                let text = self.fill(&format!(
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
        let path = self.project.root().join(".planning/config.json");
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

/// The lines of the front matter's list of tools. Without one, every tool is allowed.
fn tool_lines(text: &str) -> Vec<(Range<usize>, &str)> {
    let Some((front_matter, _)) = gdd_files::split_front_matter(text) else {
        return Vec::new();
    };
    let is_key = |line: &str| line.starts_with("tools:") || line.starts_with("allowed-tools:");
    let mut rest = lines::spans(text)
        .filter(|(span, _)| front_matter.contains(&span.start))
        .filter(|it| !it.1.trim().is_empty() && !it.1.trim().starts_with('#'))
        .skip_while(|it| !is_key(it.1));
    let key = rest.next();
    key.into_iter()
        .chain(rest.take_while(|it| it.1.starts_with([' ', '-'])))
        .collect()
}

pub(super) fn allow_tools(
    text: &mut String,
    is_first_time: bool,
    originals: &mut Originals,
) -> Result<(), String> {
    let lines = tool_lines(text);
    let is_allowed = lines.iter().any(|it| it.1.contains(TOOLS));
    if is_first_time {
        originals.clear();
        originals.extend(is_allowed.then(|| (ALLOWED_BEFORE.to_owned(), TOOLS.to_owned())));
    }
    let (at, addition) = match lines.as_slice() {
        _ if is_allowed => return Ok(()),
        [] => return Ok(()),
        [(span, line)] if !line.trim_end().ends_with([':', '>', '|']) => {
            let value = line.split(" #").next().unwrap_or(line).trim_end();
            let is_closed = value
                .split_once(':')
                .is_some_and(|it| it.1.trim().starts_with(['[', '"', '\'']));
            let inside = value
                .strip_suffix([']', '"', '\''])
                .filter(|_| is_closed)
                .unwrap_or(value);
            (span.start + inside.len(), format!(", {TOOLS}"))
        }
        [.., (span, last)] if last.trim_start().starts_with("- ") => {
            let indent = &last[..last.len() - last.trim_start().len()];
            (
                span.end,
                format!("{}{indent}{LIST_ITEM}", lines::newline(&text[..span.start])),
            )
        }
        _ => {
            return Err(format!(
                "its list of tools is in a form that gdd does not edit; add `{TOOLS}` to it by hand"
            ));
        }
    };
    text.insert_str(at, &addition);
    Ok(())
}

pub(super) fn disallow_tools(text: &mut String, originals: &mut Originals) {
    if originals.remove(ALLOWED_BEFORE).is_some() {
        return;
    }
    let inline = format!(", {TOOLS}");
    let added = tool_lines(text).into_iter().find_map(|(span, line)| {
        if line.trim() == LIST_ITEM {
            return Some(span.start - lines::newline(&text[..span.start]).len()..span.end);
        }
        let start = span.start + line.find(&inline)?;
        Some(start..start + inline.len())
    });
    if let Some(added) = added {
        text.replace_range(added, "");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_join_each_form_of_list_and_leave_it_again() {
        for (before, after) in [
            (
                "tools: Read, Bash # few",
                "tools: Read, Bash, mcp__gsdreview__* # few",
            ),
            (
                "tools: [Read, \"Bash\"]",
                "tools: [Read, \"Bash\", mcp__gsdreview__*]",
            ),
            ("tools: \"Read\"", "tools: \"Read, mcp__gsdreview__*\""),
            (
                "allowed-tools:\r\n  - Read\r\n# more\r\n  - Bash\r\nrequires:\r\n  - x",
                "allowed-tools:\r\n  - Read\r\n# more\r\n  - Bash\r\n  - mcp__gsdreview__*\r\nrequires:\r\n  - x",
            ),
            (
                "tools: Read, mcp__gsdreview__*",
                "tools: Read, mcp__gsdreview__*",
            ),
            ("name: all", "name: all"),
        ] {
            let file = |front_matter| format!("---\n{front_matter}\n---\ntools: Read\n");
            let (mut text, mut originals) = (file(before), Originals::new());
            allow_tools(&mut text, true, &mut originals).unwrap();
            assert_eq!(text, file(after));
            disallow_tools(&mut text, &mut originals);
            assert_eq!(text, file(before));
        }
    }
}
