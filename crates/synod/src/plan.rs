//! From a question and a panel to everything that is settled before the first call.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use gdd_files::screen::mask_secrets;
use serde::{Deserialize, Serialize};

use crate::evidence::{self, Excerpts, Lint, Probe, Target, TestRun};
use crate::parse::tags::escape;
use crate::prompts::quote;
use crate::{Classification, Error, Mode, Persona, Seat, Settings, Tier, classify};

pub(crate) const PANEL: RangeInclusive<usize> = 2..=6;

/// A question for a council.
#[derive(Debug, Clone)]
pub struct Request {
    prompt: String,
    settings: Settings,
    seats: Vec<Seat>,
    chair: Option<Seat>,
    target: Option<PathBuf>,
    changed: Vec<PathBuf>,
    guidance: String,
    subject: Option<String>,
}

impl Request {
    /// A question with default settings and no seats yet.
    pub fn new(prompt: impl Into<String>) -> Request {
        Request {
            prompt: prompt.into(),
            settings: Settings::default(),
            seats: Vec::new(),
            chair: None,
            target: None,
            changed: Vec::new(),
            guidance: String::new(),
            subject: None,
        }
    }

    /// Replaces the settings.
    pub fn settings(mut self, settings: Settings) -> Request {
        self.settings = settings;
        self
    }

    /// Adds seats. A panel has 2 to 6, and they take the personas in turn.
    pub fn seats(mut self, seats: impl IntoIterator<Item = Seat>) -> Request {
        self.seats.extend(seats);
        self
    }

    /// Who judges and writes the synthesis, in place of the first seat. It need not be on the
    /// panel.
    pub fn chair(mut self, chair: Seat) -> Request {
        self.chair = Some(chair);
        self
    }

    /// A file or folder whose contents the seats are shown, and against which citations are checked.
    pub fn target(mut self, path: impl Into<PathBuf>) -> Request {
        self.target = Some(path.into());
        self
    }

    /// Files of the target to send ahead of those that the prompt does not name.
    pub fn changed(mut self, files: impl IntoIterator<Item = PathBuf>) -> Request {
        self.changed.extend(files);
        self
    }

    /// Adds text, such as a project's conventions, to every prompt of the run, fenced as data.
    pub fn guidance(mut self, text: &str) -> Request {
        self.guidance = format!("{}\n\n{text}", self.guidance).trim().to_owned();
        self
    }

    /// The host's own id for what is being discussed. It comes back as
    /// [`Status::subject`](crate::Status::subject), and no seat sees it.
    ///
    /// Secrets in a question with a subject are the host's to mask, since only the host knows what
    /// its seats must see of that subject. In any other question they are masked here.
    pub fn subject(mut self, id: impl Into<String>) -> Request {
        self.subject = Some(id.into());
        self
    }

    /// What the prompt asks for. It needs no seats and reads no file.
    pub fn classify(&self) -> Result<Classification, Error> {
        let prompt = classify::checked(&self.prompt)?;
        Ok(classify::classify(
            &prompt,
            &self.settings,
            self.target.is_some(),
        ))
    }

    /// Classifies the prompt and reads the target. It writes nothing, runs nothing and asks nobody.
    pub fn plan(self) -> Result<Plan, Error> {
        let classification = self.classify()?;
        let prompt = classify::checked(&self.prompt)?;
        let settings = self.settings;
        let roster = Roster::new(self.seats, self.chair, classification.tier)?;
        let fewest = roster.panel + 1;
        if settings.max_calls.is_some_and(|most| most < fewest) {
            let seats = roster.panel;
            return Err(Error::Invalid(format!(
                "{seats} seats need at least {fewest} calls"
            )));
        }

        let mut target = self.target.as_deref().map(Target::open).transpose()?;
        let files = target.as_ref().map_or_else(Vec::new, Target::files);
        let excerpts = target.as_mut().map(|target| {
            // At about three bytes to a token, this leaves half of the window to the debate.
            let window = roster
                .seats
                .iter()
                .filter_map(|seat| seat.context_tokens)
                .min();
            let room = window.map_or(usize::MAX, |tokens| (tokens as usize / 2).saturating_mul(3));
            let budget = room
                .saturating_sub(prompt.len())
                .min(settings.excerpt_kb * 1000);
            Excerpts::gather(target, &files, &prompt, &self.changed, budget)
        });
        let (mut probe, mut lint) = (None, Vec::new());
        if settings.evidence_first {
            probe = target
                .as_ref()
                .filter(|it| it.only.is_none())
                .map(|it| Probe::of(it, &files));
            lint = evidence::lint(&prompt, target.as_ref(), &files);
        }
        let guidance = mask_secrets(&self.guidance).into_owned();
        let prompt = match self.subject {
            Some(_) => prompt,
            None => mask_secrets(&prompt).into_owned(),
        };
        let charter = StoredPlan {
            classification,
            roster,
            settings,
            guidance,
            subject: self.subject,
            target,
            test_run: None,
        };
        Ok(Plan {
            prompt,
            charter,
            excerpts,
            probe,
            lint,
        })
    }
}

/// The seats of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[doc(alias = "participants")]
pub struct Roster {
    /// The panel, and then the chair if it is not on the panel.
    pub(crate) seats: Vec<Seat>,
    pub(crate) panel: usize,
    pub(crate) chair: usize,
}

impl Roster {
    fn new(mut seats: Vec<Seat>, chair: Option<Seat>, tier: Tier) -> Result<Roster, Error> {
        let panel = seats.len();
        if !PANEL.contains(&panel) {
            return Err(Error::Invalid(format!(
                "a council has 2 to 6 seats, not {panel}"
            )));
        }
        let chair = chair.map_or(0, |chair| {
            let seated = seats.iter().position(|seat| seat.name == chair.name);
            seated.unwrap_or_else(|| {
                seats.push(chair);
                panel
            })
        });
        let mut names: Vec<String> = Vec::new();
        for seat in &mut seats {
            let given = crate::text::one_line(&seat.name, 200);
            let numbered = (2..).map(|count| format!("{given}#{count}"));
            let free = std::iter::once(given.clone())
                .chain(numbered)
                .find(|it| !names.contains(it));
            seat.name = free.unwrap_or_default();
            names.push(seat.name.clone());
            if tier == Tier::Fast {
                seat.models.sort_by_key(|model| !model.small);
            }
        }
        Ok(Roster {
            seats,
            panel,
            chair,
        })
    }

    /// Whether one that was read from a file can be used.
    pub(crate) fn is_sound(&self) -> bool {
        PANEL.contains(&self.panel)
            && self.panel <= self.seats.len()
            && self.chair < self.seats.len()
    }

    /// Each seat of the panel, with its persona.
    pub fn panel(&self) -> impl Iterator<Item = (Persona, &Seat)> {
        (self.seats.iter().take(self.panel).enumerate())
            .map(|(at, seat)| (Persona::of_seat(at), seat))
    }

    /// The seat that judges and writes the synthesis.
    pub fn chair(&self) -> &Seat {
        &self.seats[self.chair]
    }
}

/// What a session keeps of its plan, and resumes with.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StoredPlan {
    pub(crate) classification: Classification,
    pub(crate) roster: Roster,
    pub(crate) settings: Settings,
    pub(crate) guidance: String,
    pub(crate) subject: Option<String>,
    pub(crate) target: Option<Target>,
    pub(crate) test_run: Option<TestRun>,
}

/// A deliberation that is ready to start. Give it to [`Archive::create`](crate::Archive::create).
#[derive(Debug, Clone)]
pub struct Plan {
    pub(crate) prompt: String,
    pub(crate) charter: StoredPlan,
    pub(crate) excerpts: Option<Excerpts>,
    pub(crate) probe: Option<Probe>,
    pub(crate) lint: Vec<Lint>,
}

impl Plan {
    /// What the prompt asks for, with the tier and rounds.
    pub fn classification(&self) -> &Classification {
        &self.charter.classification
    }

    /// Who will be asked.
    pub fn roster(&self) -> &Roster {
        &self.charter.roster
    }

    /// The fewest and the most calls that it takes if none has to be repeated.
    pub fn calls(&self) -> RangeInclusive<usize> {
        let StoredPlan {
            classification: plan,
            roster,
            settings,
            ..
        } = &self.charter;
        let court = 3 + usize::from(plan.tier.is_deep());
        let (agreed, examined) = (roster.panel + 1, 2 * roster.panel + 1);
        let judged = examined + if plan.rounds >= 3 { court } else { 0 };
        let most = judged + if plan.rounds >= 4 { 2 } else { 0 };
        let fewest = match plan.mode {
            _ if !settings.debate_gate => most,
            _ if plan.tier.is_deep() => judged,
            Mode::Idea => examined,
            _ => agreed,
        };
        let limit = settings.max_calls.unwrap_or(usize::MAX);
        fewest.min(limit)..=most.min(limit)
    }

    /// The length of what every prompt repeats: the question, the files and the guidance.
    pub fn repeated_bytes(&self) -> usize {
        self.problem().len() + self.charter.guidance.len()
    }

    /// The files of the target that will be sent.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        (self.charter.target.iter()).flat_map(|target| target.sent.keys().map(String::as_str))
    }

    /// What the user should hear before the run: findings of the probe, the lint and the tests,
    /// and files that were left out.
    pub fn warnings(&self) -> Vec<String> {
        let probe = self.probe.iter().flat_map(|probe| &probe.findings);
        let left_out = self
            .excerpts
            .iter()
            .filter_map(|excerpts| excerpts.omissions(8));
        (probe.map(|finding| format!("target: {finding}")))
            .chain(self.lint.iter().map(|lint| format!("prompt, {lint}")))
            .chain(
                self.charter
                    .test_run
                    .iter()
                    .filter(|run| !run.settles())
                    .map(TestRun::summary),
            )
            .chain(left_out.map(|files| format!("not sent: {files}")))
            .collect()
    }

    /// Fails if the target disproves the prompt or is broken, unless the settings allow that.
    pub fn check(&self) -> Result<(), Error> {
        let settings = &self.charter.settings;
        let disproved: Vec<String> = self
            .lint
            .iter()
            .filter(|lint| lint.rule.stops())
            .map(Lint::to_string)
            .collect();
        if !disproved.is_empty() && !settings.skip_lint {
            return Err(Error::Disproved {
                findings: disproved,
            });
        }
        match self
            .probe
            .as_ref()
            .filter(|probe| probe.is_broken() && !settings.allow_broken)
        {
            Some(probe) => Err(Error::BrokenTarget {
                findings: probe.findings.clone(),
            }),
            None => Ok(()),
        }
    }

    /// Lets the run go on with a broken target.
    pub fn allow_broken(&mut self) {
        self.charter.settings.allow_broken = true;
    }

    /// Whether [`Plan::run_tests`] would run anything: `exec_arbiter` is on, there is a target,
    /// the mode is review or debug, and the prompt is not disproved already.
    pub fn wants_tests(&self) -> bool {
        let StoredPlan {
            classification,
            settings,
            target,
            test_run,
            ..
        } = &self.charter;
        settings.exec_arbiter
            && matches!(classification.mode, Mode::Review | Mode::Debug)
            && target.is_some()
            && test_run.is_none()
            && !matches!(self.check(), Err(Error::Disproved { .. }))
    }

    /// Runs the target's build and tests once, for at most 120 s, and adds the result to the
    /// facts. They get `environment` without the variables that look like keys.
    pub async fn run_tests(&mut self, environment: Vec<(OsString, OsString)>) {
        let Some(target) = self.charter.target.as_ref().filter(|_| self.wants_tests()) else {
            return;
        };
        let run = evidence::run_tests(target, environment).await;
        if let Some(probe) = self.probe.as_mut().filter(|_| run.build_failed) {
            probe.breaks(run.summary());
        }
        self.charter.test_run = Some(run);
    }

    /// The problem as every prompt repeats it.
    pub(crate) fn problem(&self) -> String {
        let tested = self.charter.test_run.iter().filter(|run| run.settles());
        let facts: Vec<String> = (self.probe.iter().map(Probe::facts))
            .chain(tested.map(TestRun::facts))
            .collect();
        let mut parts = Vec::new();
        if !facts.is_empty() {
            let title = "# Verified facts\n\nA program established these. Report any conflict \
                         between them and the question.";
            parts.push(quote(title, &mask_secrets(&facts.join("\n"))));
        }
        if let Some(excerpts) = &self.excerpts {
            let left_out = excerpts
                .omissions(40)
                .map(|files| format!("Not shown: {files}"));
            let files = format!("{}{}", excerpts.text, left_out.unwrap_or_default());
            parts.push(quote("# Files, with line numbers", &files));
        }
        if !self.lint.is_empty() {
            let lines: Vec<String> = self.lint.iter().map(Lint::to_string).collect();
            parts.push(quote(
                "# Warnings about the question",
                &mask_secrets(&lines.join("\n")),
            ));
        }
        parts.push(format!("# The question\n\n{}", escape(&self.prompt)));
        parts.join("\n\n")
    }
}
