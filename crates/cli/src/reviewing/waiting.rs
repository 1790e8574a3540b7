//! Waiting for someone else's verdict.

use std::io::{IsTerminal, stderr, stdout};
use std::time::Duration;

use gdd_review_broker::{Review, Status};
use gdd_tandem::background::Background;
use gdd_tandem::caller;

use super::by::TimeoutFlag;
use super::{Queue, background, browser, host};
use crate::context::interrupted;
use crate::failure::Failure;
use crate::ui;

/// Off a terminal, the wait ends before an agent's shell would give up on the command.
const UNATTENDED: Duration = Duration::from_secs(50);
/// How often a wait checks that the background worker is alive, and how often it starts another.
const WORKER_CHECK: Duration = Duration::from_secs(2);
const MOST_RESTARTS: usize = 6;

#[derive(Debug, clap::Args)]
pub(crate) struct WaitFlags {
    /// Wait this long for the verdict; 0 does not wait [default: no limit on a terminal, else 50]
    #[arg(long, value_name = "SECS")]
    wait: Option<u64>,

    /// Print the link to the review's page, but do not open a browser
    #[arg(long)]
    no_open: bool,
}

impl WaitFlags {
    pub(crate) fn is_zero(&self) -> bool {
        self.wait == Some(0)
    }

    /// With no peer to call, `--timeout` can only be meant for the wait.
    pub(crate) fn or_at_most(self, seconds: Option<u64>) -> WaitFlags {
        WaitFlags {
            wait: self.wait.or(seconds),
            ..self
        }
    }

    /// The limit that the user gave.
    pub(crate) fn given(&self) -> Option<Duration> {
        self.wait.map(Duration::from_secs)
    }

    /// Returns when the review is decided, the time is up or the user interrupts.
    pub(crate) async fn for_verdict(&self, queue: &Queue, review: &Review) -> Result<(), Failure> {
        match Background::of(&queue.broker) {
            Some(background) if background.has(review)? => self.for_worker(queue, review).await,
            _ => {
                self.until(queue, review, |now| now.status.is_decided())
                    .await
            }
        }
    }

    /// The same for a review in the background, which may also end without a verdict.
    async fn for_worker(&self, queue: &Queue, review: &Review) -> Result<(), Failure> {
        if self.is_zero() {
            return Ok(());
        }
        let settled = |now: &Review| {
            now.status.is_decided() || (now.status == Status::Pending && now.needs_person.is_some())
        };
        ui::status("Waiting for the review in the background; Ctrl-C leaves it running.");
        tokio::select! {
            followed = follow(queue, review.clone(), settled) => followed,
            lost = keep_worker_alive(queue) => lost,
            () = tokio::time::sleep(self.limit()) => Ok(()),
            () = interrupted()? => Ok(()),
        }
    }

    fn limit(&self) -> Duration {
        let usual = || {
            if is_watched() {
                Duration::MAX
            } else {
                UNATTENDED
            }
        };
        self.given().unwrap_or_else(usual)
    }

    /// The same until `settled`. Meanwhile the review's page is served.
    pub(crate) async fn until(
        &self,
        queue: &Queue,
        review: &Review,
        settled: fn(&Review) -> bool,
    ) -> Result<(), Failure> {
        if self.is_zero() || settled(review) {
            return Ok(());
        }
        let interrupted = interrupted()?;
        let (finished, done) = tokio::sync::oneshot::channel::<()>();
        let waiting = async {
            let _finished = finished;
            tokio::select! {
                followed = follow(queue, review.clone(), settled) => followed,
                () = tokio::time::sleep(self.limit()) => Ok(()),
                () = interrupted => Ok(()),
                never = queue.broker.keep_expiring_claims(None) => match never {},
            }
        };
        // A revision's tab is open already.
        let mut open = is_watched() && !self.no_open && review.round == 1;
        let service = host::service(queue, &TimeoutFlag::default());
        let serving = service.show_review(&review.id, async { drop(done.await) }, |link| {
            ui::status(format!(
                "Waiting for a verdict at {}",
                ui::paint(ui::CYAN, link)
            ));
            if std::mem::take(&mut open) {
                browser::open(link);
            }
        });
        let serving = async {
            if let Err(error) = serving.await {
                ui::warn(
                    "cannot serve the review's page; `gdd reviews show` and `approve` still work",
                );
                Failure::from(error).report();
            }
        };
        tokio::join!(waiting, serving).0
    }
}

/// Whether a person sees this command's output. Its stdin does not count, since a plan or a diff
/// may come that way.
fn is_watched() -> bool {
    let terminals = [true, stdout().is_terminal(), stderr().is_terminal()];
    caller::is_attended(std::env::vars_os(), terminals)
}

/// Ends only with a failure.
async fn keep_worker_alive(queue: &Queue) -> Result<(), Failure> {
    let mut restarts = 0;
    while restarts < MOST_RESTARTS {
        tokio::time::sleep(WORKER_CHECK).await;
        restarts += usize::from(background::wake(&queue.project, &queue.broker)?);
    }
    Err(Failure::new("the background worker keeps stopping").hint("`gdd status` says why"))
}

/// Tells of claims as they come and go, until the review is settled.
async fn follow(
    queue: &Queue,
    mut review: Review,
    settled: fn(&Review) -> bool,
) -> Result<(), Failure> {
    while !settled(&review) {
        let next = queue
            .broker
            .wait(&review.id, |now| now.cursor > review.cursor)
            .await?;
        if next.status.is_claimed() && next.claim_generation != review.claim_generation {
            let holder = next.claimed_by.as_deref().unwrap_or_default();
            ui::status(format!("{} is reviewing", ui::one_line(holder, 60)));
        }
        if let Some(why) = next
            .needs_person
            .as_ref()
            .filter(|_| review.needs_person.is_none())
        {
            ui::status(format!("It waits for a person: {}", ui::safe(why)));
        }
        if !settled(&next) {
            let events = queue.broker.events(Some(&review.id), review.cursor, None)?;
            let events = events.iter().filter(|it| it.id <= next.cursor);
            for said in events.filter_map(|it| it.metadata["body_preview"].as_str()) {
                ui::status(format!("New comment: {}", ui::one_line(said, 100)));
            }
        }
        review = next;
    }
    Ok(())
}
