//! Which forge is at which address, and which variables hold a token for it.
//!
//! A variable belongs to one site: the one that the environment names beside it, or else the
//! public one. Nothing that a URL or a project says can send it elsewhere.

use gdd_forge::{Address, Kind};
use url::Url;

use super::Environment;
use super::remote::Location;
use crate::settings::forges::forges;
use crate::{ConfigFile, Error};

const GITHUB: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITLAB: [&str; 2] = ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"];
const GITEA: [&str; 2] = ["GITEA_TOKEN", "FORGEJO_TOKEN"];

const PUBLIC: [(Kind, &str); 4] = [
    (Kind::GitHub, "github.com"),
    (Kind::GitLab, "gitlab.com"),
    (Kind::Gitea, "codeberg.org"),
    (Kind::Gitea, "gitea.com"),
];

/// Every variable from which a forge's own program might take a token.
pub(super) fn is_token_variable(name: &str) -> bool {
    let names = [GITHUB, ENTERPRISE, GITLAB, GITEA].concat();
    let mut names = names.iter().chain(&["OAUTH_TOKEN", "CI_JOB_TOKEN"]);
    names.any(|known| known.eq_ignore_ascii_case(name))
}

/// A forge's web site.
#[derive(Debug, Clone)]
pub(super) struct Site {
    pub(super) kind: Kind,
    pub(super) url: Url,
    /// The variables that may hold its token, in the order in which they count.
    pub(super) variables: Vec<String>,
    /// The user or the environment has named it, `http://` and all.
    pub(super) is_known: bool,
}

/// The known sites. The user's own come first.
pub(super) struct Sites(Vec<Site>);

impl Sites {
    pub(super) fn new(
        user: Option<&ConfigFile>,
        environment: &Environment,
    ) -> Result<Sites, Error> {
        let mut sites = Vec::new();
        for forge in forges(user)? {
            let variables = Vec::from_iter(forge.token_env.as_deref());
            sites.push(Site::new(
                forge.kind,
                &forge.url,
                &variables,
                "`url` in `forges`",
            )?);
        }
        let mut add = |kind, names: &[&str], variables: &[&str]| {
            let named = (names.iter()).find_map(|name| Some((environment.get(name)?, *name)));
            let site = named.map(|(url, name)| Site::new(kind, url, variables, name));
            sites.extend(site.transpose()?);
            Ok::<_, Error>(named.is_some())
        };

        let is_gitea_job = ["GITEA_ACTIONS", "FORGEJO_ACTIONS"].map(|name| environment.get(name));
        let is_gitea_job = is_gitea_job.iter().any(Option::is_some);
        let mut has_gitea = add(Kind::Gitea, &["GITEA_INSTANCE_URL"], &GITEA)?;
        has_gitea = has_gitea || add(Kind::Gitea, &["FORGEJO_SERVER_URL"], &GITEA)?;
        // In a job of Actions, on any of the three, GitHub's variables are for the job's own server.
        let is_job = match (is_gitea_job, has_gitea) {
            (true, false) => add(
                Kind::Gitea,
                &["GITHUB_SERVER_URL"],
                &[GITEA, GITHUB].concat(),
            )?,
            (true, true) => add(Kind::Gitea, &["GITHUB_SERVER_URL"], &GITHUB)?,
            (false, _) => add(Kind::GitHub, &["GITHUB_SERVER_URL"], &GITHUB)?,
        };
        let gh_host = environment.get("GH_HOST").unwrap_or("github.com");
        let gh_host = gh_host.trim_end_matches('/');
        let is_tenant = gh_host.ends_with(".ghe.com");
        if is_tenant && !is_job {
            add(Kind::GitHub, &["GH_HOST"], &GITHUB)?;
        } else if gh_host.trim_start_matches("https://") != "github.com" {
            add(Kind::GitHub, &["GH_HOST"], &ENTERPRISE)?;
        }
        let gitlab_hosts = ["GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"];
        let has_gitlab = add(Kind::GitLab, &gitlab_hosts, &GITLAB)?;

        for (kind, host) in PUBLIC {
            let variables: &[&str] = match kind {
                Kind::GitHub if !is_job && !is_tenant => &GITHUB,
                Kind::GitLab if !has_gitlab => &GITLAB,
                _ => &[],
            };
            sites.push(Site::new(kind, host, variables, host)?);
        }
        Ok(Sites(sites))
    }

    /// The site that a repository is on, with every variable that is for it, and the repository's path.
    pub(super) fn around(&self, location: &Location) -> Option<(Site, String)> {
        let mut sites = self.0.iter();
        let (first, repository) =
            sites.find_map(|site| Some((site, site.repository(location)?)))?;
        let mut site = first.clone();
        let same = sites.filter(|other| other.url == first.url);
        site.variables
            .extend(same.flat_map(|other| other.variables.clone()));
        Some((site, repository.to_owned()))
    }
}

impl Site {
    /// `url` may be a bare host. `source` is what an error calls it.
    fn new(kind: Kind, url: &str, variables: &[&str], source: &str) -> Result<Site, Error> {
        let scheme = if url.contains("://") { "" } else { "https://" };
        let url = Url::parse(&format!("{scheme}{}/", url.trim_end_matches('/'))).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let fault = || Error::pull_request(format!("{source} must be a forge's host or https URL"));
        Ok(Site {
            kind,
            url: url.ok_or_else(fault)?,
            variables: variables.iter().map(|name| (*name).to_owned()).collect(),
            is_known: true,
        })
    }

    /// The site of a URL that nothing else has named. No variable is for it.
    pub(super) fn unknown(address: &Address) -> Result<Site, Error> {
        Ok(Site {
            is_known: false,
            ..Site::new(address.kind(), address.site(), &[], "the URL's start")?
        })
    }

    pub(super) fn address(&self, repository: &str, number: u64) -> Result<Address, Error> {
        Address::new(self.kind, self.url.as_str(), repository, number).map_err(Error::pull_request)
    }

    /// Whether a remote is this site's repository. SSH hosts often go by an alias, so only the path
    /// of one is compared; the commits that it sends are checked by their ids.
    pub(super) fn has(&self, repository: &str, location: &Location) -> bool {
        let path = match location.is_web {
            true => self.repository(location),
            false => Some(location.path.as_str()),
        };
        path.is_some_and(|path| path.eq_ignore_ascii_case(repository))
    }

    /// The repository's path, if the location is on this site.
    fn repository<'a>(&self, location: &'a Location) -> Option<&'a str> {
        let host = self.url.host_str()?;
        if !location.is_web {
            let hosts = ["", "ssh.", "altssh."].map(|prefix| format!("{prefix}{host}"));
            return hosts.contains(&location.host).then_some(&location.path);
        }
        let is_here = location.host == host && location.port == self.url.port();
        let folder = self.url.path().trim_start_matches('/');
        location.path.strip_prefix(folder).filter(|_| is_here)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The site, the repository and the token's variables for a remote, given `NAME=VALUE` words.
    fn found(environment: &str, remote: &str) -> String {
        let variables = environment
            .split(' ')
            .filter_map(|pair| pair.split_once('='));
        let variables = variables.map(|(name, value)| (name.into(), value.into()));
        let sites = Sites::new(None, &Environment(variables.collect())).unwrap();
        let found = sites.around(&Location::parse(remote).unwrap());
        found.map_or("unknown".to_owned(), |(site, repository)| {
            let variables = site.variables.iter().step_by(2).cloned();
            let variables = Vec::from_iter(variables).join(" ");
            format!("{:?} {} {repository} [{variables}]", site.kind, site.url)
        })
    }

    #[test]
    fn each_variable_belongs_to_one_site() {
        let github = "git@github.com:o/r.git";
        let own = "https://me:secret@git.example/o/r.git";
        let gitea_job = "GITEA_ACTIONS=true GITHUB_SERVER_URL=https://git.example";
        #[rustfmt::skip]
        let cases = [
            ("", github, "GitHub https://github.com/ o/r [GH_TOKEN]"),
            ("", "ssh://git@ssh.github.com:443/o/r", "GitHub https://github.com/ o/r [GH_TOKEN]"),
            ("", "http://GitHub.com/o/r/", "GitHub https://github.com/ o/r [GH_TOKEN]"),
            ("", "https://github.com:8443/o/r", "unknown"),
            ("", "https://github.com.example/o/r", "unknown"),
            ("", "https://github.com@git.example/o/r", "unknown"),
            ("", own, "unknown"),
            ("", "https://codeberg.org/o/r", "Gitea https://codeberg.org/ o/r []"),
            ("GH_HOST=git.example", own, "GitHub https://git.example/ o/r [GH_ENTERPRISE_TOKEN]"),
            ("GH_HOST=git.example", github, "GitHub https://github.com/ o/r [GH_TOKEN]"),
            ("GH_HOST=a.ghe.com", "a@a.ghe.com:o/r", "GitHub https://a.ghe.com/ o/r [GH_TOKEN]"),
            ("GH_HOST=a.ghe.com", "b@b.ghe.com:o/r", "unknown"),
            ("GH_HOST=a.ghe.com", github, "GitHub https://github.com/ o/r []"),
            ("GITHUB_SERVER_URL=https://git.example", own, "GitHub https://git.example/ o/r [GH_TOKEN]"),
            ("GITHUB_SERVER_URL=https://git.example", github, "GitHub https://github.com/ o/r []"),
            (gitea_job, own, "Gitea https://git.example/ o/r [GITEA_TOKEN GH_TOKEN]"),
            (gitea_job, github, "GitHub https://github.com/ o/r []"),
            ("", "git@gitlab.com:a/b/c.git", "GitLab https://gitlab.com/ a/b/c [GITLAB_TOKEN]"),
            ("GITLAB_HOST=git.example", "git@gitlab.com:o/r", "GitLab https://gitlab.com/ o/r []"),
            ("CI_SERVER_URL=https://git.example/lab", "https://git.example/lab/o/r", "GitLab https://git.example/lab/ o/r [GITLAB_TOKEN]"),
            ("CI_SERVER_URL=https://git.example/lab", "https://git.example/label/o/r", "unknown"),
            ("GITEA_INSTANCE_URL=http://tea:3000", "ssh://tea:2222/o/r", "Gitea http://tea:3000/ o/r [GITEA_TOKEN]"),
        ];
        for (environment, remote, expected) in cases {
            assert_eq!(
                found(environment, remote),
                expected,
                "{environment} {remote}"
            );
        }
    }
}
