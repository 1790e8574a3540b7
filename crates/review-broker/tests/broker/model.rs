//! Random moves against a model of the lifecycle that knows nothing of generations or SQL.

use std::time::Duration;

use gdd_review_broker::{Comment, Role, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::*;

const MAX_ROUNDS: u32 = 3;

#[derive(Debug, Clone)]
enum Move {
    Revise,
    Claim,
    /// The verdict of the claim so many back from the latest, with or without a counter-patch.
    Verdict(usize, Decision, bool),
    Release(usize),
    Expire,
    Overrule(Decision),
    Appeal,
    Settle {
        accept: bool,
    },
    Close,
    Withdraw,
}

fn moves() -> impl Strategy<Value = Move> {
    let decisions = [
        Decision::Approved,
        Decision::ChangesRequested,
        Decision::Comment,
    ];
    let decision = || prop::sample::select(decisions.to_vec());
    let back = || prop_oneof![3 => Just(0), 1 => 1..3usize];
    prop_oneof![
        6 => Just(Move::Revise),
        14 => Just(Move::Claim),
        18 => (back(), decision(), any::<bool>()).prop_map(|(a, b, c)| Move::Verdict(a, b, c)),
        3 => back().prop_map(Move::Release),
        2 => Just(Move::Expire),
        4 => decision().prop_map(Move::Overrule),
        7 => Just(Move::Appeal),
        8 => any::<bool>().prop_map(|accept| Move::Settle { accept }),
        2 => Just(Move::Close),
        1 => Just(Move::Withdraw),
    ]
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Holder {
    /// The agent that made the claim with this index.
    Agent(usize),
    Person(usize),
}

struct Model {
    status: Status,
    round: u32,
    appeals: u32,
    /// The line that the diff under review writes.
    line: String,
    /// The line that was approved, while the approval stands.
    approved: Option<String>,
    /// The line that the person's last word turned down.
    turned_down: Option<String>,
    /// An agent has tried to claim that line, so this round is kept for the person.
    is_diverted: bool,
    holder: Option<Holder>,
    patch: Option<(String, Holder)>,
}

impl Model {
    fn is_capped(&self) -> bool {
        self.round > MAX_ROUNDS || self.appeals >= MAX_ROUNDS || self.is_diverted
    }

    fn requeue(&mut self) {
        (self.status, self.holder) = (Status::Pending, None);
    }

    fn decide(&mut self, decision: Decision) {
        self.status = match decision {
            Decision::Approved => Status::Approved,
            Decision::ChangesRequested => Status::ChangesRequested,
            _ => return,
        };
        (self.holder, self.is_diverted) = (None, false);
        if decision == Decision::Approved {
            (self.approved, self.patch) = (Some(self.line.clone()), None);
        }
    }

    /// Makes the move if it is allowed. `claims` counts those that agents have made so far.
    fn step(&mut self, step: &Move, turn: usize, claims: usize) -> bool {
        let line = format!("line {turn}");
        let agent = |back: usize| claims.checked_sub(back + 1).map(Holder::Agent);
        let holds = |back: usize| self.holder.is_some() && self.holder == agent(back);
        match *step {
            Move::Expire if self.status == Status::Claimed => self.requeue(),
            Move::Expire => {}
            _ if self.status == Status::Closed && self.approved.is_none() => return false,
            Move::Overrule(decision) => {
                (self.status, self.holder) = (Status::Claimed, Some(Holder::Person(turn)));
                self.approved = None;
                if decision != Decision::Comment {
                    let is_no = decision == Decision::ChangesRequested;
                    self.turned_down = is_no.then(|| self.line.clone());
                }
                self.decide(decision);
            }
            _ if self.status == Status::Closed => return false,
            Move::Revise if self.status != Status::Approved => {
                (self.line, self.patch, self.appeals) = (line, None, 0);
                self.round += 1;
                self.is_diverted = false;
                self.requeue();
            }
            Move::Claim if self.status == Status::Pending && !self.is_capped() => {
                if self.turned_down.as_ref() == Some(&self.line) {
                    self.is_diverted = true;
                    return false;
                }
                (self.status, self.holder) = (Status::Claimed, Some(Holder::Agent(claims)));
            }
            Move::Verdict(_, Decision::Approved, true) => return false,
            Move::Verdict(back, decision, with_patch) if holds(back) => {
                if with_patch {
                    self.patch = Some((line, self.holder.unwrap()));
                }
                self.decide(decision);
            }
            Move::Release(back) if holds(back) => self.requeue(),
            Move::Appeal if self.status == Status::ChangesRequested => {
                self.appeals += 1;
                self.requeue();
            }
            Move::Appeal => {}
            Move::Settle { accept } if self.patch.is_some() => {
                let (line, author) = self.patch.take().unwrap();
                if accept {
                    self.line = line;
                    if self.holder.is_some_and(|holder| holder != author) {
                        self.requeue();
                    }
                }
            }
            Move::Close if self.status == Status::Approved => self.status = Status::Closed,
            Move::Withdraw => (self.status, self.approved) = (Status::Closed, None),
            _ => return false,
        }
        true
    }
}

fn play(broker: &Broker, id: &str, step: &Move, turn: usize, tickets: &mut Vec<Ticket>) -> bool {
    let line = format!("line {turn}");
    let ticket = |back: usize| tickets.iter().rev().nth(back);
    let judgement = |decision| Judgement::new(decision).because("A reason");
    match *step {
        Move::Revise => broker.submit(revision(id, &line)).is_ok(),
        Move::Claim => {
            let claim = broker.claim(id, &agent(["ada", "bo"][turn % 2]));
            claim.map(|claim| tickets.extend(claim.ticket)).is_ok()
        }
        Move::Verdict(back, decision, with_patch) => ticket(back).is_some_and(|ticket| {
            let judgement = match with_patch {
                true => offering(judgement(decision), &line),
                false => judgement(decision),
            };
            broker.submit_verdict(id, ticket, judgement).is_ok()
        }),
        Move::Release(back) => ticket(back).is_some_and(|it| broker.release(id, it).is_ok()),
        Move::Expire => broker.expire_claims(Some(Duration::ZERO)).is_ok(),
        Move::Overrule(decision) => broker.judge(id, &person(), judgement(decision)).is_ok(),
        Move::Appeal => {
            let appeal = Comment::new(Role::Proposer, Origin::Script, "Look again");
            broker.comment(id, appeal).is_ok()
        }
        Move::Settle { accept: true } => broker.accept_counter_patch(id).is_ok(),
        Move::Settle { accept: false } => broker.reject_counter_patch(id).is_ok(),
        Move::Close => broker.close(id).is_ok(),
        Move::Withdraw => broker.withdraw(id, &agent("coder"), None).is_ok(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_broker_agrees_with_the_model(steps in prop::collection::vec(moves(), 1..40)) {
        let broker = broker().with_max_rounds(MAX_ROUNDS);
        let (id, mut tickets) = (propose(&broker), Vec::new());
        let mut model = Model {
            status: Status::Pending,
            round: 1,
            appeals: 0,
            line: "two".to_owned(),
            approved: None,
            turned_down: None,
            is_diverted: false,
            holder: None,
            patch: None,
        };
        for (turn, step) in steps.iter().enumerate() {
            let before = broker.history(&id).unwrap();
            let was_diverted = model.is_diverted;
            let allowed = model.step(step, turn, tickets.len());
            prop_assert_eq!(play(&broker, &id, step, turn, &mut tickets), allowed, "{:?}", step);

            let after = broker.history(&id).unwrap();
            let review = &after.review;
            let is_diverted_now = model.is_diverted && !was_diverted;
            prop_assert_eq!(!allowed && after != before, is_diverted_now, "a refusal's trace");
            prop_assert!(after.proposals.starts_with(&before.proposals));
            prop_assert!(after.verdicts.starts_with(&before.verdicts));
            prop_assert_eq!((review.status, review.round), (model.status, model.round));
            prop_assert_eq!(review.approved, model.approved.is_some());

            let stored = after.proposal().unwrap().diff.as_ref().unwrap();
            let line = model.approved.as_ref().unwrap_or(&model.line);
            prop_assert_eq!(broker.change(stored).unwrap().text, diff(line).into_bytes());
            let events = broker.events(Some(&id), 0, None).unwrap();
            let logged = events.into_iter().rev().find_map(|event| event.new_status);
            prop_assert_eq!(logged.as_deref(), Some(review.status.as_str()));
        }
    }
}
