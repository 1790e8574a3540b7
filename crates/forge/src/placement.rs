//! Finds a comment's lines in a change's diff.

use gdd_diff::{Change, FileChange, Line};

use crate::{Comment, Side};

/// The unchanged lines that forges show around a change.
const CONTEXT: usize = 3;

/// A line that the diff shows, with the numbers by which forges name it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) path: String,
    pub(crate) old_path: String,
    pub(crate) old_line: Option<u32>,
    pub(crate) new_line: Option<u32>,
    /// The comment's last line, if all of its lines are new ones and one hunk shows them.
    pub(crate) last_line: Option<u32>,
}

fn file_of<'a>(comment: &Comment, change: &'a Change) -> Option<&'a FileChange> {
    let path = comment.path.as_ref()?;
    change.files.iter().find(|file| file.path == *path)
}

/// The first of the comment's lines that the diff shows.
pub(crate) fn place(comment: &Comment, change: &Change) -> Option<Place> {
    let file = file_of(comment, change)?;
    let (side, lines) = comment.lines.as_ref()?;
    let number = |line: &Line| match side {
        Side::Old => line.old,
        Side::New => line.new,
    };
    file.hunks(CONTEXT).iter().find_map(|hunk| {
        let is_meant = |line: &&Line| number(line).is_some_and(|number| lines.contains(&number));
        let first = hunk.lines.iter().find(is_meant)?;
        let last = hunk.lines.iter().rfind(is_meant)?;
        let is_whole = *side == Side::New
            && first.new == Some(*lines.start())
            && last.new == Some(*lines.end());
        Some(Place {
            path: file.path.clone(),
            old_path: file.old_path.as_ref().unwrap_or(&file.path).clone(),
            old_line: first.old,
            new_line: first.new,
            last_line: last.new.filter(|_| is_whole),
        })
    })
}

/// The code on the comment's first line, which stays the same when that line moves.
pub(crate) fn first_line(comment: &Comment, change: &Change) -> Option<String> {
    let file = file_of(comment, change)?;
    let (side, lines) = comment.lines.as_ref()?;
    let blob = match side {
        Side::Old => file.before.as_ref()?,
        Side::New => file.after.as_ref()?,
    };
    let index = lines.start().checked_sub(1)? as usize;
    let line = blob.bytes.split(|byte| *byte == b'\n').nth(index)?;
    Some(String::from_utf8_lossy(line).trim().to_owned())
}
