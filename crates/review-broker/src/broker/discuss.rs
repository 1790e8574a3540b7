//! Moves that need no claim: messages and dismissals.

use serde_json::json;

use super::finding_locations;
use crate::lifecycle::Move;
use crate::store::records;
use crate::{Actor, Broker, Code, Comment, Dismissal, Error, Finding, Message, Role, request};

impl Broker {
    /// Adds a message, with any findings. The proposer's answer to a request for changes puts the
    /// same round back in the queue.
    pub fn comment(&self, id: &str, comment: Comment) -> Result<Message, Error> {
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
        let body = if body.trim().is_empty() {
            finding_locations::as_text(&placed)
        } else {
            body
        };

        let edited = self.edit(id, |edit| {
            about
                .map(|proposal| edit.require_proposal(proposal))
                .transpose()?;
            edit.step(step)?;
            if role == Role::Reviewer && edit.review.ledger.claim_origin == Some(origin) {
                edit.renew_claim();
            }
            let sender = Actor::new(author.as_deref().unwrap_or(role.as_str()), origin);
            let finding_ids = finding_locations::store(edit, placed, &sender, None)?;
            let message = Message {
                id: uuid::Uuid::new_v4().to_string(),
                round: edit.review.round,
                role,
                author,
                origin: Some(origin),
                body,
                metadata,
                created_at: edit.now,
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

    /// Waves findings away: those with these ids, or with none given, all of this round's that
    /// are open. The verdict stays. Returns the findings that this call dismissed.
    pub fn dismiss(
        &self,
        id: &str,
        finding_ids: &[i64],
        by: &Actor,
        reason: Option<&str>,
    ) -> Result<Vec<Finding>, Error> {
        by.check()?;
        let reason = request::reason(reason)?;
        let edited = self.edit(id, |edit| {
            let mut findings = records::findings(edit.db, id)?;
            let known = |wanted: &&i64| findings.iter().any(|finding| finding.id == **wanted);
            if let Some(unknown) = finding_ids.iter().find(|wanted| !known(wanted)) {
                return Err(Error::new(Code::NotFound, format!("the review has no finding {unknown}")).into());
            }
            findings.retain(|finding| {
                let chosen = match finding_ids {
                    [] => finding.round == edit.review.round,
                    ids => ids.contains(&finding.id),
                };
                chosen && finding.dismissal.is_none()
            });
            if findings.is_empty() && finding_ids.is_empty() {
                return Err(Error::new(Code::NotFound, "this round has no open findings").into());
            }
            for finding in &mut findings {
                edit.step(Move::Dismiss { raised: finding.origin, by: by.origin })?;
                let reason = reason.map(str::to_owned);
                let dismissal = Dismissal { by: by.name.clone(), origin: by.origin, reason, at: edit.now };
                records::dismiss_finding(edit.db, finding.id, &dismissal)?;
                let details = json!({"finding_id": finding.id, "reason": dismissal.reason, "origin": by.origin});
                edit.note("finding_dismissed", &by.name, details)?;
                finding.dismissal = Some(dismissal);
            }
            Ok(findings)
        });
        Ok(edited?.1)
    }
}
