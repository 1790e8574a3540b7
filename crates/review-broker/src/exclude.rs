use std::path::{MAIN_SEPARATOR, Path};

use gdd_reviewer::skip::is_lock_file;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::Error;

/// Files that the user does not want models to read, and that need no review. By default, lock files.
///
/// Patterns work as in `.gitignore`, without `!`: one with no slash but a trailing one matches at
/// any depth, `*` stops at a slash, and naming a folder names all that is in it.
#[derive(Debug, Clone, Default)]
pub struct Exclusions(Option<Gitignore>);

impl Exclusions {
    /// Exactly these patterns.
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Exclusions, Error> {
        let mut set = GitignoreBuilder::new(".");
        set.allow_unclosed_class(false);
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
            let inside = if given.ends_with('/') { "/**" } else { "" };
            // The leading slash keeps a `#` from starting a comment.
            let line = format!("/{base}{inside}").replace(MAIN_SEPARATOR, "/");
            if let Err(ignore::Error::Glob { err, .. }) = set.add_line(None, &line) {
                return Err(Error::invalid(format!(
                    "the pattern `{given}` is malformed: {err}"
                )));
            }
        }
        Ok(Exclusions(Some(set.build().map_err(Error::invalid)?)))
    }

    /// Whether a path, from the top of the work tree, is excluded.
    pub fn matches(&self, path: &str) -> bool {
        let Some(patterns) = &self.0 else {
            return is_lock_file(path);
        };
        // `matched_path_or_any_parents` panics on an absolute path.
        let mut folders = Path::new(path).ancestors().skip(1);
        patterns.matched(path, false).is_ignore()
            || folders.any(|folder| {
                folder.parent().is_some() && patterns.matched(folder, true).is_ignore()
            })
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

    #[test]
    fn unusual_patterns_and_paths_are_taken_as_written() {
        for (pattern, path, is_excluded) in [
            ("#*#", "a/#b#", true),
            ("./a", "a", true),
            ("./a", "b/a", false),
            ("gen/**/", "gen/a", true),
            ("*/", "a", false),
            ("a", "/b", false),
        ] {
            let exclusions = Exclusions::new([pattern]).unwrap();
            assert_eq!(exclusions.matches(path), is_excluded, "{pattern} {path}");
        }
    }
}
