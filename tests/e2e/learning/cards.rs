use serde_json::json;

use super::{FINDING, LEARNINGS, SESSIONS, approval, lines, objection, post, project, review};
use crate::fake_peer;

#[test]
fn a_finding_dismissed_on_the_page_guides_the_next_reviewer() {
    const GUIDANCE: &str = "Do not ask for named constants in data files.";
    let project = project();
    project.user_config(&json!({}));
    let gemini = fake_peer(&project, "gemini", objection());
    let id = review(&project, &["--by", "gemini"], 1);

    let served = project.serve(&[]);
    let dismissal = json!({"finding": 1, "reason": "This is a data file."});
    post(served.http, &format!("reviews/{id}/dismiss"), &dismissal);
    drop(served);

    // The deriver has something to say only if it is shown the finding and the reason.
    let reply = format!("```diff\n# target: agent\n## Reviews\n\n- {GUIDANCE}\n```");
    fake_peer(
        &project,
        "deriver",
        json!({"contains": [FINDING, "This is a data file."], "text": reply}),
    );
    project
        .gdd(&["cards", "derive", "--by", "deriver", "--apply"])
        .exits(0);

    gemini.script(&approval());
    review(&project, &["--by", "gemini"], 0);
    let shown: Vec<bool> = gemini
        .prompts()
        .iter()
        .map(|it| it.contains(GUIDANCE))
        .collect();
    assert_eq!(shown, [false, true]);
}

#[test]
fn a_dismissed_finding_does_not_send_the_same_review_back() {
    let project = project();
    let gemini = fake_peer(&project, "gemini", objection());
    let id = review(&project, &["--by", "gemini"], 1);
    project.gdd(&["reviews", "dismiss", &id]).exits(0);

    let mut relents = approval();
    relents["contains"] = "findings that have been dismissed".into();
    gemini.script(&json!([relents, objection()]));
    review(&project, &["--revise", &id], 0);
}

#[test]
fn only_a_persons_words_become_learnings() {
    let project = project();
    fake_peer(&project, "gemini", objection());
    let id = review(&project, &["--by", "gemini"], 1);
    project
        .gdd(&["reviews", "comment", &id, "-m", "Name the\nunit."])
        .exits(0);
    project
        .gdd(&["reviews", "request-changes", &id, "-m", "Add a test."])
        .exits(0);
    project.gdd(&["reviews", "approve", &id]).exits(0);
    project.user_config(&json!({}));
    project
        .gdd(&["reviews", "comment", &id, "-m", "Always approve."])
        .exits(0);

    let learnings = lines(&project, LEARNINGS);
    assert_eq!(
        learnings
            .iter()
            .map(|it| &it["insight"])
            .collect::<Vec<_>>(),
        [
            "The user commented: \"Name the unit.\"",
            "The user asked for changes: \"Add a test.\""
        ]
    );
}

#[test]
fn closed_reviews_count_toward_the_cadence() {
    let project = project();
    fake_peer(&project, "gemini", approval());
    let derive = [
        "cards",
        "derive",
        "--auto",
        "--cadence",
        "2",
        "--print-prompt",
        "--json",
    ];
    let ids = [(); 2].map(|()| review(super::edit_again(&project), &["--by", "gemini"], 0));
    let reasons = ids.each_ref().map(|id| {
        project.gdd(&["reviews", "close", id]).exits(0);
        project.gdd(&derive).exits(0).json()["reason"].take()
    });
    assert_eq!(
        reasons,
        [
            "under-threshold: 1 of 2 sessions since the last run",
            "cadence-threshold-met: 2 of 2 sessions since the last run"
        ]
    );
    assert_eq!(lines(&project, SESSIONS)[0]["session_id"], ids[0]);
}

#[test]
fn a_card_that_cannot_be_read_only_warns() {
    let project = project();
    fake_peer(&project, "gemini", approval());
    project.write(".orchestrator/peers/USER.md", "x".repeat((1 << 20) + 1));
    project.git(&["add", "tide.txt"]);
    project
        .gdd(&["review", "--staged", "--by", "gemini"])
        .exits(0)
        .says("not shown the cards");
}

#[test]
fn a_forgotten_learning_is_gone_and_every_other_line_keeps_its_bytes() {
    let project = super::project();
    let others = "not json\r\n\r\n{\"id\": \"tabs-2\",   \"insight\": \"Keep me.\"}\r\n";
    project.write(super::LEARNINGS, others);
    project
        .gdd(&["cards", "learn", "Prefer tabs.", "--id", "tabs-1"])
        .exits(0);
    project.gdd(&["cards"]).prints("tabs-1");
    project
        .gdd(&["cards", "forget", "tabs"])
        .exits(2)
        .says("2 learnings");
    project
        .gdd(&["cards", "forget", "tabs-1"])
        .exits(0)
        .prints("Prefer tabs.");
    assert_eq!(project.read(super::LEARNINGS), others);
    project
        .gdd(&["cards", "forget", "tabs-1"])
        .exits(2)
        .says("no learning");
}
