//! The steps of reading and posting, whichever the forge.

use std::fmt;
use std::time::Duration;

use gdd_diff::Change;

use crate::gitlab::MergeRequest;
use crate::http::Client;
use crate::marker::{Marker, change_digest};
use crate::plan::Plan;
use crate::{Address, Error, Kind, Post, Posted, PullRequest, State, github, gitlab, markdown};

pub(crate) const ONLY_A_COMMENT: &str = "your verdict is posted as a comment";
const LONGEST_DESCRIPTION: usize = 140;
const DEADLINE: Duration = Duration::from_secs(600);

/// One pull request on its forge. Each method ends within ten minutes, and needs Tokio.
#[derive(Clone)]
pub struct Forge {
    address: Address,
    token: Option<String>,
}

/// What came of sending a review.
pub(crate) struct Sent {
    pub(crate) left_over: usize,
    pub(crate) warnings: Vec<String>,
}

/// The request as it is now, with whatever else its forge needs for a write.
struct Current {
    request: PullRequest,
    on_gitlab: Option<MergeRequest>,
}

impl Forge {
    /// The token is sent to this address's API and nowhere else, so the caller must know that it
    /// belongs there. Without one, a public request can be read.
    pub fn new(address: Address, token: Option<String>) -> Forge {
        let token = token.map(|token| token.trim().to_owned());
        Forge {
            address,
            token: token.filter(|token| !token.is_empty()),
        }
    }

    /// Where the request is.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The request as it is now.
    pub async fn read(&self) -> Result<PullRequest, Error> {
        let client = self.client()?;
        self.in_time(current(&client)).await?.request.checked()
    }

    /// Whether the token's account last turned down this very change here, and `post` is not enough
    /// to lift that. It is enough if it is the later verdict, and either `was_appealed` or a
    /// person's. Only a person's lifts a person's.
    pub async fn holds_rejection(
        &self,
        change: &Change,
        post: &Post,
        was_appealed: bool,
    ) -> Result<bool, Error> {
        let client = self.client()?;
        let (_, markers) = self.in_time(earlier_posts(&client)).await?;
        let change = change_digest(change);
        let last = markers.iter().rev().find_map(|marker| {
            let mark = marker.verdict.as_ref()?;
            (mark.change == change && mark.state != State::Undecided)
                .then_some((mark.state, marker.given))
        });
        let Some((State::ChangesRequested, theirs)) = last else {
            return Ok(false);
        };
        let ours = post.given;
        let outranks = ours.is_by_person || (was_appealed && !theirs.is_by_person);
        Ok(!outranks || ours.at < theirs.at)
    }

    /// Posts a review of `reviewed`, whose diff from the merge base is `change`, and sets the status
    /// `gdd/review/TARGET-BRANCH` on its head. After an error, the same call posts only what is missing.
    pub async fn post(
        &self,
        reviewed: &PullRequest,
        change: &Change,
        post: &Post,
    ) -> Result<Posted, Error> {
        let client = self.client()?;
        let post = self.without_token(post.clone());
        self.in_time(async {
            let now = current(&client).await?;
            let posted = match now.request.has_moved_from(reviewed) {
                true => Ok(Posted {
                    has_moved: true,
                    ..Posted::default()
                }),
                false => post_review(&client, &now, change, &post).await,
            };
            // Against another target, the same head is a change that nobody has reviewed.
            let is_retargeted = now.request.target_branch != reviewed.target_branch;
            let (state, headline) = match is_retargeted {
                true => (
                    State::Undecided,
                    "No verdict: the target branch has changed",
                ),
                false => (post.state, post.headline.as_str()),
            };
            // The status is set even if the review failed, or an older one would stand.
            let status = set_status(&client, &now, reviewed, state, headline).await;
            let posted = posted.map_err(|error| error.after("the review may not be posted"))?;
            status.map_err(|error| error.after("the commit status may not be set"))?;
            Ok(posted)
        })
        .await
    }

    fn client(&self) -> Result<Client<'_>, Error> {
        Client::new(&self.address, self.token.as_deref())
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let late = format!("{} took more than ten minutes", self.address.site());
        let outcome = tokio::time::timeout(DEADLINE, work).await;
        outcome.map_err(|_| Error::new(late))?
    }

    /// A reviewer that can read files may have come upon the token.
    fn without_token(&self, mut post: Post) -> Post {
        let (Some(token), Some(review)) = (&self.token, &mut post.review) else {
            return post;
        };
        review.summary = review.summary.replace(token, "[redacted]");
        for comment in &mut review.comments {
            comment.text = comment.text.replace(token, "[redacted]");
            comment.path.take_if(|path| path.contains(token));
            comment.suggestion.take_if(|code| code.contains(token));
        }
        post
    }
}

impl fmt::Debug for Forge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Forge");
        fields
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}

async fn current(client: &Client<'_>) -> Result<Current, Error> {
    let on_gitlab = match client.address.kind() {
        Kind::GitLab => Some(MergeRequest::read(client).await?),
        Kind::GitHub | Kind::Gitea => None,
    };
    let request = match &on_gitlab {
        Some(request) => request.described(),
        None => github::read(client).await?,
    };
    Ok(Current { request, on_gitlab })
}

/// The token's login, and the markers that it has posted. Anyone else's could be forged.
async fn earlier_posts(client: &Client<'_>) -> Result<(String, Vec<Marker>), Error> {
    if client.address.kind() == Kind::GitLab {
        let login = gitlab::login(client).await?;
        let markers = gitlab::markers(client, &login).await?;
        return Ok((login, markers));
    }
    let login = github::login(client).await?;
    let markers = github::markers(client, &login).await?;
    Ok((login, markers))
}

async fn post_review(
    client: &Client<'_>,
    now: &Current,
    change: &Change,
    post: &Post,
) -> Result<Posted, Error> {
    let mut posted = Posted::default();
    let Some(review) = &post.review else {
        return Ok(posted);
    };
    let (login, earlier) = earlier_posts(client).await?;
    let kind = client.address.kind();
    let mut plan = Plan::new(kind, &now.request, change, (post, review), &earlier);
    if plan.is_empty() {
        return Ok(posted);
    }
    let mut verdict = Some(post.state).filter(|_| post.is_own_verdict && !plan.repeats_verdict);
    if login == now.request.author && verdict.take().is_some() {
        let warning = format!("{ONLY_A_COMMENT}, since this is your own request");
        posted.warnings.push(warning);
    }
    let sent = match &now.on_gitlab {
        Some(request) => request.post_review(client, &mut plan, verdict).await?,
        None => github::post_review(client, &now.request, &mut plan, verdict).await?,
    };
    posted.has_review = true;
    posted.comments = plan.finding_count() - sent.left_over;
    posted.warnings.extend(sent.warnings);
    if sent.left_over > 0 {
        posted.warnings.push(format!(
            "the review had no room for {} of the findings; post again to add them",
            sent.left_over
        ));
    }
    Ok(posted)
}

async fn set_status(
    client: &Client<'_>,
    now: &Current,
    reviewed: &PullRequest,
    state: State,
    headline: &str,
) -> Result<(), Error> {
    // GitHub refuses a description with a character of four bytes.
    let headline = headline.replace(|c: char| c.len_utf8() == 4, "");
    let description = markdown::plain_line(&headline, LONGEST_DESCRIPTION);
    // A status belongs to a commit, which against another branch is another change.
    let name = format!("gdd/review/{}", reviewed.target_branch);
    let head = &reviewed.head;
    match &now.on_gitlab {
        Some(request) => {
            request
                .set_status(client, head, &name, state, &description)
                .await
        }
        None => github::set_status(client, head, &name, state, &description).await,
    }
}
