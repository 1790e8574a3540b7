//! Round 4: the chair writes the answer, and code adds what the chair may not drop.

use super::caller::SeatPrompt;
use super::dissent::Synthesis;
use super::{Member, Run};
use crate::outcome::{DegradationKind, Gate, Outcome, Panelist, Rating, Ruling, Standing};
use crate::prompts::quote;
use crate::session_folder::{RESULT, VERSION};
use crate::text::regex;
use crate::{Coverage, Error, Mode, Persona, Phase, State};

impl Run<'_> {
    pub(super) async fn conclude(
        &mut self,
        gate: Gate,
        mut ruling: Option<Ruling>,
    ) -> Result<Outcome, Error> {
        self.enter(Phase::Synthesis)?;
        if self.trusts_nobody() {
            let detail = "the seats gave every answer low trust".to_owned();
            self.degrade(DegradationKind::LowTrust, None, detail);
        }
        let written = self.synthesise(ruling.as_ref()).await?;
        let leader = self.ranking_after(ruling.as_ref())[0];
        let (author, answer) = match &written {
            Some(written) => (written.seat, self.with_names(&written.answer)),
            None => (leader.seat, leader.answer.body.clone()),
        };
        if written.is_none() {
            let detail = "no synthesis could be written, so the answer is this seat's alone";
            self.degrade(
                DegradationKind::NotSynthesised,
                Some(author),
                detail.to_owned(),
            );
        }
        let citations = self.citations("synthesis", &answer)?;
        self.note_fabrications(author, &citations);
        let has_target = self.session.meta.charter.target.is_some();
        let coverage =
            (self.settings.evidence_first).then(|| Coverage::of(&answer, &citations, has_target));
        if coverage.is_some() {
            let checks = serde_json::json!({ "coverage": coverage, "citations": citations });
            self.folder.note_json("phase4.5/citations.json", &checks)?;
        }

        let mut claims = std::mem::take(&mut self.claims);
        let reasons = claims.iter_mut().flat_map(|claim| {
            claim
                .objections
                .iter_mut()
                .map(|it| &mut it.reason)
                .chain(&mut claim.ruling)
        });
        let arguments = ruling.iter_mut().flat_map(|it| {
            it.defence
                .arguments
                .iter_mut()
                .chain(&mut it.prosecution.arguments)
                .chain([&mut it.reasoning])
        });
        reasons
            .chain(arguments)
            .for_each(|words| *words = self.with_names(words));
        self.claims = claims;

        let classification = self.session.classification().clone();
        let synthesis = written.is_some().then_some(answer.as_str());
        let findings = (classification.mode == Mode::Review).then(|| self.findings(synthesis));
        let decision =
            (findings.as_ref()).map(|it| self.decision(it, ruling.as_ref(), written.is_some()));
        let winner = self.winner(written.as_ref(), ruling.as_ref(), decision);
        let outcome = Outcome {
            version: VERSION,
            session_id: self.session.id().to_owned(),
            status: State::Complete,
            mode: classification.mode,
            answer,
            written_by: written
                .as_ref()
                .map(|written| self.seats[written.seat].name.clone()),
            decision,
            findings: findings.unwrap_or_default(),
            winner: winner.map(|winner| self.name(winner).to_owned()),
            dissent: self.dissent(winner, written.as_ref(), &gate),
            degradation: self.degradation.clone(),
            classification,
            panel: self
                .members
                .iter()
                .map(|member| self.panelist(member))
                .collect(),
            gate,
            claims: self.claims.clone(),
            ruling,
            skipped: self.skipped.clone(),
            citations,
            coverage,
            self_reported_confidence: self.self_reported_confidence(),
            usage: self.usage.clone(),
        };
        self.folder
            .note("round-4-synthesis.md", &outcome.report())?;
        self.folder.write_json(RESULT, &outcome)?;
        Ok(outcome)
    }

    pub(super) fn trusts_nobody(&self) -> bool {
        self.members
            .iter()
            .all(|member| member.trust.rating == Rating::Low)
    }

    /// Asks the chair, and after it each seat by trust, until one writes the answer.
    async fn synthesise(&mut self, ruling: Option<&Ruling>) -> Result<Option<Synthesis>, Error> {
        let prompt = self.prompt_context().synthesis(&self.brief(ruling));
        let chair = self.session.roster().chair;
        for seat in self.chair_first() {
            if !self.is_live(seat) {
                continue;
            }
            if !self.has_calls_for(1, "synthesis") {
                break;
            }
            let file = format!("round-4-chair/{}-synthesis.md", self.slug(seat));
            let order = SeatPrompt {
                seat,
                file,
                prompt: prompt.clone(),
            };
            let Some(reply) = self.ask_all(vec![order]).await?.pop().flatten() else {
                continue;
            };
            if seat != chair {
                let detail = format!("wrote the synthesis in place of {}", self.seats[chair].name);
                self.degrade(DegradationKind::ChairReplaced, Some(seat), detail);
            }
            return Ok(Some(Synthesis::read(seat, &reply.text)));
        }
        Ok(None)
    }

    /// What the chair is shown. Of an answer with low trust, that is only its upheld claims.
    fn brief(&self, ruling: Option<&Ruling>) -> Vec<String> {
        let mut heard = self.ranking();
        heard.truncate(
            heard
                .iter()
                .filter(|it| it.trust.rating != Rating::Low)
                .count()
                .max(1),
        );
        let total: f64 = heard.iter().map(|member| member.trust.score).sum();
        let mut brief: Vec<String> = (heard.iter())
            .map(|member| {
                let weight = if total > 0.0 {
                    member.trust.score / total
                } else {
                    1.0
                };
                let primary = if member.trust.rating == Rating::High {
                    ", a primary source"
                } else {
                    ""
                };
                self.quote_answer(member, &format!(" (weight {weight:.2}{primary})"))
            })
            .collect();
        let claims = self.claims.iter().filter(|claim| {
            claim.standing == Standing::Upheld
                || claim.standing != Standing::Unexamined
                    && heard.iter().any(|it| self.name(it) == claim.seat)
        });
        brief.push(self.ledger("# Claims that were examined", claims));
        if !self.omissions.is_empty() {
            brief.push(quote(
                "# What the critics found missing",
                &self.masked(&self.omissions.join("\n")),
            ));
        }
        if let Some(ruling) = ruling {
            let title = format!(
                "# The court's ruling on the leading answer: {}",
                ruling.winner
            );
            brief.push(quote(&title, &self.masked(&ruling.reasoning)));
        }
        brief
    }

    /// The text with each panelist's letter replaced by its name.
    fn with_names(&self, text: &str) -> String {
        let named = regex!(r"(?:\b[Pp]anell?ist|패널리스트) ([A-F])\b").replace_all(
            text,
            |found: &regex_lite::Captures| {
                let member = self
                    .members
                    .iter()
                    .find(|member| found[1].starts_with(member.letter));
                member
                    .map_or(&found[0], |member| self.name(member))
                    .to_owned()
            },
        );
        named.into_owned()
    }

    fn panelist(&self, member: &Member) -> Panelist {
        Panelist {
            seat: self.name(member).to_owned(),
            letter: member.letter,
            persona: Persona::of_seat(member.seat),
            model: member.model.clone(),
            answer: member.answer.body.clone(),
            verdict: member.answer.verdict.clone(),
            approves: member.answer.approves(),
            confidence: member.answer.confidence,
            trust: member.trust.clone(),
            citations: member.citations.clone(),
        }
    }

    fn self_reported_confidence(&self) -> f64 {
        let weight = |member: &Member| member.trust.score.max(1e-6);
        let weighted: f64 = self
            .members
            .iter()
            .map(|it| weight(it) * f64::from(it.answer.score()))
            .sum();
        let mean = weighted / self.members.iter().map(weight).sum::<f64>();
        let cap = if self.trusts_nobody() { 60.0 } else { 100.0 };
        (mean.min(cap) * 10.0).round() / 10.0
    }
}
