//! The tools that only read, two of which can wait.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::shapes::{self, iso, plain, with_all, with_present};
use super::{Answer, Tool};
use crate::store::{diffs, records, reviews};
use crate::{Broker, Code, Error, Filter, Origin, PatchStatus, Review, Role, Status, StoredDiff};

/// Well inside the minute after which some clients drop a call.
const LONGEST_WAIT: Duration = Duration::from_secs(25);

pub(super) fn tools(broker: &Broker, stopping: &CancellationToken) -> Vec<Tool> {
    let waiter = Waiter {
        broker: broker.clone(),
        stopping: stopping.clone(),
    };
    let other = waiter.clone();
    let tools = [
        Tool::new(
            "get_review_status",
            "A review's status, reason and findings. With wait, it answers at the next change or \
             after 25 s; call again until the status is approved, changes_requested or closed.",
            move |arguments| waiter.clone().status(arguments),
        ),
        Tool::new(
            "list_reviews",
            "The queue, by priority and age.",
            move |it| other.clone().list(it),
        ),
        Tool::blocking(
            broker,
            "get_proposal",
            "A review's description, diff and counter-patch.",
            proposal,
        ),
        Tool::blocking(
            broker,
            "get_discussion",
            "A review's messages, verdicts and findings.",
            discussion,
        ),
        Tool::blocking(
            broker,
            "get_activity_feed",
            "Reviews, latest change first.",
            feed,
        ),
        Tool::blocking(
            broker,
            "get_audit_log",
            "Events of one review, or of all.",
            audit_log,
        ),
        Tool::blocking(
            broker,
            "get_review_timeline",
            "One review's events, in brief.",
            timeline,
        ),
        Tool::blocking(
            broker,
            "get_review_stats",
            "Counts, rates and mean times.",
            stats,
        ),
    ];
    tools
        .map(|tool| tool.read_only().ignoring("caller_id"))
        .into()
}

#[derive(Clone)]
struct Waiter {
    broker: Broker,
    stopping: CancellationToken,
}

#[derive(Deserialize, JsonSchema)]
struct GetStatus {
    review_id: String,
    #[serde(default)]
    wait: bool,
    /// From the last answer: wait for what came after it
    cursor: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
struct List {
    /// pending, claimed, approved, changes_requested or closed
    status: Option<String>,
    category: Option<String>,
    project: Option<String>,
    projects: Option<Vec<String>>,
    /// With status pending: wait up to 25 s for one
    #[serde(default)]
    wait: bool,
    limit: Option<usize>,
    offset: Option<usize>,
}

impl Waiter {
    /// `None` if the time ran out or the server is stopping.
    async fn until_timeout<T>(
        &self,
        wait: impl Future<Output = Result<T, Error>>,
    ) -> Result<Option<T>, Error> {
        let bounded = self
            .stopping
            .run_until_cancelled(tokio::time::timeout(LONGEST_WAIT, wait));
        bounded.await.and_then(Result::ok).transpose()
    }

    async fn status(self, it: GetStatus) -> Answer {
        let mut timed_out = None;
        if it.wait {
            // Without a cursor, the first reading is the baseline.
            let baseline = std::sync::OnceLock::new();
            let has_news = |review: &Review| match it.cursor {
                Some(cursor) => review.cursor > cursor || review.status == Status::Closed,
                None => {
                    review.status.is_decided()
                        || review.cursor > *baseline.get_or_init(|| review.cursor)
                }
            };
            timed_out = Some(
                self.until_timeout(self.broker.wait(&it.review_id, has_news))
                    .await?
                    .is_none(),
            );
        }
        let answer = self
            .broker
            .unblock(move |broker| status(broker, &it.review_id))
            .await?;
        Ok(with_present(answer, json!({"timed_out": timed_out})))
    }

    async fn list(self, it: List) -> Answer {
        let mut filter = filter(it.status, it.category, it.project, it.limit, it.offset)?;
        match it.projects {
            Some(_) if !filter.projects.is_empty() => {
                return Err(Error::invalid("send project or projects, not both"));
            }
            Some(names) if names.is_empty() => {
                return Err(Error::invalid("projects must not be empty"));
            }
            names => filter.projects.extend(names.unwrap_or_default()),
        }
        if it.wait && filter.statuses != [Status::Pending] {
            return Err(Error::invalid("wait needs the status `pending`"));
        }
        // A reviewer that waits for work would otherwise spin on a review that it may not claim.
        filter.for_agents = it.wait;
        let read = || {
            let filter = filter.clone();
            self.broker
                .unblock(move |broker| Ok((broker.cursor()?, broker.list(&filter)?)))
        };
        let (mut cursor, mut listing) = read().await?;
        if it.wait {
            self.until_timeout(async {
                while listing.total == 0 {
                    self.broker.changed(cursor).await?;
                    (cursor, listing) = read().await?;
                }
                Ok(())
            })
            .await?;
        }
        let row = |review: &Review| {
            with_all(
                shapes::summary(review),
                json!({"created_at": plain(review.created_at)}),
            )
        };
        Ok(
            json!({"reviews": listing.rows.iter().map(row).collect::<Value>(), "total": listing.total}),
        )
    }
}

fn filter(
    status: Option<String>,
    category: Option<String>,
    project: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
) -> Result<Filter, Error> {
    Ok(Filter {
        statuses: status
            .iter()
            .map(|word| word.parse())
            .collect::<Result<_, _>>()?,
        category,
        projects: project.into_iter().collect(),
        offset: offset.unwrap_or(0),
        limit,
        ..Filter::default()
    })
}

/// What the status and the feed both say beyond the summary.
fn details(review: &Review) -> Value {
    let more = json!({
        "plan": review.identity.plan,
        "task": review.identity.task,
        "claimed_by": review.claimed_by,
        "verdict_reason": review.verdict_reason,
        "approved": review.approved,
    });
    with_all(shapes::summary(review), more)
}

fn status(broker: &Broker, id: &str) -> Answer {
    broker.read_small(|db| {
        let review = reviews::get(db, id)?;
        let findings = crate::store::findings::of_review(db, id)?;
        let findings = crate::model::open_by_rank(&findings);
        // What a person says outside a verdict must reach a proposer that only polls this tool.
        let mut comments = records::messages(db, id)?;
        comments.retain(|it| {
            let by_hand = it
                .origin
                .is_some_and(|origin| origin.is_person() || origin == Origin::Script);
            by_hand && it.role == Role::Reviewer && it.round == review.round
        });
        let approval = if review.approved {
            records::verdicts(db, id)?.pop()
        } else {
            None
        };
        let failed = if review.status == Status::Pending { records::attempts(db, id)?.pop() } else { None };
        let failed = failed.filter(|it| it.round == review.round && it.failure.is_some());
        let more = json!({
            "agent_role": review.identity.agent_role,
            "current_round": review.round,
            "updated_at": plain(review.updated_at),
            "cursor": review.cursor,
            "diff_sha256": review.diff_sha256,
            "verdict_origin": review.verdict_origin,
            "counter_patch_status": review.counter_patch_status,
            "findings": findings.into_iter().map(shapes::finding).collect::<Value>(),
        });
        let comments: Vec<String> = comments.into_iter().map(|it| it.body).collect();
        Ok(with_present(
            with_all(details(&review), more),
            json!({
                "comments": (!comments.is_empty()).then_some(comments),
                "no_verdict": failed.map(|it| json!({"reviewer": it.reviewer, "reason": it.failure.map(|it| it.message)})),
                "skipped": approval.map(|it| it.skipped).filter(|skipped| !skipped.is_empty()),
            }),
        ))
    })
}

#[derive(Deserialize, JsonSchema)]
struct OneRound {
    review_id: String,
    round: Option<u32>,
}

fn proposal(broker: &Broker, it: OneRound) -> Answer {
    broker.read(|db| {
        let history = records::history(db, &it.review_id)?;
        let review = &history.review;
        let round = it.round.unwrap_or(review.round);
        let versions: Vec<_> = history
            .proposals
            .iter()
            .filter(|it| it.round == round)
            .collect();
        let (Some(first), Some(proposal)) = (versions.first(), versions.last()) else {
            return Err(Error::new(
                Code::NotFound,
                format!("the review has no round {round} on record"),
            )
            .into());
        };
        let text = |key: &str, diff: Option<&StoredDiff>| -> crate::store::Result<Value> {
            if let Some(notice) = diff.and_then(StoredDiff::pruned_notice) {
                return Ok(json!({key: null, "pruned": notice}));
            }
            Ok(shapes::diff_text(
                key,
                diff.map(|diff| diffs::text(db, diff.id)).transpose()?,
            ))
        };
        let patches: Vec<_> = history
            .counter_patches
            .iter()
            .filter(|it| it.round == round)
            .collect();
        let pending = patches
            .last()
            .filter(|it| it.status == PatchStatus::Pending)
            .map(|it| &it.diff);
        let patch_status = match it.round {
            None => review.counter_patch_status,
            Some(_) => patches.last().map(|it| it.status),
        };
        let diff = proposal.diff.as_ref();

        let mut answer = json!({
            "id": review.id,
            "status": review.status,
            "round": round,
            "intent": proposal.intent,
            "description": proposal.description,
            "affected_files": diff.map(shapes::affected_files),
            "diff_sha256": diff.map(|diff| &diff.sha256),
            "project": review.project,
            "category": review.category,
            "counter_patch_affected_files": pending.map(shapes::affected_files),
            "counter_patch_status": patch_status,
        });
        answer = with_present(
            answer,
            json!({"basis": diff.map(|it| it.basis), "repairs": shapes::repairs(diff)}),
        );
        answer = with_all(
            with_all(answer, text("diff", diff)?),
            text("counter_patch", pending)?,
        );
        // Asked for by number, a round comes with the diffs that it has left behind.
        if it.round.is_some() {
            if first.id != proposal.id {
                answer = with_all(answer, text("original_diff", first.diff.as_ref())?);
            }
            let patches = patches.iter().map(|it| {
                Ok(with_all(
                    json!({"status": it.status}),
                    text("diff", Some(&it.diff))?,
                ))
            });
            answer["counter_patches"] = patches.collect::<crate::store::Result<Value>>()?;
        }
        Ok(answer)
    })
}

fn discussion(broker: &Broker, it: OneRound) -> Answer {
    let mut history = broker.history(&it.review_id)?;
    if let Some(round) = it.round {
        history.messages.retain(|message| message.round == round);
        history.verdicts.retain(|verdict| verdict.round == round);
        history.findings = history
            .findings
            .iter()
            .filter_map(|finding| finding.in_round(round))
            .collect();
    }
    let messages = history.messages.iter().map(|it| {
        let message = json!({
            "id": it.id, "sender_role": it.role, "round": it.round, "body": it.body,
            "metadata": records::loose_json(it.metadata.as_deref()), "created_at": plain(it.created_at),
        });
        with_present(message, json!({"author": it.author, "origin": it.origin, "finding_id": it.finding_id}))
    });
    let verdicts = history.verdicts.iter().map(|it| {
        json!({
            "round": it.round, "verdict": it.decision, "reason": it.reason, "reviewer": it.reviewer,
            "origin": it.origin, "created_at": plain(it.created_at),
        })
    });
    Ok(json!({
        "review_id": it.review_id,
        "count": history.messages.len(),
        "messages": messages.collect::<Value>(),
        "verdicts": verdicts.collect::<Value>(),
        "findings": history.findings.iter().map(shapes::finding).collect::<Value>(),
    }))
}

#[derive(Deserialize, JsonSchema)]
struct Feed {
    status: Option<String>,
    category: Option<String>,
    project: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
}

fn feed(broker: &Broker, it: Feed) -> Answer {
    let filter = Filter {
        latest_first: true,
        ..filter(it.status, it.category, it.project, it.limit, it.offset)?
    };
    let filter = broker.with_aliases(&filter);
    broker.read(|db| {
        let listing = reviews::list(db, &filter)?;
        let rows = listing.rows.iter().map(|review| {
            let messages = records::messages(db, &review.id)?;
            let more = json!({
                "created_at": iso(review.created_at),
                "updated_at": iso(review.updated_at),
                "message_count": messages.len(),
                "last_message_at": messages.last().map(|it| iso(it.created_at)),
                "last_message_preview": messages.last().map(|it| it.body.chars().take(120).collect::<String>()),
            });
            Ok(with_all(details(review), more))
        });
        let rows = rows.collect::<crate::store::Result<Value>>()?;
        Ok(json!({"count": listing.rows.len(), "total": listing.total, "reviews": rows}))
    })
}

#[derive(Deserialize, JsonSchema)]
struct AuditLog {
    review_id: Option<String>,
    /// Only events with a higher id
    cursor: Option<i64>,
    limit: Option<usize>,
}

fn audit_log(broker: &Broker, it: AuditLog) -> Answer {
    let events = broker.events(it.review_id.as_deref(), it.cursor.unwrap_or(0), it.limit)?;
    let rows = events
        .iter()
        .map(|event| with_all(json!(event), json!({"created_at": iso(event.created_at)})));
    let answer = json!({"count": events.len(), "events": rows.collect::<Value>()});
    Ok(with_present(answer, json!({"review_id": it.review_id})))
}

#[derive(Deserialize, JsonSchema)]
struct Timeline {
    review_id: String,
}

fn timeline(broker: &Broker, it: Timeline) -> Answer {
    let id = it.review_id.as_str();
    let (review, events) = broker.read(|db| {
        Ok((
            reviews::get(db, id)?,
            records::events(db, Some(id), 0, None)?,
        ))
    })?;
    let rows = events.iter().map(|it| {
        with_present(
            json!({"event_type": it.event_type, "actor": it.actor, "timestamp": iso(it.created_at)}),
            json!({"old_status": it.old_status, "new_status": it.new_status, "metadata": it.metadata}),
        )
    });
    Ok(json!({
        "review_id": review.id,
        "intent": review.intent,
        "current_status": review.status,
        "project": review.project,
        "category": review.category,
        "event_count": events.len(),
        "events": rows.collect::<Value>(),
    }))
}

#[derive(Deserialize, JsonSchema)]
struct Stats {
    project: Option<String>,
}

fn stats(broker: &Broker, it: Stats) -> Answer {
    Ok(json!(broker.stats(it.project.as_deref())?))
}
