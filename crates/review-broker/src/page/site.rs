//! What the page's handlers share, and how they answer.

use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::panel::Panel;
use crate::reviewer::{Reviewer, Runner};
use crate::{Broker, Code, Error};

pub(crate) type FindReviewer =
    dyn Fn(&str) -> Result<(Runner, Arc<dyn Reviewer>), String> + Send + Sync;

/// What the page needs from the server that it is part of.
pub(crate) struct Host {
    pub(crate) broker: Broker,
    /// The project's name, as the page shows it.
    pub(crate) project: String,
    /// The name on the moves that are made on the page.
    pub(crate) person: String,
    pub(crate) panels: Vec<Arc<dyn Panel>>,
    pub(crate) find_reviewer: Option<Arc<FindReviewer>>,
    pub(crate) pool: Option<crate::reviewer::Pool>,
    /// Ends the requests that wait for news.
    pub(crate) stopping: CancellationToken,
}

pub(super) struct Site {
    pub(super) host: Host,
    /// Tells this run of the server from the one before it.
    pub(super) run: String,
    /// What a move must carry. Another site's script cannot read it.
    pub(super) token: String,
    pub(super) started: Timestamp,
}

pub(super) type Shared = axum::extract::State<Arc<Site>>;

impl Site {
    /// Answers with what `work` returns. It and the writing of its JSON may both take a while.
    pub(super) async fn answer<T: Serialize>(
        &self,
        work: impl FnOnce(&Broker) -> Result<T, Error> + Send + 'static,
    ) -> Response {
        let answered = self
            .host
            .broker
            .unblock(|broker| Ok(Json(work(broker)?).into_response()));
        answered.await.unwrap_or_else(refusal)
    }
}

pub(super) fn refusal(error: Error) -> Response {
    let status = match error.code() {
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::InvalidArgument | Code::InvalidDiff => StatusCode::BAD_REQUEST,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::Storage | Code::NewerFormat => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::CONFLICT,
    };
    (
        status,
        Json(json!({"code": error.code(), "error": error.to_string()})),
    )
        .into_response()
}

pub(super) fn missing(what: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no such {what}"))
}
