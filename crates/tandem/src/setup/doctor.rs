//! Checks a set-up without calling a model or opening a connection.

use std::fmt::Display;

use gdd_git::Git;
use gdd_peer_cards::{Cards, Target};
use gdd_review_broker::{Broker, Filter};
use serde::Serialize;

use super::{Client, Part, Setup, shell};
use crate::gate::Waiver;
use crate::{ConfigFile, Error, Peers, ReviewSettings};

const MEND: &str = "mend that file; gdd never overwrites one that it cannot read";

/// How one thing stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Health {
    /// It works.
    Ok,
    /// It is not set up, which may be what the user wants.
    Off,
    /// It is set up and does not work.
    Fault,
}

/// One line of the doctor's report.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// What was checked.
    pub name: String,
    /// How it stands.
    pub status: Health,
    /// What was found.
    pub detail: String,
    /// What to do, unless all is well.
    pub fix: Option<String>,
}

/// What was found, or what is wrong and its fix.
type Diagnosis = Result<String, (String, String)>;

impl Check {
    fn new(name: impl Display, finding: Diagnosis) -> Check {
        let (status, detail, fix) = match finding {
            Ok(detail) => (Health::Ok, detail, None),
            Err((detail, fix)) => (Health::Fault, detail, Some(fix)),
        };
        let name = name.to_string();
        Check {
            name,
            status,
            detail,
            fix,
        }
    }

    fn off(name: impl Display, detail: impl Display, fix: impl Display) -> Check {
        Check {
            status: Health::Off,
            ..Check::new(name, Err((detail.to_string(), fix.to_string())))
        }
    }
}

fn fixed_by<E: Display>(fix: &str) -> impl Fn(E) -> (String, String) {
    move |problem| (problem.to_string(), fix.to_owned())
}

impl Setup {
    /// Checks git, the settings, the peers, gdd's stored state and each part of the set-up.
    pub fn check(&self) -> Vec<Check> {
        let mut checks = vec![self.check_git()];
        let settings = self.settings();
        let finding = settings.as_ref().map(|_| "they can all be read".to_owned());
        checks.push(Check::new("settings", finding.map_err(fixed_by(MEND))));
        if let Ok((review, peers)) = &settings {
            checks.extend(self.check_edits(review, peers));
            checks.extend(check_peers(review, peers));
        }
        if checks[0].status == Health::Ok && settings.is_ok() {
            checks.push(self.check_gate());
        }
        checks.extend([
            Check::new("reviews", self.check_reviews()),
            Check::new("events", self.check_events()),
            Check::new("bandit", self.check_bandit()),
            Check::new("cards", self.check_cards()),
        ]);

        let (installed, available) = (self.installed(), self.available());
        for part in Part::all() {
            let name = match part {
                Part::Client(client) => format!("client {client}"),
                _ => part.to_string(),
            };
            if installed.contains(&part) {
                checks.push(Check::new(name, self.check_part(part)));
            } else if available.contains(&part) {
                checks.push(Check::off(
                    name,
                    "not set up",
                    format!("gdd init {}", part.flag()),
                ));
            }
        }
        if self.project.work_tree().join(".jj").is_dir() {
            checks.push(Check::off(
                "jj",
                "jj runs no git hooks, so its commits are not gated",
                "run `gdd gate --range START..HEAD` before you push",
            ));
        }
        checks
    }

    /// Lists the uncommitted edits that reviews ignore.
    fn check_edits(&self, review: &ReviewSettings, peers: &Peers) -> Vec<Check> {
        let edits = [review.ignored_edit(&self.project), peers.ignored_edit()];
        let check = |edit| Check::off("edit", edit, "have it reviewed, and commit it");
        edits.into_iter().flatten().map(check).collect()
    }

    fn check_git(&self) -> Check {
        let version = Git::at(self.project.work_tree()).line(&["--version"], b"");
        if version.is_ok() && self.project.repository().is_none() {
            return Check::off(
                "git",
                "this folder is not in a repository, so only diffs can be reviewed",
                "git init",
            );
        }
        Check::new("git", version.map_err(fixed_by("install git")))
    }

    /// What the settings that the gate obeys, which may be those in `HEAD`, ask of a commit.
    fn check_gate(&self) -> Check {
        let off = |detail: &str, key: &str| {
            Check::off(
                "gate",
                detail,
                format!("remove `{key}` from .planning/config.json"),
            )
        };
        let detail = match self.project.gate_waiver() {
            Ok(Some(Waiver::Disabled)) => return off("it is switched off", "review.enabled"),
            Ok(Some(Waiver::FailOpen)) => return off("it only warns", "review.fail_mode"),
            Ok(Some(_)) => Ok("commits pass, and `gdd gate --range START..HEAD` checks the plan"),
            Ok(None) => Ok("it wants an approval for each commit that it checks"),
            Err(error) => Err(fixed_by("mend that file, and commit it if git tracks it")(
                error,
            )),
        };
        Check::new("gate", detail.map(str::to_owned))
    }

    fn settings(&self) -> Result<(ReviewSettings, Peers), Error> {
        let file = self.variable("BROKER_CONFIG_PATH");
        let review = ReviewSettings::load(&self.project, file.as_deref())?;
        self.project.routing_settings()?;
        // Reviews ignore an uncommitted edit, but a broken one is worth knowing of before its commit.
        if file.is_none() {
            self.project.config(crate::settings::planning::FILE)?;
        }
        self.project.config(".design/config.json")?;
        let user = ConfigFile::load(&self.user_config)?;
        user.get::<bool>("trust_script_verdicts")?;
        let peers = Peers::load(&self.project, Some(&user), self.environment.clone())?;
        Ok((review, peers))
    }

    fn check_reviews(&self) -> Diagnosis {
        let path = self
            .variable("BROKER_DB_PATH")
            .map_or_else(|| self.project.database(), Ok)
            .map_err(fixed_by("replace that link"))?;
        if !path.exists() {
            return Ok("none yet".to_owned());
        }
        let shown = self.show(&path);
        if crate::project::is_tracked(&path)
            && self.project.repository().is_some()
            && path.starts_with(self.project.state_root())
        {
            let fix = format!("git rm --cached {}", shell::quote(&shown));
            return Err((format!("git tracks {shown}, so it opens no gate"), fix));
        }
        let mut filter = Filter::default();
        filter.limit = Some(1);
        let fix = format!("restore {shown} from a backup, or move it away to start afresh");
        let broker = Broker::open_existing(&path, self.project.clone());
        Ok(match broker.map_err(fixed_by(&fix))? {
            Some(broker) => {
                let listing = broker.list(&filter).map_err(fixed_by(&fix))?;
                format!("{} in {shown}", listing.total)
            }
            None => format!(
                "{shown} is not in gdd's format; the Python broker's is upgraded at its next use"
            ),
        })
    }

    fn check_events(&self) -> Diagnosis {
        let report = self.project.chain().and_then(|it| Ok(it.verify(None)?));
        let report = report.map_err(fixed_by(MEND))?;
        match report.first_break {
            Some(fault) => Err(fixed_by(
                "restore .design/gep/events.jsonl, or move it away to start afresh",
            )(fault)),
            None if report.lines == 0 => Ok("none yet".to_owned()),
            None => Ok(format!("{} in an intact chain", report.lines)),
        }
    }

    fn check_bandit(&self) -> Diagnosis {
        let mut bandit = self.project.bandit().map_err(fixed_by(MEND))?;
        bandit.load().map_err(fixed_by("gdd bandit reset"))?;
        Ok(if bandit.path().exists() {
            "its record can be read"
        } else {
            "no record yet"
        }
        .to_owned())
    }

    fn check_cards(&self) -> Diagnosis {
        let cards = Cards::new(self.project.state_root());
        let mut found = Vec::new();
        for target in Target::ALL {
            if let Some(card) = cards.card(*target).map_err(fixed_by(MEND))? {
                if !card.conflicts().is_empty() {
                    let detail = format!("{} is damaged", target.path());
                    return Err((
                        detail,
                        "mend the faults that `gdd cards show` lists".to_owned(),
                    ));
                }
                found.push(target.as_str());
            }
        }
        Ok(if found.is_empty() {
            "none yet".to_owned()
        } else {
            found.join(", ")
        })
    }

    /// A part is well if setting it up again would change nothing.
    fn check_part(&self, part: Part) -> Diagnosis {
        let again = format!("gdd init {}", part.flag());
        if part == Part::Hook
            && let Some((hook, manager)) = self.displaced_gate()
        {
            let (manager, hook) = (manager.name(), self.show(&hook));
            let detail = format!("{manager} has displaced the gate from {hook}");
            return Err((detail, again));
        }
        let plan = self
            .install(&[part])
            .map_err(fixed_by(&format!("mend that, then run `{again}`")))?;
        let stale: Vec<String> = plan
            .edits()
            .map(|it| format!("{} in {}", it.purpose(), self.show(it.path())))
            .collect();
        if !stale.is_empty() {
            return Err((
                format!("missing or out of date: {}", stale.join("; ")),
                again,
            ));
        }
        Ok(match part {
            Part::Client(Client::Claude) => "MCP server, instructions, commands and permission",
            Part::Client(_) => "MCP server and instructions",
            Part::Hook if self.claude_hook().is_present() => {
                "the gate is called by git and by Claude Code"
            }
            Part::Hook => "the gate is called by git",
            Part::Gsd => "every checkpoint is in place",
            Part::Team => "your key is listed, and a push attests",
            Part::Plans => "Claude Code's plans are reviewed before you are asked",
        }
        .to_owned())
    }
}

fn check_peers(review: &ReviewSettings, peers: &Peers) -> Vec<Check> {
    let mut checks = Vec::new();
    for peer in peers.enabled() {
        let found = "enabled and found; `gdd peers check` tries it";
        let finding = peer.ready().map(|()| match peer.key_warning() {
            Some(warning) => format!("{found}. {warning}"),
            None => found.to_owned(),
        });
        let finding = finding.map_err(|error| {
            (
                error.message().to_owned(),
                error.fix().map_or_else(
                    || format!("gdd peers disable {}", peer.name()),
                    str::to_owned,
                ),
            )
        });
        checks.push(Check::new(format!("peer {}", peer.name()), finding));
    }
    for name in peers.unconfirmed() {
        let detail = "the project's allowlist names it, and you have not confirmed that";
        checks.push(Check::off(
            format!("peer {name}"),
            detail,
            format!("gdd peers enable {name}"),
        ));
    }
    if checks.is_empty() {
        let detected = peers.registry().peers().find(|it| it.is_detected());
        let fix = format!(
            "gdd peers enable {}",
            detected.as_ref().map_or("NAME", |it| it.name())
        );
        checks.push(Check::off(
            "peers",
            "none is enabled, so every review waits for a person",
            fix,
        ));
    }
    if let Some(by) = &review.by {
        let usable = match by.as_str() {
            "human" => Ok(()),
            "auto" | "council" => peers.require_enabled().map(drop),
            spec => peers.permitted(spec).map(drop),
        };
        let fix = "enable a peer, or change `review.by` in .planning/config.json";
        checks.push(Check::new(
            "review.by",
            usable.map(|()| by.clone()).map_err(fixed_by(fix)),
        ));
    }
    checks
}
