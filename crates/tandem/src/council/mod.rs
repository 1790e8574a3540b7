//! A project's council: its settings, its seats and its stored deliberations.

mod error;
mod estimate;
mod review;
mod rows;
pub(crate) mod settings;
mod setup;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gdd_peer_registry::Peer;
use gdd_synod::peers::{self, PeerSeats};
use gdd_synod::{Archive, Classification, Request, Seat, Trial};

pub use self::error::CouncilError;
pub use self::settings::CouncilSetting;
use self::settings::Layers;
use crate::cost::Account;
use crate::{ConfigFile, Error, NoPeer, Peers, Project};

const SETTINGS: &str = ".design/config.json";
const SESSIONS: &str = ".design/synod";

type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// Puts questions to the project's peers, and leaves each deliberation in the event chain.
#[derive(Clone)]
#[doc(alias = "synod")]
pub struct Council {
    project: Project,
    /// Where the seats that are programs work. With none, each gets an empty folder.
    folder: Option<PathBuf>,
    peers: Peers,
    account: Account,
    archive: Archive,
    layers: Layers,
    warn: Warn,
}

impl std::fmt::Debug for Council {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Council")
            .field("archive", &self.archive)
            .finish_non_exhaustive()
    }
}

impl Council {
    /// Reads `synod` in the user's file, then in `.design/config.json`, then the `SYNOD_*`
    /// variables; each overrides the one before. Where git tracks the project's file, it is read
    /// from `HEAD`.
    pub fn load(
        project: &Project,
        peers: Peers,
        user: Option<&ConfigFile>,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Council, CouncilError> {
        let environment: Vec<_> = environment.into_iter().collect();
        let read = |file: &ConfigFile| Layers::load(user, file, &environment);
        let layers = project.load_settings(SETTINGS, read)?.value;
        // Only a folder that projects may share needs labels, which would not survive a move.
        let archive = match &layers.session_dir {
            Some(folder) => {
                Archive::new(folder).with_project(project.state_root().to_string_lossy())
            }
            None => Archive::new(project.state_path(SESSIONS)?),
        };
        Ok(Council {
            project: project.clone(),
            folder: Some(project.root().to_owned()),
            account: peers.account().clone(),
            peers,
            archive,
            layers,
            warn: Arc::new(|_| {}),
        })
    }

    /// This council under the settings and the allowlist from before the change that `project` is
    /// reviewing, if there is one.
    pub(crate) fn before(self, project: &Project, peers: &Peers) -> Result<Council, CouncilError> {
        if project.reviewed_change().is_none() {
            return Ok(self);
        }
        let read = |file: &ConfigFile| self.layers.with_project_file(file);
        Ok(Council {
            layers: project.load_settings(SETTINGS, read)?.value,
            peers: peers.clone(),
            ..self
        })
    }

    /// Overrides one of [`gdd_synod::Settings`]. `origin` names the source, such as `--rounds`.
    pub fn set(&mut self, key: &str, value: &str, origin: &str) -> Result<(), CouncilError> {
        self.layers.set(key, value, origin)
    }

    /// Seats peers that the user has named, in place of the enabled ones.
    pub fn set_seats(&mut self, specs: &[String], origin: &str) {
        self.layers
            .name_peers("seats", specs.to_vec(), origin, true);
    }

    /// Gives the chair to a peer that the user has named.
    pub fn set_chair(&mut self, spec: &str, origin: &str) {
        self.layers
            .name_peers("chair", vec![spec.to_owned()], origin, true);
    }

    /// Hears what is worth a warning and stops nothing, such as a peer that was passed over.
    pub fn on_warning(mut self, hear: impl Fn(&str) + Send + Sync + 'static) -> Council {
        self.warn = Arc::new(hear);
        self
    }

    /// Every setting, with its value and where that came from.
    pub fn settings(&self) -> Vec<CouncilSetting> {
        self.layers.list(self.archive.path())
    }

    /// The stored deliberations.
    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    /// The project's peers.
    pub fn peers(&self) -> &Peers {
        &self.peers
    }

    /// The peers that may be seated: those that were named, else the enabled ones.
    pub fn candidates(&self) -> Result<Vec<Peer>, CouncilError> {
        match self.named("seats")? {
            named if named.is_empty() => Ok(self.peers.require_enabled()?),
            named => Ok(named),
        }
    }

    fn named(&self, key: &str) -> Result<Vec<Peer>, NoPeer> {
        let Some((specs, by_user)) = self.layers.peers.get(key) else {
            return Ok(Vec::new());
        };
        let find = if *by_user {
            Peers::named
        } else {
            Peers::permitted
        };
        specs.iter().map(|spec| find(&self.peers, spec)).collect()
    }

    /// The panel. A named peer is always seated, and the report says so if it then fails; an
    /// enabled one is passed over if it is not ready or failed its last trial.
    pub fn seats(&self) -> Result<Vec<Seat>, CouncilError> {
        let named = !self.named("seats")?.is_empty();
        let (mut seats, mut obstacles, mut ready) = (Vec::new(), Vec::new(), Vec::new());
        for peer in self.candidates()? {
            let seat = peers::seat(&peer);
            if let Err(error) = peer.ready() {
                let fix = error.fix().map(|fix| format!("; {fix}"));
                obstacles.push(format!("{error}{}", fix.unwrap_or_default()));
                seats.extend(named.then_some(seat));
            } else if named {
                ready.push(seat.name().to_owned());
                seats.push(seat);
            } else {
                let (fit, failed) = self.archive.vet(seat);
                obstacles.extend(failed.iter().map(passed_over));
                seats.extend(fit);
            }
        }
        if !named {
            seats = peers::choose(seats);
            ready = seats.iter().map(|seat| seat.name().to_owned()).collect();
        }
        if ready.len() < 2 {
            return Err(CouncilError::TooFewSeats {
                seated: ready,
                obstacles,
            });
        }
        obstacles.iter().for_each(|obstacle| (self.warn)(obstacle));
        Ok(seats)
    }

    /// What a prompt asks for, under this council's settings. It needs no seats and reads no file.
    pub fn classify(
        &self,
        prompt: &str,
        target: Option<&Path>,
    ) -> Result<Classification, CouncilError> {
        Ok(self.question(prompt, target).classify()?)
    }

    fn question(&self, prompt: &str, target: Option<&Path>) -> Request {
        let request = Request::new(prompt).settings(self.layers.settings.clone());
        target.into_iter().fold(request, Request::target)
    }

    /// A question with this council's settings and seats, and the project's peer cards. It blocks
    /// while git is asked which of the target's files have changed.
    pub fn request(&self, prompt: &str, target: Option<&Path>) -> Result<Request, CouncilError> {
        let request = self.question(prompt, target);
        request.classify()?;
        let changed = target
            .and_then(|_| self.changed_files().ok())
            .unwrap_or_default();
        if let Some(edit) = self.peers.ignored_edit() {
            (self.warn)(&edit);
        }
        let cards = self.project.card_guidance(&*self.warn);
        let cards = cards.unwrap_or_else(|error| {
            (self.warn)(&format!("the peer cards are left out: {error}"));
            String::new()
        });
        self.seated(request.changed(changed).guidance(&cards))
    }

    fn seated(&self, request: Request) -> Result<Request, CouncilError> {
        let chair = self.named("chair")?;
        let request = request.seats(self.seats()?);
        Ok(chair.iter().map(peers::seat).fold(request, Request::chair))
    }

    fn changed_files(&self) -> Result<Vec<PathBuf>, Error> {
        let git = self.project.git()?;
        let mut names = git.run(
            &[
                "ls-files",
                "-z",
                "--modified",
                "--others",
                "--exclude-standard",
            ],
            b"",
        )?;
        names.extend(git.run(&["diff", "-z", "--cached", "--name-only"], b"")?);
        let names = String::from_utf8_lossy(&names);
        Ok(names
            .split_terminator('\0')
            .map(|name| self.project.work_tree().join(name))
            .collect())
    }

    fn peer_seats(&self, account: &Account) -> PeerSeats {
        let warn = self.warn.clone();
        let seats = PeerSeats::new(self.peers.registry().clone().with_meter(account.clone()));
        (self.folder.iter())
            .fold(seats, PeerSeats::with_folder)
            .on_warning(move |warning| warn(warning))
    }
}

fn passed_over(trial: &Trial) -> String {
    let model = trial.model.as_ref().map(|model| format!(":{model}"));
    let name = format!("{}{}", trial.provider, model.unwrap_or_default());
    format!("{name} is passed over: it failed the last `gdd synod setup`")
}
