//! The web page on which a person reviews, and the [`Panel`]s by which a host adds views to it.
//!
//! The page is served by [`Server`](crate::server::Server). Its routes under `/dashboard/api/` are
//! its own and may change, except `overview`, which keeps the Python broker's shape.

mod assets;
mod counter_patch;
mod drafts;
mod files;
mod markdown;
mod moves;
mod overview;
mod panel;
mod plot;
mod queue;
mod reads;
mod replies;
mod rounds;
mod site;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Router, middleware};

pub use panel::{Block, Panel, PanelError, Tone};
pub use plot::Point;
use site::Site;
pub(crate) use site::{FindReviewer, Host};

/// Only the page's own files load, no string can be parsed as HTML, and no other page can frame it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// The page and everything that it asks for, all under `/dashboard`.
pub(crate) fn routes(host: Host) -> Router {
    let random = || uuid::Uuid::new_v4().simple().to_string();
    let site = Arc::new(Site {
        host,
        run: random(),
        token: random(),
        started: jiff::Timestamp::now(),
    });
    let moves = Router::new()
        .route("/verdict", post(moves::verdict))
        .route("/drafts", post(drafts::save))
        .route("/edit", post(drafts::edit))
        .route("/reply", post(replies::reply))
        .route("/dismiss", post(moves::dismiss))
        .route("/release", post(moves::release))
        .route("/withdraw", post(moves::withdraw))
        .route("/close", post(moves::close))
        .route_layer(middleware::from_fn_with_state(
            site.clone(),
            moves::only_from_the_page,
        ));
    let review = Router::new()
        .route("/", get(reads::review))
        .route("/panels", get(reads::review_panels))
        .route("/diffs/{diff}", get(reads::diff))
        .route("/diffs/{diff}/text", get(reads::diff_text))
        .route("/diffs/{diff}/pictures/{file}/{side}", get(reads::picture))
        .route("/compare/{from}/{to}", get(rounds::comparison))
        .route(
            "/compare/{from}/{to}/pictures/{file}/{side}",
            get(rounds::picture),
        )
        .merge(moves);
    Router::new()
        .route("/dashboard", get(assets::index))
        .route("/dashboard/", get(assets::index))
        .route("/dashboard/reviews/{id}", get(assets::index))
        .route("/dashboard/panels/{*path}", get(assets::index))
        .route("/dashboard/assets/{name}", get(assets::file))
        .route("/dashboard/events", get(overview::events))
        .route("/dashboard/api/overview", get(overview::overview))
        .route("/dashboard/api/session", get(reads::session))
        .route("/dashboard/api/drafted", get(drafts::drafted))
        .route("/dashboard/api/pulse", get(reads::pulse))
        .route("/dashboard/api/panels/{slug}", get(reads::panel))
        .route("/dashboard/api/reviews", get(queue::list))
        .nest("/dashboard/api/reviews/{id}", review)
        .layer(middleware::map_response(harden))
        .with_state(site)
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (
            header::HeaderName::from_static("cross-origin-resource-policy"),
            "same-origin",
        ),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
