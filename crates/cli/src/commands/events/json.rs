use std::io::{ErrorKind, Write};

use gdd_event_chain::Event;
use serde_json::Value;

use crate::failure::Failure;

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
            if !send(&pending)? {
                return Ok(());
            }
            pending.clear();
        }
    }
    let rest = rest(events).to_string();
    send(&format!("{pending}],{}\n", rest.trim_start_matches('{'))).map(drop)
}

/// Writes JSON text as it is. False if the reader has gone.
pub(super) fn send(text: &str) -> Result<bool, Failure> {
    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Failure::new(format!("cannot write the result: {error}"))),
    }
}
