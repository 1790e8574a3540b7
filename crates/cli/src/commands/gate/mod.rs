//! `gdd gate`: may this change be committed?

mod hooks;
mod report;
pub(super) mod uncovered;

use gdd_tandem::gate::{Gate, Scope};

use crate::Outcome;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::reviewing::{DatabaseFlag, actor, trusts_scripts};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Check a range A..B, or one commit [default: what is staged]
    #[arg(long, value_name = "A..B", group = "scope")]
    range: Option<String>,

    /// Judge the range by the signed records in this clone, and ask no database
    #[arg(long, requires = "range", conflicts_with_all = ["bypass", "amend", "hook"])]
    attested: bool,

    /// Check what is staged as a replacement for the last commit
    #[arg(long, group = "scope")]
    amend: bool,

    /// Act as Claude Code's PreToolUse hook, which blocks a command that would commit unapproved
    /// files, or after a commit, which it submits in the optimistic mode, and otherwise warns of if
    /// it passed no gate
    #[arg(long, value_enum, group = "scope", conflicts_with = "bypass")]
    hook: Option<Hook>,

    /// Let the files through as they are, and record why; needs review.allow_override
    #[arg(long = "override", value_name = "REASON")]
    bypass: Option<String>,

    #[command(flatten)]
    database: DatabaseFlag,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Hook {
    Claude,
    PostCommit,
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    match args.hook {
        Some(Hook::Claude) => return hooks::claude(context.clone(), args),
        Some(Hook::PostCommit) => return hooks::post_commit(context, &args),
        None => {}
    }
    let gate = args.gate(context)?;
    let gate = gate.with_git_variables(&std::env::current_dir()?, std::env::vars_os());
    let scope = match &args.range {
        Some(range) => Scope::Range(range.clone()),
        None if args.amend => Scope::Amend,
        None => gate.next_commit(),
    };
    let decision = match (&args.bypass, &args.range) {
        (_, Some(range)) if args.attested => gate.check_attested(range)?,
        (Some(reason), _) => gate.record_override(&scope, &actor(), reason)?,
        (None, _) => gate.check(&scope)?,
    };
    let report = report::Report::new(&decision, &args);
    if context.json {
        ui::json(&report)?;
    } else {
        ui::out(report.text())?;
    }
    report.advise();
    Ok(if decision.open { Exit::Done } else { Exit::No })
}

impl Args {
    fn gate(&self, context: &Context) -> Result<Gate, Failure> {
        let gate = Gate::new(&context.project, self.database.path(&context.project)?);
        Ok(gate.with_trusted_scripts(trusts_scripts(context)?))
    }
}
