//! Several reviewers who are asked side by side and give one verdict.

use std::sync::Arc;

use super::{Brief, Failure, Reading, Reply, Reviewer};
use crate::panel::JOINER;

/// Reviewers whose findings are merged into one verdict. Any objection blocks, and an approval
/// needs every member. Its name is its members' names, joined by `+`.
pub struct Panel {
    name: String,
    members: Vec<Arc<dyn Reviewer>>,
}

impl Panel {
    /// A panel of these reviewers, who must not be panels themselves.
    pub fn new(members: Vec<Arc<dyn Reviewer>>) -> Panel {
        let names: Vec<&str> = members.iter().map(|member| member.name()).collect();
        Panel {
            name: names.join(JOINER),
            members,
        }
    }
}

impl std::fmt::Debug for Panel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Panel").field(&self.name).finish()
    }
}

impl Reviewer for Panel {
    fn name(&self) -> &str {
        &self.name
    }

    fn members(&self) -> &[Arc<dyn Reviewer>] {
        &self.members
    }

    fn read<'a>(&'a self, _brief: &'a Brief) -> Reading<'a> {
        let message = "a panel reads nothing itself; its members are asked one brief each";
        Box::pin(std::future::ready(Reply::failed(Failure::new(
            "bad_request",
            message,
        ))))
    }
}

/// Those who are asked when this reviewer is.
pub(super) fn asked(reviewer: &dyn Reviewer) -> Vec<&dyn Reviewer> {
    match reviewer.members() {
        [] => vec![reviewer],
        members => members.iter().map(|member| &**member).collect(),
    }
}
