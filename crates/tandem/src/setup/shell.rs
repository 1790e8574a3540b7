//! Recognises shell scripts, and writes words and paths for them.

use std::path::Path;

const SHELLS: [&str; 6] = ["sh", "ash", "bash", "dash", "ksh", "zsh"];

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
pub(super) fn wrapper_hook(aside: &Path) -> String {
    let folders = aside.parent().and_then(Path::parent).unwrap_or(aside);
    let relative = quote(&with_forward_slashes(
        aside.strip_prefix(folders).unwrap_or(aside),
    ));
    format!(
        r#"#!/bin/sh

earlier="${{0%/*}}"/../{relative}
[ ! -x "$earlier" ] || exec "$earlier" "$@"
"#
    )
}

/// The path as every shell, and every client on Windows, reads it.
pub(super) fn with_forward_slashes(path: &Path) -> String {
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
