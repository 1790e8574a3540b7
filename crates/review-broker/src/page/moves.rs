//! What a person does on the page. Each move answers with the review as it then stands.

use std::collections::BTreeMap;
use std::mem::take;

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use gdd_reviewer::Recheck;
use serde::Deserialize;
use serde_json::json;

use super::site::{Shared, Site, missing};
use super::{counter_patch, reads};
use crate::broker::Edit;
use crate::broker::drafts::Drafts;
use crate::lifecycle::Move;
use crate::{
    Actor, Broker, Code, Comment, Decision, Diff, Error, Finding, History, Judgement, Origin,
    Remark, Role, Severity, Side, store,
};

/// These moves count as a person's, so they are taken only as the page itself sends them.
pub(super) async fn only_from_the_page(
    State(site): Shared,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let origin = text(header::ORIGIN.as_str()).and_then(|origin| origin.strip_prefix("http://"));
    let from_the_page = origin.is_some()
        && origin == text(header::HOST.as_str())
        && text("sec-fetch-site").is_none_or(|site| site == "same-origin")
        && text(header::CONTENT_TYPE.as_str()) == Some("application/json")
        && text("x-gdd-token") == Some(&site.token);
    if from_the_page {
        return next.run(request).await;
    }
    let why = "only the page itself may make this move; use `gdd reviews` or the MCP tools";
    (
        StatusCode::FORBIDDEN,
        Json(json!({"code": "forbidden", "error": why})),
    )
        .into_response()
}

async fn make(
    site: &Site,
    id: String,
    work: impl FnOnce(&Broker, &str, Actor) -> Result<(), Error> + Send + 'static,
) -> Response {
    let person = Actor::new(&site.host.person, Origin::Page);
    site.answer(move |broker| {
        work(broker, &id, person)?;
        reads::detail(broker, &id)
    })
    .await
}

#[derive(Deserialize)]
pub(super) struct Sent {
    decision: Decision,
    /// The proposal that the person read.
    seen: i64,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    findings: Vec<Note>,
    /// What the person says of each finding that was open.
    #[serde(default)]
    rechecks: Vec<(i64, Recheck)>,
    /// Replies that were still in their boxes, each with its finding.
    #[serde(default)]
    replies: Vec<(i64, String)>,
    /// The open errors that the person was told an approval would close.
    closes: Option<Vec<i64>>,
    /// A counter-patch that was pasted.
    #[serde(default)]
    patch: String,
    /// A counter-patch that was made by editing: each file's new text.
    #[serde(default)]
    edits: BTreeMap<String, String>,
    /// The stored drafts that all this was made from.
    #[serde(default)]
    drafts: Drafts,
}

#[derive(Deserialize)]
struct Note {
    path: Option<String>,
    line: Option<u32>,
    end_line: Option<u32>,
    side: Side,
    severity: Severity,
    message: String,
    quote: Option<String>,
    suggestion: Option<String>,
}

impl Note {
    fn into_remark(self) -> Remark {
        Remark {
            path: self.path,
            line: self.line,
            end_line: self.end_line,
            side: self.side,
            quote: self.quote,
            suggestion: self.suggestion,
            ..Remark::new(self.severity, self.message)
        }
    }
}

impl Sent {
    fn take_patch(&mut self, broker: &Broker, id: &str) -> Result<Option<Diff>, Error> {
        match (self.patch.trim().is_empty(), self.edits.is_empty()) {
            (true, true) => Ok(None),
            _ if self.decision != Decision::ChangesRequested => Err(Error::invalid(
                "a counter-patch goes with a request for changes",
            )),
            (false, false) => Err(Error::invalid("send either edited files or a pasted diff")),
            (false, true) => Ok(Some(Diff::Text(take(&mut self.patch).into_bytes()))),
            (true, false) => {
                let mut proposals = broker.history(id)?.proposals.into_iter();
                let seen = proposals.find(|proposal| proposal.id == self.seen);
                let diff = seen
                    .and_then(|seen| seen.diff)
                    .ok_or_else(|| missing("diff to edit"))?;
                counter_patch::from_edits(broker.change(&diff)?, take(&mut self.edits)).map(Some)
            }
        }
    }

    /// Whether it would only repeat this person's standing verdict, as a retry does.
    fn is_repeat(&self, history: &History, person: &Actor) -> bool {
        let is_fixed = |finding: &Finding| self.rechecks.contains(&(finding.id, Recheck::Fixed));
        let is_bare = self.drafts.is_empty()
            && !history.open_findings().any(is_fixed)
            && self.findings.is_empty()
            && self.replies.is_empty()
            && self.edits.is_empty()
            && self.patch.is_empty();
        is_bare
            && history.standing_verdict().is_some_and(|verdict| {
                (verdict.decision, verdict.proposal_id) == (self.decision, Some(self.seen))
                    && (&verdict.reviewer, verdict.origin) == (&person.name, Some(person.origin))
                    && (self.reason.trim().is_empty()
                        || verdict.reason.as_deref() == Some(self.reason.trim()))
            })
    }
}

pub(super) async fn verdict(
    State(site): Shared,
    Path(id): Path<String>,
    Json(mut sent): Json<Sent>,
) -> Response {
    make(&site, id, move |broker, id, person| {
        if sent.is_repeat(&broker.history(id)?, &person) {
            return Ok(());
        }
        let counter_patch = sent.take_patch(broker, id)?;
        let findings: Vec<_> = sent.findings.into_iter().map(Note::into_remark).collect();
        let seen = Some(sent.seen);
        let also = |edit: &mut Edit<'_>| {
            if let Some(named) = &sent.closes {
                refuse_unseen_errors(edit, named)?;
            }
            edit.take_drafts(&sent.drafts)?;
            for (finding_id, body) in sent.replies {
                edit.add_reply(&person, finding_id, body)?;
            }
            Ok(())
        };
        if sent.decision == Decision::Comment {
            let comment = Comment {
                author: Some(person.name.clone()),
                // A remark with no place in the diff holds for any round.
                seen: seen.filter(|_| !findings.is_empty()),
                findings,
                ..Comment::new(Role::Reviewer, person.origin, sent.reason)
            };
            return broker.comment_and(id, comment, also).map(drop);
        }
        let judgement = Judgement {
            findings,
            counter_patch,
            rechecks: sent.rechecks,
            seen,
            ..Judgement::new(sent.decision).because(sent.reason)
        };
        broker.judge_and(id, &person, judgement, also).map(drop)
    })
    .await
}

fn refuse_unseen_errors(edit: &Edit<'_>, named: &[i64]) -> store::Result<()> {
    let known = store::findings::of_review(edit.db, &edit.review.id)?;
    let is_unseen = |finding: &&Finding| {
        finding.is_open() && finding.severity == Severity::Error && !named.contains(&finding.id)
    };
    let Some(error) = known.iter().find(is_unseen) else {
        return Ok(());
    };
    let message = format!(
        "not sent: error #{} has just been raised, and an approval would close it; read it first",
        error.id
    );
    Err(Error::new(Code::WrongState, message).into())
}

#[derive(Deserialize)]
pub(super) struct Dismissed {
    finding: i64,
    reason: Option<String>,
    /// Takes the dismissal back instead.
    #[serde(default)]
    undo: bool,
}

pub(super) async fn dismiss(
    State(site): Shared,
    Path(id): Path<String>,
    Json(sent): Json<Dismissed>,
) -> Response {
    make(&site, id, move |broker, id, person| {
        if sent.undo {
            return broker
                .undo_dismissal(id, &[sent.finding], &person)
                .map(drop);
        }
        broker
            .dismiss(id, &[sent.finding], &person, sent.reason.as_deref())
            .map(drop)
    })
    .await
}

/// Ends the claim, whoever holds it. A reviewer that gdd runs is cancelled, or a pool would ask it again.
pub(super) async fn release(State(site): Shared, Path(id): Path<String>) -> Response {
    make(&site, id, |broker, id, person| {
        let review = broker.review(id)?;
        if review.status.is_claimed() && review.ledger.claim_origin == Some(Origin::Peer) {
            return broker.cancel(id, &person).map(drop);
        }
        let released = broker.edit(id, |edit| {
            let holder = edit.review.claimed_by.clone();
            edit.step(Move::Release(None))?;
            let generation = edit.review.claim_generation;
            let details = json!({"old_reviewer": holder, "claim_generation": generation, "reason": "released"});
            edit.log("review_reclaimed", &person.name, details)
        });
        released.map(drop)
    })
    .await
}

pub(super) async fn withdraw(State(site): Shared, Path(id): Path<String>) -> Response {
    make(&site, id, |broker, id, person| {
        broker.withdraw(id, &person, None).map(drop)
    })
    .await
}

pub(super) async fn close(State(site): Shared, Path(id): Path<String>) -> Response {
    make(&site, id, |broker, id, person| {
        broker.close_by(id, &person).map(drop)
    })
    .await
}
