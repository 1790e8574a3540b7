//! The page's view of the pool, and of what reviewers have used and where they failed.

use gdd_review_broker::page::{Block, Panel, PanelError, Tone};
use gdd_review_broker::reviewer::{Pool, Worker, WorkerState};
use gdd_review_broker::{Attempt, Broker, Decision};

const SHOWN_ATTEMPTS: u32 = 100;

/// The page's Reviewers tab.
pub(crate) struct ReviewersPanel {
    pub(crate) broker: Broker,
    pub(crate) pool: Option<Pool>,
}

impl Panel for ReviewersPanel {
    fn slug(&self) -> &str {
        "reviewers"
    }

    fn title(&self) -> &str {
        "Reviewers"
    }

    fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError> {
        if !path.is_empty() {
            return Ok(None);
        }
        let mut blocks = vec![Block::heading("Pool")];
        match &self.pool {
            Some(pool) => blocks.extend(pool_blocks(pool)),
            None => blocks.push(Block::markdown(
                "No pool runs here. `gdd serve --reviewer PEER` starts one.",
            )),
        }
        let attempts = self.broker.attempts(SHOWN_ATTEMPTS)?;
        if !attempts.is_empty() {
            let rows = attempts.iter().map(|it| {
                let when = it.created_at.strftime("%Y-%m-%d %H:%M").to_string();
                [
                    link(&it.review_id),
                    when.into(),
                    who(it).into(),
                    outcome(it),
                    it.cost().into(),
                ]
            });
            blocks.push(Block::heading("Latest turns"));
            blocks.push(Block::table(
                ["Review", "When (UTC)", "Reviewer", "Outcome", "Used"],
                rows,
            ));
        }
        Ok(Some(blocks))
    }

    fn on_review(&self, review_id: &str) -> Result<Vec<Block>, PanelError> {
        let mut blocks = Vec::new();
        for attempt in self.broker.history(review_id)?.attempts {
            let cost = attempt.cost();
            let title = format!("Round {}: {} ({cost})", attempt.round, who(&attempt));
            blocks.push(Block::row([title.into(), outcome(&attempt)]));
            let reply = attempt.failure.and_then(|failure| failure.reply);
            blocks.extend(
                reply.map(|reply| Block::details("What it replied", vec![Block::code(reply)])),
            );
        }
        Ok(blocks)
    }
}

fn pool_blocks(pool: &Pool) -> Vec<Block> {
    let workers = pool.workers();
    let busy = workers.iter().flat_map(|worker| &worker.review_id).count();
    let mut blocks = vec![Block::figures([
        ("Reviewers", pool.reviewers().collect::<Vec<_>>().join(", ")),
        ("At work", format!("{busy} of {}", pool.limits().max_size)),
    ])];
    let row = |worker: &Worker| {
        let state = match (&worker.review_id, worker.state) {
            (Some(id), _) => Block::row([Block::badge("reviewing", Tone::Active), link(id)]),
            (None, WorkerState::Active) => "idle".into(),
            (None, _) => "ended".into(),
        };
        let counts = [worker.approvals, worker.rejections, worker.failures]
            .map(|count| Block::text(count.to_string()));
        [Block::text(&worker.id), state].into_iter().chain(counts)
    };
    if !workers.is_empty() {
        let head = ["Worker", "State", "Approved", "Sent back", "No verdict"];
        blocks.push(Block::table(head, workers.iter().rev().map(row)));
    }
    blocks
}

fn link(review_id: &str) -> Block {
    Block::review_link(review_id.chars().take(8).collect::<String>(), review_id)
}

fn who(attempt: &Attempt) -> String {
    let model = attempt.model.as_ref();
    match model.filter(|model| !attempt.reviewer.ends_with(*model)) {
        Some(model) => format!("{}, {model}", attempt.reviewer),
        None => attempt.reviewer.clone(),
    }
}

fn outcome(attempt: &Attempt) -> Block {
    let tone = if attempt.blames_reviewer() {
        Tone::Bad
    } else {
        Tone::Neutral
    };
    match &attempt.failure {
        None => match attempt.decision {
            Some(Decision::Approved) => Block::badge("approved", Tone::Good),
            Some(Decision::ChangesRequested) => Block::badge("changes requested", Tone::Warning),
            _ => Block::badge("answered", Tone::Neutral),
        },
        Some(failure) => Block::row([
            Block::badge(&failure.class, tone),
            Block::text(&failure.message),
        ]),
    }
}
