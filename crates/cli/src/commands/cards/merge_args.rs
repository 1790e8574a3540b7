use gdd_peer_cards::Merge;
use jiff::Timestamp;

#[derive(Debug, clap::Args)]
pub(super) struct MergeArgs {
    /// Let a bare heading replace a section that says something
    #[arg(long)]
    allow_emptying: bool,

    /// Add this id to the `source_sessions` of each card that changes
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

impl MergeArgs {
    pub(super) fn options(&self) -> Merge {
        let options = Merge::new(Timestamp::now()).allow_emptying(self.allow_emptying);
        self.session.iter().fold(options, Merge::session)
    }
}
