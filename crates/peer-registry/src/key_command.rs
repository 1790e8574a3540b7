//! Keys that a command of the user's prints. One run serves every call until its key is refused.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::catalog::Definition;
use crate::{Error, ErrorClass, Peer};

/// For this long a failure is repeated without another run, as calls often come in a bunch.
const FAILURE_KEPT: Duration = Duration::from_secs(5);

/// The latest run of each command. Its lock is held during a run, so that other calls wait for it.
pub(crate) struct PrintedKeys(BTreeMap<Vec<String>, Mutex<Option<Run>>>);

struct Run {
    outcome: Result<String, Error>,
    ended: Instant,
}

impl PrintedKeys {
    pub(crate) fn new(peers: &[Definition]) -> PrintedKeys {
        let commands = peers.iter().filter_map(|peer| peer.api.key_command.clone());
        PrintedKeys(
            commands
                .map(|command| (command, Mutex::default()))
                .collect(),
        )
    }
}

impl Peer {
    /// The key from this peer's command or variable. A printed key is used again unless it is older
    /// than `not_before`.
    pub(crate) async fn current_key(
        &self,
        not_before: Option<Instant>,
    ) -> Result<Option<String>, Error> {
        let command = self.definition().api.key_command.as_ref();
        let known = command.and_then(|command| self.shared.printed_keys.0.get_key_value(command));
        let Some((command, latest)) = known else {
            return Ok(self.key().map(str::to_owned));
        };
        let mut latest = latest.lock().await;
        let still_holds = |run: &&Run| match run.outcome {
            Ok(_) => Some(run.ended) >= not_before,
            Err(_) => run.ended.elapsed() < FAILURE_KEPT,
        };
        if let Some(run) = latest.as_ref().filter(still_holds) {
            return run.outcome.clone().map(Some);
        }
        let outcome = self.run_key_command(command).await;
        *latest = Some(Run {
            outcome: outcome.clone(),
            ended: Instant::now(),
        });
        outcome.map(Some)
    }

    /// Whatever a command prints may hold a key, so an error repeats none of it.
    async fn run_key_command(&self, command: &[String]) -> Result<String, Error> {
        #[cfg(feature = "cli")]
        let printed = crate::cli::output_of(command, self.environment()).await;
        #[cfg(not(feature = "cli"))]
        let printed: Result<String, _> = Err(format!("`{}` needs the `cli` feature", command[0]));
        let key = printed.and_then(|text| only_word(&text)).map_err(|problem| {
            let fix = format!(
                "run `peers.{}.api_key_command` yourself; it must print the key alone, and ask nothing",
                self.name()
            );
            Error::new(ErrorClass::Auth, format!("no key: its command {problem}")).with_fix(fix)
        })?;
        self.environment().add_secret(&key);
        Ok(key)
    }
}

fn only_word(text: &str) -> Result<String, String> {
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err("printed nothing".to_owned()),
        word if word.chars().all(|c| c.is_ascii_graphic()) => Ok(word.to_owned()),
        _ => Err("printed more than a key".to_owned()),
    }
}
