//! The gate as a git hook, and as a hook of Claude Code.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::edit::{Edit, Step};
use super::lines::Block;
use super::{Setup, file};
use crate::Error;

/// Each hook, and gdd's arguments in it. Git runs the second in place of the first for a merge
/// without conflicts. The third submits each commit in the optimistic mode.
const HOOKS: [(&str, &str); 3] = [
    ("pre-commit", "gate"),
    ("pre-merge-commit", "gate"),
    ("post-commit", "gate --hook post-commit"),
];

const SHELLS: [&str; 6] = ["sh", "ash", "bash", "dash", "ksh", "zsh"];

impl Setup {
    pub(super) fn git_hooks(&self) -> Result<Vec<Step>, Error> {
        let (project, Some(repository)) = (&self.project, self.project.repository()) else {
            return Err(Error::git(format!(
                "{} is not in a git repository, so it has no hooks; run `git init`",
                self.project.root().display()
            )));
        };
        let mut folder = match self.hooks_path()? {
            Some(path) => repository.work_tree.join(path),
            None => repository.common_dir.join("hooks"),
        };
        // Husky writes `.husky/_` anew at each install. It runs the scripts above it with `sh -e`.
        let is_husky = folder.ends_with("_")
            && (folder.ends_with(".husky/_") || folder.join("husky.sh").exists());
        if is_husky {
            folder.pop();
        }
        let folder = file::resolve(&folder).map_err(Error::io(&folder))?;
        let own = [
            &repository.work_tree,
            &repository.main_work_tree,
            &repository.common_dir,
        ];
        let serves_others = !own.iter().any(|it| folder.starts_with(it));

        let mut name = "gate".to_owned();
        let mut condition = String::new();
        if serves_others {
            let git_folder = quote(&slashed(&repository.common_dir));
            name = format!("{name} {git_folder}");
            condition = format!(r#" && [ "$(git rev-parse --git-common-dir)" -ef {git_folder} ]"#);
        }
        let program = quote(&self.program);
        let mut gdd = program.clone();
        if let Ok(inside) = project.root().strip_prefix(&repository.work_tree)
            && inside != Path::new("")
        {
            let inside = quote(&slashed(inside));
            name = format!("{name} {inside}");
            gdd = format!("{gdd} -C ./{inside}");
        }
        let flag: String = name
            .chars()
            .map(|c| {
                if c.is_ascii_alphanumeric() {
                    c.to_ascii_uppercase()
                } else {
                    '_'
                }
            })
            .collect();
        let shell = if is_husky { "sh -e " } else { "" };
        let body = |arguments| {
            format!(
                r#"# The rest of this file runs first, so that the gate sees whatever it stages.
if [ "${{GDD_{flag}_IN-}}" != "$PWD" ]{condition}; then
  GDD_{flag}_IN="$PWD" {shell}"$0" "$@" || exit
  command -v {program} >/dev/null || echo "This hook needs gdd: put it on git's PATH, or undo gdd init --hook." >&2
  exec {gdd} {arguments}
fi"#
            )
        };

        // A hook that moves keeps its name, which some dispatch on, and its depth, for links.
        let mut aside = folder.clone().into_os_string();
        aside.push(".before-gdd");
        let steps = HOOKS.map(|(hook, arguments)| {
            let edit = Edit::Hook(
                Block::script(&name, body(arguments)),
                Path::new(&aside).join(hook),
            );
            Step::new(folder.join(hook), "the gate", edit).opening(if is_husky {
                ""
            } else {
                "#!/bin/sh\n"
            })
        });
        Ok(steps.into())
    }

    /// `core.hooksPath`, leaving out the value that gdd passes to keep git from running hooks.
    fn hooks_path(&self) -> Result<Option<PathBuf>, Error> {
        let arguments = [
            "config",
            "-z",
            "--show-scope",
            "--type=path",
            "--get-all",
            "core.hooksPath",
        ];
        let listing = self.project.git()?.line(&arguments, b"")?;
        let fields: Vec<&str> = listing.split('\0').collect();
        let (pairs, _) = fields.as_chunks();
        match pairs.iter().rfind(|[scope, _]| *scope != "command") {
            Some([_, "" | "/dev/null" | "NUL"]) => Err(Error::git(
                "`core.hooksPath` switches git's hooks off; unset it, or point it at a folder",
            )),
            found => Ok(found.map(|[_, path]| PathBuf::from(path))),
        }
    }

    pub(super) fn claude_hook(&self) -> Step {
        let command = format!("{} gate --hook claude", quote(&self.program));
        let item = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": command, "timeout": 60}]});
        let edit = Edit::Item(&["hooks", "PreToolUse"], item, is_claude_hook);
        Step::new(
            self.project.root().join(".claude/settings.json"),
            "the gate",
            edit,
        )
    }
}

fn is_claude_hook(item: &Value) -> bool {
    matches!(item["hooks"].as_array().map(Vec::as_slice), Some([only])
        if only["command"].as_str().is_some_and(|it| it.contains(" gate --hook claude")))
}

/// Whether a hook of Claude Code is the wanted one, but for what the user has added to it.
pub(super) fn starts_alike(found: &Value, wanted: &Value) -> bool {
    let [found, wanted] =
        [found, wanted].map(|it| it["hooks"][0]["command"].as_str().unwrap_or_default());
    found.starts_with(wanted)
}

/// Whether shell commands can be added to this hook. Git gives a file without `#!` to `sh`.
pub(super) fn is_shell(content: &[u8]) -> bool {
    let Some(text) = str::from_utf8(content).ok().filter(|it| !it.contains('\0')) else {
        return false;
    };
    text.strip_prefix("#!").is_none_or(|rest| {
        let words = rest.lines().next().unwrap_or_default().split_whitespace();
        let mut programs = words.filter_map(|word| word.rsplit('/').next());
        let program = programs.find(|it| *it != "env" && !it.starts_with('-'));
        program.is_some_and(|it| SHELLS.contains(&it))
    })
}

/// A hook that runs the one which was moved aside.
pub(super) fn wrapper(aside: &Path) -> String {
    let folders = aside.parent().and_then(Path::parent).unwrap_or(aside);
    let relative = quote(&slashed(aside.strip_prefix(folders).unwrap_or(aside)));
    format!(
        r#"#!/bin/sh

earlier="${{0%/*}}"/../{relative}
[ ! -x "$earlier" ] || exec "$earlier" "$@"
"#
    )
}

/// The path as every shell, and every client on Windows, reads it.
pub(super) fn slashed(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// The text as one word of a POSIX shell.
pub(super) fn quote(text: &str) -> String {
    if text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "/._-:".contains(c))
    {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shell_script_takes_shell_commands() {
        for shell in [
            "#!/bin/sh\n",
            "#! /usr/bin/env -S bash -e\r\n",
            "npm test\n",
            "",
        ] {
            assert!(is_shell(shell.as_bytes()), "{shell}");
        }
        for other in [
            "#!/usr/bin/env python3\n",
            "#!/bin/fish\n",
            "\x7fELF\0",
            "#!\n",
        ] {
            assert!(!is_shell(other.as_bytes()), "{other}");
        }
    }
}
