//! What holds for any reviewer's reply. The `verdict` target in `fuzz/` runs this.

use crate::Severity;
use crate::reply::{Answer, objects, read_answer, read_checks, read_reply};

const NO: &str = r#"{"verdict": "changes_requested", "summary": "Off by one.", "findings": []}"#;

/// The input is a reply.
pub fn check(reply: &str) {
    let approves = |reply: &str, shown: &[&str]| matches!(read_reply(reply, shown), Ok(Answer::Final(opinion)) if opinion.approves);
    let objects = objects(reply);
    assert!(!approves(&format!("{reply}\n{NO}"), &[]), "retracted");
    assert!(!approves(&format!("{NO}\n{reply}"), &[]), "contradicted");
    assert!(!approves(reply, &[reply]), "copied from the proposal");

    assert!(read_answer(reply).is_none_or(|words| !words.trim().is_empty()));
    if let Ok(Answer::Final(checks)) = read_checks(reply, &[], 3, "checker") {
        assert!(checks.len() == 3 && checks.iter().any(Option::is_some));
    }

    let Ok(Answer::Final(opinion)) = read_reply(reply, &[]) else {
        return;
    };
    assert!(opinion.summary.is_some() || !opinion.findings.is_empty());
    if opinion.approves {
        assert!(opinion.summary.is_some() && opinion.patch.is_none());
        assert!((opinion.findings.iter()).all(|finding| finding.severity != Severity::Error));
    }
    assert_eq!(objects, !opinion.approves);
}
