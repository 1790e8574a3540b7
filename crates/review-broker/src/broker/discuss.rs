//! Messages, which need no claim.

use serde_json::json;

use super::Edit;
use crate::findings::locate;
use crate::findings::raise::Raised;
use crate::lifecycle::Move;
use crate::store::{self, records};
use crate::{Actor, Broker, Comment, Error, Finding, Message, Role};

impl Broker {
    /// Adds a message, with any findings. The proposer's answer to a request for changes puts the
    /// same round back in the queue. On an approved review, an error is stored as a warning.
    pub fn comment(&self, id: &str, comment: Comment) -> Result<Message, Error> {
        self.comment_and(id, comment, |_| Ok(()))
    }

    /// The same, with more work in its transaction.
    pub(crate) fn comment_and(
        &self,
        id: &str,
        comment: Comment,
        also: impl FnOnce(&mut Edit<'_>) -> store::Result<()>,
    ) -> Result<Message, Error> {
        comment.check()?;
        let Comment {
            role,
            origin,
            author,
            body,
            metadata,
            findings,
            seen,
        } = comment;
        let step = Move::Message { role, origin };
        let (mut about, mut placed) = (seen, Vec::new());
        if !findings.is_empty() {
            let proposal = self.proposal_if(id, &[step])?;
            about = Some(seen.unwrap_or(proposal.id));
            placed = self.locate_findings(&proposal, findings)?;
        }
        let lists_findings = body.trim().is_empty();
        let body = if lists_findings {
            locate::as_text(&placed)
        } else {
            body
        };

        let edited = self.edit(id, |edit| {
            about
                .map(|proposal| edit.require_proposal(proposal))
                .transpose()?;
            also(edit)?;
            edit.step(step)?;
            if role == Role::Reviewer && edit.review.ledger.claim_origin == Some(origin) {
                edit.renew_claim();
            }
            let sender = Actor::new(author.as_deref().unwrap_or(role.as_str()), origin);
            let mut raised = Raised::new(edit, placed, &sender, &[])?;
            if edit.review.approved {
                raised.now.iter_mut().for_each(Finding::soften);
            }
            let finding_ids = raised.store(edit, None)?;
            let message = Message {
                id: uuid::Uuid::new_v4().to_string(),
                round: edit.review.round,
                role,
                author,
                origin: Some(origin),
                body,
                metadata,
                created_at: edit.now,
                finding_id: None,
                lists_findings,
            };
            records::add_message(edit.db, id, &message)?;
            let details = json!({
                "round": message.round,
                "body_preview": message.body.chars().take(100).collect::<String>(),
                "message_id": message.id,
                "origin": origin,
                "finding_ids": finding_ids,
            });
            edit.note("message_sent", role.as_str(), details)?;
            if edit.has_moved() {
                let details = json!({"reason": "proposer_message", "reserved_reviewer": null});
                edit.log("review_reclaimed", "proposer", details)?;
            }
            Ok(message)
        });
        Ok(edited?.1)
    }
}
