//! `gdd synod`: a question for a council of models.

mod council;
mod deliberate;
mod doctor;
mod progress;
mod render;
mod sessions;

use std::io::IsTerminal;
use std::path::PathBuf;

use gdd_tandem::{Council, CouncilError};

pub(crate) use self::council::{load, loader};
use crate::Outcome;
use crate::context::{Context, text_argument};
use crate::failure::{Exit, Failure};
use crate::ui;

/// A million characters of four bytes each fit in this.
const PROMPT_MIB: u64 = 4;
const LEGACY_MODES: [&str; 4] = ["review", "design", "debug", "idea"];

#[derive(Debug, clap::Args)]
#[command(
    disable_help_subcommand = true,
    after_help = "Examples:
  gdd synod \"Postgres or SQLite for the job queue?\"
  gdd synod --seat codex --seat gemini --seat ollama:qwen3 --target src \"Why does sync hang?\"
  git diff | gdd synod \"Is this safe to merge?\" -"
)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    question: Question,
    #[command(flatten)]
    conduct: Conduct,
    #[command(flatten)]
    panel: Panel,
    /// Show the roster, estimate the calls, tokens and cost, and ask nobody
    #[arg(long)]
    dry_run: bool,
    /// The same as `resume`
    #[arg(long = "continue", value_name = "ID")]
    resume: Option<Option<String>>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Go on with a deliberation, by default the newest unfinished one
    Resume {
        /// The deliberation's id, its start or its last six digits
        id: Option<String>,
    },
    /// Stop a deliberation, by default the newest running one; it can be resumed
    Cancel {
        /// The deliberation's id, its start or its last six digits
        id: Option<String>,
    },
    /// Show how far a deliberation has come, by default the newest
    Status {
        /// The deliberation's id, its start or its last six digits
        id: Option<String>,
    },
    /// List this project's deliberations, newest first
    List {
        /// Show at most this many
        #[arg(long, value_name = "N", default_value_t = 500)]
        limit: usize,
        /// Pass over this many first
        #[arg(long, value_name = "N", default_value_t = 0)]
        offset: usize,
    },
    /// Print a deliberation's report
    Show {
        /// The deliberation's id, its start or its last six digits
        id: String,
    },
    /// Remove deliberations that have not moved for a week
    Clean {
        /// Use this many days in place of 7
        #[arg(
            long,
            value_name = "DAYS",
            default_value_t = 7,
            hide_default_value = true
        )]
        older_than: u32,
    },
    /// Print a prompt's mode, tier and rounds as JSON, and ask nobody
    Classify(Question),
    /// Send one short prompt to each model, and remember those that fail
    Setup(Seats),
    /// Show the settings, keys and seats, and ask nobody
    Doctor(Panel),
}

#[derive(Debug, Default, PartialEq, clap::Args)]
struct Question {
    /// The question; `-`, or none at all, reads stdin
    #[arg(value_name = "PROMPT")]
    words: Vec<String>,
    /// review, design, debug, idea or general [default: from the prompt]
    #[arg(long)]
    mode: Option<String>,
    /// fast, standard, deep or ultra [default: from the prompt]
    #[arg(long)]
    tier: Option<String>,
    /// The most rounds: 2, 3 or 4 [default: from the prompt]
    #[arg(long, value_name = "N")]
    rounds: Option<String>,
    /// Show the seats this file or folder, and check their citations against it
    #[arg(long, value_name = "PATH")]
    target: Option<PathBuf>,
}

// What bears on a run, and not on how its prompt is classified.
#[derive(Debug, Default, PartialEq, clap::Args)]
struct Conduct {
    /// The limit for each call [default: the tier's]
    #[arg(long, value_name = "SECS")]
    timeout: Option<String>,
    /// The most calls in the whole run, retries included
    #[arg(long, value_name = "N")]
    max_calls: Option<String>,
    /// Probe the target and lint the prompt first, and measure how much of the answer is cited
    #[arg(long)]
    evidence_first: bool,
    /// Go on even if the target disproves the prompt
    #[arg(long)]
    skip_lint: bool,
    /// Go on even if the target is broken
    #[arg(long)]
    allow_broken: bool,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
struct Seats {
    /// Seat this peer, as NAME or NAME:MODEL; give 2 to 6 [default: from the enabled peers]
    #[arg(long = "seat", value_name = "PEER")]
    seats: Vec<String>,
}

#[derive(Debug, Default, PartialEq, clap::Args)]
struct Panel {
    #[command(flatten)]
    seats: Seats,
    /// The peer that judges and writes the answer [default: the first seat]
    #[arg(long, value_name = "PEER")]
    chair: Option<String>,
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    let Args {
        action,
        question,
        conduct,
        panel,
        dry_run,
        resume,
    } = args;
    let action = action.or(resume.map(|id| Action::Resume { id }));
    let is_plain = question == Question::default()
        && conduct == Conduct::default()
        && panel == Panel::default();
    if action.is_some() && (dry_run || !is_plain) {
        return Err(Failure::new("a prompt and its options do not go with this action")
            .hint("an action's own options follow it; a deliberation resumes with the settings that it had"));
    }
    let mut council = load(context)?;
    match action {
        None => {
            refuse_misspelt_action(&question.words)?;
            panel.apply(&mut council);
            conduct.apply(&mut council)?;
            let prompt = question.apply(&mut council)?;
            let target = question.target.map(|path| locate(context, path));
            deliberate::start(context, &council, &prompt, target.as_deref(), dry_run)
        }
        Some(Action::Classify(question)) => {
            let prompt = question.apply(&mut council)?;
            ui::json(&council.classify(&prompt, question.target.as_deref())?)?;
            Ok(Exit::Done)
        }
        Some(Action::Resume { id }) => sessions::resume(context, &council, id),
        Some(Action::Cancel { id }) => sessions::cancel(context, council.archive(), id),
        Some(Action::Status { id }) => sessions::status(context, council.archive(), id),
        Some(Action::List { limit, offset }) => {
            sessions::list(context, council.archive(), limit, offset)
        }
        Some(Action::Show { id }) => sessions::show(context, council.archive(), &id),
        Some(Action::Clean { older_than }) => {
            sessions::clean(context, council.archive(), older_than)
        }
        Some(Action::Setup(seats)) => doctor::setup(context, seats.apply(&mut council)),
        Some(Action::Doctor(panel)) => doctor::doctor(context, panel.apply(&mut council)),
    }
}

/// A slip of the finger must not cost a council's calls.
fn refuse_misspelt_action(words: &[String]) -> Result<(), Failure> {
    let [word] = words else { return Ok(()) };
    let command = <Action as clap::Subcommand>::augment_subcommands(clap::Command::default());
    let mut actions = command
        .get_subcommands()
        .map(clap::Command::get_name)
        .chain(["help"]);
    let is_bare = word.chars().all(|c| c.is_ascii_lowercase());
    match actions
        .find(|it| is_bare && (strsim::osa_distance(it, word) == 1 || [*it, word] == ["help"; 2]))
    {
        None => Ok(()),
        Some(action) => {
            let meant = if action == "help" { "--help" } else { action };
            Err(Failure::new(format!(
                "`{word}` is no action; did you mean `gdd synod {meant}`?"
            ))
            .hint("to put that one word to the council, add a question mark"))
        }
    }
}

/// A relative path starts from the current folder, or from the root if `-C` took gdd elsewhere.
fn locate(context: &Context, path: PathBuf) -> PathBuf {
    let root = context.project.root();
    let real = |path: &std::path::Path| path.canonicalize().ok();
    match real(".".as_ref()).zip(real(root)) {
        Some((here, top)) if !here.starts_with(&top) => root.join(path),
        _ => path,
    }
}

impl Seats {
    fn apply<'a>(&self, council: &'a mut Council) -> &'a Council {
        if !self.seats.is_empty() {
            council.set_seats(&self.seats, "--seat");
        }
        council
    }
}

impl Panel {
    fn apply<'a>(&self, council: &'a mut Council) -> &'a Council {
        if let Some(chair) = &self.chair {
            council.set_chair(chair, "--chair");
        }
        self.seats.apply(council)
    }
}

/// Hands a flag, if it was given, to the setting of the same name.
fn set(council: &mut Council, key: &str, value: Option<&str>) -> Result<(), CouncilError> {
    let flag = format!("--{}", key.replace('_', "-"));
    value.map_or(Ok(()), |value| council.set(key, value, &flag))
}

impl Conduct {
    fn apply(&self, council: &mut Council) -> Result<(), CouncilError> {
        set(council, "timeout", self.timeout.as_deref())?;
        set(council, "max_calls", self.max_calls.as_deref())?;
        set(
            council,
            "evidence_first",
            self.evidence_first.then_some("1"),
        )?;
        set(council, "skip_lint", self.skip_lint.then_some("1"))?;
        set(council, "allow_broken", self.allow_broken.then_some("1"))
    }
}

impl Question {
    /// Hands the flags to the council, and returns the prompt.
    fn apply(&self, council: &mut Council) -> Result<String, Failure> {
        let mut words: Vec<&str> = self.words.iter().map(String::as_str).collect();
        if let Some(first) = words.first_mut() {
            let (word, rest) = first.split_once(':').unwrap_or((first, ""));
            if LEGACY_MODES.contains(&word) && !rest.starts_with(|c: char| !c.is_whitespace()) {
                ui::warn(format!(
                    "a leading `{word}` is deprecated; use `--mode {word}`, or leave it out"
                ));
                council.set("mode", word, "the first word")?;
                *first = rest.trim_start();
                words.retain(|word| !word.is_empty());
            }
        }
        set(council, "mode", self.mode.as_deref())?;
        set(council, "tier", self.tier.as_deref())?;
        set(council, "rounds", self.rounds.as_deref())?;

        if words.is_empty() && !std::io::stdin().is_terminal() {
            words.push("-");
        }
        let mut prompt = String::new();
        for (index, word) in words.iter().enumerate() {
            if index > 0 {
                prompt.push_str(if [*word, words[index - 1]].contains(&"-") {
                    "\n\n"
                } else {
                    " "
                });
            }
            prompt.push_str(&text_argument(word, PROMPT_MIB)?);
        }
        if prompt.trim().is_empty() {
            return Err(Failure::new("the prompt is blank")
                .hint("ask something: gdd synod \"Is this design sound?\""));
        }
        Ok(prompt)
    }
}
