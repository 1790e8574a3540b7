//! Panels, which are written as their members joined by `+`.

use std::sync::Arc;

use gdd_review_broker::Code;
use gdd_review_broker::reviewer::{Panel, Reviewer};

use super::{AUTO, Bench, HUMAN, Named};
use crate::Error;

const JOINER: char = '+';
/// Each member is paid for each review, and a project's file can name a panel.
const MOST_MEMBERS: usize = 6;

/// The name of the panel of these reviewers. Of one reviewer it is their own, and of none, `None`.
pub fn panel_name(members: &[String]) -> Option<String> {
    (!members.is_empty()).then(|| members.join(&JOINER.to_string()))
}

impl Bench {
    /// The members that a name lists. It is its own only member unless each piece is a reviewer,
    /// where it could be a peer with a model whose name holds the joiner.
    pub(crate) fn members_of<'a>(&self, who: &'a str) -> Vec<&'a str> {
        let mut members: Vec<&str> = Vec::new();
        let mut start = 0;
        for (end, _) in who.match_indices(JOINER).chain([(who.len(), "")]) {
            let (member, rest) = (who.get(start..end).unwrap_or_default(), who.get(end + 1..));
            let next = rest.and_then(|rest| rest.split([JOINER, ':']).next());
            let is_reviewer = |name: &str| is_keyword(name) || self.peers.named(name).is_ok();
            if !member.contains(':') || next.is_none_or(is_reviewer) {
                members.push(member.trim());
                start = end + 1;
            }
        }
        members
    }

    /// The panel of these members, or the one reviewer if they are all the same.
    pub(super) fn panel(&self, names: &[&str], named: Named) -> Result<Arc<dyn Reviewer>, Error> {
        let refuse =
            |message: String| gdd_review_broker::Error::new(Code::InvalidArgument, message).into();
        let mut members: Vec<Arc<dyn Reviewer>> = Vec::new();
        for name in names {
            if [AUTO, HUMAN].contains(&name.to_lowercase().as_str()) {
                return Err(refuse(format!(
                    "`{name}` cannot sit on a panel; name only peers and the council"
                )));
            }
            // The members check each other, so none needs a checker from outside.
            let named = if named == Named::InSettings {
                Named::ByOthers
            } else {
                named
            };
            for member in self.lineup(name, named)?.reviewers {
                if members.iter().all(|known| known.name() != member.name()) {
                    members.push(member);
                }
            }
        }
        match &members[..] {
            [only] => Ok(only.clone()),
            _ if members.len() > MOST_MEMBERS => Err(refuse(format!(
                "a panel has at most {MOST_MEMBERS} members, and this one has {}; leave some out",
                members.len()
            ))),
            _ => Ok(Arc::new(Panel::new(members))),
        }
    }
}

fn is_keyword(name: &str) -> bool {
    [AUTO, HUMAN, "council"].contains(&name.trim().to_lowercase().as_str())
}
