//! The rows of `gdd status`, each with the command to run.

use gdd_review_broker::{Finding, History, Review, WaitsFor};
use gdd_tandem::Project;
use gdd_tandem::cost::Today;
use gdd_tandem::gate::Uncovered;
use gdd_tandem::status::{Need, OpenFinding, Overview};
use serde::Serialize;

use crate::commands::gate::uncovered;
use crate::failure::Failure;
use crate::reviewing::next_step::{self, quoted};
use crate::reviewing::{DatabaseFlag, short};

#[derive(Debug, Serialize)]
pub(super) struct Report<'a> {
    pub(super) needs_you: Vec<ReviewRow<'a>>,
    pub(super) running: Vec<ReviewRow<'a>>,
    pub(super) open_findings: Vec<FindingRow<'a>>,
    pub(super) uncovered: Vec<FileRow<'a>>,
    pub(super) today: Option<Spend>,
    pub(super) problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct Spend {
    #[serde(flatten)]
    pub(super) today: Today,
    pub(super) next: &'static str,
}

#[derive(Debug, Serialize)]
pub(super) struct ReviewRow<'a> {
    #[serde(flatten)]
    pub(super) review: &'a Review,
    pub(super) why: String,
    pub(super) next: String,
}

#[derive(Debug, Serialize)]
pub(super) struct FindingRow<'a> {
    pub(super) review_id: &'a str,
    #[serde(flatten)]
    pub(super) finding: &'a Finding,
    pub(super) next: String,
}

#[derive(Debug, Serialize)]
pub(super) struct FileRow<'a> {
    #[serde(flatten)]
    pub(super) file: &'a Uncovered,
    /// `None` for uncommitted work.
    pub(super) range: Option<&'a str>,
    pub(super) next: String,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        project: &Project,
        overview: &'a Overview,
        today: Option<Today>,
        problems: Vec<String>,
        database: &DatabaseFlag,
    ) -> Result<Report<'a>, Failure> {
        let path = database.flag().map(|path| quoted(&path.to_string_lossy()));
        let flag = path.map(|path| format!(" --db {path}")).unwrap_or_default();
        let needs_you = overview.needs_you.iter().map(|(history, need)| ReviewRow {
            review: &history.review,
            why: why_waiting(history, need),
            next: answer(project, history, need) + &flag,
        });
        let running = overview.running.iter().map(|review| ReviewRow {
            review,
            why: match &review.claimed_by {
                Some(holder) => format!("{holder} is reviewing"),
                None => "queued for its reviewer".to_owned(),
            },
            next: format!("gdd reviews wait {}{flag}", short(&review.id)),
        });
        let open_findings = overview.open_findings.iter().map(|open| FindingRow {
            review_id: &open.review_id,
            finding: &open.finding,
            next: deal_with(open) + &flag,
        });
        let mut files = Vec::new();
        for part in &overview.coverage {
            let range = part.range.as_deref();
            let next = uncovered::next(&part.decision, range, database)?.unwrap_or_default();
            files.extend(part.decision.uncovered.iter().map(|file| FileRow {
                file,
                range,
                next: next.clone(),
            }));
        }
        Ok(Report {
            needs_you: needs_you.collect(),
            running: running.collect(),
            open_findings: open_findings.collect(),
            uncovered: files,
            today: today.map(|today| Spend {
                today,
                next: "gdd cost --all --since today",
            }),
            problems,
        })
    }
}

fn why_waiting(history: &History, need: &Need) -> String {
    history.why_waiting(match need {
        Need::Accept | Need::Revise => WaitsFor::Proposer,
        Need::Verdict => WaitsFor::Person,
        _ => WaitsFor::Anyone,
    })
}

fn answer(project: &Project, history: &History, need: &Need) -> String {
    let id = short(&history.review.id);
    match need {
        Need::Reviewer(name) => format!("gdd reviews wait {id} --by {}", quoted(name)),
        Need::Accept => format!("gdd reviews accept {id}"),
        Need::Revise => next_step::revise(project, history),
        _ => format!("gdd reviews show {id}"),
    }
}

fn deal_with(open: &OpenFinding) -> String {
    let id = short(&open.review_id);
    if open.can_accept {
        return format!("gdd reviews accept {id} --finding {}", open.finding.id);
    }
    format!("gdd reviews show {id}")
}
