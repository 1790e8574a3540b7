use crate::Attempt;

/// What a [`Runner`](super::Runner) is doing.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A brief has gone to a reviewer.
    #[non_exhaustive]
    Asking {
        /// Who is asked.
        reviewer: &'a str,
        /// Which part of the change this is, from 1.
        part: usize,
        /// How many parts there are, unless they have to be made smaller.
        parts: usize,
    },
    /// An answer could not be used, and the reviewer is asked once more.
    #[non_exhaustive]
    AskingAgain {
        /// Who is asked.
        reviewer: &'a str,
        /// What was wrong with the answer.
        problem: &'a str,
    },
    /// The warnings that came with an approval have gone to a second reader.
    #[non_exhaustive]
    Checking {
        /// Who is asked.
        reviewer: &'a str,
        /// How many there are.
        warnings: usize,
    },
    /// Something about a call that the user may want to know, such as a setting that was dropped.
    #[non_exhaustive]
    Note {
        /// Who was asked.
        reviewer: &'a str,
        /// What there is to say.
        text: &'a str,
    },
    /// A reviewer's turn is over.
    Finished(&'a Attempt),
}
