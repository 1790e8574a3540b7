use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use gdd_synod::{Archive, Call, Error, Event, FaultKind, Phase, RoundState, State};

use crate::harness::*;

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        if entry.path().is_dir() {
            copy(&entry.path(), &to.join(entry.file_name()));
        } else if entry.file_name() != "lock" {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

fn stored(pairs: &str) -> (tempfile::TempDir, Archive, String) {
    let folder = tempfile::tempdir().unwrap();
    let archive = Archive::new(folder.path());
    let id = archive
        .create(request(pairs).plan().unwrap())
        .unwrap()
        .id()
        .to_owned();
    (folder, archive, id)
}

/// A copy of the folder, taken the moment a call ends, is what a kill at that moment leaves.
#[tokio::test(start_paused = true)]
async fn a_run_cut_after_any_call_resumes_to_the_same_outcome() {
    let troubled = |call: &Call| match (call.phase, call.seat.as_str()) {
        (Phase::Solver, "cedar") if !call.prompt.contains("lacks its closing tags") => {
            says("No tags.")
        }
        (Phase::Court, "birch") | (Phase::Synthesis, "ash") => fails(FaultKind::Refused),
        _ => quarrelling(call),
    };
    for (script, pairs, total) in [
        (quarrelling as fn(&Call) -> Said, "rounds=4 tier=deep", 13),
        (troubled, "rounds=4", 15),
        (troubled, "rounds=4 max_calls=12", 12),
    ] {
        let (folder, archive, id) = stored(pairs);
        let cuts = tempfile::tempdir().unwrap();
        let (from, to, ended) = (
            folder.path().to_owned(),
            cuts.path().to_owned(),
            Arc::new(AtomicUsize::new(0)),
        );
        let session = archive.resume(&id).unwrap().on_event(move |event| {
            if let Event::Called(_) = event {
                copy(
                    &from,
                    &to.join((ended.fetch_add(1, Ordering::Relaxed) + 1).to_string()),
                );
            }
        });
        let seats = Script::new(script);
        let unbroken = session.run(&seats).await.unwrap();
        assert_eq!(seats.calls().len(), total, "{pairs}");

        for cut in 1..=total {
            let (archive, again) = (
                Archive::new(cuts.path().join(cut.to_string())),
                Script::new(script),
            );
            assert_eq!(archive.status(&id).unwrap().status, State::Interrupted);
            let resumed = archive.resume(&id).unwrap().run(&again).await.unwrap();
            assert_eq!(
                (&resumed, again.calls().len()),
                (&unbroken, total - cut),
                "{pairs}, cut {cut}"
            );
            let asked = seats.calls();
            assert!(again.calls().iter().all(|call| {
                asked
                    .iter()
                    .any(|it| (&it.seat, &it.prompt) == (&call.seat, &call.prompt))
            }));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_background_run_is_polled_cancelled_and_resumed() {
    let (_folder, archive, id) = stored("");
    let stuck = Script::new(|call| {
        if call.phase == Phase::Critic {
            fails(FaultKind::Timeout)
        } else {
            quarrelling(call)
        }
    });
    let session = archive.resume(&id).unwrap();
    tokio::spawn(async move { session.run(&stuck).await });
    tokio::time::sleep(Duration::from_secs(5)).await;
    let status = archive.status(&id[id.len() - 6..]).unwrap();
    assert_eq!(
        (status.status, status.resume_point, status.can_resume),
        (State::Running, Some(Phase::Critic), false)
    );
    assert!(matches!(archive.resume(&id), Err(Error::Running { .. })));
    assert_eq!(archive.clean(Duration::ZERO).unwrap(), [""; 0]);

    archive.cancel(&id).unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(archive.status(&id).unwrap().status, State::Cancelled);

    let seats = Script::new(quarrelling);
    let outcome = archive.resume(&id).unwrap().run(&seats).await.unwrap();
    assert_eq!(
        archive.resume(&id).unwrap().run(&seats).await.unwrap(),
        outcome
    );
    assert_eq!(
        (seats.calls().len(), archive.attempts(&id).unwrap().len()),
        (4, 7)
    );
    let rounds: Vec<RoundState> = archive
        .status(&id)
        .unwrap()
        .round_status
        .into_values()
        .collect();
    use RoundState::{Complete, Skipped};
    assert_eq!(rounds, [Complete, Complete, Complete, Skipped, Complete]);

    assert_eq!(archive.clean(Duration::from_secs(3600)).unwrap(), [""; 0]);
    assert_eq!(archive.clean(Duration::ZERO).unwrap(), [id]);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_status_is_rebuilt_and_a_newer_session_is_left_alone() {
    let (folder, archive, id) = stored("");
    let seats = Script::new(quarrelling);
    let cut = tokio::time::timeout(
        Duration::from_millis(2_500),
        archive.resume(&id).unwrap().run(&seats),
    );
    assert!(cut.await.is_err());
    let session = folder.path().join(&id);
    fs::write(session.join("status.json"), "{\"sta").unwrap();
    let status = archive.status(&id).unwrap();
    assert_eq!(
        (status.status, status.round_status[&1]),
        (State::Interrupted, RoundState::Complete)
    );

    let meta = fs::read_to_string(session.join("meta.json")).unwrap();
    fs::write(
        session.join("meta.json"),
        meta.replace("\"version\": 1", "\"version\": 2"),
    )
    .unwrap();
    assert!(matches!(archive.resume(&id), Err(Error::Newer { .. })));
    assert_eq!(archive.clean(Duration::ZERO).unwrap(), [""; 0]);
    let listed = archive.list().unwrap();
    assert_eq!((listed.sessions.len(), listed.unreadable.len()), (0, 1));
}

#[test]
fn projects_that_share_a_folder_list_their_own_newest_first() {
    let folder = tempfile::tempdir().unwrap();
    let archive = |project: &str| Archive::new(folder.path()).with_project(project);
    let ids = ["a", "b", "a"].map(|it| {
        archive(it)
            .create(request("").plan().unwrap())
            .unwrap()
            .id()
            .to_owned()
    });
    let listed: Vec<String> = archive("a")
        .list()
        .unwrap()
        .sessions
        .into_iter()
        .map(|it| it.session_id)
        .collect();
    assert_eq!(listed, [ids[2].as_str(), ids[0].as_str()]);
    assert_eq!(
        archive("a").status("2").unwrap_err().to_string(),
        "`2` matches 3 deliberations"
    );
    assert!(matches!(
        archive("a").status("../x"),
        Err(Error::NotFound { .. })
    ));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            fs::metadata(folder.path().join(&ids[0]))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o700
        );
    }
}
