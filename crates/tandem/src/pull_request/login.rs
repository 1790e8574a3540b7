//! Finds the token for a site: in a variable that is for it, or else in its program's login.

use std::process::Command;
use std::time::Duration;

use gdd_forge::{Address, Kind};
use url::Position;

use super::Environment;
use super::sites::{Site, is_token_variable};

const DEADLINE: Duration = Duration::from_secs(30);

/// Where a token came from. The token itself is not kept here.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Token {
    From(String),
    Missing { remedy: String },
}

/// A forge's own program.
struct Program {
    name: &'static str,
    /// The arguments that make it a git credential helper.
    helper: [&'static str; 3],
    login: &'static str,
}

impl Token {
    /// Also gives the token, if there is one.
    pub(super) fn find(
        site: &Site,
        address: &Address,
        environment: &Environment,
    ) -> (Token, Option<String>) {
        for name in &site.variables {
            if let Some(secret) = environment.get(name) {
                return (Token::From(name.clone()), Some(secret.to_owned()));
            }
        }
        let declare = "add the forge to `forges` in your own gdd/config.json, with a `token_env`";
        if site.url.scheme() == "http" && !site.is_known && !address.is_on_this_machine() {
            let remedy = format!("use https, or {declare}");
            return (Token::Missing { remedy }, None);
        }
        let program = Program::of(site.kind);
        if let Some(secret) = program.token(site, environment) {
            let source = format!("the login of `{}`", program.name);
            return (Token::From(source), Some(secret));
        }
        let set = site.variables.first();
        let set = set.map_or(declare.to_owned(), |name| format!("set {name}"));
        let remedy = format!("run `{}`, or {set}", program.login);
        (Token::Missing { remedy }, None)
    }

    /// The error, with the next step if the token may be its cause.
    pub(super) fn explain(&self, error: &gdd_forge::Error) -> String {
        match (error.refusal(), self) {
            (Some(401 | 403 | 404), Token::From(source)) => {
                format!("{error}; check the request, and what the token from {source} may do")
            }
            (Some(401 | 403 | 404), Token::Missing { remedy }) => {
                format!("{error}; if it exists, it needs a token: {remedy}")
            }
            _ => error.to_string(),
        }
    }
}

impl Program {
    fn of(kind: Kind) -> Program {
        let (name, helper, login) = match kind {
            Kind::GitHub => ("gh", ["auth", "git-credential", "get"], "gh auth login"),
            Kind::GitLab => ("glab", ["auth", "git-credential", "get"], "glab auth login"),
            _ => ("tea", ["login", "helper", "get"], "tea login add"),
        };
        Program {
            name,
            helper,
            login,
        }
    }

    /// The token of the program's login to this very host.
    ///
    /// These programs offer a variable's token to any host, so they are shown no such variable.
    /// `glab` does the same with a token that is set for no host, and gives that one no user.
    fn token(&self, site: &Site, environment: &Environment) -> Option<String> {
        let folders = std::env::split_paths(environment.get("PATH")?);
        // A relative folder would let the repository supply the program.
        let path = std::env::join_paths(folders.filter(|folder| folder.is_absolute())).ok()?;
        let program = which::which_in_global(self.name, Some(path)).ok()?.next()?;
        let variables = environment.0.iter().cloned();
        let mut command = Command::new(program);
        command
            .args(self.helper)
            .env_clear()
            .envs(variables.filter(|(name, _)| !is_token_variable(&name.to_string_lossy())));
        let host = &site.url[Position::BeforeHost..Position::AfterPort];
        let question = format!("protocol=https\nhost={host}\n\n");
        let output = gdd_process::run(command, question.as_bytes(), DEADLINE, 1 << 20).ok()?;
        let answer = String::from_utf8(output.stdout).ok()?;
        let field = |key: &str| {
            let value = answer.lines().find_map(|line| line.strip_prefix(key));
            value.map(str::trim).filter(|value| !value.is_empty())
        };
        let token = field("username=").and(field("password="))?;
        output.status.success().then(|| token.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_not_sent_in_the_clear_to_a_site_that_only_a_url_names() {
        let address = Address::parse("http://git.example/o/r/pull/7").unwrap();
        let site = Site::unknown(&address).unwrap();
        let found = Token::find(&site, &address, &Environment(Vec::new()));
        assert!(
            matches!(&found, (Token::Missing { remedy }, None) if remedy.starts_with("use https")),
            "{found:?}"
        );
    }
}
