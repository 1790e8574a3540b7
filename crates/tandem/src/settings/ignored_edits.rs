//! The settings, cards and notes that steer a review, and what to say when an edit to one is ignored.

use std::path::Path;

use gdd_git::Git;
use gdd_peer_cards::Target;

use crate::settings::base::{BaseFile, Version, read_plain_file};
use crate::{ConfigFile, Error, Project};

/// How this checkout's copy of a file compares with the base's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WorkingCopy {
    Same,
    Edited,
    /// A sparse checkout leaves it out.
    NotCheckedOut,
}

/// Settings, with the file that they came from.
pub(crate) struct Loaded<T> {
    pub(crate) value: T,
    pub(crate) file: BaseFile,
    /// The base's settings are broken and a change mends them, so `value` has the defaults.
    pub(crate) is_being_mended: bool,
}

impl Project {
    /// Reads a settings file from the base. Broken settings are an error until the checkout's copy
    /// differs. The defaults then apply, so that the repair can be reviewed.
    pub(crate) fn load_settings<T, E: From<Error>>(
        &self,
        path: impl AsRef<Path>,
        read: impl Fn(&ConfigFile) -> Result<T, E>,
    ) -> Result<Loaded<T>, E> {
        let file = self.base().file(path)?;
        let outcome = file.config().map_err(E::from);
        let (value, is_being_mended) = match outcome.and_then(|config| read(&config)) {
            Ok(value) => (value, false),
            Err(_) if self.copy_of(&file) == WorkingCopy::Edited => {
                (read(&ConfigFile::parse(&file.place, "")?)?, true)
            }
            Err(fault) => return Err(fault),
        };
        Ok(Loaded {
            value,
            file,
            is_being_mended,
        })
    }

    /// Compares a file of the base with the one in this checkout, whatever their line ends.
    pub(crate) fn copy_of(&self, file: &BaseFile) -> WorkingCopy {
        let Some(name) = &file.name else {
            return WorkingCopy::Same;
        };
        let (place, committed) = match &file.version {
            Version::Untracked => return WorkingCopy::Same,
            Version::Added => return WorkingCopy::Edited,
            Version::Committed(bytes) => (self.work_tree().join(name), bytes),
            Version::InMainWorktree(bytes) => (file.place.clone(), bytes),
        };
        match (read_plain_file(&place), gdd_files::decode(committed)) {
            (Ok(Some(now)), Ok(then)) if now.lines().eq(then.lines()) => WorkingCopy::Same,
            (Err(_), Err(_)) => WorkingCopy::Same,
            (Ok(None), _) if self.is_outside_sparse_checkout(name) => WorkingCopy::NotCheckedOut,
            _ => WorkingCopy::Edited,
        }
    }

    fn is_outside_sparse_checkout(&self, name: &str) -> bool {
        let pattern = format!(":(literal){name}");
        let listed = Git::at(self.work_tree()).run(&["ls-files", "-t", "--", &pattern], b"");
        listed.is_ok_and(|line| line.starts_with(b"S "))
    }

    /// What to tell the user if reviews do not see this file as it is in the checkout.
    pub(crate) fn ignored_edit(&self, file: &BaseFile) -> Option<String> {
        // The checkout has no part in a pull request's review, so nothing in it is ignored.
        let name = file.name.as_ref().filter(|_| self.target().is_none())?;
        (self.copy_of(file) == WorkingCopy::Edited).then(|| {
            format!(
                "the change to {name} does not steer reviews yet, since a change has no say in \
                 its own review; once it is committed, it applies to later ones"
            )
        })
    }

    /// What the base's cards say, for a prompt. `warn` hears of each edit that is left out.
    pub(crate) fn card_guidance(&self, warn: &dyn Fn(&str)) -> Result<String, Error> {
        let base = self.base().without_untracked_changes();
        let mut cards = self.cards();
        for &target in Target::ALL {
            let file = base.file(target.path())?;
            if !file.place.starts_with(self.state_root()) {
                let path = self.state_root().join(target.path());
                return Err(Error::LeavesProject { path });
            }
            self.ignored_edit(&file).iter().for_each(|edit| warn(edit));
            cards = cards.with_card(target, file.text()?.unwrap_or_default());
        }
        Ok(cards.guidance()?)
    }

    /// A sentence for each card that reviews read otherwise than [`Project::cards`] does, with the
    /// next step.
    pub fn card_caveats(&self) -> Vec<String> {
        let base = self.base();
        let caveat = |target: &Target| {
            let file = base.file(target.path()).ok()?;
            let name = file.name.as_deref()?;
            if self.copy_of(&file) != WorkingCopy::NotCheckedOut {
                return self.ignored_edit(&file);
            }
            let folder = name.rsplit_once('/').map_or(name, |(folder, _)| folder);
            Some(format!(
                "reviews read {name}, which this sparse checkout leaves out; to see or change it, \
                 run `git sparse-checkout add {folder}`"
            ))
        };
        Target::ALL.iter().filter_map(caveat).collect()
    }
}
