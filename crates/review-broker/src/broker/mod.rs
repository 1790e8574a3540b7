//! The broker: each move is checked outside the write lock, then stored in one transaction.

mod background;
mod bookmarks;
mod cancel;
mod claim_guard;
mod counter_patch;
mod discuss;
mod dismiss;
#[cfg(feature = "server")]
pub(crate) mod drafts;
mod edit;
mod gate;
pub(crate) mod import;
mod judge;
mod propose;
mod prune;
mod read;
#[cfg(feature = "server")]
pub(crate) mod replies;
mod safeguards;
mod submit;
mod suggestions;
mod wait;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::rules::Rules;
use crate::store::Store;
use crate::{Error, Workspace};

pub use background::BackgroundJob;
pub use bookmarks::Bookmark;
pub(crate) use claim_guard::ClaimGuard;
pub(crate) use edit::Edit;
pub use judge::Claim;
pub use prune::{Finished, Pruned};
pub use submit::Receipt;

/// A review queue in one SQLite file.
///
/// Clones share connections. Any number of brokers, in any number of processes, may have the same
/// file open. Methods that are not `async` block on the disk; what they acknowledge is durable.
#[derive(Clone)]
pub struct Broker {
    shared: Arc<Shared>,
    rules: Rules,
    keys: Arc<[String]>,
}

struct Shared {
    store: Store,
    workspace: Box<dyn Workspace>,
    notifier: wait::Notifier,
    backup: Option<PathBuf>,
}

impl std::fmt::Debug for Broker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Broker")
            .field("path", &self.path())
            .finish_non_exhaustive()
    }
}

impl Broker {
    /// Opens the database, creating it and its folder if need be.
    ///
    /// A database of an earlier release, or of the Python broker, is copied to [`Broker::backup`]
    /// and then upgraded in place.
    pub fn open(path: impl AsRef<Path>, workspace: impl Workspace) -> Result<Broker, Error> {
        let (store, backup) = Store::open(path.as_ref())?;
        Ok(Broker::new(store, backup, workspace))
    }

    /// Opens the database as [`Broker::open`] does, but only if it exists and is not the Python
    /// broker's.
    pub fn open_existing(
        path: impl AsRef<Path>,
        workspace: impl Workspace,
    ) -> Result<Option<Broker>, Error> {
        let exists = Store::exists(path.as_ref())?;
        exists.then(|| Broker::open(path, workspace)).transpose()
    }

    /// Like [`Broker::open`], but the queue is empty and no file is made until something is
    /// written, here or by another process. `prepare` runs just before the file is opened.
    pub fn deferred(
        path: impl AsRef<Path>,
        workspace: impl Workspace,
        prepare: impl Fn() + Send + 'static,
    ) -> Result<Broker, Error> {
        let store = Store::deferred(path.as_ref(), Box::new(prepare))?;
        Ok(Broker::new(store, None, workspace))
    }

    /// A broker whose reviews end with it.
    pub fn in_memory(workspace: impl Workspace) -> Result<Broker, Error> {
        Ok(Broker::new(Store::in_memory()?, None, workspace))
    }

    fn new(store: Store, backup: Option<PathBuf>, workspace: impl Workspace) -> Broker {
        let shared = Shared {
            store,
            workspace: Box::new(workspace),
            notifier: wait::Notifier::new(),
            backup,
        };
        Broker {
            shared: Arc::new(shared),
            rules: Rules::default(),
            keys: Arc::default(),
        }
    }

    /// After this many rounds, 5 by default, only a person may judge a review.
    pub fn with_max_rounds(mut self, rounds: u32) -> Broker {
        self.rules.max_rounds = rounds.max(1);
        self
    }

    /// Lets [`Origin::Script`](crate::Origin::Script) do what otherwise only a person may.
    pub fn with_trusted_scripts(mut self, trusted: bool) -> Broker {
        self.rules.trust_scripts = trusted;
        self
    }

    /// Treats these values as secrets, whatever their shape, so that no model approves a change
    /// that adds one.
    pub fn with_keys(mut self, keys: &[String]) -> Broker {
        self.keys = keys.into();
        self
    }

    /// The database file; `None` for a broker in memory.
    pub fn path(&self) -> Option<&Path> {
        self.shared.store.path()
    }

    /// Fails if the database has been deleted, moved or replaced since it was opened.
    #[cfg(feature = "server")]
    pub(crate) fn check_presence(&self) -> Result<(), Error> {
        self.shared.store.check_presence()
    }

    /// Where opening this broker saved the database before migrating it, if it did.
    pub fn backup(&self) -> Option<&Path> {
        self.shared.backup.as_deref()
    }

    /// Runs blocking methods from async code, on Tokio's blocking threads.
    pub async fn unblock<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let broker = self.clone();
        tokio::task::spawn_blocking(move || work(&broker))
            .await
            .map_err(Error::storage)?
    }
}
