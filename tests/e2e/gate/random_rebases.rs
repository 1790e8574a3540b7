//! Random edits, verdicts, rebases and squashes, with git itself as the oracle.
//!
//! `GDD_TEST_SEEDS=A..B` runs other seeds.

use super::follow::BRANCH;
use super::*;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = (self.0.wrapping_mul(6_364_136_223_846_793_005))
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// Makes one or two edits. Some lines repeat, so that a hunk could fit in several places.
    fn edit(&mut self, repo: &Gated, path: &str) {
        let old = repo.read(path);
        let mut lines: Vec<String> = old.lines().map(str::to_owned).collect();
        for _ in 0..=self.below(2) {
            let at = self.below(lines.len());
            let new = match self.below(5) {
                0 => "}".to_owned(),
                1 => "return".to_owned(),
                _ => format!("word {}", self.below(1000)),
            };
            match self.below(7) {
                0 => drop(lines.remove(at)),
                1 => {
                    let line = lines.remove(at);
                    lines.insert(self.below(lines.len()), line);
                }
                2..=4 => lines.insert(at, new),
                _ => lines[at] = new,
            }
        }
        match lines.join("\n") + "\n" {
            same if same == old => self.edit(repo, path),
            new => repo.write(path, new),
        }
    }
}

/// Runs git past the hooks, and says whether it succeeded.
fn git(repo: &Gated, arguments: &str) -> bool {
    let arguments = format!("-c core.hooksPath=none -c core.editor=: {arguments}");
    repo.try_git(&arguments).code == Some(0)
}

/// Commits on `topic`, and has the commit judged. Returns whether its approval stands.
fn commit_and_judge(repo: &Gated, random: &mut Random) -> bool {
    random.edit(repo, "a.txt");
    repo.force("Mine");
    let fate = random.below(16);
    if fate == 0 {
        return false;
    }
    let report = repo
        .gdd(&["review", "HEAD", "--wait", "0", "--json"])
        .json();
    let id = report["review_id"].as_str().unwrap();
    match fate {
        _ if report["approved"] == true => return true,
        1 => repo.judge(id, Decision::ChangesRequested),
        2 => {}
        _ => repo.judge(id, Decision::Approved),
    }
    if fate == 3 {
        repo.gdd(&["reviews", "withdraw", id]).exits(0);
    }
    fate > 3
}

/// Whether cherry-picking some of the `picks`, in any order, makes `tree` of `commit`.
fn git_makes(repo: &Gated, commit: &str, picks: &[String], tree: &str) -> bool {
    picks.iter().any(|pick| {
        repo.git(&["reset", "-q", "--hard", commit]);
        if !git(repo, &format!("cherry-pick {pick}")) {
            return false;
        }
        let rest: Vec<String> = picks
            .iter()
            .filter(|other| *other != pick)
            .cloned()
            .collect();
        repo.git(&["rev-parse", "HEAD^{tree}"]) == tree
            || git_makes(repo, &repo.head(), &rest, tree)
    })
}

/// Each run of approved commits, as one commit.
fn approved_runs(repo: &Gated, commits: &[(String, bool)]) -> Vec<String> {
    let mut runs = Vec::new();
    for (index, (first, _)) in commits.iter().enumerate() {
        for (last, _) in commits[index..].iter().take_while(|commit| commit.1) {
            let (tree, parent) = (format!("{last}^{{tree}}"), format!("{first}~"));
            runs.push(repo.git(&["commit-tree", &tree, "-p", &parent, "-m", "Run"]));
        }
    }
    runs
}

/// Plays one story, and returns whether the gate was open at its end.
fn play(seed: u64) -> bool {
    let random = &mut Random(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let repo = Gated::on_topic();
    let mut commits = Vec::new();
    for _ in 0..=random.below(3) {
        let is_approved = commit_and_judge(&repo, random);
        commits.push((repo.head(), is_approved));
    }

    repo.git(&["checkout", "-q", "main"]);
    let path = ["a.txt", "a.txt", "a.txt", "moved.txt"][random.below(4)];
    if path != "a.txt" {
        repo.git(&["mv", "a.txt", path]);
    }
    random.edit(&repo, path);
    repo.force("Theirs");

    repo.git(&["checkout", "-q", "--detach"]);
    let is_rebase = random.below(2) == 0;
    let is_clean = match is_rebase {
        true => git(&repo, "rebase main topic"),
        false => git(&repo, "merge --squash topic"),
    };
    if !is_clean {
        let side = ["--ours", "--theirs", "--merge"][random.below(3)];
        git(&repo, &format!("checkout {side} {path}"));
        let is_mark = |line: &str| {
            ["<<<", "===", ">>>"]
                .iter()
                .any(|mark| line.starts_with(mark))
        };
        let text = repo.read(path);
        let kept = text.split_inclusive('\n').filter(|line| !is_mark(line));
        repo.write(path, kept.collect::<String>());
    }
    let is_tampered = random.below(5) == 0;
    if is_tampered {
        random.edit(&repo, path);
    }
    repo.git(&["add", "-A"]);
    git(&repo, "rebase --quit");
    let scope: &[&str] = if is_rebase { &BRANCH } else { &[] };
    if is_rebase {
        git(&repo, "commit -qm Rest");
    }

    let tree = repo.git(&["write-tree"]);
    let gate = repo.gdd(&[&["gate"], scope].concat());
    let is_open = gate.code == Some(0);
    if is_clean && !is_tampered && commits.iter().all(|commit| commit.1) {
        assert!(is_open, "seed {seed}: git merged it cleanly\n{gate}");
    } else if is_open {
        let is_unchanged = tree == repo.git(&["rev-parse", "main^{tree}"]);
        let picks = approved_runs(&repo, &commits);
        let is_right = is_unchanged || git_makes(&repo, "main", &picks, &tree);
        assert!(is_right, "seed {seed}: a false approval");
    } else if gate.stderr.contains("run `gdd review ") {
        repo.follow_hint(&gate.exits(1));
        assert_eq!(repo.lacks(scope), "", "seed {seed}: after the hint");
    }
    is_open
}

/// A story in which the records are signed before the rebase, and a fresh clone judges it.
fn play_attested(seed: u64) -> bool {
    let random = &mut Random(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let repo = Gated::in_team(serde_json::json!({}));
    for _ in 0..=random.below(3) {
        commit_and_judge(&repo, random);
    }
    repo.attest();
    repo.git(&["checkout", "-q", "main"]);
    random.edit(&repo, "a.txt");
    repo.force("Theirs");
    if !git(&repo, "rebase main topic") {
        repo.git(&["rebase", "--abort"]);
    }
    repo.git(&["checkout", "-q", "topic"]);
    if random.below(3) == 0 {
        random.edit(&repo, "a.txt");
        repo.git(&["commit", "-qna", "--amend", "--no-edit"]);
    }
    let is_open = repo.lacks(&["--range", "main...HEAD"]).is_empty();
    let opens = || repo.ci_lacks().is_empty();
    assert!(is_open || !opens(), "seed {seed}: a false approval");
    repo.attest();
    assert_eq!(opens(), is_open, "seed {seed}: after attesting again");
    is_open
}

#[test]
fn the_gate_is_open_only_for_gits_clean_merge_of_approved_changes() {
    play_seeds("0..24", play);
}

#[test]
fn the_attested_gate_agrees_with_the_local_one() {
    play_seeds("0..8", play_attested);
}

fn play_seeds(usual: &str, play: fn(u64) -> bool) {
    let seeds = std::env::var("GDD_TEST_SEEDS").unwrap_or_else(|_| usual.to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds = first.parse().unwrap()..end.parse().unwrap();
    let (open, shut): (Vec<u64>, Vec<u64>) = seeds.partition(|seed| play(*seed));
    assert!(!open.is_empty() && !shut.is_empty(), "{open:?} {shut:?}");
}
