//! A repository whose history has bugs that were fixed, and sound commits beside them.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{FAULT, Result};

pub(crate) fn write(bugs: usize) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    git(folder.path(), &["init"])?;
    for number in 0..bugs {
        for (message, file, line) in [
            ("Add a part", "part", FAULT),
            ("Add a helper", "helper", "sound"),
            ("Fix the part", "part", "mended"),
        ] {
            let path = format!("{file}{number}.py");
            std::fs::write(folder.path().join(&path), format!("{line}({number})\n"))?;
            git(folder.path(), &["add", &path])?;
            git(folder.path(), &["commit", "-m", message])?;
        }
    }
    Ok(folder)
}

/// A clone, which has no stored replies.
pub(crate) fn copy(history: &Path) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    git(
        folder.path(),
        &["clone", "--shared", &history.to_string_lossy(), "."],
    )?;
    Ok(folder)
}

fn git(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut git = Command::new("git");
    // In a hook, these would point git at the user's own repository.
    for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
        git.env_remove(name);
    }
    git.args([
        "-c",
        "user.name=Coder",
        "-c",
        "user.email=coder@example.invalid",
    ]);
    git.args(["-c", "commit.gpgSign=false", "-c", "core.hooksPath=none"]);
    let output = git.args(arguments).current_dir(folder).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(())
}
