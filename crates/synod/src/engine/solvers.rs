//! Round 1: every seat answers alone. Then the gate.

use super::caller::{Record, SeatPrompt, record_file};
use super::{Member, Run};
use crate::gate::{self, GateInput};
use crate::outcome::{Claim, DegradationKind, Gate, Standing, Trust};
use crate::parse::Answer;
use crate::{Citation, Error, Phase};

const QUORUM: usize = 2;
const REPAIRS: usize = 2;

impl Run<'_> {
    pub(super) async fn solve(&mut self) -> Result<(), Error> {
        self.enter(Phase::Solver)?;
        let prompts: Vec<SeatPrompt> = (self.session.roster().panel().enumerate())
            .map(|(seat, (persona, _))| SeatPrompt {
                seat,
                file: format!("round-1-solver/{}-response.md", self.slug(seat)),
                prompt: self.prompt_context().solver(persona),
            })
            .collect();
        self.forget_fatal_failures(&prompts)?;

        let replies = self.ask_all(prompts).await?;
        for (seat, reply) in replies.into_iter().enumerate() {
            let Some(reply) = reply else { continue };
            let mut answer = Answer::read(&reply.text, self.settings.max_claims);
            answer.truncated = reply.truncated;
            self.members.push(Member {
                seat,
                letter: self.session.meta.letters[seat],
                model: reply.model,
                answer,
                citations: Vec::new(),
                trust: Trust::of(&[], &[]),
            });
        }
        if self.members.len() < QUORUM {
            return Err(Error::NoQuorum {
                answered: self.members.len(),
                lost: self.degradation.clone(),
            });
        }
        for round in 1..=REPAIRS {
            if !self.ask_for_tags(round).await? {
                break;
            }
        }
        (0..self.members.len()).try_for_each(|member| self.record_answer(member))?;
        self.claims.sort_by_key(|claim| claim.id.chars().next());
        self.note_one_family();
        Ok(())
    }

    /// A stored failure normally stands, because later replies depend on that seat's absence. If
    /// the failures left no quorum there are no later replies, and the seats get another chance.
    fn forget_fatal_failures(&self, prompts: &[SeatPrompt]) -> Result<(), Error> {
        let mut failed = Vec::new();
        for order in prompts {
            let file = record_file(Phase::Solver, &order.file);
            if self
                .folder
                .read_json::<Record>(&file)?
                .is_some_and(|record| record.reply.is_none())
            {
                failed.push(file);
            }
        }
        if prompts.len() - failed.len() < QUORUM {
            failed
                .iter()
                .try_for_each(|file| self.folder.remove(file))?;
        }
        Ok(())
    }

    /// Asks those who left out the tags for the tags alone. Returns whether anyone was asked.
    async fn ask_for_tags(&mut self, round: usize) -> Result<bool, Error> {
        let (lacking, prompts): (Vec<usize>, Vec<SeatPrompt>) = (self.members.iter().enumerate())
            .filter(|(_, member)| member.answer.lacks_tags() && self.is_live(member.seat))
            .map(|(index, member)| {
                let answer = &member.answer;
                let verdict = answer
                    .verdict
                    .iter()
                    .map(|verdict| format!("\n\nVerdict: {verdict}"));
                let said: String = std::iter::once(answer.body.clone())
                    .chain(verdict)
                    .collect();
                let file = format!("round-1-solver/{}-tags-{round}.md", self.slug(member.seat));
                (
                    index,
                    SeatPrompt {
                        seat: member.seat,
                        file,
                        prompt: self.prompt_context().repair(&said),
                    },
                )
            })
            .unzip();
        if prompts.is_empty() || !self.has_calls_for(prompts.len(), "request for missing tags") {
            return Ok(false);
        }
        for (index, reply) in lacking.into_iter().zip(self.ask_all(prompts).await?) {
            if let Some(reply) = reply {
                self.members[index]
                    .answer
                    .merge_tags(Answer::read(&reply.text, self.settings.max_claims));
            }
        }
        Ok(true)
    }

    /// Settles a member's answer, checks its citations and enters its claims in the ledger.
    fn record_answer(&mut self, index: usize) -> Result<(), Error> {
        self.members[index].answer.fill_defaults();
        let Member {
            seat,
            letter,
            ref answer,
            ..
        } = self.members[index];
        let slug = self.slug(seat);
        self.folder
            .note_json(&format!("round-1-solver/{slug}-parsed.json"), answer)?;
        let citations = self.citations(
            &slug,
            &format!("{}\n{}", answer.body, answer.claims.join("\n")),
        )?;
        self.claims
            .extend(answer.claims.iter().zip(1..).map(|(text, rank)| Claim {
                id: format!("{letter}{rank}"),
                seat: self.seats[seat].name.clone(),
                text: text.clone(),
                standing: Standing::Unexamined,
                supporters: Vec::new(),
                objections: Vec::new(),
                ruling: None,
            }));
        if answer.format_warning {
            let detail = "its answer ignored the format, so gdd filled in its confidence or claims";
            self.degrade(
                DegradationKind::FormatWarning,
                Some(seat),
                detail.to_owned(),
            );
        }
        self.note_fabrications(seat, &citations);
        self.members[index].citations = citations;
        Ok(())
    }

    fn note_one_family(&mut self) {
        let all_pairs = |same: &dyn Fn(&Member, &Member) -> bool| {
            self.members
                .iter()
                .all(|member| same(member, &self.members[0]))
        };
        let family = |member: &Member| self.seats[member.seat].family.as_str();
        let detail = if all_pairs(&|a, b| a.model.is_some() && a.model == b.model) {
            format!(
                "every answer came from one model, {}",
                self.members[0].model.as_deref().unwrap_or("")
            )
        } else if all_pairs(&|a, b| family(a) == family(b)) {
            format!(
                "every answer came from one model family, {}",
                family(&self.members[0])
            )
        } else {
            return;
        };
        self.degrade(DegradationKind::OneFamily, None, detail);
    }

    pub(super) fn gate(&self) -> Result<Gate, Error> {
        let entrants: Vec<GateInput> = (self.members.iter())
            .map(|member| GateInput {
                name: self.name(member),
                answer: &member.answer,
                fabricated: member.citations.iter().any(Citation::is_fabricated),
            })
            .collect();
        let gate = gate::decide(&entrants, self.session.classification(), self.settings);
        self.folder.note_json("phase1.5/gate.json", &gate)?;
        Ok(gate)
    }
}
