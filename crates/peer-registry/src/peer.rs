use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::catalog::{Alias, Definition};
use crate::environment::{Environment, INSIDE_PEER};
use crate::key_command::PrintedKeys;
use crate::keys::Keys;
use crate::window::{Listings, Windows};
use crate::{Answer, Error, ErrorClass, Kind, Meter, ModelClass, Price, Request};

/// What a registry and all of its peers share.
pub(crate) struct Shared {
    pub(crate) environment: Environment,
    pub(crate) keys: Keys,
    pub(crate) printed_keys: PrintedKeys,
    pub(crate) peers: Vec<Definition>,
    pub(crate) windows: Windows,
    pub(crate) listings: Listings,
    pub(crate) families: Vec<(String, String)>,
    pub(crate) prices: BTreeMap<String, Price>,
}

/// One peer with one model. It is cheap to clone, and prints as `NAME` or `NAME:MODEL`.
#[derive(Clone)]
pub struct Peer {
    pub(crate) shared: Arc<Shared>,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    pub(crate) meter: Option<Arc<dyn Meter>>,
    index: usize,
    /// The id or alias that the caller chose.
    named_model: Option<String>,
    /// The model came from its class or a chain, not from a person.
    is_derived: bool,
    pub(crate) role: Option<String>,
    pub(crate) parent: Option<String>,
}

/// A host's view of every call, for its logs.
pub trait Observer: Send + Sync {
    /// A call is starting. What this returns runs once when the call ends, even if it is dropped.
    fn started(&self, call: &Call<'_>) -> CallEnd;
}

/// Receives the outcome of one call.
pub type CallEnd = Box<dyn FnOnce(Result<&Answer, &Error>) + Send>;

/// A call, as an [`Observer`] or a [`Meter`] sees it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// Who is asked.
    pub peer: &'a Peer,
    /// What [`Peer::with_role`] gave.
    pub role: Option<&'a str>,
    /// What [`Peer::with_parent`] gave.
    pub parent: Option<&'a str>,
    /// The length of the prompt and the standing instructions.
    pub prompt_bytes: usize,
}

impl Peer {
    pub(crate) fn new(
        shared: Arc<Shared>,
        observer: Option<Arc<dyn Observer>>,
        meter: Option<Arc<dyn Meter>>,
        index: usize,
        model: Option<&str>,
    ) -> Peer {
        Peer {
            shared,
            observer,
            meter,
            index,
            named_model: model.map(str::to_owned),
            is_derived: false,
            role: None,
            parent: None,
        }
    }

    pub(crate) fn definition(&self) -> &Definition {
        &self.shared.peers[self.index]
    }

    pub(crate) fn environment(&self) -> &Environment {
        &self.shared.environment
    }

    /// The name, without a model.
    pub fn name(&self) -> &str {
        &self.definition().name
    }

    /// How it is spoken to.
    pub fn kind(&self) -> Kind {
        self.definition().kind
    }

    /// The kinds of work that it claims, such as `review`.
    pub fn roles(&self) -> &[String] {
        &self.definition().roles
    }

    /// The model that will be asked for, with any alias resolved. `None` leaves it to the peer.
    pub fn model(&self) -> Option<&str> {
        let written = self.written_model()?;
        let aliased = || {
            let (name, alias) = self.alias()?;
            Some(self.alias_override(name).unwrap_or(&alias.id))
        };
        Some(aliased().unwrap_or(written))
    }

    /// The alias that the model goes by, such as `flash`.
    pub fn model_alias(&self) -> Option<&str> {
        self.alias().map(|(name, _)| name)
    }

    /// Who made the model, such as `anthropic`; the peer's name if that is unknown. Peers of one
    /// family tend to make the same mistakes.
    #[doc(alias = "vendor")]
    pub fn family(&self) -> &str {
        let model = self.model().unwrap_or_default().to_lowercase();
        let families = &self.shared.families;
        let shown = families.iter().find(|(word, _)| model.contains(word));
        shown
            .map(|(_, family)| family)
            .or(self.definition().family.as_ref())
            .map_or(self.name(), String::as_str)
    }

    /// The price that the user's settings give for `NAME:MODEL`, the model or the peer.
    pub fn price(&self) -> Option<Price> {
        self.price_of(None)
    }

    pub(crate) fn price_of(&self, answered: Option<&str>) -> Option<Price> {
        let models = [answered, self.model(), self.named_model.as_deref()];
        models
            .into_iter()
            .flatten()
            .flat_map(|model| [format!("{}:{model}", self.name()), model.to_owned()])
            .chain([self.name().to_owned()])
            .find_map(|key| self.shared.prices.get(&key).copied())
    }

    /// The vendor's small or main model, unless the caller or the user has named one.
    pub fn with_class(mut self, class: ModelClass) -> Peer {
        let definition = self.definition();
        if self.named_model.is_none() && definition.model.is_none() && class == ModelClass::Small {
            self.named_model = definition.chain.last().cloned();
            self.is_derived = true;
        }
        self
    }

    /// The same vendor's next models, best first, for when this one fails. [`Peer::ask`] never
    /// moves to them by itself.
    pub fn fallbacks(&self) -> Vec<Peer> {
        let chain = self.definition().chain.iter().map(|alias| Peer {
            named_model: Some(alias.clone()),
            is_derived: true,
            ..self.clone()
        });
        let mut chain: Vec<Peer> = chain.collect();
        match chain.iter().rposition(|it| it.model() == self.model()) {
            Some(place) => chain.split_off(place + 1),
            None if self.alias().is_some() => chain,
            None => Vec::new(),
        }
    }

    /// Tells the [`Observer`] what this peer's calls are for, such as `review`.
    pub fn with_role(mut self, role: impl Into<String>) -> Peer {
        self.role = Some(role.into());
        self
    }

    /// Tells the [`Observer`] which of the host's events led to this peer's calls.
    pub fn with_parent(mut self, id: impl Into<String>) -> Peer {
        self.parent = Some(id.into());
        self
    }

    /// Has `meter` count this peer's calls, in place of the registry's.
    pub fn with_meter(mut self, meter: impl Meter + 'static) -> Peer {
        self.meter = Some(Arc::new(meter));
        self
    }

    pub(crate) fn call(&self, request: &Request) -> Call<'_> {
        Call {
            peer: self,
            role: self.role.as_deref(),
            parent: self.parent.as_deref(),
            prompt_bytes: request.prompt.len() + request.system.as_ref().map_or(0, String::len),
        }
    }

    /// Checks, without calling it, that its program is installed or its key is set.
    pub fn ready(&self) -> Result<(), Error> {
        let Definition { program, api, .. } = self.definition();
        let is_unset = |name: &&str| self.environment().get(name).is_none();
        let is_missing = |name: &&String| self.environment().find_program(name).is_none();
        let key_program = api.key_command.as_ref().and_then(|words| words.first());
        let error = if self.kind().is_program() && self.program_path().is_none() {
            let name = program.command.first().map_or("", String::as_str);
            let fix = match &program.install {
                Some(install) => format!("install it: {install}"),
                None => format!("install it, or correct `peers.{}.command`", self.name()),
            };
            let message = format!("not installed: `{name}` was not found, or is not executable");
            Error::new(ErrorClass::BinaryMissing, message).with_fix(fix)
        } else if let Some(name) = self.definition().references().find(is_unset) {
            let message = format!(
                "{name} is not set, and `peers.{}` refers to it",
                self.name()
            );
            Error::new(ErrorClass::Auth, message).with_fix(format!("set {name}"))
        } else if let Some(name) = key_program.filter(is_missing) {
            let fix = format!(
                "install it, or correct `peers.{}.api_key_command`",
                self.name()
            );
            let message = format!("no key: `{name}` was not found, or is not executable");
            Error::new(ErrorClass::Auth, message).with_fix(fix)
        } else if !api.key_env.is_empty() && !api.key_optional && self.key().is_none() {
            let names = api.key_env.join(" or ");
            Error::new(ErrorClass::Auth, format!("no key: {names} is not set"))
                .with_fix(format!("set {names}"))
        } else {
            return Ok(());
        };
        Err(self.finalize_error(error))
    }

    /// Whether there is a sign that the user has this peer: it is [ready](Peer::ready) and, if it
    /// is a local server, has been given an address or settings.
    pub fn is_detected(&self) -> bool {
        let definition = self.definition();
        self.ready().is_ok()
            && (!definition.api.key_optional
                || definition.configured
                || self.base_url_variable().is_some())
    }

    /// The variable that its key comes from: the one that is set, else the usual one.
    pub fn key_variable(&self) -> Option<&str> {
        let names = &self.definition().api.key_env;
        let set = names
            .iter()
            .find(|name| self.environment().get(name).is_some());
        set.or(names.first()).map(String::as_str)
    }

    /// What to tell a user who has two different keys set, if the vendor's SDK would use the other.
    pub fn key_warning(&self) -> Option<String> {
        let theirs = self.definition().api.sdk_key_env.as_ref()?;
        let ours = self.key_variable()?;
        (self.environment().get(theirs)? != self.key()?).then(|| {
            format!(
                "{ours} and {theirs} differ: gdd uses the first, and the vendor's SDK the second"
            )
        })
    }

    /// Where an API is, without any password or query, for showing to the user.
    pub fn base_url(&self) -> Option<String> {
        let url = self.full_base_url().split(['?', '#']).next()?;
        let (scheme, rest) = url.split_at(url.find("://").map_or(0, |n| n + 3));
        let shown = format!("{scheme}{}", rest.rsplit('@').next()?);
        (!shown.is_empty()).then(|| self.environment().redact(&shown).into_owned())
    }

    pub(crate) fn full_base_url(&self) -> &str {
        self.base_url_variable()
            .unwrap_or(&self.definition().api.base_url)
    }

    fn base_url_variable(&self) -> Option<&str> {
        self.environment()
            .get(self.definition().api.base_url_env.as_ref()?)
    }

    pub(crate) fn key(&self) -> Option<&str> {
        self.environment().get(self.key_variable()?)
    }

    pub(crate) fn program_path(&self) -> Option<std::path::PathBuf> {
        let program = &self.definition().program;
        let usual_name = program.command.first()?;
        self.environment().find_program(usual_name).or_else(|| {
            let found = self
                .environment()
                .find_program(program.other_name.as_ref()?)?;
            let real = found.canonicalize().ok()?;
            real.iter()
                .any(|part| part == &**usual_name)
                .then_some(found)
        })
    }

    /// Whether the caller chose a model that is not the one in the user's settings.
    pub(crate) fn has_other_model(&self) -> bool {
        self.named_model.is_some() && self.named_model != self.definition().model
    }

    pub(crate) fn is_inside_peer(&self) -> bool {
        self.environment().get(INSIDE_PEER).is_some()
    }

    fn written_model(&self) -> Option<&str> {
        let definition = self.definition();
        let chosen = self.named_model.as_ref().or(definition.model.as_ref());
        chosen.or(definition.chain.first()).map(String::as_str)
    }

    pub(crate) fn alias(&self) -> Option<(&str, &Alias)> {
        let Definition { aliases, chain, .. } = self.definition();
        let written = self.written_model()?;
        let name = match written {
            "main" if !aliases.contains_key(written) => chain.first()?,
            "small" if !aliases.contains_key(written) => chain.last()?,
            _ => written,
        };
        let (name, alias) = aliases.get_key_value(name)?;
        Some((name, alias))
    }

    fn alias_override(&self, alias: &str) -> Option<&str> {
        let definition = self.definition();
        let mut vendors = definition.alias_env.iter().chain([&definition.name]);
        vendors.find_map(|vendor| {
            self.environment()
                .get(&format!("SYNOD_{vendor}_{alias}").to_uppercase())
        })
    }

    /// Says so if the model was named by an alias that no longer means what it did.
    pub(crate) fn alias_warning(&self) -> Option<String> {
        let (name, alias) = self.alias()?;
        let was = alias.was.as_ref().filter(|_| !self.is_derived)?;
        (self.named_model.as_deref() == Some(name) && self.model() == Some(&alias.id))
            .then(|| format!("`{name}` now stands for {}, in place of {was}", alias.id))
    }

    /// Makes an error fit to leave the crate: named, free of keys, short, and with its fix.
    pub(crate) fn finalize_error(&self, mut error: Error) -> Error {
        const LONGEST: usize = 1000;
        let message = self.environment().redact(&error.message);
        let mut message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = message.char_indices().nth(LONGEST) {
            message.replace_range(end.., "…");
        }
        error.message = message;
        error.peer = self.to_string();
        error.fix = error
            .fix
            .or_else(|| Some(self.usual_fix(error.class)?.into()));
        error
    }

    fn usual_fix(&self, class: ErrorClass) -> Option<String> {
        let name = self.name();
        Some(match (class, self.key_variable()) {
            (ErrorClass::Auth, Some(variable)) => format!("check the key in {variable}"),
            (ErrorClass::Auth, None) if self.kind().is_program() => {
                let login = self.definition().program.login.as_deref();
                login
                    .unwrap_or("log in with the peer's own program")
                    .to_owned()
            }
            (ErrorClass::Auth, None) if self.definition().api.key_command.is_some() => {
                format!("check the key that `peers.{name}.api_key_command` prints")
            }
            (ErrorClass::Auth, None) => {
                format!("name its key's variable in `peers.{name}.api_key_env`")
            }
            (ErrorClass::Quota, _) => {
                "add credit, or wait until the allowance is renewed".to_owned()
            }
            (ErrorClass::RateLimited, _) => "try again later".to_owned(),
            (ErrorClass::ModelGone, _) => {
                format!("the model is retired or unknown; name another as `{name}:MODEL`")
            }
            (ErrorClass::ContextOverflow, _) => {
                "send less, or use a model with a larger context window".to_owned()
            }
            _ => return None,
        })
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.named_model {
            Some(model) => write!(f, "{}:{model}", self.name()),
            None => f.write_str(self.name()),
        }
    }
}

impl fmt::Debug for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Peer({self})")
    }
}
