use std::collections::HashSet;

/// Whether YAML from someone else's file should be kept from a parser.
///
/// Aliases multiply a small text, and the parser's time grows with the square of the nesting.
pub fn is_intricate_yaml(yaml: &str) -> bool {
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
