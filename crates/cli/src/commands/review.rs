//! `gdd review`: propose a change and wait for the verdict.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gdd_review_broker::{Code, Diff, History, Identity, Review, Submission};
use gdd_tandem::{Lineup, Source};

use crate::Outcome;
use crate::context::{Context, block_on, read_input, text_argument};
use crate::failure::Failure;
use crate::reviewing::by::{self, TimeoutFlag};
use crate::reviewing::waiting::WaitFlags;
use crate::reviewing::{DatabaseFlag, Queue, is_attended, report, short};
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
        refuse_unrelated(&args, &submission, &earlier)?;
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
    let review = match rejoined(&args, &submission, &queue, &lineup)? {
        Some(review) => review,
        None => queue.broker.submit(submission).map_err(refused)?.review,
    };
    announce(context, &queue.broker.history(&review.id)?)?;

    if !args.waiting.is_zero() {
        block_on(by::verdict(&queue, &bench, &lineup, &args.waiting, &review))?;
    }
    let history = queue.broker.history(&review.id)?;
    if history.review.approved && has_moved_on(context, &args, &queue, &history) {
        ui::warn(
            "the files have changed since they were proposed; the approval is for what the reviewer saw",
        );
    }
    report::conclude(context, &history, &args.source_words())
}

fn refused(error: gdd_review_broker::Error) -> Failure {
    let hint = match error.code() {
        Code::InvalidDiff => "make the diff again from the files as they are now",
        Code::WrongState => "start a new review, without --revise",
        _ => return error.into(),
    };
    Failure::from(error).hint(hint)
}

impl Args {
    /// `None` if the change does not come from git.
    fn source(&self) -> Option<Source> {
        (!self.no_diff && self.diff.is_none()).then(|| match &self.revision {
            Some(revision) => Source::Revision(revision.clone()),
            None if self.staged => Source::Staged,
            None => Source::Uncommitted,
        })
    }

    /// The arguments that name the same source again.
    fn source_words(&self) -> String {
        match self.source() {
            Some(Source::Revision(revision)) => format!(" {revision}"),
            Some(Source::Staged) => " --staged".to_owned(),
            Some(_) => String::new(),
            None if self.no_diff => " --no-diff --description TEXT".to_owned(),
            None => " --diff FILE".to_owned(),
        }
    }
}

/// A bare `--revise` takes the uncommitted work, which may have nothing to do with the review.
fn refuse_unrelated(
    args: &Args,
    submission: &Submission,
    earlier: &History,
) -> Result<(), Failure> {
    let (Some(Source::Uncommitted), None, Some(Diff::Ready(now))) =
        (args.source(), &args.intent, &submission.diff)
    else {
        return Ok(());
    };
    let diffs = earlier.proposals.iter().filter_map(|it| it.diff.as_ref());
    let known: BTreeSet<_> = diffs
        .flat_map(|diff| &diff.files)
        .map(|it| &it.path)
        .collect();
    if now.files.iter().any(|file| known.contains(&file.path)) {
        return Ok(());
    }
    Err(Failure::new("the uncommitted work touches none of that review's files")
        .hint("name what to review, such as HEAD, A..B or --diff FILE; or, if this is meant, give it an --intent"))
}

/// The review to go on with, when a person runs the same command again to review it themselves.
/// Anyone else is only told that the change has a review already.
fn rejoined(
    args: &Args,
    submission: &Submission,
    queue: &Queue,
    lineup: &Lineup,
) -> Result<Option<Review>, Failure> {
    let (None, Some(Diff::Ready(change))) = (&args.revise, &submission.diff) else {
        return Ok(None);
    };
    let Some(twin) = gdd_tandem::open_review_of(&queue.broker, change)? else {
        return Ok(None);
    };
    let id = short(&twin.id);
    if twin.status.is_decided() {
        ui::warn(format!(
            "review {id} asks for changes to this very diff; `gdd reviews show {id}` says why"
        ));
    } else if is_attended()
        && lineup.reviewers().is_empty()
        && twin.intent == submission.intent
        && args.description.is_none()
    {
        ui::status("This change is under review already.");
        return Ok(Some(twin));
    } else {
        ui::hint(format!(
            "review {id} has this change too; `gdd reviews wait {id}` goes on with that one"
        ));
    }
    Ok(None)
}

/// Whether the index or the working tree no longer holds what was approved.
fn has_moved_on(context: &Context, args: &Args, queue: &Queue, history: &History) -> bool {
    let source = args
        .source()
        .filter(|it| !matches!(it, Source::Revision(_)));
    let now = source.and_then(|source| context.project.change(&source).ok()?);
    let diff = history.proposal().and_then(|it| it.diff.as_ref());
    let approved = diff.and_then(|diff| queue.broker.change(diff).ok());
    now.zip(approved)
        .is_some_and(|(now, approved)| now.change.text != approved.text)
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
    } else if let Some(source) = args.source() {
        let what = match &source {
            Source::Revision(revision) => format!("in {revision}"),
            Source::Staged => "in the index".to_owned(),
            _ => "in the working tree".to_owned(),
        };
        let Some(found) = context.project.change(&source)? else {
            let failure = Failure::new(format!("nothing to review: no changes {what}"));
            return Err(failure.hint(match source {
                Source::Staged => {
                    "`git add` it, or leave out --staged to review all uncommitted work"
                }
                _ => "`gdd review HEAD` reviews the last commit, and `gdd review A..B` a range",
            }));
        };
        found.caveat.iter().for_each(ui::warn);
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
fn announce(context: &Context, history: &History) -> Result<(), Failure> {
    let review = &history.review;
    let diff = history.proposal().and_then(|it| it.diff.as_ref());
    if context.json {
        ui::status(&review.id);
    } else {
        ui::out(&review.id)?;
    }
    let size = diff.map_or("no diff".to_owned(), |diff| report::size(&diff.files));
    let intent = ui::paint(ui::BOLD, ui::one_line(&review.intent, 72));
    ui::status(format!("Round {}: {intent} ({size})", review.round));
    for repair in diff.iter().flat_map(|diff| &diff.repairs) {
        ui::warn(format!("repaired the diff: {repair}"));
    }
    Ok(())
}
