//! Dismissing findings, and taking that back.

use serde_json::json;

use super::edit::Edit;
use super::judge::send_back_as;
use crate::findings::trace::Tracer;
use crate::lifecycle::Move;
use crate::store::{Result, findings};
use crate::{Actor, Broker, Code, Dismissal, Error, Finding, Severity, request};

impl Broker {
    /// Waves findings away: those with these ids, or with none given, all that are open. The
    /// verdict stays. Returns the findings that this call dismissed.
    ///
    /// A model's finding of the same fault on the same code is then suppressed: in this review,
    /// and if a person dismissed it, in later ones too.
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
            let is_person = edit.rules.is_person(by.origin);
            let mut chosen = named(edit, finding_ids)?;
            // A person may make a script's dismissal their own, which then binds reviewers.
            chosen.retain(|finding| match &finding.dismissal {
                _ if finding_ids.is_empty() => finding.is_open(),
                Some(earlier) => is_person && !edit.rules.is_person(earlier.origin),
                None => true,
            });
            if chosen.is_empty() && finding_ids.is_empty() {
                return Err(Error::new(Code::NotFound, "the review has no open findings").into());
            }
            let mut tracer = Tracer::to(edit.db, edit.review.proposal_id)?;
            for finding in &mut chosen {
                edit.step(Move::Dismiss {
                    raised: finding.origin,
                    by: by.origin,
                })?;
                finding.dismiss(Some(Dismissal::new(
                    by,
                    reason.map(str::to_owned),
                    edit.now,
                )));
                findings::update(edit.db, finding)?;
                if is_person {
                    let mut as_raised = finding.clone();
                    as_raised.return_to_where_raised();
                    findings::set_anchor(edit.db, finding.id, tracer.anchor(&as_raised)?.as_ref())?;
                }
                let details = json!({
                    "finding_id": finding.id, "reason": reason, "origin": by.origin,
                    "raised_in": finding.verdict_id, "raised_by": finding.raised_by,
                });
                edit.note("finding_dismissed", &by.name, details)?;
            }
            Ok(chosen)
        });
        Ok(edited?.1)
    }

    /// Opens dismissed findings again: those with these ids, or with none given, those of the latest
    /// dismissal. Returns them. If one is an error and the review is approved, `by` asks for changes.
    pub fn undo_dismissal(
        &self,
        id: &str,
        finding_ids: &[i64],
        by: &Actor,
    ) -> Result<Vec<Finding>, Error> {
        by.check()?;
        let edited = self.edit(id, |edit| {
            let mut chosen = named(edit, finding_ids)?;
            let dismissed_at = |finding: &Finding| Some(finding.dismissal.as_ref()?.at);
            let latest = chosen.iter().filter_map(dismissed_at).max();
            if latest.is_none() {
                return Err(Error::new(Code::NotFound, "there is no dismissal to undo").into());
            }
            chosen.retain(|finding| {
                finding.dismissal.is_some()
                    && (!finding_ids.is_empty() || dismissed_at(finding) == latest)
            });
            let mut tracer = Tracer::to(edit.db, edit.review.proposal_id)?;
            for finding in &mut chosen {
                let Some(dismissal) = finding.dismissal.clone() else {
                    continue;
                };
                if edit.rules.is_person(dismissal.origin) && !edit.rules.is_person(by.origin) {
                    let message =
                        "a person dismissed this finding, and only a person may undo that";
                    return Err(Error::new(Code::NeedsPerson, message).into());
                }
                finding.dismiss(None);
                *finding = tracer.trace(finding)?.finding;
                findings::update(edit.db, finding)?;
                // The dismissal that suppressed it would otherwise do so again in the next review.
                for source in std::iter::once(finding.id).chain(dismissal.repeats) {
                    findings::set_anchor(edit.db, source, None)?;
                }
                let details = json!({"finding_id": finding.id, "origin": by.origin});
                edit.note("dismissal_undone", &by.name, details)?;
            }
            let error = chosen
                .iter()
                .find(|finding| finding.severity == Severity::Error);
            if let Some(error) = error.filter(|_| edit.review.approved) {
                send_back_as(edit, by, format!("Finding #{} is open again.", error.id))?;
            }
            Ok(chosen)
        });
        Ok(edited?.1)
    }
}

/// The review's findings with these ids, or all of them if there are none.
fn named(edit: &Edit<'_>, ids: &[i64]) -> Result<Vec<Finding>> {
    let mut all = findings::of_review(edit.db, &edit.review.id)?;
    if let Some(unknown) = ids
        .iter()
        .find(|id| all.iter().all(|finding| finding.id != **id))
    {
        return Err(Error::new(
            Code::NotFound,
            format!("the review has no finding {unknown}"),
        )
        .into());
    }
    all.retain(|finding| ids.is_empty() || ids.contains(&finding.id));
    Ok(all)
}
