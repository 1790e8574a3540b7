//! `gdd review`: propose a change and wait for the verdict.

use std::path::PathBuf;

use gdd_review_broker::{Code, Diff, Identity, Receipt, Submission};
use gdd_tandem::{Lineup, Source};

use crate::Outcome;
use crate::context::{Context, block_on, read_input, text_argument};
use crate::failure::Failure;
use crate::reviewing::by::{self, TimeoutFlag};
use crate::reviewing::waiting::WaitFlags;
use crate::reviewing::{DatabaseFlag, Queue, is_attended, report};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A commit, or a range A..B [default: all uncommitted work, untracked files too]
    #[arg(value_name = "REV", group = "source")]
    revision: Option<String>,

    /// Review what is staged
    #[arg(long, group = "source")]
    staged: bool,

    /// Review a diff, already applied or not; - reads stdin
    #[arg(long, value_name = "FILE", group = "source")]
    diff: Option<PathBuf>,

    /// Review the description alone, as for a plan
    #[arg(long, group = "source", requires = "description")]
    no_diff: bool,

    /// What the change is for, in a line [default: the commit's subject]
    #[arg(long, value_name = "TEXT")]
    intent: Option<String>,

    /// The explanation or the plan, in Markdown; - reads stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,

    /// Make this the next round of an earlier review
    #[arg(long, value_name = "ID")]
    revise: Option<String>,

    /// Who reviews: a peer, auto, council or human [default: review.by, else auto if a peer is
    /// enabled, else human]
    #[arg(long, value_name = "WHO")]
    by: Option<String>,

    #[command(flatten)]
    waiting: WaitFlags,

    #[command(flatten)]
    timeout: TimeoutFlag,

    #[command(flatten)]
    database: DatabaseFlag,

    #[command(flatten)]
    identity: IdentityFlags,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Identity")]
struct IdentityFlags {
    /// The kind of proposer [default: the agent whose shell this is, else human on a terminal, else cli]
    #[arg(long, value_name = "TYPE")]
    agent: Option<String>,

    /// The proposer's role
    #[arg(long, default_value = "proposer")]
    role: String,

    /// The phase of the work
    #[arg(long, default_value = "0")]
    phase: String,

    /// The plan within the phase
    #[arg(long)]
    plan: Option<String>,

    /// The task within the plan
    #[arg(long)]
    task: Option<String>,

    /// The kind of review [default: code_change, or plan_review with --no-diff]
    #[arg(long)]
    category: Option<String>,
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    let mut submission = submission(context, &args)?;
    let queue = Queue::create(context, &args.database)?;
    let mut who = args.by.clone();
    if let Some(prefix) = &args.revise {
        let earlier = queue.broker.history(&queue.resolve(prefix)?)?;
        if args.intent.is_none() {
            submission.intent.clone_from(&earlier.review.intent);
        }
        let description = earlier.proposal().and_then(|it| it.description.clone());
        submission.description = submission.description.or(description);
        submission.category.clone_from(&args.identity.category);
        submission.project = None;
        who = who.or(earlier.review.assigned_to);
        submission.revises = Some(earlier.review.id);
    }
    let bench = args.timeout.bench(context, &queue)?;
    let lineup = match &who {
        Some(who) => bench.named(who)?,
        None if args.waiting.is_zero() => Lineup::default(),
        None => bench.usual()?,
    };
    submission.assigned_to = who.map(|_| lineup.assignment().to_owned());
    let receipt = queue
        .broker
        .submit(submission)
        .map_err(|error| match error.code() {
            Code::InvalidDiff => {
                Failure::from(error).hint("make the diff again from the files as they are now")
            }
            Code::WrongState => Failure::from(error).hint("start a new review, without --revise"),
            _ => error.into(),
        })?;
    announce(context, &receipt)?;

    if !args.waiting.is_zero() {
        block_on(by::verdict(
            &queue,
            &bench,
            &lineup,
            &args.waiting,
            &receipt.review,
        ))?;
    }
    report::conclude(context, &queue.broker.history(&receipt.review.id)?)
}

fn submission(context: &Context, args: &Args) -> Result<Submission, Failure> {
    let flags = &args.identity;
    let agent = flags
        .agent
        .as_deref()
        .or(crate::reviewing::agent_of_shell())
        .unwrap_or(if is_attended() { "human" } else { "cli" });
    let mut identity = Identity::new(agent, &flags.role, &flags.phase);
    (identity.plan, identity.task) = (flags.plan.clone(), flags.task.clone());
    let mut submission = Submission::new("", identity);
    submission.description = args
        .description
        .as_deref()
        .map(|text| text_argument(text, 1))
        .transpose()?;

    if args.no_diff {
        let first_line = submission
            .description
            .iter()
            .flat_map(|text| text.lines())
            .find(|it| !it.trim().is_empty());
        submission.intent =
            ui::one_line(first_line.unwrap_or_default().trim_start_matches('#'), 100);
    } else if let Some(file) = &args.diff {
        submission.diff = Some(Diff::Text(read_input(file, 32)?));
        let name = file.file_name().filter(|name| *name != "-");
        submission.intent = name.map_or("A diff from stdin".into(), |name| {
            name.to_string_lossy().into_owned()
        });
    } else {
        let (source, what) = match &args.revision {
            Some(revision) => (Source::Revision(revision.clone()), format!("in {revision}")),
            None if args.staged => (Source::Staged, "in the index".to_owned()),
            None => (Source::Uncommitted, "in the working tree".to_owned()),
        };
        let Some(found) = context.project.change(&source)? else {
            let failure = Failure::new(format!("nothing to review: no changes {what}"));
            return Err(failure
                .hint("`gdd review HEAD` reviews the last commit, and `gdd review A..B` a range"));
        };
        if found.lacks_parent {
            ui::warn(
                "this shallow clone lacks the commit's parent, so every file shows as new; `git fetch --deepen=1` brings it",
            );
        }
        submission.intent = found
            .subject
            .filter(|it| !it.trim().is_empty())
            .unwrap_or(format!("Changes {what}"));
        submission.description = submission.description.or(found.body);
        submission.diff = Some(Diff::Ready(found.change));
    }

    if let Some(intent) = &args.intent {
        submission.intent.clone_from(intent);
    }
    let category = if args.no_diff {
        "plan_review"
    } else {
        "code_change"
    };
    submission.category = Some(flags.category.as_deref().unwrap_or(category).to_owned());
    submission.project = Some(context.project.name());
    submission.worktree = context.project.work_tree().to_str().map(str::to_owned);
    Ok(submission)
}

/// Prints the id before anything can go wrong, so that the review can always be found again.
fn announce(
    context: &Context,
    Receipt {
        review, proposal, ..
    }: &Receipt,
) -> Result<(), Failure> {
    if context.json {
        ui::status(&review.id);
    } else {
        ui::out(&review.id)?;
    }
    let size = proposal
        .diff
        .as_ref()
        .map_or("no diff".to_owned(), |diff| report::size(&diff.files));
    let intent = ui::paint(ui::BOLD, ui::one_line(&review.intent, 72));
    ui::status(format!("Round {}: {intent} ({size})", review.round));
    for repair in proposal.diff.iter().flat_map(|diff| &diff.repairs) {
        ui::warn(format!("repaired the diff: {repair}"));
    }
    Ok(())
}
