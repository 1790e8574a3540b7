//! What a review keeps, and what the proposer may do.

use gdd_review_broker::{
    Comment, Filter, PatchStatus, Pin, Priority, Remark, Role, Severity, Status, StoredDiff,
};

use crate::*;

fn text(broker: &Broker, diff: &StoredDiff) -> String {
    String::from_utf8(broker.change(diff).unwrap().text).unwrap()
}

#[test]
fn every_diff_reason_and_counter_patch_is_kept() {
    let broker = broker();
    let id = propose(&broker);
    broker
        .judge(&id, &person(), offering(rejection(), "three"))
        .unwrap();
    broker.accept_counter_patch(&id).unwrap();
    broker.submit(revision(&id, "four")).unwrap();
    broker
        .judge(&id, &person(), approval().because("Good"))
        .unwrap();

    let history = broker.history(&id).unwrap();
    let proposals = history.proposals.iter();
    let diffs: Vec<_> = proposals
        .map(|it| (it.round, text(&broker, it.diff.as_ref().unwrap())))
        .collect();
    assert_eq!(
        diffs,
        [(1, diff("two")), (1, diff("three")), (2, diff("four"))]
    );
    let reasons: Vec<_> = history
        .verdicts
        .iter()
        .map(|it| it.reason.as_deref())
        .collect();
    assert_eq!(reasons, [Some("Not yet"), Some("Good")]);
    let patch = &history.counter_patches[0];
    assert_eq!(
        (patch.status, text(&broker, &patch.diff)),
        (PatchStatus::Accepted, diff("three"))
    );
}

#[test]
fn an_approval_names_each_file_before_and_after() {
    let broker = broker();
    let id = propose(&broker);
    let review = broker.judge(&id, &person(), approval()).unwrap();
    let history = broker.history(&id).unwrap();
    let diff = history.proposal().unwrap().diff.as_ref().unwrap();
    let pin = |text: &str| Some(Pin::of(&Blob::new(Mode::File, text)));
    assert_eq!(
        (&diff.files[0].before, &diff.files[0].after),
        (&pin("one\n"), &pin("two\n"))
    );
    assert_eq!(
        review.diff_sha256,
        Some(pin(&crate::diff("two")).unwrap().sha256)
    );
    assert_eq!(
        history.standing_verdict().unwrap().proposal_id,
        Some(review.proposal_id)
    );
}

#[test]
fn a_counter_patch_may_be_applied_before_it_is_accepted() {
    let files = Files::new();
    let broker = Broker::in_memory(files.clone()).unwrap();
    let id = propose(&broker);
    broker
        .judge(&id, &person(), offering(rejection(), "three"))
        .unwrap();
    files.write("three");
    assert!(broker.accept_counter_patch(&id).is_ok());
}

#[test]
fn a_withdrawn_review_is_closed_unapproved() {
    let broker = broker();
    for verdict in [None, Some(rejection()), Some(approval())] {
        let id = propose(&broker);
        if let Some(verdict) = verdict {
            broker.judge(&id, &person(), verdict).unwrap();
        }
        let review = broker.withdraw(&id, &agent("coder"), None).unwrap();
        assert_eq!((review.status, review.approved), (Status::Closed, false));
        assert_eq!(
            refusal(broker.judge(&id, &person(), approval())),
            Code::WrongState
        );
    }
}

#[test]
fn a_retry_with_a_key_is_stored_once_even_after_the_tree_has_moved() {
    let files = Files::new();
    let broker = Broker::in_memory(files.clone()).unwrap();
    let keyed = |line| {
        let mut submission = submission(line);
        submission.idempotency_key = Some("try-1".to_owned());
        broker.submit(submission)
    };
    let first = keyed("two").unwrap();
    files.write("something else");
    let again = keyed("two").unwrap();
    assert_eq!((again.repeated, again.review), (true, first.review));
    assert_eq!(refusal(keyed("three")), Code::KeyReused);
    assert_eq!(broker.list(&Filter::default()).unwrap().total, 1);
}

#[test]
fn agents_take_turns_but_a_verdict_or_a_person_frees_the_turn() {
    let broker = broker();
    let id = propose(&broker);
    let say = |role, origin| broker.comment(&id, Comment::new(role, origin, "A word"));
    say(Role::Proposer, Origin::Mcp).unwrap();
    assert_eq!(refusal(say(Role::Proposer, Origin::Mcp)), Code::OutOfTurn);
    say(Role::Reviewer, Origin::Page).unwrap();
    say(Role::Reviewer, Origin::Page).unwrap();
    say(Role::Proposer, Origin::Mcp).unwrap();

    let ticket = claim(&broker, &id, "reviewer");
    broker.submit_verdict(&id, &ticket, rejection()).unwrap();
    say(Role::Proposer, Origin::Mcp).unwrap();
    let review = broker.review(&id).unwrap();
    assert_eq!((review.status, review.round), (Status::Pending, 1));
}

#[test]
fn a_finding_is_verified_only_where_the_change_has_its_place() {
    let broker = broker();
    let id = propose(&broker);
    let mut judgement = Judgement::new(Decision::ChangesRequested);
    let places = [("f", 1), ("f", 2), ("g", 1)];
    judgement.findings = places
        .map(|(path, line)| Remark::new(Severity::Error, "Hm").at(path, line))
        .into();
    let review = broker.judge(&id, &person(), judgement).unwrap();
    assert!(review.verdict_reason.unwrap().contains("f:1"));
    let findings = broker.history(&id).unwrap().findings;
    assert_eq!(
        findings.iter().map(|it| it.verified).collect::<Vec<_>>(),
        [true, false, false]
    );

    broker
        .dismiss(&id, &[findings[1].id], &person(), Some("No such line"))
        .unwrap();
    assert_eq!(broker.history(&id).unwrap().open_findings().count(), 2);
}

#[test]
fn blank_and_oversized_input_is_refused_and_nothing_is_stored() {
    let broker = broker();
    let attempt = |change: fn(&mut Submission)| {
        let mut submission = submission("two");
        change(&mut submission);
        refusal(broker.submit(submission))
    };
    assert_eq!(
        attempt(|it| it.intent = " \n".into()),
        Code::InvalidArgument
    );
    assert_eq!(
        attempt(|it| it.identity.phase.clear()),
        Code::InvalidArgument
    );
    assert_eq!(
        attempt(|it| it.revises = Some("nothing".into())),
        Code::NotFound
    );
    assert_eq!(
        attempt(|it| it.description = Some("x".repeat((1 << 20) + 1))),
        Code::TooLarge
    );
    assert_eq!(
        attempt(|it| it.diff = Some(Diff::Text(vec![b'+'; (32 << 20) + 1]))),
        Code::TooLarge
    );
    assert_eq!(
        attempt(|it| it.diff = Some(Diff::Unchecked(vec![b'+'; (32 << 20) + 1]))),
        Code::TooLarge
    );
    assert_eq!(
        attempt(|it| it.diff = Some(Diff::Text("Some prose".into()))),
        Code::InvalidDiff
    );
    assert_eq!(broker.cursor().unwrap(), 0);

    let id = propose(&broker);
    assert_eq!(
        refusal(broker.claim(&id, &agent(" "))),
        Code::InvalidArgument
    );
    let blank = Comment::new(Role::Reviewer, Origin::Mcp, " ");
    assert_eq!(refusal(broker.comment(&id, blank)), Code::InvalidArgument);
}

#[test]
fn plans_come_first_and_verification_last() {
    let broker = broker();
    for agent in ["gsd-verifier", "gsd-executor", "GSD-Planner"] {
        broker
            .submit(Submission::new(
                "Work",
                Identity::new(agent, "proposer", "3"),
            ))
            .unwrap();
    }
    let queue = broker.list(&Filter::default()).unwrap().rows;
    let order: Vec<_> = queue.iter().map(|it| it.priority).collect();
    assert_eq!(order, [Priority::Critical, Priority::Normal, Priority::Low]);
}

#[test]
fn four_rejections_and_an_approval_do_not_read_as_a_clean_record() {
    let broker = broker();
    let id = propose(&broker);
    for _ in 0..4 {
        broker.judge(&id, &person(), rejection()).unwrap();
        broker.submit(revision(&id, "three")).unwrap();
    }
    broker.judge(&id, &person(), approval()).unwrap();
    let stats = broker.stats(None).unwrap();
    let rates = [
        stats.approval_rate_pct,
        stats.first_pass_rate_pct,
        stats.verdict_approval_rate_pct,
    ];
    assert_eq!(rates, [Some(100.0), Some(0.0), Some(20.0)]);
}

#[test]
fn a_verdict_or_a_comment_holds_10_000_findings_and_no_more() {
    let broker = broker();
    let id = propose(&broker);
    let remarks = |count| vec![Remark::new(Severity::Info, "A nit").at("f", 1); count];
    let judge = |count| {
        let mut judgement = rejection();
        judgement.findings = remarks(count);
        broker.judge(&id, &person(), judgement)
    };
    let comment = |count| {
        let mut comment = Comment::new(Role::Reviewer, Origin::Page, "Nits");
        comment.findings = remarks(count);
        broker.comment(&id, comment)
    };

    let before = broker.history(&id).unwrap();
    for error in [judge(10_001).unwrap_err(), comment(10_001).unwrap_err()] {
        assert_eq!(error.code(), Code::TooLarge);
        assert!(error.to_string().contains("10,000"), "{error}");
    }
    assert_eq!(broker.history(&id).unwrap(), before);

    comment(10_000).unwrap();
    judge(10_000).unwrap();
    assert_eq!(broker.history(&id).unwrap().findings.len(), 20_000);
}
