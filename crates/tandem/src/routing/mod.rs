//! Where a project keeps its chain, its posterior, its cards, its agents and its skill records.

mod intent;
mod skill_records;

use std::path::PathBuf;

use gdd_bandit::{Agents, Bandit, CostLog, Route, Router, Settings};
use gdd_event_chain::{Chain, GapHistory, GapRule};
use gdd_peer_cards::Cards;
use serde_json::Value;

use crate::{Error, Project};

/// Call [`Project::hide_state_from_git`] before writing through any of these.
impl Project {
    /// The event chain, `.design/gep/events.jsonl`.
    pub fn chain(&self) -> Result<Chain, Error> {
        self.locked_path(".design/gep/events.jsonl").map(Chain::new)
    }

    /// The posterior, `.design/telemetry/posterior.json`.
    pub fn bandit(&self) -> Result<Bandit, Error> {
        self.locked_path(".design/telemetry/posterior.json")
            .map(Bandit::new)
    }

    /// The peer cards and their inputs, under `.orchestrator/`.
    pub fn cards(&self) -> Cards {
        Cards::new(self.state_root())
    }

    /// The settings in `.design/budget.json`.
    pub fn routing_settings(&self) -> Result<Settings, Error> {
        Ok(Settings::load(
            &self.state_root().join(".design/budget.json"),
        )?)
    }

    /// The agents in this checkout's `agents/` and `.claude/agents/`.
    pub fn agents(&self) -> Agents {
        Agents::load(["agents", ".claude/agents"].map(|folder| self.root().join(folder)))
    }

    /// The recent costs in `.design/telemetry/events.jsonl`.
    pub fn cost_log(&self) -> Result<CostLog, Error> {
        Ok(CostLog::load(
            &self.state_path(".design/telemetry/events.jsonl")?,
        )?)
    }

    /// Which capability gaps each cycle in `.design/reflections/` saw.
    pub fn gap_history(&self) -> Result<GapHistory, Error> {
        Ok(GapHistory::load(&self.state_path(".design/reflections")?)?)
    }

    /// The rule in `capability_gap_gate` of `.design/config.json`.
    pub fn gap_rule(&self) -> Result<GapRule, Error> {
        let settings = self
            .config(".design/config.json")?
            .get("capability_gap_gate")?;
        Ok(GapRule::from_settings(&settings.unwrap_or_default()))
    }

    /// Resolves an intent, with the hits in `.design/cache-manifest.json`.
    ///
    /// One that nothing matches gets [`Route::fallback`], and is recorded as a capability gap of
    /// the session `session_id`. A cache or a chain that cannot be used only goes to `warn`.
    pub fn route(
        &self,
        router: Router<'_>,
        intent: &str,
        session_id: &str,
        warn: impl Fn(&str),
    ) -> Result<Route, Error> {
        intent::route(self, router, intent, session_id, &warn)
    }

    /// Appends `skill`, `ts` and the members of the object `fields` as one line of
    /// `.design/skill-records.jsonl`.
    pub fn record_skill(&self, skill: &str, fields: &Value) -> Result<(), Error> {
        skill_records::append(self, skill, fields)
    }

    pub(crate) fn hide_state_or_warn(&self, warn: &dyn Fn(&str)) {
        if let Err(error) = self.hide_state_from_git() {
            warn(&format!(
                "gdd's own files may show in `git status`: {error}"
            ));
        }
    }

    /// A state file whose lock file must stay inside the project too.
    fn locked_path(&self, relative: &str) -> Result<PathBuf, Error> {
        self.state_path(&format!("{relative}.lock"))?;
        self.state_path(relative)
    }
}
