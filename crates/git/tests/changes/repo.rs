//! A real repository in a scratch folder. The tests of `gdd-tandem` use it too.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use gdd_git::Source;

use super::{Blob, Change, FileChange};

pub(crate) struct Repo {
    pub(crate) scratch: tempfile::TempDir,
    pub(crate) top: PathBuf,
}

impl Repo {
    pub(crate) fn new() -> Repo {
        Repo::init(&[])
    }

    pub(crate) fn init(options: &[&str]) -> Repo {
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

    pub(crate) fn with(files: &[(&str, &str)]) -> Repo {
        let repo = Repo::new();
        repo.commit("Start", files);
        repo
    }

    pub(crate) fn try_git(&self, arguments: &[&str]) -> std::process::Output {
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
    pub(crate) fn git(&self, arguments: &[&str]) -> String {
        let output = self.try_git(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub(crate) fn remove(&self, path: &str) {
        fs::remove_file(self.top.join(path)).unwrap();
    }

    pub(crate) fn commit(&self, message: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(path, text));
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
    }
}

pub(crate) fn rev(name: &str) -> Source {
    Source::Revision(name.to_owned())
}

/// Each file as `path: before > after`, with `-` for a side that does not exist.
pub(crate) fn listing(change: &Change) -> Vec<String> {
    let side = |blob: &Option<Blob>| {
        blob.as_ref()
            .map_or("-".into(), |it| it.bytes.escape_ascii().to_string())
    };
    let line = |it: &FileChange| format!("{}: {} > {}", it.path, side(&it.before), side(&it.after));
    change.files.iter().map(line).collect()
}
