//! A project's files as they are after a change, for a reviewer to look into or to work in.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use gdd_git::{Git, Snapshot};
use gdd_review_broker::Commits;
use gdd_review_broker::diff::{Blob, Change, FileChange, Operation, Tree, check_path};
use gdd_review_broker::reviewer::{ReviewedTree, Searchable};

use super::checkout_files::{CheckoutFiles, has_text};
use crate::Project;
use crate::project::is_own_state;

/// The change's stored contents, laid over a commit or a checkout. Making it reads nothing.
#[derive(Debug)]
pub(super) struct ResultTree {
    checkout: CheckoutFiles,
    commits: Option<Commits>,
    change: Option<Arc<Change>>,
    source: OnceLock<Result<Source, String>>,
    snapshot: OnceLock<Result<Snapshot, String>>,
}

/// Where the files come from that the change leaves alone.
#[derive(Debug)]
enum Source {
    /// The commit that the change leads to, so nothing is laid over it.
    Head(Git, String),
    Base(Git, String),
    Checkout,
    Nothing,
}

impl ResultTree {
    /// The result of `project`'s [reviewed change](Project::before), which lies between `commits`.
    pub(super) fn new(project: &Project, commits: Option<&Commits>) -> ResultTree {
        ResultTree {
            checkout: CheckoutFiles::of(project),
            commits: commits.cloned(),
            change: project.shared_change(),
            source: OnceLock::new(),
            snapshot: OnceLock::new(),
        }
    }

    fn source(&self) -> io::Result<&Source> {
        shared(self.source.get_or_init(|| self.find_source()))
    }

    fn find_source(&self) -> Result<Source, String> {
        let Some(commits) = &self.commits else {
            return Ok(Source::Checkout);
        };
        let git = (self.checkout.git.clone()).ok_or("the change's git repository is gone")?;
        let exists = |id: &str| {
            let found = git.commit(id).map_err(|error| error.to_string())?;
            Ok::<_, String>(found.is_some_and(|found| found == id))
        };
        match (&commits.base, &commits.head) {
            (_, Some(head)) if exists(head)? => Ok(Source::Head(git, head.clone())),
            (Some(base), _) if exists(base)? => Ok(Source::Base(git, base.clone())),
            (Some(base), _) => Err(format!(
                "commit {base:.12}, which the change starts from, is no longer in the repository"
            )),
            (None, _) => Ok(Source::Nothing),
        }
    }

    fn files(&self) -> impl Iterator<Item = &FileChange> {
        self.change.iter().flat_map(|change| &change.files)
    }

    /// What is laid over the source at each path. `None` takes the file away.
    fn edits(&self, source: &Source) -> BTreeMap<&str, Option<&Blob>> {
        if matches!(source, Source::Head(..)) {
            return BTreeMap::new();
        }
        let known = || self.files().filter(|file| file.is_known());
        let renamed = known().filter(|file| file.operation == Operation::Rename);
        let vacated = renamed.filter_map(|file| Some((file.old_path.as_deref()?, None)));
        let results = known().map(|file| (file.path.as_str(), file.after.as_ref()));
        let mut edits: BTreeMap<_, _> = vacated.collect();
        edits.extend(results);
        edits
    }

    fn make_snapshot(&self) -> Result<Snapshot, Box<dyn std::error::Error>> {
        let source = self.source()?;
        let edits = self.edits(source);
        let mut snapshot = match source {
            Source::Head(git, id) | Source::Base(git, id) => Snapshot::of_commit(git, id)?,
            Source::Nothing => Snapshot::empty()?,
            Source::Checkout => {
                let paths = self.checkout.paths()?;
                let mut snapshot = Snapshot::empty()?;
                for path in paths {
                    // A file that is too large or cannot be read is left out.
                    if let Ok(Some(blob)) = self.checkout.read(&path) {
                        snapshot.write(&path, &blob)?;
                    }
                }
                snapshot
            }
        };
        for path in edits.keys() {
            snapshot.remove(path)?;
        }
        for (path, blob) in edits {
            if let Some(blob) = blob.filter(|blob| !blob.is_hash_only()) {
                snapshot.write(path, blob)?;
            }
        }
        snapshot.make_read_only()?;
        Ok(snapshot)
    }
}

impl Tree for ResultTree {
    fn entry(&self, path: &str) -> io::Result<Option<Blob>> {
        check_path(path).map_err(|fault| io::Error::new(ErrorKind::InvalidInput, fault))?;
        // On macOS and Windows, a name in other letters is the same file.
        if is_own_state(&path.to_lowercase()) {
            return Ok(None);
        }
        let source = self.source()?;
        match (source, self.edits(source).get(path)) {
            (Source::Checkout, Some(_)) if self.checkout.ignores(path)? => Ok(None),
            (_, Some(blob)) => Ok(blob.cloned()),
            (Source::Head(git, id) | Source::Base(git, id), None) => {
                git.file_in(id, path).map_err(io::Error::other)
            }
            (Source::Checkout, None) if self.checkout.lists(path)? => self.checkout.read(path),
            _ => Ok(None),
        }
    }
}

impl Searchable for ResultTree {
    fn paths_with(&self, text: &str) -> io::Result<Vec<String>> {
        let source = self.source()?;
        let found = match source {
            Source::Head(git, id) | Source::Base(git, id) => {
                git.paths_with(text, Some(id)).map_err(io::Error::other)?
            }
            Source::Checkout => self.checkout.paths_with(text)?,
            Source::Nothing => Vec::new(),
        };
        let mut paths = BTreeSet::from_iter(found);
        for (path, blob) in self.edits(source) {
            // The source's search has judged the file that was there, so git does not ignore it.
            let is_visible = paths.remove(path) || !matches!(source, Source::Checkout);
            if blob.is_some_and(|blob| has_text(blob, text))
                && (is_visible || !self.checkout.ignores(path)?)
            {
                paths.insert(path.to_owned());
            }
        }
        paths.retain(|path| !is_own_state(path));
        Ok(paths.into_iter().collect())
    }
}

impl ReviewedTree for ResultTree {
    fn folder(&self) -> io::Result<PathBuf> {
        let may_use_checkout = self.commits.is_none() && self.snapshot.get().is_none();
        if may_use_checkout && self.files().all(|file| self.checkout.holds_result(file)) {
            return Ok(self.checkout.top.clone());
        }
        let make = || self.make_snapshot().map_err(|error| error.to_string());
        Ok(shared(self.snapshot.get_or_init(make))?.path().to_owned())
    }
}

/// One caller's view of an outcome that is worked out once for all of them.
fn shared<T>(outcome: &Result<T, String>) -> io::Result<&T> {
    (outcome.as_ref()).map_err(|problem| io::Error::other(problem.as_str()))
}
