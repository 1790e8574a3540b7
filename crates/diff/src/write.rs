//! Writes a git-style diff from contents.

use std::ops::Range;

use super::hunk::{CONTEXT, Comparison, Differ, LineKind};
use super::path::quote;
use super::{Blob, DiffError, FileChange, MAX_BYTES, Mode, Operation, binary};
use crate::Pin;

/// A binary file's old content makes the patch reversible, which is not worth more room than this.
const REVERSIBLE_BYTES: usize = 4 << 20;

/// Writes the diff and fills in each file's counts.
pub(super) fn diff(files: &mut [FileChange]) -> Result<Vec<u8>, DiffError> {
    let differ = Differ::new();
    let mut out = Vec::new();
    for file in files {
        let comparison = differ.compare(file);
        file.count(&comparison);
        match (&file.before, &file.after) {
            // Git has no form for a change of kind: the one goes and the other comes.
            (Some(before), Some(after)) if !before.mode.same_kind(after.mode) => {
                let source = file.old_path.as_ref().unwrap_or(&file.path);
                let goes = (file.operation != Operation::Copy)
                    .then(|| FileChange::new(source, file.before.clone(), None));
                let comes = FileChange::new(&file.path, None, file.after.clone());
                for half in goes.iter().chain([&comes]) {
                    section(half, &differ.compare(half), &mut out)?;
                }
            }
            _ => section(file, &comparison, &mut out)?,
        }
        if out.len() > MAX_BYTES {
            return Err(DiffError::text_too_large());
        }
    }
    Ok(out)
}

fn section(file: &FileChange, comparison: &Comparison, out: &mut Vec<u8>) -> Result<(), DiffError> {
    let source = file.old_path.as_ref().unwrap_or(&file.path);
    let (old, new) = (quote("a/", source), quote("b/", &file.path));
    let (before, after) = (file.before.as_ref(), file.after.as_ref());
    let mut line = |text: String| out.extend(text.bytes().chain([b'\n']));
    let mode = |blob: Option<&Blob>| blob.map_or(Mode::File, |blob| blob.mode).as_str();

    line(format!("diff --git {old} {new}"));
    let mut same_mode = String::new();
    match file.operation {
        Operation::Create => line(format!("new file mode {}", mode(after))),
        Operation::Delete => line(format!("deleted file mode {}", mode(before))),
        _ if mode(before) == mode(after) => same_mode = format!(" {}", mode(after)),
        _ => line(format!(
            "old mode {}\nnew mode {}",
            mode(before),
            mode(after)
        )),
    }
    if file.old_path.is_some() {
        let verb = file.operation.as_str();
        line(format!("{verb} from {}", quote("", source)));
        line(format!("{verb} to {}", quote("", &file.path)));
    }
    let label = |name, missing| {
        if file.operation == missing {
            "/dev/null"
        } else {
            name
        }
    };
    let (old, new) = (
        label(&old, Operation::Create),
        label(&new, Operation::Delete),
    );
    if !file.is_known() {
        line(format!("Binary files {old} and {new} differ"));
        return Ok(());
    }
    if file.is_hash_only() {
        let [before, after] = [before, after].map(size_and_hash);
        // With no data and no `index` line, no tool can apply this section and write a wrong file.
        if before != after {
            line(format!("Binary files {old} and {new} differ"));
        }
        line(format!(
            "Pinned by hash only. Before: {before}. After: {after}."
        ));
        return Ok(());
    }
    if before.map(|blob| &blob.bytes) == after.map(|blob| &blob.bytes) {
        return Ok(());
    }

    // Git applies a binary patch only between whole ids.
    let width = if file.binary { 40 } else { 12 };
    let id = |blob: Option<&Blob>| match blob {
        None => "0".repeat(40),
        Some(blob) if blob.mode == Mode::Submodule => String::from_utf8_lossy(&blob.bytes).into(),
        Some(blob) => binary::object_id(&blob.bytes),
    };
    line(format!(
        "index {:.width$}..{:.width$}{same_mode}",
        id(before),
        id(after)
    ));
    if file.binary {
        line("GIT binary patch".to_owned());
        let [before, after] = [before, after].map(|it| it.map_or(&[][..], |blob| &blob.bytes));
        binary::write(after, out)?;
        if before.len() <= REVERSIBLE_BYTES {
            binary::write(before, out)?;
        }
    } else if comparison.counts() != (0, 0) {
        let tab = |name: &str| if name.contains(' ') { "\t" } else { "" };
        line(format!("--- {old}{}\n+++ {new}{}", tab(old), tab(new)));
        hunks(comparison, out);
    }
    Ok(())
}

fn size_and_hash(blob: Option<&Blob>) -> String {
    match blob {
        Some(blob) => format!("{} bytes, {}", blob.size(), Pin::of(blob).sha256),
        None => "no file".to_owned(),
    }
}

fn hunks(comparison: &Comparison, out: &mut Vec<u8>) {
    let span = |lines: &Range<usize>| match lines.len() {
        0 => format!("{},0", lines.start),
        1 => format!("{}", lines.end),
        count => format!("{},{count}", lines.start + 1),
    };
    for group in comparison.groups(CONTEXT) {
        out.extend(format!("@@ -{} +{} @@\n", span(&group.old), span(&group.new)).bytes());
        for (kind, text) in comparison.lines(&group) {
            out.push(match kind {
                LineKind::Context => b' ',
                LineKind::Added => b'+',
                LineKind::Removed => b'-',
            });
            out.extend(text);
            if !text.ends_with(b"\n") {
                out.extend(b"\n\\ No newline at end of file\n");
            }
        }
    }
}
