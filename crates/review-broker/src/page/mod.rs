//! The web page on which a person reviews, and the [`Panel`]s by which a host adds views to it.

mod markdown;
mod panel;

pub use panel::{Block, Panel, PanelError, Tone};
