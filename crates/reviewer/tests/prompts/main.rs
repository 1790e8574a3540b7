//! What a reviewer is shown, through the crate's public API.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod checks;
mod findings;
mod layout;
mod lines;
mod looks;
mod rules;

use gdd_diff::{Blob, Change, FileChange, Mode};
use gdd_reviewer::{Layout, Subject};

const ROOM: usize = 72_000;
/// The room of a model with a window of 8,192 tokens.
const SMALL_ROOM: usize = 16_384;

/// An edit. An empty side does not exist.
fn file(path: &str, before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) -> FileChange {
    let blob = |bytes: &[u8]| (!bytes.is_empty()).then(|| Blob::new(Mode::File, bytes));
    FileChange::new(path, blob(before.as_ref()), blob(after.as_ref()))
}

fn change(files: impl IntoIterator<Item = FileChange>) -> Change {
    Change::pinned(files.into_iter().collect()).unwrap()
}

fn subject(change: &Change) -> Subject<'_> {
    let mut subject = Subject::new("Tidy up", Some(change));
    subject.may_look = true;
    subject
}

fn is_excluded(path: &str) -> bool {
    path.starts_with("vendor/")
}

fn layout(subject: &Subject<'_>, room: usize) -> Layout {
    Layout::new(subject, &is_excluded, room)
}

fn texts(subject: &Subject<'_>, room: usize) -> Vec<String> {
    let layout = layout(subject, room);
    let parts = layout.parts().iter();
    parts.map(|part| part.prompt().text().to_owned()).collect()
}

/// The only prompt for an edit of one file.
fn shown(path: &str, before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) -> String {
    let [text] = texts(&subject(&change([file(path, before, after)])), ROOM)
        .try_into()
        .unwrap();
    text
}

/// Distinct lines, such as `    stem_0007 = 1;`.
fn code(stem: &str, count: usize) -> String {
    (1..=count)
        .map(|number| format!("    {stem}_{number:04} = 1;\n"))
        .collect()
}

fn token() -> String {
    format!("ghp_{}", "a1".repeat(18))
}

#[track_caller]
fn assert_holds(text: &str, present: &[&str], absent: &[&str]) {
    for piece in present {
        assert!(text.contains(piece), "{piece:?} is missing from:\n{text}");
    }
    for piece in absent {
        assert!(!text.contains(piece), "{piece:?} is in:\n{text}");
    }
}

#[track_caller]
fn assert_in_order(text: &str, pieces: &[&str]) {
    assert_holds(text, pieces, &[]);
    assert!(
        pieces.iter().map(|piece| text.find(piece)).is_sorted(),
        "{text}"
    );
}
