//! `gdd init --team`.

use super::*;

fn init(repo: &Gated, arguments: &[&str]) -> Output {
    repo.gdd(&[&["init", "--yes"], arguments].concat()).exits(0)
}

#[test]
fn each_forge_gets_the_job_of_the_manual_and_a_removal_leaves_nothing() {
    let manual = include_str!("../../../../docs/teams.md").replace('\r', "");
    for (url, job) in [
        ("git@github.com:a/b.git", ".github/workflows/gdd.yml"),
        ("https://gitlab.example.invalid/a/b", ".gitlab/gdd.yml"),
        ("https://codeberg.org/a/b", ".gitea/workflows/gdd.yml"),
    ] {
        let repo = Gated::new().signing_as("first");
        repo.git(&["remote", "add", "origin", url]);
        repo.git(&["config", "user.email", "me@example.invalid"]);
        init(&repo, &["--team"]);
        let line = format!(
            "\nme@example.invalid namespaces=\"gdd-attest\" {}\n",
            key("first")
        );
        assert!(repo.read(SIGNERS).contains(&line));
        let text = repo.read(job);
        let lines = text.lines().filter(|line| !line.starts_with("# gdd:"));
        for line in lines.filter(|line| !line.contains("GDD_SOURCE")) {
            assert!(manual.contains(line.trim()), "docs/teams.md lacks: {line}");
        }

        repo.write(job, text.replace("rust:1", "our/image"));
        assert!(
            init(&repo, &["--team"])
                .stdout
                .contains("Nothing to change")
        );
        init(&repo, &["--remove"]);
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
        assert!(!repo.root().join(".git/hooks/pre-push").exists());
    }
}

#[test]
fn a_member_who_leaves_takes_only_their_key_and_their_hook() {
    let repo = Gated::in_team(json!({}));
    let other = repo.teammate("third");
    assert!(init(&other, &["--team"]).stderr.contains("--forge"));
    other.write(".github/workflows/ci.yml", "name: ci\n");
    init(&other, &["--team", "--forge", "gitea"]);
    init(&other, &["--team", "--remove"]);
    assert_eq!(other.read(SIGNERS), repo.read(SIGNERS));
    assert!(
        other
            .read(".github/workflows/gdd.yml")
            .contains("--attested")
    );
}

#[cfg(unix)]
#[test]
fn a_push_attests_runs_the_users_hook_once_and_is_never_stopped_by_gdd() {
    use std::os::unix::fs::PermissionsExt;
    let repo = Gated::in_team(json!({}));
    let theirs =
        "#!/bin/sh\nwhile read -r a b c d; do echo $1 $c >> ../pushed; done\n! [ -e ../veto ]\n";
    repo.write(".git/hooks/pre-push", theirs);
    let executable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(repo.root().join(".git/hooks/pre-push"), executable).unwrap();
    init(&repo, &["--team"]);
    repo.approved_line(5, "mine");
    repo.git(&["checkout", "-q", "main"]);
    let pushed = repo.try_git("push -q origin topic").exits(0);
    assert!(pushed.stderr.contains("gdd: Signed 1 approval"), "{pushed}");
    assert_eq!(repo.read("../pushed"), "origin refs/heads/topic\n");
    assert_eq!(repo.ci_lacks(), "");

    repo.git(&["config", "--unset", "user.signingKey"]);
    let pushed = repo.try_git("push -q origin topic:other").exits(0);
    assert!(pushed.stderr.contains("not attested"), "{pushed}");
    assert_eq!(repo.try_git("push -q origin :other").exits(0).stderr, "");
    repo.write("../veto", "");
    repo.try_git("push -q origin topic:other").exits(1);
    init(&repo, &["--remove"]);
    assert_eq!(repo.read(".git/hooks/pre-push"), theirs);
}

#[cfg(unix)]
#[test]
fn a_push_with_no_new_commits_sends_new_verdicts() {
    let repo = Gated::in_team(json!({}));
    init(&repo, &["--team"]);
    repo.set_line("a.txt", 5, "mine");
    repo.force("Mine");
    let push = || repo.try_git("push -q origin topic").exits(0);
    push();
    let id = repo.model_approves(&["HEAD"]);
    push().says("Signed 1 approval");
    repo.judge(&id, Decision::ChangesRequested);
    push().says("revocation");
    let shut = repo.ci().gdd(&[&["gate"], &REQUEST[..]].concat());
    shut.exits(1).says("--by human");
}
