//! `--format sarif` and `--format github`.

use gdd_review_broker::{Decision, Judgement, Remark, Severity};

use super::*;

fn formatted(sandbox: &Sandbox, format: &str) -> Output {
    sandbox.gdd(&["review", "--by", "peer", "--format", format])
}

fn objecting(sandbox: &Sandbox, findings: Value) {
    let answer = json!({"verdict": "changes_requested", "summary": "No.", "findings": findings});
    saying(sandbox, "peer", answer);
}

#[test]
fn sarif_has_each_open_finding_on_its_lines_with_its_fix() {
    let sandbox = changed();
    sandbox.write("a b#.py", "one\ntwo\nthree\n");
    objecting(
        &sandbox,
        json!([
            {"path": "a b#.py", "line": 1, "end_line": 2, "severity": "error",
             "message": "See {0} in [this](elsewhere).", "suggestion": "uno"},
            {"path": "mean.py", "line": 2, "severity": "info", "message": FAULT},
        ]),
    );
    let log = formatted(&sandbox, "sarif").exits(1).json();
    let file = |uri: &str| json!({"uri": uri, "uriBaseId": "%SRCROOT%"});
    let results = &log["runs"][0]["results"];
    assert_eq!(
        results[0],
        json!({
            "level": "error",
            "message": {"text": "See {{0}} in [this] (elsewhere)."},
            "locations": [{"physicalLocation": {
                "artifactLocation": file("a%20b%23.py"),
                "region": {"startLine": 1, "endLine": 2},
            }}],
            "ruleId": "review",
            "properties": {"finding": 1, "raisedBy": ["peer"]},
            "fixes": [{"artifactChanges": [{
                "artifactLocation": file("a%20b%23.py"),
                "replacements": [{
                    "deletedRegion": {"startLine": 1, "endLine": 2},
                    "insertedContent": {"text": "uno"},
                }],
            }]}],
        })
    );
    assert_eq!(results[1]["level"], "note");

    let show = || sandbox.gdd(&["reviews", "show", "--format=sarif"]).exits(0);
    assert_eq!(show().json(), log);
    let id = log["runs"][0]["properties"]["reviewId"].as_str().unwrap();
    broker(&sandbox).dismiss(id, &[2], &person(), None).unwrap();
    let left = each(&show().json()["runs"][0]["results"], "/properties/finding");
    assert_eq!(left, json!([1]));
}

#[test]
fn a_fix_that_removes_lines_takes_their_line_ends() {
    let sandbox = changed();
    let id = submit(&sandbox, &[]);
    let mut remark = Remark::new(Severity::Error, "Unused.").at("mean.py", 2);
    remark.suggestion = Some(String::new());
    let mut judgement = Judgement::new(Decision::ChangesRequested);
    judgement.findings = vec![remark];
    broker(&sandbox).judge(&id, &person(), judgement).unwrap();
    let log = sandbox.gdd(&["reviews", "show", "--format=sarif"]).json();
    assert_eq!(
        log["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"],
        json!([{"deletedRegion": {"startLine": 2, "endLine": 3, "endColumn": 1}}])
    );
}

#[test]
fn a_place_that_the_result_lacks_is_named_and_not_marked() {
    let sandbox = changed();
    objecting(
        &sandbox,
        json!([
            {"path": "mean.py", "line": 2, "side": "old", "severity": "error", "message": "Zero was a default."},
            {"path": "../other.py", "line": 7, "severity": "error", "message": "A caller breaks."},
        ]),
    );
    let said = formatted(&sandbox, "github").exits(1);
    assert_eq!(
        said.stdout,
        "::error file=mean.py,title=gdd #1 (peer)::Zero was a default. (line 2 before the change)\n\
         ::error title=gdd #2 (peer)::A caller breaks. (../other.py, line 7)\n"
    );
    let log = sandbox.gdd(&["reviews", "show", "--format=sarif"]).json();
    let place = json!({"artifactLocation": {"uri": "mean.py", "uriBaseId": "%SRCROOT%"}});
    let places = each(&log["runs"][0]["results"], "/locations/0/physicalLocation");
    assert_eq!(places, json!([place, place]));
}

#[test]
fn no_text_becomes_a_workflow_command() {
    let sandbox = changed();
    sandbox.write("a,line=9.py", "one\n");
    let message = "100%0A wrong.\n::add-mask::x";
    let finding =
        json!({"path": "a,line=9.py", "line": 1, "severity": "error", "message": message});
    objecting(&sandbox, json!([finding]));
    assert_eq!(
        formatted(&sandbox, "github").exits(1).stdout,
        "::error file=a%2Cline=9.py,line=1,endLine=1,title=gdd #1 (peer)::100%250A wrong.%0A::add-mask::x\n"
    );
}

#[test]
fn only_an_approval_of_every_file_looks_clean() {
    let sandbox = changed();
    let show = |format: &str| sandbox.gdd(&["reviews", "show", "--format", format]);
    saying(&sandbox, "peer", json!("I would rather not."));
    let log = formatted(&sandbox, "sarif").exits(3).json();
    assert_eq!(
        log["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
    assert!(
        show("github")
            .stdout
            .starts_with("::error title=gdd::No verdict")
    );

    sandbox.gdd(&["reviews", "request-changes", "-m", "Use fmean."]);
    assert_eq!(
        show("github").stdout,
        "::error title=gdd::The change is not approved: Use fmean.\n"
    );

    for (extra, wanted) in [(None, ""), (Some("logo.png"), "::warning file=logo.png,")] {
        let sandbox = changed();
        extra.inspect(|path| sandbox.write(path, b"\x89PNG\0"));
        saying(&sandbox, "peer", yes());
        let said = formatted(&sandbox, "github").exits(0).says("Approved");
        assert_eq!(said.stdout.split("title").next(), Some(wanted));
    }
}

#[test]
fn a_format_excludes_json() {
    let sandbox = changed();
    let both = sandbox.gdd(&["--json", "review", "--format=sarif"]);
    both.exits(2).says("--format cannot be used with --json");
}
