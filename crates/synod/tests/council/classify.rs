use gdd_synod::{Classification, Effort, Language, Mode, Request, Tier};

use crate::harness::settings;

fn classify(prompt: &str, pairs: &str) -> Classification {
    Request::new(prompt)
        .settings(settings(pairs))
        .classify()
        .unwrap()
}

/// The percentage of a labelled set that gets its mode. `--nocapture` shows the misses.
fn accuracy(set: &str) -> usize {
    let right = set.lines().filter(|line| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let found = classify(row["prompt"].as_str().unwrap(), "");
        let right = row["mode"] == found.mode.to_string();
        if !right {
            println!("{row} {:?}", found.signals);
        }
        right
    });
    let (right, all) = (right.count(), set.lines().count());
    println!("{right} of {all}");
    right * 100 / all
}

#[test]
fn most_labelled_prompts_get_their_mode() {
    assert!(accuracy(include_str!("../fixtures/classify.jsonl")) >= 85);
    assert!(accuracy(include_str!("../fixtures/classify-second.jsonl")) >= 85);
    assert!(accuracy(include_str!("../fixtures/classify-third.jsonl")) >= 85);
    assert!(accuracy(include_str!("../fixtures/classify-fourth.jsonl")) >= 75);
}

#[test]
fn pasted_words_do_not_count_and_no_signal_falls_back() {
    let found = classify(
        "Hmm.\n```\nreview this, brainstorm ideas\n```\nsrc/debug/fix.rs",
        "",
    );
    assert_eq!(
        (found.mode, found.fallback, found.signals),
        (Mode::General, true, vec!["review: pasted code".to_owned()])
    );
}

#[test]
fn a_question_on_what_to_do_is_design_and_allows_a_court() {
    for prompt in [
        "Should this queue move to Postgres?",
        "Postgres or SQLite for the job queue?",
        "Should our parser be rewritten in Rust?",
        "Should we keep the monorepo?",
        "Should I use Redis for my sessions?",
        "Should we merge the two services?",
        "Shouldn't these workers share one pool?",
        "Is it worth adding a CDN?",
        "Is it a good idea to vendor our dependencies?",
        "Does it make sense to shard this table?",
        "Would it be cleaner to poll, or should the server push?",
        "Would this app benefit from GraphQL?",
        "Is Kafka the right tool for this?",
        "Does our API really need versions?",
        "Can this job move to a cron schedule?",
        "We have ten users. Should this run on Kubernetes?",
        "이 큐를 Postgres로 옮겨야 할까요?",
    ] {
        let found = classify(prompt, "");
        assert_eq!(
            (found.mode, found.rounds),
            (Mode::Design, 3),
            "{prompt} {:?}",
            found.signals
        );
    }
}

#[test]
fn a_question_about_this_is_a_review_only_if_there_is_something_to_judge() {
    for (prompt, is_review) in [
        ("Does this library run on Windows?", false),
        ("Could this be a DNS problem?", false),
        ("Is it possible to nest transactions?", false),
        ("Will our licence allow forks?", false),
        ("Should this be a constant?\n```\nlet n = 3;\n```", true),
        ("Does this handle an empty list?\n```\nxs[0]\n```", true),
        ("Should we merge this PR?", true),
        ("Should this patch be accepted?", true),
        ("Is this safe to merge?", true),
        ("Review my patch. Should it be smaller?", true),
    ] {
        let found = classify(prompt, "");
        assert_eq!(
            found.mode == Mode::Review,
            is_review,
            "{prompt} {:?}",
            found.signals
        );
    }
}

#[test]
fn decomposed_hangul_reads_like_composed() {
    let found = classify("\u{1105}\u{1175}\u{1107}\u{1172} 해줘", "");
    assert_eq!(
        (found.mode, found.language),
        (Mode::Review, Language::Korean)
    );
}

#[test]
fn size_mode_and_switches_decide_the_plan() {
    let long = format!("Explain {}", "word ".repeat(199));
    for (prompt, pairs, plan) in [
        (
            "Explain monads",
            "",
            (Mode::General, Tier::Fast, Effort::Low, 2),
        ),
        ("Hmm", "", (Mode::General, Tier::Standard, Effort::Low, 2)),
        (
            "Explain this integral",
            "",
            (Mode::General, Tier::Standard, Effort::Low, 2),
        ),
        (
            "Explain\n```\nx\n```",
            "",
            (Mode::General, Tier::Standard, Effort::Medium, 3),
        ),
        (&long, "", (Mode::General, Tier::Deep, Effort::High, 4)),
        (
            "Design a cache",
            "",
            (Mode::Design, Tier::Standard, Effort::Low, 3),
        ),
        (
            "Brainstorm names",
            "",
            (Mode::Idea, Tier::Fast, Effort::Low, 3),
        ),
        (
            "Design a cache",
            "auto_classify=0",
            (Mode::General, Tier::Fast, Effort::Low, 2),
        ),
        (
            "Design a cache",
            "dynamic_rounds=0",
            (Mode::Design, Tier::Standard, Effort::Low, 4),
        ),
        (
            &long,
            "dynamic_rounds=0",
            (Mode::General, Tier::Deep, Effort::High, 3),
        ),
        (
            "Design a cache",
            "mode=debug tier=ultra rounds=4",
            (Mode::Debug, Tier::Ultra, Effort::Highest, 4),
        ),
    ] {
        let found = classify(prompt, pairs);
        assert_eq!(
            (found.mode, found.tier, found.effort, found.rounds),
            plan,
            "{prompt} {pairs}"
        );
    }
}

#[test]
fn blank_and_oversized_prompts_are_refused() {
    let refusal = |prompt: String| Request::new(prompt).classify().unwrap_err().to_string();
    assert_eq!(refusal(" \0\n".into()), "the prompt is blank");
    assert!(refusal("가".repeat(1_000_001)).contains("1,000,000 characters"));
    assert!(Request::new("가".repeat(1_000_000)).classify().is_ok());
}
