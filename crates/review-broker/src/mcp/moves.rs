//! The tools that change a review.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::shapes::{self, moved, with_present};
use super::{Answer, Tool};
use crate::{
    Actor, Broker, Comment, Decision, Diff, Error, Identity, Judgement, Origin, Proposer, Remark,
    Role, Severity, Side, Submission, Ticket,
};

pub(super) fn tools(broker: &Broker) -> Vec<Tool> {
    let proposer = [
        create_tool(broker, None),
        Tool::blocking(
            broker,
            "accept_counter_patch",
            "Make the reviewer's patch the review's diff.",
            accept,
        ),
        Tool::blocking(
            broker,
            "reject_counter_patch",
            "Turn the reviewer's patch down.",
            reject,
        ),
        Tool::blocking(broker, "close_review", "End an approved review.", close),
        Tool::blocking(
            broker,
            "withdraw_review",
            "End a review unapproved.",
            withdraw,
        ),
    ];
    let reviewer = [
        Tool::blocking(
            broker,
            "claim_review",
            "Take a pending review. Read it with get_proposal.",
            claim,
        ),
        Tool::blocking(
            broker,
            "submit_verdict",
            "Judge a review that you have claimed.",
            verdict,
        ),
        Tool::blocking(
            broker,
            "release_review",
            "Put a review that you claimed back in the queue.",
            release,
        ),
    ];
    let message = Tool::blocking(
        broker,
        "add_message",
        "Add to the discussion; the roles take turns. The proposer's reply to changes_requested \
         asks for another look.",
        message,
    );
    let proposer = proposer
        .into_iter()
        .map(|tool| tool.only_for(Role::Proposer));
    let reviewer = reviewer
        .into_iter()
        .map(|tool| tool.only_for(Role::Reviewer));
    proposer
        .chain(reviewer)
        .chain([message.with_role_argument("sender_role")])
        .collect()
}

/// `create_review`, for clients that have one role's tools or all of them.
pub(super) fn create_tool(broker: &Broker, role: Option<Role>) -> Tool {
    let description =
        "Propose a diff or a plan, or revise a review. Then wait with get_review_status.";
    let run: fn(&Broker, Create) -> Answer = match role {
        None => |broker, call| create(broker, call, true),
        Some(_) => |broker, call| create(broker, call, false),
    };
    Tool::blocking(broker, "create_review", description, run).only_for(Role::Proposer)
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    /// What the change is for, in a line
    intent: String,
    agent_type: String,
    agent_role: String,
    phase: String,
    plan: Option<String>,
    task: Option<String>,
    project: Option<String>,
    /// Such as code_change or plan_review
    category: Option<String>,
    /// Markdown: the explanation, or the plan itself
    description: Option<String>,
    /// Unified diff, already applied or not
    diff: Option<String>,
    /// For a diff that is not UTF-8
    diff_base64: Option<String>,
    /// The review to revise
    review_id: Option<String>,
    /// An unchecked diff opens no gate
    #[serde(default)]
    skip_diff_validation: bool,
    /// Path of the git worktree that the diff is for
    worktree: Option<String>,
    /// A retry with the same key makes no duplicate
    idempotency_key: Option<String>,
}

fn create(broker: &Broker, it: Create, can_judge: bool) -> Answer {
    let identity = Identity {
        plan: it.plan,
        task: it.task,
        ..Identity::new(it.agent_type, it.agent_role, it.phase)
    };
    let kind = if it.skip_diff_validation {
        Diff::Unchecked
    } else {
        Diff::Text
    };
    let names_review = it.review_id.is_some();
    let receipt = broker.submit(Submission {
        description: it.description,
        diff: shapes::diff_bytes("diff", it.diff, it.diff_base64)?.map(kind),
        project: it.project,
        worktree: it.worktree,
        category: it.category,
        revises: it.review_id,
        idempotency_key: it.idempotency_key,
        proposer: Some(Proposer::Agent),
        can_judge,
        ..Submission::new(it.intent, identity)
    })?;
    let (review, diff) = (&receipt.review, receipt.proposal.diff.as_ref());
    let revised = names_review || (review.round > 1 && !receipt.repeated);
    Ok(with_present(
        moved(
            review,
            json!({"project": review.project, "current_round": review.round}),
        ),
        json!({
            "revised": revised.then_some(true),
            "repeated": receipt.repeated.then_some(true),
            "diff_sha256": diff.map(|diff| &diff.sha256),
            "repairs": shapes::repairs(diff),
        }),
    ))
}

#[derive(Deserialize, JsonSchema)]
struct Claim {
    review_id: String,
    reviewer_id: String,
}

fn claim(broker: &Broker, it: Claim) -> Answer {
    let crate::Claim {
        review,
        proposal,
        ticket,
    } = broker.claim(&it.review_id, &Actor::new(it.reviewer_id, Origin::Mcp))?;
    let answer = moved(
        &review,
        json!({"project": review.project, "category": review.category}),
    );
    Ok(with_present(
        answer,
        match ticket {
            None => json!({"auto_rejected": true, "validation_error": review.verdict_reason}),
            Some(_) => json!({
                "claimed_by": review.claimed_by,
                "claim_generation": review.claim_generation,
                "current_round": review.round,
                "intent": review.intent,
                "description": proposal.description,
                "affected_files": proposal.diff.as_ref().map(shapes::affected_files),
                "has_diff": proposal.diff.is_some().then_some(true),
                "diff_sha256": review.diff_sha256,
            }),
        },
    ))
}

#[derive(Deserialize, JsonSchema)]
struct Verdict {
    review_id: String,
    /// approved, changes_requested or comment
    verdict: String,
    /// Needed unless you approve
    reason: Option<String>,
    findings: Option<Vec<Finding>>,
    /// A diff to use in place of the proposed one
    counter_patch: Option<String>,
    counter_patch_base64: Option<String>,
    /// From claim_review
    claim_generation: Option<i64>,
    reviewer_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Finding {
    path: Option<String>,
    /// In the file after the change, unless side is old
    line: Option<u32>,
    end_line: Option<u32>,
    /// new or old
    side: Option<String>,
    /// The code at fault; the finding moves to where it stands
    quote: Option<String>,
    /// error, warning or info
    severity: Option<String>,
    message: String,
    /// Text to replace its lines
    suggestion: Option<String>,
}

fn verdict(broker: &Broker, it: Verdict) -> Answer {
    let decision: Decision = it.verdict.parse()?;
    let findings = it.findings.into_iter().flatten().map(|finding| {
        let severity = finding
            .severity
            .map_or(Ok(Severity::Warning), |word| word.parse())?;
        Ok(Remark {
            path: finding.path,
            line: finding.line,
            end_line: finding.end_line,
            side: finding.side.map_or(Ok(Side::New), |word| word.parse())?,
            quote: finding.quote,
            suggestion: finding.suggestion,
            ..Remark::new(severity, finding.message)
        })
    });
    let patch = shapes::diff_bytes("counter_patch", it.counter_patch, it.counter_patch_base64)?;
    let has_patch = patch.is_some();
    let judgement = Judgement {
        reason: it.reason,
        findings: findings.collect::<Result<_, Error>>()?,
        counter_patch: patch.map(Diff::Text),
        ..Judgement::new(decision)
    };
    let ticket = Ticket {
        reviewer: it.reviewer_id,
        generation: it.claim_generation,
        origin: Origin::Mcp,
    };
    let review = broker.submit_verdict(&it.review_id, &ticket, judgement)?;
    let patch = if has_patch {
        broker.history(&review.id)?.counter_patches.pop()
    } else {
        None
    };
    Ok(with_present(
        moved(&review, json!({"verdict_reason": review.verdict_reason})),
        json!({
            "verdict": (decision == Decision::Comment).then_some(decision),
            "has_counter_patch": has_patch.then_some(true),
            "repairs": shapes::repairs(patch.as_ref().map(|patch| &patch.diff)),
            "diff_sha256": review.diff_sha256,
        }),
    ))
}

#[derive(Deserialize, JsonSchema)]
struct Release {
    review_id: String,
    claim_generation: Option<i64>,
    reviewer_id: Option<String>,
}

fn release(broker: &Broker, it: Release) -> Answer {
    let ticket = Ticket {
        reviewer: it.reviewer_id,
        generation: it.claim_generation,
        origin: Origin::Mcp,
    };
    Ok(moved(&broker.release(&it.review_id, &ticket)?, json!({})))
}

#[derive(Deserialize, JsonSchema)]
struct Close {
    review_id: String,
    /// proposer
    closer_role: String,
}

fn close(broker: &Broker, it: Close) -> Answer {
    if it.closer_role.parse::<Role>()? != Role::Proposer {
        return Err(Error::invalid("only the proposer closes a review"));
    }
    Ok(moved(
        &broker.close(&it.review_id)?,
        json!({"closed_by": Role::Proposer}),
    ))
}

#[derive(Deserialize, JsonSchema)]
struct Withdraw {
    review_id: String,
    reason: Option<String>,
}

fn withdraw(broker: &Broker, it: Withdraw) -> Answer {
    let by = Actor::new(Role::Proposer.as_str(), Origin::Mcp);
    Ok(moved(
        &broker.withdraw(&it.review_id, &by, it.reason.as_deref())?,
        json!({"approved": false}),
    ))
}

#[derive(Deserialize, JsonSchema)]
struct OneReview {
    review_id: String,
}

fn accept(broker: &Broker, it: OneReview) -> Answer {
    let review = broker.accept_counter_patch(&it.review_id)?;
    let more = json!({
        "counter_patch_status": review.counter_patch_status,
        "diff_sha256": review.diff_sha256,
        "message": "The counter-patch is now the review's diff. It is not approved, and no file was written.",
    });
    Ok(moved(&review, more))
}

fn reject(broker: &Broker, it: OneReview) -> Answer {
    let review = broker.reject_counter_patch(&it.review_id)?;
    Ok(moved(
        &review,
        json!({"counter_patch_status": review.counter_patch_status}),
    ))
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    review_id: String,
    /// proposer or reviewer
    sender_role: String,
    body: String,
    metadata: Option<String>,
}

fn message(broker: &Broker, it: Message) -> Answer {
    let comment = Comment {
        metadata: it.metadata,
        ..Comment::new(it.sender_role.parse()?, Origin::Mcp, it.body)
    };
    let message = broker.comment(&it.review_id, comment)?;
    Ok(json!({"message_id": message.id, "review_id": it.review_id, "round": message.round}))
}
