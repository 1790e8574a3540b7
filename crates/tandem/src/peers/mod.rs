//! The peers of one project: who exists, and who may be sent its code.

mod allowlist;
mod chain_rows;
mod delegation;
mod no_peer;

use std::collections::BTreeMap;
use std::ffi::OsString;

use gdd_peer_registry::{Peer, Registry, Settings};

use self::allowlist::Allowlist;
pub use self::delegation::Assignment;
pub use self::no_peer::NoPeer;
use crate::cost::Account;
use crate::warn::Warn;
use crate::{ConfigFile, Error, Project};

/// The registry, with this project's allowlist. It is cheap to clone.
///
/// The allowlist is `peer_cli.enabled_peers` in `.design/config.json`, or else `enabled_peers` in
/// the user's file. A list that git tracks came with the clone, so each name in it counts only
/// once this user has enabled it. Such a list is read from `HEAD`, and only [`Peers::enable`] and
/// [`Peers::disable`] change it ahead of a commit.
#[derive(Debug, Clone)]
pub struct Peers {
    registry: Registry,
    allowlist: Allowlist,
    account: Account,
}

impl Peers {
    /// Reads the user's peers and the allowlist. `user` is the user's own settings file.
    ///
    /// Every call by these peers is held to the budget, and written to the user's ledger.
    pub fn load(
        project: &Project,
        user: Option<&ConfigFile>,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Peers, Error> {
        // `whole` would pass over a misspelt key, and not name one that has a wrong value.
        if let Some(file) = user {
            file.get::<serde::de::IgnoredAny>("peers")?;
            file.get::<serde::de::IgnoredAny>("prices")?;
            file.get::<BTreeMap<String, BTreeMap<String, String>>>("aliases")?;
        }
        let settings: Settings = user.map(ConfigFile::whole).transpose()?.unwrap_or_default();
        let mut environment: Vec<_> = environment.into_iter().collect();
        let tokens = crate::settings::forges::token_variables(user)?;
        environment
            .retain(|(name, _)| !tokens.iter().any(|token| name.eq_ignore_ascii_case(token)));
        let account = Account::load(project, user, &environment)?;
        let registry = Registry::new(environment, &settings).map_err(|error| Error::Config {
            path: user.map(|file| file.path().to_owned()).unwrap_or_default(),
            problem: error.to_string(),
        })?;
        let allowlist = Allowlist::load(project, user, &registry)?;
        Ok(Peers {
            registry: registry.with_meter(account.clone()),
            allowlist,
            account,
        })
    }

    /// Tells `warn` of calls that the ledger or a budget in dollars cannot count.
    pub fn on_warning(mut self, warn: impl Fn(&str) + Send + Sync + 'static) -> Peers {
        self.account = self.account.on_warning(Warn::new(warn));
        self.registry = self.registry.with_meter(self.account.clone());
        self
    }

    /// These peers for replays of past commits, which `gdd cost` does not list as reviews.
    pub(crate) fn for_replays(mut self) -> Peers {
        self.account = self.account.for_replays();
        self
    }

    /// What the calls have cost, and what the budget allows.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// Has every call leave rows in the project's event chain, under the row that
    /// [`Peer::with_parent`] names. A row that cannot be written goes to `warn`, and the call goes on.
    pub fn with_chain_rows(mut self, warn: impl Fn(&Error) + Send + Sync + 'static) -> Peers {
        self.registry = self.registry.with_observer(chain_rows::ChainRows {
            project: self.allowlist.project.clone(),
            warn: std::sync::Arc::new(warn),
        });
        self
    }

    /// Every peer, enabled or not.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// A peer that the user named on the command line, which is consent in itself.
    pub fn named(&self, spec: &str) -> Result<Peer, NoPeer> {
        Ok(self.registry.peer(spec)?)
    }

    /// A peer that someone else named, such as an MCP caller or a project's file. It must be enabled.
    pub(crate) fn permitted(&self, spec: &str) -> Result<Peer, NoPeer> {
        let peer = self.named(spec)?;
        if !self.is_enabled(&peer) {
            let name = peer.name().to_owned();
            return Err(NoPeer::NotEnabled { name });
        }
        Ok(peer)
    }

    /// Whether the allowlist lets this peer be sent the project's code.
    pub fn is_enabled(&self, peer: &Peer) -> bool {
        self.allowlist
            .enabled
            .iter()
            .any(|name| name == peer.name())
    }

    /// The enabled peers in the allowlist's order, whether or not they are [ready](Peer::ready).
    pub fn enabled(&self) -> Vec<Peer> {
        let names = self.allowlist.enabled.iter();
        names.filter_map(|name| self.named(name).ok()).collect()
    }

    /// The enabled peers, or the error that says how to enable one.
    pub fn require_enabled(&self) -> Result<Vec<Peer>, NoPeer> {
        let enabled = self.enabled();
        if !enabled.is_empty() {
            return Ok(enabled);
        }
        let detected = self.registry.peers().filter(Peer::is_detected);
        Err(NoPeer::NoneEnabled {
            detected: detected.map(|peer| peer.name().to_owned()).collect(),
            unconfirmed: self.unconfirmed().to_vec(),
        })
    }

    /// The first enabled peer that is ready. If none is, the first, whose call will say why not.
    pub fn first_enabled(&self) -> Result<Peer, NoPeer> {
        let mut enabled = self.require_enabled()?;
        let ready = enabled.iter().position(|peer| peer.ready().is_ok());
        Ok(enabled.swap_remove(ready.unwrap_or(0)))
    }

    /// The peers that a tracked allowlist names and this user has not enabled.
    pub fn unconfirmed(&self) -> &[String] {
        &self.allowlist.unconfirmed
    }

    /// What to tell the user if `.design/config.json` has an uncommitted edit that is not in force.
    pub fn ignored_edit(&self) -> Option<String> {
        self.allowlist.ignored_edit(&self.registry)
    }

    /// These peers under `project`'s `.design/config.json`, unless that would change nothing.
    pub(crate) fn if_different_in(&self, project: &Project) -> Result<Option<Peers>, Error> {
        let allowlist = self.allowlist.if_different_in(project, &self.registry)?;
        Ok(allowlist.map(|allowlist| Peers {
            allowlist,
            ..self.clone()
        }))
    }

    /// The first enabled, ready peer that claims the role, in alphabetical order.
    pub fn for_role(&self, role: &str) -> Result<Peer, NoPeer> {
        let role = role.trim().to_lowercase();
        let mut claimants: Vec<Peer> = self.registry.peers().collect();
        claimants.retain(|peer| peer.roles().contains(&role));
        claimants.sort_by(|a, b| a.name().cmp(b.name()));
        let mut obstacles = Vec::new();
        for peer in claimants {
            match (peer.ready(), self.permitted(peer.name())) {
                (Ok(()), Ok(_)) => return Ok(peer.with_role(role)),
                (Err(unready), _) => obstacles.push(unready.to_string()),
                (_, Err(disabled)) => obstacles.push(disabled.to_string()),
            }
        }
        if obstacles.is_empty() {
            let roles = self.registry.peers().flat_map(|peer| peer.roles().to_vec());
            let roles = Vec::from_iter(roles.collect::<std::collections::BTreeSet<_>>());
            obstacles.push(format!(
                "none claims it; the roles are {}",
                roles.join(", ")
            ));
        }
        let reason = obstacles.join("; ");
        Err(NoPeer::Unserved { role, reason })
    }

    /// Adds peers to the project's allowlist, records this user's consent, and returns them. The
    /// rest of the file is kept. Consent covers all of a peer's models, so `NAME:MODEL` is refused.
    pub fn enable(&mut self, names: &[impl AsRef<str>]) -> Result<Vec<Peer>, Error> {
        let peers = self.named_without_model(names)?;
        self.allowlist.edit(&peers, true, &self.registry)?;
        Ok(peers)
    }

    /// Takes peers off the project's allowlist.
    pub fn disable(&mut self, names: &[impl AsRef<str>]) -> Result<(), Error> {
        let peers = self.named_without_model(names)?;
        self.allowlist.edit(&peers, false, &self.registry)
    }

    fn named_without_model(&self, names: &[impl AsRef<str>]) -> Result<Vec<Peer>, NoPeer> {
        let whole = |written: &str| {
            let peer = self.named(written)?;
            if written.contains(':') {
                let name = peer.name().to_owned();
                return Err(NoPeer::ModelNamed { name });
            }
            Ok(peer)
        };
        names.iter().map(|name| whole(name.as_ref())).collect()
    }
}
