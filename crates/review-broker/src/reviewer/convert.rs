//! Between the broker's verdicts and the plain opinions of `gdd-reviewer`.

use gdd_reviewer::{self as plain, Opinion, Unclear};

use crate::{Decision, Judgement, Remark, Severity, Side};

impl From<plain::Finding> for Remark {
    fn from(finding: plain::Finding) -> Remark {
        Remark {
            path: finding.path,
            line: finding.line,
            end_line: finding.end_line,
            side: if finding.is_on_old_side {
                Side::Old
            } else {
                Side::New
            },
            severity: match finding.severity {
                plain::Severity::Info => Severity::Info,
                plain::Severity::Warning => Severity::Warning,
                _ => Severity::Error,
            },
            message: finding.message,
            quote: finding.quote,
            suggestion: finding.suggestion,
            check: finding.check,
            raised_by: finding.raised_by,
            other_wordings: finding.other_wordings,
            is_suppressed: false,
        }
    }
}

impl From<Remark> for plain::Finding {
    fn from(remark: Remark) -> plain::Finding {
        let severity = match remark.severity {
            Severity::Info => plain::Severity::Info,
            Severity::Warning => plain::Severity::Warning,
            Severity::Error => plain::Severity::Error,
        };
        let mut finding = plain::Finding::new(severity, remark.message);
        finding.path = remark.path;
        finding.line = remark.line;
        finding.end_line = remark.end_line;
        finding.check = remark.check;
        finding.raised_by = remark.raised_by;
        finding.other_wordings = remark.other_wordings;
        finding.quote = remark.quote;
        finding.suggestion = remark.suggestion;
        finding.is_on_old_side = remark.side == Side::Old;
        finding
    }
}

pub(super) fn suppressed(finding: plain::Finding) -> Remark {
    Remark {
        is_suppressed: true,
        ..finding.into()
    }
}

pub(super) fn judgement(opinion: Opinion) -> Judgement {
    let suppressed = opinion.suppressed.into_iter().map(suppressed);
    Judgement {
        decision: if opinion.approves {
            Decision::Approved
        } else {
            Decision::ChangesRequested
        },
        reason: opinion.summary,
        findings: opinion
            .findings
            .into_iter()
            .map(Remark::from)
            .chain(suppressed)
            .collect(),
        rechecks: opinion.rechecks,
        counter_patch: opinion.patch,
        skipped: opinion.skipped,
        seen: None,
    }
}

pub(super) fn opinion(judgement: Judgement) -> Result<Opinion, Unclear> {
    if judgement.decision == Decision::Comment {
        return Err(Unclear::objecting("it only commented"));
    }
    let mut opinion = Opinion::default();
    opinion.approves = judgement.decision == Decision::Approved;
    opinion.summary = judgement.reason;
    opinion.findings = judgement
        .findings
        .into_iter()
        .map(plain::Finding::from)
        .collect();
    opinion.patch = judgement.counter_patch;
    opinion.skipped = judgement.skipped;
    Ok(opinion)
}

/// The opinion, if the broker could store it.
pub(super) fn within_limits(opinion: Opinion) -> Result<Opinion, Unclear> {
    match judgement(opinion.clone()).check() {
        Ok(()) => Ok(opinion),
        Err(error) => Err(Unclear::objecting(error.to_string())),
    }
}
