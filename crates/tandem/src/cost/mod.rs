//! What calls cost: the user's ledger, the budget that caps it, and estimates.
//!
//! [`Peers::load`](crate::Peers::load) makes an [`Account`] the meter of every peer, so no call
//! goes uncounted. Days are those of UTC.

mod account;
mod budget;
#[cfg(feature = "council")]
mod earlier_calls;
mod estimate;
#[cfg(feature = "serving")]
pub(crate) mod last_call;
mod ledger;
mod meter;
mod report;

pub use account::{Account, Today};
pub(crate) use budget::Budget;
pub use budget::Cap;
pub use estimate::{DryRun, Estimate};
pub use report::{Costs, Filter, Totals};

/// The role of a reviewer's calls.
pub(crate) const REVIEW: &str = "review";
/// The role of a seat's calls, and the council's name as a reviewer.
#[cfg(feature = "council")]
pub(crate) const COUNCIL: &str = "council";
