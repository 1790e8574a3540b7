use gdd_synod::outcome::CoverageLabel;
use gdd_synod::outcome::DegradationKind;
use gdd_synod::{Archive, Error, Phase, Request, Seat};
use tempfile::TempDir;

use crate::harness::*;

fn target(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        gdd_files::replace(&folder.path().join(name), text.as_bytes()).unwrap();
    }
    folder
}

fn about(target: &TempDir, prompt: &str, pairs: &str) -> Request {
    Request::new(prompt)
        .seats(SEATS.map(Seat::new))
        .settings(settings(pairs))
        .target(target.path())
}

#[tokio::test(start_paused = true)]
async fn excerpts_are_numbered_ordered_and_keep_secrets_back() {
    let filler = "x".repeat(450);
    let key = format!("key = 'sk-{}'", "a".repeat(40));
    let folder = target(&[
        (".gitignore", "built.txt"),
        ("built.txt", "HIDDEN"),
        (".env", "HIDDEN"),
        ("a.txt", &filler),
        ("bin.dat", "HIDDEN\0"),
        ("conf.py", &key),
        ("y.txt", &filler),
        ("z.rs", "\u{feff}one\r\ntwo\r\n"),
    ]);
    #[cfg(unix)]
    let outside = target(&[("secret.txt", "HIDDEN")]);
    #[cfg(unix)]
    for (to, link) in [
        (outside.path().join("secret.txt"), "out.txt"),
        (".env".into(), "in.txt"),
    ] {
        std::os::unix::fs::symlink(to, folder.path().join(link)).unwrap();
    }
    let request =
        about(&folder, "Explain z.rs and built.txt", "excerpt_kb=1").changed(["y.txt".into()]);
    let seats = Script::new(agreeing);
    seats.run(request.changed(["a.txt".into()])).await;
    let prompt = &seats.prompts(Phase::Solver)[0];
    assert!(
        prompt.contains("<quoted_data>\n=== z.rs ===\n1| one\n2| two\n=== y.txt ==="),
        "{prompt}"
    );
    assert!(!prompt.contains("HIDDEN") && !prompt.contains("sk-"));
    assert!(prompt.contains("built.txt (ignored)") && prompt.contains(".env (may hold secrets)"));

    let sent = |request: Request| {
        request
            .plan()
            .unwrap()
            .files()
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        sent(about(&folder, "Explain", "")),
        [".gitignore", "a.txt", "conf.py", "y.txt", "z.rs"]
    );
    assert_eq!(
        sent(about(&folder, "Explain", "").chair(Seat::new("tiny").with_context_tokens(100))),
        [".gitignore", "conf.py", "z.rs"]
    );
}

#[tokio::test(start_paused = true)]
async fn tokens_are_masked_in_the_files_the_question_and_the_guidance() {
    let token = format!("ghp_{}", "a1".repeat(18));
    let folder = target(&[("conf.py", &format!("key = '{token}'\nretries = 3\n"))]);
    let request = about(&folder, &format!("Explain why {token} fails"), "");
    let seats = Script::new(agreeing);
    seats.run(request.guidance(&format!("Use {token}"))).await;
    let prompt = &seats.prompts(Phase::Solver)[0];
    assert!(!prompt.contains("a1a1"), "{prompt}");
    for text in [
        "1| key = '[masked-",
        "]'\n2| retries = 3",
        "why [masked-",
        "Use [masked-",
    ] {
        assert!(prompt.contains(text), "{text} is not in {prompt}");
    }
}

#[tokio::test(start_paused = true)]
async fn citations_are_checked_and_an_invented_one_forces_a_debate() {
    let folder = target(&[("src/a.rs", "1\n2\n"), ("src/m.rs", "1"), ("lib/m.rs", "1")]);
    let seats = Script::new(|call| match (call.phase, call.seat.as_str()) {
        (Phase::Solver, "cedar") => {
            let cited =
                "a.rs:1-2 src/a.rs:3 a.rs:0 a.rs:2-1 b.rs:1 m.rs:1 ../x.rs:1 /nowhere/x.rs:1";
            says(answer(cited, "Use a queue", 90, idea("cedar")))
        }
        (Phase::Synthesis, _) => says("- One, src/a.rs:2\n- Two, a.rs:1"),
        _ => agreeing(call),
    });
    let outcome = seats
        .run(about(&folder, "Explain", "evidence_first=1"))
        .await;
    let checks: Vec<String> = outcome.panel[2]
        .citations
        .iter()
        .map(|it| it.check.to_string())
        .collect();
    assert_eq!(
        checks.join(" "),
        "verified bad_line bad_line bad_line not_found ambiguous outside outside"
    );
    assert_eq!(
        outcome.gate.reasons,
        ["cedar cited lines that do not exist"]
    );
    assert_eq!(
        degraded(&outcome),
        [(DegradationKind::FabricatedCitation, "cedar")]
    );
    assert_eq!(outcome.panel[2].trust.grade.unwrap().credibility, 0.2);
    assert_eq!(
        outcome.coverage.unwrap().label,
        CoverageLabel::EvidenceBased
    );
    assert_eq!(
        seats.run(about(&folder, "Explain", "")).await.coverage,
        None
    );
}

#[test]
fn the_lint_stops_only_for_what_the_target_disproves() {
    let folder = target(&[("a.rs", "#[test]\n")]);
    for (prompt, stops, warning) in [
        (
            "See a.rs:9.",
            true,
            "line 1: `a.rs:9` cites lines that the target does not have",
        ),
        (
            "\nWhy is src/gone.rs slow?",
            true,
            "line 2: `src/gone.rs` is not in the target",
        ),
        (
            "The timeout defaults to 30.",
            false,
            "line 1: `defaults to 30` states a default and cites no line for it",
        ),
        (
            "All 22/22 tests pass.",
            false,
            "line 1: `22/22` is a test result with no run behind it",
        ),
        (
            "It defaults to 30 (a.rs:1), and the default is limit().",
            false,
            "",
        ),
        (
            "Should I create src/new.rs for Node.js, as example.com/x.html says?",
            false,
            "",
        ),
        ("Why?\n```\ngone.rs:4 default is 3\n```", false, ""),
    ] {
        let plan = |pairs| about(&folder, prompt, pairs).plan().unwrap();
        assert_eq!(
            plan("evidence_first=1")
                .warnings()
                .concat()
                .trim_start_matches("prompt, "),
            warning
        );
        assert_eq!(
            matches!(
                plan("evidence_first=1").check(),
                Err(Error::Disproved { .. })
            ),
            stops,
            "{prompt}"
        );
        assert!(plan("evidence_first=1 skip_lint=1").check().is_ok() && plan("").check().is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn the_probe_scores_a_target_and_stops_for_a_broken_one() {
    let manifest = ("Cargo.toml", "[package]\nversion = \"1.2.0\"");
    let folder = target(&[
        manifest,
        ("CHANGELOG.md", "# Log\n## Unreleased\n## [1.1.0] - 2026"),
    ]);
    let seats = Script::new(agreeing);
    seats
        .run(about(&folder, "Explain", "evidence_first=1"))
        .await;
    let prompt = &seats.prompts(Phase::Solver)[0];
    assert!(
        prompt.contains("Degraded, 6 out of 10")
            && prompt.contains("says 1.2.0 and the changelog 1.1.0")
    );

    let folder = target(&[("package.json", "{")]);
    let refused = seats
        .try_run(about(&folder, "Explain", "evidence_first=1"))
        .await
        .unwrap_err();
    assert!(refused.to_string().starts_with("the target is broken") && seats.calls().len() == 4);
    seats
        .run(about(&folder, "Explain", "evidence_first=1 allow_broken=1"))
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_resumed_run_uses_the_target_as_it_was() {
    let (folder, store) = (
        target(&[("a.rs", "old\nold\n")]),
        tempfile::tempdir().unwrap(),
    );
    let archive = Archive::new(store.path());
    let id = archive
        .create(about(&folder, "Explain", "").plan().unwrap())
        .unwrap()
        .id()
        .to_owned();
    std::fs::write(folder.path().join("a.rs"), "new").unwrap();
    let session = archive.resume(&id).unwrap();
    assert_eq!(session.changed_files(), ["a.rs"]);
    let seats = Script::new(|_| says(answer("a.rs:2", "yes", 90, "It is old")));
    assert_eq!(session.run(&seats).await.unwrap().degradation, []);
    assert!(seats.prompts(Phase::Solver)[0].contains("2| old"));
}

#[cfg(unix)]
#[tokio::test]
async fn the_arbiter_runs_only_when_allowed_and_sees_no_key() {
    let folder = target(&[("go.mod", "module m")]);
    let tools = tempfile::tempdir().unwrap();
    // `go test ./...` becomes `sh test ./...`, so no file that was just written is executed.
    std::os::unix::fs::symlink("/bin/sh", tools.path().join("go")).unwrap();
    let run = async |pairs: &str, build: &str| {
        std::fs::write(folder.path().join("build"), build).unwrap();
        std::fs::write(
            folder.path().join("test"),
            "echo \"saw [$OPENAI_API_KEY] [$PLAIN]\"; exit 1",
        )
        .unwrap();
        let mut plan = about(&folder, "Jobs", pairs).plan().unwrap();
        let environment = [
            ("PATH", tools.path().to_str().unwrap()),
            ("OPENAI_API_KEY", "made-up"),
            ("PLAIN", "yes"),
        ];
        plan.run_tests(
            environment
                .map(|(name, value)| (name.into(), value.into()))
                .into(),
        )
        .await;
        let store = tempfile::tempdir().unwrap();
        let session = Archive::new(store.path()).create(plan)?;
        let sent = store.path().join(session.id()).join("phase0.5/problem.md");
        Ok::<_, Error>(std::fs::read_to_string(sent).unwrap())
    };
    let sent = run("mode=debug exec_arbiter=1", "").await.unwrap();
    assert!(
        sent.contains("`go test ./...` failed. Its last lines:\nsaw [] [yes]"),
        "{sent}"
    );
    for pairs in ["mode=debug", "mode=design exec_arbiter=1"] {
        assert!(!run(pairs, "").await.unwrap().contains("Test run"));
    }
    let unbuilt = run("mode=review exec_arbiter=1 evidence_first=1", "exit 1").await;
    assert!(matches!(unbuilt, Err(Error::BrokenTarget { .. })));
}
