//! Trying out the models that may be seated.

use std::time::Duration;

use gdd_peer_registry::Peer;
use gdd_synod::{Seat, Trial, peers};
use tokio::task::JoinSet;

use super::{Council, CouncilError};

const LISTING_TIMEOUT: Duration = Duration::from_secs(20);

impl Council {
    /// Sends one short prompt to each model of each candidate, and stores how they did. First it
    /// warns of each model that its vendor does not list, or is about to retire.
    pub async fn setup(&self) -> Result<Vec<Trial>, CouncilError> {
        let candidates = self.candidates()?;
        let seats: Vec<Seat> = candidates.iter().map(peers::seat).collect();
        let listings: JoinSet<_> = (candidates.into_iter())
            .filter(|peer| !peer.kind().is_program() && peer.ready().is_ok())
            .map(listing_warnings)
            .collect();
        for warning in listings.join_all().await.concat() {
            (self.warn)(&warning);
        }
        Ok(self
            .archive
            .setup(&seats, &self.peer_seats(&self.account))
            .await?)
    }
}

async fn listing_warnings(peer: Peer) -> Vec<String> {
    let listed = match peer.models(LISTING_TIMEOUT).await {
        Ok(listed) => listed,
        Err(error) => return vec![format!("no list of models: {error}")],
    };
    let warning = |link: &Peer| {
        let (name, wanted) = (link.name(), link.model()?);
        match listed.iter().find(|model| model.id == wanted) {
            None => Some(format!("{name} does not list {wanted}")),
            Some(model) => Some(format!(
                "{name} retires {wanted}: {}",
                model.retires.as_ref()?
            )),
        }
    };
    std::iter::once(&peer)
        .chain(&peer.fallbacks())
        .filter_map(warning)
        .collect()
}
