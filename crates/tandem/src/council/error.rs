use crate::{Error, NoPeer};

/// Why a council could not sit.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CouncilError {
    /// The project or a settings file cannot be used.
    #[error(transparent)]
    Project(#[from] Error),
    /// A seat names no usable peer.
    #[error(transparent)]
    Peer(#[from] NoPeer),
    /// The deliberation could not be planned, run or read.
    #[error(transparent)]
    Synod(#[from] gdd_synod::Error),
    /// A flag, a variable or a file holds a value that cannot be used.
    #[error("{origin}: {problem}")]
    #[non_exhaustive]
    Setting {
        /// The flag, the variable, or the file and key.
        origin: String,
        /// What is wrong.
        problem: String,
    },
    /// A stored deliberation is part of the repository, so it is not resumed.
    #[error(
        "git tracks {session_id}, so its seats could be anyone's choice; ask its question afresh"
    )]
    #[non_exhaustive]
    Tracked {
        /// Its id.
        session_id: String,
    },
    /// Fewer than two seats can be filled.
    #[error("a council needs 2 seats, and {} can be filled; enable more with `gdd peers enable NAME`{}", seated.len(), obstacles.iter().map(|it| format!("\n  {it}")).collect::<String>())]
    #[non_exhaustive]
    TooFewSeats {
        /// The seat that can be filled, if there is one.
        seated: Vec<String>,
        /// What keeps each other peer out.
        obstacles: Vec<String>,
    },
}

impl From<CouncilError> for Error {
    fn from(error: CouncilError) -> Error {
        match error {
            CouncilError::Project(error) => error,
            CouncilError::Peer(error) => error.into(),
            error => Error::Council(Box::new(error)),
        }
    }
}
