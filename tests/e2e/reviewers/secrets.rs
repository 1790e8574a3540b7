//! Secrets are masked in what a reviewer is shown, and a change that adds one is not approved.

use gdd_review_broker::{Decision, Judgement};

use super::*;

/// A made-up token, which differs with the digit.
fn token(digit: u8) -> String {
    format!("sk-proj-{}", format!("Ab{digit}dE").repeat(10))
}

/// A made-up private key with this many lines of material.
fn private_key(lines: usize) -> String {
    let marker = |word| format!("-----{word} PRIVATE {}-----\n", "KEY");
    let material = (0..lines).map(|line| format!("{}{line:04}\n", "MIIe7Q".repeat(10)));
    marker("BEGIN") + &material.collect::<String>() + &marker("END")
}

/// A change that the peer `judge` approves, and that adds a token on line 2 of `settings.py`.
fn with_token() -> (Sandbox, FakePeer) {
    let sandbox = changed();
    let settings = format!("retries = 3\nkey = '{}'\n", token(1));
    sandbox.write("settings.py", settings);
    let peer = saying(&sandbox, "judge", yes());
    (sandbox, peer)
}

/// The author, path and line of each open finding.
fn places(report: &Value) -> Value {
    let findings = report["findings"].as_array().unwrap().iter();
    let place = |finding: &Value| json!([finding["author"], finding["path"], finding["line"]]);
    findings.map(place).collect()
}

fn revise(sandbox: &Sandbox, id: &str) -> Output {
    sandbox.gdd(&["--json", "review", "--revise", id, "--by", "judge"])
}

#[test]
fn a_token_after_a_dash_or_an_escape_is_masked_and_the_rest_is_shown() {
    let sandbox = changed();
    sandbox.write("compose.yml", format!("key: ${{KEY:-{}}}\n", token(1)));
    sandbox.write(
        "a.ipynb",
        format!("{{\"text\": \"key:\\n{}\"}}\n", token(2)),
    );
    let peer = saying(&sandbox, "judge", yes());
    let report = review(&sandbox, "judge").exits(1).json();
    let prompt = &peer.prompts()[0];
    assert!(!prompt.contains("Ab1dE") && !prompt.contains("Ab2dE"));
    assert!(prompt.contains("    1 +key: ${KEY:-[masked-secret "));
    assert!(prompt.contains(r#"    1 +{"text": "key:\n[masked-secret "#));
    assert_eq!(report["skipped"], json!([]));
}

#[test]
fn secrets_of_the_base_are_masked_and_may_be_moved_or_removed() {
    let sandbox = changed();
    let (kept, moved, removed) = (token(1), token(2), token(3));
    let key = private_key(40);
    sandbox.write(
        "a.py",
        format!("{key}a = {kept}\nb = {moved}\nc = {removed}\n"),
    );
    sandbox.write("old.env", "PASSWORD=hunter2\n");
    sandbox.commit("Leak");
    sandbox.write("a.py", format!("{key}a = {kept}\nc = env()\n"));
    sandbox.write("b.py", format!("moved = '{moved}'\n"));
    sandbox.git(&["mv", "old.env", "new.env"]);
    let peer = saying(&sandbox, "judge", yes());
    let report = review(&sandbox, "judge").exits(0).json();
    assert_eq!(places(&report), json!([]));
    let prompt = &peer.prompts()[0];
    for hidden in ["MIIe7Q", "dEAb", "hunter2", "BEGIN"] {
        assert!(!prompt.contains(hidden), "{hidden} is in {prompt}");
    }
    let mask_after = |lead: &str| prompt.split_once(lead).unwrap().1.split(']').next();
    assert_eq!(mask_after("   44 -b = "), mask_after("    1 +moved = '"));
    assert_ne!(mask_after("   44 -b = "), mask_after("   43  a = "));
    assert!(prompt.contains("   41  [masked-secret ") && prompt.contains("   44 +c = env()\n"));
}

#[test]
fn code_inside_a_private_key_is_shown() {
    let sandbox = changed();
    sandbox.write("a.sh", private_key(2));
    sandbox.commit("Leak");
    sandbox.write("a.sh", private_key(2).replace("0000\n", "0000\nreboot\n"));
    let peer = saying(&sandbox, "judge", yes());
    review(&sandbox, "judge").exits(0);
    let prompt = &peer.prompts()[0];
    assert!(prompt.contains("    3 +reboot\n") && !prompt.contains("MIIe7Q"));
}

#[test]
fn the_words_around_a_change_are_masked() {
    let sandbox = changed();
    sandbox.write("notes.md", format!("Notes {}\n", token(1)));
    sandbox.git(&["add", "notes.md"]);
    let pool = json!({"prompt_template_path": "notes.md"});
    configure(&sandbox, &json!({"reviewer_pool": pool}));
    let intent = format!("--intent=Use {}", token(2));
    let id = submit(
        &sandbox,
        &[
            "--by=human",
            &intent,
            &format!("--description=See {}", token(3)),
        ],
    );
    let message = format!("Try {}", token(4));
    (sandbox.gdd(&[
        "reviews", "comment", &id, "--as", "proposer", "-m", &message,
    ]))
    .exits(0);
    let peer = saying(&sandbox, "judge", yes());
    again(&sandbox, &id, "judge").exits(0);
    let prompt = &peer.prompts()[0];
    assert!(!prompt.contains("dEAb"), "{prompt}");
    for lead in ["Notes", "Use", "See", "Try"] {
        assert!(
            prompt.contains(&format!("{lead} [masked-secret ")),
            "{lead}"
        );
    }
}

#[test]
fn a_diff_that_was_not_checked_is_masked_and_judged_by_its_added_lines() {
    let lines = format!(" a = {}\n-b = {}\n+c = {}\n", token(1), token(2), token(3));
    let parsed = format!("--- a/x.py\n+++ b/x.py\n@@ -7,2 +7,2 @@\n{lines}");
    for (diff, place) in [
        (parsed, json!(["gdd", "x.py", 8])),
        (lines, json!(["gdd", null, null])),
    ] {
        let sandbox = changed();
        let mut client = sandbox.mcp(&[]);
        let proposal = json!({
            "intent": "Set", "agent_type": "coder", "agent_role": "proposer", "phase": "1",
            "diff": diff, "skip_diff_validation": true,
        });
        let id = id(&client.call("create_review", proposal));
        client.process.finish().exits(0);
        let peer = saying(&sandbox, "judge", yes());
        let report = again(&sandbox, &id, "judge").exits(1).json();
        assert_eq!(places(&report), json!([place]));
        let prompt = &peer.prompts()[0];
        assert!(!prompt.contains("dEAb") && prompt.contains("+c = [masked-secret "));
    }
}

#[test]
fn copies_of_secret_files_are_not_sent_and_each_gets_a_finding() {
    let sandbox = changed();
    let names = [
        ".env-production",
        ".env_old",
        ".envrc.local",
        ".env~",
        "client_secret.json",
        "prod.env.bak",
        "terraform.tfstate.backup",
    ];
    for name in names {
        sandbox.write(name, "# Mine\nPASSWORD=hunter2\n");
    }
    sandbox.write(".env.example", "PASSWORD=shown\n");
    let peer = saying(&sandbox, "judge", yes());
    let done = review(&sandbox, "judge").exits(1);
    let prompt = &peer.prompts()[0];
    assert!(!prompt.contains("hunter2") && prompt.contains("PASSWORD=shown"));
    assert!(!done.stdout.contains("hunter2"));
    assert_eq!(
        places(&done.json()),
        json!(names.map(|name| json!(["gdd", name, 2])))
    );
}

#[test]
fn an_approval_of_an_added_token_is_a_request_for_changes_until_a_person_approves() {
    let (sandbox, _) = with_token();
    let done = review(&sandbox, "judge").exits(1);
    assert!(!done.stdout.contains("dEAb") && !done.stderr.contains("dEAb"));
    let report = done.json();
    assert_eq!(report["status"], "changes_requested");
    assert_eq!(places(&report), json!([["gdd", "settings.py", 2]]));
    assert_eq!(report["findings"][0]["severity"], "error");
    gate(&sandbox).exits(1);

    sandbox.gdd(&["reviews", "approve", &id(&report)]);
    let report = outcome(&sandbox, &id(&report));
    assert_eq!(
        report["status"], "changes_requested",
        "a script approved it"
    );
    assert_eq!(places(&report), json!([["gdd", "settings.py", 2]]));

    let approval = Judgement::new(Decision::Approved);
    (broker(&sandbox).judge(&id(&report), &person(), approval)).unwrap();
    gate(&sandbox).exits(0);
}

#[test]
fn a_rejection_gains_the_finding_and_placeholders_get_none() {
    let (sandbox, peer) = with_token();
    let placeholders = format!("AKIA{}\nghp_{}\n", "IOSFODNN7EXAMPLE", "x".repeat(36));
    sandbox.write("README", placeholders);
    sandbox.write(".env", "# Fill these in.\nPASSWORD=\n");
    peer.script(&json!({"text": no()}));
    assert_eq!(
        places(&review(&sandbox, "judge").exits(1).json()),
        json!([["judge", "mean.py", 2], ["gdd", "settings.py", 2]])
    );
}

#[test]
fn only_a_persons_dismissal_lifts_the_finding_and_only_for_that_secret() {
    let (sandbox, _) = with_token();
    let id = id(&review(&sandbox, "judge").exits(1).json());
    sandbox.gdd(&["reviews", "dismiss", &id]).exits(0);
    sandbox.write("README", "Round two\n");
    let report = revise(&sandbox, &id).exits(1).json();
    assert_eq!(places(&report), json!([["gdd", "settings.py", 2]]));

    broker(&sandbox).dismiss(&id, &[], &person(), None).unwrap();
    let accepted = format!("\n\nkey = '{}'\n", token(1));
    sandbox.write("settings.py", format!("{accepted}other = '{}'\n", token(2)));
    let report = revise(&sandbox, &id).exits(1).json();
    assert_eq!(places(&report), json!([["gdd", "settings.py", 4]]));

    sandbox.write("settings.py", accepted);
    revise(&sandbox, &id).exits(0);
    gate(&sandbox).exits(0);
}

#[test]
fn an_mcp_reviewer_cannot_approve_an_added_secret() {
    let (sandbox, _) = with_token();
    let id = submit(&sandbox, &["--by", "human"]);
    let answer = approve_through_mcp(&sandbox, &id);
    assert_eq!(answer["status"], "changes_requested");
    assert_eq!(
        answer["verdict_reason"],
        "gdd found that the change adds a secret, in settings.py:2. The reviewer had approved."
    );
    assert_eq!(
        places(&outcome(&sandbox, &id)),
        json!([["gdd", "settings.py", 2]])
    );
}

#[test]
fn a_secret_file_on_its_own_is_sent_back_with_no_call() {
    let sandbox = crate::sandbox();
    sandbox.write(".env", "PASSWORD=hunter2\n");
    let peer = saying(&sandbox, "judge", yes());
    let report = review(&sandbox, "judge").exits(1).json();
    assert_eq!(places(&report), json!([["gdd", ".env", 1]]));
    assert_eq!(report["claimed_by"], "gdd");
    assert_eq!(each(&report["skipped"], "/path"), json!([".env"]));

    let id = id(&report);
    broker(&sandbox).dismiss(&id, &[], &person(), None).unwrap();
    sandbox.write(".env", "PASSWORD=hunter3\n");
    assert_eq!(places(&revise(&sandbox, &id).exits(3).json()), json!([]));
    assert!(peer.calls().is_empty());
    (broker(&sandbox).judge(&id, &person(), Judgement::new(Decision::Approved))).unwrap();
    gate(&sandbox).exits(0);
}

#[test]
fn a_counter_patch_may_not_write_a_mask() {
    let mask = "'[masked-secret 0123456789ab: API key]'";
    for (value, status) in [(mask, Value::Null), ("env()", json!("pending"))] {
        let (sandbox, peer) = with_token();
        let mut answer = no();
        let patch = format!("--- /dev/null\n+++ b/settings.py\n@@ -0,0 +1 @@\n+key = {value}\n");
        answer["patch"] = patch.into();
        peer.script(&json!({"text": answer}));
        let done = review(&sandbox, "judge").exits(1);
        assert_eq!(done.json()["counter_patch_status"], status);
        assert_eq!(done.stdout.contains("would write the mask"), value == mask);
    }
}

#[test]
fn the_council_sees_a_mask_and_cannot_approve_an_added_secret() {
    let (sandbox, _) = with_token();
    let rules = json!([
        {"contains": "You are the chair", "text": "## Findings\n\nNone."},
        {"text": crate::synod::answer("It is sound.", "approve")},
    ]);
    let seats = ["codex", "gemini"].map(|name| fake_peer(&sandbox, name, rules.clone()));
    (sandbox.gdd(&["peers", "enable", "codex", "gemini"])).exits(0);
    let report = review(&sandbox, "council").exits(1).json();
    assert_eq!(places(&report), json!([["gdd", "settings.py", 2]]));
    for seat in seats {
        let prompts = seat.prompts().concat();
        assert!(prompts.contains("2 +key = '[masked-secret ") && !prompts.contains("dEAb"));
    }
}
