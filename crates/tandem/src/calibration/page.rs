//! The page's Calibration tab: the latest report, and each case beside its fix.

use gdd_review_broker::page::{Block, Panel, PanelError, Point, Tone};
use gdd_reviewer::Severity;

use super::interval::Rate;
use super::replay::Raised;
use super::report::{Replayed, Report, Reviewed};
use super::score::Score;
use super::store::Store;
use crate::Project;

const SLUG: &str = "calibration";
const SHOWN_ALTERNATIVES: usize = 20;
/// Those of them that are plotted beside the set-ups which were asked for.
const PLOTTED_PANELS: usize = 3;
const SHOWN_FINDINGS: usize = 50;
const EMPTY: &str = "`gdd calibrate` replays this project's past bugs to your reviewers. This tab \
    then shows which of them caught which, and at what cost.";

pub(crate) struct CalibrationPanel {
    pub(crate) project: Project,
}

impl Panel for CalibrationPanel {
    fn slug(&self) -> &str {
        SLUG
    }

    fn title(&self) -> &str {
        "Calibration"
    }

    fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError> {
        let report = Store::of(&self.project).map_or(Ok(None), |store| store.report())?;
        Ok(match (report, path) {
            (None, "") => Some(vec![Block::heading("Calibration"), Block::markdown(EMPTY)]),
            (None, _) => None,
            (Some(report), "") => Some(overview(&report)),
            (Some(report), commit) => {
                let mut cases = report.cases.iter().chain(&report.controls);
                cases.find(|case| case.case.commit == commit).map(case_view)
            }
        })
    }
}

fn overview(report: &Report) -> Vec<Block> {
    let advice = &report.advice;
    let mut blocks = vec![
        Block::heading("Calibration"),
        Block::figures([
            (
                "Advice",
                advice.name.as_deref().unwrap_or("None yet").to_owned(),
            ),
            ("Bugs", report.cases.len().to_string()),
            ("Controls", report.controls.len().to_string()),
            ("Run on", report.created_at.strftime("%Y-%m-%d").to_string()),
        ]),
        Block::text(&advice.text),
    ];
    if let Some(why) = &report.unfinished_because {
        let left_out = format!("{} of the cases are left out: {why}", report.unfinished);
        blocks.push(Block::row([
            Block::badge("unfinished", Tone::Warning),
            left_out.into(),
        ]));
    }
    blocks.push(plots(report));
    blocks.push(scores(report.reviewers.iter(), false));
    blocks.push(Block::text(report.notes.join(" ")));
    let mut alternatives = report
        .distinct_alternatives()
        .take(SHOWN_ALTERNATIVES)
        .peekable();
    if alternatives.peek().is_some() {
        let title = "What other panels and settings would have scored";
        blocks.push(Block::details(title, vec![scores(alternatives, true)]));
    }
    for (title, cases) in [("Bugs", &report.cases), ("Controls", &report.controls)] {
        if let Some(first) = cases.first() {
            let names = first.reviews.iter().map(|review| review.reviewer.as_str());
            let head = ["Commit", "Subject"].into_iter().chain(names);
            blocks.extend([
                Block::heading(title),
                Block::table(head, cases.iter().map(case_row)),
            ]);
        }
    }
    blocks
}

/// Catch rate against cost. If some reviewers have no price, all are plotted against time too.
fn plots(report: &Report) -> Block {
    let is_advised = |score: &Score| {
        let advice = &report.advice;
        advice.name.as_ref() == Some(&score.name) && advice.block_on == Some(score.block_on)
    };
    let usual = report
        .alternatives
        .iter()
        .filter(|score| score.block_on == report.block_on);
    let mut shown: Vec<&Score> = report
        .reviewers
        .iter()
        .chain(usual.take(PLOTTED_PANELS))
        .collect();
    if let Some(advised) = report.alternatives.iter().find(|score| is_advised(score)) {
        shown.retain(|score| score.name != advised.name);
        shown.push(advised);
    }
    let plot = |axis: &str, unit: (&str, &str), place: &dyn Fn(&Score) -> Option<f64>| {
        let point = |score: &&Score| {
            let caught = score.caught_rate?;
            let (tone, mark) = match (is_advised(score), score.beats_chance()) {
                (true, _) => (Tone::Good, "advised; "),
                (_, true) => (Tone::Active, ""),
                _ => (Tone::Neutral, ""),
            };
            let note = format!(
                "{mark}blocks {} of {} controls",
                score.controls_blocked, score.controls
            );
            let point = Point::new(
                &score.name,
                place(score)?,
                [caught.low, caught.rate, caught.high],
            );
            Some(point.with_note(note, tone))
        };
        Block::plot(axis, unit, shown.iter().filter_map(point))
    };
    let priced = shown
        .iter()
        .filter(|score| score.usd_per_review().is_some())
        .count();
    let mut columns = Vec::new();
    if priced > 0 {
        let by_cost = plot("Cost of a review", ("$", ""), &Score::usd_per_review);
        columns.push((
            "Bugs caught against cost, with 95% intervals",
            vec![by_cost],
        ));
    }
    if priced < shown.len() {
        let axis = "Time of a review, since some prices are not known";
        let by_time = plot(axis, ("", " s"), &|score| Some(score.seconds_per_review()));
        columns.push((
            "Bugs caught against time, with 95% intervals",
            vec![by_time],
        ));
    }
    Block::columns(columns)
}

fn scores<'a>(scores: impl Iterator<Item = &'a Score>, names_setting: bool) -> Block {
    let interval = |rate: Option<Rate>| {
        rate.map_or("–".into(), |rate| {
            Block::interval(rate.low, rate.rate, rate.high)
        })
    };
    let row = |score: &Score| {
        let name = if names_setting {
            format!("{} ({})", score.name, score.block_on_word())
        } else {
            score.name.clone()
        };
        let about = if score.cost_is_estimate { "~" } else { "" };
        let cost = score
            .usd_per_review()
            .map(|usd| format!("{about}${usd:.4}"));
        [
            name.into(),
            interval(score.score),
            interval(score.caught_rate),
            format!("{} of {}", score.blocked, score.bugs).into(),
            format!("{} of {}", score.controls_blocked, score.controls).into(),
            score.no_verdicts.to_string().into(),
            format!("{:.1} s", score.seconds_per_review()).into(),
            cost.unwrap_or("–".to_owned()).into(),
        ]
    };
    let who = if names_setting {
        "Reviewer (blocks on)"
    } else {
        "Reviewer"
    };
    let head = [
        who,
        "Score",
        "Caught",
        "Blocked",
        "Controls blocked",
        "No verdict",
        "Time each",
        "Cost each",
    ];
    Block::table(head, scores.map(row))
}

fn case_row(case: &Replayed) -> Vec<Block> {
    let commit = &case.case.commit;
    let link = Block::panel_link(format!("{commit:.8}"), SLUG, commit);
    let badges = case.reviews.iter().map(|review| badge(case, review));
    [link, case.case.subject.as_str().into()]
        .into_iter()
        .chain(badges)
        .collect()
}

fn badge(case: &Replayed, review: &Reviewed) -> Block {
    let (text, tone) = match (case.case.fix.is_some(), review.approved, review.caught) {
        (_, None, _) => ("no verdict", Tone::Neutral),
        (true, Some(false), true) => ("caught", Tone::Good),
        (true, Some(true), true) => ("caught, approved", Tone::Warning),
        (true, Some(false), false) => ("missed, blocked", Tone::Warning),
        (true, Some(true), false) => ("missed", Tone::Bad),
        (false, Some(true), _) => ("approved", Tone::Good),
        (false, Some(false), _) => ("blocked", Tone::Warning),
    };
    Block::badge(text, tone)
}

fn case_view(replayed: &Replayed) -> Vec<Block> {
    let case = &replayed.case;
    let mut said = Vec::new();
    for review in &replayed.reviews {
        let mut lines: Vec<Block> = review
            .replay
            .failure
            .iter()
            .map(|failure| failure.message.as_str().into())
            .collect();
        let mut findings: Vec<_> = review.replay.findings.iter().enumerate().collect();
        findings.sort_by_key(|(index, _)| !review.catches.contains(index));
        let shown = findings.iter().take(SHOWN_FINDINGS);
        lines.extend(shown.map(|(index, raised)| finding(raised, review.catches.contains(index))));
        if findings.len() > SHOWN_FINDINGS {
            lines.push(format!("and {} more", findings.len() - SHOWN_FINDINGS).into());
        }
        let title = Block::row([review.reviewer.as_str().into(), badge(replayed, review)]);
        said.push(Block::tree(title, lines));
    }
    let fix = match (&case.fix, &replayed.fix_text) {
        (Some(fix), Some(text)) => {
            let places = case
                .fixed_lines
                .iter()
                .map(|place| format!("{}:{}", place.path, place.line));
            let places = places.take(SHOWN_FINDINGS).collect::<Vec<_>>().join(", ");
            let about =
                format!("In the reviewed commit, the lines that it changed are at {places}.");
            (
                format!("The fix, {fix:.8}"),
                vec![
                    text.message.as_str().into(),
                    coloured(&text.diff),
                    about.into(),
                ],
            )
        }
        _ => (
            "A control".to_owned(),
            vec!["No fix is known. That does not show it to be sound.".into()],
        ),
    };
    vec![
        Block::heading(&case.subject),
        Block::row([
            Block::panel_link("All cases", SLUG, ""),
            format!("Commit {:.12}", case.commit).into(),
            Block::badge(
                format!("evidence: {}", case.evidence.as_str()),
                Tone::Neutral,
            ),
        ]),
        Block::columns([("Findings".to_owned(), said), fix]),
    ]
}

fn coloured(diff: &str) -> Block {
    let longest_run = diff.split(|letter| letter != '`').map(str::len).max();
    let fence = "`".repeat(longest_run.unwrap_or(0) + 3);
    Block::markdown(format!("{fence}diff\n{}\n{fence}", diff.trim_end()))
}

fn finding(raised: &Raised, is_catch: bool) -> Block {
    let severity = match raised.severity {
        Severity::Info => "info",
        Severity::Warning => "warning",
        _ => "error",
    };
    let line = raised
        .line
        .map(|line| format!(":{line}"))
        .unwrap_or_default();
    let place = raised.path.as_deref().unwrap_or("The whole change");
    let mut parts = vec![
        Block::badge(severity, Tone::Neutral),
        format!("{place}{line}").into(),
    ];
    parts.extend(is_catch.then(|| Block::badge("the bug", Tone::Good)));
    parts.push(raised.message.as_str().into());
    Block::row(parts)
}
