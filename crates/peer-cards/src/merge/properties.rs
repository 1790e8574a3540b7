//! What holds for any card and any reply.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::fuzzing::{card, merged, nothing_is_lost, stored_form_means_the_same};

const HEAD: &str = "---\nid: user-card\ntype: peer-card\ntarget: user\n\
                    created: 2026-03-01T08:00:00Z\nupdated: 2026-03-01T08:00:00Z\n---\n";
const HEADINGS: &[&str] = &[
    "Tone",
    " tone ",
    "C++ style",
    "C# style",
    "作業",
    "Стиль",
    "İş",
    "Tests",
];

fn config() -> Config {
    Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    }
}

fn heading_line() -> impl Strategy<Value = String> {
    select(HEADINGS).prop_map(|heading| format!("## {heading}"))
}

fn words() -> impl Strategy<Value = String> {
    proptest::collection::vec(select(&["a", "b", "é", "潮", "🌊", " ", "#"][..]), 1..6)
        .prop_map(|parts| format!("- {}.", parts.concat()))
}

/// Lines that have a meaning in the format, and some that have none.
fn wild_text() -> impl Strategy<Value = String> {
    let marks = &[
        "```",
        "````",
        "~~~",
        "```sh",
        "  ```",
        "```diff",
        "````diff target=user",
        "# target: user",
        "## ",
        "##",
        "### Deep",
        "---",
        "",
        " ",
        "\r",
        "\u{feff}",
        "\u{a0}",
        "`",
        "<!--",
        "-->",
        "<!-- BEGIN MANAGED: tone -->",
        "<!-- END MANAGED: tone -->",
        "<!--BEGIN MANAGED:section-->",
        "<!--END MANAGED:section-->",
    ][..];
    let line = prop_oneof![
        4 => heading_line(),
        6 => words(),
        4 => select(marks).prop_map(str::to_owned),
        1 => words().prop_map(|words| format!("```sh\n## Tone\n{words}\n```")),
        1 => proptest::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter),
    ];
    let end = select(&["\n", "\n", "\n", "\n", "\n", "\n", "\r\n", ""][..]);
    proptest::collection::vec((line, end), 0..9).prop_map(|lines| {
        lines
            .iter()
            .map(|(line, end)| format!("{line}{end}"))
            .collect()
    })
}

fn wild_body() -> impl Strategy<Value = String> {
    let region = (
        select(&["a", "b", "c", "tone", "section"][..]),
        heading_line(),
        wild_text(),
    )
        .prop_map(|(name, heading, text)| {
            format!(
                "<!-- BEGIN MANAGED: {name} -->\n{heading}\n{text}<!-- END MANAGED: {name} -->\n"
            )
        });
    proptest::collection::vec(prop_oneof![wild_text(), region], 0..4)
        .prop_map(|parts| parts.concat())
}

fn wild_reply() -> impl Strategy<Value = String> {
    (
        heading_line(),
        wild_text(),
        prop_oneof![4 => Just(String::new()), 1 => wild_text()],
    )
        .prop_map(|(heading, inside, after)| {
            format!("````diff\n# target: user\n{heading}\n{inside}\n````\n{after}")
        })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_text_is_read_without_a_panic(front in wild_text(), body in wild_body(), reply in wild_text()) {
        let text = format!("---\n{front}\n---\n{body}");
        let read = card(&text);
        prop_assert!(read.guidance().len() <= body.len() + front.len() + 5);
        prop_assert_eq!(merged(&text, &reply, 1, true), text);
    }

    #[test]
    fn nothing_is_lost_and_a_second_merge_changes_nothing(body in wild_body(), reply in wild_reply(), allow_emptying: bool) {
        nothing_is_lost(&format!("{HEAD}{body}"), &reply, allow_emptying);
    }

    /// The card is built from parts, so the expected bytes owe nothing to the parser.
    #[test]
    fn exactly_the_proposed_sections_change(
        parts in proptest::collection::vec((words(), 0..3_usize, words(), proptest::option::of(words())), 1..6),
        line_end in select(&["\n", "\r\n"][..]),
    ) {
        let (mut before, mut after, mut reply) = (String::new(), String::new(), String::new());
        for (n, (own, style, old, new)) in parts.iter().enumerate() {
            let own = match style {
                0 => format!("{own}  \n\n\n"),
                1 => format!("## Mine {n}\n{own}\n"),
                _ => format!("```\n<!-- BEGIN MANAGED: r{n} -->\n## Topic {n}\n{own}\n```\n"),
            };
            let part = |text: &str| {
                format!("{own}<!-- BEGIN MANAGED: r{n} -->\n## Topic {n}\n{text}\n\n## Kept {n}\n{old}\n<!-- END MANAGED: r{n} -->\n")
            };
            before += &part(old);
            after += &part(new.as_ref().unwrap_or(old));
            if let Some(new) = new {
                reply = format!("## Topic {n}\n{new}\n## Mine {n}\n{reply}");
            }
        }
        let text = format!("{HEAD}{before}").replace('\n', line_end);
        let result = card(&merged(&text, &format!("```diff target=user\n{reply}```"), 1, false));
        prop_assert_eq!(result.body(), after.replace('\n', line_end));
    }

    #[test]
    fn a_stored_proposal_means_what_the_reply_meant(before in wild_text(), first in wild_reply(), second in wild_reply()) {
        stored_form_means_the_same(&format!("{before}\n{first}\n{}", second.replace("user", "agent")));
    }
}
