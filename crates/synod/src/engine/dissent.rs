//! Whose answer the council took up, and who therefore dissents.
//!
//! The winner is the seat that the chair says it follows; else the one whose verdict opens the
//! answer; else the court's winner, or the most trusted seat. If the chair follows nobody, every
//! seat dissents. In review mode the decision wins, so when changes are requested the seats that
//! approved are the dissent.

use super::{Member, Run};
use crate::outcome::{Decision, Dissent, Gate, Ruling, Winner};
use crate::stance::{self, Stance};
use crate::text::{self, regex};

/// The most characters of an answer that stand for it, if it has no verdict and no claim.
const LONGEST_POSITION: usize = 300;

/// The chair's reply, divided into the answer and the tag that says whom it follows.
pub(super) struct Synthesis {
    pub(super) seat: usize,
    pub(super) answer: String,
    follows: String,
}

impl Synthesis {
    pub(super) fn read(seat: usize, reply: &str) -> Synthesis {
        let tag = regex!(r"(?i)`?<follows>([^<\n]*)(</follows>)?`?");
        let last = tag.captures_iter(reply).last();
        let answer = tag.replace_all(reply, "");
        Synthesis {
            seat,
            answer: match &last {
                Some(_) => answer.trim_end().to_owned(),
                None => reply.to_owned(),
            },
            follows: last.map_or_else(String::new, |tag| tag[1].trim().to_owned()),
        }
    }
}

impl Run<'_> {
    /// The members by trust, except that a prosecution that won comes first.
    pub(super) fn ranking_after(&self, ruling: Option<&Ruling>) -> Vec<&Member> {
        let victor = ruling.map(|ruling| match ruling.winner {
            Winner::Prosecution => ruling.prosecution.seat.as_str(),
            _ => ruling.defence.seat.as_str(),
        });
        let mut ranked = self.ranking();
        ranked.sort_by_key(|member| Some(self.name(member)) != victor);
        ranked
    }

    /// The member whose answer won. It is `None` if the chair concluded what no seat had.
    pub(super) fn winner(
        &self,
        written: Option<&Synthesis>,
        ruling: Option<&Ruling>,
        decision: Option<Decision>,
    ) -> Option<&Member> {
        let ranked = self.ranking_after(ruling);
        let leader = ranked.first().copied();
        if let Some(decision) = decision {
            let approves = Some(decision != Decision::Changes);
            let mut agreeing = ranked.into_iter();
            return (agreeing.find(|member| member.answer.approves() == approves)).or(leader);
        }
        let Some(written) = written else {
            return leader;
        };
        let named = self.followed(written).first().copied();
        let winner = named.or_else(|| taken_up(&written.answer, &ranked));
        winner.or(leader.filter(|_| !written.follows.eq_ignore_ascii_case("none")))
    }

    /// The members that the chair says it follows, in the chair's order.
    fn followed(&self, written: &Synthesis) -> Vec<&Member> {
        let member = |name: &str| {
            let name = name.trim_matches(|c: char| !c.is_alphanumeric());
            let letter = regex!(r"(?i)^(panell?ists?|패널리스트)\s*").replace(name, "");
            let by_name = |member: &&Member| self.label(member).eq_ignore_ascii_case(name);
            let by_letter = |member: &&Member| letter == member.letter.to_string();
            let mut members = self.members.iter();
            members
                .clone()
                .find(by_name)
                .or_else(|| members.find(by_letter))
        };
        let names = regex!(r",|\sand\s").split(&written.follows);
        names.filter_map(member).collect()
    }

    /// One entry for each member whose answer is not the winner's, however little it is trusted
    /// and whatever the critics made of its claims.
    pub(super) fn dissent(
        &self,
        winner: Option<&Member>,
        written: Option<&Synthesis>,
        gate: &Gate,
    ) -> Vec<Dissent> {
        let followed = written.map_or_else(Vec::new, |written| self.followed(written));
        let has_won = |member: &Member| {
            let is_followed = followed.iter().any(|other| other.seat == member.seat);
            winner.is_some_and(|winner| self.agrees(member, winner, is_followed, gate))
        };
        let losers = self.members.iter().filter(|member| !has_won(member));
        losers.map(|member| self.position(member)).collect()
    }

    /// The word of the chair, or of the gate, counts only where the verdicts bear it out.
    fn agrees(&self, member: &Member, winner: &Member, is_followed: bool, gate: &Gate) -> bool {
        if member.seat == winner.seat {
            return true;
        }
        let approvals = [member, winner].map(|member| member.answer.approves());
        if self.session.classification().mode == crate::Mode::Review && approvals != [None; 2] {
            return approvals[0] == approvals[1];
        }
        let names = [member, winner].map(|member| self.name(member).to_owned());
        let passed_gate = (gate.pairs.iter())
            .any(|pair| pair.agree && names.iter().all(|name| pair.seats.contains(name)));
        let (Some(own), Some(won)) = (&member.answer.verdict, &winner.answer.verdict) else {
            return passed_gate || is_followed;
        };
        let (one, two) = (Stance::of(own), Stance::of(won));
        stance::is_same(own, won)
            || (passed_gate && (one.is_within(&two) || two.is_within(&one)))
            || (is_followed && one.overlaps(&two))
    }

    fn position(&self, member: &Member) -> Dissent {
        let holder = self.name(member);
        let main_claim = self.claims.iter().find(|claim| claim.seat == holder);
        let verdict = member.answer.verdict.as_deref();
        let mut parts = Vec::from_iter(verdict.map(|verdict| verdict.trim_end_matches('.')));
        parts.extend(main_claim.map(|claim| claim.text.as_str()));
        parts.dedup_by_key(|part| text::normalised(part));
        Dissent {
            id: None,
            holder: holder.to_owned(),
            claim: if parts.is_empty() {
                text::one_line(&member.answer.body, LONGEST_POSITION)
            } else {
                parts.join(": ")
            },
            objections: main_claim.map_or_else(Vec::new, |claim| claim.objections.clone()),
        }
    }
}

/// The member whose verdict the answer opens with.
fn taken_up<'a>(answer: &str, ranked: &[&'a Member]) -> Option<&'a Member> {
    let readings: [fn(&str) -> Stance; 3] = [Stance::of, Stance::head_of, Stance::choice_of];
    stance::opening_clauses(answer).iter().find_map(|clause| {
        readings.iter().find_map(|read| {
            ranked.iter().copied().find(|member| {
                let verdict = member.answer.verdict.as_deref();
                verdict.is_some_and(|verdict| read(verdict).is_within(clause))
            })
        })
    })
}
