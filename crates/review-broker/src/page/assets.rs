//! The page's files, which are part of the binary.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Response};

macro_rules! embedded {
    ($($name:literal)+) => {
        &[$(($name, include_str!(concat!("assets/", $name)))),+]
    };
}

const FILES: &[(&str, &str)] = embedded! {
    "api.js" "base.css" "controls.css" "changes.js" "counter-patch.js" "cursor.js" "description.js" "diff.css"
    "diff.js" "dom.js" "draft.js" "file-list.js" "file.js" "icon.svg" "keys.js" "labels.js"
    "languages.js" "lines.js" "live.js" "main.js" "panel.js" "queue.js" "review.js"
    "reviewing.js" "storage.js" "syntax.js" "text.js" "thread.js" "verdict.js" "views.css"
    "plot.css" "plot.js" "words.js"
    "place.js" "update.js"
    "carry.js" "composer.js" "draft-sync.js" "finding.js" "finding-list.js" "notes.css" "versions.js"
    "open-findings.js"
};

/// It names every module, or the browser would learn of them one import at a time.
pub(super) async fn index() -> Html<String> {
    let modules = FILES.iter().filter(|(name, _)| name.ends_with(".js"));
    let links: String = modules
        .map(|(name, _)| format!(r#"<link rel="modulepreload" href="/dashboard/assets/{name}">"#))
        .collect();
    Html(include_str!("assets/index.html").replace("</head>", &(links + "</head>")))
}

pub(super) async fn file(Path(name): Path<String>) -> Response {
    let Some((_, text)) = FILES.iter().find(|(known, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, media_type)], *text).into_response()
}

#[cfg(test)]
mod tests {
    use super::FILES;

    #[test]
    fn every_file_that_the_page_loads_is_embedded() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/page/assets"));
        let names = folder
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut left_out: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        left_out.retain(|name| FILES.iter().all(|(known, _)| known != name));
        left_out.sort();
        assert_eq!(left_out, ["index.html", "types.js"]);
    }
}
