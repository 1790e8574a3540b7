//! What a caller wants posted, and what came of it.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::marker::Given;

/// How a review ended. Only [`State::Approved`] is a green status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// The change may land.
    Approved,
    /// It may not.
    ChangesRequested,
    /// There is no verdict, or none that is enough.
    Undecided,
}

/// Which version of a file a line number counts in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Side {
    /// Before the change.
    Old,
    /// After the change.
    New,
}

/// A commit status, and the review that goes with it.
///
/// No text in it is trusted. Each is posted so that it mentions nobody and runs no command, and
/// with the secrets masked that [`gdd_files::screen`] knows.
#[derive(Debug, Clone)]
pub struct Post {
    pub(crate) state: State,
    pub(crate) headline: String,
    pub(crate) review: Option<Review>,
    pub(crate) is_own_verdict: bool,
    pub(crate) given: Given,
}

#[derive(Debug, Clone)]
pub(crate) struct Review {
    pub(crate) id: String,
    pub(crate) summary: String,
    pub(crate) comments: Vec<Comment>,
}

impl Post {
    /// A status alone. `headline` says in a line how the review ended, and who gave the verdict.
    pub fn new(state: State, headline: impl Into<String>) -> Post {
        Post {
            state,
            headline: headline.into(),
            review: None,
            is_own_verdict: false,
            given: Given::default(),
        }
    }

    /// Adds a review. Its `id` stays the same from round to round.
    pub fn with_review(
        mut self,
        id: impl Into<String>,
        summary: impl Into<String>,
        comments: impl IntoIterator<Item = Comment>,
    ) -> Post {
        self.review = Some(Review {
            id: id.into(),
            summary: summary.into(),
            comments: comments.into_iter().collect(),
        });
        self
    }

    /// Says when the verdict was given, and whether by a person, so that an older or a weaker one
    /// from another machine is [not posted over it](crate::Forge::holds_rejection).
    pub fn given(mut self, at: Timestamp, is_by_person: bool) -> Post {
        let at = at.as_millisecond();
        self.given = Given { at, is_by_person };
        self
    }

    /// Makes the review an approval or a request for changes by the token's account, where the
    /// forge allows that. Otherwise it is a comment.
    pub fn as_own_verdict(mut self) -> Post {
        self.is_own_verdict = true;
        self
    }
}

/// One finding. It goes on its lines if the diff shows them, and otherwise into the review's body.
#[derive(Debug, Clone)]
pub struct Comment {
    pub(crate) id: String,
    pub(crate) label: String,
    pub(crate) text: String,
    pub(crate) path: Option<String>,
    pub(crate) lines: Option<(Side, RangeInclusive<u32>)>,
    pub(crate) suggestion: Option<String>,
    pub(crate) is_by_person: bool,
}

impl Comment {
    /// `id` names it within its review, and `label` is a word such as `error`.
    pub fn new(
        id: impl Into<String>,
        label: impl Into<String>,
        text: impl Into<String>,
    ) -> Comment {
        Comment {
            id: id.into(),
            label: label.into(),
            text: text.into(),
            path: None,
            lines: None,
            suggestion: None,
            is_by_person: false,
        }
    }

    /// Names the file that it is about.
    pub fn in_file(mut self, path: impl Into<String>) -> Comment {
        self.path = Some(path.into());
        self
    }

    /// Names its lines in that file, counted from 1.
    pub fn on_lines(mut self, side: Side, lines: RangeInclusive<u32>) -> Comment {
        let (first, last) = lines.into_inner();
        self.lines = Some((side, first..=last.max(first)));
        self
    }

    /// Offers text in place of those lines.
    pub fn with_suggestion(mut self, text: impl Into<String>) -> Comment {
        self.suggestion = Some(text.into());
        self
    }

    /// Says that a person wrote it, so that only the same words count as a repeat. A model words
    /// a finding anew on each run, so its comment repeats any other review's on the same line.
    pub fn by_person(mut self) -> Comment {
        self.is_by_person = true;
        self
    }
}

/// What [`Forge::post`](crate::Forge::post) did, besides setting the status.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Posted {
    /// Whether a review was posted. It is not if there is nothing new to say.
    pub has_review: bool,
    /// How many findings were posted, on their lines or in the body.
    pub comments: usize,
    /// The request has a new head or target, so no review was posted.
    pub has_moved: bool,
    /// What went otherwise than was asked, as sentences.
    pub warnings: Vec<String>,
}
