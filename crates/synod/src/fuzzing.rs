//! What holds for any seat's reply. The `seat` target in `fuzz/` runs this.

use crate::parse::tags::{escape, without_reasoning};
use crate::parse::{Answer, Critique, Judgement, concessions, findings};

/// The input is a reply, which is read as each kind of seat's.
pub fn check(reply: &str) {
    let read = |reply: &str| Answer::read(&without_reasoning(reply), 8);
    let mut answer = read(reply);
    answer.fill_defaults();
    assert!(answer.score() <= 100 && answer.claims.len() <= 8);
    assert!(answer.claims.iter().all(|claim| !claim.contains('\n')));

    let retracted = read(&format!("{reply}\n<verdict>changes</verdict>"));
    assert_ne!(retracted.approves(), Some(true));
    // A seat that echoes text which the prompt quoted has said nothing of its own.
    let echo = read(&escape(reply));
    assert_eq!((echo.verdict, echo.confidence), (None, None));

    for grade in Critique::read(reply).grades.values() {
        let shares = [grade.credibility, grade.reliability, grade.relevance];
        assert!(shares.iter().all(|share| (0.0..=1.0).contains(share)));
        assert!((0.1..=1.0).contains(&grade.one_sidedness));
    }
    if let Some((defence, prosecution)) = Judgement::read(reply).scores {
        assert!((0.0..=30.0).contains(&defence) && (0.0..=30.0).contains(&prosecution));
    }
    assert!(concessions(reply).iter().all(|id| id.len() <= 3));
    for finding in findings(reply) {
        assert!(!finding.message.is_empty() && !finding.message.contains('\n'));
    }
}
