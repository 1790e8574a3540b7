//! Serving a project's MCP tools and its page: for good, or just while someone waits.

mod host;
mod panels;
mod plans;
mod port;
mod questions;
mod tools;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use gdd_review_broker::mcp::Tools;
use gdd_review_broker::reviewer::Pool;
use gdd_review_broker::server::Server;
use gdd_review_broker::{Broker, Role};

pub use self::host::Host;
use self::panels::chain::ChainPanel;
use self::panels::cost::CostPanel;
use self::panels::council::CouncilPanel;
use self::panels::peers::PeersPanel;
use self::panels::reviewers::ReviewersPanel;
pub use self::plans::PlanOutcome;
use self::port::PagePort;
pub(crate) use self::port::pool_of;
use crate::calibration::page::CalibrationPanel;
use crate::{Learner, Project};

/// How often a waiter checks that another process still serves the page.
const RECHECK: Duration = Duration::from_secs(1);

/// A project's MCP tools and its page.
#[derive(Clone)]
pub struct Service {
    pub(crate) project: Project,
    pub(crate) broker: Broker,
    pub(crate) host: Arc<dyn Host>,
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service")
            .field("project", &self.project)
            .finish_non_exhaustive()
    }
}

/// Who serves the page.
enum Served {
    Here(Server),
    Elsewhere(u16),
}

impl Service {
    /// The service over a project's reviews.
    pub fn new(project: Project, broker: Broker, host: impl Host) -> Service {
        let host = Arc::new(host);
        Service {
            project,
            broker,
            host,
        }
    }

    /// Keeps a review's page within reach until `done` ends: through another process's server while
    /// there is one, else through its own. `on_link` hears of each new address.
    pub async fn show_review(
        &self,
        review_id: &str,
        done: impl Future<Output = ()> + Send + 'static,
        mut on_link: impl FnMut(&str),
    ) -> io::Result<()> {
        let mut done = Box::pin(done);
        let mut shown = None;
        let mut show = |port| {
            if shown.replace(port) != Some(port) {
                on_link(&link(port, review_id));
            }
        };
        loop {
            let service = self.clone();
            match tokio::task::spawn_blocking(move || service.find_or_bind()).await?? {
                Served::Here(server) => {
                    show(server.port());
                    return server.run(done).await;
                }
                Served::Elsewhere(port) => show(port),
            }
            if tokio::time::timeout(RECHECK, &mut done).await.is_ok() {
                return Ok(());
            }
        }
    }

    /// The link to a review's page. Unless a server has it, this process serves it from now on.
    /// It blocks, and must be called within the runtime.
    pub(crate) fn lasting_link(&self, review_id: &str) -> io::Result<String> {
        let port = match self.find_or_bind()? {
            Served::Here(server) => {
                let port = server.port();
                tokio::spawn(server.run(std::future::pending()));
                port
            }
            Served::Elsewhere(port) => port,
        };
        Ok(link(port, review_id))
    }

    fn find_or_bind(&self) -> io::Result<Served> {
        let ports = self.broker.path().map(PagePort::new);
        let ports = ports.ok_or_else(|| io::Error::other("a queue in memory has no page"))?;
        if let Some(port) = ports.find() {
            return Ok(Served::Elsewhere(port));
        }
        // The link may go to an agent, which must not find a tool to judge with behind it.
        let tools = Tools::new(self.broker.clone()).for_role(Role::Proposer);
        let preferred = ports.preferred();
        match self.bind_with(preferred, tools.clone(), None) {
            Ok(server) => Ok(Served::Here(server)),
            Err(_) if ports.is_served_at(preferred) => Ok(Served::Elsewhere(preferred)),
            Err(_) => self.bind_with(0, tools, None).map(Served::Here),
        }
    }

    fn bind_with(&self, port: u16, tools: Tools, pool: Option<&Pool>) -> io::Result<Server> {
        let (project, broker, host) = (&self.project, &self.broker, &self.host);
        let mut server = Server::bind(port, tools)?
            .with_project(project.state_root().to_string_lossy())
            .with_person(host.person())
            .with_panel(Arc::new(ReviewersPanel {
                broker: broker.clone(),
                pool: pool.cloned(),
            }));
        server = server.with_questions(self.reviewer_finder(pool));
        let costs = CostPanel::new(broker.clone(), host.clone());
        match host.council() {
            Ok(council) => {
                let archive = council.archive().clone();
                server = server.with_panel(Arc::new(CouncilPanel {
                    archive,
                    costs: costs.clone(),
                }));
            }
            Err(why) => host.warn(&format!("the page has no Council tab: {why}")),
        }
        let ports = broker.path().map(PagePort::new);
        if let Some(Err(error)) = ports.map(|it| it.announce(server.port())) {
            host.warn(&format!(
                "other gdd commands will not find this server: {error}"
            ));
        }
        let peers = PeersPanel {
            project: project.clone(),
            broker: broker.clone(),
            host: host.clone(),
            costs: costs.clone(),
            pool: pool.cloned(),
        };
        let host = host.clone();
        let learner = Learner::new(project.clone(), broker.clone(), move |text| host.warn(text));
        let calibration = CalibrationPanel {
            project: project.clone(),
        };
        let project = project.clone();
        let server = server
            .with_panel(Arc::new(peers))
            .with_panel(Arc::new(costs))
            .with_panel(Arc::new(calibration));
        Ok(server.with_panel(Arc::new(ChainPanel { project, learner })))
    }
}

fn link(port: u16, review_id: &str) -> String {
    format!("http://127.0.0.1:{port}/dashboard/reviews/{review_id}")
}
