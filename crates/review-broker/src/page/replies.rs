//! A person's reply to a finding, and the answer of the model that raised it.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::Response;
use serde::Deserialize;

use super::reads;
use super::site::{Shared, Site, missing, refusal};
use crate::broker::drafts::Drafts;
use crate::broker::replies::FindingReply;
use crate::reviewer::{Reviewer, Runner};
use crate::{Actor, Broker, Error, Finding, Origin};

#[derive(Deserialize)]
pub(super) struct Sent {
    finding: i64,
    body: String,
    /// The finding's model is to answer.
    #[serde(default)]
    ask: bool,
    #[serde(default)]
    drafts: Drafts,
}

struct Question {
    finding: Finding,
    runner: Runner,
    reviewer: Arc<dyn Reviewer>,
}

/// It answers at once. The model's answer comes later, as news of the review.
pub(super) async fn reply(
    State(site): Shared,
    Path(id): Path<String>,
    Json(sent): Json<Sent>,
) -> Response {
    let (shared, review_id) = (site.clone(), id.clone());
    // If the browser goes away, a question that was stored must still be asked.
    let stored = site.host.broker.unblock(move |broker| {
        let question = sent
            .ask
            .then(|| question(&shared, broker, &review_id, sent.finding));
        let question = question.transpose()?;
        let reply = FindingReply {
            finding_id: sent.finding,
            body: sent.body,
            is_question: sent.ask,
            drafts: sent.drafts,
        };
        broker.reply(
            &review_id,
            &Actor::new(&shared.host.person, Origin::Page),
            &reply,
        )?;
        if let Some(question) = question {
            tokio::spawn(ask(shared, review_id, question));
        }
        Ok(())
    });
    match stored.await {
        Ok(()) => site.answer(move |broker| reads::detail(broker, &id)).await,
        Err(error) => refusal(error),
    }
}

fn question(site: &Site, broker: &Broker, id: &str, finding_id: i64) -> Result<Question, Error> {
    let mut findings = broker.history(id)?.findings.into_iter();
    let finding = findings
        .find(|finding| finding.id == finding_id)
        .ok_or_else(|| missing("finding"))?;
    let (Some(model), Some(find)) = (finding.model(), &site.host.find_reviewer) else {
        return Err(Error::invalid(
            "this finding has no model that gdd can ask; send it as a reply instead",
        ));
    };
    let (runner, reviewer) = find(model).map_err(Error::invalid)?;
    Ok(Question {
        finding,
        runner,
        reviewer,
    })
}

async fn ask(site: Arc<Site>, id: String, question: Question) {
    let Question {
        finding,
        runner,
        reviewer,
    } = question;
    let (finding_id, model) = (finding.id, reviewer.name().to_owned());
    let asking = runner.answer(&id, finding, reviewer);
    let answer = site.host.stopping.run_until_cancelled(asking).await;
    let answer = answer.unwrap_or_else(|| Err("gdd stopped before it answered".to_owned()));
    let record = move |broker: &Broker| broker.record_answer(&id, finding_id, &model, answer);
    // A store that fails is reported by the page's next request.
    let _ = site.host.broker.unblock(record).await;
}
