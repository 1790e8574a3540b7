use gdd_event_chain::{Error, WalkEnd};
use serde_json::json;

use crate::{LEGACY, Scratch, expected, ids, numbers, row, untidy};

#[test]
fn walks_match_the_earlier_tool_and_say_why_they_stop() {
    let id = |end: &str| format!("00000000-0000-4000-8000-0000000000{end}");
    let ends = [
        WalkEnd::Root,
        WalkEnd::Root,
        WalkEnd::Root,
        WalkEnd::MissingParent(id("99")),
        WalkEnd::Repeat(id("07")),
        WalkEnd::UnknownId,
    ];
    for text in [LEGACY, &untidy(LEGACY)] {
        let chain = Scratch::holding(text);
        for (case, end) in expected("walks").as_array().unwrap().iter().zip(&ends) {
            let mut walk = chain.walk(case["from"].as_str().unwrap()).unwrap();
            assert_eq!(json!(ids(walk.by_ref())), case["ids"]);
            assert_eq!(walk.end(), Some(end));
        }
    }
}

#[test]
fn the_last_whole_row_with_an_id_wins() {
    let chain = Scratch::holding(row("child", Some("p")) + &row("p", Some("old")));
    chain.add_raw("null\n{ \"parent_event_id\": \"new\", \"event_id\": \"\\u0070\" }\n");
    chain.add_raw(row("new", None) + "{\"event_id\":\"p\",\"parent_event_id\":\"torn");
    let mut walk = chain.walk("child").unwrap();
    assert_eq!(ids(walk.by_ref()), ["child", "p", "new"]);
    assert_eq!(numbers(walk.skipped()), [3, 6]);
}

#[test]
fn any_unique_prefix_will_do_and_a_whole_id_comes_first() {
    let chain = Scratch::holding(
        ["abc", "abd", "abd", "ab", "x1", "x2"]
            .map(|id| row(id, None))
            .concat(),
    );
    chain.add_raw(row("twice", None).repeat(2));
    assert_eq!(chain.resolve("t").unwrap().unwrap(), "twice");
    assert_eq!(chain.resolve("ab").unwrap().unwrap(), "ab");
    assert_eq!(chain.resolve("").unwrap(), None);
    assert!(matches!(chain.walk("x"), Err(Error::Ambiguous { .. })));
}

#[test]
fn a_long_story_is_followed_in_any_order_of_rows() {
    const ROWS: u32 = 3001;
    for stride in [1, ROWS - 1, 1237] {
        let rows = (0..ROWS).map(|place| place * stride % ROWS).map(|number| {
            let parent = number.checked_sub(1).map(|parent| parent.to_string());
            row(&number.to_string(), parent.as_deref())
        });
        let chain = Scratch::holding(rows.collect::<String>());
        let wanted: Vec<String> = (0..ROWS).rev().map(|number| number.to_string()).collect();
        assert_eq!(ids(chain.walk("3000").unwrap()), wanted);
    }
}

#[test]
fn finishing_a_long_walk_ends_where_stepping_does() {
    let story = |first_parent: Option<&str>, more: &str| {
        let parent = |number: u32| number.checked_sub(1).map(|it| it.to_string());
        let rows = (0..1100).map(|it| row(&it.to_string(), parent(it).as_deref().or(first_parent)));
        Scratch::holding(rows.collect::<String>() + more)
    };
    let mut chains = vec![story(None, ""), story(Some("lost"), "")];
    for id in ["0", "255", "256", "257", "700", "1024", "1099"] {
        chains.push(story(Some(id), ""));
        chains.push(story(None, &row(id, Some("100"))));
    }
    for chain in chains {
        for start in ["1099", "1024", "600"] {
            let (mut stepping, mut leaping) =
                (chain.walk(start).unwrap(), chain.walk(start).unwrap());
            let steps = ids(stepping.by_ref());
            let (count, last) = leaping.finish().unwrap().unwrap();
            assert_eq!(
                (count as usize, last.id()),
                (steps.len(), steps.last().unwrap().as_str())
            );
            assert_eq!(leaping.end(), stepping.end());
        }
    }
}

/// The earlier tool read the file into one string, which Node caps at 512 MiB.
#[cfg(unix)]
#[test]
fn a_file_too_large_for_one_string_can_be_appended_to() {
    let chain = Scratch::holding(row("root", None));
    let file = std::fs::File::options().write(true).open(chain.path());
    file.unwrap().set_len(5 << 30).unwrap();
    chain.add_raw(format!("\n{}", row("last", Some("root"))));
    let since = chain.path().metadata().unwrap().len();
    let event = [gdd_event_chain::NewEvent::new("a", "pass").id("next")];
    let end = chain.append_once(&event, since).unwrap();
    assert!(end > since);
    assert_eq!(chain.append_once(&event, since).unwrap(), end);
}
