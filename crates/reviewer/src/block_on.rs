//! The setting that says which findings stop a change.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The mildest finding that stops a change which its reviewer approved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BlockOn {
    /// A warning that a checker confirms, and would want fixed before the change lands.
    #[default]
    Confirmed,
    /// An error. Warnings are not checked.
    Error,
    /// Any warning, without a check.
    Warning,
}

impl FromStr for BlockOn {
    type Err = String;

    fn from_str(word: &str) -> Result<BlockOn, String> {
        match word {
            "confirmed" => Ok(BlockOn::Confirmed),
            "error" => Ok(BlockOn::Error),
            "warning" => Ok(BlockOn::Warning),
            _ => Err(format!(
                "`{word}` is not one of confirmed, error and warning"
            )),
        }
    }
}
