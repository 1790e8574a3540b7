use gdd_event_chain::{Chain, Error, NewEvent};
use serde_json::json;

use crate::{LEGACY, Scratch, ids, row, sha256};

fn event(id: &str) -> NewEvent {
    NewEvent::new("a", "pass").id(id)
}

#[test]
fn a_row_is_the_earlier_tools_row_plus_its_hash() {
    let lines: Vec<&str> = LEGACY.lines().take(15).collect();
    let chain = Scratch::missing();
    let mut previous = json!(null);
    for line in lines {
        let fields: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
        let event = fields
            .into_iter()
            .fold(event("x"), |it, (key, value)| it.field(key, value));
        chain.append(&event).unwrap();
        let wanted = format!(
            "{},\"prev_hash\":{previous}}}",
            line.strip_suffix('}').unwrap()
        );
        assert_eq!(chain.text().lines().last().unwrap(), wanted);
        previous = sha256(&wanted).into();
    }
}

#[test]
fn known_keys_keep_their_order_however_they_were_given() {
    let chain = Scratch::missing();
    let event = event("e")
        .field("z", 1)
        .field("rollback_reason", "why")
        .field("ts", "2026-03-02T11:00:00+02:00");
    chain.append(&event).unwrap();
    assert_eq!(
        chain.text().trim_end(),
        r#"{"event_id":"e","parent_event_id":null,"ts":"2026-03-02T09:00:00.000Z","agent":"a","decision_refs":[],"outcome":"pass","rollback_reason":"why","z":1,"prev_hash":null}"#
    );
}

#[test]
fn an_invalid_row_stops_its_whole_batch() {
    let deep = (0..200).fold(json!(0), |inner, _| json!([inner]));
    for (bad, problem) in [
        (NewEvent::new(" ", "pass"), "`agent`"),
        (NewEvent::new("a", ""), "`outcome`"),
        (event(""), "`event_id`"),
        (event("x").field("parent_event_id", 7), "`parent_event_id`"),
        (event("x").field("ts", "yesterday"), "`ts`"),
        (
            event("x").field("decision_refs", json!([1])),
            "`decision_refs`",
        ),
        (event("x").field("prev_hash", "00"), "`prev_hash`"),
        (event("x").summary("x".repeat(1 << 20)), "1 MiB"),
        (event("x").field("deep", deep), "nested"),
    ] {
        let chain = Scratch::missing();
        let error = chain.append_all(&[event("good"), bad]).unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
        assert!(!chain.path().exists());
    }
}

#[test]
fn an_append_that_fails_gives_no_id() {
    let scratch = Scratch::holding("");
    let under_a_file = Chain::new(scratch.path().join("events.jsonl"));
    assert!(matches!(
        under_a_file.append(&event("x")),
        Err(Error::Io { .. })
    ));
}

#[test]
fn a_row_after_a_torn_line_is_kept_wherever_the_tear_is() {
    let whole = Scratch::missing();
    whole
        .append_all(&[event("root"), event("torn").summary("é")])
        .unwrap();
    let text = whole.text();
    for cut in text.find('\n').unwrap()..text.len() {
        let chain = Scratch::holding(&text.as_bytes()[..cut]);
        chain.append(&event("next").parent("root")).unwrap();
        assert_eq!(ids(chain.walk("next").unwrap()), ["next", "root"]);
        assert!(chain.verify(None).unwrap().is_intact(), "cut at {cut}");
    }
}

#[test]
fn a_utf16_file_is_refused_untouched() {
    let chain = Scratch::holding(b"\xff\xfe{\0}\0");
    let error = chain.append(&event("x")).unwrap_err();
    assert!(error.to_string().contains("save the file as UTF-8"));
    assert_eq!(std::fs::read(chain.path()).unwrap(), b"\xff\xfe{\0}\0");
}

#[test]
fn a_copier_that_died_before_saving_its_place_repeats_nothing() {
    let chain = Scratch::holding(row("old", None));
    let source = ["1", "2", "3", "4"].map(event);
    let saved = chain.append_once(&source[..1], 0).unwrap();
    chain.append_once(&source[1..3], saved).unwrap();
    chain.append(&event("other")).unwrap();
    // It starts again with a smaller batch than the one whose end it never saved.
    let saved = chain.append_once(&source[1..2], saved).unwrap();
    let saved = chain.append_once(&source[2..], saved).unwrap();
    assert_eq!(chain.ids(), ["old", "1", "2", "3", "other", "4"]);
    assert_eq!(saved, chain.text().len() as u64);
    assert!(chain.verify(None).unwrap().is_intact());
}

#[test]
fn append_once_looks_only_after_an_offset_that_fits() {
    let chain = Scratch::missing();
    let end = chain.append_once(&[event("1"), event("1")], 0).unwrap();
    for misfit in [3, end + 1, u64::MAX] {
        assert_eq!(chain.append_once(&[event("1")], misfit).unwrap(), end);
    }
    assert_eq!(chain.ids(), ["1"]);
    chain.append_once(&[event("1")], end).unwrap();
    assert_eq!(chain.ids(), ["1", "1"]);
    assert!(chain.append_once(&[NewEvent::new("no", "id")], 0).is_err());
}

#[test]
fn rival_copiers_write_each_row_once() {
    let chain = Scratch::missing();
    let wanted: Vec<String> = (0..60).map(|number| number.to_string()).collect();
    let source: Vec<NewEvent> = wanted.iter().map(|id| event(id)).collect();
    std::thread::scope(|scope| {
        for size in [1, 7, 25, 60] {
            let (chain, batches) = (&chain, source.chunks(size));
            scope.spawn(move || batches.fold(0, |at, batch| chain.append_once(batch, at).unwrap()));
        }
    });
    assert_eq!(chain.ids(), wanted);
}

#[test]
fn a_chain_in_a_newer_format_is_refused_untouched() {
    let text = row("old", None) + "{\"event_id\":\"new\",\"chain_version\":2}\n\n";
    let chain = Scratch::holding(&text);
    for refusal in [chain.append(&event("next")).err(), chain.verify(None).err()] {
        assert!(refusal.unwrap().to_string().contains("upgrade gdd"));
    }
    assert_eq!(chain.text(), text);
    let posing = event("x").field("chain_version", 2);
    assert!(matches!(
        Scratch::missing().append(&posing),
        Err(Error::Invalid(_))
    ));
}
