//! A repository's remotes, and fetching commits from one.

use gdd_git::Git;
use url::Url;

use crate::Error;

/// A remote. Its URL may hold a password, so only its name is ever shown.
pub(super) struct Remote {
    pub(super) name: String,
    /// As it is written, and then as `url.*.insteadOf` rewrites it.
    pub(super) locations: Vec<Location>,
}

/// Where a repository is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Location {
    pub(super) host: String,
    /// `None` for the usual port.
    pub(super) port: Option<u16>,
    /// Whether it is reached over HTTP. If not, its port and folder say nothing of the web site's.
    pub(super) is_web: bool,
    /// With no `.git`, and no `/` at either end.
    pub(super) path: String,
}

impl Remote {
    /// The remotes, with the one first that pull requests are most likely made to.
    pub(super) fn list(git: &Git) -> Result<Vec<Remote>, Error> {
        let mut remotes = Vec::new();
        for name in git.line(&["remote"], b"")?.lines() {
            let written = git.optional_line(&["config", "--get", &format!("remote.{name}.url")])?;
            let rewritten = git.line(&["remote", "get-url", "--", name], b"")?;
            let urls = written.iter().chain([&rewritten]);
            remotes.push(Remote {
                name: name.to_owned(),
                locations: urls.filter_map(|url| Location::parse(url)).collect(),
            });
        }
        remotes.sort_by_key(|remote| (remote.name != "upstream", remote.name != "origin"));
        Ok(remotes)
    }

    /// Fetches by id, so a push since the forge named these commits changes nothing, and no ref is
    /// written. Git signs in as it always does, and does not connect if it has them already.
    pub(super) fn fetch(&self, git: &Git, commits: [&str; 2]) -> Result<(), Error> {
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-gc",
            "--",
            &self.name,
        ];
        let fetched = git.run(&[&fetch[..], &commits].concat(), b"");
        fetched.map(drop).map_err(|error| {
            let name = &self.name;
            Error::git(format!(
                "cannot fetch the request's commits: {error}; check that `git fetch {name}` works"
            ))
        })
    }
}

impl Location {
    /// Reads a URL, or git's `user@host:path`. A path on this machine is no location.
    pub(super) fn parse(text: &str) -> Option<Location> {
        let url = match text.split_once(':') {
            Some((host, path)) if !path.starts_with("//") && !host.contains('/') => {
                Url::parse(&format!("ssh://{host}/{path}"))
            }
            _ => Url::parse(text),
        };
        let url = url.ok()?;
        let path = url.path().trim_matches('/');
        Some(Location {
            host: url.host_str()?.to_lowercase(),
            port: url.port(),
            is_web: matches!(url.scheme(), "http" | "https"),
            path: path.strip_suffix(".git").unwrap_or(path).to_owned(),
        })
    }
}
