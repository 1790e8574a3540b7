//! The page's view of peers: who can be asked, how they have done, and what they have used.

use std::collections::BTreeSet;
use std::sync::Arc;

use gdd_bandit::ArmStatus;
use gdd_peer_registry::{ErrorClass, Peer};
use gdd_review_broker::page::{Block, Panel, PanelError, Tone};
use gdd_review_broker::reviewer::Pool;
use gdd_review_broker::{Broker, ReviewerTotals};

use super::cost::CostPanel;
use crate::cost::last_call::LastCall;
use crate::cost::{Filter, Totals};
use crate::{Host, Peers, Project};

const NONE: &str = "–";
const RULES: &str = "A record estimates how often a reviewer's work holds up, with a 95% interval. It \
    starts at 50%. It rises when you confirm a verdict or a patch is accepted, and falls when there is \
    no verdict, you overrule one or dismiss a finding, or the reviewer gives way. Each of these is an \
    outcome, whether or not you saw it.";

/// The page's Peers tab.
pub(crate) struct PeersPanel {
    pub(crate) project: Project,
    pub(crate) broker: Broker,
    /// It is asked at each view, so that a peer shows as enabled without a restart.
    pub(crate) host: Arc<dyn Host>,
    pub(crate) costs: CostPanel,
    pub(crate) pool: Option<Pool>,
}

impl PeersPanel {
    /// The peers that this server's pool asks, alone or in a panel.
    fn pooled(&self) -> Result<Vec<String>, PanelError> {
        let Some(pool) = &self.pool else {
            return Ok(Vec::new());
        };
        let bench = self.host.bench()?;
        let members = pool.reviewers().flat_map(|name| bench.members_of(name));
        Ok(members.map(str::to_owned).collect())
    }
}

impl Panel for PeersPanel {
    fn slug(&self) -> &str {
        "peers"
    }

    fn title(&self) -> &str {
        "Peers"
    }

    fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError> {
        if !path.is_empty() {
            return Ok(None);
        }
        let (peers, totals) = (self.host.peers()?, self.broker.reviewer_totals()?);
        let mut blocks = vec![Block::heading("Peers")];
        let posterior = self.project.bandit()?.load().unwrap_or_else(|error| {
            let badge = Block::badge("no records", Tone::Bad);
            blocks.push(Block::row([badge, error.to_string().into()]));
            gdd_bandit::Posterior::new()
        });
        let records = posterior.reviewers();
        let account = self.costs.account()?;
        let ledger = account.costs(Filter::default());
        let ledger = ledger.and_then(|costs| Ok((costs, account.last_calls()?)));
        let (costs, last_calls) = ledger.unwrap_or_else(|error| {
            let badge = Block::badge("no costs", Tone::Bad);
            blocks.push(Block::row([badge, error.to_string().into()]));
            Default::default()
        });

        let pooled = self.pooled()?;
        let at_hand = |peer: &Peer| peer.is_detected() || peers.is_enabled(peer);
        let names: BTreeSet<String> = (peers.registry().peers().filter(at_hand))
            .map(|peer| peer.name().to_owned())
            .chain(pooled.iter().cloned())
            .chain(totals.iter().map(|it| it.reviewer.clone()))
            .chain(costs.by_peer.iter().map(|(name, _)| name.clone()))
            .chain(records.iter().map(|it| reviewer(it).to_owned()))
            .collect();
        if names.is_empty() {
            blocks.push(Block::markdown(
                "No agent CLI or API key was found. `gdd peers --all` lists the choices.",
            ));
            return Ok(Some(blocks));
        }
        let rows = names.iter().map(|name| {
            let who = [
                name.as_str().into(),
                availability(&peers, name, pooled.contains(name), last_calls.get(name)),
            ];
            let record = record(records.iter().find(|it| reviewer(it) == name));
            let turns = turns(totals.iter().find(|it| it.reviewer == *name));
            let spent = costs.by_peer.iter().find(|(peer, _)| peer == name);
            let spent = spent.map(|(_, totals)| *totals).unwrap_or_default();
            let spent = spent.cells().map(Block::text);
            who.into_iter().chain(record).chain(turns).chain(spent)
        });
        let head = [
            "Peer",
            "Availability",
            "Record",
            "Outcomes",
            "Turns",
            "No verdict",
        ];
        let head = head.into_iter().chain(Totals::HEADINGS);
        let notes = [RULES.to_owned()].into_iter().chain(costs.totals.caveats());
        let notes = Block::markdown(Vec::from_iter(notes).join("\n\n"));
        blocks.extend([Block::table(head, rows), notes]);

        let arms = posterior.status();
        let rows: Vec<_> = (arms.iter())
            .filter_map(|it| {
                let place =
                    [it.arm.review_category()?, it.arm.bin(), reviewer(it)].map(Block::from);
                let picks = Block::text(it.count.to_string());
                Some(place.into_iter().chain(record(Some(it))).chain([picks]))
            })
            .collect();
        if !rows.is_empty() {
            let head = [
                "Category",
                "Size",
                "Peer",
                "Record",
                "Outcomes",
                "Picked by auto",
            ];
            blocks.extend([
                Block::heading("By category and size"),
                Block::table(head, rows),
            ]);
        }
        Ok(Some(blocks))
    }
}

fn reviewer(status: &ArmStatus) -> &str {
    status.arm.delegate().unwrap_or_default()
}

/// As far as can be told without a new call.
fn availability(peers: &Peers, name: &str, is_pooled: bool, last: Option<&LastCall>) -> Block {
    let Ok(peer) = peers.named(name) else {
        return NONE.into();
    };
    if let Err(error) = peer.ready() {
        return Block::row([Block::badge("not ready", Tone::Bad), error.message().into()]);
    }
    match last.and_then(obstacle) {
        Some(obstacle) => obstacle,
        None if is_pooled => Block::badge("in the pool", Tone::Good),
        None if peers.is_enabled(&peer) => Block::badge("ready", Tone::Good),
        None => Block::badge("not enabled", Tone::Neutral),
    }
}

/// A failure that the next call may well meet too, whatever it asks.
fn obstacle(call: &LastCall) -> Option<Block> {
    let obstacles = [
        (ErrorClass::Quota, "quota spent"),
        (ErrorClass::Auth, "login refused"),
        (ErrorClass::ModelGone, "model gone"),
        (ErrorClass::RateLimited, "rate limited"),
    ];
    let (_, label) = (obstacles.into_iter()).find(|(class, _)| class.as_str() == call.outcome)?;
    let when = call.started_at.strftime("at %H:%M UTC").to_string();
    Some(Block::row([Block::badge(label, Tone::Bad), when.into()]))
}

fn record(status: Option<&ArmStatus>) -> [Block; 2] {
    match status.filter(|it| it.outcomes >= 0.05) {
        Some(it) => [
            Block::interval(it.interval.0, it.mean, it.interval.1),
            format!("{:.0}", it.outcomes).into(),
        ],
        None => [NONE.into(), "0".into()],
    }
}

fn turns(totals: Option<&ReviewerTotals>) -> [Block; 2] {
    let counts = totals.map_or([0, 0], |totals| [totals.turns, totals.failures]);
    counts.map(|count| Block::text(count.to_string()))
}
