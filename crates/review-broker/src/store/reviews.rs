//! The `reviews` table: each review as it stands now.

use rusqlite::{Connection, named_params, params};

use super::search;
use super::sql::{Columns, Result, select, to_json};
use crate::stats::{Tally, Totals};
use crate::{Code, Error, Filter, Identity, Listing, Origin, PatchStatus, Review, Stats, Status};

const TALLY: &str = "since, pending_ms, claimed_ms, approved_ms, rejected_ms, pending_spells, \
    claimed_spells, approved_spells, rejected_spells, first_verdict_at, closed_at, approvals, rejections";

/// The other columns that a move can change.
const STATE: &str = "status, approved, intent, project, category, current_round, proposal_id, \
    diff_sha256, assigned_to, claimed_by, claim_generation, verdict_reason, verdict_origin, \
    counter_patch_status, needs_person, cursor, updated_at, ledger";

const FIXED: &str = "id, agent_type, agent_role, phase, plan, task, priority, created_at";

/// The statements, built once.
struct Sql {
    select: String,
    by_id: String,
    insert: String,
    update: String,
    tallies: String,
}

static SQL: std::sync::LazyLock<Sql> = std::sync::LazyLock::new(|| {
    let slots = |columns: &str| vec!["?"; columns.split(',').count()].join(", ");
    let (changing, all) = (
        format!("{STATE}, {TALLY}"),
        format!("{STATE}, {TALLY}, {FIXED}"),
    );
    let select = format!("SELECT {all} FROM reviews");
    Sql {
        by_id: format!("{select} WHERE id = ?1"),
        insert: format!("INSERT INTO reviews ({all}) VALUES ({})", slots(&all)),
        update: format!(
            "UPDATE reviews SET ({changing}) = ({}) WHERE id = ?",
            slots(&changing)
        ),
        tallies: format!(
            "SELECT status, category, created_at, {TALLY} FROM reviews \
             WHERE ?1 IS NULL OR project IN (SELECT value FROM json_each(?1))"
        ),
        select,
    }
});

fn read(row: &mut Columns<'_>) -> Result<Review> {
    Ok(Review {
        status: row.word()?,
        approved: row.get()?,
        intent: row.get()?,
        project: row.get()?,
        category: row.get()?,
        round: row.get()?,
        proposal_id: row.get()?,
        diff_sha256: row.get()?,
        assigned_to: row.get()?,
        claimed_by: row.get()?,
        claim_generation: row.get()?,
        verdict_reason: row.get()?,
        verdict_origin: row.optional_word()?,
        counter_patch_status: row.optional_word()?,
        needs_person: row.get()?,
        cursor: row.get()?,
        updated_at: row.time()?,
        ledger: row.json()?,
        tally: read_tally(row)?,
        id: row.get()?,
        identity: Identity {
            agent_type: row.get()?,
            agent_role: row.get()?,
            phase: row.get()?,
            plan: row.get()?,
            task: row.get()?,
        },
        priority: row.word()?,
        created_at: row.time()?,
    })
}

fn read_tally(row: &mut Columns<'_>) -> Result<Tally> {
    Ok(Tally {
        since_ms: row.get()?,
        spent_ms: [row.get()?, row.get()?, row.get()?, row.get()?],
        spells: [row.get()?, row.get()?, row.get()?, row.get()?],
        first_verdict_at: row.get()?,
        closed_at: row.get()?,
        approvals: row.get()?,
        rejections: row.get()?,
    })
}

pub(crate) fn insert(db: &Connection, review: &Review) -> Result<()> {
    let who = &review.identity;
    let (priority, created) = (review.priority.as_str(), review.created_at.as_millisecond());
    let fixed = params![
        review.id,
        who.agent_type,
        who.agent_role,
        who.phase,
        who.plan,
        who.task,
        priority,
        created
    ];
    write(db, &SQL.insert, review, fixed)
}

pub(crate) fn update(db: &Connection, review: &Review) -> Result<()> {
    write(db, &SQL.update, review, params![review.id])
}

fn write(db: &Connection, sql: &str, review: &Review, rest: &[&dyn rusqlite::ToSql]) -> Result<()> {
    let Tally {
        since_ms,
        spent_ms: spent,
        spells,
        first_verdict_at,
        closed_at,
        approvals,
        rejections,
    } = &review.tally;
    let state = params![
        review.status.as_str(),
        review.approved,
        review.intent,
        review.project,
        review.category,
        review.round,
        review.proposal_id,
        review.diff_sha256,
        review.assigned_to,
        review.claimed_by,
        review.claim_generation,
        review.verdict_reason,
        review.verdict_origin.map(Origin::as_str),
        review.counter_patch_status.map(PatchStatus::as_str),
        review.needs_person,
        review.cursor,
        review.updated_at.as_millisecond(),
        to_json(&review.ledger)?,
    ];
    let times = params![since_ms, spent[0], spent[1], spent[2], spent[3]];
    let spells = params![spells[0], spells[1], spells[2], spells[3]];
    let verdicts = params![first_verdict_at, closed_at, approvals, rejections];
    db.prepare_cached(sql)?
        .execute([state, times, spells, verdicts, rest].concat().as_slice())?;
    Ok(())
}

pub(crate) fn get(db: &Connection, id: &str) -> Result<Review> {
    select(db, &SQL.by_id, [id], read)?
        .pop()
        .ok_or_else(|| not_found(id).into())
}

fn not_found(id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no review {id:.80}"))
}

/// The one id that starts with `prefix`.
pub(crate) fn resolve(db: &Connection, prefix: &str) -> Result<String> {
    let sql =
        "SELECT id FROM reviews WHERE id >= ?1 AND id < ?1 || char(1114111) ORDER BY id LIMIT 5";
    let mut ids: Vec<String> = select(db, sql, [prefix], |row| row.get())?;
    match ids.as_slice() {
        _ if prefix.is_empty() => Err(Error::invalid("the review's id must not be blank").into()),
        [] => Err(not_found(prefix).into()),
        [first, rest @ ..] if rest.is_empty() || first == prefix => Ok(ids.swap_remove(0)),
        _ => Err(Error::invalid(format!(
            "{prefix} is the start of several ids: {}",
            ids.join(", ")
        ))
        .into()),
    }
}

pub(crate) fn list(db: &Connection, filter: &Filter) -> Result<Listing<Review>> {
    let mut statuses = filter.statuses.clone();
    if statuses.contains(&Status::Claimed) {
        statuses.push(Status::InReview);
    }
    // Written two ways, because only a plain IN lets SQLite use the index.
    let by_status = if statuses.is_empty() {
        ":statuses = '[]'"
    } else {
        "status IN (SELECT value FROM json_each(:statuses))"
    };
    let matching = format!(
        "WHERE {by_status}
           AND (:category IS NULL OR category = :category)
           AND (:projects = '[]' OR project IN (SELECT value FROM json_each(:projects)))
           AND (:found IS NULL OR id IN (SELECT value FROM json_each(:found)))
           AND NOT (:for_agents AND needs_person IS NOT NULL
                    AND (ledger ->> 'capped' OR ledger ->> 'cancelled' IS proposal_id))"
    );
    let found = match &filter.search {
        Some(words) => Some(to_json(&search::matching_ids(db, words)?)?),
        None => None,
    };
    let conditions = named_params! {
        ":statuses": to_json(&statuses)?,
        ":category": filter.category,
        ":projects": to_json(&filter.projects)?,
        ":found": found,
        ":for_agents": filter.for_agents,
    };
    let order = if filter.latest_first {
        "updated_at DESC, id DESC"
    } else {
        "CASE priority WHEN 'critical' THEN 0 WHEN 'normal' THEN 1 ELSE 2 END, created_at, seq"
    };
    let page = named_params! {
        ":limit": filter.limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1),
        ":offset": i64::try_from(filter.offset).unwrap_or(i64::MAX),
    };
    let sql = format!(
        "{} {matching} ORDER BY {order} LIMIT :limit + 0 OFFSET :offset",
        SQL.select
    );
    let rows = select(db, &sql, [conditions, page].concat().as_slice(), read)?;

    let is_everything = filter.offset == 0 && filter.limit.is_none_or(|limit| rows.len() < limit);
    let total = if is_everything {
        rows.len()
    } else {
        let count = format!("SELECT count(*) FROM reviews {matching}");
        db.prepare_cached(&count)?
            .query_row(conditions, |row| row.get::<_, u32>(0))? as usize
    };
    Ok(Listing { rows, total })
}

/// The figures for these projects, or for all if there are none.
pub(crate) fn stats(db: &Connection, projects: &[String]) -> Result<Stats> {
    let projects = (!projects.is_empty())
        .then(|| to_json(&projects))
        .transpose()?;
    let mut totals = Totals::default();
    select(db, &SQL.tallies, [projects], |row| {
        totals.add(
            row.text()?.unwrap_or_default(),
            row.text()?,
            row.get()?,
            &read_tally(row)?,
        );
        Ok(())
    })?;
    Ok(totals.finish())
}
