use std::collections::HashSet;

/// Whether parsing this YAML could take far more time or memory than its size suggests.
///
/// Aliases multiply a small text, and the parser's time grows with the square of the nesting.
pub fn is_costly_yaml(yaml: &str) -> bool {
    const MOST_BRACKETS: usize = 1000;
    let names_after = |mark: char| {
        let ends_name = |c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let names = yaml
            .split(mark)
            .skip(1)
            .filter_map(|rest| rest.split(ends_name).next());
        names
            .filter(|name| !name.is_empty())
            .collect::<HashSet<_>>()
    };
    yaml.matches(['[', '{']).count() > MOST_BRACKETS
        || !names_after('&').is_disjoint(&names_after('*'))
}

#[cfg(test)]
mod tests {
    use super::is_costly_yaml;

    #[test]
    fn aliases_and_deep_nesting_are_costly_and_their_marks_in_prose_are_not() {
        assert!(is_costly_yaml("a: &x [1]\nb: [*x, *x]"));
        assert!(is_costly_yaml(&"[".repeat(1001)));
        assert!(!is_costly_yaml("title: R&D on *bold* text\ntags: [a, b]"));
    }
}
