use gdd_reviewer::skip::is_lock_file;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Error;

/// Files that the user does not want models to read, and that need no review. By default, lock files.
///
/// Patterns work as in `.gitignore`, without `!`: one with no slash but a trailing one matches at
/// any depth, `*` stops at a slash, and naming a folder names all that is in it.
#[derive(Debug, Clone, Default)]
pub struct Exclusions(Option<GlobSet>);

impl Exclusions {
    /// Exactly these patterns.
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Exclusions, Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let given = pattern.as_ref().trim();
            if given.starts_with('!') {
                return Err(Error::invalid(format!(
                    "the pattern `{given}` cannot be negated"
                )));
            }
            let body = given.trim_end_matches('/');
            let base = match body.strip_prefix("./").or_else(|| body.strip_prefix('/')) {
                Some(anchored) => anchored.to_owned(),
                None if body.is_empty() => continue,
                None if body.contains('/') => body.to_owned(),
                None => format!("**/{body}"),
            };
            let inside = format!("{}/**", base.trim_end_matches("/**"));
            for glob in [Some(inside), (!given.ends_with('/')).then_some(base)]
                .into_iter()
                .flatten()
            {
                set.add(
                    GlobBuilder::new(&glob)
                        .literal_separator(true)
                        .build()
                        .map_err(|error| {
                            Error::invalid(format!(
                                "the pattern `{given}` is malformed: {}",
                                error.kind()
                            ))
                        })?,
                );
            }
        }
        Ok(Exclusions(Some(set.build().map_err(Error::invalid)?)))
    }

    /// Whether a path, from the top of the work tree, is excluded.
    pub fn matches(&self, path: &str) -> bool {
        match &self.0 {
            Some(patterns) => patterns.is_match(path),
            None => is_lock_file(path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_work_as_in_gitignore() {
        let it = Exclusions::new(["*.snap", "vendor/", "/docs/*.svg", "gen/**", " "]).unwrap();
        for path in [
            "a.snap",
            "x/y/a.snap",
            "vendor/a.rs",
            "x/vendor/b/a.rs",
            "docs/a.svg",
            "gen/a/b",
        ] {
            assert!(it.matches(path), "{path}");
        }
        for path in [
            "a.snap.rs",
            "vendor",
            "docs/x/a.svg",
            "x/docs/a.svg",
            "x/gen/a",
            "Cargo.lock",
        ] {
            assert!(!it.matches(path), "{path}");
        }
        assert!(Exclusions::new(["[a"]).is_err() && Exclusions::new(["!a"]).is_err());
    }
}
