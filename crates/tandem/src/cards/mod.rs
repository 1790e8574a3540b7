//! Deriving the peer cards from what has been learned.

mod deriver;

pub use self::deriver::Deriver;
