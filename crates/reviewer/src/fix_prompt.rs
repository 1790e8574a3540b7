//! Asks whether a reviewer's findings name the fault that a later commit fixed.

use gdd_files::screen::mask_secrets;

use crate::finding::Finding;
use crate::prompt::{data, shortened};

const LONGEST_FIX: usize = 24_000;
/// The findings share this much, so that none is left out however many there are.
const ALL_FINDINGS: usize = 24_000;
const LEAST_SHARE: usize = 200;

/// The prompt for a judge, who is not told whose findings these are. `fix` is the fix's message and
/// diff. The answer has the shape of a [checker's](crate::read_checks).
pub fn fix_prompt(fix: &str, findings: &[Finding]) -> String {
    let share = (ALL_FINDINGS / findings.len().max(1)).max(LEAST_SHARE);
    let numbered = findings.iter().zip(1..).map(|(finding, number)| {
        let line = finding.line.map(|line| format!(":{line}"));
        let path = finding.path.as_deref().unwrap_or("the whole change");
        let text = format!("{path}{}: {}", line.unwrap_or_default(), finding.message);
        format!("{number}. {}", shortened(&mask_secrets(&text), share))
    });
    format!(
        "{}\nThe fix:\n{}\n\nThe findings:\n{}",
        include_str!("prompts/fix.md"),
        data(&shortened(&mask_secrets(fix), LONGEST_FIX)),
        data(&numbered.collect::<Vec<_>>().join("\n")),
    )
}
