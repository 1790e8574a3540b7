//! Whom an agent may name as its reviewer. Naming one is consent only when the user does it.

use gdd_review_broker::{Code, Review};

use super::{Bench, HUMAN, Lineup};
use crate::{Error, NoPeer};

impl Bench {
    /// The lineup for a review that an agent waits on: its own reviewer, else the usual one.
    #[cfg(feature = "serving")]
    pub(crate) fn for_agents_review(&self, review: &Review) -> Result<Lineup, Error> {
        match &review.assigned_to {
            Some(who) => self.permitted(who),
            None => self.usual(),
        }
    }

    /// As [`Bench::named`], for a name that was typed in an agent's shell. The peer must be enabled,
    /// and neither `review` nor a project whose `review.by` is `human` is taken from a person. Nor
    /// may a member of their panel be left out.
    pub fn named_by_agent(&self, who: &str, review: Option<&Review>) -> Result<Lineup, Error> {
        let lineup = self.permitted(who).map_err(|error| match error {
            Error::NoPeer(NoPeer::NotEnabled { name }) => {
                ask_the_user(format!("peer `{name}` is not enabled"))
            }
            Error::NoPeer(NoPeer::NoneEnabled { .. }) => ask_the_user("no peer is enabled".into()),
            error => error,
        })?;
        let name = lineup.assignment();
        if let Some(review) = review {
            review.check_agent_may_name(name)?;
        }
        let usual = self.settings.by.as_deref().unwrap_or_default();
        let is_assigned = review.is_some_and(|review| review.assigned_to.as_deref() == Some(name));
        if usual.trim().eq_ignore_ascii_case(HUMAN) && name != HUMAN && !is_assigned {
            return Err(ask_the_user("`review.by` is human".into()));
        }
        let has_own_reviewer = review.is_some_and(|review| review.assigned_to.is_some());
        let (panel, named) = (self.members_of(usual), self.members_of(name));
        let is_named = |member: &&str| named.iter().any(|name| name.eq_ignore_ascii_case(member));
        if !has_own_reviewer && panel.len() > 1 && name != HUMAN && !panel.iter().all(is_named) {
            return Err(ask_the_user(format!("the reviewer is the panel {usual}")));
        }
        Ok(lineup)
    }
}

fn ask_the_user(cause: String) -> Error {
    let message = format!("{cause}, and only the user may choose another reviewer");
    gdd_review_broker::Error::new(Code::NeedsPerson, message).into()
}
