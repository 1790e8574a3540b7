//! A forge on loopback with one pull request, number 7 of `tides/tables`, in any of three dialects.

use std::sync::{Arc, Mutex, MutexGuard};

use gdd_tests::{FakeApi, Received, Reply};
use serde_json::{Value, json};

/// Smaller than gdd asks for, as a server may choose.
const PAGE: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    GitHub,
    GitLab,
    Gitea,
}

pub(super) struct FakeForge {
    pub(super) api: FakeApi,
    state: Arc<Mutex<State>>,
}

pub(super) struct State {
    dialect: Dialect,
    pub(super) base: String,
    pub(super) head: String,
    pub(super) title: String,
    pub(super) author: String,
    /// Whose the token is.
    pub(super) login: String,
    /// Each with its `id` and `user`. On GitLab these are the notes that are on no line.
    pub(super) reviews: Vec<Value>,
    pub(super) comments: Vec<Value>,
    /// Each with its `sha`.
    pub(super) statuses: Vec<Value>,
    faults: Vec<Fault>,
}

struct Fault {
    call: (&'static str, &'static str),
    reply: Reply,
    takes_effect: bool,
}

impl FakeForge {
    pub(super) fn start(dialect: Dialect) -> FakeForge {
        let state = Arc::new(Mutex::new(State {
            dialect,
            base: String::new(),
            head: String::new(),
            title: "Work out the mean".to_owned(),
            author: "author".to_owned(),
            login: "reviewer".to_owned(),
            reviews: Vec::new(),
            comments: Vec::new(),
            statuses: Vec::new(),
            faults: Vec::new(),
        }));
        let shared = Arc::clone(&state);
        let answer = move |calls: &[Received]| shared.lock().unwrap().reply(calls.last().unwrap());
        let api = FakeApi::answering(answer);
        FakeForge { api, state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Answers the next call with this method and this end of a path, and does nothing else.
    pub(super) fn refuse(&self, call: (&'static str, &'static str), reply: Reply) {
        self.state().faults.push(Fault {
            call,
            reply,
            takes_effect: false,
        });
    }

    /// Carries out the next such call, but answers as a gateway that has given up.
    pub(super) fn lose_answer(&self, call: (&'static str, &'static str)) {
        let reply = Reply::raw(504, "text/html", "Gateway timeout");
        self.state().faults.push(Fault {
            call,
            reply,
            takes_effect: true,
        });
    }

    /// The method and the last part of the path of each write so far.
    pub(super) fn writes(&self) -> Vec<String> {
        let lines = self.api.received().into_iter().map(|call| call.line);
        lines.filter(|line| line.starts_with("POST")).collect()
    }

    /// Every body, those on lines first.
    pub(super) fn bodies(&self) -> Vec<String> {
        let state = self.state();
        let remarks = state.comments.iter().chain(&state.reviews);
        remarks
            .map(|remark| remark["body"].as_str().unwrap().to_owned())
            .collect()
    }

    pub(super) fn times_said(&self, text: &str) -> usize {
        self.bodies().concat().matches(text).count()
    }

    /// The latest status of a commit, in GitHub's words.
    pub(super) fn status(&self, sha: &str) -> String {
        let state = self.state();
        let status = state.statuses.iter().rfind(|status| status["sha"] == sha);
        let word = status.map_or("none", |status| status["state"].as_str().unwrap());
        match (state.dialect, word) {
            (Dialect::GitLab, "failed") => "failure".to_owned(),
            (Dialect::GitLab, "failure") => panic!("GitLab has no such state"),
            _ => word.to_owned(),
        }
    }
}

impl State {
    fn reply(&mut self, call: &Received) -> Reply {
        let (method, target) = call.line.split_once(' ').unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let fits = |fault: &Fault| fault.call.0 == method && path.ends_with(fault.call.1);
        let fault = self
            .faults
            .iter()
            .position(fits)
            .map(|index| self.faults.remove(index));
        if let Some(fault) = fault.as_ref().filter(|fault| !fault.takes_effect) {
            return fault.reply.clone();
        }
        let reply = match self.answer(method, path, &call.body) {
            Some(Value::Array(rows)) if query.contains("page=") => {
                let page: usize = query.rsplit_once("&page=").unwrap().1.parse().unwrap();
                Reply::json(
                    200,
                    json!(rows.chunks(PAGE).nth(page - 1).unwrap_or_default()),
                )
            }
            Some(answer) => Reply::json(200, answer),
            None => Reply::json(404, json!({"message": "Not Found"})),
        };
        fault.map_or(reply, |fault| fault.reply)
    }

    fn answer(&mut self, method: &str, path: &str, body: &Value) -> Option<Value> {
        let (api, repositories, request) = match self.dialect {
            Dialect::GitHub => ("/api/v3", ["/repos/tides/tables"; 2], "/pulls/7"),
            Dialect::Gitea => ("/api/v1", ["/repos/tides/tables"; 2], "/pulls/7"),
            Dialect::GitLab => (
                "/api/v4",
                ["/projects/tides%2Ftables", "/projects/3"],
                "/merge_requests/7",
            ),
        };
        let path = path.strip_prefix(api)?;
        if path == "/user" {
            return Some(user(&self.login));
        }
        let path = repositories
            .iter()
            .find_map(|repository| path.strip_prefix(repository))?;
        if let Some(sha) = path.strip_prefix("/statuses/") {
            let mut status = body.clone();
            status["sha"] = sha.into();
            self.statuses.push(status);
            return Some(json!({}));
        }
        let is_gitlab = self.dialect == Dialect::GitLab;
        Some(match (method, path.strip_prefix(request)?, is_gitlab) {
            ("GET", "", false) => json!({
                "title": self.title, "body": "For the tide report.", "user": user(&self.author),
                "head": {"sha": self.head, "ref": "mean"}, "base": {"sha": self.base, "ref": "main"},
            }),
            ("GET", "", true) => json!({
                "title": self.title, "description": "For the tide report.", "author": user(&self.author),
                "sha": self.head, "project_id": 3, "source_project_id": 3,
                "source_branch": "mean", "target_branch": "main",
                "diff_refs": {"base_sha": self.base, "start_sha": self.base, "head_sha": self.head},
                "head_pipeline": {"id": 40, "project_id": 3, "sha": self.head, "ref": "mean"},
            }),
            ("GET", "/notes", true) => json!([&self.comments[..], &self.reviews].concat()),
            ("GET", "/reviews", false) => json!(self.reviews),
            ("GET", "/comments", false) if self.dialect == Dialect::GitHub => json!(self.comments),
            ("GET", within, false) => {
                let id = within
                    .strip_prefix("/reviews/")?
                    .strip_suffix("/comments")?;
                let id: u64 = id.parse().ok()?;
                self.comments
                    .iter()
                    .filter(|comment| comment["review"] == id)
                    .cloned()
                    .collect()
            }
            ("POST", "/discussions", true) => self.add(body.clone()),
            ("POST", "/notes", true) => self.add(body.clone()),
            ("POST", "/approve" | "/unapprove", true) => json!({}),
            ("POST", "/reviews", false) => {
                let mut review = body.clone();
                let comments = review["comments"].as_array()?.clone();
                if self.dialect == Dialect::Gitea {
                    review["comments_count"] = comments.len().into();
                }
                let review = self.add(review);
                for mut comment in comments {
                    comment["review"] = review["id"].clone();
                    self.add(comment);
                }
                review
            }
            _ => return None,
        })
    }

    /// Stores a review or a comment as the token's account's.
    pub(super) fn add(&mut self, mut remark: Value) -> Value {
        remark["id"] = (self.reviews.len() + self.comments.len() + 1).into();
        (remark["user"], remark["author"]) = (user(&self.login), user(&self.login));
        match remark.get("path").or(remark.get("position")) {
            Some(_) => self.comments.push(remark.clone()),
            None => self.reviews.push(remark.clone()),
        }
        remark
    }
}

fn user(name: &str) -> Value {
    json!({"login": name, "username": name})
}
