//! The MCP tools and the page, with this process's settings behind them.

use gdd_tandem::{Bench, Council, Host, Peers, Service};

use super::Queue;
use super::by::TimeoutFlag;
use crate::context::Context;
use crate::failure::Failure;

pub(crate) fn service(queue: &Queue, timeout: &TimeoutFlag) -> Service {
    let host = Process {
        context: Context::of(queue.project.clone()),
        timeout: timeout.clone(),
        broker: queue.broker.clone(),
    };
    Service::new(queue.project.clone(), queue.broker.clone(), host)
}

struct Process {
    context: Context,
    timeout: TimeoutFlag,
    broker: gdd_review_broker::Broker,
}

fn sentence(failure: Failure) -> String {
    failure.to_string()
}

impl Host for Process {
    fn peers(&self) -> Result<Peers, String> {
        crate::peers::load(&self.context).map_err(sentence)
    }

    fn bench(&self) -> Result<Bench, String> {
        let settings = super::settings(&self.context.project).map_err(sentence)?;
        (self.timeout.bench(&self.context, &settings)).map_err(sentence)
    }

    fn council(&self) -> Result<Council, String> {
        crate::commands::synod::load(&self.context).map_err(sentence)
    }

    fn person(&self) -> String {
        super::person()
    }

    fn wake_worker(&self) -> bool {
        super::background::wake(&self.context.project, &self.broker).is_ok()
    }

    fn warn(&self, warning: &str) {
        crate::ui::warn_once(warning);
    }
}
