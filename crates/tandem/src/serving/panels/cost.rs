//! The page's view of the ledger, with the figures of `gdd cost`.

use std::sync::{Arc, Once};

use gdd_review_broker::Broker;
use gdd_review_broker::page::{Block, Panel, PanelError, Tone};

use crate::Host;
use crate::cost::{Account, Filter, Totals};

/// How many of the latest days, reviews and deliberations are listed.
const LISTED: usize = 30;

/// The page's Cost tab, through which the other tabs read the ledger too.
#[derive(Clone)]
pub(crate) struct CostPanel {
    broker: Broker,
    host: Arc<dyn Host>,
    earlier_calls: Arc<Once>,
}

impl CostPanel {
    pub(crate) fn new(broker: Broker, host: Arc<dyn Host>) -> CostPanel {
        CostPanel {
            broker,
            host,
            earlier_calls: Arc::new(Once::new()),
        }
    }

    pub(super) fn account(&self) -> Result<Account, PanelError> {
        let account = self.host.peers()?.account().clone();
        self.earlier_calls.call_once(|| {
            let added = self.host.council().and_then(|council| {
                let added = account.add_earlier_calls(&self.broker, council.archive());
                added.map_err(|error| error.to_string())
            });
            if let Err(why) = added {
                self.host.warn(&format!(
                    "the page may leave out calls from before the ledger: {why}"
                ));
            }
        });
        Ok(account)
    }

    /// A link with the review's intent, or its id alone if it was never stored here.
    fn review(&self, id: &str) -> Block {
        let short: String = id.chars().take(8).collect();
        match self.broker.review(id) {
            Ok(review) => {
                let intent = crate::learning::excerpt(&review.intent, 60);
                Block::row([Block::review_link(short, id), intent.into()])
            }
            Err(_) => short.into(),
        }
    }
}

impl Panel for CostPanel {
    fn slug(&self) -> &str {
        "cost"
    }

    fn title(&self) -> &str {
        "Cost"
    }

    fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError> {
        if !path.is_empty() {
            return Ok(None);
        }
        let account = self.account()?;
        let (costs, today) = (account.costs(Filter::default())?, account.today()?);
        let mut blocks = vec![Block::heading("This project")];
        blocks.extend(summary(&costs.totals));
        blocks.push(Block::heading("Today (UTC), in all projects"));
        blocks.push(today.totals.to_string().into());
        blocks.extend(today.caps.iter().map(|cap| {
            let spent = cap.is_reached().then(|| Block::badge("spent", Tone::Bad));
            Block::row(spent.into_iter().chain([cap.to_string().into()]))
        }));
        let deliberation = |id: &String| Block::panel_link(id, super::council::SLUG, id);
        blocks.extend(table("Peer", &costs.by_peer, Block::text));
        blocks.extend(table("Day", &costs.by_day, |day| day.to_string().into()));
        blocks.extend(table("Review", &costs.by_review, |id| self.review(id)));
        blocks.extend(table("Deliberation", &costs.by_deliberation, deliberation));
        Ok(Some(blocks))
    }

    fn on_review(&self, review_id: &str) -> Result<Vec<Block>, PanelError> {
        let totals = self.account()?.of_review(review_id)?;
        Ok(Vec::from_iter(
            (totals.calls > 0).then(|| totals.to_string().into()),
        ))
    }
}

/// The totals in large type, and what they leave out.
pub(super) fn summary(totals: &Totals) -> Vec<Block> {
    let figures = Block::figures(Totals::HEADINGS.into_iter().zip(totals.cells()));
    let caveats = totals.caveats().into_iter().map(Block::markdown);
    std::iter::once(figures).chain(caveats).collect()
}

fn table<'a, K>(
    title: &str,
    rows: &'a [(K, Totals)],
    label: impl Fn(&'a K) -> Block,
) -> Vec<Block> {
    if rows.is_empty() {
        return Vec::new();
    }
    let listed = rows
        .iter()
        .take(LISTED)
        .map(|(key, totals)| std::iter::once(label(key)).chain(totals.cells().map(Block::text)));
    let mut blocks = vec![
        Block::heading(format!("By {}", title.to_lowercase())),
        Block::table(std::iter::once(title).chain(Totals::HEADINGS), listed),
    ];
    if rows.len() > LISTED {
        let more = rows.len() - LISTED;
        blocks.push(Block::markdown(format!(
            "`gdd cost --limit {}` shows the other {more}.",
            rows.len()
        )));
    }
    blocks
}
