//! The two things that a reviewer is asked for, and how its reply to each is read.

use gdd_reviewer::{
    Answer, Check, Opinion, Part, Unclear, check_schema, read_checks, read_reply, review_schema,
};
use serde_json::Value;

use super::calls::{Question, Said};
use super::claimed_review::ClaimedReview;
use super::convert;

pub(super) struct ForVerdict<'a> {
    pub(super) claimed: &'a ClaimedReview,
    pub(super) part: &'a Part,
}

impl Question for ForVerdict<'_> {
    type Conclusion = Opinion;

    fn schema(&self, may_look: bool) -> Value {
        review_schema(
            may_look,
            self.part.invites_patch(),
            self.part.has_open_findings(),
        )
    }

    fn read(&self, reply: &Said, untrusted: &[&str]) -> Result<Answer<Opinion>, Unclear> {
        let mut opinion = match reply {
            Said::Judgement(judgement, grounds) => {
                convert::opinion(judgement.clone())?.checked(grounds)?
            }
            Said::Text(text) => match read_reply(text, untrusted) {
                Ok(Answer::Final(opinion)) => opinion,
                Ok(looks) => return Ok(looks),
                Err(mut unclear) => {
                    let is_open =
                        |warning: &_| self.claimed.dismissed_by_person(warning) != Some(true);
                    unclear.warnings = self.claimed.locate(unclear.warnings);
                    unclear.warnings.retain(is_open);
                    return Err(unclear);
                }
            },
        };
        self.part.confine(&mut opinion);
        let mut opinion = convert::within_limits(opinion)?;
        opinion.findings = self.claimed.locate(opinion.findings);
        self.claimed.raise_still_open(&mut opinion);
        // A script's dismissal must not keep a warning from its check, or an agent could wave away
        // what blocks it.
        let approves = opinion.approves;
        let dismissal = |finding: &_| {
            let by_person = self.claimed.dismissed_by_person(finding);
            by_person.filter(|by_person| *by_person || !approves)
        };
        opinion.without_dismissed(dismissal).map(Answer::Final)
    }
}

pub(super) struct ForChecks<'a> {
    pub(super) checker: &'a str,
    /// How many warnings there are.
    pub(super) count: usize,
}

impl Question for ForChecks<'_> {
    type Conclusion = Vec<Option<Check>>;

    fn schema(&self, may_look: bool) -> Value {
        check_schema(may_look)
    }

    fn read(&self, reply: &Said, untrusted: &[&str]) -> Result<Answer<Self::Conclusion>, Unclear> {
        match reply {
            Said::Text(text) => read_checks(text, untrusted, self.count, self.checker),
            Said::Judgement(..) => Err(Unclear::objecting("it gave a verdict in place of checks")),
        }
    }
}
