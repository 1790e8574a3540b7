//! Works out every change in memory, so that a file that cannot be edited stops them all.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::edit::{Edit, Step};
use super::file::{self, Draft};
use super::receipt::Receipt;
use super::{Setup, shell};
use crate::Error;
use crate::settings::json_edit::Originals;

/// The key in [`Originals`] of a setting that the user had made already.
const KEPT: &str = "kept";

/// What setting up, or removing the set-up, would change. Nothing is written before [`Plan::apply`].
#[derive(Debug)]
pub struct Plan {
    edits: BTreeMap<PathBuf, FileEdit>,
    notes: Vec<String>,
    receipt: Receipt,
    old_receipt: Receipt,
    setup: Setup,
}

/// The change to one file.
#[derive(Debug)]
pub struct FileEdit {
    path: PathBuf,
    file: Draft,
    purposes: Vec<&'static str>,
    hook: Option<HookMove>,
}

/// What a hook needs besides its text.
#[derive(Debug)]
enum HookMove {
    MakeExecutable,
    /// The user's hook goes there, and the new one calls it.
    Aside(PathBuf),
    /// The user's hook comes back from there.
    Back(PathBuf),
}

impl FileEdit {
    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `create`, `edit` or `delete`.
    pub fn action(&self) -> &'static str {
        match (&self.file.before, &self.file.after, &self.hook) {
            (.., Some(HookMove::Aside(_) | HookMove::Back(_))) | (Some(_), Some(_), _) => "edit",
            (None, ..) => "create",
            (_, None, _) => "delete",
        }
    }

    /// What is added or taken away, in a few words.
    pub fn purpose(&self) -> String {
        self.purposes.join(", ")
    }

    /// The changed lines as unified hunks. They have no context, which could be the user's keys.
    pub fn diff(&self) -> String {
        let [before, after] =
            [&self.file.before, &self.file.after].map(|it| it.as_deref().unwrap_or_default());
        let diff = similar::TextDiff::from_lines(before, after);
        diff.unified_diff().context_radius(0).to_string()
    }

    fn is_change(&self) -> bool {
        self.file.before != self.file.after || self.hook.is_some()
    }

    fn write(&self) -> std::io::Result<()> {
        if let Some(HookMove::Aside(aside)) = &self.hook {
            aside.parent().map(fs::create_dir_all).transpose()?;
            fs::rename(&self.path, aside)?;
        }
        match (&self.file.after, &self.hook) {
            (Some(text), hook) => {
                gdd_files::replace(&self.path, &self.file.encode(text))?;
                hook.as_ref().map_or(Ok(()), |_| {
                    file::change_mode(&self.path, |mode| mode | 0o111)
                })
            }
            (None, Some(HookMove::Back(aside))) => {
                fs::rename(aside, &self.path)?;
                // It stays for as long as another hook is in it.
                let _ = aside.parent().map(fs::remove_dir);
                Ok(())
            }
            (None, _) => fs::remove_file(&self.path),
        }
    }
}

impl Plan {
    pub(super) fn new(setup: &Setup) -> Result<Plan, Error> {
        let receipt = Receipt::load(&setup.receipt)?;
        Ok(Plan {
            edits: BTreeMap::new(),
            notes: Vec::new(),
            old_receipt: receipt.clone(),
            receipt,
            setup: setup.clone(),
        })
    }

    /// The files that would change, in the order of their paths.
    pub fn edits(&self) -> impl Iterator<Item = &FileEdit> {
        self.edits.values().filter(|it| it.is_change())
    }

    /// What the user should know, such as a file that is left alone and why.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(super) fn add(&mut self, step: &Step) -> Result<(), Error> {
        let shown = self.setup.show(&step.path);
        let mut step = step.clone();
        let mut hook = None;
        if let Edit::Hook(_, aside) = &step.edit {
            hook = self.place_hook(&step, aside)?;
            if let Some(HookMove::Aside(aside)) = &hook {
                self.note(format!(
                    "{shown} is a link, switched off or not a shell script, so it moves to {}; \
                     the new hook runs it from there as git would have",
                    self.setup.show(aside)
                ));
                step.opening = shell::wrapper_hook(aside);
            }
        }
        if matches!(step.edit, Edit::OwnFile(_)) && step.path.exists() && !step.is_present() {
            self.note(format!(
                "{shown} is not gdd's, and stays as it is; delete it to get gdd's"
            ));
            return Ok(());
        }
        let path = self.edit(&step, hook, Step::add)?;
        if step.is_shared {
            let project = self.setup.project.state_root().to_owned();
            self.receipt
                .projects
                .entry(path)
                .or_default()
                .insert(project);
        }
        Ok(())
    }

    /// Records that the user made this addition before gdd did, so that it outlasts a removal.
    pub(super) fn keep(&mut self, step: &Step) -> Result<(), Error> {
        let path = file::resolve(&step.path).map_err(Error::io(&step.path))?;
        self.receipt
            .originals
            .entry(path)
            .or_default()
            .insert(KEPT.to_owned(), String::new());
        Ok(())
    }

    fn place_hook(&self, step: &Step, aside: &Path) -> Result<Option<HookMove>, Error> {
        let path = &step.path;
        // Husky's scripts, which have no opening line, need not be executable.
        let runs = file::is_executable(path) || step.opening.is_empty();
        if path.symlink_metadata().is_err() {
            return Ok(Some(HookMove::MakeExecutable));
        }
        if step.is_present() {
            return Ok((!runs).then_some(HookMove::MakeExecutable));
        }
        if runs && !path.is_symlink() && shell::is_shell(&fs::read(path).map_err(Error::io(path))?)
        {
            return Ok(None);
        }
        if aside.symlink_metadata().is_ok() {
            let problem = format!(
                "this hook would move to {}, which is taken; delete the one that you no longer need",
                aside.display()
            );
            return Err(Error::Config {
                path: path.clone(),
                problem,
            });
        }
        Ok(Some(HookMove::Aside(aside.to_owned())))
    }

    pub(super) fn remove(&mut self, step: &Step) -> Result<(), Error> {
        let Ok(path) = file::resolve(&step.path) else {
            return Ok(());
        };
        let originals = self
            .receipt
            .originals
            .get_mut(&path)
            .filter(|_| step.is_unmarked());
        if originals.is_some_and(|it| it.remove(KEPT).is_some()) {
            return Ok(());
        }
        if step.is_shared {
            let projects = self.receipt.projects.entry(path).or_default();
            projects.retain(|it| it != self.setup.project.state_root() && it.is_dir());
            if let Some(other) = projects.first().cloned() {
                let (file, other) = (self.setup.show(&step.path), other.display());
                self.note(format!("{file} keeps gdd's entry, which {other} uses too"));
                return Ok(());
            }
        }
        if !step.is_present() {
            return Ok(());
        }
        let path = self.edit(step, None, Step::remove)?;
        if let (Edit::Hook(_, aside), Some(edit)) = (&step.edit, self.edits.get_mut(&path))
            && edit.file.after == Some(shell::wrapper_hook(aside))
        {
            edit.file.after = None;
            edit.hook = aside
                .symlink_metadata()
                .ok()
                .map(|_| HookMove::Back(aside.clone()));
        }
        Ok(())
    }

    /// Changes the draft of a file, and returns the file's real path.
    fn edit(
        &mut self,
        step: &Step,
        hook: Option<HookMove>,
        change: fn(&Step, &mut Option<String>, &mut Originals) -> Result<(), String>,
    ) -> Result<PathBuf, Error> {
        let moves_aside = matches!(hook, Some(HookMove::Aside(_)));
        let path = match moves_aside {
            true => step.path.clone(),
            false => file::resolve(&step.path).map_err(Error::io(&step.path))?,
        };
        // A project's files come with a clone, and so may not direct a write elsewhere.
        let project = &self.setup.project;
        let leaves = |top| step.path.starts_with(top) && !path.starts_with(top);
        if !step.is_shared && (leaves(project.work_tree()) || leaves(project.main_work_tree())) {
            let path = step
                .path
                .ancestors()
                .find(|it| it.is_symlink())
                .unwrap_or(&step.path);
            return Err(Error::LeavesProject {
                path: path.to_owned(),
            });
        }
        let mut edit = match self.edits.remove(&path) {
            Some(edit) => edit,
            None => FileEdit {
                file: match moves_aside {
                    true => Draft::default(),
                    false => Draft::read(&path).map_err(Error::io(&path))?,
                },
                path: path.clone(),
                purposes: Vec::new(),
                hook,
            },
        };
        let earlier = edit.file.after.clone();
        let originals = self.receipt.originals.entry(path.clone()).or_default();
        change(step, &mut edit.file.after, originals).map_err(|problem| Error::Config {
            path: path.clone(),
            problem,
        })?;
        if (edit.file.after != earlier || edit.hook.is_some())
            && !edit.purposes.contains(&step.purpose)
        {
            edit.purposes.push(step.purpose);
        }
        let nearest = path.ancestors().find(|it| it.exists());
        if let Some(folder) =
            nearest.filter(|it| file::is_empty_folder(it) && !self.setup.must_keep_folder(it))
        {
            self.receipt.folders.insert(folder.to_owned());
        }
        self.edits.insert(path.clone(), edit);
        Ok(path)
    }

    /// Writes the changes, each file atomically. If any file has changed since it was read, nothing
    /// is written. After a failure part of the way, planning and applying again finishes the job.
    pub fn apply(mut self) -> Result<(), Error> {
        let stale = |path: &Path| Error::CannotApply {
            problem: format!(
                "{} has changed meanwhile, so nothing was written; run the command again",
                path.display()
            ),
        };
        for edit in self
            .edits()
            .filter(|it| !matches!(it.hook, Some(HookMove::Aside(_))))
        {
            if file::read(&edit.path).map_err(Error::io(&edit.path))? != edit.file.bytes {
                return Err(stale(&edit.path));
            }
        }
        if Receipt::load(&self.setup.receipt)? != self.old_receipt {
            return Err(stale(&self.setup.receipt));
        }

        // Until every file is written, the receipt holds both what it did and what it will.
        self.receipt.drop_empty_entries();
        let mut both = self.receipt.clone();
        for (path, originals) in &self.old_receipt.originals {
            let kept = both.originals.entry(path.clone()).or_default();
            *kept = originals.clone().into_iter().chain(kept.clone()).collect();
        }
        self.save(&both, &self.old_receipt)?;
        for edit in self.edits.values().filter(|it| it.is_change()) {
            edit.write().map_err(Error::io(&edit.path))?;
            for folder in edit.path.ancestors().skip(1) {
                let stays = !file::is_empty_folder(folder)
                    || self.setup.must_keep_folder(folder)
                    || self.receipt.folders.remove(folder);
                if stays || fs::remove_dir(folder).is_err() {
                    break;
                }
            }
        }
        self.save(&self.receipt, &both)
    }

    fn save(&self, receipt: &Receipt, stored: &Receipt) -> Result<(), Error> {
        if receipt == stored {
            return Ok(());
        }
        receipt
            .save(&self.setup.receipt)
            .map_err(Error::io(&self.setup.receipt))
    }
}
