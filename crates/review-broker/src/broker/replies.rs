//! The conversation under a finding. Nothing here moves the review or the finding, so a model can
//! only answer: to act on what it says is the person's move.

use serde_json::json;

use super::Edit;
use super::drafts::Drafts;
use crate::findings::GDD;
use crate::lifecycle::Move;
use crate::store::{self, findings, records};
use crate::{Actor, Broker, Code, Comment, Error, Finding, Message, Origin, Role};

const ASKED: &str = "finding_questioned";

/// A person's reply to a finding.
pub(crate) struct FindingReply {
    pub(crate) finding_id: i64,
    pub(crate) body: String,
    /// The model that raised the finding is to answer it.
    pub(crate) is_question: bool,
    pub(crate) drafts: Drafts,
}

impl Finding {
    /// The model that raised it, if gdd ran one. A council is the author of what its seats raise,
    /// and cannot be asked without another deliberation.
    pub(crate) fn model(&self) -> Option<&str> {
        let is_own = self.author != GDD && self.raised_by.contains(&self.author);
        (self.origin == Origin::Peer && is_own).then_some(&self.author)
    }
}

impl Edit<'_> {
    /// Stores a reply as part of a move that has been allowed.
    pub(crate) fn add_reply(
        &mut self,
        by: &Actor,
        finding_id: i64,
        body: String,
    ) -> store::Result<Message> {
        Comment::new(Role::Reviewer, by.origin, &body).check()?;
        let known = findings::of_review(self.db, &self.review.id)?;
        if known.iter().all(|finding| finding.id != finding_id) {
            let message = format!("the review has no finding {finding_id}");
            return Err(Error::new(Code::NotFound, message).into());
        }
        add(self, "finding_replied", by, finding_id, body)
    }
}

impl Broker {
    pub(crate) fn reply(
        &self,
        id: &str,
        by: &Actor,
        reply: &FindingReply,
    ) -> Result<Message, Error> {
        let edited = self.edit(id, |edit| {
            let finding_id = reply.finding_id;
            edit.take_drafts(&reply.drafts)?;
            edit.step(Move::Message {
                role: Role::Reviewer,
                origin: by.origin,
            })?;
            let message = edit.add_reply(by, finding_id, reply.body.clone())?;
            if reply.is_question {
                check_limits(edit, finding_id)?;
                edit.note(
                    ASKED,
                    &by.name,
                    json!({"finding_id": finding_id, "message_id": message.id}),
                )?;
            }
            Ok(message)
        });
        Ok(edited?.1)
    }

    /// Stores a model's answer to a question, or why there is none.
    pub(crate) fn record_answer(
        &self,
        id: &str,
        finding_id: i64,
        model: &str,
        answer: Result<String, String>,
    ) -> Result<(), Error> {
        let edited = self.edit(id, |edit| match answer {
            Ok(body) => {
                let by = Actor::new(model, Origin::Peer);
                add(edit, "question_answered", &by, finding_id, body).map(drop)
            }
            Err(why) => edit.note(
                "question_unanswered",
                model,
                json!({"finding_id": finding_id, "failure": why}),
            ),
        });
        edited.map(drop)
    }
}

/// A finding takes as many questions as a review takes rounds. Those that failed count too, since
/// they may have been paid for.
fn check_limits(edit: &Edit<'_>, finding_id: i64) -> store::Result<()> {
    let events = records::events(edit.db, Some(&edit.review.id), 0, None)?;
    let asked = (events.iter())
        .filter(|event| event.event_type == ASKED && event.metadata["finding_id"] == finding_id);
    let most = edit.rules.max_rounds;
    let why = if edit.review.ledger.capped {
        "this round is for a person alone".to_owned()
    } else if asked.count() >= most as usize {
        format!("this finding has had its limit of {most} questions")
    } else {
        return Ok(());
    };
    let message = format!("{why}, so no model is asked; send it as a reply instead");
    Err(Error::new(Code::NeedsPerson, message).into())
}

fn add(
    edit: &mut Edit<'_>,
    event: &str,
    by: &Actor,
    finding_id: i64,
    body: String,
) -> store::Result<Message> {
    let message = Message {
        id: uuid::Uuid::new_v4().to_string(),
        round: edit.review.round,
        role: Role::Reviewer,
        author: Some(by.name.clone()),
        origin: Some(by.origin),
        body,
        metadata: None,
        created_at: edit.now,
        finding_id: Some(finding_id),
        lists_findings: false,
    };
    records::add_message(edit.db, &edit.review.id, &message)?;
    let details = json!({
        "finding_id": finding_id,
        "message_id": message.id,
        "body_preview": message.body.chars().take(100).collect::<String>(),
        "origin": by.origin,
    });
    edit.note(event, &by.name, details)?;
    Ok(message)
}
