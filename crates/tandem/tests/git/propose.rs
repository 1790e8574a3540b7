//! Proposing a change that has been proposed before, at each door.

use gdd_review_broker::{Actor, Broker, Decision, Identity, Judgement, Origin, Status};
use gdd_tandem::{Draft, Error, Proposed};

use crate::*;

struct Queue {
    repo: Repo,
    broker: Broker,
}

impl Queue {
    /// A repository with one uncommitted change, and no review.
    fn new() -> Queue {
        let repo = Repo::with(&[("tide.txt", "slack\n")]);
        repo.write("tide.txt", "ebb\n");
        let broker = Broker::in_memory(repo.project()).unwrap();
        Queue { repo, broker }
    }

    /// The same once a verdict from `origin` has turned the change down, and that review's id.
    fn rejected_by(origin: Origin) -> (Queue, String) {
        let queue = Queue::new();
        let id = queue.again(Origin::Script, None).unwrap().review.id;
        let no = Judgement::new(Decision::ChangesRequested).because("No");
        let judge = Actor::new("judge", origin);
        queue.broker.judge(&id, &judge, no).unwrap();
        (queue, id)
    }

    fn draft(&self) -> Draft {
        let draft = Draft::from_git(&self.repo.project(), &Source::Uncommitted);
        draft.unwrap().unwrap()
    }

    fn send(&self, draft: Draft, origin: Origin) -> Result<Proposed, Error> {
        let identity = Identity::new("coder", "proposer", "1");
        (self.repo.project()).propose(&self.broker, draft, identity, origin)
    }

    fn again(&self, origin: Origin, by: Option<&str>) -> Result<Proposed, Error> {
        let mut draft = self.draft();
        draft.by = by.map(str::to_owned);
        self.send(draft, origin)
    }
}

fn outcome(result: Result<Proposed, Error>) -> &'static str {
    match result {
        Err(Error::TurnedDown { .. }) => "refused",
        Err(error) => panic!("{error}"),
        Ok(it) if it.repeated => "rejoined",
        Ok(it) if it.diverted => {
            assert_eq!(it.review.assigned_to.as_deref(), Some("human"));
            "diverted"
        }
        Ok(it) if it.twin.is_some() => "told",
        Ok(_) => "new",
    }
}

#[test]
fn a_rejected_change_is_refused_to_agents_unless_they_ask_for_a_person() {
    use Origin::{Mcp, Page, Peer, Script, Terminal};
    for (judge, door, by, expected) in [
        (Peer, Script, None, "refused"),
        (Peer, Script, Some("other"), "refused"),
        (Mcp, Script, None, "refused"),
        (Peer, Script, Some("human"), "told"),
        (Script, Script, None, "told"),
        (Peer, Terminal, Some("other"), "told"),
        (Peer, Mcp, None, "refused"),
        (Page, Mcp, None, "refused"),
        (Peer, Mcp, Some("human"), "told"),
    ] {
        let (queue, _) = Queue::rejected_by(judge);
        let found = outcome(queue.again(door, by));
        assert_eq!(found, expected, "{judge}, then {door} with {by:?}");
    }
}

#[test]
fn a_trusted_script_may_ask_again_as_a_person_may() {
    let (mut queue, _) = Queue::rejected_by(Origin::Peer);
    queue.broker = queue.broker.with_trusted_scripts(true);
    assert_eq!(outcome(queue.again(Origin::Script, None)), "told");
}

#[test]
fn withdrawing_a_rejected_review_buys_no_second_model() {
    for (door, by, expected) in [
        (Origin::Script, None, "diverted"),
        (Origin::Script, Some("other"), "refused"),
        (Origin::Mcp, None, "diverted"),
        (Origin::Terminal, Some("other"), "new"),
    ] {
        let (queue, id) = Queue::rejected_by(Origin::Peer);
        let proposer = Actor::new("coder", Origin::Script);
        queue.broker.withdraw(&id, &proposer, None).unwrap();
        assert_eq!(outcome(queue.again(door, by)), expected, "{door}, {by:?}");
    }
}

#[test]
fn an_undecided_review_is_rejoined_by_a_client_and_by_a_person_who_says_nothing_new() {
    for (door, intent, expected) in [
        (Origin::Mcp, Some("Other words"), "rejoined"),
        (Origin::Terminal, None, "rejoined"),
        (Origin::Terminal, Some("Other words"), "told"),
        (Origin::Script, None, "told"),
    ] {
        let queue = Queue::new();
        assert_eq!(outcome(queue.again(door, None)), "new");
        let mut draft = queue.draft();
        draft.intent = intent.map(str::to_owned);
        assert_eq!(outcome(queue.send(draft, door)), expected, "{door}");
    }
}

#[test]
fn a_revision_inherits_what_it_leaves_out() {
    let queue = Queue::new();
    let mut first = queue.draft();
    first.intent = Some("Turn the tide".to_owned());
    first.description = Some("It is time.".to_owned());
    first.category = Some("tides".to_owned());
    first.by = Some("judge".to_owned());
    let id = queue.send(first, Origin::Script).unwrap().review.id;

    queue.repo.write("tide.txt", "flood\n");
    let mut second = queue.draft();
    second.revise(queue.broker.history(&id).unwrap());
    assert_eq!(second.by.as_deref(), Some("judge"));
    let review = queue.send(second, Origin::Script).unwrap().review;
    assert_eq!(
        (
            review.round,
            review.status,
            &*review.intent,
            review.category.as_deref()
        ),
        (2, Status::Pending, "Turn the tide", Some("tides"))
    );
    let history = queue.broker.history(&id).unwrap();
    let description = history.proposal().unwrap().description.as_deref();
    assert_eq!(description, Some("It is time."));
}
