//! The broker's small vocabularies. Each word is spelled the same in JSON, SQL and messages.

use std::fmt;
use std::str::FromStr;

use crate::{Code, Error};

macro_rules! string_enum {
    ($(#[$doc:meta])* $name:ident as $noun:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            /// The word for this value.
            pub fn as_str(self) -> &'static str {
                match self {
                    $($name::$variant => $word,)+
                }
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<$name, Error> {
                match word {
                    $($word => Ok($name::$variant),)+
                    _ => Err(Error::new(
                        Code::InvalidArgument,
                        format!("{word:.60?} is not a {}; use one of: {}", $noun, [$($word),+].join(", ")),
                    )),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<$name, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

string_enum! {
    /// Where a review stands.
    Status as "status" {
        /// In the queue.
        Pending = "pending",
        /// A reviewer holds it.
        Claimed = "claimed",
        /// Acts as `Claimed`. Only a database of the Python broker can hold it.
        InReview = "in_review",
        /// Approved, and not yet closed by the proposer.
        Approved = "approved",
        /// Back with the proposer.
        ChangesRequested = "changes_requested",
        /// Final. [`Review::approved`](crate::Review::approved) says how it ended.
        Closed = "closed",
    }
}

impl Status {
    /// Whether a reviewer holds the review.
    pub fn is_claimed(self) -> bool {
        matches!(self, Status::Claimed | Status::InReview)
    }

    /// Whether the reviewers have had their say, so that waiting for them would be in vain.
    pub fn is_decided(self) -> bool {
        matches!(
            self,
            Status::Approved | Status::ChangesRequested | Status::Closed
        )
    }
}

string_enum! {
    /// A review's place in the queue.
    Priority as "priority" {
        /// Plans, because other work waits for them.
        Critical = "critical",
        /// Everything else.
        Normal = "normal",
        /// Verification reports.
        Low = "low",
    }
}

string_enum! {
    /// What a reviewer says.
    Decision as "verdict" {
        /// The change may land.
        Approved = "approved",
        /// The proposer must revise or answer.
        ChangesRequested = "changes_requested",
        /// A remark. The reviewer keeps the claim.
        Comment = "comment",
    }
}

string_enum! {
    /// Where a move came from.
    Origin as "origin" {
        /// A reviewer that gdd ran.
        Peer = "peer",
        /// The web page.
        Page = "page",
        /// The command line, on a terminal.
        Terminal = "terminal",
        /// An MCP client.
        Mcp = "mcp",
        /// The command line without a terminal, which is how an agent's shell looks.
        Script = "script",
    }
}

impl Origin {
    /// Whether a person made the move.
    pub fn is_person(self) -> bool {
        matches!(self, Origin::Page | Origin::Terminal)
    }
}

string_enum! {
    /// A side of the discussion.
    Role as "role" {
        /// Whoever made the change.
        Proposer = "proposer",
        /// Whoever judges it.
        Reviewer = "reviewer",
    }
}

string_enum! {
    /// How much a finding matters.
    Severity as "severity" {
        /// It must be fixed.
        Error = "error",
        /// It should be fixed.
        Warning = "warning",
        /// Worth knowing.
        Info = "info",
    }
}

string_enum! {
    /// Which version of a file a line number counts in.
    Side as "side" {
        /// Before the change.
        Old = "old",
        /// After the change.
        New = "new",
    }
}

string_enum! {
    /// What became of a counter-patch.
    PatchStatus as "counter-patch status" {
        /// The proposer has not answered.
        Pending = "pending",
        /// It became the review's diff.
        Accepted = "accepted",
        /// The proposer turned it down.
        Rejected = "rejected",
        /// A newer patch, a revision, an approval or the review's end came first.
        Superseded = "superseded",
    }
}

string_enum! {
    /// What has become of a finding.
    FindingState as "finding's state" {
        /// It waits for a fix or an answer.
        Open = "open",
        /// A later round no longer has the fault.
        Fixed = "fixed",
        /// Someone has waved it away. [`Finding::dismissal`](crate::Finding::dismissal) says who.
        Dismissed = "dismissed",
        /// Its reviewer has taken it back.
        Withdrawn = "withdrawn",
    }
}
