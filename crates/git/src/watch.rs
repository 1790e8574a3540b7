//! Feeds a child and collects its output, within a deadline.
//!
//! The pipes are left to threads that nobody joins, since a grandchild can hold them open. Most
//! runs are over in a few milliseconds, and on Unix they get by without one.

use std::io::{self, Read, Write};
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

/// An empty pipe takes this much at once, on every system.
const PIPE_ROOM: usize = 512;
/// A child that takes longer may be waiting for its stderr to be read.
const QUICK: Duration = Duration::from_millis(10);

pub(super) struct Finished {
    pub(super) status: ExitStatus,
    pub(super) stdout: Vec<u8>,
    /// It is empty after a success, unless warnings were asked for.
    pub(super) stderr: Vec<u8>,
}

/// A child that is reaped when this is dropped. If it was given its input, it has a moment to end.
#[derive(Debug)]
pub(super) struct Leaving(pub(super) Child);

impl Drop for Leaving {
    fn drop(&mut self) {
        let began = Instant::now();
        while matches!(self.0.try_wait(), Ok(None)) {
            if self.0.stdin.take().is_some() || began.elapsed() > QUICK {
                return end(&mut self.0);
            }
            thread::yield_now();
        }
    }
}

/// Git's own children are filters, which end when their pipes close.
pub(super) fn end(child: &mut Child) {
    let _ = child.kill();
    let _ = child.wait();
}

/// Output that `is_whole` accepts may count as a success before the child has ended.
pub(super) fn watch(
    child: &mut Child,
    input: &[u8],
    limit: Duration,
    most: usize,
    keeps_warnings: bool,
    is_whole: &dyn Fn(&[u8]) -> bool,
) -> io::Result<Finished> {
    let deadline = Instant::now() + limit;
    let left = || deadline.saturating_duration_since(Instant::now());
    let late = || io::Error::other(format!("it took more than {} seconds", limit.as_secs()));
    let hear = |child: &mut Child| collect(child.stderr.take(), Vec::new(), most);
    feed(child, input)?;
    let (mut stdout, mut complaints) = (Vec::new(), None);
    #[cfg(unix)]
    read_while_quick(&mut child.stdout, &mut stdout, most, is_whole)?;
    if is_whole(&stdout) {
        return Ok(Finished {
            status: ExitStatus::default(),
            stdout,
            stderr: Vec::new(),
        });
    }
    if child.stdout.is_some() {
        complaints = Some(hear(child)?);
        let output = collect(child.stdout.take(), stdout, most)?;
        stdout = output.recv_timeout(left()).map_err(|_| late())??;
    }

    let closed = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if left().is_zero() => return Err(late()),
            None if closed.elapsed() < QUICK / 10 => thread::yield_now(),
            None => {
                if complaints.is_none() {
                    complaints = Some(hear(child)?);
                }
                thread::sleep((closed.elapsed() / 4).min(5 * QUICK));
            }
        }
    };
    let mut stderr = None;
    if keeps_warnings || !status.success() {
        let complaints = complaints.map_or_else(|| hear(child), Ok)?;
        stderr = complaints.recv_timeout(left()).ok().and_then(Result::ok);
    }
    Ok(Finished {
        status,
        stdout,
        stderr: stderr.unwrap_or_default(),
    })
}

/// A child that stops reading says why by its status, so a failed write is passed over.
fn feed(child: &mut Child, input: &[u8]) -> io::Result<()> {
    let mut stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    if input.len() <= PIPE_ROOM {
        let _ = stdin.write_all(input);
    } else {
        let input = input.to_vec();
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    Ok(())
}

/// Reads for a moment, and takes the pipe away if that reaches its end.
#[cfg(unix)]
fn read_while_quick(
    pipe: &mut Option<std::process::ChildStdout>,
    bytes: &mut Vec<u8>,
    most: usize,
    is_whole: &dyn Fn(&[u8]) -> bool,
) -> io::Result<()> {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    use std::os::fd::AsFd;

    let (began, mut buffer) = (Instant::now(), [0; 8192]);
    let patience = PollTimeout::try_from(QUICK).unwrap_or(PollTimeout::ZERO);
    while let Some(open) = pipe
        && !is_whole(bytes)
        && began.elapsed() < QUICK
        && bytes.len() + buffer.len() < most
        && poll(
            &mut [PollFd::new(open.as_fd(), PollFlags::POLLIN)],
            patience,
        ) == Ok(1)
    {
        match open.read(&mut buffer)? {
            0 => *pipe = None,
            length => bytes.extend_from_slice(&buffer[..length]),
        }
    }
    Ok(())
}

/// Adds the rest of a pipe to `bytes`.
fn collect(
    pipe: Option<impl Read + Send + 'static>,
    mut bytes: Vec<u8>,
    most: usize,
) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let pipe = pipe.ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let room = most - bytes.len();
        let _ = sender.send(match pipe.take(room as u64).read_to_end(&mut bytes) {
            Ok(length) if length == room => {
                Err(io::Error::other("it printed too much; split the change"))
            }
            outcome => outcome.map(|_| bytes),
        });
    })?;
    Ok(receiver)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    const MOST: usize = 2 << 20;

    fn start(script: &str) -> Child {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).env_clear();
        shell.env("PATH", "/bin:/usr/bin").stdin(Stdio::piped());
        let shell = shell.stdout(Stdio::piped()).stderr(Stdio::piped());
        shell.spawn().unwrap()
    }

    fn run(script: &str, input: &[u8]) -> io::Result<Finished> {
        let mut child = start(script);
        let finished = watch(
            &mut child,
            input,
            Duration::from_secs(60),
            MOST,
            false,
            &|_| false,
        );
        child.wait().unwrap();
        finished
    }

    #[test]
    fn no_full_pipe_holds_the_child_up() {
        for length in [0, PIPE_ROOM, PIPE_ROOM + 1, 1 << 20] {
            let input = vec![b'x'; length];
            assert!(run("cat", &input).unwrap().stdout == input);
            for script in ["cat >&2; exit 1", "exec >&-; cat >&2; exit 1"] {
                let failed = run(script, &input).unwrap();
                assert!(failed.stderr == input && failed.status.code() == Some(1));
            }
        }
    }

    #[test]
    fn a_child_that_stays_after_its_answer_is_ended_and_reaped() {
        let mut child = start("read line");
        let _open = child.stdin.take();
        let id = nix::unistd::Pid::from_raw(child.id().cast_signed());
        drop(Leaving(child));
        assert_eq!(nix::sys::signal::kill(id, None), Err(nix::Error::ESRCH));
    }

    #[test]
    fn output_is_whole_and_limited_across_a_pause() {
        let script = "printf ab; sleep 0.05; cat";
        let fits = run(script, &vec![b'x'; MOST - 3]).unwrap().stdout;
        assert!(fits.starts_with(b"abx") && fits.len() == MOST - 1);
        let error = run(script, &vec![b'x'; MOST - 2]).map(drop).unwrap_err();
        assert_eq!(error.to_string(), "it printed too much; split the change");
    }
}
