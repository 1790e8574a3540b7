//! Turns the files that a person edited on the page into a counter-patch.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use crate::diff::{Basis, Blob, Change, FileChange};
use crate::{Diff, Error};

/// The whole of `proposed`, with each edited file holding its new text.
pub(super) fn from_edits(proposed: Change, edits: BTreeMap<String, String>) -> Result<Diff, Error> {
    let mut files = proposed.files;
    if let Some(file) = files.iter().find(|file| !file.is_known()) {
        let path = &file.path;
        return Err(Error::invalid(format!(
            "the content of {path} is not known; paste a diff instead"
        )));
    }
    for (path, text) in edits {
        let file = files.iter_mut().find(|file| file.path == path);
        let Some(blob) = file.and_then(|file| file.after.as_mut()) else {
            return Err(Error::invalid(format!(
                "this round does not change {path}; discard your edits to it"
            )));
        };
        if blob.is_hash_only() {
            return Err(Error::invalid(format!(
                "{path} is too large to edit here; discard your edits to it"
            )));
        }
        let Ok(before) = str::from_utf8(&blob.bytes) else {
            return Err(Error::invalid(format!(
                "{path} is not UTF-8; paste a diff instead"
            )));
        };
        *blob = Blob::new(blob.mode, with_endings_of(before, &text));
    }
    files.retain(|file: &FileChange| file.before != file.after || file.old_path.is_some());
    if files.is_empty() {
        return Err(Error::invalid(
            "your edits undo the whole change; request changes with no counter-patch",
        ));
    }
    let change = Change::pinned(files)?;
    // A proposal that waits to be applied must go on fitting the tree, and so must its replacement.
    Ok(if proposed.basis == Basis::Unapplied {
        Diff::Text(change.text)
    } else {
        Diff::Ready(change)
    })
}

/// A browser's text box turns every line end into LF. This gives unchanged lines their own end
/// back, and new lines the one that most of the file has.
fn with_endings_of(original: &str, edited: &str) -> String {
    let crlf = original.matches("\r\n").count();
    if crlf == 0 {
        return edited.to_owned();
    }
    let usual = if crlf * 2 >= original.matches('\n').count() {
        "\r\n"
    } else {
        "\n"
    };
    let as_edited = original.replace("\r\n", "\n");
    let [kept, old, new] =
        [original, &as_edited, edited].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let deadline = Instant::now() + Duration::from_secs(2);
    let mut text = String::new();
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline))
    {
        match step {
            DiffOp::Equal { .. } => text.extend(kept[step.old_range()].iter().copied()),
            _ => text.extend(
                new[step.new_range()]
                    .iter()
                    .map(|line| line.replace('\n', usual)),
            ),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::Mode;

    fn proposal() -> Change {
        let blob = |text| Some(Blob::new(Mode::Executable, text));
        let files = ["a", "b"].map(|path| FileChange::new(path, blob("0\n"), blob("1\n")));
        Change::pinned(files.into()).unwrap()
    }

    fn edited(edits: &[(&str, &str)]) -> Result<Vec<(String, Blob)>, String> {
        let edits = edits
            .iter()
            .map(|(path, text)| (path.to_string(), text.to_string()));
        match from_edits(proposal(), edits.collect()).map_err(|error| error.to_string())? {
            Diff::Ready(change) => Ok(change
                .files
                .into_iter()
                .map(|it| (it.path, it.after.unwrap()))
                .collect()),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_patch_keeps_the_rest_of_the_proposal_and_each_mode() {
        let file = |path: &str, text| (path.to_owned(), Blob::new(Mode::Executable, text));
        assert_eq!(
            edited(&[("a", "2\n")]),
            Ok(vec![file("a", "2\n"), file("b", "1\n")])
        );
        assert_eq!(edited(&[("a", "0\n")]), Ok(vec![file("b", "1\n")]));
    }

    #[test]
    fn edits_that_make_no_patch_are_refused() {
        assert!(
            edited(&[("a", "0\n"), ("b", "0\n")])
                .unwrap_err()
                .contains("undo the whole change")
        );
        assert!(
            edited(&[("c", "0\n")])
                .unwrap_err()
                .contains("does not change c")
        );
    }

    #[test]
    fn line_ends_survive_the_text_box() {
        assert_eq!(
            with_endings_of("a\r\nb\r\n", "a\nnew\nb\n"),
            "a\r\nnew\r\nb\r\n"
        );
        assert_eq!(
            with_endings_of("a\nb\r\nc\nd", "a\nb\nC\nd"),
            "a\nb\r\nC\nd"
        );
        assert_eq!(
            with_endings_of("\u{feff}a\r\n", "\u{feff}a\nb"),
            "\u{feff}a\r\nb"
        );
    }
}
