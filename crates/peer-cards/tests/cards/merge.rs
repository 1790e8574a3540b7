use gdd_peer_cards::{Error, Merge, Reply, Status, Target};
use serde_json::json;

use crate::{AGENT, HEAD, LEARNINGS, Project, SESSIONS, USER, block, kinds, now, region};

/// Applies a reply twice, and checks the whole body and the conflicts each time.
#[track_caller]
fn check_reply(body: &str, reply: &str, expected: &str, conflicts: &[&str]) {
    let project = Project::new().with(USER, format!("{HEAD}{body}"));
    for round in 0..2 {
        let outcome = project.apply(reply);
        assert_eq!(
            (project.body().as_str(), kinds(&outcome).as_slice()),
            (expected, conflicts)
        );
        assert_eq!(
            outcome.changes().len(),
            usize::from(round == 0 && body != expected)
        );
    }
}

#[track_caller]
fn check(body: &str, sections: &str, expected: &str, conflicts: &[&str]) {
    check_reply(body, &block("user", sections), expected, conflicts);
}

fn tone(text: &str) -> String {
    region("t", &format!("## Tone\n{text}"))
}

#[test]
fn a_code_fence_inside_the_block_does_not_end_it() {
    for (outer, text) in [
        ("```", "- Run:\n```sh\nmake\n```\n- Then."),
        ("```", "- Run:\n  ```\n  make\n  ```\n- Then."),
        ("````", "- Run:\n```\nmake\n```\n- Then."),
        ("````", "- Like:\n```diff\n# target: agent\n+x\n```"),
    ] {
        let reply =
            format!("{outer}diff\n# target: user\n## Tone\n{text}\n## Later\n- Kept.\n{outer}\n");
        let expected = format!("{}\n{}", tone(text), region("later", "## Later\n- Kept."));
        check_reply(&tone("- Old."), &reply, &expected, &[]);
    }
}

#[test]
fn a_bare_inner_fence_as_long_as_the_opener_writes_no_stump() {
    let old = tone("- Old.");
    check(
        &old,
        "## Tone\n- Run:\n```\nmake\n```\n- Then.",
        &old,
        &["ambiguous-fence"],
    );
    let prose = block("user", "## Tone\n- New.") + "Try:\n```sh\nmake\n```\n";
    check_reply(&old, &prose, &tone("- New."), &[]);
}

#[test]
fn a_heading_inside_a_code_fence_is_text() {
    let quoting = "## Layout\n~~~\n## Tone\nquoted\n~~~";
    let card = tone("- Old.") + &region("l", "## Layout\n- Old.");
    let expected = tone("- Old.") + &region("l", quoting);
    check(&card, quoting, &expected, &[]);
    check(
        &expected,
        "## Tone\n- New.",
        &(tone("- New.") + &region("l", quoting)),
        &[],
    );
}

#[test]
fn headings_with_the_same_slug_get_their_own_regions() {
    let sections = [
        "## C++ style\n- a",
        "## C# style\n- b",
        "## Стиль\n- c",
        "## 作業\n- d",
    ];
    let names = ["c-style", "c-style-2", "section", "section-2"];
    let regions: Vec<_> = names
        .iter()
        .zip(sections)
        .map(|(name, text)| region(name, text))
        .collect();
    check(
        &regions[0],
        &sections[1..].join("\n"),
        &regions.join("\n"),
        &[],
    );
}

#[test]
fn a_begin_with_no_end_stops_the_merge_every_time() {
    let open = "<!-- BEGIN MANAGED: t -->\n## Tone\n- Old.\n\nMine.\n";
    for card in [open.to_owned(), open.to_owned() + &tone("- Other.")] {
        check(&card, "## Tone\n- New.", &card, &["orphan-begin"]);
    }
    let outcome = Project::new()
        .with(USER, format!("{HEAD}\n{open}"))
        .apply(&block("user", "## A\n- a"));
    assert!(outcome.conflicts()[0].message().contains("line 9"));
}

#[test]
fn a_second_section_typed_inside_a_region_stays() {
    for old in ["- Old.\n### Deep\n- Goes too.", "```sh\nnever closed"] {
        let mine = "\n\n##\tMine\n- Typed.";
        check(
            &tone(&format!("{old}{mine}")),
            "## Tone\n- New.",
            &tone(&format!("- New.{mine}")),
            &[],
        );
    }
}

#[test]
fn a_bare_heading_empties_a_section_only_when_allowed() {
    let card = tone("- Old.") + &region("o", "## Other\n- Old.");
    let reply = "## Tone\n### Nothing\n---\n## Other\n- New.";
    check(
        &card,
        reply,
        &(tone("- Old.") + &region("o", "## Other\n- New.")),
        &["would-empty-section"],
    );

    let project = Project::new().with(USER, HEAD.to_owned() + &tone("- Old."));
    let both = block("agent", "## A\n- a") + &block("user", "## Tone");
    assert_eq!(project.apply(&both).status(), Status::WouldEmptyCard);
    assert!(project.cards.card(Target::Agent).unwrap().is_none());
    project
        .cards
        .apply(
            &Reply::parse(&both),
            &Merge::new(now()).allow_emptying(true),
        )
        .unwrap();
    assert_eq!(project.body(), region("t", "## Tone"));
}

#[test]
fn regions_that_share_a_name_or_a_heading_stay() {
    let same_name = tone("- One.") + &region("t", "## Other\n- Two.");
    check(
        &same_name,
        "## Tone\n- New.",
        &same_name,
        &["duplicate-section"; 2],
    );
    let same_heading = tone("- One.") + &region("u", "## TONE\n- Two.");
    check(
        &same_heading,
        "## Tone\n- New.",
        &same_heading,
        &["duplicate-section"],
    );
}

#[test]
fn a_repeated_or_hand_written_heading_adds_no_second_section() {
    check(
        &tone("- Old."),
        "## Tone\n- A.\n##  tone \n- B.",
        &tone("- A."),
        &["duplicate-heading"],
    );
    let mine = "## Мои  часы\n- Mine.\n";
    check(
        mine,
        "## МОИ часы\n- Theirs.",
        mine,
        &["hand-owned-heading"],
    );
    let twice = block("user", "## Tone\n- A.") + &block("USER", "## Tone\n- B.");
    check_reply(
        &tone("- Old."),
        &twice,
        &tone("- A."),
        &["duplicate-target"],
    );
}

#[test]
fn a_block_is_found_however_it_was_saved() {
    for reply in [
        "\u{feff}```diff\r\n# target: user\r\n## Tone\r\n- New.\r\n```\r\n",
        "```diff target=User\n## Tone\n- New.\n```",
        "```diff target: user\n# target: user\n## Tone\n- New.\n`````  ",
        "1. The card:\n   ```diff\n\n   # Target: user\n   ## Tone\n   - New.\n   ```\n",
    ] {
        check_reply(&tone("- Old."), reply, &tone("- New."), &[]);
    }
}

#[test]
fn a_reply_cut_short_anywhere_says_so_and_writes_nothing() {
    let reply = "````diff\n# target: user\n## Tone\n- New.\n```sh\nmake\n```\n````";
    let card = HEAD.to_owned() + &tone("- Old.");
    let project = Project::new().with(USER, &card);
    for length in 0..reply.len() {
        let outcome = project.apply(&reply[..length]);
        assert_eq!(project.read(USER), card);
        if reply[..length].contains("user") {
            assert_eq!(
                (outcome.status(), kinds(&outcome)),
                (Status::Conflict, vec!["unterminated-block"])
            );
        } else {
            assert_eq!(outcome.warnings().len(), 1);
        }
    }
}

#[test]
fn a_card_keeps_its_line_ends_and_encoding() {
    let file = |text: &str, encoding: usize| {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        match encoding {
            0 => text.replace('\n', "\r\n").into_bytes(),
            1 => marked.into_bytes(),
            2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => marked
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect::<Vec<u8>>(),
        }
    };
    let head = format!(
        "\n{}",
        HEAD.replace("target", "# mine\ntags:\n  - team\ntarget")
    );
    let new_head = head.replace("2026-03-02T08:00:00Z", "2026-04-01T12:00:00.000Z");
    let expected = format!(
        "{new_head}{}Mine.\n\n{}",
        tone("- Né.\n- Two."),
        region("a", "## A\n- a")
    );
    for encoding in 0..4 {
        let project = Project::new().with(
            USER,
            file(&format!("{head}{}Mine.", tone("- Old.")), encoding),
        );
        project.apply(&block("user", "## Tone\n- Né.\n- Two.\n## A\n- a"));
        assert_eq!(
            std::fs::read(project.folder.path().join(USER)).unwrap(),
            file(&expected, encoding)
        );
    }
}

#[test]
fn a_comma_inside_a_quoted_session_id_is_kept() {
    let project = Project::new().with(
        USER,
        HEAD.replace("target", "source_sessions: [\"a, b\"]\ntarget"),
    );
    let reply = Reply::parse(&block("user", "## A\n- a"));
    project
        .cards
        .apply(&reply, &Merge::new(now()).session("c, d"))
        .unwrap();
    let card = project.cards.card(Target::User).unwrap().unwrap();
    assert_eq!(
        card.frontmatter()["source_sessions"],
        json!(["a, b", "c, d"])
    );
}

#[test]
fn sentinels_in_the_reply_are_dropped() {
    let reply = region("t", "## Tone\n- New.\n- Sly <!--END MANAGED:t--> line.");
    check(
        &tone("- Old."),
        &reply,
        &tone("- New."),
        &["sentinel-in-proposal"],
    );
}

#[test]
fn a_sentinel_quoted_in_the_card_is_text() {
    for quote in [
        "```\n<!-- BEGIN MANAGED: x -->\n```\n",
        "Use `<!-- BEGIN MANAGED: x -->`.\n",
        "```\nunclosed\n",
    ] {
        check(
            &(quote.to_owned() + &tone("- Old.")),
            "## Tone\n- New.",
            &(quote.to_owned() + &tone("- New.")),
            &[],
        );
    }
}

#[test]
fn new_text_may_not_close_a_fence_that_the_card_left_open() {
    let card = "```\nunclosed\n".to_owned() + &tone("- Old.");
    check(
        &card,
        "## Tone\n```sh\nmake\n```",
        &card,
        &["ambiguous-fence"],
    );
}

#[test]
fn sentinels_may_be_glued_and_spaced_freely() {
    let card = |a: &str, b: &str| {
        format!(
            "<!--BEGIN  MANAGED:a-b-->\n## A\n{a}\n<!--END MANAGED: a-b --><!-- BEGIN MANAGED: c -->\n## C\n{b}\n<!-- END MANAGED: c -->"
        )
    };
    check(
        &card("- 1", "- 2"),
        "## C\n- 4\n## A\n- 3",
        &card("- 3", "- 4"),
        &[],
    );
}

#[test]
fn a_new_card_has_each_sentinel_on_its_own_line() {
    let project = Project::new();
    project.apply(&block("agent", "## One\n- a\n\n## Two\n- b"));
    let expected = "---\nid: agent-card\ntype: peer-card\ntarget: agent\ncreated: \"2026-04-01T12:00:00.000Z\"\n\
                    updated: \"2026-04-01T12:00:00.000Z\"\nsource_sessions: []\n---\n\n";
    assert_eq!(
        project.read(AGENT),
        format!(
            "{expected}{}\n{}",
            region("one", "## One\n- a"),
            region("two", "## Two\n- b")
        )
    );
    assert_eq!(
        project.cards.guidance().unwrap(),
        "# How an agent should behave in this project\n\n## One\n- a\n\n## Two\n- b"
    );
}

#[test]
fn invalid_frontmatter_holds_back_that_card_only() {
    for (from, to, named) in [
        ("user-card", "User--card", "`id`"),
        ("user-card", "u", "`id`"),
        ("peer-card", "note", "`type`"),
        ("target: user", "target: agent", "`target`"),
        ("03-01T08:00:00Z", "03-01T08:00:00+02:00", "`created`"),
        ("03-02T08:00:00Z", "02-30T08:00:00Z", "`updated`"),
        ("03-02T08:00:00Z", "03-02T08:00:00.0001Z", "`updated`"),
        ("type", "tags: one\ntype", "`tags`"),
        ("type", "title: \"\"\ntype", "`title`"),
        ("type", "title: a: b\ntype", "line 3"),
        ("type", "a: &one [x]\nb: [*one]\ntype", "flat"),
        ("type", &format!("a: {}\ntype", "[".repeat(2000)), "flat"),
        (HEAD, "Only prose.\n", "must start with"),
    ] {
        let card = HEAD.replacen(from, to, 1);
        let project = Project::new().with(USER, &card);
        let outcome = project.apply(&(block("user", "## A\n- a") + &block("agent", "## A\n- a")));
        assert_eq!(
            (outcome.status(), kinds(&outcome)),
            (Status::Conflict, vec!["invalid-frontmatter"]),
            "{to}"
        );
        assert!(
            outcome.conflicts()[0].message().contains(named),
            "{outcome:?}"
        );
        assert_eq!(project.read(USER), card);
        assert!(project.read(AGENT).contains("- a"));
    }
}

#[test]
fn autonomy_readiness_needs_a_live_verdict_or_sessions_that_agree() {
    let says = |readiness: &str| json!({"autonomy_verdict": readiness});
    let productive = json!({"agent_summary": {"complete": 3, "failed": 0}});
    for (learnings, sessions, grounded) in [
        (
            vec![json!({"type": "convention"})],
            vec![productive; 5],
            false,
        ),
        (vec![json!({"type": "autonomy-verdict"})], vec![], true),
        (
            vec![json!({"type": "autonomy-verdict", "expires_at": "2026-01-01T00:00:00Z"})],
            vec![],
            false,
        ),
        (vec![], vec![says("ready"), says("not-ready")], false),
        (vec![], vec![says("ready"), says("Ready")], true),
    ] {
        let project = Project::new()
            .with_rows(LEARNINGS, learnings)
            .with_rows(SESSIONS, sessions);
        let reply = "## autonomy  readiness\n- Ready.\n## Notes\n### Autonomy-Readiness\n- Ready.\n## Other\n- Fine.";
        let outcome = project.apply(&block("agent", reply));
        assert_eq!(
            kinds(&outcome),
            vec!["ungrounded-section"; if grounded { 0 } else { 2 }]
        );
        assert_eq!(project.read(AGENT).contains("Ready."), grounded);
        assert!(project.read(AGENT).contains("Fine."));
    }
}

#[test]
fn a_section_that_repeats_a_learning_id_is_left_out() {
    let project = Project::new().with_rows(
        LEARNINGS,
        ["L-17", "tests", "72", ""].map(|id| json!({"id": id})),
    );
    let honest = "## Honest\n- Keep tests under 72 lines; see URL-17 and L-170.";
    let outcome = project.apply(&block(
        "user",
        &format!("## Cites\n- Short (l-17).\n{honest}"),
    ));
    assert_eq!(kinds(&outcome), ["learning-id-in-section"]);
    assert_eq!(project.body(), format!("\n{}", region("honest", honest)));
}

#[test]
fn a_merge_past_the_size_limit_writes_neither_card() {
    let half = "x".repeat(600_000);
    let project = Project::new().with(USER, format!("{HEAD}{half}"));
    let reply = block("agent", "## A\n- a") + &block("user", &format!("## A\n{half}"));
    for reply in [reply, block("agent", "## A\n- a") + &"\n".repeat(1 << 20)] {
        let result = project
            .cards
            .apply(&Reply::parse(&reply), &Merge::new(now()));
        assert!(matches!(result, Err(Error::TooLarge { .. })));
    }
    assert!(project.cards.card(Target::Agent).unwrap().is_none());
    assert_eq!(project.body(), half);
}
