//! How the bytes that a reviewer can read at once are shared out.

/// The least room that a prompt can be made for.
pub const LEAST_ROOM: usize = 6000;
/// Room that is kept free for a reminder.
pub(crate) const REMINDER: usize = 900;
/// About what the instructions and a reminder take.
const FRAME: usize = 4000;
/// A smaller room cannot hold both a change and a useful look.
const LEAST_FOR_LOOKS: usize = 12_000;
const MOST_FOR_RULES: usize = 16_000;

/// The room for each thing that is not the change itself, such as its description.
pub(crate) fn share(room: usize) -> usize {
    room.max(LEAST_ROOM).saturating_sub(FRAME) / 12
}

/// The room for the user's guidance, which nothing else competes for.
pub(crate) fn for_guidance(room: usize) -> usize {
    room / 12
}

/// The room for all of the project's rules.
pub(crate) fn for_rules(room: usize) -> usize {
    (room.saturating_sub(FRAME * 2) / 4)
        .max(room / 12)
        .min(MOST_FOR_RULES)
}

/// The room that is kept free for the answers to looks. It is 0 where none can be offered.
pub(crate) fn for_looks(room: usize) -> usize {
    if room < LEAST_FOR_LOOKS { 0 } else { room / 8 }
}
