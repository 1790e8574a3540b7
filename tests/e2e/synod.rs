//! `gdd synod`.
