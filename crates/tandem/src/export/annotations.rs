//! GitHub Actions' workflow commands, which mark lines of a pull request from a job's log.

use gdd_review_broker::{History, Severity};

use super::{Item, gaps, results};

/// The latest round as annotations, one to a line.
pub fn github_annotations(history: &History) -> String {
    let items = gaps(history).into_iter().chain(results(history));
    items.map(|item| command(&item)).collect()
}

fn command(item: &Item<'_>) -> String {
    let level = match item.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        _ => "notice",
    };
    let mut properties = Vec::from_iter(item.path.map(|path| format!("file={}", property(path))));
    if let Some((first, last)) = item.lines {
        properties.push(format!("line={first},endLine={last}"));
    }
    let title = item.finding.map_or("gdd".to_owned(), |finding| {
        format!("gdd #{} ({})", finding.id, finding.raised_by.join(", "))
    });
    properties.push(format!("title={}", property(&title)));
    let mut text = item.text.clone();
    match item.finding.and_then(|found| found.suggestion.as_deref()) {
        Some("") => text += "\nSuggestion: remove these lines",
        Some(suggestion) => text += &format!("\nSuggestion:\n{suggestion}"),
        None => {}
    }
    format!("::{level} {}::{}\n", properties.join(","), data(&text))
}

/// Keeps text on its line, where it cannot begin a command of its own.
fn data(text: &str) -> String {
    (text.replace('%', "%25").replace('\r', "%0D")).replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
