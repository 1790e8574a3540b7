//! `gdd reviews list`, `show`, `watch` and `stats`.

use gdd_review_broker::{Event, Filter, Review, Status};
use jiff::Timestamp;
use serde_json::json;

use super::id::Id;
use crate::Outcome;
use crate::context::{Context, interrupted};
use crate::failure::{Exit, Failure};
use crate::reviewing::format::FormatFlag;
use crate::reviewing::report::{self, Report};
use crate::reviewing::{Queue, short, show};
use crate::ui::{self, paint};

const PAGE: usize = 500;

#[derive(Debug, clap::Args)]
pub(super) struct List {
    /// Only this status: pending, claimed, approved, changes_requested or closed; may be repeated
    #[arg(long)]
    status: Vec<Status>,

    /// Only this category
    #[arg(long)]
    category: Option<String>,

    /// Only this project
    #[arg(long)]
    project: Option<String>,

    /// The reviews whose approvals cover this commit or range, and who gave them
    #[arg(long, value_name = "REV", conflicts_with_all = ["status", "category", "project", "limit", "offset"])]
    pub(super) commit: Option<String>,

    /// The most rows to print
    #[arg(long, value_name = "N", default_value_t = PAGE)]
    limit: usize,

    /// Rows to pass over
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
}

pub(super) fn list(context: &Context, queue: &Queue, args: List) -> Outcome {
    let mut filter = Filter::default();
    filter.statuses = args.status;
    filter.category = args.category;
    filter.projects.extend(args.project);
    (filter.limit, filter.offset, filter.latest_first) = (Some(args.limit), args.offset, true);
    let listing = queue.broker.list(&filter)?;
    if context.json {
        ui::json(&json!({"reviews": listing.rows, "total": listing.total}))?;
    } else if listing.total == 0 {
        ui::status("No reviews.");
    } else {
        ui::out(table(&listing.rows))?;
    }
    let shown = args.offset.saturating_add(listing.rows.len());
    if shown < listing.total {
        ui::hint(format!(
            "{} of {} shown; add `--offset {shown}` for more",
            listing.rows.len(),
            listing.total
        ));
    }
    Ok(Exit::Done)
}

fn table(reviews: &[Review]) -> String {
    let now = Timestamp::now();
    let rows = reviews.iter().map(|review| {
        let status = match review.status {
            Status::Pending if review.needs_person.is_some() => "needs a person",
            Status::Closed if !review.approved => "closed, unapproved",
            other => other.as_str(),
        };
        vec![
            ui::one_line(&short(&review.id), 8),
            paint(report::colour(review), status),
            review.round.to_string(),
            format!(
                "{} ago",
                span(
                    now.duration_since(review.updated_at)
                        .as_secs_f64()
                        .max(0.0)
                        .floor()
                )
            ),
            ui::one_line(&review.identity.agent_type, 20),
            ui::one_line(review.claimed_by.as_deref().unwrap_or("-"), 20),
            ui::one_line(&review.intent, 60),
        ]
    });
    ui::table(
        &[
            "ID", "STATUS", "ROUND", "CHANGED", "FROM", "REVIEWER", "INTENT",
        ],
        rows,
    )
}

fn span(seconds: f64) -> String {
    let units = [(86_400.0, "d"), (3600.0, "h"), (60.0, "m")];
    match units.iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => format!("{:.0}{unit}", seconds / length),
        None => format!("{seconds}s"),
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Show {
    #[command(flatten)]
    id: Id,

    /// An earlier round [default: the latest]
    #[arg(long, value_name = "N", conflicts_with = "format")]
    round: Option<u32>,

    /// Print only the round's counter-patch, as a diff from the proposal's base
    #[arg(long, conflicts_with = "format")]
    patch: bool,

    #[command(flatten)]
    format: FormatFlag,
}

pub(super) fn show(context: &Context, queue: &Queue, args: &Show) -> Outcome {
    let history = queue.broker.history(&args.id.resolve(queue)?)?;
    if let Some(format) = args.format.apply(context)?.format {
        format.print(&history)?;
        return Ok(Exit::Done);
    }
    let review = &history.review;
    let round = args.round.unwrap_or(review.round);
    let proposal = super::proposal_of(&history, round)?;
    if args.patch && !context.json {
        let patch = history.counter_patches.iter().rfind(|it| it.round == round);
        let patch =
            patch.ok_or_else(|| Failure::new(format!("round {round} has no counter-patch")))?;
        ui::raw(&queue.broker.change(&patch.diff)?.text)?;
        return Ok(Exit::Done);
    }
    if !context.json {
        ui::out(show::render(&queue.broker, &history, proposal)?)?;
        if !review.status.is_decided() {
            let target = format!("{} --round {round}", short(&review.id));
            ui::hint(format!(
                "`gdd reviews approve {target}`, or `request-changes {target} -m WHY`"
            ));
        }
        return Ok(Exit::Done);
    }

    // The outcome as `gdd review` gives it, and beside it the whole history with each diff's text.
    let mut shown = serde_json::to_value(Report::new(&history))?;
    let text = |diff: &gdd_review_broker::StoredDiff| {
        let change = diff.pruned_at.is_none().then(|| queue.broker.change(diff));
        let text =
            (change.transpose()?).map(|change| String::from_utf8_lossy(&change.text).into_owned());
        Ok::<_, Failure>(text)
    };
    if let Some(notice) = proposal.diff.as_ref().and_then(|diff| diff.pruned_notice()) {
        shown["pruned"] = notice.into();
    }
    shown["description"] = json!(proposal.description);
    shown["diff"] = json!(proposal.diff.as_ref().map(text).transpose()?);
    shown["history"] = json!({
        "proposals": history.proposals,
        "verdicts": history.verdicts,
        "messages": history.messages,
        "findings": history.findings,
        "counter_patches": history.counter_patches,
        "attempts": history.attempts,
    });
    for (index, it) in history.proposals.iter().enumerate() {
        if let Some(diff) = &it.diff {
            shown["history"]["proposals"][index]["diff"]["text"] = text(diff)?.into();
        }
    }
    for (index, it) in history.counter_patches.iter().enumerate() {
        shown["history"]["counter_patches"][index]["diff"]["text"] = text(&it.diff)?.into();
    }
    ui::json(&shown)?;
    Ok(Exit::Done)
}

#[derive(Debug, clap::Args)]
pub(super) struct Watch {
    /// Start after this event; 0 replays the whole log [default: now]
    #[arg(long, value_name = "N")]
    cursor: Option<i64>,
}

pub(super) async fn watch(context: &Context, queue: &Queue, args: &Watch) -> Outcome {
    let mut interrupted = std::pin::pin!(interrupted()?);
    let broker = &queue.broker;
    let mut cursor = args.cursor.map_or_else(|| broker.cursor(), Ok)?;
    let mut open = Filter::default();
    open.statuses = vec![Status::Pending, Status::Claimed, Status::ChangesRequested];
    open.limit = Some(PAGE);
    let open = broker.list(&open)?;
    if !context.json && open.total > 0 {
        ui::out(table(&open.rows) + "\n")?;
    }
    ui::status(format!(
        "Watching {}; Ctrl-C stops.",
        report::count(open.total, "open review")
    ));
    while !ui::reader_left() {
        tokio::select! {
            changed = broker.changed(cursor) => changed?,
            () = &mut interrupted => break,
        };
        for event in broker.events(None, cursor, Some(PAGE))? {
            cursor = event.id;
            if context.json {
                ui::json(&event)?;
            } else {
                let review = event
                    .review_id
                    .as_deref()
                    .and_then(|id| broker.review(id).ok());
                ui::out(event_line(&event, review.as_ref()))?;
            }
        }
    }
    Ok(Exit::Done)
}

fn event_line(event: &Event, review: Option<&Review>) -> String {
    let (what, style) = match (event.event_type.as_str(), event.new_status.as_deref()) {
        ("verdict_submitted", Some("approved")) => ("approved".to_owned(), ui::GREEN),
        (_, Some("changes_requested")) => ("changes requested".to_owned(), ui::RED),
        (other, _) => (
            other.trim_start_matches("review_").replace('_', " "),
            ui::CYAN,
        ),
    };
    let who = event.metadata["reviewer_id"]
        .as_str()
        .or(event.actor.as_deref())
        .unwrap_or_default();
    let said = ["reason", "body_preview"]
        .iter()
        .find_map(|key| event.metadata[*key].as_str());
    format!(
        "{}  {:8}  {}  {:16}  {}{}",
        paint(ui::DIM, event.created_at.strftime("%H:%M:%SZ")),
        ui::one_line(&short(event.review_id.as_deref().unwrap_or_default()), 8),
        paint(style, format!("{what:17}")),
        ui::one_line(who, 16),
        ui::one_line(review.map_or("", |review| &review.intent), 50),
        said.map(|said| paint(ui::DIM, format!("  {}", ui::one_line(said, 80))))
            .unwrap_or_default(),
    )
}

pub(super) fn stats(context: &Context, queue: &Queue, project: Option<&str>) -> Outcome {
    let stats = queue.broker.stats(project)?;
    if context.json {
        ui::json(&stats)?;
        return Ok(Exit::Done);
    }
    let percent = |rate: Option<f64>| rate.map_or("-".to_owned(), |rate| format!("{rate}%"));
    let time = |seconds: Option<f64>| seconds.map_or("-".to_owned(), span);
    let statuses = stats.by_status.iter().map(|(status, count)| {
        let spell = stats
            .avg_time_in_state_seconds
            .get(status)
            .copied()
            .flatten();
        vec![ui::one_line(status, 30), count.to_string(), time(spell)]
    });
    let categories = stats
        .by_category
        .iter()
        .map(|(name, count)| vec![ui::one_line(name, 40), count.to_string()]);
    let figures = [
        ("Approved in the end", percent(stats.approval_rate_pct)),
        (
            "Approved at the first try",
            percent(stats.first_pass_rate_pct),
        ),
        (
            "Verdicts that approve",
            percent(stats.verdict_approval_rate_pct),
        ),
        (
            "Mean time to a verdict",
            time(stats.avg_time_to_verdict_seconds),
        ),
        (
            "Mean time to closing",
            time(stats.avg_review_duration_seconds),
        ),
    ];
    let tables = [
        ui::table(
            &["Reviews", &stats.total_reviews.to_string()],
            figures.map(|(name, it)| vec![name.to_owned(), it]),
        ),
        ui::table(&["Status", "Reviews", "Mean stay"], statuses),
        ui::table(&["Category", "Reviews"], categories),
    ];
    ui::out(tables.join("\n\n"))?;
    Ok(Exit::Done)
}
