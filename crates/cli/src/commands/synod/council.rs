use std::sync::{Mutex, PoisonError};

use gdd_tandem::{Council, CouncilError, Peers};

use super::progress;
use crate::context::Context;
use crate::failure::Failure;
use crate::ui;

/// The project's council, from this process's environment and the user's settings.
pub(crate) fn load(context: &Context) -> Result<Council, Failure> {
    let (peers, user) = (crate::peers::load(context)?, context.user_config()?);
    let council = Council::load(&context.project, peers, user.as_ref(), std::env::vars_os())?;
    Ok(council.on_warning(progress::warn_once))
}

/// The same for a bench, which loads it only if it is to review. It then says who sits.
pub(crate) fn loader(
    context: &Context,
    peers: Peers,
) -> Result<impl Fn() -> Result<Council, CouncilError> + use<>, Failure> {
    let (project, user) = (context.project.clone(), context.user_config()?);
    let announced = Mutex::new(String::new());
    Ok(move || {
        let council = Council::load(&project, peers.clone(), user.as_ref(), std::env::vars_os())?
            .on_warning(progress::warn_once);
        let seats = council.seats()?;
        let names: Vec<&str> = seats.iter().map(|seat| seat.name()).collect();
        let line = format!("Council: {}", names.join(", "));
        let mut announced = announced.lock().unwrap_or_else(PoisonError::into_inner);
        if *announced != line {
            ui::status(ui::safe(&line));
            *announced = line;
        }
        Ok(council)
    })
}

/// The error with its next step.
pub(super) fn failure(error: impl Into<CouncilError>) -> Failure {
    use gdd_synod::Error::{Ambiguous, BrokenTarget, Disproved, NotFound};
    let error = error.into();
    let hint = match &error {
        CouncilError::TooFewSeats { .. } => {
            Some("`gdd synod --seat PEER` seats a peer that is not enabled")
        }
        CouncilError::Synod(Disproved { .. }) => Some("correct the prompt, or pass --skip-lint"),
        CouncilError::Synod(BrokenTarget { .. }) => Some("pass --allow-broken to ask anyway"),
        CouncilError::Synod(NotFound { .. } | Ambiguous { .. }) => {
            Some("`gdd synod list` shows them")
        }
        _ => None,
    };
    hint.into_iter().fold(Failure::from(error), Failure::hint)
}
