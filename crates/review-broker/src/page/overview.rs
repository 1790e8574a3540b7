//! The Python broker's two dashboard feeds, for the scripts that read them. The page uses neither.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::site::{Shared, Site, refusal};
use crate::Error;

const UPDATE_EVERY: Duration = Duration::from_secs(15);

async fn figures(site: &Site, headers: &HeaderMap) -> Result<Value, Error> {
    let stats = site
        .host
        .broker
        .unblock(|broker| broker.stats(None))
        .await?;
    let no_pool =
        json!({"pool_active": false, "session_token": null, "pool_size": 0, "reviewers": []});
    Ok(json!({
        "broker": {
            "version": env!("CARGO_PKG_VERSION"),
            "uptime_seconds": jiff::Timestamp::now().duration_since(site.started).as_secs().max(0),
            "address": headers.get(header::HOST).and_then(|host| host.to_str().ok()),
            "config": {},
        },
        "stats": stats,
        "reviewers": site.host.pool.as_ref().map_or(no_pool, crate::mcp::pool::roster),
    }))
}

pub(super) async fn overview(State(site): Shared, headers: HeaderMap) -> Response {
    figures(&site, &headers)
        .await
        .map_or_else(refusal, |figures| Json(figures).into_response())
}

pub(super) async fn events(State(site): Shared, headers: HeaderMap) -> Response {
    let stopped = site.host.stopping.clone().cancelled_owned();
    let next = |(site, headers, pause): (Arc<Site>, HeaderMap, Duration)| async move {
        tokio::time::sleep(pause).await;
        let mut update = figures(&site, &headers).await.ok()?;
        update["type"] = "overview_update".into();
        Some((
            Event::default().data(update.to_string()),
            (site, headers, UPDATE_EVERY),
        ))
    };
    let connected = stream::iter([Event::default().event("connected").data("{}")]);
    let updates = stream::unfold((site, headers, Duration::ZERO), next);
    Sse::new(
        connected
            .chain(updates)
            .take_until(stopped)
            .map(Ok::<_, Infallible>),
    )
    .into_response()
}
