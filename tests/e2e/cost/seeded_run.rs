//! Reviews that fail, split, are taken over and are killed, with the ledger held to the server's word.

use super::*;

/// How many parts of a change are asked at once.
const AT_ONCE: usize = 4;
const KINDS: usize = 6;

/// A reply, with the tokens that it reports.
type Scripted = (Reply, Option<(u64, u64)>);

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn billed(&mut self, text: &str, reason: &str) -> Scripted {
        let (input, output) = (1 + self.below(200) as u64, 1 + self.below(900) as u64);
        let choice = json!({"message": {"content": text}, "finish_reason": reason});
        let usage = json!({"prompt_tokens": input, "completion_tokens": output});
        let reply = Reply::json(200, json!({"choices": [choice], "usage": usage}));
        (reply, Some((input, output)))
    }

    fn approvals(&mut self, count: usize) -> Vec<Scripted> {
        (0..count).map(|_| self.billed(APPROVAL, "stop")).collect()
    }

    /// Something that a review recovers from.
    fn setback(&mut self) -> Scripted {
        match self.below(4) {
            0 => (server_fault(), None),
            1 => self.billed("Let me think.", "stop"),
            2 => self.billed("", "aborted"),
            _ => (without_usage("Hm."), None),
        }
    }

    /// Something that ends a review without a verdict.
    fn failure(&mut self) -> Scripted {
        match self.below(4) {
            0 => self.billed("", "stop"),
            1 => self.billed(r#"{"verdict": "#, "length"),
            2 => self.billed("No.", "content_filter"),
            _ => (
                Reply::json(402, json!({"error": {"message": "No credit."}})),
                None,
            ),
        }
    }
}

#[test]
fn the_ledger_equals_what_the_server_reported() {
    for seed in [1, 2] {
        let (sandbox, mut dice) = (crate::sandbox(), Dice(seed));
        sandbox.commit("Start");
        let mut kinds = Vec::from_iter((0..2 * KINDS).map(|step| step % KINDS));
        let (mut reported, mut cut_off) = (Vec::new(), 0);
        while !kinds.is_empty() {
            let kind = kinds.swap_remove(dice.below(kinds.len()));
            let calls = one_review(&sandbox, &mut dice, kind, kinds.len());
            let report = cost(&sandbox);
            assert_eq!(
                figures(&report["by_review"][0]),
                sum(&calls),
                "seed {seed}, kind {kind}"
            );
            reported.extend(calls);
            cut_off += if kind >= 4 { AT_ONCE } else { 0 };
            assert_eq!(figures(&report), sum(&reported), "seed {seed}");
            assert_eq!(report["today"]["caps"][0]["used"], reported.len() as f64);
        }

        let ledger = open_ledger(&sandbox);
        let mut statement = ledger
            .prepare("SELECT input_tokens, output_tokens FROM calls")
            .unwrap();
        let rows = statement.query_map([], |row| {
            let count = |column| row.get::<_, Option<u32>>(column).unwrap().map(u64::from);
            Ok(count(0).zip(count(1)))
        });
        let mut recorded: Vec<_> = rows.unwrap().map(Result::unwrap).collect();
        recorded.sort();
        reported.sort();
        assert_eq!(recorded, reported, "seed {seed}");
        let mut interrupted = outcomes(&sandbox);
        interrupted.retain(|outcome| outcome == "interrupted");
        assert_eq!(interrupted.len(), cut_off, "seed {seed}");
    }
}

/// Runs one review of a new file, and returns what the server reported for each request.
fn one_review(
    sandbox: &Sandbox,
    dice: &mut Dice,
    kind: usize,
    step: usize,
) -> Vec<Option<(u64, u64)>> {
    let too_long = json!({"error": {"message": "Too long.", "code": "context_length_exceeded"}});
    let answered = 1 + dice.below(3);
    let (lines, script, status) = match kind {
        0 => (
            1,
            [vec![dice.setback()], dice.approvals(1)].concat(),
            Some(0),
        ),
        1 => (1, vec![dice.failure()], Some(3)),
        2 => (
            800,
            [vec![dice.setback()], dice.approvals(30)].concat(),
            Some(0),
        ),
        3 => (
            110,
            [vec![(Reply::json(400, too_long), None)], dice.approvals(30)].concat(),
            Some(0),
        ),
        _ => (
            1600,
            [dice.approvals(answered), vec![(stall(), None)]].concat(),
            None,
        ),
    };
    let api = FakeApi::start(script.iter().map(|(reply, _)| reply.clone()));
    let mut settings = settings(&api, json!({"daily_calls": 10_000}));
    settings["peers"]["m"]["context_tokens"] = json!(5000);
    sandbox.user_config(&settings);
    let text = (0..lines).map(|line| format!("total_{step}_{line:05} = add(total, rate)\n"));
    sandbox.write(&format!("{step}.py"), String::from_iter(text));
    sandbox.commit("Add a file");

    let mut running = sandbox.start(&["review", "HEAD", "--by", "m"]);
    let id = running.stdout_line("");
    if let Some(status) = status {
        running.finish().exits(status);
        assert!(
            kind < 2 || api.received().len() > 2,
            "kind {kind} was not split"
        );
    } else {
        // A part begins when another has ended, so by now each answer is in and the rest hang.
        wait_for_requests(&api, answered + AT_ONCE);
        if kind == 4 {
            running.kill();
        } else {
            run(sandbox, &format!("reviews request-changes {id} -m No."));
            running.finish().exits(1);
        }
    }
    let requests = 0..api.received().len();
    requests
        .map(|request| script[request.min(script.len() - 1)].1)
        .collect()
}

fn sum(calls: &[Option<(u64, u64)>]) -> [u64; 5] {
    let billed = || calls.iter().flatten();
    let input: u64 = billed().map(|tokens| tokens.0).sum();
    let output: u64 = billed().map(|tokens| tokens.1).sum();
    let unpriced = calls.len() - billed().count();
    [
        calls.len() as u64,
        input,
        output,
        input * 50 + output * 250,
        unpriced as u64,
    ]
}
