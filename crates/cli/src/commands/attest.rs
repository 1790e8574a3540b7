//! `gdd attest`: sign what covers a range, so that other clones and CI can check it.

use std::io::{IsTerminal, Read};

use gdd_tandem::attest::{Attested, Attester};

use super::gate::uncovered;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::reviewing::DatabaseFlag;
use crate::{Outcome, ui};

/// Longer lists are cut; `--json` has them whole.
const LISTED: usize = 10;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("pushing"))]
pub(crate) struct Args {
    /// A range A...B or A..B, or one commit [default: this branch, since it left the default one]
    range: Option<String>,

    /// Push your ref of records, after joining it with the remote's copy
    #[arg(long, group = "pushing")]
    push: bool,

    /// The remote to push to, by name or address [default: where git pushes this branch]
    #[arg(long, requires = "pushing")]
    remote: Option<String>,

    /// Act as git's pre-push hook: attest the branches listed on stdin, push, and only warn on failure
    #[arg(long, group = "pushing", conflicts_with = "range")]
    pre_push: bool,

    #[command(flatten)]
    database: DatabaseFlag,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    if args.pre_push {
        if let Err(failure) = pre_push(context, args) {
            ui::warn(format!("this push is not attested: {failure}"));
            ui::hint("put that right, then run `gdd attest --push`");
        }
        return Ok(Exit::Done);
    }
    let gate = uncovered::gate(context, &args.database)?;
    let mut attester = Attester::new(&gate).with_terminal(std::io::stderr().is_terminal());
    if args.push {
        attester = attester.pushing_to(args.remote.as_deref());
    }
    let done = attester.attest(args.range.as_deref())?;
    if context.json {
        ui::json(&done)?;
    } else {
        ui::out(summary(&done))?;
    }
    warn(&done);
    if done.commit.is_some() && !args.push {
        ui::hint("`gdd attest --push` shares your records");
    }
    Ok(Exit::Done)
}

fn pre_push(context: &Context, args: &Args) -> Result<(), Failure> {
    let mut updates = Vec::new();
    std::io::stdin().read_to_end(&mut updates)?;
    let gate = uncovered::gate(context, &args.database)?;
    let attester = Attester::new(&gate)
        .with_terminal(std::io::stderr().is_terminal())
        .pushing_to(args.remote.as_deref());
    if let Some(done) = attester.attest_push(&String::from_utf8_lossy(&updates))? {
        if done.approvals + done.rejections + done.revocations > 0 {
            ui::status(format!("gdd: {}", summary(&done)));
        }
        warn(&done);
    }
    Ok(())
}

fn summary(done: &Attested) -> String {
    let counts = [
        (done.approvals, "approval"),
        (done.rejections, "rejection"),
        (done.revocations, "revocation"),
    ];
    let counts = counts.iter().filter_map(|(count, noun)| match count {
        0 => None,
        1 => Some(format!("1 {noun}")),
        _ => Some(format!("{count} {noun}s")),
    });
    let counts = counts.collect::<Vec<_>>().join(", ");
    let signed = match counts.as_str() {
        "" => "Nothing new to sign.".to_owned(),
        _ => format!("Signed {counts}."),
    };
    match &done.commit {
        None => signed,
        Some(_) if done.pushed => format!("{signed} The remote has {}.", done.ref_name),
        Some(_) => format!("{signed} Your records are in {}.", done.ref_name),
    }
}

fn warn(done: &Attested) {
    done.warnings.iter().for_each(ui::warn);
    for file in done.uncovered.iter().take(LISTED) {
        let path = ui::one_line(&file.path, usize::MAX);
        ui::warn(format!(
            "no review here covers {path}: {}",
            uncovered::why(file)
        ));
    }
    if done.uncovered.len() > LISTED {
        ui::warn(format!("nor {} more files", done.uncovered.len() - LISTED));
    }
    if !done.uncovered.is_empty() {
        ui::hint("a teammate's records may cover them, which `gdd gate --attested` also counts");
    }
}
