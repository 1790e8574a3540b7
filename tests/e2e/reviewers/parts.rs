//! A diff too large for the model.

use gdd_tests::{FakeApi, Reply};

use super::*;

/// A new file of distinct lines, of about 45 bytes each in a prompt.
fn lines(count: usize) -> Vec<String> {
    let line = |n| format!("total_{n:05} = add(total_{n:05}, rate)");
    (0..count).map(line).collect()
}

/// A change of this many lines, and a peer `small` with a window of 4,000 tokens.
fn large(count: usize, rules: Value) -> (Sandbox, FakePeer) {
    let sandbox = crate::sandbox();
    sandbox.write("big.py", lines(count).join("\n") + "\n");
    let small = json!({"kind": "command", "command": ["small"], "context_tokens": 4000});
    sandbox.user_config(&json!({"peers": {"small": small}}));
    let peer = fake_peer(&sandbox, "small", rules);
    (sandbox, peer)
}

#[track_caller]
fn assert_all_shown(prompts: &[String], count: usize) {
    let all = prompts.concat();
    for line in lines(count) {
        assert_eq!(all.matches(&format!("+{line}\n")).count(), 1, "{line}");
    }
}

#[test]
fn every_line_is_shown_once_in_parts_that_fit() {
    let (sandbox, peer) = large(500, json!({"text": yes()}));
    sandbox.write("long.txt", "ж".repeat(9000));
    let done = review(&sandbox, "small").exits(0);
    let prompts = peer.prompts();
    assert_all_shown(&prompts, 500);
    assert_eq!(prompts.concat().matches('ж').count(), 9000);
    assert!(prompts.iter().all(|prompt| prompt.len() <= 8000));
    let parts = prompts.len();
    done.says(&format!("part 1 of {parts}\n"))
        .says(&format!("part {parts} of {parts}\n"));
}

#[test]
fn asking_again_stays_within_the_window() {
    let (sandbox, peer) = large(500, json!({"text": "Hm. ".repeat(9000)}));
    review(&sandbox, "small").exits(3);
    let sizes: Vec<usize> = peer.prompts().iter().map(String::len).collect();
    // Each of the first four parts is asked twice, and no other is begun.
    assert_eq!(sizes.len(), 8);
    assert!(sizes.iter().all(|size| *size <= 8000), "{sizes:?}");
}

#[test]
fn every_part_must_be_approved() {
    let (first, last) = ("total_00000", "total_00499");
    let failing = json!({"contains": last, "error": "HTTP 401"});
    let objecting = |line| json!({"contains": line, "text": no()});
    let approving = json!({"text": yes()});
    for (rules, status, said) in [
        (json!([objecting(first), approving]), 1, "One input fails"),
        (json!([objecting(last), approving]), 1, "One input fails"),
        (json!([failing, approving]), 3, "auth"),
        (
            json!([objecting(first), failing, approving]),
            1,
            "not reviewed",
        ),
    ] {
        let (sandbox, _) = large(500, rules);
        review(&sandbox, "small").exits(status).prints(said);
    }
}

#[test]
fn four_parts_are_asked_at_once() {
    let (sandbox, peer) = large(900, json!({"held": true, "text": yes()}));
    let running = sandbox.start(&["review", "--by", "small"]);
    peer.wait_for_calls(4);
    assert_eq!(peer.calls().len(), 4);
    peer.release();
    running.finish().exits(0);
    assert!(peer.calls().len() > 4);
    assert_all_shown(&peer.prompts(), 900);
}

#[test]
fn a_part_that_meets_a_rate_limit_is_asked_again_among_fewer() {
    let limited = json!({"times": 3, "error": "HTTP 429"});
    let (sandbox, peer) = large(900, json!([limited, {"text": yes()}]));
    review(&sandbox, "small").exits(0);
    assert_all_shown(&peer.prompts()[3..], 900);

    // A limit that lasts ends the turn before most parts have been tried.
    let (sandbox, peer) = large(3000, json!({"error": "HTTP 429"}));
    let report = review(&sandbox, "small").exits(3).json();
    assert_eq!(failures(&report), json!(["rate_limited"]));
    assert!(peer.calls().len() <= 8, "{}", peer.calls().len());
}

#[test]
fn a_finished_part_is_not_paid_for_again() {
    let failing = json!({"contains": "+total_00499", "error": "HTTP 401"});
    let (sandbox, peer) = large(500, json!([failing, {"text": yes()}]));
    let id = id(&review(&sandbox, "small").exits(3).json());
    let paid = peer.calls().len();
    peer.script(&json!({"text": yes()}));
    again(&sandbox, &id, "small").exits(0);
    assert_eq!(peer.calls().len(), paid + 1);
}

#[test]
fn a_patch_from_a_reviewer_that_saw_one_part_is_dropped() {
    let mut answer = no();
    answer["patch"] = "--- /dev/null\n+++ b/big.py\n@@ -0,0 +1 @@\n+pass\n".into();
    let (sandbox, _) = large(200, json!({"text": answer}));
    let done = review(&sandbox, "small").exits(1);
    let report = done.prints("not shown the whole change").json();
    assert_eq!(report["counter_patch_status"], Value::Null);
}

#[test]
fn a_change_of_more_than_forty_parts_costs_no_call() {
    let (sandbox, peer) = large(6000, json!({"text": yes()}));
    let done = review(&sandbox, "small").exits(3).says("40 parts");
    assert_eq!(failures(&done.json()), json!(["too_large"]));

    // These would fit in fewer if files were split, which they are not.
    sandbox.write("big.py", "");
    for n in 0..45 {
        sandbox.write(&format!("{n}.py"), lines(60).join("\n"));
    }
    review(&sandbox, "small").exits(3).says("40 parts");
    assert!(peer.calls().is_empty());
}

fn with_api(count: usize, api: &FakeApi) -> Sandbox {
    let mut sandbox = crate::sandbox();
    sandbox.write("big.py", lines(count).join("\n") + "\n");
    sandbox.set("LLAMA_CPP_BASE_URL", api.url());
    sandbox.user_config(&json!({"peers": {"llamacpp": {"context_tokens": 32_000}}}));
    sandbox
}

/// An approval from a server that says it read only this many tokens.
fn approval_after(tokens: u64) -> Reply {
    let choice = json!({"message": {"content": yes().to_string()}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": tokens, "completion_tokens": 20});
    Reply::json(200, json!({"choices": [choice], "usage": usage}))
}

#[test]
fn parts_shrink_when_the_model_refuses_or_silently_cuts_a_prompt() {
    let error = json!({"code": "context_length_exceeded", "message": "Too long."});
    let refusal = Reply::json(400, json!({"error": error}));
    for first in [refusal, approval_after(4096)] {
        let api = FakeApi::start([first, Reply::chat(&yes().to_string())]);
        review(&with_api(1000, &api), "llamacpp:m").exits(0);
        let prompt = |body: &Value| body["messages"][0]["content"].as_str().unwrap().to_owned();
        let prompts: Vec<String> = api.received().iter().map(|it| prompt(&it.body)).collect();
        assert_all_shown(&prompts[..1], 1000);
        assert_all_shown(&prompts[1..], 1000);
        assert!(
            prompts[1..]
                .iter()
                .all(|it| it.len() < prompts[0].len() / 2)
        );
    }
}

#[test]
fn a_partly_read_diff_is_not_approved() {
    let api = FakeApi::start([approval_after(256)]);
    let report = review(&with_api(1000, &api), "llamacpp:m").exits(3).json();
    assert_eq!(failures(&report), json!(["context_overflow"]));
    // The whole, then at most four parts at each of two smaller sizes, and the few that follow at once.
    assert!(api.received().len() <= 12, "{}", api.received().len());
}
