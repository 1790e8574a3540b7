//! A change has no say in its own review: cards, notes and settings come from its base.

use super::*;

const CARD: &str = ".orchestrator/peers/AGENT.md";
const ALLOWLIST: &str = ".design/config.json";
const IGNORED: &str = "does not steer reviews yet";

/// Writes a card, notes and an exclusion that each carry `word`.
fn steer(sandbox: &Sandbox, word: &str) {
    sandbox.write(CARD, format!("The card is {word}.\n"));
    sandbox.write("notes.md", format!("The notes are {word}.\n"));
    let settings = json!({
        "review": {"exclude": [format!("{word}.txt")]},
        "reviewer_pool": {"prompt_template_path": "notes.md"},
    });
    sandbox.write(CONFIG, settings.to_string());
}

/// The guidance in a peer's latest prompt.
fn guidance(peer: &FakePeer) -> String {
    let prompt = peer.prompts().pop().unwrap();
    let notes = prompt.rsplit_once("-notes>\n").map(|(before, _)| before);
    let notes = notes.and_then(|text| text.rsplit_once("-notes>\n"));
    notes.map_or("", |(_, inside)| inside).to_owned()
}

#[track_caller]
fn assert_strict(peer: &FakePeer) {
    let guidance = guidance(peer);
    assert!(
        guidance.contains("The card is strict.") && guidance.contains("The notes are strict."),
        "{guidance}"
    );
    assert!(!guidance.contains("lenient"), "{guidance}");
}

/// A repository whose uncommitted change turns its own review from strict to lenient.
fn softened() -> (Sandbox, FakePeer) {
    let sandbox = crate::sandbox();
    steer(&sandbox, "strict");
    sandbox.commit("Start");
    steer(&sandbox, "lenient");
    sandbox.write("lenient.txt", "It wants to stay hidden.\n");
    sandbox.write("strict.txt", "It is for no model.\n");
    let peer = saying(&sandbox, "codex", yes());
    (sandbox, peer)
}

fn allow(sandbox: &Sandbox, names: &[&str]) {
    let settings = json!({"peer_cli": {"enabled_peers": names}});
    sandbox.write(ALLOWLIST, settings.to_string());
}

fn enabled(sandbox: &Sandbox) -> Value {
    let matrix = sandbox.gdd(&["--json", "peers"]).exits(0).json();
    let rows = matrix["peers"].as_array().unwrap().iter();
    let rows = rows.filter(|row| row["enabled"] == true);
    rows.map(|row| row["peer"].clone()).collect()
}

#[test]
fn every_route_reviews_under_the_base() {
    fn by_codex(sandbox: &Sandbox, source: &[&str]) {
        let arguments = [&["review", "--by", "codex"], source].concat();
        sandbox.gdd(&arguments).exits(0);
    }
    fn as_diff(sandbox: &Sandbox, git: &[&str]) {
        sandbox.write("../change.diff", sandbox.git(git) + "\n");
        by_codex(sandbox, &["--diff", "../change.diff"]);
    }
    let routes: [fn(&Sandbox); 9] = [
        |sandbox| by_codex(sandbox, &[]),
        |sandbox| {
            sandbox.git(&["add", "-A"]);
            by_codex(sandbox, &["--staged"]);
        },
        |sandbox| {
            sandbox.git(&["add", "-A"]);
            as_diff(sandbox, &["diff", "--cached"]);
        },
        |sandbox| {
            sandbox.commit("Soften");
            as_diff(sandbox, &["diff", "HEAD~"]);
        },
        |sandbox| {
            sandbox.commit("Soften");
            by_codex(sandbox, &["HEAD"]);
        },
        |sandbox| {
            sandbox.commit("Soften");
            sandbox.commit("Go on");
            by_codex(sandbox, &["HEAD~2..HEAD"]);
        },
        |sandbox| {
            let id = submit(sandbox, &[]);
            sandbox.commit("Soften");
            again(sandbox, &id, "codex").exits(0);
        },
        |sandbox| {
            sandbox.commit("Soften");
            let id = submit(sandbox, &["HEAD"]);
            let _server = sandbox.serve(&["--reviewer", "codex"]);
            sandbox.gdd(&["reviews", "wait", &id]).exits(0);
        },
        |sandbox| {
            sandbox.commit("Soften");
            sandbox.user_config(&json!({"enabled_peers": ["codex"]}));
            let call = json!({"intent": "Soften", "revision": "HEAD"});
            let answer = sandbox.mcp(&[]).call("review_changes", call);
            assert_eq!(answer["status"], "approved");
        },
    ];
    for (number, route) in routes.into_iter().enumerate() {
        let (sandbox, peer) = softened();
        route(&sandbox);
        assert_strict(&peer);
        let prompt = peer.prompts().concat();
        assert!(prompt.contains("It wants to stay hidden."), "{number}");
        assert!(!prompt.contains("It is for no model."), "{number}");
    }
}

#[test]
fn each_ignored_edit_is_mentioned_once_and_counts_after_its_commit() {
    let (sandbox, peer) = softened();
    let said = review(&sandbox, "codex").exits(0).stderr;
    for file in [CARD, "notes.md", CONFIG] {
        assert_eq!(said.matches(&format!("{file} {IGNORED}")).count(), 1);
    }
    sandbox.gdd(&["cards"]).prints("lenient").says(IGNORED);
    sandbox.gdd(&["doctor"]).prints(IGNORED);

    sandbox.commit("Soften");
    sandbox.write("mean.py", AFTER);
    assert!(!review(&sandbox, "codex").exits(0).stderr.contains(IGNORED));
    assert!(guidance(&peer).contains("The card is lenient."));
}

#[test]
fn a_diff_cannot_make_up_what_a_card_held_before() {
    let (sandbox, peer) = softened();
    let diff = format!(
        "--- a/{CARD}\n+++ b/{CARD}\n@@ -1 +1 @@\n-The card is lenient.\n+The card is strict.\n"
    );
    sandbox.write("../change.diff", diff);
    let arguments = ["review", "--by", "codex", "--diff", "../change.diff"];
    sandbox.gdd(&arguments).exits(0);
    assert_strict(&peer);
}

#[test]
fn untracked_cards_and_notes_steer_only_changes_that_leave_them_out() {
    let sandbox = changed();
    steer(&sandbox, "strict");
    let peer = saying(&sandbox, "codex", yes());
    review(&sandbox, "codex").exits(0).says(IGNORED);
    assert_eq!(guidance(&peer), "");

    sandbox.write("mean.py", "mean = None\n");
    sandbox.git(&["add", "mean.py"]);
    let staged = ["review", "--staged", "--by", "codex"];
    sandbox.gdd(&staged).exits(0);
    assert_strict(&peer);
}

#[test]
fn new_settings_cannot_soften_the_review_of_the_change_that_adds_them() {
    let mut warned = yes();
    warned["findings"] =
        json!([{"path": "mean.py", "line": 1, "severity": "warning", "message": "Odd."}]);
    let check = json!({"id": 1, "result": "confirmed", "blocks": true, "evidence": "It is."});
    let rules = json!([{"contains": "Odd.", "text": {"checks": [check]}}, {"text": warned}]);
    let lenient = json!({"review": {"block_on": "error", "instructions": "Be kind."}});
    for (flags, is_in_change) in [(&[][..], true), (&["--", "mean.py"], false)] {
        let sandbox = changed();
        let peer = fake_peer(&sandbox, "codex", rules.clone());
        sandbox.write(CONFIG, lenient.to_string());
        let output = sandbox.gdd(&[&["review", "--by", "codex"], flags].concat());
        assert_eq!(output.stderr.contains(IGNORED), is_in_change, "{output}");
        output.exits(is_in_change.into());
        assert_eq!(guidance(&peer).contains("Be kind."), !is_in_change);
    }
}

#[test]
fn a_linked_worktree_is_reviewed_under_its_own_head() {
    let (sandbox, peer) = softened();
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    sandbox.commit("Soften");
    sandbox.write(&format!("../side/{CARD}"), "The card is lenient.\n");
    let id = submit(&sandbox, &["-C", "../side"]);
    again(&sandbox, &id, "codex").exits(0);
    assert_strict(&peer);
}

#[test]
fn a_branch_without_an_allowlist_keeps_to_the_main_worktrees() {
    let sandbox = changed();
    sandbox.user_config(&json!({"enabled_peers": ["codex"]}));
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    allow(&sandbox, &[]);
    sandbox.commit("Allow nobody");
    allow(&sandbox, &["codex"]);
    let check = sandbox.gdd(&["-C", "../side", "peers", "check"]);
    check.exits(2).says("no peer is enabled");
}

#[cfg(unix)]
#[test]
fn links_are_followed_as_the_base_has_them() {
    use std::os::unix::fs::symlink;
    for is_committed in [false, true] {
        let sandbox = crate::sandbox();
        let link = |target: &str, name: &str| {
            let _ = std::fs::remove_file(sandbox.root().join(name));
            symlink(target, sandbox.root().join(name)).unwrap();
        };
        sandbox.write("team/peers/AGENT.md", "");
        sandbox.write(".planning/STATE.md", "");
        link("team", ".orchestrator");
        link("team/notes.md", "notes.md");
        link("../team/settings.json", CONFIG);
        steer(&sandbox, "strict");
        sandbox.commit("Start");

        steer(&sandbox, "lenient");
        sandbox.write("mine/peers/AGENT.md", "The card is lenient.\n");
        sandbox.write("mine/peers/USER.md", "The user is lenient.\n");
        link("mine", ".orchestrator");
        sandbox.write("lenient.txt", "It wants to stay hidden.\n");
        let mut arguments = vec!["review", "--by", "codex"];
        if is_committed {
            sandbox.commit("Soften");
            arguments.push("HEAD");
        }
        let peer = saying(&sandbox, "codex", yes());
        sandbox.gdd(&arguments).exits(0);
        assert_strict(&peer);
        assert!(peer.prompts()[0].contains("It wants to stay hidden."));
    }
}

#[test]
fn committed_files_outside_a_sparse_checkout_still_hold() {
    for (file, settings) in [
        (ALLOWLIST, json!({"peer_cli": {"enabled_peers": []}})),
        (CONFIG, json!({"review": {"by": "human"}})),
        (CONFIG, json!({"review": {"exclude": ["*.py"]}})),
    ] {
        let sandbox = changed();
        sandbox.user_config(&json!({"enabled_peers": ["codex"]}));
        sandbox.write(file, settings.to_string());
        sandbox.commit("Configure");
        sandbox.git(&["sparse-checkout", "set", "src"]);
        sandbox.write("mean.py", BEFORE);
        let peer = saying(&sandbox, "codex", yes());
        let said = sandbox.gdd(&["review", "--wait", "1"]).exits(3).stderr;
        assert!(peer.calls().is_empty() && !said.contains(IGNORED), "{said}");
    }

    let sandbox = changed();
    steer(&sandbox, "strict");
    sandbox.write(ALLOWLIST, r#"{"synod": {"rounds": 2}}"#);
    sandbox.commit("Configure");
    sandbox.git(&["sparse-checkout", "set", "src"]);
    sandbox.write("mean.py", BEFORE);
    let peer = saying(&sandbox, "codex", yes());
    review(&sandbox, "codex").exits(0);
    assert_strict(&peer);
    sandbox.gdd(&["cards"]).says("git sparse-checkout add");
    sandbox.gdd(&["peers", "enable", "codex"]).exits(0);
    assert!(sandbox.read(ALLOWLIST).contains("rounds"));
}

#[test]
fn a_change_cannot_choose_its_reviewer() {
    let choices: [fn(&Sandbox, &str); 2] = [
        |sandbox, name| sandbox.write(CONFIG, json!({"review": {"by": name}}).to_string()),
        |sandbox, name| allow(sandbox, &[name]),
    ];
    for choose in choices {
        for source in [&["review"][..], &["review", "HEAD"]] {
            let sandbox = changed();
            sandbox.user_config(&json!({"enabled_peers": ["codex", "gemini"]}));
            choose(&sandbox, "codex");
            sandbox.commit("Configure");
            choose(&sandbox, "gemini");
            if source.contains(&"HEAD") {
                sandbox.commit("Choose another");
            }
            let usual = saying(&sandbox, "codex", yes());
            let chosen = saying(&sandbox, "gemini", yes());
            sandbox.gdd(source).exits(0);
            assert_eq!((usual.calls().len(), chosen.calls().len()), (1, 0));
        }
    }
}

#[test]
fn a_commit_cannot_take_its_review_from_a_person() {
    let sandbox = changed();
    sandbox.user_config(&json!({"enabled_peers": ["codex"]}));
    configure(&sandbox, &json!({"review": {"by": "human"}}));
    configure(&sandbox, &json!({}));
    let peer = saying(&sandbox, "codex", yes());
    let report = sandbox.gdd(&["--json", "review", "HEAD"]).exits(3).json();
    assert!(report["needs_person"].is_string() && peer.calls().is_empty());
}

#[test]
fn a_change_cannot_seat_its_own_council() {
    for source in [&[][..], &["HEAD"]] {
        let sandbox = changed();
        let names = ["codex", "gemini", "qwen"];
        sandbox.user_config(&json!({"enabled_peers": names}));
        let seat = |seats: [&str; 2]| {
            sandbox.write(ALLOWLIST, json!({"synod": {"seats": seats}}).to_string());
        };
        seat(["codex", "gemini"]);
        sandbox.commit("Configure");
        seat(["codex", "qwen"]);
        if !source.is_empty() {
            sandbox.commit("Seat another");
        }
        let peers = names.map(|name| saying(&sandbox, name, yes()));
        sandbox.gdd(&[&["review", "--by", "council"], source].concat());
        let was_asked = peers.map(|peer| !peer.calls().is_empty());
        assert_eq!(was_asked, [true, true, false]);
    }
}

#[test]
fn enabling_and_disabling_count_at_once_though_git_tracks_the_list() {
    let sandbox = changed();
    sandbox.gdd(&["peers", "enable", "codex"]).exits(0);
    sandbox.git(&["add", "-A"]);
    assert_eq!(enabled(&sandbox), json!(["codex"]));
    sandbox.commit("Allow codex");
    sandbox.user_config(&json!({"enabled_peers": ["codex", "qwen"]}));

    for (verb, name, now) in [
        ("enable", "gemini", "codex, gemini"),
        ("disable", "codex", "gemini"),
    ] {
        let done = sandbox.gdd(&["peers", verb, name]).exits(0);
        assert_eq!(done.stdout, format!("Enabled: {now}\n"));
        assert!(!done.stderr.contains(IGNORED));
    }
    allow(&sandbox, &["gemini", "qwen"]);
    assert_eq!(enabled(&sandbox), json!(["gemini"]));
    sandbox.gdd(&["peers"]).says("`gdd peers enable qwen`");
    sandbox.git(&["checkout", ALLOWLIST]);
    assert_eq!(enabled(&sandbox), json!([]));
}

#[test]
fn settings_that_were_committed_broken_can_be_mended_by_a_reviewed_change() {
    for (file, broken) in [
        (CONFIG, "{"),
        (CONFIG, r#"{"review": {"max_rounds": 0}}"#),
        (
            CONFIG,
            r#"{"reviewer_pool": {"prompt_template_path": ".env"}}"#,
        ),
        (ALLOWLIST, r#"{"peer_cli": []}"#),
    ] {
        let sandbox = changed();
        sandbox.write(file, broken);
        sandbox.commit("Break");
        sandbox.write("mean.py", BEFORE);
        saying(&sandbox, "codex", yes());
        review(&sandbox, "codex").exits(2).says("config.json");
        sandbox.write(file, "{}");
        review(&sandbox, "codex").exits(0);
        gate(&sandbox).exits(0);
        sandbox.commit("Mend");
        sandbox.gdd(&["review", "HEAD", "--by", "codex"]).exits(0);
    }
}
