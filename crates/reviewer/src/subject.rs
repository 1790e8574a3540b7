//! What is to be reviewed.

use gdd_diff::Change;

use crate::recheck::OpenFinding;
use crate::rules::Rule;

/// What is to be reviewed, and what is known of it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Subject<'a> {
    /// What the change is for, in a line.
    pub intent: &'a str,
    /// The change. A plan has none.
    pub change: Option<&'a Change>,
    /// The explanation, or the plan itself.
    pub description: &'a str,
    /// The messages of a range's commits, which are shown whole.
    pub commit_messages: &'a str,
    /// The round, from 1.
    pub round: u32,
    /// What the user cares about.
    pub guidance: &'a str,
    /// The project's rule files as the base has them, most important first.
    pub rules: &'a [Rule],
    /// The verdicts, settled findings and messages so far, oldest first.
    pub thread: Vec<String>,
    /// The findings that the reviewer is asked about, most important first.
    pub open_findings: Vec<OpenFinding>,
    /// The change of an earlier round, as far as this reviewer has read it. What is the same now,
    /// and has no open finding, is only listed.
    pub last_read: Option<&'a Change>,
    /// Whether the host can answer a reviewer's requests to see more.
    pub may_look: bool,
}

impl<'a> Subject<'a> {
    /// A first round, with no description.
    pub fn new(intent: &'a str, change: Option<&'a Change>) -> Subject<'a> {
        Subject {
            intent,
            change,
            round: 1,
            ..Subject::default()
        }
    }
}
