//! `${NAME}` in the user's `headers` and `variables`, which stands for that variable's value.

use crate::environment::Environment;

/// The text in pieces: what is plain, and the name of the variable that follows it.
fn pieces(text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let split = text.split_once("${");
        match split.and_then(|(plain, more)| Some((plain, more.split_once('}')?))) {
            Some((plain, (name, after))) => {
                rest = Some(after);
                Some((plain, Some(name)))
            }
            None => Some((text, None)),
        }
    })
}

/// The variables that the text refers to.
pub(crate) fn references(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter_map(|(_, name)| name)
}

/// A variable that is not set stands for nothing. [`Peer::ready`](crate::Peer::ready) reports it.
pub(crate) fn expand(text: &str, environment: &Environment) -> String {
    let value = |name: Option<&str>| environment.get(name?);
    pieces(text)
        .flat_map(|(plain, name)| [plain, value(name).unwrap_or_default()])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_put_in_once_and_other_text_stays() {
        let environment = Environment::new(vec![("A".into(), "é${A}".into())], &[]);
        let text = "$A ${A}-${A} {key} ${open";
        assert_eq!(expand(text, &environment), "$A é${A}-é${A} {key} ${open");
        assert_eq!(Vec::from_iter(references(text)), ["A", "A"]);
    }
}
