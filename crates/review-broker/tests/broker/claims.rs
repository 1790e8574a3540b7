//! Who may give a verdict, and on what.

use std::time::Duration;

use gdd_review_broker::{Comment, Filter, PatchStatus, Remark, Role, Severity, Status};

use crate::*;

fn ticket(reviewer: Option<&str>, generation: Option<i64>) -> Ticket {
    let mut ticket = Ticket::new(Origin::Mcp);
    (ticket.reviewer, ticket.generation) = (reviewer.map(str::to_owned), generation);
    ticket
}

#[test]
fn a_late_approval_cannot_land_on_a_diff_that_its_author_never_saw() {
    let broker = broker();
    let id = propose(&broker);
    let first = claim(&broker, &id, "slow");
    broker.submit(revision(&id, "three")).unwrap();
    claim(&broker, &id, "quick");

    let approve = |ticket| broker.submit_verdict(&id, &ticket, approval());
    assert_eq!(refusal(approve(first)), Code::StaleClaim);
    assert_eq!(
        refusal(approve(ticket(Some("slow"), None))),
        Code::StaleClaim
    );
    assert_eq!(
        refusal(approve(ticket(None, None))),
        Code::GenerationRequired
    );
    assert!(approve(ticket(Some("quick"), None)).unwrap().approved);
}

#[test]
fn a_reviewer_who_claims_twice_must_say_which_claim_is_meant() {
    let broker = broker();
    let id = propose(&broker);
    claim(&broker, &id, "again");
    broker.submit(revision(&id, "three")).unwrap();
    let second = claim(&broker, &id, "again");

    let unfenced = broker.submit_verdict(&id, &ticket(Some("again"), None), approval());
    assert_eq!(refusal(unfenced), Code::GenerationRequired);
    assert!(broker.submit_verdict(&id, &second, approval()).is_ok());
}

#[test]
fn a_client_cannot_answer_in_the_name_of_a_person() {
    let broker = broker();
    let id = propose(&broker);
    let remark = Judgement::new(Decision::Comment).because("Reading it");
    let held = broker.judge(&id, &person(), remark).unwrap();
    assert!(held.status.is_claimed());
    let forged = ticket(Some("owner"), Some(held.claim_generation));
    assert_eq!(
        refusal(broker.submit_verdict(&id, &forged, approval())),
        Code::StaleClaim
    );
}

#[test]
fn of_racing_claims_one_wins() {
    let broker = broker();
    let id = propose(&broker);
    let won = std::thread::scope(|scope| {
        let racers: Vec<_> = (0..8)
            .map(|_| scope.spawn(|| broker.claim(&id, &agent("racer"))))
            .collect();
        let results = racers.into_iter().map(|racer| racer.join().unwrap());
        results.filter(Result::is_ok).count()
    });
    assert_eq!(won, 1);
}

#[test]
fn a_claim_expires_or_is_released_and_its_ticket_dies_with_it() {
    let broker = broker();
    let id = propose(&broker);
    let silent = claim(&broker, &id, "silent");
    for patient in [None, Some(Duration::from_secs(3600))] {
        assert!(broker.expire_claims(patient).unwrap().is_empty());
    }
    assert_eq!(
        broker.expire_claims(Some(Duration::ZERO)).unwrap(),
        [id.as_str()]
    );

    let next = claim(&broker, &id, "next");
    assert_eq!(
        refusal(broker.submit_verdict(&id, &silent, approval())),
        Code::StaleClaim
    );
    assert_eq!(refusal(broker.release(&id, &silent)), Code::StaleClaim);
    assert_eq!(broker.release(&id, &next).unwrap().status, Status::Pending);
}

#[test]
fn a_diff_that_stopped_fitting_is_neither_claimed_nor_approved() {
    let files = Files::new();
    let broker = Broker::in_memory(files.clone()).unwrap();
    let (claimed, pending) = (propose(&broker), propose(&broker));
    let ticket = claim(&broker, &claimed, "reviewer");
    files.write("something else");

    let late = broker.submit_verdict(&claimed, &ticket, approval());
    assert_eq!(refusal(late), Code::InvalidDiff);
    let sent_back = broker.claim(&pending, &agent("reviewer")).unwrap();
    assert_eq!(
        (sent_back.ticket, sent_back.review.status),
        (None, Status::ChangesRequested)
    );

    // Applying the very diff that is under review changes nothing that the reviewer saw.
    files.write("two");
    assert!(broker.submit_verdict(&claimed, &ticket, approval()).is_ok());
}

#[test]
fn a_counter_patch_cannot_replace_an_approved_diff() {
    let broker = broker();
    let id = propose(&broker);
    let ticket = claim(&broker, &id, "reviewer");
    let aside = offering(
        Judgement::new(Decision::Comment).because("Or this"),
        "three",
    );
    broker.submit_verdict(&id, &ticket, aside).unwrap();
    let approved = broker.submit_verdict(&id, &ticket, approval()).unwrap();

    assert_eq!(approved.counter_patch_status, Some(PatchStatus::Superseded));
    assert_eq!(refusal(broker.accept_counter_patch(&id)), Code::WrongState);
    assert_eq!(broker.review(&id).unwrap(), approved);
}

#[test]
fn accepting_a_patch_ends_the_claim_of_someone_who_has_not_read_it() {
    let broker = broker();
    let id = propose(&broker);
    let author = claim(&broker, &id, "author");
    broker
        .submit_verdict(&id, &author, offering(rejection(), "three"))
        .unwrap();
    broker
        .comment(&id, Comment::new(Role::Proposer, Origin::Mcp, "Why?"))
        .unwrap();
    let other = claim(&broker, &id, "other");

    assert_eq!(
        broker.accept_counter_patch(&id).unwrap().status,
        Status::Pending
    );
    assert_eq!(
        refusal(broker.submit_verdict(&id, &other, approval())),
        Code::WrongState
    );
}

#[test]
fn a_verdict_on_a_round_that_was_revised_is_refused() {
    let broker = broker();
    let id = propose(&broker);
    let mut judgement = approval();
    judgement.seen = Some(broker.review(&id).unwrap().proposal_id);
    broker.submit(revision(&id, "three")).unwrap();
    assert_eq!(
        refusal(broker.judge(&id, &person(), judgement)),
        Code::StaleRound
    );
    assert_eq!(broker.review(&id).unwrap().status, Status::Pending);
}

#[test]
fn a_person_overrules_anyone_and_a_script_no_person() {
    let broker = broker();
    let id = propose(&broker);
    let ticket = claim(&broker, &id, "stamp");
    broker.submit_verdict(&id, &ticket, approval()).unwrap();
    let mut objection = rejection();
    objection
        .findings
        .push(Remark::new(Severity::Error, "Wrong word").at("f", 1));
    assert!(!broker.judge(&id, &person(), objection).unwrap().approved);

    let verdicts = broker.history(&id).unwrap().verdicts;
    let told: Vec<_> = verdicts
        .iter()
        .map(|it| (it.origin, it.overrules))
        .collect();
    assert_eq!(
        told,
        [
            (Some(Origin::Mcp), None),
            (Some(Origin::Page), Some(verdicts[0].id))
        ]
    );

    let script = Actor::new("owner", Origin::Script);
    assert_eq!(
        refusal(broker.judge(&id, &script, approval())),
        Code::NeedsPerson
    );
    assert_eq!(
        refusal(broker.dismiss(&id, &[], &script, None)),
        Code::NeedsPerson
    );
    let trusting = broker.with_trusted_scripts(true);
    assert!(trusting.judge(&id, &script, approval()).unwrap().approved);
}

#[test]
fn past_the_limit_of_rounds_only_a_person_may_judge() {
    let broker = broker().with_max_rounds(2);
    let id = propose(&broker);
    for line in ["three", "four"] {
        let ticket = claim(&broker, &id, "picky");
        broker.submit_verdict(&id, &ticket, rejection()).unwrap();
        broker.submit(revision(&id, line)).unwrap();
    }
    assert_eq!(
        refusal(broker.claim(&id, &agent("picky"))),
        Code::NeedsPerson
    );
    let mut for_agents = Filter::default();
    for_agents.for_agents = true;
    assert_eq!(broker.list(&for_agents).unwrap().total, 0);
    assert!(broker.judge(&id, &person(), approval()).unwrap().approved);
}

#[test]
fn replies_within_a_round_are_capped_like_rounds() {
    let broker = broker().with_max_rounds(2);
    let id = propose(&broker);
    for _ in 0..2 {
        let ticket = claim(&broker, &id, "picky");
        broker.submit_verdict(&id, &ticket, rejection()).unwrap();
        broker
            .comment(&id, Comment::new(Role::Proposer, Origin::Mcp, "Look again"))
            .unwrap();
    }
    assert_eq!(
        refusal(broker.claim(&id, &agent("picky"))),
        Code::NeedsPerson
    );
}
