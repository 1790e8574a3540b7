//! Where a project keeps its chain, its posterior, its cards, its agents and its skill records.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use gdd_bandit::{Agents, Bandit, CostLog, Route, Router, Settings};
use gdd_event_chain::{Chain, Gap, GapHistory, GapRule};
use gdd_peer_cards::Cards;
use jiff::Timestamp;
use serde_json::{Map, Value};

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
        mut router: Router<'_>,
        intent: &str,
        session_id: &str,
        warn: impl Fn(&str),
    ) -> Result<Route, Error> {
        if let Err(error) =
            router.load_cache(&self.state_root().join(".design/cache-manifest.json"))
        {
            warn(&format!("no cache hits are reported: {error}"));
        }
        let now = Timestamp::now();
        if let Some(route) = router.route(intent, now)? {
            return Ok(route);
        }
        if let Err(error) = self.hide_state_from_git() {
            warn(&format!(
                "gdd's own files may show in `git status`: {error}"
            ));
        }
        let record = || -> Result<String, Error> {
            Ok(self
                .chain()?
                .append(&Gap::router(intent).into_event(session_id, now)?)?)
        };
        if let Err(error) = record() {
            warn(&format!("the capability gap was not recorded: {error}"));
        }
        Ok(Route::fallback())
    }

    /// Appends `skill`, `ts` and the members of the object `fields` as one line of
    /// `.design/skill-records.jsonl`.
    pub fn record_skill(&self, skill: &str, fields: &Value) -> Result<(), Error> {
        let mut record = Map::new();
        record.insert("skill".into(), skill.into());
        record.insert("ts".into(), format!("{:.3}", Timestamp::now()).into());
        record.extend(fields.as_object().cloned().unwrap_or_default());
        let path = self.state_path(".design/skill-records.jsonl")?;
        append_line(&path, &Value::Object(record).to_string()).map_err(Error::io(&path))
    }

    /// A state file whose lock file must stay inside the project too.
    fn locked_path(&self, relative: &str) -> Result<PathBuf, Error> {
        self.state_path(&format!("{relative}.lock"))?;
        self.state_path(relative)
    }
}

/// One appending write, which starts a new line if the file's last one is unfinished.
fn append_line(path: &Path, line: &str) -> io::Result<()> {
    let mut last = *b"\n";
    if path.metadata().is_ok_and(|found| found.len() > 0) {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    let lead = if last == *b"\n" { "" } else { "\n" };
    gdd_files::append(path, format!("{lead}{line}\n").as_bytes()).map(drop)
}
