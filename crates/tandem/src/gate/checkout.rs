//! What the broker's gate must be told about a git repository.
//!
//! A diff that was supplied as text was checked against the files on disk. Those bytes go through
//! git's line-end conversion and clean filters before they are compared, for a file's latest 64
//! such diffs. Where git ignores modes or links, a file keeps the mode that git has for it.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::io;

use gdd_git::{Git, Scratch};
use gdd_review_broker::diff::{Blob, FileChange, Mode};
use gdd_review_broker::gate::{Checkout, Merged, Step};
use gdd_review_broker::{History, Pin, Workspace};

use super::contents::Contents;
use super::renames::Renames;
use crate::{Error, Project};

/// The attributes under which git stores other bytes than those on disk.
const CONVERSIONS: [&str; 6] = [
    "text",
    "eol",
    "crlf",
    "filter",
    "ident",
    "working-tree-encoding",
];

pub(super) struct GitCheckout<'a> {
    project: &'a Project,
    git: &'a Git,
    /// The commit that the change starts from.
    base: &'a str,
    /// The last commit that is made, in whose history files may have been renamed.
    tip: &'a str,
    pub(super) contents: RefCell<Contents<'a>>,
    renames: RefCell<Renames>,
    /// Paths, each with the hash of a content that it has had up to `base`.
    landed: RefCell<HashSet<(String, String)>>,
    /// The paths whose history has been added to `landed`.
    paths_with_history: RefCell<HashSet<String>>,
    /// Most changes are covered without it, so it is made on demand.
    cleaner: OnceCell<Cleaner>,
}

/// Git as it takes files from disk.
struct Cleaner {
    scratch: Scratch,
    autocrlf: bool,
    /// The modes that this file system cannot show, so that git keeps the index's.
    hidden_modes: Vec<Mode>,
}

impl<'a> GitCheckout<'a> {
    pub(super) fn new(
        project: &'a Project,
        git: &'a Git,
        [base, tip]: [&'a str; 2],
    ) -> GitCheckout<'a> {
        GitCheckout {
            project,
            git,
            base,
            tip,
            contents: RefCell::default(),
            renames: RefCell::default(),
            landed: RefCell::default(),
            paths_with_history: RefCell::default(),
            cleaner: OnceCell::new(),
        }
    }

    /// Notes a version that is in the base, which spares most renames a look at the history.
    pub(super) fn note_landed(&self, path: &str, version: Pin) {
        let mut landed = self.landed.borrow_mut();
        landed.insert((path.to_owned(), version.sha256));
    }

    fn load_history(&self, path: &str) -> Result<(), Error> {
        let pins = self.git.pins(&self.git.past_versions(self.base, path)?)?;
        let mut landed = self.landed.borrow_mut();
        landed.extend(pins.into_values().map(|pin| (path.to_owned(), pin.sha256)));
        Ok(())
    }

    fn cleaner(&self) -> Result<&Cleaner, Error> {
        if let Some(cleaner) = self.cleaner.get() {
            return Ok(cleaner);
        }
        let cleaner = Cleaner::new(self.git)?;
        Ok(self.cleaner.get_or_init(|| cleaner))
    }
}

impl Checkout for GitCheckout<'_> {
    fn owns(&self, history: &History) -> bool {
        let diff = history.proposal().and_then(|it| it.diff.as_ref());
        // In a database that projects share, each calls its own main checkout nothing.
        let named = || {
            self.project
                .locate(history.review.project.as_deref(), None)
                .ok()?
        };
        let checkout = diff.and_then(|diff| diff.checkout.clone()).or_else(named);
        self.project.owns_checkout(checkout.as_deref())
    }

    fn stored_forms(&self, on_disk: &FileChange) -> io::Result<Vec<Step>> {
        // A file that is pinned by hash came from git, and has no bytes here to convert.
        if on_disk
            .before
            .iter()
            .chain(&on_disk.after)
            .any(Blob::is_hash_only)
        {
            return Ok(Vec::new());
        }
        let steps = self.cleaner().and_then(|it| it.steps(on_disk));
        steps.map_err(io::Error::other)
    }

    fn base_version(&self, path: &str) -> io::Result<Option<Pin>> {
        let listed = self.git.list_paths(self.base, &[path.to_owned()]);
        // The folders above the path come first, and have no version.
        let version = listed
            .map_err(io::Error::other)?
            .pop()
            .and_then(|(_, version)| version);
        let pins = self.git.pins(&version).map_err(io::Error::other)?;
        for ((mode, id), pin) in &pins {
            if mode.same_kind(Mode::File) {
                self.contents.borrow_mut().add_blob(pin, id);
            }
        }
        Ok(pins.into_values().next())
    }

    fn content(&self, version: &Pin) -> io::Result<Option<Vec<u8>>> {
        let content = self.contents.borrow_mut().get(self.git, version);
        content.map_err(io::Error::other)
    }

    fn merge(&self, texts: [&[u8]; 3]) -> io::Result<Option<Merged>> {
        let merged = self.git.merge_texts(texts).map_err(io::Error::other)?;
        Ok(merged.map(|(text, is_clean)| match is_clean {
            true => Merged::Clean(text),
            false => Merged::Conflicted(text),
        }))
    }

    fn vanished(&self, paths: Vec<String>) -> io::Result<Vec<String>> {
        let absent = self.git.absent_from(self.tip, paths);
        absent.map_err(io::Error::other)
    }

    fn was_renamed(&self, from: &str, to: &str) -> io::Result<bool> {
        let was_renamed = self.renames.borrow_mut().lead(self.git, self.tip, from, to);
        was_renamed.map_err(io::Error::other)
    }

    fn has_landed(&self, path: &str, version: &Pin) -> io::Result<bool> {
        let key = (path.to_owned(), version.sha256.clone());
        let is_known = || self.landed.borrow().contains(&key);
        if !is_known() && self.paths_with_history.borrow_mut().insert(path.to_owned()) {
            self.load_history(path).map_err(io::Error::other)?;
        }
        Ok(is_known())
    }
}

impl Cleaner {
    fn new(git: &Git) -> Result<Cleaner, Error> {
        let is_off = |key: &str| {
            let value = git.optional_line(&["config", "--type=bool", "--get", key])?;
            Ok::<_, Error>(value.as_deref() == Some("false"))
        };
        let mut hidden_modes = Vec::new();
        for (key, mode) in [
            ("core.fileMode", Mode::Executable),
            ("core.symlinks", Mode::Symlink),
        ] {
            hidden_modes.extend(is_off(key)?.then_some(mode));
        }
        let autocrlf = git.optional_line(&["config", "--get", "core.autocrlf"])?;
        Ok(Cleaner {
            scratch: Scratch::over(git)?,
            autocrlf: autocrlf.is_some_and(|value| value != "false"),
            hidden_modes,
        })
    }

    /// Each side may be stored converted or as it is: git leaves CRLF alone in a file that was
    /// committed with it.
    fn steps(&self, file: &FileChange) -> Result<Vec<Step>, Error> {
        let converts = self.autocrlf || self.has_conversion(&file.path)?;
        let forms = |blob: &Option<Blob>| {
            let mut forms = vec![blob.as_ref().map(Pin::of)];
            if let Some(blob) = blob
                .as_ref()
                .filter(|it| converts && it.mode.same_kind(Mode::File))
            {
                forms.push(Some(Pin::of(&self.clean(&file.path, blob)?)));
            }
            forms.dedup();
            Ok::<_, Error>(forms)
        };
        let afters = forms(&file.after)?;
        let mut steps = Vec::new();
        for before in forms(&file.before)? {
            for after in &afters {
                let step = Step::new(&file.path, before.clone(), after.clone());
                steps.extend(self.kept_modes(file).map(|mode| with_mode(&step, mode)));
                steps.push(step);
            }
        }
        Ok(steps)
    }

    /// The modes that an existing file may really have, if the change leaves its mode alone.
    fn kept_modes(&self, file: &FileChange) -> impl Iterator<Item = Mode> {
        let is_kept = file.before.as_ref().is_some_and(|before| {
            before.mode.same_kind(Mode::File) && file.after.iter().all(|it| it.mode == before.mode)
        });
        // Some file systems show every file as executable.
        let plain = self
            .hidden_modes
            .contains(&Mode::Executable)
            .then_some(Mode::File);
        self.hidden_modes
            .iter()
            .copied()
            .chain(plain)
            .filter(move |_| is_kept)
    }

    fn has_conversion(&self, path: &str) -> Result<bool, Error> {
        let ask = [&["check-attr", "-z"], &CONVERSIONS[..], &["--", path]].concat();
        let answer = self.scratch.git().run(&ask, b"")?;
        let mut values = answer.split(|byte| *byte == 0).skip(2).step_by(3);
        Ok(values.any(|value| value != b"unspecified" && value != b"unset"))
    }

    fn clean(&self, path: &str, blob: &Blob) -> Result<Blob, Error> {
        let (git, path) = (self.scratch.git(), format!("--path={path}"));
        let id = git.line(&["hash-object", "-w", "--stdin", &path], &blob.bytes)?;
        Ok(Blob::new(blob.mode, git.blob(&id)?))
    }
}

fn with_mode(step: &Step, mode: Mode) -> Step {
    let mut step = step.clone();
    for pin in step.before.iter_mut().chain(&mut step.after) {
        mode.as_str().clone_into(&mut pin.mode);
    }
    step
}
