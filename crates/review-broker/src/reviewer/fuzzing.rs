//! What holds for any reviewer's reply. The `verdict` target in `fuzz/` runs this.

use super::reply::{objects, parse};
use crate::{Decision, Severity};

const NO: &str = r#"{"verdict": "changes_requested", "summary": "Off by one.", "findings": []}"#;

/// The input is a reply.
pub fn check(reply: &str) {
    let approves = |reply: &str, shown: &[&str]| {
        parse(reply, shown).is_ok_and(|judgement| judgement.decision == Decision::Approved)
    };
    let objects = objects(reply);
    assert!(!approves(&format!("{reply}\n{NO}"), &[]), "retracted");
    assert!(!approves(&format!("{NO}\n{reply}"), &[]), "contradicted");
    assert!(!approves(reply, &[reply]), "copied from the proposal");

    let Ok(judgement) = parse(reply, &[]) else {
        return;
    };
    assert!(judgement.check().is_ok());
    if judgement.decision == Decision::Approved {
        assert!(judgement.reason.is_some() && judgement.counter_patch.is_none());
        assert!((judgement.findings.iter()).all(|it| it.severity != Severity::Error));
    }
    assert_eq!(objects, judgement.decision == Decision::ChangesRequested);
}
