//! A panel's name: its members' names, joined by `+`.

pub(crate) const JOINER: &str = "+";

/// The reviewers behind a name. One who is no panel is their own only member.
pub(crate) fn members(name: &str) -> impl Iterator<Item = &str> {
    name.split(JOINER)
}

/// Whether `name` is this reviewer, or one of its members.
pub(crate) fn includes(reviewer: &str, name: &str) -> bool {
    // The name of a model may hold the joiner too.
    format!("{JOINER}{reviewer}{JOINER}").contains(&format!("{JOINER}{name}{JOINER}"))
}
