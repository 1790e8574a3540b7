//! A broker made of verdicts that were given elsewhere, so that one gate judges them all alike.

use super::submit::new_review;
use crate::diff::{Basis, Change, FileChange};
use crate::store::diffs::Hashed;
use crate::store::{records, reviews};
use crate::{
    Broker, Decision, Error, Identity, Origin, Proposal, Skipped, Status, Submission, Verdict,
    Workspace,
};

/// A verdict for [`Broker::of_verdicts`].
#[derive(Debug, Clone)]
pub struct ImportedVerdict {
    id: String,
    decision: Decision,
    origin: Origin,
    files: Vec<FileChange>,
    is_unread: bool,
    is_withdrawn: bool,
}

impl ImportedVerdict {
    /// `id` becomes that of its review, and must be unique. The files may be
    /// [hash-only](crate::diff::Blob::hash_only), but then no rebase is followed.
    pub fn new(id: String, decision: Decision, origin: Origin, files: Vec<FileChange>) -> Self {
        ImportedVerdict {
            id,
            decision,
            origin,
            files,
            is_unread: false,
            is_withdrawn: false,
        }
    }

    /// Says whether the reviewer was not shown the files.
    pub fn unread(self, is_unread: bool) -> Self {
        ImportedVerdict { is_unread, ..self }
    }

    /// Says whether the approval has been taken back.
    pub fn withdrawn(self, is_withdrawn: bool) -> Self {
        ImportedVerdict {
            is_withdrawn,
            ..self
        }
    }
}

impl Broker {
    /// A broker in memory, for its [gate](Broker::gate) to ask. It has one review for each of these
    /// verdicts, which come oldest first and for which the caller vouches.
    pub fn of_verdicts(
        workspace: impl Workspace,
        verdicts: Vec<ImportedVerdict>,
    ) -> Result<Broker, Error> {
        let broker = Broker::in_memory(workspace)?;
        let identity = Identity::new("import", "proposer", Identity::NO_PHASE);
        let blank = new_review(&Submission::new("", identity));
        broker.shared.store.write(|db| {
            for imported in verdicts {
                let unread = imported.files.iter().filter(|_| imported.is_unread);
                let skipped = unread.map(|file| Skipped::new(&file.path, "")).collect();
                let change = Change::from_parts(Vec::new(), imported.files, Basis::Pinned);
                let proposal = Proposal {
                    id: 0,
                    round: blank.round,
                    intent: String::new(),
                    description: None,
                    diff: Some(Hashed::new(change, None).insert(db)?),
                    commits: None,
                    from_counter_patch: None,
                    created_at: blank.created_at,
                };
                let mut review = blank.clone();
                review.id = imported.id;
                review.proposal_id = records::add_proposal(db, &review.id, &proposal, None)?;
                review.status = match imported.decision {
                    _ if imported.is_withdrawn => Status::Closed,
                    Decision::Approved => Status::Approved,
                    _ => Status::ChangesRequested,
                };
                review.approved = review.status == Status::Approved;
                reviews::insert(db, &review)?;
                let verdict = Verdict {
                    id: 0,
                    round: review.round,
                    proposal_id: Some(review.proposal_id),
                    decision: imported.decision,
                    reason: None,
                    reviewer: String::new(),
                    origin: Some(imported.origin),
                    skipped,
                    overrules: None,
                    created_at: review.created_at,
                };
                records::add_verdict(db, &review.id, &verdict)?;
            }
            Ok(())
        })?;
        Ok(broker)
    }
}
