//! The list of reviews, with whom each waits for.

use std::collections::HashSet;

use axum::extract::{Query, State};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::site::Shared;
use crate::reviewer::Pool;
use crate::{Broker, Error, Filter, Listing, Review, Status, WaitsFor};

const MOST_ROWS: usize = 500;

/// [`WaitsFor`], as the person at the page sees it.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Party {
    You,
    Reviewer,
    Proposer,
}

impl From<WaitsFor> for Party {
    fn from(whom: WaitsFor) -> Party {
        match whom {
            WaitsFor::Person | WaitsFor::Anyone => Party::You,
            WaitsFor::Reviewer => Party::Reviewer,
            WaitsFor::Proposer => Party::Proposer,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Wanted {
    /// With commas between them.
    statuses: Option<String>,
    waits_for: Option<Party>,
    category: Option<String>,
    search: Option<String>,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    review: Review,
    waits_for: Option<Party>,
    /// Why it needs the person.
    cause: Option<String>,
}

struct Queue<'a> {
    broker: &'a Broker,
    pool: Option<Pool>,
    /// The reviews that the background worker will take.
    jobs: HashSet<String>,
}

pub(super) async fn list(State(site): Shared, Query(wanted): Query<Wanted>) -> Response {
    let pool = site.host.pool.clone();
    site.answer(move |broker| {
        let jobs = broker.background_jobs()?;
        let jobs = jobs.into_iter().map(|job| job.review_id).collect();
        Queue { broker, pool, jobs }.answer(wanted)
    })
    .await
}

impl Queue<'_> {
    fn answer(&self, wanted: Wanted) -> Result<Value, Error> {
        let words = wanted.statuses.iter().flat_map(|words| words.split(','));
        let statuses = words.map(str::parse).collect::<Result<Vec<Status>, _>>()?;
        let filter = Filter {
            // Reviewers' work is shown in the order in which they take it.
            latest_first: wanted.waits_for != Some(Party::Reviewer),
            statuses,
            category: wanted.category,
            search: wanted.search,
            offset: wanted.offset.unwrap_or(0),
            limit: Some(wanted.limit.unwrap_or(MOST_ROWS).min(MOST_ROWS)),
            ..Filter::default()
        };
        let listing = match wanted.waits_for {
            Some(party) => self.waiting_for(party, &filter)?,
            None => self.broker.list(&filter)?,
        };
        let rows = listing.rows.into_iter().map(|review| self.row(review));
        let in_any_state = Filter {
            statuses: Vec::new(),
            offset: 0,
            limit: Some(0),
            ..filter
        };
        let undecided = self.broker.list(&Filter {
            statuses: vec![Status::Pending, Status::Claimed],
            ..Filter::default()
        })?;
        let count = |party| {
            let reviews = undecided.rows.iter();
            reviews
                .filter(|review| self.party(review) == Some(party))
                .count()
        };
        Ok(json!({
            "reviews": rows.collect::<Result<Vec<_>, _>>()?,
            "total": listing.total,
            "total_in_any_state": self.broker.list(&in_any_state)?.total,
            "waiting": {"you": count(Party::You), "reviewer": count(Party::Reviewer)},
            "pool": self.pool_reviewers().collect::<Vec<_>>(),
            "stats": self.broker.stats(None)?,
        }))
    }

    fn waiting_for(&self, party: Party, filter: &Filter) -> Result<Listing<Review>, Error> {
        let open = Filter {
            statuses: vec![Status::Pending, Status::Claimed, Status::ChangesRequested],
            offset: 0,
            limit: None,
            ..filter.clone()
        };
        let mut reviews = self.broker.list(&open)?.rows;
        reviews.retain(|review| self.party(review) == Some(party));
        let total = reviews.len();
        let page = reviews.into_iter().skip(filter.offset);
        let rows = page.take(filter.limit.unwrap_or(total)).collect();
        Ok(Listing { rows, total })
    }

    fn row(&self, review: Review) -> Result<Row, Error> {
        let whom = self.waits_for(&review);
        let cause = match whom.filter(|whom| Party::from(*whom) == Party::You) {
            Some(whom) => Some(self.broker.history(&review.id)?.why_waiting(whom)),
            None => None,
        };
        Ok(Row {
            review,
            waits_for: whom.map(Party::from),
            cause,
        })
    }

    fn party(&self, review: &Review) -> Option<Party> {
        self.waits_for(review).map(Party::from)
    }

    fn waits_for(&self, review: &Review) -> Option<WaitsFor> {
        let is_for_pool = self.pool_reviewers().any(|name| review.may_go_to(name));
        review.waits_for(is_for_pool || self.jobs.contains(&review.id))
    }

    fn pool_reviewers(&self) -> impl Iterator<Item = &str> {
        self.pool.iter().flat_map(Pool::reviewers)
    }
}
