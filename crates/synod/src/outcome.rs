//! What a finished deliberation holds. These types are the format of `result.json`.

use serde::{Deserialize, Serialize};

pub use crate::citations::{Citation, CitationCheck, Coverage, CoverageLabel};
pub use crate::degradation::{Degradation, DegradationKind};
use crate::enums::string_enum;
use crate::{Classification, Mode, Persona, Phase, State};

/// The council's answer, with its dissent and everything that it rests on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    pub(crate) version: u32,
    /// The session's id.
    pub session_id: String,
    /// Always [`State::Complete`].
    pub status: State,
    /// The mode.
    pub mode: Mode,
    /// The chair's synthesis; or, if `written_by` is `None`, one seat's own answer.
    pub answer: String,
    /// The seat that wrote the synthesis. `None` if every attempt failed.
    pub written_by: Option<String>,
    /// In review mode, what the seats decided.
    pub decision: Option<Decision>,
    /// In review mode, the findings in the answer, then every seat's own, in its words.
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// The seat whose answer the council took up, or in review mode a seat that holds its decision.
    /// `None` if the answer is no seat's, and in what gdd 0.1.0 stored.
    #[serde(default)]
    pub winner: Option<String>,
    /// Each seat whose answer lost, once. Code writes this, so no model can drop it.
    pub dissent: Vec<Dissent>,
    /// Every way in which the run fell short of its plan.
    pub degradation: Vec<Degradation>,
    /// The classification and plan.
    pub classification: Classification,
    /// The seats that answered.
    pub panel: Vec<Panelist>,
    /// Whether the first answers agreed.
    pub gate: Gate,
    /// The ledger: every claim, and what became of it.
    pub claims: Vec<Claim>,
    /// The court's result, if it sat.
    pub ruling: Option<Ruling>,
    /// Each stage that did not run, with the reason. The debate includes the court.
    pub skipped: Vec<String>,
    /// The citations in the answer.
    pub citations: Vec<Citation>,
    /// How much of the answer is cited, in an evidence-first run.
    pub coverage: Option<Coverage>,
    /// The seats' own confidence, weighted by trust. It is uncalibrated and decides nothing.
    pub self_reported_confidence: f64,
    /// Calls, tokens and time for each phase that ran.
    pub usage: Vec<PhaseUsage>,
}

impl Outcome {
    /// The claims that were disputed and not settled, whoever made them.
    pub fn open_claims(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.standing.is_open())
    }
}

string_enum! {
    /// What a council decided about a change. It follows from the seats' verdicts and the ledger.
    /// The chair's text can withhold an approval, by naming an error, and never give one.
    Decision {
        /// Two or more models answered, each with a clear and whole approval, and none dissents.
        Approve = "approve",
        /// At least one seat asks for changes.
        Changes = "changes",
        /// Neither.
        Undecided = "undecided",
    }
}

/// A fault that a review names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The file, as it was written.
    pub path: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
    /// The seat that raised it. `None` for a finding of the chair's synthesis.
    pub seat: Option<String>,
    /// The synthesis has a finding of its own at this seat's place, at least as grave.
    #[serde(default)]
    pub in_answer: bool,
    /// The court refuted every claim of this seat.
    #[serde(default)]
    pub refuted: bool,
}

impl Finding {
    /// Whether a seat raised it, it stands, and the council's answer leaves it out.
    pub fn is_left_out(&self) -> bool {
        self.seat.is_some() && !self.in_answer && !self.refuted
    }
}

string_enum! {
    /// How much a [`Finding`] matters.
    Severity {
        /// Worth knowing.
        Info = "info",
        /// Worth fixing.
        Warning = "warning",
        /// It must be fixed first.
        Error = "error",
    }
}

/// A seat that answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Panelist {
    /// The seat's name.
    pub seat: String,
    /// The letter under which the others saw it.
    pub letter: char,
    /// Its point of view.
    pub persona: Persona,
    /// The model that really answered, if that is known.
    pub model: Option<String>,
    /// Its whole first answer, without the tags.
    pub answer: String,
    /// Its conclusion in a few words.
    pub verdict: Option<String>,
    /// Whether that conclusion approves a change or asks for changes, if it clearly does either.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approves: Option<bool>,
    /// Its own confidence, from 0 to 100. `None` if it gave none.
    pub confidence: Option<u8>,
    /// How far the others trust its answer.
    pub trust: Trust,
    /// The citations in its answer.
    pub citations: Vec<Citation>,
}

/// Trust in one answer: credibility × reliability × relevance / one-sidedness, at most 2.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trust {
    /// The score.
    pub score: f64,
    /// The score's band.
    pub rating: Rating,
    /// Where it comes from.
    pub basis: Basis,
    /// The medians of the other seats' grades, if there were any.
    pub grade: Option<Grade>,
}

/// The four factors of [`Trust`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Grade {
    /// Quality of evidence, from 0 to 1.
    pub credibility: f64,
    /// Logical consistency, from 0 to 1.
    pub reliability: f64,
    /// Relevance to the question, from 0 to 1.
    pub relevance: f64,
    /// From 0.1, balanced, to 1.
    pub one_sidedness: f64,
}

string_enum! {
    /// A band of [`Trust`].
    Rating {
        /// Under 0.5. Only its upheld claims reach the synthesis.
        Low = "low",
        /// From 0.5.
        Acceptable = "acceptable",
        /// From 1.
        Good = "good",
        /// From 1.5: a primary source.
        High = "high",
    }
}

string_enum! {
    /// Where [`Trust`] comes from.
    Basis {
        /// The other seats' grades.
        Peer = "peer",
        /// Those grades, with credibility at most the verified share of its citations.
        PeerAndCitations = "peer+citations",
        /// Nobody graded it, so it is 1.
        Uniform = "uniform",
    }
}

/// The agreement gate's decision.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gate {
    /// The first answers agreed, so there was no debate.
    pub skip_debate: bool,
    /// Every pair of answers.
    pub pairs: Vec<Pair>,
    /// Why the debate was not skipped.
    pub reasons: Vec<String>,
}

/// Two answers, compared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pair {
    /// Their seats.
    pub seats: [String; 2],
    /// How alike their first claims are, from 0 to 1.
    pub similarity: f64,
    /// Their verdicts are equal, or their first claims alike enough.
    pub agree: bool,
}

/// One entry of the ledger.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Claim {
    /// The author's letter and the claim's rank, such as `B2`.
    pub id: String,
    /// The author.
    pub seat: String,
    /// The claim, word for word.
    pub text: String,
    /// What became of it.
    pub standing: Standing,
    /// The seats that support it.
    pub supporters: Vec<String>,
    /// The seats that dispute it.
    pub objections: Vec<Objection>,
    /// The judge's reason.
    pub ruling: Option<String>,
}

/// Why a seat disputes a claim.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Objection {
    /// The seat.
    pub seat: String,
    /// Its reason.
    pub reason: String,
}

string_enum! {
    /// What became of a [`Claim`].
    Standing {
        /// Nobody supported or disputed it.
        Unexamined = "unexamined",
        /// Supported and not disputed, or sustained by the judge.
        Upheld = "upheld",
        /// Disputed, and no court sat.
        Contested = "contested",
        /// Disputed, and the court did not settle it.
        Unresolved = "unresolved",
        /// The judge rejected it on a concession, a citation, a test or a counter-example.
        Refuted = "refuted",
    }
}

impl Standing {
    pub(crate) fn is_open(self) -> bool {
        matches!(self, Standing::Contested | Standing::Unresolved)
    }
}

/// The court's result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ruling {
    /// The author of the leading answer.
    pub defence: Counsel,
    /// The seat that disputed it most.
    pub prosecution: Counsel,
    /// The seat that ruled, if any did.
    pub judge: Option<String>,
    /// Which side won.
    pub winner: Winner,
    /// The judge's own words.
    pub reasoning: String,
}

/// One side in court.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "advocate")]
pub struct Counsel {
    /// The seat.
    pub seat: String,
    /// Its argument, then its rebuttal if it made one.
    pub arguments: Vec<String>,
    /// The ids of the claims that it conceded.
    pub concessions: Vec<String>,
    /// The judge's total, out of 30.
    pub score: Option<f64>,
}

string_enum! {
    /// Which side won in court.
    Winner {
        /// The leading answer stands.
        Defence = "defence",
        /// The attack on it succeeded.
        Prosecution = "prosecution",
        /// The margin was too small, or the judge's two rulings differ.
        Split = "split",
        /// Counsel or judge failed.
        Undecided = "undecided",
    }
}

/// A seat's answer that lost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dissent {
    /// `None`, except in what gdd 0.1.0 stored: it listed open claims here too, by their ids.
    pub id: Option<String>,
    /// The seat that holds it.
    pub holder: String,
    /// Its verdict and its main claim.
    pub claim: String,
    /// What was said against that claim.
    pub objections: Vec<Objection>,
}

/// What one phase used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PhaseUsage {
    /// The phase.
    pub phase: Phase,
    /// Calls made, retries included.
    pub calls: usize,
    /// Tokens read, over the calls that reported them.
    pub input_tokens: Option<u64>,
    /// Tokens written, over the calls that reported them.
    pub output_tokens: Option<u64>,
    /// Cost in US dollars, over the calls that have a price.
    pub cost_usd: Option<f64>,
    /// Time spent waiting for models.
    pub wall_ms: u64,
}
