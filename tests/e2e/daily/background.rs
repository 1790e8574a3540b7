//! `gdd review --background`, and its worker.

use super::*;

#[test]
fn the_review_goes_on_after_the_command_and_leaves_no_process() {
    let sandbox = changed();
    sandbox.user_config(&json!({"enabled_peers": ["judge"]}));
    let rule = json!({"held": true, "child": true, "text": yes()});
    let peer = fake_peer(&sandbox, "judge", rule);
    // This reads stdout and stderr to their ends, which it could not if the worker held them.
    let id = in_background(&sandbox);
    peer.wait_for_calls(1);
    assert_eq!(in_background(&sandbox), id);
    let running = &status(&sandbox)["running"];
    assert_eq!(each(running, "why"), json!(["judge is reviewing"]));

    peer.release();
    settle(&sandbox);
    peer.wait_until_gone();
    assert_eq!(peer.calls().len(), 1);
    sandbox.git(&["add", "-A"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "M  a.txt");
    sandbox.gdd(&["gate"]).exits(0);
    assert_eq!(status(&sandbox)["problems"], json!([]));
    assert_eq!(review(&sandbox, &["--background", "--by", "judge"], 0), id);
}

#[cfg(target_os = "linux")]
#[test]
fn the_worker_has_a_session_of_its_own_and_none_of_the_callers_files() {
    let sandbox = changed();
    let peer = held(&sandbox);
    let mut shell = sandbox.program("/bin/sh");
    let script = "\"$0\" review --background --by judge 7>&1";
    shell.args(["-c", script, env!("CARGO_BIN_EXE_gdd-under-test")]);
    sandbox.run(&mut shell, b"").exits(3);
    peer.wait_for_calls(1);
    let session = |id: &str| {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
        let fields = stat.rsplit_once(") ").unwrap().1;
        fields.split(' ').nth(3).unwrap().to_owned()
    };
    assert_ne!(session(&worker(&sandbox)), session("self"));
    peer.release();
    settle(&sandbox);
}

#[test]
fn only_what_was_sent_is_taken_and_each_by_its_own_reviewer() {
    let sandbox = changed();
    let judge = held(&sandbox);
    let other = fake_peer(&sandbox, "other", json!({"text": yes()}));
    let queued = review(&sandbox, &["--by", "judge", "--wait", "0"], 3);
    sandbox.write("b.txt", "first\n");
    let first = in_background(&sandbox);
    judge.wait_for_calls(1);
    sandbox.write("b.txt", "second\n");
    let second = sandbox.gdd(&["review", "--background", "--by", "other"]);
    let second = second.stdout.lines().next().unwrap().to_owned();
    sandbox.gdd(&["reviews", "wait", &second]).exits(0);
    judge.release();
    sandbox.gdd(&["reviews", "wait", &first]).exits(0);
    settle(&sandbox);
    assert_eq!([judge.calls().len(), other.calls().len()], [1, 1]);
    assert_eq!(
        broker(&sandbox).review(&queued).unwrap().claim_generation,
        0
    );
    sandbox
        .gdd(&["review", "--background", "--wait", "0"])
        .exits(2);
}

#[test]
fn reviews_that_arrive_as_workers_come_and_go_each_get_one_verdict() {
    let sandbox = changed();
    let peer = fake_peer(&sandbox, "judge", json!({"text": yes()}));
    let broker = broker(&sandbox);
    for number in 0..8 {
        let path = format!("{number}.txt");
        sandbox.write(&path, format!("{number}\n"));
        let sent = sandbox.gdd(&["review", "--background", "--by", "judge", "--", &path]);
        let id = sent.stdout.lines().next().unwrap();
        if number % 3 == 0 {
            eventually("it is approved", || broker.review(id).unwrap().approved);
        }
    }
    settle(&sandbox);
    let reviews = broker.list(&Default::default()).unwrap().rows;
    assert_eq!(reviews.iter().filter(|review| review.approved).count(), 8);
    assert_eq!(peer.calls().len(), 8);
}

#[test]
fn a_revision_in_the_background_takes_the_place_of_the_round_that_is_running() {
    let sandbox = changed();
    let peer = held(&sandbox);
    let id = in_background(&sandbox);
    peer.wait_for_calls(1);
    sandbox.write("a.txt", "revised\n");
    review(&sandbox, &["--background", "--revise", &id], 3);
    peer.wait_for_calls(2);
    peer.release();
    settle(&sandbox);
    let verdicts = broker(&sandbox).history(&id).unwrap().verdicts;
    assert_eq!(
        Vec::from_iter(verdicts.iter().map(|verdict| verdict.round)),
        [2]
    );
}

#[test]
fn a_reviewer_that_fails_or_hangs_ends_the_wait_and_shows_in_the_status() {
    for (rule, flag, said) in [
        (
            json!({"act": "hang", "child": true}),
            "--timeout=1",
            "judge: ",
        ),
        (
            json!({"error": "no such model"}),
            "--timeout=100",
            "no such model",
        ),
    ] {
        let sandbox = changed();
        let peer = fake_peer(&sandbox, "judge", rule);
        let id = review(&sandbox, &["--background", "--by", "judge", flag], 3);
        settle(&sandbox);
        peer.wait_until_gone();
        let row = &status(&sandbox)["needs_you"][0];
        assert!(row["why"].as_str().unwrap().contains(said), "{row}");
        assert_eq!(row["next"], format!("gdd reviews wait {id:.8} --by judge"));
        assert_eq!(status(&sandbox)["running"], json!([]));
    }
}

#[test]
fn the_optimistic_hook_needs_nothing_else_running_and_passes_on_none_of_gits_variables() {
    let sandbox = changed();
    sandbox.user_config(&json!({"enabled_peers": ["judge"]}));
    let peer = held(&sandbox);
    let settings = json!({"execution_mode": "optimistic"});
    sandbox.write(".planning/config.json", settings.to_string());
    sandbox.commit("Configure");
    sandbox.gdd(&["init", "--hook", "--yes"]).exits(0);
    sandbox.write("b.txt", "more\n");
    sandbox.git(&["-c", "user.name=Me", "commit", "-qam", "More"]);
    peer.wait_for_calls(1);
    let environment = peer.calls()[0]["environment"].to_string();
    assert!(environment.contains("HOME"), "{environment}");
    for name in [
        "GIT_AUTHOR_DATE",
        "GIT_CONFIG_PARAMETERS",
        "GIT_EXEC_PATH",
        "GIT_PREFIX",
    ] {
        assert!(!environment.contains(name), "{environment}");
    }
    peer.release();
    settle(&sandbox);
    sandbox.gdd(&["gate", "--range", "HEAD"]).exits(0);
}

#[cfg(target_os = "linux")]
fn worker(sandbox: &Sandbox) -> String {
    let mut all = processes(sandbox).into_iter();
    let worker = all.find(|(_, command)| command.contains(" reviews worker "));
    worker.unwrap().0
}

#[cfg(target_os = "linux")]
mod crashes {
    use super::*;

    fn kill_worker(sandbox: &Sandbox) {
        let mut shell = sandbox.program("/bin/sh");
        shell.args(["-c", &format!("kill -KILL {}", worker(sandbox))]);
        sandbox.run(&mut shell, b"").exits(0);
        eventually("its peers end with it", || processes(sandbox).is_empty());
    }

    #[test]
    fn the_next_command_picks_the_review_up_again() {
        for command in [
            &["status"][..],
            &["reviews", "wait", "--wait", "0"],
            &["gate", "--hook", "post-commit"],
            &["review", "--background", "--by", "human", "HEAD"],
        ] {
            let sandbox = changed();
            let peer = held(&sandbox);
            let id = in_background(&sandbox);
            peer.wait_for_calls(1);
            kill_worker(&sandbox);
            peer.release();
            sandbox.gdd(command);
            settle(&sandbox);
            assert!(
                broker(&sandbox).review(&id).unwrap().approved,
                "{command:?}"
            );
        }
    }

    #[test]
    fn a_wait_outlives_the_worker() {
        let sandbox = changed();
        let peer = held(&sandbox);
        in_background(&sandbox);
        peer.wait_for_calls(1);
        let mut waiting = sandbox.start(&["reviews", "wait"]);
        waiting.stderr_line("in the background");
        let mut shell = sandbox.program("/bin/sh");
        shell.args(["-c", &format!("kill -TERM {}", worker(&sandbox))]);
        sandbox.run(&mut shell, b"").exits(0);
        peer.wait_for_calls(2);
        peer.release();
        waiting.finish().exits(0);
        settle(&sandbox);
    }

    #[test]
    fn a_review_that_kills_its_worker_is_given_up_and_takes_no_other_with_it() {
        let sandbox = changed();
        let peer = fake_peer(&sandbox, "judge", json!({"act": "hang", "child": true}));
        let other = fake_peer(&sandbox, "other", json!({"held": true, "text": yes()}));
        let fatal = in_background(&sandbox);
        sandbox.write("a.txt", BASE);
        sandbox.write("b.txt", "harmless\n");
        let harmless = review(&sandbox, &["--background", "--by", "other"], 3);
        other.wait_for_calls(1);
        for start in 1..=3 {
            peer.wait_for_calls(start);
            kill_worker(&sandbox);
            other.release();
            assert_eq!(other.calls().len(), 1);
            status(&sandbox);
        }
        settle(&sandbox);
        assert_eq!(peer.calls().len(), 3);
        let broker = broker(&sandbox);
        assert!(broker.review(&harmless).unwrap().approved);
        assert_eq!(
            each(&status(&sandbox)["needs_you"], "why"),
            json!(["the background worker died 3 times on it"])
        );
        let attempts = broker.history(&fatal).unwrap().attempts;
        assert!(!attempts.iter().any(|attempt| attempt.blames_reviewer()));
    }

    #[test]
    fn an_agents_choice_lapses_when_its_peer_is_disabled() {
        let sandbox = changed();
        let peer = held(&sandbox);
        sandbox.gdd(&["peers", "enable", "judge"]).exits(0);
        let mut command = sandbox.command(&["review", "--background", "--by", "judge"]);
        sandbox.run(command.env("CLAUDECODE", "1"), b"").exits(3);
        peer.wait_for_calls(1);
        kill_worker(&sandbox);
        sandbox.gdd(&["peers", "disable", "judge"]).exits(0);
        sandbox
            .gdd(&["reviews", "wait"])
            .exits(3)
            .prints("not enabled");
        settle(&sandbox);
        assert_eq!(peer.calls().len(), 1);
    }

    #[test]
    fn a_job_in_a_database_that_git_tracks_is_nobodys_consent() {
        let sandbox = changed();
        let peer = held(&sandbox);
        in_background(&sandbox);
        peer.wait_for_calls(1);
        kill_worker(&sandbox);
        sandbox.git(&["add", "-f", ".planning/codex_review_broker.sqlite3"]);
        sandbox
            .gdd(&["reviews", "wait"])
            .exits(3)
            .prints("git tracks the database");
        settle(&sandbox);
        assert_eq!(peer.calls().len(), 1);
    }

    #[test]
    fn what_stops_a_worker_from_starting_shows_in_the_status() {
        let sandbox = changed();
        let peer = held(&sandbox);
        in_background(&sandbox);
        peer.wait_for_calls(1);
        kill_worker(&sandbox);
        // The hook does not read these settings, and the worker does.
        sandbox.write("../broken.json", "{");
        let mut hook = sandbox.command(&["gate", "--hook", "post-commit"]);
        sandbox
            .run(hook.env("BROKER_CONFIG_PATH", "../broken.json"), b"")
            .exits(0);
        eventually("it ends", || processes(&sandbox).is_empty());
        peer.release();
        sandbox
            .gdd(&["status"])
            .prints("in the background: error: ")
            .prints("broken.json");
        settle(&sandbox);
    }
}
