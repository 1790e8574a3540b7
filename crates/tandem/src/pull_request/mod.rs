//! Reviewing a pull request, and posting the review to it.
//!
//! ```no_run
//! use gdd_review_broker::{Broker, Identity, Origin};
//! use gdd_tandem::pull_request::PullRequest;
//! use gdd_tandem::{Error, Project};
//!
//! async fn post_what_is_known(project: &Project, broker: &Broker) -> Result<(), Error> {
//!     let request = PullRequest::open(project, "7", None, std::env::vars_os()).await?;
//!     let identity = Identity::new("my-tool", "proposer", Identity::NO_PHASE);
//!     let proposed = project.propose(broker, request.draft(), identity, Origin::Script)?;
//!     request.post(broker, &broker.history(&proposed.review.id)?).await?;
//!     Ok(())
//! }
//! ```

mod login;
mod outcome;
mod remote;
mod sites;

use std::ffi::OsString;

use gdd_forge::{Address, Forge, Post};
pub use gdd_forge::{Posted, State};
use gdd_review_broker::{Broker, History};

use self::login::Token;
use self::outcome::Outcome;
use self::remote::{Location, Remote};
use self::sites::{Site, Sites};
use crate::{ConfigFile, Draft, Error, GitChange, Project, Source};

/// A pull request at one head, whose commits are in the project's repository.
#[derive(Debug, Clone)]
pub struct PullRequest {
    forge: Forge,
    token: Token,
    request: gdd_forge::PullRequest,
    project: Project,
    found: GitChange,
}

impl PullRequest {
    /// Reads the request that `name` gives by number or URL, and fetches its commits. No ref, index
    /// or file of the checkout changes.
    ///
    /// A number is one of the remote `upstream`, else `origin`. Which forge that is, and its
    /// token, come only from the user's own settings, the environment and the forges' own programs.
    pub async fn open(
        project: &Project,
        name: &str,
        user: Option<&ConfigFile>,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<PullRequest, Error> {
        let environment = Environment(environment.into_iter().collect());
        let git = project.git()?;
        let remotes = Remote::list(&git)?;
        let (site, address, remote) =
            find(name.trim(), &remotes, &Sites::new(user, &environment)?)?;
        let (token, secret) = Token::find(&site, &address, &environment);
        let forge = Forge::new(address, secret);
        let request = forge.read().await.map_err(|error| {
            let url = forge.address();
            Error::pull_request(format!("cannot read {url}: {}", token.explain(&error)))
        })?;
        remote.fetch(&git, [&request.base, &request.head])?;

        let project = project.clone().targeting(Some(&request.base));
        let found = project.change(&Source::Revision(range(&request)))?;
        let found = found.ok_or_else(|| {
            let url = forge.address();
            Error::pull_request(format!(
                "nothing to review: {url} changes nothing in its target branch"
            ))
        })?;
        Ok(PullRequest {
            forge,
            token,
            request,
            project,
            found,
        })
    }

    /// The URL of its page.
    pub fn url(&self) -> String {
        self.forge.address().to_string()
    }

    /// The full id of the commit that is reviewed.
    pub fn head(&self) -> &str {
        &self.request.head
    }

    /// The project with the settings and rules of the request's target branch. Load the
    /// [settings](crate::ReviewSettings) and the [peers](crate::Peers) from this one.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Its change from the merge base, with its title and description. Proposing that continues the
    /// request's review, or is answered by it if nothing is new.
    pub fn draft(&self) -> Draft {
        let source = Source::Revision(range(&self.request));
        let mut draft =
            Draft::from_pull_request(&self.project, self.url(), source, self.found.clone());
        let written = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        draft.intent = written(&self.request.title);
        draft.description = written(&self.request.description);
        draft
    }

    /// An error that says how to give a token, if there is none to post with.
    pub fn require_token(&self) -> Result<(), Error> {
        match &self.token {
            Token::From(_) => Ok(()),
            Token::Missing { remedy } => Err(Error::pull_request(format!(
                "posting needs a token for {}; {remedy}",
                self.forge.address().site()
            ))),
        }
    }

    /// Posts the review that its [draft](PullRequest::draft) was proposed to, less what has been
    /// posted before, and sets the head's status. It returns that status too.
    pub async fn post(&self, broker: &Broker, history: &History) -> Result<(State, Posted), Error> {
        self.require_token()?;
        let failed = |error| Error::pull_request(self.token.explain(&error));
        let change = &self.found.change;
        let outcome = Outcome::of(self, broker, history)?;
        let (mut state, mut post) = (outcome.state, outcome.post());
        let mut warnings = outcome.warnings.clone();
        // Another machine's database lacks the rejection, and running there must not buy an approval.
        if state == State::Approved
            && (self
                .forge
                .holds_rejection(change, &post, outcome.was_appealed())
                .await)
                .map_err(failed)?
        {
            state = State::ChangesRequested;
            post = Post::new(state, "Another review turned down this same change");
            warnings.push(
                "another review on the request turned down this same change, and that stands \
                 until the code changes or a person approves it anew"
                    .to_owned(),
            );
        }
        let posted = self.forge.post(&self.request, change, &post).await;
        let mut posted = posted.map_err(failed)?;
        posted.warnings.extend(warnings);
        Ok((state, posted))
    }
}

fn range(request: &gdd_forge::PullRequest) -> String {
    format!("{}...{}", request.base, request.head)
}

/// The forge, the request and the remote that a number or a URL stands for.
fn find<'a>(
    name: &str,
    remotes: &'a [Remote],
    sites: &Sites,
) -> Result<(Site, Address, &'a Remote), Error> {
    if let Ok(number) = name.trim_start_matches(['#', '!']).parse() {
        let remote = remotes.first().ok_or_else(|| {
            Error::pull_request("this repository has no remote; add one with `git remote add`")
        })?;
        let found = (remote.locations.iter()).find_map(|location| sites.around(location));
        let (site, repository) = found.ok_or_else(|| {
            Error::pull_request(format!(
                "gdd does not know which forge the remote `{}` is on; give the request's URL, or \
                 add the forge to `forges` in your own gdd/config.json",
                remote.name
            ))
        })?;
        let address = site.address(&repository, number)?;
        return Ok((site, address, remote));
    }
    if !name.contains("://") {
        return Err(Error::pull_request(
            "name a pull request by its number or its URL",
        ));
    }
    let typed = Address::parse(name).map_err(Error::pull_request)?;
    let page = format!("{}/{}", typed.site(), typed.repository());
    let known = Location::parse(&page).and_then(|location| sites.around(&location));
    let (site, repository) = match known {
        Some(known) => known,
        None => (Site::unknown(&typed)?, typed.repository().to_owned()),
    };
    let address = site.address(&repository, typed.number())?;
    // Another repository's settings would otherwise steer the reviewers that this one has enabled.
    let remote = remotes.iter().find(|remote| {
        let mut locations = remote.locations.iter();
        locations.any(|location| site.has(&repository, location))
    });
    let remote = remote.ok_or_else(|| {
        Error::pull_request(format!(
            "no remote of this repository is {page}; run this in a clone of it, or \
             `git remote add upstream {page}.git`"
        ))
    })?;
    Ok((site, address, remote))
}

/// The variables that the caller handed over.
struct Environment(Vec<(OsString, OsString)>);

impl Environment {
    /// A variable's trimmed text. A blank one counts as unset.
    fn get(&self, name: &str) -> Option<&str> {
        let is_named =
            |found: &OsString| found == name || (cfg!(windows) && found.eq_ignore_ascii_case(name));
        let (_, value) = self.0.iter().rfind(|(found, _)| is_named(found))?;
        Some(value.to_str()?.trim()).filter(|value| !value.is_empty())
    }
}
