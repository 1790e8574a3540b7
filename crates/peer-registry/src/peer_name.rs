//! A peer as people write it: `NAME` or `NAME:MODEL`.

use crate::SetupError;

/// The name in lower case, and the model as it was written.
pub(crate) fn split(text: &str) -> Result<(String, Option<&str>), SetupError> {
    let (name, model) = match text.trim().split_once(':') {
        Some((name, model)) => (name, Some(model)),
        None => (text.trim(), None),
    };
    if !is_name(name) || !model.is_none_or(is_model) {
        return Err(SetupError::BadSpec {
            text: text.to_owned(),
        });
    }
    Ok((name.to_ascii_lowercase(), model))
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
        let (name, model) = split(" Ollama:hf.co/Org/M:Q4 ").unwrap();
        assert_eq!((name.as_str(), model), ("ollama", Some("hf.co/Org/M:Q4")));
    }

    #[test]
    fn a_model_cannot_become_a_flag_or_another_url() {
        for text in [
            "", ":m", "a:", "a b", "a:--yolo", "a:x y", "a:../x", "a:x?k", "a:x&b",
        ] {
            assert!(split(text).is_err(), "{text}");
        }
    }
}
