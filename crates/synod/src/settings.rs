use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Mode, Tier};

/// How a council works. Every value is set by its key, from text, as it comes from a flag, a
/// variable or a file.
///
/// | Key | Default | Meaning |
/// |---|---|---|
/// | `mode`, `tier`, `rounds` | from the prompt | Override the classification |
/// | `timeout` | the tier's | Seconds for one call |
/// | `max_calls` | none | Calls in the whole run, retries included |
/// | `auto_classify` | 1 | 0: the mode is `general` unless it is set |
/// | `dynamic_rounds` | 1 | 0: each mode has a fixed number of rounds |
/// | `adaptive_timeout` | 0 | 1: limits are learned for each model |
/// | `evidence_first` | 0 | 1: probe the target, lint the prompt, measure coverage |
/// | `debate_gate` | 1 | 0: no early exit |
/// | `gate_agree_threshold`, `gate_min_conf` | 0.8, 60 | The gate's floors |
/// | `anonymize` | 1 | 0: prompts name the seats |
/// | `exec_arbiter` | 0 | 1: [`Plan::run_tests`](crate::Plan::run_tests) may run the target's tests |
/// | `skip_lint`, `allow_broken` | 0, 0 | Go on in spite of the lint or the probe |
/// | `max_claims` | 8 | Claims kept from one answer |
/// | `split_margin` | 3 | A court margin below this is a split |
/// | `excerpt_kb` | 200 | How much of a target is sent |
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub(crate) mode: Option<Mode>,
    pub(crate) tier: Option<Tier>,
    pub(crate) rounds: Option<u8>,
    pub(crate) timeout: Option<f64>,
    pub(crate) max_calls: Option<usize>,
    pub(crate) auto_classify: bool,
    pub(crate) dynamic_rounds: bool,
    pub(crate) adaptive_timeout: bool,
    pub(crate) evidence_first: bool,
    pub(crate) debate_gate: bool,
    pub(crate) gate_agree_threshold: f64,
    pub(crate) gate_min_conf: u8,
    pub(crate) anonymize: bool,
    pub(crate) exec_arbiter: bool,
    pub(crate) skip_lint: bool,
    pub(crate) allow_broken: bool,
    pub(crate) max_claims: usize,
    pub(crate) split_margin: f64,
    pub(crate) excerpt_kb: usize,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            mode: None,
            tier: None,
            rounds: None,
            timeout: None,
            max_calls: None,
            auto_classify: true,
            dynamic_rounds: true,
            adaptive_timeout: false,
            evidence_first: false,
            debate_gate: true,
            gate_agree_threshold: 0.8,
            gate_min_conf: 60,
            anonymize: true,
            exec_arbiter: false,
            skip_lint: false,
            allow_broken: false,
            max_claims: 8,
            split_margin: 3.0,
            excerpt_kb: 200,
        }
    }
}

impl Settings {
    /// Sets one value. The error says what the key accepts.
    pub fn set(&mut self, key: &str, value: &str) -> Result<&mut Settings, Error> {
        let value = value.trim();
        match key {
            "mode" => self.mode = Some(word(value, "review, design, debug, idea or general")?),
            "tier" => self.tier = Some(word(value, "fast, standard, deep or ultra")?),
            "rounds" => self.rounds = Some(number(value, 2..=4)?),
            "timeout" => self.timeout = Some(number(value, 0.001..=86_400.0)?),
            "max_calls" => self.max_calls = Some(number(value, 3..=10_000)?),
            "auto_classify" => self.auto_classify = switch(value)?,
            "dynamic_rounds" => self.dynamic_rounds = switch(value)?,
            "adaptive_timeout" => self.adaptive_timeout = switch(value)?,
            "evidence_first" => self.evidence_first = switch(value)?,
            "debate_gate" => self.debate_gate = switch(value)?,
            "gate_agree_threshold" => self.gate_agree_threshold = number(value, 0.0..=1.0)?,
            "gate_min_conf" => self.gate_min_conf = number(value, 0..=100)?,
            "anonymize" => self.anonymize = switch(value)?,
            "exec_arbiter" => self.exec_arbiter = switch(value)?,
            "skip_lint" => self.skip_lint = switch(value)?,
            "allow_broken" => self.allow_broken = switch(value)?,
            "max_claims" => self.max_claims = number(value, 1..=50)?,
            "split_margin" => self.split_margin = number(value, 0.0..=30.0)?,
            "excerpt_kb" => self.excerpt_kb = number(value, 0..=32_000)?,
            _ => return Err(Error::Invalid(format!("there is no setting `{key}`"))),
        }
        Ok(self)
    }

    /// Every key, with its value as [`Settings::set`] would take it, or `None` if it has none.
    pub fn entries(&self) -> Vec<(String, Option<String>)> {
        let Ok(Value::Object(table)) = serde_json::to_value(self) else {
            return Vec::new();
        };
        let text = |value| match value {
            Value::Null => None,
            Value::Bool(on) => Some(u8::from(on).to_string()),
            Value::String(word) => Some(word),
            number => Some(number.to_string()),
        };
        (table.into_iter())
            .map(|(key, value)| (key, text(value)))
            .collect()
    }
}

fn expected(what: &str, value: &str) -> Error {
    Error::Invalid(format!("expected {what}, found `{value}`"))
}

fn switch(value: &str) -> Result<bool, Error> {
    match value {
        "0" => Ok(false),
        "1" => Ok(true),
        _ => Err(expected("0 or 1", value)),
    }
}

fn number<T>(value: &str, range: RangeInclusive<T>) -> Result<T, Error>
where
    T: FromStr + PartialOrd + std::fmt::Display,
{
    let wanted = format!("a number from {} to {}", range.start(), range.end());
    (value.parse().ok())
        .filter(|number| range.contains(number))
        .ok_or_else(|| expected(&wanted, value))
}

fn word<T: serde::de::DeserializeOwned>(value: &str, choices: &str) -> Result<T, Error> {
    serde_json::from_value(Value::from(value.to_lowercase())).map_err(|_| expected(choices, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_value_can_be_set_again() {
        let mut first = Settings::default();
        for (key, value) in [("tier", "simple"), ("timeout", "1.5"), ("anonymize", "0")] {
            first.set(key, value).unwrap();
        }
        let mut second = Settings::default();
        for (key, value) in first.entries() {
            if let Some(value) = value {
                second.set(&key, &value).unwrap();
            }
        }
        assert_eq!((second.tier, &second), (Some(Tier::Fast), &first));
    }

    #[test]
    fn bad_values_say_what_is_accepted() {
        for (key, value, message) in [
            ("debate_gate", "true", "expected 0 or 1, found `true`"),
            ("rounds", "5", "expected a number from 2 to 4, found `5`"),
            (
                "gate_agree_threshold",
                "NaN",
                "expected a number from 0 to 1, found `NaN`",
            ),
            ("round", "2", "there is no setting `round`"),
        ] {
            let error = Settings::default().set(key, value).unwrap_err();
            assert_eq!(error.to_string(), message);
        }
    }
}
