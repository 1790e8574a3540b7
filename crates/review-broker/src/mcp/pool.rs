//! The three tools of the reviewer pool.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Tool;
use super::shapes::{plain, with_all};
use crate::reviewer::{Pool, Worker, WorkerState};
use crate::{Code, Error, Role};

type Answer = Result<Value, Error>;

pub(super) fn tools(pool: Option<&Pool>) -> Vec<Tool> {
    let tools = [
        tool(pool, "spawn_reviewer", "Add a reviewer to the pool.", spawn),
        tool(
            pool,
            "kill_reviewer",
            "End a pool reviewer once it is idle.",
            kill,
        ),
        tool(pool, "list_reviewers", "List the pool's reviewers.", list).read_only(),
    ];
    tools.map(|tool| tool.only_for(Role::Reviewer)).into()
}

fn tool<A>(pool: Option<&Pool>, name: &str, description: &str, run: fn(&Pool, A) -> Answer) -> Tool
where
    A: DeserializeOwned + JsonSchema + 'static,
{
    let pool = pool.cloned();
    Tool::new(name, description, move |arguments: A| {
        let none = || {
            Error::new(
                Code::NoPool,
                "no reviewer pool is running; start one with `gdd serve --reviewer PEER`",
            )
        };
        std::future::ready(
            pool.as_ref()
                .ok_or_else(none)
                .and_then(|pool| run(pool, arguments)),
        )
    })
}

/// A worker has a process only while it reviews, and works in each review's own checkout.
fn describe(worker: &Worker) -> Value {
    json!({
        "display_name": worker.reviewer, "status": worker.state, "pid": null,
        "project_scope": worker.project, "workspace_path": null,
    })
}

#[derive(Deserialize, JsonSchema)]
struct Spawn {
    project: Option<String>,
}

fn spawn(pool: &Pool, it: Spawn) -> Answer {
    Ok(match pool.spawn(it.project) {
        Ok(worker) => with_all(json!({"reviewer_id": worker.id}), describe(&worker)),
        Err(error) => json!({
            "error": error.to_string(),
            "code": error.code(),
            "max_pool_size": pool.limits().max_size,
            "retry_after_seconds": pool.cooldown_left().as_secs_f64().ceil(),
        }),
    })
}

#[derive(Deserialize, JsonSchema)]
struct Kill {
    reviewer_id: String,
}

fn kill(pool: &Pool, it: Kill) -> Answer {
    let worker = pool.drain(&it.reviewer_id)?;
    let open = u8::from(worker.review_id.is_some());
    Ok(json!({
        "reviewer_id": worker.id, "status": WorkerState::Draining, "remaining_claims": open,
        "remaining_open_reviews": open, "terminated": open == 0,
    }))
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

fn list(pool: &Pool, _: Nothing) -> Answer {
    Ok(roster(pool))
}

pub(crate) fn roster(pool: &Pool) -> Value {
    let workers = pool.workers();
    let rows = workers.iter().map(|it| {
        let record = json!({
            "id": it.id,
            "spawned_at": plain(it.spawned_at),
            "last_active_at": plain(it.last_active_at),
            "reviews_completed": it.approvals + it.rejections,
            "total_review_seconds": it.seconds,
            "approvals": it.approvals,
            "rejections": it.rejections,
            "failures": it.failures,
            "current_review": it.review_id,
        });
        with_all(record, describe(it))
    });
    let size = workers
        .iter()
        .filter(|it| it.state == WorkerState::Active)
        .count();
    json!({"pool_active": true, "session_token": pool.token(), "pool_size": size, "reviewers": rows.collect::<Value>()})
}
