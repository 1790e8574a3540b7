//! The page's view of the event chain: its latest rows, and what led to any of them.

use gdd_event_chain::{Event, Filter};
use gdd_review_broker::page::{Block, Panel, PanelError, Tone};

use crate::learning::excerpt;
use crate::learning::rewards::Evidence;
use crate::learning::rows::is_call;
use crate::{Learner, Project};

const SHOWN_ROWS: usize = 100;
/// Enough of the file's end for that many rows of the usual size.
const TAIL_BYTES: u64 = 128 << 10;
const MOST_STEPS: usize = 500;

/// The page's Chain tab, and each review's story beside its thread.
pub(crate) struct ChainPanel {
    pub(crate) project: Project,
    pub(crate) learner: Learner,
}

impl ChainPanel {
    fn latest(&self) -> Result<Block, PanelError> {
        let chain = self.project.chain()?;
        let length = chain.path().metadata().map_or(0, |file| file.len());
        let rows = chain.rows_from(length.saturating_sub(TAIL_BYTES), Filter::default())?;
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        if rows.is_empty() {
            return Ok("Nothing has happened yet.".into());
        }
        let rows = rows.iter().rev().take(SHOWN_ROWS).map(|row| {
            let time = row.ts().parse::<jiff::Timestamp>();
            let time = time.map_or(excerpt(row.ts(), 30), |it| {
                it.strftime("%Y-%m-%d %H:%M:%S").to_string()
            });
            let what = Block::panel_link(summary(row), self.slug(), row.id());
            [
                time.into(),
                excerpt(row.agent(), 60).into(),
                outcome(row),
                what,
                review_link(row).unwrap_or("".into()),
            ]
        });
        Ok(Block::table(
            ["When (UTC)", "Who", "Step", "What", "Review"],
            rows,
        ))
    }

    /// The steps that led to a row, root first.
    fn walk(&self, id: &str) -> Result<Vec<Event>, PanelError> {
        let walk = self.project.chain()?.walk(id)?;
        let mut steps = walk.take(MOST_STEPS).collect::<Result<Vec<_>, _>>()?;
        steps.reverse();
        Ok(steps)
    }
}

impl Panel for ChainPanel {
    fn slug(&self) -> &str {
        "chain"
    }

    fn title(&self) -> &str {
        "Chain"
    }

    fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError> {
        self.learner.catch_up();
        if path.is_empty() {
            return Ok(Some(vec![Block::heading("Latest steps"), self.latest()?]));
        }
        let steps = self.walk(path)?;
        let mut blocks = vec![Block::heading("What led to this step")];
        let link = steps.iter().find_map(review_link);
        blocks.extend(link.map(|link| Block::row(["Review".into(), link])));
        blocks.extend(round_trees(&steps));
        Ok((!steps.is_empty()).then_some(blocks))
    }

    fn on_review(&self, review_id: &str) -> Result<Vec<Block>, PanelError> {
        let latest = self.learner.latest_row(review_id)?;
        self.learner.catch_up();
        Ok(round_trees(&self.walk(&latest)?))
    }
}

/// A tree for each round, with a reviewer's calls beneath its claim.
fn round_trees(steps: &[Event]) -> Vec<Block> {
    let turn = |rows: &[Event]| Block::tree(step(&rows[0]), rows[1..].iter().map(step).collect());
    let rounds = steps
        .chunk_by(|_, next| next.outcome() != "revised")
        .map(|round| {
            let turns = round[1..].chunk_by(|_, next| is_call(next));
            Block::tree(step(&round[0]), turns.map(turn).collect())
        });
    let cut =
        (steps.first().and_then(Event::parent)).map(|_| "Earlier steps are not shown.".into());
    cut.into_iter().chain(rounds).collect()
}

fn step(row: &Event) -> Block {
    let text = format!("{} · {}", excerpt(row.agent(), 60), summary(row));
    let rewards = row.get("rewards").unwrap_or_default();
    let rewards = rewards.as_array().into_iter().flatten();
    let rewards = rewards.filter_map(|reward| {
        let evidence: Evidence = serde_json::from_value(reward["evidence"].clone()).ok()?;
        let reviewer = excerpt(reward["reviewer"].as_str()?, 60);
        Some(match evidence.is_success() {
            true => Block::badge(format!("counts for {reviewer}"), Tone::Good),
            false => Block::badge(format!("counts against {reviewer}"), Tone::Bad),
        })
    });
    let taken_back = row.get("rewards_taken_back").unwrap_or_default();
    let taken_back = taken_back
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|reward| {
            let reviewer = excerpt(reward["reviewer"].as_str()?, 60);
            Some(Block::badge(
                format!("takes back what counted on {reviewer}"),
                Tone::Neutral,
            ))
        });
    Block::row(
        [outcome(row), text.into()]
            .into_iter()
            .chain(taken_back)
            .chain(rewards),
    )
}

fn summary(row: &Event) -> String {
    excerpt(row.summary().unwrap_or(row.outcome()), 500)
}

fn outcome(row: &Event) -> Block {
    let tone = match row.outcome() {
        "approved" | "patch_accepted" | "pass" => Tone::Good,
        "changes_requested" | "person_needed" | "gate_overridden" => Tone::Warning,
        "no_verdict" | "peer_call_failed" | "synod_failed" | "fail" => Tone::Bad,
        "proposed" | "revised" => Tone::Active,
        _ => Tone::Neutral,
    };
    Block::badge(excerpt(row.outcome(), 40).replace('_', " "), tone)
}

fn review_link(row: &Event) -> Option<Block> {
    let id = row.get("review_id")?;
    let id = id.as_str()?;
    Some(Block::review_link(format!("{id:.8}"), id))
}
