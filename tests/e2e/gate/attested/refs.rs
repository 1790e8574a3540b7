//! A signer's ref, which other machines and other people write to as well.

use gdd_review_broker::diff::sha256;

use super::*;

impl Gated {
    fn git_with(&self, arguments: &[&str], input: &str) -> String {
        let output = self.run(self.program("git").args(arguments), input.as_bytes());
        output.exits(0).stdout.trim().to_owned()
    }

    /// The tree of `commit` with each record rewritten, and filed under its new id if `refiles`.
    fn rewritten(&self, commit: &str, refiles: bool, rewrite: impl Fn(String) -> String) -> String {
        self.git(&["read-tree", "--empty"]);
        for entry in self.git(&["ls-tree", "-r", "--name-only", commit]).lines() {
            let record = rewrite(self.git(&["show", &format!("{commit}:{entry}")])) + "\n";
            let blob = self.git_with(&["hash-object", "-w", "--stdin"], &record);
            let entry = match entry.split_once('.').filter(|_| refiles) {
                Some((key, _)) => format!("{key}.{:.32}", sha256(record.as_bytes())),
                None => entry.to_owned(),
            };
            self.git(&[
                "update-index",
                "--add",
                "--cacheinfo",
                &format!("100644,{blob},{entry}"),
            ]);
        }
        self.git(&["write-tree"])
    }

    /// A commit like `commit` with another tree, and a new signature if there is a namespace.
    fn recommitted(&self, commit: &str, tree: &str, namespace: Option<&str>) -> String {
        let old = self.git(&["cat-file", "commit", commit]) + "\n";
        let (_, rest) = old.split_once('\n').unwrap();
        let mut new = format!("tree {tree}\nparent {commit}\n{rest}");
        if let Some(namespace) = namespace {
            new.truncate(new.find("-----BEGIN").unwrap());
            self.write("../text", &new);
            self.write("../key", key("first"));
            let mut sign = self.program(env!("CARGO_BIN_EXE_fake-ssh-keygen"));
            sign.args(["-Y", "sign", "-n", namespace, "-f", "../key", "../text"]);
            self.run(&mut sign, b"").exits(0);
            new += &self.read("../text.sig");
        }
        self.git_with(&["hash-object", "-t", "commit", "-w", "--stdin"], &new)
    }
}

fn name_and_commit(signed: &Value) -> [&str; 2] {
    ["ref", "commit"].map(|key| signed[key].as_str().unwrap())
}

#[test]
fn a_bad_record_covers_nothing_and_is_named() {
    let repo = Gated::in_team(json!({}));
    repo.approved_line(5, "mine");
    let signed = repo.attest();
    let [name, commit] = name_and_commit(&signed);
    let ci = repo.ci();
    let (own, padding) = (Some("gdd-attest"), " ".repeat(1 << 20) + "{");
    for (old, new, refiles, namespace, fault) in [
        ("page", "terminal", true, None, "was forged or altered"),
        ("page", "page", true, Some("git"), "was forged or altered"),
        ("page", "terminal", false, own, "has been altered"),
        ("verdict:v1", "verdict:v2", true, own, "unknown type"),
        ("{", padding.as_str(), true, own, "larger than 1 MiB"),
        ("{", "", true, own, "is not JSON"),
    ] {
        let tree = ci.rewritten(commit, refiles, |record| record.replacen(old, new, 1));
        ci.git(&[
            "update-ref",
            name,
            &ci.recommitted(commit, &tree, namespace),
        ]);
        let shut = ci.gdd(&[&["gate"], &REQUEST[..]].concat()).exits(1);
        assert!(
            shut.stderr.contains(name) && shut.stderr.contains(fault),
            "{shut}"
        );
    }
    ci.git(&["update-ref", name, "origin/main:a.txt"]);
    assert!(
        ci.gate(&REQUEST)["warnings"][0]
            .to_string()
            .contains("not a signed commit")
    );

    // A bad ref takes nothing from a good one.
    ci.git(&["update-ref", "refs/gdd/fork/good", commit]);
    assert_eq!(ci.lacks(&REQUEST), "");
}

#[test]
fn what_others_put_in_the_ref_is_never_signed_and_a_rollback_is_undone() {
    let repo = Gated::in_team(json!({}));
    let id = repo.approved_line(5, "mine");
    let signed = repo.attest();
    let [name, commit] = name_and_commit(&signed);
    let other = repo.ci();
    let tree = other.rewritten(commit, true, |record| {
        record.replace(r#""me""#, r#""planted""#)
    });
    let planted = other.recommitted(commit, &tree, None);
    other.git(&["push", "-q", "origin", &format!("{planted}:{name}")]);
    assert_eq!(repo.ci_lacks(), "a.txt unreviewed");

    repo.git(&["fetch", "-q", "origin", RECORDS]);
    repo.approved_line(6, "more");
    assert!(
        repo.attest()["warnings"][0]
            .to_string()
            .contains("you did not sign")
    );
    repo.try_git(&format!("grep planted {name}")).exits(1);
    assert_eq!(repo.ci_lacks(), "");

    repo.git(&["reset", "-q", "--hard", "HEAD~"]);
    repo.gdd(&["reviews", "withdraw", &id]).exits(0);
    repo.attest();
    other.git(&["push", "-qf", "origin", &format!("{commit}:{name}")]);
    repo.git(&["fetch", "-qf", "origin", RECORDS]);
    assert_eq!(repo.attest()["revocations"], 1);
    assert_eq!(repo.ci_lacks(), "a.txt withdrawn");
}

#[test]
fn one_signer_on_two_machines_loses_no_record_and_no_revocation() {
    let repo = Gated::in_team(json!({}));
    let laptop = repo.teammate("first");
    let id = repo.approved_line(5, "mine");
    repo.gdd(&["attest"]).exits(0);
    laptop.write("b.txt", "from the laptop\n");
    laptop.force("Laptop");
    laptop.approve(&["HEAD"]);
    laptop.attest();
    assert_eq!(repo.attest_counts(), json!([0, 0, 0]));
    repo.write("b.txt", "from the laptop\n");
    repo.force("Laptop");
    assert_eq!(repo.ci_lacks(), "");

    laptop.attest();
    repo.gdd(&["reviews", "withdraw", &id]).exits(0);
    repo.attest();
    laptop.approved_line(9, "later");
    laptop.gdd(&["attest"]).exits(0);
    laptop.attest();
    assert_eq!(repo.ci_lacks(), "a.txt withdrawn");
    assert_eq!(repo.git(&["for-each-ref", "refs/gdd"]).lines().count(), 1);
}

#[test]
fn a_failure_names_its_cure_and_keeps_the_records() {
    let repo = Gated::in_team(json!({}));
    repo.approved_line(5, "mine");
    let failed = repo
        .gdd(&["attest", "--push", "--remote", "../gone"])
        .exits(2);
    assert!(failed.stderr.contains("kept here"), "{failed}");
    assert_eq!(repo.lacks(&["--range", "main...HEAD", "--attested"]), "");

    repo.git(&["config", "user.signingKey", "3AA5C34371567BD2"]);
    assert!(
        repo.gdd(&["attest"])
            .exits(2)
            .stderr
            .contains("git config gdd.signingKey")
    );
    repo.write("../home/key.pub", key("first"));
    repo.git(&["config", "gdd.signingKey", "~/key.pub"]);
    assert_eq!(repo.attest()["pushed"], true);
    repo.git(&["config", "gpg.ssh.program", "no-such-program"]);
    let failed = repo
        .gdd(&["gate", "--range", "main...HEAD", "--attested"])
        .exits(2);
    assert!(failed.stderr.contains("install OpenSSH"), "{failed}");
}
