use gdd_peer_cards::{Error, Merge, Outcome, Reply, Settings, Status};
use serde_json::json;

use crate::{AGENT, HEAD, LEARNINGS, Project, USER, block, kinds, now};

const PENDING: &str = ".orchestrator/dialectic-pending.md";

impl Project {
    fn propose(&self, settings: &Settings, reply: &Reply) -> Outcome {
        self.cards
            .receive(
                &self.prompt(settings),
                reply,
                &Merge::new(now()).preview(true).session("s1"),
            )
            .unwrap()
    }

    fn apply_pending(&self) -> Outcome {
        self.cards.apply_pending(&Merge::new(now())).unwrap()
    }
}

#[test]
fn a_preview_is_stored_and_later_applied_as_shown() {
    let project = Project::new().with(USER, HEAD);
    let proposed = block("user", "## A\n- a");
    let preview = project.propose(
        &Settings::new(),
        &Reply::parse(&format!("Prose.\n{proposed}More."))
            .model("m")
            .usage(9, 4),
    );
    assert_eq!(project.read(USER), HEAD);
    assert_eq!(
        project.read(".orchestrator/dialectic-last-run"),
        "2026-04-01T12:00:00.000Z\n"
    );
    assert_eq!(
        project.read(PENDING),
        format!(
            "---\ngenerated_at: 2026-04-01T12:00:00.000Z\nsource_session: \"s1\"\nmodel: \"m\"\n\
             input_tokens: 9\noutput_tokens: 4\nlearnings_in: 0\nsessions_in: 0\ncards_targeted: [\"user\"]\n\
             user_sha256: \"14d2d746cd1a66c9f46db5b5b6685543583f36beddae881ec0107301d7d41a6e\"\n\
             agent_sha256: \"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855\"\n\
             autonomy_grounded: false\nschema_version: 1\n---\n\n{proposed}"
        )
    );

    project.propose(&Settings::new(), &Reply::parse("Nothing to add."));
    assert_eq!(
        project.apply_pending().changes()[0].diff(),
        preview.changes()[0].diff()
    );
    assert!(project.read(USER).contains("source_sessions: [\"s1\"]"));
    assert!(matches!(
        project.cards.apply_pending(&Merge::new(now())),
        Err(Error::NothingPending)
    ));
}

#[test]
fn a_card_edited_while_the_model_thinks_waits_for_force() {
    let project = Project::new().with(USER, HEAD);
    let prompt = project.prompt(&Settings::new());
    project.write(USER, format!("{HEAD}Mine.\n"));
    let reply = Reply::parse(&(block("user", "## A\n- a") + &block("agent", "## B\n- b")));
    let first = project
        .cards
        .receive(&prompt, &reply, &Merge::new(now()))
        .unwrap();
    for outcome in [first, project.apply_pending()] {
        assert_eq!(
            (outcome.status(), kinds(&outcome)),
            (Status::Conflict, vec!["stale-proposal"])
        );
    }
    assert_eq!(project.body(), "Mine.\n");
    assert!(project.read(AGENT).contains("- b"));

    project
        .cards
        .apply_pending(&Merge::new(now()).force(true))
        .unwrap();
    assert!(project.body().starts_with("Mine.\n") && project.body().contains("- a"));
    assert!(!project.cards.has_pending());
}

#[test]
fn what_a_preview_refused_is_refused_later_too() {
    let rows = [
        json!({"confidence": 0.9}),
        json!({"type": "autonomy-verdict", "confidence": 0.1}),
    ];
    let project = Project::new().with_rows(LEARNINGS, rows);
    let reply = block("agent", "## Autonomy Readiness\n- Ready.")
        + &block("user", "## A\n- a\n```\nx\n```");
    let preview = project.propose(&Settings::new().learnings(1), &Reply::parse(&reply));
    for outcome in [preview, project.apply_pending()] {
        assert_eq!(kinds(&outcome), ["ungrounded-section", "ambiguous-fence"]);
        assert!(outcome.changes().is_empty());
    }
}

#[test]
fn a_proposal_with_no_digests_applies_unchecked() {
    let head = "---\ngenerated_at: 2026-03-30T10:00:00.000Z\nsource_session: \"unknown\"\nmodel: \"haiku\"\n\
                input_tokens: null\ncards_targeted: null\n---\n\n";
    let project = Project::new()
        .with(USER, HEAD)
        .with(PENDING, head.to_owned() + &block("user", "## A\n- a"));
    assert_eq!(project.apply_pending().changes().len(), 1);
    assert!(!project.read(USER).contains("unknown"));
}

#[test]
fn a_newer_or_damaged_proposal_is_refused_untouched() {
    let newer = format!(
        "---\nschema_version: 2\n---\n{}",
        block("user", "## A\n- a")
    );
    for (text, blocks_deriving) in [
        (newer.as_str(), true),
        ("---\nmodel: x\n---\nProse.", false),
        ("---\n[", false),
    ] {
        let project = Project::new().with(PENDING, text);
        let error = project.cards.apply_pending(&Merge::new(now())).unwrap_err();
        assert_eq!(matches!(error, Error::Newer { .. }), blocks_deriving);
        assert_eq!(matches!(error, Error::Damaged { .. }), !blocks_deriving);
        assert_eq!(project.cards.inputs(now()).is_err(), blocks_deriving);
        assert_eq!(project.read(PENDING), text);
    }
}
