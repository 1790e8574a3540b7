//! Having a peer or the council review, in this process.

use std::time::Duration;

use gdd_review_broker::reviewer::Progress;
use gdd_review_broker::{Code, Review, Status};
use gdd_tandem::{Bench, Error, Lineup, ReviewSettings, answered_reviewer, panel_name};

use super::waiting::WaitFlags;
use super::{Queue, agent_of_shell, report};
use crate::context::{Context, block_on, interrupted};
use crate::failure::Failure;
use crate::ui::{self, Spinner};

#[derive(Debug, Clone, Default, clap::Args)]
pub(crate) struct TimeoutFlag {
    /// The limit for each call of a peer [default: 600]
    #[arg(long, value_name = "SECS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: Option<u64>,
}

impl TimeoutFlag {
    pub(crate) fn seconds(&self) -> Option<u64> {
        self.timeout
    }

    pub(crate) fn bench(
        &self,
        context: &Context,
        settings: &ReviewSettings,
    ) -> Result<Bench, Failure> {
        let peers = crate::peers::load(context)?;
        let bench = Bench::new(context.project.clone(), peers.clone(), settings.clone())
            .with_council(crate::commands::synod::loader(context, peers)?)
            .on_warning(crate::ui::warn_once);
        Ok(match self.timeout {
            Some(seconds) => bench.with_timeout(Duration::from_secs(seconds)),
            None => bench,
        })
    }
}

/// The reviewers that a flag names, for one review or for any. An agent may not name them all.
pub(crate) fn named(bench: &Bench, who: &str, review: Option<&Review>) -> Result<Lineup, Failure> {
    match agent_of_shell() {
        Some(_) => bench.named_by_agent(who, review).map_err(ask_the_user),
        None => Ok(bench.named(who)?),
    }
}

/// A failure, with the next step if the choice was not an agent's to make.
pub(crate) fn ask_the_user(error: Error) -> Failure {
    match &error {
        Error::Broker(cause) if cause.code() == Code::NeedsPerson => {
            Failure::from(error).hint("ask the user who should review this")
        }
        _ => error.into(),
    }
}

/// Has a review judged by those who are named, or else by the reviewer whom the proposer has
/// answered. With neither, it only waits.
pub(crate) fn wait(
    context: &Context,
    queue: &Queue,
    id: &str,
    by: &[String],
    waiting: WaitFlags,
    timeout: &TimeoutFlag,
) -> Result<(), Failure> {
    let history = queue.broker.history(id)?;
    let (review, who) = (&history.review, panel_name(by));
    if who.is_some() || (answered_reviewer(&history).is_some() && !waiting.is_zero()) {
        let bench = timeout.bench(context, &queue.settings)?;
        let lineup = match who {
            Some(who) => {
                let lineup = named(&bench, &who, Some(review))?;
                if agent_of_shell().is_some() {
                    (queue.broker.check_agent_may_name(id, lineup.assignment()))
                        .map_err(|error| ask_the_user(error.into()))?;
                }
                queue.broker.resume(id)?;
                Some(lineup)
            }
            None => (bench.answered_reviewer(&history, agent_of_shell().is_some())).unwrap_or_else(
                |error| {
                    ui::warn(format!(
                        "the reviewer who was answered cannot be asked: {error}"
                    ));
                    None
                },
            ),
        };
        if let Some(lineup) = lineup {
            return block_on(verdict(queue, &bench, &lineup, &waiting, review));
        }
    }
    block_on(
        waiting
            .or_at_most(timeout.seconds())
            .for_verdict(queue, review),
    )
}

/// Gets a verdict from the lineup, or waits for a person's if it is empty.
pub(crate) async fn verdict(
    queue: &Queue,
    bench: &Bench,
    lineup: &Lineup,
    waiting: &WaitFlags,
    review: &Review,
) -> Result<(), Failure> {
    if waiting.is_zero() || lineup.reviewers().is_empty() {
        return waiting.for_verdict(queue, review).await;
    }
    let spinner = Spinner::new();
    let shown = spinner.clone();
    let runner =
        bench
            .runner(&queue.broker, lineup)?
            .on_progress(move |_, progress| match progress {
                Progress::Asking { .. } | Progress::Checking { .. } => {
                    shown.doing(describe(progress))
                }
                _ => shown.say(describe(progress)),
            });
    let run = tokio::select! {
        run = runner.run(&review.id, lineup.reviewers()) => run?,
        () = tokio::time::sleep(waiting.given().unwrap_or(Duration::MAX)) => return Ok(()),
        () = interrupted()? => return Ok(()),
    };
    drop((runner, spinner));
    // A pool was quicker, or a person has taken the review over.
    if run.status.is_claimed() {
        let settled = |now: &Review| {
            now.status.is_decided() || (now.status == Status::Pending && now.needs_person.is_some())
        };
        return waiting.until(queue, &run, settled).await;
    }
    Ok(())
}

/// A step of a reviewer's, as a line of progress.
pub(crate) fn describe(progress: Progress<'_>) -> String {
    let line = match progress {
        Progress::Asking {
            reviewer, parts: 1, ..
        } => format!("Asking {reviewer}"),
        Progress::Asking {
            reviewer,
            part,
            parts,
            ..
        } => format!("Asking {reviewer}, part {part} of {parts}"),
        Progress::AskingAgain {
            reviewer, problem, ..
        } => format!("Asking {reviewer} again, because {problem}"),
        Progress::Checking {
            reviewer, warnings, ..
        } => format!(
            "Asking {reviewer} to check {}",
            report::count(warnings, "warning")
        ),
        Progress::Note { reviewer, text, .. } => format!("{reviewer}: {text}"),
        Progress::Finished(attempt) => report::attempt(attempt),
        _ => String::new(),
    };
    ui::one_line(&line, 1000)
}
