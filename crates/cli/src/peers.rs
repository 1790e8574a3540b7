//! What every command that asks a peer shares.

use gdd_peer_registry::Error;
use gdd_tandem::Peers;

use crate::context::{Context, block_on, interrupted};
use crate::failure::{Exit, Failure};

/// The registry and the allowlist, from this process's environment and the user's settings.
pub(crate) fn load(context: &Context) -> Result<Peers, Failure> {
    let user = context.user_config()?;
    Ok(Peers::load(
        &context.project,
        user.as_ref(),
        std::env::vars_os(),
    )?)
}

/// A failed call with its class and its fix. A peer that fails decides nothing, so this exits 3.
pub(crate) fn failure(error: &Error) -> Failure {
    let failure = Failure::new(format!("{error} [{}]", error.class())).exit(Exit::Undecided);
    error.fix().into_iter().fold(failure, Failure::hint)
}

/// Runs work that asks peers. Ctrl-C or SIGTERM drops it, which ends their processes.
pub(crate) fn run<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    block_on(async {
        let interrupted = interrupted()?;
        tokio::select! {
            result = work => result,
            () = interrupted => Err(Failure::new("interrupted").exit(Exit::Undecided)),
        }
    })
}
