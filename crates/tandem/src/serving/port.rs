//! Finding the server that has a database's page, so that a link can be printed.
//!
//! A server leaves its port in a file beside the database. The file is only a lead: the server at
//! that port must say, at `/health`, that it has this very database.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(2);

/// Where the page of one database is served.
#[derive(Debug, Clone)]
pub(super) struct PagePort {
    database: PathBuf,
}

impl PagePort {
    /// For the database at this path, spelled as the broker was opened with it.
    pub(super) fn new(database: &Path) -> PagePort {
        PagePort {
            database: database.to_owned(),
        }
    }

    /// Records that this process serves the page at `port`.
    pub(super) fn announce(&self, port: u16) -> std::io::Result<()> {
        gdd_files::replace(&self.port_file(), format!("{port}\n").as_bytes())
    }

    /// The port of a server that has the page now.
    pub(super) fn find(&self) -> Option<u16> {
        self.announced().filter(|port| self.is_served_at(*port))
    }

    /// The reviewers in the pool of the server that has the page now.
    pub(super) fn pool(&self) -> Vec<String> {
        let health = self.announced().and_then(|port| self.health(port));
        let names = health.and_then(|mut it| serde_json::from_value(it["reviewers"].take()).ok());
        names.unwrap_or_default()
    }

    fn announced(&self) -> Option<u16> {
        let text = std::fs::read_to_string(self.port_file()).ok()?;
        text.trim().parse().ok()
    }

    /// The port for a server that lasts only while a command waits. It is the same each time,
    /// so that an open tab comes back to life.
    pub(super) fn preferred(&self) -> u16 {
        let bytes = self.database.as_os_str().as_encoded_bytes();
        let hash = bytes.iter().fold(0_u16, |hash, byte| {
            hash.wrapping_mul(31).wrapping_add((*byte).into())
        });
        20_000 + hash % 10_000
    }

    /// Whether the server at `port` has this database.
    pub(super) fn is_served_at(&self, port: u16) -> bool {
        self.health(port).is_some()
    }

    fn health(&self, port: u16) -> Option<serde_json::Value> {
        health(port).filter(|health| health["database"] == *self.database.to_string_lossy())
    }

    fn port_file(&self) -> PathBuf {
        gdd_files::with_suffix(&self.database, ".port")
    }
}

/// The reviewers in the pool of a running `gdd serve` that has this database.
pub(crate) fn pool_of(database: &Path) -> Vec<String> {
    PagePort::new(database).pool()
}

fn health(port: u16) -> Option<serde_json::Value> {
    let mut stream =
        TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), TIMEOUT).ok()?;
    stream.set_read_timeout(Some(TIMEOUT)).ok()?;
    stream
        .write_all(format!("GET /health HTTP/1.0\r\nHost: 127.0.0.1:{port}\r\n\r\n").as_bytes())
        .ok()?;
    let mut reply = String::new();
    stream.take(16 << 10).read_to_string(&mut reply).ok()?;
    serde_json::from_str(reply.split_once("\r\n\r\n")?.1).ok()
}
