//! Routing an intent, and recording a capability gap when nothing matches it.

use gdd_bandit::{Route, Router};
use gdd_event_chain::Gap;
use jiff::Timestamp;

use crate::{Error, Project};

pub(super) fn route(
    project: &Project,
    mut router: Router<'_>,
    intent: &str,
    session_id: &str,
    warn: &dyn Fn(&str),
) -> Result<Route, Error> {
    if let Err(error) = router.load_cache(&project.state_root().join(".design/cache-manifest.json"))
    {
        warn(&format!("no cache hits are reported: {error}"));
    }
    let now = Timestamp::now();
    if let Some(route) = router.route(intent, now)? {
        return Ok(route);
    }
    warn("no command or agent matches this intent, so it takes the path that skips no check");
    project.hide_state_or_warn(warn);
    let record = || -> Result<String, Error> {
        Ok(project
            .chain()?
            .append(&Gap::router(intent).into_event(session_id, now)?)?)
    };
    if let Err(error) = record() {
        warn(&format!("the capability gap was not recorded: {error}"));
    }
    Ok(Route::fallback())
}
