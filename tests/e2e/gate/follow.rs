//! Approvals that follow their change to another base.

use serde_json::json;

use super::*;

pub(super) const BRANCH: [&str; 2] = ["--range", "main..HEAD"];

impl Gated {
    /// `topic` is checked out, level with `main`, and `a.txt` has 40 lines.
    pub(super) fn on_topic() -> Gated {
        let repo = Gated::new();
        let lines: String = (0..40).map(|number| format!("line {number}\n")).collect();
        repo.write("a.txt", lines);
        repo.force("Base");
        repo.git(&["checkout", "-qb", "topic"]);
        repo
    }

    pub(super) fn set_line(&self, path: &str, number: usize, text: &str) {
        let old = self.read(path);
        let mut lines: Vec<&str> = old.lines().collect();
        lines[number] = text;
        self.write(path, lines.join("\n") + "\n");
    }

    /// Commits one line of `a.txt`, and has that commit approved.
    pub(super) fn approved_line(&self, number: usize, text: &str) -> String {
        self.set_line("a.txt", number, text);
        self.force(text);
        self.approve(&["HEAD"])
    }

    /// Commits on `main`, and comes back.
    pub(super) fn upstream(&self, change: impl Fn(&Gated)) {
        self.git(&["checkout", "-q", "main"]);
        change(self);
        self.force("Upstream");
        self.git(&["checkout", "-q", "topic"]);
    }

    pub(super) fn upstream_line(&self, number: usize, text: &str) {
        self.upstream(|repo| repo.set_line("a.txt", number, text));
    }

    pub(super) fn rebase(&self) {
        self.git(&["rebase", "-q", "main"]);
    }

    pub(super) fn publish_main(&self) {
        self.git(&["update-ref", "refs/remotes/origin/main", "main"]);
        let names = ["refs/remotes/origin/HEAD", "refs/remotes/origin/main"];
        self.git(&["symbolic-ref", names[0], names[1]]);
    }

    pub(super) fn judge_as_model(&self, id: &str, judgement: Judgement) {
        let model = Actor::new("model", Origin::Peer);
        self.broker().judge(id, &model, judgement).unwrap();
    }
}

#[test]
fn a_clean_rebase_keeps_its_approvals_and_is_not_reviewed_again() {
    let repo = Gated::on_topic();
    repo.approved_line(5, "first");
    let last = repo.approved_line(5, "second");
    repo.upstream_line(30, "theirs");
    repo.rebase();
    assert_eq!(repo.lacks(&BRANCH), "");
    assert_eq!(repo.lacks(&["--range", "HEAD"]), "");
    for source in ["HEAD", "main..HEAD", "--branch"] {
        let answer = repo.gdd(&["review", source, "--json"]).exits(0).json();
        assert_eq!(answer["review_id"], last);
    }
    assert_eq!(repo.broker().list(&Default::default()).unwrap().total, 2);

    repo.set_line("a.txt", 20, "slipped in");
    repo.git(&["commit", "-qna", "--amend", "--no-edit"]);
    assert_eq!(repo.lacks(&BRANCH), "a.txt changed");
}

#[test]
fn a_squash_a_cherry_pick_and_a_stash_pass_every_hook() {
    for commands in [
        "merge --squash topic",
        "cherry-pick -n topic~1 topic",
        "cherry-pick -n topic",
        "stash pop --index",
    ] {
        let repo = Gated::on_topic();
        repo.approved_line(5, "first");
        repo.upstream_line(20, "between");
        repo.rebase();
        repo.approved_line(10, "second");
        repo.set_line("a.txt", 15, "stashed");
        repo.git(&["add", "-A"]);
        repo.approve(&[]);
        repo.git(&["stash"]);
        repo.upstream_line(35, "theirs");
        repo.git(&["checkout", "-q", "main"]);
        repo.try_git(commands).exits(0);

        let event = json!({"tool_name": "Bash", "tool_input": {"command": "git commit -m x"}});
        let mut hook = repo.command(&["gate", "--hook", "claude"]);
        repo.run(&mut hook, event.to_string().as_bytes()).exits(0);
        let commit = repo.try_git("commit -m x").exits(0);
        assert!(!commit.stderr.contains("passed no gate"), "{commit}");
    }
}

#[test]
fn a_hunk_that_upstream_has_too_is_no_obstacle_and_one_that_is_left_out_is() {
    let repo = Gated::on_topic();
    repo.set_line("a.txt", 5, "both");
    repo.set_line("a.txt", 15, "check");
    repo.approved_line(25, "use");
    repo.upstream_line(5, "both");
    repo.rebase();
    assert_eq!(repo.lacks(&BRANCH), "");
    repo.set_line("a.txt", 15, "line 15");
    repo.force("Leave the check out");
    assert_ne!(repo.lacks(&BRANCH), "");
}

#[test]
fn the_same_lines_in_another_place_or_mode_are_not_carried() {
    let repo = Gated::on_topic();
    repo.approved_line(5, "line 5\nunlock");
    repo.upstream_line(30, "theirs");
    repo.git(&["checkout", "-q", "main"]);
    repo.set_line("a.txt", 20, "line 20\nunlock");
    repo.git(&["add", "-A"]);
    assert_eq!(repo.lacks(&[]), "a.txt changed");

    repo.git(&["reset", "-q", "--hard"]);
    repo.git(&["merge", "--squash", "topic"]);
    repo.git(&["update-index", "--chmod=+x", "a.txt"]);
    assert_eq!(repo.lacks(&[]), "a.txt changed");
}

#[test]
fn a_rename_on_either_side_is_followed() {
    let rename = |repo: &Gated| drop(repo.git(&["mv", "a.txt", "moved.txt"]));
    let repo = Gated::on_topic();
    repo.approved_line(5, "mine");
    repo.upstream(rename);
    repo.upstream(|repo| {
        repo.git(&["mv", "moved.txt", "again.txt"]);
        repo.set_line("again.txt", 30, "theirs");
    });
    repo.rebase();
    assert_eq!(repo.lacks(&BRANCH), "");

    for edits_too in [false, true] {
        let repo = Gated::on_topic();
        repo.approved_line(5, "mine");
        rename(&repo);
        if edits_too {
            repo.set_line("moved.txt", 10, "more");
        }
        repo.force("Move");
        repo.approve(&["HEAD"]);
        repo.upstream_line(30, "theirs");
        repo.rebase();
        assert_eq!(repo.lacks(&BRANCH), "");
        assert_eq!(repo.lacks(&["--range", "HEAD"]), "");
        repo.gdd(&["review", "HEAD"]).exits(0);

        // The approved bytes alone would drop upstream's line.
        repo.set_line("moved.txt", 30, "line 30");
        repo.force("Drop theirs");
        assert!(repo.lacks(&BRANCH).starts_with("moved.txt "));
        let id = repo.follow_hint(&repo.gdd(&["gate", BRANCH[0], BRANCH[1]]));
        assert!(diff_of(&repo, &id).contains("-theirs"));
        assert_eq!(repo.lacks(&BRANCH), "");
    }
}

#[test]
fn an_approval_does_not_move_to_a_file_that_only_looks_the_same() {
    let repo = Gated::on_topic();
    let text = repo.read("a.txt");
    repo.approved_line(5, "mine");
    repo.upstream(|repo| repo.write("twin.txt", &text));
    repo.upstream(|repo| drop(repo.git(&["rm", "-q", "a.txt"])));
    repo.git(&["checkout", "-q", "main"]);
    repo.set_line("twin.txt", 5, "mine");
    repo.git(&["add", "-A"]);
    assert_eq!(repo.lacks(&[]), "twin.txt unreviewed");

    // Nobody has approved this rename.
    repo.git(&["reset", "-q", "--hard", "topic~"]);
    repo.set_line("a.txt", 5, "mine");
    repo.git(&["mv", "a.txt", "deploy.sh"]);
    repo.git(&["add", "-A"]);
    assert_eq!(repo.lacks(&[]), "a.txt changed, deploy.sh unreviewed");
}

#[test]
fn a_published_side_is_followed_through_renames() {
    let rename = |repo: &Gated| drop(repo.git(&["mv", "a.txt", "moved.txt"]));
    for we_rename in [true, false] {
        let repo = Gated::on_topic();
        if we_rename {
            repo.upstream_line(30, "theirs");
            rename(&repo);
        } else {
            repo.upstream(rename);
            repo.set_line("a.txt", 5, "mine");
        }
        repo.force("Mine");
        repo.try_git("merge --no-edit main").exits(1);
        repo.publish_main();
        repo.try_git("commit --no-edit").exits(0);
        assert_eq!(repo.lacks(&["--range", "HEAD"]), "");
    }
}

#[test]
fn only_an_approval_that_counts_is_carried() {
    type Verdict = fn(&Gated, &str);
    let verdicts: [(&str, Verdict); 6] = [
        ("pending", |_, _| {}),
        ("rejected", |repo, id| {
            repo.judge(id, Decision::ChangesRequested);
        }),
        ("withdrawn", |repo, id| {
            repo.judge(id, Decision::Approved);
            repo.gdd(&["reviews", "withdraw", id]).exits(0);
        }),
        ("script_approval", |repo, id| {
            repo.gdd(&["reviews", "approve", id]).exits(0);
        }),
        ("skipped", |repo, id| {
            let mut judgement = Judgement::new(Decision::Approved);
            judgement.skipped = vec![gdd_review_broker::Skipped::new("a.txt", "long")];
            repo.judge_as_model(id, judgement);
        }),
        ("turned_down", |repo, id| {
            repo.judge_as_model(id, Judgement::new(Decision::Approved));
            let second = repo.propose(&["HEAD", "--by", "human"]);
            repo.judge(&second, Decision::ChangesRequested);
            repo.gdd(&["reviews", "withdraw", &second]).exits(0);
        }),
    ];
    for (reason, verdict) in verdicts {
        let repo = Gated::on_topic();
        repo.set_line("a.txt", 5, "mine");
        repo.force("Mine");
        verdict(&repo, &repo.propose(&["HEAD"]));
        repo.upstream_line(30, "theirs");
        repo.rebase();
        assert_eq!(repo.lacks(&BRANCH), format!("a.txt {reason}"));
        repo.gdd(&["review", "HEAD", "--wait", "0"]).exits(3);
    }
}

#[test]
fn an_override_is_not_carried() {
    let repo = Gated::on_topic();
    repo.write(CONFIG, r#"{"review": {"allow_override": true}}"#);
    repo.set_line("a.txt", 5, "urgent");
    repo.git(&["add", "a.txt"]);
    repo.gate(&["--override", "Outage"]);
    repo.git(&["stash"]);
    repo.set_line("a.txt", 30, "theirs");
    repo.git(&["commit", "-qnam", "Theirs"]);
    repo.git(&["stash", "pop", "--index"]);
    assert_eq!(repo.lacks(&[]), "a.txt unreviewed");
}

#[test]
fn a_no_to_the_rebased_change_stands_after_the_next_rebase() {
    for origin in [Origin::Page, Origin::Peer] {
        let repo = Gated::on_topic();
        repo.approved_line(5, "mine");
        repo.upstream_line(30, "theirs");
        repo.rebase();
        crate::fake_peer(&repo, "second", json!("Never asked."));
        let second = repo.propose(&["HEAD", "--by", "second"]);
        let no = Judgement::new(Decision::ChangesRequested).because("It clashes.");
        let judge = Actor::new("second", origin);
        repo.broker().judge(&second, &judge, no).unwrap();
        assert_eq!(repo.lacks(&BRANCH), "a.txt rejected");
        repo.upstream_line(20, "more");
        repo.rebase();
        assert_eq!(repo.lacks(&BRANCH), "a.txt rejected");
        repo.judge(&second, Decision::Approved);
        assert_eq!(repo.lacks(&BRANCH), "");
    }
}

#[test]
fn a_prune_carries_nothing_and_lifts_no_rejection() {
    for is_rejected in [false, true] {
        let repo = Gated::on_topic();
        let mut pruned = repo.approved_line(5, "mine");
        repo.upstream_line(30, "theirs");
        repo.rebase();
        if is_rejected {
            crate::fake_peer(&repo, "second", json!("Never asked."));
            pruned = repo.propose(&["HEAD", "--by", "second"]);
            repo.judge(&pruned, Decision::ChangesRequested);
            repo.upstream_line(20, "more");
            repo.rebase();
        }
        let (verb, reason) = match is_rejected {
            true => ("withdraw", "turned_down"),
            false => ("close", "unreviewed"),
        };
        repo.gdd(&["reviews", verb, &pruned]).exits(0);
        repo.gdd(&["reviews", "prune", "--before", "0s"]).exits(0);
        assert_eq!(repo.lacks(&BRANCH), format!("a.txt {reason}"));
    }
}

#[test]
fn a_file_that_a_person_turned_down_is_carried_only_beside_the_mended_one() {
    let repo = Gated::on_topic();
    repo.set_line("a.txt", 5, "mine");
    repo.write("b.txt", "wrong\n");
    let id = repo.propose(&[]);
    repo.judge(&id, Decision::ChangesRequested);
    repo.write("b.txt", "mended\n");
    repo.judge_as_model(&repo.propose(&[]), Judgement::new(Decision::Approved));
    repo.force("Mine");
    repo.upstream_line(30, "theirs");
    repo.rebase();
    assert_eq!(repo.lacks(&BRANCH), "");
    repo.write("b.txt", "b\n");
    repo.force("Leave the mend out");
    assert_eq!(repo.lacks(&BRANCH), "a.txt turned_down");
}

#[test]
fn a_change_that_was_reverted_does_not_come_back_unread() {
    let repo = Gated::on_topic();
    repo.approved_line(5, "debug");
    repo.approved_line(20, "other");
    repo.approved_line(5, "line 5");
    repo.approved_line(30, "more");
    repo.set_line("a.txt", 5, "debug");
    repo.git(&["add", "-A"]);
    assert_eq!(repo.lacks(&[]), "a.txt unreviewed");
}

/// Changes ten lines that lie apart, from `first` on.
fn many_lines(repo: &Gated, first: usize, word: &str) {
    for number in first..first + 10 {
        repo.set_line("a.txt", number, &format!("{word} {number}"));
    }
}

/// Takes the conflict at line 5 out of `a.txt`, and stages the file.
fn resolve(repo: &Gated, text: &str) {
    let marked = repo.read("a.txt");
    let (start, rest) = marked.split_once("<<<<<<< ").unwrap();
    let (_, end) = rest.split_once(">>>>>>> ").unwrap();
    let (_, end) = end.split_once('\n').unwrap();
    repo.stage("a.txt", &format!("{start}{text}\n{end}"));
}

pub(super) fn diff_of(repo: &Gated, id: &str) -> String {
    let (broker, history) = (repo.broker(), repo.broker().history(id).unwrap());
    let change = broker.change(history.proposal().unwrap().diff.as_ref().unwrap());
    String::from_utf8(change.unwrap().text).unwrap()
}

#[test]
fn after_a_rebase_with_a_conflict_only_the_resolution_is_reviewed() {
    let repo = Gated::on_topic();
    many_lines(&repo, 12, "approved");
    repo.write("b.txt", "approved\n");
    let first = repo.approved_line(5, "mine");
    repo.upstream_line(5, "theirs");
    repo.try_git("rebase main").exits(1);
    resolve(&repo, "neither");
    assert_eq!(repo.lacks(&[]), "a.txt conflict");
    repo.try_git("-c core.editor=: rebase --continue").exits(0);

    let shut = repo.gdd(&["gate", BRANCH[0], BRANCH[1]]).exits(1);
    let why =
        format!("a.txt: rebased or merged with a conflict since review {first:.8} approved it");
    assert!(shut.stdout.contains(&why), "{shut}");
    let id = repo.propose(&["main..HEAD"]);
    assert_eq!(repo.paths_in(&id), ["a.txt"]);
    let diff = diff_of(&repo, &id);
    let shows = ["-mine", "-theirs", "+neither", "approved"].map(|text| diff.contains(text));
    assert_eq!(shows, [true, true, true, false], "{diff}");
    assert_eq!(repo.lacks(&BRANCH), "a.txt pending");
    repo.judge(&id, Decision::Approved);
    assert_eq!(repo.lacks(&BRANCH), "");

    repo.upstream_line(35, "later");
    repo.rebase();
    assert_eq!(repo.lacks(&BRANCH), "");
    repo.gdd(&["reviews", "withdraw", &first]).exits(0);
    assert!(repo.lacks(&BRANCH).starts_with("a.txt "));
}

#[test]
fn after_a_merge_with_a_conflict_upstreams_lines_are_not_reviewed() {
    for resolution in ["mine and theirs", "theirs"] {
        let repo = Gated::on_topic();
        repo.git(&["tag", "base"]);
        repo.approved_line(5, "mine");
        repo.upstream(|repo| {
            many_lines(repo, 20, "upstream");
            repo.set_line("a.txt", 5, "theirs");
            repo.write("b.txt", "upstream\n");
        });
        repo.publish_main();
        repo.try_git("merge main").exits(1);
        resolve(&repo, resolution);
        let shut = repo.try_git("commit --no-edit").exits(1);
        let shut = shut.says("a.txt: merged with a conflict");
        let diff = diff_of(&repo, &repo.follow_hint(&shut));
        assert!(
            diff.contains("-mine") && !diff.contains("upstream"),
            "{diff}"
        );
        repo.try_git("commit --no-edit").exits(0);
        assert_eq!(repo.lacks(&["--range", "base..HEAD"]), "");
    }
}

#[test]
fn conflict_markers_are_not_covered_by_the_sides_approvals() {
    let repo = Gated::on_topic();
    repo.approved_line(35, "apart");
    repo.approved_line(5, "mine");
    repo.upstream_line(5, "theirs");
    repo.git(&["checkout", "-q", "main"]);
    repo.try_git("merge --squash topic").exits(1);
    let text = repo.read("a.txt").replace("< HEAD", "< ours");
    repo.stage("a.txt", &text.replace("> topic", "> theirs"));
    assert_eq!(repo.lacks(&[]), "a.txt conflict");
    repo.follow_hint(&repo.gdd(&["gate"]));
    assert_eq!(repo.lacks(&[]), "");
}

#[test]
fn a_file_that_both_sides_added_is_a_conflict() {
    let repo = Gated::on_topic();
    repo.write("NEWS", "mine\n");
    repo.force("News");
    repo.approve(&["HEAD"]);
    repo.upstream(|repo| repo.write("NEWS", "theirs\n"));
    repo.try_git("rebase main").exits(1);
    repo.stage("NEWS", "theirs\nmine\n");
    assert_eq!(repo.lacks(&[]), "NEWS conflict");
}

#[test]
fn new_work_on_lines_that_upstream_changed_is_not_called_a_conflict() {
    let repo = Gated::on_topic();
    repo.approved_line(5, "version 2");
    repo.set_line("a.txt", 5, "version 3");
    repo.force("Someone else's");
    repo.set_line("a.txt", 5, "version 4");
    repo.git(&["add", "-A"]);
    assert_eq!(repo.lacks(&[]), "a.txt unreviewed");
}

#[test]
fn an_approved_fix_to_an_unreviewed_commit_is_no_conflict() {
    let repo = Gated::on_topic();
    for text in ["faulty", "mended"] {
        repo.set_line("a.txt", 5, text);
        repo.force(text);
    }
    repo.approve(&["HEAD"]);
    assert_eq!(repo.lacks(&BRANCH), "a.txt unreviewed");
}
