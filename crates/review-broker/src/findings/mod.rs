//! Findings that last: each keeps its number from round to round, and follows its code.
//!
//! | Question | Answered in |
//! |---|---|
//! | Where does a new finding point? | [`locate`] |
//! | Where is an old one's code now, and was it edited? | [`trace`] |
//! | Does a dismissal cover this one? | [`dismissed`] |
//! | Is this one known already? | [`raise`] |
//! | What does a verdict make of those that it does not raise? | [`settle`] |

pub(crate) mod dismissed;
pub(crate) mod locate;
mod model;
pub(crate) mod raise;
pub(crate) mod settle;
pub(crate) mod trace;

pub use model::{Dismissal, EarlierPlace, Finding};

/// The author of the findings that no reviewer raised.
pub(crate) const GDD: &str = "gdd";
