//! Round 3: the leading answer is defended and attacked, and a judge rules.

use super::Run;
use super::caller::SeatPrompt;
use crate::outcome::{Counsel, DegradationKind, Ruling, Standing, Winner};
use crate::parse::tags::Tagged;
use crate::parse::{Judgement, concessions};
use crate::prompts::quote;
use crate::text::regex;
use crate::{Citation, Error, Phase, citations};

const SIDES: [&str; 2] = ["defense", "prosecution"];
const HEADINGS: [&str; 2] = ["# The defence", "# The prosecution"];

/// The case before the court. Each pair is the defence and then the prosecution.
struct Case {
    seats: [usize; 2],
    counsel: [Counsel; 2],
    /// The leading answer and the contested claims.
    papers: Vec<String>,
}

impl Run<'_> {
    pub(super) async fn hold_court(&mut self) -> Result<Option<Ruling>, Error> {
        let plan = self.session.classification();
        if plan.rounds < 3 {
            let rounds = plan.rounds;
            let reason = format!("court: it needs 3 rounds, and this run has {rounds}");
            self.skipped.push(reason);
            return Ok(None);
        }
        if self.settings.debate_gate && !plan.tier.is_deep() && self.open_claims().next().is_none()
        {
            self.skipped.push("court: no claim is contested".to_owned());
            return Ok(None);
        }
        let rulings = 1 + usize::from(plan.tier.is_deep());
        let Some(mut case) = self.open_case() else {
            self.skipped
                .push("court: a seat that it needs was lost".to_owned());
            self.leave_unresolved();
            return Ok(None);
        };
        if !self.has_calls_for(2 + rulings, "court") {
            return Ok(None);
        }
        self.enter(Phase::Court)?;

        let mut verdict = None;
        if self.argue(&mut case, "args").await? {
            let conceded = |id: &String| {
                case.counsel
                    .iter()
                    .any(|side| side.concessions.contains(id))
            };
            let disputed = self.open_claims().any(|claim| !conceded(&claim.id));
            if plan.rounds >= 4 && !disputed && self.settings.debate_gate {
                self.skipped
                    .push("rebuttal: no claim is still disputed".to_owned());
            } else if plan.rounds >= 4 && self.has_calls_for(2 + rulings, "rebuttal") {
                self.argue(&mut case, "rebuttal").await?;
            }
            verdict = self.ask_judge(&case, rulings).await?;
        }

        self.leave_unresolved();
        let (mut judge, mut winner, mut reasoning) = (None, Winner::Undecided, String::new());
        if let Some((seat, judgements)) = verdict {
            self.apply_marks(&case, &judgements)?;
            winner = self.score(&mut case, &judgements);
            judge = Some(self.seats[seat].name.clone());
            reasoning = judgements
                .first()
                .map(|it| it.reasoning.clone())
                .unwrap_or_default();
        }
        if winner == Winner::Undecided {
            self.degrade(
                DegradationKind::NoRuling,
                None,
                "the court reached no ruling".to_owned(),
            );
        }
        let [defence, prosecution] = case.counsel;
        let ruling = Ruling {
            defence,
            prosecution,
            judge,
            winner,
            reasoning,
        };
        self.folder
            .note_json("round-3-defense/ruling.json", &ruling)?;
        Ok(Some(ruling))
    }

    fn leave_unresolved(&mut self) {
        (self
            .claims
            .iter_mut()
            .filter(|claim| claim.standing.is_open()))
        .for_each(|claim| claim.standing = Standing::Unresolved);
    }

    fn open_case(&self) -> Option<Case> {
        let ranking = self.ranking();
        let (leader, others) = ranking
            .split_first()
            .filter(|(it, _)| self.is_live(it.seat))?;
        let attacks = |critic: &str| {
            let led = self
                .claims
                .iter()
                .filter(|claim| claim.seat == self.name(leader));
            led.flat_map(|claim| &claim.objections)
                .filter(|it| it.seat == critic)
                .count()
        };
        let prosecutor =
            (others.iter().filter(|member| self.is_live(member.seat))).min_by(|a, b| {
                (attacks(self.name(b)).cmp(&attacks(self.name(a))))
                    .then(b.trust.score.total_cmp(&a.trust.score))
                    .then(a.letter.cmp(&b.letter))
            })?;
        let counsel = |member| Counsel {
            seat: self.name(member).to_owned(),
            arguments: Vec::new(),
            concessions: Vec::new(),
            score: None,
        };
        Some(Case {
            seats: [leader.seat, prosecutor.seat],
            counsel: [counsel(leader), counsel(prosecutor)],
            papers: vec![
                self.quote_answer(leader, ": the leading answer, which the defence wrote"),
                self.quote_answer(prosecutor, ": the prosecution's own"),
                self.ledger("# Contested claims", self.open_claims()),
            ],
        })
    }

    /// The papers, and then what the sides have said so far, in the given order.
    fn record(&self, case: &Case, order: [usize; 2]) -> Vec<String> {
        let speeches = order
            .into_iter()
            .filter(|side| !case.counsel[*side].arguments.is_empty())
            .map(|side| {
                let Counsel {
                    arguments,
                    concessions,
                    ..
                } = &case.counsel[side];
                let conceded = if concessions.is_empty() {
                    "nothing".to_owned()
                } else {
                    concessions.join(", ")
                };
                let said = format!(
                    "{}\n\nConcedes: {conceded}",
                    arguments.join("\n\nIn rebuttal:\n\n")
                );
                quote(HEADINGS[side], &self.masked(&said))
            });
        case.papers.iter().cloned().chain(speeches).collect()
    }

    /// Has both sides speak at once. Returns whether both did.
    async fn argue(&mut self, case: &mut Case, turn: &str) -> Result<bool, Error> {
        let prompts = [0, 1].map(|side| SeatPrompt {
            seat: case.seats[side],
            file: format!("round-3-defense/{}-{turn}.md", SIDES[side]),
            prompt: self.prompt_context().counsel(
                side == 0,
                turn == "rebuttal",
                &self.record(case, [side, 1 - side]),
            ),
        });
        let replies = self.ask_all(prompts.into()).await?;
        for (counsel, reply) in case.counsel.iter_mut().zip(&replies) {
            let Some(reply) = reply else { continue };
            counsel.arguments.push(Tagged::new(&reply.text).body());
            for id in concessions(&reply.text) {
                if self.claims.iter().any(|claim| claim.id == id)
                    && !counsel.concessions.contains(&id)
                {
                    counsel.concessions.push(id);
                }
            }
        }
        Ok(replies.iter().all(Option::is_some))
    }

    /// Finds a judge who answers: the chair, then the free seats by trust, and counsel last. A
    /// second ruling sees the sides in the other order.
    async fn ask_judge(
        &mut self,
        case: &Case,
        rulings: usize,
    ) -> Result<Option<(usize, Vec<Judgement>)>, Error> {
        let mut bench = self.chair_first();
        bench.sort_by_key(|seat| case.seats.contains(seat));
        let mut tried = 0;
        for seat in bench {
            if !self.is_live(seat) {
                continue;
            }
            if !self.has_calls_for(rulings, "ruling") {
                break;
            }
            let suffix = if tried == 0 {
                String::new()
            } else {
                format!("-{}", self.slug(seat))
            };
            tried += 1;
            let prompts = [("", [0, 1]), ("-swapped", [1, 0])]
                .into_iter()
                .take(rulings)
                .map(|(swap, order)| SeatPrompt {
                    seat,
                    file: format!("round-3-defense/judge-deliberation{suffix}{swap}.md"),
                    prompt: self.prompt_context().judge(&self.record(case, order)),
                });
            let replies = self.ask_all(prompts.collect()).await?;
            let Some(replies) = replies.into_iter().collect::<Option<Vec<_>>>() else {
                continue;
            };
            let judgements: Vec<Judgement> =
                replies.iter().map(|it| Judgement::read(&it.text)).collect();
            if case.seats.contains(&seat) {
                let detail = "judged a case in which it was counsel".to_owned();
                self.degrade(DegradationKind::JudgeConflict, Some(seat), detail);
            }
            if judgements
                .iter()
                .any(|judgement| judgement.scores.is_none())
            {
                let detail = "its ruling ignored the format and gave no scores".to_owned();
                self.degrade(DegradationKind::FormatWarning, Some(seat), detail);
            }
            return Ok(Some((seat, judgements)));
        }
        Ok(None)
    }

    fn score(&self, case: &mut Case, judgements: &[Judgement]) -> Winner {
        let Some(scores) = judgements
            .iter()
            .map(|it| it.scores)
            .collect::<Option<Vec<_>>>()
        else {
            return Winner::Undecided;
        };
        let mean = |side: fn(&(f64, f64)) -> f64| {
            scores.iter().map(side).sum::<f64>() / scores.len() as f64
        };
        case.counsel[0].score = Some(mean(|it| it.0));
        case.counsel[1].score = Some(mean(|it| it.1));
        let wins = |margin: f64| margin > 0.0 && margin + 1e-9 >= self.settings.split_margin;
        if scores
            .iter()
            .all(|(defence, prosecution)| wins(defence - prosecution))
        {
            Winner::Defence
        } else if scores
            .iter()
            .all(|(defence, prosecution)| wins(prosecution - defence))
        {
            Winner::Prosecution
        } else {
            Winner::Split
        }
    }

    /// Settles each open claim on which every ruling agrees. A refutation needs grounds.
    fn apply_marks(&mut self, case: &Case, judgements: &[Judgement]) -> Result<(), Error> {
        let reasons: Vec<&str> = judgements
            .iter()
            .flat_map(|it| it.marks.values())
            .map(|it| it.reason.as_str())
            .collect();
        let checked = self.citations("judge", &reasons.join("\n"))?;
        let tested = self
            .session
            .meta
            .charter
            .test_run
            .as_ref()
            .is_some_and(|run| run.settles());
        let grounded = |reason: &str| {
            regex!(r"(?i)(^|[.;] )\W*(counter[- ]?example|반례)\W*:.*[^\s[:punct:]]")
                .is_match(reason)
                || tested && regex!(r"(?i)^\W*test\W*:").is_match(reason)
                || citations::cites(reason, &checked, Citation::is_verified)
        };
        for claim in self
            .claims
            .iter_mut()
            .filter(|claim| claim.standing.is_open())
        {
            let conceded = (case.counsel.iter())
                .any(|it| it.seat == claim.seat && it.concessions.contains(&claim.id));
            let mut standings =
                judgements
                    .iter()
                    .map(|judgement| match judgement.marks.get(&claim.id) {
                        Some(mark)
                            if mark.standing != Standing::Refuted
                                || conceded
                                || grounded(&mark.reason) =>
                        {
                            mark.standing
                        }
                        _ => Standing::Unresolved,
                    });
            let first = standings.next().unwrap_or(Standing::Unresolved);
            claim.standing = if standings.all(|other| other == first) {
                first
            } else {
                Standing::Unresolved
            };
            let mark = judgements
                .first()
                .and_then(|judgement| judgement.marks.get(&claim.id));
            claim.ruling = mark
                .map(|mark| mark.reason.clone())
                .filter(|reason| !reason.is_empty());
        }
        Ok(())
    }
}
