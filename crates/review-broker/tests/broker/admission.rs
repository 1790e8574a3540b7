//! What earlier verdicts mean for a change that comes back, and for the gate.

use gdd_review_broker::diff::{Change, FileChange};
use gdd_review_broker::gate::{Checkout, Coverage, Reason, Step};
use gdd_review_broker::{Pin, Proposer, Receipt, Status};

use crate::*;

/// A file's path, and its line before and after. An empty line is no file.
pub(crate) type Edit<'a> = (&'a str, &'a str, &'a str);

const A: Edit = ("a", "a0", "a1");
const B: Edit = ("b", "b0", "b1");
const A_MENDED: Edit = ("a", "a0", "a2");
const B_MENDED: Edit = ("b", "b0", "b2");
const STRAY: Edit = ("test.log", "", "ok");

fn blob(line: &str) -> Option<Blob> {
    (!line.is_empty()).then(|| Blob::new(Mode::File, format!("{line}\n")))
}

pub(crate) fn change(edits: &[Edit]) -> Diff {
    let file = |(path, before, after): &Edit| FileChange::new(*path, blob(before), blob(after));
    Diff::Ready(Change::pinned(edits.iter().map(file).collect()).unwrap())
}

pub(crate) fn from_agent(edits: &[Edit]) -> Submission {
    let mut submission = Submission::new("Work", Identity::new("coder", "proposer", "1"));
    submission.diff = Some(change(edits));
    submission.proposer = Some(Proposer::Agent);
    submission
}

/// The files before the change that is gated.
pub(crate) struct Base<'a>(pub(crate) &'a [(&'a str, &'a str)]);

impl Checkout for Base<'_> {
    fn base_version(&self, path: &str) -> io::Result<Option<Pin>> {
        let found = self.0.iter().find(|file| file.0 == path);
        Ok(found.and_then(|file| blob(file.1)).as_ref().map(Pin::of))
    }
}

pub(crate) fn steps(edits: &[Edit]) -> Vec<Step> {
    let pin = |line| blob(line).as_ref().map(Pin::of);
    let step = |&(path, before, after)| Step::new(path, pin(before), pin(after));
    edits.iter().map(step).collect()
}

/// Why each file that is not covered is not.
pub(crate) fn gaps(broker: &Broker, base: &Base, edits: &[Edit]) -> Vec<Reason> {
    let (mut gate, steps) = (broker.gate(base).with_overrides(true), steps(edits));
    gate.consider(&steps).unwrap();
    let gap = |step| match gate.check(step).unwrap() {
        Coverage::Uncovered { reason, .. } => Some(reason),
        _ => None,
    };
    steps.iter().filter_map(gap).collect()
}

fn model() -> Actor {
    Actor::new("model", Origin::Peer)
}

fn script() -> Actor {
    Actor::new("coder", Origin::Script)
}

fn send(broker: &Broker, edits: &[Edit]) -> Receipt {
    broker.submit(from_agent(edits)).unwrap()
}

/// Has these edits judged in a review of their own, and returns its id.
fn judged(broker: &Broker, edits: &[Edit], by: &Actor, judgement: Judgement) -> String {
    let mut submission = from_agent(edits);
    submission.proposer = None;
    let id = broker.submit(submission).unwrap().review.id;
    broker.judge(&id, by, judgement).unwrap().id
}

fn reaches_a_model(broker: &Broker, submission: Submission) -> bool {
    let id = broker.submit(submission).unwrap().review.id;
    broker.claim(&id, &model()).is_ok()
}

#[test]
fn a_persons_no_stands_until_one_of_its_files_has_changed() {
    for (edits, is_lifted) in [
        (&[A, B][..], false),
        (&[B, A, STRAY], false),
        (&[A], false),
        (&[B, STRAY], false),
        (&[("a", "other base", "a1")], false),
        (&[A, ("b", "b1", "b0")], false),
        (&[A, B_MENDED], true),
        (&[A_MENDED], true),
        (&[STRAY], true),
    ] {
        for is_withdrawn in [false, true] {
            let broker = broker();
            let id = judged(&broker, &[A, B], &person(), rejection());
            if is_withdrawn {
                broker.withdraw(&id, &script(), None).unwrap();
            }
            let reached = reaches_a_model(&broker, from_agent(edits));
            assert_eq!(reached, is_lifted, "{edits:?}, withdrawn: {is_withdrawn}");
        }
    }
}

#[test]
fn a_persons_no_holds_for_a_checkout_with_other_line_ends() {
    let on_disk = || {
        let mut submission = from_agent(&[]);
        let text = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-one\r\n+two\r\n";
        submission.diff = Some(Diff::Text(text.into()));
        submission
    };
    let in_git = || from_agent(&[("f", "one", "two")]);
    for (first, second) in [(on_disk(), in_git()), (in_git(), on_disk())] {
        let files = Files::new();
        files.write("one\r");
        let broker = Broker::in_memory(files).unwrap();
        let id = broker.submit(first).unwrap().review.id;
        broker.judge(&id, &person(), rejection()).unwrap();
        broker.withdraw(&id, &script(), None).unwrap();
        assert!(!reaches_a_model(&broker, second));
    }
}

#[test]
fn a_plan_that_a_person_turned_down_reaches_no_model_in_another_review() {
    let plan = |text: &str| {
        let mut submission = from_agent(&[]);
        (submission.diff, submission.description) = (None, Some(text.to_owned()));
        submission
    };
    let broker = broker();
    let id = broker.submit(plan("Drop the table")).unwrap().review.id;
    broker.judge(&id, &person(), rejection()).unwrap();
    assert!(!reaches_a_model(&broker, plan("Drop the table")));
    assert!(reaches_a_model(&broker, plan("Keep the table")));
}

#[test]
fn a_no_that_comes_while_a_model_reads_stops_its_approval() {
    let broker = broker();
    let id = send(&broker, &[A]).review.id;
    let ticket = broker.claim(&id, &model()).unwrap().ticket.unwrap();
    judged(&broker, &[A], &person(), rejection());
    let late = broker.submit_verdict(&id, &ticket, approval());
    assert_eq!(refusal(late), Code::NeedsPerson);
}

#[test]
fn copies_that_were_queued_at_once_get_no_second_verdict() {
    let broker = broker();
    let ids = [(); 2].map(|()| send(&broker, &[A]).review.id);
    broker.judge(&ids[0], &model(), rejection()).unwrap();
    assert_eq!(refusal(broker.claim(&ids[1], &model())), Code::NeedsPerson);
    assert!(broker.review(&ids[1]).unwrap().needs_person.is_some());
}

#[test]
fn a_persons_latest_word_decides_in_whichever_review() {
    let (broker, base) = (broker(), Base(&[]));
    let first = judged(&broker, &[A], &model(), approval());
    broker.close(&first).unwrap();
    let second = judged(&broker, &[A, B], &person(), rejection());
    broker.withdraw(&second, &script(), None).unwrap();
    assert_eq!(gaps(&broker, &base, &[A]), [Reason::TurnedDown]);

    // That approval stays void even beside a mended file, so it is no answer to a proposal.
    judged(&broker, &[B_MENDED], &model(), approval());
    assert_eq!(gaps(&broker, &base, &[A, B_MENDED]), [Reason::TurnedDown]);
    assert!(!send(&broker, &[A]).repeated);

    judged(&broker, &[A], &person(), approval());
    assert_eq!(gaps(&broker, &base, &[A]), []);
}

#[test]
fn only_a_person_takes_back_an_approval_that_is_closed() {
    for overrules in [true, false] {
        let broker = broker();
        let id = judged(&broker, &[A], &model(), approval());
        broker.close(&id).unwrap();
        let take_back = |by: &Actor| match overrules {
            true => broker.judge(&id, by, rejection()),
            false => broker.withdraw(&id, by, None),
        };
        assert_eq!(refusal(take_back(&script())), Code::WrongState);
        assert!(!take_back(&person()).unwrap().approved);
        assert_eq!(gaps(&broker, &Base(&[]), &[A]).len(), 1);
    }
}

#[test]
fn approvals_of_single_files_do_not_add_up_to_what_a_person_turned_down() {
    let broker = broker();
    judged(&broker, &[A, B], &person(), rejection());
    judged(&broker, &[A, B_MENDED], &model(), approval());
    judged(&broker, &[A_MENDED, B], &model(), approval());
    let base = Base(&[("a", "a0"), ("b", "b0")]);
    assert_eq!(gaps(&broker, &base, &[A, B]), [Reason::TurnedDown; 2]);
    assert_eq!(gaps(&broker, &base, &[A]), [Reason::TurnedDown]);
    assert_eq!(gaps(&broker, &base, &[A, B_MENDED]), []);
    assert_eq!(gaps(&broker, &Base(&[("b", "b2")]), &[A]), []);
}

#[test]
fn only_a_person_overrides_the_gate_for_what_a_person_turned_down() {
    let broker = broker();
    judged(&broker, &[A], &person(), rejection());
    let bypass = |by: &Actor| broker.record_override(&steps(&[A]), by, "Urgent");
    assert_eq!(refusal(bypass(&script())), Code::NeedsPerson);
    bypass(&person()).unwrap();
    assert_eq!(gaps(&broker, &Base(&[]), &[A]), []);
}

#[test]
fn work_on_a_file_that_is_objected_to_is_the_next_round_unless_a_person_sends_it() {
    for (proposer, edits, round) in [
        (Proposer::Agent, &[A_MENDED][..], 2),
        (Proposer::Script, &[A_MENDED, STRAY], 2),
        (Proposer::Agent, &[A, B, STRAY], 2),
        (Proposer::Agent, &[("a", "other base", "a2")], 1),
        (Proposer::Agent, &[STRAY], 1),
        (Proposer::Person, &[A_MENDED], 1),
    ] {
        let broker = broker();
        let id = judged(&broker, &[A, B], &model(), rejection());
        let mut submission = from_agent(edits);
        submission.proposer = Some(proposer);
        let review = broker.submit(submission).unwrap().review;
        let found = (review.round, review.id == id, review.needs_person);
        assert_eq!(found, (round, round == 2, None), "{proposer:?} {edits:?}");
    }
}

#[test]
fn a_scripts_approval_wipes_nothing() {
    for (edits, reaches) in [([A], false), ([A_MENDED], true)] {
        let broker = broker();
        let id = judged(&broker, &[A], &model(), rejection());
        broker.judge(&id, &script(), approval()).unwrap();
        let review = send(&broker, &edits).review;
        assert_eq!((&review.id, review.round, review.approved), (&id, 2, false));
        assert_eq!(broker.claim(&id, &model()).is_ok(), reaches);
    }
}

#[test]
fn a_round_that_was_kept_for_a_person_does_not_take_the_next_from_its_reviewer() {
    let broker = broker();
    let mut first = from_agent(&[A]);
    first.assigned_to = Some("model".to_owned());
    let id = broker.submit(first).unwrap().review.id;
    broker.judge(&id, &person(), rejection()).unwrap();
    let assigned = |edits: &[Edit]| send(&broker, edits).review.assigned_to.unwrap();
    assert_eq!(assigned(&[A, STRAY]), "human");
    assert_eq!(assigned(&[A_MENDED]), "model");
}

#[test]
fn approved_bytes_are_answered_unless_another_reviewer_is_named() {
    for (judge, edits, named, is_answered) in [
        (model(), &[A, B][..], None, true),
        (model(), &[B], None, true),
        (model(), &[A, B], Some("model"), true),
        (model(), &[A, B], Some("auto"), true),
        (model(), &[A, B], Some("other"), false),
        (model(), &[A, B], Some("human"), false),
        (model(), &[A, B, STRAY], None, false),
        (model(), &[("a", "other base", "a1")], None, false),
        (person(), &[A, B], Some("human"), true),
        (person(), &[A, B], Some("auto"), false),
        (script(), &[A, B], None, false),
    ] {
        let broker = broker();
        let id = judged(&broker, &[A, B], &judge, approval());
        broker.close(&id).unwrap();
        let mut submission = from_agent(edits);
        submission.assigned_to = named.map(str::to_owned);
        let Receipt {
            review, repeated, ..
        } = broker.submit(submission).unwrap();
        assert_eq!(
            (repeated, review.id == id, review.status == Status::Closed),
            (is_answered, is_answered, is_answered),
            "{judge:?} {edits:?} {named:?}"
        );
    }
}

#[test]
fn the_approval_of_a_rename_is_no_answer_to_the_same_file_as_a_new_one() {
    let broker = broker();
    let content = || blob("a0").unwrap();
    let rename = FileChange::renamed("a", "c", content(), content());
    let mut submission = from_agent(&[]);
    submission.diff = Some(Diff::Ready(Change::pinned(vec![rename]).unwrap()));
    let id = broker.submit(submission.clone()).unwrap().review.id;
    broker.judge(&id, &model(), approval()).unwrap();
    assert!(broker.submit(submission).unwrap().repeated);
    assert!(!send(&broker, &[("c", "", "a0")]).repeated);
}

#[test]
fn files_that_were_approved_apart_are_answered_together() {
    let broker = broker();
    judged(&broker, &[A], &model(), approval());
    assert!(!send(&broker, &[A, B]).repeated);
    judged(&broker, &[B], &person(), approval());
    assert!(send(&broker, &[A, B]).review.approved);
}

#[test]
fn leaving_a_diff_unchecked_does_not_hide_that_a_person_turned_it_down() {
    for (line, reaches) in [("two", false), ("three", true)] {
        let broker = broker();
        judged(&broker, &[("f", "one", "two")], &person(), rejection());
        let mut submission = from_agent(&[]);
        submission.diff = Some(Diff::Unchecked(diff(line).into()));
        assert_eq!(reaches_a_model(&broker, submission), reaches);
    }
}

#[test]
fn an_agents_work_on_the_files_that_a_person_is_reading_waits_for_that_person() {
    for (edits, is_theirs) in [(&[A, B, STRAY][..], true), (&[B], true), (&[STRAY], false)] {
        let broker = broker();
        let mut for_person = from_agent(&[A, B]);
        for_person.assigned_to = Some("human".to_owned());
        broker.submit(for_person).unwrap();
        let mut for_model = from_agent(edits);
        for_model.assigned_to = Some("model".to_owned());
        assert_eq!(broker.submit(for_model).is_err(), is_theirs);
        assert_eq!(send(&broker, edits).review.is_for_person(), is_theirs);
    }
}
