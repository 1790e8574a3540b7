//! gdd's line at the top of a plan file.
//!
//! Claude Code shows a hook's message only after the user has answered. The plan file is all that
//! they see when they are asked, so that is where they learn how its review ended.

use std::path::Path;
use std::{fs, io};

use gdd_files::TextFormat;

use crate::ui;

const PREFIX: &str = "> **gdd:** ";
const LONGEST: usize = 600;

/// The plan as the agent wrote it. A note from an earlier round says nothing about this one.
pub(super) fn strip(plan: &str) -> String {
    let lines = plan.lines().filter(|line| !line.starts_with(PREFIX));
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// Replaces the file's note, or removes it. A file that no longer holds `plan` is left alone.
pub(super) fn write(file: &Path, plan: &str, note: Option<&str>) -> io::Result<()> {
    let bytes = fs::read(file)?;
    let text = gdd_files::decode(&bytes)?;
    if strip(&text) != plan || (note.is_none() && !text.contains(PREFIX)) {
        return Ok(());
    }
    let note = note.map(|note| format!("{PREFIX}{}\n\n", ui::one_line(note, LONGEST)));
    let format = TextFormat::of(&bytes);
    let text = format!("{}{plan}\n", note.unwrap_or_default()).replace('\n', format.line_end());
    gdd_files::replace(file, &format.encode(&text))
}
