use crate::{Bench, Council, Peers};

/// What a [`Service`](super::Service) needs from the program that runs it.
///
/// Each method may block. It is called for each use, so that a peer which the user enables or
/// disables counts at once. An error is a sentence for the caller, with the next step.
pub trait Host: Send + Sync + 'static {
    /// The project's peers.
    fn peers(&self) -> Result<Peers, String>;

    /// Its reviewers.
    fn bench(&self) -> Result<Bench, String>;

    /// Its council.
    fn council(&self) -> Result<Council, String>;

    /// The name on the verdicts that are given on the page.
    fn person(&self) -> String;

    /// Starts the [background worker](crate::background) if it has work and is not running, and
    /// says whether there is one now. By default there is none.
    fn wake_worker(&self) -> bool {
        false
    }

    /// Hears of a fault that does not stop the service.
    fn warn(&self, warning: &str);
}
