//! A change's files as the page draws them.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Serialize;

use crate::diff::sha256;
use crate::diff::{Blob, Change, FileChange, Hunk, LineKind, Mode, Operation};

/// A file's whole text lets the page unfold context and edit it. Past these sizes, for one file and
/// for all of a change, only the hunks are sent.
const WHOLE_FILE_BYTES: usize = 2 << 20;
const WHOLE_CHANGE_BYTES: usize = 16 << 20;
const CONTEXT: usize = 3;

#[derive(Debug, Serialize)]
pub(super) struct FileDiff {
    /// `None` for the description.
    pub(super) path: Option<String>,
    old_path: Option<String>,
    operation: Operation,
    added: usize,
    removed: usize,
    binary: bool,
    /// Whether some bytes are not UTF-8, and were written as escapes.
    lossy: bool,
    before: Option<Version>,
    after: Option<Version>,
    hunks: Vec<Lines>,
    text: Option<String>,
    /// Differs whenever what the person would see does.
    fingerprint: String,
    /// The later of two rounds leaves this file alone.
    pub(super) dropped: bool,
}

#[derive(Debug, Serialize)]
struct Version {
    mode: &'static str,
    bytes: u64,
    picture: bool,
    /// It is given only if the review holds nothing else of the content.
    hash: Option<String>,
}

#[derive(Debug, Serialize)]
struct Lines {
    /// The number that the hunk's first line has, or would have, on each side.
    old_start: u32,
    new_start: u32,
    /// Each with its sign and its line end.
    lines: Vec<String>,
}

pub(super) fn of_change(change: &Change) -> Vec<FileDiff> {
    let mut room = WHOLE_CHANGE_BYTES;
    let files = change.files.iter().zip(change.hunks());
    files
        .map(|(file, hunks)| FileDiff::new(file, &hunks, &mut room))
        .collect()
}

/// The same for files that are no stored diff.
pub(super) fn of_files<'a>(files: impl IntoIterator<Item = &'a FileChange>) -> Vec<FileDiff> {
    let mut room = WHOLE_CHANGE_BYTES;
    let draw = |file: &FileChange| FileDiff::new(file, &file.hunks(CONTEXT), &mut room);
    files.into_iter().map(draw).collect()
}

impl FileDiff {
    fn new(file: &FileChange, hunks: &[Hunk], room: &mut usize) -> FileDiff {
        let lines = || hunks.iter().flat_map(|hunk| &hunk.lines);
        let count = |kind| lines().filter(|line| line.kind == kind).count();
        let whole = file.after.as_ref().filter(|blob| {
            !file.binary
                && blob.mode != Mode::Submodule
                && blob.bytes.len() <= WHOLE_FILE_BYTES.min(*room)
        });
        *room -= whole.map_or(0, |blob| blob.bytes.len());
        let text = whole.map(|blob| decode(&blob.bytes));
        let version = |blob: &Blob| Version {
            mode: blob.mode.as_str(),
            bytes: blob.size(),
            hash: blob.is_hash_only().then(|| crate::Pin::of(blob).sha256),
            picture: picture_type(&blob.bytes).is_some(),
        };
        let shown: Vec<Lines> = hunks.iter().map(Lines::new).collect();
        let pins = [&file.before, &file.after].map(|blob| blob.as_ref().map(crate::Pin::of));
        let identity = serde_json::json!([
            file.path,
            file.old_path,
            pins,
            (!file.is_known()).then_some(&shown)
        ]);
        FileDiff {
            path: Some(file.path.clone()),
            old_path: file.old_path.clone(),
            operation: file.operation,
            added: count(LineKind::Added),
            removed: count(LineKind::Removed),
            binary: file.binary,
            lossy: matches!(text, Some(Cow::Owned(_)))
                || lines().any(|line| str::from_utf8(&line.text).is_err()),
            before: file.before.as_ref().map(version),
            after: file.after.as_ref().map(version),
            hunks: shown,
            text: text.map(Cow::into_owned),
            fingerprint: sha256(identity.to_string().as_bytes())
                .chars()
                .take(24)
                .collect(),
            dropped: false,
        }
    }
}

impl Lines {
    fn new(hunk: &Hunk) -> Lines {
        let signed = hunk.lines.iter().map(|line| {
            let sign = match line.kind {
                LineKind::Added => '+',
                LineKind::Removed => '-',
                _ => ' ',
            };
            format!("{sign}{}", decode(&line.text))
        });
        let first = |number: Option<u32>, above: u32| number.unwrap_or(above.saturating_add(1));
        Lines {
            old_start: first(hunk.lines.iter().find_map(|line| line.old), hunk.old_start),
            new_start: first(hunk.lines.iter().find_map(|line| line.new), hunk.new_start),
            lines: signed.collect(),
        }
    }
}

/// The bytes as text. Those that are not UTF-8 become `\xNN`, so that two of them still differ.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes)
        .map(Cow::Borrowed)
        .unwrap_or_else(|_| {
            let mut text = String::new();
            for chunk in bytes.utf8_chunks() {
                text.push_str(chunk.valid());
                for byte in chunk.invalid() {
                    let _ = write!(text, "\\x{byte:02X}");
                }
            }
            Cow::Owned(text)
        })
}

/// The media type of a raster image. SVG is left out: it is text, and is reviewed as such.
pub(super) fn picture_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        _ if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") => Some("image/webp"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blob(text: &str) -> Blob {
        Blob::new(Mode::File, text)
    }

    fn outline(files: &[FileDiff]) -> Vec<String> {
        let show = |file: &FileDiff| {
            let lines: String = file
                .hunks
                .iter()
                .flat_map(|hunk| hunk.lines.clone())
                .collect();
            format!(
                "{} {}: {lines}",
                file.path.as_deref().unwrap_or_default(),
                file.operation.as_str()
            )
        };
        files.iter().map(show).collect()
    }

    #[test]
    fn a_side_with_no_lines_starts_at_the_next_line() {
        let files = of_change(
            &Change::pinned(vec![FileChange::new("new", None, Some(blob("a\n")))]).unwrap(),
        );
        assert_eq!(
            (files[0].hunks[0].old_start, files[0].hunks[0].new_start),
            (1, 1)
        );
    }

    #[test]
    fn a_hash_only_file_has_its_size_and_hash_and_no_text() {
        let video = Blob::hash_only(Mode::File, 40 << 20, "git:abc");
        let change = Change::pinned(vec![FileChange::new("video", None, Some(video))]).unwrap();
        let file = serde_json::to_value(&of_change(&change)[0]).unwrap();
        assert_eq!(
            file["after"],
            serde_json::json!({"mode": "100644", "bytes": 40 << 20, "picture": false, "hash": "git:abc"})
        );
        assert!(file["text"].is_null());
    }

    #[test]
    fn bytes_that_are_not_utf8_still_differ() {
        let latin = |byte| Some(Blob::new(Mode::File, [b'c', byte, b'\n']));
        let files = of_change(
            &Change::pinned(vec![FileChange::new("a", latin(0xe9), latin(0xe8))]).unwrap(),
        );
        assert_eq!(outline(&files), ["a modify: -c\\xE9\n+c\\xE8\n"]);
        assert!(files[0].lossy);
    }
}
