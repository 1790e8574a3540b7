//! Blocking runs, with shell scripts as the children.
#![cfg(unix)]

use std::process::{Command, Output};
use std::time::{Duration, Instant};

use gdd_process::Error;

const CAP: usize = 2 << 20;
const MINUTE: Duration = Duration::from_secs(60);

fn run(script: &str, input: &[u8], limit: Duration) -> Result<Output, Error> {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", script])
        .env_clear()
        .env("PATH", "/bin:/usr/bin");
    gdd_process::run(shell, input, limit, CAP)
}

#[test]
fn no_full_pipe_holds_the_child_up() {
    for length in [0, 512, 513, 1 << 20] {
        let input: Vec<u8> = (0..=255).cycle().take(length).collect();
        assert!(run("cat", &input, MINUTE).unwrap().stdout == input);
        assert!(run("true", &input, MINUTE).unwrap().status.success());
        for script in ["cat >&2; exit 1", "exec >&-; cat >&2; exit 1"] {
            let failed = run(script, &input, MINUTE).unwrap();
            assert!(failed.stderr == input && failed.status.code() == Some(1));
        }
    }
}

#[test]
fn output_is_whole_and_limited_across_a_pause() {
    let script = "printf ab; sleep 0.05; cat";
    let fits = run(script, &vec![b'x'; CAP - 3], MINUTE).unwrap().stdout;
    assert!(fits.starts_with(b"abx") && fits.len() == CAP - 1);
    let over = run(script, &vec![b'x'; CAP - 2], MINUTE);
    assert!(matches!(over, Err(Error::TooMuchOutput)));
    assert!(matches!(
        run("exec yes >&2", b"", MINUTE),
        Err(Error::TooMuchOutput)
    ));
}

#[test]
fn a_child_that_stays_is_ended_and_reaped() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().display();
    let stays = run(
        &format!("echo $$ >'{path}'; exec sleep 60"),
        b"",
        Duration::from_secs(2),
    );
    assert_eq!(
        stays.unwrap_err().to_string(),
        "it took more than 2 seconds"
    );
    let probe = format!("read id <'{path}' || exit 0; kill -0 $id");
    assert!(!run(&probe, b"", MINUTE).unwrap().status.success());
}

#[test]
fn a_grandchild_that_holds_the_pipes_is_not_waited_for() {
    let began = Instant::now();
    let output = run("sleep 60 & echo $!; echo note >&2", b"", MINUTE).unwrap();
    assert!(began.elapsed() < MINUTE / 2);
    assert_eq!(output.stderr, b"note\n");
    assert!(
        run("read id; kill $id", &output.stdout, MINUTE)
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn the_child_gets_no_group_of_its_own_so_that_ctrl_c_reaches_it() {
    let leads_a_group = run("kill -s 0 -- -$$", b"", MINUTE).unwrap();
    assert!(!leads_a_group.status.success());
}

#[test]
fn a_missing_program_is_told_apart() {
    let missing = gdd_process::run(Command::new("/no/such/program"), b"", MINUTE, CAP);
    assert!(matches!(missing, Err(Error::Start(_))));
}
