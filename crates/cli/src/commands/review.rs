//! `gdd review`: propose a change and wait for the verdict.

use std::path::{Path, PathBuf};

use gdd_review_broker::{Broker, Code, History, Identity};
use gdd_tandem::pull_request::PullRequest;
use gdd_tandem::{Draft, Error, Lineup, Proposed, Source, queue};

use crate::Outcome;
use crate::context::{Context, block_on, document_argument, read_input, user_config_path};
use crate::failure::{Exit, Failure};
use crate::reviewing::by::{self, TimeoutFlag, ask_the_user};
use crate::reviewing::format::FormatFlag;
use crate::reviewing::next_step::quoted;
use crate::reviewing::waiting::WaitFlags;
use crate::reviewing::{
    DatabaseFlag, Queue, actor, agent_of_shell, background, is_attended, pull_request, report,
    settings, short,
};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A commit, or a range A..B [default: all uncommitted work, untracked files too]
    #[arg(value_name = "REV", group = "source")]
    revision: Option<String>,

    /// Review what is staged
    #[arg(long, group = "source")]
    staged: bool,

    /// Review everything since the default branch, committed or not
    #[arg(long, group = "source")]
    branch: bool,

    /// Review a pull request on GitHub, GitLab or Gitea; after a push, its review goes on
    #[arg(
        long,
        value_name = "NUMBER|URL",
        group = "source",
        conflicts_with_all = ["paths", "only"]
    )]
    pr: Option<String>,

    /// Post the findings to that pull request, and a status to its head
    #[arg(
        long,
        requires = "pr",
        conflicts_with_all = [
            "revision", "staged", "branch", "diff", "no_diff", "paths", "only",
            "print_prompt", "dry_run", "background",
        ]
    )]
    post: bool,

    /// Review only these files and folders
    #[arg(last = true, value_name = "PATH", conflicts_with = "no_diff")]
    paths: Vec<PathBuf>,

    /// The same for one path, named from the top of the repository; may be repeated
    #[arg(
        long,
        value_name = "PATH",
        allow_hyphen_values = true,
        conflicts_with = "no_diff"
    )]
    only: Vec<String>,

    /// Review a diff, already applied or not; - reads stdin
    #[arg(long, value_name = "FILE", group = "source")]
    diff: Option<PathBuf>,

    /// Review the description alone, as for a plan
    #[arg(long, group = "source", requires = "description")]
    no_diff: bool,

    /// What the change is for, in a line [default: the commit's subject]
    #[arg(long, value_name = "TEXT")]
    intent: Option<String>,

    /// The explanation or the plan, in Markdown: the text, a file of prose such as PLAN.md, or - for stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,

    /// Make this the next round of an earlier review
    #[arg(long, value_name = "ID")]
    revise: Option<String>,

    /// Who reviews: a peer, auto, council or human; repeat it for a panel of up to 6 [default:
    /// review.by, else auto if a peer is enabled, else human]
    #[arg(long, value_name = "WHO")]
    by: Vec<String>,

    /// Print the prompt that the reviewer would get; store nothing and call no one
    #[arg(long, conflicts_with = "format")]
    print_prompt: bool,

    /// Estimate the calls, tokens and cost; store nothing and call no one
    #[arg(long, conflicts_with_all = ["print_prompt", "format"])]
    dry_run: bool,

    /// Return at once, and have the review go on in the background; see `gdd status`
    #[arg(long, conflicts_with_all = ["wait", "print_prompt", "dry_run"])]
    background: bool,

    #[command(flatten)]
    waiting: WaitFlags,

    #[command(flatten)]
    format: FormatFlag,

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
    #[arg(long)]
    phase: Option<String>,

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

pub(crate) fn run(context: &Context, mut args: Args) -> Outcome {
    let context = &args.format.apply(context)?;
    args.only = args.paths_from_top(context)?;
    let request = (args.pr.as_ref()).map(|name| pull_request::open(context, name, args.post));
    let request = request.transpose()?;
    let context = &pull_request::context(context, request.as_ref());
    let mut draft = draft(context, &args, request.as_ref())?;
    if args.print_prompt || args.dry_run {
        return print_prompt(context, &args, draft);
    }
    let queue = Queue::create(context, &args.database)?;
    let broker = &queue.broker;
    if let Some(prefix) = &args.revise {
        draft.revise(broker.history(&queue.resolve(prefix)?)?);
    }
    let bench = args.timeout.bench(context, &queue.settings)?;
    let drafted = match draft.by {
        None if args.waiting.is_zero() => Lineup::default(),
        _ => draft.lineup(&bench).map_err(ask_the_user)?,
    };
    let proposed = (context.project)
        .propose(broker, draft, args.identity.resolve(), actor().origin)
        .map_err(|error| refused(error, &args))?;
    proposed.warnings.iter().for_each(ui::warn);
    mention_earlier(&proposed, args.revise.is_some());
    let review = &proposed.review;
    announce(context, &broker.history(&review.id)?)?;

    if !args.waiting.is_zero() {
        let lineup = proposed.lineup(&bench, drafted).map_err(ask_the_user)?;
        if !args.background {
            let review = broker.resume(&review.id)?;
            block_on(by::verdict(&queue, &bench, &lineup, &args.waiting, &review))?;
        } else if background::send(&queue, &bench, &lineup, review)? {
            ui::status("The review goes on in the background; `gdd status` shows how it stands.");
        }
    }
    let history = broker.history(&review.id)?;
    check_not_replaced(&args, review.round, &history)?;
    if history.review.approved && !proposed.repeated && proposed.has_moved_on(broker) {
        ui::warn(
            "the files have changed since they were proposed; the approval is for what the reviewer saw",
        );
    }
    let outcome = report::conclude(context, &history, &args.source_words(), &proposed.warnings);
    match request.filter(|_| args.post) {
        // A closed pipe, as under `| head`, must not keep the review from being posted.
        Some(request) => {
            pull_request::post(&request, broker, &history).and_then(|exit| outcome.map(|_| exit))
        }
        None => outcome,
    }
}

/// The approval of a later round does not answer for the plan, commit or diff that this command sent.
/// Uncommitted work is one thing, whichever command last sent it.
fn check_not_replaced(args: &Args, own_round: u32, history: &History) -> Result<(), Failure> {
    let review = &history.review;
    let is_fixed = matches!(args.source(), None | Some(Source::Revision(_)));
    if !is_fixed || !review.approved || review.round == own_round {
        return Ok(());
    }
    let message = format!(
        "round {own_round} has no approval: another command replaced it, and round {} was approved",
        review.round
    );
    let hint = format!("`gdd reviews show {}` has that round", short(&review.id));
    Err(Failure::new(message).hint(hint).exit(Exit::Undecided))
}

fn print_prompt(context: &Context, args: &Args, mut draft: Draft) -> Outcome {
    let project = &context.project;
    let settings = settings(project)?;
    let database = args.database.path(project)?;
    let stored = queue::open_existing(project, &database, user_config_path().as_deref())?;
    let broker = stored.map_or_else(|| Broker::in_memory(project.clone()), Ok)?;
    if let Some(prefix) = &args.revise {
        draft.revise(broker.history(&broker.resolve(prefix)?)?);
    }
    draft
        .foresee(&broker, actor().origin)
        .map_err(|error| refused(error, args))?;
    let bench = args.timeout.bench(context, &settings)?;
    if args.dry_run {
        let run = bench.dry_run(&broker, draft).map_err(ask_the_user)?;
        return super::cost::dry_run::show_review(context, &run);
    }
    let prompts = bench.preview(&broker, draft).map_err(ask_the_user)?;
    if prompts.is_empty() {
        ui::warn("there is no prompt, because a model may be shown none of these files");
    }
    if context.json {
        ui::json(&serde_json::json!({"prompts": prompts}))?;
        return Ok(Exit::Done);
    }
    for (part, prompt) in (1..).zip(&prompts) {
        if prompts.len() > 1 {
            ui::out(format!("===== Part {part} of {} =====", prompts.len()))?;
        }
        ui::raw(format!("{}\n", prompt.trim_end()).as_bytes())?;
    }
    Ok(Exit::Done)
}

fn refused(error: Error, args: &Args) -> Failure {
    let hint = match &error {
        Error::Diff(cause) if !cause.is_too_large() => {
            "make the diff again from the files as they are now".to_owned()
        }
        Error::Broker(cause) if cause.code() == Code::WrongState => {
            "start a new review, without --revise".to_owned()
        }
        Error::Unrelated { .. } => "name what to review, such as HEAD, A..B or --diff FILE; or, \
                                    if this is meant, give it an --intent"
            .to_owned(),
        Error::TurnedDown { review_id, .. } if agent_of_shell().is_some() => format!(
            "`gdd reviews show {}` says why. Change the code, or ask the user",
            short(review_id)
        ),
        Error::TurnedDown { review_id, .. } => format!(
            "`gdd reviews show {}` says why. Change the code, or have a person judge it with \
             `gdd review{} --by human`",
            short(review_id),
            args.source_words()
        ),
        _ => return ask_the_user(error),
    };
    Failure::from(error).hint(hint)
}

impl IdentityFlags {
    fn resolve(&self) -> Identity {
        let agent = self.agent.as_deref().or(agent_of_shell());
        let agent = agent.unwrap_or(if is_attended() { "human" } else { "cli" });
        let phase = self.phase.as_deref().unwrap_or(Identity::NO_PHASE);
        let mut identity = Identity::new(agent, &self.role, phase);
        (identity.plan, identity.task) = (self.plan.clone(), self.task.clone());
        identity
    }
}

impl Args {
    /// `None` if the change does not come from git.
    fn source(&self) -> Option<Source> {
        (!self.no_diff && self.diff.is_none()).then(|| match &self.revision {
            Some(revision) => Source::Revision(revision.clone()),
            None if self.staged => Source::Staged,
            None if self.branch => Source::Branch,
            None => Source::Uncommitted,
        })
    }

    /// The paths after `--` and those of `--only`, all named as the latter are.
    fn paths_from_top(&self, context: &Context) -> Result<Vec<String>, Failure> {
        let project = &context.project;
        let here = if context.placed {
            project.root()
        } else {
            Path::new(".")
        };
        let typed = self.paths.iter().map(|path| (here, path.as_path()));
        let only = (self.only.iter()).map(|path| (project.work_tree(), Path::new(path)));
        let paths = typed
            .chain(only)
            .map(|(folder, path)| project.path_from_top(folder, path));
        Ok(paths.collect::<Result<_, _>>()?)
    }

    /// The arguments that name the same source again.
    fn source_words(&self) -> String {
        if let Some(name) = &self.pr {
            let post = if self.post { " --post" } else { "" };
            return format!(" --pr {}{post}", quoted(name));
        }
        let source = match self.source() {
            Some(Source::Revision(revision)) => format!(" {revision}"),
            Some(Source::Staged) => " --staged".to_owned(),
            Some(Source::Branch) => " --branch".to_owned(),
            Some(_) => String::new(),
            None if self.no_diff => " --no-diff --description TEXT".to_owned(),
            None => " --diff FILE".to_owned(),
        };
        let only = self
            .only
            .iter()
            .map(|path| format!(" --only {}", quoted(path)));
        source + &only.collect::<String>()
    }
}

fn draft(context: &Context, args: &Args, request: Option<&PullRequest>) -> Result<Draft, Failure> {
    let project = &context.project;
    let description = args.description.as_deref();
    let description = description
        .map(|text| document_argument(text, 1))
        .transpose()?;
    let mut draft = match (request, args.source(), &args.diff) {
        (Some(request), ..) => request.draft(),
        (None, Some(source), _) => Draft::from_git_within(project, &source, &args.only)?
            .ok_or_else(|| {
                if !args.only.is_empty() {
                    return nothing_at(&args.only);
                }
                project
                    .left_out(&source)
                    .iter()
                    .flatten()
                    .for_each(ui::warn);
                nothing_to_review(&source)
            })?,
        (None, None, Some(file)) => {
            let name = file.file_name().filter(|name| *name != "-");
            let name = name.map_or("A diff from stdin".into(), |name| name.to_string_lossy());
            Draft::from_diff_within(project, &name, &read_input(file, 32)?, &args.only)
                .map_err(|error| refused(error, args))?
                .ok_or_else(|| nothing_at(&args.only))?
        }
        (None, None, None) => Draft::from_plan(project, description.clone().unwrap_or_default()),
    };
    draft.caveat().iter().for_each(ui::warn);
    draft.description = description.or(draft.description);
    draft.intent = args.intent.clone().or(draft.intent);
    draft.category.clone_from(&args.identity.category);
    draft.by = gdd_tandem::panel_name(&args.by);
    draft.is_from_agent = agent_of_shell().is_some();
    draft.is_awaited = !args.waiting.is_zero() && !args.print_prompt && !args.dry_run;
    Ok(draft)
}

fn nothing_at(paths: &[String]) -> Failure {
    let paths: Vec<String> = paths.iter().map(|path| quoted(path)).collect();
    let paths = ui::one_line(&paths.join(", "), 200);
    Failure::new(format!(
        "nothing to review: the change has nothing at {paths}"
    ))
    .hint("name files or folders, not patterns, and put any flags before `--`")
}

fn nothing_to_review(source: &Source) -> Failure {
    let commits = "`gdd review HEAD` reviews the last commit, and `gdd review A..B` a range";
    let (place, hint) = match source {
        Source::Revision(revision) => (revision.as_str(), commits),
        Source::Staged => (
            "the index",
            "`git add` it, or leave out --staged to review all uncommitted work",
        ),
        Source::Branch => ("this branch since it left the default one", commits),
        _ => ("the working tree", commits),
    };
    Failure::new(format!("nothing to review: no changes in {place}")).hint(hint)
}

/// Says what other reviews of the same change mean for this one.
fn mention_earlier(proposed: &Proposed, names_review: bool) {
    let review = &proposed.review;
    if review.round > 1 && !names_review && !proposed.repeated {
        let id = short(&review.id);
        ui::status(format!(
            "Review {id} is open on these files, so this is its next round."
        ));
    }
    if proposed.repeated {
        ui::status(match review.status.is_decided() {
            false => "This change is under review already.",
            true if review.approved => "These bytes are approved already, so nobody is asked.",
            true => "This very change has been turned down, so nobody is asked.",
        });
    } else if proposed.diverted {
        ui::warn("an earlier review turned this very diff down, so it goes to a person");
    } else if let Some(twin) = &proposed.twin {
        let id = short(&twin.id);
        if twin.status.is_decided() {
            ui::warn(format!(
                "review {id} asks for changes to this very diff; `gdd reviews show {id}` says why"
            ));
        } else {
            ui::hint(format!(
                "review {id} has this change too; `gdd reviews wait {id}` goes on with that one"
            ));
        }
    }
}

/// Prints the id before anything can go wrong, so that the review can always be found again.
fn announce(context: &Context, history: &History) -> Result<(), Failure> {
    let review = &history.review;
    let diff = history.proposal().and_then(|it| it.diff.as_ref());
    if context.json || context.format.is_some() {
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
