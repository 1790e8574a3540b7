//! Asking one reviewer about one change: in parts if need be, and once more if a reply is unclear.

use std::time::Instant;

use super::brief::{LEAST_ROOM, MOST_PARTS};
use super::case::{Case, drop_patch};
use super::{Brief, Content, Failure, KEPT_BYTES, Progress, Reviewer, Usage, clip, reply};
use crate::{Attempt, Decision, Judgement, Severity};

/// No verdict is this long, and searching a longer reply for one would hold up the host.
const LONGEST_REPLY: usize = 4 << 20;

/// One reviewer's turn, with what it has cost so far.
pub(super) struct Turn<'a> {
    case: &'a Case,
    reviewer: &'a dyn Reviewer,
    report: &'a (dyn Fn(Progress<'_>) + Sync),
    started: Instant,
    calls: u32,
    usage: Option<Usage>,
    model: Option<String>,
    told: Vec<String>,
}

/// Why a reply is no verdict.
struct Unclear {
    /// Worded to follow "because".
    problem: String,
    /// Whether the reply spoke against the change, which a second one may then not approve.
    objects: bool,
}

impl<'a> Turn<'a> {
    pub(super) fn new(
        case: &'a Case,
        reviewer: &'a dyn Reviewer,
        report: &'a (dyn Fn(Progress<'_>) + Sync),
    ) -> Turn<'a> {
        Turn {
            case,
            reviewer,
            report,
            started: Instant::now(),
            calls: 0,
            usage: None,
            model: None,
            told: Vec::new(),
        }
    }

    /// The record of the turn, without its outcome.
    pub(super) fn attempt(self) -> Attempt {
        Attempt {
            model: self.model,
            calls: self.calls,
            usage: self.usage.unwrap_or_default(),
            seconds: self.started.elapsed().as_secs_f64(),
            ..Attempt::new(&self.case.history.review, self.reviewer.name())
        }
    }

    /// Shows the change, in as many parts as it takes. Every part must be approved.
    pub(super) async fn verdict(&mut self, mut room: usize) -> Result<Judgement, Failure> {
        let mut dossier = self.case.dossier(room);
        let mut opinions: Vec<Judgement> = Vec::new();
        while !dossier.is_empty() {
            let part = opinions.len() + 1;
            let parts = opinions.len() + dossier.parts_needed(room);
            let failure = if parts > MOST_PARTS {
                let message = format!(
                    "the change would take more than {MOST_PARTS} parts; split it, or use a larger model"
                );
                Failure::new("too_large", message)
            } else {
                (self.report)(Progress::Asking {
                    reviewer: self.reviewer.name(),
                    part,
                    parts,
                });
                let mut rest = dossier.clone();
                let brief = rest.next_brief(room);
                let sent = room.min(brief.prompt().len());
                match self.opinion(&brief).await {
                    Ok(mut opinion) => {
                        if !dossier.invites_patch(room) {
                            drop_patch(&mut opinion, "it was not shown the whole change");
                        }
                        opinions.push(opinion);
                        dossier = rest;
                        continue;
                    }
                    Err(failure) if failure.class == Failure::TOO_LONG && sent > LEAST_ROOM => {
                        room = LEAST_ROOM.max(sent / 3);
                        if opinions.is_empty() {
                            dossier = self.case.dossier(room);
                        }
                        continue;
                    }
                    Err(failure) => failure,
                }
            };
            // One part's objection stands, whatever became of the rest.
            if opinions.iter().all(|it| it.decision == Decision::Approved) {
                return Err(failure);
            }
            let note = format!(
                "This part and the rest were not reviewed: {}",
                failure.message
            );
            opinions.push(Judgement::new(Decision::ChangesRequested).because(note));
            break;
        }
        let mut judgement = combine(opinions);
        judgement.skipped.extend(dossier.skipped);
        Ok(judgement)
    }

    /// The verdict on one brief, asking a second time if the first answer cannot be used.
    async fn opinion(&mut self, brief: &Brief) -> Result<Judgement, Failure> {
        let mut replies = Vec::new();
        let mut outcome = self.ask(brief, &mut replies).await;
        // A reviewer that hands over a judgement reads no reminder.
        if let (Ok(Err(first)), Some(text)) = (&outcome, replies.first()) {
            (self.report)(Progress::AskingAgain {
                reviewer: self.reviewer.name(),
                problem: &first.problem,
            });
            let reminder = brief.with_reminder(text, &first.problem);
            let objected = first.objects;
            outcome = match self.ask(&reminder, &mut replies).await {
                Ok(Ok(second)) if objected && second.decision == Decision::Approved => {
                    Ok(Err(Unclear {
                        problem: "it objected at first, and approved when asked again".to_owned(),
                        objects: true,
                    }))
                }
                second => second,
            };
        }
        let mut failure = match outcome {
            Ok(Ok(judgement)) => return Ok(judgement),
            Ok(Err(Unclear { problem, .. })) => {
                let message = format!("the reply is no verdict, because {problem}");
                Failure::new(Failure::UNCLEAR, message)
            }
            Err(failure) => failure,
        };
        replies.extend(failure.reply.take());
        let kept: Vec<&str> = replies.iter().map(|it| clip(it, KEPT_BYTES / 2)).collect();
        failure.reply = (!kept.is_empty()).then(|| kept.join("\n\n--- asked again ---\n\n"));
        Err(failure)
    }

    /// One call. Whatever text comes back is added to `replies`.
    async fn ask(
        &mut self,
        brief: &Brief,
        replies: &mut Vec<String>,
    ) -> Result<Result<Judgement, Unclear>, Failure> {
        self.calls += 1;
        // Until the call ends, what it costs is unknown.
        let spent = self.usage.take();
        let answer = self.reviewer.read(brief).await;
        self.usage = Some(spent.map_or(answer.usage, |usage| usage.plus(answer.usage)));
        self.model = answer.model.or(self.model.take());
        for note in answer.notes {
            if !self.told.contains(&note) {
                (self.report)(Progress::Note {
                    reviewer: self.reviewer.name(),
                    text: &note,
                });
                self.told.push(note);
            }
        }
        let read = match answer.content {
            Content::Failed(failure) => return Err(failure),
            Content::Judgement(judgement) => {
                let objects = true;
                reply::grounded(judgement, &answer.grounds)
                    .map_err(|problem| Unclear { problem, objects })
            }
            Content::Text(text) if text.len() > LONGEST_REPLY => {
                let mut failure = Failure::new("too_large", "the reply is over the limit of 4 MiB");
                failure.reply = Some(clip(&text, KEPT_BYTES).to_owned());
                return Err(failure);
            }
            Content::Text(text) => {
                let untrusted = self.case.untrusted();
                let untrusted = untrusted.iter().map(AsRef::as_ref);
                let untrusted: Vec<&str> = untrusted.chain([brief.material()]).collect();
                let read = reply::parse(&text, &untrusted).map_err(|problem| Unclear {
                    problem,
                    objects: reply::objects(&text),
                });
                replies.push(text);
                read
            }
        };
        Ok(read.and_then(|judgement| self.without_dismissed(judgement)))
    }

    /// Drops findings that were dismissed before. A request for changes that rested on them alone
    /// is not turned into an approval, but it does not send the proposer round again either.
    fn without_dismissed(&self, mut judgement: Judgement) -> Result<Judgement, Unclear> {
        let mut dismissers = Vec::new();
        judgement.findings.retain(|remark| {
            let by_person = self.case.dismissed_by_person(remark);
            dismissers.extend(by_person);
            by_person.is_none()
        });
        let nothing_new = (judgement.findings.iter()).all(|it| it.severity == Severity::Info);
        if judgement.decision == Decision::Approved || dismissers.is_empty() || !nothing_new {
            return Ok(judgement);
        }
        Err(Unclear {
            problem: "it objected only with findings that have been dismissed".to_owned(),
            // Otherwise an agent could wave a finding away and so get its own change approved.
            objects: dismissers.contains(&false),
        })
    }
}

fn combine(mut opinions: Vec<Judgement>) -> Judgement {
    if opinions.len() == 1 {
        return opinions.swap_remove(0);
    }
    let approved =
        !opinions.is_empty() && opinions.iter().all(|it| it.decision == Decision::Approved);
    let mut whole = Judgement::new(if approved {
        Decision::Approved
    } else {
        Decision::ChangesRequested
    });
    let share = KEPT_BYTES / (opinions.len() + 1);
    let mut summaries = Vec::new();
    for (opinion, part) in opinions.into_iter().zip(1..) {
        let summary = opinion.reason.as_deref();
        summaries.extend(summary.map(|it| format!("Part {part}: {}", clip(it, share))));
        whole.findings.extend(opinion.findings);
        whole.skipped.extend(opinion.skipped);
    }
    whole.because(summaries.join("\n\n"))
}
