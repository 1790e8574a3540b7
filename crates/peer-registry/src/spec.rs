use std::fmt;
use std::str::FromStr;

use crate::SetupError;

/// A peer as people write it: `NAME` or `NAME:MODEL`.
///
/// The name is lower-cased. The model keeps its case and may hold colons, as in `ollama:qwen3:8b`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PeerSpec {
    name: String,
    model: Option<String>,
}

impl PeerSpec {
    /// The part before the first colon.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The model's id or alias, if one was given.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }
}

impl FromStr for PeerSpec {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<PeerSpec, SetupError> {
        let (name, model) = match text.trim().split_once(':') {
            Some((name, model)) => (name, Some(model)),
            None => (text.trim(), None),
        };
        if !is_name(name) || !model.is_none_or(is_model) {
            return Err(SetupError::BadSpec {
                text: text.to_owned(),
            });
        }
        Ok(PeerSpec {
            name: name.to_ascii_lowercase(),
            model: model.map(str::to_owned),
        })
    }
}

impl fmt::Display for PeerSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) => write!(f, "{}:{model}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

pub(crate) fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// A project's files can name a model, and it ends up in a command line or a URL.
fn is_model(model: &str) -> bool {
    !model.is_empty()
        && !model.starts_with('-')
        && !model.contains("..")
        && model
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.:/@+~[]".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_at_the_first_colon() {
        let spec: PeerSpec = " Ollama:hf.co/Org/M:Q4 ".parse().unwrap();
        assert_eq!(spec.name(), "ollama");
        assert_eq!(spec.model(), Some("hf.co/Org/M:Q4"));
    }

    #[test]
    fn a_model_cannot_become_a_flag_or_another_url() {
        for text in [
            "", ":m", "a:", "a b", "a:--yolo", "a:x y", "a:../x", "a:x?k", "a:x&b",
        ] {
            assert!(text.parse::<PeerSpec>().is_err(), "{text}");
        }
    }
}
