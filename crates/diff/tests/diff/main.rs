//! Reading, checking, repairing and writing diffs.
#![allow(clippy::unwrap_used, clippy::panic)]

mod forms;
mod properties;
mod refusals;
mod repairs;

use std::collections::BTreeMap;
use std::io;

use gdd_diff::{Basis, Blob, Change, Mode, Operation, Tree};

#[derive(Debug, Clone, Default, PartialEq)]
struct Files(BTreeMap<String, Blob>);

impl Tree for Files {
    fn entry(&self, path: &str) -> io::Result<Option<Blob>> {
        Ok(self.0.get(path).cloned())
    }
}

impl Files {
    fn with(mut self, path: &str, mode: Mode, bytes: impl Into<Vec<u8>>) -> Files {
        self.0.insert(path.to_owned(), Blob::new(mode, bytes));
        self
    }

    fn after(&self, change: &Change) -> Files {
        let mut files = self.0.clone();
        for file in &change.files {
            if file.operation == Operation::Rename {
                files.remove(file.old_path.as_ref().unwrap());
            }
            match &file.after {
                Some(blob) => files.insert(file.path.clone(), blob.clone()),
                None => files.remove(&file.path),
            };
        }
        Files(files)
    }
}

fn files(list: &[(&str, &str)]) -> Files {
    list.iter().fold(Files::default(), |files, (path, text)| {
        files.with(path, Mode::File, *text)
    })
}

/// A tree of one file, `f`.
fn f(text: &str) -> Files {
    files(&[("f", text)])
}

/// A diff of `f`.
fn of_f(hunks: &str) -> String {
    format!("--- a/f\n+++ b/f\n{hunks}")
}

fn creates(label: &str) -> String {
    format!("--- /dev/null\n+++ {label}\n@@ -0,0 +1 @@\n+x\n")
}

/// Requires that `text` turns `before` into `after`, is recognised once it has, and is stored in
/// a form that means the same with no repair.
#[track_caller]
fn means(text: impl AsRef<[u8]>, before: &Files, after: &Files) -> Change {
    let change = Change::check(text.as_ref(), before).unwrap();
    assert_eq!(
        (change.basis, &before.after(&change)),
        (Basis::Unapplied, after)
    );
    let applied = Change::check(text.as_ref(), after).unwrap();
    assert_eq!(
        (applied.basis, &after.after(&applied)),
        (Basis::Applied, after)
    );
    let stored = Change::check(&change.text, before).unwrap();
    assert_eq!(
        (&before.after(&stored), &stored.repairs[..]),
        (after, &[][..])
    );
    change
}

#[track_caller]
fn sound(text: impl AsRef<[u8]>, before: &Files, after: &Files) -> Change {
    let change = means(&text, before, after);
    assert_eq!(
        (&change.text[..], &change.repairs[..]),
        (text.as_ref(), &[][..])
    );
    change
}

#[track_caller]
fn repaired(text: impl AsRef<[u8]>, before: &Files, after: &Files, repair: &str) {
    let repairs = means(text, before, after).repairs;
    assert!(repairs.iter().any(|it| it.contains(repair)), "{repairs:?}");
}

#[track_caller]
fn refused(text: impl AsRef<[u8]>, tree: &Files, cause: &str) {
    let error = Change::check(text.as_ref(), tree).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}
