//! Runs a child to its end, on the calling thread.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Why [`run`] has no output to give. A child that fails is no error: its status says so.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The program could not be started.
    #[error("it could not be started ({0})")]
    Start(io::Error),
    /// The child was still running at this time limit.
    #[error("it took more than {} seconds", .0.as_secs_f32())]
    Timeout(Duration),
    /// Its stdout or its stderr reached the cap.
    #[error("it printed too much")]
    TooMuchOutput,
    /// A pipe, a thread or the wait failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Gives the command its input, and returns all that it printed before it ended.
///
/// The child is killed and reaped if it outlasts `limit`, or prints `cap` bytes to stdout or stderr.
/// It stays in the caller's process group, so that Ctrl-C on a terminal reaches it. Its descendants
/// are neither killed nor waited for, even if they hold its pipes open.
pub fn run(
    mut command: Command,
    input: &[u8],
    limit: Duration,
    cap: usize,
) -> Result<Output, Error> {
    let spawning = crate::lock_spawning();
    let stdout = Capture::start(cap)?;
    let stderr = Capture::start(cap)?;
    command.stdin(Stdio::piped());
    command.stdout(stdout.pipe.try_clone()?);
    command.stderr(stderr.pipe.try_clone()?);
    let mut child = command.spawn().map_err(Error::Start)?;
    drop(spawning);

    let status = feed_and_wait(&mut child, input, limit, [&stdout, &stderr]);
    if status.is_err() {
        let _ = child.kill().and_then(|()| child.wait());
    }
    let stdout = stdout.finish();
    let stderr = stderr.finish();
    Ok(Output {
        stdout: stdout?,
        stderr: stderr?,
        status: status?,
    })
}

fn feed_and_wait(
    child: &mut Child,
    input: &[u8],
    limit: Duration,
    outputs: [&Capture; 2],
) -> Result<ExitStatus, Error> {
    let began = Instant::now();
    if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
        // Nobody joins this thread. A child that stops reading says why by its status.
        let input = input.to_vec();
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        } else if outputs.iter().any(|output| output.reader.is_finished()) {
            return Err(Error::TooMuchOutput);
        } else if began.elapsed() >= limit {
            return Err(Error::Timeout(limit));
        }
        let pause = began.elapsed() / 8;
        thread::sleep(pause.clamp(Duration::from_micros(250), Duration::from_millis(20)));
    }
}

/// A pipe that a thread reads. A grandchild may keep the pipe from ever closing, so its end is
/// shown by a random marker, written once the child has gone.
struct Capture {
    pipe: PipeWriter,
    marker: [u8; 16],
    reader: JoinHandle<Result<Vec<u8>, Error>>,
}

impl Capture {
    fn start(cap: usize) -> io::Result<Capture> {
        let (source, pipe) = io::pipe()?;
        let random = RandomState::new();
        let marker = std::array::from_fn(|index| random.hash_one(index) as u8);
        let reader = thread::Builder::new().spawn(move || read_to_marker(source, marker, cap))?;
        Ok(Capture {
            pipe,
            marker,
            reader,
        })
    }

    fn finish(mut self) -> Result<Vec<u8>, Error> {
        // The write fails only if the reader has stopped, and the reader says why.
        let _ = self.pipe.write_all(&self.marker);
        self.reader
            .join()
            .map_err(|_| io::Error::other("its output was lost"))?
    }
}

fn read_to_marker(source: PipeReader, marker: [u8; 16], cap: usize) -> Result<Vec<u8>, Error> {
    let room = cap.saturating_add(marker.len() - 1);
    let mut source = BufReader::new(source.take(room as u64));
    let mut bytes = Vec::new();
    while !bytes.ends_with(&marker) {
        if source.read_until(marker[15], &mut bytes)? == 0 {
            return Err(Error::TooMuchOutput);
        }
    }
    bytes.truncate(bytes.len() - marker.len());
    Ok(bytes)
}
