use gdd_event_chain::Event;
use serde_json::Value;

use crate::failure::Failure;
use crate::ui;

/// Prints `{"events": […], …}` as the rows come, so that its size does not matter. `rest` is
/// called after the last row, and gives the other members.
pub(super) fn stream<I>(mut events: I, rest: impl FnOnce(I) -> Value) -> Result<(), Failure>
where
    I: Iterator<Item = Result<Event, gdd_event_chain::Error>>,
{
    let (mut pending, mut separator) = (r#"{"events":["#.to_owned(), "");
    for event in &mut events {
        pending.extend([separator, event?.as_json()]);
        separator = ",";
        if pending.len() > 1 << 16 {
            ui::json_text(&pending)?;
            if ui::reader_left() {
                return Ok(());
            }
            pending.clear();
        }
    }
    let rest = rest(events).to_string();
    ui::json_text(&format!("{pending}],{}\n", rest.trim_start_matches('{')))
}
