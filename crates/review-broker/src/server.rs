//! The MCP tools at `/mcp` and the page at `/dashboard`, over HTTP on 127.0.0.1.
//!
//! There are no sessions, so clients outlive a restart. Every route refuses a request whose `Host`
//! is not a loopback name, or whose `Origin` is not that very host, so no web page can reach the
//! broker through the user's browser. Any port is accepted, as a port forward changes it.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;

use crate::mcp::limit::{PAST_REQUEST_LIMIT, REQUEST_LIMIT};
use crate::mcp::{Handler, Tools};
use crate::page::{self, Panel};
use crate::reviewer::{Reviewer, Runner};

/// How long requests in flight get to finish when the server stops.
const GRACE: Duration = Duration::from_secs(3);

/// A server that has its port, and answers once it is [run](Server::run).
pub struct Server {
    listener: TcpListener,
    port: u16,
    tools: Tools,
    project: String,
    person: String,
    panels: Vec<Arc<dyn Panel>>,
    find_reviewer: Option<Arc<page::FindReviewer>>,
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server")
            .field("port", &self.port)
            .finish_non_exhaustive()
    }
}

impl Server {
    /// Takes a port on 127.0.0.1; 0 picks a free one.
    pub fn bind(port: u16, tools: Tools) -> io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        let (project, person) = (String::new(), "person".to_owned());
        Ok(Server {
            listener,
            port,
            tools,
            project,
            person,
            panels: Vec::new(),
            find_reviewer: None,
        })
    }

    /// The port that it has.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The project's path, which `/health` reports and whose last part the page shows.
    pub fn with_project(self, project: impl Into<String>) -> Server {
        Server {
            project: project.into(),
            ..self
        }
    }

    /// The name on the verdicts that are given on the page.
    pub fn with_person(self, name: impl Into<String>) -> Server {
        Server {
            person: name.into(),
            ..self
        }
    }

    /// Adds a view to the page.
    pub fn with_panel(mut self, panel: Arc<dyn Panel>) -> Server {
        self.panels.push(panel);
        self
    }

    /// Lets a person question the model that raised a finding. `find` is given that reviewer's name,
    /// and may block. Its error tells the person why the model cannot be asked.
    pub fn with_questions(
        self,
        find: impl Fn(&str) -> Result<(Runner, Arc<dyn Reviewer>), String> + Send + Sync + 'static,
    ) -> Server {
        Server {
            find_reviewer: Some(Arc::new(find)),
            ..self
        }
    }

    /// Serves until `stop` ends. Open waits are then answered with the state as it is.
    pub async fn run(self, stop: impl Future<Output = ()> + Send + 'static) -> io::Result<()> {
        let Server {
            listener,
            port: _,
            tools,
            project,
            person,
            panels,
            find_reviewer,
        } = self;
        let (broker, stopping) = (tools.broker.clone(), tools.stopping.clone());
        let health = Json(json!({
            "status": "ok",
            "server": "gdd",
            "version": env!("CARGO_PKG_VERSION"),
            "project": project,
            "database": broker.path().map(|path| path.to_string_lossy()),
            "reviewers": tools.pool.iter().flat_map(|pool| pool.reviewers()).collect::<Vec<_>>(),
        }));
        // Other commands link to a server that reports their database, so one that has lost it must not.
        let checked = broker.clone();
        let health = move || {
            std::future::ready(match checked.check_presence() {
                Ok(()) => Ok(health.clone()),
                Err(error) => {
                    let body =
                        json!({"status": "error", "server": "gdd", "error": error.to_string()});
                    Err((StatusCode::SERVICE_UNAVAILABLE, Json(body)))
                }
            })
        };
        let name = std::path::Path::new(&project).file_name();
        let page = page::routes(page::Host {
            broker,
            project: name.unwrap_or_default().to_string_lossy().into_owned(),
            person,
            panels,
            find_reviewer,
            pool: tools.pool.clone(),
            stopping: stopping.clone(),
        });

        let app = Router::new()
            .route_service("/mcp", mcp_service(tools))
            .route("/mcp/", any(async || Redirect::temporary("/mcp")))
            .route("/", get(async || Redirect::temporary("/dashboard")))
            .route("/health", get(health))
            .merge(page)
            .layer(DefaultBodyLimit::max(REQUEST_LIMIT))
            .layer(middleware::from_fn(guard));

        // Dropping this future closes the connections, as `stop` does.
        let _stop_on_drop = stopping.clone().drop_guard();
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| {
            // Without it a reply can wait 40 ms for an acknowledgement. It is only slower if this fails.
            let _ = stream.set_nodelay(true);
        });
        let serving =
            axum::serve(listener, app).with_graceful_shutdown(stopping.clone().cancelled_owned());
        let deadline = async {
            stop.await;
            stopping.cancel();
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            served = serving => served,
            () = deadline => Ok(()),
        }
    }
}

/// The tools, with no sessions. `Host` and `Origin` are left to [`guard`], which covers every route.
fn mcp_service(tools: Tools) -> StreamableHttpService<Handler, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(REQUEST_LIMIT)
        .disable_allowed_hosts();
    let handler = tools.into_handler();
    StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config)
}

async fn guard(request: Request, next: Next) -> Response {
    if !is_local(request.headers()) {
        let why = "gdd answers only to 127.0.0.1 or localhost, and only to its own page\n";
        return (StatusCode::FORBIDDEN, why).into_response();
    }
    let length = request
        .headers()
        .get(header::CONTENT_LENGTH)
        .and_then(|it| it.to_str().ok());
    if length
        .and_then(|it| it.parse::<u64>().ok())
        .is_some_and(|it| it > REQUEST_LIMIT as u64)
    {
        return (
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("{PAST_REQUEST_LIMIT}\n"),
        )
            .into_response();
    }
    next.run(request).await
}

fn is_local(headers: &HeaderMap) -> bool {
    let mut hosts = headers.get_all(header::HOST).iter();
    let (Some(Ok(host)), None) = (hosts.next().map(|host| host.to_str()), hosts.next()) else {
        return false;
    };
    let Some(port) = loopback_port(host) else {
        return false;
    };
    headers.get_all(header::ORIGIN).iter().all(|origin| {
        let authority = origin
            .to_str()
            .ok()
            .and_then(|origin| origin.strip_prefix("http://"));
        authority.and_then(loopback_port) == Some(port)
    })
}

/// The port of `host[:port]`, if the host is a name for this machine that no DNS server decides.
fn loopback_port(authority: &str) -> Option<u16> {
    let authority = authority.to_ascii_lowercase();
    let rest = ["127.0.0.1", "localhost", "[::1]"]
        .iter()
        .find_map(|name| authority.strip_prefix(name))?;
    if rest.is_empty() {
        Some(80)
    } else {
        rest.strip_prefix(':')?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(host: &str, origin: Option<&str>) -> bool {
        let mut headers = HeaderMap::new();
        headers.insert(header::HOST, host.parse().unwrap());
        headers.extend(origin.map(|origin| (header::ORIGIN, origin.parse().unwrap())));
        is_local(&headers)
    }

    #[test]
    fn only_loopback_names_and_the_pages_own_origin_pass() {
        assert!(allows("127.0.0.1:8321", None));
        assert!(allows("LocalHost:9000", Some("http://localhost:9000")));
        assert!(allows("[::1]:9000", Some("http://[::1]:9000")));
        for host in [
            "evil.example",
            "localhost.evil.example:8321",
            "127.0.0.1.evil.example",
            "localhost:1@evil",
        ] {
            assert!(!allows(host, None), "{host}");
        }
        for origin in [
            "null",
            "http://evil.example",
            "http://localhost:3000",
            "http://localhost:8321.evil.example",
        ] {
            assert!(!allows("localhost:8321", Some(origin)), "{origin}");
        }
        assert!(!is_local(&HeaderMap::new()));
    }
}
