//! The steps of `gdd review --pr` that other sources do not have.

use gdd_review_broker::{Broker, History};
use gdd_tandem::pull_request::{PullRequest, State};

use super::report::count;
use crate::context::{Context, block_on};
use crate::failure::{Exit, Failure};
use crate::{Outcome, ui};

/// Finds and fetches the request. With `is_to_post`, a missing token is an error before anything is paid for.
pub(crate) fn open(
    context: &Context,
    name: &str,
    is_to_post: bool,
) -> Result<PullRequest, Failure> {
    let user = context.user_config()?;
    let opening = PullRequest::open(&context.project, name, user.as_ref(), std::env::vars_os());
    let request = block_on(async { Ok(opening.await?) })?;
    if is_to_post {
        request.require_token()?;
    }
    ui::status(format!("{} at {:.12}", request.url(), request.head()));
    Ok(request)
}

/// The context in which a request is reviewed, whose settings are its target branch's.
pub(crate) fn context(context: &Context, request: Option<&PullRequest>) -> Context {
    Context {
        project: request
            .map_or(&context.project, PullRequest::project)
            .clone(),
        ..context.clone()
    }
}

/// Posts the review, and gives the exit status that its commit status stands for.
pub(crate) fn post(request: &PullRequest, broker: &Broker, history: &History) -> Outcome {
    let posting = crate::peers::run(async { Ok(request.post(broker, history).await?) });
    let (state, posted) = posting.map_err(|failure| {
        failure.hint("the review is kept, and the same command posts only what is missing")
    })?;
    (posted.warnings.iter()).for_each(|warning| ui::warn(ui::safe(warning)));
    let (colour, exit) = match state {
        State::Approved => ("passing", Exit::Done),
        State::ChangesRequested => ("failing", Exit::No),
        _ => ("pending", Exit::Undecided),
    };
    if posted.has_moved {
        ui::warn(format!(
            "the request has moved on from {:.12}, so no review was posted",
            request.head()
        ));
        ui::hint("the same command reviews it as it is now");
        return Ok(Exit::Undecided);
    }
    ui::status(match posted.has_review {
        true => format!(
            "Posted a review with {}, and a {colour} status.",
            count(posted.comments, "new finding")
        ),
        false => format!("Posted a {colour} status, and no new comment."),
    });
    Ok(exit)
}
