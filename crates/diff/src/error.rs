use std::collections::BTreeMap;
use std::fmt;

use super::limits::{MAX_BYTES, MAX_FILES};

/// Why a diff was refused: the file, the hunk and the cause.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DiffError {
    path: Option<String>,
    hunk: Option<usize>,
    cause: String,
    too_large: bool,
}

impl DiffError {
    /// Whether a limit on size was the cause.
    pub fn is_too_large(&self) -> bool {
        self.too_large
    }

    /// Refuses a change of so many files, or whose files hold so many bytes on one side, if that
    /// is past the limits. A host can ask before it loads them.
    pub fn past_limits(files: usize, bytes: usize) -> Result<(), DiffError> {
        if files > MAX_FILES {
            Err(DiffError::too_large(
                "the diff has more than the limit of 10,000 files",
            ))
        } else if bytes > MAX_BYTES {
            Err(DiffError::too_large(
                "the changed files hold more than the limit of 32 MiB",
            ))
        } else {
            Ok(())
        }
    }

    /// Refuses a change to these paths if they are too many, and names the folder that has most.
    pub fn past_file_limit<'a>(
        paths: impl ExactSizeIterator<Item = &'a str>,
    ) -> Result<(), DiffError> {
        let Err(plain) = DiffError::past_limits(paths.len(), 0) else {
            return Ok(());
        };
        let Some((folder, count)) = fullest_folder(paths) else {
            return Err(plain);
        };
        let cause = format!(
            "the diff has more than the limit of 10,000 files, and {count} of them are in {}; \
             add that folder to .gitignore and unstage it, or split the change",
            printable(folder, 300)
        );
        Err(DiffError { cause, ..plain })
    }

    pub(super) fn new(cause: impl Into<String>) -> DiffError {
        DiffError {
            path: None,
            hunk: None,
            cause: cause.into(),
            too_large: false,
        }
    }

    pub(super) fn too_large(cause: &str) -> DiffError {
        DiffError {
            too_large: true,
            ..DiffError::new(format!("{cause}; split the change"))
        }
    }

    pub(super) fn text_too_large() -> DiffError {
        DiffError::too_large("the diff is larger than the limit of 32 MiB")
    }

    pub(super) fn in_file(mut self, path: &str) -> DiffError {
        self.path.get_or_insert_with(|| printable(path, 300));
        self
    }

    /// `index` counts from 0.
    pub(super) fn in_hunk(mut self, index: usize) -> DiffError {
        self.hunk = Some(index + 1);
        self
    }
}

impl fmt::Display for DiffError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.hunk) {
            (Some(path), Some(hunk)) => write!(out, "{path}, hunk {hunk}: ")?,
            (Some(path), None) => write!(out, "{path}: ")?,
            (None, _) => {}
        }
        out.write_str(&self.cause)
    }
}

impl std::error::Error for DiffError {}

/// The folder with the most of these paths below it, and how many that is. Of several folders
/// that hold the same files, it is the innermost.
fn fullest_folder<'a>(paths: impl Iterator<Item = &'a str>) -> Option<(&'a str, usize)> {
    let mut counts = BTreeMap::new();
    let mut total = 0;
    for path in paths {
        total += 1;
        for (slash, _) in path.match_indices('/') {
            *counts.entry(&path[..=slash]).or_insert(0) += 1;
        }
    }
    // A folder such as `web/node_modules/` says more than `web/`, which has a few files besides.
    let nearly_all = counts.iter().filter(|(_, count)| **count > total / 10 * 9);
    let innermost = nearly_all.max_by_key(|(folder, _)| folder.len());
    let fullest = || {
        counts
            .iter()
            .max_by_key(|(folder, count)| (**count, folder.len()))
    };
    innermost
        .or_else(fullest)
        .map(|(folder, count)| (*folder, *count))
}

pub(super) fn refuse<T>(cause: impl Into<String>) -> Result<T, DiffError> {
    Err(DiffError::new(cause))
}

/// The start of a line of input, quoted for a message.
pub(super) fn excerpt(line: &[u8]) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let start = String::from_utf8_lossy(&line[..line.len().min(400)]);
    format!("`{}`", printable(&start, 80))
}

/// At most `limit` characters, none of which a terminal would act on.
pub(super) fn printable(text: &str, limit: usize) -> String {
    let mut shown = String::new();
    for (count, character) in text.chars().enumerate() {
        if count == limit {
            shown.push('…');
            break;
        } else if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
