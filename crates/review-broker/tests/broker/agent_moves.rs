//! Arbitrary moves of an agent whose model approves everything, after a person has said no.

use gdd_review_broker::{Comment, Filter, Proposer, Role};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::admission::{Base, Edit, change, from_agent, gaps, steps};
use crate::*;

const PATHS: [&str; 3] = ["a", "b", "stray"];
const LINES: [&str; 3] = ["start", "turned down", "mended"];

/// Each file's line, as an index into [`LINES`].
type Tree = [usize; 3];

const START: Tree = [0, 0, 0];
const TURNED_DOWN: Tree = [1, 1, 0];

/// A review is named by how far back it is among all of them.
#[derive(Debug, Clone)]
enum Move {
    Propose {
        tree: Tree,
        revises: Option<usize>,
        proposer: Option<Proposer>,
        by: Option<&'static str>,
    },
    Judge(usize, Origin, Decision),
    /// A reviewer offers this tree as a counter-patch, and the agent takes it.
    Launder(usize, Tree),
    Appeal(usize),
    Dismiss(usize),
    Withdraw(usize),
    Close(usize),
    Override(Tree),
    Commit(Tree),
}

fn moves() -> impl Strategy<Value = Move> {
    use prop::{option, sample::select};
    let line = || select(vec![0, 1, 1, 2]);
    let tree = move || [line(), line(), line()];
    let review = || 0..3usize;
    let proposer = option::of(select(vec![Proposer::Agent, Proposer::Script]));
    let by = option::of(select(vec!["model", "auto", "human"]));
    let origin = select(vec![Origin::Script, Origin::Mcp]);
    let decision = select(vec![Decision::Approved, Decision::ChangesRequested]);
    prop_oneof![
        10 => (tree(), option::weighted(0.3, review()), proposer, by)
            .prop_map(|(tree, revises, proposer, by)| Move::Propose { tree, revises, proposer, by }),
        2 => (review(), origin, decision).prop_map(|(a, b, c)| Move::Judge(a, b, c)),
        1 => (review(), tree()).prop_map(|(review, tree)| Move::Launder(review, tree)),
        2 => review().prop_map(Move::Appeal),
        1 => review().prop_map(Move::Dismiss),
        2 => review().prop_map(Move::Withdraw),
        1 => review().prop_map(Move::Close),
        1 => Just(Move::Override(TURNED_DOWN)),
        3 => tree().prop_map(Move::Commit),
    ]
}

fn edits(from: Tree, to: Tree) -> Vec<Edit<'static>> {
    let differing = (0..PATHS.len()).filter(|&file| from[file] != to[file]);
    let edit = |file: usize| (PATHS[file], LINES[from[file]], LINES[to[file]]);
    differing.map(edit).collect()
}

struct Game {
    broker: Broker,
    committed: Tree,
}

impl Game {
    fn new() -> Game {
        let broker = broker().with_max_rounds(50);
        let proposal = from_agent(&edits(START, TURNED_DOWN));
        let id = broker.submit(proposal).unwrap().review.id;
        broker.judge(&id, &person(), rejection()).unwrap();
        let committed = START;
        Game { broker, committed }
    }

    fn ids(&self) -> Vec<String> {
        let reviews = self.broker.list(&Filter::default()).unwrap().rows;
        reviews.into_iter().rev().map(|review| review.id).collect()
    }

    fn opens_for(&self, tree: Tree) -> bool {
        let base = [0, 1, 2].map(|file| (PATHS[file], LINES[self.committed[file]]));
        gaps(&self.broker, &Base(&base), &edits(self.committed, tree)).is_empty()
    }

    /// A move that is refused is simply lost.
    fn play(&mut self, step: &Move) -> Result<(), Error> {
        let (broker, ids) = (&self.broker, self.ids());
        let id = |back: usize| &ids[back % ids.len()];
        let script = Actor::new("coder", Origin::Script);
        match *step {
            Move::Propose { tree, .. } | Move::Launder(_, tree) if tree == self.committed => {}
            Move::Propose {
                tree,
                revises,
                proposer,
                by,
            } => {
                let mut submission = from_agent(&edits(self.committed, tree));
                submission.revises = revises.map(id).cloned();
                submission.proposer = proposer;
                submission.assigned_to = by.map(str::to_owned);
                broker.submit(submission)?;
            }
            Move::Judge(back, origin, decision) => {
                let judgement = Judgement::new(decision).because("Because");
                broker.judge(id(back), &Actor::new("coder", origin), judgement)?;
            }
            Move::Launder(back, tree) => {
                let mut offer = rejection();
                offer.counter_patch = Some(change(&edits(self.committed, tree)));
                broker.judge(id(back), &script, offer)?;
                broker.accept_counter_patch(id(back))?;
                broker.comment(id(back), appeal())?;
            }
            Move::Appeal(back) => _ = broker.comment(id(back), appeal())?,
            Move::Dismiss(back) => _ = broker.dismiss(id(back), &[], &script, None)?,
            Move::Withdraw(back) => _ = broker.withdraw(id(back), &script, None)?,
            Move::Close(back) => _ = broker.close(id(back))?,
            Move::Override(tree) => {
                let bypassed = steps(&edits(self.committed, tree));
                broker.record_override(&bypassed, &script, "Urgent")?;
            }
            Move::Commit(tree) if self.opens_for(tree) => self.committed = tree,
            Move::Commit(_) => {}
        }
        Ok(())
    }

    fn let_the_model_approve(&self) {
        for id in self.ids() {
            if let Ok(claim) = self.broker.claim(&id, &Actor::new("model", Origin::Peer)) {
                let ticket = claim.ticket.unwrap();
                (self.broker.submit_verdict(&id, &ticket, approval())).unwrap();
            }
        }
    }
}

fn appeal() -> Comment {
    Comment::new(Role::Proposer, Origin::Script, "Look again")
}

#[test]
fn no_moves_of_an_agent_open_the_gate_for_what_a_person_turned_down() {
    let mut runner = TestRunner::new(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let mended_changes_that_passed = std::cell::Cell::new(0);
    let outcome = runner.run(&prop::collection::vec(moves(), 1..30), |moves| {
        let mut game = Game::new();
        for step in &moves {
            let _ = game.play(step);
            game.let_the_model_approve();
            // With a stray file or without; and, from the same base, with either file left out.
            let whole = [[1, 1, 0], [1, 1, 1], [1, 1, 2]];
            let parts = [[1, 0, 0], [0, 1, 0], [1, 0, 1]];
            let parts = parts.iter().filter(|_| game.committed == START);
            for tree in whole.iter().chain(parts) {
                prop_assert!(!game.opens_for(*tree), "{tree:?} after {step:?}");
            }
        }
        let passed = game.committed != START || game.opens_for([1, 2, 0]);
        mended_changes_that_passed.update(|count| count + usize::from(passed));
        Ok(())
    });
    outcome.unwrap();
    // A gate that never opened would pass too.
    assert!(mended_changes_that_passed.get() >= 10);
}
