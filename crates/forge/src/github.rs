//! GitHub's API, and Gitea's, which follows it but for a few names.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::forge::{ONLY_A_COMMENT, Sent};
use crate::http::Client;
use crate::marker::Marker;
use crate::plan::{LineComment, Plan};
use crate::{Error, Kind, PullRequest, State};

#[derive(Deserialize)]
struct Request {
    title: String,
    body: Option<String>,
    user: Option<User>,
    head: Branch,
    base: Branch,
}

#[derive(Deserialize)]
struct Branch {
    sha: String,
    #[serde(rename = "ref")]
    name: String,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

/// A review, or a comment on a line.
#[derive(Deserialize)]
struct Remark {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    state: Option<String>,
    /// Only Gitea gives it.
    comments_count: Option<u64>,
}

impl Remark {
    fn marker(&self) -> Result<Option<Marker>, Error> {
        Marker::read(self.body.as_deref().unwrap_or_default())
    }

    fn is_pending(&self) -> bool {
        self.state.as_deref() == Some("PENDING")
    }
}

fn request_path(client: &Client) -> String {
    let address = client.address;
    format!("/repos/{}/pulls/{}", address.repository(), address.number())
}

pub(crate) async fn read(client: &Client<'_>) -> Result<PullRequest, Error> {
    let request: Request = client.get(&request_path(client)).await?;
    Ok(PullRequest {
        title: request.title,
        description: request.body.unwrap_or_default(),
        head: request.head.sha,
        base: request.base.sha,
        target_branch: request.base.name,
        author: request.user.map(|user| user.login).unwrap_or_default(),
    })
}

/// The login of the token's account.
pub(crate) async fn login(client: &Client<'_>) -> Result<String, Error> {
    let refusal = match client.get::<User>("/user").await {
        Err(error) if error.refusal() == Some(403) && client.address.kind() == Kind::GitHub => {
            error
        }
        outcome => return outcome.map(|user| user.login),
    };
    // An app's token, such as that of GitHub Actions, is told its name only by GraphQL.
    let url = format!("{}/graphql", client.address.api().trim_end_matches("/v3"));
    let query = json!({"query": "query { viewer { login } }"});
    let answer: Value = client.call(&url, Some(&query)).await?;
    let name = answer["data"]["viewer"]["login"].as_str().ok_or(refusal)?;
    Ok(format!("{}[bot]", name.trim_end_matches("[bot]")))
}

/// The markers that this account has posted. Those of reviews come oldest first.
pub(crate) async fn markers(client: &Client<'_>, login: &str) -> Result<Vec<Marker>, Error> {
    let path = request_path(client);
    let is_own = |remark: &Remark| remark.user.as_ref().is_some_and(|user| user.login == login);
    let mut reviews: Vec<Remark> = client.list(&format!("{path}/reviews")).await?;
    reviews.retain(is_own);
    reviews.sort_by_key(|review| review.id);
    let is_gitea = client.address.kind() == Kind::Gitea;
    let mut comments: Vec<Remark> = match is_gitea {
        true => Vec::new(),
        false => client.list(&format!("{path}/comments")).await?,
    };
    for review in &reviews {
        let mut is_draft = review.is_pending() && !is_gitea;
        if review.comments_count > Some(0) {
            let path = format!("{path}/reviews/{}/comments", review.id);
            let within: Vec<Remark> = client.get(&path).await?;
            // A post that Gitea broke off stays pending, and goes out with the next one.
            is_draft |= review.is_pending()
                && (within.iter()).any(|comment| matches!(comment.marker(), Ok(None)));
            comments.extend(within);
        }
        // GitHub would refuse a second review, and Gitea would publish the draft with it.
        if is_draft {
            return Err(Error::new(format!(
                "{login} has a review of this request that is not submitted; submit or discard it first"
            )));
        }
    }
    comments.retain(is_own);
    let markers = comments.iter().chain(&reviews).map(Remark::marker);
    markers.filter_map(Result::transpose).collect()
}

/// Posts the plan as one review, which is the account's `verdict` if one is given.
pub(crate) async fn post_review(
    client: &Client<'_>,
    request: &PullRequest,
    plan: &mut Plan<'_>,
    mut verdict: Option<State>,
) -> Result<Sent, Error> {
    let kind = client.address.kind();
    let path = format!("{}/reviews", request_path(client));
    let mut warnings = Vec::new();
    loop {
        let event = match verdict {
            Some(State::Approved) if kind == Kind::Gitea => "APPROVED",
            Some(State::Approved) => "APPROVE",
            Some(State::ChangesRequested) => "REQUEST_CHANGES",
            Some(State::Undecided) | None => "COMMENT",
        };
        let (comments, body) = (plan.line_comments(), plan.body());
        let placed: Vec<Value> = comments
            .iter()
            .map(|comment| placed(kind, comment))
            .collect();
        let review = json!({"commit_id": request.head, "event": event, "body": body.text, "comments": placed});
        let refusal = match client.post(&path, &review).await {
            Err(error) if error.refusal() == Some(422) => error,
            outcome => {
                let left_over = body.left_over;
                return outcome.map(|_| Sent {
                    left_over,
                    warnings,
                });
            }
        };
        // GitHub's diff may differ from this one, and one line outside it loses the whole review.
        if kind == Kind::GitHub && !comments.is_empty() {
            comments
                .iter()
                .for_each(|comment| plan.move_to_body(comment));
            warnings.push(format!(
                "the findings are in the review's body, since {refusal}"
            ));
        } else if verdict.take().is_some() {
            warnings.push(format!("{ONLY_A_COMMENT}, since {refusal}"));
        } else {
            return Err(refusal);
        }
    }
}

fn placed(kind: Kind, LineComment { place, body, .. }: &LineComment) -> Value {
    let path = &place.path;
    match (kind, place.new_line, place.last_line) {
        (Kind::Gitea, Some(line), _) => json!({"path": path, "body": body, "new_position": line}),
        (Kind::Gitea, None, _) => {
            json!({"path": path, "body": body, "old_position": place.old_line})
        }
        (_, Some(first), Some(last)) if first < last => json!({
            "path": path, "body": body,
            "start_line": first, "start_side": "RIGHT", "line": last, "side": "RIGHT",
        }),
        (_, Some(line), _) => json!({"path": path, "body": body, "line": line, "side": "RIGHT"}),
        (_, None, _) => json!({"path": path, "body": body, "line": place.old_line, "side": "LEFT"}),
    }
}

pub(crate) async fn set_status(
    client: &Client<'_>,
    head: &str,
    name: &str,
    state: State,
    description: &str,
) -> Result<(), Error> {
    let state = match state {
        State::Approved => "success",
        State::ChangesRequested => "failure",
        State::Undecided => "pending",
    };
    let path = format!("/repos/{}/statuses/{head}", client.address.repository());
    let status = json!({"state": state, "context": name, "description": description});
    client.post(&path, &status).await.map(drop)
}
