//! A peer's pipes. Writing, reading and draining stderr never wait for one another.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gdd_process::Tree;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

use super::failure::class_of_text;
use crate::{Error, ErrorClass, REPLY_LIMIT};

/// How long each step of stopping may take, and how long a pipe may outlast its process.
const GRACE: Duration = Duration::from_millis(500);
const STDERR_KEPT: usize = 16 << 10;

pub(super) struct Process {
    tree: Tree,
    stdin: Option<mpsc::UnboundedSender<Vec<u8>>>,
    stdout: BufReader<ChildStdout>,
    stderr: Arc<Mutex<Vec<u8>>>,
    /// When to stop waiting for stdout, which something that the peer left behind may hold open.
    stdout_deadline: Option<Instant>,
    pumps: JoinSet<()>,
}

impl Process {
    pub(super) fn start(mut command: Command) -> io::Result<Process> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut tree = Tree::spawn(command)?;
        let (mut stdin, stdout, mut stderr) = tree.pipes().ok_or(io::ErrorKind::BrokenPipe)?;

        let mut pumps = JoinSet::new();
        let (sender, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        pumps.spawn(async move {
            while let Some(bytes) = queue.recv().await
                && stdin.write_all(&bytes).await.is_ok()
                && stdin.flush().await.is_ok()
            {}
        });
        let tail = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&tail);
        pumps.spawn(async move {
            let mut buffer = vec![0; 8192];
            while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend_from_slice(&buffer[..length]);
                let excess = kept.len().saturating_sub(STDERR_KEPT);
                kept.drain(..excess);
            }
        });
        Ok(Process {
            tree,
            stdin: Some(sender),
            stdout: BufReader::with_capacity(64 << 10, stdout),
            stderr: tail,
            stdout_deadline: None,
            pumps,
        })
    }

    /// Queues bytes for stdin. A peer that has stopped reading shows that by ending or by silence.
    pub(super) fn send(&self, bytes: Vec<u8>) {
        if let Some(stdin) = &self.stdin {
            let _ = stdin.send(bytes);
        }
    }

    /// Closes stdin once everything queued has been written.
    pub(super) fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Adds what has arrived to `bytes`, stopping after a newline if `one_line`, and returns the
    /// part added. That is empty at the end.
    pub(super) async fn read<'a>(
        &mut self,
        bytes: &'a mut Vec<u8>,
        one_line: bool,
    ) -> Result<&'a [u8], Error> {
        let arrived = loop {
            match self.stdout_deadline {
                Some(end) => {
                    break timeout_at(end, self.stdout.fill_buf())
                        .await
                        .unwrap_or(Ok(&[]));
                }
                None => tokio::select! {
                    biased;
                    arrived = self.stdout.fill_buf() => break arrived,
                    _ = self.tree.wait() => self.stdout_deadline = Some(Instant::now() + GRACE),
                },
            }
        };
        let arrived = arrived.map_err(|error| {
            Error::new(
                ErrorClass::ProtocolError,
                format!("cannot read its output: {error}"),
            )
        })?;
        let newline = one_line
            .then(|| arrived.iter().position(|byte| *byte == b'\n'))
            .flatten();
        let (start, length) = (bytes.len(), newline.map_or(arrived.len(), |n| n + 1));
        if start + length > REPLY_LIMIT {
            return Err(Error::too_long());
        }
        bytes.extend_from_slice(&arrived[..length]);
        self.stdout.consume(length);
        Ok(&bytes[start..])
    }

    pub(super) async fn wait(&mut self) -> Option<ExitStatus> {
        self.tree.wait().await.ok()
    }

    /// The error for a peer that ended, or closed its output, without an answer.
    pub(super) async fn exit_error(&mut self, stdout: &str) -> Error {
        self.close_stdin();
        let how = match timeout(GRACE * 4, self.wait()).await {
            Ok(Some(status)) => format!("ended ({status})"),
            _ => "closed its output".to_owned(),
        };
        let _ = timeout(GRACE, async {
            while self.pumps.join_next().await.is_some() {}
        })
        .await;
        let said = self.stderr_tail().or_else(|| last_lines(stdout));
        let class = said.as_deref().and_then(class_of_text);
        let said = said.map(|words| format!(": {words}")).unwrap_or_default();
        Error::new(
            class.unwrap_or(ErrorClass::ProtocolError),
            format!("it {how} without an answer{said}"),
        )
    }

    /// The end of stderr.
    pub(super) fn stderr_tail(&self) -> Option<String> {
        let kept = self.stderr.lock().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(&kept);
        // The first word may be the end of a key, which could no longer be recognised as one.
        let whole = match kept.len() {
            STDERR_KEPT => text.trim_start_matches(|c: char| !c.is_whitespace()),
            _ => &text,
        };
        last_lines(whole)
    }

    /// Lets the peer leave by itself, so that it can save its state, then insists.
    pub(super) async fn stop(self) {
        self.tree.stop(GRACE, || drop(self.stdin)).await;
    }
}

/// The last few lines that say something, leaving out the frames of a stack trace.
fn last_lines(text: &str) -> Option<String> {
    let lines = text.lines().rev().map(str::trim);
    let telling =
        lines.filter(|line| !line.starts_with("at ") && line.contains(char::is_alphanumeric));
    let mut last: Vec<&str> = telling.take(4).collect();
    last.reverse();
    Some(last.join(" ")).filter(|words| !words.is_empty())
}
