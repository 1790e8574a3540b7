//! Serving the page: for good with `gdd serve`, or just while a command waits.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use gdd_review_broker::Role;
use gdd_review_broker::mcp::Tools;
use gdd_review_broker::reviewer::Pool;
use gdd_review_broker::server::Server;
use gdd_tandem::{PagePort, ReviewersPanel};

use super::{Queue, person};
use crate::failure::Failure;
use crate::ui;

pub(crate) fn bind(
    queue: &Queue,
    port: u16,
    tools: Tools,
    pool: Option<&Pool>,
) -> std::io::Result<Server> {
    let tools = pool.into_iter().fold(tools, Tools::with_pool);
    let mut server = Server::bind(port, tools)?
        .with_project(queue.project.state_root().to_string_lossy())
        .with_person(person())
        .with_panel(Arc::new(ReviewersPanel::new(
            queue.broker.clone(),
            pool.cloned(),
        )));
    match crate::commands::synod::panel(&queue.project) {
        Ok(panel) => server = server.with_panel(Arc::new(panel)),
        Err(failure) => ui::warn(format!("the page has no Council tab: {failure}")),
    }
    if let Some(Err(error)) = queue
        .broker
        .path()
        .map(|path| PagePort::new(path).announce(server.port()))
    {
        ui::warn(format!(
            "other gdd commands will not find this server: {error}"
        ));
    }
    Ok(super::learning::with_panels(server, queue))
}

pub(crate) fn address(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

fn review_link(port: u16, id: &str) -> String {
    format!("{}/dashboard/reviews/{id}", address(port))
}

/// The link to a review's page. Unless a server has it, this process serves it from now on.
/// It blocks, and must be called within the runtime.
pub(crate) fn lasting_link(queue: &Queue, id: &str) -> Result<String, Failure> {
    let ports = queue.broker.path().map(PagePort::new);
    let ports = ports.ok_or_else(|| Failure::new("a queue in memory has no page"))?;
    let port = match find_or_bind(queue, &ports)? {
        Ok(server) => {
            let port = server.port();
            tokio::spawn(server.run(std::future::pending()));
            port
        }
        Err(port) => port,
    };
    Ok(review_link(port, id))
}

/// Keeps a review's page within reach until `done` ends: through another process's server while
/// there is one, else through its own. `link` hears of each new address.
pub(crate) async fn keep_up(
    queue: &Queue,
    id: &str,
    done: impl Future<Output = ()> + Send + 'static,
    mut link: impl FnMut(&str),
) -> Result<(), Failure> {
    let Some(ports) = queue.broker.path().map(PagePort::new) else {
        return Ok(());
    };
    let mut done = Box::pin(done);
    let mut shown = None;
    let mut show = |port| {
        if shown.replace(port) != Some(port) {
            link(&review_link(port, id));
        }
    };
    let server = loop {
        let ports = ports.clone();
        let queue = queue.clone();
        match tokio::task::spawn_blocking(move || find_or_bind(&queue, &ports)).await?? {
            Ok(server) => break server,
            Err(port) => show(port),
        }
        if tokio::time::timeout(Duration::from_secs(1), &mut done)
            .await
            .is_ok()
        {
            return Ok(());
        }
    };
    show(server.port());
    Ok(server.run(done).await?)
}

/// A server of this process's own, or else the port of one that is running.
fn find_or_bind(queue: &Queue, ports: &PagePort) -> std::io::Result<Result<Server, u16>> {
    if let Some(port) = ports.find() {
        return Ok(Err(port));
    }
    // The link may go to an agent, which must not find a tool to judge with behind it.
    let tools = Tools::new(queue.broker.clone()).for_role(Role::Proposer);
    match bind(queue, ports.preferred(), tools.clone(), None) {
        Ok(server) => Ok(Ok(server)),
        Err(_) if ports.is_served_at(ports.preferred()) => Ok(Err(ports.preferred())),
        Err(_) => bind(queue, 0, tools, None).map(Ok),
    }
}

/// Opens a link in the user's browser. If there is none, the printed link has to do.
pub(crate) fn open_browser(url: &str) {
    let system = if cfg!(windows) {
        "explorer"
    } else if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let chosen = std::env::var_os("BROWSER").filter(|name| !name.is_empty());
    let started = chosen
        .into_iter()
        .chain([system.into()])
        .find_map(|program| {
            let mut command = Command::new(program);
            // Its own group, so that Ctrl-C on gdd does not close the user's browser.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            command
                .arg(url)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .ok()
        });
    if let Some(mut browser) = started {
        std::thread::spawn(move || browser.wait());
    }
}
