//! Replies as models really write them.

use super::*;

fn judged(reply: impl Into<Value>, status: i32) -> Value {
    let sandbox = changed();
    saying(&sandbox, "judge", reply.into());
    review(&sandbox, "judge").exits(status).json()
}

/// A request for changes with one finding for each of these variations.
fn objecting(variations: &[Value]) -> Value {
    let vary = |variation: &Value| {
        let mut finding = no()["findings"][0].take();
        let fields = finding.as_object_mut().unwrap();
        fields.extend(variation.as_object().unwrap().clone());
        finding
    };
    let mut answer = no();
    answer["findings"] = variations.iter().map(vary).collect();
    answer
}

fn places(findings: &Value) -> Vec<Value> {
    let place = |finding: &Value| json!(["line", "end_line", "side"].map(|key| &finding[key]));
    findings.as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_range_keeps_the_finding_in_place_however_it_is_written() {
    let forms = [
        json!({"line": "1-2"}),
        json!({"line": [1, 2]}),
        json!({"line": "L1", "end_line": 9}),
        json!({"path": "./mean.py:1-2", "line": null}),
    ];
    let findings = judged(objecting(&forms), 1)["findings"].take();
    assert_eq!(places(&findings), vec![json!([1, 2, "new"]); 4]);
    assert_eq!(each(&findings, "/verified"), json!(vec![true; 4]));
}

#[test]
fn a_quote_moves_the_finding_to_where_it_stands() {
    let forms = [
        json!({"line": 7, "quote": "return sum(xs) / len(xs)"}),
        json!({"line": 1, "end_line": 2, "quote": "return sum(xs) / len(xs)"}),
        json!({"line": 1, "quote": "return 0"}),
        json!({"line": 1, "quote": "nowhere in the file"}),
    ];
    assert_eq!(
        json!(places(&judged(objecting(&forms), 1)["findings"])),
        json!([
            [2, null, "new"],
            [1, 2, "new"],
            [2, null, "old"],
            [1, null, "new"]
        ])
    );
}

#[test]
fn an_mcp_reviewer_gives_the_same_fields() {
    let sandbox = changed();
    let id = submit(&sandbox, &[]);
    let mut client = sandbox.mcp(&[]);
    client.call(
        "claim_review",
        json!({"review_id": id, "reviewer_id": "agent"}),
    );
    let findings = json!([
        {"path": "mean.py", "line": 1, "quote": "len(xs)", "suggestion": "    return 1", "message": FAULT},
        {"path": "mean.py", "line": 1, "end_line": 2, "side": "old", "message": "This went."},
    ]);
    let verdict = json!({"review_id": id, "verdict": "changes_requested", "findings": findings});
    client.call("submit_verdict", verdict);
    let stored = outcome(&sandbox, &id)["findings"].take();
    assert_eq!(
        json!(places(&stored)),
        json!([[2, null, "new"], [1, 2, "old"]])
    );
    assert_eq!(each(&stored, "/suggestion"), json!(["    return 1", null]));
}

#[test]
fn nearly_valid_json_keeps_its_findings_and_never_approves() {
    let mangled = |answer: Value| {
        let text = answer.to_string();
        [
            text.replace(".\"", r#" \d+.""#),
            text.replace(".\"", ".\nMore.\""),
            text.replace("]}", "],}"),
        ]
    };
    for reply in mangled(no()) {
        assert_eq!(each(&judged(reply, 1)["findings"], "/line"), json!([2]));
    }
    for reply in mangled(yes()) {
        assert_eq!(failures(&judged(reply, 3)), json!(["unclear_reply"]));
    }
}

#[test]
fn reasoning_is_never_the_answer() {
    for (open, close) in [
        ("[THINK]", "[/THINK]"),
        ("<|channel>thought\n", "<channel|>"),
        ("", "</think>"),
    ] {
        judged(
            format!("{open}Perhaps {} No.{close}\nIt divides.", yes()),
            3,
        );
        judged(
            format!(
                "{open}Either approved or changes_requested.{close}{}",
                yes()
            ),
            0,
        );
    }
}

#[test]
fn cannot_review_is_no_verdict_and_is_not_asked_again() {
    let answer =
        json!({"findings": [], "summary": "It is all in Prolog.", "verdict": "cannot_review"});
    let report = judged(answer, 3);
    assert_eq!(failures(&report), json!(["cannot_review"]));
    assert_eq!(report["attempts"][0]["calls"], 1);
}
