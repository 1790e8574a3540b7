use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use crate::catalog::Catalog;
use crate::environment::Environment;
use crate::key_command::PrintedKeys;
use crate::keys::Keys;
use crate::peer::Shared;
use crate::{Meter, Observer, Peer, Settings, SetupError};

/// Everyone who can be asked: the built-in peers and the user's own. It is cheap to clone.
///
/// Building it starts no program and opens no connection.
#[derive(Clone)]
pub struct Registry {
    shared: Arc<Shared>,
    observer: Option<Arc<dyn Observer>>,
    meter: Option<Arc<dyn Meter>>,
}

impl Registry {
    /// `environment` supplies `PATH`, keys and base URLs, and is all that a peer's program inherits.
    pub fn new(
        environment: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
        settings: &Settings,
    ) -> Result<Registry, SetupError> {
        let catalog = Catalog::built_in()?;
        let peers = settings.apply(&catalog.peers)?;
        let variables = environment
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let key_names: Vec<&str> = peers
            .iter()
            .flat_map(|peer| &peer.api.key_env)
            .map(String::as_str)
            .collect();
        let environment = Environment::new(variables, &key_names);
        let shared = Shared {
            // A built-in peer's key is still a key when the user has redefined that peer.
            keys: Keys::find(&environment, catalog.peers.iter().chain(&peers)),
            printed_keys: PrintedKeys::new(&peers),
            environment,
            peers,
            windows: catalog.windows,
            listings: Default::default(),
            families: catalog.families,
            prices: settings.prices()?,
        };
        Ok(Registry {
            shared: Arc::new(shared),
            observer: None,
            meter: None,
        })
    }

    /// The values of the peers' keys, which are masked in every prompt.
    pub fn keys(&self) -> &[String] {
        &self.shared.keys.0
    }

    /// Tells `observer` of every call by the peers that are handed out from now on.
    pub fn with_observer(mut self, observer: impl Observer + 'static) -> Registry {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Has `meter` count every call by the peers that are handed out from now on.
    pub fn with_meter(mut self, meter: impl Meter + 'static) -> Registry {
        self.meter = Some(Arc::new(meter));
        self
    }

    /// The peer that is written `NAME` or `NAME:MODEL`, whether or not it is [ready](Peer::ready).
    ///
    /// The name is read in any case. The model keeps its case and may hold colons, as in
    /// `ollama:qwen3:8b`.
    pub fn peer(&self, spec: &str) -> Result<Peer, SetupError> {
        let (name, model) = crate::peer_name::split(spec)?;
        let peers = &self.shared.peers;
        let index =
            crate::settings::position(peers, &name).ok_or_else(|| SetupError::UnknownPeer {
                name,
                known: peers.iter().map(|peer| peer.name.clone()).collect(),
            })?;
        Ok(self.peer_at(index, model))
    }

    fn peer_at(&self, index: usize, model: Option<&str>) -> Peer {
        let (observer, meter) = (self.observer.clone(), self.meter.clone());
        Peer::new(self.shared.clone(), observer, meter, index, model)
    }

    /// The names of the variables that peers get their keys, addresses, headers and logins from.
    /// A host that is started with a chosen few variables needs these. A name may be repeated.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.shared.peers.iter().flat_map(|peer| {
            let (api, program) = (&peer.api, &peer.program);
            let named = (api.key_env.iter().chain(&api.base_url_env))
                .chain(api.headers_env.iter().chain(api.header_env.values()))
                .chain(program.key_env.iter().chain(&program.other_env));
            named.map(String::as_str).chain(peer.references())
        })
    }

    /// Every peer: the agent CLIs, the model APIs, then the user's own.
    pub fn peers(&self) -> impl Iterator<Item = Peer> + '_ {
        (0..self.shared.peers.len()).map(|index| self.peer_at(index, None))
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.peers()).finish()
    }
}
