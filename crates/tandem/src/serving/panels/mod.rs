//! The tabs that gdd adds to the broker's page.

pub(super) mod chain;
pub(super) mod cost;
pub(super) mod council;
pub(super) mod peers;
pub(super) mod reviewers;
