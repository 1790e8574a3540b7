//! Learns which delegate and model tier serves an agent best, and routes intents to agents.
//!
//! An [`Arm`] is one way to do one kind of work. A [`Posterior`] holds what each arm has earned,
//! and a [`Bandit`] keeps that in a file which many processes can share. Time and randomness are
//! arguments, so the same inputs give the same choice.
//!
//! ```
//! use gdd_bandit::{Arm, Bandit, Bin, Outcome, Policy};
//!
//! # let folder = tempfile::tempdir()?;
//! let mut bandit = Bandit::new(folder.path().join("posterior.json"));
//! let now = jiff::Timestamp::now();
//! let arms = ["haiku", "opus"].map(|tier| Arm::new("planner", Bin::for_files(3), tier));
//!
//! for seed in 0..20 {
//!     let choice = bandit.edit(now, |it| it.pick(&arms, Policy::Pooled, now, seed))?;
//!     let outcome = match choice.arm().tier() {
//!         "haiku" => Outcome::success().cost_usd(0.03),
//!         _ => Outcome::failure(),
//!     };
//!     bandit.edit(now, |it| it.update(choice.arm(), outcome.reward()?, now))?;
//! }
//!
//! let next = bandit.load()?.choose(&arms, Policy::Pooled, now, gdd_bandit::random_seed())?;
//! assert_eq!(next.arm().tier(), "haiku");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Bandit::decide`] adds a project's settings and an agent's front matter to that, and
//! [`Router`] resolves an intent without learning anything.

mod agent;
mod arbitrage;
mod arm;
mod costs;
mod decide;
mod error;
mod factors;
mod intent;
mod policy;
mod pooled;
mod posterior;
mod posterior_file;
mod report;
mod retract;
mod reward;
mod router;
mod settings;
mod store;
mod trial;

pub use agent::{Agent, Agents, Delegation};
pub use arbitrage::TierArbitrage;
pub use arm::{Arm, Bin, LOCAL, TIERS};
pub use costs::{CostArbitrage, CostLog, RuntimeCost};
pub use decide::{Decision, Request, Source};
pub use error::Error;
pub use intent::Class;
pub use policy::{Choice, Policy, Score, random_seed};
pub use posterior::Posterior;
pub use report::{ArmStatus, PeerDelta, fixed};
pub use reward::Outcome;
pub use router::{Route, Router, Runtime};
pub use settings::{AdaptiveMode, Settings};
pub use store::{Bandit, Reset};
