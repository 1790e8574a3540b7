//! What gdd itself holds against a change, whatever a reviewer who is not a person says of it.

use gdd_reviewer::secrets;
use gdd_reviewer::skip::cannot_vouch;
use serde_json::json;

use super::edit::{Edit, new_verdict};
use crate::diff::Change;
use crate::findings::GDD;
use crate::findings::locate::Located;
use crate::lifecycle::Move;
use crate::store::{Result, findings, records};
use crate::{
    Actor, Broker, Code, Decision, Error, Finding, Judgement, Origin, Proposal, Remark, Skipped,
    Verdict, request,
};

/// The most secrets that one verdict lists. The rest are listed once these are dealt with.
const MOST_FINDINGS: usize = 100;

/// The secrets that a proposal adds, and that no person has accepted.
pub(super) struct Objection {
    /// What is wrong and where, in a sentence.
    summary: String,
    /// The findings that are not open on this proposal already.
    findings: Vec<Located>,
    /// The ids of those that are.
    pub(super) upheld: Vec<i64>,
    /// Whether it turned an approval into a request for changes.
    pub(super) overturns: bool,
}

impl Broker {
    /// Holds a verdict to gdd's own rules, unless a person gave it. What a model cannot vouch for
    /// is listed as skipped, and a change that adds a secret is not approved.
    pub(super) fn safeguard(
        &self,
        id: &str,
        proposal: &Proposal,
        origin: Origin,
        judgement: &mut Judgement,
    ) -> Result<Option<Objection>, Error> {
        let is_exempt = self.is_person(origin) || judgement.decision == Decision::Comment;
        let Some(diff) = proposal.diff.as_ref().filter(|_| !is_exempt) else {
            return Ok(None);
        };
        let change = self.change(diff)?;
        if matches!(origin, Origin::Peer | Origin::Mcp) {
            list_unvouched(&change, &mut judgement.skipped);
        }
        let Some(mut objection) = self.objection(id, proposal, &change)? else {
            return Ok(None);
        };
        objection.overturns = judgement.decision == Decision::Approved;
        let summary = &objection.summary;
        // Some clients read only the reason, so it has to say what gdd found.
        judgement.reason = match request::trimmed(judgement.reason.as_deref()) {
            Some(said) if objection.overturns => {
                Some(format!("{summary}\n\nThe reviewer had approved: {said}"))
            }
            Some(said) => Some(format!("{said}\n\n{summary}")),
            None if objection.overturns => Some(format!("{summary} The reviewer had approved.")),
            // The findings become the reason, and the summary joins them there.
            None => None,
        };
        judgement.decision = Decision::ChangesRequested;
        Ok(Some(objection))
    }

    /// gdd's objection to a proposal that no reviewer is asked about.
    pub(super) fn objection_to(&self, id: &str, proposal: i64) -> Result<Option<Objection>, Error> {
        let proposal = self.read_small(|db| records::proposal(db, proposal))?;
        match &proposal.diff {
            Some(diff) => self.objection(id, &proposal, &self.change(diff)?),
            None => Ok(None),
        }
    }

    fn objection(
        &self,
        id: &str,
        proposal: &Proposal,
        change: &Change,
    ) -> Result<Option<Objection>, Error> {
        let remarks = secrets::added(change, &self.keys)
            .into_iter()
            .map(Remark::from);
        let remarks: Vec<Remark> = remarks.collect();
        if remarks.is_empty() {
            return Ok(None);
        }
        let mut earlier = self.read_small(|db| findings::of_review(db, id))?;
        earlier.retain(|finding| finding.author == GDD && finding.origin == Origin::Peer);
        let was_raised = |remark: &Remark, how: &dyn Fn(&Finding) -> bool| {
            let mut findings = earlier.iter();
            findings.any(|old| old.path == remark.path && old.message == remark.message && how(old))
        };
        let is_accepted = |finding: &Finding| {
            (finding.dismissal.as_ref()).is_some_and(|dismissal| self.is_person(dismissal.origin))
        };
        let remarks = remarks
            .into_iter()
            .filter(|remark| !was_raised(remark, &is_accepted));
        let mut remarks: Vec<Remark> = remarks.take(MOST_FINDINGS).collect();
        if remarks.is_empty() {
            return Ok(None);
        }
        let summary = summary(&remarks);
        let mut open: Vec<&Finding> = earlier.iter().filter(|old| old.is_open()).collect();
        let mut upheld = Vec::new();
        remarks.retain(|remark| {
            let same = open
                .iter()
                .position(|old| old.path == remark.path && old.message == remark.message);
            upheld.extend(same.map(|index| open.remove(index).id));
            same.is_none()
        });
        Ok(Some(Objection {
            summary,
            upheld,
            findings: self.locate_findings(proposal, remarks)?,
            overturns: false,
        }))
    }

    /// Refuses a counter-patch that would write a mask into a file in place of a secret.
    pub(super) fn refuse_masks(&self, proposal: &Proposal, patch: &Change) -> Result<(), Error> {
        if secrets::writes_mask(patch, None).is_none() {
            return Ok(());
        }
        let proposed = proposal.diff.as_ref().map(|diff| self.change(diff));
        match secrets::writes_mask(patch, proposed.transpose()?.as_ref()) {
            Some(path) => Err(Error::new(
                Code::InvalidDiff,
                format!("it would write the mask of a secret into {path}; leave that line out"),
            )),
            None => Ok(()),
        }
    }
}

fn list_unvouched(change: &Change, skipped: &mut Vec<Skipped>) {
    for file in &change.files {
        if let Some(reason) = cannot_vouch(file)
            && skipped.iter().all(|listed| listed.path != file.path)
        {
            skipped.push(Skipped::new(&file.path, reason));
        }
    }
}

fn summary(remarks: &[Remark]) -> String {
    const NAMED: usize = 5;
    let places = remarks
        .iter()
        .take(NAMED)
        .map(|remark| match (&remark.path, remark.line) {
            (Some(path), Some(line)) => format!("{path}:{line}"),
            (Some(path), None) => path.clone(),
            (None, _) => "the diff".to_owned(),
        });
    let places = places.collect::<Vec<_>>().join(", ");
    let more = if remarks.len() > NAMED {
        " and more"
    } else {
        ""
    };
    format!("gdd found that the change adds a secret, in {places}{more}.")
}

impl Objection {
    pub(super) fn summary(&self) -> &str {
        &self.summary
    }

    /// Stores the findings with a verdict, under gdd's name, and returns their ids.
    pub(super) fn store(self, edit: &Edit<'_>, verdict_id: i64) -> Result<Vec<i64>> {
        let author = Actor::new(GDD, Origin::Peer);
        let add = |located: Located| {
            let verdict_id = Some(verdict_id);
            findings::add(
                edit.db,
                &edit.review.id,
                &Finding {
                    verdict_id,
                    ..located.into_finding(edit, &author)
                },
            )
        };
        let added: Vec<i64> = self.findings.into_iter().map(add).collect::<Result<_>>()?;
        Ok([self.upheld, added].concat())
    }

    /// Sends a pending review back to its proposer, with a verdict of gdd's own.
    pub(super) fn send_back(self, edit: &mut Edit<'_>, skipped: &[Skipped]) -> Result<()> {
        let cause = self.summary.clone();
        edit.step(Move::SendBack { cause: &cause })?;
        edit.review.claimed_by = Some(GDD.to_owned());
        let verdict = Verdict {
            skipped: skipped.to_vec(),
            ..new_verdict(edit, Decision::ChangesRequested, Some(&cause))
        };
        let verdict_id = records::add_verdict(edit.db, &edit.review.id, &verdict)?;
        self.store(edit, verdict_id)?;
        edit.log("review_auto_rejected", GDD, json!({"reason": cause}))
    }
}
