//! The headers that the user adds to an API's requests, in their settings or the SDKs' variables.

use crate::catalog::Api;
use crate::environment::Environment;
use crate::template;

/// Stands for the API's key in a header of the user's.
pub(crate) const KEY_SLOT: &str = "{key}";

impl Api {
    /// Whether the user's headers say where the key goes.
    pub(crate) fn places_key(&self) -> bool {
        let mut values = self.own_headers.values();
        values.any(|value| value.contains(KEY_SLOT))
    }

    /// Each name and value, with [`KEY_SLOT`] left in. A later one replaces an earlier one.
    pub(crate) fn added_headers<'a>(
        &'a self,
        environment: &'a Environment,
    ) -> impl Iterator<Item = (&'a str, String)> {
        let single = self.header_env.iter();
        let single =
            single.filter_map(|(name, variable)| Some((&**name, environment.get(variable)?)));
        let lists = self.headers_env.iter();
        let lines = lists
            .filter_map(|variable| environment.get(variable))
            .flat_map(str::lines);
        let from_variables = single
            .chain(lines.filter_map(|line| line.split_once(':')))
            .map(|(name, value)| (name.trim(), value.trim().to_owned()));
        let own = self.own_headers.iter();
        from_variables
            .chain(own.map(|(name, value)| (&**name, template::expand(value, environment))))
    }
}
