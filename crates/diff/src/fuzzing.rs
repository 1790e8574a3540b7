//! What holds for any diff. The `diff` target in `fuzz/` runs this.
#![allow(clippy::unwrap_used, reason = "a find is a panic")]

use std::collections::BTreeMap;
use std::io;

use super::hunk::lines;
use super::{Basis, Blob, Change, FileChange, Hunk, LineKind, Mode, Operation, Tree, check_path};

struct Files(BTreeMap<String, Blob>);

impl Tree for Files {
    fn entry(&self, path: &str) -> io::Result<Option<Blob>> {
        Ok(self.0.get(path).cloned())
    }
}

impl Files {
    fn bytes(&self, path: &str) -> Option<&[u8]> {
        self.0.get(path).map(|blob| &blob.bytes[..])
    }

    fn after(&self, change: &Change) -> BTreeMap<String, Blob> {
        let mut files = self.0.clone();
        for file in (change.files.iter()).filter(|file| file.operation == Operation::Rename) {
            files.remove(file.old_path.as_ref().unwrap());
        }
        for file in change.files.iter().filter(|file| file.is_known()) {
            match &file.after {
                Some(blob) => files.insert(file.path.clone(), blob.clone()),
                None => files.remove(&file.path),
            };
        }
        files
    }
}

/// The input is a file's content, a form feed, and a diff.
pub fn check(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b'\x0c');
    let (content, text) = (parts.next().unwrap(), parts.next().unwrap_or_default());
    let file = Blob::new(Mode::File, content);
    let tree = Files(BTreeMap::from([
        ("f".to_owned(), file.clone()),
        ("d/g".to_owned(), Blob::new(Mode::Executable, content)),
        ("link".to_owned(), Blob::new(Mode::Symlink, "d")),
    ]));

    if let Ok(listed) = Change::unchecked(text) {
        assert!(!listed.files.iter().any(FileChange::is_known));
        assert_eq!(listed.hunks().len(), listed.files.len());
    }
    if let Ok(change) = Change::check(text, &tree) {
        is_true_to(&tree, &change);
    }

    // Any two contents give a diff that reads back as those contents.
    if content != text {
        let other = Blob::new(Mode::File, text);
        let written = Change::pinned(vec![FileChange::new("f", Some(file), Some(other))]).unwrap();
        let read = Change::check(&written.text, &tree).unwrap();
        assert_eq!((read.files, read.repairs), (written.files, Vec::new()));
    }
}

fn is_true_to(tree: &Files, change: &Change) {
    for (file, hunks) in change.files.iter().zip(change.hunks()) {
        let source = file.old_path.as_ref().unwrap_or(&file.path);
        check_path(&file.path).and(check_path(source)).unwrap();
        let [before, after] = [&file.before, &file.after].map(Option::as_ref);
        let (path, held) = match change.basis {
            Basis::Unapplied => (source, before),
            _ => (&file.path, after),
        };
        if file.is_known() && held.is_none_or(|blob| blob.mode != Mode::Submodule) {
            assert_eq!(tree.bytes(path), held.map(|blob| &blob.bytes[..]));
        }
        if !file.binary {
            let [before, after] = [before, after].map(|it| it.map(Blob::shown).unwrap_or_default());
            assert_eq!(patched(&before, &hunks), *after, "what is shown is not all");
        }
    }
    change.still_fits(tree).unwrap();
    let stored = Change::check(&change.text, tree).unwrap();
    assert_eq!(tree.after(&stored), tree.after(change));
    assert_eq!(stored.repairs, [""; 0]);
}

fn patched(before: &[u8], hunks: &[Hunk]) -> Vec<u8> {
    let (mut old, mut passed, mut after) = (lines(before), 0, Vec::new());
    for hunk in hunks {
        let first = hunk.lines.iter().find_map(|line| line.old);
        let above = first.map_or(hunk.old_start, |number| number - 1) as usize;
        after.extend(old.by_ref().take(above - passed).flatten());
        passed = above;
        for line in &hunk.lines {
            if line.kind != LineKind::Added {
                assert_eq!(old.next(), Some(&line.text[..]));
                passed += 1;
            }
            if line.kind != LineKind::Removed {
                after.extend(&line.text);
            }
        }
    }
    after.extend(old.flatten());
    after
}
