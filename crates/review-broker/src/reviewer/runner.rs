//! One reviewer's turn at one review: claim, ask, record.

use std::sync::Arc;
use std::time::Instant;

use super::brief::{Dossier, LEAST_ROOM};
use super::{Brief, Content, Failure, Reviewer, Usage, clip, reply};
use crate::broker::Held;
use crate::diff::Change;
use crate::{
    Actor, Attempt, Broker, Code, Comment, Decision, Error, Exclusions, History, Judgement, Origin,
    Remark, Review, Role, Severity, Status,
};

/// A change that takes more calls than this goes to a person, rather than draining a quota.
const MOST_PARTS: usize = 40;
/// The most of a reply, or of the joined summaries, that is kept.
const KEPT_BYTES: usize = 1_000_000;

/// What a [`Runner`] is doing.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A brief has gone to a reviewer.
    #[non_exhaustive]
    Asking {
        /// Who is asked.
        reviewer: &'a str,
        /// Which part of the change this is, from 1.
        part: usize,
        /// About how many parts there are.
        parts: usize,
    },
    /// An answer could not be used, and the reviewer is asked once more.
    #[non_exhaustive]
    AskingAgain {
        /// Who is asked.
        reviewer: &'a str,
        /// What was wrong with the answer.
        problem: &'a str,
    },
    /// A reviewer's turn is over.
    Finished(&'a Attempt),
}

type Listener = dyn Fn(&Review, Progress<'_>) + Send + Sync;
type Ranking = dyn Fn(&History, &[&str]) -> usize + Send + Sync;

/// Has reviewers judge reviews.
#[derive(Clone)]
pub struct Runner {
    pub(super) broker: Broker,
    exclusions: Exclusions,
    guidance: Arc<dyn Fn() -> String + Send + Sync>,
    listener: Arc<Listener>,
    choose: Arc<Ranking>,
}

impl std::fmt::Debug for Runner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runner")
            .field("broker", &self.broker)
            .finish_non_exhaustive()
    }
}

/// What one turn has cost so far.
#[derive(Default)]
struct Spent {
    calls: u32,
    usage: Option<Usage>,
    model: Option<String>,
}

impl Runner {
    /// A runner that keeps lock files, generated files, binaries and secrets out of its briefs.
    pub fn new(broker: Broker) -> Runner {
        Runner {
            broker,
            exclusions: Exclusions::default(),
            guidance: Arc::new(String::new),
            listener: Arc::new(|_, _| {}),
            choose: Arc::new(|_, _| 0),
        }
    }

    /// Keeps these files out of briefs too.
    pub fn with_exclusions(self, exclusions: Exclusions) -> Runner {
        Runner { exclusions, ..self }
    }

    /// Puts the user's standing guidance in each brief. It is read afresh each time, and may block.
    pub fn with_guidance(self, guidance: impl Fn() -> String + Send + Sync + 'static) -> Runner {
        Runner {
            guidance: Arc::new(guidance),
            ..self
        }
    }

    /// Picks who goes next, as an index into the names of those who may; by default the first.
    /// It may block. Whoever judged a review before is given it again without asking this.
    pub fn with_chooser(
        self,
        choose: impl Fn(&History, &[&str]) -> usize + Send + Sync + 'static,
    ) -> Runner {
        Runner {
            choose: Arc::new(choose),
            ..self
        }
    }

    /// Tells `listener` what is going on. It must return quickly.
    pub fn on_progress(
        self,
        listener: impl Fn(&Review, Progress<'_>) + Send + Sync + 'static,
    ) -> Runner {
        Runner {
            listener: Arc::new(listener),
            ..self
        }
    }

    /// Tries each reviewer at most once, until the review is no longer pending. If none gives a
    /// verdict, the review waits for a person. Returns the review as it then stands.
    ///
    /// Dropping the future stops the reviewer and puts the review back in the queue.
    pub async fn run(&self, id: &str, reviewers: &[Arc<dyn Reviewer>]) -> Result<Review, Error> {
        let mut untried = reviewers.to_vec();
        let first = self.history(id).await?.review;
        loop {
            let history = self.history(id).await?;
            let review = history.review.clone();
            if review.status != Status::Pending
                || review.ledger.capped
                || review.round != first.round
            {
                return Ok(review);
            }
            let Some(reviewer) = self.pick(history, &untried).await? else {
                return self
                    .hand_over(&review, "no reviewer gave a verdict".to_owned())
                    .await;
            };
            untried.retain(|other| !Arc::ptr_eq(other, &reviewer));
            if !self
                .turn(id, &*reviewer)
                .await?
                .is_some_and(|attempt| attempt.blames_reviewer())
            {
                return Ok(self.history(id).await?.review);
            }
        }
    }

    pub(super) async fn history(&self, id: &str) -> Result<History, Error> {
        let id = id.to_owned();
        self.broker.unblock(move |broker| broker.history(&id)).await
    }

    pub(super) async fn pick(
        &self,
        history: History,
        reviewers: &[Arc<dyn Reviewer>],
    ) -> Result<Option<Arc<dyn Reviewer>>, Error> {
        let last = history
            .verdicts
            .iter()
            .rfind(|verdict| verdict.origin == Some(Origin::Peer));
        let same = reviewers
            .iter()
            .find(|it| last.is_some_and(|verdict| verdict.reviewer == it.name()));
        if same.is_some() || reviewers.len() < 2 {
            return Ok(same.or(reviewers.first()).cloned());
        }
        let (choose, reviewers) = (self.choose.clone(), reviewers.to_vec());
        let choice = move |_: &Broker| {
            let names: Vec<&str> = reviewers.iter().map(|it| it.name()).collect();
            Ok(reviewers
                .get(choose(&history, &names))
                .or(reviewers.first())
                .cloned())
        };
        self.broker.unblock(choice).await
    }

    pub(super) async fn hand_over(&self, review: &Review, why: String) -> Result<Review, Error> {
        let (id, proposal) = (review.id.clone(), review.proposal_id);
        self.broker
            .unblock(move |broker| broker.hand_to_person(&id, proposal, &why))
            .await
    }

    /// One reviewer's turn. `None` if they were not asked: someone else was quicker, the diff no
    /// longer fits, or there is nothing that a model may be shown.
    pub(super) async fn turn(
        &self,
        id: &str,
        reviewer: &dyn Reviewer,
    ) -> Result<Option<Attempt>, Error> {
        let (runner, id, room) = (self.clone(), id.to_owned(), reviewer.room().max(LEAST_ROOM));
        let actor = Actor::new(reviewer.name(), Origin::Peer);
        let Some(case) = self
            .broker
            .unblock(move |_| runner.open(&id, &actor, room))
            .await?
        else {
            return Ok(None);
        };
        let (started, mut spent) = (Instant::now(), Spent::default());
        let review = &case.history.review;
        let lost = |now: &Review| {
            !now.status.is_claimed() || now.claim_generation != review.claim_generation
        };
        let outcome = tokio::select! {
            outcome = self.ask(&case, reviewer, room, &mut spent) => outcome,
            // Nobody could use the answer, so no more is paid for it.
            now = self.broker.wait(&review.id, lost) => {
                now?;
                Err(Failure::new(Failure::INTERRUPTED, "the review was revised, taken over or closed meanwhile"))
            }
        };
        let attempt = Attempt {
            model: spent.model,
            calls: spent.calls,
            usage: spent.usage.unwrap_or_default(),
            seconds: started.elapsed().as_secs_f64(),
            ..Attempt::new(review, reviewer.name())
        };
        let review = review.clone();
        let attempt = self
            .broker
            .unblock(move |broker| record(broker, case, outcome, attempt))
            .await?;
        (self.listener)(&review, Progress::Finished(&attempt));
        Ok(Some(attempt))
    }

    fn open(&self, id: &str, actor: &Actor, room: usize) -> Result<Option<Case>, Error> {
        let held = match self.broker.hold(id, actor) {
            Err(error)
                if [Code::WrongState, Code::StaleRound, Code::NeedsPerson]
                    .contains(&error.code()) =>
            {
                None
            }
            held => held?,
        };
        let Some(held) = held else { return Ok(None) };
        let mut history = self.broker.history(id)?;
        if history.review.proposal_id != held.review.proposal_id {
            return Ok(None);
        }
        history.review = held.review.clone();
        let diff = history
            .proposal()
            .and_then(|proposal| proposal.diff.as_ref());
        let change = diff.map(|diff| self.broker.change(diff)).transpose()?;
        let dossier = Dossier::new(
            &history,
            change.as_ref(),
            &self.exclusions,
            (self.guidance)(),
            room,
        );
        if dossier.is_empty() {
            held.pass_on("a model may be shown none of its files", &dossier.skipped)?;
            return Ok(None);
        }
        Ok(Some(Case {
            held,
            history,
            change,
            dossier,
        }))
    }

    /// Shows the change, in as many parts as it takes. Every part must be approved.
    async fn ask(
        &self,
        case: &Case,
        reviewer: &dyn Reviewer,
        mut room: usize,
        spent: &mut Spent,
    ) -> Result<Judgement, Failure> {
        let mut dossier = case.dossier.clone();
        let mut opinions: Vec<Judgement> = Vec::new();
        while !dossier.is_empty() {
            let (part, parts) = (
                opinions.len() + 1,
                opinions.len() + dossier.parts_needed(room),
            );
            if parts > MOST_PARTS {
                let message = format!(
                    "the change would take {parts} parts, and the limit is {MOST_PARTS}; split it, or use a larger model"
                );
                return Err(Failure::new("too_large", message));
            }
            (self.listener)(
                &case.history.review,
                Progress::Asking {
                    reviewer: reviewer.name(),
                    part,
                    parts,
                },
            );
            let mut rest = dossier.clone();
            let brief = rest.next_brief(room);
            match self.opinion(case, reviewer, &brief, spent).await {
                Ok(opinion) => {
                    opinions.push(opinion);
                    dossier = rest;
                }
                Err(failure)
                    if failure.class == Failure::TOO_LONG
                        && room.min(brief.prompt().len()) > LEAST_ROOM =>
                {
                    room = LEAST_ROOM.max(room.min(brief.prompt().len()) / 3);
                }
                // One part's objection stands, whatever became of the rest.
                Err(failure) if opinions.iter().any(|it| it.decision != Decision::Approved) => {
                    let note = format!(
                        "From part {part} on, the change was not reviewed: {}",
                        failure.message
                    );
                    opinions.push(Judgement::new(Decision::ChangesRequested).because(note));
                    break;
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(Judgement {
            skipped: dossier.skipped,
            ..combine(opinions)
        })
    }

    /// The verdict on one brief, asking a second time if the first answer cannot be used.
    async fn opinion(
        &self,
        case: &Case,
        reviewer: &dyn Reviewer,
        brief: &Brief,
        spent: &mut Spent,
    ) -> Result<Judgement, Failure> {
        let mut reminder = None;
        let mut replies = Vec::new();
        loop {
            spent.calls += 1;
            let answer = reviewer.read(reminder.as_ref().unwrap_or(brief)).await;
            spent.usage = Some(
                spent
                    .usage
                    .map_or(answer.usage, |usage| usage.plus(answer.usage)),
            );
            spent.model = answer.model.or(spent.model.take());
            let (read, may_repeat) = match answer.content {
                Content::Failed(mut failure) => {
                    replies.extend(failure.reply.take());
                    return Err(with_replies(failure, &replies));
                }
                Content::Judgement(judgement) => (reply::consistent(judgement), false),
                Content::Text(text) => {
                    let untrusted = case.untrusted();
                    let untrusted: Vec<&str> = untrusted.iter().map(AsRef::as_ref).collect();
                    let read = reply::parse(&text, &untrusted);
                    replies.push(text);
                    (read, reminder.is_none())
                }
            };
            match read.and_then(|judgement| without_dismissed(judgement, &case.history)) {
                Ok(judgement) => return Ok(judgement),
                Err(problem) if may_repeat => {
                    (self.listener)(
                        &case.history.review,
                        Progress::AskingAgain {
                            reviewer: reviewer.name(),
                            problem: &problem,
                        },
                    );
                    reminder = Some(brief.with_reminder(&problem));
                }
                Err(problem) => {
                    let failure = Failure::new(
                        "unclear_reply",
                        format!("the reply is no verdict, because {problem}"),
                    );
                    return Err(with_replies(failure, &replies));
                }
            }
        }
    }
}

/// A claimed review, ready to be shown.
struct Case {
    held: Held,
    history: History,
    change: Option<Change>,
    dossier: Dossier,
}

impl Case {
    /// Every text of the proposal's that the reviewer may have read.
    fn untrusted(&self) -> Vec<std::borrow::Cow<'_, str>> {
        let history = &self.history;
        let words = history
            .proposal()
            .and_then(|it| it.description.as_ref())
            .into_iter();
        let words = words
            .chain([&history.review.intent])
            .chain(history.messages.iter().map(|it| &it.body));
        let files = self.change.iter().flat_map(|change| &change.files);
        let contents = files
            .filter(|file| !file.binary)
            .flat_map(|file| [&file.before, &file.after])
            .flatten();
        let bytes = contents
            .map(|blob| &blob.bytes)
            .chain(self.change.iter().map(|change| &change.text));
        words
            .map(Into::into)
            .chain(bytes.map(|bytes| String::from_utf8_lossy(bytes)))
            .collect()
    }
}

fn with_replies(failure: Failure, replies: &[String]) -> Failure {
    let kept: Vec<&str> = replies
        .iter()
        .map(|reply| clip(reply, KEPT_BYTES / 2))
        .collect();
    Failure {
        reply: (!kept.is_empty()).then(|| kept.join("\n\n--- asked again ---\n\n")),
        ..failure
    }
}

/// Drops findings that were dismissed before. A request for changes that rested on them alone is
/// not turned into an approval, but it does not send the proposer round again either.
fn without_dismissed(mut judgement: Judgement, history: &History) -> Result<Judgement, String> {
    let words = |text: &str| -> std::collections::BTreeSet<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let dismissed: Vec<_> = history
        .findings
        .iter()
        .filter(|it| it.dismissal.is_some())
        .collect();
    let is_repeat = |remark: &Remark| {
        dismissed.iter().any(|old| {
            let (now, then) = (words(&remark.message), words(&old.message));
            let same_file = remark
                .path
                .as_deref()
                .unwrap_or_default()
                .ends_with(old.path.as_deref().unwrap_or_default());
            same_file && now.intersection(&then).count() * 5 >= now.union(&then).count() * 4
        })
    };
    let raised = judgement.findings.len();
    judgement.findings.retain(|remark| !is_repeat(remark));
    let nothing_new = judgement
        .findings
        .iter()
        .all(|it| it.severity == Severity::Info);
    if judgement.decision == Decision::ChangesRequested
        && judgement.findings.len() < raised
        && nothing_new
    {
        return Err("it objected only with findings that have been dismissed".to_owned());
    }
    Ok(judgement)
}

fn combine(mut opinions: Vec<Judgement>) -> Judgement {
    if opinions.len() == 1 {
        return opinions.swap_remove(0);
    }
    let approved =
        !opinions.is_empty() && opinions.iter().all(|it| it.decision == Decision::Approved);
    let share = KEPT_BYTES / (opinions.len() + 1);
    let summaries = opinions.iter().zip(1..).filter_map(|(it, part)| {
        Some(format!("Part {part}: {}", clip(it.reason.as_ref()?, share)))
    });
    let reason = summaries.collect::<Vec<_>>().join("\n\n");
    Judgement {
        findings: opinions.into_iter().flat_map(|it| it.findings).collect(),
        ..Judgement::new(if approved {
            Decision::Approved
        } else {
            Decision::ChangesRequested
        })
        .because(reason)
    }
}

fn record(
    broker: &Broker,
    case: Case,
    outcome: Result<Judgement, Failure>,
    attempt: Attempt,
) -> Result<Attempt, Error> {
    let Case { held, history, .. } = case;
    let mut judgement = match outcome {
        Ok(judgement) => Judgement {
            seen: Some(history.review.proposal_id),
            ..judgement
        },
        Err(failure) => return held.fail(attempt, failure),
    };
    // Clients that follow the discussion must find the answer to their reply there.
    let awaits_answer = history
        .messages
        .last()
        .is_some_and(|it| it.role == Role::Proposer && it.round == history.review.round);
    if let Some(summary) = judgement.reason.clone().filter(|_| awaits_answer) {
        let answer = Comment {
            author: Some(attempt.reviewer.clone()),
            ..Comment::new(Role::Reviewer, Origin::Peer, summary)
        };
        // The verdict carries the same words, so a refusal here loses nothing.
        let _ = broker.comment(&history.review.id, answer);
    }
    let mut given = held.pronounce(attempt.clone(), judgement.clone());
    if let Err(error) = &given
        && [Code::InvalidDiff, Code::TooLarge].contains(&error.code())
        && judgement.counter_patch.take().is_some()
    {
        let reason = judgement.reason.take().unwrap_or_default();
        let note = format!(
            "{}\n\n(The reviewer's patch was dropped: {error})",
            clip(&reason, KEPT_BYTES)
        );
        given = held.pronounce(attempt.clone(), judgement.clone().because(note));
    }
    given.or_else(|error| {
        let failure = Failure::new(
            Failure::INTERRUPTED,
            format!("the verdict could not be recorded: {error}"),
        );
        held.fail(
            attempt,
            Failure {
                reply: judgement.reason,
                ..failure
            },
        )
    })
}
