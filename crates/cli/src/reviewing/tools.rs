//! The MCP tools of `gdd mcp` and `gdd serve`, with this process's settings behind them.

use gdd_review_broker::Role;
use gdd_review_broker::mcp::Tools;
use gdd_tandem::tools::Host;
use gdd_tandem::{Bench, Council, Peers};

use super::by::TimeoutFlag;
use super::{Queue, page};
use crate::context::Context;
use crate::failure::Failure;

pub(crate) fn all(
    context: &Context,
    queue: &Queue,
    timeout: &TimeoutFlag,
    role: Option<Role>,
) -> Tools {
    let host = Process {
        context: context.clone(),
        queue: queue.clone(),
        timeout: timeout.clone(),
    };
    gdd_tandem::tools::all(&queue.project, &queue.broker, role, host)
}

struct Process {
    context: Context,
    queue: Queue,
    timeout: TimeoutFlag,
}

fn sentence(failure: Failure) -> String {
    failure.to_string()
}

impl Host for Process {
    fn peers(&self) -> Result<Peers, String> {
        crate::peers::load(&self.context).map_err(sentence)
    }

    fn bench(&self) -> Result<Bench, String> {
        let mut queue = self.queue.clone();
        queue.settings = super::settings(&queue.project).map_err(sentence)?;
        self.timeout.bench(&self.context, &queue).map_err(sentence)
    }

    fn council(&self) -> Result<Council, String> {
        crate::commands::synod::load(&self.context).map_err(sentence)
    }

    fn link(&self, review_id: &str) -> Result<String, String> {
        page::lasting_link(&self.queue, review_id).map_err(sentence)
    }
}
