//! Decides what a prompt asks for, and how much council it needs. Pure and offline.

mod parts;
mod rules;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

pub(crate) use parts::Parts;
use rules::Signal;

use crate::enums::string_enum;
use crate::text::{self, regex};
use crate::{Effort, Error, Language, Mode, Settings, Tier};

const LONGEST_PROMPT: usize = 1_000_000;

string_enum! {
    /// What the prompt is made of.
    ProblemType {
        /// It holds code.
        Coding = "coding",
        /// It asks for a calculation or a proof.
        Math = "math",
        /// It asks for invention.
        Creative = "creative",
        /// Anything else.
        General = "general",
    }
}

string_enum! {
    /// How much there is to think about.
    Complexity {
        /// A score under 0.5.
        Simple = "simple",
        /// A score under 2.
        Medium = "medium",
        /// A score of 2 or more.
        Complex = "complex",
    }
}

/// What a prompt asks for, and the plan that follows from it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Classification {
    /// The mode.
    pub mode: Mode,
    /// How clearly the mode won, from 0 to 1. It is 1 for a mode that was set.
    pub confidence: f64,
    /// No mode won clearly, so it is `general`.
    pub fallback: bool,
    /// What was found in the prompt, as `mode: words`.
    pub signals: Vec<String>,
    /// The language of its prose.
    pub language: Language,
    /// What it is made of.
    pub problem_type: ProblemType,
    /// How much there is to think about.
    pub complexity: Complexity,
    /// How much model and time each call gets.
    pub tier: Tier,
    /// How hard the models are told to think.
    pub effort: Effort,
    /// The most rounds that will run, from 2 to 4.
    pub rounds: u8,
}

/// The prompt without NUL bytes, or why it cannot be used.
pub(crate) fn checked(prompt: &str) -> Result<String, Error> {
    let prompt = prompt.trim_start_matches('\u{feff}').replace('\0', "");
    if prompt.trim().is_empty() {
        return Err(Error::Invalid("the prompt is blank".to_owned()));
    }
    if prompt.chars().nth(LONGEST_PROMPT).is_some() {
        let problem = "the prompt is over the limit of 1,000,000 characters";
        return Err(Error::Invalid(problem.to_owned()));
    }
    Ok(prompt)
}

pub(crate) fn classify(prompt: &str, settings: &Settings, has_target: bool) -> Classification {
    let prompt: String = prompt.nfc().collect();
    let parts = Parts::of(&prompt);
    let prose = parts.words();

    let chosen = match settings.mode {
        Some(mode) => Choice::set(mode, "the mode was given"),
        None if !settings.auto_classify => Choice::set(Mode::General, "classification is off"),
        None => Choice::weigh(&rules::signals(&prose, &parts)),
    };
    let mode = chosen.mode;

    let problem_type = if parts.has_code() {
        ProblemType::Coding
    } else if regex!(rules::MATH).is_match(&prose) {
        ProblemType::Math
    } else if mode == Mode::Idea || regex!(rules::CREATIVE).is_match(&prose) {
        ProblemType::Creative
    } else {
        ProblemType::General
    };

    // In hundredths, so that a score on a boundary is exact.
    let score = prompt.split_whitespace().count()
        + 50 * (parts.blocks + usize::from(mode == Mode::Design) + usize::from(has_target))
        + 30 * text::file_names(&prompt).collect::<BTreeSet<_>>().len();
    let (complexity, scored_rounds, scored_tier) = match score {
        0..50 if chosen.fallback || problem_type == ProblemType::Math => {
            (Complexity::Simple, 2, Tier::Standard)
        }
        0..50 => (Complexity::Simple, 2, Tier::Fast),
        50..200 => (Complexity::Medium, 3, Tier::Standard),
        _ => (Complexity::Complex, 4, Tier::Deep),
    };
    let rounds = match (settings.dynamic_rounds, mode) {
        (true, Mode::Design | Mode::Idea) => scored_rounds.max(3),
        (true, _) => scored_rounds,
        (false, Mode::Design | Mode::Idea) => 4,
        (false, _) => 3,
    };
    let tier = settings.tier.unwrap_or(scored_tier);
    let effort = match tier {
        Tier::Fast | Tier::Standard => Effort::Low,
        Tier::Deep => Effort::High,
        Tier::Ultra => Effort::Highest,
    };
    let general_coding = mode == Mode::General && problem_type == ProblemType::Coding;

    Classification {
        mode,
        confidence: chosen.confidence,
        fallback: chosen.fallback,
        signals: chosen.signals,
        language: language(&prose),
        problem_type,
        complexity,
        tier,
        effort: if general_coding {
            effort.higher()
        } else {
            effort
        },
        rounds: settings.rounds.unwrap_or(rounds),
    }
}

fn language(prose: &str) -> Language {
    let letters = prose.chars().filter(|c| c.is_alphabetic()).count();
    let hangul = prose.chars().filter(|c| text::is_hangul(*c)).count();
    if hangul > 0 && hangul * 5 >= letters {
        Language::Korean
    } else {
        Language::English
    }
}

struct Choice {
    mode: Mode,
    confidence: f64,
    fallback: bool,
    signals: Vec<String>,
}

impl Choice {
    fn set(mode: Mode, why: &str) -> Choice {
        Choice {
            mode,
            confidence: 1.0,
            fallback: false,
            signals: vec![format!("{mode}: {why}")],
        }
    }

    fn weigh(signals: &[Signal]) -> Choice {
        let modes = [
            Mode::Review,
            Mode::Design,
            Mode::Debug,
            Mode::Idea,
            Mode::General,
        ];
        let mut totals = modes.map(|mode| {
            let own = signals.iter().filter(|signal| signal.mode == mode);
            (own.map(|signal| signal.weight).sum::<u32>(), mode)
        });
        totals.sort();
        let [.., (second, _), (top, mode)] = totals;
        let confidence = f64::from(top) / f64::from(top + second + 1);
        let fallback = top == second || top < 2 || confidence < 0.4;
        Choice {
            mode: if fallback { Mode::General } else { mode },
            confidence: (confidence * 100.0).round() / 100.0,
            fallback,
            signals: (signals.iter())
                .map(|signal| format!("{}: {}", signal.mode, signal.found))
                .collect(),
        }
    }
}
