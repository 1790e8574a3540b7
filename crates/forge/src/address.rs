//! Where a pull request is, on the web and in its forge's API.

use std::fmt;

use serde::Deserialize;
use url::{Host, Url};

use crate::Error;

/// The API that a forge speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// GitHub and GitHub Enterprise.
    GitHub,
    /// GitLab.
    GitLab,
    /// Gitea and Forgejo.
    #[serde(alias = "forgejo")]
    Gitea,
}

/// Names one pull request. It displays as the URL of the request's page.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    kind: Kind,
    /// With no final `/`.
    site: String,
    repository: String,
    number: u64,
}

impl Address {
    /// `site` is the forge's front page, and `repository` a path under it, such as `owner/name`.
    pub fn new(kind: Kind, site: &str, repository: &str, number: u64) -> Result<Address, Error> {
        let site = web_url(site)?;
        let is_name = |name: &str| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+".contains(c);
            name.chars().all(is_plain) && name.contains(|c| c != '.')
        };
        let depth = repository.split('/').count();
        if !repository.split('/').all(is_name) || depth < 2 || (depth > 2 && kind != Kind::GitLab) {
            return Err(Error::new(format!(
                "{repository:?} is not a repository's name, such as `owner/name`"
            )));
        }
        let origin = site.origin().ascii_serialization();
        Ok(Address {
            kind,
            site: origin + site.path().trim_end_matches('/'),
            repository: repository.to_owned(),
            number,
        })
    }

    /// Reads the URL of a request's page, or of one of its tabs. Its shape tells the kind of forge.
    ///
    /// A GitLab that is served from a folder needs [`Address::new`], as the folder looks like a group.
    pub fn parse(url: &str) -> Result<Address, Error> {
        let mut url = web_url(url)?;
        let path = url.path().to_owned();
        let segments: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
        let mut pairs = segments.windows(2).enumerate().skip(2);
        let found = pairs.find_map(|(index, pair)| {
            let kind = match pair[0] {
                "pull" => Kind::GitHub,
                "merge_requests" => Kind::GitLab,
                "pulls" => Kind::Gitea,
                _ => return None,
            };
            Some((kind, &segments[..index], pair[1].parse().ok()?))
        });
        let Some((kind, before, number)) = found else {
            return Err(Error::new(
                "this is not a pull request's URL, which has /pull/N, /pulls/N or /merge_requests/N",
            ));
        };
        let (folder, repository) = match kind {
            Kind::GitLab => (&[][..], before.strip_suffix(&["-"]).unwrap_or(before)),
            Kind::GitHub | Kind::Gitea => before.split_at(before.len() - 2),
        };
        url.set_path(&folder.join("/"));
        Address::new(kind, url.as_str(), &repository.join("/"), number)
    }

    /// The API that its forge speaks.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The forge's front page, with no final `/`.
    pub fn site(&self) -> &str {
        &self.site
    }

    /// The repository's path under the site.
    pub fn repository(&self) -> &str {
        &self.repository
    }

    /// The request's number in that repository.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether the forge is on a loopback address, so that a call to it crosses no network.
    pub fn is_on_this_machine(&self) -> bool {
        Url::parse(self.site()).is_ok_and(|url| match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        })
    }

    /// The root of the REST API.
    pub(crate) fn api(&self) -> String {
        let hosted = (self.site.strip_prefix("https://"))
            .filter(|host| *host == "github.com" || host.ends_with(".ghe.com"));
        match (self.kind, hosted) {
            (Kind::GitHub, Some(host)) => format!("https://api.{host}"),
            (Kind::GitHub, None) => format!("{}/api/v3", self.site),
            (Kind::GitLab, _) => format!("{}/api/v4", self.site),
            (Kind::Gitea, _) => format!("{}/api/v1", self.site),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.kind {
            Kind::GitHub => "pull",
            Kind::GitLab => "-/merge_requests",
            Kind::Gitea => "pulls",
        };
        let (site, repository) = (&self.site, &self.repository);
        write!(f, "{site}/{repository}/{word}/{}", self.number)
    }
}

/// The error does not repeat the text, which may hold a password.
fn web_url(text: &str) -> Result<Url, Error> {
    let url = Url::parse(text).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Error::new("a forge's URL starts with https:// or http://"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_its_page_and_its_api() {
        for (typed, page, api) in [
            (
                "https://me:secret@GitHub.com/o/r/pull/7/files?w=1#top",
                "https://github.com/o/r/pull/7",
                "https://api.github.com",
            ),
            (
                "https://acme.ghe.com/o/pull/pull/7",
                "https://acme.ghe.com/o/pull/pull/7",
                "https://api.acme.ghe.com",
            ),
            (
                "https://git.example:8443/o/r/pull/7/",
                "https://git.example:8443/o/r/pull/7",
                "https://git.example:8443/api/v3",
            ),
            (
                "https://git.example/a/b/c/merge_requests/7/diffs",
                "https://git.example/a/b/c/-/merge_requests/7",
                "https://git.example/api/v4",
            ),
            (
                "http://git.example/tea/o/r/pulls/7",
                "http://git.example/tea/o/r/pulls/7",
                "http://git.example/tea/api/v1",
            ),
        ] {
            let address = Address::parse(typed).unwrap();
            assert_eq!([address.to_string(), address.api()], [page, api]);
        }
    }

    #[test]
    fn other_urls_are_refused() {
        for typed in [
            "seven",
            "ssh://git.example/o/r/pull/7",
            "https://git.example/o/r/issues/7",
            "https://git.example/o/r/pull/new",
            "https://git.example/r/pull/7",
            "https://git.example/r/-/merge_requests/7",
            "https://git.example/o/r%2F..%3F/pull/7",
        ] {
            assert!(Address::parse(typed).is_err(), "{typed}");
        }
        assert!(Address::new(Kind::Gitea, "https://git.example", "o/..", 7).is_err());
    }
}
