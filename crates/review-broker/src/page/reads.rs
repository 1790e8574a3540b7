//! What the page asks for.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Block;
use super::files;
use super::markdown::{self, Node};
use super::panel::shapes;
use super::site::{Shared, missing, refusal};
use crate::diff::{Change, FileChange};
use crate::{Broker, Code, Error, Event, History, Side, Skipped};

/// How long a request waits for news before it answers that there is none.
const PULSE_WAIT: Duration = Duration::from_secs(25);

pub(super) async fn session(State(site): Shared) -> Json<Value> {
    let host = &site.host;
    let panels = host
        .panels
        .iter()
        .map(|panel| json!({"slug": panel.slug(), "title": panel.title()}));
    let panels: Vec<_> = panels.collect();
    Json(json!({
        "token": site.token,
        "project": host.project,
        "person": host.person,
        "panels": panels,
        "started_at": site.started,
    }))
}

#[derive(Deserialize)]
pub(super) struct Since {
    run: Option<String>,
    cursor: Option<i64>,
}

/// Where the audit log ends. Given this run's earlier answer, it first waits for that to change.
pub(super) async fn pulse(State(site): Shared, Query(since): Query<Since>) -> Response {
    if let Some(cursor) = since
        .cursor
        .filter(|_| since.run.as_ref() == Some(&site.run))
    {
        let news = tokio::time::timeout(PULSE_WAIT, site.host.broker.changed(cursor));
        if let Some(Ok(Err(error))) = site.host.stopping.run_until_cancelled(news).await {
            return refusal(error);
        }
    }
    let run = site.run.clone();
    site.answer(move |broker| Ok(json!({"run": run, "cursor": broker.cursor()?})))
        .await
}

/// A review with all that its page shows, apart from the files.
#[derive(Serialize)]
pub(super) struct Detail {
    #[serde(flatten)]
    history: History,
    standing_verdict: Option<i64>,
    /// The files that this round's reviewer was not shown.
    skipped: Vec<Skipped>,
    events: Vec<Event>,
    /// The findings whose model can be questioned.
    askable: Vec<i64>,
    /// Each text, under a key such as `finding:7`.
    markdown: BTreeMap<String, Vec<Node>>,
}

pub(super) fn detail(broker: &Broker, id: &str) -> Result<Detail, Error> {
    let history = broker.history(id)?;
    let mut markdown = BTreeMap::new();
    let mut render = |key: String, text: Option<&String>| {
        markdown.extend(text.map(|text| (key, markdown::parse(text))));
    };
    for proposal in &history.proposals {
        render(
            format!("proposal:{}", proposal.id),
            proposal.description.as_ref(),
        );
    }
    for verdict in &history.verdicts {
        render(format!("verdict:{}", verdict.id), verdict.reason.as_ref());
    }
    for message in &history.messages {
        render(format!("message:{}", message.id), Some(&message.body));
    }
    for finding in &history.findings {
        render(format!("finding:{}", finding.id), Some(&finding.message));
    }
    let standing_verdict = history.standing_verdict().map(|verdict| verdict.id);
    Ok(Detail {
        standing_verdict,
        skipped: history.skipped().to_vec(),
        events: broker.events(Some(id), 0, None)?,
        askable: (history.findings.iter())
            .filter(|finding| finding.model().is_some())
            .map(|finding| finding.id)
            .collect(),
        markdown,
        history,
    })
}

/// The review, or null if it has not changed since the cursor.
pub(super) async fn review(
    State(site): Shared,
    Path(prefix): Path<String>,
    Query(since): Query<Since>,
) -> Response {
    site.answer(move |broker| {
        let id = broker.resolve(&prefix)?;
        let unchanged = since.cursor == Some(broker.review(&id)?.cursor);
        (!unchanged).then(|| detail(broker, &id)).transpose()
    })
    .await
}

/// A diff of one of the review's proposals or counter-patches.
fn change(broker: &Broker, id: &str, diff_id: i64) -> Result<Change, Error> {
    let history = broker.history(id)?;
    let proposed = history
        .proposals
        .iter()
        .filter_map(|proposal| proposal.diff.as_ref());
    let mut diffs = proposed.chain(history.counter_patches.iter().map(|patch| &patch.diff));
    broker.change(
        diffs
            .find(|diff| diff.id == diff_id)
            .ok_or_else(|| missing("diff"))?,
    )
}

pub(super) async fn diff(State(site): Shared, Path((id, diff)): Path<(String, i64)>) -> Response {
    site.answer(move |broker| Ok(files::of_change(&change(broker, &id, diff)?)))
        .await
}

pub(super) async fn diff_text(
    State(site): Shared,
    Path((id, diff)): Path<(String, i64)>,
) -> Response {
    site.answer(move |broker| Ok(files::decode(&change(broker, &id, diff)?.text).into_owned()))
        .await
}

pub(super) async fn picture(
    State(site): Shared,
    Path((id, diff, index, side)): Path<(String, i64, usize, Side)>,
) -> Response {
    let found = site.host.broker.unblock(move |broker| {
        picture_of(
            change(broker, &id, diff)?.files.into_iter().nth(index),
            side,
        )
    });
    found.await.unwrap_or_else(refusal)
}

pub(super) fn picture_of(file: Option<FileChange>, side: Side) -> Result<Response, Error> {
    let blob = file.and_then(|file| {
        if side == Side::Old {
            file.before
        } else {
            file.after
        }
    });
    let typed = blob.and_then(|blob| Some((files::picture_type(&blob.bytes)?, blob.bytes)));
    let (media_type, bytes) = typed.ok_or_else(|| missing("picture"))?;
    Ok(([(header::CONTENT_TYPE, media_type)], bytes).into_response())
}

#[derive(Deserialize)]
pub(super) struct Within {
    #[serde(default)]
    path: String,
}

pub(super) async fn panel(
    State(site): Shared,
    Path(slug): Path<String>,
    Query(within): Query<Within>,
) -> Response {
    let panel = site
        .host
        .panels
        .iter()
        .find(|panel| panel.slug() == slug)
        .cloned();
    site.answer(move |_| {
        let view = panel.ok_or_else(|| missing("panel"))?.view(&within.path);
        let blocks = view.map_err(|error| Error::new(Code::Storage, error))?;
        Ok(shapes(blocks.ok_or_else(|| missing("view"))?))
    })
    .await
}

pub(super) async fn review_panels(State(site): Shared, Path(id): Path<String>) -> Response {
    let panels = site.host.panels.clone();
    site.answer(move |broker| {
        let id = broker.resolve(&id)?;
        let sections = panels.iter().filter_map(|panel| {
            let blocks = panel
                .on_review(&id)
                .unwrap_or_else(|error| vec![Block::text(error.to_string())]);
            (!blocks.is_empty()).then(|| json!({"title": panel.title(), "blocks": shapes(blocks)}))
        });
        Ok(sections.collect::<Vec<_>>())
    })
    .await
}
