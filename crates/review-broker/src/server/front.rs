//! The one thread that reads requests and writes responses.
//!
//! On a runtime with several workers, a request also wakes the workers that it does not need. So
//! the connections have a thread to themselves, and it hands all other work to the host's runtime.

use std::io;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

/// Runs `serving` on a new thread, until it ends or this future is dropped.
pub(super) async fn run(
    serving: impl Future<Output = io::Result<()>> + Send + 'static,
) -> io::Result<()> {
    let (mut caller, outcome) = oneshot::channel();
    let work = move || {
        let runtime = Builder::new_current_thread().enable_all().build();
        let served = runtime.and_then(|runtime| {
            runtime.block_on(async {
                tokio::select! {
                    served = serving => served,
                    () = caller.closed() => Ok(()),
                }
            })
        });
        let _ = caller.send(served);
    };
    let thread = std::thread::Builder::new().name("review-http".to_owned());
    thread.spawn(work)?;
    outcome.await.map_err(io::Error::other)?
}

/// A response in the making on the host's runtime. Dropping it, as a client's leaving does, ends
/// the work.
pub(crate) struct Errand(AbortOnDropHandle<Response>);

impl Errand {
    pub(crate) fn on(
        host: &Handle,
        work: impl Future<Output = Response> + Send + 'static,
    ) -> Errand {
        Errand(AbortOnDropHandle::new(host.spawn(work)))
    }

    pub(crate) async fn response(self) -> Response {
        self.0.await.unwrap_or_else(failed)
    }
}

/// The response to a request whose task panicked, or was cut off by the runtime's end.
pub(crate) fn failed(why: tokio::task::JoinError) -> Response {
    (StatusCode::INTERNAL_SERVER_ERROR, format!("{why}\n")).into_response()
}

/// Middleware that runs the routes beneath it on the host's runtime.
pub(super) async fn hand_over(
    State(host): State<Handle>,
    request: Request,
    next: Next,
) -> Response {
    Errand::on(&host, next.run(request)).response().await
}
