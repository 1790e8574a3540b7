//! Which earlier round a reviewer has read, so that a later one shows it only what is new.

use super::Reviewer;
use crate::diff::Change;
use crate::{Broker, Decision, Error, History, Severity, Verdict};

/// Names a reviewer together with its model.
pub(super) fn reader(reviewer: &dyn Reviewer) -> String {
    format!(
        "{} {}",
        reviewer.name(),
        reviewer.model().unwrap_or_default()
    )
}

/// The change that a [`reader`] last read, less the files that it must be shown again.
///
/// There is none unless the reviewer read all of it, and every objection since is tied to a file.
pub(super) fn last_read(
    broker: &Broker,
    history: &History,
    round: u32,
    reader: &str,
) -> Result<Option<Change>, Error> {
    let mut attempts = history.attempts.iter();
    let attempt = attempts.rfind(|attempt| {
        attempt.whole_reader.as_deref() == Some(reader) && attempt.verdict_id.is_some()
    });
    let Some(attempt) = attempt.filter(|attempt| attempt.round < round) else {
        return Ok(None);
    };
    let since = history
        .verdicts
        .iter()
        .skip_while(|verdict| Some(verdict.id) != attempt.verdict_id);
    let since: Vec<&Verdict> = since.collect();
    let names_file = |verdict: &Verdict| {
        history.findings.iter().any(|finding| {
            let was_raised =
                finding.verdict_id >= Some(verdict.id) && finding.created_at <= verdict.created_at;
            was_raised && finding.path.is_some() && finding.severity != Severity::Info
        })
    };
    let is_vague =
        |verdict: &&Verdict| verdict.decision == Decision::ChangesRequested && !names_file(verdict);
    let Some(own) = since.first().filter(|_| !since.iter().any(is_vague)) else {
        return Ok(None);
    };
    let proposal = history
        .proposals
        .iter()
        .find(|proposal| Some(proposal.id) == own.proposal_id);
    let Some(diff) = proposal.and_then(|proposal| proposal.diff.as_ref()) else {
        return Ok(None);
    };
    let mut change = match broker.change(diff) {
        Err(error) if error.code() == crate::Code::Storage => return Err(error),
        Err(_) => return Ok(None),
        Ok(change) => change,
    };
    // What a script has waved away is not settled.
    let is_waved_away = |path: &String| {
        history.findings.iter().any(|finding| {
            let by_script =
                (finding.dismissal.as_ref()).is_some_and(|by| !broker.is_person(by.origin));
            by_script && finding.path.as_ref().is_none_or(|own| own == path)
        })
    };
    change.files.retain(|file| {
        !is_waved_away(&file.path) && own.skipped.iter().all(|skipped| skipped.path != file.path)
    });
    Ok(Some(change))
}
