use gdd_event_chain::Filter;
use serde_json::Value;

use crate::{LEGACY, Scratch, expected, ids, numbers, row, untidy};

#[test]
fn every_row_of_the_earlier_tool_is_read_however_it_was_saved() {
    let read = |text: &str| -> Vec<_> {
        let chain = Scratch::holding(text);
        chain
            .rows(Filter::default())
            .unwrap()
            .map(Result::unwrap)
            .collect()
    };
    let events = read(LEGACY);
    assert_eq!(events.len(), expected("rows"));
    assert_eq!(read(&untidy(LEGACY)), events);
    assert_eq!(read(LEGACY.trim_end()), events);
    assert_eq!(
        events[3].get("note").unwrap(),
        "naïve 日本語 \"quoted\"\nsecond line"
    );

    let last: Value = serde_json::from_str(events[15].as_json()).unwrap();
    assert_eq!(
        last["payload"]["intent_summary"],
        "x".repeat(255) + "\u{fffd}"
    );
}

#[test]
fn a_missing_file_has_no_rows() {
    assert!(Scratch::missing().ids().is_empty());
}

#[test]
fn lines_that_are_not_rows_are_skipped_and_named() {
    let huge = row(&"x".repeat(9 << 20), None);
    let text = [
        &row("a", None),
        "null\n\n[1]\n{\"cut\n",
        &huge,
        &row("b", None),
    ]
    .concat();
    let chain = Scratch::holding(text);
    let mut rows = chain.rows(Filter::default()).unwrap();
    assert_eq!(ids(rows.by_ref()), ["a", "b"]);
    let skipped = rows.take_skipped();
    assert_eq!(numbers(&skipped), [2, 4, 5, 6]);
    assert_eq!(skipped.first()[3].to_string(), "line 6 is over 4 MiB");
}

#[test]
fn filters_narrow_one_another() {
    let chain = Scratch::holding(LEGACY);
    let ends = |filter: Filter| -> Vec<String> {
        let found = ids(chain.rows(filter).unwrap());
        found.iter().map(|id| id[34..].to_owned()).collect()
    };
    let executor = Filter::default().field("agent", "executor");
    assert_eq!(ends(executor.clone()), ["02", "03", "04"]);
    assert_eq!(ends(executor.clone().field("outcome", "pass")), ["04"]);
    assert_eq!(ends(Filter::default().field("cost_usd", "0.03")), ["02"]);
    let time = "2026-03-24T07:03:03Z".parse().unwrap();
    assert_eq!(ends(executor.clone().since(time)), ["03", "04"]);
    assert_eq!(ends(executor.until(time)), ["02"]);
}

#[test]
fn the_last_rows_come_with_a_count() {
    let chain =
        Scratch::holding([&row("a", None), "bad\n", &row("b", None), &row("c", None)].concat());
    let mut rows = chain.rows(Filter::default()).unwrap();
    assert_eq!(rows.keep_last(2).unwrap(), 3);
    assert_eq!(ids(rows.by_ref()), ["b", "c"]);
    assert_eq!(numbers(&rows.take_skipped()), [2]);
}

#[test]
fn a_follower_waits_for_a_half_written_row_and_survives_a_new_file() {
    let chain = Scratch::missing();
    let mut rows = chain.rows(Filter::default()).unwrap();
    let mut after = |text: &str| {
        chain.add_raw(text);
        rows.refresh().unwrap();
        (ids(rows.by_ref()).join(" "), numbers(&rows.take_skipped()))
    };
    assert_eq!(
        after("{\"event_id\":\"a\"}\n{\"event_"),
        ("a".into(), vec![])
    );
    assert_eq!(after(""), ("".into(), vec![]));
    assert_eq!(after("id\":\"b\"}"), ("b".into(), vec![]));
    assert_eq!(after("\n{\"torn"), ("".into(), vec![]));
    assert_eq!(
        after(&format!("\n{}", row("c", None))),
        ("c".into(), vec![3])
    );
    std::fs::remove_file(chain.path()).unwrap();
    assert_eq!(after(&row("d", None)), ("d".into(), vec![]));
}

#[test]
fn reading_from_any_byte_gives_the_whole_rows_after_it() {
    let text = "{\"event_id\":\"a\",\"x\":{\"event_id\":\"in\"}} \r\n\n{\"event_id\":\"b\"}\n";
    let folder = tempfile::tempdir().unwrap();
    let chain = gdd_event_chain::Chain::new(folder.path().join("events.jsonl"));
    std::fs::write(chain.path(), text).unwrap();
    let second = text.rfind('{').unwrap();
    for offset in 0..text.len() + 3 {
        let rows = chain.rows_from(offset as u64, Filter::default()).unwrap();
        let found: String = rows.map(|row| row.unwrap().id().to_owned()).collect();
        let wanted = [("a", 0), ("b", second)]
            .into_iter()
            .filter(|it| it.1 >= offset);
        assert_eq!(found, wanted.map(|it| it.0).collect::<String>(), "{offset}");
    }
}
