//! `gdd reviews cancel`.

use super::*;

#[test]
fn it_stops_the_reviewer_in_any_process_without_blame_until_the_user_asks_again() {
    for host in ["command", "worker", "pool", "mcp"] {
        let sandbox = changed();
        sandbox.user_config(&json!({"enabled_peers": ["judge"]}));
        let peer = fake_peer(&sandbox, "judge", json!({"act": "hang", "child": true}));
        let (mut command, mut served, mut client) = (None, None, None);
        match host {
            "command" => command = Some(sandbox.start(&["review"])),
            "worker" => drop(in_background(&sandbox)),
            "pool" => {
                served = Some(sandbox.serve(&["--reviewer", "judge"]));
                review(&sandbox, &["--wait", "0"], 3);
            }
            _ => {
                let call = json!({"intent": "Spell it", "wait": false});
                let agent = client.insert(sandbox.mcp(&["--role", "proposer"]));
                agent.call("review_changes", call);
            }
        }
        peer.wait_for_calls(1);
        let mut cancelled = sandbox
            .gdd(&["reviews", "cancel", "--json"])
            .exits(0)
            .json();
        let id = cancelled["review_id"].take();
        let id = id.as_str().unwrap();
        peer.wait_until_gone();
        if let Some(command) = command {
            command.finish().exits(3).prints("cancelled");
        }
        let broker = broker(&sandbox);
        let attempts = || broker.history(id).unwrap().attempts;
        eventually("the turn is recorded", || !attempts().is_empty());
        assert!(!attempts()[0].blames_reviewer(), "{host}");

        // None of these starts it again.
        let mut agent = sandbox.mcp(&[]);
        let mut for_agents = gdd_review_broker::Filter::default();
        for_agents.for_agents = true;
        assert_eq!(broker.list(&for_agents).unwrap().total, 0);
        let claim = agent.call(
            "claim_review",
            json!({"review_id": id, "reviewer_id": "bot"}),
        );
        assert_eq!(claim["code"], "needs_person");
        let now = status(&sandbox);
        assert_eq!(each(&now["needs_you"], "review_id"), json!([id]));
        assert_eq!(now["running"], json!([]));
        assert_eq!(peer.calls().len(), 1, "{host}");

        drop((served, client, agent));
        peer.script(&json!({"text": yes()}));
        sandbox.gdd(&["reviews", "wait", "--by", "judge"]).exits(0);
        settle(&sandbox);
    }
}

#[test]
fn it_needs_an_id_among_several_and_a_review_that_is_running() {
    let sandbox = changed();
    let peer = held(&sandbox);
    let first = in_background(&sandbox);
    sandbox.write("b.txt", "second\n");
    let second = in_background(&sandbox);
    let cancel = |id: &[&str]| sandbox.gdd(&[&["reviews", "cancel"], id].concat());
    cancel(&[])
        .exits(2)
        .says("2 reviews are running")
        .says(&first[..8]);
    cancel(&[&second]).exits(0);
    cancel(&[]).exits(0).prints(&first[..8]);

    peer.release();
    sandbox.write("b.txt", "third\n");
    review(&sandbox, &["--revise", &second], 0);
    cancel(&[&second]).exits(2).says("has been decided");
    sandbox.write("b.txt", "fourth\n");
    review(&sandbox, &["--by", "human", "--background"], 3);
    cancel(&[]).exits(2).says("waits for a person");
    settle(&sandbox);
}
