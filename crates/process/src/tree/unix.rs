//! A tree as a process group.

use std::io;
use std::process::{ExitStatus, Stdio};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, Command};

/// Waits for its stdin to close, as the system does when gdd dies, then kills its own group.
const GUARD: &str = "trap '' HUP INT TERM TTIN TTOU; read -r _; kill -s KILL 0";

pub(super) struct Tree {
    child: Child,
    group: Pid,
    /// Descendants that were seen outside the group.
    strays: Vec<Pid>,
    /// Leads the group, which also keeps the group's id from being given to a stranger.
    _guard: Option<Child>,
}

impl Tree {
    pub(super) fn spawn(mut command: Command) -> io::Result<Tree> {
        // Where there is no shell, all but `kill -9` is still covered.
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD])
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .ok();
        let leader = guard.as_ref().and_then(id_of);
        let child = command
            .process_group(leader.map_or(0, Pid::as_raw))
            .spawn()?;
        let group = leader.or(id_of(&child)).ok_or(io::ErrorKind::NotFound)?;
        Ok(Tree {
            child,
            group,
            strays: Vec::new(),
            _guard: guard,
        })
    }

    pub(super) fn pipes(&mut self) -> Option<super::Pipes> {
        let child = &mut self.child;
        Some((
            child.stdin.take()?,
            child.stdout.take()?,
            child.stderr.take()?,
        ))
    }

    /// Waits for the first process alone.
    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub(super) fn terminate(&mut self) {
        self.signal(Signal::SIGTERM);
    }

    fn signal(&mut self, signal: Signal) {
        self.find_strays();
        // Failure means that the process has gone already.
        for stray in &self.strays {
            let _ = kill(*stray, signal);
        }
        let _ = killpg(self.group, signal);
    }

    /// Notes descendants that have left the group. They can be traced only while their parents
    /// live, and only Linux lists them cheaply.
    pub(super) fn find_strays(&mut self) {
        let mut family: Vec<Pid> = id_of(&self.child).into_iter().collect();
        let mut next = 0;
        while let Some(parent) = family.get(next) {
            next += 1;
            let threads = std::fs::read_dir(format!("/proc/{parent}/task"));
            for thread in threads.into_iter().flatten().flatten() {
                let listed = std::fs::read_to_string(thread.path().join("children"));
                let listed = listed.unwrap_or_default();
                let ids = listed.split_whitespace().filter_map(|id| id.parse().ok());
                family.extend(ids.map(Pid::from_raw));
            }
        }
        family.retain(|id| nix::unistd::getpgid(Some(*id)).is_ok_and(|group| group != self.group));
        self.strays.extend(family);
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

fn id_of(child: &Child) -> Option<Pid> {
    Some(Pid::from_raw(child.id()?.try_into().ok()?))
}
