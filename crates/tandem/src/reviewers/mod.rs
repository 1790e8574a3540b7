//! Who reviews: turns `--by`, `--reviewer` and the settings into reviewers that can be run.

mod agent;
mod appeal;
mod background;
mod checkout_files;
#[cfg(feature = "council")]
mod council;
mod estimate;
mod messages;
mod panel;
mod peer;
mod preview;
mod replay;
mod result_tree;
mod rules;
mod terms;

use std::sync::Arc;
use std::time::Duration;

use gdd_peer_registry::Peer;
use gdd_review_broker::reviewer::{Pool, Progress, Reviewer, Runner};
use gdd_review_broker::{Broker, Review, Submission};

pub use self::appeal::answered_reviewer;
pub(crate) use self::background::Asked;
pub use self::panel::panel_name;
use self::peer::PeerReviewer;
use self::terms::Proposal;
use crate::learning::{Chooser, Learner};
use crate::warn::Warn;
use crate::{Error, NoPeer, Peers, Project, ReviewSettings};

pub(crate) const HUMAN: &str = "human";
const AUTO: &str = Submission::ANY_REVIEWER;

/// The limit for one call of a reviewer, unless the user sets another.
const CALL_LIMIT: Duration = Duration::from_secs(600);

/// Everyone who could review in a project.
#[derive(Debug, Clone)]
#[doc(alias = "reviewers")]
pub struct Bench {
    project: Project,
    peers: Peers,
    settings: ReviewSettings,
    timeout: Duration,
    warn: Warn,
    seed: Option<u64>,
    #[cfg(feature = "council")]
    council: council::Loader,
}

/// The reviewers for one review or one pool. It is empty when a person is to review.
#[derive(Clone, Default)]
#[doc(alias = "selection")]
pub struct Lineup {
    reviewers: Vec<Arc<dyn Reviewer>>,
    /// gdd chooses among them, rather than going in order.
    is_auto: bool,
    request: Option<Request>,
}

/// How a lineup was asked for, so that it can be built again under other settings.
#[derive(Debug, Clone)]
enum Request {
    Usual,
    One(String, Named),
    Pool(Vec<String>),
}

impl std::fmt::Debug for Lineup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list()
            .entries(self.reviewers.iter().map(|it| it.name()))
            .finish()
    }
}

impl Lineup {
    /// The reviewers, for [`Runner::run`].
    pub fn reviewers(&self) -> &[Arc<dyn Reviewer>] {
        &self.reviewers
    }

    /// The name for [`Submission::assigned_to`], which keeps a pool from swapping the reviewer.
    pub fn assignment(&self) -> &str {
        match self.reviewers.first() {
            _ if self.is_auto => AUTO,
            Some(reviewer) => reviewer.name(),
            None => HUMAN,
        }
    }
}

/// Who named a reviewer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Named {
    /// The user, on the command line, which is consent in itself.
    ByUser,
    /// An agent or an MCP caller, who may only choose among enabled peers.
    ByOthers,
    /// A project's file, which has the same limit, and leaves gdd to choose the checker.
    InSettings,
}

impl Bench {
    /// The bench of a project.
    pub fn new(project: Project, peers: Peers, settings: ReviewSettings) -> Bench {
        Bench {
            project,
            peers,
            settings,
            timeout: CALL_LIMIT,
            warn: Warn::new(|_| {}),
            seed: None,
            #[cfg(feature = "council")]
            council: council::Loader::default(),
        }
    }

    /// Bounds each call of a peer. The default is ten minutes.
    pub fn with_timeout(self, timeout: Duration) -> Bench {
        Bench { timeout, ..self }
    }

    /// Tells `warn` when the bandit, the cards or the chain cannot be used. The review goes on.
    pub fn on_warning(self, warn: impl Fn(&str) + Send + Sync + 'static) -> Bench {
        let warn = Warn::new(warn);
        Bench { warn, ..self }
    }

    /// Makes the bandit's choices repeatable.
    pub fn with_seed(self, seed: u64) -> Bench {
        let seed = Some(seed);
        Bench { seed, ..self }
    }

    /// Says how to load the council, should it be asked to review. By default it has the project's
    /// settings alone.
    #[cfg(feature = "council")]
    pub fn with_council(
        self,
        load: impl Fn() -> Result<crate::Council, crate::CouncilError> + Send + Sync + 'static,
    ) -> Bench {
        Bench {
            council: council::Loader(Some(Arc::new(load))),
            ..self
        }
    }

    /// The lineup for what the user typed: a peer, `auto`, `council`, `human`, or a panel such as `a+b`.
    pub fn named(&self, who: &str) -> Result<Lineup, Error> {
        self.build_lineup(Request::One(who.to_owned(), Named::ByUser))
    }

    /// The same for a name from anyone else, whose peer must be enabled.
    pub(crate) fn permitted(&self, who: &str) -> Result<Lineup, Error> {
        self.build_lineup(Request::One(who.to_owned(), Named::ByOthers))
    }

    /// The lineup when nobody is named: `review.by`, else `auto` if a peer is enabled, else `human`.
    pub(crate) fn usual(&self) -> Result<Lineup, Error> {
        self.build_lineup(Request::Usual)
    }

    fn build_lineup(&self, request: Request) -> Result<Lineup, Error> {
        self.mention_ignored_edits();
        let lineup = self.resolve(&request)?;
        Ok(Lineup {
            request: Some(request),
            ..lineup
        })
    }

    fn resolve(&self, request: &Request) -> Result<Lineup, Error> {
        match request {
            Request::One(who, named) => self.lineup(who, *named),
            Request::Pool(named) => self.pool_lineup(named),
            Request::Usual => {
                let fallback = if self.peers.enabled().is_empty() {
                    HUMAN
                } else {
                    AUTO
                };
                let who = self.settings.by.as_deref().unwrap_or(fallback);
                self.lineup(who, Named::InSettings)
            }
        }
    }

    fn lineup(&self, who: &str, named: Named) -> Result<Lineup, Error> {
        let word = who.trim().to_lowercase();
        let members = self.members_of(who);
        let reviewers = match word.as_str() {
            _ if members.len() > 1 => vec![self.panel(&members, named)?],
            HUMAN => Vec::new(),
            #[cfg(feature = "council")]
            council::COUNCIL => vec![self.council_reviewer()?],
            AUTO => {
                // One that is not ready is kept only if all are, so that its error names the fix.
                let mut enabled = self.peers.require_enabled()?;
                if enabled.iter().any(|peer| peer.ready().is_ok()) {
                    enabled.retain(|peer| peer.ready().is_ok());
                }
                let reviewers = enabled.into_iter().map(|peer| self.with_checker(peer));
                reviewers.collect::<Result<_, _>>()?
            }
            _ => vec![match named {
                Named::ByUser => Arc::new(self.peer_reviewer(self.peers.named(who)?)?),
                Named::ByOthers => Arc::new(self.peer_reviewer(self.peers.permitted(who)?)?),
                Named::InSettings => self.with_checker(self.peers.permitted(who)?)?,
            }],
        };
        Ok(Lineup {
            reviewers,
            is_auto: word == AUTO,
            request: None,
        })
    }

    /// A reviewer whose warnings go to another vendor's peer, if one is enabled and ready.
    fn with_checker(&self, peer: Peer) -> Result<Arc<dyn Reviewer>, NoPeer> {
        let mut reviewer = self.peer_reviewer(peer)?;
        let mut others = self.peers.enabled();
        others.retain(|other| other.family() != reviewer.peer.family());
        reviewer.checker = self.first_ready(others)?;
        Ok(Arc::new(reviewer))
    }

    fn first_ready(&self, peers: Vec<Peer>) -> Result<Option<Arc<dyn Reviewer>>, NoPeer> {
        let Some(peer) = peers.into_iter().find(|peer| peer.ready().is_ok()) else {
            return Ok(None);
        };
        Ok(Some(Arc::new(self.peer_reviewer(peer)?)))
    }

    fn peer_reviewer(&self, mut peer: Peer) -> Result<PeerReviewer, NoPeer> {
        let name = peer.to_string();
        let pool = self.settings.pool.as_ref();
        let model = pool.and_then(|pool| pool.model.as_ref());
        if let Some(model) = model.filter(|_| name == "codex") {
            peer = self.peers.named(&format!("codex:{model}"))?;
        }
        Ok(PeerReviewer {
            name,
            peer: peer.with_role(crate::cost::REVIEW),
            account: self.account(),
            effort: self.settings.effort,
            timeout: self.timeout,
            checker: None,
        })
    }

    /// A runner for a lineup. For `auto`, the bandit says who goes next.
    ///
    /// Each review gets the rules, exclusions, notes and cards of its change's base. If the settings there
    /// differ from this bench's, the lineup is built again under them.
    pub fn runner(&self, broker: &Broker, lineup: &Lineup) -> Result<Runner, Error> {
        // A setting that names the wrong file is an error at once, and not at each review.
        self.notes()?;
        let warn = self.warn.clone();
        let warn = move |warning: &str| warn.say(warning);
        let learner = Learner::new(self.project.clone(), broker.clone(), warn);
        let broker = broker.clone().with_keys(self.peers.registry().keys());
        let mut runner = Runner::new(broker).with_exclusions(self.settings.exclude.clone());
        if lineup.is_auto {
            let chooser = Chooser::new(learner.clone(), self.peers.clone(), self.seed);
            runner = runner.with_chooser(move |history, names| chooser.choose(history, names));
        }
        let (bench, request) = (self.clone(), lineup.request.clone());
        let runner = runner.with_terms(move |history, change| {
            gdd_git::Snapshot::sweep();
            let terms = bench.terms(request.as_ref(), Proposal::latest(history, change));
            terms.map_err(|error| format!("under the settings from before this change, {error}"))
        });
        Ok(runner.with_guidance(move || {
            // This comes between the claim and its calls, so the chain gets their rows in order.
            learner.catch_up();
            String::new()
        }))
    }

    /// A pool with the project's limits, of the reviewers that the user named. With none named it
    /// is of codex, which must be enabled, if the project has a `reviewer_pool`, as under the Python
    /// broker. `None` if that leaves no reviewer to run.
    pub fn pool(
        &self,
        broker: &Broker,
        named: &[String],
        on_progress: impl Fn(&Review, Progress<'_>) + Send + Sync + 'static,
    ) -> Result<Option<Pool>, Error> {
        let lineup = self.build_lineup(Request::Pool(named.to_vec()))?;
        if lineup.reviewers.is_empty() {
            return Ok(None);
        }
        let runner = self.runner(broker, &lineup)?.on_progress(on_progress);
        let limits = self.settings.pool.as_ref().map(|pool| pool.limits.clone());
        let pool = Pool::new(runner, lineup.reviewers, limits.unwrap_or_default());
        Ok(Some(pool))
    }

    fn pool_lineup(&self, named: &[String]) -> Result<Lineup, Error> {
        if named.is_empty() && self.settings.has_pool() {
            return self.lineup("codex", Named::InSettings);
        }
        let mut all = Lineup::default();
        for who in named {
            let lineup = self.lineup(who, Named::ByUser)?;
            all.is_auto |= lineup.is_auto;
            for reviewer in lineup.reviewers {
                let mut known = all.reviewers.iter();
                if known.all(|known| known.name() != reviewer.name()) {
                    all.reviewers.push(reviewer);
                }
            }
        }
        Ok(all)
    }
}
