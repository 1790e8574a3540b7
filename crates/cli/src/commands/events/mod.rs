//! `gdd events`: the causal, hash-linked log.

mod format;
mod json;
mod list;
mod walk;

use gdd_event_chain::{Chain, NewEvent};
use serde_json::{Map, Value, json};

use self::format::{count, warn_of};
use crate::context::{Context, text_argument};
use crate::failure::{Exit, Failure};
use crate::reviewing::learning;
use crate::{Outcome, ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Add a row, and print its id
    Append(Append),
    /// Show the latest rows, oldest first
    List(list::Args),
    /// Tell how an event or a review came about, from its root down
    Walk(walk::Args),
    /// Check that no line was altered, removed or reordered, and print the head hash
    Verify {
        /// A head hash from an earlier check, which must still be in the chain
        #[arg(long, value_name = "HASH")]
        head: Option<String>,
    },
    /// Group the requests that nothing could serve, and judge the stage gate
    Gaps {
        /// Show the N largest clusters
        #[arg(long, value_name = "N", default_value_t = 500)]
        limit: usize,

        /// Pass over the N largest first
        #[arg(long, value_name = "N", default_value_t = 0)]
        offset: usize,
    },
}

#[derive(Debug, clap::Args)]
struct Append {
    /// Who acted
    #[arg(long, value_name = "NAME")]
    agent: String,

    /// What came of it, such as pass, fail or rolled-back
    #[arg(long)]
    outcome: String,

    /// The event that caused it
    #[arg(long, value_name = "ID")]
    parent: Option<String>,

    /// A sentence that `list` and `walk` show
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,

    /// More fields, as a JSON object that may set event_id, ts, decision_refs and rollback_reason;
    /// `-` reads stdin
    #[arg(long, value_name = "JSON")]
    data: Option<String>,
}

pub(crate) fn run(args: Args, context: &Context) -> Outcome {
    let chain = context.project.chain()?;
    if matches!(args.action, Action::List(_) | Action::Verify { .. }) {
        learning::catch_up(context);
    }
    match args.action {
        Action::Append(args) => append(args, &chain, context),
        Action::List(args) => list::run(&args, &chain, context),
        Action::Walk(args) => walk::run(&args, &chain, context),
        Action::Verify { head } => verify(head.as_deref(), &chain, context),
        Action::Gaps { limit, offset } => gaps(limit, offset, &chain, context),
    }
}

fn append(args: Append, chain: &Chain, context: &Context) -> Outcome {
    let mut fields = Map::new();
    if let Some(data) = &args.data {
        fields = serde_json::from_str(&text_argument(data, 1)?).map_err(|error| {
            Failure::new(format!("--data is not a JSON object: {error}"))
                .hint(r#"write it like --data '{"tier": "opus"}'"#)
        })?;
    }
    let parent = args.parent.map(|id| whole_id(id, chain)).transpose()?;
    let mut event = NewEvent::new(&args.agent, &args.outcome);
    for (flag, key, given) in [
        ("--agent", "agent", Some(args.agent)),
        ("--outcome", "outcome", Some(args.outcome)),
        ("--parent", "parent_event_id", parent),
        ("--summary", "summary", args.summary),
    ] {
        let Some(given) = given.map(Value::from) else {
            continue;
        };
        if *fields.entry(key).or_insert_with(|| given.clone()) != given {
            let failure = Failure::new(format!("{flag} and the `{key}` in --data disagree"));
            return Err(failure.hint(format!("leave `{key}` out of --data")));
        }
    }
    for (key, value) in fields {
        event = event.field(key, value);
    }

    context.prepare_state();
    let id = chain.append(&event)?;
    if context.json {
        ui::json(&json!({"event_id": id}))?;
    } else {
        ui::out(ui::safe(&id))?;
    }
    Ok(Exit::Done)
}

/// Completes the start of a UUID. Any other id is taken as it is, without reading the file.
fn whole_id(id: String, chain: &Chain) -> Result<String, Failure> {
    let starts_uuid = id.bytes().enumerate().all(|(place, byte)| match place {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    });
    if !starts_uuid || !(1..36).contains(&id.len()) {
        return Ok(id);
    }
    Ok(chain.resolve(&id)?.unwrap_or_else(|| {
        ui::warn(format!(
            "no event's id starts with `{id}` yet, so the parent is stored as given"
        ));
        id
    }))
}

fn verify(head: Option<&str>, chain: &Chain, context: &Context) -> Outcome {
    let report = chain.verify(head)?;
    warn_of(&report.skipped, chain);
    let exit = if report.is_intact() {
        Exit::Done
    } else {
        Exit::No
    };
    if context.json {
        let mut answer = serde_json::to_value(&report)?;
        answer["intact"] = report.is_intact().into();
        ui::json(&answer)?;
        return Ok(exit);
    }
    if let Some(fault) = &report.first_break {
        ui::out(format!("{} {fault}", ui::paint(ui::RED.bold(), "broken:")))?;
        return Ok(exit);
    }
    let Some(head) = &report.head else {
        ui::out("The chain is empty.")?;
        return Ok(exit);
    };
    let lines = count(report.lines, "line");
    let mut text = vec![match report.linked {
        0 => format!(
            "{} {lines}, none with a prev_hash",
            ui::paint(ui::YELLOW.bold(), "unchecked:")
        ),
        linked => format!(
            "{} {lines}, {linked} with a prev_hash",
            ui::paint(ui::GREEN.bold(), "intact:")
        ),
    }];
    if let Some(first) = report.first_uncovered {
        let uncovered = count(report.uncovered, "line");
        text.push(format!(
            "not covered: {uncovered}, first line {first}, because the row after has no prev_hash"
        ));
    }
    text.extend(
        report
            .given_head_line
            .map(|line| format!("the given head is line {line}")),
    );
    if let Some(from) = report.head_covers_from.filter(|_| report.uncovered > 0) {
        text.push(format!(
            "the head vouches only for line {from} and what follows"
        ));
    }
    text.push(format!("head: {head}"));
    ui::out(text.join("\n"))?;
    Ok(exit)
}

fn gaps(limit: usize, offset: usize, chain: &Chain, context: &Context) -> Outcome {
    let rule = context.project.gap_rule()?;
    let gate = context.project.gap_history()?.gate(&rule);
    let mut gaps = chain.gaps(limit.saturating_add(offset))?;
    gaps.clusters.drain(..offset.min(gaps.clusters.len()));
    warn_of(&gaps.skipped, chain);
    if context.json {
        ui::json(&json!({"clusters": gaps.clusters, "total": gaps.total, "gate": gate}))?;
        return Ok(Exit::Done);
    }

    // Stdout holds only the section, so that it can be appended to a cycle's reflection.
    if gaps.total == 0 {
        ui::status("No capability gaps have been recorded.");
    } else if !gaps.clusters.is_empty() {
        ui::out(ui::safe(gaps.to_markdown().trim_end()))?;
    }
    let next = offset.saturating_add(gaps.clusters.len());
    if (next as u64) < gaps.total {
        ui::hint(format!(
            "there are {} clusters; --offset {next} shows the next ones",
            gaps.total
        ));
    }
    if gaps.total > 0 || gate.cycles_observed > 0 {
        let stable = &gate.stable_cluster_ids;
        let ids = if stable.is_empty() {
            String::new()
        } else {
            format!(" ({})", stable.join(", "))
        };
        ui::status(format!(
            "\nStage gate {}: {}{} in {}; it takes {}.",
            if gate.crossed {
                "crossed"
            } else {
                "not crossed"
            },
            count(stable.len() as u64, "stable cluster"),
            ui::safe(&ids),
            count(gate.cycles_observed, "cycle"),
            rule.clusters,
        ));
    }
    Ok(Exit::Done)
}
