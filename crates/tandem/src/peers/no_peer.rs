use gdd_peer_registry::SetupError;

/// Why no peer was chosen.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NoPeer {
    /// The name is malformed or unknown.
    #[error(transparent)]
    Unknown(#[from] SetupError),
    /// The peer exists, but may not be sent this project's code.
    #[error("peer `{name}` is not enabled; enable it with `gdd peers enable {name}`")]
    #[non_exhaustive]
    NotEnabled {
        /// The peer.
        name: String,
    },
    /// A model was named where only a whole peer will do.
    #[error(
        "the allowlist takes names without a model, such as `{name}`; to choose its model, set `peers.{name}.model` in your own gdd/config.json"
    )]
    #[non_exhaustive]
    ModelNamed {
        /// The peer.
        name: String,
    },
    /// The allowlist is empty.
    #[error("no peer is enabled; {}", advice(detected, unconfirmed))]
    #[non_exhaustive]
    NoneEnabled {
        /// Peers whose program is on `PATH` or whose key is set.
        detected: Vec<String>,
        /// Peers that a tracked allowlist names and this user has not enabled.
        unconfirmed: Vec<String>,
    },
    /// No enabled peer that is ready claims the role.
    #[error("no peer can take the role `{role}`: {reason}")]
    #[non_exhaustive]
    Unserved {
        /// The role.
        role: String,
        /// What stands in each claimant's way.
        reason: String,
    },
    /// An agent's work is not to be delegated.
    #[error("agent `{agent}` is not delegated: {reason}")]
    #[non_exhaustive]
    Local {
        /// The agent.
        agent: String,
        /// Why not.
        reason: String,
    },
}

fn advice(detected: &[String], unconfirmed: &[String]) -> String {
    let found = match detected {
        [] => "found no agent CLI on PATH and no API key".to_owned(),
        _ => format!("detected {}", detected.join(", ")),
    };
    match (unconfirmed, detected.first()) {
        ([_, ..], _) => format!(
            "{found}. This project's allowlist is tracked by git, so confirm it with `gdd peers enable {}`",
            unconfirmed.join(" ")
        ),
        ([], Some(first)) => format!("{found}. Enable one with `gdd peers enable {first}`"),
        ([], None) => {
            format!("{found}. `gdd peers --all` lists the choices for `gdd peers enable NAME`")
        }
    }
}
