//! Putting a review's brief before the council.

use std::path::PathBuf;
use std::time::Duration;

use gdd_peer_registry::Peer;
use gdd_review_broker::reviewer::{Brief, Usage};
use gdd_synod::Session;

use super::{Council, CouncilError};
use crate::cost::Account;

/// The settings of a review, unless the user has chosen others. By its length alone nearly every
/// diff would get the deep tier, in which even a panel that agrees makes eleven calls.
const USUAL: [(&str, &str); 2] = [("tier", "standard"), ("rounds", "3")];

impl Council {
    /// This council, set to review changes with a limit on each call.
    pub(crate) fn for_reviews(
        mut self,
        timeout: Duration,
        account: Account,
    ) -> Result<Council, CouncilError> {
        self.account = account;
        self.set("mode", "review", "a review")?;
        self.set("timeout", &timeout.as_secs_f64().to_string(), "--timeout")?;
        for (key, value) in USUAL {
            self.layers.suggest(key, value)?;
        }
        Ok(self)
    }

    /// What the calls have used since [`Council::create_session`].
    pub(crate) fn tally(&self) -> Usage {
        self.account.tally()
    }

    /// Each peer that may be asked.
    pub(crate) fn members(&self) -> Result<Vec<Peer>, CouncilError> {
        let seats = self.seats()?;
        let mut peers = self.candidates()?;
        peers.retain(|peer| seats.iter().any(|seat| seat.provider() == peer.name()));
        peers.extend(self.named("chair")?);
        Ok(peers)
    }

    /// Stores a session on the brief, and moves the seats that are programs to `folder`. It blocks.
    pub(crate) fn create_session(
        &mut self,
        brief: &Brief,
        folder: Option<PathBuf>,
    ) -> Result<Session, CouncilError> {
        self.folder = folder;
        let review = brief.review();
        self.account = self.account.for_review(&review.id);
        // The brief holds the peer cards already.
        let prompt = format!(
            "May proposal {:.8}, round {}, land as it is?\n\n\
             Look for real faults: wrong behaviour, missed cases, security holes, lost data, and \
             work that does not do what its intent says. Change no file. Drop a finding that the \
             proposer has refuted or that was dismissed. If you cannot read the proposal, say so \
             and give no verdict.\n\n{}",
            review.id,
            review.round,
            brief.material()
        );
        let request = self.seated(self.question(&prompt, None).subject(&review.id))?;
        Ok(self.archive.create(request.plan()?)?)
    }
}
