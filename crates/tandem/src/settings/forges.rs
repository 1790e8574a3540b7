//! The `forges` of the user's own settings file.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{ConfigFile, Error};

/// A forge that the user has named.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(
    not(feature = "forge"),
    allow(dead_code, reason = "only `token_env` is read")
)]
pub(crate) struct ForgeSetting<Kind> {
    pub(crate) url: String,
    pub(crate) kind: Kind,
    /// The variable that holds its token.
    pub(crate) token_env: Option<String>,
}

pub(crate) fn forges<Kind: serde::de::DeserializeOwned>(
    user: Option<&ConfigFile>,
) -> Result<Vec<ForgeSetting<Kind>>, Error> {
    let Some(user) = user else {
        return Ok(Vec::new());
    };
    let named: BTreeMap<String, ForgeSetting<Kind>> = user.get("forges")?.unwrap_or_default();
    let forges = Vec::from_iter(named.into_values());
    // Tokens have lower-case letters, and an error would repeat one that was put here.
    let is_name = |name: &String| {
        let is_fit = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        !name.is_empty() && name.chars().all(is_fit)
    };
    if !forges
        .iter()
        .flat_map(|forge| &forge.token_env)
        .all(is_name)
    {
        let problem = "`token_env` in `forges` takes a variable's name in capitals, not a token";
        return Err(user.fault(problem.to_owned()));
    }
    Ok(forges)
}

/// The variables that the user keeps for forges, and that no peer is given.
pub(crate) fn token_variables(user: Option<&ConfigFile>) -> Result<Vec<String>, Error> {
    let forges = forges::<String>(user)?.into_iter();
    Ok(forges.filter_map(|forge| forge.token_env).collect())
}
