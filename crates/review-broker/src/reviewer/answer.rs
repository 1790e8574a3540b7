//! Has a reviewer answer a person's question about its finding.

use std::sync::Arc;

use gdd_reviewer::{KEPT_BYTES, LEAST_ROOM, Subject, answer_schema, clip, read_answer};

use super::{Brief, Content, Reviewer, Runner, Terms};
use crate::{Broker, Error, Finding, History, Origin};

impl Runner {
    /// The reviewer's answer to the last message about a finding, or why there is none. It is one
    /// call, under the same terms as a review, and claims nothing.
    pub(crate) async fn answer(
        &self,
        id: &str,
        finding: Finding,
        reviewer: Arc<dyn Reviewer>,
    ) -> Result<String, String> {
        let sentence = |error: Error| error.to_string();
        let history = self.history(id).await.map_err(sentence)?;
        let terms = self.terms(history.clone()).await.map_err(sentence)??;
        let reviewer = match &terms.reviewers {
            Some(allowed) => (allowed
                .iter()
                .find(|other| other.name() == reviewer.name())
                .cloned())
            .ok_or(super::runner::NOT_ALLOWED)?,
            None => reviewer,
        };
        let (runner, room) = (self.clone(), reviewer.room().max(LEAST_ROOM));
        let write =
            move |broker: &Broker| brief(broker, history, &finding, &runner.complete(terms), room);
        let brief = self.broker.unblock(write).await.map_err(sentence)?;
        match reviewer.read(&brief).await.content {
            Content::Text(text) => {
                read_answer(clip(&text, KEPT_BYTES)).ok_or_else(|| "its reply was empty".to_owned())
            }
            Content::Judgement(_) => Err("it gave a verdict in place of an answer".to_owned()),
            Content::Failed(failure) => Err(failure.message),
        }
    }
}

fn brief(
    broker: &Broker,
    history: History,
    finding: &Finding,
    terms: &Terms,
    room: usize,
) -> Result<Brief, Error> {
    let proposal = history.proposal();
    let diff = proposal.and_then(|proposal| proposal.diff.as_ref());
    let change = diff.map(|diff| broker.change(diff)).transpose()?;
    let mut subject = Subject::new(&history.review.intent, change.as_ref());
    subject.description =
        (proposal.and_then(|proposal| proposal.description.as_deref())).unwrap_or_default();
    subject.round = history.review.round;
    let about = (history.messages.iter()).filter(|message| message.finding_id == Some(finding.id));
    let conversation: Vec<String> = about
        .map(|message| match message.origin {
            Some(Origin::Peer) => format!("You wrote: {}", message.body),
            _ => format!("The user wrote: {}", message.body),
        })
        .collect();
    let layout = terms.layout(subject, room);
    Ok(Brief {
        checkout: diff.and_then(|diff| diff.checkout.clone()),
        prompt: layout.question_prompt(&finding.to_plain(), &conversation, room),
        schema: answer_schema(),
        tree: terms.tree.clone(),
        review: history.review.clone(),
    })
}
