//! Taking changes from real repositories, and writing changes to real folders.
#![allow(clippy::unwrap_used, clippy::panic)]

mod apply;
mod change;
mod propose;
#[path = "../../../git/tests/changes/repo.rs"]
mod repo;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use gdd_review_broker::Workspace;
use gdd_review_broker::diff::{Blob, Change, FileChange, Tree};
use gdd_tandem::{Project, Source};

use repo::{Repo, listing, rev};

impl Repo {
    fn project(&self) -> Project {
        Project::at(&self.top).unwrap()
    }

    #[track_caller]
    fn change(&self, source: &Source) -> Change {
        self.project().change(source).unwrap().unwrap().change
    }
}

/// The files below `top`, as the broker reads them.
fn disk(top: &Path) -> Box<dyn Tree> {
    Project::at(top).unwrap().tree(top.to_str())
}

/// Every file and folder below `top`, outside `.git`.
fn snapshot(top: &Path) -> BTreeMap<String, Option<Blob>> {
    let mut found = BTreeMap::new();
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(top.join(&folder)).unwrap() {
            let path = format!("{folder}{}", entry.unwrap().file_name().display());
            if path != ".git" {
                let blob = disk(top).entry(&path).unwrap();
                folders.extend(blob.is_none().then(|| format!("{path}/")));
                found.insert(path, blob);
            }
        }
    }
    found
}

/// A repository whose last commit makes every kind of change.
fn every_kind_of_change() -> Repo {
    let lines: String = (0..40).map(|n| format!("line {n}\n")).collect();
    let repo = Repo::new();
    let binary: Vec<u8> = (0..9000u32).map(|n| (n * n / 7) as u8).collect();
    repo.write("logo.bin", &binary);
    repo.commit(
        "Start",
        &[
            ("edit.txt", &lines),
            ("old/moved.txt", &lines.to_uppercase()),
            ("gone.txt", "gone\n"),
            ("dos.txt", "a\r\nb\r\n"),
            ("tail", "end"),
            ("run", "run\n"),
            ("becomes-link", "file\n"),
            ("becomes-folder", "one\n"),
            ("becomes-file/inner", "two\n"),
        ],
    );
    for path in [
        "old/moved.txt",
        "gone.txt",
        "becomes-folder",
        "becomes-file/inner",
    ] {
        repo.remove(path);
    }
    for folder in ["old", "becomes-file"] {
        fs::remove_dir(repo.top.join(folder)).unwrap();
    }
    repo.write(
        "logo.bin",
        [&binary[..5000], b"new", &binary[5000..]].concat(),
    );
    repo.write("latin1.txt", b"mar\xe9e\n");
    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};
        fs::set_permissions(repo.top.join("run"), fs::Permissions::from_mode(0o755)).unwrap();
        repo.remove("becomes-link");
        symlink("tail", repo.top.join("becomes-link")).unwrap();
        repo.write("quote\"and\nnewline", "odd\n");
    }
    repo.commit(
        "Change",
        &[
            (
                "edit.txt",
                &lines.replace("line 3\n", "").replace("line 30", "thirty"),
            ),
            ("new place/价格.txt", &(lines.to_uppercase() + "more\n")),
            ("dos.txt", "a\r\nB\r\n"),
            ("tail", "fin"),
            ("empty", ""),
            ("becomes-folder/inner", "three\n"),
            ("becomes-file", "four\n"),
        ],
    );
    repo
}
