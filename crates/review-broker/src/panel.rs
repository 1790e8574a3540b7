//! A panel's name: its members' names, joined by `+`.

const JOINER: &str = "+";

/// The reviewers behind a name. One who is no panel is their own only member.
pub(crate) fn members(name: &str) -> impl Iterator<Item = &str> {
    name.split(JOINER)
}
