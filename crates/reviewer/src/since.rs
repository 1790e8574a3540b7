//! What a later round need not show again, because its reviewer has read it.

use std::collections::{HashMap, HashSet};

use gdd_diff::{Change, FileChange};

use crate::recheck::OpenFinding;

/// How much of a file a reviewer is shown.
#[derive(Debug, Clone)]
pub(crate) enum Shown {
    /// All that the change does to it.
    Whole,
    /// This edit, from the version that the reviewer read.
    Edit(Box<FileChange>),
    /// Only its name.
    Nothing,
}

/// For each file of `change`, what a reviewer who has read `last_read` is shown.
pub(crate) fn since(change: &Change, last_read: &Change, open: &[OpenFinding]) -> Vec<Shown> {
    let read: HashMap<&str, &FileChange> = (last_read.files.iter())
        .map(|file| (file.path.as_str(), file))
        .collect();
    let in_question: HashSet<Option<&str>> =
        open.iter().map(|finding| finding.path.as_deref()).collect();
    let shown = |file: &FileChange| {
        let then = read.get(file.path.as_str()).filter(|then| {
            file.is_known()
                && then.is_known()
                && (&then.before, &then.old_path) == (&file.before, &file.old_path)
        });
        let is_in_question = in_question.contains(&None) || in_question.contains(&Some(&file.path));
        match then.filter(|_| !is_in_question) {
            Some(then) if then.after == file.after => Shown::Nothing,
            Some(then) if then.after.is_some() && file.after.is_some() && !then.binary => {
                let edit = FileChange::new(&file.path, then.after.clone(), file.after.clone());
                Shown::Edit(Box::new(edit))
            }
            _ => Shown::Whole,
        }
    };
    change.files.iter().map(shown).collect()
}
