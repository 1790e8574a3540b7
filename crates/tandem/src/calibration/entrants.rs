//! Who is tried. A panel's members are replayed one by one, so no reply is paid for twice.

use std::sync::Arc;

use gdd_peer_registry::Peer;
use gdd_review_broker::reviewer::Reviewer;
use gdd_review_broker::{Code, Submission};

use super::Calibration;
use super::catches::JUDGE;
use crate::{Error, Lineup, panel_name};

/// With more peers than this, only pairs of them are scored as panels.
const LARGEST_PANEL: usize = 6;

/// A peer, or the council.
#[derive(Clone)]
pub(super) struct Entrant {
    pub(super) reviewer: Arc<dyn Reviewer>,
    /// The peers whom it asks. An embedder's own reviewer has none.
    pub(super) peers: Vec<Peer>,
}

impl Entrant {
    pub(super) fn name(&self) -> &str {
        self.reviewer.name()
    }

    pub(super) fn is_council(&self) -> bool {
        self.peers.len() > 1
    }

    /// Which models answer for it. Replies of others are not its own.
    pub(super) fn models(&self) -> String {
        let model = |peer: &Peer| format!("{}:{}", peer.name(), peer.model().unwrap_or_default());
        self.peers.iter().map(model).collect::<Vec<_>>().join(" ")
    }
}

impl std::fmt::Debug for Entrant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Entrant").field(&self.name()).finish()
    }
}

/// One entrant or a panel of them, by their places.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct SetUp(pub(super) Vec<usize>);

impl SetUp {
    pub(super) fn name(&self, entrants: &[Entrant]) -> String {
        let names = self
            .0
            .iter()
            .map(|place| entrants[*place].name().to_owned());
        panel_name(&Vec::from_iter(names)).unwrap_or_default()
    }

    pub(super) fn has_same_members(&self, other: &SetUp) -> bool {
        self.0.len() == other.0.len() && self.0.iter().all(|member| other.0.contains(member))
    }

    /// Each entrant alone, and then each panel that the peers among them could form.
    pub(super) fn all(entrants: &[Entrant]) -> Vec<SetUp> {
        let peers = (0..entrants.len()).filter(|place| !entrants[*place].is_council());
        let peers: Vec<usize> = peers.collect();
        let largest = if peers.len() > LARGEST_PANEL {
            2
        } else {
            LARGEST_PANEL
        };
        let mut panels: Vec<Vec<usize>> = vec![Vec::new()];
        for peer in peers {
            let open = panels.iter().filter(|panel| panel.len() < largest);
            let grown: Vec<_> = open.map(|panel| [&panel[..], &[peer]].concat()).collect();
            panels.extend(grown);
        }
        panels.retain(|panel| panel.len() > 1);
        panels.sort_by_key(Vec::len);
        let alone = (0..entrants.len()).map(|place| vec![place]);
        alone.chain(panels).map(SetUp).collect()
    }
}

impl Calibration {
    /// Tries a peer, the council or a panel written `a+b`. The name is the user's consent, unless it
    /// [is from an agent](Calibration::is_from_agent).
    pub fn add(&mut self, who: &str) -> Result<(), Error> {
        if who.trim().eq_ignore_ascii_case(Submission::ANY_REVIEWER) {
            return self.add_enabled();
        }
        let Some(whole) = self.lineup(who)?.reviewers().first().cloned() else {
            return Err(refusal(format!(
                "`{who}` cannot be replayed; name a peer, a panel or the council"
            )));
        };
        let reviewers = match whole.members() {
            [] => vec![whole.clone()],
            members => members.to_vec(),
        };
        let mut members = Vec::new();
        for reviewer in reviewers {
            let peers = self.bench.peers_behind(reviewer.name())?;
            if let [peer] = &peers[..] {
                require_ready(peer)?;
            }
            members.push(self.enter(Entrant { reviewer, peers }));
        }
        self.ask_for(SetUp(members));
        Ok(())
    }

    /// Tries each enabled peer. One that is not ready is passed over with a warning, unless all are.
    pub fn add_enabled(&mut self) -> Result<(), Error> {
        let (_, peers, _, warn) = self.bench.replay_context();
        let (enabled, warn) = (peers.require_enabled()?, warn.clone());
        let has_ready = enabled.iter().any(|peer| peer.ready().is_ok());
        for peer in enabled {
            match peer.ready() {
                Err(error) if has_ready => warn.say(format!("{peer} is passed over: {error}")),
                _ => self.add(&peer.to_string())?,
            }
        }
        Ok(())
    }

    /// Tries a reviewer of the caller's own. Its stored replies are known by its name.
    pub fn add_reviewer(&mut self, reviewer: Arc<dyn Reviewer>) {
        let peers = Vec::new();
        let member = self.enter(Entrant { reviewer, peers });
        self.ask_for(SetUp(vec![member]));
    }

    /// Has this peer say which findings name the bug, in place of going by their lines.
    pub fn judge_by(&mut self, who: &str) -> Result<(), Error> {
        let (_, peers, ..) = self.bench.replay_context();
        let judge = peers.named(who)?;
        if self.is_from_agent {
            self.lineup(who)?;
        }
        require_ready(&judge)?;
        self.judge = Some(judge.with_role(JUDGE).with_meter(self.bench.account()));
        Ok(())
    }

    fn lineup(&self, who: &str) -> Result<Lineup, Error> {
        if self.is_from_agent {
            return self.bench.named_by_agent(who, None);
        }
        self.bench.named(who)
    }

    fn enter(&mut self, entrant: Entrant) -> usize {
        let known = (self.entrants.iter()).position(|known| known.name() == entrant.name());
        known.unwrap_or_else(|| {
            self.entrants.push(entrant);
            self.entrants.len() - 1
        })
    }

    fn ask_for(&mut self, set_up: SetUp) {
        if !self
            .asked
            .iter()
            .any(|known| known.has_same_members(&set_up))
        {
            self.asked.push(set_up);
        }
    }
}

fn require_ready(peer: &Peer) -> Result<(), Error> {
    peer.ready().map_err(|error| {
        let fix = error.fix().map(|fix| format!("; {fix}"));
        refusal(format!("{error}{}", fix.unwrap_or_default()))
    })
}

pub(super) fn refusal(message: impl Into<String>) -> Error {
    gdd_review_broker::Error::new(Code::InvalidArgument, message.into()).into()
}
