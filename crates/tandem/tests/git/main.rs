//! Taking changes from real repositories, and writing changes to real folders.
#![allow(clippy::unwrap_used, clippy::panic)]

mod apply;
mod change;
mod left_out;
mod propose;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gdd_review_broker::Workspace;
use gdd_review_broker::diff::{Blob, Change, Tree};
use gdd_tandem::{Project, Source};

struct Repo {
    scratch: tempfile::TempDir,
    top: PathBuf,
}

impl Repo {
    fn new() -> Repo {
        Repo::init(&[])
    }

    fn init(options: &[&str]) -> Repo {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().join("repo");
        fs::create_dir(&top).unwrap();
        let repo = Repo { scratch, top };
        repo.git(&[&["init", "-q", "-b", "main", "--template="], options].concat());
        // The library's git reads the settings of whoever runs the tests.
        repo.git(&["config", "core.autocrlf", "false"]);
        repo.git(&["config", "core.excludesFile", "none"]);
        repo
    }

    fn with(files: &[(&str, &str)]) -> Repo {
        let repo = Repo::new();
        repo.commit("Start", files);
        repo
    }

    fn try_git(&self, arguments: &[&str]) -> std::process::Output {
        let mut git = Command::new("git");
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("GIT_") {
                git.env_remove(name);
            }
        }
        git.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
        ])
        .args(arguments)
        .env("GIT_CONFIG_GLOBAL", self.scratch.path().join("none"))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(&self.top)
        .output()
        .unwrap()
    }

    #[track_caller]
    fn git(&self, arguments: &[&str]) -> String {
        let output = self.try_git(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn remove(&self, path: &str) {
        fs::remove_file(self.top.join(path)).unwrap();
    }

    fn commit(&self, message: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }

    fn project(&self) -> Project {
        Project::at(&self.top).unwrap()
    }

    #[track_caller]
    fn change(&self, source: &Source) -> Change {
        self.project().change(source).unwrap().unwrap().change
    }
}

fn rev(name: &str) -> Source {
    Source::Revision(name.to_owned())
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
