//! The moves of `gdd reviews`, and `apply`.

use std::path::PathBuf;

use gdd_review_broker::{Code, Comment, Decision, Diff, Error, Judgement, Origin, Role};
use serde_json::json;

use super::id::Id;
use super::proposal_of;
use crate::Outcome;
use crate::context::{Context, read_input, text_argument};
use crate::failure::{Exit, Failure};
use crate::reviewing::next_step::quoted;
use crate::reviewing::report::{self, Report};
use crate::reviewing::{Queue, actor, agent_of_shell, short};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(super) struct Target {
    #[command(flatten)]
    id: Id,

    /// The reason or the comment; - reads stdin
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

impl Target {
    pub(super) fn read(&self, queue: &Queue) -> Result<(String, Option<String>), Failure> {
        Ok((self.id.resolve(queue)?, self.message()?))
    }

    fn message(&self) -> Result<Option<String>, Failure> {
        let message = self.message.as_deref();
        message.map(|text| text_argument(text, 1)).transpose()
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Judge {
    #[command(flatten)]
    target: Target,

    /// Offer this diff in place of the proposed one; - reads stdin
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    /// Refuse if the review has moved on from this round
    #[arg(long, value_name = "N")]
    round: Option<u32>,
}

impl Judge {
    /// The proposal of `--round`.
    fn seen(&self, queue: &Queue, id: &str) -> Result<Option<i64>, Failure> {
        let find = |round| Ok(proposal_of(&queue.broker.history(id)?, round)?.id);
        self.round.map(find).transpose()
    }
}

pub(super) fn judge(context: &Context, queue: &Queue, args: &Judge, decision: Decision) -> Outcome {
    if decision == Decision::Approved && args.patch.is_some() {
        return Err(Failure::new("a counter-patch cannot come with an approval")
            .hint("offer it with `gdd reviews request-changes ID -m WHY --patch FILE`"));
    }
    let mut judgement = Judgement::new(decision);
    let id = args.target.id.to_judge(queue)?;
    judgement.reason = args.target.message()?;
    judgement.counter_patch = args
        .patch
        .as_deref()
        .map(|file| read_input(file, 32))
        .transpose()?
        .map(Diff::Text);
    judgement.seen = args.seen(queue, &id)?;
    let by = actor();
    let review = queue.broker.judge(&id, &by, judgement).map_err(refused)?;
    if args.patch.is_some() {
        let patch = queue.broker.history(&id)?.counter_patches.pop();
        for repair in patch.iter().flat_map(|patch| &patch.diff.repairs) {
            ui::warn(format!("repaired the patch: {repair}"));
        }
    }
    if review.approved && by.origin == Origin::Script {
        ui::status("Recorded as a script's approval, because this is not a person's terminal.");
        report::mention_script_approval(context, &review);
    }
    let headline = format!("{}, round {}", report::headline(&review), review.round);
    let exit = done(context, queue, &id, &headline)?;
    // gdd overturns a script's approval beside a secret, or beside a person's open error.
    if decision == Decision::Approved && !review.approved {
        review.verdict_reason.iter().for_each(ui::warn);
        return Ok(Exit::No);
    }
    Ok(exit)
}

#[derive(Debug, clap::Args)]
pub(super) struct Say {
    #[command(flatten)]
    judge: Judge,

    /// The side to speak for. The proposer's answer to a request for changes asks for another look
    #[arg(
        long = "as",
        value_name = "ROLE",
        default_value = "reviewer",
        conflicts_with = "patch"
    )]
    role: Role,
}

pub(super) fn comment(context: &Context, queue: &Queue, args: &Say) -> Outcome {
    if args.judge.patch.is_some() {
        return judge(context, queue, &args.judge, Decision::Comment);
    }
    let (id, message) = args.judge.target.read(queue)?;
    let seen = args.judge.seen(queue, &id)?;
    let by = actor();
    let mut comment = Comment::new(args.role, by.origin, message.unwrap_or_default());
    (comment.author, comment.seen) = (Some(by.name), seen);
    queue.broker.comment(&id, comment).map_err(refused)?;
    done(context, queue, &id, "Commented")
}

pub(super) fn withdraw(context: &Context, queue: &Queue, args: &Target) -> Outcome {
    let (id, message) = args.read(queue)?;
    queue.broker.withdraw(&id, &actor(), message.as_deref())?;
    done(context, queue, &id, "Withdrawn")
}

pub(super) fn close(context: &Context, queue: &Queue, args: &Target) -> Outcome {
    let (id, message) = args.read(queue)?;
    if let Some(text) = message.filter(|_| queue.broker.review(&id).is_ok_and(|it| it.approved)) {
        let by = actor();
        let mut comment = Comment::new(Role::Proposer, by.origin, text);
        comment.author = Some(by.name);
        queue.broker.comment(&id, comment)?;
    }
    queue.broker.close_by(&id, &actor())?;
    done(context, queue, &id, "Closed")
}

pub(super) fn cancel(context: &Context, queue: &Queue, id: &Id) -> Outcome {
    let id = id.running(queue)?;
    let review = queue.broker.cancel(&id, &actor())?;
    let exit = done(context, queue, &id, "Cancelled")?;
    let id = short(&id);
    let who = quoted(review.assigned_to.as_deref().unwrap_or("auto"));
    ui::hint(format!(
        "`gdd reviews wait {id} --by {who}` starts it again, and `gdd reviews withdraw {id}` ends it"
    ));
    Ok(exit)
}

pub(super) fn apply(context: &Context, queue: &Queue, id: &Id) -> Outcome {
    let history = queue.broker.history(&id.resolve(queue)?)?;
    let review = &history.review;
    let applied = queue
        .project
        .apply_review(&queue.broker, &history, &queue.settings.exclude)
        .map_err(|error| match error {
            gdd_tandem::Error::NotApproved { .. } if !review.approved => {
                Failure::from(error).exit(report::exit(review))
            }
            gdd_tandem::Error::NotApproved { .. } | gdd_tandem::Error::Conflict { .. } => {
                Failure::from(error).exit(Exit::No)
            }
            other => other.into(),
        })?;
    let touched = applied.written.len() + applied.deleted.len();
    if context.json {
        ui::json(
            &json!({"review_id": review.id, "written": applied.written, "deleted": applied.deleted}),
        )?;
    } else if touched == 0 {
        ui::out("The working tree already holds this change")?;
    } else {
        ui::out(format!("Applied to {}", report::count(touched, "file")))?;
    }
    Ok(Exit::Done)
}

fn done(context: &Context, queue: &Queue, id: &str, what: &str) -> Outcome {
    let history = queue.broker.history(id)?;
    if context.json {
        ui::json(&Report::new(&history))?;
    } else {
        ui::out(format!(
            "{what}: {}",
            ui::one_line(&format!("{} {}", short(id), history.review.intent), 80)
        ))?;
    }
    Ok(Exit::Done)
}

pub(super) fn refused(error: Error) -> Failure {
    let hint = match error.code() {
        Code::NeedsPerson if agent_of_shell().is_some() => "ask the user",
        Code::NeedsPerson => {
            "run this on a terminal, or use the page that `gdd serve --open` shows"
        }
        Code::StaleRound => "`gdd reviews show` prints it",
        Code::InvalidArgument => "-m TEXT gives the reason or the comment",
        _ => return error.into(),
    };
    Failure::from(error).hint(hint)
}
