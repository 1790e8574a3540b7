use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::rows::{self, Rows};
use crate::settings::AgentInstructions;
use crate::store::{LAST_RUN, LEARNINGS, SESSIONS};
use crate::{Card, Cards, Error, Target};

const STEERING_FILES: [&str; 2] = ["CLAUDE.md", "AGENTS.md"];

/// Everything that a derivation draws on, as it stood at one moment.
#[derive(Debug, Clone)]
pub struct Inputs {
    pub(crate) now: Timestamp,
    pub(crate) learnings: Rows,
    pub(crate) sessions: Rows,
    pub(crate) cards: Vec<Card>,
    pub(crate) steering: Option<AgentInstructions>,
    pub(crate) last_run: Option<Timestamp>,
    warnings: Vec<String>,
}

/// The learnings that have not expired.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Learnings {
    /// The rows as they are stored, in the order in which a prompt takes them: the most confident
    /// first, then the newest.
    pub rows: Vec<Map<String, Value>>,
    /// What could not be read, for a person.
    pub warnings: Vec<String>,
}

impl Cards {
    /// Reads the learnings that are still in force at `now`.
    pub fn learnings(&self, now: Timestamp) -> Result<Learnings, Error> {
        let stored = self.rows(LEARNINGS)?;
        let ranked = rows::ranked_learnings(&stored.rows, now);
        Ok(Learnings {
            rows: ranked.into_iter().map(|row| row.0.clone()).collect(),
            warnings: stored.warnings().collect(),
        })
    }

    /// Reads the learnings, sessions, cards, steering file and last-run time.
    pub fn inputs(&self, now: Timestamp) -> Result<Inputs, Error> {
        // Found now, before a model is paid for a reply that could not be stored.
        self.check_pending_version()?;
        let (learnings, sessions) = (self.rows(LEARNINGS)?, self.rows(SESSIONS)?);
        let mut warnings: Vec<String> = learnings.warnings().chain(sessions.warnings()).collect();
        let unranked = learnings
            .rows
            .iter()
            .filter(|row| row.0.get("confidence").is_some_and(|it| !it.is_number()))
            .count();
        if unranked > 0 {
            warnings.push(format!("{LEARNINGS}: `confidence` is not a number in {unranked} of the rows, so those rank last"));
        }
        let mut steering = None;
        for path in STEERING_FILES {
            match self.read_text(path) {
                Ok(Some(text)) if !text.trim().is_empty() => {
                    steering = Some(AgentInstructions {
                        path,
                        text: text.replace("\r\n", "\n").replace('\r', "\n"),
                    });
                    break;
                }
                Ok(_) => {}
                Err(Error::LeavesProject { .. }) => {
                    warnings.push(format!(
                        "{path} is a link that does not stay in the project, so it was not read"
                    ));
                }
                Err(error) => return Err(error),
            }
        }
        let cards = Target::ALL
            .iter()
            .filter_map(|target| self.card(*target).transpose())
            .collect::<Result<_, _>>()?;
        let last_run = self
            .read(LAST_RUN)?
            .and_then(|bytes| rows::parse_time(&gdd_files::decode(&bytes).ok()?));
        Ok(Inputs {
            now,
            learnings,
            sessions,
            cards,
            steering,
            last_run,
            warnings,
        })
    }
}

impl Inputs {
    /// How many lines of the learnings and sessions were blank or unreadable.
    pub fn skipped_lines(&self) -> usize {
        self.learnings.skipped() + self.sessions.skipped()
    }

    /// What could not be read, for a person. Blank lines earn no warning.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn card(&self, target: Target) -> Option<&Card> {
        self.cards.iter().find(|card| card.target() == target)
    }

    /// The caller's choice, else the steering file's, else the default.
    pub(crate) fn number(
        &self,
        chosen: Option<usize>,
        key: &str,
        default: usize,
    ) -> Result<usize, Error> {
        match (chosen, &self.steering) {
            (None, Some(steering)) => Ok(steering.number(key)?.unwrap_or(default)),
            _ => Ok(chosen.unwrap_or(default)),
        }
    }
}
