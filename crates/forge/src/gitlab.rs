//! GitLab's API.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use crate::forge::{ONLY_A_COMMENT, Sent};
use crate::http::Client;
use crate::marker::Marker;
use crate::plan::{LineComment, Plan};
use crate::{Error, PullRequest, State};

/// How many seconds GitLab gets to work out the diff of a push.
const MOST_WAITS: usize = 15;

#[derive(Deserialize)]
pub(crate) struct MergeRequest {
    title: String,
    description: Option<String>,
    author: Option<User>,
    sha: Option<String>,
    diff_refs: Option<DiffRefs>,
    project_id: u64,
    source_project_id: Option<u64>,
    source_branch: String,
    target_branch: String,
    head_pipeline: Option<Pipeline>,
}

#[derive(Default, Deserialize)]
struct DiffRefs {
    base_sha: Option<String>,
    start_sha: Option<String>,
    head_sha: Option<String>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: u64,
    sha: String,
    #[serde(rename = "ref")]
    branch: String,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    author: Option<User>,
    body: Option<String>,
}

fn request_path(client: &Client) -> String {
    let project = client.address.repository();
    let project = project.replace('/', "%2F").replace('+', "%2B");
    format!(
        "/projects/{project}/merge_requests/{}",
        client.address.number()
    )
}

/// The login of the token's account.
pub(crate) async fn login(client: &Client<'_>) -> Result<String, Error> {
    Ok(client.get::<User>("/user").await?.username)
}

/// The markers that this account has posted, oldest first.
pub(crate) async fn markers(client: &Client<'_>, login: &str) -> Result<Vec<Marker>, Error> {
    let path = format!("{}/notes?sort=asc", request_path(client));
    let mut notes: Vec<Note> = client.list(&path).await?;
    notes.retain(|note| {
        note.author
            .as_ref()
            .is_some_and(|user| user.username == login)
    });
    notes.sort_by_key(|note| note.id);
    let bodies = notes.iter().filter_map(|note| note.body.as_deref());
    bodies
        .filter_map(|body| Marker::read(body).transpose())
        .collect()
}

impl MergeRequest {
    pub(crate) async fn read(client: &Client<'_>) -> Result<MergeRequest, Error> {
        for _ in 0..MOST_WAITS {
            let request: MergeRequest = client.get(&request_path(client)).await?;
            if (request.diff_refs.as_ref()).is_some_and(|refs| refs.head_sha == request.sha) {
                return Ok(request);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Err(Error::new(
            "GitLab has not worked out this request's diff yet; try again in a minute",
        ))
    }

    pub(crate) fn described(&self) -> PullRequest {
        let base = self
            .diff_refs
            .as_ref()
            .and_then(|refs| refs.start_sha.clone());
        let author = self.author.as_ref().map(|user| user.username.clone());
        PullRequest {
            title: self.title.clone(),
            description: self.description.clone().unwrap_or_default(),
            head: self.sha.clone().unwrap_or_default(),
            base: base.unwrap_or_default(),
            target_branch: self.target_branch.clone(),
            author: author.unwrap_or_default(),
        }
    }

    /// Posts a thread for each line, and then the body, which marks the review as complete.
    /// Draft notes are not used: publishing them would publish the user's own drafts too.
    pub(crate) async fn post_review(
        &self,
        client: &Client<'_>,
        plan: &mut Plan<'_>,
        verdict: Option<State>,
    ) -> Result<Sent, Error> {
        // A project that has been renamed takes writes only by its id.
        let number = client.address.number();
        let path = format!("/projects/{}/merge_requests/{number}", self.project_id);
        let mut warnings = Vec::new();
        for comment in plan.line_comments() {
            let thread = json!({"body": comment.body, "position": self.position(&comment)});
            match client.post(&format!("{path}/discussions"), &thread).await {
                Err(error) if error.refusal() == Some(400) => plan.move_to_body(&comment),
                outcome => drop(outcome?),
            }
        }
        if verdict == Some(State::Approved) {
            let approval = json!({"sha": self.sha});
            match client.post(&format!("{path}/approve"), &approval).await {
                Err(error) if error.refusal().is_some() => {
                    warnings.push(format!("{ONLY_A_COMMENT}, since {error}"));
                }
                outcome => drop(outcome?),
            }
        } else if verdict == Some(State::ChangesRequested) {
            // It is refused if there is no approval to take back.
            match client.post(&format!("{path}/unapprove"), &json!({})).await {
                Err(error) if error.refusal().is_some() => {}
                outcome => drop(outcome?),
            }
        }
        let body = plan.body();
        let note = json!({"body": body.text});
        client.post(&format!("{path}/notes"), &note).await?;
        Ok(Sent {
            left_over: body.left_over,
            warnings,
        })
    }

    fn position(&self, LineComment { place, .. }: &LineComment) -> serde_json::Value {
        let unknown = DiffRefs::default();
        let refs = self.diff_refs.as_ref().unwrap_or(&unknown);
        let mut position = json!({
            "position_type": "text",
            "base_sha": refs.base_sha, "start_sha": refs.start_sha, "head_sha": refs.head_sha,
            "old_path": place.old_path, "new_path": place.path,
        });
        for (key, line) in [("old_line", place.old_line), ("new_line", place.new_line)] {
            if let Some(line) = line {
                position[key] = line.into();
            }
        }
        position
    }

    /// A status joins the head's pipeline, because a pipeline of its own could hide that one.
    pub(crate) async fn set_status(
        &self,
        client: &Client<'_>,
        head: &str,
        name: &str,
        state: State,
        description: &str,
    ) -> Result<(), Error> {
        let word = match state {
            State::Approved => "success",
            State::ChangesRequested => "failed",
            State::Undecided => "pending",
        };
        let mut status = json!({
            "state": word, "name": name, "description": description, "ref": self.source_branch,
        });
        let mut project = self.source_project_id.unwrap_or(self.project_id);
        if let Some(pipeline) = self
            .head_pipeline
            .as_ref()
            .filter(|found| found.sha == head)
        {
            project = pipeline.project_id;
            status["pipeline_id"] = pipeline.id.into();
            status["ref"] = pipeline.branch.as_str().into();
        }
        let path = format!("/projects/{project}/statuses/{head}");
        match client.post(&path, &status).await {
            // GitLab refuses to make a pending status pending.
            Err(error) if state == State::Undecided && error.to_string().contains(":enqueue") => {
                Ok(())
            }
            outcome => outcome.map(drop),
        }
    }
}
